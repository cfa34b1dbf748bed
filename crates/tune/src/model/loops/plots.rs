//! The data of the loop model's plots.

use retrim_control::{Experiment, LANES, LoopRecord, MIN_SAMPLES, Response, Signal};

use super::cascade::{CascadeModel, Recording};
use super::{LoopPosterior, summarize_samples};
use crate::{Interval, Problem};

/// The implied step response lasts this many radians of the response.
const STEP_RADIANS: f64 = 30.0;
/// The points of a plotted response.
const PLOT_SAMPLES: usize = 300;

/// A simulated signal: each time, with the median and the central 90% of the ensemble.
pub type Band = Vec<(f64, Interval)>;

/// A setpoint, and the feedback that was measured and predicted under it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResponsePlot {
    /// The trial's number, if it has run.
    pub trial: Option<usize>,
    /// Pairs of a time and a value.
    pub setpoint: Vec<[f64; 2]>,
    /// The same; empty if it has not run.
    pub measured: Vec<[f64; 2]>,
    /// The model's.
    pub predicted: Band,
}

/// The data of one loop's plots.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopPlots {
    /// The loop's name.
    pub name: String,
    /// The latest trial, as predicted from those before it.
    pub forecast: Option<ResponsePlot>,
    /// The trials that the model was fitted to.
    pub fits: Vec<ResponsePlot>,
    /// By requested setting, the response to the common input.
    pub responses: Vec<ResponsePlot>,
    /// By requested setting, the response to a step; empty unless the setpoint differs between trials.
    pub steps: Vec<ResponsePlot>,
    /// By requested setting, the open loop's magnitude in decibels and its phase in degrees, against the frequency.
    pub bode: Vec<[Band; 2]>,
}

pub(super) fn summarize_lanes(values: [f32; LANES]) -> Interval {
    summarize_samples(&values.map(f64::from))
}

impl CascadeModel {
    fn plot_response(response: &Response, experiment: &Experiment, index: usize) -> ResponsePlot {
        let get_time = |sample: usize| response.first_time + response.period * sample as f64;
        let to_points = |values: Vec<f64>| {
            values.into_iter().enumerate().map(|(sample, value)| [get_time(sample), value]).collect()
        };
        let collect_members = |index, signal| {
            (0..LANES)
                .map(|member| response.get_samples(index, signal, member).collect())
                .collect::<Vec<Vec<f64>>>()
        };
        let summarize = |members: Vec<Vec<f64>>| -> Band {
            (0..members[0].len())
                .map(|sample| {
                    (
                        get_time(sample),
                        summarize_samples(&members.iter().map(|own| own[sample]).collect::<Vec<_>>()),
                    )
                })
                .collect()
        };
        let setpoint = match index.checked_sub(1) {
            None => response.resample(&experiment.setpoint),
            Some(outer) => summarize(collect_members(outer, Signal::Command))
                .iter()
                .map(|(_, value)| value.estimate)
                .collect(),
        };
        ResponsePlot {
            trial: None,
            setpoint: to_points(setpoint),
            measured: Vec::new(),
            predicted: summarize(collect_members(index, Signal::Feedback)),
        }
    }

    fn plot_recording(&self, recording: &Recording, index: usize) -> ResponsePlot {
        let Recording { experiment, trial_index, .. } = recording;
        let gains: Vec<_> = experiment.loops.iter().map(|record| record.gains).collect();
        let response = self.model.simulate(&self.build_input(recording).scenario, &gains, PLOT_SAMPLES);
        let plot = Self::plot_response(&response, experiment, index);
        let to_points = |values: &[f64]| {
            plot.predicted
                .iter()
                .zip(response.resample(values))
                .map(|((time, _), value)| [*time, value])
                .collect()
        };
        ResponsePlot {
            trial: Some(trial_index + 1),
            setpoint: to_points(experiment.get_setpoint(index)),
            measured: to_points(&experiment.loops[index].feedback),
            ..plot
        }
    }

