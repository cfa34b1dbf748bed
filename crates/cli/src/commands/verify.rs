//! `retrim verify`

use std::io::IsTerminal;

use retrim_study::{Next, RunEnd, RunOptions, Verification, describe};

use crate::{Context, Error, Result};

#[derive(clap::Args)]
pub struct Verify {
    /// Trials of the recommendation [default: as many as can show the target, such as 14 for 80% and 29 for 90%]
    #[arg(short = 'n', long)]
    trials: Option<usize>,
    /// Run as many trials of the start, in turn with them
    #[arg(long, value_parser = ["start"])]
    against: Option<String>,
    /// Run a pending trial again, instead of asking what happened in it
    #[arg(long)]
    again: bool,
    /// Give up an unfinished verification; it stays on record
    #[arg(long, conflicts_with_all = ["trials", "against", "again"])]
    abandon: bool,
}

#[derive(serde::Serialize)]
struct Attempts<'a> {
    #[serde(flatten)]
    latest: Option<&'a Verification>,
    attempts: &'a [Verification],
    next: Next,
    passed: bool,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut study = context.open()?;
        let mut end = None;
        if self.abandon {
            study.abandon_verification()?;
        } else {
            let trial_count = study.begin_verification(self.trials, self.against.is_some())?;
            if study.definition().robot.is_some() || std::io::stdin().is_terminal() {
                let options = RunOptions { again: self.again, verifying: true, ..RunOptions::default() };
                end = Some(super::run::drive(
                    &mut study,
                    options,
                    trial_count * (1 + self.against.iter().len()),
                )?);
            }
        }
        let best = study.best(false);
        let attempts = &best.verifications;
        let has_passed = best.proof.holds()
            && attempts
                .last()
                .is_some_and(|latest| latest.of_recommendation && latest.recommended.unmeasured == 0);
        context.print(
            &Attempts { latest: attempts.last(), attempts, next: best.next, passed: has_passed },
            || {
                let text = |attempt: &Verification| {
                    format!("{attempt}\n  {}\n", describe(&attempt.recommended.parameters))
                };
                attempts.iter().map(text).collect::<String>() + &retrim_views::commands::advice(&study, &best)
            },
        )?;
        match end {
            Some(end) if end != RunEnd::Verified || !has_passed => Err(Error::VerificationNotPassed),
            // A program that hands out the trials itself reads `passed` in the JSON.
            None if !self.abandon && !context.json => Err(Error::VerificationNotRun),
            _ => Ok(()),
        }
    }
}
