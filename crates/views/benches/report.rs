//! The report's size and CPU time as a study grows, beside the time of the recommendation alone.
//!
//! `cargo bench -p retrim-views --bench report`. The settings are spread evenly, which is the worst case for size.

use cpu_time::ProcessTime;
use retrim_math::derive_seed;
use retrim_study::{Outcome, Result, SCORE, Study};
use retrim_views::Report;

fn study(parameters: usize, trials: usize) -> Result<Study> {
    let tables =
        (0..parameters).map(|index| format!("[parameters.gain_{index}]\nstart = 0.5\nrange = [0.0, 1.0]\n"));
    let text =
        format!("seed = 1\nbudget = {trials}\n{}[tuner]\nmethod = \"random\"", tables.collect::<String>());
    let mut study = Study::in_memory(&text, ".")?;
    for _ in 0..trials {
        let trial = study.ask()?;
        let value = |index: usize| trial.parameters[index].number().unwrap_or_default();
        let chance = (-((value(0) - 0.8) / 0.3).powi(2) - ((value(1) - 0.3) / 0.4).powi(2)).exp();
        let succeeded = (derive_seed(trial.seed, 0) % 1000) as f64 / 1000.0 < chance;
        let note =
            (trial.number % 10 == 0).then(|| "drifted to the left of the door, and had to turn back".into());
        study.tell(trial.number, Outcome { note, ..succeeded.into() }.with(SCORE, value(0)))?;
    }
    Ok(study)
}

fn main() -> Result<()> {
    println!("parameters  trials  model, s  report, s  both per trial, ms  size, kB");
    for parameters in [5, 30] {
        for trials in [250, 500, 1000, 2000, 4000] {
            let mut study = study(parameters, trials)?;
            let begun = ProcessTime::now();
            study.best(false);
            let model = begun.elapsed().as_secs_f64();
            let kilobytes = Report::of(&mut study)?.html.len() / 1000;
            let both = begun.elapsed().as_secs_f64();
            let (report, each) = (both - model, 1e3 * both / trials as f64);
            println!(
                "{parameters:>10}  {trials:>6}  {model:>8.3}  {report:>9.3}  {each:>18.2}  {kilobytes:>8}"
            );
            assert!(trials > 1000 || kilobytes < 2000, "the report is over 2 MB");
        }
    }
    Ok(())
}
