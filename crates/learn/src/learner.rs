//! The actor-critic of Capi, Toda and Kaneko (2011), for `L` lives at once.
//!
//! x is the observation after a constant 1, V the critic's value, δ the prediction error, P_j the probability of
//! action j, and k an action's duration. The critic moves V(x) along δ, and the actor moves output j along
//! δ (1 − P_j) if j was taken and −δ P_j if not. Our normalised rule changes that in three places, each marked.

use retrim_math::{Lanes, Random, derive_seed, keep_lanes};

use crate::brain::{Brain, Cooling, Rule};
use crate::network::NetworkLanes;
use crate::reward_scale::{RewardScale, RewardScaleLanes};

/// Observations and rewards are held within plus or minus this, so that no sum overflows.
const INPUT_LIMIT: f32 = 1e6;
/// Beyond plus or minus this, an actor's output hardly changes its preference, which is then within 5% of 0 or 1.
pub(crate) const SATURATION: f32 = 3.0;

/// How an observation follows from the last action.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    /// It is that action's result.
    #[default]
    Continued,
    /// That action ended an episode for good or ill, and this observation starts the next.
    Ended,
    /// It does not: an episode was cut short, or the robot was moved. Nothing is learned from that action.
    Restarted,
}

/// What an agent is told beside each observation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signal {
    /// How well it is doing, from 0 to 1, such as its battery level. This sets how much it explores.
    pub wellbeing: f32,
    /// The reward for the last action. Under the normalised rule, its unit does not matter.
    pub reward: f32,
    /// How long the last action took, in the discount's unit of time.
    pub duration: f32,
    /// How the observation follows from the last action.
    pub link: Link,
}

impl Signal {
    /// The signal after an ordinary action of duration 1.
    pub fn new(wellbeing: f32, reward: f32) -> Self {
        Self { wellbeing, reward, duration: 1.0, link: Link::Continued }
    }
}

/// Cooling curves, each as its first value and three ramps.
#[derive(Clone, Debug)]
pub(crate) struct CoolingLanes<const L: usize> {
    first: Lanes<L>,
    /// Each ramp's start, the inverse of its width, and its rise.
    ramps: [[Lanes<L>; 3]; 3],
}

impl<const L: usize> CoolingLanes<L> {
    pub fn new() -> Self {
        Self { first: Lanes::ZERO, ramps: [[Lanes::ZERO; 3]; 3] }
    }

    pub fn load(&mut self, lane: usize, Cooling(points): &Cooling) {
        self.first.0[lane] = points[0].1;
        for ([start, steepness, rise], ends) in self.ramps.iter_mut().zip(points.windows(2)) {
            start.0[lane] = ends[0].0;
            steepness.0[lane] = 1.0 / (ends[1].0 - ends[0].0).max(1e-6);
            rise.0[lane] = ends[1].1 - ends[0].1;
        }
    }

    #[inline(always)]
    pub fn at(&self, wellbeing: Lanes<L>) -> Lanes<L> {
        let mut beta = self.first;
        for &[start, steepness, rise] in &self.ramps {
            beta += rise * ((wellbeing - start) * steepness).clamp(0.0, 1.0);
        }
        beta
    }
}

/// `L` agents. Each step is `sense` for every lane, then `step`, then `action`.
#[derive(Clone, Debug)]
pub(crate) struct Learners<const L: usize> {
    pub actor: NetworkLanes<L>,
    pub critic: NetworkLanes<L>,
    /// False when no lane learns, so that the critic need not run.
    learns: bool,
    /// As in `Rates`, but with the logarithm of the discount.
    rates: [Lanes<L>; 5],
    /// 1 where the lane learns by the normalised rule.
    normalised: Lanes<L>,
    /// False while no lane has, so that the published rule pays nothing for it.
    normalises: bool,
    pub reward_scale: RewardScaleLanes<L>,
    cooling: CoolingLanes<L>,
    /// 1 where the lane has a cooling curve.
    cooled: Lanes<L>,
    pub streams: [u64; L],

    x: Vec<Lanes<L>>,
    next_x: Vec<Lanes<L>>,
    wellbeing: Lanes<L>,
    reward: Lanes<L>,
    duration: Lanes<L>,
    /// 1 where the last action is to be learned from.
    linked: Lanes<L>,
    /// 1 where the next observation's value counts.
    continued: Lanes<L>,

    pub probabilities: Vec<Lanes<L>>,
    pub actions: Lanes<L>,
    errors: Vec<Lanes<L>>,
}

impl<const L: usize> Learners<L> {
    /// Room for checked brains that have the inputs and actions of `like`.
    pub fn new(like: &Brain, most_hidden: usize, learns: bool) -> Self {
        let (inputs, actions) = (like.actor.inputs(), like.actor.outputs.len());
        Self {
            actor: NetworkLanes::new(inputs, most_hidden, actions),
            critic: NetworkLanes::new(inputs, most_hidden, 1),
            learns,
            rates: [Lanes::ZERO; 5],
            normalised: Lanes::ZERO,
            normalises: false,
            reward_scale: RewardScaleLanes::new(),
            cooling: CoolingLanes::new(),
            cooled: Lanes::ZERO,
            streams: [0; L],
            x: vec![Lanes::ONE; 1 + inputs],
            next_x: vec![Lanes::ONE; 1 + inputs],
            wellbeing: Lanes::ZERO,
            reward: Lanes::ZERO,
            duration: Lanes::ZERO,
            linked: Lanes::ZERO,
            continued: Lanes::ZERO,
            probabilities: vec![Lanes::ZERO; actions],
            actions: Lanes::ZERO,
            errors: vec![Lanes::ZERO; actions],
        }
    }

