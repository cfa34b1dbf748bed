//! CMA-ES with negative weights. Equation numbers are those of Hansen, "The CMA Evolution Strategy: A
//! Tutorial" (arXiv:1604.00772); the Cholesky factor of C stands in for its square root.

use nalgebra::{DMatrix, DVector};
use retrim_math::{Random, derive_seed};

use crate::rounds::Rounds;
use crate::{History, Measurement, Observation, Problem, Proposal, Setting, Tuner};

/// Everything that a study can set about CMA-ES.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CmaesSettings {
    /// The first deviation, as a fraction of each range.
    pub sigma: f64,
    /// Settings in a generation; by default 4 + 3 ln(parameters).
    pub population: Option<usize>,
}

impl Default for CmaesSettings {
    fn default() -> Self {
        Self { sigma: 1.0 / 6.0, population: None }
    }
}

/// Learning rates and weights (table 1).
struct Rates {
    weights: Vec<f64>,
    mu_eff: f64,
    c_sigma: f64,
    d_sigma: f64,
    c_c: f64,
    c_1: f64,
    c_mu: f64,
}

impl Rates {
    fn new(n: f64, population: usize) -> Self {
        let raw = (1..=population).map(|rank| libm::log((population + 1) as f64 / 2.0 / rank as f64)); // (49)
        let raw: Vec<f64> = raw.collect();
        let (better, worse) = raw.split_at(population / 2);
        let sum = |weights: &[f64]| weights.iter().sum::<f64>();
        let effective = |weights: &[f64]| {
            sum(weights) * sum(weights) / weights.iter().map(|weight| weight * weight).sum::<f64>()
        };
        let mu_eff = effective(better);
        let c_1 = 2.0 / ((n + 1.3) * (n + 1.3) + mu_eff); // (57)
        let c_mu = (2.0 * (mu_eff - 1.75 + 1.0 / mu_eff) / ((n + 2.0) * (n + 2.0) + mu_eff)).min(1.0 - c_1); // (58)
        let negative = (1.0 + c_1 / c_mu) // (50) to (52)
            .min(1.0 + 2.0 * effective(worse) / (mu_eff + 2.0))
            .min((1.0 - c_1 - c_mu) / (n * c_mu));
        let scale = |&raw: &f64| if raw > 0.0 { raw / sum(better) } else { -negative * raw / sum(worse) }; // (53)
        let c_sigma = (mu_eff + 2.0) / (n + mu_eff + 5.0); // (55)
        let d_sigma = 1.0 + 2.0 * (((mu_eff - 1.0) / (n + 1.0)).sqrt() - 1.0).max(0.0) + c_sigma;
        let c_c = (4.0 + mu_eff / n) / (n + 4.0 + 2.0 * mu_eff / n); // (56)
        Self { weights: raw.iter().map(scale).collect(), mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu }
    }
}

/// The search distribution, over the unit cube.
pub struct Cmaes {
    rates: Rates,
    mean: Vec<f64>,
    sigma: f64,
    covariance: DMatrix<f64>,
    /// L, of the covariance L Lᵀ.
    factor: DMatrix<f64>,
    path_sigma: DVector<f64>,
    path_c: DVector<f64>,
    generation: u32,
}

impl Cmaes {
    /// A search around `mean`.
    pub fn new(mean: Vec<f64>, settings: CmaesSettings) -> Self {
        let n = mean.len();
        let size = n.max(1) as f64;
        let population = settings.population.unwrap_or(4 + (3.0 * libm::log(size)) as usize).max(4); // (48)
        Self {
            rates: Rates::new(size, population),
            mean,
            sigma: settings.sigma,
            covariance: DMatrix::identity(n, n),
            factor: DMatrix::identity(n, n),
            path_sigma: DVector::zeros(n),
            path_c: DVector::zeros(n),
            generation: 0,
        }
    }

    /// The number of points in a generation.
    pub fn population(&self) -> usize {
        self.rates.weights.len()
    }

