//! What can stop a reproduction.

use std::path::PathBuf;

/// A failure to run or to save a reproduction.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No section has the title that was asked for.
    #[error("no section's title holds `{text}`; the titles are:\n  {}", titles.join("\n  "))]
    NoSection {
        /// What was asked for.
        text: String,
        /// The paper's sections.
        titles: Vec<&'static str>,
    },
    /// The report's folder could not be made.
    #[error("cannot make the folder {}: {source}; choose another", path.display())]
    Folder {
        /// The folder.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// A file of the report could not be written.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// A learner refused its settings.
    #[error(transparent)]
    Learn(#[from] retrim_learn::Error),
    /// The DelFly's world refused a setting.
    #[error(transparent)]
    World(#[from] retrim_worlds::WorldError),
    /// The Cyber Rodent refused its settings.
    #[error(transparent)]
    Rodent(#[from] retrim_worlds::rodent::SettingsError),
}
