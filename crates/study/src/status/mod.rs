//! Where a study stands: the setting to keep, what is proven about it, and what to do next.

mod behaviors;
mod bisection;
mod decision;
mod evidence;
pub mod explain;
pub(crate) mod loops;
mod measured;
mod verification;

use indexmap::IndexMap;
use retrim_tune::auto::Scope;
use retrim_tune::{Certificate, Change, Interval, LoopReport, PriorTrust, Setting, Side, Value, Verdict};
use serde::Serialize;

use crate::definition::Goal;
use crate::error::{Error, Result};
use crate::model::StudyModel;
use crate::outcome::SCORE;
use crate::values::Parameters;
pub use behaviors::{BehaviorCounts, Suspect};
pub use bisection::Bisection;
pub use decision::{Finding, Next, Obstacle};
use evidence::Evidence;
pub(crate) use measured::describe_unmeasured;
pub use measured::{Compromise, Measured, Notice};
pub use verification::{Arm, Proof, TrialCounts, Verification};

/// A parameter whose recommended value is not its start.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Changed {
    /// Its name.
    pub name: String,
    /// Its start.
    pub from: Value,
    /// Its recommended value.
    pub to: Value,
    /// Whether it lives in a file.
    #[serde(skip)]
    pub is_in_file: bool,
}

/// A limit that the evidence points past.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Widening {
    /// The parameter's name.
    pub parameter: String,
    /// Which end of its range.
    pub side: Side,
}

/// The best setting for one situation alone.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Specialist {
    /// Its values.
    pub parameters: Parameters,
    /// Their success rate in that situation.
    pub success: Interval,
}

/// Every headline and every piece of advice is drawn from this. Rates run from 0 to 1, and outside `verifications`
/// they are a model's estimates, with 90% intervals.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Best {
    /// The recommended values.
    pub parameters: Parameters,
    /// What to do next.
    pub next: Next,
    /// What stands in the way of further trials.
    pub obstacle: Option<Obstacle>,
    /// The main thing that the trials have shown.
    pub finding: Finding,
    /// What has been measured of these very values.
    pub proof: Proof,
    /// The test of these values in the trials for which the tuner held them, if it did.
    pub certificate: Option<Certificate>,
    /// The limits that are worth widening.
    pub widen: Vec<Widening>,
    /// The one situation that all this is about, if it is not about them all.
    pub situation: Option<String>,
    /// Their success rate, averaged over the situations. With `recent` it is the exact interval of those trials.
    pub success: Interval,
    /// The latest trials of these values, if they contradict the model's estimate.
    pub recent: Option<TrialCounts>,
    /// The latest trials of these values that missed the target, if `proof` is `failed`.
    pub shortfall: Option<TrialCounts>,
    /// A situation in which these values have failed every trial since a verification, if `proof` is `failed`.
    pub failed_situation: Option<String>,
    /// The counts of all trials of these values. Under `drift` those of earlier worlds may be left out.
    pub counts: TrialCounts,
    /// The number of results that this rests on.
    pub trials: usize,
    /// How many of those ran exactly these values.
    pub tried: usize,
    /// Each parameter's type.
    pub types: IndexMap<String, &'static str>,
    /// What differs from the start.
    pub changed: Vec<Changed>,
    /// The start's success rate, in the world as it is now.
    pub start_success: Interval,
    /// The probability that the recommendation is better than the start by a margin that matters.
    pub chance_better: f64,
    /// The best success rate that any setting in the ranges has.
    pub ceiling: Interval,
    /// What "better" means.
    pub goal: Goal,
    /// The success rate that is good enough.
    pub target: f64,
    /// The recommendation's mean score, when that is the goal.
    pub score: Option<Interval>,
    /// What each measurement is expected to be on average, here and at the start.
    pub measurements: IndexMap<String, Measured>,
    /// What is known of each declared loop.
    pub loops: Vec<LoopReport>,
    /// The goals that were added for the loops, since the study declares none.
    pub default_goals: Vec<String>,
    /// With several goals, settings that no other is known to beat on all of them.
    pub trade_off: Vec<Compromise>,
    /// For each parameter, the probability that putting it back to its start would hurt.
    pub importance: IndexMap<String, f64>,
    /// The trials' record of each behavior; empty until a trial reports one.
    pub behaviors: IndexMap<String, BehaviorCounts>,
    /// The values that those reports point to, most probable first.
    pub suspects: Vec<Suspect>,
    /// The recommendation's success rate in each situation.
    pub situations: IndexMap<String, Interval>,
    /// The best setting for each situation alone.
    pub specialists: IndexMap<String, Specialist>,
    /// Whether those do clearly better than any one setting can.
    pub conflict: bool,
    /// The stopping rule's advice.
    pub verdict: Verdict,
    /// How far the rehearsal and earlier studies are believed.
    pub priors: Vec<PriorTrust>,
    /// Whether the world may change.
    pub drift: bool,
    /// Whether the tuner holds a setting that meets the target, rather than exploring.
    pub holding: bool,
    /// The latest changes in the world, under `drift`.
    pub changes: Vec<Change>,
    /// Whatever else the user should hear of.
    pub notices: Vec<Notice>,
    /// Every attempt at verification.
    pub verifications: Vec<Verification>,
    /// Trials left in the budget.
    pub remaining: usize,
    /// Crashes so far.
    pub crashes: usize,
    /// Whether any parameter lives in a file, so that there is something to apply the setting to.
    pub has_files: bool,
    /// Whether the original files hold these values now. It is determined only if `next` is `apply`.
    pub applied: bool,
    /// In a bisect study, the parameters that the most probable explanation blames.
    pub culprits: Vec<String>,
    /// In a bisect study, that explanation.
    pub bisection: Option<Bisection>,
    /// The finding, as one line.
    pub headline: String,
    /// All this in plain sentences; the last says what to do next.
    pub explanation: Vec<String>,
}

