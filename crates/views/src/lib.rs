//! A study as people see it: its trials as a table, its report, and the operator's page.
//!
//! ```
//! use retrim_study::Study;
//! use retrim_views::Views;
//!
//! let mut study = Study::in_memory("[parameters.gain]\nstart = 0.2\nrange = [0.0, 1.0]", ".")?;
//! let trial = study.ask()?;
//! study.tell(trial.number, "success")?;
//! assert!(study.to_csv().contains("1,success,0.2"));
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("report.html");
//! study.report(&path)?;
//! # Ok::<(), retrim_study::Error>(())
//! ```

pub mod commands;
mod export;
mod output;
pub mod page;
pub mod recording;
pub mod regression;
mod report;
mod standing;
mod table;

use std::path::Path;

use retrim_study::{Result, Study};

pub use export::export;
pub use output::{Outputs, write_markup};
pub use report::{FRESH_FLIGHTS, Report, flights};
pub use table::{Column, TrialTable, shortened, text_table};

/// The views of a study, as its methods.
pub trait Views {
    /// Writes the report: one page that loads nothing else.
    fn report(&mut self, path: impl AsRef<Path>) -> Result<Report>;

    /// Every trial as CSV that is safe to open in a spreadsheet, and that an import reads back.
    fn to_csv(&self) -> String;
}

impl Views for Study {
    fn report(&mut self, path: impl AsRef<Path>) -> Result<Report> {
        let mut report = Report::of(self)?;
        report.write(path.as_ref(), None).map(|()| report)
    }

    fn to_csv(&self) -> String {
        retrim_files::table::to_csv(&TrialTable::whole(self).lines())
    }
}
