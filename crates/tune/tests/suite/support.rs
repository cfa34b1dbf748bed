//! Small problems and a loop that flies them.

use retrim_math::Random;
use retrim_tune::*;

pub fn unit_space(starts: &[f64]) -> Space {
    Space::new(
        starts
            .iter()
            .enumerate()
            .map(|(i, &start)| Parameter::real(format!("x{i}"), start, 0.0, 1.0))
            .collect(),
    )
}

pub fn number(
    name: &str,
    start: f64,
    range: (f64, f64),
    integer: bool,
    step: Option<f64>,
    log: bool,
) -> Parameter {
    let domain = Domain::Number { low: range.0, high: range.1, integer, step, log };
    Parameter { domain, ..Parameter::real(name, start, range.0, range.1) }
}

pub fn choice(name: &str, names: &[&str]) -> Parameter {
    let domain = Domain::Choice(names.iter().map(|&name| name.into()).collect());
    Parameter { domain, ..Parameter::real(name, 0.0, 0.0, 1.0) }
}

/// A round peak of height 0.97.
pub fn peak(setting: &[f64], centre: &[f64], width: f64) -> f64 {
    let squares: f64 = setting.iter().zip(centre).map(|(x, c)| ((x - c) / width).powi(2)).sum();
    0.97 * (-0.5 * squares).exp()
}

pub fn flip(rate: f64, seed: u64) -> Observation {
    let mut random = Random::stream(99, seed);
    match (random.chance(rate), random.chance(0.5)) {
        (true, _) => Ending::Success,
        (false, true) => Ending::Crash,
        (false, false) => Ending::Timeout,
    }
    .into()
}

/// The problem, with a score that has this goal.
pub fn scored(problem: Problem, goal: Option<Direction>) -> Problem {
    Problem { measurements: vec![Measurement { goal, ..Measurement::named(Measurement::SCORE) }], ..problem }
}

pub fn with_score(result: Observation, score: Option<f64>) -> Observation {
    Observation { measurements: vec![score], ..result }
}

pub fn fly(
    advisor: &mut Advisor,
    history: &mut History,
    trials: usize,
    mut robot: impl FnMut(&Next) -> Observation,
) {
    for _ in 0..trials {
        let next = advisor.next(history);
        let result = robot(&next);
        let index = history.push(next.trial);
        history.tell(index, State::Done(result));
    }
}

/// The number of studies in a test of a rate. `RETRIM_STUDIES` raises it.
pub fn sample(quick: u64) -> u64 {
    std::env::var("RETRIM_STUDIES").map_or(quick, |count| count.parse().unwrap())
}
