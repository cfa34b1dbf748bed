//! Staged missions with 30 or more values and one or two faults. A trial reports the behaviors that ran.
//!
//! Each stage has checks. A check passes if a weighted sum of values, plus noise, lies within its window. A fault
//! shifts one check's window away from the start.

use retrim_math::Random;
use retrim_tune::{Behavior, BehaviorStatus, Domain, Ending, Observation, Parameter, Space};

use super::Robot;

const MIN_VALUE_COUNT: usize = 30;
/// The probability that a stage fails whatever the setting.
const STAGE_FAILURE_RATE: f64 = 0.002;
/// The shares of faults, and of other checks, whose value belongs to an earlier stage.
const UPSTREAM_FAULT_SHARE: f64 = 0.25;
const UPSTREAM_CHECK_SHARE: f64 = 0.1;
/// The number of values that an engineer who knows the faults would pick.
const PICKED_COUNT: usize = 6;

/// What distinguishes a kind of mission. Lengths are in ranges, and pairs are the bounds of uniform distributions.
#[derive(Clone, Copy)]
struct Style {
    stage_size: (usize, usize),
    half_width: (f64, f64),
    /// The standard deviation of a check's noise.
    noise: (f64, f64),
    /// The shares of values that have no effect, and of checks that have one bound only.
    idle_share: f64,
    one_sided_share: f64,
    /// The share of checks that mix two values.
    coupled_share: f64,
    /// The share of stages behind a fallback, whose first child usually fails.
    fallback_share: f64,
    /// The share of values that are integers from 0 to 10.
    integer_share: f64,
}

const PLAIN: Style = Style {
    stage_size: (4, 4),
    half_width: (0.12, 0.3),
    noise: (0.01, 0.025),
    idle_share: 0.3,
    one_sided_share: 0.4,
    coupled_share: 0.0,
    fallback_share: 0.0,
    integer_share: 0.0,
};

struct Check {
    stage: usize,
    /// Pairs of a parameter's index and its weight.
    terms: Vec<(usize, f64)>,
    bounds: [f64; 2],
    /// The ending below the lower bound, and above the upper one.
    endings: [Ending; 2],
    noise: f64,
    /// How far the bounds have moved at fault level 1.
    shift: f64,
}

fn sample_sign(random: &mut Random) -> f64 {
    if random.chance(0.5) { 1.0 } else { -1.0 }
}

fn generate_check(style: &Style, stage: usize, index: usize, peers: &[usize], random: &mut Random) -> Check {
    let (half_width, noise) = (
        random.between(style.half_width.0, style.half_width.1),
        random.between(style.noise.0, style.noise.1),
    );
    let centre = (half_width - 4.0 * noise).max(0.0) * random.between(-0.5, 0.5);
    let (mut terms, peer) = (vec![(index, 1.0)], peers[random.below(peers.len())]);
    if random.chance(style.coupled_share) && peer != index {
        terms.push((peer, sample_sign(random) * random.between(0.3, 0.8)));
    }
    let endings =
        [(); 2].map(|()| [Ending::Failure, Ending::Failure, Ending::Timeout, Ending::Crash][random.below(4)]);
    Check { stage, terms, bounds: [centre - half_width, centre + half_width], endings, noise, shift: 0.0 }
}

