//! The reporting half of the loop benchmark, which `benchmarks/loops` simulates, and its classical baselines.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use retrim_math::{Random, derive_seed, digest};
use retrim_trace::{MeasurementSpec, Take};
use retrim_tune::{Direction, Ending, GainSource, Loop, Loops, Measurement, Role, Setting};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::REPOSITORY_DIRECTORY;
use crate::loop_optimum::refine_optimum;
use crate::loop_task::{LoopRobot, Signals};
use crate::peers::PeerRecord;
use crate::python::{PythonError, PythonServer};
use crate::runner::round_score;
use crate::store::Store;
use crate::task::Task;
use crate::third_party::{ParameterDescription, build_space};

/// Loops with three gains.
pub const SINGLE_LOOPS: &[&str] = &[
    "elevator",
    "arm",
    "flywheel",
    "ball-beam",
    "elastic-joint",
    "inverted-pendulum",
    "submersible",
    "altitude",
    "dc-motor",
    "heater",
];
/// Tasks with six to nine gains.
pub const MANY_GAINS: &[&str] = &["cascade", "three-axes", "profiled-elevator"];
/// Plants that the loop model cannot express.
pub const INEXPRESSIBLE: &[&str] = &["crane", "propeller-arm"];
/// The instances of each loop. Even ones start slow, and odd ones ringing.
pub const INSTANCE_COUNT: usize = 4;
/// The classical methods, by their names among the peers.
pub const METHODS: [&str; 3] = ["simc", "relay", "vrft"];
/// A method is charged its test, and one trial to choose among its variants.
pub const METHOD_TRIAL_COUNT: usize = 2;

static SERVER: Mutex<PythonServer> = Mutex::new(PythonServer::new("benchmarks.loops"));

#[derive(Deserialize)]
struct LoopDescription {
    name: String,
    setpoint: String,
    feedback: String,
    command: String,
    /// A parameter's name or a number, by the role's key.
    gains: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct TaskDescription {
    parameters: Vec<ParameterDescription>,
    loops: Vec<LoopDescription>,
    /// In seconds.
    period: f64,
    cost: Take,
    max_overshoot: f64,
}

/// The best setting of one instance that has its margins and keeps its limits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Optimum {
    /// The loop's name.
    pub kind: String,
    /// The instance's index.
    pub instance: usize,
    /// The gains.
    pub setting: Setting,
    /// Their mean log cost.
    pub log_cost: f64,
}

fn call_server<T: DeserializeOwned>(method: &'static str, arguments: Value) -> Result<T, PythonError> {
    SERVER.lock().unwrap_or_else(PoisonError::into_inner).call_method(method, arguments)
}

/// Each outermost loop's error is a goal, and its overshoot has a limit.
fn load_robot(name: &'static str, instance: usize) -> Result<LoopRobot, PythonError> {
    let TaskDescription { parameters, loops, period, cost, max_overshoot } =
        call_server("describe_task", json!({"name": name, "instance": instance}))?;
    let space = build_space(parameters);
    let build_loop = |own: LoopDescription| {
        let find_gain = |(key, role): (&str, Role)| {
            let gain = own.gains.get(key)?;
            let index = space.parameters.iter().position(|parameter| gain.as_str() == Some(&parameter.name));
            Some((role, index.map(GainSource::Parameter).or(gain.as_f64().map(GainSource::Fixed))?))
        };
        let gains = Role::ALL.into_iter().filter_map(find_gain).collect();
        Loop { command: Some(own.command), ..Loop::new(&own.name, &own.setpoint, &own.feedback, gains) }
    };
    let declared = Loops { declared: loops.into_iter().map(build_loop).collect(), specs: Vec::new() };
    let (mut measurements, mut specs) = (Vec::new(), Vec::new());
    for (take, goal, max) in
        [(cost, Some(Direction::Min), None), (Take::Overshoot, None, Some(max_overshoot))]
    {
        for outer in declared.list_cascades().into_iter().map(|cascade| cascade[0]) {
            let name = format!("{}_{take}", outer.name);
            measurements.push(Measurement { goal, max, ..Measurement::named(&name) });
            let setpoint = Some(outer.setpoint.clone());
            specs.push(MeasurementSpec { setpoint, ..MeasurementSpec::new(&name, &outer.feedback, take) });
        }
    }
    let simulate = move |setting: &[f64], seed: Option<u64>| {
        let arguments = json!({"name": name, "instance": instance, "setting": setting, "seed": seed});
        let columns: BTreeMap<String, Vec<f64>> =
            call_server("run_trial", arguments).unwrap_or_else(|error| panic!("{error}"));
        Signals { ending: Ending::Success, period, columns: columns.into_iter().collect() }
    };
    Ok(LoopRobot { space, measurements, loops: Loops { specs, ..declared }, simulate: Arc::new(simulate) })
}

