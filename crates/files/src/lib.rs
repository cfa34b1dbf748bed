//! Finds the tunable values in users' own files and replaces them, leaving every other byte as it was.
//!
//! A parser is used only to learn where each value stands; new values are spliced into the original text.
//!
//! ```
//! use retrim_files::{Document, Value};
//!
//! let document = Document::parse("params.yaml", "drive:\n  speed: 0.50  # m/s\n".into())?;
//! let speed = document.find("drive.speed")?;
//! assert_eq!(document.with_values(&[(speed, Value::Real(1.0))])?, "drive:\n  speed: 1.0  # m/s\n");
//! # Ok::<(), retrim_files::Error>(())
//! ```

mod copies;
mod data;
mod diff;
mod disk;
mod document;
mod error;
mod findings;
mod format;
mod lines;
mod marker;
mod markup;
mod pattern;
mod set;
mod source;
pub mod table;
mod text;
mod tree;
mod unused;
mod value;

pub use copies::{Edit, Tuned};
pub use diff::{diff, list_hunks};
pub use disk::{draft_beside, is_private, protect_like, read_text, relative, tidy, write_atomically};
pub use document::{Document, Place};
pub use error::{Error, Warning, pasting_slip};
pub use format::{Format, Language};
pub use marker::expression;
pub use pattern::{covers, no_match, select};
pub use set::FileSet;
pub use tree::{Outline, OutlineNode};
pub use unused::UnusedValues;
pub use value::{Operand, Typing, Value};

/// The largest file that is read, in bytes.
pub const MAX_BYTES: usize = 16 << 20;
/// The deepest nesting in YAML, JSON and TOML, and the longest chain of includes.
pub const MAX_DEPTH: usize = 64;
/// The most values in one file.
pub const MAX_VALUES: usize = 500_000;
/// The longest address, in bytes.
pub const MAX_ADDRESS: usize = 1000;
/// The most files that a set of files may bring with it.
pub const MAX_FILES: usize = 1000;
