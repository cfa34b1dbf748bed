//! Where trials fail, and which values are suspected.

use indexmap::IndexMap;
use retrim_tune::{Assessment, Side};
use serde::Serialize;

use super::Best;
use super::explain::{counted, percent};
use crate::behaviors::{find_misspelt_name, is_tree_node};
use crate::validator::SettingValidator;

/// The most behaviors and suspects that a sentence names.
const MAX_NAMED: usize = 5;

/// The trials' record of one behavior.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct BehaviorCounts {
    /// The number of trials that reported it.
    pub runs: usize,
    /// The number of trials that failed in it. A failure that the mission got past does not count.
    pub failures: usize,
    /// The number of the latest of those trials.
    pub latest_failure: Option<usize>,
    /// The parameters that it reads.
    pub parameters: Vec<String>,
    /// Whether it is a node of a tree file, whose name cannot be a misspelling.
    #[serde(skip)]
    pub is_tree_node: bool,
}

/// A value whose start may be why a behavior fails.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suspect {
    /// The parameter's name.
    pub parameter: String,
    /// The probability that it must change.
    pub probability: f64,
    /// `up` or `down`, if the direction is clear.
    pub direction: Option<&'static str>,
}

/// By name, each behavior that reads a parameter or was reported; empty until a trial reports one.
pub(super) fn count_behaviors(validator: SettingValidator) -> IndexMap<String, BehaviorCounts> {
    let (behaviors, parameters) = (validator.tuning.behaviors(), &validator.tuning.space().parameters);
    let mut counts = vec![BehaviorCounts::default(); behaviors.len()];
    for (index, trial) in validator.tuning.history.trials().iter().enumerate() {
        let Some(result) = trial.result() else { continue };
        result.behaviors.iter().for_each(|&(behavior, _)| counts[behavior].runs += 1);
        for behavior in validator.tuning.locate_failure(index) {
            counts[behavior].failures += 1;
            counts[behavior].latest_failure = Some(index + 1);
        }
    }
    if counts.iter().all(|counts| counts.runs == 0) {
        return IndexMap::new();
    }
    let named = behaviors.iter().zip(counts).enumerate().map(|(index, (behavior, counts))| {
        let parameters = behavior.parameters.iter().map(|&index| parameters[index].name.clone()).collect();
        (
            behavior.name.clone(),
            BehaviorCounts { parameters, is_tree_node: is_tree_node(behaviors, index), ..counts },
        )
    });
    named.filter(|(_, counts)| counts.runs > 0 || !counts.parameters.is_empty()).collect()
}

pub(super) fn list_suspects(validator: SettingValidator, assessment: &Assessment) -> Vec<Suspect> {
    let parameters = &validator.study_files.definition.space.parameters;
    let convert = |suspect: &retrim_tune::Suspect| {
        Some(Suspect {
            parameter: parameters.get(suspect.parameter)?.name.clone(),
            probability: suspect.probability,
            direction: suspect.side.map(|side| if side == Side::High { "up" } else { "down" }),
        })
    };
    assessment.suspects.iter().filter_map(convert).collect()
}

/// A sentence for each name in `used_by` that no trial reported, and that a reported name resembles. A similar name
/// with parameters of its own counts only if trials fail in it, since the unreported one may just come later.
fn describe_misspellings(best: &Best) -> impl Iterator<Item = String> {
    let reported = || {
        best.behaviors
            .iter()
            .filter(|(_, counts)| counts.failures > 0 || counts.runs > 0 && counts.parameters.is_empty())
    };
    let unreported = best.behaviors.iter().filter(|(_, counts)| counts.runs == 0 && !counts.is_tree_node);
    unreported.filter_map(move |(name, _)| {
        let nearest = find_misspelt_name(name, reported().map(|(name, _)| name.as_str()))?;
        Some(format!("No trial has reported the behavior `{name}`, but some have reported `{nearest}`. If that is a misspelling, correct `used_by`."))
    })
}

/// The sentences of the explanation on behaviors.
pub(super) fn describe_behaviors(best: &Best) -> Vec<String> {
    let mut failing: Vec<_> = best.behaviors.iter().filter(|(_, counts)| counts.failures > 0).collect();
    failing.sort_by_key(|(_, counts)| std::cmp::Reverse(counts.latest_failure));
    let locations = failing
        .iter()
        .take(MAX_NAMED)
        .map(|(name, counts)| format!("{name} ({})", counted(counts.failures, "trial")));
    let order = if failing.iter().any(|(_, counts)| counts.latest_failure != failing[0].1.latest_failure) {
        ", latest first,"
    } else {
        ""
    };
    let mut sentences = Vec::new();
    if !failing.is_empty() {
        sentences.push(format!("Trials failed{order} in {}.", locations.collect::<Vec<_>>().join(", ")));
    }
    let suspects =
        best.suspects.iter().take(MAX_NAMED).map(|Suspect { parameter, probability, direction }| {
            let direction = direction.map(|direction| format!(", {direction}")).unwrap_or_default();
            format!("{parameter} ({}{direction})", percent(*probability))
        });
    if !best.suspects.is_empty() && !best.proof.holds() {
        sentences.push(format!(
            "The suspects, each with the probability that it must change: {}.",
            suspects.collect::<Vec<_>>().join(", ")
        ));
    }
    sentences.extend(describe_misspellings(best).take(MAX_NAMED));
    sentences
}
