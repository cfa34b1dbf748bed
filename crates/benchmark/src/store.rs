//! Stored results, as JSON lines: `SET/LABEL.jsonl` and `third-party/LABEL.jsonl` for builds, whose label
//! is their commit, and `peers/NAME.jsonl` for peers.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::families::{Family, TaskSet};
use crate::peers::PeerRecord;
use crate::runner::Record;
use crate::third_party_loops::Optimum;

const THIRD_PARTY_DIRECTORY: &str = "third-party";
const OPTIMA_NAME: &str = "loop-optima";
const PEER_DIRECTORY: &str = "peers";

/// Why results could not be read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum StoreError {
    #[error("cannot access {path}: {source}")]
    Io { path: PathBuf, source: std::io::Error },
    #[error("{path} is not a file of benchmark records: {source}")]
    Format { path: PathBuf, source: serde_json::Error },
    #[error("no results are stored in {path}; check the label and --set")]
    NoResults { path: PathBuf },
    #[error("`git describe` did not name the working tree; pass --label")]
    UnknownCommit,
}

/// A missing file has no records.
fn read_records<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>, StoreError> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        text => text.map_err(|source| StoreError::Io { path: path.into(), source })?,
    };
    let records = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
    records.map_err(|source| StoreError::Format { path: path.into(), source })
}

/// Adds records to a file, replacing those with the same key.
fn merge_records<T: Clone + Serialize + DeserializeOwned>(
    path: &Path,
    records: &[T],
    get_key: fn(&T) -> (&str, usize),
) -> Result<(), StoreError> {
    let mut merged = [records, &read_records(path)?].concat();
    merged.sort_by(|a, b| get_key(a).cmp(&get_key(b)));
    merged.dedup_by(|a, b| get_key(a) == get_key(b));
    let lines = merged.iter().map(|record| Ok(serde_json::to_string(record)? + "\n"));
    let text = lines
        .collect::<Result<String, _>>()
        .map_err(|source| StoreError::Format { path: path.into(), source })?;
    // The rename keeps the file whole if the process is stopped.
    let temporary_path = path.with_extension("tmp");
    std::fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| std::fs::write(&temporary_path, text))
        .and_then(|()| std::fs::rename(&temporary_path, path))
        .map_err(|source| StoreError::Io { path: path.into(), source })
}

/// A directory of results.
pub struct Store(pub PathBuf);

impl Store {
    fn get_path(&self, subdirectory: &str, name: &str) -> PathBuf {
        self.0.join(subdirectory).join(format!("{name}.jsonl"))
    }

    /// Reads all runs of a build on a set. It is an error if there are none.
    pub fn read_build(&self, set: TaskSet, label: &str) -> Result<Vec<Record>, StoreError> {
        let path = self.get_path(set.get_name(), label);
        let mut records = read_records(&path)?;
        if set == TaskSet::Reporting {
            records.extend(read_records(&self.get_path(THIRD_PARTY_DIRECTORY, label))?);
        }
        if records.is_empty() { Err(StoreError::NoResults { path }) } else { Ok(records) }
    }

    /// Stores runs of a build on one family, replacing those with the same run index.
    pub fn save_build(
        &self,
        set: TaskSet,
        label: &str,
        family: &Family,
        records: &[Record],
    ) -> Result<(), StoreError> {
        let subdirectory = if family.is_third_party() { THIRD_PARTY_DIRECTORY } else { set.get_name() };
        merge_records(&self.get_path(subdirectory, label), records, |record| {
            (&record.family, record.run_index)
        })
    }

    /// Reads the optima of the third-party loops.
    pub fn read_optima(&self) -> Result<Vec<Optimum>, StoreError> {
        read_records(&self.get_path(THIRD_PARTY_DIRECTORY, OPTIMA_NAME))
    }

    /// Stores optima, replacing those of the same instances.
    pub fn save_optima(&self, optima: &[Optimum]) -> Result<(), StoreError> {
        let path = self.get_path(THIRD_PARTY_DIRECTORY, OPTIMA_NAME);
        merge_records(&path, optima, |optimum| (&optimum.kind, optimum.instance))
    }

    /// Reads all runs of a peer.
    pub fn read_peer(&self, name: &str) -> Result<Vec<PeerRecord>, StoreError> {
        read_records(&self.get_path(PEER_DIRECTORY, name))
    }

    /// Stores one run of a peer.
    pub fn save_peer(&self, name: &str, record: PeerRecord) -> Result<(), StoreError> {
        merge_records(&self.get_path(PEER_DIRECTORY, name), &[record], |record| {
            (&record.family, record.run_index)
        })
    }
}

/// The abbreviated commit of the working tree, with `-dirty` appended if it has uncommitted changes.
pub fn describe_commit() -> Result<String, StoreError> {
    let arguments = ["describe", "--always", "--dirty", "--exclude=*", "--abbrev=7"];
    let output = Command::new("git").args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).output();
    let output = output.ok().filter(|output| output.status.success()).ok_or(StoreError::UnknownCommit)?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
