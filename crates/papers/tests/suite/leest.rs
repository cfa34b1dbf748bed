use retrim_tune::dips::DipsSettings;
use retrim_tune::{Advisor, Ending, Hint, History, Method, Parameter, Problem, Space, State};
use retrim_worlds::World;
use retrim_worlds::delfly::{PARAMETERS, RANGES, START};

/// The true success of what DIPS recommends after 135 trials, asked for one by one as a study does.
fn recovered(world: &World, seed: u64) -> f64 {
    let hints = [Hint::Down, Hint::Up, Hint::Fixed, Hint::Fixed, Hint::Fixed];
    let parameter = |index: usize| Parameter {
        hint: Some(hints[index]),
        ..Parameter::real(PARAMETERS[index], START[index], RANGES[index].0, RANGES[index].1)
    };
    let problem = Problem::new(Space::new((0..5).map(parameter).collect()), seed);
    let (mut advisor, mut history) =
        (Advisor::new(problem, &Method::Dips(DipsSettings::default())), History::default());
    for _ in 0..135 {
        let next = advisor.next(&history);
        let ending = match world.fly(&PARAMETERS, &next.trial.setting, &[next.seed]).unwrap()[0].ending {
            retrim_worlds::Ending::Success => Ending::Success,
            retrim_worlds::Ending::Crash => Ending::Crash,
            retrim_worlds::Ending::Timeout => Ending::Timeout,
        };
        let index = history.push(next.trial);
        history.tell(index, State::Done(ending.into()));
    }
    let mut tuned = world.clone();
    PARAMETERS
        .iter()
        .zip(advisor.recommend(&history))
        .for_each(|(name, value)| tuned.set(name, value).unwrap());
    tuned.tally(100, seed).unwrap().success_rate()
}

#[test]
fn dips_with_the_thesis_hints_recovers_most_of_100_runs_within_135_trials() {
    for name in ["delfly/env2", "delfly/env3"] {
        let world = World::open(name, None).unwrap();
        let good = (0..100).filter(|&seed| recovered(&world, seed) >= 0.7).count();
        assert!(good > 50, "{name}: {good} runs reach 70%");
    }
}