    /// Starts a life in `lane`. Its first signal must be `Link::Restarted`.
    pub fn load(&mut self, lane: usize, brain: &Brain, seed: u64) {
        self.actor.load(lane, &brain.actor);
        let mut rates = [0.0; 5];
        if let Some(learning) = &brain.learning {
            self.critic.load(lane, &learning.critic);
            rates = learning.rates.to_array();
            rates[4] = libm::logf(rates[4].max(1e-12));
        }
        self.rates.iter_mut().zip(rates).for_each(|(lanes, rate)| lanes.0[lane] = rate);
        let normalised = brain.learning.as_ref().is_some_and(|learning| learning.rule == Rule::Normalised);
        self.normalised.0[lane] = f32::from(normalised);
        self.normalises |= normalised;
        self.reward_scale.load(lane, RewardScale::default());
        self.cooling.load(lane, &brain.cooling.unwrap_or(Cooling::linear(0.0, 0.0)));
        self.cooled.0[lane] = f32::from(brain.cooling.is_some());
        // The environment may draw from the same seed, so the choices get a stream of their own.
        self.streams[lane] = derive_seed(seed, u64::MAX);
    }

    #[inline(always)]
    pub fn sense(&mut self, lane: usize, observation: &[f32], signal: Signal) {
        for (x, &value) in self.next_x[1..].iter_mut().zip(observation) {
            x.0[lane] = value;
        }
        self.wellbeing.0[lane] = signal.wellbeing;
        self.reward.0[lane] = signal.reward;
        self.duration.0[lane] = signal.duration;
        self.linked.0[lane] = f32::from(signal.link != Link::Restarted);
        self.continued.0[lane] = f32::from(signal.link == Link::Continued);
    }

    /// Learns from the last actions and chooses the next.
    #[inline(always)]
    pub fn step(&mut self) {
        for x in &mut self.next_x {
            *x = x.clamp(-INPUT_LIMIT, INPUT_LIMIT);
        }
        if self.learns {
            self.learn();
        }
        std::mem::swap(&mut self.x, &mut self.next_x);
        self.weigh_actions();
        self.draw_actions();
    }

    #[inline(always)]
    pub fn action(&self, lane: usize) -> usize {
        self.actions.0[lane] as u32 as usize
    }

    #[inline(always)]
    fn learn(&mut self) {
        let [critic_output, critic_hidden, actor_hidden, actor_output, log_discount] = self.rates;
        self.critic.forward(&self.next_x);
        let next_value = self.critic.outputs[0] * self.continued;
        self.critic.forward(&self.x);
        // δ = r + γ^k V(x′) − V(x), and 0 at a start (eq. 5).
        let discount = (log_discount * self.duration).clamp(-30.0, 0.0).exp();
        let mut reward = self.reward.clamp(-INPUT_LIMIT, INPUT_LIMIT);
        let mut critic_share = Lanes::ONE;
        if self.normalises {
            // Ours: the same rates suit rewards in any unit.
            reward = self.normalised.select(self.reward_scale.normalise(reward, self.linked), reward);
            // Ours: as in normalised least mean squares, no rate up to 1 makes the critic's output weights overshoot.
            critic_share =
                self.normalised.select(Lanes::ONE / self.critic.feature_energy(&self.x), critic_share);
        }
        let delta = (reward + discount * next_value - self.critic.outputs[0]) * self.linked;
        self.critic.learn(&self.x, &[delta * critic_share], critic_output, critic_hidden);

        let mut index = Lanes::ZERO;
        for (error, &probability) in self.errors.iter_mut().zip(&self.probabilities) {
            *error =
                delta * (self.actions.zip(index, |taken, index| f32::from(taken == index)) - probability);
            index += Lanes::ONE;
        }
        if self.normalises {
            // Ours: a habit stops deepening once it saturates, so that it can be unlearned when the world changes.
            for (error, &output) in self.errors.iter_mut().zip(&self.actor.outputs) {
                *error *= self.normalised.select((output * error.sign()).below(SATURATION), Lanes::ONE);
                keep_lanes();
            }
        }
        self.actor.learn(&self.x, &self.errors, actor_output, actor_hidden);
    }

    #[inline(always)]
    fn weigh_actions(&mut self) {
        self.actor.forward(&self.x);
        let beta = self.cooling.at(self.wellbeing);
        let mut total = Lanes::ZERO;
        for (weight, output) in self.probabilities.iter_mut().zip(&self.actor.outputs) {
            let preference = output.logistic();
            *weight = (beta * preference).exp() * self.cooled + preference * (Lanes::ONE - self.cooled);
            total += *weight;
        }
        let share = Lanes::ONE / total;
        for weight in &mut self.probabilities {
            *weight *= share;
            keep_lanes();
        }
    }

    #[inline(always)]
    fn draw_actions(&mut self) {
        let mut uniform = Lanes::ZERO;
        for (stream, uniform) in self.streams.iter_mut().zip(&mut uniform.0) {
            *stream = Random::new(*stream).bits();
            *uniform = (*stream >> 40) as i32 as f32 / (1 << 24) as f32;
        }
        let (mut cumulative, mut actions) = (Lanes::ZERO, Lanes::ZERO);
        for &probability in &self.probabilities[..self.probabilities.len() - 1] {
            cumulative += probability;
            actions += cumulative.below(uniform);
        }
        self.actions = actions;
    }
}
