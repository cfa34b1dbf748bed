//! Comparisons of a signal with a number, for `when`, `crash_when` and `success_when`.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// In `when`, the name of the seconds since the first sample.
pub(crate) const TIME: &str = "time";

/// A test of one signal: `armed`, `/scan.ranges[*] < 0.1` or `abs(tilt) > 0.5`.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    text: String,
    signal: String,
    is_absolute: bool,
    operator: Operator,
    threshold: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    NotEqual,
    Less,
    Greater,
}

/// The two-character operators come first, since they contain the others.
const OPERATORS: [(&str, Operator); 6] = [
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("==", Operator::Equal),
    ("!=", Operator::NotEqual),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

impl Condition {
    /// Parses one condition, or several that are joined by `and`.
    pub fn parse_conjunction(text: &str) -> Result<Vec<Self>, Error> {
        text.split(" and ").flat_map(|part| part.split("&&")).map(str::parse).collect()
    }

    /// The name of the tested signal.
    pub fn signal(&self) -> &str {
        &self.signal
    }

    /// Whether `value` passes the test. NaN never does.
    pub fn is_met_by(&self, value: f64) -> bool {
        let value = if self.is_absolute { value.abs() } else { value };
        match self.operator {
            Operator::LessOrEqual => value <= self.threshold,
            Operator::GreaterOrEqual => value >= self.threshold,
            Operator::Equal => value == self.threshold,
            Operator::NotEqual => value != self.threshold && !value.is_nan(),
            Operator::Less => value < self.threshold,
            Operator::Greater => value > self.threshold,
        }
    }

    /// Whether it tests the seconds since the first sample, and not a signal.
    pub fn is_on_time(&self) -> bool {
        self.get_time_threshold().is_some()
    }

    /// The threshold in seconds, if this tests `time`.
    pub(crate) fn get_time_threshold(&self) -> Option<f64> {
        self.signal.eq_ignore_ascii_case(TIME).then_some(self.threshold)
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let split = OPERATORS.iter().find_map(|(sign, operator)| Some((text.split_once(sign)?, *operator)));
        let ((left, right), operator) = split.unwrap_or(((text, "0"), Operator::NotEqual));
        let threshold = match right.trim().to_lowercase().as_str() {
            "true" => Some(1.0),
            "false" => Some(0.0),
            number => number.parse().ok().filter(|threshold: &f64| threshold.is_finite()),
        };
        let argument = left.trim().strip_prefix("abs(").and_then(|rest| rest.strip_suffix(')'));
        let signal = argument.unwrap_or(left).trim();
        let is_name = !signal.is_empty()
            && !signal.contains(['<', '>', '=', '!', '|'])
            && !signal.starts_with("not ")
            && !signal.contains(" or ");
        match threshold {
            Some(threshold) if is_name => Ok(Self {
                text: text.into(),
                signal: signal.into(),
                is_absolute: argument.is_some(),
                operator,
                threshold,
            }),
            _ => Err(Error::InvalidCondition(text.into())),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
