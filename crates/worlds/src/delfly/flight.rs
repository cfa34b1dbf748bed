//! What a flight shows to its controller, and what it leaves behind.

use super::Log;
use super::log::four_decimals;

/// The time between two ticks of the controller.
pub const TICK_SECONDS: f64 = 0.1;
/// The ticks after which a flight is a timeout.
pub const MAX_TICKS: u32 = 1000;

/// How a flight ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    /// Through the window.
    Success,
    /// Into a wall.
    Crash,
    /// Still in the room after 100 s.
    Timeout,
}

/// The result of a flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flight {
    /// How it ended.
    pub ending: Ending,
    /// How long it took.
    pub ticks: u32,
}

impl Flight {
    /// How long it took, in seconds.
    pub fn duration(&self) -> f64 {
        // Dividing gives the nearest double to a decimal such as 30.7, which multiplying by 0.1 does not.
        f64::from(self.ticks) / TICK_SECONDS.recip()
    }
}

/// The results of many flights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Flights through the window.
    pub successes: u64,
    /// Flights into a wall.
    pub crashes: u64,
    /// Flights that ran out of time.
    pub timeouts: u64,
    /// The ticks of all flights together.
    pub ticks: u64,
}

impl Tally {
    /// Adds a flight.
    pub fn count(&mut self, flight: Flight) {
        self.ticks += u64::from(flight.ticks);
        match flight.ending {
            Ending::Success => self.successes += 1,
            Ending::Crash => self.crashes += 1,
            Ending::Timeout => self.timeouts += 1,
        }
    }

    /// The number of flights.
    pub fn flights(&self) -> u64 {
        self.successes + self.crashes + self.timeouts
    }

    /// The share of successes, from 0 to 1; 0 without flights.
    pub fn success_rate(&self) -> f64 {
        self.successes as f64 / self.flights().max(1) as f64
    }
}

impl std::ops::Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            successes: self.successes + other.successes,
            crashes: self.crashes + other.crashes,
            timeouts: self.timeouts + other.timeouts,
            ticks: self.ticks + other.ticks,
        }
    }
}

/// What the camera reports.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// The mean stereo disparity in pixels, from 0 to 16 times `disparity_gain`. It grows near walls.
    pub disparity: f32,
    /// The window detector's response, from about -28 to 100. Under 70 means a window nearby and in view.
    pub window: f32,
}

/// Where the vehicle is, in the coordinates of [`Room`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// Metres towards the window wall.
    pub x: f64,
    /// Metres along the window wall.
    pub y: f64,
    /// Radians anticlockwise from the x axis, within ±π.
    pub heading: f64,
}

/// The room from above: x runs from 0 to `depth` and y from 0 to `window_wall`.
///
/// The window is in the middle of the wall at x = `depth`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    /// Metres from the window wall to the opposite one.
    pub depth: f64,
    /// The length of the window wall in metres.
    pub window_wall: f64,
    /// The width of the window in metres.
    pub window_size: f64,
}

/// A flight, tick by tick.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    /// The result.
    pub flight: Flight,
    /// The room.
    pub room: Room,
    /// The start, and then the place after each tick, as (x, y).
    pub positions: Vec<(f64, f64)>,
    /// For each tick, the node that last set the rudder, or the controller's state.
    pub nodes: Vec<String>,
    /// What a pilot could log.
    pub log: Log,
    /// For each name that a tree gives its nodes, the share of ticks in which such a node was ticked.
    pub shares: Vec<(String, f64)>,
}

impl Trace {
    /// The measurements of the log, and then each share as `NAME_share`.
    pub fn measurements(&self) -> Vec<(String, f64)> {
        let logged = Log::NAMES.into_iter().map(String::from).zip(self.log.values());
        let shares = self.shares.iter().map(|(name, share)| (format!("{name}_share"), four_decimals(*share)));
        logged.chain(shares).collect()
    }
}
