//! The keys of a `[parameters.NAME]` table that are read both for the parameter and for its files.

use super::entry::Entry;
use crate::error::Result;

pub(super) const PARAMETER_KEYS: &[&str] = &[
    "start",
    "range",
    "choices",
    "hint",
    "step",
    "scale",
    "max_step",
    "file",
    "at",
    "also_at",
    "type",
    "as",
    "good",
    "good_text",
    "node",
    "parameter",
    "used_by",
];

/// What a parameter's `type` makes of its start.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Real,
    Integer,
}

impl Type {
    pub fn of(table: Entry) -> Result<Option<Self>> {
        let words =
            [("real", Self::Real), ("integer", Self::Integer), ("float", Self::Real), ("int", Self::Integer)];
        table.read("type", |entry| entry.word("type", &words))
    }
}

/// Whether a parameter multiplies the values at its places: `as = "factor"`.
pub(super) fn scales(table: Entry) -> Result<bool> {
    Ok(table.read("as", |entry| entry.word("value of `as`", &[("factor", ())]))?.is_some())
}
