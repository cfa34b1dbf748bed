//! What the traces of the declared loops say about the measurements. `docs/method.md` explains it.

mod cascade;
mod correction;
mod plots;
mod predictor;
mod record;
mod report;

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use retrim_control::LANES;
use retrim_trace::{MeasurementSpec, Take};

use self::cascade::{CascadeModel, Recording};
pub use self::plots::{Band, LoopPlots, ResponsePlot};
use self::predictor::{Comparison, Simulation, Source};
pub(crate) use self::predictor::{Forecast, Predictor, from_coordinate, to_coordinate};
pub(crate) use self::record::PredictedGain;
pub use self::report::*;
use crate::statistics::{TAIL, compute_quantile};
use crate::{Direction, History, Interval, Loop, Observation, Problem, Trial};

/// The trials that correct the model: this many of the latest, and this many of the best. Under `drift`, fewer.
const LATEST_TRIALS: usize = 20;
const BEST_TRIALS: usize = 4;
const LATEST_TRIALS_UNDER_DRIFT: usize = 6;
/// A goal whose errors vary by more than this, as a logarithm, is not predicted.
const MAX_ERROR_SIZE: f64 = 0.35;
/// All members share the model's structure, so however well they agree, a gain margin is uncertain by this factor.
const MARGIN_ERROR: f64 = 1.1;
/// The name of the tracking error that stands in for a goal which no simulated trace gives.
const SURROGATE: &str = "=";

/// The cascades and the measurements of one situation.
pub(crate) struct SituationModel {
    situation: usize,
    /// By cascade of the problem; `None` without a usable trace.
    cascades: Vec<Option<Arc<CascadeModel>>>,
    /// The goals, the limited measurements, and all others that are simulated.
    pub predictors: Vec<Predictor>,
    /// The indices of the trials that it rests on, oldest first.
    pub trial_indices: Vec<usize>,
    has_poor_record: bool,
    /// By trial index, where inputs vary, the result as it would have been on the common input.
    adjusted_results: HashMap<usize, Observation>,
}

/// The posterior of a problem's loops.
pub(crate) struct LoopPosterior {
    /// Of the situations that have results.
    situations: Vec<SituationModel>,
}

/// The mean of the goals' logarithms in a trial that succeeded; more is better.
pub(crate) fn measure_merit(problem: &Problem, result: &Observation) -> Option<f64> {
    // The inverse hyperbolic sine is a logarithm that also orders 0 and negative values.
    let terms = problem
        .goals()
        .map(|(index, goal)| Some(goal.weight * goal.goal?.sign() * libm::asinh(1e9 * result.get(index)?)));
    result
        .succeeded()
        .then_some(terms.sum::<Option<f64>>()? / problem.goals().map(|(_, goal)| goal.weight).sum::<f64>())
}

fn fit_cascade(
    problem: &Problem,
    members: &[&Loop],
    trials: &[(usize, &Trial)],
    best: &[usize],
) -> Option<CascadeModel> {
    let loops: Vec<Loop> = members.iter().map(|&own| own.clone()).collect();
    let recordings = trials.iter().filter_map(|&(index, trial)| Recording::extract(&loops, index, trial));
    let mut specs: Vec<MeasurementSpec> = problem.loops.list_specs(members).cloned().collect();
    let is_traced = |name: &String| {
        problem
            .loops
            .list_cascades()
            .iter()
            .any(|cascade| problem.loops.list_specs(cascade).any(|spec| spec.name == *name))
    };
    if problem.goals().any(|(_, goal)| !is_traced(&goal.name)) {
        let Loop { feedback, setpoint, wrap, .. } = &loops[0];
        specs.push(MeasurementSpec {
            setpoint: Some(setpoint.clone()),
            wrap: *wrap,
            ..MeasurementSpec::new(SURROGATE, feedback, Take::Rms)
        });
    }
    let recordings = recordings.filter(|recording| recording.experiment.is_valid()).collect();
    CascadeModel::fit(loops, specs, recordings, best, problem.drift, problem.seed)
}

/// A trial's setting on its own input, or on the common one if it has no trace.
fn simulate_trial(cascade: &Arc<CascadeModel>, trial_index: usize, trial: &Trial) -> Simulation {
    let recording = cascade.recordings.iter().find(|own| own.trial_index == trial_index);
    Simulation {
        cascade: cascade.clone(),
        values: match recording {
            Some(recording) => {
                Arc::new(cascade.measure(&cascade.build_input(recording), &trial.setting, LANES))
            }
            None => cascade.predict(&trial.setting, LANES),
        },
        excerpt_values: recording
            .filter(|own| own.capture.is_excerpt)
            .map(|own| cascade.measure_recording(own)),
    }
}

