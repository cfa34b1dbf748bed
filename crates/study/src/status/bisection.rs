//! The status of a bisect study: which changes are to blame, and how surely.

use retrim_tune::Method;
use retrim_tune::bisect::Cause;
use serde::Serialize;

use super::explain::{counted, percent};
use super::{Best, Finding, Next, Obstacle};
use crate::model::StudyModel;

/// The most suspects and other differences that a sentence names.
const MAX_LISTED: usize = 5;
/// A less probable culprit is not listed as a suspect.
const MIN_SUSPICION: f64 = 0.05;

/// The most probable explanation of a regression. [`Best::culprits`] has the changes that it blames.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bisection {
    /// Its kind.
    pub cause: Cause,
    /// Its posterior probability.
    pub probability: f64,
    /// Whether the search has ended with it.
    pub conclusive: bool,
    /// The locations of the differences that are not values, which no trial reverts.
    pub other_differences: Vec<String>,
}

/// In a bisect study, adds the diagnosis to `best`, and rewrites its next step and its sentences.
pub(super) fn add_diagnosis(best: &mut Best, model: &mut StudyModel) {
    let definition = &model.study_files.definition;
    let Method::Bisect(settings) = &definition.method else { return };
    let (advisor, history) = model.advised();
    let Some(diagnosis) = advisor.diagnose_regression(history) else { return };
    best.culprits =
        diagnosis.culprits.iter().map(|&index| definition.space.parameters[index].name.clone()).collect();
    let bisection = Bisection {
        cause: diagnosis.cause,
        probability: diagnosis.probability,
        conclusive: diagnosis.is_conclusive,
        other_differences: settings.other_differences.clone(),
    };
    // What the trials of the recommendation itself show outranks the diagnosis.
    let is_measured = matches!(
        best.finding,
        Finding::Verifying
            | Finding::Verified
            | Finding::VerificationFailed
            | Finding::Unmeasured
            | Finding::RecentFailures
    );
    let is_good_failing = bisection.conclusive && bisection.cause == Cause::GoodFails;
    let is_blocked = best.obstacle.as_ref().is_some_and(|obstacle| *obstacle != Obstacle::Budget);
    let mut sentences = Vec::new();
    if is_measured && !is_good_failing {
        sentences.push(format!("{}.", describe_diagnosis(best, &bisection)));
    } else if best.finding != Finding::NoResult {
        best.headline = describe_diagnosis(best, &bisection);
    }
    if !bisection.conclusive && best.trials > 0 {
        sentences.extend(describe_suspects(best));
    }
    sentences.extend(describe_other_differences(&bisection));
    let mut advice = best.explanation.pop();
    if (!is_measured || is_good_failing) && !is_blocked && best.proof != super::Proof::UnderWay {
        let (next, sentence) = choose_next_step(best, &bisection);
        (best.next, advice) = (next, Some(sentence));
        best.explanation.truncate(2);
        sentences.extend(best.notices.iter().map(ToString::to_string));
        sentences.extend(best.verifications.iter().map(ToString::to_string));
    }
    best.explanation.extend(sentences.into_iter().chain(advice));
    best.bisection = Some(bisection);
}

fn describe_diagnosis(best: &Best, bisection: &Bisection) -> String {
    let names = match best.culprits.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => best.culprits.concat(),
    };
    let claim = match bisection.cause {
        Cause::Single => format!("the change of {names} breaks the robot"),
        Cause::Independent => format!("the changes of {names} each break the robot"),
        Cause::Interaction => format!("the changes of {names} break the robot only together"),
        Cause::Unresolved => "the good values work, but no revert of a few changes does".into(),
        Cause::GoodFails => "the good version's values fail too".into(),
        Cause::BadWorks => "the bad version works too".into(),
    };
    let probability = percent(bisection.probability.min(0.99));
    match bisection.conclusive {
        true => format!("With {probability} probability, {claim}"),
        false => format!("The cause is not yet certain; most likely ({probability}), {claim}"),
    }
}

fn describe_suspects(best: &Best) -> Option<String> {
    let mut ranked: Vec<_> = best.importance.iter().filter(|(_, chance)| **chance >= MIN_SUSPICION).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(a.1));
    let suspects: Vec<_> = ranked
        .iter()
        .take(MAX_LISTED)
        .map(|(name, chance)| format!("{name} ({})", percent(chance.min(0.99))))
        .collect();
    (!suspects.is_empty()).then(|| format!("The main suspects are {}.", suspects.join(", ")))
}

fn describe_other_differences(bisection: &Bisection) -> Option<String> {
    let locations = &bisection.other_differences;
    let mut listed = locations[..locations.len().min(MAX_LISTED)].join(", ");
    if locations.len() > MAX_LISTED {
        listed += &format!(" and {} more", locations.len() - MAX_LISTED);
    }
    (!locations.is_empty())
        .then(|| format!("No trial reverts the differences that are not values, at {listed}."))
}

fn choose_next_step(best: &Best, bisection: &Bisection) -> (Next, String) {
    let (next, sentence) = match (bisection.conclusive, bisection.cause) {
        (false, _) if best.obstacle.is_some() => (
            Next::Stopped,
            "Stopped: the budget is spent before the cause is certain. The outcomes may be very noisy, or many changes \
             may be to blame. Raise `budget` to go on.",
        ),
        (false, _) => {
            return (
                Next::Tune,
                format!("Keep going: the budget has {} left.", counted(best.remaining, "trial")),
            );
        }
        (true, Cause::GoodFails) if bisection.other_differences.is_empty() => (
            Next::Stopped,
            "The robot or its surroundings have changed, so no revert helps. Tuning is the next step.",
        ),
        (true, Cause::GoodFails) => (
            Next::Stopped,
            "Run the good version itself. If it works, the cause is a difference that is not a value. If not, the \
             robot has changed, and tuning is the next step.",
        ),
        (true, Cause::BadWorks) => (
            Next::Verify,
            "These trials do not reproduce the failure. Verify the start, or check that trials load the tuned files.",
        ),
        (true, Cause::Unresolved) => {
            (Next::Verify, "Revert all the changes, and verify that in fresh trials.")
        }
        (true, Cause::Interaction) => (
            Next::Verify,
            "Reverting either of the two is enough. Verify this revert in fresh trials, or apply it now.",
        ),
        (true, Cause::Single | Cause::Independent) => {
            (Next::Verify, "That is the smallest revert. Verify it in fresh trials, or apply it now.")
        }
    };
    (next, sentence.into())
}
