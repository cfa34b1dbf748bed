//! Reduces the time series that a trial recorded to a few numbers, in one pass and in bounded memory.
//!
//! The crate has two halves that meet only at [`SampleSink`]. [`read_recording`] yields the timed samples of a file
//! in any supported format. A [`Reducer`] aggregates samples, whether they come from a file, from a live topic or
//! from a simulation. [`reduce`] joins the two.
//!
//! ```
//! use retrim_trace::{MeasurementSpec, Reducer, Take};
//!
//! let mut reducer = Reducer::new(&[MeasurementSpec::new("peak", "height", Take::Max)]);
//! for (time, height) in [(0.0, 0.0), (0.5, 1.2), (1.0, 1.0)] {
//!     reducer.push(0, time, height);
//! }
//! assert_eq!(reducer.finish().value("peak"), Some(1.2));
//! ```

mod analysis;
mod condition;
mod error;
mod readers;
mod sample;
mod spec;

use std::path::Path;

pub use analysis::{Capture, CaptureSpec, Measured, Reduced, Reducer};
pub use condition::Condition;
pub use error::{Error, Fault, Unmeasured};
pub use readers::{
    Address, Index, LoggedParameter, Part, Picker, RecordingInfo, SignalGroup, compute_digest, detect_format,
    is_valid_range, parse_time_unit, read_recording,
};
pub use readers::{LoggedNode, TREE_LOG_TOPIC, TreeLog, is_tree_log, parse_node_status, read_tree_log};
pub use retrim_tree::Status as NodeStatus;
pub use sample::{Sample, SampleSink, Sampling, TimeBase};
pub use spec::{MeasurementSpec, ReadOptions, Setpoint, Take};

/// The longest line of a text file, in bytes. The layout is detected in this many bytes from the top.
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// The largest message or record of a binary recording, in bytes.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The most signals in a recording.
pub const MAX_SIGNALS: usize = 200_000;
/// How far out of time order a sample may be, counted in samples of the measured signals.
pub const MAX_REORDERED_SAMPLES: usize = 500_000;
/// The most steps in one signal.
pub const MAX_STEPS: usize = 100_000;
/// The most samples of a signal in a [`Capture`].
pub const MAX_CAPTURE_SAMPLES: usize = 2500;
/// The most points in [`Measured::series`].
pub const MAX_POINTS: usize = 400;

/// Takes each measurement from a recording: a file, whose content tells its format, or a bag's directory.
///
/// A fault that affects only some measurements, such as a missing column, is in [`Reduced::errors`].
pub fn reduce(
    path: &Path,
    options: &ReadOptions,
    specs: &[MeasurementSpec],
) -> Result<(Reduced, RecordingInfo), Error> {
    feed_reducer(path, options, Reducer::new(specs))
}

/// The same as [`reduce`], with any reducer that has no samples yet.
pub fn feed_reducer(
    path: &Path,
    options: &ReadOptions,
    mut reducer: Reducer,
) -> Result<(Reduced, RecordingInfo), Error> {
    let signals = reducer.signals().to_vec();
    let info = read_recording(path, options, &signals, &mut reducer)?;
    for (signal, fault) in &info.faults {
        reducer.fail(*signal, fault.clone());
    }
    reducer.set_clock(info.time_base.clone(), info.get_span().map(|[_, end]| end), info.has_clock_restart);
    let mut reduced = reducer.finish();
    reduced.warnings.splice(..0, info.warnings.iter().cloned());
    Ok((reduced, info))
}
