//! Axes: their ranges, ticks and positions.

/// One axis of a plot. By default it is linear and covers the data.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// What it measures, with the unit.
    pub label: String,
    range: Option<(f64, f64)>,
    log: bool,
    whole: bool,
    names: Vec<String>,
}

impl Axis {
    /// A linear axis that covers the data.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), range: None, log: false, whole: false, names: Vec::new() }
    }

    /// Fixes the two ends.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: Some((low, high)), ..self }
    }

    /// Makes it logarithmic; values of 0 or less are then left out.
    pub fn log(self) -> Self {
        Self { log: true, ..self }
    }

    /// Keeps the ticks to whole numbers.
    pub fn whole(self) -> Self {
        Self { whole: true, ..self }
    }

    /// Labels the positions 0, 1, 2... with these names.
    pub fn categories(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        Self { range: Some((-0.5, names.len() as f64 - 0.5)), names, ..self }
    }

    /// Settles the range around `values`, with about `tick_count` ticks. A `tight` range has no margin.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>, tick_count: f64, tight: bool) -> Scale {
        let warp = |value: f64| if self.log { value.log10() } else { value };
        let cover = |values: &mut dyn Iterator<Item = f64>| {
            let usable =
                values.filter(|value| value.abs() < 1e300).map(warp).filter(|value| value.is_finite());
            usable.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        let fixed = self.range.and_then(|(low, high)| cover(&mut [low, high].into_iter()));
        let (low, high) = fixed.or_else(|| cover(&mut { values })).unwrap_or((0.0, 1.0));
        let margin = if high - low <= (1e-12 * high.abs()).max(1e-300) {
            if high.abs() < 1e-200 { 1.0 } else { 0.1 * high.abs() }
        } else if fixed.is_some() || tight {
            0.0
        } else {
            0.04 * (high - low)
        };
        let mut scale = Scale { low: low - margin, high: high + margin, log: self.log, ticks: Vec::new() };
        scale.ticks = self.ticks(scale.low, scale.high, tick_count.max(3.5));
        scale.ticks.retain(|(value, _)| warp(*value).is_finite());
        scale
    }

    fn ticks(&self, low: f64, high: f64, count: f64) -> Vec<(f64, String)> {
        if !self.names.is_empty() {
            return self.names.iter().enumerate().map(|(at, name)| (at as f64, name.clone())).collect();
        }
        if !self.log {
            return even_ticks(low, high, count, self.whole);
        }
        if high - low < 1.0 {
            return even_ticks(10f64.powf(low), 10f64.powf(high), count, self.whole);
        }
        let multiples: &[f64] = if (high - low) * 3.0 <= count + 2.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        (low.floor() as i32..=high.ceil() as i32)
            .step_by(((high - low) / count).ceil() as usize)
            .flat_map(|power| multiples.iter().map(move |multiple| (multiple * 10f64.powi(power), power)))
            .filter(|(value, _)| (low - 1e-9..=high + 1e-9).contains(&value.log10()))
            .map(|(value, power)| (value, tick_label(value, power)))
            .collect()
    }
}

/// Ticks at multiples of 1, 2 or 5 times a power of ten.
fn even_ticks(low: f64, high: f64, count: f64, whole: bool) -> Vec<(f64, String)> {
    let rough = ((high - low) / count).max(if whole { 1.0 } else { 1e-305 });
    let mut power = rough.log10().floor() as i32;
    let multiple = [1.0, 2.0, 5.0].into_iter().find(|multiple| multiple * 1.3 * 10f64.powi(power) >= rough);
    power += i32::from(multiple.is_none());
    let step = multiple.unwrap_or(1.0) * 10f64.powi(power);
    ((low / step - 1e-6).ceil() as i64..=(high / step + 1e-6).floor() as i64)
        .take(50)
        .map(|index| (index as f64 * step, tick_label(index as f64 * step, power)))
        .collect()
}

/// `value` down to the digit of ten to the `power`.
fn tick_label(value: f64, power: i32) -> String {
    let text = if value == 0.0 {
        "0".to_owned()
    } else if (-5..=5).contains(&power) {
        format!("{value:.*}", (-power).max(0) as usize)
    } else {
        format!("{value:.*e}", ((value.abs().log10() + 1e-9).floor() as i32 - power).max(0) as usize)
    };
    text.replace('-', "−")
}

/// An axis fitted to its data.
pub(super) struct Scale {
    low: f64,
    high: f64,
    log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    pub fn span(&self) -> f64 {
        self.high - self.low
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high end.
    pub fn share(&self, value: f64) -> f64 {
        ((if self.log { value.log10() } else { value }) - self.low) / self.span()
    }
}
