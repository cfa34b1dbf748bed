//! One run of one tuner on one task.

use std::time::{Duration, Instant};

use retrim_tune::{Interval, Observation, Setting};
use serde::{Deserialize, Serialize};

use crate::candidate::Candidate;
use crate::task::{Evaluation, Scoring, Task, compute_mean};

/// A recommendation is clearly worse than another setting if it scores this many points less.
const CLEAR_MARGIN: f64 = 10.0;
/// The final recommendation is compared with this many of the best-looking settings that were run.
const COMPARED_TRIALS: usize = 5;

/// The result of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The family's name.
    pub family: String,
    /// The index of the run within its family, which determines the task.
    pub run_index: usize,
    /// The task's kind.
    pub kind: String,
    /// The score at each checkpoint, in points.
    pub scores: Vec<f64>,
    /// The number of crashes in all its trials.
    pub crash_count: usize,
    /// The number of checkpoints at which the recommendation was clearly worse than the start.
    pub worse_than_start: usize,
    /// Whether the final recommendation was clearly worse than a setting that was run.
    pub worse_than_trial: bool,
    /// The number of success intervals that held the truth, and the number stated.
    pub success_coverage: (usize, usize),
    /// The same for the means of the measurements.
    pub mean_coverage: (usize, usize),
    /// The wall time of a proposal, in milliseconds.
    pub proposal_ms: f64,
}

fn count_coverage((covered, stated): &mut (usize, usize), interval: Option<Interval>, truth: Option<f64>) {
    if let Some((interval, truth)) = interval.zip(truth) {
        *covered += usize::from((interval.low..=interval.high).contains(&truth));
        *stated += 1;
    }
}

fn describe_claim(claim: (Option<Interval>, Option<f64>)) -> String {
    match claim {
        (Some(Interval { low, high, .. }), Some(truth)) => format!("{truth:.3} ({low:.3} to {high:.3})"),
        _ => "none".into(),
    }
}

/// The successful settings with the lowest costs, or without a cost the latest ones.
fn select_best_trials<'a>(task: &Task, trials: &'a [(Setting, Observation)]) -> Vec<&'a Setting> {
    let mut successes: Vec<_> = trials.iter().rev().filter(|(_, result)| result.succeeded()).collect();
    if matches!(task.scoring, Scoring::CostReduction { .. }) {
        successes.sort_by(|a, b| a.1.get(0).unwrap_or(f64::MAX).total_cmp(&b.1.get(0).unwrap_or(f64::MAX)));
    }
    successes.dedup_by_key(|(setting, _)| setting);
    successes.into_iter().take(COMPARED_TRIALS).map(|(setting, _)| setting).collect()
}

pub(crate) fn round_score(score: f64) -> f64 {
    (10.0 * score).round() / 10.0
}

pub(crate) fn compute_proposal_ms(elapsed: Duration, trial_count: usize) -> f64 {
    (1e5 * elapsed.as_secs_f64() / trial_count.max(1) as f64).round() / 100.0
}

/// Proposes, runs and records the trial with this index. Adds the time of the proposal to `elapsed`.
pub(crate) fn run_next_trial(
    task: &Task,
    index: usize,
    tuner: &mut dyn Candidate,
    elapsed: &mut Duration,
) -> (Setting, Observation) {
    let began = Instant::now();
    let setting = tuner.propose_setting();
    *elapsed += began.elapsed();
    let fault_level = task.faults.get_level(index, index % task.problem.situations);
    let mut result =
        task.robot.run_trial(&setting, fault_level, task.robot.get_trial_seed(task.problem.seed, index));
    result.measurements.truncate(task.problem.measurements.len());
    tuner.record_result(result.clone());
    (setting, result)
}

/// Runs a tuner to the last checkpoint. The caller fills in `family` and `run_index`.
pub fn run_task(task: &Task, checkpoints: &[usize], tuner: &mut dyn Candidate, verbose: bool) -> Record {
    let mut record = Record { kind: task.kind.clone(), ..Record::default() };
    let (mut trials, mut elapsed) = (Vec::<(Setting, Observation)>::new(), Duration::ZERO);
    let start = task.problem.space.start();
    for &checkpoint in checkpoints {
        let window_start = trials.len();
        for index in window_start..checkpoint {
            let (setting, result) = run_next_trial(task, index, tuner, &mut elapsed);
            if verbose {
                let values: Vec<f64> =
                    result.measurements.iter().map(|value| value.unwrap_or(f64::NAN)).collect();
                let units = task.problem.space.to_unit(&setting);
                eprintln!("{:3} {units:.2?} {} {values:.3?}", index + 1, result.ending.name());
            }
            record.crash_count += usize::from(task.counts_as_crash(index, &result));
            trials.push((setting, result));
        }
        let recommendation = tuner.recommend_setting();
        let evaluate = |setting: &[f64]| task.evaluate_setting(setting, checkpoint - 1);
        let Evaluation { score, success, means } = evaluate(&recommendation.setting);
        record.worse_than_start += usize::from(score < evaluate(&start).score - CLEAR_MARGIN);
        if Some(&checkpoint) == checkpoints.last() && !task.problem.drift {
            record.worse_than_trial = select_best_trials(task, &trials)
                .into_iter()
                .any(|setting| score < evaluate(setting).score - CLEAR_MARGIN);
        }
        count_coverage(&mut record.success_coverage, recommendation.success, Some(success));
        for (&interval, &mean) in recommendation.means.iter().zip(&means) {
            count_coverage(&mut record.mean_coverage, interval, mean);
        }
        let score = match task.scoring {
            Scoring::Success | Scoring::CostReduction { .. } => score,
            Scoring::KeepsStart => 100.0 * f64::from(recommendation.setting == start),
            Scoring::OnlineSuccess => {
                let successes =
                    trials[window_start..].iter().map(|(_, result)| f64::from(result.succeeded()));
                100.0 * compute_mean(successes).unwrap_or(0.0)
            }
            Scoring::ChangeReport => {
                100.0
                    * f64::from(
                        recommendation.reports_change == (task.faults.get_level(checkpoint - 1, 0) != 0.0),
                    )
            }
        };
        if verbose {
            let units = task.problem.space.to_unit(&recommendation.setting);
            let claims = [(recommendation.success, Some(success))]
                .into_iter()
                .chain(recommendation.means.into_iter().zip(means));
            let claims: Vec<String> = claims.map(describe_claim).collect();
            eprintln!(
                "  > {units:.2?} scores {score:.0}; true (stated) success and means: {}",
                claims.join(", ")
            );
        }
        record.scores.push(round_score(score));
    }
    record.proposal_ms = compute_proposal_ms(elapsed, trials.len());
    record
}
