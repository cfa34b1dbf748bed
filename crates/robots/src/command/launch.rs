//! One trial by a user's commands, for a robot or a simulator.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use retrim_study::{Definition, Error, Outcome, Parameters, Result, RunnerDefinition};

use super::link::Link;
use super::output;
use super::process::End;
use super::supervisor::{Role, Step};

const STOP_LIMIT: Duration = Duration::from_secs(60);
/// Putting the start back may take a build and an upload.
const RESTORE_LIMIT: Duration = Duration::from_secs(600);
const TRACE: &str = "trace";

/// Everything that a trial's commands are told.
pub(super) struct Launch<'a> {
    pub definition: &'a Definition,
    pub table: &'a RunnerDefinition,
    pub number: usize,
    pub seed: u64,
    pub situation: Option<&'a str>,
    pub parameters: &'a Parameters,
    /// A simulator's varied constants.
    pub world: Option<&'a Parameters>,
    /// For the logs, the trace, and the tuned copies in `files`.
    pub folder: &'a Path,
    /// What is run if Retrim goes away, after this trial's `stop`.
    pub restore: Option<&'a Step>,
}

/// How a trial's command ended, and then its `stop`.
pub(super) struct Launched {
    /// What it printed, or why that is no outcome. An error means that it never started.
    pub ended: Result<(End, Result<Outcome, String>)>,
    pub stopped: Result<()>,
}

