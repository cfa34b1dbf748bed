//! The algorithm itself. Symbols: θ the policy, ε its steps, η their growth, T the noise threshold,
//! Δp an exploration policy's gain in mean reward, D the directions.

use crate::Ending;

/// Mean rewards are fractions such as 2/5, which must count as reaching a threshold of 0.4.
const ROUNDING: f64 = 1e-9;

/// Directions are sampled afresh after this many episodes.
const SAMPLING_PERIOD: u32 = 3;

/// The reward of an ending (Leest 2017, equation 4).
pub const fn reward(ending: Ending) -> f64 {
    match ending {
        Ending::Success => 5.0,
        Ending::Crash => 1.0,
        Ending::Timeout | Ending::Failure => 0.0,
    }
}

/// A parameter's entry in the direction array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Explore larger values.
    Up,
    /// Explore smaller values.
    Down,
    /// Leave it alone.
    Fixed,
    /// Find out by trying both (Algorithm 6-7).
    Sampled,
}

/// The constants that may differ between parameters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gains {
    /// ε: the first step, as a fraction of the start value.
    pub epsilon: f64,
    /// η: the factor by which a step grows or shrinks.
    pub eta: f64,
    /// T: a smaller difference in mean reward is noise.
    pub threshold: f64,
}

impl Gains {
    /// The thesis's values.
    pub const THESIS: Self = Self { epsilon: 0.2, eta: 1.2, threshold: 0.4 };
}

/// One parameter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// Its first value.
    pub start: f64,
    /// Its lowest value.
    pub low: f64,
    /// Its highest value.
    pub high: f64,
    /// Where to look.
    pub direction: Direction,
    /// Whether steps are taken in the logarithm.
    pub log: bool,
    /// The smallest step that changes anything, such as 1 for an integer.
    pub grain: f64,
    /// Its ε, η and T.
    pub gains: Gains,
}

impl Axis {
    /// A real parameter with the thesis's constants.
    pub const fn new(start: f64, low: f64, high: f64, direction: Direction) -> Self {
        Self { start, low, high, direction, log: false, grain: 0.0, gains: Gains::THESIS }
    }

    fn first_step(&self) -> f64 {
        match self.start {
            _ if self.log => libm::log1p(self.gains.epsilon),
            0.0 => self.gains.epsilon * (self.high - self.low) / 4.0,
            start => self.gains.epsilon * start.abs(),
        }
    }
}

/// The variant. The default is the thesis's choice, with the suggestions of its chapters 8 and 10 off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// Trials flown with each policy.
    pub trials: u32,
    /// Whether a worse exploration policy moves nothing (Algorithm 6-1) instead of moving backwards.
    pub monotonic: bool,
    /// The factor on the first episode's update.
    pub rate: f64,
    /// The factor on `rate` after each episode.
    pub rate_decay: f64,
    /// The weight, per episode of age, of earlier differences in each Δp; 0 forgets them.
    pub discount: f64,
    /// A direction becomes 0 once its step is under this fraction of its parameter; 0 never.
    pub freeze_below: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self { trials: 5, monotonic: false, rate: 1.0, rate_decay: 1.0, discount: 0.0, freeze_below: 0.0 }
    }
}

#[derive(Clone, Copy, Debug)]
struct Coordinate {
    axis: Axis,
    value: f64,
    step: f64,
    /// D: 1, -1 or 0.
    sign: i8,
    /// This episode's summed rewards upwards and downwards.
    totals: [f64; 2],
    /// The discounted sum of earlier Δp, and of their weights.
    memory: (f64, f64),
}

impl Coordinate {
    fn moved(&self, steps: f64) -> f64 {
        let Axis { low, high, log, grain, .. } = self.axis;
        let value = if log {
            self.value * libm::exp(steps * self.step.max(libm::log1p(grain / self.value)))
        } else {
            self.value + steps * self.step.max(grain)
        };
        value.max(low).min(high)
    }

    fn scale_step(&mut self, grow: bool) {
        let eta = self.axis.gains.eta;
        // An on-line search never ends, and a step that overflowed could not shrink again.
        self.step = (if grow { self.step * eta } else { self.step / eta }).clamp(1e-100, 1e100);
    }

    /// Whether a difference is a gain (1), a loss (-1) or noise (0).
    fn significance(&self, difference: f64) -> i8 {
        let clear = difference.abs() > ROUNDING && difference.abs() >= self.axis.gains.threshold - ROUNDING;
        if clear { difference.signum() as i8 } else { 0 }
    }

    /// Algorithm 6-7, steps III and IV.
    fn choose_sign(&mut self, [up, down]: [f64; 2]) {
        self.memory = (0.0, 0.0);
        self.sign = match (self.significance(up), self.significance(down)) {
            (1, _) if up >= down => 1,
            (_, 1) => -1,
            both => {
                self.scale_step(both != (-1, -1));
                0
            }
        };
    }

    /// Step 3: adapts ε, and returns Δp with noise removed.
    fn judge(&mut self, difference: f64, options: &Options) -> f64 {
        self.memory = (difference + options.discount * self.memory.0, 1.0 + options.discount * self.memory.1);
        let difference = self.memory.0 / self.memory.1;
        let significance = self.significance(difference);
        let worse = if options.monotonic { difference < -ROUNDING } else { significance < 0 };
        if significance <= 0 {
            self.scale_step(!worse);
        }
        if significance > 0 || (worse && !options.monotonic) { difference } else { 0.0 }
    }
}

