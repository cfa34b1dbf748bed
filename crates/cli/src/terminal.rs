//! The operator at the keyboard.

use std::io::IsTerminal;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use retrim_study::{Answer, Driver, Go, Operator, Outcome, SCORE, Study, Trial};

use crate::commands::trial_text;
use crate::live::{self, Live};
use crate::progress::{describe_changes, describe_location};
use crate::{interrupt, output};

pub struct Terminal {
    /// Lines of standard input, read by a thread so that a prompt can still notice Ctrl-C.
    lines: Option<Receiver<String>>,
    live: Live,
    /// Whether a flight takes so little time that a line for each would only scroll past.
    quick: bool,
    /// Whether the person is asked before each trial, which leaves no room for a live view.
    prompts: bool,
    /// The number of the last trial that this run saw end.
    last_recorded_number: Option<usize>,
    is_restored: bool,
    /// Whether this run has said that a trace's time was assumed to be seconds.
    has_reported_time_unit: bool,
    /// The robot's own description of the values that it holds after the run.
    pub robot_values: Option<String>,
}

impl Terminal {
    /// For a run of at most `trials` trials.
    pub fn new(study: &Study, trials: usize) -> Self {
        let robot = study.definition().robot.as_ref();
        let quick = robot.is_some_and(|robot| matches!(robot.driver, Driver::World(_)));
        let prompts = !quick && robot.is_none_or(|robot| !robot.unattended);
        Self {
            lines: None,
            live: Live::new((!prompts).then_some(trials), study.definition().start()),
            quick,
            prompts,
            last_recorded_number: None,
            is_restored: false,
            has_reported_time_unit: false,
            robot_values: None,
        }
    }

    /// Ends the live view, and says whether the robot was given its start again.
    pub fn close(self) -> bool {
        self.is_restored
    }

    /// `None` at the end of input, or on Ctrl-C.
    fn prompt(&mut self, question: &str) -> Option<String> {
        let lines = self.lines.get_or_insert_with(|| {
            let (sender, lines) = mpsc::channel();
            std::thread::spawn(move || {
                std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
            lines
        });
        // An Enter pressed before the question is not an answer to it, and must not start a robot.
        while std::io::stdin().is_terminal() && lines.recv_timeout(Duration::from_millis(20)).is_ok() {}
        output::message(question);
        loop {
            match lines.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => return Some(line.trim().into()),
                Err(RecvTimeoutError::Timeout) if !interrupt::requested() => {}
                Err(_) => return None,
            }
        }
    }
}

/// An outcome's name or its first letters, then a bare score or `name=number` for each measurement.
fn typed_outcome(study: &Study, line: &str) -> Option<Outcome> {
    let definition = study.definition();
    let read = || {
        let mut outcome = definition.typed_outcome(line)?;
        let is_known = definition.check_outcome(outcome.name.as_str().into()).is_ok();
        if let Some((name, score)) = outcome.name.rsplit_once(' ').filter(|_| !is_known)
            && let Ok(scored) = outcome.clone().with_typed(SCORE, score)
        {
            outcome = Outcome { name: name.trim().into(), ..scored };
        }
        let mut starting = definition
            .outcome_names()
            .filter(|known| known.to_lowercase().starts_with(&outcome.name.to_lowercase()));
        let name =
            starting.next().filter(|_| starting.next().is_none()).map_or(outcome.name.clone(), String::from);
        definition.check_outcome(Outcome { name, ..outcome })
    };
    read().inspect_err(|error| output::message(error.to_string())).ok().map(|(outcome, _)| outcome)
}

fn is_stop(line: &str) -> bool {
    ["q", "quit"].contains(&line.to_lowercase().as_str())
}

impl Operator for Terminal {
    fn interrupted(&self) -> bool {
        interrupt::requested()
    }

    fn go(&mut self, study: &Study, trial: &Trial) -> Go {
        output::message(format!("\n{}", trial_text(study, trial)));
        let correct = self
            .last_recorded_number
            .map(|last| format!(", an outcome to correct trial {last}"))
            .unwrap_or_default();
        loop {
            let question = format!("Press Enter to start the robot{correct}, or q to stop.");
            match (self.prompt(&question), self.last_recorded_number) {
                (None, _) => return Go::Nobody,
                (Some(line), _) if line.is_empty() => return Go::Run,
                (Some(line), _) if is_stop(&line) => return Go::Stop,
                (Some(line), Some(last)) => {
                    if let Some(outcome) = typed_outcome(study, &line) {
                        output::message(format!("Trial {last} is now `{}`.", outcome.name));
                        return Go::Amend(last, outcome);
                    }
                }
                (Some(_), None) => {}
            }
        }
    }

    fn what_happened(&mut self, study: &Study, trial: &Trial, cause: Option<&str>) -> Answer {
        output::message(format!("\n{}", trial_text(study, trial)));
        cause.inspect(|cause| output::message(format!("Trial {} has no result: {cause}.", trial.number)));
        let names = study.definition().outcome_names().collect::<Vec<_>>().join(", ");
        let declared =
            study.definition().measurements.iter().map(|known| format!("{}=NUMBER", known.measurement.name));
        let numbers = Some(declared.collect::<Vec<_>>().join(" "))
            .filter(|names| !names.is_empty())
            .unwrap_or("a score".into());
        let again = if cause.is_some() { "`again` runs it again, " } else { "" };
        loop {
            match self.prompt(&format!("How did it end? ({names}; {numbers} may follow; {again}q stops)")) {
                None => return Answer::Nobody,
                Some(line) if line.is_empty() => {}
                Some(line) if is_stop(&line) => return Answer::Stop,
                Some(line) if line.eq_ignore_ascii_case("again") => return Answer::Again,
                Some(line) => {
                    if let Some(outcome) = typed_outcome(study, &line) {
                        return Answer::Outcome(outcome);
                    }
                }
            }
        }
    }

    fn waiting(&mut self, process: &str) {
        self.live.message(&format!("A trial of an earlier run is still going, so this run waits for its end. To cut it short, end process {process}."));
    }

    fn report_values(&mut self, description: String) {
        self.robot_values = Some(description);
    }

    fn restored(&mut self) {
        self.robot_values = None;
        self.is_restored = true;
    }

    fn starting(&self, trial: &Trial) {
        self.live.starting(trial);
    }

    fn told(&mut self, study: &mut Study, trial: &Trial) {
        self.last_recorded_number = Some(trial.number);
        let outcome = trial.result.as_ref().map_or("", |told| &told.outcome.name);
        let declared = study.definition().measurements.iter().map(|known| &known.measurement.name);
        let measured: String = declared
            .filter_map(|name| Some(format!("  {name} {}", retrim_views::shortened(trial.measured(name)?))))
            .collect();
        let (outcome, changes) = (
            format!("{outcome}{}", describe_location(study, trial)),
            describe_changes(&study.definition().start(), &trial.parameters),
        );
        let line = format!("trial {:>3}  {outcome:<7}  {changes}{measured}", trial.number);
        if !(self.quick && self.live.is_shown()) {
            self.live.message(&line);
        }
        study
            .history()
            .warnings(trial)
            .iter()
            .for_each(|warning| self.live.message(&format!("warning: {warning}")));
        if let Some(sentence) = retrim_views::recording::describe_assumed_time_unit(trial)
            && !std::mem::replace(&mut self.has_reported_time_unit, true)
        {
            self.live.message(&sentence);
        }
        if self.prompts && std::io::stderr().is_terminal() {
            output::message(format!("{}\n{}", live::strip(study), live::estimate(study)));
        }
        self.live.told(study, trial);
    }
}
