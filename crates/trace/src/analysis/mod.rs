//! Aggregates timed samples to measurements. It knows no file format and does no I/O.
//!
//! The [`Reducer`] orders samples by time and feeds one `Pipeline` per measurement. A pipeline pairs the signal
//! with its setpoint and conditions, and updates `Statistics` or a `StepAnalyzer`.

mod angle;
mod capture;
mod envelope;
mod levels;
mod noise;
mod pipeline;
mod reducer;
mod response;
mod statistics;
mod steps;

pub use capture::{Capture, CaptureSpec};
pub use reducer::{Measured, Reduced, Reducer};

/// A sample of a signal, with the setpoint that held at its time.
#[derive(Clone, Copy, Debug)]
struct Point {
    /// Seconds since the first sample.
    time: f64,
    value: f64,
    setpoint: f64,
}

/// The element at `fraction` of the sorted `values`, or 0 if there are none. Reorders `values`.
fn select_quantile(values: &mut [f64], fraction: f64) -> f64 {
    if values.is_empty() {
        return 0.0;
    }
    let index = ((values.len() as f64 * fraction) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(index, f64::total_cmp).1
}

/// The median of up to about 2,000 evenly spaced elements of `values`.
fn estimate_median(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    // An odd stride visits both phases of an alternating signal.
    let stride = (values.len() / 2000) | 1;
    select_quantile(&mut values.step_by(stride).collect::<Vec<_>>(), 0.5)
}

/// The median interval between `points`, in seconds.
fn estimate_interval(points: &[Point]) -> f64 {
    estimate_median(points.windows(2).map(|pair| pair[1].time - pair[0].time))
}
