//! Small robots with eight parameters, of which one or two must change. Their true success rates are known.

use retrim_math::Random;
use retrim_tune::statistics::normal_below;
use retrim_tune::*;

/// What must hold for a trial to succeed: each margin, in deviations of its noise, and how missing it ends.
type Margins = Box<dyn Fn(&[f64]) -> Vec<(f64, Ending)>>;

pub struct Robot {
    pub space: Space,
    /// The fewest values that repair it.
    pub needed: usize,
    margins: Margins,
}

impl Robot {
    fn new(
        parameters: [(f64, f64, f64); 8],
        needed: usize,
        margins: impl Fn(&[f64]) -> Vec<(f64, Ending)> + 'static,
    ) -> Self {
        let real = |(index, (start, low, high))| Parameter::real(format!("x{index}"), start, low, high);
        let space = Space::new(parameters.into_iter().enumerate().map(real).collect());
        Self { space, needed, margins: Box::new(margins) }
    }

    /// One of four kinds by turns, with a fault of random size.
    pub fn numbered(number: u64) -> Self {
        let size = Random::stream(7, number).uniform();
        [gripper, car, thrower, docker][number as usize % 4](size)
    }

    pub fn rate(&self, setting: &[f64]) -> f64 {
        (self.margins)(setting).iter().map(|&(margin, _)| normal_below(margin)).product()
    }

    pub fn fly(&self, setting: &[f64], seed: u64) -> Observation {
        let mut random = Random::new(seed);
        let missed = (self.margins)(setting).into_iter().find(|(margin, _)| random.normal() > *margin);
        missed.map_or(Ending::Success, |(_, ending)| ending).into()
    }
}

/// Its camera has been knocked sideways. Offsets in cm, then force, speed, lift, pause, and two that are idle.
fn gripper(size: f64) -> Robot {
    let (offset, idle) = ((0.0, -5.0, 5.0), (0.5, 0.0, 1.0));
    let parameters =
        [offset, offset, (20.0, 5.0, 40.0), (0.2, 0.05, 0.5), (10.0, 2.0, 20.0), idle, idle, idle];
    Robot::new(parameters, 1, move |x| {
        vec![
            ((0.44 - x[3]) / 0.01, Ending::Crash),
            ((1.5 - (x[0] - 2.0 - 1.5 * size).abs()) / 0.15, Ending::Failure),
            ((2.5 - x[1].abs()) / 0.15, Ending::Failure),
            (x[2] - 10.0, Ending::Failure),
            ((14.0 - x[4] / x[3] / 10.0) / 0.3, Ending::Timeout),
        ]
    })
}

/// It must stop on a wet road. Speed, gap, braking, delay, steering gain, and three that are idle.
fn car(size: f64) -> Robot {
    let idle = (0.4, 0.0, 1.0);
    let parameters = [
        (12.0, 6.0, 16.0),
        (20.0, 8.0, 40.0),
        (6.0, 2.0, 9.0),
        (0.3, 0.1, 0.8),
        (1.0, 0.2, 3.0),
        idle,
        idle,
        idle,
    ];
    Robot::new(parameters, 1, move |x| {
        let stopping = x[0] * x[3] + x[0] * x[0] / (2.0 * x[2].min(2.8 + 0.8 * size));
        vec![
            ((x[1] - stopping) / 0.6, Ending::Crash),
            ((30.0 - x[4] * x[0]) / 1.0, Ending::Crash),
            ((x[0] - 8.0) / 0.1, Ending::Timeout),
        ]
    })
}

/// Its wheels have worn. Wheel speed, angle, aim, spin-up time, and four that are idle.
fn thrower(size: f64) -> Robot {
    let idle = (0.6, 0.0, 1.0);
    let parameters =
        [(8.0, 6.0, 11.0), (0.8, 0.5, 1.1), (0.0, -0.2, 0.2), (1.0, 0.2, 2.0), idle, idle, idle, idle];
    Robot::new(parameters, 1, move |x| {
        let speed = x[0] * (0.84 + 0.06 * size) * (1.0 - (-x[3] / 0.15).exp());
        let past = speed * speed * (2.0 * x[1]).sin() / 9.81 - 6.5;
        vec![((0.9 - past.abs()) / 0.12, Ending::Failure), ((0.12 - x[2].abs()) / 0.01, Ending::Failure)]
    })
}

/// It carries a heavier load to a dock that is farther off. Braking distance, patience, speed, tolerance, idle.
fn docker(size: f64) -> Robot {
    let idle = (0.3, 0.0, 1.0);
    let parameters =
        [(0.3, 0.1, 1.0), (20.0, 5.0, 60.0), (0.5, 0.3, 0.7), (3.0, 0.5, 8.0), idle, idle, idle, idle];
    Robot::new(parameters, 2, move |x| {
        vec![
            ((x[0] - 0.3 - (0.2 + 0.3 * size) * x[2]) / 0.015, Ending::Crash),
            (x[1] - 18.0 - 4.0 / x[2] - 6.0 * x[0], Ending::Timeout),
            ((6.5 - x[3]) / 0.2, Ending::Failure),
        ]
    })
}