/// A search over `N` parameters. Fly [`Dips::next_policy`], then [`Dips::record`] its reward.
#[derive(Clone, Debug)]
pub struct Dips<const N: usize> {
    coordinates: [Coordinate; N],
    options: Options,
    episode: u32,
    /// Episodes until directions are sampled again.
    sample_in: u32,
    recorded: u32,
    baseline_total: f64,
}

impl<const N: usize> Dips<N> {
    /// A search from the axes' start values.
    pub fn new(axes: [Axis; N], options: Options) -> Self {
        let coordinates = axes.map(|axis| Coordinate {
            axis,
            value: axis.start,
            step: axis.first_step(),
            sign: i8::from(axis.direction == Direction::Up) - i8::from(axis.direction == Direction::Down),
            totals: [0.0; 2],
            memory: (0.0, 0.0),
        });
        let options = Options { trials: options.trials.max(1), ..options };
        Self { coordinates, options, episode: 0, sample_in: 0, recorded: 0, baseline_total: 0.0 }
    }

    /// θ: the current policy.
    pub fn policy(&self) -> [f64; N] {
        self.coordinates.map(|coordinate| coordinate.value)
    }

    /// Replaces one value of θ, when something outside the search kept the robot from flying it.
    pub fn set_value(&mut self, index: usize, value: f64) {
        if let Some(coordinate) = self.coordinates.get_mut(index) {
            coordinate.value = value;
        }
    }

    /// ε: the current steps.
    pub fn steps(&self) -> [f64; N] {
        self.coordinates.map(|coordinate| coordinate.step)
    }

    /// The number of closed episodes.
    pub fn episode(&self) -> u32 {
        self.episode
    }

    /// The number of trials in this episode.
    pub fn episode_length(&self) -> u32 {
        self.options.trials.saturating_mul(1 + self.explorations().count() as u32)
    }

    /// The policy of this episode's trial number `slot`, from 0. The current policy comes first.
    pub fn policy_at(&self, slot: u32) -> [f64; N] {
        let mut policy = self.policy();
        if let Some((index, sign)) = self.exploration_at(slot) {
            policy[index] = self.coordinates[index].moved(f64::from(sign));
        }
        policy
    }

    /// Trials with the same number here should begin from the same start.
    pub fn start_at(&self, slot: u32) -> u64 {
        u64::from(self.episode) * u64::from(self.options.trials) + u64::from(slot % self.options.trials)
    }

    /// The policy to fly now.
    pub fn next_policy(&self) -> [f64; N] {
        self.policy_at(self.recorded)
    }

    /// Takes the reward of [`Dips::next_policy`]. The last one of an episode updates the policy.
    pub fn record(&mut self, reward: f64) {
        match self.exploration_at(self.recorded) {
            Some((index, sign)) => self.coordinates[index].totals[usize::from(sign < 0)] += reward,
            None => self.baseline_total += reward,
        }
        self.recorded += 1;
        if self.recorded == self.episode_length() {
            self.close_episode();
        }
    }

    fn is_sampling(&self, coordinate: &Coordinate) -> bool {
        self.sample_in == 0 && coordinate.axis.direction == Direction::Sampled
    }

    fn explorations(&self) -> impl Iterator<Item = (usize, i8)> {
        self.coordinates.iter().enumerate().flat_map(move |(index, coordinate)| {
            let tried = move |&sign: &i8| self.is_sampling(coordinate) || sign == coordinate.sign;
            [1, -1].into_iter().filter(tried).map(move |sign| (index, sign))
        })
    }

    fn exploration_at(&self, slot: u32) -> Option<(usize, i8)> {
        self.explorations().nth((slot / self.options.trials).checked_sub(1)? as usize)
    }

    fn close_episode(&mut self) {
        let options = self.options;
        let mut gains = [0.0; N];
        for (index, gain) in gains.iter_mut().enumerate() {
            let sampling = self.is_sampling(&self.coordinates[index]);
            let coordinate = &mut self.coordinates[index];
            let differences = core::mem::take(&mut coordinate.totals)
                .map(|total| (total - self.baseline_total) / f64::from(options.trials));
            if sampling {
                // The winning sample is the exploration policy, from the same starts: it is not flown again.
                coordinate.choose_sign(differences);
            }
            if coordinate.sign != 0 {
                *gain = coordinate.judge(differences[usize::from(coordinate.sign < 0)], &options);
            }
        }
        // Steps 4 and 5: θ ← θ + D ε Δp / Σ|Δp|.
        let total: f64 = gains.iter().map(|gain| gain.abs()).sum();
        let rate = options.rate * libm::pow(options.rate_decay, f64::from(self.episode));
        for (coordinate, gain) in self.coordinates.iter_mut().zip(gains) {
            if gain != 0.0 {
                coordinate.value = coordinate.moved(f64::from(coordinate.sign) * rate * gain / total);
            }
            let size = if coordinate.axis.log { 1.0 } else { coordinate.value.abs() };
            if coordinate.step < options.freeze_below * size {
                coordinate.sign = 0;
                coordinate.axis.direction = Direction::Fixed;
            }
        }
        self.sample_in = match self.sample_in {
            _ if self.coordinates.iter().all(|coordinate| coordinate.sign == 0) => 0,
            0 => SAMPLING_PERIOD - 1,
            waiting => waiting - 1,
        };
        self.episode = self.episode.wrapping_add(1);
        self.recorded = 0;
        self.baseline_total = 0.0;
    }
}
