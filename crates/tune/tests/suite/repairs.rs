//! The answer that an engineer would ship: few changes, the true culprit, and the limit to widen.

use retrim_math::Random;
use retrim_tune::*;

use crate::robots::Robot;
use crate::support::*;

/// Over so many robots: the mean success at 40 trials, and the mean number of needless changes. Then, among
/// those repaired, the shares with a true culprit named, with a false one named, and with a value on a limit.
fn repairs(robots: u64) -> [f64; 5] {
    let (mut sums, mut repaired) = ([0.0; 5], 0.0);
    for number in 0..robots {
        let (robot, mut history) = (Robot::numbered(number), History::default());
        let mut advisor = Advisor::new(Problem::new(robot.space.clone(), number), &Method::Auto);
        fly(&mut advisor, &mut history, 40, |next| robot.fly(&next.trial.setting, next.seed));
        let Assessment { setting, importance, .. } = advisor.assess(&history, false);
        let (start, rate) = (robot.space.start(), robot.rate(&setting));
        let changed = (0..start.len()).filter(|&index| setting[index] != start[index]);
        let mut starts = history.done().filter(|(trial, _)| trial.setting == start);
        if starts.clone().all(|(_, result)| !result.succeeded()) {
            assert!(
                starts.all(|(trial, _)| trial.tag != Some(Tag::PUT_BACK)),
                "it went back to a failing start"
            );
        }
        sums[0] += rate;
        sums[1] += changed.clone().count() as f64 - robot.needed as f64;
        if rate > 0.8 {
            let hurts = |index: usize| {
                let mut back = setting.clone();
                back[index] = start[index];
                robot.rate(&back) < rate - 0.05
            };
            let named = (0..start.len()).filter(|&index| importance[index] >= 0.9);
            let units = robot.space.to_unit(&setting);
            sums[2] += f64::from(named.clone().any(hurts));
            sums[3] += f64::from(!named.clone().all(hurts));
            sums[4] += f64::from(changed.clone().any(|index| [0.0, 1.0].contains(&units[index])));
            repaired += 1.0;
        }
    }
    std::array::from_fn(|at| sums[at] / if at < 2 { robots as f64 } else { repaired })
}

#[test]
#[ignore = "statistical; runs with the benchmark"]
fn a_repair_changes_little_and_names_its_culprit() {
    let figures @ [success, needless, named, wrong, on_limit] = repairs(sample(24));
    println!("{figures:.3?}");
    assert!(
        success > 0.85 && needless <= 1.0 && named >= 0.8 && wrong <= 0.1 && on_limit <= 0.15,
        "{figures:?}"
    );
}

/// The limits that each of eight studies is told to widen.
fn advice(
    goal: Option<Direction>,
    trials: usize,
    robot: impl Fn(f64, u64) -> Observation,
) -> Vec<Vec<Widen>> {
    let study = |seed| {
        let measurements = vec![Measurement { goal, ..Measurement::named(Measurement::SCORE) }];
        let problem = Problem { measurements, ..Problem::new(unit_space(&[0.5, 0.5]), seed) };
        let (mut advisor, mut history) = (Advisor::new(problem, &Method::Auto), History::default());
        fly(&mut advisor, &mut history, trials, |next| robot(next.trial.setting[0], next.seed));
        advisor.assess(&history, false).widen
    };
    (0..8).map(study).collect()
}

