//! What rehearsals and earlier studies teach.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::emulator::Emulator;
use super::layout::Layout;
use crate::{Observation, Problem, Setting, Trial};

/// Of an earlier study only the latest trials are kept, since every later fit passes over them.
const MAX_PAST_TRIALS: usize = 1500;

/// A trial of a simulator or of another robot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastTrial {
    /// The values flown.
    pub setting: Setting,
    /// The index of its situation.
    pub situation: usize,
    /// How it went.
    pub result: Observation,
    /// In a rehearsal, the place of each varied constant in its range, from 0 to 1.
    pub world: Vec<f64>,
}

impl From<(&Trial, &Observation)> for PastTrial {
    fn from((trial, result): (&Trial, &Observation)) -> Self {
        Self {
            setting: trial.setting.clone(),
            situation: trial.situation,
            result: result.clone(),
            world: Vec::new(),
        }
    }
}

/// Past trials, with the names of what they measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// In the order of each result's values.
    pub measurements: Vec<String>,
    /// Oldest first.
    pub trials: Vec<PastTrial>,
}

impl Record {
    fn fits(&self, problem: &Problem) -> bool {
        let fits = |trial: &PastTrial| {
            trial.setting.len() <= problem.space.parameters.len()
                && trial.world.len() == self.trials[0].world.len()
        };
        self.trials.len() <= MAX_PAST_TRIALS && self.trials.iter().all(fits)
    }

    pub(crate) fn reorder(&mut self, problem: &Problem) {
        let names: Vec<String> =
            problem.measurements.iter().map(|measurement| measurement.name.clone()).collect();
        let places: Vec<_> =
            names.iter().map(|name| self.measurements.iter().position(|own| own == name)).collect();
        for PastTrial { result, .. } in &mut self.trials {
            result.measurements = places.iter().map(|place| result.get((*place)?)).collect();
        }
        self.measurements = names;
    }
}

/// What is known of a world like the real one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Knowledge {
    /// Its trials.
    Trials(Record),
    /// A model of its simulator.
    Emulator(Arc<Emulator>),
}

impl Knowledge {
    /// None if there are no trials. `measurements` names their values.
    pub fn of_trials(
        measurements: Vec<String>,
        trials: impl DoubleEndedIterator<Item = PastTrial>,
    ) -> Option<Self> {
        let mut trials: Vec<PastTrial> = trials.rev().take(MAX_PAST_TRIALS).collect();
        trials.reverse();
        (!trials.is_empty()).then_some(Self::Trials(Record { measurements, trials }))
    }

    /// The names of what was measured. A tuner uses those that its problem has too.
    pub fn measurements(&self) -> &[String] {
        &self.record().measurements
    }

    pub(crate) fn record(&self) -> &Record {
        match self {
            Self::Trials(record) => record,
            Self::Emulator(emulator) => &emulator.sample,
        }
    }

    /// Puts the values of its trials in the order of the problem's measurements.
    pub(crate) fn reorder(&mut self, problem: &Problem) {
        match self {
            Self::Trials(record) => record.reorder(problem),
            Self::Emulator(emulator) => Arc::make_mut(emulator).sample.reorder(problem),
        }
    }

    /// Whether it is whole, and about this problem's first parameters; any others were at their start. A tuner ignores it otherwise.
    pub fn fits(&self, problem: &Problem) -> bool {
        self.record().fits(problem)
            && match self {
                Self::Trials(_) => true,
                Self::Emulator(emulator) => emulator.fits(&Layout::of_first(problem, emulator.parameters)),
            }
    }
}

/// Knowledge, and where it came from.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prior {
    /// What to call it, such as `the rehearsal`.
    pub name: String,
    /// What it teaches.
    pub knowledge: Knowledge,
}

impl Prior {
    /// A fingerprint of what it teaches.
    pub fn digest(&self) -> u64 {
        super::cache::digest_of(0, &self.knowledge)
    }
}
