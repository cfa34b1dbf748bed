//! What can go wrong in a command.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Study(#[from] retrim_study::Error),
    #[error(transparent)]
    World(#[from] retrim_robots::worlds::WorldError),
    #[error(transparent)]
    Papers(#[from] retrim_papers::Error),
    #[error("cannot write the result: {0}")]
    Output(std::io::Error),
    #[error("cannot write the result as JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("cannot start the threads: {0}; ask for fewer")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("cannot listen at {address}: {cause}; choose another --port or address")]
    Listen { address: std::net::SocketAddr, cause: std::io::Error },
    #[error("the page's server failed: {0}; every recorded trial is safe")]
    Serve(std::io::Error),
    #[error("the verification did not pass")]
    VerificationNotPassed,
    #[error(
        "the verification is open, and has not passed: the study has no [robot], and there is no terminal to enter results at. `ask` hands out its trials, and `best` gives the result"
    )]
    VerificationNotRun,
    #[error("the test did not pass")]
    TestNotPassed,
    #[error("the test was cut short: {0}")]
    TestAborted(String),
    #[error("{0}")]
    Usage(String),
    #[error("cannot listen for Ctrl-C, so no robot was started: {0}")]
    Signals(#[from] ctrlc::Error),
}

impl Error {
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Study(error) => error.is_bad_input(),
            Self::Usage(_) | Self::World(_) => true,
            Self::Papers(retrim_papers::Error::Folder { .. } | retrim_papers::Error::NoSection { .. }) => {
                true
            }
            _ => false,
        }
    }
}
