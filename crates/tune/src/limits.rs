//! The one place where ranges, grids, `max_step` and constraints are enforced, for every tuner.

use crate::parameter::tidy_sum;
use crate::{Ending, History, Observation, Parameter, Problem, Setting, Space, Value};

/// Older trials are not used as anchors, which bounds the time of a proposal.
const MAX_ANCHORS: usize = 1000;
/// A value is moved at most this many steps of its grid to meet a constraint.
const MAX_MENDING_STEPS: u32 = 100;

/// Why a person's own setting may not be flown.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Breach {
    #[error("{name} = {value} is outside its range, {low} to {high}; widen `range` to try it")]
    Range { name: String, value: Value, low: Value, high: Value },
    #[error(
        "{name} = {value} is not allowed by its `step` or `hint`; the nearest allowed value is {nearest}"
    )]
    Grid { name: String, value: Value, nearest: Value },
    #[error("the setting breaks the constraint `{0}`")]
    Constraint(String),
    #[error(
        "the setting is more than `max_step` from the start and from each trial that kept its limits and did not crash"
    )]
    Step,
}

/// The settings that may be flown after a given history.
pub struct Limits<'a> {
    space: &'a Space,
    start: Setting,
    /// Trials that kept their limits and did not crash; empty if no parameter has a `max_step`.
    anchors: Vec<&'a [f64]>,
}

fn reach(parameter: &Parameter, anchor: f64) -> (f64, f64) {
    let (low, high) = parameter.bounds();
    match parameter.max_step {
        Some(step) => (low.max(tidy_sum(anchor, -step)), high.min(tidy_sum(anchor, step))),
        None => (low, high),
    }
}

impl<'a> Limits<'a> {
    /// The limits that hold after `history`, where no measurement has a `min` or a `max`.
    pub fn new(space: &'a Space, history: &'a History) -> Self {
        Self::with_anchors(space, history, |_| true)
    }

    /// The limits that hold after `history`, in which `max_step` counts only from trials that kept every `min` and
    /// `max`. If the start breaks one, a trial that breaks it by less counts too, since the search could otherwise
    /// never get more than one step away.
    pub fn from_problem(problem: &'a Problem, history: &'a History) -> Self {
        let start = problem.space.start();
        let is_stepped = problem.space.parameters.iter().any(|parameter| parameter.max_step.is_some());
        let limited = problem
            .measurements
            .iter()
            .enumerate()
            .filter(|(_, measurement)| is_stepped && measurement.is_limited());
        let checks: Vec<_> = limited
            .map(|(index, measurement)| {
                let mut start_results =
                    history.done().filter(|(trial, _)| trial.setting == start).map(|(_, result)| result);
                let excesses: Vec<f64> = start_results
                    .clone()
                    .filter_map(|result| Some(measurement.compute_excess(result.get(index)?)))
                    .collect();
                let start_excess = excesses.iter().sum::<f64>() / excesses.len().max(1) as f64;
                // A start that fails before it yields the measurement is no safer than a trial that does the same.
                let allows_missing = excesses.is_empty() && start_results.next().is_some();
                move |result: &Observation| {
                    result
                        .get(index)
                        .map(|value| measurement.compute_excess(value))
                        .map_or(allows_missing, |excess| excess == 0.0 || excess < start_excess)
                }
            })
            .collect();
        Self::with_anchors(&problem.space, history, |result| checks.iter().all(|is_safe| is_safe(result)))
    }

    fn with_anchors(space: &'a Space, history: &'a History, is_safe: impl Fn(&Observation) -> bool) -> Self {
        let stepped = space.parameters.iter().any(|parameter| parameter.max_step.is_some());
        let safe =
            history.done().rev().filter(|(_, result)| result.ending != Ending::Crash && is_safe(result));
        let anchors = safe.take(if stepped { MAX_ANCHORS } else { 0 }).map(|(trial, _)| &trial.setting[..]);
        Self { space, start: space.start(), anchors: anchors.collect() }
    }

    /// An allowed setting near `wanted`.
    pub fn enforce(&self, wanted: &[f64]) -> Setting {
        let parameters = &self.space.parameters;
        let shortfall = |anchor: &[f64]| -> f64 {
            let gaps = parameters.iter().zip(anchor).zip(wanted).map(|((parameter, anchor), wanted)| {
                parameter.max_step.map_or(0.0, |step| ((wanted - anchor).abs() / step - 1.0).max(0.0))
            });
            gaps.map(|gap| gap * gap).sum()
        };
        let mut anchors: Vec<_> = self.all_anchors().map(|anchor| (shortfall(anchor), anchor)).collect();
        anchors.sort_by(|a, b| a.0.total_cmp(&b.0));
        let found = anchors.into_iter().find_map(|(_, anchor)| self.toward(anchor, wanted));
        found.unwrap_or_else(|| self.start.clone())
    }

