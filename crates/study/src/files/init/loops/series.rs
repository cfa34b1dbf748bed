//! The signals of a recording on one coarse time grid, and the statistics that show their roles.

use std::f64::consts::TAU;
use std::path::Path;

use retrim_trace::{ReadOptions, RecordingInfo, SampleSink, read_recording};

use super::tokens::Tokens;
use crate::Result;

/// The number of grid points, which bounds the memory for a recording of any length.
const POINT_COUNT: usize = 2000;

/// One signal.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub name: String,
    pub tokens: Tokens,
    /// The latest value at each grid point. The first sample also stands for the time before it.
    pub values: Vec<f64>,
    pub sample_count: usize,
    /// The number of samples that differ from the one before, and the number that exceed it.
    pub change_count: usize,
    rise_count: usize,
    /// The largest difference between consecutive samples, and the sum of all.
    largest_change: f64,
    total_variation: f64,
    previous: Option<f64>,
}

struct Resampler {
    series: Vec<Series>,
    /// The times of the first and the last grid point.
    span: [f64; 2],
}

impl SampleSink for Resampler {
    fn push(&mut self, signal: usize, time: f64, value: f64) {
        let Some(series) = self.series.get_mut(signal).filter(|_| value.is_finite()) else { return };
        let change = value - series.previous.replace(value).unwrap_or(value);
        series.sample_count += 1;
        series.change_count += usize::from(change != 0.0);
        series.rise_count += usize::from(change > 0.0);
        series.largest_change = series.largest_change.max(change.abs());
        series.total_variation += change.abs();
        let position = (time - self.span[0]) / (self.span[1] - self.span[0]);
        let point = &mut series.values[((position * POINT_COUNT as f64) as usize).min(POINT_COUNT - 1)];
        *point = value;
    }
}

/// Reads the signals `names` of the recording that `info` describes. Those without a number are omitted.
pub(super) fn read_series(
    path: &Path,
    options: &ReadOptions,
    info: &RecordingInfo,
    names: &[String],
) -> Result<Vec<Series>> {
    let create_series = |name: &String| Series {
        name: name.clone(),
        tokens: Tokens::parse(name),
        values: vec![f64::NAN; POINT_COUNT],
        ..Series::default()
    };
    let mut resampler = Resampler {
        series: names.iter().map(create_series).collect(),
        span: info.get_span().unwrap_or_default(),
    };
    read_recording(path, options, names, &mut resampler)?;
    resampler.series.retain_mut(|series| {
        let Some(mut held) = series.values.iter().copied().find(|value| !value.is_nan()) else {
            return false;
        };
        for value in &mut series.values {
            held = if value.is_nan() { held } else { *value };
            *value = held;
        }
        true
    });
    Ok(resampler.series)
}

pub(super) fn compute_mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

/// The magnitude of Pearson's correlation; 0 if either is constant.
pub(super) fn compute_correlation(first: &[f64], second: &[f64]) -> f64 {
    let compute_covariance = |a: &[f64], b: &[f64]| {
        let [mean_a, mean_b] = [a, b].map(|values| compute_mean(values.iter().copied()));
        compute_mean(a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)))
    };
    let scale = (compute_covariance(first, first) * compute_covariance(second, second)).sqrt();
    if scale > 0.0 { compute_covariance(first, second).abs() / scale } else { 0.0 }
}

pub(super) fn list_differences(values: &[f64]) -> Vec<f64> {
    values.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

impl Series {
    /// A constant on the grid.
    pub fn from_constant(name: &str, value: f64) -> Self {
        Self { name: name.into(), values: vec![value; POINT_COUNT], ..Self::default() }
    }

    pub fn get_range(&self) -> [f64; 2] {
        let extend = |[low, high]: [f64; 2], &value: &f64| [low.min(value), high.max(value)];
        self.values.iter().fold([f64::INFINITY, f64::NEG_INFINITY], extend)
    }

    /// Whether every sample exceeds the one before by a similar amount, as those of a clock or a counter do.
    pub fn is_clock(&self) -> bool {
        let [low, high] = self.get_range();
        self.sample_count > 2
            && self.rise_count + 1 == self.sample_count
            && self.largest_change < 1.5 * (high - low) / self.rise_count as f64
    }

    /// Whether consecutive samples are close, as those of a physical response are and those of noise are not.
    pub fn is_smooth(&self) -> bool {
        let [low, high] = self.get_range();
        self.total_variation < (0.1 * self.sample_count as f64).max(2.0) * (high - low)
    }

    /// The period of an angle that jumps from one end of its range to the other.
    pub fn find_wrap_period(&self) -> Option<f64> {
        let [low, high] = self.get_range();
        let is_period = |&period: &f64| {
            (0.9 * period..=1.01 * period).contains(&self.largest_change) && high - low <= 1.01 * period
        };
        [360.0, TAU].into_iter().find(is_period)
    }

    /// `setpoint` minus this signal at each grid point. An angle takes the short way round.
    pub fn list_errors(&self, setpoint: &Self) -> Vec<f64> {
        let period = self.find_wrap_period();
        let wrap_error =
            |error: f64| period.map_or(error, |period| error - period * (error / period).round());
        setpoint.values.iter().zip(&self.values).map(|(target, value)| wrap_error(target - value)).collect()
    }
}
