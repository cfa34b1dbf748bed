//! The tables of `docs/benchmarks.md` and the README, from stored results on the reporting set.

use std::collections::BTreeMap;
use std::iter::once;

use crate::families::{FAMILIES, Family, TaskSet};
use crate::loop_tables::format_loop_tables;
use crate::peers::{PEERS, PeerRecord, list_checkpoints};
use crate::ranking::{Series, find_best_series};
use crate::runner::Record;
use crate::store::{Store, StoreError};
use crate::summary::{Estimate, format_comparison};

/// The documents with tables, relative to the repository.
pub const DOCUMENTS: [&str; 2] = ["README.md", "docs/benchmarks.md"];
/// The labels of earlier builds that are shown. The first is the baseline of the comparison.
const EARLIER_LABELS: [&str; 2] = ["fd7250b", "dd1b9f2"];
const HEADLINE_TRIAL_COUNTS: [usize; 5] = [3, 5, 10, 20, 40];

/// The heading of a section, the titles of Retrim's rows with their families, and the title of the peers' row.
type HeadlineSection = (&'static str, &'static [(&'static str, &'static str)], &'static str);

const HEADLINE: [HeadlineSection; 4] = [
    (
        "Repair three robots: success",
        &[
            ("Retrim, told each measurement's aim and what moves it", "third-party-repair"),
            ("Retrim, told the aims alone", "third-party-aims"),
        ],
        "The best peer, told the distance from the aims",
    ),
    (
        "Improve three robots: reduction of the cost",
        &[("Retrim", "third-party-quality")],
        "The best peer, told the same",
    ),
    (
        "Repair generated robots from outcomes alone: success",
        &[("Retrim, told how each trial ended", "outcomes")],
        "The best peer, told success or failure",
    ),
    (
        "Repair a drone, and search generated landscapes: success",
        &[("Retrim, told how and when each trial ended", "landscapes")],
        "The best peer, told success or failure",
    ),
];

pub(crate) fn format_table(header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let separator = vec!["---".to_owned(); header.len()];
    [header, separator].into_iter().chain(rows).map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}

pub(crate) fn format_score(score: Option<Estimate>) -> String {
    // Adding 0 turns a negative zero into a positive one.
    score.map(|score| format!("{} ± {:.0}", score.mean.round() + 0.0, score.error)).unwrap_or_default()
}

/// The stored results that the tables show.
pub struct Publication {
    /// The label and the records of each build. The published one is first.
    builds: Vec<(String, Vec<Record>)>,
    /// The records of each of [`PEERS`].
    peers: Vec<Vec<PeerRecord>>,
    /// The tables on control loops, whose runs have a label of their own.
    loop_tables: Vec<(String, String)>,
}

impl Publication {
    /// Reads the results of the build `label`, of the earlier builds, and of the peers.
    pub fn load(store: &Store, label: &str) -> Result<Self, StoreError> {
        let mut builds = vec![(label.to_owned(), store.read_build(TaskSet::Reporting, label)?)];
        for earlier in EARLIER_LABELS.into_iter().filter(|&earlier| earlier != label) {
            match store.read_build(TaskSet::Reporting, earlier) {
                Err(StoreError::NoResults { .. }) => {}
                records => builds.push((earlier.to_owned(), records?)),
            }
        }
        let peers = PEERS.iter().map(|peer| store.read_peer(peer.name)).collect::<Result<_, _>>()?;
        Ok(Self { builds, peers, loop_tables: format_loop_tables(store)? })
    }

    fn list_builds(&self, family: &Family) -> Vec<Series> {
        let convert = |(label, records): &(String, Vec<Record>)| {
            Series::from_records(format!("Retrim {label}"), family, records)
        };
        self.builds.iter().map(convert).collect()
    }

    /// Omits the peers that have too few runs for a standard error on each robot.
    fn list_peers(&self, family: &Family) -> Vec<Series> {
        let stratum_count = if family.is_third_party() { family.count_reporting_kinds() } else { 1 };
        let peers = PEERS.iter().zip(&self.peers);
        peers
            .map(|(peer, records)| Series::from_peer_records(peer.title.into(), family, records))
            .filter(|series| series.list_strata().count() == stratum_count && series.count_runs() > 1)
            .collect()
    }

    fn format_ranking(&self, family: &Family) -> String {
        let (builds, checkpoints) = (self.list_builds(family), list_checkpoints(family));
        let last_columns = [
            format!("Difference from {}", self.builds[0].0),
            format!("Crashes in {}", family.count_trials()),
            if family.is_third_party() { "Runs a robot" } else { "Runs" }.into(),
        ];
        let header =
            once("Trials".into()).chain(checkpoints.iter().map(usize::to_string)).chain(last_columns);
        let format_row = |(index, series): (usize, &Series)| {
            let scores = checkpoints.iter().map(|&count| format_score(series.estimate_score(count)));
            let difference = series.estimate_difference(&builds[0]).filter(|_| index > 0);
            let last_cells = [
                difference.map(|difference| difference.to_string()).unwrap_or_default(),
                series.estimate_crashes().map(|crashes| format!("{:.1}", crashes.mean)).unwrap_or_default(),
                series.count_runs().to_string(),
            ];
            once(series.title.clone()).chain(scores).chain(last_cells).collect()
        };
        let peers = self.list_peers(family);
        let rows = builds.iter().chain(&peers).enumerate().filter(|(_, series)| series.count_runs() > 0);
        format_table(header.collect(), rows.map(format_row))
    }

    fn format_robots(&self, family: &Family) -> String {
        let (own, peers) = (self.list_builds(family).swap_remove(0), self.list_peers(family));
        let header =
            once("Retrim, and the best peer".into()).chain(family.checkpoints.iter().map(usize::to_string));
        let format_row = |robot: &str| {
            let peers: Vec<Series> = peers.iter().map(|series| series.select_stratum(robot)).collect();
            let format_cell = |&count: &usize| {
                let own = format_score(own.select_stratum(robot).estimate_score(count));
                format!("{own} ({})", format_score(find_best_series(&peers, count).map(|(_, score)| score)))
            };
            once(format!("`{robot}`")).chain(family.checkpoints.iter().map(format_cell)).collect()
        };
        format_table(header.collect(), own.list_strata().map(format_row))
    }

    fn format_headline(&self) -> String {
        let format_row = |title: &str, series: &[Series]| {
            let scores = HEADLINE_TRIAL_COUNTS.map(|count| {
                let best = find_best_series(series, count);
                best.map(|(_, score)| format!("{}%", score.mean.round() + 0.0)).unwrap_or_default()
            });
            once(title.to_owned()).chain(scores).collect()
        };
        let find_family = |name| Family::find(name).expect("the headline names existing families");
        let mut rows = Vec::new();
        for (heading, own_rows, peer_title) in HEADLINE {
            rows.push(format_row(&format!("**{heading}**"), &[]));
            for &(title, family) in own_rows {
                rows.push(format_row(title, &self.list_builds(find_family(family))[..1]));
            }
            rows.push(format_row(peer_title, &self.list_peers(find_family(own_rows[0].1))));
        }
        let header = once("Real trials".into()).chain(HEADLINE_TRIAL_COUNTS.map(|count| count.to_string()));
        format_table(header.collect(), rows)
    }

    /// The text of each table, by the name in its marker.
    pub fn format_tables(&self) -> BTreeMap<String, String> {
        let (label, records) = &self.builds[0];
        let baseline = self.builds[1..].iter().find(|(label, _)| label == EARLIER_LABELS[0]);
        let comparison = format_comparison(records, baseline.map_or(&[], |(_, records)| records), false);
        let mut tables = BTreeMap::from([
            ("headline".to_owned(), self.format_headline()),
            ("label".to_owned(), format!("The tables show the default tuner of commit `{label}`.\n")),
            ("comparison".to_owned(), comparison),
        ]);
        for family in FAMILIES {
            tables.insert(family.name.into(), self.format_ranking(family));
            if family.is_third_party() {
                tables.insert(format!("{}-by-robot", family.name), self.format_robots(family));
            }
        }
        tables.extend(self.loop_tables.clone());
        tables
    }
}

/// Replaces the text between each `<!-- table: NAME -->` and the next `<!-- end -->`.
/// The error is the name of a marker that has no table or no end.
pub fn replace_tables(document: &str, tables: &BTreeMap<String, String>) -> Result<String, String> {
    let mut sections = document.split("<!-- table: ");
    let mut text = sections.next().unwrap_or_default().to_owned();
    for section in sections {
        let (name, rest) = section.split_once(" -->").unwrap_or((section, ""));
        let (table, (_, rest)) = tables.get(name).zip(rest.split_once("<!-- end -->")).ok_or(name)?;
        text += &format!("<!-- table: {name} -->\n{table}\n<!-- end -->{rest}");
    }
    Ok(text)
}
