//! The trials of a study, as tuners see them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{Observation, Setting};

/// A trial's place in a tuner's own plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag {
    /// The episode or generation, from 0.
    pub round: u32,
    /// The trial within it, from 0.
    pub slot: u32,
}

impl Tag {
    /// The default tuner held this setting in order to prove it. Only such trials count toward a certificate.
    pub const HELD: Self = Self { round: u32::MAX, slot: 0 };
    /// It put values back to their start, to see whether they had to change.
    pub const PUT_BACK: Self = Self { round: u32::MAX, slot: 1 };
}

/// What is known of a trial.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// Handed out, not told.
    Pending,
    /// It says nothing about its setting.
    Void,
    /// Told.
    Done(Observation),
}

/// One trial.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// The values flown. They may lie outside ranges that were narrowed since.
    pub setting: Setting,
    /// The index of its situation; one past the problem's stands for any other.
    pub situation: usize,
    /// The tuner's mark, if it made one.
    pub tag: Option<Tag>,
    /// Whether the tuner chose the setting.
    pub proposed: bool,
    /// Its latest result.
    pub state: State,
}

impl Trial {
    /// A pending trial of a setting that no tuner chose.
    pub fn of(setting: Setting) -> Self {
        Self { setting, situation: 0, tag: None, proposed: false, state: State::Pending }
    }

    /// Its result, unless it is pending or void.
    pub fn result(&self) -> Option<&Observation> {
        match &self.state {
            State::Done(result) => Some(result),
            State::Pending | State::Void => None,
        }
    }
}

/// Trials in the order they were asked, and results in the order they were told. It only grows, which lets
/// a tuner keep its fold between calls.
#[derive(Clone, Debug, Default)]
pub struct History {
    trials: Vec<Trial>,
    told: Vec<(usize, State)>,
    pending: BTreeSet<usize>,
    voids: usize,
    restart: usize,
}

impl History {
    /// Adds a trial and returns its index.
    pub fn push(&mut self, trial: Trial) -> usize {
        let (index, state) = (self.trials.len(), trial.state.clone());
        self.trials.push(Trial { state: State::Pending, ..trial });
        self.pending.insert(index);
        if state != State::Pending {
            self.tell(index, state);
        }
        index
    }

    /// Records or corrects a result. An index past the end is ignored.
    pub fn tell(&mut self, index: usize, state: State) {
        let Some(trial) = self.trials.get_mut(index) else { return };
        self.voids = self.voids + usize::from(state == State::Void) - usize::from(trial.state == State::Void);
        if state == State::Pending {
            self.pending.insert(index);
        } else {
            self.pending.remove(&index);
        }
        trial.state = state.clone();
        self.told.push((index, state));
    }

    /// Marks that the space or the method changes here, so that earlier tags belong to another plan.
    pub fn mark_restart(&mut self) {
        self.restart = self.trials.len();
    }

    /// Every trial.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// The number of trials that are not void.
    pub fn counted(&self) -> usize {
        self.trials.len() - self.voids
    }

    /// Whose turn is next among this many situations.
    pub(crate) fn turn(&self, situations: usize) -> usize {
        self.counted() % situations.max(1)
    }

    /// The indices of the pending trials, oldest first.
    pub fn pending(&self) -> impl Iterator<Item = usize> {
        self.pending.iter().copied()
    }

    /// The trials that have a result, with it.
    pub fn done(&self) -> impl DoubleEndedIterator<Item = (&Trial, &Observation)> + Clone {
        self.trials.iter().filter_map(|trial| Some((trial, trial.result()?)))
    }

    pub(crate) fn told(&self) -> &[(usize, State)] {
        &self.told
    }

    pub(crate) fn restart(&self) -> usize {
        self.restart
    }
}
