//! The exact posterior over the hypotheses. The success rates of a working and of a broken robot are unknown, and are
//! summed out on a grid.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;
use std::sync::LazyLock;

use super::hypothesis::{ChangeSet, Extent, Hypothesis};

const GRID_SIZE: usize = 24;
/// A regression lowers the success rate by at least this much.
const MIN_RATE_GAP: f64 = 0.2;
/// Where no change has an effect, a rate above this means that both versions work, and one below that both fail.
const WORKING_THRESHOLD: f64 = 0.75;

/// The prior of the rates. Each component has a weight, then a for a broken robot's Beta(1, a) and b for a working
/// one's Beta(b, 1). The first is a clear regression, and the second a flaky robot.
const RATE_MIXTURE: [(f64, f64, f64); 2] = [(0.7, 9.0, 18.0), (0.3, 1.8, 2.5)];
/// The same where no change has an effect. It is flatter, so that chance streaks of a robot that has itself changed
/// are not blamed on a change.
const NO_EFFECT_MIXTURE: [(f64, f64, f64); 2] = [(0.3, 9.0, 18.0), (0.7, 1.0, 2.5)];

/// A trial with its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct GroupTest {
    pub reverted: ChangeSet,
    /// The index of its situation.
    pub situation: usize,
    pub succeeded: bool,
}

type GridValues = [f64; GRID_SIZE];

/// The joint prior, by the index of the broken robot's rate and then of the working one's.
type RatePrior = [GridValues; GRID_SIZE];

/// The grid is densest near 0 and 1, where long runs of one outcome put the posterior.
struct RateGrid {
    rates: GridValues,
    log_rates: GridValues,
    regression_prior: RatePrior,
    good_fails_prior: RatePrior,
    bad_works_prior: RatePrior,
}

static GRID: LazyLock<RateGrid> = LazyLock::new(|| {
    let get_rate = |position: f64| libm::pow(libm::sin(FRAC_PI_2 * position / GRID_SIZE as f64), 2.0);
    let rates: GridValues = std::array::from_fn(|index| get_rate(index as f64 + 0.5));
    // Beta(shape, 1) has the distribution function rate^shape.
    let get_mass = |index: usize, shape: f64| {
        libm::pow(get_rate(index as f64 + 1.0), shape) - libm::pow(get_rate(index as f64), shape)
    };
    let build_prior = |mixture: &[(f64, f64, f64)], is_allowed: fn(f64, f64) -> bool| {
        let get_joint_mass = |broken: usize, working: usize| -> f64 {
            let components = mixture.iter().filter(|_| is_allowed(rates[broken], rates[working]));
            components
                .map(|&(weight, broken_shape, working_shape)| {
                    weight * get_mass(GRID_SIZE - 1 - broken, broken_shape) * get_mass(working, working_shape)
                })
                .sum()
        };
        let prior: RatePrior =
            std::array::from_fn(|broken| std::array::from_fn(|working| get_joint_mass(broken, working)));
        let total: f64 = prior.as_flattened().iter().sum();
        prior.map(|row| row.map(|mass| mass / total))
    };
    RateGrid {
        rates,
        log_rates: rates.map(libm::log),
        regression_prior: build_prior(&RATE_MIXTURE, |broken, working| working - broken >= MIN_RATE_GAP),
        good_fails_prior: build_prior(&NO_EFFECT_MIXTURE, |broken, _| broken < WORKING_THRESHOLD),
        bad_works_prior: build_prior(&NO_EFFECT_MIXTURE, |_, working| working > WORKING_THRESHOLD),
    }
});

/// The posterior of the two rates under one split of the trials. Each pair is for a broken, then a working robot.
struct RatePosterior {
    /// The marginal likelihood of the outcomes.
    likelihood: f64,
    masses: [GridValues; 2],
    means: [f64; 2],
}

