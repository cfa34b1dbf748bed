//! Generated loops that record their signals: the development half of the loop families.

use std::f64::consts::TAU;
use std::sync::Arc;

use retrim_math::Random;
use retrim_trace::{MeasurementSpec, Setpoint, Take};
use retrim_tune::{Direction, Domain, Ending, GainSource, Loop, Loops, Measurement, Parameter, Role, Space};

use super::components::{Delay, draw_factor};
use super::traced_plants::{self, Axis, Input};
use crate::loop_task::{LoopRobot, Signals};
use crate::task::Task;

/// The physics advances this often in a period of the controller.
const SUBSTEPS: usize = 4;
/// A stability probe is this many times as long as a trial.
const PROBE_LENGTH: usize = 4;

/// A generated task: the loops that it has, and what the tuner is told of them.
pub struct LoopKind {
    name: &'static str,
    /// Each axis is a loop of its own.
    axes: &'static [fn(&mut Random) -> Axis],
}

const fn define_kind(name: &'static str, axes: &'static [fn(&mut Random) -> Axis]) -> LoopKind {
    LoopKind { name, axes }
}

/// Single loops with three gains.
pub const SINGLE_LOOPS: &[LoopKind] = &[
    define_kind("servo", &[traced_plants::generate_servo]),
    define_kind("heater", &[traced_plants::generate_heater]),
    define_kind("arm", &[traced_plants::generate_arm]),
    define_kind("flywheel", &[traced_plants::generate_flywheel]),
    define_kind("belt", &[traced_plants::generate_belt]),
    define_kind("tanks", &[traced_plants::generate_tanks]),
    define_kind("pendulum", &[traced_plants::generate_pendulum]),
    define_kind("backlash", &[traced_plants::generate_geared_axis]),
    define_kind("stick", &[traced_plants::generate_rate_loop]),
    define_kind("per-sample", &[traced_plants::generate_per_sample_loop]),
    define_kind("glider", &[traced_plants::generate_glider]),
    define_kind("profile", &[traced_plants::generate_profiled_lift]),
];

/// Other set-ups: a cascade, several axes at once, and a constant setpoint.
pub const MULTIPLE_LOOPS: &[LoopKind] = &[
    define_kind("cascade", &[traced_plants::generate_cascade]),
    define_kind(
        "three-axes",
        &[traced_plants::generate_servo, traced_plants::generate_servo, traced_plants::generate_servo],
    ),
    define_kind("regulator", &[traced_plants::generate_regulator]),
];

/// Uniform noise with a deviation of 1, which is much quicker to draw than normal noise.
fn draw_noise(random: &mut Random) -> f64 {
    random.between(-1.732, 1.732)
}

/// The state of one controller.
#[derive(Default)]
struct Pid {
    integral: f64,
    rate: f64,
    previous: Option<f64>,
}

impl Pid {
    fn compute_output(
        &mut self,
        axis: &Axis,
        [p, i, d]: [f64; 3],
        [setpoint, feedback]: [f64; 2],
        feedforward: f64,
        [low, high]: [f64; 2],
    ) -> f64 {
        let (error, signal) =
            (setpoint - feedback, if axis.derivative_on_error { setpoint - feedback } else { -feedback });
        let change = (signal - self.previous.replace(signal).unwrap_or(signal)) / axis.period;
        self.rate += (change - self.rate) * axis.period / (axis.period + axis.filter_time);
        let direct = p * error + d * self.rate + feedforward;
        if !axis.stops_integral || (low..=high).contains(&(direct + self.integral)) {
            self.integral = (self.integral + i * error * axis.period)
                .clamp(low * axis.integral_share, high * axis.integral_share);
        }
        (direct + self.integral).clamp(low, high)
    }
}

