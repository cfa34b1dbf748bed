//! A parameter's first range and `max_step`, from the table of known values or else from its name.
//!
//! The range is wide, so that it holds the fix. The `max_step` keeps each trial near to one that did not crash.

use retrim_files::{Format, Operand, Typing};

use super::bounds::list_bounds;
use super::classify::{TRAVELS, classify_value, has_word, split_last_names, split_words};
use super::kind::Kind;
use super::known::{self, Span};
use super::{Drafted, Located};
use crate::Value;
use crate::files::{Found, list_of};

/// A whole number below this has too few neighbours to be tuned, if it may be a real.
const COARSE: f64 = 10.0;
/// How many places before and after a gain are searched for the P gain of its controller.
const CONTROLLER_SEARCH_DISTANCE: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Term {
    Proportional,
    Integral,
    Derivative,
    Feedforward,
}

const TERM_WORDS: [(Term, &str); 4] = [
    (Term::Feedforward, "f ff kf kff feedforward"),
    (Term::Derivative, "d kd kds dgain derivative damp*"),
    (Term::Integral, "i ki kis igain integral"),
    (Term::Proportional, "p kp kps pgain proportional stiff*"),
];

/// The term that an address names, and the rest of the address, which identifies its controller.
fn parse_term(at: &str) -> Option<(Term, String)> {
    let (outer, name) = at.split_at(at.rfind(['.', '@']).map_or(0, |dot| dot + 1));
    let mut words = split_words(name);
    // In `PID_current_d.P` and `D_POS_P`, the last such word is the term.
    let (index, term) = (0..words.len()).rev().find_map(|index| {
        let (term, _) =
            TERM_WORDS.iter().find(|(_, vocabulary)| has_word(&words[index..=index], vocabulary))?;
        Some((index, *term))
    })?;
    words.remove(index);
    let digits: String = name.chars().filter(char::is_ascii_digit).collect();
    Some((term, format!("{outer}{} {digits}", words.join(" "))))
}

/// The term of a gain, and the magnitude and sign of its controller's P gain if that is not 0.
fn find_proportional_gain((document, place): Located) -> Option<(Term, Option<f64>)> {
    let places = document.places();
    let index = places.partition_point(|other| other.span.start < place.span.start);
    let (term, proportional) = match parse_term(&place.at) {
        Some((term, controller)) => {
            let window = index.saturating_sub(CONTROLLER_SEARCH_DISTANCE)
                ..places.len().min(index + CONTROLLER_SEARCH_DISTANCE);
            let expected = Some((Term::Proportional, controller));
            (term, places[window].iter().find(|other| parse_term(&other.at) == expected))
        }
        // `pid: [1.0, 0.1, 0.0]` or `PID(&input, &output, &setpoint, 1.0, 0.1, 0.0)`
        None => {
            let list = list_of(&place.at)?;
            let earlier =
                places[..index].iter().rev().take(4).take_while(|other| list_of(&other.at) == Some(list));
            let terms = [Term::Proportional, Term::Integral, Term::Derivative, Term::Feedforward];
            (*terms.get(earlier.clone().count())?, earlier.last())
        }
    };
    Some((term, proportional.map(|gain| gain.value.number()).filter(|&gain| gain != 0.0)))
}

/// Whether one factor suits a list. The items of `pid: [1.0, 0.1, 0.01]` or of a call are not of one sort.
pub(super) fn is_list_of_gains(items: &[Located]) -> bool {
    let [own, _] = split_last_names(&items[0].1.at);
    let may_be_terms = has_word(&own, "pid* tunings ff feedforward")
        || (has_word(&own, "gain*") && own.len() == 1 && items.len() == 3);
    !may_be_terms
        && items.iter().all(|&item| classify_value(item) == Kind::Gain)
        && items.iter().any(|(_, item)| item.value.number() != 0.0)
}

/// Whether the start is a 0 that disables a feature, so that every value near it is an extreme one.
pub(super) fn is_disabled_by_zero(kind: Kind, located: Located) -> bool {
    let has_no_scale = |row: &known::Row| matches!(row.span, Span::Ratio(..)) && row.end_at_zero.is_none();
    located.1.value.number() == 0.0
        && (kind == Kind::Cutoff
            || (matches!(kind, Kind::Limit | Kind::ProtectiveLimit { .. })
                && known::find_row(located).is_some_and(has_no_scale)))
}

