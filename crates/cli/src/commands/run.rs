//! `retrim run`

use retrim_study::{Origin, RunEnd, RunOptions, Stage, Study, describe};

use crate::terminal::Terminal;
use crate::{Context, Result, interrupt, output};

#[derive(clap::Args)]
pub struct Run {
    /// Use this budget instead of the study's; earlier trials count
    #[arg(long, value_name = "TRIALS")]
    budget: Option<usize>,
    /// Spend the whole budget, whatever the stopping rule says
    #[arg(long)]
    whole_budget: bool,
    /// Run a pending trial again, instead of asking what happened in it
    #[arg(long)]
    again: bool,
}

impl Run {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut study = context.open()?;
        self.budget.inspect(|&budget| study.set_budget(budget));
        super::rehearse::if_needed(&mut study)?;
        let left = study.budget().saturating_sub(study.tally().spent);
        let end = drive(
            &mut study,
            RunOptions { whole_budget: self.whole_budget, again: self.again, ..Default::default() },
            left,
        )?;
        if matches!(end, RunEnd::Rule(_)) && study.tally().spent < study.budget() {
            output::message(format!(
                "The stopping rule ended the run early; `{}` goes on.",
                context.typed("run --whole-budget")
            ));
        }
        let best = study.best(false);
        context.print(&best, || super::best::text(&study, &best))
    }
}

/// Runs at most `trials` trials with the person at the terminal as operator, and says what the robot now holds.
pub fn drive(study: &mut Study, options: RunOptions, trials: usize) -> Result<RunEnd> {
    interrupt::listen()?;
    let mut terminal = Terminal::new(study, trials);
    let end = study.run(options, &mut terminal);
    let robot_values = terminal.robot_values.take();
    let is_restored = terminal.close();
    let given = study.trials().iter().rfind(|trial| {
        trial.stage != Stage::Held && trial.origin != Origin::Imported && trial.is_on_first_robot()
    });
    match given {
        _ if let Some(description) = robot_values => output::message(description),
        _ if is_restored => output::message(format!(
            "The robot was given its start again: {}",
            describe(&study.definition().start())
        )),
        Some(last) => output::message(format!(
            "The robot was last given trial {}: {}",
            last.number,
            crate::progress::describe_changes(&study.definition().start(), &last.parameters)
        )),
        None => {}
    }
    if let (Ok(RunEnd::Crashes), Err(obstacle)) = (&end, study.validator().check_new_trial()) {
        output::message(format!("Stopped: {obstacle}."));
    }
    Ok(end?)
}