    /// The centre of the distribution.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// A point in the unit cube, (38) to (40).
    pub fn sample(&self, random: &mut Random) -> Vec<f64> {
        let mut point = Vec::new();
        for _ in 0..20 {
            let mut step = DVector::zeros(self.mean.len());
            step.gemv(1.0, &self.factor, &DVector::from_fn(self.mean.len(), |_, _| random.normal()), 0.0);
            point = step.iter().zip(&self.mean).map(|(y, m)| m + self.sigma * y).collect();
            if point.iter().all(|unit| (0.0..=1.0).contains(unit)) {
                break;
            }
        }
        point.into_iter().map(|unit| unit.clamp(0.0, 1.0)).collect()
    }

    /// Moves towards the points of higher merit. Ties, which successes and failures are full of, share
    /// their weights. Anything but one whole generation is ignored.
    pub fn update<Merit: PartialOrd>(&mut self, generation: &[(Vec<f64>, Merit)]) {
        if generation.len() != self.population() || generation.iter().any(|(x, _)| x.len() != self.mean.len())
        {
            return;
        }
        let Rates { mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu, .. } = self.rates;
        let n = self.mean.len() as f64;
        let mut shift = DVector::zeros(self.mean.len());
        let mut steps = Vec::new();
        for (point, merit) in generation {
            let ahead = generation.iter().filter(|other| other.1 > *merit).count();
            let tied = generation.iter().filter(|other| other.1 == *merit).count().max(1);
            let shared = self.rates.weights.iter().skip(ahead).take(tied).map(|weight| weight / tied as f64);
            let y = DVector::from_fn(point.len(), |index, _| (point[index] - self.mean[index]) / self.sigma);
            let positive: f64 = shared.clone().map(|weight| weight.max(0.0)).sum();
            shift.axpy(positive, &y, 1.0); // (41)
            let white = self.factor.solve_lower_triangular_unchecked(&y);
            let negative = (shared.sum::<f64>() - positive) * n / (white.dot(&white) + 1e-12); // (46)
            steps.push((positive + negative, y));
        }
        self.generation += 1;
        self.mean.iter_mut().zip(&shift).for_each(|(mean, shift)| *mean += self.sigma * shift); // (42)
        let follow = |path: &mut DVector<f64>, rate: f64, step: &DVector<f64>, on: f64| {
            path.axpy(on * (rate * (2.0 - rate) * mu_eff).sqrt(), step, 1.0 - rate);
        };
        follow(&mut self.path_sigma, c_sigma, &self.factor.solve_lower_triangular_unchecked(&shift), 1.0); // (43)
        let expected = n.sqrt() * (1.0 - 1.0 / (4.0 * n) + 1.0 / (21.0 * n * n));
        let length = self.path_sigma.dot(&self.path_sigma).sqrt() / expected;
        self.sigma = (self.sigma * libm::exp(c_sigma / d_sigma * (length - 1.0))).clamp(1e-12, 1e3); // (44)
        let warmed = (1.0 - libm::pow(1.0 - c_sigma, 2.0 * f64::from(self.generation))).sqrt();
        let h_sigma = f64::from(length / warmed < 1.4 + 2.0 / (n + 1.0));
        follow(&mut self.path_c, c_c, &shift, h_sigma); // (45)
        let total: f64 = self.rates.weights.iter().sum();
        let kept = 1.0 + c_1 * (1.0 - h_sigma) * c_c * (2.0 - c_c) - c_1 - c_mu * total;
        self.covariance.ger(c_1, &self.path_c, &self.path_c, kept); // (47)
        steps.iter().for_each(|(weight, y)| self.covariance.ger(c_mu * weight, y, y, 1.0));
        // Rounding can make a nearly singular covariance indefinite, and the previous factor then stays.
        if let Some(cholesky) = self.covariance.clone().cholesky() {
            self.factor = cholesky.unpack();
        }
    }
}

/// CMA-ES as a fold over a study's history. It learns from the points it drew, before rounding.
pub(crate) struct CmaesTuner {
    problem: Problem,
    settings: CmaesSettings,
    free: Vec<usize>,
    search: Cmaes,
    rounds: Rounds,
}

