//! Plotting that both papers use.

use retrim_report::Series;

use crate::statistics::quantile;

/// A band from the low to the high value of each `(x, [low, middle, high])`, and a line through the middle.
pub fn spread(name: &str, points: &[(f64, [f64; 3])]) -> [Series; 2] {
    [
        Series::band(name, points.iter().map(|&(x, [low, _, high])| (x, low, high))),
        Series::line(name, points.iter().map(|&(x, [_, middle, _])| (x, middle))),
    ]
}

/// The lower quartile, the median and the upper quartile.
pub fn quartiles(values: impl Iterator<Item = f64> + Clone) -> [f64; 3] {
    [0.25, 0.5, 0.75].map(|share| quantile(values.clone(), share))
}