/// The optima define the tasks, so they are the repository's, wherever results are stored.
fn read_optima() -> Vec<Optimum> {
    let store = Store(Path::new(REPOSITORY_DIRECTORY).join("benchmarks/results"));
    store.read_optima().unwrap_or_else(|error| panic!("{error}"))
}

/// The names of all tasks.
pub fn list_names() -> Vec<&'static str> {
    [SINGLE_LOOPS, INEXPRESSIBLE, MANY_GAINS].concat()
}

/// The loop's name and instance in a run. Runs cycle through the loops, and then the instances.
fn select_instance(names: &[&'static str], run_index: usize) -> (&'static str, usize) {
    (names[run_index % names.len()], run_index / names.len() % INSTANCE_COUNT)
}

/// The task of one run. `declare` changes what the tuner is told of the loops.
pub fn load_task(
    names: &[&'static str],
    run_index: usize,
    declare: fn(&mut Vec<Loop>),
) -> Result<Task, PythonError> {
    let (name, instance) = select_instance(names, run_index);
    let robot = load_robot(name, instance)?;
    let optimum =
        read_optima().into_iter().find(|optimum| optimum.kind == name && optimum.instance == instance);
    let optimum = optimum
        .unwrap_or_else(|| panic!("instance {instance} of `{name}` has no optimum; run --loop-optima"));
    let mut declared = robot.loops.declared.clone();
    declare(&mut declared);
    Ok(robot.build_task(name.into(), declared, optimum.log_cost, run_index as u64 + 1))
}

/// The stored optima, and those of the instances of `name` that lack one. The search begins at the best of
/// the other instances' optima and of random settings.
pub fn find_missing_optima(name: &'static str) -> Result<Vec<Optimum>, PythonError> {
    let mut optima = read_optima();
    for instance in 0..INSTANCE_COUNT {
        let own = || optima.iter().filter(|optimum| optimum.kind == name);
        if own().any(|optimum| optimum.instance == instance) {
            continue;
        }
        let (robot, guesses) =
            (load_robot(name, instance)?, own().map(|optimum| optimum.setting.clone()).collect());
        let mut random = Random::new(derive_seed(digest(0, name.as_bytes()), instance as u64));
        let (setting, log_cost) = refine_optimum(&robot, guesses, &mut random).unwrap_or_else(|| {
            panic!("no setting of instance {instance} of `{name}` has its margins and keeps its limits")
        });
        optima.push(Optimum { kind: name.into(), instance, setting, log_cost });
    }
    Ok(optima)
}

/// Scores each variant of a classical method as a read-out, on the task with this index among [`SINGLE_LOOPS`].
pub fn run_method(method: &str, task: &Task, run_index: usize) -> Result<PeerRecord, PythonError> {
    let (name, instance) = select_instance(SINGLE_LOOPS, run_index);
    let variants: BTreeMap<String, Setting> =
        call_server("run_method", json!({"name": name, "instance": instance, "method": method}))?;
    let score_variant = |(variant, setting): (String, Setting)| {
        let share = task.loop_scoring.as_ref().map_or(0.0, |scoring| scoring.compute_share(&setting));
        (variant, BTreeMap::from([(METHOD_TRIAL_COUNT, round_score(100.0 * share))]))
    };
    Ok(PeerRecord {
        kind: name.into(),
        scores: variants.into_iter().map(score_variant).collect(),
        crash_counts: BTreeMap::from([(METHOD_TRIAL_COUNT, 0)]),
        ..PeerRecord::default()
    })
}
