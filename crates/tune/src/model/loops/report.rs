//! What a user is shown of the loop model.

use retrim_control::{Experiment, LANES, MIN_SAMPLES, Signal};
use retrim_trace::{MeasurementSpec, Reducer, Setpoint, Take};
use serde::Serialize;

use super::cascade::{CascadeModel, Recording};
use super::plots::summarize_lanes;
use super::{LoopPosterior, MARGIN_ERROR, ResponsePlot, summarize_samples};
use crate::{History, Interval, Loop, Problem};

/// The share of the tracking error that a model may leave unexplained: in general, and if the setpoint hardly moves.
const MAX_MISFIT: f64 = 0.5;
const MAX_QUIET_MISFIT: f64 = 0.25;
/// Values of P that differ by this factor must give different responses.
const DISTINCT_GAIN_RATIO: f64 = 1.3;
/// A response that turns by more radians than this in a sample is too fast for its log.
const MAX_SAMPLE_ANGLE: f64 = 0.7;
/// A log should have about this many samples in a radian of the response.
const ADVISED_SAMPLES_PER_RADIAN: f64 = 5.0;

/// Whether a loop's model is used, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum LoopState {
    /// The model explains the traces.
    Identified,
    /// No trial has a trace with the loop's signals.
    NoTrace,
    /// The latest trace has too few samples.
    TooShort {
        /// Its samples.
        sample_count: usize,
        /// The fewest that are needed.
        required: usize,
    },
    /// The response is over within a sample or two.
    TooSlow {
        /// The log's sample period.
        period: f64,
        /// The longest period that is likely to do.
        advised_period: f64,
    },
    /// The setpoint hardly moves, so the traces show mostly noise and disturbances.
    TooQuiet,
    /// In every trace the feedback runs away from the setpoint.
    RunningAway,
    /// The setpoint and the feedback seem to be each other's signals.
    Swapped,
    /// The response is the same under very different gains.
    Unresponsive,
    /// No controller and plant of the model's kind explain the traces.
    Unexplained,
    /// The traces are explained, but the measurements of the trials were not predicted.
    Mispredicted,
}

/// The identified plant. Times are in seconds if [`LoopReport::has_seconds`], and otherwise in the trace's own unit.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlantReport {
    /// The dead time.
    pub delay: Interval,
    /// The number of poles that are too slow to tell from an integrator.
    pub integrators: usize,
    /// Longest first.
    pub time_constants: Vec<f64>,
    /// That of an unstable pole.
    pub unstable_time_constant: Option<f64>,
    /// Each frequency in cycles per unit of time, with its damping ratio.
    pub resonances: Vec<(f64, f64)>,
    /// Whether dry friction is noticeable.
    pub has_friction: bool,
    /// Whether a disturbance recurs in each trial.
    pub has_disturbance: bool,
}

/// The stability margins at one setting.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct MarginReport {
    /// The factor on P, I and D together at which the loop becomes unstable.
    pub gain: Interval,
    /// In degrees.
    pub phase: Interval,
}

/// How well a trial's feedback was predicted from the trials before it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PredictionReport {
    /// The trial's number, from 1.
    pub trial: usize,
    /// The RMS error of the prediction, as a share of the setpoint's moves.
    pub error: f64,
}

/// The response to a step that the model implies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct StepReport {
    /// From 10% to 90%.
    pub rise_time: Interval,
    /// As a share of the step.
    pub overshoot: Interval,
}

/// One loop, at the recommended setting.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoopReport {
    /// The loop's name.
    pub name: String,
    /// Whether its model is used. The fields from `plant` on are empty unless it is.
    pub state: LoopState,
    /// The number of traces that it was fitted to.
    pub traces: usize,
    /// The share of the tracking error in those traces that it leaves unexplained.
    pub misfit: Option<f64>,
    /// Whether the traces' times are seconds.
    pub has_seconds: bool,
    /// The gain margin that the study asks for.
    pub required_gain_margin: f64,
    /// Its prediction of the latest trace, before it saw that trace.
    pub prediction: Option<PredictionReport>,
    /// The plant.
    pub plant: Option<PlantReport>,
    /// The margins at the recommendation.
    pub margins: Option<MarginReport>,
    /// The margins at the start.
    pub start_margins: Option<MarginReport>,
    /// If the setpoint differs between trials, the number of the trial on whose setpoint all settings are compared.
    pub common_input: Option<usize>,
    /// In that case, the step response at the recommendation.
    pub step: Option<StepReport>,
}

impl CascadeModel {
    /// Whether the model explains its traces, and if not, the most likely cause.
    pub(super) fn assess_fit(&self) -> LoopState {
        let experiments = || self.fitted.iter().map(|&index| &self.recordings[index].experiment);
        // Without moves of the setpoint, a flexible model could take any disturbance for a response.
        let max_misfit = if experiments().all(Experiment::is_quiet) { MAX_QUIET_MISFIT } else { MAX_MISFIT };
        let latest = &self.recordings[self.recordings.len() - 1].experiment;
        let angle =
            experiments().map(|run| run.estimate_frequency(run.loops.len() - 1)).fold(f64::MAX, f64::min);
        let differs_in_gain = |run: &Experiment| {
            let [own, other] = [run, latest].map(|run| run.loops[0].gains.p.abs());
            own.max(other) > DISTINCT_GAIN_RATIO * own.min(other)
        };
        match self.get_misfit() < max_misfit {
            _ if experiments().all(Experiment::has_swapped_signals) => LoopState::Swapped,
            _ if experiments().all(Experiment::is_running_away) => LoopState::RunningAway,
            _ if experiments().any(differs_in_gain)
                && experiments().all(|run| run.has_response_of(latest)) =>
            {
                LoopState::Unresponsive
            }
            _ if !experiments().any(Experiment::has_motion) && experiments().all(Experiment::is_quiet) => {
                LoopState::TooQuiet
            }
            false if experiments().all(Experiment::is_quiet) => LoopState::TooQuiet,
            _ if angle > MAX_SAMPLE_ANGLE => LoopState::TooSlow {
                period: latest.period,
                advised_period: latest.period / (angle * ADVISED_SAMPLES_PER_RADIAN),
            },
            true => LoopState::Identified,
            false => LoopState::Unexplained,
        }
    }

