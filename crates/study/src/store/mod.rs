//! The event store: a log of events on disk, and its state in memory.

mod database;
mod event;
mod format_1;
mod measurement_changes;
mod migration;
mod snapshot;
mod state;

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::Result;
pub(crate) use crate::trial::Epoch;
use database::Database;
pub(crate) use event::{Asked, Attempt, Binding, Event, FilesEvent, Version};
pub(crate) use measurement_changes::{MeasurementChange, find_measurement_changes};
pub(crate) use migration::ParameterMigration;
pub(crate) use snapshot::{Outline, Snapshot, Start, digest, plain};
pub use state::Tally;
pub(crate) use state::{AttemptState, ImportedLog, Step, StudyState};

/// Any number of processes may have one event store open.
pub(crate) struct EventStore {
    database: Database,
    pub state: StudyState,
    /// `None` if the store is a file.
    pub memory_uri: Option<String>,
    /// How many writes are open inside each other. The outermost one commits them all.
    depth: usize,
    /// The revision when the outermost was opened.
    committed: u64,
}

impl EventStore {
    pub fn in_memory() -> Result<Self> {
        Self::connect_in_memory(format!("file:/retrim-{}?vfs=memdb", uuid::Uuid::new_v4()))
    }

    /// Opens the in-memory store at `uri`, which the connections of this process share, or creates it.
    pub fn connect_in_memory(uri: String) -> Result<Self> {
        Self::over(Database::in_memory(&uri)?).map(|store| Self { memory_uri: Some(uri), ..store })
    }

    pub fn open(path: &Path) -> Result<Self> {
        Self::over(Database::open(path, true)?)
    }

    pub fn create(path: &Path) -> Result<Self> {
        Database::create(path).and_then(|()| Self::open(path))
    }

    /// Another study's state. Its store is never created or changed.
    pub fn read_foreign(path: &Path) -> Result<StudyState> {
        Ok(Self::over(Database::open(path, false)?)?.state)
    }

    fn over(database: Database) -> Result<Self> {
        let mut store =
            Self { database, state: StudyState::default(), memory_uri: None, depth: 0, committed: 0 };
        store.read().map(|()| store)
    }

    pub fn path(&self) -> Option<&Path> {
        self.database.path()
    }

    /// A number that grows with every event.
    pub fn revision(&self) -> u64 {
        self.database.revision()
    }

    /// Folds in what any process has added.
    pub fn read(&mut self) -> Result<()> {
        if self.depth == 0 {
            self.database.check_in_place()?;
        }
        self.database.read_new(|record| self.state.apply(record))
    }

    /// Appends the events that `decide` gives, all or none, with no other process writing in between.
    pub fn write(&mut self, decide: impl FnOnce(&StudyState) -> Result<Vec<Event>>) -> Result<()> {
        self.begin()?;
        let appended = decide(&self.state).and_then(|events| self.append(&events));
        self.end(appended)
    }

    /// Adds events to a write that is open.
    pub fn append(&mut self, events: &[Event]) -> Result<()> {
        self.database.append(events)
    }

    /// Opens a write, which [`EventStore::end`] must close. Writes inside it share its one sync to disk.
    pub fn begin(&mut self) -> Result<()> {
        if self.depth == 0 {
            self.database.begin()?;
            self.read().inspect_err(|_| self.database.roll_back())?;
            self.committed = self.revision();
        }
        self.depth += 1;
        Ok(())
    }

    /// Closes a write; the outermost is kept if `so_far` is no error.
    pub fn end(&mut self, so_far: Result<()>) -> Result<()> {
        self.depth -= 1;
        if self.depth > 0 {
            return so_far.and_then(|()| self.read());
        }
        let written = so_far.and_then(|()| self.database.commit());
        if written.is_err() {
            self.database.roll_back();
            if self.revision() != self.committed {
                // The state has taken in events of inner writes.
                self.database.rewind();
                self.state = self.state.afresh();
            }
        }
        let read = self.read();
        written.and(read)
    }
}

/// The history that a path stands for, unless it is some other kind of file.
pub(crate) fn history_at(path: &Path) -> Option<PathBuf> {
    let mut first = [0; 16];
    let is_database = path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut first)).is_ok()
        && first == *b"SQLite format 3\0";
    match path.extension().and_then(|extension| extension.to_str()) {
        _ if path.is_dir() => Some(path.join("retrim.db")),
        Some("toml") => Some(path.with_extension("db")),
        extension => (is_database || extension == Some("db")).then(|| path.into()),
    }
}
