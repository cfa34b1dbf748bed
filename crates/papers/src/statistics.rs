//! Summaries of repeated runs.

use retrim_math::Random;

const RESAMPLES: usize = 2000;

/// The mean; not a number when there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The percentage of `items` for which `holds`.
pub fn percent<T>(items: impl IntoIterator<Item = T>, holds: impl Fn(T) -> bool) -> f64 {
    100.0 * mean(items.into_iter().map(|item| f64::from(holds(item))))
}

/// The sample standard deviation.
pub fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied());
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64)
        .sqrt()
}

/// Pearson's correlation of two lists of one length.
pub fn correlation(first: &[f64], second: &[f64]) -> f64 {
    let [a, b] = [first, second].map(|values| mean(values.iter().copied()));
    let products: f64 = first.iter().zip(second).map(|(x, y)| (x - a) * (y - b)).sum();
    products / (first.len().max(2) - 1) as f64 / (deviation(first) * deviation(second))
}

/// The value below which `share` of the values lie, interpolated.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    let Some(last) = sorted.len().checked_sub(1) else { return f64::NAN };
    let place = share * last as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

/// The middle value.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

/// The index of the first largest value.
pub fn index_of_largest(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// How far one group of runs lies above another, with a 95% bootstrap interval.
#[derive(Clone, Copy, Debug)]
pub struct Lead {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Lead {
    /// The difference of the groups' means.
    pub fn of(first: &[f64], second: &[f64]) -> Self {
        Self::by(|values| mean(values.iter().copied()), first, second)
    }

    /// The difference of any statistic of the groups.
    pub fn by(statistic: impl Fn(&[f64]) -> f64, first: &[f64], second: &[f64]) -> Self {
        let mut random = Random::new(0);
        let mut resampled = |values: &[f64]| {
            statistic(&values.iter().map(|_| values[random.below(values.len())]).collect::<Vec<_>>())
        };
        let differences: Vec<f64> = (0..RESAMPLES).map(|_| resampled(first) - resampled(second)).collect();
        let [low, high] = [0.025, 0.975].map(|share| quantile(differences.iter().copied(), share));
        Self { estimate: statistic(first) - statistic(second), low, high }
    }

    /// Whether the whole interval is above 0.
    pub fn is_clear(&self) -> bool {
        self.low > 0.0
    }
}

impl std::fmt::Display for Lead {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let digits = out.precision().unwrap_or(1);
        write!(out, "{:+.digits$} ({:+.digits$} to {:+.digits$})", self.estimate, self.low, self.high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries_of_a_small_sample() {
        let values = [4.0, 1.0, 3.0, 2.0];
        assert_eq!((mean(values), median(values), quantile(values, 1.0)), (2.5, 2.5, 4.0));
        assert!((deviation(&values) - 1.290_994).abs() < 1e-6);
        assert!((correlation(&values, &[4.0, 2.0, 3.0, 1.0]) - 0.8).abs() < 1e-9);
    }

    #[test]
    fn a_lead_is_seldom_clear_between_like_groups_and_mostly_between_unlike() {
        let mut random = Random::new(1);
        let mut clear = |gap: f64| {
            let mut group = |centre: f64| (0..20).map(|_| centre + random.normal()).collect::<Vec<_>>();
            (0..100).filter(|_| Lead::of(&group(gap), &group(0.0)).is_clear()).count()
        };
        assert!(clear(0.0) <= 8 && clear(1.5) >= 95);
    }
}
