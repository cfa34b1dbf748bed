//! What can go wrong.

/// A setting, brain or observation that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A value breaks its rule.
    #[error("{name} must be {rule}")]
    Invalid {
        /// The value's name.
        name: &'static str,
        /// What it must be.
        rule: &'static str,
    },
    /// An observation has the wrong length.
    #[error("the observation has {given} values, but the brain was made for {expected}")]
    ObservationLength {
        /// The brain's number of inputs.
        expected: usize,
        /// The observation's length.
        given: usize,
    },
    /// A fitness function did not give one number a candidate.
    #[error("the fitness function gave {given} values for {expected} candidates")]
    FitnessCount {
        /// The number of candidates.
        expected: usize,
        /// The number of values.
        given: usize,
    },
    /// A saved agent's file could not be read or written.
    #[error("cannot {verb} {}: {source}", path.display())]
    File {
        /// `read` or `write`.
        verb: &'static str,
        /// The file.
        path: std::path::PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// A text is not a saved agent.
    #[error("not a saved agent: {0}")]
    Unreadable(#[from] serde_json::Error),
}

pub(crate) fn require(holds: bool, name: &'static str, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid { name, rule }) }
}
