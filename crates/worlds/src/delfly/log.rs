//! What a pilot could log of a flight, with the vehicle's own sensors and a camera over the room.

use retrim_math::fast::{max, min};

use super::fleet::Fleet;

/// Under this response, the detector sees the window nearby.
const WINDOW_SEEN: f32 = 70.0;

/// The measurements of one flight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Log {
    /// The mean turn rate, rad/s, positive to the right.
    pub turn_rate: f32,
    /// The mean command, held within ±1, positive to the right.
    pub mean_rudder: f32,
    /// The mean of the camera's disparity, pixels.
    pub mean_disparity: f32,
    /// The share of ticks in which the detector saw the window nearby.
    pub window_seen: f32,
    /// How near it came to the middle of the window, m.
    pub window_distance: f32,
    /// How far to the right of that middle it was then, as seen from inside the room, m.
    pub window_miss: f32,
}

impl Log {
    /// The names of the measurements, in the order of [`Log::values`].
    pub const NAMES: [&str; 6] =
        ["turn_rate", "mean_rudder", "mean_disparity", "window_seen", "window_distance", "window_miss"];

    /// The measurements, to four decimals.
    pub fn values(&self) -> [f64; 6] {
        let Self { turn_rate, mean_rudder, mean_disparity, window_seen, window_distance, window_miss } =
            *self;
        [turn_rate, mean_rudder, mean_disparity, window_seen, window_distance, window_miss]
            .map(|value| four_decimals(value.into()))
    }
}

/// More digits would be noise in a history that people read.
pub(super) fn four_decimals(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

/// The running sums behind each lane's [`Log`].
#[derive(Clone, Debug)]
pub(super) struct Recorder<const N: usize> {
    turn_rate: [f32; N],
    rudder: [f32; N],
    disparity: [f32; N],
    window_seen: [f32; N],
    /// The least squared distance from the window so far, and y at that place.
    nearest: [f32; N],
    nearest_y: [f32; N],
}

impl<const N: usize> Recorder<N> {
    pub(super) fn new() -> Self {
        let [turn_rate, rudder, disparity, window_seen, nearest, nearest_y] = [[0.0; N]; 6];
        Self { turn_rate, rudder, disparity, window_seen, nearest, nearest_y }
    }

    pub(super) fn restart(&mut self, lane: usize) {
        (self.turn_rate[lane], self.rudder[lane], self.disparity[lane]) = (0.0, 0.0, 0.0);
        (self.window_seen[lane], self.nearest[lane], self.nearest_y[lane]) = (0.0, f32::INFINITY, 0.0);
    }

    pub(super) fn log(&self, lane: usize, ticks: u32) -> Log {
        let mean = |sums: &[f32; N]| sums[lane] / ticks as f32;
        Log {
            turn_rate: -mean(&self.turn_rate),
            mean_rudder: mean(&self.rudder),
            mean_disparity: mean(&self.disparity),
            window_seen: mean(&self.window_seen),
            window_distance: self.nearest[lane].sqrt(),
            window_miss: -self.nearest_y[lane],
        }
    }
}

impl<const N: usize> Fleet<N> {
    /// Adds the tick just flown: the readings and the command that it began with, and where it ended.
    #[inline(always)]
    pub(super) fn record(&mut self) {
        let sums = &mut self.recorder;
        for lane in 0..N {
            sums.turn_rate[lane] += self.turn_rate[lane];
            sums.rudder[lane] += min(max(self.rudder[lane], -1.0), 1.0);
            sums.disparity[lane] += self.disparity[lane];
            sums.window_seen[lane] += if self.window[lane] < WINDOW_SEEN { 1.0 } else { 0.0 };
            let (x, y) = (self.x[lane], self.y[lane]);
            let squared = x * x + y * y;
            sums.nearest_y[lane] = if squared < sums.nearest[lane] { y } else { sums.nearest_y[lane] };
            sums.nearest[lane] = min(squared, sums.nearest[lane]);
        }
    }
}
