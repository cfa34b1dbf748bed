//! ROS 2 bags, and the decoding of CDR messages that live topics share with them.

mod address;
mod definitions;
mod layout;
mod mcap;
mod message;
mod sqlite;
mod topics;

pub use address::{Address, Index, Part};
pub(super) use layout::Cursor;
pub(super) use mcap::read_mcap;
pub use message::{Picker, is_valid_range};
pub(super) use sqlite::{open_database, read_sqlite};
