//! The comparison of two sets of records, as a Markdown table.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Write};

use crate::families::FAMILIES;
use crate::runner::Record;
use crate::task::compute_mean;

/// A mean and its standard error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error; NaN for a single value.
    pub error: f64,
}

impl Estimate {
    /// `None` if there are no values.
    pub fn from_values(values: &[f64]) -> Option<Self> {
        let (mean, count) = (compute_mean(values.iter().copied())?, values.len() as f64);
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Some(Self { mean, error: (variance / count).sqrt() })
    }

    /// The mean of independent estimates, each with the same weight.
    pub fn combine(estimates: &[Self]) -> Option<Self> {
        let variance: f64 = estimates.iter().map(|estimate| estimate.error.powi(2)).sum();
        let mean = compute_mean(estimates.iter().map(|estimate| estimate.mean))?;
        Some(Self { mean, error: variance.sqrt() / estimates.len() as f64 })
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:+.1}", self.mean)?;
        if self.error.is_nan() { Ok(()) } else { write!(formatter, " ± {:.1}", self.error) }
    }
}

fn get_mean_score(record: &Record) -> f64 {
    compute_mean(record.scores.iter().copied()).unwrap_or(0.0)
}

/// Runs of one table row, each with the baseline's run on the same task if that is stored.
struct Row<'a>(Vec<(&'a Record, Option<&'a Record>)>);

impl Row<'_> {
    /// The paired difference from the baseline.
    fn estimate_difference(&self, metric: impl Fn(&Record) -> f64) -> Option<Estimate> {
        let differences = self.0.iter().filter_map(|&(own, baseline)| Some(metric(own) - metric(baseline?)));
        Estimate::from_values(&differences.collect::<Vec<_>>())
    }

    /// `metric` gives a run's numerator and denominator. The baseline's ratio follows in parentheses.
    fn format_ratio(&self, decimals: usize, metric: impl Fn(&Record) -> (f64, f64)) -> String {
        let format_side = |records: &mut dyn Iterator<Item = &Record>| {
            let (sum, count) =
                records.map(&metric).fold((0.0, 0.0), |total, run| (total.0 + run.0, total.1 + run.1));
            (count > 0.0).then(|| format!("{:.decimals$}", sum / count))
        };
        let own = format_side(&mut self.0.iter().map(|pair| pair.0)).unwrap_or_default();
        match format_side(&mut self.0.iter().filter_map(|pair| pair.1)) {
            Some(baseline) => format!("{own} ({baseline})"),
            None => own,
        }
    }

    fn format_cells(&self, name: &str, checkpoints: &[usize]) -> String {
        let format_checkpoint = |(index, trial_count): (usize, &usize)| {
            let metric = |record: &Record| record.scores.get(index).map_or((0.0, 0.0), |&score| (score, 1.0));
            format!("{trial_count}: {}", self.format_ratio(0, metric))
        };
        let to_percent = |(count, total): (usize, usize)| (100.0 * count as f64, total as f64);
        let cells = [
            name.to_owned(),
            self.0.len().to_string(),
            checkpoints.iter().enumerate().map(format_checkpoint).collect::<Vec<_>>().join(", "),
            self.estimate_difference(get_mean_score).map(|estimate| estimate.to_string()).unwrap_or_default(),
            self.format_ratio(1, |record| (record.crash_count as f64, 1.0)),
            self.format_ratio(1, |record| to_percent((record.worse_than_start, record.scores.len()))),
            self.format_ratio(0, |record| to_percent((record.worse_than_trial.into(), 1))),
            self.format_ratio(0, |record| to_percent(record.success_coverage)),
            self.format_ratio(0, |record| to_percent(record.mean_coverage)),
            self.format_ratio(1, |record| (record.proposal_ms, 1.0)),
        ];
        format!("| {} |\n", cells.join(" | "))
    }
}

/// One row per family, with `by_kind` also one per robot kind and variant, and the overall difference.
pub fn format_comparison(records: &[Record], baseline: &[Record], by_kind: bool) -> String {
    let baseline: HashMap<_, _> =
        baseline.iter().map(|record| ((&record.family, record.run_index), record)).collect();
    let mut table = String::from(
        "| Family | Runs | Score at each trial count | Difference of the mean | Crashes | Worse than the start, % \
         | Worse than a trial, % | Success covered, % | Means covered, % | ms a trial |\n",
    );
    table += &format!("|{}\n", " --- |".repeat(10));
    let mut differences = Vec::new();
    for family in FAMILIES {
        let own = || records.iter().filter(|record| record.family == family.name);
        let select_row = |label: Option<&str>| {
            let matching = own()
                .filter(|record| label.is_none_or(|label| record.kind.split('/').any(|part| part == label)));
            Row(matching
                .map(|record| (record, baseline.get(&(&record.family, record.run_index)).copied()))
                .collect())
        };
        let row = select_row(None);
        if row.0.is_empty() {
            continue;
        }
        table += &row.format_cells(family.name, family.checkpoints);
        differences.extend(row.estimate_difference(get_mean_score).filter(|_| family.is_scored));
        let labels: BTreeSet<_> =
            own().filter(|_| by_kind).flat_map(|record| record.kind.split('/').enumerate()).collect();
        for (_, label) in labels {
            table += &select_row(Some(label)).format_cells(&format!("- {label}"), family.checkpoints);
        }
    }
    if let Some(overall) = Estimate::combine(&differences) {
        _ = write!(
            table,
            "\nOverall difference: {overall} points. The baseline's figures are in parentheses.\n"
        );
    }
    table
}
