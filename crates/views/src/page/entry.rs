//! A result as the operator entered it, and its conversion to an [`Outcome`].

use std::collections::BTreeMap;
use std::path::PathBuf;

use retrim_study::{BEHAVIORS, Definition, Ending, NOTE, Outcome, Result, Trial};
use serde::Deserialize;

/// The fields of the page's form.
#[derive(Deserialize)]
pub struct Entry {
    /// The trial's key.
    pub(super) trial: String,
    pub(super) outcome: String,
    /// By name; a field that was left empty is missing.
    #[serde(default)]
    measurements: BTreeMap<String, String>,
    #[serde(default)]
    note: String,
    /// The situation that really held, if it was asked.
    situation: Option<String>,
    /// The behavior that the trial failed in, if one was chosen.
    failed_in: Option<String>,
    /// Whether a trace was uploaded for it.
    #[serde(default)]
    pub(super) traced: bool,
    /// Whether to drop the trace of the result that was undone.
    #[serde(default)]
    discards_trace: bool,
}

impl Entry {
    /// The outcome with its note alone.
    pub(super) fn to_bare_outcome(&self, operator: &str) -> Outcome {
        let note = Some(self.note.trim()).filter(|note| !note.is_empty()).map(String::from);
        Outcome {
            note,
            operator: Some(operator.into()),
            discards_trace: true,
            ..self.outcome.as_str().into()
        }
    }

    /// The whole outcome of `trial`, and the names of the fields that a correction clears.
    pub(super) fn to_outcome(
        &self,
        definition: &Definition,
        trial: &Trial,
        operator: &str,
        trace: Option<PathBuf>,
    ) -> Result<(Outcome, Vec<String>)> {
        let (situation, discards_trace) = (self.situation.clone(), self.discards_trace);
        let mut outcome = Outcome { trace, situation, discards_trace, ..self.to_bare_outcome(operator) };
        let is_success = definition
            .check_outcome(self.outcome.as_str().into())
            .is_ok_and(|(_, kind)| kind == Some(Ending::Success));
        // The form of a correction shows the stored name, which carries over unless a new trace has behaviors.
        let stored_name = trial.outcome().and_then(Outcome::get_failed_in);
        if let Some(name) = self.failed_in.as_deref().filter(|name| !is_success && Some(*name) != stored_name)
        {
            *outcome.behaviors = definition.build_failure_report(name)?;
        }
        for (name, text) in &self.measurements {
            outcome = outcome.with_typed(name, &replace_decimal_comma(text))?;
        }
        // The form of a correction is filled in from the stored result, which must not override a new trace.
        for spec in definition.traced().iter().filter(|_| self.traced) {
            if outcome.get(&spec.name) == trial.measured(&spec.name) {
                outcome.measurements.shift_remove(&spec.name);
            }
        }
        let mut cleared: Vec<String> =
            self.measurements.keys().filter(|name| outcome.get(name).is_none()).cloned().collect();
        // The form cannot show a name that is not among its options, so only one of those can be deselected.
        if self.failed_in.is_none()
            && stored_name.is_some_and(|name| definition.list_failure_locations().contains(&name))
        {
            cleared.push(BEHAVIORS.into());
        }
        match trial.outcome() {
            // An unchanged note carries over with the warnings of its trace.
            Some(stored) if stored.get_typed_note() == outcome.note.as_deref() => outcome.note = None,
            _ => cleared.push(NOTE.into()),
        }
        Ok((outcome, cleared))
    }
}

/// A phone's keypad has one separator, which is for decimals, so a lone comma never groups thousands.
fn replace_decimal_comma(text: &str) -> String {
    if text.matches([',', '.']).count() == 1 { text.replace(',', ".") } else { text.into() }
}
