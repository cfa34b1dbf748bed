//! Which of a study's parameters go where on a ROS 2 robot.

use std::path::PathBuf;

use retrim_ros::{Config, Target, Trial};
use retrim_study::files::{Tie, from_file};
use retrim_study::tune::Hint;
use retrim_study::{Definition, Driver, Error, Parameters, Result, RosDefinition, Value};
use serde_json::json;

/// A study's `[robot.ros]`, with a wire for each parameter of a node that it tunes.
pub(crate) struct Wiring {
    pub config: Config,
    pub wires: Vec<Wire>,
}

pub(crate) struct Wire {
    pub parameter: String,
    /// The place in a file that the target follows, if any.
    tie: Option<Tie>,
    pub target: Target,
}

impl Wiring {
    /// `None` if the study's robot is of another kind.
    pub fn of(definition: &Definition) -> Result<Option<Self>> {
        match definition.robot.as_ref().map(|robot| &robot.driver) {
            Some(Driver::Ros(stated)) => Self::new(definition, stated).map(Some),
            _ => Ok(None),
        }
    }

    pub fn new(definition: &Definition, stated: &RosDefinition) -> Result<Self> {
        let table = serde_json::from_value(json!(stated.table)).unwrap_or_default();
        let mut config = Config::read(&table).map_err(|error| {
            let key =
                if let retrim_ros::Error::Key { key, .. } = &error { key.clone() } else { String::new() };
            definition.error_at(&["robot", "ros", &key], error)
        })?;
        if let Some(name) =
            config.situations().find(|name| definition.situations.iter().all(|known| known != name))
        {
            let unknown = Error::unknown("situation", name, definition.situations.iter().map(String::as_str));
            let error = if definition.situations.is_empty() { Error::NoSituations } else { unknown };
            return Err(definition.error_at(&["robot", "ros", "goals", name], error));
        }
        config.caller_halts = definition.robot.as_ref().is_some_and(|robot| robot.stop.is_some());
        let has_setup = definition.robot.as_ref().is_some_and(|robot| robot.setup.is_some());
        let mut wires: Vec<Wire> = Vec::new();
        for (parameter, (node, there)) in definition.space.parameters.iter().zip(&stated.addresses) {
            let (name, node) = (&parameter.name, node.as_deref());
            let blame = |error: String| definition.error_at(&["parameters", name], error);
            let ties: Vec<&Tie> = definition.files.ties.iter().filter(|tie| tie.parameter == *name).collect();
            let mut own = Vec::new();
            for &tie in ties.iter().skip(usize::from(there.is_some())) {
                // A tied place on another node keeps its own.
                let section =
                    |tie: &Tie| tie.at.split_once("ros__parameters").map(|(section, _)| section.to_owned());
                let target = config.target_at(node.filter(|_| section(tie) == section(ties[0])), &tie.at);
                own.extend(
                    target.map_err(|error| blame(error.to_string()))?.map(|target| (Some(tie), target)),
                );
            }
            let goes_otherwise =
                config.mentions(name) || (!ties.is_empty() && (config.sends_files() || has_setup));
            if there.is_some() || (own.is_empty() && (node.is_some() || !goes_otherwise)) {
                let target = config
                    .target(node, there.as_ref().unwrap_or(name))
                    .map_err(|error| blame(error.to_string()))?;
                let is_excused = there.is_none() && (has_setup || parameter.hint == Some(Hint::Fixed));
                if target.is_none() && !is_excused {
                    return Err(blame(format!(
                        "`{name}` would never reach the robot; give it a `node`, or name it in the goal as \"{{{name}}}\", \
                         or its file as \"{{files}}/NAME\""
                    )));
                }
                own.splice(..0, target.map(|target| (ties.first().copied(), target)));
            }
            for (tie, target) in own {
                if let Some(other) =
                    wires.iter().find(|wire| wire.target == target && wire.parameter != *name)
                {
                    return Err(blame(format!("`{}` sets {target} already; remove one", other.parameter)));
                }
                wires.push(Wire { parameter: name.clone(), tie: tie.cloned(), target });
            }
        }
        Ok(Self { config, wires })
    }

    pub fn robot(&self, definition: &Definition) -> retrim_ros::Robot {
        let start = definition.start();
        let start = self.wires.iter().map(|wire| (wire.target.clone(), wire.value(&start))).collect();
        retrim_ros::Robot::new(self.config.clone(), &definition.folder, start)
    }

    pub fn trial(
        &self,
        definition: &Definition,
        setting: &Parameters,
        situation: Option<String>,
        files: PathBuf,
    ) -> Trial {
        Trial {
            values: self.wires.iter().map(|wire| wire.value(setting)).collect(),
            words: setting.iter().map(|(name, value)| (name.clone(), to_json(value))).collect(),
            situation,
            files,
            wanted: definition.traced(),
            captures: definition.build_loops().list_captures(),
            limited: (definition.measurements.iter().map(|known| &known.measurement))
                .filter(|measurement| measurement.min.is_some() || measurement.max.is_some())
                .map(|measurement| measurement.name.clone())
                .collect(),
        }
    }
}

impl Wire {
    /// What the target should hold under a setting.
    pub fn value(&self, setting: &Parameters) -> serde_json::Value {
        setting.get(&self.parameter).map(|value| self.value_for(value)).unwrap_or_default()
    }

    pub fn value_for(&self, value: &Value) -> serde_json::Value {
        to_json(&self.tie.as_ref().and_then(|tie| tie.written(value)).map_or(value.clone(), from_file))
    }

    /// The parameter's value if the target holds `held`.
    pub fn undone(&self, held: &serde_json::Value) -> Option<Value> {
        match (held.as_f64(), &self.tie) {
            (Some(number), Some(tie)) if tie.factor != 1.0 => Some(Value::Real(number / tie.factor)),
            _ => serde_json::from_value(held.clone()).ok(),
        }
    }
}

/// One of `choices = [10, 20]` is a number.
fn to_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Choice(name) => name.parse().map_or(json!(name), serde_json::Value::Number),
        other => json!(other),
    }
}