/// The limits of a number, before rounding.
struct Limits {
    low: f64,
    high: f64,
    max_step: f64,
    guess: &'static str,
}

impl Limits {
    fn from_span(span: Span, start: f64, guess: &'static str) -> Self {
        let (first, second, max_step) = match span {
            Span::Ratio(low, high, step) => (low * start, high * start, step * start.abs()),
            Span::Around(distance, step) => (start - distance, start + distance, step),
        };
        Self { low: first.min(second), high: first.max(second), max_step, guess }
    }

    /// From a start of 0 to `end`, in `step_count` steps.
    fn from_zero(end: f64, step_count: f64, guess: &'static str) -> Self {
        Self { low: end.min(0.0), high: end.max(0.0), max_step: end.abs() / step_count, guess }
    }
}

fn guess_zero_gain_limits(is_whole: bool, located: Located) -> Limits {
    const UNSCALED: &str = "a gain: 0 has no scale, so check the range";
    // The derivative of a speed or a current is mostly noise.
    let is_fast_loop = has_word(&split_words(&located.1.at), "vel velo* speed rate rat current rpm");
    match find_proportional_gain(located) {
        Some((Term::Derivative, Some(gain))) => {
            let end = gain / if is_fast_loop { 50.0 } else { 5.0 };
            Limits::from_zero(end, 20.0, "a D gain: from 0, and far below its P")
        }
        Some((Term::Integral, Some(gain))) => {
            Limits::from_zero(2.0 * gain, 20.0, "an I gain: from 0, to twice its P")
        }
        Some((Term::Feedforward, Some(gain))) => {
            Limits::from_zero(gain, 20.0, "a feedforward gain: from 0, to its P")
        }
        _ if is_whole => Limits::from_zero(10.0, 10.0, UNSCALED),
        Some((Term::Derivative, None)) => Limits::from_zero(0.05, 50.0, UNSCALED),
        _ => Limits::from_zero(1.0, 50.0, UNSCALED),
    }
}

