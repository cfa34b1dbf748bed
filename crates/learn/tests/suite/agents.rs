use retrim_learn::{
    Agent, Brain, Cooling, Design, Environment, Genetic, Kind, Link, Rates, Rule, Signal, live, live_at_width,
};
use retrim_math::{Random, Width};

/// Two levers. The one that pays changes every 150 pulls, and the observation does not say which it is.
#[derive(Debug, PartialEq)]
struct Levers {
    paying: usize,
    pulls: u32,
    length: u32,
    wins: u32,
    reward: f32,
    wellbeing: [f32; 1],
}

fn levers(seed: u64) -> Levers {
    let mut random = Random::new(seed);
    let (paying, length) = (random.below(2), 500 + random.below(200) as u32);
    Levers { paying, pulls: 0, length, wins: 0, reward: 0.0, wellbeing: [0.5] }
}

impl Environment for Levers {
    fn observation(&self) -> &[f32] {
        &self.wellbeing
    }

    fn signal(&self) -> Signal {
        Signal::new(self.wellbeing[0], self.reward)
    }

    fn act(&mut self, action: usize) -> bool {
        let won = action == (self.paying + self.pulls as usize / 150) % 2;
        (self.pulls, self.wins) = (self.pulls + 1, self.wins + u32::from(won));
        self.reward = if won { 1.0 } else { -1.0 };
        self.wellbeing[0] += 0.2 * (f32::from(won) - self.wellbeing[0]);
        self.pulls < self.length
    }

    fn fitness(&self) -> f64 {
        f64::from(self.wins) / f64::from(self.pulls)
    }
}

fn random_brain(kind: Kind, seed: u64) -> Brain {
    let mut random = Random::new(seed);
    Design::new(kind, 1, 2).grow(|| random.uniform() as f32).unwrap()
}

fn step(agent: &mut Agent, world: &mut Levers) -> bool {
    world.act(agent.step(world.observation(), world.signal()).unwrap())
}

#[test]
fn a_life_is_the_same_alone_and_in_any_batch_width_or_pool() {
    let kinds = [Kind::ActorCritic, Kind::Fixed, Kind::NoLearning, Kind::ConstantCooling];
    let mut brains: Vec<_> = (0..70).map(|seed| random_brain(kinds[seed as usize % 4], seed)).collect();
    brains
        .iter_mut()
        .step_by(3)
        .flat_map(|brain| &mut brain.learning)
        .for_each(|learning| learning.rule = Rule::Published);
    let lives: Vec<_> = brains.iter().zip(100..).collect();
    let alone = |&(brain, seed): &(&Brain, u64)| {
        let (mut agent, mut world) = (Agent::new(brain.clone(), seed).unwrap(), levers(seed));
        while step(&mut agent, &mut world) {}
        world
    };
    let expected: Vec<_> = lives.iter().map(alone).collect();
    for (width, threads) in Width::all().zip(1..) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(pool.install(|| live_at_width(width, &lives, levers)).unwrap(), expected, "{width:?}");
    }
}

#[test]
fn evolved_learning_follows_the_paying_lever() {
    let judge = |kind| {
        let champion = Design::new(kind, 1, 2).evolve(&Genetic::default(), 1, levers).unwrap().champion;
        let unused: Vec<_> = (0..100).map(|seed| (&champion, seed)).collect();
        live(&unused, levers).unwrap().iter().map(Levers::fitness).sum::<f64>() / 100.0
    };
    let (learning, fixed) = (judge(Kind::ActorCritic), judge(Kind::Fixed));
    assert!(learning > 0.85 && learning > fixed + 0.1, "{learning} against {fixed}");
}

#[test]
fn an_agent_saved_at_every_step_lives_the_same_life() {
    let mut unbroken = Agent::new(random_brain(Kind::ActorCritic, 3), 4).unwrap();
    let (mut resumed, newborn) = (unbroken.clone(), unbroken.brain());
    let (mut first, mut second) = (levers(5), levers(5));
    for _ in 0..300 {
        resumed = Agent::from_json(&resumed.to_json()).unwrap();
        step(&mut unbroken, &mut first);
        step(&mut resumed, &mut second);
    }
    assert_eq!((first, unbroken.to_json()), (second, resumed.to_json()));
    assert_ne!(unbroken.brain(), newborn);
}

#[test]
fn an_agent_of_the_first_format_goes_on_as_it_did_in_that_release() {
    let mut agent = Agent::from_json(include_str!("agent-format-1.json")).unwrap();
    for step in 0..20u8 {
        agent.step(&[f32::from(step) / 20.0], Signal::new(0.5, 0.1 * f32::from(step % 3))).unwrap();
    }
    assert_eq!(agent.probabilities(), [0.016354261, 0.9836458]);
}

