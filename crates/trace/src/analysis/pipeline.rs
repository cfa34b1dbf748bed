//! One measurement: pairs its signal with the setpoint and conditions that held at each sample, and aggregates it.

use super::Point;
use super::angle::{WrapDetector, align_angle};
use super::envelope::Envelope;
use super::response::Estimate;
use super::statistics::Statistics;
use super::steps::{NoSteps, Step, StepAnalyzer};
use crate::{Fault, MAX_REORDERED_SAMPLES, MAX_STEPS, Measured, MeasurementSpec, Sampling, Setpoint, Take};

/// In a log of changes, a sample within this many seconds after a setpoint belongs to the same control cycle.
const CYCLE_SKEW: f64 = 0.002;
/// Conditions on `time` are evaluated at this resolution in seconds, which absorbs rounding.
const TIME_RESOLUTION: f64 = 1e-6;
/// Fewer excluded samples in a row than this do not end a step.
const MIN_EXCLUDED_RUN: u32 = 3;
/// A settling or rise time must span this many ticks of a clock that is coarser than the sample rate.
const MIN_CLOCK_TICKS: f64 = 5.0;
/// A signal with a setpoint may be NaN for this fraction of the time at its end.
const MAX_NAN_TAIL: f64 = 0.1;

/// A signal's latest sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct Latest {
    pub value: f64,
    /// The number of the frame that held it. A frame is the samples of one instant.
    pub frame: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Pipeline {
    pub spec: MeasurementSpec,
    /// The indices of the measured signal, of its setpoint if that is a signal, and of the conditions' signals.
    pub inputs: Vec<usize>,
    /// The latest value of each of `inputs`.
    values: Vec<f64>,
    /// The time of the first sample of any input.
    origin: Option<f64>,
    /// The seconds from `origin` to the latest frame.
    elapsed: f64,
    is_out_of_order: bool,
    /// In a log of changes, whether the latest frame changed only the setpoint or a condition.
    has_pending_hold: bool,
    excluded_run: u32,
    has_met_conditions: bool,
    /// The latest setpoint outside the time window, and the largest absolute error since it was set.
    before_window: Option<[f64; 2]>,
    /// The first and the last time of the NaN samples that no number has followed.
    nan_tail: Option<[f64; 2]>,
    /// The previous point, with its angles unwrapped.
    previous: Option<Point>,
    wrap_detector: WrapDetector,
    statistics: Statistics,
    steps: Option<StepAnalyzer>,
    pub keeps_series: bool,
    series: Envelope,
    setpoint_series: Envelope,
}

impl Pipeline {
    pub fn new(spec: &MeasurementSpec, inputs: Vec<usize>, step_capacity: usize) -> Self {
        Self {
            steps: uses_steps(spec).then(|| StepAnalyzer::new(spec, step_capacity)),
            spec: spec.clone(),
            values: vec![f64::NAN; inputs.len()],
            inputs,
            origin: None,
            elapsed: 0.0,
            is_out_of_order: false,
            has_pending_hold: false,
            excluded_run: 0,
            has_met_conditions: false,
            before_window: None,
            nan_tail: None,
            previous: None,
            wrap_detector: WrapDetector::default(),
            statistics: Statistics::default(),
            keeps_series: true,
            series: Envelope::default(),
            setpoint_series: Envelope::default(),
        }
    }

    pub fn process_frame(&mut self, frame: u64, time: f64, latest: &[Latest], sampling: Sampling) {
        if self.inputs.iter().all(|&signal| latest[signal].frame != frame) {
            return;
        }
        let elapsed = time - *self.origin.get_or_insert(time);
        if elapsed < self.elapsed {
            self.is_out_of_order = true;
            return;
        }
        let has_sample = latest[self.inputs[0]].frame == frame;
        if sampling == Sampling::OnChange {
            self.has_pending_hold &= !has_sample || elapsed - self.elapsed > CYCLE_SKEW;
            self.hold_until(elapsed);
            self.has_pending_hold = !has_sample;
        }
        self.elapsed = elapsed;
        for (value, &signal) in self.values.iter_mut().zip(&self.inputs) {
            *value = latest[signal].value;
        }
        if has_sample {
            self.process_sample(elapsed, sampling);
        }
    }

