//! `retrim undo`

use crate::{Context, Result};

#[derive(clap::Args)]
pub struct Undo {
    /// The trial's number
    trial: usize,
    /// The name that was given to `tell --operator`
    #[arg(long, value_name = "NAME")]
    operator: Option<String>,
}

impl Undo {
    pub fn run(self, context: &Context) -> Result<()> {
        let trial = context.open()?.undo(self.trial, self.operator.as_deref())?;
        context.print(&trial, || match trial.outcome() {
            Some(outcome) => format!("Trial {} is `{}` again.", trial.number, outcome.name),
            None => format!("Trial {} is pending.", trial.number),
        })
    }
}
