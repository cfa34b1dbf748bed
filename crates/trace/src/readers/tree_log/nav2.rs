//! `nav2_msgs/BehaviorTreeLog`, from a bag or from the live topic.

use retrim_tree::Status;

use super::{TreeLog, parse_node_status};
use crate::readers::ros::Cursor;

/// A `builtin_interfaces/Time` is two 32-bit numbers.
fn skip_time(cursor: &mut Cursor) -> Option<()> {
    cursor.bits(4).and(cursor.bits(4)).map(drop)
}

/// The label, the UID and the new status of each event. `None` if the message does not have this layout.
fn decode_events(message: &[u8], has_uid: bool) -> Option<Vec<(&str, Option<u16>, Status)>> {
    let mut cursor = Cursor::cdr(message)?;
    skip_time(&mut cursor)?;
    let event_count = cursor.bits(4)?;
    let decode_event = |_| {
        skip_time(&mut cursor)?;
        let label = cursor.read_string()?;
        let uid = if has_uid { cursor.bits(2)? as u16 } else { 0 };
        parse_node_status(cursor.read_string()?)?;
        Some((label, Some(uid).filter(|&uid| uid > 0), parse_node_status(cursor.read_string()?)?))
    };
    (0..event_count).map(decode_event).collect()
}

impl TreeLog {
    /// Records the events of a serialised message. `None` if it is of another type.
    pub fn record_nav2_message(&mut self, message: &[u8]) -> Option<()> {
        // Jazzy added `uid`, and a Humble bag holds no definition that would tell.
        let events = decode_events(message, true).or_else(|| decode_events(message, false))?;
        events.into_iter().for_each(|(label, uid, status)| self.record_transition(label, uid, status));
        Some(())
    }
}
