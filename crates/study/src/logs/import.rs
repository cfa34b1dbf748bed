//! Adding a log's trials once, however often it is imported.

use std::collections::{BTreeSet, HashSet};

use uuid::Uuid;

use super::matching::{Kinship, Match, compare, likeness};
use super::rows::Logged;
use super::{Imported, some_of};
use crate::definition::Definition;
use crate::error::{Error, Result};
use crate::outcome::{DURATION, SCORE};
use crate::store::{Asked, Event, FilesEvent};
use crate::trial::{Origin, Trial};
use crate::validator::SettingValidator;

pub(super) fn events(
    validator: SettingValidator,
    file: String,
    rows: Vec<Logged>,
    as_new: bool,
    imported: &mut Imported,
) -> Result<Vec<Event>> {
    let (matches, extends) =
        if as_new { (vec![None; rows.len()], None) } else { earlier_trials(validator, &file, &rows)? };
    let (mut events, mut added, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
    let (mut disputed, mut corrected) = (Vec::new(), Vec::new());
    // Ids follow from the rows so far, so that two copies of a study that import one log merge without doubles.
    let mut chain = Uuid::nil();
    for (row, matched) in rows.into_iter().zip(matches) {
        let key = likeness(
            row.stamp.as_ref(),
            row.situation.as_ref(),
            &row.outcome,
            &[SCORE, DURATION],
            &row.parameters,
        );
        chain = Uuid::new_v5(&chain, key.join("\n").as_bytes());
        let own = row.id.filter(|id| !as_new && !taken.contains(id));
        let matched = matched.filter(|matched| own.is_none() && !taken.contains(&matched.trial.id));
        let id = own.or(matched.map(|matched| matched.trial.id)).unwrap_or_else(|| {
            let mut candidates = std::iter::successors(Some(chain), |id| Some(Uuid::new_v5(id, b"again")));
            candidates.find(|id| validator.state.find(id).is_none() && !taken.contains(id)).unwrap_or(chain)
        });
        taken.insert(id);
        let Logged { seed, situation, parameters, stamp, mut outcome, kind, .. } = row;
        let is_known_recording =
            !as_new && Trial::find_by_recording(&validator.state.trials, &outcome).is_some();
        match validator.state.find(&id) {
            None if is_known_recording => imported.known += 1,
            None => {
                validator.study_files.definition.raise_unfinished(&mut outcome, &validator.state.trials);
                let asked = Asked::plain(id, Origin::Imported, seed.unwrap_or(0), situation, parameters);
                events.extend([
                    Event::Asked(Asked { stamp, ..asked }),
                    Event::Told { trial: id, outcome, kind, operator: None },
                ]);
                added.push(id);
            }
            Some(trial) if trial.dropped => imported.known += 1,
            Some(trial @ Trial { result: None, .. }) if trial.corrections.is_empty() => {
                if trial.is_with_runner() && validator.study_files.is_running() {
                    return Err(Error::InProgress(trial.number));
                }
                events.push(Event::Told { trial: id, outcome, kind, operator: None });
                imported.updated += 1;
            }
            Some(trial) => {
                let (before, was) = (events.len(), trial.outcome());
                let is_corrected = matched.is_some_and(|matched| matched.is_corrected);
                let differs = parameters != validator.tuning.values(trial);
                if is_corrected && (differs || situation != trial.situation) {
                    events.push(Event::Restated { trial: id, parameters, situation, differs });
                }
                // A column that was added since fills in its measurement.
                let is_fuller = was.is_some_and(|was| was.name == outcome.name)
                    && outcome
                        .measurements
                        .keys()
                        .any(|name| trial.said().all(|told| told.outcome.get(name).is_none()));
                if let Some(was) = was.filter(|_| !is_corrected) {
                    outcome.measurements.extend(was.measurements.clone());
                    outcome.note = was.note.clone().or(outcome.note);
                    if outcome.analysis.digest.is_none() {
                        outcome.analysis = was.analysis.clone();
                    }
                }
                if (is_corrected || is_fuller) && was != Some(&outcome) {
                    events.push(Event::Told { trial: id, outcome, kind, operator: None });
                } else if trial.said().all(|told| told.outcome.name != outcome.name) {
                    disputed.push(trial.number);
                }
                corrected.extend((is_corrected && events.len() > before).then_some(trial.number));
                *if events.len() > before { &mut imported.updated } else { &mut imported.known } += 1;
            }
        }
    }
    for (trials, note) in [
        (corrected, "The log was corrected, and so is the study, at trial {}."),
        (disputed, "The log gives another outcome for trial {}. The study's stands until you amend it."),
    ] {
        imported.notes.extend((!trials.is_empty()).then(|| note.replace("{}", &some_of(&trials))));
    }
    imported.added = added.len();
    events.extend((!added.is_empty()).then_some(Event::Files(FilesEvent::Imported {
        file,
        trials: added,
        extends,
    })));
    Ok(events)
}

/// The trial that each row is, in the earlier logs of which this one is another state, and the first trial of the
/// latest such log.
fn earlier_trials<'a>(
    validator: SettingValidator<'a>,
    file: &str,
    rows: &[Logged],
) -> Result<(Vec<Option<Match<'a>>>, Option<Uuid>)> {
    let (mut matches, mut extends, mut unclear) = (vec![None; rows.len()], None, None);
    for log in validator.state.imports.iter().rev().filter(|_| rows.iter().any(|row| row.id.is_none())) {
        match compare(validator, log, file, rows) {
            (Kinship::Same, found) => {
                extends = extends.or(log.trials.first().copied());
                for (known, found) in matches.iter_mut().zip(found) {
                    let is_better =
                        |known: &Match| known.is_corrected && found.is_some_and(|found| !found.is_corrected);
                    *known = known.filter(|known| !is_better(known)).or(found);
                }
            }
            (Kinship::Unclear, _) => unclear = Some(&log.file),
            (Kinship::Other, _) => {}
        }
    }
    match unclear.filter(|_| extends.is_none()) {
        Some(earlier) => Err(Error::UnclearLog { file: file.into(), earlier: earlier.clone() }),
        None => Ok((matches, extends)),
    }
}

/// What may be a slip of the pen, and is kept all the same.
pub(super) fn oddities(definition: &Definition, rows: &[Logged]) -> Vec<String> {
    let mut notes = Vec::new();
    for parameter in &definition.space.parameters {
        let (low, high) = parameter.bounds();
        let values = rows.iter().filter_map(|row| row.parameters.get(&parameter.name));
        let outside: Vec<_> = values
            .filter(|value| value.number().is_some_and(|number| number < low || number > high))
            .collect();
        if !outside.is_empty() {
            notes.push(format!(
                "`{}` is outside its range at {}; those trials are kept.",
                parameter.name,
                some_of(&outside)
            ));
        }
    }
    let known = &definition.situations;
    let unknown = rows
        .iter()
        .filter_map(|row| row.situation.as_ref())
        .filter(|name| !known.is_empty() && !known.contains(name));
    let unknown: Vec<_> = unknown.collect::<BTreeSet<_>>().into_iter().collect();
    if !unknown.is_empty() {
        notes.push(format!("Situations that the study does not list: {}.", some_of(&unknown)));
    }
    notes.extend(rows.first().into_iter().flat_map(|row| definition.misspellings(&row.outcome)));
    notes
}
