//! From samples to measurements, whatever the samples came from.

use super::capture::{Capture, CaptureSpec, SampleBuffer, build_capture};
use super::pipeline::{Latest, Pipeline, uses_steps};
use crate::{
    Error, Fault, MAX_REORDERED_SAMPLES, MeasurementSpec, Sample, SampleSink, Sampling, Setpoint, TimeBase,
    Unmeasured,
};

/// The points that all step analyzers buffer together, and the most for one.
const TOTAL_STEP_CAPACITY: usize = 1 << 20;
const MAX_STEP_CAPACITY: usize = 1 << 18;

/// The measurements of one recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reduced {
    /// In the order of the specs.
    pub measured: Vec<Measured>,
    /// Measurements that are missing because the recording or the spec is wrong.
    pub errors: Vec<Unmeasured>,
    /// What was skipped or is doubtful, as sentences without their full stop.
    pub warnings: Vec<String>,
    /// The captures that have samples.
    pub captures: Vec<Capture>,
}

/// One measurement.
#[derive(Clone, Debug, PartialEq)]
pub struct Measured {
    /// The spec's name.
    pub name: String,
    /// Always finite.
    pub value: f64,
    /// Whether a step ended before it settled, rose or peaked. The true value is then above `value`, and may be infinite.
    pub is_lower_bound: bool,
    /// The signal for a plot, with seconds (or rows) from the first sample.
    pub series: Vec<Sample>,
    /// The setpoint for the same plot; empty if there is none.
    pub setpoint_series: Vec<Sample>,
    /// The start and end of each step that was found, on the time axis of `series`.
    pub steps: Vec<[f64; 2]>,
}

impl Reduced {
    /// The value of a measurement, if it was taken.
    pub fn value(&self, name: &str) -> Option<f64> {
        self.measured.iter().find(|measured| measured.name == name).map(|measured| measured.value)
    }

    /// Fails with the first of the errors, for a caller who can ask for another trace.
    pub fn complete(self) -> Result<Self, Error> {
        match self.errors.first() {
            Some(error) => Err(error.clone().into()),
            None => Ok(self),
        }
    }
}

/// Accepts samples in any order within [`MAX_REORDERED_SAMPLES`], and gives the measurements at the end.
#[derive(Clone, Debug)]
pub struct Reducer {
    signals: Vec<String>,
    states: Vec<SignalState>,
    latest: Vec<Latest>,
    pipelines: Vec<Pipeline>,
    /// Each with the indices of its signals.
    captures: Vec<(CaptureSpec, Vec<usize>)>,
    /// The samples that the pipelines have not seen yet.
    queue: Vec<QueuedSample>,
    frame_count: u64,
    sampling: Sampling,
    time_base: TimeBase,
    end_time: f64,
    has_clock_restart: bool,
}

#[derive(Clone, Debug, Default)]
struct SignalState {
    /// The time of the latest sample, and how many earlier samples had that time.
    latest_key: Option<(f64, u32)>,
    number_count: u64,
    nan_count: u64,
    fault: Option<Fault>,
    /// Its samples, if a capture needs them.
    buffer: Option<SampleBuffer>,
}

#[derive(Clone, Copy, Debug)]
struct QueuedSample {
    time: f64,
    /// Pairs the rows of a table whose clock is coarser than its rate.
    repetition: u32,
    signal: u32,
    value: f64,
}

impl Reducer {
    /// Ready for the samples of [`signals`](Self::signals).
    pub fn new(specs: &[MeasurementSpec]) -> Self {
        Self::with_captures(specs, &[])
    }

    /// The same, and it also gives [`Reduced::captures`].
    pub fn with_captures(specs: &[MeasurementSpec], captures: &[CaptureSpec]) -> Self {
        let mut signals: Vec<String> = Vec::new();
        let mut intern_signal = |name: &str| {
            signals.iter().position(|known| known == name).unwrap_or_else(|| {
                signals.push(name.into());
                signals.len() - 1
            })
        };
        let analyzer_count = specs.iter().filter(|spec| uses_steps(spec)).count();
        let step_capacity = (TOTAL_STEP_CAPACITY / analyzer_count.max(1)).clamp(1024, MAX_STEP_CAPACITY);
        let create_pipeline = |spec: &MeasurementSpec| {
            let setpoint = match &spec.setpoint {
                Some(Setpoint::Signal(name)) => Some(intern_signal(name)),
                _ => None,
            };
            let mut inputs: Vec<usize> = [intern_signal(&spec.from)].into_iter().chain(setpoint).collect();
            let conditions = spec.when.iter().filter(|condition| condition.get_time_threshold().is_none());
            inputs.extend(conditions.map(|condition| intern_signal(condition.signal())));
            Pipeline::new(spec, inputs, step_capacity)
        };
        let pipelines = specs.iter().map(create_pipeline).collect();
        let captures: Vec<(CaptureSpec, Vec<usize>)> = captures
            .iter()
            .map(|spec| (spec.clone(), spec.list_signals().into_iter().map(&mut intern_signal).collect()))
            .collect();
        let mut states = vec![SignalState::default(); signals.len()];
        for &signal in captures.iter().flat_map(|(_, signals)| signals) {
            states[signal].buffer = Some(SampleBuffer::default());
        }
        Self {
            pipelines,
            captures,
            states,
            latest: vec![Latest { value: f64::NAN, frame: 0 }; signals.len()],
            signals,
            queue: Vec::new(),
            frame_count: 0,
            sampling: Sampling::default(),
            time_base: TimeBase::default(),
            end_time: f64::NEG_INFINITY,
            has_clock_restart: false,
        }
    }

