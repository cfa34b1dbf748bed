//! Trials from elsewhere: logs kept by hand, recordings, and other copies of a study.

mod cells;
mod columns;
mod import;
mod matching;
mod merge;
mod recordings;
mod rows;

use std::path::Path;

use serde::Serialize;

use crate::definition::Definition;
use crate::error::{Error, Result};
use crate::store::{Event, EventStore, StudyState, history_at};
use crate::validator::SettingValidator;
use crate::values::Parameters;
pub use columns::heading_of;

/// In a log, the outcome of a trial that has none yet.
pub const PENDING: &str = "pending";

/// How to read a log that does not speak for itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImportOptions {
    /// The heading of the column for a parameter or a measurement, or for `outcome`, `situation`, `note` or `trace`.
    pub columns: Vec<(String, String)>,
    /// The value, throughout the log, of parameters that have no column.
    pub set: Parameters,
    /// The outcome of every row, if no column has it. With none, a row that has a measurement is a success.
    pub outcome: Option<String>,
    /// Add every row, even if the log looks like one that was imported before.
    pub as_new: bool,
    /// Read a text file as the recording of one trial, and not as a table of trials.
    pub as_recording: bool,
}

/// What [`Study::import`](crate::Study::import) did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    /// Trials added.
    pub added: usize,
    /// Trials that the study had already.
    pub known: usize,
    /// Trials that the study had, and whose result was filled in or corrected.
    pub updated: usize,
    /// What was passed over or assumed.
    pub notes: Vec<String>,
}

impl std::fmt::Display for Imported {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Added {} trial{}", self.added, if self.added == 1 { "" } else { "s" })?;
        for (count, what) in [(self.updated, "updated"), (self.known, "already in the study")] {
            if count > 0 {
                write!(out, "; {count} {what}")?;
            }
        }
        write!(out, ".")
    }
}

/// A file that was read, and is yet to be compared with the study's own trials.
pub(crate) struct Incoming {
    file: String,
    trials: Trials,
    as_new: bool,
}

enum Trials {
    Rows(Vec<rows::Logged>),
    Copy(Box<StudyState>),
}

impl Incoming {
    pub fn read(
        path: &Path,
        definition: &Definition,
        options: &ImportOptions,
        imported: &mut Imported,
    ) -> Result<Self> {
        let file = path.display().to_string();
        let is_recording = options.as_recording
            || retrim_trace::detect_format(path).is_some()
                && (path.is_dir() || path.extension() == Some("db3".as_ref()) || history_at(path).is_none());
        let trials = match history_at(path)
            .filter(|_| !is_recording)
            .map(|history| EventStore::read_foreign(&history))
        {
            Some(Err(Error::DamagedStore { cause, .. })) => {
                return Err(Error::Import {
                    place: file,
                    cause: format!("it is damaged, or not a study's history ({cause})"),
                });
            }
            Some(other) => Trials::Copy(Box::new(other?)),
            None => {
                let mut set = definition.named(&definition.changed(definition.space.start(), &options.set)?);
                set.retain(|name, _| options.set.contains_key(name));
                let options = ImportOptions { set, ..options.clone() };
                let rows = if is_recording {
                    let trial = recordings::read_trial(path, definition, &options, &mut imported.notes);
                    vec![trial.map_err(|cause| Error::Import { place: file.clone(), cause })?]
                } else {
                    rows::read(path, definition, &options, &mut imported.notes)?
                };
                imported.notes.extend(import::oddities(definition, &rows));
                Trials::Rows(rows)
            }
        };
        Ok(Self { file, trials, as_new: options.as_new })
    }

    /// The events that add whatever the study lacks.
    pub fn events(self, validator: SettingValidator, imported: &mut Imported) -> Result<Vec<Event>> {
        match self.trials {
            Trials::Rows(rows) => import::events(validator, self.file, rows, self.as_new, imported),
            Trials::Copy(other) => merge::events(validator, &other, imported)
                .map_err(|cause| Error::Import { place: self.file, cause }),
        }
    }
}

/// The first few of some things, for a note.
pub(crate) fn some_of(items: &[impl ToString]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<String> = items.iter().take(SHOWN).map(ToString::to_string).collect();
    let more = items.len().checked_sub(SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    shown.join(", ") + &more.unwrap_or_default()
}
