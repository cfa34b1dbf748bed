//! `retrim history`

use retrim_views::{TrialTable, text_table};

use crate::{Context, Result};

#[derive(clap::Args)]
pub struct History {
    #[command(flatten)]
    exchange: super::exchange::Exchange,
}

impl History {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut study = context.open()?;
        if let Some(done) = self.exchange.run(context, &mut study) {
            return done;
        }
        context.warn_of_changed_files(&study);
        context.print(&study.trials(), || match study.trials() {
            [] => format!("No trials yet. `{}` gives the first.", context.typed("ask")),
            _ => text_table(&TrialTable::shown(&study, usize::MAX).lines()),
        })
    }
}
