//! The parts of a trial's progress line.

use retrim_study::{Parameters, Study, Trial, describe};

/// The values that differ from the start.
pub fn describe_changes(start: &Parameters, values: &Parameters) -> String {
    let mut changes = values.clone();
    changes.retain(|name, value| start.get(name) != Some(value));
    if changes.is_empty() { "(the start)".into() } else { describe(&changes) }
}

/// ` in door_clear` for a trial that failed there; empty if it named no behavior.
pub fn describe_location(study: &Study, trial: &Trial) -> String {
    let names = study.history().list_failed_behaviors(trial);
    if names.is_empty() { String::new() } else { format!(" in {}", names.join(", ")) }
}