impl SituationModel {
    /// `trials` are those of the situation that have results, with their indices.
    fn fit<'a>(problem: &Problem, situation: usize, mut trials: Vec<(usize, &'a Trial)>) -> Self {
        let mut ranked: Vec<(f64, usize)> = trials
            .iter()
            .filter_map(|&(index, trial)| Some((measure_merit(problem, trial.result()?)?, index)))
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let best: Vec<usize> = ranked.iter().take(BEST_TRIALS).map(|&(_, index)| index).collect();
        let latest_count = if problem.drift { LATEST_TRIALS_UNDER_DRIFT } else { LATEST_TRIALS };
        let (first, first_latest) = (trials[0].0, trials[trials.len().saturating_sub(latest_count)].0);
        trials.retain(|(index, _)| {
            *index >= first_latest || !problem.drift && (*index == first || best.contains(index))
        });
        let cascades: Vec<Option<Arc<CascadeModel>>> = problem
            .loops
            .list_cascades()
            .par_iter()
            .map(|members| fit_cascade(problem, members, &trials, &best).map(Arc::new))
            .collect();
        let explained: Vec<&Arc<CascadeModel>> = cascades
            .iter()
            .flatten()
            .filter(|cascade| cascade.assess_fit() == LoopState::Identified)
            .collect();
        let compare_trial = |&(trial_index, trial): &(usize, &'a Trial)| {
            let simulations = explained.iter().map(|cascade| simulate_trial(cascade, trial_index, trial));
            Comparison { trial_index, trial, simulations: simulations.collect() }
        };
        let comparisons: Vec<Comparison> = trials.par_iter().map(compare_trial).collect();
        let find_sources = |name: &str| -> Vec<Source> {
            let locate = |&cascade: &&Arc<CascadeModel>| {
                Some(Source {
                    spec_index: cascade.specs.iter().position(|spec| spec.name == name)?,
                    cascade: cascade.clone(),
                })
            };
            explained.iter().filter_map(locate).collect()
        };
        let fit_predictor = |index: usize| {
            let measurement = &problem.measurements[index];
            let mut sources = find_sources(&measurement.name);
            let is_simulated = !sources.is_empty();
            let is_of_other_cascade =
                problem.loops.list_cascades().iter().any(|cascade| {
                    problem.loops.list_specs(cascade).any(|spec| spec.name == measurement.name)
                });
            if !is_of_other_cascade && measurement.goal == Some(Direction::Min) {
                sources = find_sources(SURROGATE);
            }
            let is_needed = is_simulated || measurement.goal.is_some() || measurement.is_limited();
            Predictor::fit(problem, index, sources, is_simulated, &comparisons).filter(|_| is_needed)
        };
        let predictors: Vec<Predictor> = if explained.is_empty() {
            Vec::new()
        } else {
            (0..problem.measurements.len()).into_par_iter().filter_map(fit_predictor).collect()
        };
        let find_result = |index: usize| trials.iter().find(|(own, _)| *own == index)?.1.result();
        let mut adjusted_results = HashMap::new();
        for predictor in &predictors {
            for (index, value, result) in predictor
                .adjusted_values
                .iter()
                .filter_map(|&(index, value)| Some((index, value, find_result(index)?)))
            {
                let adjusted: &mut Observation =
                    adjusted_results.entry(index).or_insert_with(|| result.clone());
                adjusted.measurements.get_mut(predictor.index).into_iter().for_each(|own| *own = Some(value));
            }
        }
        let has_poor_record = record::has_poor_record(&trials, |index| {
            measure_merit(problem, adjusted_results.get(&index).or(find_result(index))?)
        });
        let trial_indices = trials.iter().map(|&(index, _)| index).collect();
        Self { situation, cascades, predictors, trial_indices, has_poor_record, adjusted_results }
    }

    /// The cascades whose traces the model explains.
    fn list_identified(&self) -> impl Iterator<Item = &Arc<CascadeModel>> {
        self.cascades.iter().flatten().filter(|cascade| cascade.assess_fit() == LoopState::Identified)
    }

    /// Whether it has predicted the goals well enough to decide. Otherwise it only gives prior means.
    fn is_trusted(&self) -> bool {
        let goals = || self.predictors.iter().filter(|predictor| predictor.measurement.goal.is_some());
        let is_accurate = |predictor: &Predictor| predictor.get_error_size() < MAX_ERROR_SIZE;
        !self.has_poor_record
            && self.list_identified().next().is_some()
            && goals().any(is_accurate)
            && goals().filter(|goal| goal.is_simulated).all(is_accurate)
    }

    /// Each identified loop, with the gain margin that all but one member of its ensemble have.
    pub fn list_gain_margins(&self, setting: &[f64]) -> impl Iterator<Item = (&Loop, f64)> {
        let summarize = |mut gains: [f32; LANES]| {
            gains.sort_by(f32::total_cmp);
            f64::from(gains[1].min(gains[LANES / 2] / MARGIN_ERROR as f32))
        };
        let cascades = self
            .list_identified()
            .map(|cascade| (cascade, cascade.compute_margins(setting)))
            .collect::<Vec<_>>();
        cascades.into_iter().flat_map(move |(cascade, margins)| {
            cascade.loops.iter().zip(margins).map(move |(own, margins)| (own, summarize(margins.gain)))
        })
    }

    /// By identified cascade, its loops and the indices of the trials that it has traces of.
    pub fn list_traced_trials(&self) -> impl Iterator<Item = (&[Loop], Vec<usize>)> {
        self.list_identified().map(|cascade| {
            (&cascade.loops[..], cascade.recordings.iter().map(|own| own.trial_index).collect())
        })
    }

    pub fn has_varying_input(&self) -> bool {
        self.list_identified().any(|cascade| cascade.has_varying_input)
    }
}

