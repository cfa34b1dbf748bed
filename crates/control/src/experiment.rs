//! Recorded runs, and their normalised form.

use crate::Gains;

/// The fewest samples of a run from which a loop is identified.
pub const MIN_SAMPLES: usize = 20;
/// White noise alone has a range below this many deviations.
const MIN_MOTION: f64 = 9.0;
/// A run is simulated in at least this many steps, so that delays below its sample period are resolved.
const MIN_STEPS: usize = 300;
const MAX_SUBSTEPS: usize = 6;
/// A run with more samples is decimated, while a step spans at most this many radians of the fastest response.
const DECIMATED_SAMPLES: usize = 400;
const MAX_STEP_ANGLE: f64 = 0.06;
/// Residuals are averaged into about this many bins, of at most this many samples.
const BIN_COUNT: usize = 150;
const MAX_BIN_SAMPLES: usize = 4;
/// A change of the setpoint by this share of the output's scale in one sample is a step, and has no rate.
pub(crate) const JUMP_SIZE: f32 = 0.2;

/// One run of a loop, or of a cascade.
#[derive(Clone, Debug, PartialEq)]
pub struct Experiment {
    /// The time between samples: in seconds if `has_seconds`, and otherwise in any unit.
    pub period: f64,
    /// Whether `period` is in seconds.
    pub has_seconds: bool,
    /// The setpoint of the outermost loop. Every signal has this length.
    pub setpoint: Vec<f64>,
    /// Outermost first. The command of each loop but the last is the setpoint of the next.
    pub loops: Vec<LoopRecord>,
}

/// What one loop did in an [`Experiment`].
#[derive(Clone, Debug, PartialEq)]
pub struct LoopRecord {
    /// The gains that ran.
    pub gains: Gains,
    /// The controlled signal.
    pub feedback: Vec<f64>,
    /// The controller's output, in any unit and with any offset.
    pub command: Option<Vec<f64>>,
}

impl Experiment {
    /// Whether it has a loop, and signals of one length that are long enough and finite.
    pub fn is_valid(&self) -> bool {
        let signals =
            self.loops.iter().flat_map(|record| [&record.feedback].into_iter().chain(&record.command));
        let is_usable = |signal: &Vec<f64>| {
            signal.len() == self.setpoint.len() && signal.iter().all(|value| value.abs() < 1e30)
        };
        self.setpoint.len() >= MIN_SAMPLES
            && (1e-12..1e12).contains(&self.period)
            && self
                .loops
                .split_last()
                .is_some_and(|(_, outer)| outer.iter().all(|record| record.command.is_some()))
            && signals.chain([&self.setpoint]).all(is_usable)
    }

    /// Whether the feedback moves mostly for other causes than the setpoint.
    pub fn is_quiet(&self) -> bool {
        let feedback = &self.loops[0].feedback;
        compute_range(&self.setpoint).max((self.setpoint[0] - feedback[0]).abs())
            < 0.45 * compute_range(feedback)
    }

    /// Whether the feedback's motion stands out from its noise.
    pub fn has_motion(&self) -> bool {
        compute_range(&self.loops[0].feedback) > MIN_MOTION * estimate_noise(&self.loops[0].feedback)
    }

    /// Whether the feedback ends far on the wrong side of its start, and never came near the setpoint.
    pub fn is_running_away(&self) -> bool {
        let feedback = &self.loops[0].feedback;
        let (Some(last), Some(target)) = (feedback.last(), self.setpoint.last()) else { return false };
        let get_progress = |value: &f64| (value - feedback[0]) / (target - feedback[0]);
        (target - feedback[0]).abs() > 0.5 * compute_range(&self.setpoint)
            && get_progress(last) < -0.5
            && feedback.iter().all(|value| get_progress(value) < 0.2)
            && (target - feedback[0]).abs() > MIN_MOTION * estimate_noise(feedback)
    }

    /// Whether the feedback moves in a few steps while the setpoint moves throughout, as if the two were swapped.
    pub fn has_swapped_signals(&self) -> bool {
        let count_changes = |values: &[f64]| values.array_windows().filter(|[a, b]| a != b).count();
        let count = self.setpoint.len();
        2 * count_changes(&self.setpoint) > count && 30 * count_changes(&self.loops[0].feedback) < count
    }