/// A learner with no preference at birth, and the same cooling factor at any wellbeing.
fn even_brain(rule: Rule) -> Brain {
    let design = Design { rule, cooling: (4.0, 4.0), ..Design::new(Kind::ActorCritic, 1, 2) };
    let mut brain = design.grow(|| 0.5).unwrap();
    brain.learning.as_mut().unwrap().rates = Rates::from_array([0.1, 0.1, 0.5, 0.5, 0.0]);
    brain
}

#[test]
fn the_unit_of_reward_changes_nothing_under_the_normalised_rule() {
    let learned = |rule, unit: f32| {
        let (mut agent, mut world) = (Agent::new(even_brain(rule), 1).unwrap(), levers(1));
        while world.act(agent.step(&[0.0], Signal::new(0.5, unit * world.reward)).unwrap()) {}
        agent.brain()
    };
    for unit in [1.0 / 4096.0, 4096.0] {
        assert_eq!(learned(Rule::Normalised, unit), learned(Rule::Normalised, 1.0));
        assert_ne!(learned(Rule::Published, unit), learned(Rule::Published, 1.0));
    }
}

#[test]
fn a_long_habit_is_soon_unlearned_only_under_the_normalised_rule() {
    let wins_after_the_change = |rule| {
        let (mut agent, mut reward) = (Agent::new(even_brain(rule), 1).unwrap(), 0.0);
        let mut pull = |paying: usize| {
            let won = agent.step(&[0.0], Signal::new(0.5, reward)).unwrap() == paying;
            reward = if won { 1.0 } else { -1.0 };
            won
        };
        assert!((0..20_000).filter(|_| pull(0)).count() > 19_000);
        (0..1000).filter(|_| pull(1)).count()
    };
    let [ours, published] = [Rule::Normalised, Rule::Published].map(wins_after_the_change);
    assert!(ours > 700 && published < 100, "{ours} against {published}");
}

#[test]
fn a_restart_teaches_nothing_and_an_ending_ignores_what_follows() {
    let newborn = random_brain(Kind::ActorCritic, 8);
    let after = |link, next: f32| {
        let mut agent = Agent::new(newborn.clone(), 1).unwrap();
        agent.step(&[0.3], Signal::new(0.5, 9.0)).unwrap();
        agent.step(&[next], Signal { link, ..Signal::new(0.5, 1.0) }).unwrap();
        agent.brain()
    };
    assert_eq!(after(Link::Restarted, 0.1), newborn);
    assert_ne!(after(Link::Ended, 0.1), newborn);
    assert_eq!(after(Link::Ended, 0.1), after(Link::Ended, 0.9));
    assert_ne!(after(Link::Continued, 0.1), after(Link::Continued, 0.9));
}

#[test]
fn bad_input_is_refused_and_huge_input_is_survived() {
    let mut agent = Agent::new(random_brain(Kind::ActorCritic, 1), 1).unwrap();
    let (before, fine) = (agent.to_json(), Signal::new(0.5, 0.0));
    for (observation, signal, cause) in [
        (&[0.0, 0.0][..], fine, "has 2 values, but the brain was made for 1"),
        (&[f32::NAN], fine, "observation must be finite"),
        (&[0.0], Signal::new(1.5, 0.0), "wellbeing must be from 0 to 1"),
        (&[0.0], Signal::new(0.5, f32::INFINITY), "reward must be finite"),
        (&[0.0], Signal { duration: -1.0, ..fine }, "duration must be"),
    ] {
        assert!(agent.step(observation, signal).unwrap_err().to_string().contains(cause), "{cause}");
    }
    assert_eq!(agent.to_json(), before);
    for sign in [1.0, -1.0, 1.0] {
        agent.step(&[sign * f32::MAX], Signal::new(1.0, sign * f32::MAX)).unwrap();
        assert!((agent.probabilities().iter().sum::<f32>() - 1.0).abs() < 1e-5);
    }
    agent.brain().check().unwrap();
}

#[test]
fn a_damaged_file_is_refused_or_loads_an_agent_that_works() {
    let mut agent = Agent::new(random_brain(Kind::ActorCritic, 2), 1).unwrap();
    step(&mut agent, &mut levers(1));
    let (text, mut random, mut refused) = (agent.to_json(), Random::new(1), 0);
    for _ in 0..3000 {
        let start = random.below(text.len());
        let end = (start + random.below(30)).min(text.len());
        match Agent::from_json(&format!("{}{}", &text[..start], &text[end..])) {
            Ok(mut agent) => assert!(step(&mut agent, &mut levers(1))),
            Err(_) => refused += 1,
        }
    }
    assert!((1000..3000).contains(&refused), "{refused}");
}

#[test]
fn the_cooling_curve_passes_through_its_points() {
    let curve = Cooling([(0.0, 4.0), (0.5, 2.0), (0.5, 6.0), (1.0, 10.0)]);
    assert_eq!([0.0, 0.25, 0.75, 1.0].map(|wellbeing| curve.at(wellbeing)), [4.0, 3.0, 8.0, 10.0]);
    assert_eq!(curve.mean(), 5.5);
}
