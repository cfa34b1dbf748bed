//! One measurement in one situation: its simulated value, corrected by the real trials.

use std::sync::Arc;

use retrim_control::LANES;
use retrim_trace::Take;

use super::cascade::{CascadeModel, SimulatedValue, SimulatedValues};
use super::correction::{Correction, ErrorForecast, Kernel, Position, Residual};
use crate::statistics::{compute_quantile, normal_below};
use crate::{Domain, Ending, Loop, Measurement, Parameter, Problem, Trial};

/// A gain's coordinate is logarithmic from this share of its linear range on.
const GAIN_FLOOR_SHARE: f64 = 0.03;
/// The length scale of the errors: in logarithms of gains, and in ranges of other parameters.
const GAIN_LENGTH: f64 = 1.5;
const OTHER_LENGTH: f64 = 0.5;
/// The typical sizes of the errors, on the measurement's scale: if it is simulated, and if it is not.
const SIMULATED_KERNEL: Kernel = Kernel { level: 0.1, amplitude: 0.03, other_amplitude: 0.0, noise: 0.015 };
const UNSIMULATED_KERNEL: Kernel = Kernel { level: 10.0, amplitude: 0.5, other_amplitude: 0.0, noise: 0.05 };
/// The typical error grows by this multiple of the traces' misfit.
const MISFIT_SLOPE: f64 = 0.5;
/// A value's noise grows by this share of its distance from the limit, or behind the best goal value.
const NOISE_SLOPE: f64 = 0.05;

/// The coordinate in which a gain is searched: its logarithm, or for one that may be 0, linear at first.
pub(crate) fn to_coordinate(parameter: &Parameter, value: f64) -> f64 {
    libm::asinh(value / get_gain_floor(parameter))
}

pub(crate) fn from_coordinate(parameter: &Parameter, coordinate: f64) -> f64 {
    libm::sinh(coordinate) * get_gain_floor(parameter)
}

fn get_gain_floor(parameter: &Parameter) -> f64 {
    let (low, high) = parameter.bounds();
    let floor = match parameter.domain {
        Domain::Number { log: true, .. } => 0.1 * low,
        _ if parameter.start == 0.0 => GAIN_FLOOR_SHARE * (high - low),
        _ => (GAIN_FLOOR_SHARE * (high - low)).min(parameter.start.abs()),
    };
    floor.max(1e-30)
}

/// Where a measurement's simulated value comes from: a spec of a cascade.
#[derive(Clone)]
pub(super) struct Source {
    pub cascade: Arc<CascadeModel>,
    pub spec_index: usize,
}

pub(crate) struct Predictor {
    pub index: usize,
    pub measurement: Measurement,
    /// Their mean on the scale is the prior mean. Without any, it is 0.
    sources: Vec<Source>,
    /// Whether the sources simulate this very measurement, and not a tracking error that stands in for it.
    pub is_simulated: bool,
    /// The scale is z = asinh((value - centre) / width).
    centre: f64,
    width: f64,
    /// Each parameter that it may depend on, and whether that is a gain of its sources.
    parameters: Vec<(usize, Parameter, bool)>,
    correction: Correction,
    /// If the trials had different inputs, each one's index with the value that it would have had on the common input.
    pub(super) adjusted_values: Vec<(usize, f64)>,
}

/// A measurement at one setting.
#[derive(Clone)]
pub(crate) struct Forecast {
    /// By member, on the scale.
    pub values: Vec<f64>,
    is_unfinished: Vec<bool>,
    error: ErrorForecast,
}

