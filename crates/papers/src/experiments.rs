//! Choosing a paper's experiments, and running those chosen.

use std::cell::OnceCell;

use crate::Error;
use crate::reproduction::Section;

/// How to run a reproduction.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Use few runs: every experiment takes place, but the verdicts mean little.
    pub quick: bool,
    /// All randomness follows from this.
    pub seed: u64,
    /// Run only the sections whose title holds this text, in any case. Each gives what it gives in a whole run.
    pub only: Option<&'a str>,
    /// Told the title of each section as it starts.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// A section's title, and how to make the section from the results `S` that a paper's sections share.
pub(crate) type Experiment<S> = (&'static str, fn(&S) -> Result<Section, Error>);

impl Options<'_> {
    /// Refuses an `only` that none of these titles holds.
    pub fn check(&self, titles: &[&'static str]) -> Result<(), Error> {
        match self.only {
            Some(text) if !titles.iter().any(|title| self.chooses(title)) => {
                Err(Error::NoSection { text: text.to_owned(), titles: titles.to_vec() })
            }
            _ => Ok(()),
        }
    }

    fn chooses(&self, title: &str) -> bool {
        self.only.is_none_or(|text| title.to_lowercase().contains(&text.trim().to_lowercase()))
    }

    /// The sections of the chosen experiments, with their titles.
    pub(crate) fn run<S>(
        &self,
        experiments: &[Experiment<S>],
        shared: &S,
    ) -> Result<Vec<(&'static str, Section)>, Error> {
        self.check(&titles(experiments))?;
        let run = |&(title, section): &Experiment<S>| {
            (self.progress)(title);
            Ok((title, section(shared)?))
        };
        experiments.iter().filter(|(title, _)| self.chooses(title)).map(run).collect()
    }

    /// `full`, or `quick` in a quick run.
    pub(crate) fn count(&self, full: usize, quick: usize) -> usize {
        if self.quick { quick } else { full }
    }
}

pub(crate) fn titles<S>(experiments: &[Experiment<S>]) -> Vec<&'static str> {
    experiments.iter().map(|(title, _)| *title).collect()
}

/// The result in `cell`, which is made when a section first needs it.
pub(crate) fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    match cell.get() {
        Some(result) => Ok(result),
        None => make().map(|result| cell.get_or_init(|| result)),
    }
}
