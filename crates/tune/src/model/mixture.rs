//! The mixture of models. Each component is a fitted model, with the results that it must explain and its
//! record of predictions, which sets its share.

use std::sync::Arc;

use retrim_math::derive_seed;
use serde::{Deserialize, Serialize};

use super::datum::{Datum, Summary};
use super::emulator::rehearsed::{self, Rehearsed};
use super::interface::Model;
use super::knowledge::{Knowledge, PastTrial, Prior};
use super::layout::Layout;
use super::particles::Particles;
use super::peak::Peak;
use super::screening::idle_axes;
use super::stages::{StagedMission, compute_prior_share};
use crate::PriorTrust;

/// The most results, foreign ones aside, that a component holds: in a steady world, and under `drift`.
const STEADY_WINDOW: usize = 2000;
const DRIFT_WINDOW: usize = 240;
/// When the window is full, older trials of one setting are cut to this many before any other is dropped.
const REPEATS_KEPT: usize = 30;
/// Blocks of particles for each model. Three times as many gave no better results.
const BLOCKS: usize = 32;
/// The staged model has this many times as many, since few of its particles blame any one value.
const STAGED_BLOCK_FACTOR: usize = 2;
/// A component with an emulator, or with more foreign results than this, has half as many blocks, to save time.
const MANY_FOREIGN: usize = 100;
/// With this many results, and at each doubling, a component is fitted afresh: without the numbers that are
/// plainly idle, and with fewer blocks, since a move takes time in proportion to the results.
const LONG_STUDY: usize = 256;
const BLOCKS_WHEN_LONG: usize = 8;

/// The typical distance, in ranges, from a prior's peak to the real one, and between two states of the world.
const PRIOR_GAP: f32 = 0.06;
const EARLIER_WORLD_GAP: f32 = 0.04;
/// The odds, before any trial, of all priors together against the component that has none.
const PRIORS_WEIGHT: f64 = 6.0;
/// An emulator of one fixed world has this much of a prior's weight, since the robot is known to differ from it.
const ONE_WORLD: f64 = 0.1;
/// After this many results, the best component that has no prior keeps at least this share of the belief.
const PRIORS_TURN: usize = 20;
const LEAST_OWN_SHARE: f64 = 0.33;
/// The share of a component's log evidence that outlasts a trial.
const MEMORY: f64 = 0.98;

/// What a component starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Origin {
    /// The start setting alone.
    Nothing,
    /// The prior with this index.
    Prior(usize),
    /// The results from before the world changed.
    EarlierWorld,
    /// The start setting, and the behaviors that trials report.
    Stages,
}

/// The models that a problem and its priors call for.
pub(crate) struct Models {
    pub layout: Arc<Layout>,
    pub priors: Vec<Prior>,
}

impl Models {
    fn model(&self, origin: Origin, idle: &[usize]) -> Box<dyn Model> {
        let layout = self.layout.clone();
        match origin {
            Origin::Stages if let Some(stages) = &layout.stages => {
                Box::new(StagedMission::new(&layout, stages))
            }
            Origin::Nothing | Origin::Stages => Box::new(Peak::new(layout, 0.0, idle)),
            Origin::EarlierWorld => Box::new(Peak::new(layout, EARLIER_WORLD_GAP, idle)),
            Origin::Prior(index) => match &self.priors[index].knowledge {
                Knowledge::Trials(_) => Box::new(Peak::new(layout, PRIOR_GAP, idle)),
                Knowledge::Emulator(emulator) => Box::new(Rehearsed::new(&layout, emulator.clone())),
            },
        }
    }

    pub fn datum(&self, trial: &PastTrial, foreign: bool) -> Datum {
        Datum {
            point: self.layout.point(&trial.setting, Some(trial.situation)),
            result: Summary::new(&self.layout.problem, &trial.result),
            aim_offsets: self.layout.aims.iter().map(|aim| aim.get_offset(&trial.result)).collect(),
            breaks_limit: self.layout.limited.iter().any(|&index| {
                trial
                    .result
                    .get(index)
                    .is_some_and(|value| !self.layout.problem.measurements[index].allows(value))
            }),
            roles: (self.layout.stages.as_ref().filter(|_| !foreign)).map_or_else(Vec::new, |stages| {
                stages.assign_roles(&self.layout.problem.behaviors, &trial.result)
            }),
            foreign,
        }
    }

