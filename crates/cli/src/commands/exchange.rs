//! The options of `retrim history` that export it, add to it, keep it or drop it.

use std::path::{Path, PathBuf};

use retrim_study::{Error, ImportOptions, Imported, Study};
use retrim_views::Views;
use serde_json::json;

use crate::{Context, Result, output};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action"))]
pub struct Exchange {
    /// Print the trials as CSV, or write them to this file; one named .xlsx gets a workbook
    #[arg(long, visible_alias = "export", value_name = "FILE", group = "action")]
    csv: Option<Option<PathBuf>>,
    /// Add the trials of a CSV or xlsx log, or of recordings, or merge another copy of the study (its .db)
    #[arg(long, value_name = "FILE", group = "action", num_args = 1..)]
    import: Option<Vec<PathBuf>>,
    /// The log's heading for a parameter or a measurement, or for outcome, situation, note or trace
    #[arg(long, value_name = "NAME=HEADING", requires = "import", value_parser = super::assignment)]
    column: Vec<(String, String)>,
    /// The value, throughout the log, of a parameter or the outcome that has no column
    #[arg(long, value_name = "NAME=VALUE", requires = "import", value_parser = super::assignment)]
    set: Vec<(String, String)>,
    /// Add every row, even if the log looks like one that was imported before
    #[arg(long, requires = "import")]
    as_new: bool,
    /// After a tuned file or a parameter was changed: the robot is the same, so keep the trials and the start
    #[arg(long, group = "action")]
    keep: bool,
    /// The robot is another: void every trial, and start from the files as they are now
    #[arg(long, group = "action")]
    drop: bool,
}

impl Exchange {
    /// `None` if no option asks for anything.
    pub fn run(self, context: &Context, study: &mut Study) -> Option<Result<()>> {
        Some(match (&self.csv, &self.import) {
            (Some(file), _) => export(context, study, file.as_deref()),
            (_, Some(files)) => self.import(context, study, files),
            _ if self.keep => keep(context, study),
            _ if self.drop => drop(context, study),
            _ => return None,
        })
    }

    fn import(&self, context: &Context, study: &mut Study, files: &[PathBuf]) -> Result<()> {
        let (outcome, set): (Vec<_>, Vec<_>) = self
            .set
            .iter()
            .cloned()
            .partition(|(name, _)| name == "outcome" && study.definition().parameter(name).is_err());
        let (outcome, set) =
            (outcome.into_iter().next_back().map(|(_, name)| name), super::values(study, &set)?);
        let options = ImportOptions {
            columns: self.column.clone(),
            set,
            outcome,
            as_new: self.as_new,
            ..ImportOptions::default()
        };
        let mut imported = Imported::default();
        for file in files {
            let Imported { added, known, updated, mut notes } = study.import(file, &options)?;
            notes.retain(|note| !imported.notes.contains(note));
            notes.iter().for_each(output::message);
            imported.added += added;
            imported.known += known;
            imported.updated += updated;
            imported.notes.extend(notes);
        }
        context.print(&imported, || imported.to_string())
    }
}

fn export(context: &Context, study: &Study, file: Option<&Path>) -> Result<()> {
    let Some(file) = file.filter(|file| *file != Path::new("-")) else {
        return context.print_exactly(&study.trials(), &study.to_csv());
    };
    retrim_views::export(study, file)?;
    context.print(&study.trials(), || format!("Wrote {}", file.display()))
}

fn keep(context: &Context, study: &mut Study) -> Result<()> {
    let diff = match study.validator().check_files() {
        Err(Error::FilesChanged(change) | Error::ParametersChanged(change)) => Some(change),
        _ => None,
    };
    study.keep_history()?;
    context.print(&json!({ "kept": study.tally().told, "diff": diff }), || match &diff {
        Some(diff) => {
            format!("{diff}\nThe trials and the start are kept, and go on with the files as they are now.")
        }
        None => "Nothing has changed.".into(),
    })
}

fn drop(context: &Context, study: &mut Study) -> Result<()> {
    let dropped = study.drop_history()?;
    context.print(&json!({ "dropped": dropped, "start": study.definition().start() }), || {
        format!(
            "Trials made void: {dropped}. The history still lists them.\nThe study starts from {}",
            retrim_study::describe(&study.definition().start())
        )
    })
}
