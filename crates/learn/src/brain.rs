//! What an agent is born with.

use serde::{Deserialize, Serialize};

use crate::error::{Error, require};
use crate::network::Network;

/// The metaparameters of the actor-critic, each from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rates {
    /// ρ₁, the learning rate of the critic's output weights.
    pub critic_output: f32,
    /// ρ₂, of the critic's hidden weights.
    pub critic_hidden: f32,
    /// α₂, of the actor's hidden weights.
    pub actor_hidden: f32,
    /// α₃, of the actor's output weights.
    pub actor_output: f32,
    /// γ, the discount for each unit of an action's duration.
    pub discount: f32,
}

impl Rates {
    /// The five in the order of the fields.
    pub fn to_array(self) -> [f32; 5] {
        [self.critic_output, self.critic_hidden, self.actor_hidden, self.actor_output, self.discount]
    }

    /// From the five in the order of the fields.
    pub const fn from_array(
        [critic_output, critic_hidden, actor_hidden, actor_output, discount]: [f32; 5],
    ) -> Self {
        Self { critic_output, critic_hidden, actor_hidden, actor_output, discount }
    }
}

/// The cooling factor β against wellbeing: straight lines through four points (wellbeing, β).
///
/// A low β explores and a high β exploits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cooling(pub [(f32, f32); 4]);

impl Cooling {
    /// A straight line from `worst` at wellbeing 0 to `best` at wellbeing 1.
    pub fn linear(worst: f32, best: f32) -> Self {
        Self([0.0, 0.25, 0.75, 1.0].map(|wellbeing| (wellbeing, worst + (best - worst) * wellbeing)))
    }

    /// The mean of β over wellbeing from 0 to 1.
    pub fn mean(&self) -> f32 {
        self.0.windows(2).map(|ends| (ends[1].0 - ends[0].0) * (ends[0].1 + ends[1].1) / 2.0).sum()
    }

    /// β at `wellbeing`.
    pub fn at(&self, wellbeing: f32) -> f32 {
        let mut lanes = crate::learner::CoolingLanes::<1>::new();
        lanes.load(0, self);
        lanes.at(retrim_math::Lanes([wellbeing])).0[0]
    }

    fn check(&self) -> Result<(), Error> {
        let in_order = self.0[0].0 == 0.0 && self.0.is_sorted_by_key(|point| point.0) && self.0[3].0 == 1.0;
        require(in_order, "the cooling curve's wellbeing", "rising from 0 to 1")?;
        require(
            self.0.iter().all(|point| (0.0..=50.0).contains(&point.1)),
            "the cooling factor",
            "from 0 to 50",
        )
    }
}

/// How the weights follow the prediction error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// Our reading of Capi et al. It takes rewards as they come, and a habit can grow too strong to unlearn.
    Published,
    /// Ours. Rewards are divided by their running size, the critic's step is divided by the size of its inputs, and
    /// the actor's outputs are not pushed into saturation.
    Normalised,
}

impl Rule {
    /// Agents of the first saved format name no rule.
    fn of_format_1() -> Self {
        Self::Published
    }
}

/// The part of a brain that only learning needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Learning {
    /// Estimates the value of an observation, with one output.
    pub critic: Network,
    /// How fast it learns, and how far it looks ahead.
    pub rates: Rates,
    /// How it learns.
    #[serde(default = "Rule::of_format_1")]
    pub rule: Rule,
}

/// A policy, and how it explores and learns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Brain {
    /// Gives a preference p_j in (0, 1) for each action.
    pub actor: Network,
    /// With a curve, an action's probability goes as exp(β p_j) (Capi et al., eq. 6); without, as p_j (eq. 8).
    pub cooling: Option<Cooling>,
    /// Without this the weights never change.
    pub learning: Option<Learning>,
}

impl Brain {
    /// Whether the parts fit together and every number is in its range.
    pub fn check(&self) -> Result<(), Error> {
        self.actor.check()?;
        self.cooling.as_ref().map_or(Ok(()), Cooling::check)?;
        let Some(Learning { critic, rates, .. }) = &self.learning else { return Ok(()) };
        critic.check()?;
        let fits = critic.outputs.len() == 1 && critic.inputs() == self.actor.inputs();
        require(fits, "the critic", "a network with the actor's inputs and one output")?;
        require(rates.to_array().iter().all(|rate| (0.0..=1.0).contains(rate)), "each rate", "from 0 to 1")
    }

    /// The larger number of hidden units of the actor and the critic.
    pub(crate) fn most_hidden(&self) -> usize {
        self.actor.hidden.len().max(self.learning.as_ref().map_or(0, |learning| learning.critic.hidden.len()))
    }
}
