//! Closed-loop simulation of one hypothesis in each lane. The equations are those of [`crate::prior`].

use retrim_math::{Lanes, Width, fast, keep_lanes};

use crate::experiment::{Grid, JUMP_SIZE, Scales};
use crate::prior::{LatentBlock, LoopBlock};
use crate::{Block, Gains, LANES};

/// It is added to decaying states, which would otherwise become slow subnormal numbers.
const TINY: f32 = 1e-15;
/// An unstable loop's normalised states stop here.
const MAX_STATE: f32 = 1e3;

/// One loop of a simulated run.
#[derive(Clone, Copy)]
pub(crate) struct LoopInput<'a> {
    pub scales: &'a Scales,
    pub latents: &'a LatentBlock,
    pub gains: &'a Gains,
    /// The normalised feedback at the first sample.
    pub first_output: Block,
}

/// What drives a simulated run.
#[derive(Clone, Copy)]
pub(crate) struct Excitation<'a> {
    pub grid: Grid,
    /// The outermost loop's normalised setpoint at each step.
    pub setpoint: &'a [f32],
    /// The sensors' noise at each step, in deviations; empty for none.
    pub noise: &'a [f32],
    /// The simulated samples that are averaged into one output.
    pub bin_size: usize,
}

/// A loop's normalised signals, by bin. An outer loop's command is the inner one's normalised setpoint.
#[derive(Clone, Default)]
pub(crate) struct Signals {
    pub feedback: Vec<Block>,
    pub command: Vec<Block>,
}

/// The controller in discrete time. Rates are per step.
struct ControllerState {
    integral_gain: Block,
    derivative_gain: Block,
    rate_gains: Option<[Block; 3]>,
    filter_smoothing: Block,
    setpoint_smoothing: Block,
    integral_limits: [Block; 2],
    integral: Block,
    filtered_setpoint: Block,
    previous_setpoint: Block,
    previous_setpoint_rate: Block,
    previous_weighted_error: Block,
    filtered_rate: Block,
}

/// The plant in discrete time. Rates are per step.
struct PlantState {
    /// Past inputs; its length is a power of two.
    inputs: Vec<Block>,
    delay_steps: [usize; LANES],
    delay_fraction: Block,
    lag_smoothing: Block,
    /// The share of the lag's initial distance from its input that remains on average over a step.
    lag_remainder: Block,
    /// The size per step of each load's rise, and the step at which it begins.
    loads: [[Block; 2]; 2],
    load_rise_steps: Block,
    wave_rotation: [Block; 2],
    momentum: Block,
    inverse_impedance: Block,
    inverse_theta: Block,
    zero: Block,
    mode_stiffness: Block,
    inverse_mode_impedance: Block,
    lead_steps: Block,
    lagged_input: Block,
    wave: [Block; 2],
    position: Block,
    velocity: Block,
    mode_position: Block,
    mode_velocity: Block,
    output: Block,
    output_change: Block,
}

#[inline(always)]
fn compute_smoothing(time_constant: Block, step: f32) -> Block {
    Block::from(step) / (time_constant + step)
}

impl ControllerState {
    #[inline(always)]
    fn new(LoopBlock { controller, initial, .. }: &LoopBlock, step: f32) -> Self {
        let [_, _, rate, acceleration, sign] = controller.feedforward;
        let has_rate_gains = [rate, acceleration, sign].iter().any(|gain| gain.0 != [0.0; LANES]);
        let [low, high] = controller.limits;
        Self {
            integral_gain: controller.i * step,
            derivative_gain: controller.d / step,
            rate_gains: has_rate_gains.then_some([rate / step, acceleration / (step * step), sign]),
            filter_smoothing: compute_smoothing(controller.filter_time, step),
            setpoint_smoothing: compute_smoothing(controller.setpoint_lag, step),
            integral_limits: [
                (low * controller.integral_limit).min(initial.integral),
                (high * controller.integral_limit).max(initial.integral),
            ],
            integral: initial.integral,
            filtered_setpoint: initial.output,
            previous_setpoint: Block::from(MAX_STATE),
            previous_setpoint_rate: Block::ZERO,
            previous_weighted_error: initial.output * (controller.derivative_weight - 1.0),
            filtered_rate: Block::ZERO,
        }
    }

