//! Properties of the recommendation rule on fixed histories.

use retrim_math::Random;
use retrim_tune::*;

use crate::support::*;

fn push_result(history: &mut History, setting: &[f64], ending: Ending, score: Option<f64>) {
    history
        .push(Trial { state: State::Done(with_score(ending.into(), score)), ..Trial::of(setting.to_vec()) });
}

fn build_advisor(goal: Option<Direction>, seed: u64) -> Advisor {
    Advisor::new(scored(Problem::new(unit_space(&[0.3, 0.5]), seed), goal), &Method::Auto)
}

#[test]
fn without_a_success_the_recommendation_is_the_start() {
    for seed in 0..3 {
        let (mut advisor, mut history) = (build_advisor(None, seed), History::default());
        for _ in 0..12 {
            fly(&mut advisor, &mut history, 1, |next| flip(0.0, next.seed));
            assert_eq!(advisor.recommend(&history), [0.3, 0.5]);
        }
    }
}

#[test]
fn each_failure_of_a_setting_lowers_its_estimate() {
    for goal in [None, Some(Direction::Min)] {
        let (mut advisor, mut history) = (build_advisor(goal, 0), History::default());
        for step in 0..12 {
            push_result(
                &mut history,
                &[0.3 + 0.02 * f64::from(step), 0.5],
                Ending::Success,
                Some(5.0 - 0.1 * f64::from(step)),
            );
        }
        let estimates = (0..6).map(|_| {
            let estimate = advisor.predict(&history, &[vec![0.5, 0.5]])[0].estimate;
            push_result(&mut history, &[0.5, 0.5], Ending::Crash, Some(1.0));
            estimate
        });
        let estimates: Vec<f64> = estimates.collect();
        assert!(estimates.is_sorted_by(|a, b| a > b) && estimates[5] < 0.6, "{estimates:?}");
        assert_ne!(advisor.recommend(&history), [0.5, 0.5]);
    }
}

#[test]
fn a_goal_that_reaches_a_flat_floor_is_recommended_there() {
    let compute_cost =
        |setting: &[f64]| (5.0 * ((setting[0] - 0.7).powi(2) + (setting[1] - 0.35).powi(2)) - 0.3).max(0.0);
    for seed in 0..3 {
        let (mut advisor, mut history) = (build_advisor(Some(Direction::Min), seed), History::default());
        fly(&mut advisor, &mut history, 16, |next| {
            with_score(Ending::Success.into(), Some(compute_cost(&next.trial.setting)))
        });
        let best = advisor.assess(&history, false);
        assert_eq!(compute_cost(&best.setting), 0.0, "{best:?}");
        let Estimate { value, start } = best.measurements[0].unwrap();
        assert!(
            (start.estimate - 0.6125).abs() < 0.03 && value.low == 0.0 && value.estimate < 0.005,
            "{best:?}"
        );
    }
}

#[test]
fn a_long_run_on_a_floor_does_not_turn_the_start_into_noise() {
    let (mut random, mut history) = (Random::new(0), History::default());
    push_result(&mut history, &[0.3, 0.5], Ending::Success, Some(0.31));
    push_result(&mut history, &[0.3, 0.5], Ending::Success, Some(0.47));
    for _ in 0..30 {
        let setting = [random.between(0.45, 1.0), random.uniform()];
        push_result(&mut history, &setting, Ending::Success, Some(0.0));
    }
    for seed in 0..4 {
        let best = build_advisor(Some(Direction::Min), seed).assess(&history, false);
        assert!(best.setting[0] > 0.4 && best.measurements[0].unwrap().start.estimate > 0.25, "{best:?}");
    }
}

#[test]
fn an_outlier_at_the_start_is_replicated_once_and_is_no_gain() {
    let (mut advisor, mut history) = (build_advisor(Some(Direction::Min), 0), History::default());
    let mut reasons = Vec::new();
    fly(&mut advisor, &mut history, 20, |next| {
        reasons.push(next.reason);
        let factor = if next.reason == Reason::Start { 20.0 } else { 1.0 };
        with_score(Ending::Success.into(), Some(factor * (0.1 * Random::new(next.seed).normal()).exp()))
    });
    assert_eq!(reasons.iter().filter(|reason| **reason == Reason::Replicate).count(), 1, "{reasons:?}");
    assert_eq!(advisor.recommend(&history), [0.3, 0.5]);
}

#[test]
fn a_start_that_crashed_is_not_replicated() {
    let (mut advisor, mut history) = (build_advisor(Some(Direction::Min), 0), History::default());
    push_result(&mut history, &[0.3, 0.5], Ending::Crash, Some(9.0));
    for step in 1..6 {
        push_result(
            &mut history,
            &[0.3 + 0.1 * f64::from(step), 0.5],
            Ending::Success,
            Some(6.5 - f64::from(step)),
        );
    }
    assert_ne!(advisor.recommend(&history), [0.3, 0.5]);
    assert_ne!(advisor.next(&history).trial.setting, [0.3, 0.5]);
}

#[test]
fn a_lone_large_improvement_on_a_repeatable_robot_is_no_outlier() {
    let (mut random, mut history) = (Random::new(0), History::default());
    push_result(&mut history, &[0.3, 0.5], Ending::Success, Some(35.0));
    for _ in 0..10 {
        let setting = [random.between(0.1, 0.5), random.between(0.3, 0.7)];
        push_result(&mut history, &setting, Ending::Success, Some(36.5 - 5.0 * setting[0]));
    }
    push_result(&mut history, &[0.8, 0.2], Ending::Success, Some(22.0));
    let best = build_advisor(Some(Direction::Min), 0).assess(&history, true);
    assert_eq!(best.setting, [0.8, 0.2]);
    assert!(best.measurements[0].unwrap().value.high < 27.0, "{best:?}");
}

#[test]
fn a_certifying_trial_runs_the_reported_recommendation() {
    let (mut advisor, mut history) = (build_advisor(None, 1), History::default());
    let mut certifying_count = 0;
    for _ in 0..30 {
        let recommended = advisor.assess(&history, false).setting;
        fly(&mut advisor, &mut history, 1, |next| {
            certifying_count += usize::from(next.reason == Reason::Certify);
            assert!(next.reason != Reason::Certify || next.trial.setting == recommended);
            flip(f64::from(next.trial.setting[0] > 0.45), next.seed)
        });
    }
    assert!(certifying_count > 5);
}

#[test]
fn a_trial_past_a_limit_is_no_anchor_for_max_step() {
    let mut problem = Problem::new(unit_space(&[0.2]), 0);
    problem.space.parameters[0].max_step = Some(0.1);
    problem.measurements.push(Measurement { max: Some(0.25), ..Measurement::named("overshoot") });
    let mut history = History::default();
    push_result(&mut history, &[0.2], Ending::Success, Some(0.1));
    push_result(&mut history, &[0.3], Ending::Failure, Some(5.0));
    assert_eq!(Limits::from_problem(&problem, &history).enforce(&[0.9]), [0.3]);
}
