//! The motion of `N` flights at once, one in each vector lane.
//!
//! Every loop over lanes is branch-free, so that the compiler turns it into vector code, and no lane reads
//! another, so that a flight is the same in a fleet of any size. The origin is the middle of the window, and
//! the room lies at negative x.

use std::f64::consts::PI;

use retrim_math::Random;
use retrim_math::fast::{max, min, sin_cos, wrap_angle};

use super::camera::COLUMNS;
use super::log::Recorder;
use super::{Constants, Ending, Flight, Log, MAX_TICKS, Observation, TICK_SECONDS};

const DT: f32 = TICK_SECONDS as f32;
/// rad/s.
const MAX_TURN_RATE: f32 = 1.85;
/// How far from every wall a flight starts, m.
const START_MARGIN: f64 = 2.0;

#[derive(Clone, Debug)]
#[repr(C, align(64))]
pub(super) struct Fleet<const N: usize> {
    /// m.
    pub(super) x: [f32; N],
    pub(super) y: [f32; N],
    /// ψ, rad, anticlockwise.
    pub(super) heading: [f32; N],
    /// The course χ less the heading, rad.
    slip: [f32; N],
    /// r, rad/s.
    pub(super) turn_rate: [f32; N],
    ticks: [u32; N],
    /// The controller's command u, positive to the right.
    pub(super) rudder: [f32; N],
    pub(super) disparity: [f32; N],
    pub(super) window: [f32; N],

    /// Lengths of the room and the window, m.
    pub(super) depth: [f32; N],
    pub(super) half_wall: [f32; N],
    pub(super) half_window: [f32; N],
    /// Metres a tick, through the air and with the wind.
    stride: [f32; N],
    drift: [f32; N],
    yaw_gain: [f32; N],
    rudder_bias: [f32; N],
    /// The share of its error that the turn rate loses in a tick.
    yaw_response: [f32; N],
    /// The share of the slip that is left after a tick.
    slip_left: [f32; N],
    pub(super) disparity_gain: [f32; N],
    /// The tangent of half the field of view.
    pub(super) view_slope: [f32; N],
    /// The angle of each column of rays from the heading.
    pub(super) column_sin: [[f32; N]; COLUMNS],
    pub(super) column_cos: [[f32; N]; COLUMNS],
    pub(super) noise: [Random; N],
    pub(super) recorder: Recorder<N>,
}

impl<const N: usize> Fleet<N> {
    /// A fleet whose lanes are still to be launched.
    pub(super) fn new() -> Self {
        let zeros = [0.0; N];
        Self {
            x: zeros,
            y: zeros,
            heading: zeros,
            slip: zeros,
            turn_rate: zeros,
            ticks: [0; N],
            rudder: zeros,
            disparity: zeros,
            window: zeros,
            depth: zeros,
            half_wall: zeros,
            half_window: zeros,
            stride: zeros,
            drift: zeros,
            yaw_gain: zeros,
            rudder_bias: zeros,
            yaw_response: zeros,
            slip_left: zeros,
            disparity_gain: zeros,
            view_slope: zeros,
            column_sin: [zeros; COLUMNS],
            column_cos: [zeros; COLUMNS],
            noise: [const { Random::new(0) }; N],
            recorder: Recorder::new(),
        }
    }

