//! The model of one cascade in one situation, and the measurements that it predicts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use retrim_control::{
    Experiment, Gains, LANES, LoopRecord, Margins, Model, Response, Scenario, Signal, compute_range,
};
use retrim_trace::{Capture, MeasurementSpec, Reducer, Setpoint, Take};

use super::ResponsePlot;
use crate::statistics::compute_quantile;
use crate::{Loop, Trial};

/// A model is fitted to at most this many traces, and under `drift` to this many of the latest.
const MAX_FITTED: usize = 6;
const MAX_FITTED_UNDER_DRIFT: usize = 3;
/// Fewer traces are fitted if they would hold more samples than this in all.
const MAX_FITTED_SAMPLES: usize = 8000;
/// A simulated trace is averaged down to this many samples, unless its response is too fast or a measurement depends on single ones.
const REDUCED_SAMPLES: usize = 160;
/// Setpoints are the same input if they differ by less than this share of the tracking error.
const SAME_INPUT_SHARE: f64 = 0.3;
/// A time that was not reached counts as this multiple of its lower bound, as it does in a real trial.
const UNFINISHED_FACTOR: f64 = 4.0;
/// The most predictions that are remembered.
const MAX_MEMO_ENTRIES: usize = 20_000;

/// A trial's signals.
#[derive(Clone)]
pub(super) struct Recording {
    pub trial_index: usize,
    pub capture: Arc<Capture>,
    pub experiment: Experiment,
}

impl Recording {
    /// `None` if the trial has no usable capture of these loops.
    pub fn extract(loops: &[Loop], trial_index: usize, trial: &Trial) -> Option<Self> {
        let convert = |capture: &Arc<Capture>| {
            let build_record = |own: &Loop| {
                let command = own.command.as_ref().and_then(|name| capture.get_signal(name));
                Some(LoopRecord {
                    gains: own.compute_gains(&trial.setting),
                    feedback: capture.get_signal(&own.feedback)?,
                    command,
                })
            };
            let records: Vec<LoopRecord> = loops.iter().map(build_record).collect::<Option<_>>()?;
            let setpoint = match &loops[0].setpoint {
                Setpoint::Signal(name) => capture.get_signal(name)?,
                Setpoint::Fixed(value) => vec![*value; records[0].feedback.len()],
            };
            let experiment = Experiment {
                period: capture.period,
                has_seconds: capture.has_seconds,
                setpoint,
                loops: records,
            };
            Some(Self { trial_index, capture: capture.clone(), experiment })
        };
        trial.result()?.captures.iter().find_map(convert)
    }

    pub fn get_duration(&self) -> f64 {
        self.experiment.period * self.experiment.setpoint.len() as f64
    }

    /// Whether its setpoint is that of `other` for as long as it lasts.
    fn has_input_of(&self, other: &Self) -> bool {
        let (own, reference) = (&self.experiment, &other.experiment);
        let get_reference = |index: usize| {
            reference.setpoint.get((index as f64 * own.period / reference.period).round() as usize)
        };
        let differences = own
            .setpoint
            .iter()
            .enumerate()
            .filter_map(|(index, value)| Some((value - get_reference(index)?).powi(2)));
        let errors =
            reference.setpoint.iter().zip(&reference.loops[0].feedback).map(|(r, y)| (r - y).powi(2));
        differences.sum::<f64>() * own.period
            <= SAME_INPUT_SHARE.powi(2) * errors.sum::<f64>() * reference.period
    }
}

/// A scenario, with the recording that supplies the signals which are not simulated.
pub(super) struct Input {
    pub scenario: Scenario,
    pub recording: Recording,
}

/// A measurement in one member's simulated trace.
#[derive(Clone, Copy)]
pub(super) struct SimulatedValue {
    /// `None` if the trace gives none.
    pub value: Option<f64>,
    /// Whether the step ended before it settled, rose or peaked.
    pub is_unfinished: bool,
}

/// By spec, then by member.
pub(super) type SimulatedValues = Vec<Vec<SimulatedValue>>;

pub(super) struct CascadeModel {
    pub loops: Vec<Loop>,
    pub specs: Vec<MeasurementSpec>,
    pub model: Model,
    /// Oldest first.
    pub recordings: Vec<Recording>,
    /// The indices in `recordings` of those that the model was fitted to, in its order.
    pub fitted: Vec<usize>,
    /// The input on which all settings are compared.
    pub common: Input,
    /// Whether the trials had different setpoints, or are kept only as excerpts.
    pub has_varying_input: bool,
    /// By loop, the latest trace as it was predicted before it was seen.
    pub forecasts: OnceLock<Vec<ResponsePlot>>,
    memo: Mutex<HashMap<Vec<u64>, Arc<SimulatedValues>>>,
}

