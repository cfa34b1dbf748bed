//! `retrim._native`. Each file here binds one area, and the module of that area in `python/retrim` gives it
//! its Python face. Records cross as JSON, the same that `--json` prints.

mod errors;
mod files;
mod learn;
mod rehearsal;
mod signals;
mod study;
mod trees;
mod worlds;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs a command line, the program's name first, and returns its exit code.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
    let itself = itself(py)?;
    Ok(py.detach(|| retrim::main(arguments, itself)))
}

/// The words that start the `retrim` command of this very package.
fn itself(py: Python<'_>) -> PyResult<Vec<OsString>> {
    py.import("retrim.__main__")?.call_method0("itself")?.extract()
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    files::register(module)?;
    module.add_function(wrap_pyfunction!(learn::evolve, module)?)?;
    module.add_class::<learn::Agent>()?;
    module.add_class::<rehearsal::Rehearsal>()?;
    module.add_function(wrap_pyfunction!(rehearsal::priors, module)?)?;
    module.add_function(wrap_pyfunction!(rehearsal::rehearse, module)?)?;
    module.add_class::<study::Study>()?;
    module.add_class::<trees::Leaf>()?;
    module.add_class::<trees::Recorder>()?;
    module.add_class::<trees::Tree>()?;
    module.add_class::<worlds::Stepper>()?;
    module.add_class::<worlds::World>()?;
    Ok(())
}
