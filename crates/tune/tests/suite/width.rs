//! Results do not depend on the processor's vector instructions.

use retrim_math::{Random, Width};
use retrim_tune::auto::{Prior, Rehearser};
use retrim_tune::*;

fn robot(setting: &[f64], seed: u64) -> Observation {
    let miss = (setting[0] - 0.6).abs();
    let ending = if miss < 0.3 * Random::new(seed).uniform() { Ending::Success } else { Ending::Crash };
    Observation { measurements: vec![Some(miss), Some(setting[0] - 0.6)], ..ending.into() }
}

#[test]
fn the_vector_width_changes_no_bit() {
    let study = |width: Width| {
        width.hold();
        let space = Space::new(["a", "b"].map(|name| Parameter::real(name, 0.3, 0.0, 1.0)).into());
        let names = [Measurement::SCORE, "miss"].map(String::from);
        let measurements = names.iter().map(Measurement::named).collect();
        let problem = Problem { situations: 2, measurements, ..Problem::new(space, 1) };
        let mut rehearser = Rehearser::new(&problem, vec![("load".into(), (0.0, 1.0))], 1500);
        let tasks = rehearser.next_round();
        rehearser.learn(
            &tasks,
            &Vec::from_iter(tasks.iter().map(|task| Some(robot(&task.setting, task.seed)))),
            &names,
        );
        let prior = Prior { name: "rehearsal".into(), knowledge: rehearser.finish().unwrap() };
        let (mut advisor, mut history) =
            (Advisor::with_priors(problem, &Method::Auto, vec![prior]), History::default());
        for _ in 0..12 {
            let Next { trial, seed, .. } = advisor.next(&history);
            history.push(Trial { state: State::Done(robot(&trial.setting, seed)), ..trial });
        }
        (advisor.assess(&history, false), advisor.model().save())
    };
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let studies: Vec<_> = Width::all().map(|width| one_thread.install(|| study(width))).collect();
    assert!(studies.iter().all(|study| *study == studies[0]));
}