    /// In a log of changes, repeats the held value wherever its setpoint or a condition changes before `end`.
    fn hold_until(&mut self, end: f64) {
        if self.has_pending_hold {
            self.process_sample(self.elapsed, Sampling::OnChange);
        }
        let thresholds = self.spec.when.iter().filter_map(|condition| condition.get_time_threshold());
        let mut times: Vec<f64> = thresholds.map(|threshold| threshold + TIME_RESOLUTION).collect();
        times.retain(|&time| self.elapsed < time && time < end);
        times.sort_by(f64::total_cmp);
        for time in times {
            self.process_sample(time, Sampling::OnChange);
        }
    }

    fn process_sample(&mut self, time: f64, sampling: Sampling) {
        let mut inputs = self.values[1..].iter().copied();
        let mut get_next_input = || inputs.next().unwrap_or(f64::NAN);
        let mut setpoint = match self.spec.setpoint {
            Some(Setpoint::Signal(_)) => get_next_input(),
            Some(Setpoint::Fixed(value)) => value,
            None => 0.0,
        };
        let (mut is_in_window, mut meets_signal_conditions) = (true, true);
        for condition in &self.spec.when {
            if condition.get_time_threshold().is_some() {
                is_in_window &=
                    condition.is_met_by((time / TIME_RESOLUTION).round() / (1.0 / TIME_RESOLUTION));
            } else {
                meets_signal_conditions &= condition.is_met_by(get_next_input());
            }
        }
        let meets_conditions = is_in_window && meets_signal_conditions;
        if meets_signal_conditions && matches!(self.spec.setpoint, Some(Setpoint::Signal(_))) {
            self.track_error_before_window(setpoint, is_in_window);
        }
        self.has_met_conditions |= meets_conditions;
        let (mut value, is_excluded) = (self.values[0], !meets_conditions || setpoint.is_nan());
        if !is_excluded {
            self.nan_tail = value.is_nan().then(|| [self.nan_tail.map_or(time, |[start, _]| start), time]);
        }
        if is_excluded || value.is_nan() {
            self.statistics.interrupt(time, is_excluded, sampling);
            self.excluded_run = self.excluded_run.saturating_add(is_excluded.into());
            let ends_span =
                self.excluded_run >= MIN_EXCLUDED_RUN || is_excluded && sampling == Sampling::OnChange;
            if let Some(steps) = self.steps.as_mut().filter(|_| ends_span) {
                steps.end_span(sampling);
            }
            return;
        }
        self.excluded_run = 0;
        let mut error = value - setpoint;
        match self.spec.wrap {
            None => self.wrap_detector.push(value),
            Some(period) => {
                // The magnitude of 359 degrees is 1.
                let is_magnitude = matches!(self.spec.take, Take::Rms | Take::MaxAbs | Take::Itae);
                let initial = if is_magnitude { 0.0 } else { value };
                value = align_angle(value, self.previous.map_or(initial, |point| point.value), period);
                error = value;
                if self.spec.setpoint.is_some() {
                    setpoint =
                        align_angle(setpoint, self.previous.map_or(value, |point| point.setpoint), period);
                    error = align_angle(value - setpoint, 0.0, period);
                }
                self.previous = Some(Point { time, value, setpoint });
            }
        }
        self.statistics.push(time, error, sampling);
        if let Some(steps) = self.steps.as_mut().filter(|_| error.is_finite()) {
            steps.push(Point { time, value, setpoint }, sampling);
        }
        if !self.keeps_series {
            return;
        }
        self.series.push([time, value]);
        if self.spec.setpoint.is_some() {
            self.setpoint_series.push([time, setpoint]);
        }
    }

    /// Tells the step analyzer, as a time window opens, whether the response to `setpoint` has already begun.
    fn track_error_before_window(&mut self, setpoint: f64, is_in_window: bool) {
        let Some(steps) = &mut self.steps else { return };
        let largest =
            self.before_window.take().filter(|[previous, _]| *previous == setpoint).map(|[_, error]| error);
        if !is_in_window {
            let error = self.values[0] - setpoint;
            let error = self.spec.wrap.map_or(error, |period| align_angle(error, 0.0, period));
            self.before_window = Some([setpoint, largest.unwrap_or(0.0).max(error.abs())]);
        } else if let Some(largest) = largest {
            steps.error_before_window = largest;
        }
    }