    /// Starts a new flight in a lane.
    pub(super) fn launch(&mut self, lane: usize, constants: &Constants, seed: u64) {
        let mut random = Random::stream(seed, 0);
        let half_wall = constants.window_wall / 2.0;
        self.x[lane] = random.between(START_MARGIN - constants.room_depth, -START_MARGIN) as f32;
        self.y[lane] = random.between(START_MARGIN - half_wall, half_wall - START_MARGIN) as f32;
        self.heading[lane] = random.between(-PI, PI) as f32;
        (self.slip[lane], self.turn_rate[lane], self.ticks[lane]) = (0.0, 0.0, 0);
        self.noise[lane] = random;
        self.recorder.restart(lane);

        self.depth[lane] = constants.room_depth as f32;
        self.half_wall[lane] = half_wall as f32;
        self.half_window[lane] = constants.window_size as f32 / 2.0;
        self.stride[lane] = constants.speed as f32 * DT;
        self.drift[lane] = constants.wind as f32 * DT;
        self.yaw_gain[lane] = constants.yaw_gain as f32;
        self.rudder_bias[lane] = constants.rudder_bias as f32;
        let left_after_tick = |lag: f64| libm::expf(-DT / lag.abs() as f32);
        self.yaw_response[lane] = 1.0 - left_after_tick(constants.yaw_lag);
        self.slip_left[lane] = left_after_tick(constants.slip_lag);
        self.disparity_gain[lane] = constants.disparity_gain as f32;
        self.aim_camera(lane, constants.field_of_view.to_radians() as f32);
    }

    #[inline(always)]
    pub(super) fn observation(&self, lane: usize) -> Observation {
        Observation { disparity: self.disparity[lane], window: self.window[lane] }
    }

    #[inline(always)]
    pub(super) fn ticks(&self, lane: usize) -> u32 {
        self.ticks[lane]
    }

    /// Flies one tick on the present rudders. True if any lane may have ended.
    #[inline(always)]
    pub(super) fn advance(&mut self) -> bool {
        let mut any_over = false;
        for lane in 0..N {
            let rudder = min(max(self.rudder[lane] + self.rudder_bias[lane], -1.0), 1.0);
            let rate = self.turn_rate[lane];
            let wanted = -self.yaw_gain[lane] * rudder;
            let new_rate =
                min(max(rate + self.yaw_response[lane] * (wanted - rate), -MAX_TURN_RATE), MAX_TURN_RATE);
            let turn = (rate + new_rate) * (DT / 2.0);
            let new_slip = self.slip_left[lane] * (self.slip[lane] - turn);
            let (sin, cos) = sin_cos(self.heading[lane] + 0.5 * (self.slip[lane] + turn + new_slip));
            self.x[lane] += self.stride[lane] * cos;
            self.y[lane] += self.stride[lane] * sin + self.drift[lane];
            self.heading[lane] = wrap_angle(self.heading[lane] + turn);
            (self.turn_rate[lane], self.slip[lane]) = (new_rate, new_slip);
            self.ticks[lane] = self.ticks[lane].wrapping_add(1);
            any_over |= self.has_left(lane) | (self.ticks[lane] >= MAX_TICKS);
        }
        self.record();
        any_over
    }

    #[inline(always)]
    fn has_left(&self, lane: usize) -> bool {
        (self.x[lane] >= 0.0)
            | (self.x[lane] <= -self.depth[lane])
            | (self.y[lane].abs() >= self.half_wall[lane])
    }

    /// The result of a lane's flight, if it is over.
    #[inline(always)]
    pub(super) fn result(&self, lane: usize) -> Option<Flight> {
        let ending = if !self.has_left(lane) {
            (self.ticks[lane] >= MAX_TICKS).then_some(Ending::Timeout)?
        } else if self.x[lane] >= 0.0 && self.y[lane].abs() < self.half_window[lane] {
            Ending::Success
        } else {
            Ending::Crash
        };
        Some(Flight { ending, ticks: self.ticks[lane] })
    }

    /// What a lane's flight has measured, once it has flown a tick.
    pub(super) fn log(&self, lane: usize) -> Log {
        self.recorder.log(lane, self.ticks[lane])
    }

    /// Holds a lane still, so that it never ends again within the flights of the others.
    pub(super) fn park(&mut self, lane: usize) {
        (self.x[lane], self.y[lane], self.heading[lane]) = (-1.0, 0.0, PI as f32);
        (self.depth[lane], self.half_wall[lane], self.half_window[lane]) = (2.0, 1.0, 0.0);
        (self.stride[lane], self.drift[lane], self.ticks[lane]) = (0.0, 0.0, 0);
    }
}