    /// Equation 1, with backward differences.
    #[inline(always)]
    fn compute_command(
        &mut self,
        LoopBlock { controller, .. }: &LoopBlock,
        raw_setpoint: Block,
        feedback: Block,
    ) -> Block {
        self.filtered_setpoint += (raw_setpoint - self.filtered_setpoint + TINY) * self.setpoint_smoothing;
        let setpoint = self.filtered_setpoint;
        let mut feedforward = controller.feedforward[0] + controller.feedforward[1] * setpoint;
        if let Some([rate_gain, acceleration_gain, sign_gain]) = self.rate_gains {
            let change = raw_setpoint - self.previous_setpoint;
            let rate = change * change.map(f32::abs).below(JUMP_SIZE);
            feedforward += rate_gain * rate
                + acceleration_gain * (rate - self.previous_setpoint_rate)
                + sign_gain * rate.sign();
            (self.previous_setpoint, self.previous_setpoint_rate) = (raw_setpoint, rate);
        }
        let weighted_error = controller.derivative_weight * setpoint - feedback;
        self.filtered_rate += (weighted_error - self.previous_weighted_error - self.filtered_rate + TINY)
            * self.filter_smoothing;
        self.previous_weighted_error = weighted_error;
        let direct = controller.p * (controller.proportional_weight * setpoint - feedback)
            + self.derivative_gain * self.filtered_rate
            + feedforward;
        let ([low, high], increment) = (controller.limits, self.integral_gain * (setpoint - feedback));
        // Conditional integration keeps only the part of the increment that fits within the limits.
        let demand = direct + self.integral;
        let fitting = increment.min((high - demand).max(0.0)).max((low - demand).min(0.0));
        self.integral =
            (self.integral + increment + (fitting - increment) * controller.conditional_integration)
                .max(self.integral_limits[0])
                .min(self.integral_limits[1]);
        (direct + self.integral).max(low).min(high)
    }
}

impl PlantState {
    #[inline(always)]
    fn new(LoopBlock { plant, initial, scales, .. }: &LoopBlock, step: f32, initial_input: Block) -> Self {
        let delay = (plant.delay / step).clamp(0.0, 2000.0);
        let delay_steps = delay.0.map(|steps| steps as usize);
        let capacity = (delay_steps.iter().max().unwrap_or(&0) + 2).next_power_of_two();
        let lag_steps = (plant.lag / step).clamp(0.02, 1e4);
        // The Padé approximant of 1 - exp(-1 / lag_steps) keeps its relative accuracy for a long lag.
        let lag_smoothing = (lag_steps + 0.5) / (lag_steps * (lag_steps + 1.0) + 0.5);
        let angle = scales.frequency as f32 * step;
        let (mass, damping) = (plant.inertia / (angle * angle), (Block::ONE - plant.inertia) / angle);
        // The θ-method is the trapezoidal rule for a heavy body, and backward Euler for a massless one.
        let inverse_theta = (mass * 6.0 + damping) / (mass * 3.0 + damping);
        let momentum = mass * inverse_theta;
        let mode_angle = (plant.mode_frequency * step).min(4.0);
        let load_rise_steps = (plant.load_rise / step).max(1.0);
        let wave_angle = (plant.wave[2] * step).min(1.0);
        Self {
            inputs: vec![initial_input; capacity],
            delay_steps,
            delay_fraction: delay - Lanes(delay_steps.map(|steps| steps as f32)),
            lag_smoothing,
            lag_remainder: lag_steps * lag_smoothing,
            loads: plant
                .loads
                .map(|[size, time]| [size / load_rise_steps, time / step - load_rise_steps * 0.5]),
            load_rise_steps,
            wave_rotation: [
                wave_angle.map(|angle| fast::sin_cos(angle).1),
                wave_angle.map(|angle| fast::sin_cos(angle).0),
            ],
            momentum,
            inverse_impedance: Block::ONE
                / (momentum + damping + (plant.stiffness * 0.5).max(damping * -0.5)),
            inverse_theta,
            zero: plant.zero / angle,
            mode_stiffness: mode_angle * mode_angle,
            inverse_mode_impedance: Block::ONE
                / (mode_angle * (mode_angle * 0.5 + plant.mode_damping * 2.0) + 2.0),
            lead_steps: plant.logged_lead * delay,
            lagged_input: initial_input,
            wave: [plant.wave[0] + TINY, plant.wave[1]],
            position: initial.output,
            velocity: initial.rate * step,
            mode_position: initial.output,
            mode_velocity: initial.rate * step,
            output: initial.output,
            output_change: Block::ZERO,
        }
    }

