//! The process that runs a study's commands. It stands in a session of its own and takes orders through a pipe, so a
//! trial's time limit, its log and its `stop` do not depend on Retrim staying alive or awake.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::output;
use super::process::{End, Group};

/// How long to wait for the last output, which a program that left the process group may hold open.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static ORPHANED: AtomicBool = AtomicBool::new(false);

/// Which of a study's commands a step is.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Role {
    Setup,
    Command,
    Stop,
    Restore,
}

impl Role {
    /// Its key in the study file.
    pub fn name(self) -> &'static str {
        ["setup", "command", "stop", "restore"][self as usize]
    }

    pub fn log(self) -> &'static str {
        ["setup.log", "output.log", "stop.log", "restore.log"][self as usize]
    }
}

/// One program to run.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step {
    pub role: Role,
    pub program: OsString,
    pub arguments: Vec<String>,
    /// Where it runs, and where its logs go.
    pub folder: OsString,
    pub logs: OsString,
    /// A variable with no value is removed.
    pub environment: Vec<(String, Option<OsString>)>,
    pub limit: Option<Duration>,
    /// Whether it goes on to its end if Retrim dies. A real trial does, since its outcome is precious.
    pub outlives: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Hold this file's lock from now on.
    Lock(OsString),
    /// Run the `steps` in turn. If Retrim then goes away before its next request, run what is `owed`.
    Run {
        steps: Vec<Step>,
        owed: Vec<Step>,
    },
    Interrupt,
    Quit,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Locked,
    /// With the id of the step's process group.
    Started(u32),
    /// How a step ended and the outcome lines that it printed, or why it could not start.
    Ended(Result<(End, Vec<String>), String>),
}

/// Takes orders on standard input until that ends. A program that runs studies' commands calls this in a process of
/// its own; see [`Standard`](crate::Standard).
pub fn supervise() {
    // So that `killall retrim` leaves it to stop the robot.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_name(c"trial-guard").ok();
    ctrlc::set_handler(|| INTERRUPTED.store(true, SeqCst)).ok();
    let ((requests, orders), (replies, unsent)) = (mpsc::channel(), mpsc::channel::<Reply>());
    std::thread::spawn(move || {
        for request in
            serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter().map_while(Result::ok)
        {
            INTERRUPTED.store(matches!(request, Request::Interrupt), SeqCst);
            requests.send(request).ok();
        }
        ORPHANED.store(true, SeqCst);
    });
    // A frozen Retrim reads nothing, which must hold up no step.
    std::thread::spawn(move || {
        unsent.iter().try_for_each(|reply| writeln!(std::io::stdout(), "{}", serde_json::json!(reply)))
    });
    let (mut _lock, mut debts) = (None, Vec::new());
    for request in orders {
        match request {
            Request::Lock(path) => {
                _lock = lock(Path::new(&path)).ok();
                replies.send(Reply::Locked).ok();
            }
            Request::Run { steps, owed } => {
                debts = owed;
                steps.iter().for_each(|step| drop(replies.send(Reply::Ended(run(step, &replies)))));
            }
            Request::Interrupt => {}
            Request::Quit => break,
        }
    }
    debts.iter().for_each(|step| drop(run(step, &replies)));
}

fn lock(path: &Path) -> std::io::Result<File> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    // On a full disk the lock still holds.
    file.set_len(0).and_then(|()| write!(file, "{}", std::process::id())).ok();
    Ok(file)
}

fn run(step: &Step, replies: &Sender<Reply>) -> Result<(End, Vec<String>), String> {
    let mut command = Command::new(&step.program);
    command.args(&step.arguments).current_dir(&step.folder);
    for (name, value) in &step.environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    // A full disk must not keep the robot from being stopped, so a log that cannot be made is done without.
    let log = |name: &str| File::create(Path::new(&step.logs).join(name)).ok();
    let own_log = log(step.role.log());
    let stream = || match (step.role, own_log.as_ref().and_then(|log| log.try_clone().ok())) {
        (Role::Command, _) => Stdio::piped(),
        (_, log) => log.map_or_else(Stdio::null, Stdio::from),
    };
    command.stdout(stream()).stderr(stream());
    let mut group = Group::spawn(command).map_err(|cause| cause.to_string())?;
    replies.send(Reply::Started(group.0.id())).ok();
    let can_be_cut = matches!(step.role, Role::Setup | Role::Command);
    let interrupted =
        || can_be_cut && (INTERRUPTED.load(SeqCst) || (ORPHANED.load(SeqCst) && !step.outlives));
    if step.role != Role::Command {
        // What these leave running is left alone: `setup` may well start a server.
        return Ok((group.wait(step.limit, &interrupted), Vec::new()));
    }
    let (sender, reports) = mpsc::channel();
    let (stdout, stderr, errors_log) = (group.0.stdout().take(), group.0.stderr().take(), log("errors.log"));
    let readers = [
        std::thread::spawn(move || {
            stdout.map(|pipe| output::follow(pipe, own_log, |text| drop(sender.send(text))))
        }),
        std::thread::spawn(move || stderr.map(|pipe| output::follow(pipe, errors_log, drop))),
    ];
    let end = group.wait(step.limit, &interrupted);
    group.end();
    let ended = Instant::now();
    retrim_study::poll(|| {
        (readers.iter().all(|reader| reader.is_finished()) || ended.elapsed() >= DRAIN_LIMIT).then_some(())
    });
    Ok((end, reports.try_iter().collect()))
}