fn guess_limits(kind: Kind, start: f64, is_whole: bool, located: Located) -> Limits {
    let size = start.abs();
    let scale = |low, high, step, guess| Limits::from_span(Span::Ratio(low, high, step), start, guess);
    let around = |distance, step, guess| Limits::from_span(Span::Around(distance, step), start, guess);
    // A plausible offset: in degrees, pixels or counts; in millimetres; or else in metres or radians.
    let words = &split_last_names(&located.1.at)[0];
    let unit = match () {
        () if is_whole || has_word(words, "deg* px") => 10.0,
        () if has_word(words, "mm") => 2.5,
        () => 0.25,
    };
    match (kind, start == 0.0) {
        (Kind::Switch, _) => Limits::from_zero(1.0, 1.0, "a switch: 0 or 1"),
        (Kind::Identifier, _) => Limits {
            low: (start - 1.0).max(start.min(0.0)),
            ..around(1.0, 1.0, "an id or a mode: list its valid values in `choices`")
        },
        (Kind::Motion | Kind::Limit | Kind::Unknown, _)
            if (900.0..=2100.0).contains(&start) && has_word(words, "pwm pulse throttle thr esc servo") =>
        {
            let limits = around(150.0, 20.0, "a servo pulse: from 1000 to 2000 microseconds");
            Limits {
                low: limits.low.max(start.min(1000.0)),
                high: limits.high.min(start.max(2000.0)),
                ..limits
            }
        }
        (Kind::Gain, false) if has_word(words, "scale") => {
            scale(1.0 / 3.0, 3.0, 0.15, "a scale: a third to three times")
        }
        (Kind::Gain, false) if located.0.format() == Format::Autopilot => {
            scale(0.2, 5.0, 0.2, "an autopilot's gain: a fifth to five times")
        }
        (Kind::Gain, false) => scale(0.2, 5.0, 0.5, "a gain: a fifth to five times"),
        (Kind::Gain, true) => guess_zero_gain_limits(is_whole, located),
        // A servo's trim of 1500 is a middle position.
        (Kind::Offset, _) if size >= 100.0 => {
            scale(0.8, 1.2, 0.01, "a middle position: a fifth to each side")
        }
        (Kind::Offset, _) if size > 4.0 * unit => {
            scale(0.5, 1.5, 0.025, "a measured offset: half to each side")
        }
        (Kind::Offset, false) => {
            let high = (3.0 * size).max(unit);
            Limits {
                low: -high,
                high,
                max_step: (size / 2.0).min(unit / 10.0).max(size / 10.0),
                guess: "an offset: both signs",
            }
        }
        (Kind::Constant, false) => scale(0.8, 1.2, 0.02, "a constant: a fifth to each side"),
        (Kind::Constant, true) => around(unit, unit / 10.0, "a constant: 0 has no scale, so check the range"),
        (Kind::Offset | Kind::Coordinate, true) => around(unit, unit / 10.0, "an offset: both signs"),
        (Kind::ProtectiveLimit { is_upper }, _) => {
            let distance = if start == 0.0 { unit } else { size / 2.0 };
            let limits = around(distance, distance / 5.0, "a protective limit: it is only tightened");
            // Only a limit on travel can be tightened from 0 to a negative value.
            if is_upper
                && (start != 0.0 || (has_word(words, TRAVELS) && located.0.format() != Format::Autopilot))
            {
                Limits { high: start, ..limits }
            } else {
                Limits { low: start, ..limits }
            }
        }
        (Kind::Limit, false) => scale(0.25, 1.25, 0.2, "a limit: only a quarter higher"),
        (Kind::Motion, false) => scale(0.25, 1.25, 0.2, "a speed or a force: only a quarter higher"),
        (Kind::Limit | Kind::Motion, true) => {
            Limits::from_zero(0.1, 10.0, "a limit: 0 may mean off or unlimited, so check the range")
        }
        (Kind::TimeConstant, false) => scale(0.2, 5.0, 0.5, "a time constant: a fifth to five times"),
        (Kind::TimeConstant, true) => {
            Limits::from_zero(0.1, 20.0, "a time constant: 0 has no scale, so check the range")
        }
        (Kind::Cutoff, _) => scale(1.0 / 3.0, 3.0, 0.2, "a cutoff frequency: a third to three times"),
        (Kind::Share, false) => {
            Limits { high: (4.0 * start).min(1.0), ..scale(0.25, 4.0, 0.25, "a share: at most 1") }
        }
        (Kind::Count, false) => scale(1.0 / 3.0, 3.0, 0.25, "a count: a third to three times"),
        (Kind::Size, false) => scale(1.0 / 3.0, 3.0, 0.25, "a quantity: a third to three times"),
        (Kind::Coordinate | Kind::Unknown, false) => {
            scale(1.0 / 3.0, 3.0, 0.1, "unknown: small steps, so check the range")
        }
        (Kind::Unknown, true) if !is_whole => {
            around(1.0, 0.02, "unknown: 0 has no scale, so check the range")
        }
        (_, true) => Limits::from_zero(
            if is_whole { 3.0 } else { 1.0 },
            20.0,
            "a quantity: 0 has no scale, so check the range",
        ),
    }
}

fn look_up_limits(start: f64, located: Located) -> Option<Limits> {
    let row = known::find_row(located)?;
    match row.span {
        Span::Ratio(..) if start == 0.0 => Some(Limits::from_zero(row.end_at_zero?, 10.0, row.description)),
        span => Some(Limits::from_span(span, start, row.description)),
    }
}

/// Rounds to two significant digits of `number`, or of its distance from `start` if that is smaller.
pub(super) fn round_near(number: f64, start: f64) -> f64 {
    let magnitude = |value: f64| value.abs().log10().floor();
    let extra_digits = (magnitude(number) - magnitude(number - start)).clamp(0.0, 8.0) as usize;
    format!("{number:.*e}", 1 + extra_digits).parse().unwrap_or(number)
}

