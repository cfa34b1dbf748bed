//! What the measurements show that the user should hear of.

use super::kernel::GpInput;
use super::{MeasurementModels, Normal, Regression};
use crate::model::LANES;
use crate::model::layout::Point;
use crate::statistics::{compute_quantile, normal_below};
use crate::{Finding, Measurement};

/// A declared measurement is reported as missing after this many results without it, or after a success.
const MISSING_AFTER: usize = 3;
/// A parameter was changed widely once its values span this share of its range.
const WIDE_SPAN: f32 = 0.25;
/// The fewest values that show that nothing has an effect: if they are all equal, and otherwise.
const MIN_VALUE_COUNTS: [usize; 2] = [6, 10];
/// An effect of less than this share of a measurement's distance from its aim is negligible.
const NEGLIGIBLE_SHARE: f32 = 0.15;

/// The ensemble's mean of a function of a difference's mean, its variance and the noise's variance.
fn average_ensemble(
    regression: &Regression,
    differences: &[Normal],
    compute: impl Fn(f32, f32, f32) -> f32,
) -> f32 {
    let members = (0..differences.len() * LANES).map(|member| (member / LANES, member % LANES));
    let sum: f32 = members
        .map(|(block, lane)| {
            let Normal { mean, variance } = differences[block];
            compute(mean.0[lane], variance.0[lane], regression.compute_noise(block, 0.0.into()).0[lane])
        })
        .sum();
    sum / (differences.len() * LANES) as f32
}

