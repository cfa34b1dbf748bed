//! What real trials add to the loop model's prediction of one measurement: a Gaussian process on its errors.
//!
//! ```text
//! (1) z(x) = simulated(x) + e(x)
//! (2) cov(e(x), e(y)) = level² + a² M(gains) M(others) + b² M(others)
//! ```
//!
//! M is the Matérn 3/2 function of the distance in the loop's gains, or in all other parameters. Each member of the
//! ensemble has its own errors, and all share the covariance.

use nalgebra::{Cholesky, DMatrix, DVector};
use retrim_control::LANES;

/// The factors on the typical a and noise that are averaged over, and the deviations of their logarithms a priori.
const AMPLITUDE_FACTORS: [f64; 6] = [0.3, 0.7, 1.5, 3.0, 6.0, 12.0];
const NOISE_FACTORS: [f64; 5] = [0.3, 1.0, 2.5, 6.0, 15.0];
const LOG_DEVIATION: f64 = 1.1;
/// The values of b that are averaged over.
const OTHER_AMPLITUDES: [f64; 3] = [0.03, 0.15, 0.6];

/// A setting's position, in length scales: that of the loop's gains, and that of the other parameters.
#[derive(Clone, PartialEq)]
pub(super) struct Position {
    pub gains: Vec<f64>,
    pub others: Vec<f64>,
}

/// The typical sizes in equation 2, on the measurement's scale.
#[derive(Clone, Copy)]
pub(super) struct Kernel {
    pub level: f64,
    pub amplitude: f64,
    pub other_amplitude: f64,
    pub noise: f64,
}

/// One trial's error, for each member.
pub(super) struct Residual {
    pub position: Position,
    pub errors: [f64; LANES],
    /// A variance that is added to its noise.
    pub extra_noise: f64,
}

pub(super) struct Correction {
    pub kernel: Kernel,
    positions: Vec<Position>,
    /// L, of the residuals' covariance L Lᵀ.
    factor: DMatrix<f64>,
    /// L⁻¹ times the errors, with a column for each member.
    whitened: DMatrix<f64>,
}

/// The error that is expected at one setting.
#[derive(Clone)]
pub(super) struct ErrorForecast {
    pub means: [f64; LANES],
    pub variance: f64,
    position: Position,
    explained: DVector<f64>,
}

fn compute_matern(a: &[f64], b: &[f64]) -> f64 {
    let distance = (3.0 * a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).sqrt();
    (1.0 + distance) * libm::exp(-distance)
}

impl Kernel {
    fn compute_covariance(&self, a: &Position, b: &Position) -> f64 {
        let along_gains = self.amplitude.powi(2) * compute_matern(&a.gains, &b.gains);
        self.level.powi(2)
            + (along_gains + self.other_amplitude.powi(2)) * compute_matern(&a.others, &b.others)
    }
}

impl Correction {
    fn condition(kernel: Kernel, residuals: &[Residual]) -> Option<Self> {
        let count = residuals.len();
        let covariance = DMatrix::from_fn(count, count, |row, column| {
            let noise = if row == column { kernel.noise.powi(2) + residuals[row].extra_noise } else { 0.0 };
            kernel.compute_covariance(&residuals[row].position, &residuals[column].position) + noise
        });
        let (factor, mut whitened) = (
            Cholesky::new(covariance)?.unpack(),
            DMatrix::from_fn(count, LANES, |row, member| residuals[row].errors[member]),
        );
        factor.solve_lower_triangular_unchecked_mut(&mut whitened);
        Some(Self {
            kernel,
            positions: residuals.iter().map(|residual| residual.position.clone()).collect(),
            factor,
            whitened,
        })
    }

    /// The log likelihood of the members' mean errors, less a constant.
    fn compute_log_likelihood(&self) -> f64 {
        let compute_term = |row: usize| {
            let mean = self.whitened.row(row).iter().sum::<f64>() / LANES as f64;
            -0.5 * mean * mean - libm::log(self.factor[(row, row)])
        };
        (0..self.positions.len()).map(compute_term).sum()
    }

    /// Conditions on the residuals, with the posterior geometric mean of each size.
    pub fn fit(typical: Kernel, residuals: &[Residual]) -> Option<Self> {
        let has_others =
            residuals.iter().any(|residual| residual.position.others != residuals[0].position.others);
        let other_amplitudes = if has_others { &OTHER_AMPLITUDES[..] } else { &OTHER_AMPLITUDES[1..2] };
        let mut rated: Vec<(f64, [f64; 3])> = Vec::new();
        for (amplitude_factor, noise_factor) in
            AMPLITUDE_FACTORS.into_iter().flat_map(|a| NOISE_FACTORS.map(|b| (a, b)))
        {
            for &other_amplitude in other_amplitudes {
                let (amplitude, noise) = (typical.amplitude * amplitude_factor, typical.noise * noise_factor);
                let log_prior: f64 = [amplitude_factor, noise_factor]
                    .map(|factor| -0.5 * (libm::log(factor) / LOG_DEVIATION).powi(2))
                    .iter()
                    .sum();
                let correction =
                    Self::condition(Kernel { amplitude, noise, other_amplitude, ..typical }, residuals)?;
                rated.push((
                    log_prior + correction.compute_log_likelihood(),
                    [amplitude, noise, other_amplitude],
                ));
            }
        }
        let best = rated.iter().map(|(rating, _)| *rating).fold(f64::MIN, f64::max);
        let total: f64 = rated.iter().map(|(rating, _)| libm::exp(rating - best)).sum();
        let average = |index: usize| {
            libm::exp(
                rated
                    .iter()
                    .map(|(rating, sizes)| libm::exp(rating - best) * libm::log(sizes[index]))
                    .sum::<f64>()
                    / total,
            )
        };
        Self::condition(
            Kernel { amplitude: average(0), noise: average(1), other_amplitude: average(2), ..typical },
            residuals,
        )
    }

    pub fn predict(&self, position: Position) -> ErrorForecast {
        let covariances = self.positions.iter().map(|other| self.kernel.compute_covariance(&position, other));
        let mut explained = DVector::from_iterator(self.positions.len(), covariances);
        self.factor.solve_lower_triangular_unchecked_mut(&mut explained);
        let compute_dot = |values: &[f64]| explained.iter().zip(values).map(|(a, b)| a * b).sum::<f64>();
        let count = self.positions.len();
        ErrorForecast {
            means: std::array::from_fn(|member| {
                compute_dot(&self.whitened.as_slice()[member * count..][..count])
            }),
            variance: (self.kernel.compute_covariance(&position, &position)
                - compute_dot(explained.as_slice()))
            .max(0.0),
            position,
            explained,
        }
    }

    /// The variance of the error at `a` less that at `b`.
    pub fn compute_difference_variance(&self, a: &ErrorForecast, b: &ErrorForecast) -> f64 {
        let explained: f64 = a.explained.iter().zip(&b.explained).map(|(a, b)| a * b).sum();
        (a.variance + b.variance
            - 2.0 * (self.kernel.compute_covariance(&a.position, &b.position) - explained))
            .max(0.0)
    }
}
