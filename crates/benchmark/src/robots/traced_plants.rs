//! The plants and controller conventions of the generated loops.

use retrim_math::Random;
use retrim_tune::Role::{self, D, Feedforward, I, P};

/// The course of the setpoint. Times are shares of the trial.
#[derive(Clone, Copy)]
pub enum Input {
    /// A step at this time.
    Step(f64),
    /// No move.
    Hold,
    /// A smooth move.
    Profile,
    /// A pilot's stick, which differs in each trial.
    Stick,
}

/// What a plant's step depends on, besides its command.
pub struct Context {
    /// In seconds.
    pub step: f64,
    /// As a share of the trial.
    pub time: f64,
    /// A factor near 1 that differs in each trial.
    pub load: f64,
    /// Coloured noise with a deviation of about 1.
    pub gust: f64,
    /// 0 in a stability probe, and otherwise 1.
    pub is_real: f64,
}

type Advance = dyn Fn(&mut [f64; 6], f64, &Context) + Send + Sync;

/// One loop or cascade. The first state is its feedback, and the second the inner feedback of a cascade.
pub struct Axis {
    /// Each parameter's role and typical value: three, or six in a cascade.
    pub gains: Vec<(Role, f64)>,
    /// The controller's factors on P, I and D.
    pub scales: [f64; 3],
    /// The controller's period, in seconds.
    pub period: f64,
    /// The samples of a trial.
    pub sample_count: usize,
    /// The dead time, in quarters of a period.
    pub delay_substeps: usize,
    /// The command's limits, and the integral's as a share of them.
    pub limits: [f64; 2],
    pub integral_share: f64,
    /// Whether the integral stops while the command saturates.
    pub stops_integral: bool,
    pub derivative_on_error: bool,
    /// In seconds.
    pub filter_time: f64,
    /// The first feedback, the size of the setpoint's move, and the noise as a share of that.
    pub initial: f64,
    pub step: f64,
    pub noise: f64,
    pub input: Input,
    pub max_overshoot: f64,
    pub advance: Box<Advance>,
}

impl Axis {
    fn new(
        random: &mut Random,
        gains: &[(Role, f64)],
        (period, sample_count): (f64, usize),
        limits: [f64; 2],
        advance: impl Fn(&mut [f64; 6], f64, &Context) + Send + Sync + 'static,
    ) -> Self {
        Self {
            gains: gains.into(),
            scales: [1.0; 3],
            period,
            sample_count,
            delay_substeps: 3 + random.below(12),
            limits,
            integral_share: 1.0,
            stops_integral: random.chance(0.5),
            derivative_on_error: random.chance(0.4),
            filter_time: period * random.between(0.0, 3.0),
            initial: 0.0,
            step: 1.0,
            noise: random.between(0.0005, 0.004),
            input: Input::Step(if random.chance(0.5) { 0.0 } else { 0.05 }),
            max_overshoot: random.between(0.08, 0.25),
            advance: Box::new(advance),
        }
    }

    /// Whether it has an inner loop.
    pub fn is_cascade(&self) -> bool {
        self.gains.len() > 3
    }
}

fn follow(state: &mut f64, target: f64, time_constant: f64, step: f64) -> f64 {
    *state += (target - *state) * step / (time_constant + step);
    *state
}

/// Advances a position and its velocity.
fn accelerate(state: &mut [f64], acceleration: f64, step: f64) {
    state[1] += acceleration * step;
    state[0] += state[1] * step;
}

fn compute_friction(velocity: f64, size: f64) -> f64 {
    size * (velocity * 50.0).clamp(-1.0, 1.0)
}

/// An inertia with viscous friction, a load and a motor lag.
pub fn generate_servo(random: &mut Random) -> Axis {
    let [mass, damping, weight, lag] =
        [(0.5, 2.0), (0.2, 3.0), (0.0, 5.0), (0.01, 0.05)].map(|(low, high)| random.between(low, high));
    Axis::new(
        random,
        &[(P, 50.0), (I, 30.0), (D, 10.0)],
        (0.005, 600),
        [-80.0, 80.0],
        move |state, command, context| {
            let force = follow(&mut state[2], command, lag, context.step)
                - weight * context.load
                - damping * state[1];
            accelerate(state, force / mass, context.step);
        },
    )
}

/// A heater with radiation loss, whose power is from 0 to 1.
pub fn generate_heater(random: &mut Random) -> Axis {
    let [gain, time_constant, lag] =
        [(150.0, 300.0), (60.0, 150.0), (4.0, 15.0)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 0.04), (I, 0.001), (D, 0.1)],
        (0.5, 600),
        [0.0, 1.0],
        move |state, command, context| {
            let rise = state[0] - 21.0;
            state[0] += context.step
                * (gain * follow(&mut state[2], command, lag, context.step)
                    - rise * (context.load + 0.002 * rise))
                / time_constant;
        },
    );
    Axis { initial: 21.0, step: 40.0, delay_substeps: 2 * axis.delay_substeps, ..axis }
}

