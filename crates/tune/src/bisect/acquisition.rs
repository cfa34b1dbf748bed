//! The next trial: the revert and the situation whose outcome has the most mutual information with the hypothesis.

use retrim_math::Random;

use super::hypothesis::{ChangeSet, get_full_set};
use super::posterior::Posterior;

/// The search uses a systematic resample of the posterior with this many draws.
const SAMPLE_COUNT: usize = 500;
const RANDOM_START_COUNT: usize = 4;
/// A smaller gain, in nats, ends a local search.
const MIN_GAIN: f64 = 1e-9;

/// A hypothesis with its weighted success rate and the weighted entropy of an outcome, if broken and if working.
struct Sample<F> {
    is_fixed_by: F,
    terms: [[f64; 2]; 2],
}

fn compute_entropy(rate: f64) -> f64 {
    let rate = rate.clamp(1e-12, 1.0 - 1e-12);
    -rate * libm::log(rate) - (1.0 - rate) * libm::log(1.0 - rate)
}

fn resample_posterior(
    posterior: &Posterior,
    situation: usize,
    mut position: f64,
) -> Vec<Sample<impl Fn(ChangeSet) -> bool + use<>>> {
    let samples = posterior.explanations.iter().filter_map(|entry| {
        position += entry.probability * SAMPLE_COUNT as f64;
        (position >= 1.0).then(|| {
            let weight = position.floor() / SAMPLE_COUNT as f64;
            position = position.fract();
            let [broken, working] = posterior.get_mean_rates(entry);
            let rates = [if entry.extent.contains(situation) { broken } else { working }, working];
            let terms = rates.map(|rate| [weight * rate, weight * compute_entropy(rate)]);
            Sample { is_fixed_by: entry.hypothesis.build_predicate(), terms }
        })
    });
    samples.collect()
}

/// I(outcome; h) = H(E[p_h]) - E[H(p_h)], where p_h is the success rate of the revert under h.
fn compute_information(samples: &[Sample<impl Fn(ChangeSet) -> bool>], reverted: ChangeSet) -> f64 {
    let (rate, entropy) = samples.iter().fold((0.0, 0.0), |(rate, entropy), sample| {
        let terms = sample.terms[usize::from((sample.is_fixed_by)(reverted))];
        (rate + terms[0], entropy + terms[1])
    });
    compute_entropy(rate) - entropy
}

/// Local search by single flips, from `best_revert`, its complement, both versions and some random reverts.
/// Returns the best revert for a trial in `situation`, and its information in nats.
pub(super) fn maximize_information(
    posterior: &Posterior,
    change_count: usize,
    situation: usize,
    best_revert: ChangeSet,
    is_allowed: impl Fn(ChangeSet) -> bool,
    random: &mut Random,
) -> (ChangeSet, f64) {
    let (samples, full_set) =
        (resample_posterior(posterior, situation, random.uniform()), get_full_set(change_count));
    let score_revert = |reverted| {
        if is_allowed(reverted) { compute_information(&samples, reverted) } else { f64::NEG_INFINITY }
    };
    let mut starts = vec![best_revert, full_set & !best_revert, full_set, 0];
    starts.extend((0..RANDOM_START_COUNT).map(|_| random.bits() & full_set));
    let mut order: Vec<usize> = (0..change_count).collect();
    let mut best = (0, f64::NEG_INFINITY);
    for start in starts {
        let (mut current, mut previous_score) = ((start, score_revert(start)), f64::NEG_INFINITY);
        while current.1 > previous_score {
            previous_score = current.1;
            random.shuffle(&mut order);
            for index in &order {
                let flipped = current.0 ^ 1 << index;
                let score = score_revert(flipped);
                if score > current.1 + MIN_GAIN {
                    current = (flipped, score);
                }
            }
        }
        if current.1 > best.1 + MIN_GAIN {
            best = current;
        }
    }
    best
}
