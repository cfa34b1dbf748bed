//! The time for a trial, and the size of the model, over a life of 100,000 trials under `drift`.

use std::time::Instant;

use retrim_tune::{Advisor, History, Method, Problem};

#[allow(dead_code)]
#[path = "../tests/suite/support.rs"]
mod support;

const PEAKS: [[f64; 3]; 3] = [[0.3, 0.35, 0.5], [0.65, 0.6, 0.5], [0.3, 0.75, 0.4]];
const TRIALS_PER_WORLD: usize = 1000;
const WORLDS_PER_ROW: usize = 20;

fn main() {
    let problem = Problem { drift: true, ..Problem::new(support::unit_space(&PEAKS[0]), 1) };
    let (mut advisor, mut history) = (Advisor::new(problem, &Method::Auto), History::default());
    let mut worlds = PEAKS.iter().cycle();
    println!("trials  ms a trial  model, kB  success");
    for _ in 0..5 {
        let (begun, first) = (Instant::now(), history.counted());
        for centre in worlds.by_ref().take(WORLDS_PER_ROW) {
            support::fly(&mut advisor, &mut history, TRIALS_PER_WORLD, |next| {
                support::flip(support::peak(&next.trial.setting, centre, 0.2), next.seed)
            });
        }
        let trials = (history.counted() - first) as f64;
        let milliseconds = 1000.0 * begun.elapsed().as_secs_f64() / trials;
        let success =
            history.done().skip(first).filter(|(_, result)| result.succeeded()).count() as f64 / trials;
        let kilobytes = advisor.model().save().len() / 1000;
        println!("{:6}  {milliseconds:10.2}  {kilobytes:9}  {success:7.2}", history.counted());
    }
}