    fn describe_step(&self, setting: &[f64]) -> Option<StepReport> {
        let (response, experiment) = self.simulate_step(setting);
        let setpoint = response.resample(&experiment.setpoint);
        let measure = |take: Take| {
            let spec = [MeasurementSpec {
                setpoint: Some(Setpoint::Signal("r".into())),
                ..MeasurementSpec::new("value", "y", take)
            }];
            let measure_member = |member: usize| {
                let mut reducer = Reducer::new(&spec);
                for (sample, (&reference, value)) in setpoint
                    .iter()
                    .zip(response.get_samples(0, Signal::Feedback, member))
                    .enumerate()
                    .skip(setpoint.len() / 4)
                {
                    [reference, value].into_iter().enumerate().for_each(|(signal, value)| {
                        reducer.push(signal, response.period * sample as f64, value)
                    });
                }
                reducer
                    .finish()
                    .measured
                    .pop()
                    .filter(|measured| !measured.is_lower_bound)
                    .map(|measured| measured.value)
            };
            let values: Vec<f64> = (0..LANES).filter_map(measure_member).collect();
            (2 * values.len() > LANES).then(|| summarize_samples(&values))
        };
        Some(StepReport { rise_time: measure(Take::RiseTime)?, overshoot: measure(Take::Overshoot)? })
    }

    fn describe_loop(
        &self,
        problem: &Problem,
        index: usize,
        setting: Option<&[f64]>,
        mut report: LoopReport,
    ) -> LoopReport {
        let compute_error = |plot: &ResponsePlot| {
            let squares = plot
                .measured
                .iter()
                .zip(&plot.predicted)
                .map(|([_, value], (_, predicted))| (value - predicted.estimate).powi(2));
            let error =
                (squares.sum::<f64>() / plot.measured.len() as f64).sqrt() / self.measure_step_size(index);
            error.is_finite().then_some(PredictionReport { trial: plot.trial?, error })
        };
        (report.traces, report.misfit) = (self.fitted.len(), Some(self.get_misfit()));
        report.has_seconds = self.common.recording.capture.has_seconds;
        let Some(setting) = setting.filter(|_| report.state == LoopState::Identified) else { return report };
        let describe_margins = |setting: &[f64]| {
            let margins = self.compute_margins(setting)[index];
            let gain = summarize_lanes(margins.gain);
            let [low, high] =
                [gain.low.min(gain.estimate / MARGIN_ERROR), gain.high.max(gain.estimate * MARGIN_ERROR)];
            Some(MarginReport { gain: Interval { low, high, ..gain }, phase: summarize_lanes(margins.phase) })
        };
        let plant = self.model.describe_plant(&self.compute_gains(setting), index);
        LoopReport {
            prediction: self.get_forecasts(problem).get(index).and_then(compute_error),
            plant: Some(PlantReport {
                delay: summarize_samples(&plant.delays),
                integrators: plant.integrator_count,
                time_constants: plant.time_constants,
                unstable_time_constant: plant.unstable_time_constant,
                resonances: plant.resonances,
                has_friction: plant.has_friction,
                has_disturbance: plant.has_disturbance,
            }),
            margins: describe_margins(setting),
            start_margins: describe_margins(&problem.space.start()),
            common_input: self.has_varying_input.then_some(self.common.recording.trial_index + 1),
            step: (self.has_varying_input && index == 0).then(|| self.describe_step(setting)).flatten(),
            ..report
        }
    }
}

/// Each loop of the problem, in the first situation that has results.
pub(crate) fn describe_loops(
    problem: &Problem,
    history: &History,
    posterior: Option<&LoopPosterior>,
    setting: Option<&[f64]>,
    situation: Option<usize>,
) -> Vec<LoopReport> {
    let model = posterior.and_then(|posterior| posterior.list_situations(situation).next());
    let mut reports = Vec::new();
    for (cascade_index, members) in problem.loops.list_cascades().into_iter().enumerate() {
        let cascade = model.and_then(|model| model.cascades[cascade_index].as_ref());
        let loops: Vec<Loop> = members.into_iter().cloned().collect();
        let find_short =
            || history.trials().iter().rev().find_map(|trial| Recording::extract(&loops, 0, trial));
        let state = match cascade.map(|cascade| cascade.assess_fit()) {
            Some(LoopState::Identified) if model.is_some_and(|model| !model.is_trusted()) => {
                LoopState::Mispredicted
            }
            Some(state) => state,
            None => find_short().map_or(LoopState::NoTrace, |short| LoopState::TooShort {
                sample_count: short.experiment.setpoint.len(),
                required: MIN_SAMPLES,
            }),
        };
        for (index, own) in loops.iter().enumerate() {
            let report = LoopReport {
                name: own.name.clone(),
                state,
                traces: 0,
                misfit: None,
                has_seconds: true,
                required_gain_margin: own.gain_margin,
                prediction: None,
                plant: None,
                margins: None,
                start_margins: None,
                common_input: None,
                step: None,
            };
            reports.push(match cascade {
                Some(cascade) => cascade.describe_loop(problem, index, setting, report),
                None => report,
            });
        }
    }
    reports
}
