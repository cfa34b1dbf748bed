//! The DelFly's tree as the problem of a study, for the experiments that go through the product's own door.

use rayon::prelude::*;
use retrim_tune::{Advisor, Hint, History, Parameter, Problem, Space, State};
use retrim_worlds::delfly::{PARAMETERS, RANGES, START};

use super::rooms::{Policy, Room, ending};
use crate::Error;

/// The five parameters, with the direction array as their hints if there is one.
pub(super) fn problem(directions: Option<[i8; 5]>, seed: u64) -> Problem {
    let parameter = |index: usize| Parameter {
        hint: directions
            .map(|directions| [Hint::Down, Hint::Fixed, Hint::Up][(1 + directions[index]) as usize]),
        ..Parameter::real(PARAMETERS[index], START[index], RANGES[index].0, RANGES[index].1)
    };
    Problem::new(Space::new((0..5).map(parameter).collect()), seed)
}

pub(super) fn policy(setting: &[f64]) -> Policy {
    std::array::from_fn(|index| setting[index])
}

/// Independent studies that fly their trials together.
pub(super) struct Studies(Vec<(Advisor, History)>);

impl Studies {
    pub fn new(advisors: impl IntoIterator<Item = Advisor>) -> Self {
        Self(advisors.into_iter().map(|advisor| (advisor, History::default())).collect())
    }

    /// Flies the next trial of each in `room`, and says which succeeded.
    pub fn fly(&mut self, room: &Room) -> Result<Vec<bool>, Error> {
        let trials: Vec<_> = self.0.par_iter_mut().map(|(advisor, history)| advisor.next(history)).collect();
        let flights = room.fly(trials.iter().map(|next| (policy(&next.trial.setting), next.seed)))?;
        for (((_, history), next), flight) in self.0.iter_mut().zip(trials).zip(&flights) {
            let index = history.push(next.trial);
            history.tell(index, State::Done(ending(flight).into()));
        }
        Ok(flights.iter().map(|flight| flight.ending == retrim_worlds::Ending::Success).collect())
    }

    /// The policy that each would keep now.
    pub fn recommend(&mut self) -> Vec<Policy> {
        self.0.par_iter_mut().map(|(advisor, history)| policy(&advisor.recommend(history))).collect()
    }
}