#[test]
#[ignore = "statistical; runs with the benchmark"]
fn it_names_the_limit_that_cuts_off_the_peak_and_no_other() {
    let count = |advice: Vec<Vec<Widen>>, side| {
        advice.iter().filter(|it| **it == [Widen { parameter: 0, side }]).count()
    };
    let around =
        |centre: f64, height: f64| move |x: f64, seed| flip(height * peak(&[x], &[centre], 0.2), seed);
    let named = count(advice(None, 70, around(-0.22, 1.0)), Side::Low);
    println!("{named} of 8");
    assert!(named >= 5, "{named}");
    assert!(advice(None, 45, around(0.7, 0.6)).iter().all(Vec::is_empty));
    assert!(advice(None, 30, |_, _| Ending::Failure.into()).iter().all(Vec::is_empty));

    let timed = |quickest: f64| {
        move |x: f64, seed| {
            let seconds = 5.0 + 10.0 * (x - quickest).powi(2) + 0.02 * Random::new(seed).normal();
            Observation { measurements: vec![Some(seconds)], ..Ending::Success.into() }
        }
    };
    assert!(count(advice(Some(Direction::Min), 20, timed(1.4)), Side::High) >= 6);
    assert!(advice(Some(Direction::Min), 20, timed(0.7)).iter().all(Vec::is_empty));
}

#[test]
fn a_long_log_of_many_parameters_still_shows_the_few_that_matter() {
    let is_inside = |setting: &[f64]| (setting[0] - 0.8).abs() < 0.25 && (setting[1] - 0.2).abs() < 0.25;
    let (mut random, mut history) = (Random::new(0), History::default());
    for _ in 0..700 {
        let setting: Setting = (0..48).map(|_| random.uniform()).collect();
        let state = State::Done(flip(0.95 * f64::from(is_inside(&setting)), random.below(1 << 30) as u64));
        history.push(Trial { state, ..Trial::of(setting) });
    }
    let best = Advisor::new(Problem::new(unit_space(&[0.5; 48]), 0), &Method::Auto).assess(&history, false);
    let named: Vec<usize> = (0..48).filter(|&index| best.importance[index] >= 0.9).collect();
    assert!(is_inside(&best.setting) && named == [0, 1], "{best:?}");
    assert!(best.success.low < 0.95 && 0.95 < best.success.high, "{best:?}");
}

#[test]
#[ignore = "statistical; runs with the benchmark"]
fn a_long_log_shows_a_soft_peak_that_few_trials_find() {
    let rate = |setting: &[f64]| peak(setting, &[0.8, 0.55, 0.15, 0.8], 0.2);
    let rates = (0..3).map(|seed| {
        let (mut random, mut history) = (Random::new(seed), History::default());
        for _ in 0..1100 {
            let setting: Setting = (0..64).map(|_| random.uniform()).collect();
            let state = State::Done(flip(rate(&setting), random.below(1 << 30) as u64));
            history.push(Trial { state, ..Trial::of(setting) });
        }
        let problem = Problem::new(unit_space(&[0.5; 64]), seed);
        rate(&Advisor::new(problem, &Method::Auto).assess(&history, false).setting)
    });
    let rates: Vec<f64> = rates.collect();
    assert!(rate(&[0.5; 4]) < 0.03 && rates.iter().all(|&rate| rate > 0.6), "{rates:?}");
}

#[test]
fn a_long_study_keeps_its_narrow_peak_when_it_is_fitted_afresh() {
    let rate = |setting: &[f64]| peak(setting, &[0.66, 0.38, 0.6], 0.08);
    let problem = Problem::new(unit_space(&[0.5; 14]), 0);
    let (mut advisor, mut history) = (Advisor::new(problem, &Method::Auto), History::default());
    // Finding so narrow a peak is mostly luck, so one trial has already landed on its flank.
    let mut flank = vec![0.5; 14];
    flank[..3].copy_from_slice(&[0.62, 0.42, 0.58]);
    history.push(Trial { state: State::Done(Ending::Success.into()), ..Trial::of(flank) });
    let [before, after] = [254, 1].map(|trials| {
        fly(&mut advisor, &mut history, trials, |next| flip(rate(&next.trial.setting), next.seed));
        advisor.assess(&history, false)
    });
    assert!(rate(&before.setting) > 0.7 && rate(&after.setting) > rate(&before.setting) - 0.05, "{after:?}");
    assert!((after.success.estimate - before.success.estimate).abs() < 0.08, "{before:?} {after:?}");
}
