//! The few lines at the foot of a terminal that show a run as it goes.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use retrim_study::{Ending, Parameters, Study, Trial, explain};

use crate::progress::describe_changes;

/// Outcomes in the strip.
const RECENT: usize = 40;
/// The model is asked no more often than this, so that watching does not slow a quick world down.
const MODEL_INTERVAL: Duration = Duration::from_millis(500);

/// Shows nothing unless standard error is a terminal.
pub struct Live {
    bar: ProgressBar,
    start: Parameters,
    estimate: String,
    estimated: Option<Instant>,
}

impl Live {
    /// For a run of at most `trials` trials; with `None` it stays hidden.
    pub fn new(trials: Option<usize>, start: Parameters) -> Self {
        let bar = trials.map_or_else(ProgressBar::hidden, |trials| ProgressBar::new(trials as u64));
        let template = "Trials   {bar:40.cyan/dim} {human_pos}/{human_len}  {elapsed}\n{msg}\n{prefix}";
        bar.set_style(
            ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar())
                .progress_chars("━╸─"),
        );
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        Self { bar, start, estimate: String::new(), estimated: None }
    }

    pub fn is_shown(&self) -> bool {
        !self.bar.is_hidden()
    }

    /// Prints a line above the view.
    pub fn message(&self, text: &str) {
        self.bar.suspend(|| crate::output::message(text));
    }

    pub fn starting(&self, trial: &Trial) {
        let setting: String = describe_changes(&self.start, &trial.parameters)
            .chars()
            .filter(|letter| !letter.is_control())
            .take(60)
            .collect();
        self.bar.set_prefix(format!("Running  {}: {setting}", trial.number));
    }

    pub fn told(&mut self, study: &mut Study, trial: &Trial) {
        if !self.is_shown() {
            return;
        }
        if self.estimated.is_none_or(|then| then.elapsed() >= MODEL_INTERVAL) {
            (self.estimate, self.estimated) = (estimate(study), Some(Instant::now()));
        }
        self.bar.set_prefix("");
        self.bar.set_message(format!("{}\n{}", strip(study), self.estimate));
        self.bar.inc(u64::from(!trial.is_void()));
    }
}

impl Drop for Live {
    /// The strip stays, as a record of the run.
    fn drop(&mut self) {
        let (shown, message) = (self.is_shown(), self.bar.message());
        if shown && crate::interrupt::requested() {
            // The terminal's own `^C` has moved the cursor, so the view can no longer be rubbed out cleanly.
            self.bar.set_draw_target(ProgressDrawTarget::hidden());
            return crate::output::message("");
        }
        self.bar.finish_and_clear();
        message.lines().take(usize::from(shown)).for_each(crate::output::message);
    }
}

/// The latest outcomes, a character each.
pub fn strip(study: &Study) -> String {
    let symbol = |trial: &Trial| match trial.ending() {
        Some(Ending::Success) => '●',
        Some(Ending::Crash) => '×',
        Some(Ending::Failure | Ending::Timeout) => '·',
        None if !trial.unmeasured_limits().is_empty() => '?',
        None => ' ',
    };
    let recent: String =
        study.trials()[study.trials().len().saturating_sub(RECENT)..].iter().map(symbol).collect();
    format!("Latest   {recent:RECENT$} ● success  × crash  · other")
}

pub fn estimate(study: &mut Study) -> String {
    let best = study.best(false);
    let now = format!("Best     about {}", explain::rate(&best.success));
    if best.drift {
        now
    } else {
        format!("{now}, from {} at the start", explain::percent(best.start_success.estimate))
    }
}
