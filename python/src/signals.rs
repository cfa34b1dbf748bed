//! Ctrl-C, for long calls that have let go of the interpreter.

use std::sync::OnceLock;

use pyo3::prelude::*;
use retrim_study::Operator;

/// Keeps the exception, usually `KeyboardInterrupt`, that Python raised while Rust was working.
#[derive(Default)]
pub struct Signals(OnceLock<PyErr>);

impl Signals {
    /// Whether the work should end. Python runs handlers only when its main thread asks.
    pub fn interrupted(&self) -> bool {
        self.call(|py| py.check_signals());
        self.0.get().is_some()
    }

    /// Calls into Python, unless it has raised already.
    pub fn call(&self, python: impl FnOnce(Python<'_>) -> PyResult<()>) {
        if self.0.get().is_none()
            && let Err(raised) = Python::attach(python)
        {
            self.0.set(raised).ok();
        }
    }

    /// Raises what was kept.
    pub fn raise(self) -> PyResult<()> {
        self.0.into_inner().map_or(Ok(()), Err)
    }
}

/// Nobody to ask, but Ctrl-C is heard.
impl Operator for &Signals {
    fn interrupted(&self) -> bool {
        Signals::interrupted(self)
    }
}
