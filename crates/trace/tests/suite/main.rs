//! The trace crate's tests.

mod binary;
mod captures;
mod fixtures;
mod oracles;
mod statistics;
mod steps;
mod text;
mod tree_logs;

use proptest::test_runner::{Config, RngSeed};
use retrim_trace::{Error, MeasurementSpec, ReadOptions, Reduced, Reducer, Setpoint, Take};

/// A file with this content, whose name says nothing of its format.
fn write_file(content: impl AsRef<[u8]>) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}

fn reduce_with(
    content: impl AsRef<[u8]>,
    options: &ReadOptions,
    specs: &[MeasurementSpec],
) -> Result<Reduced, Error> {
    retrim_trace::reduce(write_file(content).path(), options, specs).map(|(reduced, _)| reduced)
}

fn reduce(content: impl AsRef<[u8]>, specs: &[MeasurementSpec]) -> Result<Reduced, Error> {
    reduce_with(content, &ReadOptions::default(), specs)
}

/// One spec for each take, named after it.
fn create_specs(takes: &[Take], from: &str, setpoint: Option<&str>) -> Vec<MeasurementSpec> {
    let setpoint = setpoint.map(|name| Setpoint::Signal(name.into()));
    let create = |take: &Take| MeasurementSpec {
        setpoint: setpoint.clone(),
        ..MeasurementSpec::new(take.name(), from, *take)
    };
    takes.iter().map(create).collect()
}

/// Reduces in-memory rows of a time, the signal `y` and the signal `setpoint`.
fn reduce_rows(specs: &[MeasurementSpec], rows: impl IntoIterator<Item = [f64; 3]>) -> Reduced {
    let mut reducer = Reducer::new(specs);
    let columns: Vec<usize> = reducer.signals().iter().map(|name| if name == "y" { 1 } else { 2 }).collect();
    for row in rows {
        columns.iter().enumerate().for_each(|(signal, &column)| reducer.push(signal, row[0], row[column]));
    }
    reducer.finish()
}

fn create_config(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn draw_uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn draw_normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.draw_uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.draw_uniform()).cos()
    }

    fn draw_index(&mut self, length: usize) -> usize {
        (self.draw_uniform() * length as f64) as usize
    }
}

#[track_caller]
fn assert_near(value: Option<f64>, expected: f64, tolerance: f64) {
    assert!(
        value.is_some_and(|value| (value - expected).abs() <= tolerance),
        "{value:?} is not {expected} ± {tolerance}"
    );
}

#[track_caller]
fn assert_warns(reduced: &Reduced, text: &str) {
    assert!(
        reduced.warnings.iter().any(|warning| warning.contains(text)),
        "{:?} {:?}",
        reduced.warnings,
        reduced.errors
    );
}
