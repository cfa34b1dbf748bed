//! The built-in worlds. Arrays cross as bytes in the machine's order, which costs a thousandth of flying them.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use retrim_worlds::{self as worlds, Ending, Flight, Tally};

use crate::errors::bad_input;

/// Flights a thread between two looks at Ctrl-C: about a tenth of a second.
const FLIGHTS_PER_LOOK: usize = 8192;

type Limits = Option<(f64, f64)>;

#[pyclass(frozen, module = "retrim._native")]
pub struct World(worlds::World);

#[pymethods]
impl World {
    #[new]
    fn new(name: &str, tree: Option<(String, PathBuf)>, values: Vec<(String, f64)>) -> PyResult<Self> {
        // A world that was sent to another machine has its tree's text, but maybe not the file.
        let file = tree.as_ref().map(|(_, file)| file.as_path()).filter(|file| file.is_file());
        let xml = tree.as_ref().map(|(xml, _)| xml.as_str());
        Self(worlds::World::open_from(name, xml, file).map_err(bad_input)?).changed(values)
    }

    #[staticmethod]
    fn names() -> Vec<&'static str> {
        worlds::World::names()
    }

    fn changed(&self, values: Vec<(String, f64)>) -> PyResult<Self> {
        let mut world = self.0.clone();
        values.iter().try_for_each(|(name, value)| world.set(name, *value)).map_err(bad_input)?;
        Ok(Self(world))
    }

    fn parameters(&self) -> Vec<(String, f64, Limits)> {
        self.0.parameters().into_iter().map(|tunable| (tunable.name, tunable.start, tunable.range)).collect()
    }

    fn constants(&self) -> Vec<(&'static str, f64)> {
        self.0.constants()
    }

    /// One flight's outcome, as JSON.
    fn fly_one(&self, seed: u64) -> crate::errors::Result<String> {
        crate::study::json(&retrim_robots::outcome_of(&self.0, seed)?)
    }

    /// Takes a row of `f64` and a `u64` seed for each flight, and gives its ending and ticks as two `u32`.
    fn fly<'py>(
        &self,
        py: Python<'py>,
        names: Vec<String>,
        values: &[u8],
        seeds: &[u8],
    ) -> PyResult<Bound<'py, PyBytes>> {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let (mut values, mut results) = (values.as_chunks().0.iter(), Vec::with_capacity(seeds.len()));
        for seeds in seeds.as_chunks().0.chunks(FLIGHTS_PER_LOOK * rayon::current_num_threads()) {
            let seeds: Vec<u64> = seeds.iter().copied().map(u64::from_ne_bytes).collect();
            let rows = values.by_ref().take(seeds.len() * names.len());
            let rows: Vec<f64> = rows.copied().map(f64::from_ne_bytes).collect();
            let flights = py.detach(|| self.0.fly(&names, &rows, &seeds)).map_err(bad_input)?;
            results.extend(flights.into_iter().flat_map(coded).flat_map(u32::to_ne_bytes));
            py.check_signals()?;
        }
        Ok(PyBytes::new(py, &results))
    }

    /// Successes, crashes, timeouts and ticks.
    fn tally(&self, py: Python<'_>, count: u64, seed: u64) -> PyResult<(u64, u64, u64, u64)> {
        let (part, mut tally) = (FLIGHTS_PER_LOOK * rayon::current_num_threads(), Tally::default());
        for first in (0..count).step_by(part) {
            let flights = first..count.min(first.saturating_add(part as u64));
            tally = tally + py.detach(|| self.0.tally_range(flights, seed)).map_err(bad_input)?;
            py.check_signals()?;
        }
        Ok((tally.successes, tally.crashes, tally.timeouts, tally.ticks))
    }

    fn stepper(&self, seed: u64) -> Stepper {
        Stepper(self.0.stepper(seed))
    }
}

/// The ending, as its place in `retrim.worlds.ENDINGS`, and the ticks.
fn coded(flight: Flight) -> [u32; 2] {
    let ending = match flight.ending {
        Ending::Success => 0,
        Ending::Crash => 1,
        Ending::Timeout => 2,
    };
    [ending, flight.ticks]
}

#[pyclass(module = "retrim._native")]
pub struct Stepper(worlds::delfly::Stepper);

#[pymethods]
impl Stepper {
    /// The ending, once there is one.
    fn step(&mut self, rudder: f64) -> Option<u32> {
        self.0.step(rudder).map(|flight| coded(flight)[0])
    }

    fn observation(&self) -> (f32, f32) {
        let seen = self.0.observation();
        (seen.disparity, seen.window)
    }

    fn pose(&self) -> (f64, f64, f64) {
        let pose = self.0.pose();
        (pose.x, pose.y, pose.heading)
    }
}