    /// Whether a setting may be flown as it stands.
    pub fn check(&self, setting: &[f64]) -> Result<(), Breach> {
        for (parameter, &code) in self.space.parameters.iter().zip(setting) {
            let (name, value, (low, high)) =
                (parameter.name.clone(), parameter.value(code), parameter.bounds());
            if !(low..=high).contains(&code) {
                return Err(Breach::Range {
                    name,
                    value,
                    low: parameter.value(low),
                    high: parameter.value(high),
                });
            }
            if (parameter.grain().is_some() || parameter.is_fixed()) && parameter.round(code) != code {
                return Err(Breach::Grid { name, value, nearest: parameter.value(parameter.round(code)) });
            }
        }
        if let Some(broken) = self.space.constraints.iter().find(|constraint| !constraint.holds(setting)) {
            return Err(Breach::Constraint(broken.text.clone()));
        }
        let within = |anchor: &[f64]| {
            self.space.parameters.iter().zip(anchor).zip(setting).all(|((parameter, &anchor), code)| {
                let (low, high) = reach(parameter, anchor);
                (low..=high).contains(code)
            })
        };
        if self.all_anchors().any(within) { Ok(()) } else { Err(Breach::Step) }
    }

    fn all_anchors(&self) -> impl Iterator<Item = &[f64]> {
        [&self.start[..]].into_iter().chain(self.anchors.iter().copied())
    }

    /// Meets each broken constraint among values on grids by moving one of them. The way back to the anchor
    /// would seldom meet an equality such as `n == 2 * m` before its end.
    fn mended(&self, anchor: &[f64], mut setting: Setting) -> Option<Setting> {
        let parameters = &self.space.parameters;
        for constraint in &self.space.constraints {
            if constraint.holds(&setting) {
                continue;
            }
            let named = (0..parameters.len())
                .filter(|&index| constraint.names(index) && !parameters[index].is_fixed());
            let mut grids: Vec<(usize, f64)> =
                named.map(|index| Some((index, parameters[index].grain()?))).collect::<Option<_>>()?;
            // A value that was not asked to move gives way first.
            grids.sort_by_key(|&(index, _)| setting[index] != anchor[index]);
            let (index, code) = grids.into_iter().find_map(|(index, grain)| {
                let (parameter, mut tried) = (&parameters[index], setting.clone());
                let steps = (1..=MAX_MENDING_STEPS).flat_map(|steps| [f64::from(steps), -f64::from(steps)]);
                let mut codes = steps.filter_map(|steps| {
                    parameter.round_within(setting[index] + steps * grain, reach(parameter, anchor[index]))
                });
                let code = codes.find(|&code| {
                    tried[index] = code;
                    constraint.holds(&tried)
                });
                Some((index, code?))
            })?;
            setting[index] = code;
        }
        self.space.allows(&setting).then_some(setting)
    }

    /// The farthest allowed point found on the way from `anchor` to `wanted`.
    fn toward(&self, anchor: &[f64], wanted: &[f64]) -> Option<Setting> {
        let at = |fraction: f64| -> Option<Setting> {
            let codes = self.space.parameters.iter().zip(anchor).zip(wanted);
            codes
                .map(|((parameter, &anchor), &wanted)| {
                    let code = match parameter.levels() {
                        None if fraction < 1.0 => anchor + fraction * (wanted - anchor),
                        Some(_) if fraction < 0.5 => anchor,
                        _ => wanted,
                    };
                    parameter.round_within(code, reach(parameter, anchor))
                })
                .collect()
        };
        let whole = at(1.0).and_then(|setting| self.mended(anchor, setting));
        let at = |fraction| at(fraction).filter(|setting| self.space.allows(setting));
        whole.or_else(|| {
            let (mut best, mut allowed, mut refused) = (at(0.0)?, 0.0, 1.0);
            for _ in 0..8 {
                let middle = f64::midpoint(allowed, refused);
                match at(middle) {
                    Some(setting) => (best, allowed) = (setting, middle),
                    None => refused = middle,
                }
            }
            Some(best)
        })
    }
}
