//! Branch-free `f32` functions that the compiler turns into vector code inside a loop.
//!
//! They use only exactly rounded operations and no fused multiply-add, so every vector width gives the
//! same bits.

use core::f32::consts::{FRAC_1_PI, LN_2, LOG2_E, PI, TAU};

/// Adding this rounds a small number to a whole one, which is left in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The larger of two numbers, as one vector instruction.
#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The smaller of two numbers, as one vector instruction.
#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// e to the power `x`, with `x` held within ±80; relative error under 1e-5.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let in_twos = min(max(x, -80.0), 80.0) * LOG2_E;
    let shifted = in_twos + ROUNDER;
    let r = (in_twos - (shifted - ROUNDER)) * LN_2;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// The natural logarithm of a positive, normal `x`; error under 1e-5.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let exponent = (x.to_bits().wrapping_sub(core::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let square = s * s;
    exponent as f32 * LN_2 + s * (2.0 + square * (2.0 / 3.0 + square * 0.4))
}

/// The logistic function.
#[inline(always)]
pub fn logistic(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// The same angle within about ±π.
#[inline(always)]
pub fn wrap_angle(radians: f32) -> f32 {
    radians - ((radians * (1.0 / TAU) + ROUNDER) - ROUNDER) * TAU
}

/// The sine and the cosine; error under 1e-5 within ±50 radians.
#[inline(always)]
pub fn sin_cos(radians: f32) -> (f32, f32) {
    let shifted = radians * FRAC_1_PI + ROUNDER;
    let r = radians - (shifted - ROUNDER) * PI;
    let s = r * r;
    let sine_tail = -1.0 / 5040.0 + s * (1.0 / 362_880.0 - s * (1.0 / 39_916_800.0));
    let cosine_tail = -1.0 / 720.0 + s * (1.0 / 40_320.0 - s * (1.0 / 3_628_800.0));
    let sine = r * (1.0 + s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * sine_tail)));
    let cosine = 1.0 + s * (-0.5 + s * (1.0 / 24.0 + s * cosine_tail));
    // Each half turn flips both signs.
    let flip = shifted.to_bits() << 31;
    (f32::from_bits(sine.to_bits() ^ flip), f32::from_bits(cosine.to_bits() ^ flip))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_keep_their_stated_error() {
        for step in -4000..4000 {
            let x = step as f32 * 0.00731;
            assert!((exp(x) / libm::expf(x) - 1.0).abs() < 1e-5, "exp({x})");
            assert!((ln(libm::expf(x)) - x).abs() < 1e-5, "ln(exp({x}))");
        }
    }

    #[test]
    fn sine_and_cosine_keep_their_stated_error() {
        for step in -5000..5000 {
            let x = step as f32 * 0.00997;
            for (sine, cosine) in [sin_cos(x), sin_cos(wrap_angle(x))] {
                assert!((sine - libm::sinf(x)).abs() < 1e-5 && (cosine - libm::cosf(x)).abs() < 1e-5, "{x}");
            }
            assert!(wrap_angle(x).abs() < core::f32::consts::PI + 5e-6);
        }
    }
}
