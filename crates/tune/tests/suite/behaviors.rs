//! Missions whose trials report their behaviors.

use retrim_tune::BehaviorStatus::{Failure, Running, Success};
use retrim_tune::*;

use crate::support::{fly, unit_space};

const STAGE_SIZE: usize = 3;

fn build_problem(stage_count: usize) -> Problem {
    let build_stage = |stage: usize| Behavior {
        name: format!("stage_{stage}"),
        parent: None,
        parameters: (stage * STAGE_SIZE..(stage + 1) * STAGE_SIZE).collect(),
    };
    let behaviors = (0..stage_count).map(build_stage).collect();
    Problem { behaviors, ..Problem::new(unit_space(&vec![0.5; stage_count * STAGE_SIZE]), 1) }
}

/// Each fault is a stage, and a parameter that must be above 0.62 for it to pass.
fn run_mission(stage_count: usize, faults: &[(usize, usize)], setting: &[f64]) -> Observation {
    let failing = faults.iter().find(|&&(_, index)| setting[index] < 0.62).map(|&(stage, _)| stage);
    let passed = (0..failing.unwrap_or(stage_count)).map(|stage| (stage, Success));
    let behaviors = passed.chain(failing.map(|stage| (stage, Failure))).collect();
    Observation { behaviors, ..if failing.is_some() { Ending::Failure } else { Ending::Success }.into() }
}

fn tune_mission(problem: Problem, faults: &[(usize, usize)], trial_count: usize) -> (Advisor, History) {
    let stage_count = problem.behaviors.len();
    let (mut advisor, mut history) = (Advisor::new(problem, &Method::Auto), History::default());
    fly(&mut advisor, &mut history, trial_count, |next| {
        run_mission(stage_count, faults, &next.trial.setting)
    });
    (advisor, history)
}

#[test]
fn two_faults_are_fixed_and_unread_values_stay_at_their_start() {
    let faults = [(1, 4), (6, 20)];
    let (mut advisor, history) = tune_mission(build_problem(10), &faults, 12);
    assert!(run_mission(10, &faults, &advisor.recommend(&history)).succeeded());
    let mut reached_count = 0;
    for (trial, result) in history.done() {
        assert!(trial.setting[reached_count * STAGE_SIZE..].iter().all(|&value| value == 0.5), "{trial:?}");
        reached_count = reached_count.max(result.behaviors.len());
    }
}

#[test]
fn suspects_are_the_failing_behavior_and_then_those_before_it() {
    let (mut advisor, history) = tune_mission(build_problem(6), &[(2, 6)], 1);
    let suspects: Vec<usize> =
        advisor.assess(&history, false).suspects.iter().map(|suspect| suspect.parameter).collect();
    assert!(suspects[..3].iter().all(|index| (6..9).contains(index)), "{suspects:?}");
    assert!(suspects[3..].iter().all(|&index| index < 6), "{suspects:?}");
}

#[test]
fn wrong_used_by_still_reaches_success() {
    // The first stage needs a value that is declared for the last one, which it blocks.
    let faults = [(0, 7)];
    let (mut advisor, history) = tune_mission(build_problem(3), &faults, 22);
    assert!(run_mission(3, &faults, &advisor.recommend(&history)).succeeded());
}

#[test]
fn control_loop_gets_the_proposals_of_a_study_without_behaviors() {
    let [with_behaviors, without] = [true, false].map(|has_behaviors| {
        let (mut advisor, mut history) = (Advisor::new(build_problem(2), &Method::Auto), History::default());
        let behaviors = if has_behaviors { vec![(0, Running), (1, Running)] } else { Vec::new() };
        fly(&mut advisor, &mut history, 4, |_| Observation {
            behaviors: behaviors.clone(),
            ..Ending::Crash.into()
        });
        history.trials().iter().map(|trial| trial.setting.clone()).collect::<Vec<_>>()
    });
    assert_eq!(with_behaviors, without);
}

#[test]
fn failure_that_the_mission_got_past_is_not_the_location() {
    // A sequence of a fallback with two children, an action and a recovery.
    let parents = [None, Some(0), Some(1), Some(1), Some(0), Some(0)];
    let behaviors = parents.map(|parent| Behavior { parent, ..Behavior::default() });
    for (report, expected, is_final) in [
        (vec![(2, Failure), (3, Success), (1, Success), (4, Failure), (0, Failure)], vec![4], true),
        (vec![(0, Failure), (1, Failure), (2, Failure), (3, Failure)], vec![2, 3], true),
        (vec![(2, Failure), (1, Success), (0, Running)], vec![], false),
        (vec![(2, Failure), (3, Success), (1, Running), (0, Running)], vec![], false),
        (vec![(4, Failure), (5, Success), (0, Failure)], vec![4], false),
    ] {
        assert_eq!(
            FailureLocation::find(&behaviors, &report),
            FailureLocation { behaviors: expected, is_final }
        );
    }
}

#[test]
fn undeclared_behavior_has_no_position_in_the_order() {
    let mut problem = build_problem(3);
    problem.behaviors.push(Behavior { name: "undeclared".into(), ..Behavior::default() });
    let mut history = History::default();
    let index = history.push(Trial::of(problem.space.start()));
    history.tell(index, State::Done(Observation { behaviors: vec![(3, Failure)], ..Ending::Failure.into() }));
    let suspects = Advisor::new(problem, &Method::Auto).assess(&history, false).suspects;
    assert_eq!(suspects.len(), 9, "{suspects:?}");
}

#[test]
fn report_of_successes_alone_makes_the_next_behavior_a_suspect() {
    let (problem, mut history) = (build_problem(4), History::default());
    let index = history.push(Trial::of(problem.space.start()));
    let behaviors = vec![(0, Success), (1, Success)];
    history.tell(index, State::Done(Observation { behaviors, ..Ending::Failure.into() }));
    let suspects = Advisor::new(problem, &Method::Auto).assess(&history, false).suspects;
    let stages: Vec<usize> = suspects.iter().map(|suspect| suspect.parameter / STAGE_SIZE).collect();
    assert!(stages.contains(&2) && !stages.contains(&3), "{suspects:?}");
}
