//! The numbers that a user sets in a controller.

use std::f64::consts::TAU;

/// What a number means to a PID controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Multiplies the error.
    P,
    /// Multiplies the error's integral.
    I,
    /// Multiplies the derivative.
    D,
    /// The integral time of the standard form: I = P / Ti.
    Ti,
    /// The derivative time of the standard form: D = P Td.
    Td,
    /// Multiplies P, I and D.
    Scale,
    /// A constant, or a factor on the setpoint or on its rate; which of them is identified.
    Feedforward,
    /// A constant that is added to the command.
    Gravity,
    /// Multiplies the setpoint's rate.
    Velocity,
    /// Multiplies the setpoint's acceleration.
    Acceleration,
    /// Multiplies the sign of the setpoint's rate.
    Friction,
    /// The time constant of the derivative's filter.
    DFilter,
    /// The cutoff frequency of that filter, in hertz; 0 means no filter.
    DCutoff,
    /// The largest command.
    Limit,
    /// The factor on the setpoint in the P term.
    SetpointWeight,
}

impl Role {
    /// Every role, with its key in a study file.
    pub const ALL: [(&str, Self); 15] = [
        ("p", Self::P),
        ("i", Self::I),
        ("d", Self::D),
        ("ti", Self::Ti),
        ("td", Self::Td),
        ("scale", Self::Scale),
        ("feedforward", Self::Feedforward),
        ("gravity", Self::Gravity),
        ("velocity", Self::Velocity),
        ("acceleration", Self::Acceleration),
        ("friction", Self::Friction),
        ("d_filter", Self::DFilter),
        ("d_cutoff", Self::DCutoff),
        ("limit", Self::Limit),
        ("setpoint_weight", Self::SetpointWeight),
    ];

    /// Whether it acts on the setpoint alone, and so cannot make a loop unstable.
    pub fn is_feedforward(self) -> bool {
        use Role::*;
        matches!(self, Feedforward | Gravity | Velocity | Acceleration | Friction | SetpointWeight)
    }
}

/// A controller in the parallel form, in the user's units. Each field is explained under [`Role`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Gains {
    pub p: f64,
    pub i: f64,
    pub d: f64,
    pub feedforward: f64,
    pub gravity: f64,
    pub velocity: f64,
    pub acceleration: f64,
    pub friction: f64,
    /// Those that are `None` are identified.
    pub filter_time: Option<f64>,
    pub limit: Option<f64>,
    pub setpoint_weight: Option<f64>,
}

impl Gains {
    /// Converts any form to the parallel one. A role that is not listed is absent from the controller.
    pub fn from_roles(values: &[(Role, f64)]) -> Self {
        let find = |role| values.iter().find(|(own, _)| *own == role).map(|&(_, value)| value);
        let get = |role| find(role).unwrap_or(0.0);
        let invert = |value: f64| if value > 0.0 { 1.0 / value } else { 0.0 };
        let (scale, p) = (find(Role::Scale).unwrap_or(1.0), get(Role::P));
        Self {
            p: scale * p,
            i: scale * (get(Role::I) + p * invert(get(Role::Ti))),
            d: scale * (get(Role::D) + p * get(Role::Td)),
            feedforward: get(Role::Feedforward),
            gravity: get(Role::Gravity),
            velocity: get(Role::Velocity),
            acceleration: get(Role::Acceleration),
            friction: get(Role::Friction),
            filter_time: find(Role::DFilter).or(find(Role::DCutoff).map(|hertz| invert(TAU * hertz))),
            limit: find(Role::Limit).map(f64::abs),
            setpoint_weight: find(Role::SetpointWeight),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn standard_form_converts_to_parallel_form() {
        let gains =
            Gains::from_roles(&[(Role::P, 4.0), (Role::Ti, 2.0), (Role::Td, 0.25), (Role::Scale, 0.5)]);
        assert_eq!([gains.p, gains.i, gains.d], [2.0, 1.0, 0.5]);
        assert_eq!(Gains::from_roles(&[(Role::P, 4.0), (Role::Ti, 0.0)]).i, 0.0);
    }
}
