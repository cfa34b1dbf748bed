//! Builds of the default tuner beside its peers, on one reporting family.

use std::collections::BTreeMap;

use crate::families::Family;
use crate::peers::PeerRecord;
use crate::runner::Record;
use crate::summary::Estimate;
use crate::task::compute_mean;

#[derive(Clone)]
struct Run {
    /// The score by trial count.
    scores: BTreeMap<usize, f64>,
    /// The number of crashes up to the family's last checkpoint.
    crash_count: Option<usize>,
}

/// The runs of one tuner on one family.
#[derive(Clone)]
pub struct Series {
    /// The tuner's name in a table.
    pub title: String,
    /// The runs by stratum and then by run index. Each stratum has the same weight.
    strata: BTreeMap<String, BTreeMap<usize, Run>>,
}

/// Each third-party robot is a stratum. A generated family is one stratum.
fn get_stratum(family: &Family, kind: &str) -> String {
    if family.is_third_party() { kind.into() } else { String::new() }
}

impl Series {
    /// The runs of a build of the default tuner.
    pub fn from_records(title: String, family: &Family, records: &[Record]) -> Self {
        let mut strata = BTreeMap::<_, BTreeMap<_, _>>::new();
        for record in records.iter().filter(|record| record.family == family.name) {
            let scores = family.checkpoints.iter().copied().zip(record.scores.iter().copied()).collect();
            let run = Run { scores, crash_count: Some(record.crash_count) };
            strata.entry(get_stratum(family, &record.kind)).or_default().insert(record.run_index, run);
        }
        Self { title, strata }
    }

    /// The runs of a peer. Each stratum and trial count takes the read-out with the best mean.
    pub fn from_peer_records(title: String, family: &Family, records: &[PeerRecord]) -> Self {
        let records = || records.iter().filter(|record| record.family == family.name);
        let mut totals = BTreeMap::<_, BTreeMap<&str, f64>>::new();
        for record in records() {
            for (readout, scores) in &record.scores {
                for (&trial_count, score) in scores {
                    let key = (get_stratum(family, &record.kind), trial_count);
                    *totals.entry(key).or_default().entry(readout).or_default() += score;
                }
            }
        }
        let mut strata = BTreeMap::<_, BTreeMap<_, _>>::new();
        for record in records() {
            let stratum = get_stratum(family, &record.kind);
            let select_score = |&trial_count: &usize| {
                let readouts = totals.get(&(stratum.clone(), trial_count))?;
                let (&best, _) = readouts.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
                Some((trial_count, *record.scores.get(best)?.get(&trial_count)?))
            };
            let scores = record.crash_counts.keys().filter_map(select_score).collect();
            let crash_count =
                family.checkpoints.last().and_then(|last| record.crash_counts.get(last)).copied();
            strata.entry(stratum).or_default().insert(record.run_index, Run { scores, crash_count });
        }
        Self { title, strata }
    }

    /// The names of the strata that have runs.
    pub fn list_strata(&self) -> impl Iterator<Item = &str> {
        self.strata.keys().map(String::as_str)
    }

    /// The runs of one stratum.
    pub fn select_stratum(&self, stratum: &str) -> Self {
        let mut selection = self.clone();
        selection.strata.retain(|name, _| name == stratum);
        selection
    }

    /// The same runs, with only their scores after `trial_count` trials.
    pub fn select_trial_count(mut self, trial_count: usize) -> Self {
        let runs = self.strata.values_mut().flat_map(BTreeMap::values_mut);
        runs.for_each(|run| run.scores.retain(|&count, _| count == trial_count));
        self
    }

    /// The number of runs in the stratum that has the fewest.
    pub fn count_runs(&self) -> usize {
        self.strata.values().map(BTreeMap::len).min().unwrap_or(0)
    }

    /// `metric` takes a stratum, a run index and the run. `None` if it has no value in some stratum.
    fn estimate_mean(&self, metric: impl Fn(&str, usize, &Run) -> Option<f64>) -> Option<Estimate> {
        let estimates = self.strata.iter().map(|(stratum, runs)| {
            let values: Vec<f64> =
                runs.iter().filter_map(|(&index, run)| metric(stratum, index, run)).collect();
            Estimate::from_values(&values)
        });
        Estimate::combine(&estimates.collect::<Option<Vec<_>>>()?)
    }

    /// The mean score after `trial_count` trials.
    pub fn estimate_score(&self, trial_count: usize) -> Option<Estimate> {
        self.estimate_mean(|_, _, run| run.scores.get(&trial_count).copied())
    }

    /// The mean number of crashes up to the family's last checkpoint.
    pub fn estimate_crashes(&self) -> Option<Estimate> {
        self.estimate_mean(|_, _, run| Some(run.crash_count? as f64))
    }

    /// This score minus that of `other`, paired by task, and averaged over the checkpoints that both have.
    pub fn estimate_difference(&self, other: &Self) -> Option<Estimate> {
        self.estimate_mean(|stratum, index, run| {
            let other_scores = &other.strata.get(stratum)?.get(&index)?.scores;
            compute_mean(
                run.scores.iter().filter_map(|(count, score)| Some(score - other_scores.get(count)?)),
            )
        })
    }
}

/// The series with the best mean score after `trial_count` trials, and that score.
pub fn find_best_series(series: &[Series], trial_count: usize) -> Option<(&Series, Estimate)> {
    let scores = series.iter().filter_map(|series| Some((series, series.estimate_score(trial_count)?)));
    scores.max_by(|a, b| a.1.mean.total_cmp(&b.1.mean))
}
