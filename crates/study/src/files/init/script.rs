//! The trial script that a first study runs.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// A script in the language that a system starts by itself.
pub(super) struct Script {
    extension: &'static str,
    text: &'static str,
    /// A comment that ends in the folder of a trial's copies.
    copy_line: &'static str,
    line_end: &'static str,
}

impl Script {
    const SHELL: Self = Self {
        extension: ".sh",
        text: include_str!("trial.sh"),
        copy_line: "#      \"$RETRIM_FILES/",
        line_end: "\n",
    };
    const BATCH: Self = Self {
        extension: ".cmd",
        text: include_str!("trial.cmd"),
        copy_line: "rem    \"%RETRIM_FILES%/",
        line_end: "\r\n",
    };
    pub const NATIVE: Self = if cfg!(windows) { Self::BATCH } else { Self::SHELL };

    /// A part of a study that names shell scripts, with scripts of this kind in their place.
    pub fn named_in(&self, study: &str) -> String {
        study.replace(".sh\"", &format!("{}\"", self.extension))
    }

    /// Writes the script into a folder. One that is there already is the user's, and is left alone.
    pub fn write<'a>(
        &self,
        folder: &Path,
        copies: impl Iterator<Item = &'a Path>,
    ) -> Result<Option<PathBuf>> {
        let line = |copy: &Path| {
            format!("{}{}\"\n", self.copy_line, copy.to_string_lossy().replace(char::is_control, " "))
        };
        let listed: String = copies.map(line).collect();
        let listed = if listed.is_empty() { line(Path::new("...")) } else { listed };
        let text = self.text.replacen("COPIES", &listed, 1);
        let text: String = text.lines().flat_map(|line| [line, self.line_end]).collect();
        let path = folder.join(format!("trial{}", self.extension));
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
        match options
            .write(true)
            .create_new(true)
            .open(&path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
        {
            Err(cause) if cause.kind() == std::io::ErrorKind::AlreadyExists => Ok(None),
            written => written.map_err(Error::writing(&path)).map(|()| Some(path)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_gets_a_batch_file_that_its_study_names() {
        let folder = tempfile::tempdir().unwrap();
        let path = Script::BATCH.write(folder.path(), [Path::new("gains.h")].into_iter()).unwrap().unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(
            path.ends_with("trial.cmd")
                && text.starts_with("@echo off\r\n")
                && text.ends_with("exit /b 1\r\n")
        );
        assert!(text.contains("rem    \"%RETRIM_FILES%/gains.h\"\r\n"));
        let robot = Script::BATCH.named_in(super::super::ROBOT);
        assert!(robot.contains("command = [\"./trial.cmd\"]") && !robot.contains(".sh"));
    }
}