    /// Equations 2 to 4, over the step with this index.
    #[inline(always)]
    fn advance(&mut self, LoopBlock { plant, .. }: &LoopBlock, index: usize, input: Block) {
        let mask = self.inputs.len() - 1;
        self.inputs[index & mask] = input;
        let (mut newer, mut older) = (Block::ZERO, Block::ZERO);
        if self.delay_steps == [self.delay_steps[0]; LANES] {
            let slot = index.wrapping_sub(self.delay_steps[0]);
            (newer, older) = (self.inputs[slot & mask], self.inputs[slot.wrapping_sub(1) & mask]);
        } else {
            for lane in 0..LANES {
                let slot = index.wrapping_sub(self.delay_steps[lane]);
                newer.0[lane] = self.inputs[slot & mask].0[lane];
                older.0[lane] = self.inputs[slot.wrapping_sub(1) & mask].0[lane];
            }
        }
        let delayed = newer + (older - newer) * self.delay_fraction;
        let distance = self.lagged_input - delayed + TINY;
        self.lagged_input = self.lagged_input - distance * self.lag_smoothing;
        let ([cosine, sine], [real, imaginary]) = (self.wave_rotation, self.wave);
        self.wave = [real * cosine + imaginary * sine, imaginary * cosine - real * sine];
        let mut disturbance = real - plant.bias;
        for [slope, start] in self.loads {
            disturbance += slope * (Block::from(index as f32) - start).max(0.0).min(self.load_rise_steps);
        }
        let spring = (plant.stiffness + plant.curvature * self.position.clamp(-3.0, 3.0)) * self.position;
        let impulse = plant.gain * (delayed + distance * self.lag_remainder + disturbance) - spring
            + self.momentum * self.velocity;
        let friction = plant.gain * plant.friction;
        let travel = (impulse - impulse.min(friction).max(Block::ZERO - friction)) * self.inverse_impedance;
        let velocity = self.velocity + (travel - self.velocity) * self.inverse_theta;
        self.velocity = travel.map(f32::abs).select(velocity.clamp(-MAX_STATE, MAX_STATE), Block::ZERO);
        let mode_force = self.mode_stiffness * (self.position + travel * 0.5 - self.mode_position) + TINY;
        let mode_travel = (self.mode_velocity * 2.0 + mode_force) * self.inverse_mode_impedance;
        self.mode_velocity = mode_travel * 2.0 - self.mode_velocity;
        self.mode_position += mode_travel;
        self.position = (self.position + travel).clamp(-MAX_STATE, MAX_STATE);
        let output = self.position
            + plant.mode_share * (self.mode_position - self.position)
            + self.zero * (travel + plant.mode_share * (mode_travel - travel));
        let output = output.clamp(-MAX_STATE, MAX_STATE);
        (self.output_change, self.output) = (output - self.output, output);
    }
}

