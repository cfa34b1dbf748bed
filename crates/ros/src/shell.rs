//! Where the bridge runs.

use std::process::Command;

use crate::{Error, Result};

/// Reads the bridge from its input, so that nothing has to be installed or left on the robot.
const LOADER: &str = "import json, sys; exec(json.loads(sys.stdin.readline()))";

/// How to get a Python that has `rclpy`. The default is the present environment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shell {
    /// A host, as `ssh` takes it.
    pub ssh: Option<String>,
    /// Files for bash to source first.
    pub source: Vec<String>,
    /// The interpreter.
    pub python: Option<String>,
}

impl Shell {
    /// The commands to try, in turn, each with its name for messages.
    pub(crate) fn commands(&self) -> Result<Vec<(String, Command)>> {
        match &self.python {
            Some(python) => Ok(vec![self.command(python)?]),
            None if cfg!(windows) && self.ssh.is_none() => Ok(vec![self.command("python")?]),
            // A virtual environment, such as Retrim's own, hides the system's packages that rclpy needs.
            None => Ok(vec![self.command("python3")?, self.command("/usr/bin/python3")?]),
        }
    }

    fn command(&self, python: &str) -> Result<(String, Command)> {
        let sourcing = self.source.iter().map(|file| Ok(format!("source {} </dev/null && ", path(file)?)));
        let script =
            format!("{}exec {} -c {}", sourcing.collect::<Result<String>>()?, path(python)?, quoted(LOADER)?);
        let remote = format!("bash -c {}", quoted(&script)?);
        let (name, words) = match &self.ssh {
            Some(host) => {
                let words =
                    vec!["ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "--", host, &remote];
                (format!("ssh {host} {python}"), words)
            }
            None if self.source.is_empty() && !python.starts_with('~') => {
                (python.into(), vec![python, "-c", LOADER])
            }
            None => (python.into(), vec!["bash", "-c", &script]),
        };
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        // Ctrl-C and Ctrl-Z are for Retrim: the bridge must live to halt the robot.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200); // CREATE_NEW_PROCESS_GROUP
        Ok((name, command))
    }
}

/// Quoted, but for a leading `~/`.
fn path(text: &str) -> Result<String> {
    text.strip_prefix("~/").map_or_else(|| quoted(text), |rest| Ok(format!("~/{}", quoted(rest)?)))
}

fn quoted(text: &str) -> Result<String> {
    shlex::try_quote(text).map(Into::into).map_err(|cause| Error::Config(cause.to_string()))
}
