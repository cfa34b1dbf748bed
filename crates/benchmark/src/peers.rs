//! Other projects' tuners, which `benchmarks/peers` runs, and the plan of their stored runs.

use std::collections::BTreeMap;
use std::time::Duration;

use retrim_tune::{Observation, Parameter, Setting, Space};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::candidate::{Candidate, Recommendation};
use crate::families::{FAMILIES, Family};
use crate::python::{PythonError, PythonServer};
use crate::runner::{compute_proposal_ms, round_score, run_next_trial};
use crate::task::{Scoring, Task};
use crate::third_party_loops::INSTANCE_COUNT;

/// A tuner that Retrim is compared with.
pub struct Peer {
    /// Its name on the command line, in the results and in the Python server.
    pub name: &'static str,
    /// Its name in the tables.
    pub title: &'static str,
    /// The names of the families that it runs on.
    pub families: &'static [&'static str],
    /// The planned number of runs on each robot kind of those families.
    pub runs_per_kind: usize,
}

const fn define_peer(
    name: &'static str,
    title: &'static str,
    families: &'static [&'static str],
    runs_per_kind: usize,
) -> Peer {
    Peer { name, title, families, runs_per_kind }
}

const MEASURED: &[&str] = &["third-party-quality", "third-party-repair", "quality", "loops"];
const BINARY: &[&str] = &["landscapes", "outcomes"];
const ALL: &[&str] = &["third-party-quality", "third-party-repair", "quality", "landscapes", "outcomes"];
/// On the `BINARY` families, peers continue to this number of trials.
const EXTENDED_CHECKPOINT: usize = 160;
/// On `loops`, they continue to these.
const LOOP_CHECKPOINTS: [usize; 2] = [10, 20];

/// Every peer.
pub const PEERS: &[Peer] = &[
    define_peer("optuna-gp", "Optuna GP", MEASURED, 20),
    define_peer("xopt-turbo", "Xopt, trust region", MEASURED, 8),
    define_peer("xopt", "Xopt", &["third-party-quality", "third-party-repair", "loops"], 8),
    define_peer("optuna-tpe", "Optuna TPE", ALL, 20),
    define_peer("optuna-tpe-x3", "Optuna TPE, 3 repeats", BINARY, 20),
    define_peer("optuna-cmaes", "Optuna CMA-ES", BINARY, 20),
    define_peer("optuna-cmaes-x3", "Optuna CMA-ES, 3 repeats", BINARY, 20),
    define_peer("tbpsa", "Nevergrad TBPSA", BINARY, 20),
    define_peer("tbpsa-x3", "Nevergrad TBPSA, 3 repeats", BINARY, 20),
    define_peer("gp-classifier", "GP classifier", BINARY, 20),
    define_peer("simc", "Step test and SIMC", &["loops"], INSTANCE_COUNT),
    define_peer("relay", "Relay test", &["loops"], INSTANCE_COUNT),
    define_peer("vrft", "VRFT", &["loops"], INSTANCE_COUNT),
];

/// The result of a peer's run on a reporting task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PeerRecord {
    /// The family's name.
    pub family: String,
    /// The index of the run within its family, which determines the task.
    pub run_index: usize,
    /// The task's kind.
    pub kind: String,
    /// The commit of the benchmark that made the run.
    pub commit: String,
    /// The score in points, by read-out and then by trial count.
    pub scores: BTreeMap<String, BTreeMap<usize, f64>>,
    /// The number of crashes so far, by trial count.
    pub crash_counts: BTreeMap<usize, usize>,
    /// The wall time of a proposal, in milliseconds.
    pub proposal_ms: f64,
}

/// The trial counts at which a peer's run is scored.
pub fn list_checkpoints(family: &Family) -> Vec<usize> {
    let extension = BINARY.contains(&family.name).then_some(EXTENDED_CHECKPOINT);
    let loop_extension = LOOP_CHECKPOINTS.into_iter().filter(|_| family.name == "loops");
    family.checkpoints.iter().copied().chain(extension).chain(loop_extension).collect()
}