impl RatePosterior {
    /// `counts` has the failures and the successes of the broken robot, then of the working one.
    fn new(counts: [[usize; 2]; 2], prior: &RatePrior) -> Self {
        let RateGrid { rates, log_rates, .. } = &*GRID;
        let likelihoods = counts.map(|[failures, successes]| -> GridValues {
            std::array::from_fn(|index| {
                // The grid is symmetric, so the mirrored index has 1 - rate.
                let log_complement = log_rates[GRID_SIZE - 1 - index];
                libm::exp(successes as f64 * log_rates[index] + failures as f64 * log_complement)
            })
        });
        let mut masses = [[0.0; GRID_SIZE]; 2];
        for (broken, row) in prior.iter().enumerate() {
            let joint: GridValues = std::array::from_fn(|working| {
                row[working] * likelihoods[0][broken] * likelihoods[1][working]
            });
            masses[0][broken] = joint.iter().sum();
            masses[1] = std::array::from_fn(|working| masses[1][working] + joint[working]);
        }
        let total = masses[0].iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let masses = masses.map(|masses| masses.map(|mass| mass / total));
        let means = masses.map(|masses| masses.iter().zip(rates).map(|(mass, rate)| mass * rate).sum());
        Self { likelihood: total, masses, means }
    }
}

#[derive(Clone, Copy)]
pub(super) struct WeightedHypothesis {
    pub hypothesis: Hypothesis,
    pub probability: f64,
}

/// A hypothesis with one of its extents.
pub(super) struct Explanation {
    pub hypothesis: Hypothesis,
    pub extent: Extent,
    pub probability: f64,
    /// Its index in `Posterior::rates`.
    rate_index: usize,
}

pub(super) struct Posterior {
    pub explanations: Vec<Explanation>,
    /// The same, summed over the extents.
    pub hypotheses: Vec<WeightedHypothesis>,
    rates: Vec<RatePosterior>,
}

impl Posterior {
    /// P(h | tests) ∝ P(h) Σ P(p, q) p^a (1 - p)^b q^c (1 - q)^d, where a and b count the successes and failures of the
    /// trials that work under h, and c and d those of the others.
    pub fn new(priors: &[(Hypothesis, Extent, f64)], tests: &[GroupTest]) -> Self {
        let by_outcome = [false, true].map(|outcome| -> Vec<GroupTest> {
            tests.iter().filter(|test| test.succeeded == outcome).copied().collect()
        });
        let totals = [by_outcome[0].len(), by_outcome[1].len()];
        let mut rates = vec![
            RatePosterior::new([totals, [0, 0]], &GRID.good_fails_prior),
            RatePosterior::new([[0, 0], totals], &GRID.bad_works_prior),
        ];
        // Hypotheses with the same counts share their rates.
        let mut rate_indices = vec![None; (totals[0] + 1) * (totals[1] + 1)];
        let weigh_hypothesis = |&(hypothesis, extent, prior): &(Hypothesis, Extent, f64)| {
            let is_fixed_by = hypothesis.build_predicate();
            let is_working =
                |test: &&GroupTest| is_fixed_by(test.reverted) | !extent.contains(test.situation);
            let working = by_outcome.each_ref().map(|tests| tests.iter().filter(is_working).count());
            let rate_index = match hypothesis {
                Hypothesis::GoodFails if extent == Extent::All => 0,
                Hypothesis::BadWorks => 1,
                _ => *rate_indices[working[0] * (totals[1] + 1) + working[1]].get_or_insert_with(|| {
                    let counts = [[totals[0] - working[0], totals[1] - working[1]], working];
                    rates.push(RatePosterior::new(counts, &GRID.regression_prior));
                    rates.len() - 1
                }),
            };
            Explanation { hypothesis, extent, probability: prior * rates[rate_index].likelihood, rate_index }
        };
        let mut explanations: Vec<_> = priors.iter().map(weigh_hypothesis).collect();
        let total: f64 = explanations.iter().map(|entry| entry.probability).sum();
        explanations.iter_mut().for_each(|entry| entry.probability /= total);
        let sum_extents = |entries: &[Explanation]| WeightedHypothesis {
            hypothesis: entries[0].hypothesis,
            probability: entries.iter().map(|entry| entry.probability).sum::<f64>().min(1.0),
        };
        let hypotheses =
            explanations.chunk_by(|a, b| a.hypothesis == b.hypothesis).map(sum_extents).collect();
        Self { explanations, hypotheses, rates }
    }

