//! Ctrl-C, for commands that must tidy up before they end.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::Result;

static REQUESTED: AtomicBool = AtomicBool::new(false);

/// From here on Ctrl-C, a hang-up or a plain `kill` only sets a flag.
pub fn listen() -> Result<()> {
    match ctrlc::set_handler(|| REQUESTED.store(true, Ordering::Relaxed)) {
        Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        installed => Ok(installed?),
    }
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed)
}
