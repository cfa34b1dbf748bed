//! One file for each command.

mod apply;
mod ask;
mod best;
mod bisect;
mod check;
mod completions;
mod demo;
mod exchange;
mod history;
mod init;
mod node;
mod recording;
mod rehearse;
mod report;
mod reproduce;
mod run;
mod scan;
mod serve;
mod simulate;
mod tell;
mod test;
mod undo;
mod verify;

pub use ask::trial_text;

use retrim_study::{Parameters, Study};

use crate::{Context, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Watch a simulated drone get repaired in a few trials, or a wobbling loop get tuned
    Demo(demo::Demo),
    /// List the tunable values in behavior trees and parameter files, or the signals in a recording
    Scan(scan::Scan),
    /// Write a commented study file
    Init(init::Init),
    /// Write a study that finds which changes broke the robot, since a version that worked
    Bisect(bisect::Bisect),
    /// Check the study, the link to its ROS 2 robot, or a recording, without moving anything
    Check(check::Check),
    /// Learn from the simulator, so that fewer real trials are needed
    Rehearse(rehearse::Rehearse),
    /// Run trials until the budget or the stopping rule
    Run(run::Run),
    /// Show the pending trial, or else a new one
    Ask(ask::Ask),
    /// Record how a trial ended
    Tell(tell::Tell),
    /// Take back your own result or correction of a trial
    Undo(undo::Undo),
    /// Show the recommended setting, and why
    Best(best::BestArguments),
    /// Measure the recommendation in fresh trials
    Verify(verify::Verify),
    /// Check in fresh trials that the files as they are still work, and exit with 1 if not
    Test(test::Test),
    /// Write the recommendation into your files, and show the difference
    Apply(apply::Apply),
    /// List every trial, export them, or import a log
    History(history::History),
    /// Write one offline page with the answer and the evidence
    Report(report::Report),
    /// Serve the operator's page, to enter results from a browser or a phone
    Serve(serve::Serve),
    /// Run many trials in one of the drone's built-in worlds
    Simulate(simulate::Simulate),
    /// Run a paper's experiments again, and write them up beside the published figures
    Reproduce(reproduce::Reproduce),
    /// Print the script that makes a shell complete these commands
    Completions(completions::Completions),
    /// Run a study's commands for another Retrim, which starts this by itself
    #[command(hide = true)]
    Supervise,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(context),
            Self::Scan(command) => command.run(context),
            Self::Init(command) => command.run(context),
            Self::Bisect(command) => command.run(context),
            Self::Test(command) => command.run(context),
            Self::Check(command) => command.run(context),
            Self::Rehearse(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Ask(command) => command.run(context),
            Self::Tell(command) => command.run(context),
            Self::Undo(command) => command.run(context),
            Self::Best(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::Apply(command) => command.run(context),
            Self::History(command) => command.run(context),
            Self::Report(command) => command.run(context),
            Self::Serve(command) => command.run(context),
            Self::Completions(command) => command.run(context),
            Self::Simulate(command) => command.run(context),
            Self::Reproduce(command) => command.run(context),
            Self::Supervise => {
                retrim_robots::supervise();
                Ok(())
            }
        }
    }
}

/// Reads `NAME=VALUE`.
fn assignment(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().into()))
}

/// Parameters' values as they were typed.
fn values(study: &Study, typed: &[(String, String)]) -> retrim_study::Result<Parameters> {
    typed
        .iter()
        .map(|(name, text)| Ok((name.clone(), study.definition().parameter(name)?.1.parse(text)?)))
        .collect()
}
