//! The log of events, in one SQLite file.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, ErrorCode, OpenFlags, params};

use super::event::{Event, Record};
use crate::error::{Error, Result};

/// "RTRM".
const APPLICATION_ID: i64 = 0x5254_524D;
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);
/// Format 3 has the table of format 2, and events with fields that a reader of format 2 would silently drop.
const FORMAT: i64 = 3;
/// Format 1 has no `checksum`.
const COLUMNS: &str =
    "(seq INTEGER PRIMARY KEY, time TEXT NOT NULL, event TEXT NOT NULL, checksum INTEGER NOT NULL)";

pub(super) struct Database {
    connection: Connection,
    path: Option<PathBuf>,
    /// When the file was made, which tells it from another that takes its name.
    made: Option<SystemTime>,
    format: i64,
    /// The sequence number of the last event read.
    read: i64,
}

impl Database {
    pub fn in_memory(uri: &str) -> Result<Self> {
        let connection = Connection::open(uri).and_then(|connection| {
            connection.busy_timeout(BUSY_TIMEOUT)?;
            if connection.table_exists(None, "events")? { Ok(connection) } else { lay_out(connection) }
        });
        let connection = connection.map_err(|cause| failure(None, cause))?;
        Ok(Self { connection, path: None, made: None, format: FORMAT, read: 0 })
    }

    /// Makes an empty store, unless another process just has. It takes its name only once it is whole, so a file
    /// of no bytes is always damage.
    pub fn create(path: &Path) -> Result<()> {
        let draft = retrim_files::draft_beside(path).map_err(Error::writing(path))?.into_temp_path();
        Connection::open(&draft).and_then(lay_out).map_err(|cause| failure(Some(path), cause))?;
        match draft.persist_noclobber(path) {
            Err(failed) if !path.exists() => Err(Error::writing(path)(failed.error)),
            _ => Ok(()),
        }
    }

    /// A foreign or newer file is an error, before anything is written to it.
    pub fn open(path: &Path, writable: bool) -> Result<Self> {
        let made = std::fs::metadata(path).map_err(Error::reading(path))?.created().ok();
        let flags =
            if writable { OpenFlags::SQLITE_OPEN_READ_WRITE } else { OpenFlags::SQLITE_OPEN_READ_ONLY };
        // SQLite would read a relative name that begins with `file:` as a URI.
        let opened = Connection::open_with_flags(Path::new(".").join(path), flags);
        let connection = opened.map_err(|cause| failure(Some(path), cause))?;
        let mut database = Self { connection, path: Some(path.into()), made, format: 0, read: 0 };
        database.sql(|connection| connection.busy_timeout(BUSY_TIMEOUT))?;
        // The rollback journal keeps a study in one file that is safe to copy. EXTRA also syncs its removal, without
        // which a power cut could undo the last commit; on macOS only `fullfsync` empties the drive's own cache.
        database.sql(|connection| {
            connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
        })?;
        database.format = database.stored_format()?;
        Ok(database)
    }

    fn stored_format(&self) -> Result<i64> {
        let query = "SELECT application_id, user_version FROM pragma_application_id, pragma_user_version";
        match self.sql(|connection| connection.query_row(query, [], |row| <(i64, i64)>::try_from(row)))? {
            (APPLICATION_ID, found @ 1..=FORMAT) => Ok(found),
            (APPLICATION_ID, found) if found > FORMAT => {
                Err(Error::NewerStore { path: name(self.path.as_deref()), found, known: FORMAT })
            }
            (0, 0) => Err(self.damaged("it is empty, or another program's database")),
            _ => Err(self.damaged("it is another program's database")),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Fails if the file has been removed or replaced since it was opened.
    pub fn check_in_place(&self) -> Result<()> {
        match &self.path {
            Some(path) if !path.metadata().is_ok_and(|file| file.created().ok() == self.made) => {
                Err(Error::StoreReplaced(path.clone()))
            }
            _ => Ok(()),
        }
    }

    /// Hands over each event written, by any process, since the last call.
    pub fn read_new(&mut self, mut apply: impl FnMut(Record) -> Result<(), String>) -> Result<()> {
        let failed = |cause| failure(self.path.as_deref(), cause);
        let query = "SELECT * FROM events WHERE seq > ? ORDER BY seq";
        let mut statement = self.connection.prepare_cached(query).map_err(failed)?;
        let columns = |row: &rusqlite::Row| {
            let stored = if self.format > 1 { Some(row.get::<_, u32>(3)?) } else { None };
            Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?, row.get::<_, String>(2)?, stored))
        };
        for row in statement.query_map([self.read], columns).map_err(failed)? {
            let (seq, time, json, stored) = row.map_err(failed)?;
            let event = match stored {
                _ if seq != self.read + 1 => Err("it is missing".into()),
                Some(stored) if stored != checksum(seq, &time, &json) => Err("it fails its checksum".into()),
                _ => serde_json::from_str(&json).map_err(|cause| cause.to_string()),
            };
            let applied = event.and_then(|event| apply(Record { time, event }));
            applied.map_err(|cause| self.damaged(format!("event {}: {cause}", self.read + 1)))?;
            self.read = seq;
        }
        Ok(())
    }

