use retrim_learn::{Exploration, LearningRate, QLambda, QSettings};
use retrim_math::Random;

fn learner(states: usize, actions: usize, rate: LearningRate, exploration: Exploration) -> QLambda {
    QLambda::new(states, actions, QSettings { rate, exploration, discount: 0.8, trace_decay: 0.5 }).unwrap()
}

#[test]
fn a_trace_carries_a_reward_back() {
    let mut learner = learner(3, 1, LearningRate::ByEpisode(0.5), Exploration::EpsilonGreedy(0.0));
    learner.start_episode(0.0);
    for state in 0..3 {
        learner.choose(state, &mut Random::new(1));
    }
    learner.reward(10.0);
    learner.end_episode();
    for (value, expected) in learner.values().iter().zip([5.0 * 0.4 * 0.4, 5.0 * 0.4, 5.0]) {
        assert!((value - expected).abs() < 1e-12);
    }
}

#[test]
fn a_trace_fades_over_steps_without_a_state() {
    let mut learner = learner(2, 1, LearningRate::ByEpisode(1.0), Exploration::EpsilonGreedy(0.0));
    learner.choose(0, &mut Random::new(1));
    learner.pass();
    learner.pass();
    learner.choose(1, &mut Random::new(1));
    learner.reward(10.0);
    learner.end_episode();
    assert!((learner.values()[0] - 10.0 * 0.4 * 0.4 * 0.4).abs() < 1e-12);
}

#[test]
fn a_choice_that_lasts_two_steps_is_discounted_twice() {
    let mut learner = learner(2, 1, LearningRate::ByVisits(1.0), Exploration::EpsilonGreedy(0.0));
    let random = &mut Random::new(1);
    learner.choose(1, random);
    learner.reward(100.0);
    learner.end_episode();

    learner.start_episode(0.5);
    learner.choose(0, random);
    learner.reward(1.0);
    learner.reward(10.0);
    learner.choose(1, random);
    assert!((learner.values()[0] - (1.0 + 0.8 * 10.0 + 0.64 * 100.0)).abs() < 1e-12);
}

#[test]
fn an_exploring_action_cuts_the_trace() {
    let mut learner = learner(2, 2, LearningRate::ByVisits(1.0), Exploration::Bonus(1.0));
    let random = &mut Random::new(1);
    learner.choose(1, random);
    learner.reward(10.0);
    learner.end_episode();

    learner.start_episode(0.5);
    let first = learner.choose(0, random);
    // The bonus takes state 1's untried action, which is not its best.
    learner.choose(1, random);
    learner.reward(-100.0);
    learner.end_episode();
    assert_eq!(learner.values()[first], 0.8 * 10.0);
}

#[test]
fn every_variant_learns_to_walk_a_corridor() {
    for rate in [LearningRate::ByEpisode(0.3), LearningRate::ByVisits(1.0)] {
        for exploration in [Exploration::EpsilonGreedy(0.5), Exploration::Bonus(3.0)] {
            let (mut learner, random) = (learner(5, 2, rate, exploration), &mut Random::new(2));
            for episode in 0..200 {
                learner.start_episode(f64::from(episode) / 200.0);
                let mut state = 0;
                while state < 5 {
                    state = if learner.choose(state, random) == 1 { state + 1 } else { 0 };
                }
                learner.reward(1.0);
                learner.end_episode();
            }
            assert!((0..5).all(|state| learner.greedy(state) == 1), "{rate:?} {exploration:?}");
        }
    }
}