/// Sets the range and the `max_step` of a numeric parameter.
fn set_limits(drafted: &mut Drafted, kind: Kind, group: &[Located], geometry: &[Located]) {
    let (start, is_whole) =
        (drafted.place.value.number().unwrap_or_default(), drafted.place.type_name == "integer");
    let Limits { low, high, max_step, guess } =
        look_up_limits(start, group[0]).unwrap_or_else(|| guess_limits(kind, start, is_whole, group[0]));
    let max_step = round_near(max_step, 0.0);
    let max_step = if is_whole { max_step.floor().max(1.0) } else { max_step };
    let [mut low, mut high] = [(low, -1.0), (high, 1.0)].map(|(end, direction): (f64, f64)| match () {
        () if end == start => start,
        () if !is_whole => round_near(end, start),
        // An integer moves by at least 1, but stays clear of 0, which often means "off".
        () => {
            let moved = start + direction * (round_near(end, start) - start).abs().round().max(1.0);
            if moved == 0.0 && end * start > 0.0 { start } else { moved }
        }
    });
    for &item in group {
        let size = if drafted.factor { item.1.value.number() } else { 1.0 };
        for bound in list_bounds(kind, item, geometry).into_iter().filter(|_| size > 0.0) {
            let (mut least, mut most) = (bound.low / size, bound.high / size);
            if is_whole {
                (least, most) = (least.ceil(), most.floor());
            } else if drafted.factor {
                (least, most) = ((least * 100.0).ceil() / 100.0, (most * 100.0).floor() / 100.0);
            }
            drafted.notes.extend(bound.note.filter(|_| least > low || most < high));
            (low, high) = (low.max(least.min(start)), high.min(most.max(start)));
        }
    }
    if low >= high {
        // A study refuses an empty range.
        (low, high) = if start > max_step { (start - max_step, start) } else { (start, start + max_step) };
    }
    let to_value = |number: f64| if is_whole { Value::Integer(number as i64) } else { Value::Real(number) };
    (drafted.range, drafted.max_step) = (Some((to_value(low), to_value(high))), Some(to_value(max_step)));
    (drafted.log, drafted.guess) = (matches!(kind, Kind::Gain | Kind::TimeConstant) && low > 0.0, guess);
}

/// A parameter, still without its name, for one place or for the items of a list of gains.
/// `geometry` holds the places that describe the robot's outline.
pub(super) fn draft_parameter(group: &[Located], geometry: &[Located]) -> Drafted {
    let (document, place) = group[0];
    let (kind, factor) = (classify_value(group[0]), group.len() > 1);
    let holds_whole = group.iter().any(|(_, item)| item.value.type_name() == "integer");
    let is_coarse = place.value.number().abs() < COARSE && document.format() != Format::Tree;
    let is_continuous = match (kind, known::find_row(group[0]).map(|row| row.span)) {
        (Kind::Gain, _) => true,
        (_, Some(Span::Around(_, step))) => step < 1.0,
        (Kind::Constant, None) if document.get_operand(place).is_none() => false,
        (Kind::Count | Kind::Switch | Kind::Identifier | Kind::Unknown, _) => false,
        (_, Some(Span::Ratio(.., step))) => is_coarse || step * place.value.number().abs() < 1.0,
        _ => is_coarse,
    };
    let takes_reals =
        |(_, item): &Located| item.typing.takes_reals() && (factor || item.typing != Typing::List);
    let as_real = holds_whole && is_continuous && group.iter().all(takes_reals);
    let mut found = Found::new(document, place);
    if factor {
        (found.at, found.value) =
            (format!("{}[*]", list_of(&place.at).unwrap_or_default()), Value::Real(1.0));
    }
    let start = found.value.number().unwrap_or_default();
    if factor || as_real {
        (found.value, found.type_name) = (Value::Real(start), "real");
    }
    let mut notes = Vec::new();
    let is_whole_by_design = document.format() == Format::Autopilot && !is_coarse;
    if holds_whole
        && !as_real
        && !is_whole_by_design
        && (is_continuous || (is_coarse && kind == Kind::Unknown))
    {
        notes.push(format!("Only whole values will be tried; {}.", place.how_to_make_real()));
    }
    notes.extend(document.get_operand(place).map(|operand| match operand {
        Operand::Divisor => "This number is a divisor, so the named value falls as it rises.".into(),
        Operand::Other => "This number is one operand of the expression that gives the named value.".into(),
    }));
    if start == -1.0 {
        notes.push("If -1 means \"no limit\" here, do not tune it.".into());
    }
    let mut drafted = Drafted {
        name: String::new(),
        place: found,
        range: None,
        log: false,
        step: None,
        max_step: None,
        factor,
        as_real,
        guess: "a switch",
        also_at: Vec::new(),
        used_by: Vec::new(),
        notes,
    };
    if !matches!(drafted.place.value, Value::Switch(_)) {
        set_limits(&mut drafted, kind, group, geometry);
    }
    if matches!(kind, Kind::Switch | Kind::Identifier) && drafted.place.type_name == "real" {
        (drafted.step, drafted.max_step) = (Some(Value::Real(1.0)), Some(Value::Real(1.0)));
    }
    drafted
}
