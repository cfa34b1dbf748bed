//! BehaviorTree.CPP's `FileLogger2`, `SqliteLogger` and `StdCoutLogger`.

use std::collections::HashMap;
use std::error::Error;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use retrim_tree::Status;
use retrim_tree::xml::{Flat, MAX_BYTES};

use super::{TreeLog, parse_node_status};
use crate::MAX_LINE_BYTES;
use crate::readers::ros::open_database;

const FILE_MAGIC: &[u8] = b"BTCPP4-FileLogger2";
const FILE_PROTOCOL: u8 = 1;
/// In the order of `BT::NodeStatus`.
const STATUSES: [Status; 5] =
    [Status::Idle, Status::Running, Status::Success, Status::Failure, Status::Skipped];

fn has_magic(path: &Path, magic: &[u8]) -> bool {
    let mut head = vec![0; magic.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok() && head == magic
}

pub(super) fn is_file_log(path: &Path) -> bool {
    has_magic(path, FILE_MAGIC)
}

pub(super) fn is_sqlite_log(path: &Path) -> bool {
    let has_table = || open_database(path).ok()?.table_exists(None, "Transitions").ok();
    has_magic(path, b"SQLite format 3\0") && has_table() == Some(true)
}

/// The label of each node by its UID, from the XML that a logger stores.
fn read_labels(xml: &str) -> io::Result<HashMap<u16, String>> {
    let flat = Flat::parse(xml)
        .map_err(|cause| io::Error::other(format!("the tree in this log is damaged: {cause}")))?;
    let labels = flat.tags().filter_map(|tag| {
        // A subtree's name is stored only as the end of its path.
        let path = tag.value("_fullpath").filter(|_| tag.name == "SubTree");
        let subtree_name =
            path.as_deref().and_then(|path| path.rsplit('/').next()).filter(|name| !name.contains("::"));
        let label = tag.value("name").or(subtree_name.map(|name| name.to_owned().into())).or(tag.value("ID"));
        Some((tag.value("_uid")?.parse().ok()?, label.map_or(tag.name.into(), String::from)))
    });
    Ok(labels.collect())
}

fn record_transition(
    log: &mut TreeLog,
    labels: &HashMap<u16, String>,
    uid: u16,
    status: u8,
) -> io::Result<()> {
    let (label, status) = labels.get(&uid).zip(STATUSES.get(usize::from(status))).ok_or_else(|| {
        io::Error::other(format!(
            "the tree's log is damaged: it has the status {status} for the node UID {uid}"
        ))
    })?;
    log.record_transition(label, Some(uid), *status);
    Ok(())
}

/// The magic, a protocol byte, the XML after its length, a timestamp, and then 9 bytes for each transition.
pub(super) fn read_file_log(path: &Path) -> io::Result<TreeLog> {
    let (mut input, mut header) = (BufReader::new(File::open(path)?), [0; FILE_MAGIC.len() + 5]);
    let describe_truncation = |_| {
        io::Error::other("the tree's log ends within its header; flush the logger before the program exits")
    };
    input.read_exact(&mut header).map_err(describe_truncation)?;
    let [.., protocol, a, b, c, d] = header;
    let xml_length = u32::from_le_bytes([a, b, c, d]) as usize;
    if protocol != FILE_PROTOCOL || xml_length > MAX_BYTES {
        return Err(io::Error::other(format!(
            "the tree's log has protocol {protocol} and {xml_length} bytes of XML; only protocol {FILE_PROTOCOL} with at most {MAX_BYTES} is read"
        )));
    }
    let mut xml = vec![0; xml_length + 8];
    input.read_exact(&mut xml).map_err(describe_truncation)?;
    let (labels, mut log, mut record) =
        (read_labels(&String::from_utf8_lossy(&xml[..xml_length]))?, TreeLog::default(), [0; 9]);
    loop {
        match input.read_exact(&mut record) {
            // A program that was killed leaves part of a record.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => return Ok(log),
            result => result?,
        }
        let [.., low, high, status] = record;
        record_transition(&mut log, &labels, u16::from_le_bytes([low, high]), status)?;
    }
}

/// Reads the latest session, since the logger may append to its file.
pub(super) fn read_sqlite_log(path: &Path) -> Result<TreeLog, Box<dyn Error>> {
    let database = open_database(path)?;
    let query = "SELECT session_id, xml_tree FROM Definitions ORDER BY session_id DESC";
    let (session, xml): (i64, String) =
        database.query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let (labels, mut log) = (read_labels(&xml)?, TreeLog::default());
    let mut statement = database
        .prepare("SELECT node_uid, state FROM Transitions WHERE session_id = ? ORDER BY timestamp")?;
    let mut rows = statement.query([session])?;
    while let Some(row) = rows.next()? {
        record_transition(&mut log, &labels, row.get(0)?, row.get(1)?)?;
    }
    Ok(log)
}

/// The node and its new status in a line such as `[1700000000.123]: door_clear     IDLE -> FAILURE`.
fn parse_console_line(line: &str) -> Option<(&str, Status)> {
    let (before, after) = line.rsplit_once(" -> ")?;
    let (before, previous) = before.rsplit_once(' ')?;
    // Each status may stand between colour codes.
    let [previous, status] = [previous, after]
        .map(|text| parse_node_status(text.trim_matches(|letter: char| !letter.is_ascii_uppercase())));
    let mut time_ends = before.match_indices("]: ").map(|(index, _)| index);
    let time_end = time_ends.find(|&end| {
        before[..end]
            .rsplit('[')
            .next()
            .is_some_and(|time| time.contains('.') && time.trim().parse::<f64>().is_ok())
    })?;
    previous.and(status).map(|status| (before[time_end + 3..].trim(), status))
}

/// Takes the logger's lines from among any others.
pub(super) fn read_console_log(path: &Path) -> io::Result<TreeLog> {
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(File::open(path)?);
    let (mut input, mut line, mut log) = (BufReader::new(decoder), Vec::new(), TreeLog::default());
    while input.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        if memchr::memchr(b'>', &line).is_some()
            && let Some((label, status)) = parse_console_line(&String::from_utf8_lossy(&line))
        {
            log.record_transition(label, None, status);
        }
        line.clear();
    }
    Ok(log)
}
