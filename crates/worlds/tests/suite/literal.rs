//! The DelFly written the plain way: doubles, library maths and all 289 rays.
//!
//! It is the oracle of the tests and the baseline of the benchmark, and shares only the random stream with
//! the real one.

use std::f64::consts::PI;

use retrim_math::Random;
use retrim_worlds::{Ending, Flight, World};

const DT: f64 = 0.1;

pub struct Literal {
    wall: f64,
    depth: f64,
    speed: f64,
    yaw_gain: f64,
    yaw_lag: f64,
    slip_lag: f64,
    disparity_gain: f64,
    rudder_bias: f64,
    wind: f64,
    window_size: f64,
    field_of_view: f64,
    pub x: f64,
    pub y: f64,
    heading: f64,
    course: f64,
    turn_rate: f64,
    ticks: u32,
    random: Random,
}

impl Literal {
    pub fn new(world: &World, seed: u64) -> Self {
        let constants = world.constants();
        let constant = |name| constants.iter().find(|(known, _)| *known == name).unwrap().1;
        let (wall, depth) = (constant("window_wall"), constant("room_depth"));
        let mut random = Random::stream(seed, 0);
        let (x, y) = (random.between(2.0, depth - 2.0), random.between(2.0, wall - 2.0));
        let heading = random.between(-PI, PI);
        Self {
            wall,
            depth,
            speed: constant("speed"),
            yaw_gain: constant("yaw_gain"),
            yaw_lag: constant("yaw_lag"),
            slip_lag: constant("slip_lag"),
            disparity_gain: constant("disparity_gain"),
            rudder_bias: constant("rudder_bias"),
            wind: constant("wind"),
            window_size: constant("window_size"),
            field_of_view: constant("field_of_view").to_radians(),
            x,
            y,
            heading,
            course: heading,
            turn_rate: 0.0,
            ticks: 0,
            random,
        }
    }

    fn range(&self, azimuth: f64, elevation: f64) -> f64 {
        let (dx, dy, dz) =
            (elevation.cos() * azimuth.cos(), elevation.cos() * azimuth.sin(), elevation.sin());
        let exit =
            |from: f64, step: f64, size: f64| (if step > 0.0 { size - from } else { from }) / step.abs();
        let to_side = exit(self.y, dy, self.wall).min(exit(1.5, dz, 3.0));
        let to_end = exit(self.x, dx, self.depth);
        let off_centre = (self.y + to_end * dy - self.wall / 2.0).abs().max((to_end * dz).abs());
        let through = dx > 0.0 && off_centre < self.window_size / 2.0;
        to_side.min(if through { exit(self.x, dx, 2.0 * self.depth) } else { to_end })
    }

    pub fn disparity(&self) -> f64 {
        let centre = |segment: u32, view: f64| view * ((f64::from(segment) + 0.5) / 17.0 - 0.5);
        let mut sum = 0.0;
        for column in 0..17 {
            for row in 0..17 {
                let range =
                    self.range(self.heading + centre(column, self.field_of_view), centre(row, PI / 4.0));
                sum += (7.61 * range.powf(-1.17)).min(16.0);
            }
        }
        self.disparity_gain * sum / 289.0
    }

    pub fn window(&mut self) -> f64 {
        let noise = self.random.bits() as i64 as f64 / 2f64.powi(63);
        let (ahead, across) = (self.depth - self.x, self.wall / 2.0 - self.y);
        let in_view = [-0.5, 0.5].iter().all(|side| {
            let bearing = (across + side * self.window_size).atan2(ahead) - self.heading;
            bearing.cos() >= (self.field_of_view / 2.0).cos()
        });
        match ahead.hypot(across) {
            _ if !in_view => 90.0 + 10.0 * noise,
            d if d < 5.0 => -4.37 * d * d + 41.42 * d - 25.0 + 2.5 * noise,
            _ => 70.0 + 2.5 * noise,
        }
    }

    pub fn step(&mut self, rudder: f64) -> Option<Flight> {
        let wanted = -self.yaw_gain * (rudder + self.rudder_bias).clamp(-1.0, 1.0);
        let rate = self.turn_rate + (1.0 - (-DT / self.yaw_lag).exp()) * (wanted - self.turn_rate);
        let rate = rate.clamp(-1.85, 1.85);
        self.heading += DT * (self.turn_rate + rate) / 2.0;
        let course = self.course + (1.0 - (-DT / self.slip_lag).exp()) * (self.heading - self.course);
        self.x += self.speed * DT * ((self.course + course) / 2.0).cos();
        self.y += self.speed * DT * ((self.course + course) / 2.0).sin() + self.wind * DT;
        (self.turn_rate, self.course) = (rate, course);
        self.ticks += 1;
        let ending = if self.x >= self.depth && (self.y - self.wall / 2.0).abs() < self.window_size / 2.0 {
            Ending::Success
        } else if self.x >= self.depth || self.x <= 0.0 || self.y >= self.wall || self.y <= 0.0 {
            Ending::Crash
        } else {
            (self.ticks == 1000).then_some(Ending::Timeout)?
        };
        Some(Flight { ending, ticks: self.ticks })
    }

    /// Flies the thesis's policy with these five parameters.
    pub fn fly(mut self, [cruise, wall, evade, window, approach]: [f64; 5]) -> Flight {
        loop {
            let clear = if self.disparity() < wall { cruise } else { evade };
            let rudder = if self.window() < window { approach } else { clear };
            if let Some(flight) = self.step(rudder) {
                return flight;
            }
        }
    }
}
