//! One flight that the caller steers, on the same physics as all others.

use retrim_math::Width;

use super::fleet::Fleet;
use super::{Constants, Flight, Log, Observation, Pose, Room};

/// One flight that the caller steers, made by [`crate::World::stepper`].
#[derive(Clone, Debug)]
pub struct Stepper {
    fleet: Box<Fleet<1>>,
    constants: Constants,
    width: Width,
}

impl Stepper {
    pub(crate) fn new(constants: Constants, width: Width, seed: u64) -> Self {
        let mut stepper = Self { fleet: Box::new(Fleet::new()), constants, width };
        stepper.reset(seed);
        stepper
    }

    /// Starts the flight of this seed.
    pub fn reset(&mut self, seed: u64) {
        self.fleet.launch(0, &self.constants, seed);
        self.fleet.sense_on(self.width);
    }

    /// What the camera reports now. After the end, the last reading from inside the room.
    pub fn observation(&self) -> Observation {
        self.fleet.observation(0)
    }

    /// Flies one tick, with the rudder held within ±1 and positive to the right.
    ///
    /// Gives the result once the flight is over; further steps change nothing.
    pub fn step(&mut self, rudder: f64) -> Option<Flight> {
        if self.fleet.result(0).is_none() {
            self.fleet.rudder[0] = rudder as f32;
            self.fleet.advance_on(self.width);
            if self.fleet.result(0).is_none_or(|flight| flight.ending == super::Ending::Timeout) {
                self.fleet.sense_on(self.width);
            }
        }
        self.fleet.result(0)
    }

    pub(super) fn log(&self) -> Log {
        self.fleet.log(0)
    }

    /// The ticks flown so far.
    pub fn ticks(&self) -> u32 {
        self.fleet.ticks(0)
    }

    /// Where the vehicle is.
    pub fn pose(&self) -> Pose {
        Pose {
            x: f64::from(self.fleet.x[0]) + self.constants.room_depth,
            y: f64::from(self.fleet.y[0]) + self.constants.window_wall / 2.0,
            heading: self.fleet.heading[0].into(),
        }
    }

    /// The room.
    pub fn room(&self) -> Room {
        let Constants { room_depth, window_wall, window_size, .. } = self.constants;
        Room { depth: room_depth, window_wall, window_size }
    }
}