/// Each sample's setpoint, feedback and command, then the inner feedback and command of a cascade.
fn simulate_axis(axis: &Axis, values: &[f64], seed: Option<u64>) -> (Ending, Vec<[f64; 5]>) {
    let (mut random, is_real) = (Random::new(seed.unwrap_or(0)), f64::from(seed.is_some()));
    let get_gains = |first: usize| {
        let find = |role| {
            (first..axis.gains.len().min(first + 3))
                .find(|&index| axis.gains[index].0 == role)
                .map_or(0.0, |index| values[index])
        };
        [find(Role::P) * axis.scales[0], find(Role::I) * axis.scales[1], find(Role::D) * axis.scales[2]]
    };
    let feedforward_gain =
        axis.gains.iter().position(|(role, _)| *role == Role::Feedforward).map_or(0.0, |index| values[index]);
    let count = axis.sample_count * if seed.is_some() { 1 } else { PROBE_LENGTH };
    let (load, phases) =
        (draw_factor(&mut random, 0.03 * is_real), [0.0; 4].map(|_| random.between(0.0, TAU)));
    let (mut state, mut delay, mut samples) =
        ([0.0; 6], Delay::new(axis.delay_substeps, 0.0), Vec::with_capacity(count));
    let (mut outer, mut inner, mut previous_setpoint, mut gust) = (Pid::default(), Pid::default(), 0.0, 0.0);
    state[0] = axis.initial;
    for index in 0..count {
        let time = index as f64 / axis.sample_count as f64;
        let progress = match (seed, axis.input) {
            (None, _) => 1.0,
            (_, Input::Step(onset)) => f64::from(time >= onset),
            (_, Input::Hold) => 0.0,
            (_, Input::Profile) => {
                let share = ((time - 0.05) / 0.35).clamp(0.0, 1.0);
                share * share * (3.0 - 2.0 * share)
            }
            (_, Input::Stick) => {
                let waves = phases
                    .iter()
                    .zip([2.3, 4.1, 7.7, 13.0])
                    .map(|(phase, cycles)| libm::sin(phase + TAU * cycles * time));
                libm::tanh(waves.sum::<f64>().powi(3) * 0.2) * (20.0 * time).min(1.0)
            }
        };
        let setpoint = axis.initial + axis.step * progress;
        let feedback = state[0] + is_real * axis.noise * axis.step * draw_noise(&mut random);
        let rate = if index == 0 { 0.0 } else { (setpoint - previous_setpoint) / axis.period };
        let feedforward =
            feedforward_gain * if matches!(axis.input, Input::Profile) { rate } else { setpoint };
        let outer_limits = if axis.is_cascade() { [-6.0, 6.0] } else { axis.limits };
        let command =
            outer.compute_output(axis, get_gains(0), [setpoint, feedback], feedforward, outer_limits);
        let inner_feedback = state[1] + is_real * 0.02 * draw_noise(&mut random);
        let effort = if axis.is_cascade() {
            inner.compute_output(axis, get_gains(3), [command, inner_feedback], 0.0, axis.limits)
        } else {
            command
        };
        samples.push([setpoint, feedback, command, inner_feedback, effort]);
        previous_setpoint = setpoint;
        gust += 0.05 * (is_real * 6.0 * draw_noise(&mut random) - gust);
        let context =
            traced_plants::Context { step: axis.period / SUBSTEPS as f64, time, load, gust, is_real };
        (0..SUBSTEPS).for_each(|_| (axis.advance)(&mut state, delay.shift(effort), &context));
        if !(0.0..3.0).contains(&((state[0] - axis.initial) / axis.step).abs()) {
            return (Ending::Crash, samples);
        }
    }
    (Ending::Success, samples)
}

fn build_robot(axes: Vec<Axis>, random: &mut Random) -> LoopRobot {
    let (mut parameters, mut loops, mut measurements) = (Vec::new(), Loops::default(), Vec::new());
    let name_signals = |number: usize| {
        ["setpoint", "feedback", "command", "inner_feedback", "effort"].map(|name| format!("{name}{number}"))
    };
    for (number, axis) in axes.iter().enumerate() {
        let [setpoint, feedback, command, inner_feedback, effort] = name_signals(number);
        let sources: Vec<_> = axis
            .gains
            .iter()
            .zip(parameters.len()..)
            .map(|(&(role, _), index)| (role, GainSource::Parameter(index)))
            .collect();
        for &(role, typical) in &axis.gains {
            let (centre, log) = (typical * draw_factor(random, 0.3), role != Role::Feedforward);
            let (low, high) = if log { (centre / 60.0, centre * 15.0) } else { (0.0, 3.0 * centre) };
            let domain = Domain::Number { low, high, integer: false, step: None, log };
            parameters.push(Parameter {
                domain,
                ..Parameter::real(format!("gain{}", parameters.len()), centre, low, high)
            });
        }
        loops.declared.push(Loop {
            command: Some(command.clone()),
            ..Loop::new(&feedback, &setpoint, &feedback, sources[..3].into())
        });
        if axis.is_cascade() {
            loops.declared.push(Loop {
                command: Some(effort),
                ..Loop::new(&inner_feedback, &command, &inner_feedback, sources[3..].into())
            });
        }
        let mut add_measurement = |take: Take, measurement: Measurement| {
            let name = format!("{take}{number}");
            loops.specs.push(MeasurementSpec {
                setpoint: Some(Setpoint::Signal(setpoint.clone())),
                ..MeasurementSpec::new(&name, &feedback, take)
            });
            measurements.push(Measurement { name, ..measurement });
        };
        let has_step = !matches!(axis.input, Input::Stick | Input::Hold);
        add_measurement(
            if !has_step || random.chance(0.6) { Take::Rms } else { Take::Itae },
            Measurement { goal: Some(Direction::Min), ..Measurement::named("") },
        );
        if has_step {
            add_measurement(
                Take::Overshoot,
                Measurement { max: Some(axis.max_overshoot), ..Measurement::named("") },
            );
        }
    }
    let simulate = move |setting: &[f64], seed: Option<u64>| {
        let (mut signals, mut values) =
            (Signals { ending: Ending::Success, period: axes[0].period, columns: Vec::new() }, setting);
        for (number, axis) in axes.iter().enumerate() {
            let (ending, samples) =
                simulate_axis(axis, values, seed.map(|seed| seed.wrapping_add(number as u64)));
            signals.ending = if ending == Ending::Crash { ending } else { signals.ending };
            signals.columns.extend(
                name_signals(number)
                    .into_iter()
                    .enumerate()
                    .map(|(column, name)| (name, samples.iter().map(|sample| sample[column]).collect())),
            );
            values = &values[axis.gains.len()..];
        }
        let length = signals.columns.iter().map(|(_, values)| values.len()).min().unwrap_or(0);
        signals.columns.iter_mut().for_each(|(_, values)| values.truncate(length));
        signals
    };
    LoopRobot { space: Space::new(parameters), measurements, loops, simulate: Arc::new(simulate) }
}

