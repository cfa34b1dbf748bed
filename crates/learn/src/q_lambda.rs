//! Watkins's Q(λ) with replacing traces, and the schedules of Leest (2017), section 4-2.

use retrim_math::Random;

use crate::error::{Error, require};

/// How the learning rate α falls from its first value α₀.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LearningRate {
    /// α₀ (1 − e/E) in episode e of E (eq. 4-2).
    ByEpisode(f64),
    /// α₀ / (N + 1) for a pair that was tried N times (eq. 4-3).
    ByVisits(f64),
}

/// How an action is chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exploration {
    /// A random action with probability ε₀ exp(−6e/E), else the best (eq. 4-4).
    EpsilonGreedy(f64),
    /// The largest Q + k/N, with untried actions first (eq. 4-5).
    Bonus(f64),
}

/// The settings of a learner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QSettings {
    /// The learning rate.
    pub rate: LearningRate,
    /// The exploration.
    pub exploration: Exploration,
    /// γ, from 0 to 1.
    pub discount: f64,
    /// λ, from 0 (no traces) to 1.
    pub trace_decay: f64,
}

/// The last choice, until the next state is known.
#[derive(Clone, Copy, Debug)]
struct Choice {
    pair: usize,
    /// The discounted sum of its rewards.
    reward: f64,
    /// γ to the power of the steps that it has lasted.
    discount: f64,
    /// γλ to the power of the steps without a state that have followed it.
    fading: f64,
}

/// A table of action values, learned from episodes. Of actions that tie, the first is taken.
///
/// States count from 0, and methods panic on one beyond the table, as indexing does.
#[derive(Clone, Debug)]
pub struct QLambda {
    settings: QSettings,
    actions: usize,
    values: Vec<f64>,
    visits: Vec<f64>,
    /// The pairs that have a trace, and its size.
    traces: Vec<(usize, f64)>,
    pending: Option<Choice>,
    /// e/E, and the ε that follows from it.
    progress: f64,
    epsilon: f64,
}

impl QLambda {
    /// A table of zeros.
    pub fn new(states: usize, actions: usize, settings: QSettings) -> Result<Self, Error> {
        let pairs = states.saturating_mul(actions);
        require((1..=50_000_000).contains(&pairs), "states times actions", "from 1 to 50 million")?;
        let shares = [settings.discount, settings.trace_decay];
        require(
            shares.iter().all(|share| (0.0..=1.0).contains(share)),
            "discount and trace_decay",
            "from 0 to 1",
        )?;
        let (values, visits) = (vec![0.0; pairs], vec![0.0; pairs]);
        Ok(Self {
            settings,
            actions,
            values,
            visits,
            traces: Vec::new(),
            pending: None,
            progress: 0.0,
            epsilon: 0.0,
        })
    }

    /// Starts an episode, `progress` of the way from the first (0) to the last (1).
    pub fn start_episode(&mut self, progress: f64) {
        self.traces.clear();
        (self.pending, self.progress) = (None, progress);
        if let Exploration::EpsilonGreedy(first) = self.settings.exploration {
            self.epsilon = first * libm::exp(-6.0 * progress);
        }
    }

    /// Learns from the last choice, which led to `state`, and chooses an action there.
    pub fn choose(&mut self, state: usize, random: &mut Random) -> usize {
        self.learn(self.best_value(state));
        let (first, values) = (state * self.actions, self.values_of(state));
        let action = match self.settings.exploration {
            Exploration::EpsilonGreedy(_) if random.chance(self.epsilon) => random.below(self.actions),
            Exploration::EpsilonGreedy(_) => self.greedy(state),
            Exploration::Bonus(k) => {
                let with_bonus = |(value, &visits)| if visits == 0.0 { f64::MAX } else { value + k / visits };
                largest(values.iter().zip(&self.visits[first..]).map(with_bonus))
            }
        };
        if values[action] < self.best_value(state) {
            self.traces.clear();
        }
        self.pending = Some(Choice { pair: first + action, reward: 0.0, discount: 1.0, fading: 1.0 });
        action
    }

    /// Credits the last choice with one step's reward. A choice may last several steps, each discounted once more.
    pub fn reward(&mut self, reward: f64) {
        if let Some(choice) = &mut self.pending {
            choice.reward += choice.discount * reward;
            choice.discount *= self.settings.discount;
        }
    }

    /// Lets a step pass that has no state. The traces fade, as they do in any other step.
    pub fn pass(&mut self) {
        if let Some(choice) = &mut self.pending {
            choice.fading *= self.settings.discount * self.settings.trace_decay;
        }
    }

    /// Learns from the last choice, after which nothing follows.
    pub fn end_episode(&mut self) {
        self.learn(0.0);
    }

    /// The action of the highest value in `state`.
    pub fn greedy(&self, state: usize) -> usize {
        largest(self.values_of(state).iter().copied())
    }

    /// Q, state by state.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    fn values_of(&self, state: usize) -> &[f64] {
        &self.values[state * self.actions..][..self.actions]
    }

    fn best_value(&self, state: usize) -> f64 {
        self.values_of(state).iter().fold(f64::MIN, |best, &value| if value > best { value } else { best })
    }

    fn learn(&mut self, next_value: f64) {
        let Some(Choice { pair, reward, discount: waited, fading }) = self.pending.take() else { return };
        let QSettings { rate, discount, trace_decay, .. } = self.settings;
        let delta = reward + waited.min(discount) * next_value - self.values[pair];
        // A trace this faint no longer changes a value.
        self.traces.retain(|&(traced, trace)| traced != pair && trace > 1e-12);
        self.traces.push((pair, 1.0));
        for (traced, trace) in &mut self.traces {
            let alpha = match rate {
                LearningRate::ByEpisode(first) => first * (1.0 - self.progress),
                LearningRate::ByVisits(first) => first / (self.visits[*traced] + 1.0),
            };
            self.values[*traced] += alpha * delta * *trace;
            *trace *= discount * trace_decay * fading;
        }
        self.visits[pair] += 1.0;
    }
}

/// The index of the first largest value.
fn largest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best }).0
}