impl LoopPosterior {
    /// `None` if the problem has no loops, or no trial has signals.
    pub fn fit(problem: &Problem, history: &History) -> Option<Self> {
        if problem.loops.declared.is_empty() || history.done().all(|(_, result)| result.captures.is_empty()) {
            return None;
        }
        let fit_situation = |situation: usize| {
            let is_own = |trial: &Trial| {
                trial.result().is_some() && (problem.situations == 1 || trial.situation == situation)
            };
            let trials: Vec<(usize, &Trial)> =
                history.trials().iter().enumerate().filter(|(_, trial)| is_own(trial)).collect();
            (!trials.is_empty()).then(|| SituationModel::fit(problem, situation, trials))
        };
        Some(Self { situations: (0..problem.situations).filter_map(fit_situation).collect() })
    }

    pub fn get_adjusted_result(&self, trial_index: usize) -> Option<&Observation> {
        self.situations
            .iter()
            .filter(|own| own.is_trusted())
            .find_map(|own| own.adjusted_results.get(&trial_index))
    }

    fn list_situations(&self, situation: Option<usize>) -> impl Iterator<Item = &SituationModel> {
        self.situations.iter().filter(move |own| situation.is_none_or(|index| index == own.situation))
    }

    /// The models of one situation, or with `None` of all, if each has predicted well enough to decide.
    pub fn select_trusted(&self, situation: Option<usize>) -> Option<Vec<&SituationModel>> {
        let selected: Vec<&SituationModel> = self.list_situations(situation).collect();
        (!selected.is_empty() && selected.iter().all(|own| own.is_trusted())).then_some(selected)
    }

    /// The predictor of a measurement that a situation's model simulates.
    pub fn find_predictor(&self, index: usize, situation: Option<usize>) -> Option<&Predictor> {
        self.list_situations(situation)
            .flat_map(|own| &own.predictors)
            .find(|own| own.index == index && own.is_simulated)
    }

    /// The mean of a simulated measurement at a setting, if the model is trusted.
    pub fn estimate_measurement(
        &self,
        index: usize,
        setting: &[f64],
        situation: Option<usize>,
    ) -> Option<Interval> {
        let sample_situation = |own: &&SituationModel| {
            Some(self.find_predictor(index, Some(own.situation))?.sample_means(setting))
        };
        let samples: Vec<Vec<f64>> =
            self.select_trusted(situation)?.iter().map(sample_situation).collect::<Option<_>>()?;
        let means: Vec<f64> = (0..samples[0].len())
            .map(|draw| samples.iter().map(|own| own[draw]).sum::<f64>() / samples.len() as f64)
            .collect();
        Some(summarize_samples(&means))
    }
}

/// The median, with the central 90% of the samples.
fn summarize_samples(samples: &[f64]) -> Interval {
    let [low, estimate, high] = [TAIL, 0.5, 1.0 - TAIL].map(|share| compute_quantile(samples, share));
    Interval { estimate, low, high }
}