    /// Whether its feedback is that of `other` but for noise.
    pub fn has_response_of(&self, other: &Self) -> bool {
        let compute_rms = |a: &[f64], b: &[f64]| {
            (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / a.len().min(b.len()) as f64).sqrt()
        };
        let feedback = &self.loops[0].feedback;
        let error = compute_rms(feedback, &self.setpoint);
        compute_rms(feedback, &other.loops[0].feedback)
            < (0.01 * error + 1.7 * estimate_noise(feedback)).min(0.15 * error)
    }

    /// The setpoint of the loop with this index.
    pub fn get_setpoint(&self, index: usize) -> &[f64] {
        let outer_command = index.checked_sub(1).and_then(|outer| self.loops[outer].command.as_deref());
        outer_command.unwrap_or(&self.setpoint)
    }

    /// A rough angular frequency of a loop's response, in radians per sample: the geometric mean of one from the
    /// error's autocorrelation and one from the feedback's steepest slope.
    pub fn estimate_frequency(&self, index: usize) -> f64 {
        let feedback = &self.loops[index].feedback;
        let errors: Vec<f64> = self.get_setpoint(index).iter().zip(feedback).map(|(r, y)| r - y).collect();
        let correlate = |lag: usize| errors.iter().zip(&errors[lag..]).map(|(a, b)| a * b).sum::<f64>();
        let lags = || {
            std::iter::successors(Some(1), |lag| Some(lag + 1 + lag / 4))
                .take_while(|lag| 2 * lag < errors.len())
        };
        // White noise adds to the correlation at lag 0 alone.
        let noise = estimate_noise(feedback);
        let power = correlate(0) - 0.9 * noise * noise * errors.len() as f64;
        let half_lag = lags().find(|&lag| correlate(lag) < 0.5 * power).unwrap_or(errors.len() / 2 + 1);
        let change = 0.5 * compute_range(feedback) + 3.0 * noise;
        let is_reached =
            |&lag: &usize| feedback.iter().zip(&feedback[lag..]).any(|(a, b)| (a - b).abs() > change);
        let rise_lag = lags().find(is_reached).unwrap_or(half_lag);
        0.85 / ((half_lag * rise_lag) as f64).sqrt()
    }
}

/// The greatest value less the least.
pub fn compute_range(values: &[f64]) -> f64 {
    values.iter().fold(f64::MIN, |a, &b| a.max(b)) - values.iter().fold(f64::MAX, |a, &b| a.min(b))
}

/// The deviation of white noise, from the median third difference, whose variance is 20 times the noise's.
pub(crate) fn estimate_noise(values: &[f64]) -> f64 {
    let differences = values.array_windows().map(|[a, b, c, d]| (a - 3.0 * b + 3.0 * c - d).abs());
    compute_median(differences.collect()) / (0.6745 * 20.0_f64.sqrt())
}

/// 0 if there are no values.
pub(crate) fn compute_median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}

fn compute_geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> =
        values.filter(|value| value.is_normal()).map(|value| libm::log(value.abs())).collect();
    (!logarithms.is_empty()).then(|| libm::exp(logarithms.iter().sum::<f64>() / logarithms.len() as f64))
}

/// The means of consecutive groups. An incomplete last group is dropped.
pub(crate) fn average_groups(values: &[f64], size: usize) -> Vec<f64> {
    values.chunks_exact(size).map(|group| group.iter().sum::<f64>() / size as f64).collect()
}

/// The units in which one loop is modelled, so that its priors suit any robot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scales {
    /// The feedback that is 0 when normalised, and the size that is 1.
    pub origin: f64,
    pub output: f64,
    /// The controller's output that is 1. It has the sign of the gains.
    pub command: f64,
    /// The typical angular frequency of the response, in radians per unit of time.
    pub frequency: f64,
    /// The shortest sample period, and the longest run.
    pub period: f64,
    pub duration: f64,
    pub has_seconds: bool,
    /// The normalised deviation of the sensor's noise.
    pub noise: f64,
    /// The normalised feedback about which the plant is linearised.
    pub operating_point: f64,
}

