//! A bounded copy of a feedback loop's signals on one uniform time grid.

use serde::{Deserialize, Serialize};

use super::angle::align_angle;
use super::estimate_median;
use super::statistics::GAP_FACTOR;
use crate::{Condition, MAX_CAPTURE_SAMPLES, Sample, Sampling, Setpoint};

/// A signal with more samples is thinned as it is read, and a longer grid is coarsened.
const MAX_BUFFERED_SAMPLES: usize = 1 << 20;
/// Decimation leaves this many samples in the time over which the tracking error stays correlated.
const SAMPLES_PER_CORRELATION_TIME: usize = 8;
/// An excerpt is rated by the setpoint's changes between these shares of its length, so that it holds the responses.
const RATED_PART: [f64; 2] = [0.05, 0.7];

/// The signals to capture.
#[derive(Clone, Debug, PartialEq)]
pub struct CaptureSpec {
    /// The name in error messages.
    pub name: String,
    /// The controlled signal, whose sample period the grid has.
    pub feedback: String,
    /// Its reference.
    pub setpoint: Setpoint,
    /// Further signals, which may repeat those above.
    pub others: Vec<String>,
    /// The longest span in which all of these hold is captured.
    pub when: Vec<Condition>,
    /// Each angle's period, with the name of its feedback and of its setpoint if that is a signal.
    pub angles: Vec<(f64, String, Option<String>)>,
}

impl CaptureSpec {
    /// The distinct signals that it reads: the feedback, the setpoint if that is a signal, and the rest.
    pub(super) fn list_signals(&self) -> Vec<&str> {
        let setpoint = match &self.setpoint {
            Setpoint::Signal(name) => Some(name),
            Setpoint::Fixed(_) => None,
        };
        let conditions = self.when.iter().filter(|condition| !condition.is_on_time()).map(Condition::signal);
        let names = [&self.feedback].into_iter().chain(setpoint).chain(&self.others).map(String::as_str);
        names.chain(conditions).fold(Vec::new(), |mut distinct, name| {
            distinct.extend((!distinct.contains(&name)).then_some(name));
            distinct
        })
    }
}

/// Signals on one uniform grid of at most [`MAX_CAPTURE_SAMPLES`] samples.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Capture {
    /// The time between samples.
    pub period: f64,
    /// The time from the recording's first sample to this one's.
    pub start_time: f64,
    /// Whether the times are seconds.
    pub has_seconds: bool,
    /// Whether a part of the recording that met the conditions is left out.
    pub is_excerpt: bool,
    signals: Vec<CapturedSignal>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
struct CapturedSignal {
    name: String,
    /// It is added to each value, so that single precision resolves small changes of a large signal.
    offset: f64,
    values: Vec<f32>,
}

impl CapturedSignal {
    fn new(name: &str, values: &[f64]) -> Self {
        let is_nearly_constant =
            values.iter().all(|value| (value - values[0]).abs() < 0.01 * values[0].abs());
        let offset = if is_nearly_constant { values[0] } else { 0.0 };
        Self {
            name: name.into(),
            offset,
            values: values.iter().map(|value| (value - offset).clamp(-1e30, 1e30) as f32).collect(),
        }
    }
}

impl Capture {
    /// The samples of a signal, if it was captured.
    pub fn get_signal(&self, name: &str) -> Option<Vec<f64>> {
        let signal = self.signals.iter().find(|signal| signal.name == name)?;
        Some(signal.values.iter().map(|&value| signal.offset + f64::from(value)).collect())
    }
}

/// The samples of one signal, in bounded memory.
#[derive(Clone, Debug, Default)]
pub(super) struct SampleBuffer {
    samples: Vec<Sample>,
    /// One sample in 2 to the power of this is kept.
    thinning: u32,
    seen_count: u64,
}

