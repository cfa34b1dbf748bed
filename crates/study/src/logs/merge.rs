//! Merging another copy of a study, by the trials' ids.

use std::collections::{BTreeSet, HashSet};

use super::{Imported, some_of};
use crate::store::{
    Asked, Attempt, Epoch, Event, FilesEvent, ParameterMigration, StudyState, find_measurement_changes,
};
use crate::trial::{Origin, RecordedResult, Trial};
use crate::validator::SettingValidator;
use crate::values::Parameters;

/// Fails, with the reason, unless the other's trials are of the same robot, with the same things to tune.
pub(super) fn events(
    validator: SettingValidator,
    other: &StudyState,
    imported: &mut Imported,
) -> Result<Vec<Event>, String> {
    let (definition, state) = (&validator.study_files.definition, validator.state);
    let migration = ParameterMigration::new(other, &definition.version(), &|place| {
        definition.files.value_at(&definition.folder, place)
    });
    check_kinship(validator, other, &migration)?;
    let in_our_terms = |epoch: Epoch, stored: &Parameters| {
        migration.values(&migration.setting(other, epoch, stored), stored)
    };
    let (mut events, mut pending, mut disputed) = (Vec::new(), Vec::new(), Vec::new());
    let mut attempts: HashSet<_> =
        state.attempts.iter().map(|attempt_state| attempt_state.attempt.id).collect();
    // A later attempt would end the one that is under way here.
    for attempt_state in other.attempts.iter().filter(|_| state.find_open_attempt().is_none()) {
        let Attempt { id, parameters, against, trials } = &attempt_state.attempt;
        if attempts.insert(*id) {
            let (parameters, against) = (
                in_our_terms(attempt_state.epoch, parameters),
                against.as_ref().map(|start| in_our_terms(attempt_state.epoch, start)),
            );
            let attempt = Attempt { id: *id, parameters, against, trials: *trials };
            events
                .extend([Event::VerificationOpened(attempt), Event::VerificationAbandoned { attempt: *id }]);
        }
    }
    for theirs in other.trials.iter().filter(|theirs| !theirs.dropped) {
        let told = |told: &RecordedResult| Event::Told {
            trial: theirs.id,
            outcome: told.outcome.clone(),
            kind: other.get_outcome_kind(&told.outcome),
            operator: told.operator.clone(),
        };
        let (parameters, situation) =
            (in_our_terms(theirs.epoch, &theirs.parameters), theirs.situation.clone());
        match (state.find(&theirs.id), &theirs.result) {
            (None, None) => pending.push(theirs.number),
            (None, Some(_)) => {
                let is_known = |origin: &Origin| !matches!(origin, Origin::Verification { attempt, .. } if !attempts.contains(attempt));
                let origin = Some(theirs.origin).filter(is_known).unwrap_or(Origin::Imported);
                // The tag is left behind: it is a place in the other copy's plan.
                let asked = Asked::plain(theirs.id, origin, theirs.seed, situation, parameters);
                events.push(Event::Asked(Asked { stamp: theirs.stamp.clone(), ..asked }));
                events.extend(theirs.said().map(told));
                imported.added += 1;
            }
            (Some(ours), Some(_)) if is_behind(ours, theirs) => {
                let differs = ours.restated.len() < theirs.restated.len();
                if differs || situation != ours.situation {
                    events.push(Event::Restated { trial: ours.id, parameters, situation, differs });
                }
                events.extend(theirs.said().skip(ours.said().count()).map(told));
                imported.updated += 1;
            }
            (Some(ours), result) => {
                let agreed =
                    result.as_ref().is_none_or(|result| ours.said().any(|own| own.outcome == result.outcome));
                disputed.extend((!agreed).then_some(ours.number));
                imported.known += 1;
            }
        }
    }
    for log in &other.imports {
        let ours = state.imports.iter().find(|ours| ours.trials.first() == log.trials.first());
        let known: HashSet<_> = ours.iter().flat_map(|ours| &ours.trials).collect();
        let trials: Vec<_> = log.trials.iter().filter(|id| !known.contains(id)).copied().collect();
        let (file, extends) = (log.file.clone(), ours.and_then(|ours| ours.trials.first().copied()));
        events.extend((!trials.is_empty()).then_some(Event::Files(FilesEvent::Imported {
            file,
            trials,
            extends,
        })));
    }
    if !pending.is_empty() {
        imported
            .notes
            .push(format!("Still pending in the other copy, and left there: trial {}.", some_of(&pending)));
    }
    if !disputed.is_empty() {
        imported.notes.push(format!(
            "The two copies disagree on trial {}. This one's result stands until you amend it.",
            some_of(&disputed)
        ));
    }
    Ok(events)
}

