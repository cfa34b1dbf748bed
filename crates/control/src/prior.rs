//! The prior over controllers and plants, as a map from standard normal latents to physical values.
//!
//! A feature that most loops lack has the size `a sinh(b z)`: nearly 0 for a typical latent z, and large in the tails.
//! Signals are in the units of [`Scales`], and ω₀ is its frequency.
//!
//! ```text
//! (1) u = sat(P (b r - y) + ∫ I (r - y) + D d/dt (c r - y) / (1 + T s) + feedforward)
//! (2) f = g (u(t - delay) / (1 + lag s) - bias + disturbance(t) - friction sign(x'))
//! (3) m x'' / ω₀² + (1 - m) x' / ω₀ + k x + k₂ x² = f
//! (4) y = (1 + zero s / ω₀) ((1 - a) + a ωₙ² / (s² + 2 ζ ωₙ s + ωₙ²)) x
//! ```

use crate::experiment::Scales;
use crate::{Block, Gains};

/// The index of each latent. Those from `InitialOutput` on differ from run to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Latent {
    Gain,
    Delay,
    Lag,
    Inertia,
    Stiffness,
    Curvature,
    Zero,
    ModeShare,
    ModeFrequency,
    ModeDamping,
    Bias,
    Friction,
    FirstLoad,
    FirstLoadTime,
    SecondLoad,
    SecondLoadTime,
    LoadRise,
    WaveCosine,
    WaveSine,
    WaveFrequency,
    TimeUnit,
    IntegralScale,
    DerivativeScale,
    FeedforwardScale,
    CommandScale,
    Filter,
    DerivativeWeight,
    ProportionalWeight,
    SetpointLag,
    UpperLimit,
    LowerLimit,
    IntegralLimit,
    ConditionalIntegration,
    IntegratorSettled,
    ActuatorSettled,
    LoggedLead,
    InitialOutput,
    InitialRate,
    InitialIntegral,
    InitialActuator,
    BiasOffset,
}

pub(crate) const SHARED_COUNT: usize = Latent::InitialOutput as usize;
pub(crate) const LATENT_COUNT: usize = Latent::BiasOffset as usize + 1;
pub(crate) const RUN_COUNT: usize = LATENT_COUNT - SHARED_COUNT;

/// What [`Gains::feedforward`] multiplies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FeedforwardInput {
    /// The setpoint.
    #[default]
    Setpoint,
    /// The setpoint's rate.
    Rate,
    /// Nothing: it is a constant.
    Constant,
}

/// The latents of one run, for a hypothesis in each lane.
#[derive(Clone)]
pub(crate) struct LatentBlock {
    pub values: [Block; LATENT_COUNT],
    /// By [`FeedforwardInput`], 1 in the lanes that assume it.
    pub feedforward_inputs: [Block; 3],
}

/// Equations 2 to 4. Times are in the experiment's unit.
pub(crate) struct Plant {
    pub gain: Block,
    pub delay: Block,
    pub lag: Block,
    pub inertia: Block,
    pub stiffness: Block,
    pub curvature: Block,
    pub zero: Block,
    pub mode_share: Block,
    pub mode_frequency: Block,
    pub mode_damping: Block,
    pub bias: Block,
    pub friction: Block,
    /// The size and the time of each step in the disturbance.
    pub loads: [[Block; 2]; 2],
    /// The time over which each of them rises.
    pub load_rise: Block,
    /// The amplitudes of the disturbance's cosine and sine, and their angular frequency.
    pub wave: [Block; 3],
    /// The share of the delay that lies between the logged feedback and the controller.
    pub logged_lead: Block,
}

/// Equation 1.
pub(crate) struct Controller {
    pub p: Block,
    pub i: Block,
    pub d: Block,
    pub filter_time: Block,
    pub proportional_weight: Block,
    pub derivative_weight: Block,
    pub setpoint_lag: Block,
    /// The factors on 1, the setpoint, its rate, its acceleration and the sign of its rate.
    pub feedforward: [Block; 5],
    pub limits: [Block; 2],
    /// The integral's limits as a multiple of `limits`.
    pub integral_limit: Block,
    /// 1 if the integral stops while the command saturates.
    pub conditional_integration: Block,
    /// In an outer loop, the inner setpoint per unit of the controller's output.
    pub command_scale: Block,
}

/// The states at the first sample.
pub(crate) struct InitialState {
    pub output: Block,
    pub rate: Block,
    pub integral: Block,
    pub actuator: Block,
}

/// One loop in one run.
pub(crate) struct LoopBlock {
    pub scales: Scales,
    pub plant: Plant,
    pub controller: Controller,
    pub initial: InitialState,
}

#[inline(always)]
fn compute_sinh(z: Block) -> Block {
    let growth = z.clamp(-12.0, 12.0).exp();
    (growth - Block::ONE / growth) * 0.5
}

