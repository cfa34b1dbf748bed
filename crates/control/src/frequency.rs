//! The linearised loop in the frequency domain: its Bode plot and its stability margins.

use std::f32::consts::PI;

use retrim_math::{Lanes, Width, fast, keep_lanes};

use crate::prior::LoopBlock;
use crate::{Block, LANES};

/// The ratio between neighbouring frequencies, as a logarithm.
const LOG_SPACING: f32 = 0.08;
/// A larger gain margin is reported as this.
pub const MAX_GAIN_MARGIN: f32 = 100.0;

#[derive(Clone, Copy)]
struct Complex {
    real: Block,
    imaginary: Block,
}

impl Complex {
    #[inline(always)]
    fn new(real: impl Into<Block>, imaginary: impl Into<Block>) -> Self {
        Self { real: real.into(), imaginary: imaginary.into() }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.real + other.real, self.imaginary + other.imaginary)
    }

    #[inline(always)]
    fn scale(self, factor: Block) -> Self {
        Self::new(self.real * factor, self.imaginary * factor)
    }

    #[inline(always)]
    fn multiply(self, other: Self) -> Self {
        Self::new(
            self.real * other.real - self.imaginary * other.imaginary,
            self.real * other.imaginary + self.imaginary * other.real,
        )
    }

    #[inline(always)]
    fn square_magnitude(self) -> Block {
        self.real * self.real + self.imaginary * self.imaginary
    }

    #[inline(always)]
    fn divide(self, other: Self) -> Self {
        self.multiply(
            Self::new(other.real, Block::ZERO - other.imaginary)
                .scale(Block::ONE / (other.square_magnitude() + 1e-30)),
        )
    }
}

/// The plant's transfer function, with `hold` added to its delay.
#[inline(always)]
fn compute_plant(LoopBlock { plant, scales, .. }: &LoopBlock, frequency: Block, hold: f32) -> Complex {
    let (ratio, mode_ratio) = (frequency / scales.frequency as f32, frequency / plant.mode_frequency);
    let stiffness = plant.stiffness + plant.curvature * (2.0 * scales.operating_point as f32);
    let body = Complex::new(stiffness - plant.inertia * ratio * ratio, (Block::ONE - plant.inertia) * ratio);
    let mode = Complex::new(plant.mode_share, 0.0)
        .divide(Complex::new(Block::ONE - mode_ratio * mode_ratio, plant.mode_damping * mode_ratio * 2.0))
        .add(Complex::new(Block::ONE - plant.mode_share, 0.0));
    // Beyond this angle the grid would alias the delay.
    let angle = (frequency * (plant.delay + hold)).min(25.0);
    let delay =
        Complex::new(angle.map(|angle| fast::sin_cos(angle).1), angle.map(|angle| -fast::sin_cos(angle).0));
    let numerator = mode.multiply(delay).multiply(Complex::new(plant.gain, plant.gain * plant.zero * ratio));
    numerator.divide(body.multiply(Complex::new(1.0, plant.lag * frequency)))
}

/// The controller's transfer functions from the negated feedback, and from the setpoint.
#[inline(always)]
fn compute_controller(LoopBlock { controller, .. }: &LoopBlock, frequency: Block, step: f32) -> [Complex; 2] {
    let integral = Complex::new(controller.i * (0.5 * step), Block::ZERO - controller.i / frequency);
    let derivative = Complex::new(0.0, controller.d * frequency)
        .divide(Complex::new(1.0, (controller.filter_time + 0.5 * step) * frequency));
    let direct = Complex::new(
        controller.p * controller.proportional_weight + controller.feedforward[1],
        controller.feedforward[2] * frequency,
    );
    let from_setpoint = direct.add(integral).add(derivative.scale(controller.derivative_weight));
    [
        Complex::new(controller.p, 0.0).add(integral).add(derivative),
        from_setpoint.divide(Complex::new(1.0, controller.setpoint_lag * frequency)),
    ]
}

/// The open-loop transfer function of the loop with this index, cut at its command. All other loops are closed.
#[inline(always)]
fn compute_open_loop(loops: &[LoopBlock], index: usize, frequency: Block, step: f32) -> Complex {
    // From each command to its loop's output, innermost first.
    let mut process = compute_plant(&loops[loops.len() - 1], frequency, 0.5 * step);
    for outer in (index..loops.len() - 1).rev() {
        keep_lanes();
        let [from_feedback, from_setpoint] = compute_controller(&loops[outer + 1], frequency, step);
        let closed = process
            .multiply(from_setpoint)
            .divide(process.multiply(from_feedback).add(Complex::new(1.0, 0.0)));
        process = closed
            .multiply(compute_plant(&loops[outer], frequency, 0.0))
            .scale(loops[outer].controller.command_scale);
    }
    // From each loop's output back to its command, directly and through the loops around it.
    let mut feedback = compute_controller(&loops[0], frequency, step)[0];
    for inner in 1..=index {
        keep_lanes();
        let [from_feedback, from_setpoint] = compute_controller(&loops[inner], frequency, step);
        let factor = loops[inner - 1].controller.command_scale;
        let around = feedback.multiply(compute_plant(&loops[inner - 1], frequency, 0.0)).scale(factor);
        feedback = from_feedback.add(from_setpoint.multiply(around));
    }
    process.multiply(feedback)
}

