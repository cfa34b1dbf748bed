//! Everything that can go wrong with a study.

use std::fmt;
use std::path::{Path, PathBuf};

use retrim_tune::{Breach, ValueError};

/// The result of a study's operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A line of a study file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The file.
    pub path: PathBuf,
    /// The line's number, from 1.
    pub line: usize,
    /// The line itself, shortened if long.
    pub text: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  --> {}, line {}\n{:>4} | {}", self.path.display(), self.line, self.line, self.text)
    }
}

/// Each message gives the cause, the place and the cure, in words that hold for any way of using a study.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("there is no study file at {0}; write one, or name another")]
    NoStudy(PathBuf),
    #[error("{message}\n{place}")]
    Definition { message: String, place: Place },
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("cannot write {path}: {cause}; check the folder's permissions and free space")]
    Write { path: PathBuf, cause: std::io::Error },
    #[error("{0} exists already and was left alone; remove it or choose another name")]
    Exists(PathBuf),
    #[error(
        "cannot use the history {path}: {cause}. Recorded trials are safe; check the disk's free space, the folder's permissions and other programs that hold the file"
    )]
    Store { path: PathBuf, cause: rusqlite::Error },
    #[error(
        "the history {path} is damaged or not Retrim's ({cause}). It was left as it is; restore a copy, or move it away to start afresh"
    )]
    DamagedStore { path: PathBuf, cause: String },
    #[error(
        "the history {path} has format {found}, from a newer Retrim; this one reads up to {known}. Upgrade Retrim"
    )]
    NewerStore { path: PathBuf, found: i64, known: i64 },
    #[error("the history {0} was removed or replaced while the study was open; open the study again")]
    StoreReplaced(PathBuf),
    #[error("unknown {what} `{name}`; did you mean `{nearest}`? Known: {known}")]
    Unknown { what: &'static str, name: String, nearest: String, known: String },
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error("{}", describe_breach(.0))]
    Limit(#[from] Breach),
    #[error(transparent)]
    Trace(#[from] retrim_trace::Error),
    #[error(
        "the trace has the same bytes as that of trial {0}, so it is not a new recording; give this trial's own. If \
         equal recordings are expected, set `allow_identical = true` under [trace]"
    )]
    RepeatedTrace(usize),
    #[error(
        "the log records {differences}; give this trial's own log, or say that the logged values really ran"
    )]
    OtherLoggedValues { differences: String, assignments: Vec<String> },
    /// From a [`Robot`](crate::Robot), with whether the user's input is at fault.
    #[error("{cause}")]
    Robot { cause: Box<dyn std::error::Error + Send + Sync>, bad_input: bool },
    #[error(transparent)]
    File(#[from] retrim_files::Error),
    #[error(
        "`{0}` is no outcome. To tune by comparison, record each trial's outcome with a score, such as your own rating from 1 to 10, and set the study's `goal` to \"max-score\""
    )]
    Comparison(String),
    #[error("`{name}` must be a finite number, or be left out: {cause}. Nothing was recorded")]
    NotANumber { name: String, cause: String },
    #[error("the study has no `situations`; list them at the top of the study file first")]
    NoSituations,
    #[error(
        "no measurement has a `from`, and the trace has no behavior tree's log, so nothing can be taken from it; add `from` and `take` to a [measurements.NAME] table"
    )]
    NothingTraced,
    #[error("{0}")]
    Unusable(String),
    #[error("{place}: {cause}.\nNothing was imported")]
    Import { place: String, cause: String },
    /// `nearest` is the likeliest heading, and `usual` a value that may have held throughout.
    #[error(
        "{place}: no column holds `{name}`; the header has {header}. Name its column, or give the value that it had throughout.\nNothing was imported"
    )]
    NoColumn { place: String, name: String, header: String, nearest: String, usual: String },
    #[error(
        "{file} shares most of its rows with {earlier}, which was imported before, and nothing tells whether those are the same trials. If it is a later state of that log, give it that log's file name. If not, import it as new.\nNothing was imported"
    )]
    UnclearLog { file: String, earlier: String },
    #[error(
        "a tuned file was edited since the last trial, so the robot may not be the same:\n\n{0}\nIf the trials so far still hold, keep the history. If not, drop it, which starts afresh from the files. Or undo the edit"
    )]
    FilesChanged(String),
    #[error(
        "the study's parameters or measurements have changed, so it is not certain what the earlier trials ran or measured:\n\n{0}\n\nKeep the history to go on so, or drop it to start afresh. Or undo the edit"
    )]
    ParametersChanged(String),
    #[error(
        "{0} was left alone, since Retrim did not write it or it was changed since. Nothing was written; move it away, or choose another path"
    )]
    NotOurs(PathBuf),
    #[error(
        "no parameter of this study has a `file` and an `at`, so there is nothing to write; set the recommended values yourself"
    )]
    NoFiles,
    #[error("{0}, so the original files were not changed. Verify the setting first, or write copies")]
    UnprovenSetting(&'static str),
    #[error(
        "stopped after trial {number}, which reported success but no value for `{names}`{details}. The trial is stored{effect}. Repair the measurement and run again; if you know the value, amend the trial"
    )]
    MissingMeasurement { number: usize, names: String, details: String, effect: &'static str },
    #[error(
        "stopped after {count} consecutive crashes{scope}; check the robot and the ranges, then run again. Set `max_crashes` to use your own limit instead"
    )]
    ConsecutiveCrashes { count: usize, scope: String },
    #[error(
        "stopped after {count} consecutive trials{scope} that broke the limit on `{name}` or crashed; check the robot, the limit and the ranges, then run again"
    )]
    ConsecutiveViolations { count: usize, scope: String, name: String },
    #[error("{what} must be {wanted}, not {given}")]
    OutOfRange { what: String, wanted: &'static str, given: String },
    #[error("the study's limits exclude the start ({0}), so it cannot be run; verify the setting without it")]
    ExcludedStart(String),
    #[error("there is no trial {number}; the study has {count}")]
    NoSuchTrial { number: usize, count: usize },
    #[error("trial {number} is already recorded as `{outcome}`; to correct it, amend it")]
    AlreadyTold { number: usize, outcome: String },
    #[error(
        "the result of trial {0} was recorded by another operator or imported, so you cannot undo it; to correct it, amend it"
    )]
    OtherOperator(usize),
    #[error(
        "trial {0} was dropped with the history, as being of another robot, so its result cannot be changed"
    )]
    Dropped(usize),
    #[error(
        "trial {0} belongs to a run that has the robot now, and that run records its result. Wait for it; a second robot can ask for a new trial"
    )]
    InProgress(usize),
    #[error("the budget of {0} trials is spent; raise the study's `budget` to go on")]
    BudgetSpent(usize),
    #[error(
        "the number of crashes, {0}, has reached `max_crashes`; check the robot, then raise `max_crashes` in the study file to go on"
    )]
    TooManyCrashes(usize),
    #[error(
        "trial {number} has no result: {cause}.\nIt stays pending. Tell what happened (`void` if it did not run), or ask for it to be run again"
    )]
    Unresolved { number: usize, cause: String },
    #[error(
        "trial {number} ended in `{outcome}`, but that could not be saved: {cause}.\nOnce that is mended, tell that result"
    )]
    Unsaved { number: usize, outcome: String, cause: Box<Error> },
    #[error(
        "trial {number} was chosen before the study file changed, and must not be run, since now {cause}. If it was run already, tell what happened; if not, tell it as `void`"
    )]
    Outdated { number: usize, cause: String },
    #[error(
        "nobody is there to say go, so the robot was not moved; run from a terminal, or set `unattended = true` under [robot]"
    )]
    NoOperator,
    #[error(
        "the study has no [robot], and nobody is there to enter results; ask for each trial and tell its result, or give a function that runs one"
    )]
    NoRobot,
    #[error(
        "another process is running this study's robot (it holds {0}); wait for it, or ask for a new trial for a second robot"
    )]
    Busy(PathBuf),
    #[error(
        "cannot start `{program}`, the study's `{role}`: {cause}. Check that it is executable; a script beside the study file is \"./name\", and each argument has quotes of its own"
    )]
    Spawn { role: &'static str, program: String, cause: std::io::Error },
    #[error("the study's `setup` {cause}, so no trial was started; see {log}")]
    Setup { cause: String, log: PathBuf },
    #[error("the study's `stop` {cause}. THE ROBOT MAY STILL BE MOVING; see {log}")]
    Stop { cause: String, log: PathBuf },
    #[error("the study's `restore` {cause}. THE ROBOT MAY STILL HOLD THE LAST TRIAL'S VALUES; see {log}")]
    Restore { cause: String, log: PathBuf },
    #[error("the study was opened without any robots, so its [{0}] cannot be run; open it with some")]
    NoRobots(&'static str),
    #[error(
        "trial {0} ran other values than the setting under verification, so the run was ended; see why the robot does not take them"
    )]
    RanOtherValues(usize),
    #[error("stopped after {0} consecutive void trials; their notes and logs give the cause")]
    OnlyVoids(usize),
    #[error(
        "the study has no simulator to rehearse in; add a [simulator] table with a `command` or a `world`, or give a function that simulates a trial"
    )]
    NoSimulator,
    #[error(
        "the simulator gave no outcome in {runs} runs in a row. In the last, {cause}.\nMend that and rehearse again; the results so far are kept"
    )]
    Simulator { runs: usize, cause: String },
    #[error("cannot learn from {path}: {cause}. Mend the study's `learn_from`")]
    LearnFrom { path: PathBuf, cause: String },
    #[error("interrupted; every recorded trial is safe")]
    Interrupted,
}

