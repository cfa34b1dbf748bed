//! The scale on which a measurement is modelled: z = (asinh((value - centre) / width) - origin) / spread.
//!
//! It is linear within `width` of the centre and logarithmic beyond. So one form covers differences, ratios, and
//! a miss that is accurate near its aim and wild far from it.

use crate::Measurement;
use crate::model::gates::Aim;
use crate::statistics::compute_quantile;

/// An aim's scale is linear up to this multiple of the typical miss.
const AIM_WIDTH: f64 = 2.0;
/// The typical noise of a measurement with an aim, in half-widths of that aim.
const AIM_NOISE: f64 = 0.3;
/// A limit's scale is logarithmic from this share of the limit on.
const LIMIT_WIDTH: f64 = 0.4;
/// Whole numbers below this are counts, whose scale is linear up to this multiple of the typical value.
const MAX_COUNT: f64 = 200.0;
const COUNT_WIDTH: f64 = 1.5;
/// The typical noise of a positive goal, as the logarithm of a ratio.
const RATIO_NOISE: f64 = 0.08;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    centre: f64,
    width: f64,
    origin: f64,
    spread: f64,
    /// The prior median of the noise's deviation, on this scale.
    pub(super) typical_noise: f32,
}

/// The median distance from `centre` of the values that differ from it; always positive.
fn compute_typical_distance(values: &[f64], centre: f64) -> f64 {
    let distances: Vec<f64> =
        values.iter().map(|value| (value - centre).abs()).filter(|&distance| distance > 0.0).collect();
    [compute_quantile(&distances, 0.5), centre.abs(), 1.0]
        .into_iter()
        .find(|&size| size > 1e-300)
        .unwrap_or(1.0)
}

impl Scale {
    /// A scale on which `values`, of which there is at least one, lie about 1 from its origin.
    pub(super) fn fit(measurement: &Measurement, aim: Option<&Aim>, values: &[f64]) -> Self {
        let [lowest, median, highest] = [0.0, 0.5, 1.0].map(|share| compute_quantile(values, share));
        let limit = measurement.max.or(measurement.min);
        let is_positive = lowest >= 0.0 && highest > 0.0;
        let is_count = is_positive && highest < MAX_COUNT && values.iter().all(|value| value.fract() == 0.0);
        let (centre, width, anchor) = match (measurement.goal, aim, limit) {
            (None, Some(aim), _) => {
                let miss = compute_typical_distance(values, aim.centre).max(2.0 * aim.half_width);
                (aim.centre, AIM_WIDTH * miss, aim.centre)
            }
            (None, _, Some(limit)) if lowest >= 0.0 && limit > 0.0 => (0.0, LIMIT_WIDTH * limit, limit),
            (None, _, Some(limit)) => (limit, compute_typical_distance(values, limit), limit),
            // The noise of a count grows as its root, between that of a linear and of a logarithmic scale.
            _ if is_count => (0.0, COUNT_WIDTH * compute_typical_distance(values, 0.0), median),
            // A scale of ratios cannot hold 0, so with zeros it is linear up to a share of the typical value.
            _ if is_positive && lowest == 0.0 => (0.0, 0.5 * compute_typical_distance(values, 0.0), median),
            _ if is_positive => (0.0, (0.1 * lowest).max(0.01 * median), median),
            _ => (median, 2.0 * compute_typical_distance(values, median), median),
        };
        let mut scale =
            Self { centre, width: width.max(1e-300), origin: 0.0, spread: 1.0, typical_noise: 0.2 };
        scale.origin = scale.warp(anchor);
        let distances: Vec<f64> = values.iter().map(|&value| scale.warp(value).abs()).collect();
        // A value that is itself the median says nothing about the spread.
        let count = distances.len() - usize::from(distances.len() > 1 && distances.contains(&0.0));
        let half_width =
            aim.filter(|_| measurement.goal.is_none()).map(|aim| scale.warp(aim.centre + aim.half_width));
        let spread =
            (1.25 * distances.iter().sum::<f64>() / count as f64).max(2.0 * half_width.unwrap_or(0.0));
        scale.spread = if spread > 1e-12 { spread } else { 0.3 };
        let noise = half_width
            .map(|half_width| AIM_NOISE * half_width)
            .or(scale.get_log_ratio().map(|_| RATIO_NOISE));
        scale.typical_noise = noise.map_or(0.2, |noise| (noise / scale.spread).clamp(0.01, 0.5) as f32);
        scale
    }

    fn warp(&self, value: f64) -> f64 {
        (libm::asinh(((value - self.centre) / self.width).clamp(-1e300, 1e300)) - self.origin) / self.spread
    }

    /// Maps a value to this scale.
    pub fn transform(&self, value: f64) -> f32 {
        self.warp(value).clamp(-1e3, 1e3) as f32
    }

    /// The inverse of [`Scale::transform`].
    pub fn invert(&self, z: f64) -> f64 {
        (self.centre + self.width * libm::sinh((self.origin + self.spread * z).clamp(-700.0, 700.0)))
            .clamp(-1e300, 1e300)
    }

    /// The logarithm of the ratio that a step of 1 stands for, if this is a scale of ratios.
    pub fn get_log_ratio(&self) -> Option<f64> {
        (self.centre == 0.0 && self.origin > 0.0).then_some(self.spread)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Direction;

    #[test]
    fn every_scale_is_monotonic_and_invertible() {
        let plain = Measurement::named("m");
        let goal = Measurement { goal: Some(Direction::Min), ..plain.clone() };
        let limited = Measurement { max: Some(0.25), ..plain.clone() };
        let aim = Aim {
            measurement: 0,
            centre: 0.1,
            half_width: 0.1,
            source: crate::model::gates::AimSource::Declared,
        };
        for values in [[0.0, 0.1, 40.0], [-3e6, 1e6, 2e6], [1000.0, 1000.1, 1000.2]] {
            for (measurement, aim) in [(&plain, None), (&plain, Some(&aim)), (&goal, None), (&limited, None)]
            {
                let scale = Scale::fit(measurement, aim, &values);
                assert!(values.is_sorted_by(|&a, &b| scale.transform(a) < scale.transform(b)), "{scale:?}");
                let compute_error = |value: f64| (scale.invert(scale.transform(value).into()) - value).abs();
                assert!(values.iter().all(|&value| compute_error(value) < 1e-5 * values[2]), "{scale:?}");
            }
        }
    }
}