/// An arm with gravity and dry friction, under a controller whose integral is capped low.
pub fn generate_arm(random: &mut Random) -> Axis {
    let [gravity, friction, gain] =
        [(0.4, 0.9), (0.1, 0.4), (8.0, 20.0)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 8.0), (I, 4.0), (D, 0.8)],
        (0.02, 200),
        [-12.0, 12.0],
        move |state, command, context| {
            let voltage = command
                - gravity * context.load * libm::cos(state[0])
                - 0.5 * state[1]
                - compute_friction(state[1], friction * context.is_real);
            accelerate(state, gain * voltage, context.step);
        },
    );
    Axis {
        integral_share: 1.0 / 12.0,
        derivative_on_error: true,
        filter_time: 0.0,
        delay_substeps: axis.delay_substeps / 2,
        ..axis
    }
}

/// A flywheel with feedforward and a filtered encoder, which a ball slows down.
pub fn generate_flywheel(random: &mut Random) -> Axis {
    let [time_constant, lag] = [(0.4, 1.2), (0.02, 0.08)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 0.008), (I, 0.01), (Feedforward, 0.002)],
        (0.01, 400),
        [-12.0, 12.0],
        move |state, command, context| {
            let drag = 3.0 * context.load * context.is_real * f64::from((0.6..0.68).contains(&context.time));
            let speed = follow(&mut state[2], 500.0 * (command - drag), time_constant, context.step);
            follow(&mut state[0], speed, lag, context.step);
        },
    );
    Axis { step: 2000.0, ..axis }
}

/// A load on a soft belt, measured at the load or at the motor.
pub fn generate_belt(random: &mut Random) -> Axis {
    let ([stiffness, mass], is_collocated) =
        ([(200.0, 600.0), (0.3, 0.7)].map(|(low, high)| random.between(low, high)), random.chance(0.5));
    Axis::new(
        random,
        &[(P, 25.0), (I, 10.0), (D, 3.0)],
        (0.005, 600),
        [-60.0, 60.0],
        move |state, command, context| {
            let tension = stiffness * (state[2] - state[0]) + 1.5 * (state[3] - state[1]);
            let drive = command - context.load;
            let forces = if is_collocated {
                [drive + tension - 4.0 * state[1], -tension]
            } else {
                [tension, drive - tension - 4.0 * state[3]]
            };
            accelerate(state, forces[0] / mass, context.step);
            accelerate(&mut state[2..], forces[1] / mass, context.step);
        },
    )
}

/// Two tanks with square-root outflow, and a valve that opens in each trial.
pub fn generate_tanks(random: &mut Random) -> Axis {
    let [outflow, onset, leak] =
        [(0.7, 1.3), (0.4, 0.7), (0.15, 0.4)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 3.0), (I, 0.15), (D, 6.0)],
        (0.25, 500),
        [0.0, 4.0],
        move |state, command, context| {
            let (transfer, drain) = (
                1.5 * state[2].sqrt(),
                outflow + leak * context.load * context.is_real * f64::from(context.time > onset),
            );
            state[2] = (state[2] + 0.15 * context.step * (command - transfer)).max(0.0);
            state[0] = (state[0] + 0.08 * context.step * (transfer - drain * state[0].sqrt())).max(0.0);
        },
    );
    Axis { initial: 0.2, ..axis }
}

/// An inverted pendulum that is driven at its pivot.
pub fn generate_pendulum(random: &mut Random) -> Axis {
    let [gravity, lag] = [(8.0, 25.0), (0.005, 0.02)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 120.0), (I, 100.0), (D, 15.0)],
        (0.005, 600),
        [-60.0, 60.0],
        move |state, command, context| {
            let torque = follow(&mut state[2], command, lag, context.step)
                + gravity * context.load * libm::sin(state[0])
                - 0.3 * state[1];
            accelerate(state, torque, context.step);
        },
    );
    Axis { step: 0.2, max_overshoot: 0.6, ..axis }
}

/// A geared axis with backlash, measured at the load.
pub fn generate_geared_axis(random: &mut Random) -> Axis {
    let [gap, damping] = [(0.01, 0.04), (4.0, 10.0)].map(|(low, high)| random.between(low, high));
    Axis::new(
        random,
        &[(P, 50.0), (I, 10.0), (D, 4.0)],
        (0.005, 500),
        [-50.0, 50.0],
        move |state, command, context| {
            let [_, load_velocity, _, motor_velocity, ..] = *state;
            let (twist, gap) = (state[2] - state[0], gap * context.is_real);
            let contact = 3000.0 * (twist - twist.clamp(-gap, gap))
                + 15.0 * (state[3] - state[1]) * f64::from(twist.abs() >= gap);
            accelerate(
                state,
                (contact - load_velocity - compute_friction(load_velocity, 0.5 * context.is_real)) / 0.4,
                context.step,
            );
            accelerate(&mut state[2..], (command - contact - damping * motor_velocity) / 0.5, context.step);
        },
    )
}

