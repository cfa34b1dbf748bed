//! Captures of a loop's signals.

use retrim_trace::{Capture, CaptureSpec, Condition, MAX_CAPTURE_SAMPLES, Reducer, Setpoint};

fn create_spec() -> CaptureSpec {
    CaptureSpec {
        name: "loop".into(),
        feedback: "y".into(),
        setpoint: Setpoint::Signal("r".into()),
        others: Vec::new(),
        when: Vec::new(),
        angles: Vec::new(),
    }
}

/// `get_row` gives the signals at a time, in the reducer's order.
fn capture_rows<const N: usize>(
    spec: CaptureSpec,
    period: f64,
    row_count: usize,
    get_row: impl Fn(f64) -> [f64; N],
) -> Capture {
    let mut reducer = Reducer::with_captures(&[], &[spec]);
    for time in (0..row_count).map(|index| period * index as f64) {
        get_row(time).into_iter().enumerate().for_each(|(signal, value)| reducer.push(signal, time, value));
    }
    reducer.finish().captures.pop().unwrap()
}

#[test]
fn a_slow_response_is_averaged_down_whole() {
    let capture =
        capture_rows(create_spec(), 0.001, 20_000, |time| [1e7 + 1.0 - (-time / 3.0).exp(), 1e7 + 1.0]);
    let feedback = capture.get_signal("y").unwrap();
    assert!(!capture.is_excerpt && feedback.len() == MAX_CAPTURE_SAMPLES);
    assert!((feedback[375] - 1e7 - (1.0 - (-1.0_f64).exp())).abs() < 1e-3, "{}", feedback[375]);
}

#[test]
fn a_fast_response_in_a_long_log_is_cut_around_its_step() {
    let get_row =
        |time: f64| if time < 41.0 { [0.0, 0.0] } else { [1.0 - ((41.0 - time) / 0.01).exp(), 1.0] };
    let capture = capture_rows(create_spec(), 0.001, 60_000, get_row);
    let setpoint = capture.get_signal("r").unwrap();
    assert!(capture.is_excerpt && (capture.period - 0.001).abs() < 1e-9);
    let step_index = setpoint.iter().position(|&value| value == 1.0).unwrap();
    assert!((1..setpoint.len() / 2).contains(&step_index), "{step_index}");
    assert!((capture.start_time + capture.period * step_index as f64 - 41.0).abs() < 0.002);
}

#[test]
fn the_longest_span_that_meets_the_conditions_is_kept() {
    let spec =
        CaptureSpec { when: Condition::parse_conjunction("armed and time < 8.95").unwrap(), ..create_spec() };
    let capture = capture_rows(spec, 0.1, 100, |time| [time, 0.0, f64::from(!(1.95..2.95).contains(&time))]);
    let feedback = capture.get_signal("y").unwrap();
    assert_eq!(feedback.len(), 60);
    assert!((feedback[0] - 3.0).abs() < 1e-5);
}

#[test]
fn an_angle_is_unwrapped_with_its_setpoint() {
    let spec = CaptureSpec { angles: vec![(360.0, "y".into(), Some("r".into()))], ..create_spec() };
    let capture = capture_rows(spec, 1.0, 30, |time| [(350.0 + time) % 360.0, 20.0]);
    assert_eq!(capture.get_signal("y").unwrap()[29], 379.0);
    assert_eq!(capture.get_signal("r").unwrap(), [380.0; 30]);
}
