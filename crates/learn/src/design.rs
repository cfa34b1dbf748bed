//! From genes to brains.

use crate::brain::{Brain, Cooling, Learning, Rates, Rule};
use crate::error::{Error, require};
use crate::genetic::{Evolution, Genetic};
use crate::learner::SATURATION;
use crate::life::{Environment, live};
use crate::network::Network;

/// Under the normalised rule, the discount looks from 1 to this many units of time ahead.
const LONGEST_HORIZON: f32 = 1000.0;

/// Which parts a brain has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Learns within its life and explores along an evolved curve: the method of Capi et al., section 3.3.
    ActorCritic,
    /// A network that never changes (section 3.4).
    Fixed,
    /// The actor-critic's policy and curve, without its learning.
    NoLearning,
    /// The actor-critic with one evolved cooling factor in place of the curve.
    ConstantCooling,
}

impl Kind {
    fn learns(self) -> bool {
        matches!(self, Self::ActorCritic | Self::ConstantCooling)
    }
}

/// The brains that evolution may choose from.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// Which parts they have.
    pub kind: Kind,
    /// How they learn; by default, by our normalised rule.
    pub rule: Rule,
    /// The length of an observation.
    pub inputs: usize,
    /// The number of actions.
    pub actions: usize,
    /// Each network has from 1 to this many hidden units; default 6.
    pub most_hidden: usize,
    /// The actor's weights at birth lie within plus or minus this. The default is 3 for a brain that learns, so
    /// that few are born saturated, and else 10, which allows near-certain choices.
    pub actor_weight: f32,
    /// The same for the critic; default 0.5.
    pub critic_weight: f32,
    /// The range of the cooling factor; default 1 to 10.
    pub cooling: (f32, f32),
}

impl Design {
    /// The default design for an environment of this shape.
    pub fn new(kind: Kind, inputs: usize, actions: usize) -> Self {
        let published = Self::published(kind, inputs, actions);
        let actor_weight = if kind.learns() { SATURATION } else { published.actor_weight };
        Self { rule: Rule::Normalised, actor_weight, ..published }
    }

    /// The design of Capi et al., as we read it.
    pub fn published(kind: Kind, inputs: usize, actions: usize) -> Self {
        Self {
            kind,
            rule: Rule::Published,
            inputs,
            actions,
            most_hidden: 6,
            actor_weight: 10.0,
            critic_weight: 0.5,
            cooling: (1.0, 10.0),
        }
    }

    /// Evolves a brain for the environments that `birth` makes from a seed, on all cores.
    pub fn evolve<E: Environment + Send>(
        &self,
        genetic: &Genetic,
        seed: u64,
        birth: impl Fn(u64) -> E + Sync,
    ) -> Result<Evolution<Brain>, Error> {
        self.evolve_with(genetic, seed, |lives| Ok(live(lives, &birth)?.iter().map(E::fitness).collect()))
    }

    /// Evolves a brain while the caller runs the lives: `fitness` returns one number for each brain and seed.
    pub fn evolve_with<E: From<Error>>(
        &self,
        genetic: &Genetic,
        seed: u64,
        mut fitness: impl FnMut(&[(&Brain, u64)]) -> Result<Vec<f64>, E>,
    ) -> Result<Evolution<Brain>, E> {
        let mut gene_count = 0;
        self.grow(|| {
            gene_count += 1;
            1.0
        })?;
        let decode = |genes: &[f64]| {
            let mut genes = genes.iter();
            self.grow(|| genes.next().map_or(0.0, |&gene| gene as f32))
        };
        let Evolution { champion, fitness, generations } = genetic.evolve(gene_count, seed, |batch| {
            let brains =
                batch.iter().map(|candidate| decode(candidate.genes)).collect::<Result<Vec<_>, _>>()?;
            fitness(
                &brains
                    .iter()
                    .zip(batch)
                    .map(|(brain, candidate)| (brain, candidate.seed))
                    .collect::<Vec<_>>(),
            )
        })?;
        Ok(Evolution { champion: decode(&champion)?, fitness, generations })
    }

    /// The brain whose genes, each from 0 to 1, `gene` gives in order. It always takes the same number of them.
    pub fn grow(&self, mut gene: impl FnMut() -> f32) -> Result<Brain, Error> {
        require((1..=1024).contains(&self.inputs), "the length of an observation", "from 1 to 1,024")?;
        require((2..=256).contains(&self.actions), "the number of actions", "from 2 to 256")?;
        require((1..=64).contains(&self.most_hidden), "most_hidden", "from 1 to 64")?;
        let gene = &mut gene;
        let brain = Brain {
            actor: self.network(self.actions, self.actor_weight, gene),
            cooling: (self.kind != Kind::Fixed).then(|| self.curve(gene)),
            learning: self.kind.learns().then(|| Learning {
                critic: self.network(1, self.critic_weight, gene),
                rates: self.rates(gene),
                rule: self.rule,
            }),
        };
        brain.check().map(|()| brain)
    }

    /// Unused hidden units keep their genes, so that a gene has one meaning whatever the size.
    fn network(&self, outputs: usize, limit: f32, gene: &mut impl FnMut() -> f32) -> Network {
        let hidden = 1 + (gene() * self.most_hidden as f32) as usize;
        Network::from_fn(self.inputs, self.most_hidden, outputs, || limit * (2.0 * gene() - 1.0))
            .keep_hidden(hidden.min(self.most_hidden))
    }

    fn rates(&self, gene: &mut impl FnMut() -> f32) -> Rates {
        let mut rates = Rates::from_array([(); 5].map(|()| gene()));
        if self.rule == Rule::Normalised {
            // Even in the logarithm of the horizon 1/(1 − γ). An even γ would look 10 steps ahead only once in ten.
            rates.discount = 1.0 - libm::powf(LONGEST_HORIZON, -rates.discount);
        }
        rates
    }

    fn curve(&self, gene: &mut impl FnMut() -> f32) -> Cooling {
        let beta = |gene: f32| self.cooling.0 + gene * (self.cooling.1 - self.cooling.0);
        if self.kind == Kind::ConstantCooling {
            let constant = beta(gene());
            return Cooling::linear(constant, constant);
        }
        let (a, b) = (gene(), gene());
        Cooling([0.0, a.min(b), a.max(b), 1.0].map(|wellbeing| (wellbeing, beta(gene()))))
    }
}
