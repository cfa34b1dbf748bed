//! The evolved learner. Python runs the lives, since it owns the environments.

use std::path::PathBuf;

use pyo3::prelude::*;
use retrim_learn::{self as learn, Design, Genetic, Kind, Link, Signal};

use crate::errors::{Failure, Result, bad_input};

impl From<learn::Error> for Failure {
    fn from(error: learn::Error) -> Self {
        Self::Python(bad_input(error))
    }
}

/// Boxed, because its vectors need a wider alignment than Python gives its objects.
#[pyclass(module = "retrim._native")]
pub struct Agent(Box<learn::Agent>);

impl Agent {
    fn new(brain: learn::Brain, seed: u64) -> Result<Self> {
        Ok(Self(Box::new(learn::Agent::new(brain, seed)?)))
    }
}

#[pymethods]
impl Agent {
    #[staticmethod]
    fn from_json(text: &str) -> Result<Self> {
        Ok(Self(learn::Agent::from_json(text)?.into()))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> Result<Self> {
        Ok(Self(learn::Agent::load(path)?.into()))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn save(&self, path: PathBuf) -> Result<()> {
        Ok(self.0.save(path)?)
    }

    fn fresh(&self, seed: u64) -> Result<Self> {
        Self::new(self.0.brain(), seed)
    }

    fn probabilities(&self) -> Vec<f32> {
        self.0.probabilities()
    }

    fn step(
        &mut self,
        observation: Vec<f32>,
        wellbeing: f32,
        reward: f32,
        duration: f32,
        link: &str,
    ) -> Result<usize> {
        let link = match link {
            "continued" => Link::Continued,
            "ended" => Link::Ended,
            "restarted" => Link::Restarted,
            _ => {
                return Err(
                    bad_input(format!("link must be continued, ended or restarted, not `{link}`")).into()
                );
            }
        };
        Ok(self.0.step(&observation, Signal { wellbeing, reward, duration, link })?)
    }
}

/// `fitness` gets a generation's newborn agents with their seeds. Returns the champion, its fitness and everyone's.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn evolve(
    kind: &str,
    inputs: usize,
    actions: usize,
    most_hidden: Option<usize>,
    actor_weight: Option<f32>,
    genetic: &str,
    seed: u64,
    fitness: &Bound<'_, PyAny>,
) -> Result<(Agent, f64, Vec<Vec<f64>>)> {
    let kind = match kind {
        "actor-critic" => Kind::ActorCritic,
        "fixed" => Kind::Fixed,
        "no-learning" => Kind::NoLearning,
        "constant-cooling" => Kind::ConstantCooling,
        _ => {
            let known = "actor-critic, fixed, no-learning or constant-cooling";
            return Err(bad_input(format!("kind must be {known}, not `{kind}`")).into());
        }
    };
    let mut design = Design::new(kind, inputs, actions);
    design.most_hidden = most_hidden.unwrap_or(design.most_hidden);
    design.actor_weight = actor_weight.unwrap_or(design.actor_weight);
    // By way of a value, so that an error does not point into JSON that the user never wrote.
    let genetic: Genetic = serde_json::from_value(serde_json::from_str(genetic)?)?;
    let evolution = design.evolve_with(&genetic, seed, |lives| -> Result<Vec<f64>> {
        // Seeds under 2³¹ suit every simulator.
        let born =
            |&(brain, seed): &(&learn::Brain, u64)| Ok((Agent::new(brain.clone(), seed >> 33)?, seed >> 33));
        Ok(fitness.call1((lives.iter().map(born).collect::<Result<Vec<_>>>()?,))?.extract()?)
    })?;
    Ok((Agent::new(evolution.champion, seed)?, evolution.fitness, evolution.generations))
}