impl SampleBuffer {
    pub fn push(&mut self, sample: Sample) {
        if self.seen_count.is_multiple_of(1 << self.thinning) {
            self.samples.push(sample);
        }
        self.seen_count += 1;
        if self.samples.len() == MAX_BUFFERED_SAMPLES {
            self.samples = self.samples.iter().step_by(2).copied().collect();
            self.thinning += 1;
        }
    }

    /// The samples in time order. Those that share a time, under a coarse clock, are spread up to the next.
    fn sort_samples(&self) -> Vec<Sample> {
        let mut samples = self.samples.clone();
        samples.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let (mut groups, mut interval) = (samples.chunk_by_mut(|a, b| a[0] == b[0]).peekable(), 0.0);
        while let Some(group) = groups.next() {
            interval = groups.peek().map_or(interval, |next| (next[0][0] - group[0][0]) / group.len() as f64);
            (0..).zip(group).for_each(|(index, sample)| sample[0] += f64::from(index) * interval);
        }
        samples
    }
}

/// The value at each of `count` times. Each sample holds until the next, or with `is_linear` leads to it.
fn resample(samples: &[Sample], [start, period]: [f64; 2], count: usize, is_linear: bool) -> Vec<f64> {
    let (mut next, tolerance) = (0, if is_linear { 0.0 } else { 0.5 * period });
    let get_value = |index: usize| {
        let time = start + period * index as f64;
        while samples.get(next).is_some_and(|sample| sample[0] <= time + tolerance) {
            next += 1;
        }
        let Some([before_time, before]) = next.checked_sub(1).map(|index| samples[index]) else {
            return f64::NAN;
        };
        match samples.get(next) {
            Some(&[after_time, _]) if is_linear && after_time - before_time > GAP_FACTOR * period => {
                f64::INFINITY
            }
            Some(&[after_time, after]) if is_linear => {
                before + (after - before) * (time - before_time) / (after_time - before_time)
            }
            _ => before,
        }
    };
    (0..count).map(get_value).collect()
}

/// The samples over which the tracking error stays half correlated.
fn estimate_correlation_lag(errors: &[f64]) -> usize {
    let mean = errors.iter().sum::<f64>() / errors.len() as f64;
    let correlate =
        |lag: usize| errors.iter().zip(&errors[lag..]).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>();
    // Lag 1 is the reference, since white noise adds to lag 0.
    let (power, lags) = (correlate(1), std::iter::successors(Some(2), |lag| Some(lag + lag / 2)));
    lags.take_while(|&lag| lag < errors.len())
        .find(|&lag| correlate(lag) < 0.5 * power)
        .unwrap_or(errors.len())
}

/// The start of the `length` samples in which the setpoint moves most. An initial error counts as a move.
fn choose_excerpt(setpoint: &[f64], first_feedback: f64, length: usize, lag: usize) -> usize {
    let changes = (0..setpoint.len()).map(|index| setpoint[index] - setpoint[index.saturating_sub(lag)]);
    let sums: Vec<f64> =
        changes.scan(0.0, |sum, change| Some(std::mem::replace(sum, *sum + change * change))).collect();
    let [from, to] = RATED_PART.map(|share| (share * length as f64) as usize);
    let rate_start = |start: usize| match start {
        0 => sums[to] + lag as f64 * (setpoint[0] - first_feedback).powi(2),
        _ => sums[start + to] - sums[start + from],
    };
    // Of equal excerpts the latest is taken, in which the moves come earliest.
    let starts = (0..=setpoint.len() - length)
        .step_by(1 + length / 50)
        .filter(|&start| start == 0 || rate_start(start) > 0.0);
    starts.max_by(|&a, &b| rate_start(a).total_cmp(&rate_start(b))).unwrap_or(0)
}