#[inline(always)]
fn to_block(value: f64) -> Block {
    (value.clamp(-1e15, 1e15) as f32).into()
}

/// The median of the upper limit above the bias, and the deviation of its logarithm.
const TYPICAL_LIMIT: f64 = 3.0;
const LIMIT_DEVIATION: f64 = 1.6;
/// A value of `LowerLimit` at which the command is never negative.
pub(crate) const ZERO_LOWER_LIMIT: f32 = -0.95;

/// The latent at which `UpperLimit` gives this normalised limit, if there is no bias.
pub(crate) fn find_limit_latent(limit: f64) -> f32 {
    (libm::log(limit.max(1e-9) / TYPICAL_LIMIT) / LIMIT_DEVIATION).clamp(-6.0, 6.0) as f32
}

/// The latent at which `TimeUnit` multiplies I by `factor`, and divides D by it.
pub(crate) fn find_time_unit_latent(factor: f64) -> f32 {
    (libm::asinh(libm::log(factor) / 0.005) / 2.6) as f32
}

impl LatentBlock {
    #[inline(always)]
    fn get(&self, latent: Latent) -> Block {
        self.values[latent as usize]
    }

    #[inline(always)]
    fn get_sparse(&self, latent: Latent, size: f32, tail: f32) -> Block {
        compute_sinh(self.get(latent) * tail) * size
    }

    #[inline(always)]
    fn get_log_normal(&self, latent: Latent, median: f64, deviation: f32) -> Block {
        (self.get(latent) * deviation).exp() * to_block(median)
    }

    /// A factor that is 1 unless the data say otherwise.
    #[inline(always)]
    fn get_factor(&self, latent: Latent) -> Block {
        self.get_sparse(latent, 0.01, 2.4).clamp(-9.0, 9.0).exp()
    }

    #[inline(always)]
    fn decode_plant(&self, scales: &Scales) -> Plant {
        let Scales { frequency, period, duration, .. } = *scales;
        let inertia = (self.get(Latent::Inertia) * 2.0).logistic();
        let stiffness = compute_sinh((self.get(Latent::Stiffness) + 0.4) * 1.8) * 0.12;
        let damping = Block::ONE - inertia;
        let magnitude = (stiffness * stiffness + inertia * inertia + damping * damping).map(f32::sqrt);
        // A loop's delay is seldom far below its log's period, or near its response time.
        let typical_delay = (0.15 * period / frequency).sqrt();
        let bias = self.get_sparse(Latent::Bias, 0.12, 2.0);
        let decode_load = |size, time| {
            [self.get_sparse(size, 0.004, 3.0), (self.get(time) * 1.7).logistic() * to_block(duration)]
        };
        Plant {
            gain: self.get_log_normal(Latent::Gain, 1.0, 1.2) * magnitude,
            delay: self.get_log_normal(Latent::Delay, typical_delay, 1.1).min(to_block(0.3 * duration)),
            lag: self.get_log_normal(Latent::Lag, typical_delay, 1.4),
            inertia,
            stiffness,
            curvature: self.get_sparse(Latent::Curvature, 0.1, 2.0) * (stiffness.map(f32::abs) * 0.3 + 0.05),
            zero: self.get_sparse(Latent::Zero, 0.003, 2.6),
            mode_share: self.get_sparse(Latent::ModeShare, 0.02, 2.4).clamp(-8.0, 3.0),
            mode_frequency: self.get_log_normal(Latent::ModeFrequency, 5.0 * frequency, 1.0),
            mode_damping: self.get_log_normal(Latent::ModeDamping, 0.2, 1.0).max(0.005),
            bias: bias + self.get_sparse(Latent::BiasOffset, 0.004, 2.0) * (bias.map(f32::abs) * 3.0 + 1.0),
            friction: self.get_log_normal(Latent::Friction, 0.002, 2.2),
            loads: [
                decode_load(Latent::FirstLoad, Latent::FirstLoadTime),
                decode_load(Latent::SecondLoad, Latent::SecondLoadTime),
            ],
            load_rise: self.get_log_normal(Latent::LoadRise, 0.005 * duration, 1.8),
            wave: [
                self.get_sparse(Latent::WaveCosine, 0.001, 3.0),
                self.get_sparse(Latent::WaveSine, 0.001, 3.0),
                self.get_log_normal(Latent::WaveFrequency, 20.0 / duration, 1.0),
            ],
            logged_lead: (self.get(Latent::LoggedLead) * 2.5 - 2.5).logistic(),
        }
    }