/// The first `share` of each planned series, as (peer, family, run index). Any prefix covers the series evenly.
pub fn plan_runs(share: f64) -> Vec<(&'static Peer, &'static Family, usize)> {
    let mut runs = Vec::new();
    for peer in PEERS {
        for family in FAMILIES.iter().filter(|family| peer.families.contains(&family.name)) {
            let run_count = (peer.runs_per_kind * family.count_reporting_kinds()) as f64;
            for position in 0..(share * run_count).ceil() as usize {
                runs.push((position as f64 / run_count, (peer, family, family.interleave_index(position))));
            }
        }
    }
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    runs.into_iter().map(|(_, run)| run).collect()
}

/// A peer during one run. After a failed request it proposes the start, and keeps the error.
struct PeerTuner<'a> {
    server: &'a mut PythonServer,
    space: &'a Space,
    error: Option<PythonError>,
}

impl PeerTuner<'_> {
    fn call_server<T: DeserializeOwned>(&mut self, method: &'static str, arguments: Value) -> Option<T> {
        self.server.call_method(method, arguments).map_err(|error| _ = self.error.get_or_insert(error)).ok()
    }

    fn convert_point(&self, point: &[f64]) -> Setting {
        let convert = |(parameter, &unit): (&Parameter, &f64)| {
            let (low, high) = parameter.bounds();
            parameter.at_unit(unit).clamp(low, high)
        };
        self.space.parameters.iter().zip(point).map(convert).collect()
    }

    /// The recommended setting by each read-out.
    fn list_readouts(&mut self) -> BTreeMap<String, Setting> {
        let points: BTreeMap<String, Vec<f64>> =
            self.call_server("list_readouts", json!({})).unwrap_or_default();
        points.into_iter().map(|(name, point)| (name, self.convert_point(&point))).collect()
    }
}

impl Candidate for PeerTuner<'_> {
    fn propose_setting(&mut self) -> Setting {
        let point: Option<Vec<f64>> = self.call_server("propose_point", json!({}));
        point.map_or_else(|| self.space.start(), |point| self.convert_point(&point))
    }

    fn record_result(&mut self, result: Observation) {
        self.call_server::<()>("record_result", json!(result));
    }

    fn recommend_setting(&mut self) -> Recommendation {
        let setting = self.list_readouts().remove("own").unwrap_or_else(|| self.space.start());
        Recommendation { setting, ..Recommendation::default() }
    }
}

impl Peer {
    /// Runs the peer to the last checkpoint. The caller fills in `family`, `run_index` and `commit`.
    pub fn run_task(
        &self,
        task: &Task,
        checkpoints: &[usize],
        server: &mut PythonServer,
    ) -> Result<PeerRecord, PythonError> {
        let (problem, space) = (&task.problem, &task.problem.space);
        let start_cost = match task.scoring {
            Scoring::CostReduction { start_cost } => Some(start_cost),
            _ => None,
        };
        let arguments = json!({
            "name": self.name, "seed": problem.seed, "start": space.to_unit(&space.start()),
            "measurements": problem.measurements, "start_cost": start_cost,
        });
        server.call_method::<()>("start_run", arguments)?;
        let mut tuner = PeerTuner { server, space, error: None };
        let mut record = PeerRecord { kind: task.kind.clone(), ..PeerRecord::default() };
        let (mut trial_count, mut crash_count, mut elapsed) = (0, 0, Duration::ZERO);
        for &checkpoint in checkpoints {
            for index in trial_count..checkpoint {
                let (_, result) = run_next_trial(task, index, &mut tuner, &mut elapsed);
                crash_count += usize::from(task.counts_as_crash(index, &result));
            }
            trial_count = checkpoint;
            record.crash_counts.insert(checkpoint, crash_count);
            for (readout, setting) in tuner.list_readouts() {
                let score = task.evaluate_setting(&setting, checkpoint - 1).score;
                record.scores.entry(readout).or_default().insert(checkpoint, round_score(score));
            }
        }
        record.proposal_ms = compute_proposal_ms(elapsed, trial_count);
        tuner.error.map_or(Ok(record), Err)
    }
}
