//! Repair by what trials measure, with declarations that are right, wrong or absent.

use retrim_math::Random;
use retrim_tune::auto::{Knowledge, PastTrial, Prior};
use retrim_tune::*;

use crate::support::*;

/// A gripper with four parameters, whose two misses follow the first two.
fn build_gripper_problem() -> Problem {
    let declare_miss = |name, index| Measurement {
        aim: Some((-1.0, 1.0)),
        follows: vec![index],
        ..Measurement::named(name)
    };
    let measurements =
        vec![declare_miss("miss_x", 0), declare_miss("miss_y", 1), Measurement::named("current")];
    Problem { measurements, ..Problem::new(unit_space(&[0.5; 4]), 0) }
}

/// `bias` displaces its camera along x, in half-widths of the aim.
fn run_gripper(setting: &[f64], bias: f64, seed: u64) -> Observation {
    let mut random = Random::new(seed);
    let misses = [bias + 20.0 * (setting[0] - 0.5), 20.0 * (setting[1] - 0.5)]
        .map(|miss| miss + 0.15 * random.normal());
    let ending = if misses.iter().all(|miss| miss.abs() < 1.2) { Ending::Success } else { Ending::Failure };
    Observation {
        behaviors: Vec::new(),
        captures: Vec::new(),
        ending,
        measurements: vec![Some(misses[0]), Some(misses[1]), Some(2.0 + 0.1 * random.normal())],
    }
}

/// An earlier study in which the start worked, with its measurements in this order.
fn build_good_runs(order: [usize; 3]) -> Vec<Prior> {
    let problem = build_gripper_problem();
    let build_trial = |seed| {
        let setting = problem.space.start();
        let mut result = run_gripper(&setting, 0.0, seed);
        result.measurements = order.map(|index| result.get(index)).into();
        PastTrial { setting, situation: 0, result, world: Vec::new() }
    };
    let names = order.map(|index| problem.measurements[index].name.clone()).into();
    vec![Prior {
        name: "before".into(),
        knowledge: Knowledge::of_trials(names, (0..8).map(build_trial)).unwrap(),
    }]
}

/// The findings after trials at these values of the first of two parameters, with the second scattered.
fn findings(
    measurement: Measurement,
    values: &[f64],
    reads: impl Fn(&[f64], f64) -> Option<f64>,
) -> Vec<Finding> {
    let problem = Problem { measurements: vec![measurement], ..Problem::new(unit_space(&[0.5, 0.5]), 0) };
    let (mut history, mut random) = (History::default(), Random::new(1));
    for &value in values {
        let setting = vec![value, random.uniform()];
        let result = with_score(Ending::Failure.into(), reads(&setting, random.normal()));
        history.push(Trial { state: State::Done(result), ..Trial::of(setting) });
    }
    Advisor::new(problem, &Method::Auto).assess(&history, false).findings
}

#[test]
fn a_linear_miss_is_repaired_by_its_followed_parameter_alone() {
    let (mut advisor, mut history) =
        (Advisor::new(build_gripper_problem(), &Method::Auto), History::default());
    fly(&mut advisor, &mut history, 5, |next| run_gripper(&next.trial.setting, 5.0, next.seed));
    let best = advisor.assess(&history, false);
    assert!((best.setting[0] - 0.25).abs() < 0.05 && best.setting[2..] == [0.5; 2], "{best:?}");
    assert!(best.importance[0] > 0.9, "{best:?}");
}

#[test]
fn runs_that_worked_supply_the_aims() {
    let mut problem = build_gripper_problem();
    problem
        .measurements
        .iter_mut()
        .for_each(|measurement| *measurement = Measurement::named(&measurement.name));
    let (mut advisor, mut history) =
        (Advisor::with_priors(problem, &Method::Auto, build_good_runs([0, 1, 2])), History::default());
    fly(&mut advisor, &mut history, 10, |next| run_gripper(&next.trial.setting, 5.0, next.seed));
    assert!(run_gripper(&advisor.recommend(&history), 5.0, 0).succeeded());
}

#[test]
fn under_drift_a_growing_bias_is_noticed_and_followed() {
    let problem = Problem { drift: true, ..build_gripper_problem() };
    let (mut advisor, mut history) = (Advisor::new(problem, &Method::Auto), History::default());
    for index in 0..60 {
        fly(&mut advisor, &mut history, 1, |next| {
            run_gripper(&next.trial.setting, f64::from(index) / 15.0, next.seed)
        });
    }
    // The start would fail from trial 18 on.
    assert!(history.done().filter(|(_, result)| !result.succeeded()).count() < 10);
    let findings = advisor.assess(&history, false).findings;
    assert!(
        findings.iter().any(|finding| matches!(finding, Finding::Moved { measurement: 0, .. })),
        "{findings:?}"
    );
}

#[test]
fn under_drift_a_jump_of_a_measurement_is_a_change_of_world() {
    let problem = Problem { drift: true, ..build_gripper_problem() };
    let (mut advisor, mut history) = (Advisor::new(problem, &Method::Auto), History::default());
    fly(&mut advisor, &mut history, 20, |next| run_gripper(&next.trial.setting, 0.0, next.seed));
    assert_eq!(advisor.assess(&history, false).changes, []);
    fly(&mut advisor, &mut history, 10, |next| run_gripper(&next.trial.setting, 4.0, next.seed));
    let best = advisor.assess(&history, false);
    assert!(matches!(best.changes[..], [Change { since: 21, .. }]), "{best:?}");
    assert!(
        (best.measurements[0].unwrap().start.estimate - 4.0).abs() < 1.0 && best.importance[0] > 0.9,
        "{best:?}"
    );
}

#[test]
fn a_declared_measurement_that_is_never_told_is_pointed_out() {
    let score = Measurement { goal: Some(Direction::Min), ..Measurement::named("score") };
    assert_eq!(
        findings(score.clone(), &[0.1, 0.5, 0.9], |_, _| None),
        [Finding::NeverTold { measurement: 0 }]
    );
    assert_eq!(findings(score, &[0.1, 0.5, 0.9], |setting, _| Some(setting[0])), []);
}

#[test]
fn a_value_that_does_not_reach_the_robot_is_pointed_out() {
    let miss = Measurement { aim: Some((-0.1, 0.1)), follows: vec![0], ..Measurement::named("miss") };
    let values: Vec<f64> = (0..16).map(|step| f64::from(step) / 15.0).collect();
    let found = |reads: fn(&[f64]) -> f64| {
        findings(miss.clone(), &values, |at, noise| Some(reads(at) + 0.03 * noise))
    };
    assert_eq!(found(|_| 1.0), [Finding::NoEffect { parameters: vec![0, 1], measurement: None }]);
    assert_eq!(found(|at| 1.0 + at[1]), [Finding::NoEffect { parameters: vec![0], measurement: Some(0) }]);
    assert_eq!(found(|at| 1.0 + at[0]), []);
}

#[test]
fn past_measurements_are_matched_by_name() {
    let collect_trials = |order| {
        let mut advisor =
            Advisor::with_priors(build_gripper_problem(), &Method::Auto, build_good_runs(order));
        let mut history = History::default();
        fly(&mut advisor, &mut history, 4, |next| run_gripper(&next.trial.setting, 5.0, next.seed));
        history.trials().to_vec()
    };
    assert_eq!(collect_trials([0, 1, 2]), collect_trials([2, 0, 1]));
}