/// The recording whose input is common to all: the first that is about as long as the typical long one.
fn choose_reference(recordings: &[Recording]) -> usize {
    let durations: Vec<f64> = recordings.iter().map(Recording::get_duration).collect();
    let typical = compute_quantile(&durations, 0.75);
    durations.iter().position(|&duration| duration >= 0.9 * typical).unwrap_or(0)
}

impl CascadeModel {
    /// `preferred` lists the indices of the trials that are most worth fitting, after the latest ones.
    pub fn fit(
        loops: Vec<Loop>,
        specs: Vec<MeasurementSpec>,
        recordings: Vec<Recording>,
        preferred: &[usize],
        drift: bool,
        seed: u64,
    ) -> Option<Self> {
        let (latest, reference) = (recordings.len().checked_sub(1)?, choose_reference(&recordings));
        let locate = |trial_index: &usize| recordings.iter().position(|own| own.trial_index == *trial_index);
        let older = preferred.iter().filter_map(locate).take(2).chain([reference]).filter(|_| !drift);
        let (mut fitted, mut sample_count) = (Vec::new(), 0);
        for index in [latest].into_iter().chain(older).chain((0..latest).rev()) {
            let capacity = if drift { MAX_FITTED_UNDER_DRIFT } else { MAX_FITTED };
            let length = recordings[index].experiment.setpoint.len();
            if !fitted.contains(&index)
                && fitted.len() < capacity
                && sample_count + length <= MAX_FITTED_SAMPLES
            {
                fitted.push(index);
                sample_count += length;
            }
        }
        fitted.sort_unstable();
        let experiments: Vec<Experiment> =
            fitted.iter().map(|&index| recordings[index].experiment.clone()).collect();
        let (model, recording) = (Model::identify(&experiments, seed)?, recordings[reference].clone());
        let is_alike = |other: &Recording| other.has_input_of(&recording) && !other.capture.is_excerpt;
        let starts: Vec<(&Experiment, Option<usize>)> = (fitted.iter().enumerate())
            .filter(|&(_, &index)| index == reference || is_alike(&recordings[index]))
            .map(|(number, &index)| (&recordings[index].experiment, Some(number)))
            .collect();
        Some(Self {
            has_varying_input: !recordings.iter().all(is_alike),
            common: Input { scenario: model.build_scenario(&recording.experiment, &starts), recording },
            forecasts: OnceLock::new(),
            memo: Mutex::default(),
            loops,
            specs,
            model,
            recordings,
            fitted,
        })
    }

    pub fn compute_gains(&self, setting: &[f64]) -> Vec<Gains> {
        self.loops.iter().map(|own| own.compute_gains(setting)).collect()
    }

    /// By loop.
    pub fn compute_margins(&self, setting: &[f64]) -> Vec<Margins> {
        self.model.compute_margins(&self.compute_gains(setting))
    }

    /// A recording's own input, with its initial conditions as far as they were fitted.
    pub fn build_input(&self, recording: &Recording) -> Input {
        let number =
            self.fitted.iter().position(|&index| self.recordings[index].trial_index == recording.trial_index);
        let experiment = &recording.experiment;
        Input {
            scenario: self.model.build_scenario(experiment, &[(experiment, number)]),
            recording: recording.clone(),
        }
    }

    /// The output of a loop that has this name.
    fn locate_output(&self, name: &str) -> Option<(usize, Signal)> {
        let feedback =
            self.loops.iter().position(|own| own.feedback == name).map(|index| (index, Signal::Feedback));
        feedback.or(self
            .loops
            .iter()
            .position(|own| own.command.as_deref() == Some(name))
            .map(|index| (index, Signal::Command)))
    }