impl Best {
    /// With `tried`, the recommendation is among the settings that were run.
    pub(crate) fn of(model: &mut StudyModel, tried: bool, situation: Option<usize>) -> Self {
        let held = situation.is_none().then(|| verified(model)).flatten();
        let (advisor, history) = model.advised();
        let assessment = match (held, situation) {
            (_, Some(situation)) => advisor.assess_in(history, situation, tried),
            (Some(setting), _) => advisor.assess_within(history, Scope::Only(setting)),
            (None, _) => advisor.assess(history, tried),
        };
        let loops = advisor.model().describe_loops(history, Some(&assessment.setting), situation);
        let (validator, definition) = (model.validator(), &model.study_files.definition);
        let (parameters, tally) = (definition.named(&assessment.setting), model.state.tally);
        let changed =
            definition.start().into_iter().zip(parameters.values()).filter(|((_, from), to)| from != *to);
        let measurements = measured::estimates(validator, &assessment);
        let since = assessment.changes.last().map_or(0, |change| change.since - 1);
        let widening = |limit: &retrim_tune::Widen| {
            let parameter = definition.space.parameters.get(limit.parameter)?;
            let (start, (low, high)) =
                (definition.space.get_reference()[limit.parameter], parameter.bounds());
            // A limit that excludes the start was set on purpose.
            let excludes_start = if limit.side == Side::Low { start < low } else { start > high };
            (!excludes_start).then(|| Widening { parameter: parameter.name.clone(), side: limit.side })
        };
        let specialist = |best: &retrim_tune::Specialist| Specialist {
            parameters: definition.named(&best.setting),
            success: best.success,
        };
        let is_certified = assessment.certificate.is_some_and(|test| test.certified);
        let (evidence, obstacle) =
            (Evidence::collect(validator, &assessment.setting, since), Obstacle::of(validator));
        let proof = match evidence.compute_proof(is_certified) {
            // The trials ran with other files, parameters or units.
            proof if proof.holds() && matches!(obstacle, Some(Obstacle::Edited(_))) => Proof::Untested,
            proof => proof,
        };
        // The estimate for one situation is not comparable with the trials of all.
        let recent = evidence.find_overestimate(assessment.success).filter(|_| situation.is_none());
        let mut best = Self {
            next: Next::Tune,
            obstacle,
            finding: Finding::NoResult,
            proof,
            // Fresh trials that failed outweigh whatever the held ones showed.
            certificate: assessment
                .certificate
                .filter(|_| proof.holds() || (proof != Proof::Failed && !is_certified)),
            widen: assessment.widen.iter().filter_map(widening).collect(),
            situation: situation.map(|index| definition.situations[index].clone()),
            specialists: definition
                .situations
                .iter()
                .cloned()
                .zip(assessment.specialists.iter().map(specialist))
                .collect(),
            conflict: assessment.conflict,
            success: recent.map_or(assessment.success, TrialCounts::interval),
            recent,
            shortfall: evidence.find_shortfall(is_certified).filter(|_| proof == Proof::Failed),
            failed_situation: evidence.find_failed_situation().filter(|_| proof == Proof::Failed).cloned(),
            counts: evidence.count_since(0),
            trials: tally.told,
            tried: validator
                .state
                .trials
                .iter()
                .filter(|trial| {
                    trial.is_completed() && *validator.tuning.setting(trial) == assessment.setting
                })
                .count(),
            types: definition
                .space
                .parameters
                .iter()
                .map(|known| (known.name.clone(), known.type_name()))
                .collect(),
            changed: changed
                .map(|((name, from), to)| Changed {
                    is_in_file: definition.files.holds(&name),
                    name,
                    from,
                    to: to.clone(),
                })
                .collect(),
            start_success: assessment.start_success,
            chance_better: assessment.chance_better,
            ceiling: assessment.ceiling,
            goal: definition.goal,
            target: definition.target,
            score: measurements.get(SCORE).filter(|score| score.goal.is_some()).map(|score| score.value),
            trade_off: measured::trade_off(validator, &assessment),
            behaviors: behaviors::count_behaviors(validator),
            suspects: behaviors::list_suspects(validator, &assessment),
            notices: measured::notices(validator, &assessment),
            verifications: verification::attempts(validator, &assessment.setting),
            importance: parameters.keys().cloned().zip(assessment.importance).collect(),
            situations: definition.situations.iter().cloned().zip(assessment.situations).collect(),
            verdict: assessment.verdict,
            priors: assessment.priors,
            drift: definition.drift,
            holding: assessment.holding,
            changes: assessment.changes,
            remaining: model.study_files.budget().saturating_sub(tally.spent),
            crashes: tally.crashes,
            has_files: !definition.files.ties.is_empty(),
            applied: false,
            culprits: Vec::new(),
            bisection: None,
            headline: String::new(),
            explanation: Vec::new(),
            default_goals: definition.default_goals.clone(),
            loops,
            measurements,
            parameters,
        };
        let is_shaken = best.proof != Proof::Certified && decision::is_shaken(validator);
        let is_refuted = proof == Proof::Failed && best.verdict == Verdict::TargetReached;
        if (is_shaken || is_refuted) && best.verdict != Verdict::Finished && best.verdict.stops() {
            best.verdict = Verdict::KeepGoing;
        }
        best.finding = Finding::of(&best, &evidence, tally.successes, is_shaken);
        best.next = Next::of(&best);
        best.applied = best.next == Next::Apply
            && best.has_files
            && definition.files.tuned(&best.parameters).is_ok_and(|tuned| tuned.diff().is_empty());
        (best.headline, best.explanation) = (explain::headline(&best), explain::sentences(&best));
        bisection::add_diagnosis(&mut best, model);
        best
    }