fn describe_breach(breach: &Breach) -> String {
    match breach {
        Breach::Step => {
            "the setting is more than `max_step` from the start and from each trial that kept its limits and did not crash".into()
        }
        other => other.to_string(),
    }
}

impl Error {
    /// Whether the user's input is at fault, rather than the machine, the store or the robot.
    pub fn is_bad_input(&self) -> bool {
        !matches!(
            self,
            Self::Write { .. }
                | Self::File(retrim_files::Error::Write { .. })
                | Self::Robot { bad_input: false, .. }
                | Self::InProgress(_)
                | Self::Restore { .. }
                | Self::BudgetSpent(_)
                | Self::TooManyCrashes(_)
                | Self::Unresolved { .. }
                | Self::Unsaved { .. }
                | Self::OnlyVoids(_)
                | Self::MissingMeasurement { .. }
                | Self::ConsecutiveCrashes { .. }
                | Self::ConsecutiveViolations { .. }
                | Self::RanOtherValues(_)
                | Self::NoOperator
                | Self::Busy(_)
                | Self::Setup { .. }
                | Self::Stop { .. }
                | Self::Simulator { .. }
                | Self::Interrupted
        ) && !self.is_of_store()
    }

    /// Whether the history cannot be used.
    pub fn is_of_store(&self) -> bool {
        matches!(
            self,
            Self::Store { .. } | Self::DamagedStore { .. } | Self::NewerStore { .. } | Self::StoreReplaced(_)
        )
    }

    /// A name that is not among the `known` ones.
    pub fn unknown<'a>(what: &'static str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let nearest = retrim_text::find_nearest_name(name, known.iter().copied()).unwrap_or_default().into();
        Self::Unknown { what, name: name.chars().take(80).collect(), nearest, known: known.join(", ") }
    }

    /// For `map_err` after reading `path`.
    pub fn reading(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Read { path: path.into(), cause }
    }

    /// For `map_err` after writing `path`.
    pub fn writing(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }
}
