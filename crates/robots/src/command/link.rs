//! Retrim's end of the pipes to a supervisor.

use std::ffi::OsString;
use std::io::{BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap};
use retrim_study::{Error, Result};

use super::process::{End, end_group};
use super::supervisor::{Reply, Request, Step};

/// A supervisor, which is started when it is first needed, and again if it has died.
pub(super) struct Link {
    words: Vec<OsString>,
    /// The file that it locks, if it drives a real robot.
    lock: Option<OsString>,
    running: Option<(Box<dyn ChildWrapper>, Receiver<Reply>)>,
}

impl Link {
    pub fn new(words: &[OsString]) -> Self {
        Self { words: words.into(), lock: None, running: None }
    }

    pub fn lock(&mut self, file: &Path) {
        self.lock = Some(file.into());
    }

    /// Has the steps run in turn. Each must then be waited for.
    pub fn order(&mut self, steps: Vec<Step>, owed: Vec<Step>) -> Result<()> {
        self.running.take_if(|(child, _)| !matches!(child.inner_mut().try_wait(), Ok(None)));
        if self.running.is_none() {
            self.start().map_err(|cause| {
                let program =
                    self.words.first().map(|program| program.display().to_string()).unwrap_or_default();
                let cause = format!(
                    "cannot start `{program}`, which keeps the time limit of the study's commands: {cause}"
                );
                Error::Robot { cause: cause.into(), bad_input: false }
            })?;
        }
        self.send(&Request::Run { steps, owed });
        Ok(())
    }

    /// How the next step ended and the outcome lines that it printed, or why it could not start.
    pub fn wait(&mut self, interrupted: &dyn Fn() -> bool) -> Result<(End, Vec<String>), String> {
        let mut group = None;
        while let Some((_, replies)) = &self.running {
            match replies.recv_timeout(Duration::from_millis(20)) {
                Ok(Reply::Ended(ended)) => return ended,
                Ok(Reply::Started(leader)) => group = Some(leader),
                Err(RecvTimeoutError::Disconnected) => self.close(),
                _ if interrupted() => self.send(&Request::Interrupt),
                _ => {}
            }
        }
        group.inspect(|&leader| end_group(leader, || {}));
        Ok((End::Unsupervised, Vec::new()))
    }

    /// Returns once the supervisor has run what it owes, and has gone.
    pub fn close(&mut self) {
        self.send(&Request::Quit);
        if let Some((mut child, _)) = self.running.take() {
            child.inner_mut().wait().ok();
        }
    }

    fn start(&mut self) -> std::io::Result<()> {
        let (program, arguments) = self.words.split_first().ok_or(std::io::ErrorKind::NotFound)?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // CREATE_NEW_PROCESS_GROUP and CREATE_NO_WINDOW keep the console's Ctrl-C and closing from it.
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x0800_0200);
        let mut wrapped = CommandWrap::from(command);
        #[cfg(unix)]
        wrapped.wrap(process_wrap::std::ProcessSession);
        let mut child = wrapped.spawn()?;
        let (pipe, (sender, replies)) =
            (child.stdout().take().ok_or(std::io::ErrorKind::BrokenPipe)?, mpsc::channel());
        std::thread::spawn(move || {
            let replies = serde_json::Deserializer::from_reader(BufReader::new(pipe)).into_iter();
            replies.map_while(Result::ok).try_for_each(|reply| sender.send(reply))
        });
        self.running = Some((child, replies));
        // Until it holds the lock, another run could take a trial that it is about to start for a dead one's.
        let Some(lock) = self.lock.clone() else { return Ok(()) };
        self.send(&Request::Lock(lock));
        self.running
            .iter()
            .try_for_each(|(_, replies)| replies.recv().map(drop))
            .map_err(|_| std::io::Error::other("it ended at once"))
    }

    /// If it has died, the next wait finds that out.
    fn send(&mut self, request: &Request) {
        if let Some(pipe) = self.running.as_mut().and_then(|(child, _)| child.stdin().as_mut()) {
            pipe.write_all(format!("{}\n", serde_json::json!(request)).as_bytes()).ok();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.close();
    }
}
