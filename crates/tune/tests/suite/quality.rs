//! Goals: what they gain, and what is claimed when there is nothing to gain.

use retrim_math::Random;
use retrim_tune::*;

use crate::support::*;

/// An advisor with a score to lower, and these scores at settings of one parameter.
fn told(scores: impl Iterator<Item = (f64, f64)>) -> (Advisor, History) {
    let mut history = History::default();
    for (value, score) in scores {
        let state = State::Done(with_score(Ending::Success.into(), Some(score)));
        history.push(Trial { state, ..Trial::of(vec![value]) });
    }
    (Advisor::new(scored(Problem::new(unit_space(&[0.5]), 0), Some(Direction::Min)), &Method::Auto), history)
}

#[test]
fn the_mean_counts_outliers_and_they_do_not_hide_the_slope() {
    let mut random = Random::new(0);
    let score = |step: u32| {
        let value = random.uniform();
        (value, if step % 10 == 3 { 1000.0 } else { 10.0 + 4.0 * value + 0.3 * random.normal() })
    };
    let (mut advisor, history) = told((0..60).map(score));
    let best = advisor.assess(&history, false);
    let mean = best.measurements[0].unwrap().start;
    assert!(best.setting[0] < 0.2 && mean.low < 110.0 && 110.0 < mean.high && mean.low > 20.0, "{best:?}");
}

#[test]
fn a_long_history_does_not_bias_the_mean() {
    let mut random = Random::new(0);
    let (mut advisor, history) = told((0..500).map(|_| (0.5, 10.0 + random.normal())));
    let mean = advisor.predict_measurement(&history, 0, &[vec![0.5]]).unwrap()[0];
    assert!((mean.estimate - 10.0).abs() < 0.25 && mean.high - mean.low < 0.6, "{mean:?}");
}

#[test]
fn noise_is_learnt_separately_where_it_differs() {
    let mut random = Random::new(0);
    let draw_score = |step: u32| match step % 2 {
        0 => (0.2, 10.0 * (0.03 * random.normal()).exp()),
        _ => (0.8, 40.0 * (0.3 * random.normal()).exp()),
    };
    let (mut advisor, history) = told((0..40).map(draw_score));
    let means = advisor.predict_measurement(&history, 0, &[vec![0.2], vec![0.8]]).unwrap();
    let [quiet, noisy] = [0, 1].map(|index| (means[index].high - means[index].low) / means[index].estimate);
    assert!(3.0 * quiet < noisy, "{means:?}");
}

#[test]
fn weights_choose_a_point_of_the_trade_off() {
    let best = |weight| {
        let goal =
            |name, weight| Measurement { goal: Some(Direction::Min), weight, ..Measurement::named(name) };
        let measurements = vec![goal("time", weight), goal("energy", 1.0)];
        let problem = Problem { measurements, ..Problem::new(unit_space(&[0.5, 0.2]), 0) };
        let (mut advisor, mut history) = (Advisor::new(problem, &Method::Auto), History::default());
        fly(&mut advisor, &mut history, 20, |next| {
            let (speed, waste) = (next.trial.setting[0], 3.0 * (next.trial.setting[1] - 0.6).powi(2));
            let logs = [4.0 * (speed - 0.8).powi(2) + waste, 4.0 * (speed - 0.2).powi(2) + 7.0];
            Observation { measurements: logs.map(|log| Some(log.exp())).into(), ..Ending::Success.into() }
        });
        advisor.assess(&history, false)
    };
    // The sum of the logarithms is least at a speed of (0.8 weight + 0.2) / (weight + 1).
    let (even, hasty) = (best(1.0), best(5.0));
    assert!(
        (even.setting[0] - 0.5).abs() < 0.08 && (hasty.setting[0] - 0.7).abs() < 0.08,
        "{even:?} {hasty:?}"
    );
    assert!(even.trade_off.len() >= 3 && even.trade_off.iter().any(|it| it.setting == even.setting));
    assert!(
        even.trade_off.is_sorted_by(|a, b| a.goals[0].1.estimate < b.goals[0].1.estimate
            && a.goals[1].1.estimate > b.goals[1].1.estimate)
    );
}

#[test]
fn while_every_trial_fails_a_score_is_followed_the_way_that_its_goal_says() {
    let centre = [0.85, 0.2];
    let distance = |setting: &[f64]| (setting[0] - centre[0]).hypot(setting[1] - centre[1]);
    let run = |seed| {
        let problem = scored(Problem::new(unit_space(&[0.4, 0.6]), seed), Some(Direction::Min));
        let (mut advisor, mut history) = (Advisor::new(problem, &Method::Auto), History::default());
        fly(&mut advisor, &mut history, 12, |next| {
            with_score(Ending::Failure.into(), Some(distance(&next.trial.setting)))
        });
        history.trials()[6..].iter().map(|trial| distance(&trial.setting)).sum::<f64>() / 6.0
    };
    let distances: Vec<f64> = (0..5).map(run).collect();
    assert!(distances.iter().all(|&mean| mean < distance(&[0.4, 0.6])), "{distances:?}");
}

#[test]
fn a_score_that_shows_a_timeout_does_not_make_a_poor_setting_look_sure() {
    let (mut random, mut history) = (Random::new(0), History::default());
    for trial in 0..40 {
        let result = match trial % 5 {
            1 | 3 => with_score(Ending::Success.into(), Some(12.0 * (0.3 * random.normal()).exp())),
            _ => with_score(Ending::Timeout.into(), Some(100.0)),
        };
        history.push(Trial { state: State::Done(result), ..Trial::of(vec![random.between(0.4, 0.6)]) });
    }
    let problem = scored(Problem::new(unit_space(&[0.5]), 0), Some(Direction::Min));
    let start = Advisor::new(problem, &Method::Auto).assess(&history, false).start_success;
    assert!(start.low < 0.4 && 0.4 < start.high && start.estimate < 0.55, "{start:?}");
}
