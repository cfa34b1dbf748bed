//! A problem's parameters as the models see them.

use serde::{Deserialize, Serialize};

use super::gates::Aim;
use super::stages::Structure;
use crate::{Hint, Problem, Setting};

/// The peak is looked for at most this many ranges outside a range.
const FARTHEST: f32 = 2.0;

/// A number, scaled so that its range is 0 to 1.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub parameter: usize,
    pub start: f32,
    /// 1 for the hint `up`, -1 for `down`, else 0.
    pub lean: f32,
    /// Whether it is fixed, and was so in every trial.
    pub fixed: bool,
    /// Whether a measurement `follows` it.
    pub is_followed: bool,
    /// The range, stretched over the values that were flown outside it.
    pub span: (f32, f32),
    /// The places that may be flown today.
    pub allowed: (f32, f32),
}

/// A switch, a choice, or the situation.
#[derive(Clone, Debug)]
pub(crate) struct Category {
    /// None for the situation.
    pub parameter: Option<usize>,
    /// A trial may also have the level one past these, which stands for any that is no longer offered.
    pub levels: usize,
    pub start: usize,
    pub lean: f32,
    pub fixed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub problem: Problem,
    pub axes: Vec<Axis>,
    /// The situation, if there are several, is last.
    pub categories: Vec<Category>,
    /// The aims of the measurements that the robot has reported.
    pub aims: Vec<Aim>,
    /// The indices of the reported measurements that have a `min` or a `max`.
    pub limited: Vec<usize>,
    /// The structure of the mission, once a trial has reported its behaviors.
    pub stages: Option<Structure>,
    pub has_priors: bool,
}

/// A setting in the layout's terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub units: Vec<f32>,
    /// By category. Without the situation's, the point stands for the average over situations.
    pub levels: Vec<usize>,
}

impl Point {
    /// Along the numbers alone.
    pub fn squared_distance(&self, other: &Self) -> f32 {
        self.units.iter().zip(&other.units).map(|(a, b)| (a - b) * (a - b)).sum()
    }

    /// The squared distance, in which each differing level counts 1.
    pub fn compute_mixed_distance(&self, other: &Self) -> f32 {
        self.squared_distance(other)
            + self.levels.iter().zip(&other.levels).filter(|(a, b)| a != b).count() as f32
    }
}

impl Layout {
    pub fn new(problem: Problem) -> Self {
        let (mut axes, mut categories) = (Vec::new(), Vec::new());
        for (index, parameter) in problem.space.parameters.iter().enumerate() {
            let fixed = parameter.is_fixed();
            let lean = match parameter.hint {
                Some(Hint::Up) => 1.0,
                Some(Hint::Down) => -1.0,
                _ => 0.0,
            };
            match parameter.levels() {
                None => {
                    let start = parameter.to_unit(parameter.start) as f32;
                    let allowed = if fixed { (start, start) } else { (0.0, 1.0) };
                    let is_followed =
                        problem.measurements.iter().any(|measurement| measurement.follows.contains(&index));
                    axes.push(Axis {
                        parameter: index,
                        start,
                        lean,
                        fixed,
                        is_followed,
                        span: (0.0, 1.0),
                        allowed,
                    })
                }
                Some(levels) => {
                    let start = parameter.start as usize;
                    categories.push(Category { parameter: Some(index), levels, start, lean, fixed })
                }
            }
        }
        if problem.situations > 1 {
            categories.push(Category {
                parameter: None,
                levels: problem.situations,
                start: 0,
                lean: 0.0,
                fixed: false,
            });
        }
        Self {
            problem,
            axes,
            categories,
            aims: Vec::new(),
            limited: Vec::new(),
            stages: None,
            has_priors: false,
        }
    }

    /// The layout of the problem's first `parameters` alone.
    pub fn of_first(problem: &Problem, parameters: usize) -> Self {
        let mut problem = problem.clone();
        problem.space.parameters.truncate(parameters);
        Self::new(problem)
    }

    /// Makes room for a setting that was flown before a range was narrowed or a parameter fixed, since the peak
    /// may lie there.
    pub fn admit(&mut self, setting: &[f64]) {
        let point = self.point(setting, None);
        for (axis, unit) in self.axes.iter_mut().zip(point.units) {
            let unit = unit.clamp(-FARTHEST, 1.0 + FARTHEST);
            axis.fixed &= unit == axis.start;
            axis.span = (axis.span.0.min(unit), axis.span.1.max(unit));
        }
        for (category, level) in self.categories.iter_mut().zip(point.levels) {
            category.fixed &= level == category.start;
        }
    }

    /// The indices of the measurements that decisions depend on. One may occur twice.
    pub fn list_modelled(&self) -> impl Iterator<Item = usize> {
        let aimed = self.aims.iter().map(|aim| aim.measurement);
        aimed.chain(self.limited.iter().copied()).chain(self.problem.goals().map(|(index, _)| index))
    }

    /// The number of parameters that may be changed, at least 1.
    pub fn free(&self) -> usize {
        let parameters = self.axes.iter().map(|axis| axis.parameter);
        let parameters = parameters.chain(self.categories.iter().filter_map(|category| category.parameter));
        parameters.filter(|&index| !self.problem.space.parameters[index].is_fixed()).count().max(1)
    }

    /// Parameters that a short setting lacks are at their start.
    pub fn point(&self, setting: &[f64], situation: Option<usize>) -> Point {
        let parameters = &self.problem.space.parameters;
        let code = |index: usize| setting.get(index).copied().unwrap_or(parameters[index].start);
        // Trials from before a range was narrowed lie outside it; the limit only keeps the arithmetic finite.
        let unit = |axis: &Axis| parameters[axis.parameter].to_unit(code(axis.parameter)).clamp(-50.0, 50.0);
        let level = |category: &Category| {
            let level = category.parameter.map(|index| code(index) as usize).or(situation)?;
            Some(level.min(category.levels))
        };
        Point {
            units: self.axes.iter().map(|axis| unit(axis) as f32).collect(),
            levels: self.categories.iter().filter_map(level).collect(),
        }
    }

    /// The unrounded setting at a point.
    pub fn setting(&self, point: &Point) -> Setting {
        let mut setting = self.problem.space.start();
        for (axis, &unit) in self.axes.iter().zip(&point.units).filter(|(axis, unit)| **unit != axis.start) {
            setting[axis.parameter] = self.problem.space.parameters[axis.parameter].at_unit(unit.into());
        }
        for (category, &level) in self.categories.iter().zip(&point.levels) {
            if let Some(index) = category.parameter {
                setting[index] = level as f64;
            }
        }
        setting
    }
}
