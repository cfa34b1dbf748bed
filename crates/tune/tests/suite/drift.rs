//! Following a world that changes.

use retrim_tune::*;

use crate::support::*;

const PEAKS: [[f64; 2]; 2] = [[0.3, 0.35], [0.65, 0.6]];

fn rate(setting: &[f64], world: usize) -> f64 {
    0.97 * (1.3 * peak(setting, &PEAKS[world], 0.16)).min(1.0)
}

fn advisor(seed: u64) -> Advisor {
    Advisor::new(Problem { drift: true, ..Problem::new(unit_space(&PEAKS[0]), seed) }, &Method::Auto)
}

fn live(advisor: &mut Advisor, history: &mut History, world: usize, trials: usize) {
    fly(advisor, history, trials, |next| flip(rate(&next.trial.setting, world), next.seed));
}

#[test]
#[ignore = "statistical; runs with the benchmark"]
fn it_notices_a_change_recovers_and_recalls_a_world_that_returns() {
    let mut good_lives = 0;
    for seed in 0..4 {
        let (mut advisor, mut history) = (advisor(seed), History::default());
        live(&mut advisor, &mut history, 0, 70);
        live(&mut advisor, &mut history, 1, 70);
        let recovered = rate(&advisor.recommend(&history), 1) > 0.8;
        live(&mut advisor, &mut history, 0, 15);
        let back = rate(&advisor.recommend(&history), 0) > 0.85;
        live(&mut advisor, &mut history, 0, 15);
        let seen = matches!(
            advisor.assess(&history, false).changes[..],
            [
                Change { since: 65..=75, noticed: ..=80, recalled: false },
                Change { since: 135..=145, recalled: true, .. }
            ]
        );
        good_lives += usize::from(recovered && back && seen);
        assert_eq!(advisor.should_stop(&history), None);
    }
    assert!(good_lives >= 3, "{good_lives}");
}

#[test]
fn in_a_steady_world_it_holds_still_in_bounded_memory() {
    let (mut advisor, mut history) = (advisor(9), History::default());
    live(&mut advisor, &mut history, 0, 500);
    let early = advisor.model().save().len();
    live(&mut advisor, &mut history, 0, 1000);
    assert!(advisor.assess(&history, false).changes.len() <= 3);
    assert!(history.trials().iter().map(|trial| rate(&trial.setting, 0)).sum::<f64>() / 1500.0 > 0.94);
    let moves = history.trials().windows(2).filter(|pair| pair[0].setting != pair[1].setting).count();
    assert!(moves < 150, "{moves}");
    assert!(advisor.model().save().len() < 8 * early);
}

#[test]
fn three_failures_after_a_clean_record_are_a_change_and_one_is_not() {
    let (mut advisor, mut history) = (advisor(0), History::default());
    let mut count_changes = |successes: &[bool]| {
        for &succeeded in successes {
            let ending = if succeeded { Ending::Success } else { Ending::Failure };
            history.push(Trial { state: State::Done(ending.into()), ..Trial::of(PEAKS[0].to_vec()) });
        }
        advisor.assess(&history, false).changes.len()
    };
    assert_eq!(count_changes(&[true; 50]), 0);
    assert_eq!(count_changes(&[false, true]), 0);
    assert_eq!(count_changes(&[false, true, false]), 1);
    assert_eq!(count_changes(&[true; 10]), 1);
}

#[test]
fn a_new_process_goes_on_alike_with_or_without_the_cache() {
    let (mut unbroken, mut history) = (advisor(5), History::default());
    live(&mut unbroken, &mut history, 0, 40);
    live(&mut unbroken, &mut history, 1, 30);
    let mut restored = advisor(5);
    restored.model().restore(&unbroken.model().save());
    history.tell(68, State::Void);
    let expected = advisor(5).next(&history);
    assert_eq!([unbroken.next(&history), restored.next(&history)], [expected.clone(), expected]);
}

#[test]
#[ignore = "statistical; runs with the benchmark"]
fn it_finds_that_a_good_world_is_back_when_its_failures_do_not_show_it() {
    // The second world's best setting works half the time in both.
    let poor = |setting: &[f64]| 0.5 * rate(setting, 1);
    let good = |setting: &[f64]| rate(setting, 0).max(poor(setting));
    let is_back = |seed: &u64| {
        let (mut advisor, mut history) = (advisor(*seed), History::default());
        fly(&mut advisor, &mut history, 50, |next| flip(good(&next.trial.setting), next.seed));
        fly(&mut advisor, &mut history, 80, |next| flip(poor(&next.trial.setting), next.seed));
        fly(&mut advisor, &mut history, 20, |next| flip(good(&next.trial.setting), next.seed));
        good(&advisor.recommend(&history)) > 0.85
    };
    let back_count = (0..8).filter(is_back).count();
    assert!(back_count >= 6, "{back_count} of 8");
}

#[test]
fn it_says_whether_it_holds_and_how_the_start_did_before_a_change() {
    let (mut advisor, mut history) = (advisor(1), History::default());
    live(&mut advisor, &mut history, 0, 60);
    let steady = advisor.assess(&history, false);
    assert!(steady.holding && steady.start_before.is_none());
    fly(&mut advisor, &mut history, 12, |_| Ending::Crash.into());
    let changed = advisor.assess(&history, false);
    assert!(!changed.holding && changed.start_success.estimate < 0.3);
    assert!(changed.start_before.unwrap().estimate > 0.8);
}

#[test]
#[ignore = "statistical; runs with the benchmark"]
fn a_world_that_fails_one_time_in_ten_is_seldom_said_to_have_changed() {
    let lives = sample(4);
    let is_alarmed = |&seed: &u64| {
        let (mut advisor, mut history) = (advisor(seed), History::default());
        fly(&mut advisor, &mut history, 500, |next| {
            flip(0.9 / 0.97 * rate(&next.trial.setting, 0), next.seed)
        });
        !advisor.assess(&history, false).changes.is_empty()
    };
    let alarmed = (0..lives).filter(is_alarmed).count() as u64;
    println!("{alarmed} of {lives}");
    assert!(alarmed * 4 <= lives);
}
