//! The optimum of a loop whose trials are slow to simulate, by the (1+1)-CMA-ES with active constraint handling
//! of Arnold and Hansen (2012). Only a candidate that lowers the cost has its limits and margins checked in full.

use retrim_math::Random;
use retrim_tune::{Loops, Setting};

use crate::loop_task::{EVALUATION_COUNT, LoopRobot, get_evaluation_seed};

/// The number of random settings, and of steps of the strategy, for each parameter.
const DRAWS_PER_PARAMETER: usize = 12;
const STEPS_PER_PARAMETER: usize = 70;
/// The first step size, as a share of each range.
const INITIAL_STEP_SIZE: f64 = 0.06;
const TARGET_SUCCESS_RATE: f64 = 2.0 / 11.0;

#[derive(Clone, Copy)]
enum Rejection {
    BreaksLimit,
    LacksMargin,
    CostsMore,
}

/// The log cost in the first evaluation trial, if that is below `threshold` and the setting is feasible.
fn check_setting(robot: &LoopRobot, setting: &[f64], threshold: f64) -> Result<f64, Rejection> {
    let run_trial = |index| robot.run_trial(setting, get_evaluation_seed(index), &Loops::default());
    let first = run_trial(0);
    let cost = robot.compute_log_cost(&first).filter(|_| first.succeeded()).ok_or(Rejection::BreaksLimit)?;
    match () {
        () if cost >= threshold => Err(Rejection::CostsMore),
        () if !robot.loops.declared.iter().all(|own| robot.has_margin(own, setting)) => {
            Err(Rejection::LacksMargin)
        }
        () if !(1..EVALUATION_COUNT).all(|index| run_trial(index).succeeded()) => Err(Rejection::BreaksLimit),
        () => Ok(cost),
    }
}

fn compute_dot_product(first: &[f64], second: &[f64]) -> f64 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

/// Replaces the factor A of the covariance by `scale` A + `weight` (A w) wᵀ / |w|².
fn update_factor(factor: &mut [Vec<f64>], scale: f64, weight: f64, direction: &[f64]) {
    let squared_norm = compute_dot_product(direction, direction).max(f64::MIN_POSITIVE);
    for row in factor {
        let projection = weight * compute_dot_product(row, direction) / squared_norm;
        row.iter_mut().zip(direction).for_each(|(entry, along)| *entry = scale * *entry + projection * along);
    }
}

fn blend_path(path: &mut [f64], retention: f64, weight: f64, step: &[f64]) {
    path.iter_mut().zip(step).for_each(|(entry, along)| *entry = retention * *entry + weight * along);
}

/// The best feasible setting that is found from the start, `guesses` and random settings, and its mean log cost.
pub fn refine_optimum(
    robot: &LoopRobot,
    guesses: Vec<Setting>,
    random: &mut Random,
) -> Option<(Setting, f64)> {
    let (space, size) = (&robot.space, robot.space.parameters.len());
    let mut points: Vec<Vec<f64>> =
        guesses.iter().chain([&space.start()]).map(|setting| space.to_unit(setting)).collect();
    let mut best: Option<(Vec<f64>, f64)> = None;
    for index in 0..100 * size {
        // Half of the draws lie near a given point, since few settings in a large range are feasible.
        let center = (index % 2 == 0).then(|| points[random.below(guesses.len() + 1)].clone());
        let draw = |axis: usize| {
            center.as_ref().map_or(random.uniform(), |center| center[axis] + 0.1 * random.normal())
        };
        points.push((0..size).map(draw).map(|unit| unit.clamp(0.0, 1.0)).collect());
        let threshold = best.as_ref().map_or(f64::MAX, |(_, cost)| *cost);
        best = check_setting(robot, &space.at_unit(&points[index]), threshold)
            .ok()
            .map(|cost| (points[index].clone(), cost))
            .or(best);
        if index >= DRAWS_PER_PARAMETER * size && best.is_some() {
            break;
        }
    }
    let ((mut point, mut cost), dimension) = (best?, size as f64);
    let mut factor: Vec<Vec<f64>> =
        (0..size).map(|row| (0..size).map(|column| f64::from(row == column)).collect()).collect();
    let (mut step_size, mut success_rate) = (INITIAL_STEP_SIZE, TARGET_SUCCESS_RATE);
    // The paths are kept in the coordinates of the normal draws, which saves inverting the factor.
    let (mut search_path, mut constraint_paths) = (vec![0.0; size], [vec![0.0; size], vec![0.0; size]]);
    let (path_rate, covariance_rate) = (2.0 / (dimension + 2.0), 2.0 / (dimension * dimension + 6.0));
    for step in 0..STEPS_PER_PARAMETER * size * if guesses.is_empty() { 2 } else { 1 } {
        // A gain that is far too small has no effect, so no local step leaves that plateau.
        if step % 4 == 0 {
            let mut candidate = point.clone();
            candidate[step / 4 % size] = random.uniform();
            if let Ok(lower_cost) = check_setting(robot, &space.at_unit(&candidate), cost) {
                (point, cost, step_size) = (candidate, lower_cost, step_size.max(INITIAL_STEP_SIZE / 2.0));
            }
        }
        let draw: Vec<f64> = (0..size).map(|_| random.normal()).collect();
        let mutate = |(unit, row): (&f64, &Vec<f64>)| {
            (unit + step_size * compute_dot_product(row, &draw)).clamp(0.0, 1.0)
        };
        let candidate: Vec<f64> = point.iter().zip(&factor).map(mutate).collect();
        let result = check_setting(robot, &space.at_unit(&candidate), cost);
        if let Err(violated @ (Rejection::BreaksLimit | Rejection::LacksMargin)) = result {
            let path = &mut constraint_paths[violated as usize];
            blend_path(path, 1.0 - path_rate / 2.0, path_rate / 2.0, &draw);
            update_factor(&mut factor, 1.0, -0.3 / (dimension + 2.0), path);
            continue;
        }
        success_rate += (f64::from(result.is_ok()) - success_rate) / 12.0;
        step_size *= libm::exp(
            (success_rate - TARGET_SUCCESS_RATE) / (1.0 - TARGET_SUCCESS_RATE) / (1.0 + dimension / 2.0),
        );
        if let Ok(lower_cost) = result {
            (point, cost) = (candidate, lower_cost);
            blend_path(&mut search_path, 1.0 - path_rate, (path_rate * (2.0 - path_rate)).sqrt(), &draw);
            let scale = (1.0 - covariance_rate).sqrt();
            let stretch = 1.0
                + covariance_rate * compute_dot_product(&search_path, &search_path) / (1.0 - covariance_rate);
            update_factor(&mut factor, scale, scale * (stretch.sqrt() - 1.0), &search_path);
        }
    }
    let setting = space.at_unit(&point);
    robot.estimate_log_cost(&setting).map(|log_cost| (setting, log_cost))
}
