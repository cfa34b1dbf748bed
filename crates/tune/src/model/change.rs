//! Noticing that the world has changed, and remembering the worlds that it has been.

use serde::{Deserialize, Serialize};

use super::datum::{Class, Datum, Kinds};
use super::ensemble::Ensemble;
use super::layout::Point;
use super::mixture::{Component, Models, Origin, guard, leader, shares, thinned};
use crate::Change;

/// The changes that are watched for: these shares of all trials turn into severe, and into mild failures.
const DROPS: [[f64; 2]; 3] = [[0.42, 0.42], [0.45, 0.0], [0.0, 0.45]];
/// The minimum probability of an ending, so that one failure is never an alarm.
const MIN_PROBABILITY: f64 = 0.01;
/// A sum reaches h by chance at most once in e^h trials (Lorden 1971). After n trials of one world h is ln n plus this
/// margin, so that the probability of a false alarm grows only with the logarithm of a world's age.
const ALARM_MARGIN: f64 = 2.25;
/// A younger world has the threshold of this age, in trials.
const MIN_AGE: usize = 20;
/// No new sum starts for this many trials after an alarm.
const QUIET: usize = 8;
/// The weight of "the peak has moved", against that of "nothing known applies".
const MOVED_WEIGHT: f64 = 1.5;
/// The odds of a remembered world, and at least of no change, against a new world. The run that raised the alarm
/// then counts heavily against the latter.
const RECALL_ODDS: f64 = 6.0;
const FALSE_ALARM_ODDS: f64 = 8.0;
const MAX_REGIMES: usize = 5;
/// A world in which fewer trials were flown is not remembered.
const WORTH_REMEMBERING: usize = 20;
const MAX_CHANGES: usize = 20;
/// A change is placed at most this many trials before it is noticed.
const MAX_LAG: usize = 60;
/// This many results of the old world suggest the shape of the new one.
const CARRIED_OVER: usize = 70;
/// Components that are far behind this many trials after a change are dropped, to save time.
const GRACE: usize = 25;
/// A remembered world's setting is flown once in this many trials, if it had this much more success than the
/// present best, and on every trial while the sum for its return is above the last.
const RECALL_EVERY: usize = 10;
const RECALL_GAIN: f32 = 0.15;
const RECALL_SUM: f64 = 1.5;

/// A run of results that a drop in success, or a remembered world, explains better than the model does.
#[derive(Clone, Serialize, Deserialize)]
struct Cusum {
    /// The cumulative sum of log likelihood ratios (Page 1954).
    sum: f64,
    /// The leading component from before the run.
    before: Component,
    /// With each trial's number.
    run: Vec<(usize, Datum)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct ChangeDetector {
    /// One for each of the [`DROPS`], followed by one for the return of each remembered world.
    cusums: [Option<Cusum>; DROPS.len() + MAX_REGIMES],
    /// The components of earlier worlds, each as it was when its world ended; the latest is last.
    regimes: Vec<Component>,
    regimes_named: usize,
    /// Oldest first.
    changes: Vec<Change>,
    /// Results since the latest change was noticed.
    since_change: usize,
}

/// The probability that these components give to a class of outcome, in the trial of `datum`.
fn compute_probability(models: &Models, components: &[Component], datum: &Datum, class: Class) -> f64 {
    let ensemble = Ensemble::new(models, components, &shares(components));
    let chances = ensemble.predict_datum(datum);
    f64::from(ensemble.compute_mean(|block| chances[block].of(class))).max(MIN_PROBABILITY)
}

/// For each of the [`DROPS`], the log of how much likelier it makes this result than the components do.
fn compute_drop_ratios(models: &Models, components: &[Component], datum: &Datum) -> [f64; DROPS.len()] {
    let class = Kinds::of(&leader(components).data).class(datum.result.ending);
    let expected = compute_probability(models, components, datum, class);
    DROPS.map(|[severe, mild]| {
        let turned = match class {
            Class::Success => 0.0,
            Class::Severe => severe,
            Class::Mild | Class::Unspecified => mild,
        };
        libm::log(1.0 - severe - mild + turned / expected)
    })
}

impl ChangeDetector {
    /// Gives the result of trial `number` to the components, or replaces them if it shows a change.
    pub fn observe(&mut self, models: &Models, components: &mut Vec<Component>, number: usize, datum: Datum) {
        let ratios = self.log_ratios(models, components, &datum);
        self.since_change += 1;
        let may_suspect = self.changes.is_empty() || self.since_change > QUIET;
        for (slot, ratio) in self.cusums.iter_mut().zip(ratios) {
            let fresh = || Cusum { sum: 0.0, before: leader(components).clone(), run: Vec::new() };
            *slot = slot
                .take()
                .or_else(|| (may_suspect && ratio > 0.0).then(fresh))
                .filter(|cusum| cusum.sum + ratio > 0.0);
            if let Some(cusum) = slot {
                cusum.sum += ratio;
                cusum.run.push((number, datum.clone()));
                cusum.run.drain(..cusum.run.len().saturating_sub(MAX_LAG));
            }
        }
        let threshold = libm::log(self.since_change.max(MIN_AGE) as f64) + ALARM_MARGIN;
        let unseen = match self.cusums.iter_mut().find_map(|slot| slot.take_if(|cusum| cusum.sum > threshold))
        {
            Some(cusum) => self.change(models, components, number, cusum),
            None => vec![datum],
        };
        for component in components.iter_mut() {
            unseen.iter().for_each(|datum| component.push(models, datum.clone()));
            component.catch_up(models);
        }
        if self.since_change > GRACE {
            let (guard, mut shares) = (guard(components), shares(components).into_iter().enumerate());
            components.retain(|_| {
                shares.next().is_some_and(|(index, share)| share > 0.002 || Some(index) == guard)
            });
        }
    }

