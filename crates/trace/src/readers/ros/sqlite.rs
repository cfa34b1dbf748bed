//! ROS 2 bags in SQLite, the default up to Humble. From Iron on they hold their message definitions.

use std::collections::BTreeMap;
use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::definitions::find_message_type;
use super::message::MessageType;
use super::topics::Topics;
use crate::MAX_MESSAGE_BYTES;
use crate::readers::context::Context;

/// Reads the files of one bag, in order.
pub(in crate::readers) fn read_sqlite(files: &[PathBuf], context: &mut Context) -> io::Result<()> {
    let mut topics = Topics::new(context);
    for file in files {
        read_file(file, &mut topics, context).map_err(|cause| io::Error::other(cause.to_string()))?;
    }
    topics.finish(context);
    Ok(())
}

/// Opens the database without creating a file beside it.
pub(in crate::readers) fn open_database(path: &Path) -> Result<Connection, Box<dyn Error>> {
    let path = std::path::absolute(path)?;
    // A recorder that was killed leaves its last messages in a write-ahead log, which `immutable` would ignore.
    let has_log = PathBuf::from(format!("{}-wal", path.display())).exists();
    let encoded: String =
        path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let uri = format!("file:{encoded}?immutable={}", u8::from(!has_log));
    let flags =
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(uri, flags)?;
    // With this, SQLite also opens a file that is shorter than its header says.
    database.pragma_update(None, "writable_schema", true)?;
    Ok(database)
}

fn read_file(path: &Path, topics: &mut Topics, context: &mut Context) -> Result<(), Box<dyn Error>> {
    let database = open_database(path)?;
    let has_table = |name: &str| {
        database.prepare("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?")?.exists([name])
    };
    if !has_table("topics")? || !has_table("messages")? {
        return Err("it is an SQLite database without the tables `topics` and `messages` of a bag".into());
    }
    let mut definitions = BTreeMap::<String, String>::new();
    if has_table("message_definitions")? {
        let query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = 'ros2msg'";
        definitions =
            database.prepare(query)?.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.flatten().collect();
    }
    let mut indices = BTreeMap::<i64, usize>::new();
    let mut statement = database.prepare("SELECT id, name, type, serialization_format FROM topics")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let (name, type_name, format): (String, String, String) = (row.get(1)?, row.get(2)?, row.get(3)?);
        let message_type = match definitions.get(&type_name).filter(|text| !text.is_empty()) {
            _ if format != "cdr" => Err("is not recorded as CDR, which is all that is read".into()),
            Some(text) => Ok(MessageType::parse(&type_name, text)),
            None => find_message_type(&type_name),
        };
        indices
            .insert(row.get(0)?, topics.add(&name, message_type.as_ref().map_err(String::as_str), context)?);
    }
    let requested = indices.iter().filter(|(_, topic)| topics.is_requested(**topic));
    let requested: Vec<String> = requested.map(|(id, _)| id.to_string()).collect();
    // The other topics' data, such as images, is never loaded.
    let mut statement = database.prepare(&format!(
        "SELECT topic_id, timestamp, CASE WHEN topic_id IN ({}) AND length(data) <= {MAX_MESSAGE_BYTES} THEN data END \
         FROM messages NOT INDEXED",
        requested.join(",")
    ))?;
    let mut rows = statement.query([])?;
    for row_number in 1_u64.. {
        let row = match rows.next() {
            // The missing part of a cut page reads as NULL, and the rest of that page cannot be trusted.
            Ok(Some(row)) if row.get_ref(1)?.as_i64().is_ok() => row,
            Ok(None) => break,
            Err(cause) if row_number == 1 => return Err(cause.into()),
            _ => {
                context.warn(format!(
                    "the bag is damaged at message {row_number}; the messages before it were used"
                ));
                break;
            }
        };
        let topic = row.get_ref(0)?.as_i64().ok().and_then(|id| indices.get(&id));
        let time = row.get(1)?;
        match topic {
            Some(&topic) => {
                topics.process_message(topic, time, row.get_ref(2)?.as_blob().unwrap_or_default(), context)
            }
            None => context.note_damage(|| format!("message {row_number}")),
        }
    }
    Ok(())
}
