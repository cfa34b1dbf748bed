//! Drives a study from Rust: `cargo run --example library`.

use retrim_study::{Best, Ending, Result, RunOptions, Study, Trial, Unattended};

const STUDY: &str = "
seed = 1

[parameters.approach_speed]
start = 0.6
range = [0.1, 1.0]

[parameters.braking_distance]
start = 0.3
range = [0.1, 1.0]
";

/// Stands in for a robot: a cart that must stop within 10 cm of its dock.
fn dock(trial: &Trial) -> Ending {
    let value = |name| trial.number_of(name).expect("the study has this parameter");
    let deceleration = 0.36 + 0.08 * (trial.seed % 1000) as f64 / 1000.0;
    match value("braking_distance") - value("approach_speed").powi(2) / (2.0 * deceleration) {
        ..-0.1 => Ending::Crash,
        0.1.. => Ending::Failure,
        _ => Ending::Success,
    }
}

fn tune() -> Result<Best> {
    // `Study::open("retrim.toml")` would keep the history on disk instead.
    let mut study = Study::in_memory(STUDY, ".")?;

    // Either own the loop...
    let trial = study.ask()?;
    study.tell(trial.number, dock(&trial))?;

    // ...or hand over a function.
    study.run_with(RunOptions::default(), &mut Unattended, |trial| Result::<_>::Ok(dock(trial).into()))?;
    Ok(study.best(false))
}

fn main() -> Result<()> {
    println!("{}", tune()?.explanation.join("\n"));
    Ok(())
}

#[test]
fn the_cart_docks_again() {
    let best = tune().unwrap();
    assert!(best.success.estimate > best.start_success.high, "{best:?}");
}