    /// For each sum, the log of how much likelier it makes this result than the model does.
    fn log_ratios(&self, models: &Models, components: &[Component], datum: &Datum) -> Vec<f64> {
        let class = Kinds::of(&leader(components).data).class(datum.result.ending);
        let chance = |components: &[Component]| compute_probability(models, components, datum, class);
        let (expected, drops) = (chance(components), compute_drop_ratios(models, components, datum));
        let returns = self.regimes.iter().map(|regime| match regime.regime == leader(components).regime {
            true => f64::MIN,
            false => libm::log(chance(std::slice::from_ref(regime)) / expected),
        });
        drops.into_iter().chain(returns).collect()
    }

    /// The last setting that worked in a better world, if it is time to ask whether that world is back. While
    /// the present best has so little `success`, its own failures would not show it.
    pub fn recall(&self, components: &[Component], success: f32) -> Option<&Point> {
        let mut better = Vec::new();
        for (regime, cusum) in self.regimes.iter().zip(&self.cusums[DROPS.len()..]) {
            let latest = regime.own().iter().rev().take(WORTH_REMEMBERING);
            let worked: Vec<_> = latest.filter(|datum| datum.result.succeeded()).collect();
            let rate = worked.len() as f32 / WORTH_REMEMBERING as f32;
            if regime.regime != leader(components).regime && rate > success + RECALL_GAIN {
                let point = &worked.first()?.point;
                if cusum.as_ref().is_some_and(|cusum| cusum.sum > RECALL_SUM) {
                    return Some(point);
                }
                better.push(point);
            }
        }
        let is_due = self.since_change > GRACE && self.since_change.is_multiple_of(RECALL_EVERY);
        better.get((self.since_change / RECALL_EVERY).checked_rem(better.len())?).copied().filter(|_| is_due)
    }

    /// Opens the components of a changed world, and returns the results that belong to it.
    fn change(
        &mut self,
        models: &Models,
        components: &mut Vec<Component>,
        noticed: usize,
        cusum: Cusum,
    ) -> Vec<Datum> {
        let Cusum { mut before, run, .. } = cusum;
        self.changes = self.list_changes(components);
        self.changes.drain(..self.changes.len().saturating_sub(MAX_CHANGES - 1));
        self.changes.push(Change { since: run[0].0, noticed, recalled: false });
        (self.cusums, self.since_change) = (Default::default(), 0);

        let carried =
            thinned(before.own(), CARRIED_OVER).into_iter().map(|datum| Datum { foreign: true, ..datum });
        *components = models.first_components();
        components.push(Component::new(models, Origin::EarlierWorld, carried.collect(), MOVED_WEIGHT));

        self.regimes.retain(|regime| regime.regime != before.regime);
        self.regimes.drain(..self.regimes.len().saturating_sub(MAX_REGIMES - 1));
        let total: f64 = components.iter().map(|component| component.prior_weight).sum();
        let recall = RECALL_ODDS * total / self.regimes.len().max(1) as f64;
        components.extend(self.regimes.iter().map(|regime| regime.reopened(recall)));
        self.regimes_named += 1;
        before.regime = Some(self.regimes_named);
        // The longer a world has lasted, the more chances it has had to raise an alarm by bad luck.
        let false_alarm = FALSE_ALARM_ODDS.max(before.own().len() as f64);
        components.push(before.reopened(false_alarm * total));
        self.regimes.extend(Some(before).filter(|before| before.own().len() >= WORTH_REMEMBERING));
        run.into_iter().map(|(_, datum)| datum).collect()
    }

    /// The latest changes, oldest first.
    pub fn list_changes(&self, components: &[Component]) -> Vec<Change> {
        let mut changes = self.changes.clone();
        if let Some(latest) = changes.last_mut() {
            latest.recalled = leader(components).regime.is_some_and(|regime| regime != self.regimes_named);
        }
        changes
    }
}
