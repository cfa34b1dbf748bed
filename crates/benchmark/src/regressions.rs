//! The `bisect` family, and the error rates of the sequential test. Their scores are not those of a tuner, so they have
//! tables of their own.

use rayon::prelude::*;
use retrim_math::{Random, derive_seed};
use retrim_tune::bisect::{BisectSettings, Bisector, Cause};
use retrim_tune::sequential::SequentialTest;
use retrim_tune::{Ending, History, Parameter, Problem, Space, State, Trial, Tuner};

/// The budget of a new bisect study.
const BUDGET: usize = 60;
const BISECT_RUN_COUNT: f64 = 400.0;
const TEST_RUN_COUNT: usize = 20_000;

/// A kind of regression.
#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    /// The number of changes between the versions.
    pub change_count: usize,
    /// How the culprits break the robot.
    pub cause: Cause,
    /// The number of culprits.
    pub culprit_count: usize,
    /// The success rates of the working and of the broken robot.
    pub rates: [f64; 2],
    /// The trial count at which the recommendation is scored.
    pub checkpoint: usize,
}

/// The result of one bisection.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BisectRecord {
    /// Whether the recommendation at the checkpoint, or at an earlier stop, was a minimal fix.
    pub is_minimal_at_checkpoint: bool,
    /// If the search ended within the budget, whether its cause and its culprits were right.
    pub conclusion: Option<bool>,
    /// The trials until it ended.
    pub trial_count: usize,
}

const fn define_scenario(
    change_count: usize,
    (cause, culprit_count): (Cause, usize),
    rates: [f64; 2],
    checkpoint: usize,
) -> Scenario {
    Scenario { change_count, cause, culprit_count, rates, checkpoint }
}

const SINGLE: (Cause, usize) = (Cause::Single, 1);
const PAIR: (Cause, usize) = (Cause::Independent, 2);
const INTERACTION: (Cause, usize) = (Cause::Interaction, 2);
const CLEAR_RATES: [f64; 2] = [0.95, 0.1];

/// The first six should give the minimal fix in 90% of runs. The others differ from what the prior expects.
pub const SCENARIOS: [Scenario; 16] = [
    define_scenario(14, SINGLE, CLEAR_RATES, 8),
    define_scenario(14, PAIR, CLEAR_RATES, 16),
    define_scenario(14, INTERACTION, CLEAR_RATES, 16),
    define_scenario(40, SINGLE, CLEAR_RATES, 12),
    define_scenario(40, PAIR, CLEAR_RATES, 24),
    define_scenario(40, INTERACTION, CLEAR_RATES, 24),
    define_scenario(14, SINGLE, [1.0, 0.0], 8),
    define_scenario(14, SINGLE, [0.8, 0.2], 16),
    define_scenario(14, SINGLE, [0.7, 0.3], 24),
    define_scenario(14, SINGLE, [0.98, 0.6], 24),
    define_scenario(14, PAIR, [0.7, 0.05], 32),
    define_scenario(14, (Cause::Independent, 3), CLEAR_RATES, 32),
    define_scenario(40, (Cause::Independent, 4), CLEAR_RATES, 48),
    define_scenario(14, (Cause::GoodFails, 0), CLEAR_RATES, 12),
    define_scenario(14, (Cause::GoodFails, 0), [0.95, 0.4], 24),
    define_scenario(14, (Cause::BadWorks, 0), CLEAR_RATES, 12),
];

impl Scenario {
    /// Bisects one regression, whose culprits and outcomes are drawn from `seed`.
    pub fn run_bisection(&self, seed: u64) -> BisectRecord {
        let mut random = Random::new(derive_seed(!seed, 1));
        let mut culprits: Vec<usize> = (0..self.change_count).collect();
        random.shuffle(&mut culprits);
        culprits.truncate(self.culprit_count);
        culprits.sort_unstable();
        let is_fixed_by = |setting: &[f64]| match self.cause {
            Cause::GoodFails => false,
            Cause::Interaction => culprits.iter().any(|&index| setting[index] == 1.0),
            _ => culprits.iter().all(|&index| setting[index] == 1.0),
        };
        let minimal_size = if self.cause == Cause::Interaction { 1 } else { self.culprit_count };
        let parameters =
            (0..self.change_count).map(|index| Parameter::real(format!("p{index}"), 0.0, 0.0, 1.0));
        let settings =
            BisectSettings { good: vec![Some(1.0); self.change_count], ..BisectSettings::default() };
        let mut bisector = Bisector::new(Problem::new(Space::new(parameters.collect()), seed), &settings);
        let (mut history, mut record) = (History::default(), BisectRecord::default());
        while record.conclusion.is_none() && record.trial_count < BUDGET {
            let setting = bisector.propose(&history).setting;
            let is_success = random.chance(self.rates[usize::from(!is_fixed_by(&setting))]);
            let ending = if is_success { Ending::Success } else { Ending::Failure };
            history.push(Trial { state: State::Done(ending.into()), ..Trial::of(setting) });
            record.trial_count += 1;
            let diagnosis = bisector.diagnose(&history);
            if record.trial_count <= self.checkpoint {
                record.is_minimal_at_checkpoint = match self.culprit_count {
                    0 => diagnosis.cause == self.cause,
                    _ => {
                        is_fixed_by(&diagnosis.setting)
                            && diagnosis.setting.iter().sum::<f64>() == minimal_size as f64
                    }
                };
            }
            // Saying that the culprits could not be separated is true of any four or more.
            let is_right = (diagnosis.cause == self.cause && diagnosis.culprits == culprits)
                || (diagnosis.cause == Cause::Unresolved && self.culprit_count > 3);
            record.conclusion = diagnosis.is_conclusive.then_some(is_right);
        }
        record
    }