impl CmaesTuner {
    pub fn new(problem: Problem, settings: CmaesSettings) -> Self {
        let parameters = &problem.space.parameters;
        let free = (0..parameters.len()).filter(|&index| !parameters[index].is_fixed()).collect();
        let search = Cmaes::new(Vec::new(), settings);
        let mut tuner = Self { problem, settings, free, search, rounds: Rounds::default() };
        tuner.search = Cmaes::new(tuner.point(&tuner.problem.space.start()), settings);
        tuner
    }

    /// Each level of a switch or a choice gets an equal part of the unit interval.
    fn point(&self, setting: &[f64]) -> Vec<f64> {
        let place = |&index: &usize| {
            let parameter = &self.problem.space.parameters[index];
            let share = |levels| (setting[index] + 0.5) / levels as f64;
            parameter.levels().map_or_else(|| parameter.to_unit(setting[index]), share)
        };
        self.free.iter().map(place).collect()
    }

    fn setting(&self, point: &[f64]) -> Setting {
        let mut setting = self.problem.space.start();
        for (&index, &unit) in self.free.iter().zip(point) {
            let parameter = &self.problem.space.parameters[index];
            setting[index] =
                parameter.levels().map_or(parameter.at_unit(unit), |levels| unit * levels as f64 - 0.5);
        }
        setting
    }

    fn member(&self, member: u32) -> Vec<f64> {
        if self.search.generation == 0 && member == 0 {
            return self.search.mean.clone();
        }
        let seed = derive_seed(self.problem.seed, u64::from(self.search.generation));
        self.search.sample(&mut Random::stream(seed, u64::from(member)))
    }

    fn length(&self) -> u32 {
        self.search.population() as u32 * self.problem.repeats
    }

    /// Successes first, then their mean of the weighted goals.
    fn merit(&self, results: &[(usize, Observation)]) -> (usize, f64) {
        let successes = results.iter().map(|(_, result)| result).filter(|result| result.succeeded());
        let term = |(index, measurement): (usize, &Measurement)| {
            let values: Vec<f64> = successes.clone().filter_map(|result| result.get(index)).collect();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            // Goals in different units are weighed by their ratios.
            let worth = mean.signum() * libm::log1p(mean.abs().min(1e250) * 1e12);
            measurement.goal.map_or(0.0, |goal| goal.sign()) * measurement.weight * worth
        };
        let sum: f64 = self.problem.goals().map(term).sum();
        (successes.count(), if sum.is_nan() { f64::MIN } else { sum })
    }

    fn catch_up(&mut self, history: &History) {
        if let Some(start) = self.rounds.resume(history, &self.problem.space) {
            self.search = Cmaes::new(self.point(&start), self.settings);
        }
        while let Some(results) = self.rounds.next_closed(history, self.length()) {
            let members = results.chunks(self.problem.repeats as usize).zip(0..).map(|(results, member)| {
                let (drawn, flown) = (self.member(member), &history.trials()[results[0].0].setting);
                let limited = self.problem.space.round(&self.setting(&drawn)) != *flown;
                (if limited { self.point(flown) } else { drawn }, self.merit(results))
            });
            let generation: Vec<_> = members.collect();
            self.search.update(&generation);
        }
    }
}

impl Tuner for CmaesTuner {
    fn propose(&mut self, history: &History) -> Proposal {
        self.catch_up(history);
        let tag = self.rounds.free_slot(history, self.length());
        let point =
            tag.map_or_else(|| self.search.mean.clone(), |tag| self.member(tag.slot / self.problem.repeats));
        let untouched = point == self.point(&self.problem.space.start());
        let setting = if untouched { self.problem.space.start() } else { self.setting(&point) };
        Proposal { tag, ..setting.into() }
    }

    fn recommend(&mut self, history: &History) -> Option<Setting> {
        self.catch_up(history);
        Some(self.setting(&self.search.mean))
    }
}
