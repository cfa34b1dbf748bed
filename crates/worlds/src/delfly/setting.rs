//! The constants of the world, and the presets.

use crate::WorldError;

/// The room, the vehicle and its camera.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Constants {
    /// The length of the wall with the window, m.
    pub(super) window_wall: f64,
    /// From that wall to the opposite one, m.
    pub(super) room_depth: f64,
    /// m/s.
    pub(super) speed: f64,
    /// The turn rate that full rudder aims at, rad/s.
    pub(super) yaw_gain: f64,
    /// The time constant of the turn rate, s.
    pub(super) yaw_lag: f64,
    /// The time constant with which the course follows the heading, s.
    pub(super) slip_lag: f64,
    /// Multiplies the mean disparity.
    pub(super) disparity_gain: f64,
    /// Added to the rudder before it is held within ±1.
    pub(super) rudder_bias: f64,
    /// m/s along the window wall.
    pub(super) wind: f64,
    /// The window's width and height, m.
    pub(super) window_size: f64,
    /// Horizontal, degrees.
    pub(super) field_of_view: f64,
}

enum Floor {
    Above(f64),
    AtLeast(f64),
}

/// A constant's name, field, and lower and upper limits.
type Rule = (&'static str, fn(&mut Constants) -> &mut f64, Floor, f64);

const RULES: [Rule; 11] = [
    // A flight starts at least 2 m from every wall.
    ("window_wall", |c| &mut c.window_wall, Floor::Above(4.0), 1000.0),
    ("room_depth", |c| &mut c.room_depth, Floor::Above(4.0), 1000.0),
    ("speed", |c| &mut c.speed, Floor::Above(0.0), 20.0),
    ("yaw_gain", |c| &mut c.yaw_gain, Floor::AtLeast(-1000.0), 1000.0),
    ("yaw_lag", |c| &mut c.yaw_lag, Floor::AtLeast(0.0), 1000.0),
    ("slip_lag", |c| &mut c.slip_lag, Floor::AtLeast(0.0), 1000.0),
    ("disparity_gain", |c| &mut c.disparity_gain, Floor::AtLeast(0.0), 1000.0),
    ("rudder_bias", |c| &mut c.rudder_bias, Floor::AtLeast(-2.0), 2.0),
    ("wind", |c| &mut c.wind, Floor::AtLeast(-20.0), 20.0),
    // The room is 3 m high.
    ("window_size", |c| &mut c.window_size, Floor::Above(0.0), 3.0),
    ("field_of_view", |c| &mut c.field_of_view, Floor::Above(0.0), 170.0),
];

const fn preset(yaw_gain: f64, speed: f64, window_wall: f64, room_depth: f64) -> Constants {
    Constants {
        window_wall,
        room_depth,
        speed,
        yaw_gain,
        yaw_lag: 1.7,
        slip_lag: 0.5,
        disparity_gain: 1.28,
        rudder_bias: 0.0,
        wind: 0.0,
        window_size: 0.8,
        field_of_view: 60.0,
    }
}

/// The thesis's environments. Its rudder limits of 0.065 and 0.26 rad are the yaw gains 1 and 6.
pub(crate) const PRESETS: [(&str, Constants); 7] = [
    ("delfly/baseline", preset(1.0, 0.5, 8.0, 8.0)),
    ("delfly/env1", preset(6.0, 0.5, 8.0, 8.0)),
    ("delfly/env2", preset(6.0, 0.5, 5.0, 5.0)),
    ("delfly/env3", preset(6.0, 0.5, 7.0, 5.0)),
    ("delfly/env4", preset(6.0, 1.0, 8.0, 8.0)),
    ("delfly/env5", preset(6.0, 0.5, 10.0, 10.0)),
    ("delfly/env6", preset(6.0, 0.5, 5.0, 7.0)),
];

impl Constants {
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        RULES.iter().map(|rule| rule.0)
    }

    pub(crate) fn named(mut self) -> impl Iterator<Item = (&'static str, f64)> {
        RULES.iter().map(move |(name, field, ..)| (*name, *field(&mut self)))
    }
}

/// All that decides a flight, but its seed.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub(crate) constants: Constants,
    pub(crate) parameters: Vec<f64>,
}

/// A place in a [`Setting`].
#[derive(Clone, Copy)]
pub(crate) enum Target {
    Parameter(usize),
    Constant(usize),
}

impl Target {
    pub(crate) fn check(self, name: &str, value: f64) -> Result<(), WorldError> {
        let wanted = match self {
            Self::Parameter(_) if value.is_finite() => return Ok(()),
            Self::Parameter(_) => "a finite number".into(),
            Self::Constant(index) => match RULES[index] {
                (.., Floor::Above(low), high) if low < value && value <= high => return Ok(()),
                (.., Floor::AtLeast(low), high) if low <= value && value <= high => return Ok(()),
                (.., Floor::Above(low), high) => format!("more than {low} and at most {high}"),
                (.., Floor::AtLeast(low), high) => format!("from {low} to {high}"),
            },
        };
        Err(WorldError::BadValue { name: name.into(), value, wanted })
    }
}

impl Setting {
    pub(crate) fn set(&mut self, target: Target, value: f64) {
        match target {
            Target::Parameter(index) => self.parameters[index] = value,
            Target::Constant(index) => *RULES[index].1(&mut self.constants) = value,
        }
    }
}