fn check_kinship(
    validator: SettingValidator,
    other: &StudyState,
    migration: &ParameterMigration,
) -> Result<(), String> {
    const OTHERWISE: &str = "To take its trials all the same, export them as CSV and import that";
    let (definition, state) = (&validator.study_files.definition, validator.state);
    let drops = |state: &StudyState| state.drops.iter().copied().collect::<BTreeSet<_>>();
    let is_copy = other.id() == state.id();
    if is_copy && drops(other) != drops(state) {
        return Err(format!(
            "one of the two copies dropped its history since they parted, so they are not of the same robot. {OTHERWISE}"
        ));
    }
    let new: Vec<&Trial> =
        other.trials.iter().filter(|trial| trial.is_completed() && state.find(&trial.id).is_none()).collect();
    let (own, known) = (definition.space.parameters.len(), &validator.tuning.space().parameters);
    for (at, lost) in migration.parameters().enumerate().skip(own) {
        let was_varied = new
            .iter()
            .any(|trial| migration.setting(other, trial.epoch, &trial.parameters)[at] != lost.start);
        if was_varied || known.iter().all(|known| known.name != lost.name) {
            return Err(format!("its trials vary `{}`, which this study lacks; add it first", lost.name));
        }
    }
    for (at, ours) in definition.space.parameters.iter().enumerate() {
        match other.first_defined(&ours.name) {
            Some(theirs) if ours.levels().is_some() != theirs.levels().is_some() => {
                return Err(format!(
                    "there `{}` is of type {}, and here {}",
                    ours.name,
                    theirs.type_name(),
                    ours.type_name()
                ));
            }
            _ if !is_copy && !migration.was_tuned(at) => {
                return Err(format!("it is another study, which has no `{}`. {OTHERWISE}", ours.name));
            }
            _ => {}
        }
    }
    let changes = find_measurement_changes(other, new.iter().copied(), &definition.text);
    if let Some(change) = changes.iter().find(|change| !state.kept.contains(&change.describe_assumption())) {
        return Err(format!("{change}, so the values of its trials are not comparable. {OTHERWISE}"));
    }
    if migration.guesses.iter().any(|guess| !state.kept.contains(guess)) {
        let mut theirs = other.versions.iter().flat_map(|version| &version.parameters);
        return Err(match theirs.find(|theirs| state.first_defined(&theirs.name).is_none()) {
            Some(theirs) => {
                format!("its trials vary `{}`, which this study lacks; add it first", theirs.name)
            }
            None => format!("its parameters stand for other places than this study's. {OTHERWISE}"),
        });
    }
    // A version of the files that this copy has accepted is this robot's.
    let versions: BTreeSet<usize> = new.iter().filter_map(|trial| trial.epoch.snapshot).collect();
    let accepted: BTreeSet<usize> =
        state.trials.iter().filter(|trial| !trial.dropped).filter_map(|trial| trial.epoch.snapshot).collect();
    let foreign = versions
        .into_iter()
        .map(|at| &other.snapshots[at])
        .filter(|theirs| accepted.iter().all(|&at| state.snapshots[at] != **theirs));
    match foreign
        .map(|theirs| definition.files.difference(&[state, other], theirs))
        .find(|diff| !diff.is_empty())
    {
        Some(diff) => Err(format!(
            "its trials ran with other files than this study's, so the robot may not be the same:\n\n{diff}\n{OTHERWISE}"
        )),
        None => Ok(()),
    }
}

/// Whether the other copy has heard all that this one has, and more.
fn is_behind(ours: &Trial, theirs: &Trial) -> bool {
    let agree = ours.said().zip(theirs.said()).all(|(ours, theirs)| ours.outcome == theirs.outcome);
    agree && !ours.dropped && ours.said().count() < theirs.said().count()
}
