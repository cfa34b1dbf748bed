//! Building blocks of the simulated robots.

use retrim_math::Random;
use retrim_tune::{Direction, Domain, Ending, Measurement, Observation, Parameter, Space};

/// The integration step, in seconds.
pub const TIME_STEP: f64 = 0.01;

/// A transport delay of a whole number of steps.
pub struct Delay {
    queue: Vec<f64>,
    index: usize,
}

impl Delay {
    pub fn new(step_count: usize, initial_value: f64) -> Self {
        Self { queue: vec![initial_value; step_count.max(1)], index: 0 }
    }

    /// Queues `value`, and returns the oldest one.
    pub fn shift(&mut self, value: f64) -> f64 {
        self.index = if self.index + 1 == self.queue.len() { 0 } else { self.index + 1 };
        std::mem::replace(&mut self.queue[self.index], value)
    }
}

/// A parallel PID controller with a filtered derivative on the feedback and a saturated output.
pub struct Pid {
    gains: [f64; 3],
    smoothing: f64,
    output_limit: f64,
    integral: f64,
    rate: f64,
    previous_feedback: f64,
}

impl Pid {
    /// `filter_time` is in seconds. The feedback starts at 0.
    pub fn new(gains: [f64; 3], filter_time: f64, output_limit: f64) -> Self {
        let smoothing = TIME_STEP / (TIME_STEP + filter_time);
        Self { gains, smoothing, output_limit, integral: 0.0, rate: 0.0, previous_feedback: 0.0 }
    }

    pub fn compute_output(&mut self, setpoint: f64, feedback: f64, feedforward: f64) -> f64 {
        let ([kp, ki, kd], limit, error) = (self.gains, self.output_limit, setpoint - feedback);
        self.rate += ((feedback - self.previous_feedback) / TIME_STEP - self.rate) * self.smoothing;
        self.previous_feedback = feedback;
        self.integral = (self.integral + ki * error * TIME_STEP).clamp(-limit, limit);
        (kp * error + self.integral - kd * self.rate + feedforward).clamp(-limit, limit)
    }
}

/// A space of linear parameters, each given as (name, start, low, high), followed by `inert_count` without effect.
pub fn build_space(parameters: &[(&str, f64, f64, f64)], inert_count: usize) -> Space {
    let active = parameters.iter().map(|&(name, start, low, high)| Parameter::real(name, start, low, high));
    let inert = (0..inert_count).map(|index| Parameter::real(format!("inert_{index}"), 0.4, 0.0, 1.0));
    Space::new(active.chain(inert).collect())
}

/// The same, with a logarithmic scale for each range that spans a factor of 10 or more.
pub fn build_gain_space(parameters: &[(&str, f64, f64, f64)], inert_count: usize) -> Space {
    let mut space = build_space(parameters, inert_count);
    for parameter in &mut space.parameters {
        if let Domain::Number { low, high, log, .. } = &mut parameter.domain {
            *log = *low > 0.0 && *high >= 10.0 * *low;
        }
    }
    space
}

/// The first `N` values of a setting.
pub fn unpack_setting<const N: usize>(setting: &[f64]) -> [f64; N] {
    std::array::from_fn(|index| setting[index])
}

pub fn declare_aim(name: &str, aim: (f64, f64), follows: &[usize]) -> Measurement {
    Measurement { aim: Some(aim), follows: follows.to_vec(), ..Measurement::named(name) }
}

/// A cost to minimise, and a measurement with an upper limit.
pub fn declare_cost_and_limit(limited_name: &str, limit: f64) -> Vec<Measurement> {
    vec![
        Measurement { goal: Some(Direction::Min), ..Measurement::named("cost") },
        Measurement { max: Some(limit), ..Measurement::named(limited_name) },
    ]
}

/// A value that is not finite is missing.
pub fn build_result(crashed: bool, failed: bool, values: &[f64]) -> Observation {
    let ending = match (crashed, failed) {
        (true, _) => Ending::Crash,
        (_, true) => Ending::Failure,
        _ => Ending::Success,
    };
    Observation {
        measurements: values.iter().map(|&value| value.is_finite().then_some(value)).collect(),
        ..ending.into()
    }
}

/// A value whose magnitude is uniform between `low` and `high`, with a random sign.
pub fn draw_signed(random: &mut Random, low: f64, high: f64) -> f64 {
    random.between(low, high) * if random.chance(0.5) { 1.0 } else { -1.0 }
}

/// The same with this probability, and otherwise 0.
pub fn draw_optional(random: &mut Random, probability: f64, low: f64, high: f64) -> f64 {
    draw_signed(random, low, high) * f64::from(random.chance(probability))
}

/// A log-normal factor with median 1.
pub fn draw_factor(random: &mut Random, log_deviation: f64) -> f64 {
    libm::exp(log_deviation * random.normal())
}