/// The centre and the width of a measurement's scale, given the values that trials had.
fn choose_scale(measurement: &Measurement, source: Option<&Source>, values: &[f64]) -> (f64, f64) {
    let typical = compute_quantile(&values.iter().map(|value| value.abs()).collect::<Vec<_>>(), 0.5);
    let limit = measurement.max.or(measurement.min);
    // A level of the feedback itself, such as its highest value, is measured in steps from its limit.
    let level_size =
        source.and_then(|Source { cascade, spec_index }| {
            let spec = &cascade.specs[*spec_index];
            let is_level = spec.setpoint.is_none()
                && matches!(
                    spec.take,
                    Take::First | Take::Last | Take::Min | Take::Max | Take::Mean | Take::MaxAbs
                );
            Some(cascade.measure_step_size(
                cascade.loops.iter().position(|own| own.feedback == spec.from && is_level)?,
            ))
        });
    let (centre, width) = match (level_size, limit, measurement.goal) {
        (Some(size), ..) => (limit.unwrap_or(values[0]), 0.3 * size),
        (None, Some(limit), None) if limit != 0.0 => (0.0, 0.5 * limit.abs()),
        _ if values.iter().all(|&value| value > 0.0)
            && source
                .is_none_or(|source| source.cascade.specs[source.spec_index].take != Take::Overshoot) =>
        {
            (0.0, 0.03 * typical)
        }
        _ => (0.0, 0.5 * typical.max(limit.unwrap_or(0.0).abs())),
    };
    (centre, if width > 0.0 { width } else { 0.1 })
}

/// One cascade's simulation of a trial.
pub(super) struct Simulation {
    pub cascade: Arc<CascadeModel>,
    pub values: Arc<SimulatedValues>,
    /// If only an excerpt of the trace was kept, the real values in that excerpt.
    pub excerpt_values: Option<Vec<SimulatedValue>>,
}

/// A trial, with each cascade's simulation of its own input.
pub(super) struct Comparison<'a> {
    pub trial_index: usize,
    pub trial: &'a Trial,
    pub simulations: Vec<Simulation>,
}

