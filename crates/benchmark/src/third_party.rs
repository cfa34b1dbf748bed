//! Tasks on third-party physics, which `benchmarks/robots` simulates.

use std::sync::{Mutex, PoisonError};

use retrim_tune::{Domain, Measurement, Parameter, Space};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::python::{PythonError, PythonServer};
use crate::robots::{FixedSeeds, Robot};
use crate::task::{Scoring, Task};

/// All runs share one process, since importing a physics engine takes longer than a run.
static SERVER: Mutex<PythonServer> = Mutex::new(PythonServer::new("benchmarks.robots"));

#[derive(Deserialize)]
pub(crate) struct ParameterDescription {
    name: String,
    start: f64,
    low: f64,
    high: f64,
    log: bool,
}

#[derive(Deserialize)]
struct TaskDescription {
    parameters: Vec<ParameterDescription>,
    measurements: Vec<Measurement>,
    start_cost: Option<f64>,
    seeds: FixedSeeds,
}

fn call_server<T: DeserializeOwned>(method: &'static str, arguments: Value) -> Result<T, PythonError> {
    SERVER.lock().unwrap_or_else(PoisonError::into_inner).call_method(method, arguments)
}

pub(crate) fn build_space(parameters: Vec<ParameterDescription>) -> Space {
    let build_parameter = |ParameterDescription { name, start, low, high, log }| Parameter {
        domain: Domain::Number { low, high, integer: false, step: None, log },
        ..Parameter::real(name, start, low, high)
    };
    Space::new(parameters.into_iter().map(build_parameter).collect())
}

/// The task of one instance of the robot `name`, such as `repair/pick`, with seeds for `trial_count` trials.
pub fn load_task(name: &'static str, instance: usize, trial_count: usize) -> Result<Task, PythonError> {
    let TaskDescription { parameters, measurements, start_cost, seeds } = call_server(
        "describe_task",
        json!({"name": name, "instance": instance, "trial_count": trial_count}),
    )?;
    let space = build_space(parameters);
    let robot = Robot::batched(space, measurements, move |setting, fault_level, seeds| {
        let instance = (fault_level != 0.0).then_some(instance);
        call_server(
            "run_trials",
            json!({"name": name, "instance": instance, "setting": setting, "seeds": seeds}),
        )
        .unwrap_or_else(|error| panic!("{error}"))
    });
    let kind = name.rsplit('/').next().unwrap_or(name);
    let task = Task::new(kind.into(), robot.with_seeds(seeds), instance as u64 + 1);
    let scoring = start_cost.map_or(Scoring::Success, |start_cost| Scoring::CostReduction { start_cost });
    Ok(Task { scoring, ..task })
}
