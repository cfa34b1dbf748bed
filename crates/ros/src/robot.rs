//! A ROS 2 robot, trial by trial.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use retrim_trace::{Reduced, TreeLog};
use serde_json::{Value, json};

use crate::following::{End, Following};
use crate::goal::{FILES, texts_in};
use crate::link::Link;
use crate::motion::{Motion, agreed, inspect};
use crate::protocol::{Peer, Response};
use crate::setting::Setting;
use crate::state::State;
use crate::watch::Watch;
use crate::{Config, Declared, Ending, Error, Result, Target, Trial};

/// What a check of the link found.
#[derive(Clone, Debug)]
pub struct Checked {
    /// One for each target.
    pub parameters: Vec<Declared>,
    /// The topics that have a publisher, and the fields asked of them.
    pub topics: Vec<String>,
    /// The action or service that takes every goal.
    pub mover: Option<String>,
}

/// How a trial went.
#[derive(Clone, Debug)]
pub struct Report {
    /// How it ended.
    pub ending: Ending,
    /// The condition that held, the robot's own words, or why there is no evidence.
    pub note: Option<String>,
    /// From the goal being sent to the end.
    pub seconds: f64,
    /// What each target really held.
    pub took: Vec<Value>,
    /// The measurements.
    pub reduced: Reduced,
    /// The statuses of its behavior tree, if Nav2 logged any.
    pub tree_log: TreeLog,
}

/// A robot behind a bridge, which starts when it is first needed and again if it has ended.
///
/// If this process is killed or frozen, the bridge halts the robot and restores the parameters by itself.
pub struct Robot {
    config: Config,
    folder: PathBuf,
    setting: Setting,
    link: Option<Link>,
    /// What may be moving the robot.
    motion: Option<Motion>,
    under_way: Option<UnderWay>,
    /// How the halt at the last trial's end went, until `stop` is asked.
    halted: Option<Result<()>>,
    state: State,
}

/// A trial that has been started.
struct UnderWay {
    watch: Watch,
    took: Vec<Value>,
    /// The id of the answer to the start.
    awaited: u64,
    limit: Duration,
}

impl Robot {
    /// `start` gives each tuned parameter with the study's start value. Paths in `config` start from `folder`.
    pub fn new(config: Config, folder: &Path, start: Vec<(Target, Value)>) -> Self {
        let (folder, setting) = (Path::new(".").join(folder), Setting::new(start, &config));
        Self {
            config,
            folder,
            setting,
            link: None,
            motion: None,
            under_way: None,
            halted: None,
            state: State::default(),
        }
    }

    /// Persists the robot's state in the file at `path`, and continues from what an earlier process left there.
    pub fn load_state(&mut self, path: &Path) {
        self.state = State::load(path);
    }

    /// Whether a trial was started, possibly by an earlier process, and no halt has been confirmed since.
    pub fn may_be_moving(&self) -> bool {
        self.state.may_be_moving
    }

    /// Makes [`stop`](Self::stop) halt whatever an earlier process started, and [`restore`](Self::restore) read the
    /// nodes back.
    pub fn resume(&mut self) {
        (self.motion, self.setting.is_modified) = (Some(Motion::new(&self.config)), true);
    }

    /// Declares that something else may have set a trial's `values`. A target that holds its value, and whose
    /// original is not on record, is restored to the study's start.
    pub fn assume_applied(&mut self, values: Vec<Value>) {
        self.setting.assumed_values = values;
    }

    /// Runs `job` on a bridge that is alive.
    fn linked<T>(&mut self, job: impl FnOnce(&mut Self, &mut Link) -> Result<T>) -> Result<T> {
        self.link.take_if(|link| !link.is_alive());
        let mut link = match self.link.take() {
            Some(link) => link,
            None => Link::open(&self.config.shell, &self.folder, self.config.patience)
                .and_then(|mut link| self.setting.send_restore_orders(&mut link).map(|()| link))?,
        };
        let done = job(self, &mut link);
        self.link = Some(link);
        done
    }

