//! Parameters, their values and their grids.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};
use serde_untagged::UntaggedEnumVisitor;

/// A parameter's value as users see it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    /// On or off.
    Switch(bool),
    /// A whole number.
    Integer(i64),
    /// A real number.
    Real(f64),
    /// One of a list of names.
    Choice(String),
}

/// The derived one would try each kind in turn, which takes a third of the time of opening a large study.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .bool(|on| Ok(Self::Switch(on)))
            .i64(|whole| Ok(Self::Integer(whole)))
            .u64(|whole| Ok(i64::try_from(whole).map_or(Self::Real(whole as f64), Self::Integer)))
            .f64(|real| Ok(Self::Real(real)))
            .string(|name| Ok(Self::Choice(name.into())))
            .deserialize(deserializer)
    }
}

impl Value {
    /// The value as a number, unless it is a name.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Switch(on) => Some(f64::from(on)),
            Self::Integer(whole) => Some(whole as f64),
            Self::Real(real) => Some(real),
            Self::Choice(_) => None,
        }
    }
}

/// A real always has a point and never an exponent, so that it is read back as a real everywhere.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Switch(on) => on.to_string(),
            Self::Integer(whole) => whole.to_string(),
            Self::Real(real) if real.fract() == 0.0 => format!("{real:.1}"),
            Self::Real(real) => real.to_string(),
            Self::Choice(name) => name.clone(),
        })
    }
}

/// The values that a parameter may take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Domain {
    /// Numbers in a range.
    Number {
        /// The lowest value.
        low: f64,
        /// The highest value.
        high: f64,
        /// Whether only whole numbers are allowed.
        integer: bool,
        /// Values are the start plus a multiple of this.
        step: Option<f64>,
        /// Whether ratios matter rather than differences; then `low` is positive.
        log: bool,
    },
    /// False or true.
    Switch,
    /// One of these names.
    Choice(Vec<String>),
}

/// The user's guess at where a better value lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hint {
    /// Above the start.
    Up,
    /// Below the start.
    Down,
    /// Leave it at the start.
    Fixed,
}

/// A value that is not of its parameter's type.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{given}` is not a value of `{name}`, which takes {wanted}")]
pub struct ValueError {
    name: String,
    given: String,
    wanted: String,
}

/// One thing to tune.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// The value that the robot has now, coded as in a [`Setting`](crate::Setting).
    pub start: f64,
    /// Its possible values.
    pub domain: Domain,
    /// Where to look first.
    pub hint: Option<Hint>,
    /// How far, in its own units, a trial may be from the start or from a trial that kept its limits and did not crash.
    pub max_step: Option<f64>,
}

impl Parameter {
    /// A real parameter on a linear scale.
    pub fn real(name: impl Into<String>, start: f64, low: f64, high: f64) -> Self {
        let domain = Domain::Number { low, high, integer: false, step: None, log: false };
        Self { name: name.into(), start, domain, hint: None, max_step: None }
    }