impl Launch<'_> {
    /// Makes the trial's folder, clears what an earlier attempt left there, and runs `setup`.
    pub fn set_up(&self, link: &mut Link, interrupted: &dyn Fn() -> bool) -> Result<()> {
        let (log, trace) = (self.folder.join(Role::Command.log()), self.folder.join(TRACE));
        std::fs::create_dir_all(self.folder.join("files"))
            .and_then(|()| File::create(&log))
            .map_err(Error::writing(&log))?;
        std::fs::remove_file(&trace).or_else(|_| std::fs::remove_dir_all(&trace)).ok();
        let setup = self.step(Role::Setup, self.table.setup.as_deref());
        link.order(
            setup.iter().cloned().collect(),
            self.stop_step().into_iter().chain(self.restore.cloned()).collect(),
        )?;
        let Some(setup) = setup else { return Ok(()) };
        match link.wait(interrupted).map_err(|cause| not_started(&setup, cause))? {
            (End::Interrupted, _) => Err(Error::Interrupted),
            (end, _) if end.succeeded() => Ok(()),
            (end, _) => Err(Error::Setup { cause: end.describe(), log: log_of(&setup) }),
        }
    }

    /// Runs the trial, and then `stop`.
    pub fn run(&self, words: &[String], link: &mut Link, interrupted: &dyn Fn() -> bool) -> Result<Launched> {
        let (command, stop) = (self.command(Role::Command, words), self.stop_step());
        link.order(
            [command.clone()].into_iter().chain(stop.clone()).collect(),
            self.restore.cloned().into_iter().collect(),
        )?;
        let ended = link.wait(interrupted).map_err(|cause| not_started(&command, cause));
        let is_unsupervised = matches!(ended, Ok((End::Unsupervised, _)));
        let stopped =
            if is_unsupervised { self.stop(link) } else { stop.map_or(Ok(()), |stop| finish(&stop, link)) };
        let ended = ended.map(|(end, reports)| {
            let outcome =
                self.outcome(&if is_unsupervised { self.logged_reports() } else { reports }).map_err(|why| {
                    format!(
                        "its command {} and {why}; see {} and errors.log beside it",
                        end.describe(),
                        log_of(&command).display()
                    )
                });
            (end, outcome)
        });
        Ok(Launched { ended, stopped })
    }

    /// Runs `stop` alone.
    pub fn stop(&self, link: &mut Link) -> Result<()> {
        let stop = self.stop_step();
        std::fs::create_dir_all(self.folder).ok();
        link.order(stop.iter().cloned().collect(), self.restore.cloned().into_iter().collect())?;
        stop.map_or(Ok(()), |stop| finish(&stop, link))
    }

    /// The outcome that the command printed when no run was there to hear it, if any.
    pub fn logged_outcome(&self) -> Option<Outcome> {
        self.outcome(&self.logged_reports()).ok()
    }

    pub fn step(&self, role: Role, words: Option<&[String]>) -> Option<Step> {
        words.map(|words| self.command(role, words))
    }

    fn stop_step(&self) -> Option<Step> {
        self.step(Role::Stop, self.table.stop.as_deref())
    }

    fn logged_reports(&self) -> Vec<String> {
        let (mut reports, log) = (Vec::new(), File::open(self.folder.join(Role::Command.log())));
        log.map(|log| output::follow(log, None, |text| reports.push(text))).ok();
        reports
    }

    fn outcome(&self, reports: &[String]) -> Result<Outcome, String> {
        let trace = Some(self.folder.join(TRACE))
            .filter(|trace| trace.exists() && self.definition.can_read_trace(trace));
        let mut outcome = output::outcome_of(reports, self.definition)?;
        outcome.trace = outcome.trace.or(trace);
        if outcome.behaviors.is_empty()
            && !self.definition.behaviors.is_empty()
            && self.world.is_none()
            && !outcome.trace.as_deref().is_some_and(retrim_study::trace::is_tree_log)
        {
            *outcome.behaviors =
                output::read_printed_behaviors(&self.folder.join(Role::Command.log()), self.definition);
        }
        Ok(outcome)
    }

    fn command(&self, role: Role, words: &[String]) -> Step {
        let mut words = words.iter().map(|word| fill_in(word, self.parameters));
        let program = words.next().unwrap_or_default();
        let [folder, logs] = [&*self.definition.folder, self.folder]
            .map(|path| std::path::absolute(path).unwrap_or(path.into()));
        let json = |values: &Parameters| OsString::from(serde_json::json!(values).to_string());
        let environment = [
            ("RETRIM_TRIAL", Some(self.number.to_string().into())),
            ("RETRIM_SEED", Some(self.seed.to_string().into())),
            ("RETRIM_SITUATION", Some(self.situation.unwrap_or_default().into())),
            ("RETRIM_PARAMETERS", Some(json(self.parameters))),
            ("RETRIM_FILES", Some(logs.join("files").into())),
            ("RETRIM_TRACE", Some(logs.join(TRACE).into())),
            ("RETRIM_WORLD", self.world.map(json)),
            // Else a Python script that is stopped at its time limit loses the outcome that it printed.
            ("PYTHONUNBUFFERED", Some("1".into())),
        ];
        Step {
            role,
            program: if program.contains(std::path::is_separator) {
                folder.join(program).into()
            } else {
                program.into()
            },
            arguments: words.collect(),
            environment: environment.map(|(name, value)| (name.into(), value)).into(),
            limit: [None, Some(self.table.time_limit), Some(STOP_LIMIT), Some(RESTORE_LIMIT)][role as usize],
            outlives: role == Role::Command && self.world.is_none(),
            folder: folder.into(),
            logs: logs.into(),
        }
    }
}

/// Waits for a `stop` or a `restore`, which an interrupt does not cut short.
pub(super) fn finish(step: &Step, link: &mut Link) -> Result<()> {
    let cause = match link.wait(&|| false) {
        Ok((end, _)) if end.succeeded() => return Ok(()),
        Ok((end, _)) => end.describe(),
        Err(cause) => format!("did not run: {}", not_started(step, cause)),
    };
    let log = log_of(step);
    Err(if step.role == Role::Stop { Error::Stop { cause, log } } else { Error::Restore { cause, log } })
}

fn not_started(step: &Step, cause: String) -> Error {
    let program = Path::new(&step.program);
    let program = program.strip_prefix(&step.folder).map_or(program.into(), |own| Path::new(".").join(own));
    Error::Spawn {
        role: step.role.name(),
        program: program.display().to_string(),
        cause: std::io::Error::other(cause),
    }
}

fn log_of(step: &Step) -> PathBuf {
    Path::new(&step.logs).join(step.role.log())
}

/// Replaces each `{name}` by that parameter's value, in one pass, so that values stay text.
fn fill_in(word: &str, parameters: &Parameters) -> String {
    let mut pieces = word.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((parameters.get(name)?, rest))) {
            Some((value, rest)) => filled += &format!("{value}{rest}"),
            None => filled += &format!("{{{piece}"),
        }
    }
    filled
}