impl Predictor {
    /// `None` if no trial has reported the measurement.
    pub(super) fn fit(
        problem: &Problem,
        index: usize,
        sources: Vec<Source>,
        is_simulated: bool,
        comparisons: &[Comparison],
    ) -> Option<Self> {
        let measurement = problem.measurements[index].clone();
        let find_simulation = |comparison: &Comparison, Source { cascade, spec_index }: &Source| {
            let own = comparison.simulations.iter().find(|own| Arc::ptr_eq(&own.cascade, cascade))?;
            Some((
                own.values[*spec_index].clone(),
                own.excerpt_values.as_ref().map(|real| real[*spec_index].value),
            ))
        };
        let get_value = |comparison: &Comparison| {
            let excerpt = sources
                .first()
                .filter(|_| is_simulated)
                .and_then(|source| find_simulation(comparison, source)?.1);
            excerpt.unwrap_or(comparison.trial.result()?.get(index))
        };
        let rows: Vec<(&Comparison, f64)> =
            comparisons.iter().filter_map(|row| Some((row, get_value(row)?))).collect();
        let values: Vec<f64> = rows.iter().map(|(_, value)| *value).collect();
        values.first()?;
        let (centre, width) = choose_scale(&measurement, sources.first().filter(|_| is_simulated), &values);
        let is_gain_of =
            |loops: &[Loop], index| loops.iter().flat_map(Loop::list_parameters).any(|(_, own)| own == index);
        let describe_parameter = |(index, parameter): (usize, &Parameter)| {
            let is_gain = is_gain_of(&problem.loops.declared, index);
            let is_own =
                sources.is_empty() || sources.iter().any(|source| is_gain_of(&source.cascade.loops, index));
            (is_own || !is_gain).then(|| (index, parameter.clone(), is_gain))
        };
        let parameters = problem.space.parameters.iter().enumerate().filter_map(describe_parameter).collect();
        let misfit = sources.iter().map(|source| source.cascade.get_misfit()).fold(0.0, f64::max);
        let kernel = match (is_simulated, sources.is_empty()) {
            (true, _) => {
                // A limit's scale is finer than a logarithm.
                let factor = if measurement.goal.is_some() { 1.0 } else { 2.0 };
                let Kernel { amplitude, noise, .. } = SIMULATED_KERNEL;
                Kernel {
                    amplitude: factor * (amplitude + MISFIT_SLOPE * misfit),
                    noise: factor * noise,
                    ..SIMULATED_KERNEL
                }
            }
            (false, false) => Kernel { amplitude: 0.5 * UNSIMULATED_KERNEL.amplitude, ..UNSIMULATED_KERNEL },
            (false, true) => UNSIMULATED_KERNEL,
        };
        let correction = Correction::fit(kernel, &[])?;
        let mut predictor = Self {
            index,
            measurement,
            sources: sources.clone(),
            is_simulated,
            centre,
            width,
            parameters,
            correction,
            adjusted_values: Vec::new(),
        };
        let anchor = match predictor.measurement.goal {
            Some(goal) => {
                goal.sign() * values.iter().map(|value| goal.sign() * value).fold(f64::MIN, f64::max)
            }
            None => predictor
                .measurement
                .max
                .or(predictor.measurement.min)
                .unwrap_or(compute_quantile(&values, 0.5)),
        };
        // An excerpt is the liveliest part of its log, so its value is shifted to the level of the whole common input.
        let reference = sources.first().and_then(|source| {
            rows.iter().find(|(row, _)| row.trial_index == source.cascade.common.recording.trial_index)
        });
        let shift = reference
            .and_then(|(row, value)| {
                Some(predictor.transform(row.trial.result()?.get(index)?) - predictor.transform(*value))
            })
            .unwrap_or(0.0);
        let build_residual = |&(comparison, value): &(&Comparison, f64)| {
            let simulations: Vec<_> = sources
                .iter()
                .map(|source| Some(find_simulation(comparison, source)?.0))
                .collect::<Option<_>>()?;
            let z = predictor.transform(value);
            let is_crash = comparison.trial.result()?.ending == Ending::Crash;
            let simulated: Vec<f64> = (0..LANES)
                .map(|member| {
                    predictor.combine_sources(simulations.iter().map(|members| members[member])).unwrap_or(z)
                })
                .collect();
            Some(Residual {
                position: predictor.locate(&comparison.trial.setting),
                errors: std::array::from_fn(|member| z + shift - simulated[member]),
                extra_noise: (NOISE_SLOPE * (z - predictor.transform(anchor))).powi(2)
                    + 0.1 * f64::from(is_crash),
            })
        };
        let residuals: Vec<Residual> = rows.iter().map(build_residual).collect::<Option<_>>()?;
        if sources.iter().any(|source| source.cascade.has_varying_input) {
            let adjust = |((row, _), residual): (&(&Comparison, f64), &Residual)| {
                let simulated = predictor.transform(predictor.simulate_value(&row.trial.setting)?);
                Some((row.trial_index, predictor.invert(simulated + residual.errors[0])))
            };
            predictor.adjusted_values = rows.iter().zip(&residuals).filter_map(adjust).collect();
        }
        predictor.correction = Correction::fit(kernel, &residuals)?;
        Some(predictor)
    }

    pub fn transform(&self, value: f64) -> f64 {
        libm::asinh(((value - self.centre) / self.width).clamp(-1e30, 1e30))
    }

    pub fn invert(&self, z: f64) -> f64 {
        self.centre + self.width * libm::sinh(z.clamp(-200.0, 200.0))
    }

    /// The prior mean on the scale; `None` if a simulated trace gave no value.
    fn combine_sources(&self, simulated: impl Iterator<Item = SimulatedValue>) -> Option<f64> {
        let transform =
            |value: f64| if self.is_simulated { self.transform(value) } else { libm::log(value.max(1e-30)) };
        Some(
            simulated.map(|own| own.value.map(transform)).sum::<Option<f64>>()?
                / self.sources.len().max(1) as f64,
        )
    }

