//! A robot that is running, and can say what it allows.

use super::Drafted;
use crate::Value;

/// What a first study takes from a running robot.
pub struct Live<'a> {
    /// The study's `[robot]`, in place of one with a trial script.
    pub robot: &'a str,
    /// What the robot allows at an address, if it says.
    pub allowed: &'a dyn Fn(&str) -> Option<Allowed>,
}

/// The values that a robot takes for a number.
#[derive(Clone, Copy, Debug)]
pub struct Allowed {
    /// The lowest and the highest.
    pub range: [f64; 2],
    /// The distance between neighbours.
    pub step: Option<f64>,
}

impl Allowed {
    /// A declared range says what the robot takes, not what is safe, so it only ever narrows the guess.
    pub(super) fn narrow(self, parameter: &mut Drafted) {
        let ([least, most], start) = (self.range, parameter.place.value.number().unwrap_or_default());
        let Some((low, high)) = parameter.range.as_mut().filter(|_| (least..=most).contains(&start)) else {
            return;
        };
        let is_whole = matches!(low, Value::Integer(_));
        let value = |number: f64| if is_whole { Value::Integer(number as i64) } else { Value::Real(number) };
        let (step, number) = (self.step.unwrap_or(0.0), |value: &Value| value.number().unwrap_or_default());
        *low = value(number(low).min(start - step).max(least));
        *high = value(number(high).max(start + step).min(most));
        parameter.log &= number(low) > 0.0;
        parameter.notes.push(format!("The robot takes {least:?} to {most:?}."));
        if step > f64::from(is_whole) {
            (parameter.step, parameter.log) = (Some(value(step)), false);
            parameter.max_step =
                parameter.max_step.as_ref().map(|max_step| value(number(max_step).max(step)));
        }
    }
}
