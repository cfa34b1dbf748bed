//! What the model has learnt of the measurements, by name.

use indexmap::IndexMap;
use retrim_tune::{Assessment, Direction, Finding, Interval};
use serde::Serialize;

use crate::trial::Trial;
use crate::validator::SettingValidator;
use crate::values::Parameters;

/// What a measurement is expected to be on average, in its own unit.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Measured {
    /// At the recommendation.
    #[serde(flatten)]
    pub value: Interval,
    /// At the start.
    pub start: Interval,
    /// May be empty.
    pub unit: String,
    /// Which end is sought, if either.
    pub goal: Option<Direction>,
    /// Whether the study file names it.
    pub declared: bool,
}

/// A setting that no other is known to beat on every goal.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Compromise {
    /// Its values.
    pub parameters: Parameters,
    /// Its success rate.
    pub success: Interval,
    /// The mean of each goal there.
    pub goals: IndexMap<String, Interval>,
}

/// Something beside the recommendation that the user should hear of.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Notice {
    /// A declared measurement that no trial has reported, with the reported name that is most like it.
    NeverTold { measurement: String, nearest: Option<String> },
    /// A measurement with a limit that is missing from this many reported successes.
    Unmeasured { measurement: String, trials: usize },
    /// Parameters that were changed widely with no answer: in the measurement that `follows` them, or in any.
    NoEffect { parameters: Vec<String>, measurement: Option<String> },
    /// Under `drift`, a measurement has moved `by` more than the settings explain, `since` a trial.
    Moved { measurement: String, since: usize, by: f64 },
    /// A rehearsal or an earlier study cannot be used, and a sentence on why.
    UnusedPrior { cause: String },
    /// The starts that the ranges, choices or constraints exclude.
    ExcludedStart { parameters: Parameters },
}

pub(super) fn estimates(validator: SettingValidator, assessment: &Assessment) -> IndexMap<String, Measured> {
    let known = validator.tuning.measurements().iter().zip(&assessment.measurements);
    let comparable = known.filter(|(measurement, _)| !validator.is_measurement_changed(&measurement.name));
    let named = comparable.filter_map(|(measurement, estimate)| {
        let (declared, estimate) =
            (validator.study_files.definition.declared(&measurement.name), (*estimate)?);
        let unit = declared.map(|declared| declared.unit.clone()).unwrap_or_default();
        let (value, start, goal) = (estimate.value, estimate.start, measurement.goal);
        Some((measurement.name.clone(), Measured { value, start, unit, goal, declared: declared.is_some() }))
    });
    named.collect()
}

pub(super) fn trade_off(validator: SettingValidator, assessment: &Assessment) -> Vec<Compromise> {
    let named = assessment.trade_off.iter().map(|compromise| Compromise {
        parameters: validator.study_files.definition.named(&compromise.setting),
        success: compromise.success,
        goals: compromise
            .goals
            .iter()
            .map(|&(index, mean)| (validator.tuning.measurements()[index].name.clone(), mean))
            .collect(),
    });
    named.collect()
}

pub(super) fn notices(validator: SettingValidator, assessment: &Assessment) -> Vec<Notice> {
    let name = |index: usize| validator.tuning.measurements()[index].name.clone();
    let undeclared = || {
        validator
            .state
            .measured
            .iter()
            .map(String::as_str)
            .filter(|told| validator.study_files.definition.declared(told).is_none())
    };
    let found = assessment.findings.iter().map(|finding| match *finding {
        Finding::NeverTold { measurement } => Notice::NeverTold {
            nearest: retrim_text::find_nearest_name(&name(measurement), undeclared()).map(String::from),
            measurement: name(measurement),
        },
        Finding::NoEffect { ref parameters, measurement } => Notice::NoEffect {
            parameters: parameters
                .iter()
                .map(|&index| validator.tuning.space().parameters[index].name.clone())
                .collect(),
            measurement: measurement.map(name),
        },
        Finding::Moved { measurement, since, by } => {
            Notice::Moved { measurement: name(measurement), since, by }
        }
    });
    let excluded = &validator.study_files.definition.excluded_starts;
    found
        .chain((!excluded.is_empty()).then(|| Notice::ExcludedStart { parameters: excluded.clone() }))
        .chain(describe_unmeasured(&validator.state.trials))
        .chain(validator.tuning.priors.unused().into_iter().map(|cause| Notice::UnusedPrior { cause }))
        .collect()
}

/// One notice for each limit that a reported success among `trials` did not measure.
pub(crate) fn describe_unmeasured(trials: &[Trial]) -> Vec<Notice> {
    let mut counts: IndexMap<&String, usize> = IndexMap::new();
    trials.iter().flat_map(Trial::unmeasured_limits).for_each(|name| *counts.entry(name).or_default() += 1);
    counts
        .into_iter()
        .map(|(name, trials)| Notice::Unmeasured { measurement: name.clone(), trials })
        .collect()
}
