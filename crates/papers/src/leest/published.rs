//! The thesis's learning results, and tables that set ours beside them.

use retrim_report::Table;
use retrim_worlds::delfly::{PUBLISHED, PublishedRate, START};

use super::learning::Learning;
use super::rooms::show;

/// The first policy's mean reward in the baseline and environments 1 to 6 (Tables 3 and 7-3).
pub(super) const FIRST_REWARDS: [f64; 7] = [3.84, 0.15, 0.52, 0.05, 2.0, 0.1, 0.7];

/// A table of results: its number, and each row's final reward and number of evaluations.
pub(super) struct Results(&'static str, [(f64, u32); 3]);

pub(super) const POLYTONIC: Results = Results("3", [(3.76, 180), (3.91, 135), (4.37, 135)]);
pub(super) const MONOTONIC: Results = Results("4", [(3.94, 120), (4.08, 75), (4.54, 75)]);
pub(super) const NAIVE: Results = Results("5", [(3.79, 480), (3.64, 450), (4.18, 540)]);
pub(super) const SAMPLED: Results = Results("6-2", [(3.5, 560), (3.3, 762), (3.6, 422)]);
pub(super) const FURTHER: Results = Results("7-3", [(1.7, 400), (2.4, 600), (3.6, 300)]);

/// The reward, its standard deviation, and the trials.
type Metrics = (f64, f64, u32);

/// Table 6-1, by variant and then environment.
pub(super) const STRATEGIES: [(&str, [Metrics; 3]); 4] = [
    ("Polytonic, T = 0", [(3.72, 0.49, 220), (1.92, 1.27, 225), (4.2, 0.96, 150)]),
    ("Polytonic, T = 0.4", [(3.76, 0.52, 180), (3.91, 1.57, 135), (4.37, 0.72, 135)]),
    ("Monotonic, T = 0", [(3.79, 0.62, 80), (3.76, 1.09, 135), (4.56, 0.53, 75)]),
    ("Monotonic, T = 0.4", [(3.81, 0.51, 100), (4.08, 1.08, 135), (4.54, 0.99, 90)]),
];

impl Results {
    /// Each row's final policy and success.
    pub fn policies(&self) -> impl Iterator<Item = &'static PublishedRate> {
        PUBLISHED.iter().filter(|rate| rate.table == self.0 && rate.values != START)
    }

    pub fn beside(&self, title: &str, ours: &[Learning]) -> Table {
        let columns = [
            "Environment",
            "Source",
            "Final reward",
            "Trials",
            "Final success, %",
            "θ1 to θ5",
            "Success after 20 episodes, %",
        ];
        let mut table = Table::new(title, columns);
        for (((reward, trials), rate), learning) in self.1.iter().zip(self.policies()).zip(ours) {
            let row = |source: &str, reward: f64, trials: f64, success: f64, policy, last: String| {
                let figures = [
                    format!("{reward:.2}"),
                    format!("{trials:.0}"),
                    format!("{success:.1}"),
                    show(policy),
                    last,
                ];
                [learning.room.name.clone(), source.to_owned()].into_iter().chain(figures)
            };
            let (ours, last) = (learning.converged(), learning.last().success);
            table.row(row("Thesis", *reward, f64::from(*trials), rate.percent, rate.values, String::new()));
            table.row(row("Ours", ours.reward, ours.trials, ours.success, ours.policy, format!("{last:.1}")));
        }
        table
    }
}
