//! Compares the working tree's default tuner with stored results, runs its peers, and publishes the tables.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use clap::builder::PossibleValuesParser;
use rayon::prelude::*;
use retrim_benchmark::REPOSITORY_DIRECTORY;
use retrim_benchmark::candidate::DefaultTuner;
use retrim_benchmark::families::{FAMILIES, Family, TaskSet};
use retrim_benchmark::peers::{PEERS, PeerRecord, list_checkpoints, plan_runs};
use retrim_benchmark::publish::{DOCUMENTS, Publication, replace_tables};
use retrim_benchmark::python::{PythonError, PythonServer};
use retrim_benchmark::regressions::{format_bisect_table, format_test_table};
use retrim_benchmark::runner::{Record, run_task};
use retrim_benchmark::store::{Store, StoreError, describe_commit};
use retrim_benchmark::summary::format_comparison;
use retrim_benchmark::third_party_loops;

/// The share of each family's runs in the screening mode.
const QUICK_SHARE: f64 = 0.1;
/// The largest `--share`, which takes about a day.
const MAX_SHARE: f64 = 100.0;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Python(#[from] PythonError),
    #[error("`{0}` has only reporting tasks; pass --set reporting")]
    ReportingOnly(&'static str),
    #[error("none of these peers runs on any of these families")]
    NoPeerRuns,
    #[error("the table marker `{name}` in {document} has an unknown name, or no `<!-- end -->`")]
    Marker { document: &'static str, name: String },
}

/// Compares the working tree's default tuner with stored results, on generated tasks.
#[derive(Parser)]
struct Arguments {
    /// The families to run; by default all but the third-party ones, which need Python.
    #[arg(value_parser = PossibleValuesParser::new(FAMILIES.iter().map(|family| family.name)))]
    families: Vec<String>,
    /// The set of tasks.
    #[arg(long, value_enum, default_value_t = TaskSet::Development)]
    set: TaskSet,
    /// The label of the stored results to compare with.
    #[arg(long, default_value = "fd7250b")]
    baseline: String,
    /// Run a tenth of the tasks, for screening.
    #[arg(long, conflicts_with = "share")]
    quick: bool,
    /// The multiple of each family's usual number of runs.
    #[arg(long, default_value_t = 1.0, value_parser = parse_share)]
    share: f64,
    /// Store the results under the working tree's commit.
    #[arg(long)]
    save: bool,
    /// Store the results under this label.
    #[arg(long, value_parser = parse_label)]
    label: Option<String>,
    /// Run nothing, and compare the results that are stored under this label.
    #[arg(long, conflicts_with_all = ["save", "label", "trace"])]
    stored: Option<String>,
    /// Add a row for each robot kind and variant.
    #[arg(long)]
    by_kind: bool,
    /// Print every trial of the run with this index, and run no other.
    #[arg(long, value_name = "RUN_INDEX", requires = "families", conflicts_with_all = ["save", "label"])]
    trace: Option<usize>,
    /// Run and store the missing runs of these peers, by default of all, on the reporting set.
    #[arg(long, num_args = 0.., require_equals = true, value_delimiter = ',', value_name = "NAMES")]
    #[arg(value_parser = PossibleValuesParser::new(PEERS.iter().map(|peer| peer.name)))]
    #[arg(conflicts_with_all = ["set", "stored", "trace"])]
    peers: Option<Vec<String>>,
    /// Run nothing, and write the results stored under this label into docs/benchmarks.md and the README.
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["families", "peers", "stored", "save", "label"])]
    publish: Option<String>,
    /// Find and store the optima that these third-party loops lack.
    #[arg(long, exclusive = true, value_delimiter = ',', value_name = "NAMES")]
    #[arg(value_parser = PossibleValuesParser::new(third_party_loops::list_names()))]
    loop_optima: Vec<String>,
    /// Print the tables of `retrim bisect` and `retrim test`, and run nothing else.
    #[arg(long, conflicts_with_all = ["families", "peers", "publish", "stored", "save", "label", "trace"])]
    regressions: bool,
    /// The directory of stored results.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benchmarks/results"))]
    results_directory: PathBuf,
}

fn parse_share(text: &str) -> Result<f64, String> {
    let share = text.parse().ok().filter(|share| *share > 0.0 && *share <= MAX_SHARE);
    share.ok_or_else(|| format!("expected a number above 0 and at most {MAX_SHARE}"))
}

/// A label is the stem of a file name in the results directory.
fn parse_label(text: &str) -> Result<String, &'static str> {
    let is_valid =
        !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    is_valid.then(|| text.into()).ok_or("expected letters, digits, `-`, `_` and `.` only")
}

impl Arguments {
    fn get_share(&self) -> f64 {
        if self.quick { QUICK_SHARE } else { self.share }
    }

    fn is_selected(&self, family: &str) -> bool {
        self.families.is_empty() || self.families.iter().any(|name| name == family)
    }

