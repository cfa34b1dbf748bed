//! DIPS, worked by hand.

use retrim_tune::dips::*;
use retrim_tune::{Advisor, Ending, Hint, History, Method, Problem, State};

use crate::support::*;

/// Flies one episode in which each policy in turn earns the given mean reward; returns the policies.
fn episode<const N: usize>(search: &mut Dips<N>, means: &[f64]) -> Vec<[f64; N]> {
    assert_eq!(search.episode_length() as usize, 5 * means.len());
    let fly = |&mean: &f64| {
        let policy = search.next_policy();
        (0..5).for_each(|_| search.record(mean));
        policy
    };
    means.iter().map(fly).collect()
}

#[track_caller]
fn close<const N: usize>(actual: [f64; N], expected: [f64; N]) {
    assert!(actual.iter().zip(expected).all(|(a, e)| (a - e).abs() < 1e-9), "{actual:?} is not {expected:?}");
}

fn axes() -> [Axis; 4] {
    use Direction::*;
    [(0.2, Down), (4.0, Up), (-0.4, Up), (7.0, Fixed)].map(|(start, to)| Axis::new(start, -10.0, 10.0, to))
}

#[test]
fn one_polytonic_episode_by_hand() {
    let mut search = Dips::new(axes(), Options::default());
    // Δp = +2, -0.4 (exactly T, so it counts) and +0.2 (noise).
    let flown = episode(&mut search, &[1.0, 3.0, 0.6, 1.2]);
    close(flown[1], [0.16, 4.0, -0.4, 7.0]);
    close(flown[2], [0.2, 4.8, -0.4, 7.0]);
    close(flown[3], [0.2, 4.0, -0.32, 7.0]);
    close(search.steps(), [0.04, 0.8 / 1.2, 0.08 * 1.2, 1.4]);
    close(search.policy(), [0.2 - 0.04 * 2.0 / 2.4, 4.0 - 0.8 / 1.2 * 0.4 / 2.4, -0.4, 7.0]);
}

#[test]
fn monotonic_shrinks_on_any_loss_and_never_moves_back() {
    let mut search = Dips::new(axes(), Options { monotonic: true, ..Options::default() });
    episode(&mut search, &[1.0, 3.0, 0.0, 0.8]);
    close(search.steps(), [0.04, 0.8 / 1.2, 0.08 / 1.2, 1.4]);
    close(search.policy(), [0.16, 4.0, -0.4, 7.0]);
}

#[test]
fn without_a_threshold_only_a_tie_grows_the_step() {
    let axes = axes().map(|axis| Axis { gains: Gains { threshold: 0.0, ..Gains::THESIS }, ..axis });
    let mut search = Dips::new(axes, Options::default());
    episode(&mut search, &[1.0, 1.2, 1.0, 1.0]);
    close(search.steps(), [0.04, 0.96, 0.096, 1.4]);
    close(search.policy(), [0.16, 4.0, -0.4, 7.0]);
}

#[test]
fn directions_are_sampled_until_one_is_found_then_every_third_episode() {
    let mut search = Dips::new([Axis::new(1.0, -9.0, 9.0, Direction::Sampled); 2], Options::default());
    episode(&mut search, &[2.0, 0.0, 0.0, 2.0, 0.0]);
    close(search.steps(), [0.2 / 1.2, 0.24]);
    episode(&mut search, &[1.0, 2.0, 3.0, 1.0, 1.0]);
    close(search.policy(), [1.0 - 0.2 / 1.2, 1.0]);
    episode(&mut search, &[1.0, 1.0]);
    episode(&mut search, &[1.0, 1.0]);
    assert_eq!(search.episode_length(), 25);
}

#[test]
fn zero_integer_and_log_parameters_get_usable_steps() {
    let up = |start, low, high| Axis::new(start, low, high, Direction::Up);
    let axes = [
        up(0.0, -2.0, 2.0),
        Axis { grain: 1.0, ..up(2.0, 0.0, 9.0) },
        Axis { log: true, ..up(1.0, 0.1, 9.0) },
    ];
    let flown = episode(&mut Dips::new(axes, Options::default()), &[0.0; 4]);
    close([flown[1][0], flown[2][1], flown[3][2]], [0.2, 3.0, 1.2]);
}

#[test]
fn the_suggested_rate_memory_and_freezing_act_as_described() {
    let axis = [Axis::new(1.0, 0.0, 9.0, Direction::Up)];
    let mut search =
        Dips::new(axis, Options { rate: 2.0, rate_decay: 0.5, discount: 0.5, ..Options::default() });
    episode(&mut search, &[0.0, 3.0]);
    close(search.policy(), [1.4]);
    // The tie is averaged with the earlier gain: (0 + 0.5 × 3) / 1.5 = 1.
    episode(&mut search, &[0.0, 0.0]);
    close(search.policy(), [1.6]);
    let mut search = Dips::new(axis, Options { freeze_below: 0.25, ..Options::default() });
    episode(&mut search, &[3.0, 0.0]);
    assert_eq!(search.episode_length(), 5);
}

#[test]
fn an_episode_shares_its_starts_and_stands_once_closed() {
    let mut problem = Problem::new(unit_space(&[0.5]), 1);
    problem.space.parameters[0].hint = Some(Hint::Up);
    let method = Method::Dips(DipsSettings::default());
    let (mut advisor, mut history, mut seeds) =
        (Advisor::new(problem.clone(), &method), History::default(), vec![]);
    fly(&mut advisor, &mut history, 11, |next| {
        seeds.push(next.seed);
        if next.trial.setting[0] > 0.5 { Ending::Success } else { Ending::Timeout }.into()
    });
    assert_eq!(seeds[..5], seeds[5..10]);
    assert!(!seeds[..10].contains(&seeds[10]));
    (5..10).for_each(|index| history.tell(index, State::Done(Ending::Timeout.into())));
    assert_eq!(Advisor::new(problem.clone(), &method).recommend(&history), [0.6]);
    history.mark_restart();
    assert_eq!(Advisor::new(problem, &method).next(&history).trial.setting, [0.6]);
}