/// The stability margins of one loop, for each member of the ensemble.
#[derive(Clone, Copy, Debug)]
pub struct Margins {
    /// The factor on P, I and D together at which the loop becomes unstable; below 1 if it already is.
    pub gain: [f32; LANES],
    /// The further phase lag that makes it unstable, in degrees; 180 if its gain never falls through 1.
    pub phase: [f32; LANES],
}

/// The lowest angular frequency that is examined, and the number of frequencies.
fn choose_frequencies(loops: &[LoopBlock], step: f32) -> (f32, usize) {
    let lowest = 0.3 / loops[0].scales.duration as f32;
    (lowest, (fast::ln(PI / (step * lowest)) / LOG_SPACING).clamp(2.0, 200.0) as usize)
}

/// Follows the Nyquist curve, and finds where it crosses the negative real axis and the unit circle.
pub(crate) fn compute_margins(loops: &[LoopBlock], index: usize, step: f32) -> Margins {
    let (lowest, count) = choose_frequencies(loops, step);
    // Each lane's grid holds its resonance, whose peak may be narrower than the spacing.
    let steps_to_mode = (loops[loops.len() - 1].plant.mode_frequency / lowest).ln() / LOG_SPACING;
    let mut frequency = (steps_to_mode.map(f32::fract) * LOG_SPACING).exp() * lowest;
    let (mut inner_crossing, mut unstable_crossing, mut cosine) =
        (Block::from(1.0 / MAX_GAIN_MARGIN), Block::ZERO, Block::from(-1.0));
    Width::widest().run(
        #[inline(always)]
        || {
            let (mut previous, mut has_crossed) = (None::<Complex>, Block::ZERO);
            for _ in 0..count {
                keep_lanes();
                let value = compute_open_loop(loops, index, frequency, step);
                frequency *= fast::exp(LOG_SPACING).into();
                let Some(before) = previous.replace(value) else { continue };
                let share = (before.imaginary / (before.imaginary - value.imaginary + 1e-30)).clamp(0.0, 1.0);
                let distance = Block::ZERO - before.real - (value.real - before.real) * share;
                let crosses = (before.imaginary * value.imaginary).below(0.0) * Block::ZERO.below(distance);
                let (is_clockwise, is_outside) = (before.imaginary.below(0.0), Block::ONE.below(distance));
                inner_crossing = (crosses * is_clockwise * (Block::ONE - is_outside))
                    .select(inner_crossing.max(distance), inner_crossing);
                // A clockwise crossing beyond -1 encircles it, unless a later one in the other direction undoes that.
                unstable_crossing = (crosses * is_outside).select(distance * is_clockwise, unstable_crossing);
                // A curve that starts with more than half a turn of lag must cross beyond -1 to undo it.
                let lacks_gain = crosses
                    * (Block::ONE - has_crossed)
                    * (Block::ONE - is_clockwise)
                    * (Block::ONE - is_outside);
                unstable_crossing = lacks_gain.select(Block::ONE / distance.max(1e-3), unstable_crossing);
                has_crossed = has_crossed.max(crosses);
                let [old, new] =
                    [before.square_magnitude().map(f32::sqrt), value.square_magnitude().map(f32::sqrt)];
                let share = ((old - 1.0) / (old - new + 1e-30)).clamp(0.0, 1.0);
                let crossover =
                    Block::ZERO - before.real / old - (value.real / new - before.real / old) * share;
                cosine = (Block::ONE.below(old) * new.below(1.0)).select(cosine.max(crossover), cosine);
            }
        },
    );
    let gain = Block::ONE / unstable_crossing.select(unstable_crossing, inner_crossing);
    let phase = cosine.map(|cosine| libm::acosf(cosine.clamp(-1.0, 1.0)).to_degrees());
    Margins { gain: gain.0, phase: unstable_crossing.select(Block::ZERO, phase).0 }
}

/// The open loop at one frequency, for each member of the ensemble.
#[derive(Clone, Copy, Debug)]
pub struct BodePoint {
    /// In cycles per unit of time.
    pub frequency: f64,
    /// In decibels.
    pub magnitude: [f32; LANES],
    /// In degrees, unwrapped.
    pub phase: [f32; LANES],
}

pub(crate) fn compute_bode(loops: &[LoopBlock], index: usize, step: f32) -> Vec<BodePoint> {
    let ((lowest, count), mut phase) = (choose_frequencies(loops, step), Block::from(-135.0));
    let compute_point = |point: usize| {
        let frequency = lowest * libm::expf(LOG_SPACING * point as f32);
        let value = compute_open_loop(loops, index, frequency.into(), step);
        let wrapped =
            value.imaginary.zip(value.real, |imaginary, real| libm::atan2f(imaginary, real).to_degrees());
        phase = wrapped.zip(phase, |own, previous| own + 360.0 * ((previous - own) / 360.0).round());
        let Lanes(magnitude) = value.square_magnitude().map(|square| 10.0 * libm::log10f(square.max(1e-20)));
        BodePoint { frequency: f64::from(frequency / (2.0 * PI)), magnitude, phase: phase.0 }
    };
    (0..count).map(compute_point).collect()
}