    fn run_family(&self, family: &Family) -> Result<Vec<Record>, PythonError> {
        let run_count = (family.run_count as f64 * self.get_share()).ceil() as usize;
        let run_once = |run_index| {
            let task = family.generate_task(self.set, run_index)?;
            let record =
                run_task(&task, family.checkpoints, &mut DefaultTuner::new(&task), self.trace.is_some());
            Ok(Record { family: family.name.into(), run_index, ..record })
        };
        // A pool of one thread per run keeps other runs out of the tuner's parallel sections, and so out of its times.
        let run_isolated = |run_index| match rayon::ThreadPoolBuilder::new().num_threads(1).build() {
            Ok(pool) => {
                std::thread::scope(|scope| scope.spawn(|| pool.install(|| run_once(run_index))).join().ok())
            }
            Err(_) => None,
        };
        let indices = self.trace.map_or(0..run_count, |index| index..index.saturating_add(1));
        let run_or_abort =
            |index| run_isolated(index).unwrap_or_else(|| panic!("run {index} of `{}` failed", family.name));
        indices.into_par_iter().with_max_len(1).map(run_or_abort).collect()
    }
}

fn run_comparison(arguments: &Arguments, store: &Store) -> Result<(), Error> {
    let families = match &arguments.families[..] {
        [] => FAMILIES.iter().filter(|family| family.runs_by_default()).collect(),
        _ => FAMILIES.iter().filter(|family| arguments.is_selected(family.name)).collect::<Vec<_>>(),
    };
    if arguments.set == TaskSet::Development
        && let Some(family) = families.iter().find(|family| family.is_third_party())
    {
        return Err(Error::ReportingOnly(family.name));
    }
    let label = match &arguments.label {
        None if arguments.save => Some(describe_commit()?),
        label => label.clone(),
    };
    let baseline = match label.as_ref() == Some(&arguments.baseline) {
        true => Vec::new(),
        false => store.read_build(arguments.set, &arguments.baseline)?,
    };
    let mut records = Vec::new();
    if let Some(stored) = &arguments.stored {
        records = store.read_build(arguments.set, stored)?;
        records.retain(|record| arguments.is_selected(&record.family));
    } else {
        for family in families {
            let family_records = arguments.run_family(family)?;
            if let Some(label) = &label {
                store.save_build(arguments.set, label, family, &family_records)?;
            }
            eprintln!("finished {} runs of {}", family_records.len(), family.name);
            records.extend(family_records);
        }
    }
    print!("{}", format_comparison(&records, &baseline, arguments.by_kind));
    Ok(())
}

/// Runs one task at a time and stores each, so that the process may be stopped at any point.
fn run_peers(arguments: &Arguments, store: &Store, names: &[String]) -> Result<(), Error> {
    let commit = arguments.label.clone().map_or_else(describe_commit, Ok)?;
    let mut runs = plan_runs(arguments.get_share());
    runs.retain(|(peer, family, _)| {
        (names.is_empty() || names.iter().any(|name| name == peer.name)) && arguments.is_selected(family.name)
    });
    if runs.is_empty() {
        return Err(Error::NoPeerRuns);
    }
    let mut server = PythonServer::new("benchmarks.peers");
    for (peer, family, run_index) in runs {
        let is_same_run = |record: &PeerRecord| record.family == family.name && record.run_index == run_index;
        if store.read_peer(peer.name)?.iter().any(is_same_run) {
            continue;
        }
        let task = family.generate_task(TaskSet::Reporting, run_index)?;
        let record = match third_party_loops::METHODS.contains(&peer.name) {
            true => third_party_loops::run_method(peer.name, &task, run_index)?,
            false => peer.run_task(&task, &list_checkpoints(family), &mut server)?,
        };
        let (family, commit) = (family.name, commit.clone());
        store.save_peer(peer.name, PeerRecord { family: family.into(), run_index, commit, ..record })?;
        println!("stored run {run_index} of {} on {family}", peer.name);
    }
    Ok(())
}

fn store_loop_optima(store: &Store, names: &[String]) -> Result<(), Error> {
    for name in third_party_loops::list_names().into_iter().filter(|name| names.iter().any(|own| own == name))
    {
        store.save_optima(&third_party_loops::find_missing_optima(name)?)?;
        println!("stored the optima of {name}");
    }
    Ok(())
}

fn publish_tables(store: &Store, label: &str) -> Result<(), Error> {
    let tables = Publication::load(store, label)?.format_tables();
    for document in DOCUMENTS {
        let path = Path::new(REPOSITORY_DIRECTORY).join(document);
        let convert_error = |source| StoreError::Io { path: path.clone(), source };
        let text = std::fs::read_to_string(&path).map_err(convert_error)?;
        let text = replace_tables(&text, &tables).map_err(|name| Error::Marker { document, name })?;
        std::fs::write(&path, text).map_err(convert_error)?;
        println!("wrote the tables of {document}");
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let store = Store(arguments.results_directory.clone());
    let result = match (&arguments.publish, &arguments.peers) {
        _ if !arguments.loop_optima.is_empty() => store_loop_optima(&store, &arguments.loop_optima),
        _ if arguments.regressions => {
            print!("{}\n{}", format_bisect_table(arguments.get_share()), format_test_table());
            Ok(())
        }
        (Some(label), _) => publish_tables(&store, label),
        (_, Some(names)) => run_peers(&arguments, &store, names),
        _ => run_comparison(&arguments, &store),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