    /// The mean success rates of a broken and of a working robot, if `entry` is true.
    pub fn get_mean_rates(&self, entry: &Explanation) -> [f64; 2] {
        self.rates[entry.rate_index].means
    }

    /// The total probability of the hypotheses that meet `condition`.
    pub fn sum_probability(&self, condition: impl Fn(Hypothesis) -> bool) -> f64 {
        let entries = self.hypotheses.iter().filter(|entry| condition(entry.hypothesis));
        entries.fold(0.0, |sum, entry| sum + entry.probability).min(1.0)
    }

    /// The distribution of the mean success rate over `situations` with these changes reverted, as (rate, probability)
    /// pairs. Where only some of `situations` are broken, the two rates are treated as independent.
    pub fn predict_rate(&self, reverted: ChangeSet, situations: Range<usize>) -> Vec<(f64, f64)> {
        // The probability of each rate index, by the number of broken situations.
        let mut weights: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
        for entry in &self.explanations {
            let broken_count = match entry.hypothesis.build_predicate()(reverted) {
                true => 0,
                false => situations.clone().filter(|&index| entry.extent.contains(index)).count(),
            };
            weights.entry(broken_count).or_insert_with(|| vec![0.0; self.rates.len()])[entry.rate_index] +=
                entry.probability;
        }
        let mut samples = Vec::new();
        for (broken_count, weights) in weights {
            let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            let [broken, working] = [0, 1].map(|state| -> GridValues {
                std::array::from_fn(|index| {
                    self.rates
                        .iter()
                        .zip(&weights)
                        .map(|(rates, weight)| weight * rates.masses[state][index])
                        .sum()
                })
            });
            let share = broken_count as f64 / situations.len() as f64;
            for (broken_rate, broken_mass) in GRID.rates.iter().zip(broken) {
                samples.extend(GRID.rates.iter().zip(working).map(|(working_rate, working_mass)| {
                    (share * broken_rate + (1.0 - share) * working_rate, broken_mass * (working_mass / total))
                }));
            }
        }
        samples
    }

    /// The revert that is most probably a minimal fix, and the most probable hypothesis under which it is one.
    pub fn find_best_revert(&self) -> (ChangeSet, WeightedHypothesis) {
        // Only a single change can be the minimal fix under several hypotheses.
        let mut interaction_sums = [0.0; ChangeSet::BITS as usize];
        for entry in &self.hypotheses {
            if let Hypothesis::Interaction(pair) = entry.hypothesis {
                super::hypothesis::iter_indices(pair)
                    .for_each(|index| interaction_sums[index] += entry.probability);
            }
        }
        let score_entry = |entry: &WeightedHypothesis| match entry.hypothesis {
            Hypothesis::Interaction(_) => 0.0,
            Hypothesis::Independent(set) if set.is_power_of_two() => {
                entry.probability + interaction_sums[set.trailing_zeros() as usize]
            }
            _ => entry.probability,
        };
        let best = self.hypotheses.iter().copied().max_by(|a, b| score_entry(a).total_cmp(&score_entry(b)));
        let best = best.unwrap_or(self.hypotheses[0]);
        let revert = best.hypothesis.list_minimal_reverts()[0];
        let interactions = self.hypotheses.iter().copied().filter(|entry| {
            matches!(entry.hypothesis, Hypothesis::Interaction(pair) if revert.is_power_of_two() && pair & revert != 0)
        });
        (revert, interactions.fold(best, |a, b| if b.probability > a.probability { b } else { a }))
    }
}