    /// Checks every parameter, goal, topic and service that a trial like this needs. It changes nothing.
    pub fn check(&mut self, trial: &Trial) -> Result<Checked> {
        let mut words = trial.words.clone();
        words.insert(FILES.into(), "".into());
        let situations = self.config.situations().map(Some).chain([None]);
        let goals: Vec<Value> =
            situations.map(|name| self.config.goal_for(name, &words)).collect::<Result<_>>()?;
        self.linked(|Self { config, setting, state, .. }, link| {
            let (parameters, mut result) = (setting.declared(link)?, None);
            for goal in &goals {
                result = Motion::new(config).inspect(link, goal)?;
            }
            if let Some(service) = &config.reset_service {
                inspect(link, Peer::Service(service), service, &json!({}))?;
            }
            let topics = Watch::open(link, config, trial, result.as_deref(), state)?.topics();
            Ok(Checked { parameters, topics, mover: config.mover.name().map(String::from) })
        })
    }

    /// Sets a trial's values and starts the robot. An error means that it was not started.
    pub fn start(
        &mut self,
        trial: &Trial,
        time_limit: Duration,
        interrupted: &dyn Fn() -> bool,
    ) -> Result<()> {
        self.linked(|robot, link| {
            let (goal, motion) = (robot.goal(link, trial)?, Motion::new(&robot.config));
            let result = motion.inspect(link, &goal)?;
            let mut watch = Watch::open(link, &robot.config, trial, result.as_deref(), &robot.state)?;
            if let Some(action) = robot.config.mover.action() {
                let order = json!({ "do": "wait_for_goals", "action": action, "goal_ids": [] });
                link.ask::<Value>(Peer::Action(action), order)?;
            }
            let took = robot.setting.write(link, &mut robot.state, &trial.values)?;
            if let Some(service) = &robot.config.reset_service {
                let order = json!({ "do": "call", "service": service, "request": {}, "repeat": false });
                agreed(
                    service,
                    "reset the robot",
                    &link.ask::<Response>(Peer::Service(service), order)?.response,
                )?;
            }
            let armed =
                watch.arm(link).and_then(|()| if interrupted() { Err(Error::Interrupted) } else { Ok(()) });
            armed.and_then(|()| robot.state.set_moving(true)).inspect_err(|_| hush(link))?;
            let limit = robot.config.duration.map_or(time_limit, Duration::from_secs_f64);
            let awaited = motion.start(link, &goal, limit.as_secs_f64());
            (robot.motion, robot.under_way) = (Some(motion), Some(UnderWay { watch, took, awaited, limit }));
            Ok(())
        })
    }

    /// Follows the trial to its end, and halts the robot. A trial that [needs a person](Config::needs_person) ends
    /// now. An error means that the robot turned the trial down, or that none was started.
    pub fn finish(&mut self, interrupted: &dyn Fn() -> bool) -> Result<Report> {
        let (trial, mut link) = self
            .under_way
            .take()
            .and_then(|trial| Some((trial, self.link.take()?)))
            .ok_or(Error::Interrupted)?;
        let report = self.follow(&mut link, trial, interrupted);
        hush(&mut link);
        self.link = Some(link);
        report
    }

    fn follow(&mut self, link: &mut Link, trial: UnderWay, interrupted: &dyn Fn() -> bool) -> Result<Report> {
        let UnderWay { mut watch, took, awaited, limit } = trial;
        let motion = self.motion.as_mut().ok_or(Error::Interrupted)?;
        let following =
            Following { config: &self.config, link, motion, watch: &mut watch, awaited, accepted: false };
        let end = following.follow(limit, interrupted);
        let halted = motion.halt(link);
        let suspicion = end.as_ref().ok().and_then(|end| motion.find_interference(&end.ending));
        self.state.message_periods.extend(watch.get_periods());
        self.state.set_moving(halted.is_err()).ok();
        self.motion.take_if(|_| halted.is_ok());
        // A bridge that has ended leaves the halt to a new one.
        self.halted = Some(halted).filter(|halted| !matches!(halted, Err(Error::Ended(_))));
        let End { mut ending, mut note, seconds } = end?;
        // A crash may well take a node with it, and still counts.
        if matches!(ending, Ending::Success | Ending::Failure | Ending::Timeout | Ending::Told)
            && let Some(why) = suspicion.or_else(|| self.find_invalidation(link, &watch, &took, &ending))
        {
            (ending, note) = (Ending::NoEvidence, Some(why));
        }
        Ok(Report {
            tree_log: std::mem::take(&mut watch.tree_log),
            reduced: watch.finish(&ending),
            ending,
            note,
            seconds,
            took,
        })
    }

