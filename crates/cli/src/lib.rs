//! The `retrim` command, as a function that the binary and the Python package both call.

mod commands;
mod error;
mod hints;
mod interrupt;
mod live;
mod output;
mod progress;
mod serve;
mod terminal;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;
use retrim_robots::Standard;
use retrim_study::Study;

use commands::Command;
use error::{Error, Result};

/// Gets a robot's behaviour working again in as few real trials as possible.
#[derive(Parser)]
#[command(name = "retrim", version, after_help = "New here? Try `retrim demo`, then `retrim init`.")]
struct Arguments {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Command,
}

/// The options of every command.
#[derive(clap::Args)]
#[command(next_display_order = 100)]
struct Context {
    /// The study file, or a folder that holds retrim.toml
    #[arg(long, global = true, value_name = "PATH", default_value = "retrim.toml")]
    study: PathBuf,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[arg(skip)]
    robots: Standard,
}

impl Context {
    fn study_path(&self) -> PathBuf {
        if self.study.is_dir() { self.study.join("retrim.toml") } else { self.study.clone() }
    }

    fn open(&self) -> Result<Study> {
        Ok(Study::open_with(self.study_path(), self.robots.clone().shared())?)
    }

    /// A command for this study, as the user can type it.
    fn typed(&self, words: &str) -> String {
        retrim_views::commands::typed(&self.study_path(), words)
    }

    /// An error, with the command that cures it.
    fn explained(&self, error: &retrim_study::Error) -> String {
        hints::of(error, &self.study_path()).map_or(error.to_string(), |hint| format!("{error}.\n{hint}"))
    }

    /// For commands that work whatever has become of the tuned files.
    fn warn_of_changed_files(&self, study: &Study) {
        study.validator().check_files().inspect_err(|problem| output::warning(self.explained(problem))).ok();
    }

    /// Prints a command's result, for a program or for a person.
    fn print(&self, result: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<()> {
        output::result(&if self.json { serde_json::to_string_pretty(result)? } else { text() })
    }

    /// The same for text that another program may read, such as a diff.
    fn print_exactly(&self, result: &impl serde::Serialize, text: &str) -> Result<()> {
        if self.json { self.print(result, String::new) } else { output::exactly(text) }
    }
}

/// Runs a command line, the program's name first. Returns 0 on success, 2 for bad input and 1 otherwise.
///
/// `itself` starts this command line anew in another process, which then watches over a study's commands.
pub fn main(arguments: impl IntoIterator<Item = OsString>, itself: Vec<OsString>) -> u8 {
    let Arguments { mut context, command } = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments,
        Err(message) => {
            message.print().ok();
            return if message.use_stderr() { 2 } else { 0 };
        }
    };
    context.robots = robots(itself);
    match command.run(&context) {
        Ok(()) => 0,
        Err(error) => {
            let message =
                if let Error::Study(error) = &error { context.explained(error) } else { error.to_string() };
            output::message(format!("error: {message}"));
            if error.is_bad_input() { 2 } else { 1 }
        }
    }
}

/// The usual robots, for a program that has this command line when it is started as `itself`.
pub fn robots(itself: Vec<OsString>) -> Standard {
    Standard { supervisor: [itself, vec!["supervise".into()]].concat() }
}
