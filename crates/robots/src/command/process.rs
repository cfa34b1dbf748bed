//! Running a user's program, and ending it with all its children.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
use retrim_study::poll;
use serde::{Deserialize, Serialize};

/// Why a program is no longer running.
#[derive(Serialize, Deserialize)]
pub(super) enum End {
    Exited {
        succeeded: bool,
        status: String,
    },
    TimedOut(Duration),
    Interrupted,
    /// Its supervisor was killed, so it was ended.
    Unsupervised,
}

impl End {
    pub fn succeeded(&self) -> bool {
        matches!(self, Self::Exited { succeeded: true, .. })
    }

    /// As a verb phrase.
    pub fn describe(&self) -> String {
        match self {
            Self::Exited { status, .. } => format!("ended with {status}"),
            Self::TimedOut(limit) => format!("was stopped at its time limit of {} s", limit.as_secs_f64()),
            Self::Interrupted => "was interrupted".into(),
            Self::Unsupervised => "was ended when the process that watched over it was killed".into(),
        }
    }
}

/// A program in a process group of its own, or on Windows in a job.
pub(super) struct Group(pub Box<dyn ChildWrapper>);

impl Group {
    pub fn spawn(mut command: Command) -> std::io::Result<Self> {
        command.stdin(Stdio::null());
        let mut wrapped = CommandWrap::from(command);
        #[cfg(unix)]
        wrapped.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        wrapped.wrap(process_wrap::std::JobObject);
        wrapped.spawn().map(Self)
    }

    /// Waits for the program itself. If it overruns or is interrupted, the whole group is ended.
    pub fn wait(&mut self, limit: Option<Duration>, interrupted: &dyn Fn() -> bool) -> End {
        let begun = Instant::now();
        let end = poll(|| match (self.0.inner_mut().try_wait(), limit) {
            (Ok(Some(status)), _) => {
                Some(End::Exited { succeeded: status.success(), status: status.to_string() })
            }
            (_, Some(limit)) if begun.elapsed() >= limit => Some(End::TimedOut(limit)),
            (Err(_), _) => Some(End::Interrupted),
            _ => interrupted().then_some(End::Interrupted),
        });
        if !matches!(end, End::Exited { .. }) {
            self.end();
        }
        end
    }

    /// Ends whatever is left of the group.
    pub fn end(&mut self) {
        // The leader counts as a member until it is reaped.
        end_group(self.0.id(), || drop(self.0.inner_mut().try_wait()));
        #[cfg(windows)]
        self.0.start_kill().ok();
        self.0.inner_mut().wait().ok();
    }
}

/// Interrupts a process group, and kills it if it has not tidied up within 5 s.
#[cfg(unix)]
pub(super) fn end_group(leader: u32, mut reap: impl FnMut()) {
    use nix::sys::signal::{Signal, killpg};
    let (group, begun) = (nix::unistd::Pid::from_raw(leader as i32), Instant::now());
    if killpg(group, Signal::SIGINT).is_ok() {
        poll(|| {
            reap();
            (killpg(group, None).is_err() || begun.elapsed() >= Duration::from_secs(5)).then_some(())
        });
        killpg(group, Signal::SIGKILL).ok();
    }
}

/// There are no signals here.
#[cfg(not(unix))]
pub(super) fn end_group(_: u32, _: impl FnMut()) {}