    fn describe_cause(&self) -> String {
        match self.cause {
            Cause::Single => "one change".into(),
            Cause::Interaction => "two, only together".into(),
            Cause::GoodFails => "the good version fails".into(),
            Cause::BadWorks => "the bad version works".into(),
            Cause::Independent | Cause::Unresolved => format!("{}, each alone", self.culprit_count),
        }
    }
}

/// A Markdown table with a row for each of [`SCENARIOS`]. Those with the rates and sizes of the targets get more runs.
pub fn format_bisect_table(share: f64) -> String {
    let mut table = String::from(
        "| Changes | Cause | Success if working and broken, % | Runs | Minimal fix, % | Ended within 60, % | Ended wrong, % | Median trials |\n\
         | --- | --- | --- | --- | --- | --- | --- | --- |\n",
    );
    for (index, scenario) in SCENARIOS.iter().enumerate() {
        let weight = if index < 6 { 1.0 } else { 0.5 } * if scenario.change_count > 14 { 0.5 } else { 1.0 };
        let run_count = (BISECT_RUN_COUNT * share * weight).ceil().max(1.0) as usize;
        let run_once = |run_index| scenario.run_bisection(derive_seed(index as u64, run_index as u64));
        let mut records: Vec<BisectRecord> = (0..run_count).into_par_iter().map(run_once).collect();
        records.sort_by_key(|record| record.trial_count);
        let compute_percent = |condition: fn(&BisectRecord) -> bool| {
            100.0 * records.iter().filter(|record| condition(record)).count() as f64 / run_count as f64
        };
        table += &format!(
            "| {} | {} | {:.0}, {:.0} | {run_count} | {:.0} by trial {} | {:.0} | {:.1} | {} |\n",
            scenario.change_count,
            scenario.describe_cause(),
            100.0 * scenario.rates[0],
            100.0 * scenario.rates[1],
            compute_percent(|record| record.is_minimal_at_checkpoint),
            scenario.checkpoint,
            compute_percent(|record| record.conclusion.is_some()),
            compute_percent(|record| record.conclusion == Some(false)),
            records[run_count / 2].trial_count
        );
    }
    table
}

/// The share of `run_count` simulated tests that pass at `true_rate`, and their mean number of trials.
pub fn simulate_tests(target: f64, true_rate: f64, run_count: usize) -> (f64, f64) {
    let (test, mut random) = (SequentialTest::new(target, None), Random::new(true_rate.to_bits()));
    let (mut pass_count, mut trial_count) = (0, 0);
    for _ in 0..run_count {
        let mut counts = [0, 0];
        while test.decide(counts[0], counts[1]).inspect(|&passed| pass_count += usize::from(passed)).is_none()
        {
            counts[usize::from(!random.chance(true_rate))] += 1;
            trial_count += 1;
        }
    }
    (pass_count as f64 / run_count as f64, f64::from(trial_count) / run_count as f64)
}

/// A Markdown table of the sequential test's pass rate and mean trial count, by target and true success rate.
pub fn format_test_table() -> String {
    let true_rates = [1.0, 0.98, 0.95, 0.9, 0.8, 0.7, 0.5, 0.1];
    let headings = true_rates.map(|rate| format!(" {:.0}% |", 100.0 * rate)).concat();
    let mut table =
        format!("| Target | Most trials |{headings}\n|{}\n", " --- |".repeat(true_rates.len() + 2));
    for target in [0.8, 0.9, 0.95] {
        let cells = true_rates.map(|rate| {
            let (pass_rate, mean_trials) = simulate_tests(target, rate, TEST_RUN_COUNT);
            format!(" {:.1} ({mean_trials:.0}) |", 100.0 * pass_rate)
        });
        let max_trials = SequentialTest::new(target, None).max_trials;
        table += &format!("| {:.0}% | {max_trials} |{}\n", 100.0 * target, cells.concat());
    }
    table
}