    /// `real`, `integer`, `switch` or `choice`.
    pub fn type_name(&self) -> &'static str {
        match self.domain {
            Domain::Number { integer: false, .. } => "real",
            Domain::Number { integer: true, .. } => "integer",
            Domain::Switch => "switch",
            Domain::Choice(_) => "choice",
        }
    }

    /// The lowest and highest code.
    pub fn bounds(&self) -> (f64, f64) {
        match self.domain {
            Domain::Number { low, high, .. } => (low, high),
            _ => (0.0, self.levels().unwrap_or(1).saturating_sub(1) as f64),
        }
    }

    /// The number of values of a switch or a choice.
    pub fn levels(&self) -> Option<usize> {
        match &self.domain {
            Domain::Number { .. } => None,
            Domain::Switch => Some(2),
            Domain::Choice(names) => Some(names.len()),
        }
    }

    /// Whether tuners must leave it at its start.
    pub fn is_fixed(&self) -> bool {
        let (low, high) = self.bounds();
        self.hint == Some(Hint::Fixed) || low >= high
    }

    /// The distance between neighbouring values, unless it is a real with no `step`.
    pub fn grain(&self) -> Option<f64> {
        match self.domain {
            Domain::Number { step, integer, .. } => step.or(integer.then_some(1.0)),
            _ => Some(1.0),
        }
    }

    /// Where a code lies in the range, from 0 to 1 on the parameter's scale.
    pub fn to_unit(&self, code: f64) -> f64 {
        let (low, high) = self.bounds();
        match self.domain {
            _ if low >= high => 0.5 + (code - low) / low.abs().max(code.abs()).max(1e-300),
            Domain::Number { log: true, .. } => libm::log(code.max(low * 1e-9) / low) / libm::log(high / low),
            _ => (code - low) / (high - low),
        }
    }

    /// The inverse of [`Parameter::to_unit`], unrounded.
    pub fn at_unit(&self, unit: f64) -> f64 {
        let (low, high) = self.bounds();
        match self.domain {
            Domain::Number { log: true, .. } => low * libm::pow(high / low, unit),
            _ => low + unit * (high - low),
        }
    }

    /// The allowed code nearest to `code`. A real keeps digits down to a thousandth of its range.
    pub fn round(&self, code: f64) -> f64 {
        self.round_within(code, self.bounds()).unwrap_or(self.start)
    }

    /// The same within narrower bounds, if they hold any allowed code.
    pub(crate) fn round_within(&self, code: f64, (low, high): (f64, f64)) -> Option<f64> {
        if self.is_fixed() || code.is_nan() {
            return (low..=high).contains(&self.start).then_some(self.start);
        }
        let code = code.max(low).min(high);
        let (origin, grain) = match self.grain() {
            Some(grain) => (self.start, grain),
            None if code == self.start || code == self.bounds().0 || code == self.bounds().1 => {
                return (low <= high).then_some(code);
            }
            None => (0.0, self.finest_digit(code)),
        };
        let nearest = ((code - origin) / grain).round();
        [nearest, nearest - 1.0, nearest + 1.0]
            .into_iter()
            .map(|steps| tidy_sum(origin, steps * grain))
            .find(|code| (low..=high).contains(code))
    }

    fn finest_digit(&self, code: f64) -> f64 {
        let (low, high) = self.bounds();
        let span = match self.domain {
            Domain::Number { log: true, .. } => (high - low).min(code * 10.0),
            _ => high - low,
        };
        let finest = (span / 1000.0).min(self.max_step.map_or(f64::INFINITY, |step| step / 10.0));
        libm::exp10(libm::log10(finest).floor())
    }

    /// The value that a code stands for.
    pub fn value(&self, code: f64) -> Value {
        match &self.domain {
            Domain::Number { integer: true, .. } => Value::Integer(code.round() as i64),
            Domain::Number { .. } => Value::Real(code),
            Domain::Switch => Value::Switch(code >= 0.5),
            Domain::Choice(names) => Value::Choice(names.get(code as usize).cloned().unwrap_or_default()),
        }
    }

    /// The code of a value of this parameter's type, in range or not.
    pub fn code(&self, value: &Value) -> Result<f64, ValueError> {
        let code = match (&self.domain, value) {
            (Domain::Number { integer, .. }, Value::Integer(_) | Value::Real(_)) => {
                value.number().filter(|number| number.is_finite() && (!integer || number.fract() == 0.0))
            }
            (Domain::Switch, _) => value.number().filter(|&number| number == 0.0 || number == 1.0),
            (Domain::Choice(names), _) => {
                let given = value.to_string();
                let exact = names.iter().position(|name| *name == given);
                let loose = || names.iter().position(|name| name.eq_ignore_ascii_case(&given));
                exact.or_else(loose).map(|index| index as f64)
            }
            (Domain::Number { .. }, _) => None,
        };
        code.ok_or_else(|| ValueError {
            name: self.name.clone(),
            given: value.to_string(),
            wanted: match &self.domain {
                Domain::Number { integer: true, .. } => "whole numbers".into(),
                Domain::Number { .. } => "finite numbers, with a point for decimals".into(),
                Domain::Switch => "true or false".into(),
                Domain::Choice(names) => format!("one of {}", names.join(", ")),
            },
        })
    }

    /// The value that a person typed.
    pub fn parse(&self, text: &str) -> Result<Value, ValueError> {
        let text = text.trim();
        let value = match (&self.domain, text.to_lowercase().as_str()) {
            (Domain::Switch, "true" | "yes" | "on") => Value::Switch(true),
            (Domain::Switch, "false" | "no" | "off") => Value::Switch(false),
            (Domain::Choice(_), _) => Value::Choice(text.into()),
            _ => text.parse().map_or_else(|_| Value::Choice(text.into()), Value::Real),
        };
        Ok(self.value(self.code(&value)?))
    }
}

/// `a + b` without binary dust such as 0.30000000000000004.
pub(crate) fn tidy_sum(a: f64, b: f64) -> f64 {
    let size = a.abs().max(b.abs());
    let digits = 13.0 - libm::log10(size).ceil();
    if b == 0.0 || !(0.0..300.0).contains(&digits) {
        return a + b;
    }
    let scale = libm::exp10(digits);
    // Adding zero turns -0 into 0.
    ((a + b) * scale).round() / scale + 0.0
}
