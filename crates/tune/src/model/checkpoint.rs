//! Keeping the components in step with a history whose results may be corrected.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::cache::digest_of;
use super::change::ChangeDetector;
use super::ensemble::Ensemble;
use super::gates::find_aims;
use super::knowledge::PastTrial;
use super::layout::{Layout, Point};
use super::measurements::jumps::find_jumps;
use super::mixture::{Component, Models, guarded_shares, trust};
use super::stages::Structure;
use crate::{Change, History, Observation, PriorTrust, Problem, State};

/// Results between checkpoints. Correcting one of the latest replays at most twice this many.
const CHECKPOINT_EVERY: usize = 32;
/// A change that begins at most this many trials after another was noticed is the same one.
const SAME_CHANGE_WITHIN: usize = 5;

/// The components after the first `count` results.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    count: usize,
    /// Of the problem, the priors and those results.
    digest: u64,
    /// The same, without the void trials at the end, which must not move a recommendation.
    pub taught_digest: u64,
    components: Vec<Component>,
    detector: ChangeDetector,
}

pub(crate) struct Checkpoints {
    /// Trials in the order in which they were first told, so that a correction acts as if entered at once.
    order: Vec<usize>,
    place_of: HashMap<usize, usize>,
    told_read: usize,
    /// The numbers of trials and of recorded results that the layout accounts for.
    admitted_counts: Option<(usize, usize)>,
    problem_digest: u64,
    /// The digest of each prefix of `order`, from the empty one.
    digests: Vec<u64>,
    /// Oldest first; the last is the present one.
    pub kept: Vec<Checkpoint>,
}

impl Checkpoints {
    pub fn new(digest: u64) -> Self {
        Self {
            order: Vec::new(),
            place_of: HashMap::new(),
            told_read: 0,
            admitted_counts: None,
            problem_digest: digest,
            digests: vec![digest],
            kept: Vec::new(),
        }
    }

    fn read(&mut self, history: &History, has_stages: bool) {
        for (trial, state) in &history.told()[self.told_read.min(history.told().len())..] {
            match self.place_of.get(trial) {
                Some(place) => self.digests.truncate(place + 1),
                None if *state == State::Pending => {}
                None => {
                    self.place_of.insert(*trial, self.order.len());
                    self.order.push(*trial);
                }
            }
        }
        self.told_read = history.told().len();
        for place in self.digests.len() - 1..self.order.len() {
            let trial = &history.trials()[self.order[place]];
            // Behaviors that no model reads must not change the random streams.
            let result = trial.result().map(|result| Observation {
                behaviors: if has_stages { result.behaviors.clone() } else { Vec::new() },
                ..result.clone()
            });
            let content = (self.order[place], &trial.setting, trial.situation, result);
            self.digests.push(digest_of(self.digests[place], &content));
        }
    }

    /// Starts afresh if the layout changes: a new trial lies outside it, or a measurement is first reported.
    fn admit(&mut self, models: &mut Models, history: &History) {
        let (trials, counts) = (history.trials(), (history.trials().len(), history.told().len()));
        let previous_counts = self.admitted_counts.replace(counts);
        if previous_counts == Some(counts) {
            return;
        }
        let mut layout = Layout::clone(&models.layout);
        let unseen = &trials[previous_counts.map_or(0, |(trial_count, _)| trial_count).min(trials.len())..];
        unseen.iter().for_each(|trial| layout.admit(&trial.setting));
        let is_reported = |index: usize| history.done().any(|(_, result)| result.get(index).is_some());
        let measurements = &layout.problem.measurements;
        layout.limited = (0..measurements.len())
            .filter(|&index| measurements[index].is_limited() && is_reported(index))
            .collect();
        layout.aims = find_aims(&layout.problem, &models.priors, history);
        let axes: Vec<_> = layout.axes.iter().map(|axis| (axis.fixed, axis.span)).collect();
        let categories: Vec<_> = layout.categories.iter().map(|category| category.fixed).collect();
        let digest = digest_of(self.problem_digest, &(axes, categories, &layout.aims, &layout.limited));
        layout.stages = Structure::infer(&layout.problem, history);
        let digest = layout
            .stages
            .as_ref()
            .map_or(digest, |stages| digest_of(digest, &(stages, &layout.problem.behaviors)));
        if self.digests.first() != Some(&digest) {
            self.digests = vec![digest];
            models.layout = layout.into();
        }
    }

    /// The checkpoint of every result in the history, and the models that it is about.
    pub fn follow<'a>(
        &'a mut self,
        models: &'a mut Models,
        history: &History,
    ) -> (&'a Models, &'a Checkpoint) {
        self.admit(models, history);
        self.read(history, models.layout.stages.is_some());
        self.kept.retain(|checkpoint| self.digests.get(checkpoint.count) == Some(&checkpoint.digest));
        let first = || Checkpoint {
            count: 0,
            digest: self.digests[0],
            taught_digest: self.digests[0],
            components: models.first_components(),
            detector: ChangeDetector::default(),
        };
        let mut checkpoint = self.kept.pop().unwrap_or_else(first);
        while let Some(&index) = self.order.get(checkpoint.count) {
            let is_recent = self.order.len() - checkpoint.count <= 2 * CHECKPOINT_EVERY;
            // The first checkpoint spares the work on the priors.
            if checkpoint.count == 0 || (is_recent && checkpoint.count.is_multiple_of(CHECKPOINT_EVERY)) {
                checkpoint.catch_up(models);
                self.kept
                    .retain(|older| older.count == 0 || older.count + CHECKPOINT_EVERY >= checkpoint.count);
                self.kept.push(checkpoint.clone());
            }
            let trial = &history.trials()[index];
            match trial.result().map(|result| models.datum(&PastTrial::from((trial, result)), false)) {
                Some(datum) if models.layout.problem.drift => {
                    checkpoint.detector.observe(models, &mut checkpoint.components, index + 1, datum)
                }
                Some(datum) => checkpoint
                    .components
                    .iter_mut()
                    .for_each(|component| component.push(models, datum.clone())),
                None => {}
            }
            checkpoint.count += 1;
            checkpoint.digest = self.digests[checkpoint.count];
            if trial.result().is_some() {
                checkpoint.taught_digest = checkpoint.digest;
            }
        }
        checkpoint.catch_up(models);
        (models, self.kept.push_mut(checkpoint))
    }
}

impl Checkpoint {
    fn catch_up(&mut self, models: &Models) {
        self.components.iter_mut().for_each(|component| component.catch_up(models));
    }

    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn build_ensemble<'a>(&'a self, models: &'a Models) -> Ensemble<'a> {
        Ensemble::new(models, &self.components, &guarded_shares(&self.components))
    }

    pub fn trust(&self, models: &Models) -> Vec<PriorTrust> {
        (0..models.priors.len()).map(|index| trust(models, &self.components, index)).collect()
    }

    /// The changes of world that the outcomes or the measurements show, oldest first.
    pub fn list_changes(&self, problem: &Problem, history: &History) -> Vec<Change> {
        let mut changes =
            [find_jumps(problem, history), self.detector.list_changes(&self.components)].concat();
        changes.sort_by_key(|change| change.since);
        changes.dedup_by(|later, earlier| later.since <= earlier.noticed + SAME_CHANGE_WITHIN);
        changes
    }

    /// See [`ChangeDetector::recall`].
    pub fn recall(&self, success: f32) -> Option<&Point> {
        self.detector.recall(&self.components, success)
    }
}
