//! Which numbers a long study has shown to be idle. Among dozens of numbers, particles find the few that matter
//! slowly or never, where plain statistics see them at once.

use super::datum::Datum;

/// This many numbers always stay, so that one whose effect is too weak to be sure of still has its chance.
const FEWEST_KEPT: usize = 10;
/// With fewer successes, or fewer failures, nothing is plain.
const FEWEST_ALIKE: usize = 12;
/// An idle number has worked over at least this deviation, in ranges. One that never moved has shown nothing.
const LEAST_SPREAD: f32 = 0.18;
/// Chance takes one number in a hundred past this contrast, and one pair of numbers in 16,000 past the next.
const CHANCE_ALONE: f32 = 9.2;
const CHANCE_IN_PAIRS: f32 = 16.0;

/// Values less their mean.
fn centred(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let values: Vec<f32> = values.collect();
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    values.iter().map(|value| value - mean).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The squared correlation of two centred columns, times their length. It is chi-squared if they are unrelated.
fn contrast(a: &[f32], b: &[f32]) -> f32 {
    a.len() as f32 * dot(a, b) * dot(a, b) / (dot(a, a) * dot(b, b)).max(1e-12)
}

/// The axes along which the successes lie far apart, just as all the trials do, and in step with no other axis.
pub(super) fn idle_axes(data: &[Datum]) -> Vec<usize> {
    let successes: Vec<&Datum> = data.iter().filter(|datum| datum.result.succeeded()).collect();
    if successes.len().min(data.len() - successes.len()) < FEWEST_ALIKE {
        return Vec::new();
    }
    let axes = 0..data[0].point.units.len();
    let wins = centred(data.iter().map(|datum| f32::from(datum.result.succeeded())));
    let among_successes: Vec<Vec<f32>> =
        axes.clone().map(|at| centred(successes.iter().map(|datum| datum.point.units[at]))).collect();
    let alone = |at: usize| {
        let places = centred(data.iter().map(|datum| datum.point.units[at]));
        contrast(&places, &wins) + contrast(&centred(places.iter().map(|place| place.abs())), &wins)
    };
    let mut ranked: Vec<(f32, usize)> = axes.clone().map(|at| (alone(at), at)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let is_idle = |&(alone, at): &(f32, usize)| {
        let own = &among_successes[at];
        alone < CHANCE_ALONE
            && dot(own, own) > LEAST_SPREAD * LEAST_SPREAD * own.len() as f32
            // A slanted ridge shows in no single number.
            && axes.clone().all(|other| other == at || contrast(own, &among_successes[other]) < CHANCE_IN_PAIRS)
    };
    ranked.into_iter().skip(FEWEST_KEPT).filter(is_idle).map(|(_, at)| at).collect()
}

#[cfg(test)]
mod tests {
    use retrim_math::Random;

    use super::*;
    use crate::Ending;
    use crate::model::datum::Summary;
    use crate::model::layout::Point;

    /// Random trials of 40 numbers, of which the last never moves.
    fn log(works: impl Fn(&[f32]) -> bool) -> Vec<Datum> {
        let mut random = Random::new(0);
        let trial = |_| {
            let units: Vec<f32> =
                (0..40).map(|at| if at < 39 { random.uniform() as f32 } else { 0.5 }).collect();
            let ending = if works(&units) { Ending::Success } else { Ending::Failure };
            let result = Summary { ending, score: None, duration: None };
            Datum {
                point: Point { units, levels: Vec::new() },
                result,
                aim_offsets: Vec::new(),
                breaks_limit: false,
                roles: Vec::new(),
                foreign: false,
            }
        };
        (0..1000).map(trial).collect()
    }

    #[test]
    fn a_wall_a_window_a_ridge_and_an_untried_number_all_stay() {
        let idle = idle_axes(&log(|x| x[3] > 0.4 && (x[11] - 0.5).abs() < 0.3));
        assert!([3, 11, 39].iter().all(|at| !idle.contains(at)) && idle.len() > 24, "{idle:?}");
        let idle = idle_axes(&log(|x| (x[20] - x[30]).abs() < 0.04));
        assert!([20, 30].iter().all(|at| !idle.contains(at)) && idle.len() > 24, "{idle:?}");
    }

    #[test]
    fn nothing_is_idle_while_next_to_nothing_works() {
        assert_eq!(idle_axes(&log(|x| x[0] < 0.003)), []);
    }
}