/// A start that costs at least 30% more than the optimum and does not crash: slow, or else ringing.
fn draw_start(robot: &LoopRobot, optimum: &[f64], is_ringing: bool, random: &mut Random) -> Option<Vec<f64>> {
    let best_cost = robot.estimate_log_cost(optimum)?;
    let draw_setting = |_| {
        let (mut start, level) = (optimum.to_vec(), random.between(0.08, 0.4));
        for (role, index) in robot.loops.declared.iter().flat_map(Loop::list_parameters) {
            start[index] *= match (role, is_ringing) {
                (Role::Feedforward, _) => random.between(0.0, 0.6),
                (Role::D, true) => random.between(0.2, 0.9),
                (_, true) => random.between(0.8, 3.0),
                (Role::D, false) => level.sqrt() * draw_factor(random, 0.4),
                (_, false) => level * draw_factor(random, 0.4),
            };
            let (low, high) = robot.space.parameters[index].bounds();
            start[index] = start[index].clamp(low, high);
        }
        start
    };
    let is_valid = |start: &Vec<f64>| {
        let result = robot.run_trial(start, 0, &Loops::default());
        (result.succeeded() || is_ringing && result.ending != Ending::Crash)
            && robot.estimate_log_cost(start).is_some_and(|cost| cost > best_cost + 0.26)
    };
    (0..30).map(draw_setting).find(is_valid)
}

/// The task of one run. Successive rounds over the kinds alternate the start, and whether the command is logged.
/// `declare` may corrupt or remove what the tuner is told of the loops.
pub fn generate_task(
    kinds: &[LoopKind],
    run_index: usize,
    declare: fn(&mut Vec<Loop>),
    random: &mut Random,
) -> Task {
    let (kind, round) = (&kinds[run_index % kinds.len()], run_index / kinds.len());
    let (is_ringing, has_command) = (round % 2 == 1, round % 4 == 0 || round % 4 == 3);
    let draw_instance = |_| {
        let mut robot = build_robot(kind.axes.iter().map(|generate| generate(random)).collect(), random);
        let optimum = robot.find_optimum(random);
        let is_attained = robot.run_trial(&optimum, 0, &Loops::default()).succeeded();
        let start = draw_start(&robot, &optimum, is_ringing, random)
            .or_else(|| draw_start(&robot, &optimum, !is_ringing, random))
            .filter(|_| is_attained)?;
        robot.space.parameters.iter_mut().zip(start).for_each(|(parameter, start)| parameter.start = start);
        Some((robot.estimate_log_cost(&optimum)?, robot))
    };
    let (best_log_cost, robot) = (0..20)
        .find_map(draw_instance)
        .unwrap_or_else(|| panic!("the generator of `{}` produced no valid instance in 20 draws", kind.name));
    let mut declared = robot.loops.declared.clone();
    for own in declared
        .iter_mut()
        .filter(|own| !has_command && !robot.loops.declared.iter().any(|inner| own.drives(inner)))
    {
        own.command = None;
    }
    declare(&mut declared);
    robot.build_task(
        format!("{}/{}", kind.name, if is_ringing { "ringing" } else { "slow" }),
        declared,
        best_log_cost,
        random.bits() >> 33,
    )
}

/// Declares each loop's gains in the wrong order.
pub fn rotate_roles(loops: &mut Vec<Loop>) {
    for own in loops {
        let sources: Vec<GainSource> = own.gains.iter().map(|&(_, source)| source).collect();
        own.gains
            .iter_mut()
            .zip(sources.iter().cycle().skip(1))
            .for_each(|((_, source), other)| *source = *other);
    }
}