    /// The same, with every [`Measured::series`] left empty, which saves time where nothing is plotted.
    pub fn without_series(mut self) -> Self {
        self.pipelines.iter_mut().for_each(|pipeline| pipeline.keeps_series = false);
        self
    }

    /// The columns or fields to read.
    pub fn signals(&self) -> &[String] {
        &self.signals
    }

    /// Adds a sample of the signal with this index, at a time in seconds.
    pub fn push(&mut self, signal: usize, time: f64, value: f64) {
        let Some(state) = self.states.get_mut(signal).filter(|_| time.abs() < 1e100) else { return };
        *(if value.is_nan() { &mut state.nan_count } else { &mut state.number_count }) += 1;
        let repetition = match state.latest_key {
            Some((latest_time, repetition)) if latest_time == time => repetition.saturating_add(1),
            _ => 0,
        };
        state.latest_key = Some((time, repetition));
        if let Some(buffer) = &mut state.buffer {
            buffer.push([time, value]);
        }
        self.queue.push(QueuedSample { time, repetition, signal: signal as u32, value });
        if self.queue.len() >= 2 * MAX_REORDERED_SAMPLES {
            self.drain_queue(MAX_REORDERED_SAMPLES);
        }
    }

    /// Passes the earliest samples to the pipelines, until at most `kept_count` remain.
    fn drain_queue(&mut self, kept_count: usize) {
        self.queue.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.repetition.cmp(&b.repetition)));
        let mut index = 0;
        while index + kept_count < self.queue.len() {
            let QueuedSample { time, repetition, .. } = self.queue[index];
            self.frame_count += 1;
            while let Some(sample) = self.queue.get(index)
                && (sample.time, sample.repetition) == (time, repetition)
                && self.latest[sample.signal as usize].frame != self.frame_count
            {
                self.latest[sample.signal as usize] = Latest { value: sample.value, frame: self.frame_count };
                index += 1;
            }
            self.end_time = self.end_time.max(time);
            for pipeline in &mut self.pipelines {
                pipeline.process_frame(self.frame_count, time, &self.latest, self.sampling);
            }
        }
        self.queue.drain(..index);
    }

    /// Invalidates every measurement that uses a signal. The signal's first fault is the one reported.
    pub fn fail(&mut self, signal: usize, fault: Fault) {
        if let Some(state) = self.states.get_mut(signal) {
            state.fault.get_or_insert(fault);
        }
    }

    /// Sets what a reader knows of the clock once it has finished.
    pub(crate) fn set_clock(&mut self, time_base: TimeBase, end_time: Option<f64>, has_restart: bool) {
        self.end_time = self.end_time.max(end_time.unwrap_or(self.end_time));
        (self.time_base, self.has_clock_restart) = (time_base, has_restart);
    }

    /// The measurements.
    pub fn finish(mut self) -> Reduced {
        self.drain_queue(0);
        let mut reduced = Reduced::default();
        for pipeline in std::mem::take(&mut self.pipelines) {
            let (name, mut warnings) = (pipeline.spec.name.clone(), Vec::new());
            let checked = self.check_inputs(&pipeline, &mut warnings);
            match checked.and_then(|()| pipeline.finish(self.end_time, self.sampling, &mut warnings)) {
                Ok(measured) => reduced.measured.extend(measured),
                Err(fault) => reduced.errors.push(Unmeasured { name, fault }),
            }
            warnings.retain(|warning| !reduced.warnings.contains(warning));
            reduced.warnings.extend(warnings);
        }
        for (spec, signals) in &self.captures {
            let buffers: Vec<_> =
                signals.iter().filter_map(|&signal| self.states[signal].buffer.as_ref()).collect();
            match self.check_signals(signals) {
                Err(fault) => reduced.errors.push(Unmeasured { name: spec.name.clone(), fault }),
                // Sorting the samples of several runs by time would interleave them.
                Ok(()) if self.has_clock_restart => {}
                Ok(()) => reduced.captures.extend(build_capture(
                    spec,
                    &buffers,
                    self.sampling,
                    self.time_base == TimeBase::Seconds,
                )),
            }
        }
        reduced
    }

    fn check_signals(&self, signals: &[usize]) -> Result<(), Fault> {
        if let Some(fault) = signals.iter().find_map(|&signal| self.states[signal].fault.clone()) {
            return Err(fault);
        }
        let silent = signals.iter().find(|&&signal| self.states[signal].number_count == 0);
        silent.map_or(Ok(()), |&signal| Err(Fault::Silent(self.signals[signal].clone())))
    }

    fn check_inputs(&self, pipeline: &Pipeline, warnings: &mut Vec<String>) -> Result<(), Fault> {
        let from = &pipeline.spec.from;
        self.check_signals(&pipeline.inputs)?;
        if self.has_clock_restart && uses_steps(&pipeline.spec) {
            return Err(Fault::unusable(from, "goes back in time; give one trial, sorted by time"));
        }
        if let TimeBase::Unknown(cause) = &self.time_base
            && pipeline.spec.needs_seconds()
        {
            return Err(Fault::unusable(from, format!("has no times in seconds: {cause}")));
        }
        let nan_count = self.states[pipeline.inputs[0]].nan_count;
        if nan_count > 0 {
            warnings.push(format!("`{from}` is NaN in {nan_count} of its samples, which were skipped"));
        }
        Ok(())
    }
}

impl SampleSink for Reducer {
    fn push(&mut self, signal: usize, time: f64, value: f64) {
        Self::push(self, signal, time, value);
    }

    fn set_sampling(&mut self, sampling: Sampling) {
        self.sampling = sampling;
    }
}