    #[inline(always)]
    fn decode_controller(&self, scales: &Scales, gains: &Gains, plant: &Plant) -> Controller {
        let per_output = scales.output / scales.command;
        let time_unit = match scales.has_seconds {
            true => self.get_sparse(Latent::TimeUnit, 0.005, 2.6).clamp(-12.0, 12.0).exp(),
            false => self.get_log_normal(Latent::TimeUnit, 0.05, 2.0),
        };
        let p = to_block(gains.p * per_output);
        let command_scale = self.get_factor(Latent::CommandScale);
        let feedforward_scale = self.get_factor(Latent::FeedforwardScale);
        let [on_setpoint, on_rate, constant] = self.feedforward_inputs;
        let (free, origin) =
            (to_block(gains.feedforward * per_output), to_block(scales.origin / scales.output));
        let proportional_weight = match gains.setpoint_weight {
            Some(weight) => to_block(weight),
            None => Block::ONE - (self.get(Latent::ProportionalWeight) * 5.0 - 9.0).logistic(),
        };
        let weight_offset =
            gains.setpoint_weight.map_or(Block::ZERO, |weight| p * origin * to_block(weight - 1.0));
        let offset = to_block(gains.gravity / scales.command)
            + free * (on_setpoint * origin + constant * to_block(1.0 / scales.output));
        let rate_factor = (to_block(gains.velocity * per_output) + free * on_rate) / time_unit;
        let upper = match gains.limit {
            Some(limit) => to_block(limit / scales.command.abs()) / command_scale,
            None => {
                plant.bias.map(f32::abs)
                    + self.get_log_normal(Latent::UpperLimit, TYPICAL_LIMIT, LIMIT_DEVIATION as f32)
            }
        };
        // The lower limit is mostly the upper one's negative, and otherwise mostly 0.
        let z = self.get(Latent::LowerLimit);
        let lower_ratio =
            ((z + 0.85) * 2.5).clamp(0.0, 1.0) * ((z - 1.2).max(0.0) * 3.0).exp() + (z + 1.8).min(0.0);
        Controller {
            p,
            i: to_block(gains.i * per_output) * time_unit * self.get_factor(Latent::IntegralScale),
            d: to_block(gains.d * per_output) / time_unit * self.get_factor(Latent::DerivativeScale),
            filter_time: match gains.filter_time {
                Some(time) => to_block(time.max(0.0)) * self.get_factor(Latent::Filter) / time_unit,
                None => {
                    self.get_log_normal(Latent::Filter, (0.03 * scales.period / scales.frequency).sqrt(), 1.4)
                }
            },
            proportional_weight,
            derivative_weight: (self.get(Latent::DerivativeWeight) * 4.0 - 1.0).logistic(),
            setpoint_lag: self.get_log_normal(Latent::SetpointLag, 0.001 / scales.frequency, 2.5),
            feedforward: [
                offset * feedforward_scale + weight_offset,
                free * on_setpoint * feedforward_scale,
                rate_factor * feedforward_scale,
                to_block(gains.acceleration * per_output) * feedforward_scale / (time_unit * time_unit),
                to_block(gains.friction / scales.command) * feedforward_scale,
            ],
            limits: [(Block::ZERO - upper * lower_ratio).min(upper * 0.95), upper],
            integral_limit: self.get_sparse(Latent::IntegralLimit, 0.4, 1.6).clamp(-8.0, 4.0).exp(),
            conditional_integration: (self.get(Latent::ConditionalIntegration) * 4.0).logistic(),
            command_scale,
        }
    }

    /// `first_output` is the normalised feedback at the first sample.
    #[inline(always)]
    pub fn decode(&self, scales: &Scales, gains: &Gains, first_output: Block) -> LoopBlock {
        let plant = self.decode_plant(scales);
        let controller = self.decode_controller(scales, gains, &plant);
        let output = first_output + self.get(Latent::InitialOutput) * to_block(scales.noise + 0.002);
        let holding_command = plant.bias + (plant.stiffness + plant.curvature * output) * output / plant.gain;
        let [offset, on_setpoint, ..] = controller.feedforward;
        let resting_command =
            offset + (on_setpoint + controller.p * (controller.proportional_weight - 1.0)) * output;
        let get_switch = |latent| (self.get(latent) * 4.0).logistic();
        let integral = get_switch(Latent::IntegratorSettled) * (holding_command - resting_command)
            + self.get_sparse(Latent::InitialIntegral, 0.005, 2.6);
        let initial = InitialState {
            output,
            rate: self.get_sparse(Latent::InitialRate, 0.01, 2.4) * to_block(scales.frequency),
            integral: integral * f32::from(gains.i != 0.0),
            actuator: get_switch(Latent::ActuatorSettled) * holding_command
                + self.get_sparse(Latent::InitialActuator, 0.01, 2.4),
        };
        LoopBlock { scales: *scales, plant, controller, initial }
    }
}