fn generate_mission(style: &Style, random: &mut Random) -> Robot {
    let (mut parameters, mut stages) = (Vec::new(), Vec::<Vec<usize>>::new());
    while parameters.len() < MIN_VALUE_COUNT {
        let size = style.stage_size.0 + random.below(style.stage_size.1 - style.stage_size.0 + 1);
        stages.push((parameters.len()..parameters.len() + size).collect());
        for _ in 0..size {
            let (name, start) = (format!("value_{}", parameters.len()), random.between(0.35, 0.65));
            let mut parameter = Parameter::real(name, (10_000.0 * start).round() / 1000.0, 0.0, 10.0);
            if random.chance(style.integer_share) {
                parameter.start = parameter.start.round();
                parameter.domain =
                    Domain::Number { low: 0.0, high: 10.0, integer: true, step: None, log: false };
            }
            parameters.push(parameter);
        }
    }
    let mut faults = Vec::new();
    for _ in 0..1 + random.below(2) {
        let stage = random.below(stages.len());
        let owner =
            if stage > 0 && random.chance(UPSTREAM_FAULT_SHARE) { random.below(stage) } else { stage };
        faults.push((stage, stages[owner][random.below(stages[owner].len())]));
    }
    faults.dedup_by_key(|(_, index)| *index);
    let mut checks = Vec::new();
    for (owner, peers) in stages.iter().enumerate() {
        // A sound check that mixed in a faulty value could leave no setting that passes both.
        let sound_peers: Vec<usize> =
            peers.iter().copied().filter(|peer| faults.iter().all(|(_, index)| index != peer)).collect();
        for &index in peers {
            let fault = faults.iter().find(|(_, faulty)| *faulty == index);
            let stage = match fault {
                Some(&(stage, _)) => stage,
                None if random.chance(style.idle_share) => continue,
                None if random.chance(UPSTREAM_CHECK_SHARE) => owner + random.below(stages.len() - owner),
                None => owner,
            };
            let peers = if sound_peers.is_empty() { &[index][..] } else { &sound_peers };
            let mut check = generate_check(style, stage, index, peers, random);
            let mut open_side = random.below(2);
            if fault.is_some() {
                // The start lies outside of the window by a gap, which leaves part of the window within the range.
                let (start, gap) = (parameters[index].start / 10.0, check.noise + random.between(0.0, 0.15));
                let near_side = usize::from(if random.chance(0.5) { start > 0.42 } else { start > 0.58 });
                check.shift = [gap, -gap][near_side] - check.bounds[near_side];
                open_side = 1 - near_side;
            }
            if random.chance(style.one_sided_share) {
                check.bounds[open_side] = [f64::NEG_INFINITY, f64::INFINITY][open_side];
            }
            checks.push(check);
        }
    }
    // By stage, the index of its behavior, and that of its fallback's condition.
    let (mut behaviors, mut indices) = (Vec::new(), Vec::new());
    for (stage, values) in stages.iter().enumerate() {
        let has_fallback = random.chance(style.fallback_share);
        let condition = has_fallback.then(|| {
            behaviors.push(Behavior { name: format!("is_done_{stage}"), ..Behavior::default() });
            behaviors.len() - 1
        });
        indices.push((behaviors.len(), condition));
        behaviors.push(Behavior { name: format!("stage_{stage}"), parent: None, parameters: values.clone() });
    }
    let mut picked: Vec<usize> = faults.iter().map(|&(_, index)| index).collect();
    for index in faults.iter().flat_map(|&(stage, _)| stages[stage].clone()).chain(0..parameters.len()) {
        if picked.len() < PICKED_COUNT && !picked.contains(&index) {
            picked.push(index);
        }
    }
    picked.sort_unstable();
    let space = Space::new(parameters);
    let start = space.start();
    let simulate = move |setting: &[f64], fault_level: f64, random: &mut Random| {
        let mut result = Observation::from(Ending::Success);
        for (stage, &(behavior, condition)) in indices.iter().enumerate() {
            if let Some(condition) = condition {
                result.behaviors.push((condition, BehaviorStatus::Failure));
            }
            let failure = checks.iter().filter(|check| check.stage == stage).find_map(|check| {
                let terms =
                    check.terms.iter().map(|&(index, weight)| weight * (setting[index] - start[index]));
                let value =
                    terms.sum::<f64>() / 10.0 - fault_level * check.shift + check.noise * random.normal();
                let [low, high] = check.bounds;
                (value < low || value > high).then(|| check.endings[usize::from(value > high)])
            });
            result.ending = failure
                .or_else(|| random.chance(STAGE_FAILURE_RATE).then_some(Ending::Failure))
                .unwrap_or(Ending::Success);
            let status = match result.ending {
                Ending::Success => BehaviorStatus::Success,
                Ending::Failure => BehaviorStatus::Failure,
                Ending::Timeout | Ending::Crash => BehaviorStatus::Running,
            };
            result.behaviors.push((behavior, status));
            if !result.succeeded() {
                break;
            }
        }
        result
    };
    Robot { behaviors, picked, ..Robot::new(space, Vec::new(), simulate) }
}

/// Eight stages of four independent values.
pub fn generate_plain(random: &mut Random) -> Robot {
    generate_mission(&PLAIN, random)
}

/// Stages of two to six values, of which pairs often act together.
pub fn generate_coupled(random: &mut Random) -> Robot {
    generate_mission(&Style { stage_size: (2, 6), coupled_share: 0.4, fallback_share: 0.2, ..PLAIN }, random)
}

/// Many small stages, half of them behind fallbacks, and some integers.
pub fn generate_branching(random: &mut Random) -> Robot {
    let style =
        Style { stage_size: (1, 4), fallback_share: 0.5, integer_share: 0.25, coupled_share: 0.2, ..PLAIN };
    generate_mission(&style, random)
}

/// Large stages in which most values are idle or have one bound, and checks are noisy.
pub fn generate_noisy(random: &mut Random) -> Robot {
    let (half_width, noise) = ((0.18, 0.35), (0.025, 0.045));
    let style =
        Style { stage_size: (4, 7), half_width, noise, idle_share: 0.5, one_sided_share: 0.6, ..PLAIN };
    generate_mission(&style, random)
}

/// Stages in which nearly every value has two close bounds.
pub fn generate_tight(random: &mut Random) -> Robot {
    let (half_width, noise) = ((0.1, 0.22), (0.005, 0.02));
    let style =
        Style { stage_size: (3, 5), half_width, noise, idle_share: 0.1, one_sided_share: 0.2, ..PLAIN };
    generate_mission(&style, random)
}
