//! A controller with memory: it finishes an evasion before it cruises again, and keeps to a window that it
//! has lost for a moment.

use super::controller::Pilot;
use super::{Observation, TICK_SECONDS};
use crate::{Tunable, WorldError};

/// Each parameter's name, start and range.
const PARAMETERS: [(&str, f64, (f64, f64)); 7] = [
    ("cruise_rudder", 0.2, (-0.2, 0.6)),
    // An evasion starts at this disparity...
    ("wall_disparity", 3.7, (1.0, 8.0)),
    // ...and ends when the disparity is this much lower.
    ("clear_margin", 0.3, (0.0, 2.0)),
    ("evade_rudder", 1.0, (0.2, 1.0)),
    ("window_response", 69.0, (40.0, 100.0)),
    ("approach_rudder", -0.4, (-1.0, 0.0)),
    // For this many seconds after losing the window it turns back towards it, whatever the disparity.
    ("search_time", 0.3, (0.0, 3.0)),
];

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Cruise,
    Evade,
    Approach,
    Search,
}

#[derive(Default)]
pub(super) struct StateMachine {
    parameters: [f32; PARAMETERS.len()],
    mode: Mode,
    /// The tick at which the window was last seen.
    last_seen: u32,
}

impl StateMachine {
    pub(super) fn tunables() -> Vec<Tunable> {
        PARAMETERS.map(|(name, start, range)| Tunable { name: name.into(), start, range: Some(range) }).into()
    }
}

impl Pilot for StateMachine {
    fn start(&mut self, parameters: &[f64]) {
        *self = Self { parameters: std::array::from_fn(|index| parameters[index] as f32), ..Self::default() };
    }

    #[inline(always)]
    fn steer(&mut self, seen: Observation, tick: u32) -> Result<f32, WorldError> {
        let [cruise, wall, clear_margin, evade, window, approach, search_time] = self.parameters;
        let lost_for = (tick - self.last_seen) as f32 * TICK_SECONDS as f32;
        self.mode = match self.mode {
            _ if seen.window < window => Mode::Approach,
            Mode::Approach | Mode::Search if lost_for <= search_time => Mode::Search,
            Mode::Evade if seen.disparity >= wall - clear_margin => Mode::Evade,
            _ if seen.disparity >= wall => Mode::Evade,
            _ => Mode::Cruise,
        };
        Ok(match self.mode {
            Mode::Cruise => cruise,
            Mode::Evade => evade,
            Mode::Search => -approach,
            Mode::Approach => {
                self.last_seen = tick;
                approach
            }
        })
    }

    fn steer_and_tell(&mut self, seen: Observation, tick: u32) -> Result<(f32, &str), WorldError> {
        let rudder = self.steer(seen, tick)?;
        Ok((rudder, ["cruise", "evade", "approach", "search"][self.mode as usize]))
    }
}
