//! What a run needs of a robot, and how a study finds the robots that its file describes.

use std::path::PathBuf;

use crate::definition::Definition;
use crate::error::Result;
use crate::outcome::Outcome;
use crate::rehearsal::Simulator;
use crate::trial::Trial;

/// One trial, as a robot gets it. Its setting has passed the validator, and its tuned files are written.
pub struct Job<'a> {
    /// The study, as it is on disk now.
    pub definition: &'a Definition,
    /// The trial. For [`Robot::begin`] it is the start, with the number 0.
    pub trial: &'a Trial,
    /// For the trial's logs. Its tuned copies are in `files` there.
    pub folder: PathBuf,
    /// A process that may outlive the run locks this file for as long as it may drive the robot, and writes its id in
    /// it. The next run waits for it.
    pub lock: PathBuf,
    /// Whether the trial should be cut short. Ask it many times a second.
    pub interrupted: &'a dyn Fn() -> bool,
}

/// What came of running a trial.
#[expect(
    clippy::large_enum_variant,
    reason = "one is made for each trial, and a box would burden every robot"
)]
pub enum Ran {
    /// It ended so.
    Outcome(Outcome),
    /// The robot may have moved, and this is why there is no outcome. The operator is asked, if there is one.
    Unknown(String),
    /// The robot did not move, so the trial can be run later without asking.
    NeverStarted(crate::Error),
    /// Only the operator can run it, and say how it ended.
    ByHand,
    /// The robot has its setting and is measuring, while the operator runs the trial. Their word goes to
    /// [`Robot::watched`].
    Watching,
}

/// A way to run trials. A run calls [`begin`](Self::begin); then [`set_up`](Self::set_up), [`run`](Self::run) and
/// [`stop`](Self::stop) for each trial; and at last [`end`](Self::end), however it ends.
///
/// ```
/// use retrim_study::{Job, Ran, Result, Robot, RunOptions, Runner, Study, Unattended};
///
/// struct Cart;
///
/// impl Robot for Cart {
///     fn run(&mut self, job: &Job) -> Result<Ran> {
///         Ok(Ran::Outcome((job.trial.number_of("speed") < Some(0.5)).into()))
///     }
/// }
///
/// let mut study = Study::in_memory("budget = 3\n[parameters.speed]\nstart = 0.7\nrange = [0.0, 1.0]", ".")?;
/// Runner::new(&mut study, RunOptions::default(), &mut Unattended).run_on(&mut Cart)?;
/// assert_eq!(study.tally().told, 3);
/// # Ok::<(), retrim_study::Error>(())
/// ```
pub trait Robot {
    /// Whether a person must say go before each trial.
    fn needs_go(&self) -> bool {
        false
    }

    /// Whether a trial harms nothing and always ends alike. Such trials are run again without asking, and many
    /// share one write to disk.
    fn is_simulated(&self) -> bool {
        false
    }

    /// Gives the start, for [`end`](Self::end) to put back. It must not move the robot.
    fn begin(&mut self, _start: &Job) -> Result<()> {
        Ok(())
    }

    /// Gets the robot ready. After an error the trial counts as not run.
    fn set_up(&mut self, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// Runs the trial. After an error it counts as maybe run, and stays pending.
    fn run(&mut self, job: &Job) -> Result<Ran>;

    /// Ends a trial that it was [`Watching`](Ran::Watching), and adds what it measured to the operator's outcome.
    fn watched(&mut self, _job: &Job, told: Outcome) -> Result<Ran> {
        Ok(Ran::Outcome(told))
    }

    /// Halts the robot: after each trial however it ended, and for the last earlier one when a run resumes.
    fn stop(&mut self, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// The outcome of a trial whose run died, if it left one behind. It must not move the robot.
    fn recover(&mut self, _job: &Job) -> Option<Outcome> {
        None
    }

    /// Puts the start back if it can, and says whether it did.
    fn end(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// After [`end`](Self::end), a sentence on the values that the robot holds, if it can read them back and
    /// [`end`](Self::end) did not restore the start.
    fn describe_values(&self) -> Option<String> {
        None
    }
}

/// Gives a study's `[robot]` and `[simulator]` their meaning. `retrim-robots` has the usual ones.
pub trait Robots: Send + Sync {
    /// Finds the mistakes in those tables that the study cannot.
    fn check(&self, definition: &Definition) -> Result<()>;

    /// The study's `[robot]`. Making it must be quick, and must start nothing.
    fn robot(&self, definition: &Definition) -> Result<Box<dyn Robot>>;

    /// The study's `[simulator]`.
    fn simulator(&self, definition: &Definition) -> Result<Box<dyn Simulator>>;
}

/// A person runs each trial.
pub(crate) struct ByHand;

impl Robot for ByHand {
    fn run(&mut self, _: &Job) -> Result<Ran> {
        Ok(Ran::ByHand)
    }
}

/// A function runs each trial. Its error is kept, to come out of the run unchanged.
pub(crate) struct Function<F, E>(pub F, pub Option<E>);

impl<E, F: FnMut(&Trial) -> Result<Outcome, E>> Robot for Function<F, E> {
    fn run(&mut self, job: &Job) -> Result<Ran> {
        (self.0)(job.trial).map(Ran::Outcome).map_err(|error| {
            self.1 = Some(error);
            crate::Error::Interrupted
        })
    }
}