    /// The latest verification that ran the recommendation and has a result.
    pub fn verification(&self) -> Option<&Verification> {
        self.verifications.iter().rfind(|attempt| attempt.of_recommendation && attempt.recommended.trials > 0)
    }
}

/// The recommendation alone, which is quicker than the status.
pub(crate) fn recommended(model: &mut StudyModel) -> Setting {
    let held = verified(model);
    let (advisor, history) = model.advised();
    held.unwrap_or_else(|| advisor.recommend(history))
}

/// Fails unless `setting` has succeeded, and neither its latest verification nor its latest trials speak against it.
pub(crate) fn check_applicable(model: &mut StudyModel, setting: &[f64]) -> Result<()> {
    let (advisor, history) = model.advised();
    let assessment = advisor.assess_within(history, Scope::Only(setting.into()));
    let change_index = assessment.changes.last().map_or(0, |change| change.since - 1);
    let evidence = Evidence::collect(model.validator(), setting, change_index);
    let proof = evidence.compute_proof(assessment.certificate.is_some_and(|test| test.certified));
    Err(Error::UnprovenSetting(if evidence.has_failed_latest_attempt() {
        "the latest verification of this setting failed"
    } else if evidence.find_shortfall(false).is_some() || evidence.find_failed_situation().is_some() {
        "the trials of this setting have missed the target since it was verified"
    } else if !Evidence::collect(model.validator(), setting, 0).has_succeeded() {
        "this setting has not succeeded in any trial"
    } else if let Some(cause) = evidence.describe_recent_failure().filter(|_| !proof.holds()) {
        cause
    } else {
        return Ok(());
    }))
}

/// The stopping rule's advice to end a run, which a failed verification overrules.
pub(crate) fn should_stop(model: &mut StudyModel) -> Option<Verdict> {
    let is_shaken = decision::is_shaken(model.validator());
    let (advisor, history) = model.advised();
    let verdict =
        advisor.should_stop(history).filter(|verdict| !is_shaken || *verdict == Verdict::Finished)?;
    let is_refuted = verdict == Verdict::TargetReached && {
        let setting = advisor.recommend(history);
        Evidence::collect(model.validator(), &setting, 0).compute_proof(true) == Proof::Failed
    };
    (!is_refuted).then_some(verdict)
}

/// The setting of the latest verification. Until tuning goes on it stays the recommendation, so that what is applied
/// is what was measured, unless it failed and proved clearly worse than another.
fn verified(model: &mut StudyModel) -> Option<Setting> {
    let (validator, attempt_state) = (model.validator(), model.state.attempts.last()?);
    let setting = verification::setting(validator, attempt_state);
    validator.tuning.limits().check(&setting).ok()?;
    let proof = Evidence::collect(validator, &setting, 0).compute_proof(false);
    if proof == Proof::UnderWay {
        return Some(setting);
    }
    let later = &validator.state.trials[*attempt_state.trials.last()? + 1..];
    let has_gone_on =
        later.iter().any(|trial| trial.ending().is_some() && *validator.tuning.setting(trial) != setting);
    if has_gone_on || proof == Proof::Untested {
        return None;
    }
    let (advisor, history) = model.advised();
    let mut is_rivalled = || {
        let rival = advisor.recommend(history);
        let rates = advisor.predict(history, &[setting.clone(), rival]);
        rates[0].high < rates[1].estimate
    };
    (proof == Proof::Passed || !is_rivalled()).then_some(setting)
}
