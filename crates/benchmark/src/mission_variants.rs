//! Variants of the staged missions: what the tuner is told of their behaviors.

use retrim_math::Random;
use retrim_tune::Space;

use crate::robots::Robot;
use crate::task::Task;

/// Under a wrong `used_by`, each value is assigned to a random behavior with this probability.
const MISASSIGNED_SHARE: f64 = 0.33;

/// Trials report only their outcome.
pub fn remove_behaviors(task: &mut Task, _: &mut Random) {
    task.problem.behaviors.clear();
    task.robot = task.robot.clone().map_results(|result, _| result.behaviors.clear());
}

/// Only the faulty values and their neighbours are tuned, and trials report only their outcome.
pub fn pick_values(task: &mut Task, random: &mut Random) {
    remove_behaviors(task, random);
    let robot = task.robot.clone();
    let space = Space::new(robot.picked.iter().map(|&index| robot.space.parameters[index].clone()).collect());
    task.problem.space = space.clone();
    task.robot = Robot::batched(space, Vec::new(), move |values, fault_level, seeds| {
        let mut setting = robot.space.start();
        robot.picked.iter().zip(values).for_each(|(&index, &value)| setting[index] = value);
        robot.run_trials(&setting, fault_level, seeds)
    });
}

/// A failed trial names only the behavior that it failed in, as with `tell --failed-in`.
pub fn report_failure_only(task: &mut Task, _: &mut Random) {
    task.robot = task.robot.clone().map_results(|result, _| {
        result.behaviors = result.behaviors.pop().filter(|_| !result.succeeded()).into_iter().collect();
    });
}

/// No parameter has a `used_by`.
pub fn remove_used_by(task: &mut Task, _: &mut Random) {
    task.problem.behaviors.iter_mut().for_each(|behavior| behavior.parameters.clear());
}

fn reassign_values(task: &mut Task, share: f64, random: &mut Random) {
    let behaviors = &mut task.problem.behaviors;
    for index in 0..task.problem.space.parameters.len() {
        if random.chance(share) {
            behaviors.iter_mut().for_each(|behavior| behavior.parameters.retain(|&other| other != index));
            let owner = random.below(behaviors.len());
            behaviors[owner].parameters.push(index);
        }
    }
}

/// A third of the values have a random `used_by`.
pub fn corrupt_some_used_by(task: &mut Task, random: &mut Random) {
    reassign_values(task, MISASSIGNED_SHARE, random);
}

/// Every value has a random `used_by`.
pub fn corrupt_all_used_by(task: &mut Task, random: &mut Random) {
    reassign_values(task, 1.0, random);
}
