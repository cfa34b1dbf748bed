//! `retrim test`

use std::path::PathBuf;
use std::time::Instant;

use retrim_study::{RunOptions, Study, TestResult, TestVerdict};
use retrim_views::regression::{render_junit, suggest_bisect_command};
use retrim_views::{Outputs, write_markup};

use crate::terminal::Terminal;
use crate::{Context, Error, Result, interrupt, output};

#[derive(clap::Args)]
pub struct Test {
    /// The most trials to run; the test stops sooner once it is decided [default: from the target, such as 60 for 90%]
    #[arg(short = 'n', long)]
    trials: Option<usize>,
    /// Write the result to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(serde::Serialize)]
struct TestReport<'a> {
    #[serde(flatten)]
    result: &'a TestResult,
    /// Why the trials could not go on.
    error: Option<&'a str>,
    next_command: Option<&'a str>,
}

impl Test {
    pub fn run(self, context: &Context) -> Result<()> {
        self.junit.iter().try_for_each(|path| Outputs::default().check_replaceable(path))?;
        let start_time = Instant::now();
        // An earlier pass must not stay in the file if this test cannot start, or is killed.
        let write_junit = |study: Option<&Study>, error: Option<&str>, next_command: Option<&str>| {
            let xml = render_junit(&context.study_path(), study, error, next_command, start_time.elapsed());
            self.junit.iter().try_for_each(|path| write_markup(path, &xml).map(drop))
        };
        write_junit(None, Some("the test did not finish"), None)?;
        let mut study =
            Study::open_for_test(&context.study_path(), context.robots.clone().shared(), self.trials)
                .inspect_err(|error| drop(write_junit(None, Some(&error.to_string()), None)))?;
        interrupt::listen()?;
        let planned_count = study.get_test_result().map_or(0, |result| result.max_trials);
        let mut terminal = Terminal::new(&study, planned_count);
        let end = study.run(RunOptions { verifying: true, ..RunOptions::default() }, &mut terminal);
        terminal.robot_values.take().into_iter().for_each(output::message);
        terminal.close();
        let error = end.err().or_else(|| study.validator().check_new_trial().err().filter(is_crash_limit));
        let Some(result) = study.get_test_result() else { return Err(Error::TestNotPassed) };
        let error = error.filter(|error| result.verdict != TestVerdict::Passed || !is_crash_limit(error));
        let error = error.as_ref().map(describe_error);
        let next_command =
            (result.verdict == TestVerdict::Failed).then(|| suggest_bisect_command(&study)).flatten();
        let (error, next_command) = (error.as_deref(), next_command.as_deref());
        write_junit(Some(&study), error, next_command)?;
        let result = TestResult { passed: result.passed && error.is_none(), ..result };
        context.print(&TestReport { result: &result, error, next_command }, || {
            let mut lines = vec![result.summary.clone()];
            let log_directory = study.files().get_log_directory();
            if !result.passed && log_directory.exists() {
                lines.push(format!("The trials' logs are in {}.", log_directory.display()));
            }
            lines.extend(
                next_command.map(|command| format!("To find the change that broke it, use `{command}`.")),
            );
            if result.verdict == TestVerdict::Failed {
                lines.push(format!(
                    "If no file has changed, the robot has: tune it with `{}`.",
                    context.typed("run")
                ));
            }
            lines.join("\n")
        })?;
        match error {
            Some(cause) => Err(Error::TestAborted(cause.into())),
            None if result.passed => Ok(()),
            None => Err(Error::TestNotPassed),
        }
    }
}

fn is_crash_limit(error: &retrim_study::Error) -> bool {
    matches!(error, retrim_study::Error::TooManyCrashes(_))
}

/// The usual remedies amend the history, which a test does not have.
fn describe_error(error: &retrim_study::Error) -> String {
    match error {
        retrim_study::Error::Unresolved { number, cause } => format!("trial {number} has no result: {cause}"),
        retrim_study::Error::MissingMeasurement { number, names, details, .. } => {
            format!("trial {number} reported success without a value for `{names}`{details}")
        }
        retrim_study::Error::NoRobot => {
            "the study has no [robot], and nobody is there to enter results".into()
        }
        retrim_study::Error::FilesChanged(_) | retrim_study::Error::ParametersChanged(_) => {
            "the study or a tuned file was edited during the test".into()
        }
        other => other.to_string(),
    }
}