/// `buffers` are those of [`CaptureSpec::list_signals`]. `None` if no span of two samples meets the conditions.
pub(super) fn build_capture(
    spec: &CaptureSpec,
    buffers: &[&SampleBuffer],
    sampling: Sampling,
    has_seconds: bool,
) -> Option<Capture> {
    let (names, mut signals) =
        (spec.list_signals(), buffers.iter().map(|buffer| buffer.sort_samples()).collect::<Vec<_>>());
    let locate = |name: &str| names.iter().position(|own| *own == name);
    signals[0].retain(|sample| !sample[1].is_nan());
    for (period, feedback, _) in &spec.angles {
        let samples = &mut signals[locate(feedback)?];
        samples.retain(|sample| !sample[1].is_nan());
        (1..samples.len()).for_each(|index| {
            samples[index][1] = align_angle(samples[index][1], samples[index - 1][1], *period)
        });
    }
    let origin = signals.iter().filter_map(|samples| Some(samples.first()?[0])).fold(f64::MAX, f64::min);
    let (start, end) = (signals[0].first()?[0], signals[0].last()?[0]);
    let interval = estimate_median(signals[0].windows(2).map(|pair| pair[1][0] - pair[0][0]));
    let period =
        Some(interval.max((end - start) / MAX_BUFFERED_SAMPLES as f64)).filter(|period| *period > 0.0)?;
    let count = ((end - start) / period + 1.001) as usize;
    // The feedback is infinite in a gap of a periodic log.
    let is_linear = |index: usize| index == 0 && sampling != Sampling::OnChange;
    let mut columns: Vec<Vec<f64>> = signals
        .iter()
        .enumerate()
        .map(|(index, samples)| resample(samples, [start, period], count, is_linear(index)))
        .collect();
    for (period, feedback, setpoint) in &spec.angles {
        if let (Some(feedback), Some(setpoint)) = (locate(feedback), setpoint.as_deref().and_then(locate)) {
            (0..count).for_each(|index| {
                columns[setpoint][index] =
                    align_angle(columns[setpoint][index], columns[feedback][index], *period)
            });
        }
    }
    let conditions: Vec<_> = spec
        .when
        .iter()
        .map(|condition| (condition, locate(condition.signal()).filter(|_| !condition.is_on_time())))
        .collect();
    let is_usable = |index: usize| {
        let time = start - origin + period * index as f64;
        columns.iter().all(|column| column[index].is_finite())
            && conditions.iter().all(|(condition, column)| {
                condition.is_met_by(column.map_or(time, |column| columns[column][index]))
            })
    };
    let usable: Vec<usize> = (0..count).filter(|&index| is_usable(index)).collect();
    let span =
        usable.chunk_by(|a, b| a + 1 == *b).max_by_key(|span| span.len()).filter(|span| span.len() > 1)?;
    let feedback = &columns[0][span[0]..][..span.len()];
    let setpoint = match &spec.setpoint {
        Setpoint::Signal(name) => columns[locate(name)?][span[0]..][..span.len()].to_vec(),
        Setpoint::Fixed(value) => vec![*value; span.len()],
    };
    let (mut decimation, mut first, mut length) =
        (span.len().div_ceil(MAX_CAPTURE_SAMPLES), span[0], span.len());
    if decimation > 1 {
        let lag =
            estimate_correlation_lag(&setpoint.iter().zip(feedback).map(|(r, y)| r - y).collect::<Vec<_>>());
        decimation = decimation.min(lag / SAMPLES_PER_CORRELATION_TIME).max(1);
        length = length.min(decimation * MAX_CAPTURE_SAMPLES);
        first += choose_excerpt(&setpoint, feedback[0], length, lag);
    }
    let capture_signal = |(name, column): (&&str, &Vec<f64>)| {
        let groups = column[first..][..length].chunks_exact(decimation);
        CapturedSignal::new(
            name,
            &groups.map(|group| group.iter().sum::<f64>() / decimation as f64).collect::<Vec<_>>(),
        )
    };
    Some(Capture {
        period: period * decimation as f64,
        start_time: start - origin + period * first as f64,
        has_seconds,
        is_excerpt: 20 * length < 19 * usable.len(),
        signals: names.iter().zip(&columns).map(capture_signal).collect(),
    })
}