struct LoopState {
    values: LoopBlock,
    controller: ControllerState,
    plant: PlantState,
    noise: f32,
    /// In an outer loop, the factor and the offset from its command to the inner setpoint, and from the inner
    /// output to its plant's input.
    to_inner: [Block; 2],
    from_inner: [f32; 2],
    feedback_sum: Block,
    command_sum: Block,
}

/// Decodes each loop, outermost first.
pub(crate) fn decode_loops(loops: &[LoopInput]) -> Vec<LoopBlock> {
    let mut blocks = Vec::with_capacity(loops.len());
    Width::widest().run(
        #[inline(always)]
        || {
            for input in loops {
                keep_lanes();
                blocks.push(input.latents.decode(input.scales, input.gains, input.first_output));
            }
        },
    );
    blocks
}

/// The factor and the offset from an inner loop's normalised output to the outer plant's input.
fn link_scales(outer: &Scales, inner: &Scales) -> [f32; 2] {
    [(inner.output / outer.command) as f32, (inner.origin / outer.command) as f32]
}

/// Simulates a cascade of loops, outermost first, and overwrites `signals` with those of each.
pub(crate) fn simulate(loops: &[LoopInput], excitation: Excitation, signals: &mut Vec<Signals>) {
    let Excitation { grid, setpoint, noise, bin_size } = excitation;
    let (step, bin_steps) = (grid.step as f32, bin_size * grid.substeps);
    let mut states: Vec<LoopState> = Vec::with_capacity(loops.len());
    for (index, values) in decode_loops(loops).into_iter().enumerate() {
        let inner = loops.get(index + 1);
        let [factor, offset] = inner.map_or([1.0, 0.0], |inner| link_scales(&values.scales, inner.scales));
        let command_scale = if inner.is_some() { values.controller.command_scale } else { Block::ONE };
        let initial_input =
            inner.map_or(values.initial.actuator, |inner| inner.first_output * factor + offset);
        states.push(LoopState {
            controller: ControllerState::new(&values, step),
            plant: PlantState::new(&values, step, initial_input),
            noise: (values.scales.noise / (grid.decimation as f64).sqrt()) as f32,
            to_inner: [command_scale / factor, (-offset / factor).into()],
            from_inner: [factor, offset],
            feedback_sum: Block::ZERO,
            command_sum: Block::ZERO,
            values,
        });
    }
    signals.resize(loops.len(), Signals::default());
    for Signals { feedback, command } in signals.iter_mut() {
        feedback.clear();
        command.clear();
    }
    Width::widest().run(
        #[inline(always)]
        || {
            let (mut index, mut substep) = (0, 0);
            for bin in setpoint.chunks_exact(bin_steps) {
                for &outer_setpoint in bin {
                    let (mut signal, deviate) =
                        (Block::from(outer_setpoint), noise.get(index).copied().unwrap_or(0.0));
                    for state in &mut states {
                        keep_lanes();
                        let feedback = state.plant.output + state.noise * deviate;
                        let command = state.controller.compute_command(&state.values, signal, feedback);
                        signal = command * state.to_inner[0] + state.to_inner[1];
                        if substep == 0 {
                            state.feedback_sum +=
                                state.plant.output + state.plant.output_change * state.plant.lead_steps;
                            state.command_sum += signal;
                        }
                    }
                    for state in states.iter_mut().rev() {
                        keep_lanes();
                        state.plant.advance(
                            &state.values,
                            index,
                            signal * state.from_inner[0] + state.from_inner[1],
                        );
                        signal = state.plant.output - state.plant.output_change * 0.5;
                    }
                    index += 1;
                    substep = if substep + 1 == grid.substeps { 0 } else { substep + 1 };
                }
                for (state, signals) in states.iter_mut().zip(signals.iter_mut()) {
                    keep_lanes();
                    signals.feedback.push(
                        std::mem::replace(&mut state.feedback_sum, Block::ZERO) * (1.0 / bin_size as f32),
                    );
                    signals.command.push(
                        std::mem::replace(&mut state.command_sum, Block::ZERO) * (1.0 / bin_size as f32),
                    );
                }
            }
        },
    );
}
