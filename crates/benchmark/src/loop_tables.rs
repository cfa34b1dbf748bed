//! The tables of the section on control loops in `docs/benchmarks.md`.

use std::iter::once;

use crate::families::{Family, TaskSet};
use crate::peers::PEERS;
use crate::publish::{format_score, format_table};
use crate::ranking::Series;
use crate::store::{Store, StoreError};
use crate::third_party_loops::{METHOD_TRIAL_COUNT, METHODS, SINGLE_LOOPS};

/// The label of Retrim's stored runs on the third-party loops.
const LABEL: &str = "loops";
const TRIAL_COUNTS: [usize; 7] = [1, 2, 3, 5, 6, 10, 20];

/// The heading of a section, and the titles of Retrim's rows with their families. The peers of the first follow.
const SECTIONS: [(&str, &[(&str, &str)]); 3] = [
    (
        "Three gains",
        &[
            ("Retrim", "loops"),
            ("Retrim without `[loops]`", "no-loops"),
            ("Retrim, told wrong roles", "wrong-roles"),
        ],
    ),
    ("Six to nine gains", &[("Retrim", "many-gains")]),
    (
        "Plants that the model cannot express",
        &[("Retrim", "inexpressible"), ("Retrim without `[loops]`", "inexpressible-no-loops")],
    ),
];
/// The families in which `[loops]` cannot help, each with its title and the same tasks without `[loops]`.
const MISMATCHES: [(&str, &str, &str); 2] = [
    ("a plant that the model cannot express", "inexpressible", "inexpressible-no-loops"),
    ("wrong roles", "wrong-roles", "no-loops"),
];

fn find_family(name: &str) -> &'static Family {
    Family::find(name).expect("the loop tables name existing families")
}

/// Whether every loop of the family has enough runs for a standard error.
fn is_complete(series: &Series, family: &str) -> bool {
    series.list_strata().count() == find_family(family).count_reporting_kinds() && series.count_runs() > 1
}

/// The text of each table, with the name in its marker.
pub fn format_loop_tables(store: &Store) -> Result<Vec<(String, String)>, StoreError> {
    let records = match store.read_build(TaskSet::Reporting, LABEL) {
        Err(StoreError::NoResults { .. }) => Vec::new(),
        records => records?,
    };
    let load_own =
        |title: &str, family: &str| Series::from_records(title.into(), find_family(family), &records);
    let load_peers = |family: &str, is_selected: &dyn Fn(&str) -> bool| {
        let peers = PEERS.iter().filter(|peer| peer.families.contains(&family) && is_selected(peer.name));
        let series = peers.map(|peer| {
            Ok(Series::from_peer_records(
                peer.title.into(),
                find_family(family),
                &store.read_peer(peer.name)?,
            ))
        });
        series.collect::<Result<Vec<_>, StoreError>>()
    };
    let mut rows = Vec::new();
    for (heading, own_rows) in SECTIONS {
        rows.push(
            once(format!("**{heading}**")).chain(vec![String::new(); TRIAL_COUNTS.len() + 2]).collect(),
        );
        let own = own_rows.iter().map(|&(title, family)| (load_own(title, family), family));
        let peers = load_peers(own_rows[0].1, &|_| true)?.into_iter().map(|series| (series, own_rows[0].1));
        for (series, family) in own.chain(peers).filter(|(series, family)| is_complete(series, family)) {
            let scores = TRIAL_COUNTS.map(|count| format_score(series.estimate_score(count)));
            let trial_count = find_family(family).count_trials();
            let violations = series
                .estimate_crashes()
                .map(|count| format!("{:.1} ± {:.1} in {trial_count}", count.mean, count.error));
            let last_cells = [violations.unwrap_or_default(), series.count_runs().to_string()];
            rows.push(once(series.title).chain(scores).chain(last_cells).collect());
        }
    }
    let header = once("Trials".into()).chain(TRIAL_COUNTS.map(|count| count.to_string()));
    let overview =
        format_table(header.chain(["Past the limit".into(), "Runs a loop".into()]).collect(), rows);

    let (own, methods) = (load_own("", "loops"), load_peers("loops", &|name| METHODS.contains(&name))?);
    let estimate_score =
        |series: &Series, kind: &str, count| series.select_stratum(kind).estimate_score(count);
    let format_row = |kind: &str| {
        let baselines = methods.iter().map(|method| estimate_score(method, kind, METHOD_TRIAL_COUNT));
        let scores = [METHOD_TRIAL_COUNT, 3, 5]
            .map(|count| estimate_score(&own, kind, count))
            .into_iter()
            .chain(baselines);
        once(format!("`{kind}`")).chain(scores.map(format_score)).collect()
    };
    let count_wins = |method: &Series| {
        let get_mean =
            |series, kind| estimate_score(series, kind, METHOD_TRIAL_COUNT).map(|score| score.mean);
        let wins = own.list_strata().filter(|kind| get_mean(&own, kind) > get_mean(method, kind));
        format!("{} of {}", wins.count(), own.list_strata().count())
    };
    let wins = ["Loops on which Retrim is ahead at 2", "", "", ""]
        .map(String::from)
        .into_iter()
        .chain(methods.iter().map(count_wins));
    let header = ["Loop", "Retrim, 2 trials", "3", "5"]
        .map(String::from)
        .into_iter()
        .chain(methods.iter().map(|method| method.title.clone()));
    let by_loop = format_table(
        header.collect(),
        SINGLE_LOOPS
            .iter()
            .copied()
            .map(format_row)
            .chain(is_complete(&own, "loops").then(|| wins.collect())),
    );

    let many = load_own("", "many-gains");
    let format_task = |kind: &str| format!("`{kind}` {}", format_score(estimate_score(&many, kind, 6)));
    let format_mismatch = |(title, family, reference): (&str, &str, &str)| {
        let difference =
            load_own("", family).select_trial_count(20).estimate_difference(&load_own("", reference));
        Some(format!("With {title}, `[loops]` changes the score at 20 trials by {} points.\n", difference?))
    };
    let tasks = many.list_strata().map(format_task).collect::<Vec<_>>().join(", ");
    let sentences =
        (!tasks.is_empty()).then(|| format!("At 6 trials, the tasks with many gains score: {tasks}.\n"));
    let details = sentences.into_iter().chain(MISMATCHES.into_iter().filter_map(format_mismatch)).collect();
    let tables = [("loop-scores", overview), ("loop-details", details), ("loop-methods", by_loop)];
    Ok(tables.map(|(name, text)| (name.into(), text)).into())
}
