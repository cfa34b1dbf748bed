//! What can go wrong with a user's file.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Value;

/// Why a file cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system refused to read it.
    #[error("cannot read {}: {cause}", file.display())]
    Read {
        /// The file.
        file: PathBuf,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// The operating system refused to write it.
    #[error("cannot write {}: {cause}", file.display())]
    Write {
        /// The file.
        file: PathBuf,
        /// The system's reason.
        cause: std::io::Error,
    },
    /// The file as a whole is of no use: its kind, its size or its encoding.
    #[error("{}: {cause}", file.display())]
    Refused {
        /// The file.
        file: PathBuf,
        /// The cause and the cure.
        cause: String,
    },
    /// A mistake, or a limit passed, on one line.
    #[error("{}:{line}: {cause}", file.display())]
    Malformed {
        /// The file.
        file: PathBuf,
        /// From 1.
        line: usize,
        /// The cause.
        cause: String,
    },
    /// An address names nothing.
    #[error("{} has no tunable value at `{at}`{}", file.display(), listed("; the nearest are:", nearest))]
    NoMatch {
        /// The file.
        file: PathBuf,
        /// The address.
        at: String,
        /// The most similar addresses, each with its line.
        nearest: Vec<String>,
    },
    /// An address names several values.
    #[error("`{at}` matches more than one value in {}{}", file.display(), listed("; use one of:", matches))]
    Ambiguous {
        /// The file.
        file: PathBuf,
        /// The address.
        at: String,
        /// The full addresses of the first few, each with its line.
        matches: Vec<String>,
    },
    /// A value that would change the type of its place, or is not finite.
    #[error("{}: `{at}` holds {}, so {value} cannot be written there", file.display(), held.described())]
    WrongType {
        /// The file.
        file: PathBuf,
        /// The address.
        at: String,
        /// What is there now.
        held: Value,
        /// What was to be written.
        value: Value,
    },
}

impl Error {
    pub(crate) fn refused(file: &Path, cause: impl fmt::Display) -> Self {
        Self::Refused { file: file.into(), cause: cause.to_string() }
    }

    pub(crate) fn writing(file: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Write { file: file.into(), cause }
    }
}

/// The likely cause of a syntax error, where it is one that cannot be seen or that comes of pasting.
/// It is looked for on the error's line and the last one of code before it, since a parser may notice it late.
pub fn pasting_slip(text: &str, line: usize) -> Option<String> {
    let code = text.lines().take(line).map(|text| text.split('#').next().unwrap_or_default()).enumerate();
    let code: Vec<_> = code.filter(|(_, code)| !code.trim_ascii().is_empty()).collect();
    code.into_iter().rev().take(2).find_map(|(index, code)| {
        let slip = match code {
            code if code.trim_start().starts_with("```") => "a Markdown fence; remove it",
            code if code.contains(['\u{a0}', '\u{202f}', '\u{200b}']) => {
                "a no-break or invisible space; type it again"
            }
            code if code.contains(['“', '”', '‘', '’']) => "curly quotes; type straight ones",
            code if code.contains('−') => "a typographic minus; type a plain one",
            _ => return None,
        };
        Some(format!(" (line {} has {slip})", index + 1))
    })
}

fn listed(heading: &str, items: &[String]) -> String {
    if items.is_empty() { String::new() } else { format!("{heading}\n  {}", items.join("\n  ")) }
}

/// Something that the user should know, but that does not stop the scan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// The file.
    pub file: PathBuf,
    /// From 1.
    pub line: usize,
    /// What was found, and what follows from it.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}: {}", self.file.display(), self.line, self.message)
    }
}
