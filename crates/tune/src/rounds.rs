//! Bookkeeping for tuners that fly a fixed batch of trials, then update: episodes and generations.

use std::collections::BTreeMap;

use crate::{History, Observation, Setting, Space, State, Tag};

/// Follows results in the order they were told, so that a correction to a closed round changes nothing.
#[derive(Default)]
pub(crate) struct Rounds {
    begun: bool,
    round: u32,
    results_read: usize,
    /// By slot: the trial's index and its result.
    filled: BTreeMap<u32, (usize, Observation)>,
}

impl Rounds {
    /// On the first call, where to search from if the study changed in mid-search: the median of the last
    /// round flown before the change.
    pub fn resume(&mut self, history: &History, space: &Space) -> Option<Setting> {
        if std::mem::replace(&mut self.begun, true) {
            return None;
        }
        let tagged = history.trials()[..history.restart()].iter().rev().filter(|trial| trial.tag.is_some());
        let round = tagged.clone().next()?.tag?.round;
        let last: Vec<_> =
            tagged.take_while(|trial| trial.tag.is_some_and(|tag| tag.round == round)).collect();
        let median = |index| {
            let mut values: Vec<f64> = last.iter().map(|trial| trial.setting[index]).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Some(space.round(&(0..space.parameters.len()).map(median).collect::<Vec<_>>()))
    }

    /// The next round's trials and results by slot, once all `length` of them are told.
    pub fn next_closed(&mut self, history: &History, length: u32) -> Option<Vec<(usize, Observation)>> {
        while let Some((index, state)) = history.told().get(self.results_read).cloned() {
            self.results_read += 1;
            let Some(slot) = self.slot_of(history, index).filter(|&slot| slot < length) else { continue };
            match state {
                State::Done(result) => drop(self.filled.insert(slot, (index, result))),
                _ => self.filled.retain(|_, (filler, _)| *filler != index),
            }
            if self.filled.len() == length as usize {
                self.round += 1;
                return Some(std::mem::take(&mut self.filled).into_values().collect());
            }
        }
        None
    }

    /// The first slot of the open round that is neither told nor being flown.
    pub fn free_slot(&self, history: &History, length: u32) -> Option<Tag> {
        let flying: Vec<u32> = history.pending().filter_map(|index| self.slot_of(history, index)).collect();
        let slot = (0..length).find(|slot| !self.filled.contains_key(slot) && !flying.contains(slot))?;
        Some(Tag { round: self.round, slot })
    }

    fn slot_of(&self, history: &History, index: usize) -> Option<u32> {
        let tag = history.trials()[index].tag?;
        (index >= history.restart() && tag.round == self.round).then_some(tag.slot)
    }
}