impl Scales {
    /// There is at least one experiment.
    pub fn new(experiments: &[Experiment], index: usize) -> Self {
        let (records, first) = (|| experiments.iter().map(|run| &run.loops[index]), &experiments[0]);
        let origin = first.loops[index].feedback[0];
        let measure_excursion = |run: &Experiment| {
            let (setpoint, feedback) = (run.get_setpoint(index), &run.loops[index].feedback);
            let step = compute_range(setpoint).max((setpoint[0] - feedback[0]).abs());
            step.max(0.2 * compute_range(feedback))
        };
        let output = compute_geometric_mean(experiments.iter().map(measure_excursion)).unwrap_or(1.0);
        let frequencies = experiments.iter().map(|run| run.estimate_frequency(index) / run.period);
        let frequency = compute_geometric_mean(frequencies).unwrap_or(1.0);
        let gain = compute_geometric_mean(records().map(|record| record.gains.p))
            .or(compute_geometric_mean(records().map(|record| record.gains.i / frequency)));
        let sign = records().map(|record| record.gains.p + 1e-9 * record.gains.i).sum::<f64>().signum();
        let setpoint = first.get_setpoint(index);
        Self {
            origin,
            output,
            command: sign * gain.unwrap_or(1.0) * output,
            frequency,
            period: experiments.iter().map(|run| run.period).fold(f64::MAX, f64::min),
            duration: experiments
                .iter()
                .map(|run| run.period * run.setpoint.len() as f64)
                .fold(0.0, f64::max),
            has_seconds: first.has_seconds,
            noise: compute_median(records().map(|record| estimate_noise(&record.feedback)).collect())
                / output,
            operating_point: (setpoint.iter().sum::<f64>() / setpoint.len() as f64 - origin) / output,
        }
    }

    pub fn normalize(&self, value: f64) -> f32 {
        ((value - self.origin) / self.output).clamp(-1e3, 1e3) as f32
    }
}

/// How the samples of a run map to the steps of its simulation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    /// Recorded samples per simulated sample.
    pub decimation: usize,
    /// Steps per simulated sample.
    pub substeps: usize,
    /// The length of a step, in the experiment's unit of time.
    pub step: f64,
}

impl Grid {
    /// `frequency` is that of the fastest response, in radians per unit of time.
    pub fn new(experiment: &Experiment, frequency: f64) -> Self {
        let (count, angle) = (experiment.setpoint.len(), frequency * experiment.period);
        let decimation = (count / DECIMATED_SAMPLES).min((MAX_STEP_ANGLE / angle) as usize).max(1);
        let substeps =
            MIN_STEPS.div_ceil(count).min((angle / MAX_STEP_ANGLE).ceil() as usize).clamp(1, MAX_SUBSTEPS);
        Self { decimation, substeps, step: experiment.period * decimation as f64 / substeps as f64 }
    }

    /// The simulated samples that are averaged into one residual.
    pub fn choose_bin_size(&self, sample_count: usize) -> usize {
        (sample_count / self.decimation / BIN_COUNT).clamp(1, MAX_BIN_SAMPLES)
    }

    /// The value at each step. Between samples it is linear, unless it jumps.
    pub fn interpolate(&self, samples: &[f32], jump_size: f32) -> Vec<f32> {
        let next_samples = samples.iter().skip(1).chain(samples.last());
        let fill = |(&value, &next): (&f32, &f32)| {
            let change = if (next - value).abs() < jump_size { next - value } else { 0.0 };
            (0..self.substeps).map(move |substep| value + change * substep as f32 / self.substeps as f32)
        };
        samples.iter().zip(next_samples).flat_map(fill).collect()
    }

    /// A loop's normalised setpoint at each step.
    pub fn resample_setpoint(&self, setpoint: &[f64], scales: &Scales) -> Vec<f32> {
        let samples =
            average_groups(setpoint, self.decimation).into_iter().map(|value| scales.normalize(value));
        self.interpolate(&samples.collect::<Vec<_>>(), JUMP_SIZE)
    }
}