    /// The number of events read.
    pub fn revision(&self) -> u64 {
        self.read as u64
    }

    /// Makes the next read begin with the first event.
    pub fn rewind(&mut self) {
        self.read = 0;
    }

    /// Takes the write lock, so that what is decided next rests on the whole log.
    pub fn begin(&self) -> Result<()> {
        self.sql(|connection| connection.execute_batch("BEGIN IMMEDIATE"))
    }

    /// Adds events after the last one read. Only this connection sees them until the commit.
    pub fn append(&self, events: &[Event]) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        if self.format == 1 && self.stored_format()? == 1 {
            self.sql(add_checksums)?;
        }
        if self.format < FORMAT {
            self.sql(|connection| connection.pragma_update(None, "user_version", FORMAT))?;
        }
        let time = format!("{:.0}", jiff::Timestamp::now());
        self.sql(|connection| {
            let mut insert = connection.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?)")?;
            for (seq, event) in (self.read + 1..).zip(events) {
                let json = serde_json::to_string(event)
                    .map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?;
                insert.execute(params![seq, time, json, checksum(seq, &time, &json)])?;
            }
            Ok(())
        })
    }

    /// Returns once all that was appended is on disk.
    pub fn commit(&self) -> Result<()> {
        self.sql(|connection| connection.execute_batch("COMMIT"))
    }

    /// Gives up the write lock, unless SQLite has already done so.
    pub fn roll_back(&self) {
        self.connection.execute_batch("ROLLBACK").ok();
    }

    fn damaged(&self, cause: impl Into<String>) -> Error {
        Error::DamagedStore { path: name(self.path.as_deref()), cause: cause.into() }
    }

    fn sql<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|cause| failure(self.path.as_deref(), cause))
    }
}

fn lay_out(connection: Connection) -> rusqlite::Result<Connection> {
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = MEMORY; PRAGMA fullfsync = ON; BEGIN; CREATE TABLE events {COLUMNS};
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT"
    ))?;
    Ok(connection)
}

/// Migrates from format 1, within the transaction of the first write.
fn add_checksums(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(&format!("ALTER TABLE events RENAME TO old; CREATE TABLE events {COLUMNS}"))?;
    let mut insert = connection.prepare("INSERT INTO events VALUES (?, ?, ?, ?)")?;
    for row in connection
        .prepare("SELECT * FROM old")?
        .query_map([], |row| <(i64, String, String)>::try_from(row))?
    {
        let (seq, time, json) = row?;
        insert.execute(params![seq, time, json, checksum(seq, &time, &json)])?;
    }
    connection.execute_batch("DROP TABLE old")
}

fn checksum(seq: i64, time: &str, json: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    [&seq.to_le_bytes()[..], time.as_bytes(), json.as_bytes()].iter().for_each(|part| hasher.update(part));
    hasher.finalize()
}

fn name(path: Option<&Path>) -> PathBuf {
    path.unwrap_or(Path::new("(in memory)")).into()
}

fn failure(path: Option<&Path>, cause: rusqlite::Error) -> Error {
    match cause.sqlite_error_code() {
        None | Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) => {
            Error::DamagedStore { path: name(path), cause: cause.to_string() }
        }
        Some(_) => Error::Store { path: name(path), cause },
    }
}
