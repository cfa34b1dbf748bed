//! One result as the models see it, and the classes into which they sort endings.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::layout::Point;
use super::stages::Role;
use crate::{Ending, Measurement, Observation, Problem};

/// What the models of the endings hear of a result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub ending: Ending,
    /// The first goal, or else the score, unless it only repeats the duration. Of a goal, more is better.
    pub score: Option<f64>,
    pub duration: Option<f64>,
}

impl Summary {
    pub fn new(problem: &Problem, result: &Observation) -> Self {
        let duration = problem.measurement(Measurement::DURATION).and_then(|index| result.get(index));
        let score = Self::scored(problem).and_then(|index| {
            let sign = problem.measurements[index].goal.map_or(1.0, |goal| goal.sign());
            result.get(index).filter(|&score| Some(score) != duration).map(|score| sign * score)
        });
        Self { ending: result.ending, score, duration }
    }

    fn scored(problem: &Problem) -> Option<usize> {
        let goal = problem.goals().find(|(_, goal)| goal.name != Measurement::DURATION);
        goal.map(|(index, _)| index).or(problem.measurement(Measurement::SCORE))
    }

    pub fn score_is_goal(problem: &Problem) -> bool {
        Self::scored(problem).is_some_and(|index| problem.measurements[index].goal.is_some())
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Success
    }
}

/// One result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Datum {
    pub point: Point,
    pub result: Summary,
    /// By aim of the layout, the measurement's offset from it, in half-widths.
    pub aim_offsets: Vec<Option<f32>>,
    pub breaks_limit: bool,
    /// By site of the layout's stages; empty if it has none.
    pub roles: Vec<Role>,
    /// Whether it comes from a simulator, another robot or an earlier state of the world.
    pub foreign: bool,
}

/// The ways in which the models tell endings apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Class {
    Success,
    Severe,
    Mild,
    /// A failure that may be of either kind.
    Unspecified,
}

/// How endings map to classes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kinds {
    /// A crash, unless the only failures so far are of the two other kinds.
    severe: Ending,
    /// By ending. A simulator and a robot may name their failures differently, so an ending that the source
    /// never had only says that the trial failed.
    known: [bool; 4],
}

impl Kinds {
    /// For results of which those from a simulator or another study have the endings `source`.
    pub fn new(all: impl Iterator<Item = Ending>, source: impl Iterator<Item = Ending>) -> Self {
        let mark = |mut seen: [bool; 4], ending: Ending| {
            seen[ending as usize] = true;
            seen
        };
        let (seen, known) = (all.fold([false; 4], mark), source.fold([false; 4], mark));
        let mild_kinds_only = [Ending::Failure, Ending::Timeout, Ending::Crash]
            .map(|ending| seen[ending as usize])
            == [true, true, false];
        Self {
            severe: if mild_kinds_only { Ending::Failure } else { Ending::Crash },
            known: if known.contains(&true) { known } else { [true; 4] },
        }
    }

    pub fn of(data: &[Datum]) -> Self {
        let ending = |datum: &Datum| datum.result.ending;
        Self::new(data.iter().map(ending), data.iter().filter(|datum| datum.foreign).map(ending))
    }

    pub fn class(self, ending: Ending) -> Class {
        match ending {
            Ending::Success => Class::Success,
            _ if !self.known[ending as usize] => Class::Unspecified,
            _ if ending == self.severe => Class::Severe,
            _ => Class::Mild,
        }
    }
}

/// Rows that share an origin and a class.
pub(crate) struct Run {
    pub rows: Range<usize>,
    pub foreign: bool,
    pub class: Class,
}