    /// The measurement, or `None` with a warning if the samples are sound but show no step.
    pub fn finish(
        mut self,
        end_time: f64,
        sampling: Sampling,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Measured>, Fault> {
        let end = end_time - self.origin.unwrap_or(end_time);
        let is_last_held = sampling == Sampling::OnChange && (end > self.elapsed || self.has_pending_hold);
        if is_last_held {
            self.hold_until(end);
            self.process_sample(end, sampling);
        }
        self.check_samples(sampling, warnings)?;
        let MeasurementSpec { name, from, take, .. } = &self.spec;
        let is_finite = self.statistics.compute(Take::PeakToPeak, false).is_finite();
        let mut spans = Vec::new();
        let estimate = match self.steps.take().map(|steps| steps.finish(sampling)) {
            Some(_) if !is_finite => Estimate::Exact(f64::INFINITY),
            Some(Ok(steps)) => {
                if let Some([start, end]) = steps.iter().find_map(|step| step.gap) {
                    let cause = format!(
                        "has no sample from time {start:.3} to {end:.3}, during a step's response; repeat the trial, or exclude that step with `when`"
                    );
                    return Err(Fault::unusable(from, cause));
                }
                spans = steps.iter().map(|step| step.span).collect();
                combine_steps(&self.spec, steps, warnings)
            }
            Some(Err(NoSteps::TooMany)) => {
                return Err(Fault::unusable(
                    from,
                    format!("has more than {MAX_STEPS} steps; select some with `when`"),
                ));
            }
            Some(Err(NoSteps::Hold(Some(error)))) if *take == Take::SteadyStateError => {
                Estimate::Exact(error)
            }
            Some(Err(cause)) if *take != Take::Itae => {
                warnings.push(match cause {
                    NoSteps::ContinuousSetpoint => format!(
                        "`{name}` has no value, since the setpoint of `{from}` makes no clear step: it moves \
                         continuously, as stick input does; use take = \"rms\", or select a step with `when`"
                    ),
                    _ if !self.spec.when.is_empty() => format!("`{name}` has no value, since `{from}` makes no clear step that begins while `when` holds"),
                    _ => format!("`{name}` has no value, since `{from}` makes no clear step"),
                });
                return Ok(None);
            }
            _ => Estimate::Exact(self.statistics.compute(*take, is_last_held)),
        };
        if !estimate.get_value().is_finite() {
            return Err(Fault::unusable(from, format!("has no finite {take}")));
        }
        if let Estimate::Exact(value) = estimate {
            self.check_exact_value(value)?;
        }
        Ok(Some(Measured {
            name: name.clone(),
            value: estimate.get_value(),
            is_lower_bound: matches!(estimate, Estimate::AtLeast(_)),
            series: self.series.to_points(),
            setpoint_series: self.setpoint_series.to_points(),
            steps: spans,
        }))
    }

    /// Rejects a `value` that the samples do not support. A lower bound needs no such check, since it already fails.
    fn check_exact_value(&self, value: f64) -> Result<(), Fault> {
        let MeasurementSpec { from, take, setpoint, .. } = &self.spec;
        // The samples before a divergence or a sensor failure would score as a good trial.
        if let Some([start, end]) = self.nan_tail.filter(|_| setpoint.is_some() && *take != Take::First)
            && end - start > MAX_NAN_TAIL * self.statistics.get_duration()
        {
            let cause = format!(
                "is NaN from time {start:.3} to the end, while it has a setpoint; report the trial as failed, or \
                 exclude that part with `when`"
            );
            return Err(Fault::unusable(from, cause));
        }
        if matches!(take, Take::SettlingTime | Take::RiseTime)
            && let Some(resolution) = self.statistics.get_coarse_resolution()
            && value < MIN_CLOCK_TICKS * resolution
        {
            let cause = format!(
                "has timestamps that advance only every {resolution:.3} s, which is too coarse for its {take}; log a \
                 finer time, or give the seconds per row as `period` under [trace]"
            );
            return Err(Fault::unusable(from, cause));
        }
        Ok(())
    }

    fn check_samples(&self, sampling: Sampling, warnings: &mut Vec<String>) -> Result<(), Fault> {
        let MeasurementSpec { name, from, take, when, .. } = &self.spec;
        if self.is_out_of_order {
            let cause =
                format!("is more than {MAX_REORDERED_SAMPLES} samples out of time order; sort the recording");
            return Err(Fault::unusable(from, cause));
        }
        if !self.has_met_conditions {
            let conditions: Vec<String> = when.iter().map(ToString::to_string).collect();
            return Err(Fault::unusable(
                from,
                format!("has no sample for which `{}` holds", conditions.join(" and ")),
            ));
        }
        if self.statistics.sample_count == 0 {
            return Err(Fault::unusable(from, "has no number at any time at which it has a setpoint"));
        }
        if let Some(period) = self.wrap_detector.get_period() {
            let period = if period == 360.0 { "360" } else { "6.283185" };
            warnings.push(format!(
                "`{from}` jumps by about {period}, as an angle does; if it is one, `{name}` is wrong without `wrap = {period}`"
            ));
        }
        let held_fraction = self.statistics.get_longest_gap() / self.statistics.get_duration();
        if matches!(take, Take::Mean | Take::Rms | Take::Std | Take::Itae)
            && sampling == Sampling::Irregular
            && held_fraction > 0.2
        {
            let percent = 100.0 * held_fraction;
            warnings.push(format!(
                "`{from}` has no sample for {percent:.0}% of the time, where its last value was held"
            ));
        }
        Ok(())
    }
}

pub(super) fn uses_steps(spec: &MeasurementSpec) -> bool {
    spec.take.is_step_metric() || spec.take == Take::Itae && spec.setpoint.is_some()
}

/// The worst of the `steps`, or their sum for the ITAE.
fn combine_steps(spec: &MeasurementSpec, mut steps: Vec<Step>, warnings: &mut Vec<String>) -> Estimate {
    let MeasurementSpec { name, from, take, .. } = spec;
    let get_duration = |step: &Step| step.span[1] - step.span[0];
    let is_exact = |step: &Step| matches!(step.estimate, Estimate::Exact(_));
    if *take == Take::Itae {
        return Estimate::Exact(steps.iter().map(|step| step.estimate.get_value()).sum());
    }
    // A last step that the recording cuts before the others had finished contradicts none of them.
    let complete = || steps.iter().filter(|step| !step.is_last && is_exact(step));
    let required_duration = match take {
        Take::SettlingTime | Take::RiseTime => {
            1.5 * complete().map(|step| step.estimate.get_value()).fold(0.0, f64::max)
        }
        _ => 0.75 * complete().map(get_duration).reduce(f64::min).unwrap_or(0.0),
    };
    let step_count = steps.len();
    steps.retain(|step| {
        let is_cut = step.is_last && get_duration(step) < required_duration;
        !is_cut || is_exact(step) && *take != Take::SteadyStateError
    });
    if steps.len() < step_count {
        warnings
            .push(format!("`{name}` leaves out the last step of `{from}`, which the recording cuts short"));
    }
    if steps.iter().any(|step| step.is_band_within_noise) {
        warnings.push(format!(
            "the noise of `{from}` is larger than the band, so `{name}` is approximate; widen `band`"
        ));
    }
    let worst = steps.iter().map(|step| step.estimate.get_value()).fold(0.0, f64::max);
    // An overshoot is complete once the setpoint has moved on.
    let Some(unfinished) =
        steps.iter().find(|step| !is_exact(step) && (step.is_last || *take != Take::Overshoot))
    else {
        return Estimate::Exact(worst);
    };
    let event = match take {
        Take::SettlingTime => "had not settled",
        Take::RiseTime => "had not reached 90%",
        _ => "had not peaked",
    };
    let which = match steps.len() {
        1 => "its step".into(),
        count => {
            format!("step {} of {count}", 1 + steps.partition_point(|step| step.span[0] < unfinished.span[0]))
        }
    };
    warnings
        .push(format!("`{from}` {event} by the end of {which}, so `{name}` is unknown and breaks any `max`"));
    Estimate::AtLeast(worst)
}