impl MeasurementModels<'_> {
    /// `recommended` has its situation.
    pub fn collect_findings(&self, recommended: &Point) -> Vec<Finding> {
        let problem = &self.models.layout.problem;
        let regressions = self.fit_regressions((0..problem.measurements.len()).collect());
        let is_due = self.rows.len() >= MISSING_AFTER || self.rows.iter().any(|row| row.result.succeeded());
        let is_missing = |&index: &usize| {
            is_due
                && problem.measurements[index].is_declared()
                && self.rows.iter().all(|row| row.result.get(index).is_none())
        };
        let mut findings: Vec<Finding> = (0..regressions.len())
            .filter(is_missing)
            .map(|measurement| Finding::NeverTold { measurement })
            .collect();
        let fitted: Vec<(usize, &Regression)> = regressions
            .into_iter()
            .enumerate()
            .filter_map(|(index, regression)| Some((index, regression?)))
            .collect();
        match self.check_any_effect(&fitted) {
            Some(finding) => findings.push(finding),
            None => findings.extend(
                fitted.iter().filter_map(|&(index, regression)| self.check_follows(index, regression)),
            ),
        }
        if problem.drift {
            findings.extend(
                fitted
                    .iter()
                    .filter_map(|&(index, regression)| self.check_movement(index, regression, recommended)),
            );
        }
        findings
    }

    /// The parameters that were changed widely in the trials that report a measurement, each with a pair of points
    /// that span its values and differ in it alone.
    fn find_changed_parameters(&self, index: usize) -> Vec<(usize, Point, Point)> {
        let layout = &self.models.layout;
        let get_points =
            || self.rows.iter().filter(|row| row.result.get(index).is_some()).map(|row| &row.point);
        let numbers = layout.axes.iter().enumerate().filter_map(|(axis_index, axis)| {
            let order = |a: &&Point, b: &&Point| a.units[axis_index].total_cmp(&b.units[axis_index]);
            let (low, high) = (get_points().min_by(order)?, get_points().max_by(order)?.units[axis_index]);
            let mut raised = low.clone();
            raised.units[axis_index] = high;
            (high - low.units[axis_index] >= WIDE_SPAN).then(|| (axis.parameter, low.clone(), raised))
        });
        let levels = layout.categories.iter().enumerate().filter_map(|(category_index, category)| {
            let (first, mut other) = (get_points().next()?, get_points().next()?.clone());
            let mut levels = get_points().map(|point| point.levels[category_index]);
            other.levels[category_index] = levels.find(|&level| level != first.levels[category_index])?;
            Some((category.parameter?, first.clone(), other))
        });
        numbers.chain(levels).collect()
    }

    /// The size of a negligible effect, on the measurement's scale.
    fn get_negligible_effect(&self, index: usize, regression: &Regression) -> f32 {
        let Some((low, high)) = self.models.layout.problem.measurements[index].aim else { return 0.0 };
        let values: Vec<f64> = regression.samples.iter().map(|sample| sample.value.into()).collect();
        NEGLIGIBLE_SHARE
            * (compute_quantile(&values, 0.5) as f32 - regression.scale.transform(f64::midpoint(low, high)))
                .abs()
    }

    /// Whether no setting moves the measurement by more than its noise or a negligible amount.
    fn is_unresponsive(&self, index: usize, regression: &Regression) -> bool {
        let values = regression.samples.iter().map(|sample| sample.value);
        let span = values.clone().fold(f32::MIN, f32::max) - values.fold(f32::MAX, f32::min);
        regression.samples.len() >= MIN_VALUE_COUNTS[usize::from(span > 0.0)]
            && (span <= self.get_negligible_effect(index, regression)
                || regression.get_response_probability() < 0.3)
    }

    fn check_any_effect(&self, fitted: &[(usize, &Regression)]) -> Option<Finding> {
        // Trials that all time out have the same duration for a good reason.
        let measurements = &self.models.layout.problem.measurements;
        let (index, _) =
            fitted.iter().find(|(index, _)| measurements[*index].name != Measurement::DURATION)?;
        let parameters: Vec<usize> =
            self.find_changed_parameters(*index).into_iter().map(|(parameter, ..)| parameter).collect();
        let has_one_ending = self.rows.iter().all(|row| row.result.ending == self.rows[0].result.ending);
        let is_inert = has_one_ending
            && fitted.iter().all(|&(index, regression)| self.is_unresponsive(index, regression));
        (is_inert && !parameters.is_empty()).then_some(Finding::NoEffect { parameters, measurement: None })
    }

    fn check_follows(&self, index: usize, regression: &Regression) -> Option<Finding> {
        let (follows, negligible) = (
            &self.models.layout.problem.measurements[index].follows,
            self.get_negligible_effect(index, regression),
        );
        let has_no_effect = |(parameter, low, high): &(usize, Point, Point)| {
            let is_negligible = || {
                let differences =
                    regression.compute_difference(&regression.predict(high), &regression.predict(low));
                let is_small = |mean: f32, variance, noise: f32| {
                    f32::from(mean * mean + variance < 2.0 * noise + negligible * negligible)
                };
                regression.samples.len() >= MIN_VALUE_COUNTS[1]
                    && average_ensemble(regression, &differences, is_small) > 0.9
            };
            follows.contains(parameter) && (self.is_unresponsive(index, regression) || is_negligible())
        };
        let parameters: Vec<usize> = self
            .find_changed_parameters(index)
            .into_iter()
            .filter(has_no_effect)
            .map(|(parameter, ..)| parameter)
            .collect();
        (!parameters.is_empty()).then_some(Finding::NoEffect { parameters, measurement: Some(index) })
    }

    /// Whether its value at the recommended setting has moved by more than its noise, with 97.5% probability.
    fn check_movement(&self, index: usize, regression: &Regression, recommended: &Point) -> Option<Finding> {
        let (now, first) = (regression.predict(recommended), &regression.samples.first()?.input);
        let then =
            regression.predict_input(GpInput { age: first.age, epoch: first.epoch, ..now.input.clone() });
        let differences = regression.compute_difference(&now, &then);
        let exceeds_noise = |mean: f32, variance: f32, noise: f32| {
            normal_below(((mean.abs() - noise.sqrt()) / variance.sqrt()).into()) as f32
        };
        let get_value = |values: &[Normal]| {
            regression.scale.invert(average_ensemble(regression, values, |mean, _, _| mean).into())
        };
        (average_ensemble(regression, &differences, exceeds_noise) > 0.975).then(|| Finding::Moved {
            measurement: index,
            since: self.rows[0].number,
            by: get_value(&now.values) - get_value(&then.values),
        })
    }
}