    /// Why a trial that ended in `ending` is no evidence about the values `took`.
    fn find_invalidation(
        &self,
        link: &mut Link,
        watch: &Watch,
        took: &[Value],
        ending: &Ending,
    ) -> Option<String> {
        let mut find_cause = || -> Result<Option<String>> {
            if let Some(difference) = self.setting.difference(took, &self.setting.read(link)?) {
                return Ok(Some(format!(
                    "{difference} after the trial; its node restarted, or someone set it"
                )));
            }
            if matches!(ending, Ending::Failure | Ending::Timeout) {
                let (nodes, action) = (self.setting.get_nodes(), self.config.mover.action());
                let order = json!({ "do": "get_lifecycle_states", "nodes": nodes, "action": action });
                let states: BTreeMap<String, String> = link.ask(Peer::Bridge, order)?;
                // A node that never uses its lifecycle stays unconfigured.
                let is_deactivated = |state: &str| !["active", "unconfigured"].contains(&state);
                if let Some((node, state)) = states.iter().find(|(_, state)| is_deactivated(state)) {
                    return Ok(Some(format!("the lifecycle node {node} is {state}")));
                }
            }
            watch.find_unobserved_condition(link, ending)
        };
        find_cause().unwrap_or_else(|error| Some(format!("after the trial, {error}")))
    }

    fn goal(&self, link: &mut Link, trial: &Trial) -> Result<Value> {
        let mut words = trial.words.clone();
        if self.config.sends_files() {
            let unreadable = |cause| Error::Config(format!("cannot read {}: {cause}", trial.files.display()));
            let folder = match self.config.shell.ssh {
                Some(_) => link.ask(
                    Peer::Bridge,
                    json!({ "do": "store", "files": texts_in(&trial.files).map_err(unreadable)? }),
                )?,
                None => std::path::absolute(&trial.files).map_err(unreadable)?.to_string_lossy().into(),
            };
            words.insert(FILES.into(), folder);
        }
        self.config.goal_for(trial.situation.as_deref(), &words)
    }

    /// Fails unless the robot is known to be halted.
    pub fn stop(&mut self) -> Result<()> {
        self.under_way = None;
        if let Some(halted) = self.halted.take() {
            return halted;
        }
        let Some(mut motion) = self.motion.take() else { return Ok(()) };
        let halted = self.linked(|_, link| {
            hush(link);
            motion.halt(link)
        });
        let halted = halted.map_err(|error| match error {
            Error::NotStopped(_) | Error::StopUnavailable(_) => error,
            other => Error::NotStopped(other.to_string()),
        });
        self.motion = halted.is_err().then_some(motion);
        self.state.set_moving(halted.is_err()).ok();
        halted
    }

    /// Whether this process has set values, or an earlier one has left values to restore.
    pub fn has_set_values(&self) -> bool {
        self.setting.has_set_values(&self.state)
    }

    /// Restores the value that each target held before its first trial, and reads it back. Returns whether the
    /// nodes then hold the study's start; `false` also if no value was set.
    pub fn restore(&mut self) -> Result<bool> {
        if !self.has_set_values() {
            return Ok(false);
        }
        self.setting.final_values = None;
        self.linked(|robot, link| robot.setting.restore(link, &mut robot.state))
    }

    /// After [`restore`](Self::restore), a sentence on what the nodes hold. `None` if there are no targets.
    pub fn describe_values(&self) -> Option<String> {
        self.setting.describe_values(&self.state)
    }
}

fn hush(link: &mut Link) {
    link.send(json!({ "do": "stream", "on": false, "after": 0 }));
}
