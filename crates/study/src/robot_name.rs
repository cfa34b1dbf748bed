//! The names of the robots that share a study. Each trial belongs to one of them.

use crate::error::{Error, Result};

/// The robot of every trial for which no other was named. A run drives this one.
pub const FIRST_ROBOT: &str = "1";
const MAX_NAME_BYTES: usize = 32;

/// `name` in lower case. It is restricted to characters that need no escaping in a link or a command.
pub fn parse_robot_name(name: &str) -> Result<String> {
    let is_valid = (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_valid.then(|| name.to_ascii_lowercase()).ok_or_else(|| Error::OutOfRange {
        what: "a robot's name".into(),
        wanted: "1 to 32 ASCII letters, digits, `-`, `_` or `.`",
        given: format!("`{}`", retrim_text::truncate_for_message(name)),
    })
}

/// The name of the robot that asked for the new trial `trial_number` without giving one.
pub(crate) fn generate_robot_name(trial_number: usize) -> String {
    format!("new-{trial_number}")
}