    /// Reduces a trace whose signals `get_samples` gives by name, at the times `first_time + period * index`.
    fn reduce(
        &self,
        mut reducer: Reducer,
        [first_time, period]: [f64; 2],
        get_samples: impl Fn(usize) -> Vec<f64>,
    ) -> impl Iterator<Item = SimulatedValue> {
        let signals: Vec<Vec<f64>> = (0..reducer.signals().len()).map(get_samples).collect();
        // Conditions on `time` count from the recording's first sample.
        (0..signals.len())
            .filter(|_| first_time > 0.0)
            .for_each(|signal| reducer.push(signal, 0.0, f64::NAN));
        for index in 0..signals.iter().map(Vec::len).max().unwrap_or(0) {
            for (signal, samples) in signals.iter().enumerate() {
                reducer.push(
                    signal,
                    first_time + period * index as f64,
                    samples.get(index).copied().unwrap_or(f64::NAN),
                );
            }
        }
        let measured = reducer.finish().measured;
        self.specs.iter().map(move |spec| {
            let own = measured.iter().find(|measured| measured.name == spec.name);
            let is_unfinished = own.is_some_and(|measured| measured.is_lower_bound);
            let is_duration = matches!(spec.take, Take::SettlingTime | Take::RiseTime);
            let factor = if is_unfinished && is_duration { UNFINISHED_FACTOR } else { 1.0 };
            SimulatedValue { value: own.map(|measured| measured.value * factor), is_unfinished }
        })
    }

    pub fn simulate(&self, input: &Input, setting: &[f64]) -> Response {
        let needs_single_samples = |spec: &MeasurementSpec| {
            spec.take == Take::TotalVariation
                || self.locate_output(&spec.from).is_some_and(|(_, signal)| signal == Signal::Command)
        };
        let sample_count = if self.specs.iter().any(needs_single_samples) {
            usize::MAX
        } else {
            REDUCED_SAMPLES.max(self.model.count_resolving_samples(&input.scenario))
        };
        self.model.simulate(&input.scenario, &self.compute_gains(setting), sample_count)
    }

    /// Passes the simulated traces of the first `member_count` members through the aggregations of real ones.
    pub fn measure(&self, input: &Input, setting: &[f64], member_count: usize) -> SimulatedValues {
        let (response, capture, reducer) = (
            self.simulate(input, setting),
            &input.recording.capture,
            Reducer::new(&self.specs).without_series(),
        );
        let find_source = |name: &String| {
            self.locate_output(name)
                .ok_or_else(|| response.resample(&capture.get_signal(name).unwrap_or_default()))
        };
        let sources: Vec<Result<(usize, Signal), Vec<f64>>> =
            reducer.signals().iter().map(find_source).collect();
        let mut values = vec![Vec::with_capacity(member_count); self.specs.len()];
        for member in 0..member_count.min(LANES) {
            let get_samples = |signal: usize| match &sources[signal] {
                Ok((index, signal)) => response.get_samples(*index, *signal, member).collect(),
                Err(recorded) => recorded.clone(),
            };
            let reduced = self.reduce(reducer.clone(), [capture.start_time, response.period], get_samples);
            values.iter_mut().zip(reduced).for_each(|(members, value)| members.push(value));
        }
        values
    }

    /// By spec, the measurements of the part of a real trace that was kept.
    pub fn measure_recording(&self, Recording { capture, .. }: &Recording) -> Vec<SimulatedValue> {
        let reducer = Reducer::new(&self.specs).without_series();
        let names = reducer.signals().to_vec();
        self.reduce(reducer, [capture.start_time, capture.period], |signal| {
            capture.get_signal(&names[signal]).unwrap_or_default()
        })
        .collect()
    }

    /// [`Self::measure`] on the common input. It may give more members than were asked for.
    pub fn predict(&self, setting: &[f64], member_count: usize) -> Arc<SimulatedValues> {
        let key: Vec<u64> = self
            .loops
            .iter()
            .flat_map(Loop::list_parameters)
            .map(|(_, index)| setting[index].to_bits())
            .collect();
        let lock_memo = || self.memo.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) =
            lock_memo().get(&key).filter(|known| known.iter().all(|members| members.len() >= member_count))
        {
            return known.clone();
        }
        let values = Arc::new(self.measure(&self.common, setting, member_count));
        let mut memo = lock_memo();
        if memo.len() >= MAX_MEMO_ENTRIES {
            memo.clear();
        }
        memo.insert(key, values.clone());
        values
    }

    /// The size of the common input's moves, in the feedback's unit.
    pub fn measure_step_size(&self, loop_index: usize) -> f64 {
        let experiment = &self.common.recording.experiment;
        let (setpoint, feedback) =
            (experiment.get_setpoint(loop_index), &experiment.loops[loop_index].feedback);
        compute_range(setpoint).max((setpoint[0] - feedback[0]).abs()).max(0.2 * compute_range(feedback))
    }

    /// The typical share of the tracking error that the model leaves unexplained, in its worst loop.
    pub fn get_misfit(&self) -> f64 {
        self.model.misfits.iter().map(|misfits| compute_quantile(misfits, 0.65)).fold(0.0, f64::max)
    }
}