    fn locate(&self, setting: &[f64]) -> Position {
        let select = |is_gain: bool| self.parameters.iter().filter(move |(.., own)| *own == is_gain);
        Position {
            gains: select(true)
                .map(|(index, parameter, _)| to_coordinate(parameter, setting[*index]) / GAIN_LENGTH)
                .collect(),
            others: select(false)
                .map(|(index, parameter, _)| parameter.to_unit(setting[*index]) / OTHER_LENGTH)
                .collect(),
        }
    }

    /// The first member's simulated value on the common input, uncorrected.
    pub fn simulate_value(&self, setting: &[f64]) -> Option<f64> {
        let Source { cascade, spec_index } = self.sources.first().filter(|_| self.is_simulated)?;
        cascade.predict(setting, 1)[*spec_index][0].value
    }

    /// The forecast of the first `member_count` members.
    pub fn predict(&self, setting: &[f64], member_count: usize) -> Forecast {
        let simulations: Vec<_> = self
            .sources
            .iter()
            .map(|source| (source.cascade.predict(setting, member_count), source.spec_index))
            .collect();
        let get_member =
            |member: usize| simulations.iter().map(move |(values, spec_index)| values[*spec_index][member]);
        let error = self.correction.predict(self.locate(setting));
        let known: Vec<Option<f64>> =
            (0..member_count).map(|member| self.combine_sources(get_member(member))).collect();
        // A trace that gives no value counts as unfinished, and as the worst of the others.
        let sign = self.measurement.goal.map_or(-1.0, |goal| goal.sign());
        let worst =
            known.iter().flatten().map(|z| sign * z).reduce(f64::min).map_or(-sign * 10.0, |z| sign * z);
        Forecast {
            values: known.iter().zip(error.means).map(|(z, error)| z.unwrap_or(worst) + error).collect(),
            is_unfinished: (0..member_count)
                .map(|member| known[member].is_none() || get_member(member).any(|own| own.is_unfinished))
                .collect(),
            error,
        }
    }

    /// The probability that a trial keeps this measurement's limits, and finishes it if it is a goal.
    pub fn compute_pass_probability(&self, forecast: &Forecast, member: usize) -> f64 {
        let Measurement { min, max, goal, .. } = self.measurement;
        let (z, deviation) = (
            forecast.values[member],
            (forecast.error.variance + self.correction.kernel.noise.powi(2)).sqrt(),
        );
        let compute_below = |limit: f64| normal_below((self.transform(limit) - z) / deviation);
        let is_unfinished = forecast.is_unfinished[member] && (max.is_some() || goal.is_some());
        (max.map_or(1.0, compute_below) - min.map_or(0.0, compute_below)) * f64::from(!is_unfinished)
    }

    /// The variance that the correction adds to a difference between two forecasts.
    pub fn compute_difference_variance(&self, a: &Forecast, b: &Forecast) -> f64 {
        self.correction.compute_difference_variance(&a.error, &b.error)
    }

    /// Equally probable values of the mean of a trial, in the measurement's unit.
    pub fn sample_means(&self, setting: &[f64]) -> Vec<f64> {
        let forecast = self.predict(setting, LANES);
        let deviation = (forecast.error.variance + self.correction.kernel.noise.powi(2)).sqrt();
        let deviates = (0..16).map(|rank| crate::statistics::normal_quantile((f64::from(rank) + 0.5) / 16.0));
        let is_magnitude = self.is_simulated
            && self.sources.iter().all(|source| source.cascade.specs[source.spec_index].take.is_magnitude());
        let values =
            deviates.flat_map(|deviate| forecast.values.iter().map(move |z| z + deviate * deviation));
        values.map(|z| self.invert(z).max(if is_magnitude { 0.0 } else { f64::MIN })).collect()
    }

    /// The size of the errors that remain after a change of level, on the scale.
    pub fn get_error_size(&self) -> f64 {
        self.correction.kernel.amplitude
    }
}
