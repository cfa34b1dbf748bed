use retrim_learn::{Agent, Brain, Design, Environment, Genetic, Kind, live};
use retrim_math::Random;
use retrim_papers::capi::{Baseline, Life, evolve_steering, harder_settings};
use retrim_worlds::rodent::{Action, Rodent, World};

use crate::plain::{self, PlainLearner, PlainRodent, plain_life};

fn world() -> World {
    World::new(plain::settings()).unwrap()
}

fn random_brain(seed: u64) -> Brain {
    let mut random = Random::new(seed);
    Design::published(Kind::ActorCritic, 2, 3).grow(|| random.uniform() as f32).unwrap()
}

fn survivors(baseline: Baseline, world: &World) -> usize {
    (0..20).filter(|&seed| baseline.live(world, seed, |_| ()).survived()).count()
}

#[test]
fn the_world_and_the_learner_follow_the_plain_versions_step_by_step() {
    let world = world();
    for seed in 0..30 {
        let brain = random_brain(seed);
        let (mut life, mut agent) =
            (Life(Rodent::new(&world, seed)), Agent::new(brain.clone(), seed).unwrap());
        let (mut rodent, mut learner) = (PlainRodent::new(seed), PlainLearner::new(&brain));
        for step in 0..60 {
            let (seen, started) = (rodent.observe(), rodent.clock);
            let action = agent.step(life.observation(), life.signal()).unwrap();
            let ours = [life.observation(), &agent.probabilities()].concat();
            let plain = [&seen[1..], &learner.probabilities(&seen)].concat();
            let agree = ours.iter().zip(&plain).all(|(&a, b)| (f64::from(a) - b).abs() < 5e-3);
            assert!(agree, "seed {seed}, step {step}: {ours:?} against {plain:?}");
            life.act(action);
            rodent.act(action);
            learner.learn(&seen, action, &rodent.observe(), rodent.clock - started);
        }
    }
}

#[test]
fn whole_lives_score_as_in_the_plain_version() {
    let (world, brains) = (world(), (0..200).map(random_brain).collect::<Vec<_>>());
    let lives: Vec<_> = brains.iter().zip(0..).collect();
    let ours: f64 =
        live(&lives, |seed| Life(Rodent::new(&world, seed))).unwrap().iter().map(Life::fitness).sum();
    let plain: f64 = lives.iter().map(|&(brain, seed)| plain_life(brain, seed)).sum();
    assert!((ours - plain).abs() / 200.0 < 30.0, "{ours} against {plain}");
}

#[test]
fn a_rodent_that_only_turns_dies_after_its_capacity() {
    let world = world();
    let mut rodent = Rodent::new(&world, 1);
    while rodent.act(Action::Search) {}
    assert_eq!((rodent.clock(), rodent.fitness(), rodent.survived()), (3600.0, 1936.0, false));
}

#[test]
fn a_mix_survives_the_papers_costs_but_only_switching_survives_our_drain() {
    let (paper, harder) = (world(), World::new(harder_settings()).unwrap());
    assert_eq!([1.0, 0.3].map(|share| survivors(Baseline::Mix(share), &paper)), [0, 20]);
    assert!((0..=10).all(|tenths| survivors(Baseline::Mix(f64::from(tenths) / 10.0), &harder) == 0));
    assert_eq!(survivors(Baseline::Oracle, &harder), 20);
}

#[test]
fn an_evolution_is_the_same_on_any_number_of_threads_and_its_champion_survives() {
    let world = world();
    let birth = |seed| Life(Rodent::new(&world, seed));
    let genetic = Genetic { generations: 6, ..Genetic::default() };
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Design::published(Kind::ActorCritic, 2, 3).evolve(&genetic, 1, birth)).unwrap()
    });
    assert_eq!(one, three);
    let unused: Vec<_> = (0..48).map(|seed| (&one.champion, seed)).collect();
    assert!(live(&unused, birth).unwrap().iter().filter(|life| life.0.survived()).count() >= 45);
}

#[test]
fn our_learner_survives_the_harder_world_by_waiting_in_environment_2_only() {
    let world = World::new(harder_settings()).unwrap();
    let birth = |seed| Life(Rodent::new(&world, seed));
    let champion =
        Design::new(Kind::ActorCritic, 2, 3).evolve(&Genetic::default(), 1, birth).unwrap().champion;
    let mut lives = live(&(0..48).map(|seed| (&champion, seed)).collect::<Vec<_>>(), birth).unwrap();
    lives.retain(|life| life.0.survived());
    assert!(lives.len() >= 40, "{} of 48 survive", lives.len());
    let count = |phase: usize, action: Action| -> u32 {
        lives.iter().map(|life| life.0.past_phases()[phase].blind_actions[action as usize]).sum()
    };
    let searches = [0, 1, 2, 3].map(|phase| count(phase, Action::Search) > count(phase, Action::Wait));
    assert_eq!(searches, [true, false, true, false]);
}

#[test]
fn the_evolved_capture_network_docks_from_across_the_view() {
    let steering = evolve_steering(&plain::settings(), &Genetic::default(), 1).unwrap();
    for bearing in [-0.7, -0.2, 0.0, 0.4, 0.7] {
        let drive = steering.drive(1.5, bearing, 0.25, 0.15);
        assert!(drive.docked && drive.time < 8.0, "{drive:?}");
    }
}
