//! A PID loop that wobbles is tuned for quality.

use std::path::Path;

use retrim_study::{Ask, Error, RunOptions, Study, Trial, Unattended};
use retrim_views::{Views, shortened};

use crate::{Context, Result, output};

const TRIALS: usize = 4;
/// The size of the picture of a response, in characters, and the positions at its foot and its top.
const COLUMNS: usize = 64;
const ROWS: usize = 9;
const SHOWN: (f64, f64) = (0.0, 2.0);

pub(super) fn run(context: &Context, folder: &Path, seed: u64, tables: &str) -> Result<()> {
    let mut study = super::create(context, folder, &format!("seed = {seed}\nbudget = {TRIALS}\n{tables}"))?;
    output::message(
        "A simulated servo is sent a step of 1 rad, and rings for seconds. Retrim identifies the loop from each response, and tunes its three gains.",
    );
    let whole = RunOptions { whole_budget: true, ..RunOptions::default() };
    study.run(RunOptions { budget: Some(TRIALS - 1), ..whole }, &mut Unattended)?;
    // The last trial is of the recommendation, so that "after" is measured too.
    let set = study.recommend();
    study.ask_for(&Ask { set, ..Ask::default() })?;
    study.run(whole, &mut Unattended)?;
    let (best, page) = (study.best(false), folder.join("report.html"));
    study.report(&page)?;
    let [before, after] = [study.trial(1)?, study.trials().last().ok_or(Error::Interrupted)?];
    let result = serde_json::json!({
        "before": before.measured("error"),
        "after": after.measured("error"),
        "trials": best.trials,
        "parameters": best.parameters,
        "study": study.path().map(Path::to_string_lossy),
        "report": page.to_string_lossy(),
    });
    context.print(&result, || {
        let pictures = [("Before", before), ("After", after)]
            .map(|(when, trial)| picture(&study, when, trial))
            .join("\n");
        format!("{}\n\n{pictures}\n{}", crate::commands::best::text(&study, &best), super::invitation(folder))
    })
}

/// The position over time.
fn picture(study: &Study, when: &str, trial: &Trial) -> String {
    let series = study.history().series(trial).shift_remove("overshoot").unwrap_or_default().samples;
    let (mut rows, end) = ([[' '; COLUMNS]; ROWS], series.last().map_or(1.0, |point| point[0]));
    let row_of = |position: f64| {
        (((SHOWN.1 - position) / (SHOWN.1 - SHOWN.0) * (ROWS - 1) as f64).round() as usize).min(ROWS - 1)
    };
    rows[row_of(1.0)] = ['·'; COLUMNS];
    for [time, position] in series {
        rows[row_of(position)][((time / end * COLUMNS as f64) as usize).min(COLUMNS - 1)] = '●';
    }
    let [error, overshoot] = ["error", "overshoot"].map(|name| {
        trial.measured(name).map_or("unknown".into(), |value| shortened((value * 100.0).round() / 100.0))
    });
    let drawn = rows
        .iter()
        .skip_while(|row| row.iter().all(|cell| *cell == ' '))
        .map(|row| format!("  |{}\n", String::from_iter(row).trim_end()));
    format!(
        "{when}, in trial {}: an rms error of {error} rad and an overshoot of {overshoot}\n{}",
        trial.number,
        drawn.collect::<String>()
    )
}