/// A multirotor's roll rate in gusts, flown by hand, with gains in a flight controller's own units.
pub fn generate_rate_loop(random: &mut Random) -> Axis {
    let [gain, lag] = [(8000.0, 20000.0), (0.015, 0.04)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 70.0), (I, 80.0), (D, 50.0)],
        (0.002, 2000),
        [-0.5, 0.5],
        move |state, command, context| {
            state[0] += context.step
                * (gain * (follow(&mut state[2], command, lag, context.step) + 0.004 * context.gust)
                    - state[0]);
        },
    );
    Axis {
        scales: [3.2e-5, 2.4e-4, 5.3e-7],
        step: 300.0,
        input: Input::Stick,
        derivative_on_error: false,
        delay_substeps: axis.delay_substeps + 8,
        ..axis
    }
}

/// A motor's position under a controller that sums and subtracts per sample, with a dead zone.
pub fn generate_per_sample_loop(random: &mut Random) -> Axis {
    let [time_constant, dead_zone] = [(0.06, 0.25), (5.0, 20.0)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 2.0), (I, 0.01), (D, 15.0)],
        (0.01, 300),
        [-255.0, 255.0],
        move |state, command, context| {
            let dead_zone = dead_zone * context.load * context.is_real;
            let excess_speed = 6.0 * (command - command.clamp(-dead_zone, dead_zone)) - state[1];
            accelerate(state, excess_speed / time_constant, context.step);
        },
    );
    Axis { scales: [1.0, 100.0, 0.01], step: 200.0, initial: 5000.0, ..axis }
}

/// An aircraft's altitude through its pitch loop, which first moves the wrong way.
pub fn generate_glider(random: &mut Random) -> Axis {
    let [frequency, damping, lag] =
        [(1.5, 3.0), (0.35, 0.7), (0.6, 1.5)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 0.01), (I, 0.0005), (D, 0.008)],
        (0.05, 800),
        [-0.3, 0.3],
        move |state, command, context| {
            let pitch_acceleration =
                frequency * (frequency * (command - state[2]) - 2.0 * damping * state[3]);
            accelerate(&mut state[2..], pitch_acceleration, context.step);
            let lift = state[2] - 0.01 * context.load - 0.02 * pitch_acceleration;
            let path = follow(&mut state[4], lift, lag, context.step);
            state[0] += context.step * (50.0 * path + 0.1 * context.gust);
        },
    );
    Axis { initial: 1000.0, step: 20.0, ..axis }
}

/// A lift that follows a motion profile, with velocity feedforward.
pub fn generate_profiled_lift(random: &mut Random) -> Axis {
    let [velocity_constant, mass, weight] =
        [(3.0, 6.0), (0.3, 0.8), (0.2, 0.8)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 60.0), (D, 3.0), (Feedforward, 4.0)],
        (0.01, 300),
        [-12.0, 12.0],
        move |state, command, context| {
            let voltage = command
                - weight * context.load
                - velocity_constant * state[1]
                - compute_friction(state[1], 0.2 * context.is_real);
            accelerate(state, voltage / mass, context.step);
        },
    );
    Axis { input: Input::Profile, noise: 0.2 * axis.noise, ..axis }
}

/// A conveyor that holds its speed while a load drops on it.
pub fn generate_regulator(random: &mut Random) -> Axis {
    let [time_constant, lag, onset] =
        [(0.5, 1.5), (0.03, 0.12), (0.1, 0.3)].map(|(low, high)| random.between(low, high));
    let axis = Axis::new(
        random,
        &[(P, 8.0), (I, 20.0), (D, 0.3)],
        (0.01, 500),
        [-8.0, 8.0],
        move |state, command, context| {
            let drag = 2.0 * context.load * context.is_real * f64::from(context.time > onset);
            let force = follow(&mut state[2], command, lag, context.step) - drag;
            follow(&mut state[0], force, time_constant, context.step);
        },
    );
    Axis { input: Input::Hold, ..axis }
}

/// An angle loop around a rate loop, with dry friction.
pub fn generate_cascade(random: &mut Random) -> Axis {
    let [inertia, lag, friction] =
        [(0.05, 0.12), (0.01, 0.04), (0.02, 0.2)].map(|(low, high)| random.between(low, high));
    let gains = [(P, 6.0), (I, 1.0), (D, 0.1), (P, 1.5), (I, 3.0), (D, 0.015)];
    let axis = Axis::new(random, &gains, (0.005, 500), [-8.0, 8.0], move |state, command, context| {
        let torque = follow(&mut state[2], command, lag, context.step)
            - 0.3 * context.load
            - compute_friction(state[1], friction * context.is_real);
        accelerate(state, torque / inertia, context.step);
    });
    Axis { noise: 0.2 * axis.noise, step: 0.5, ..axis }
}
