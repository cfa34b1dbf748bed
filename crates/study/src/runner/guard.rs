//! Ends an unattended run of a real robot whose trials keep crashing or breaking a limit.

use crate::definition::Declared;
use crate::error::{Error, Result};
use crate::study::Study;
use crate::trial::Trial;
use crate::{Ending, describe};

/// The number of consecutive crashes or limit violations that ends a run.
pub(crate) const MAX_UNSAFE_TRIALS: usize = 5;

/// Fails if the latest of `run_trials` are all unsafe. They are also counted for the latest setting alone, and for
/// that setting in the latest situation, since interleaved trials of another would reset the count.
///
/// With `max_crashes`, crashes are skipped, since that limit counts them.
pub(super) fn check_latest_trials<'a>(
    study: &Study,
    run_trials: impl Iterator<Item = &'a Trial>,
) -> Result<()> {
    let is_crash = |trial: &Trial| trial.ending() == Some(Ending::Crash);
    let counts_crashes = study.definition().max_crashes.is_none();
    let trials: Vec<&Trial> =
        run_trials.filter(|trial| trial.is_completed() && (counts_crashes || !is_crash(trial))).collect();
    let Some(latest) = trials.last() else { return Ok(()) };
    for (is_same_setting, situation) in [(false, None), (true, None), (true, latest.situation.as_ref())] {
        let is_in_scope = |trial: &&Trial| {
            (!is_same_setting || trial.parameters == latest.parameters)
                && (situation.is_none() || trial.situation.as_ref() == situation)
        };
        let window: Vec<&Trial> =
            trials.iter().copied().rev().filter(is_in_scope).take(MAX_UNSAFE_TRIALS).collect();
        let Some(oldest) = window.get(MAX_UNSAFE_TRIALS - 1) else { continue };
        let find_violation = |trial: &Trial| {
            study.definition().measurements.iter().find(|declared| {
                let excess = trial
                    .measured(&declared.measurement.name)
                    .map_or(0.0, |value| declared.measurement.compute_excess(value));
                excess > 0.0 && excess > compute_start_excess(study, declared, oldest.number)
            })
        };
        if !window.iter().all(|trial| is_crash(trial) || find_violation(trial).is_some()) {
            continue;
        }
        let mut scope =
            if is_same_setting { format!(" of {}", describe(&latest.parameters)) } else { String::new() };
        scope.extend(situation.map(|name| format!(" in \"{name}\"")));
        let violation =
            window.iter().filter(|trial| !is_crash(trial)).find_map(|trial| find_violation(trial));
        return Err(match violation {
            Some(declared) => Error::ConsecutiveViolations {
                count: window.len(),
                scope,
                name: declared.measurement.name.clone(),
            },
            None => Error::ConsecutiveCrashes { count: window.len(), scope },
        });
    }
    Ok(())
}

/// The start's largest excess over the limit of `declared` if most of its trials break that limit, and otherwise 0.
///
/// If the start was measured before trial `first_number`, only those trials count, so that a fault which develops
/// while the start is running does not become its own baseline.
fn compute_start_excess(study: &Study, declared: &Declared, first_number: usize) -> f64 {
    let start = study.tuning.space().get_reference();
    let start_trials = study
        .trials()
        .iter()
        .filter(|trial| trial.is_completed() && !trial.dropped && *study.tuning.setting(trial) == start);
    let mut excesses: Vec<(usize, f64)> = start_trials
        .filter_map(|trial| {
            Some((
                trial.number,
                declared.measurement.compute_excess(trial.measured(&declared.measurement.name)?),
            ))
        })
        .collect();
    if excesses.first().is_some_and(|(number, _)| *number < first_number) {
        excesses.retain(|(number, _)| *number < first_number);
    }
    let violations = excesses.iter().map(|(_, excess)| *excess).filter(|excess| *excess > 0.0);
    if 2 * violations.clone().count() > excesses.len() { violations.fold(0.0, f64::max) } else { 0.0 }
}