    /// A step of the outermost setpoint, of a size that the trials had.
    pub(super) fn simulate_step(&self, setting: &[f64]) -> (Response, Experiment) {
        let common = &self.common.recording.experiment;
        let count = ((STEP_RADIANS / common.estimate_frequency(0)) as usize)
            .clamp(3 * MIN_SAMPLES, 4 * common.setpoint.len());
        let compute_mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let (level, size) = (compute_mean(&common.setpoint), 0.25 * self.measure_step_size(0));
        let build_record = |record: &LoopRecord| LoopRecord {
            feedback: vec![compute_mean(&record.feedback); count],
            ..record.clone()
        };
        let mut loops: Vec<LoopRecord> = common.loops.iter().map(build_record).collect();
        loops[0].feedback.fill(level);
        // The first third lets the integrator settle.
        let setpoint = (0..count).map(|index| level + size * f64::from(3 * index >= count)).collect();
        let experiment = Experiment { setpoint, loops, ..common.clone() };
        let scenario = self.model.build_step_scenario(&experiment);
        (self.model.simulate(&scenario, &self.compute_gains(setting), PLOT_SAMPLES), experiment)
    }

    /// The latest trace, as the model of those before it predicts it; one plot for each loop.
    pub(super) fn get_forecasts(&self, problem: &Problem) -> &[ResponsePlot] {
        self.forecasts.get_or_init(|| {
            let Some((latest, earlier)) = self.recordings.split_last() else { return Vec::new() };
            let preferred: Vec<usize> =
                self.fitted.iter().map(|&index| self.recordings[index].trial_index).collect();
            let blind = Self::fit(
                self.loops.clone(),
                Vec::new(),
                earlier.to_vec(),
                &preferred,
                problem.drift,
                problem.seed,
            );
            blind
                .iter()
                .flat_map(|blind| (0..self.loops.len()).map(|index| blind.plot_recording(latest, index)))
                .collect()
        })
    }

    fn plot_loop(&self, problem: &Problem, index: usize, settings: &[Vec<f64>]) -> LoopPlots {
        let plot_common = |setting: &Vec<f64>| {
            let response =
                self.model.simulate(&self.common.scenario, &self.compute_gains(setting), PLOT_SAMPLES);
            Self::plot_response(&response, &self.common.recording.experiment, index)
        };
        let plot_step = |setting: &Vec<f64>| {
            let (response, experiment) = self.simulate_step(setting);
            Self::plot_response(&response, &experiment, index)
        };
        let plot_bode = |setting: &Vec<f64>| {
            let points = self.model.compute_bode(&self.compute_gains(setting), index);
            [false, true].map(|is_phase| {
                points
                    .iter()
                    .map(|point| {
                        (
                            point.frequency,
                            summarize_lanes(if is_phase { point.phase } else { point.magnitude }),
                        )
                    })
                    .collect()
            })
        };
        LoopPlots {
            name: self.loops[index].name.clone(),
            forecast: self.get_forecasts(problem).get(index).cloned(),
            fits: self
                .fitted
                .iter()
                .map(|&fitted| self.plot_recording(&self.recordings[fitted], index))
                .collect(),
            responses: settings.iter().map(plot_common).collect(),
            steps: settings.iter().filter(|_| self.has_varying_input && index == 0).map(plot_step).collect(),
            bode: settings.iter().map(plot_bode).collect(),
        }
    }
}

impl LoopPosterior {
    /// The plots of each loop that has a trace, in the first situation that has results.
    pub(crate) fn plot_loops(&self, problem: &Problem, settings: &[Vec<f64>]) -> Vec<LoopPlots> {
        let cascades = self.situations.iter().take(1).flat_map(|model| model.cascades.iter().flatten());
        cascades
            .flat_map(|cascade| {
                (0..cascade.loops.len()).map(|index| cascade.plot_loop(problem, index, settings))
            })
            .collect()
    }
}