    /// The components of a world of which nothing has been seen.
    pub fn first_components(&self) -> Vec<Component> {
        let share = PRIORS_WEIGHT / self.priors.len().max(1) as f64;
        let informed = self.priors.iter().enumerate().map(|(index, prior)| {
            let (foreign, weight) = match &prior.knowledge {
                Knowledge::Trials(record) => {
                    (record.trials.iter().map(|trial| self.datum(trial, true)).collect(), 1.0)
                }
                Knowledge::Emulator(emulator) => {
                    (Vec::new(), if emulator.vary.is_empty() { ONE_WORLD } else { 1.0 })
                }
            };
            Component::new(self, Origin::Prior(index), foreign, share * weight)
        });
        let staged_share = compute_prior_share(&self.layout);
        let own = [(Origin::Nothing, 1.0 - staged_share), (Origin::Stages, staged_share)].into_iter();
        let own = own.filter(|(_, weight)| *weight > 0.0);
        own.map(|(origin, weight)| Component::new(self, origin, Vec::new(), weight)).chain(informed).collect()
    }

    fn particles(&self, origin: Origin, idle: &[usize], blocks: usize) -> Particles {
        Particles::new(
            &*self.model(origin, idle),
            if origin == Origin::Stages { blocks * STAGED_BLOCK_FACTOR } else { blocks },
            derive_seed(self.layout.problem.seed, u64::MAX - 1),
        )
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Component {
    pub origin: Origin,
    /// Under `drift`, the number of the remembered world that it supposes to be back.
    pub regime: Option<usize>,
    /// Foreign results, then the others.
    pub data: Vec<Datum>,
    /// The axes that its model leaves out.
    idle: Vec<usize>,
    pub particles: Particles,
    pub prior_weight: f64,
    /// The index of the first result by which it is compared with the other components.
    judged_from: usize,
    /// The log probabilities that it gave to those results, the older ones discounted.
    log_evidence: f64,
}

impl Component {
    pub fn new(models: &Models, origin: Origin, foreign: Vec<Datum>, prior_weight: f64) -> Self {
        let is_emulated = matches!(origin, Origin::Prior(index) if matches!(models.priors[index].knowledge, Knowledge::Emulator(_)));
        let block_count = if is_emulated || foreign.len() > MANY_FOREIGN { BLOCKS / 2 } else { BLOCKS };
        let (judged_from, particles) = (foreign.len(), models.particles(origin, &[], block_count));
        Self {
            origin,
            regime: None,
            data: foreign,
            idle: Vec::new(),
            particles,
            prior_weight,
            judged_from,
            log_evidence: 0.0,
        }
    }

    /// The same component, to be judged afresh from the next result on.
    pub fn reopened(&self, prior_weight: f64) -> Self {
        Self { prior_weight, judged_from: self.data.len(), log_evidence: 0.0, ..self.clone() }
    }

    pub fn model(&self, models: &Models) -> Box<dyn Model> {
        models.model(self.origin, &self.idle)
    }

    pub fn own(&self) -> &[Datum] {
        &self.data[self.data.partition_point(|datum| datum.foreign)..]
    }

    fn log_weight(&self) -> f64 {
        libm::log(self.prior_weight) + self.log_evidence
    }

    /// Adds a result; [`Component::catch_up`] learns from it.
    pub fn push(&mut self, models: &Models, datum: Datum) {
        self.data.push(datum);
        let window = if models.layout.problem.drift { DRIFT_WINDOW } else { STEADY_WINDOW };
        let count = self.own().len();
        if count > window {
            let judged = self.data.len() - self.judged_from;
            let own = self.data.split_off(self.data.len() - count);
            self.data.extend(thinned(&own, window * 2 / 3));
            self.judged_from = self.data.len() - judged.min(window / 4);
            self.start_afresh(models);
        } else if count >= LONG_STUDY && count.is_power_of_two() {
            self.start_afresh(models);
        }
    }

    fn start_afresh(&mut self, models: &Models) {
        let is_long = self.own().len() >= LONG_STUDY;
        self.idle = if is_long { idle_axes(self.own()) } else { Vec::new() };
        let blocks = if is_long { BLOCKS_WHEN_LONG } else { BLOCKS };
        (self.particles, self.log_evidence) = (models.particles(self.origin, &self.idle, blocks), 0.0);
    }

    pub fn catch_up(&mut self, models: &Models) {
        let scores_are_goal = Summary::score_is_goal(&models.layout.problem);
        // A component that started with less is not held to its first mistakes for ever. Under drift the
        // evidence for a change must last, since the setting that showed it is not flown again.
        let memory = if models.layout.problem.drift { 1.0 } else { MEMORY };
        let model = (self.particles.seen < self.data.len()).then(|| self.model(models));
        while let Some(model) = model.as_deref().filter(|_| self.particles.seen < self.data.len()) {
            let log_chance = self.particles.learn(model, &self.data, scores_are_goal);
            if self.particles.seen > self.judged_from {
                self.log_evidence = memory * self.log_evidence + log_chance;
            }
        }
    }
}

/// At most `count` of the results, in order: the latest, then older ones that are not mere repeats.
pub(crate) fn thinned(data: &[Datum], count: usize) -> Vec<Datum> {
    let mut kept: Vec<Datum> = Vec::with_capacity(count);
    for datum in data.iter().rev() {
        let repeats = || kept.iter().filter(|other| other.point == datum.point).count();
        if kept.len() < count / 2 || (kept.len() < count && repeats() < REPEATS_KEPT) {
            kept.push(datum.clone());
        }
    }
    kept.reverse();
    kept
}

/// Each component's share of the belief.
pub(crate) fn shares(components: &[Component]) -> Vec<f64> {
    let highest = components.iter().map(|component| component.log_evidence).fold(f64::MIN, f64::max);
    let weight = |component: &Component| component.prior_weight * libm::exp(component.log_evidence - highest);
    let total: f64 = components.iter().map(weight).sum();
    components.iter().map(|component| weight(component) / total).collect()
}

/// The shares to act on. A wrong prior can predict the flown trials well and still promise much where none was
/// flown, so in time a setting must also look good on the real trials alone.
pub(crate) fn guarded_shares(components: &[Component]) -> Vec<f64> {
    let mut shares = shares(components);
    let is_prior = |index: &usize| matches!(components[*index].origin, Origin::Prior(_));
    let of_priors: f64 = (0..shares.len()).filter(is_prior).map(|index| shares[index]).sum();
    let has_had_turn =
        |&index: &usize| components[index].data.len() - components[index].judged_from > PRIORS_TURN;
    if let Some(guard) = guard(components).filter(has_had_turn).filter(|_| of_priors > 1.0 - LEAST_OWN_SHARE)
    {
        (0..shares.len())
            .filter(is_prior)
            .for_each(|index| shares[index] *= (1.0 - LEAST_OWN_SHARE) / of_priors);
        shares[guard] += of_priors - (1.0 - LEAST_OWN_SHARE);
    }
    shares
}

/// The index of the best component that rests on the robot's own trials alone.
pub(super) fn guard(components: &[Component]) -> Option<usize> {
    let own = (0..components.len()).filter(|&index| !matches!(components[index].origin, Origin::Prior(_)));
    own.max_by(|&a, &b| components[a].log_weight().total_cmp(&components[b].log_weight()))
}

/// The component with the largest share.
pub(crate) fn leader(components: &[Component]) -> &Component {
    let shares = shares(components);
    &components[(0..shares.len()).max_by(|&a, &b| shares[a].total_cmp(&shares[b])).unwrap_or(0)]
}

/// How far the prior with this index is believed.
pub(super) fn trust(models: &Models, components: &[Component], index: usize) -> PriorTrust {
    let Prior { name, knowledge } = &models.priors[index];
    let mut own: Vec<_> = components
        .iter()
        .zip(guarded_shares(components))
        .filter(|(component, _)| component.origin == Origin::Prior(index))
        .collect();
    own.sort_by(|a, b| b.1.total_cmp(&a.1));
    let trust = own.iter().fold(0.0, |sum, (_, share)| sum + share);
    let constants = match (knowledge, own.first()) {
        // A simulator that is not believed says nothing about the constants.
        (Knowledge::Emulator(emulator), Some((component, _)))
            if trust > 0.2 && !component.data.is_empty() =>
        {
            rehearsed::constants(emulator, &component.particles)
        }
        _ => Vec::new(),
    };
    PriorTrust { name: name.clone(), trust, constants }
}
