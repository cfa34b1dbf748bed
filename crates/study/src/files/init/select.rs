//! Which values the user's patterns select for tuning.

use std::collections::HashSet;

use retrim_files::{Document, FileSet, Format, expression, select};

use super::classify::{KINEMATICS, classify_value, has_word, may_be_discrete, split_last_names};
use super::guess::is_disabled_by_zero;
use super::kind::Kind;
use super::{Located, known};
use crate::Result;

/// The maximum number of addresses in one warning.
const MAX_QUOTED: usize = 6;

/// Words for the coordinates of a goal.
const POSITIONS: &str = "x y z xyz rpy pos pose position goal goals waypoint* lat latitude lon longitude";

/// The number of leading bytes that are searched for an XML root element.
const MAX_HEADER_BYTES: usize = 4096;

/// No study can be written for more values than this, so they are not classified, which keeps a scan fast.
pub(super) const MAX_CLASSIFIED: usize = 10_000;

/// Values in the order of the files, and why other matches were left out.
pub(in crate::files) struct Selection<'a> {
    pub values: Vec<Located<'a>>,
    pub warnings: Vec<String>,
}

/// How specifically a pattern names a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Specificity {
    Exact,
    Partial,
    /// The pattern is `*`.
    Wildcard,
}

/// Whether `pattern` is a whole address, its last names, or the name of its list.
fn is_named_exactly(pattern: &str, at: &str) -> bool {
    let (pattern, at) = (pattern.to_lowercase(), at.to_lowercase());
    let ends_with_name = |at: &str| {
        at.strip_suffix(&pattern)
            .is_some_and(|rest| !rest.ends_with(|last: char| last.is_alphanumeric() || last == '_'))
    };
    let without_indices = at.trim_end_matches(|last: char| last.is_ascii_digit() || "[] of".contains(last));
    let list =
        at[without_indices.len()..].find('[').map_or(&*at, |bracket| &at[..without_indices.len() + bracket]);
    let element = at.strip_suffix("].value").or_else(|| at.strip_suffix(']'));
    expression(&at).is_some() || [&at, list].into_iter().chain(element).any(ends_with_name)
}

/// Every match of the `patterns`, with the specificity of the most specific one.
fn list_matches<'a>(
    documents: &[&'a Document],
    patterns: &[String],
) -> Result<Vec<(Located<'a>, Specificity)>> {
    let mut matches = Vec::new();
    for whole in patterns {
        let is_list =
            !whole.contains('[') && expression(whole).is_none() && select(documents, whole).is_empty();
        for pattern in if is_list { whole.split(',').map(str::trim).collect() } else { vec![whole.as_str()] }
        {
            let selected = select(documents, pattern);
            if selected.is_empty() || pattern.is_empty() {
                return Err(retrim_files::no_match(documents, pattern).into());
            }
            let inexact = if pattern == "*" { Specificity::Wildcard } else { Specificity::Partial };
            matches.extend(selected.into_iter().map(|value| {
                (value, if is_named_exactly(pattern, &value.1.at) { Specificity::Exact } else { inexact })
            }));
        }
    }
    let get_index = |document| documents.iter().position(|other| std::ptr::eq(*other, document));
    matches.sort_by_cached_key(|&((document, place), specificity)| {
        (get_index(document), place.span.start, specificity)
    });
    let mut seen = HashSet::new();
    matches.retain(|((document, place), _)| seen.insert((document.name(), place.span.start)));
    Ok(matches)
}

fn quote_addresses(values: &[Located]) -> String {
    let quoted: Vec<_> = values.iter().take(MAX_QUOTED).map(|(_, place)| format!("`{}`", place.at)).collect();
    match values.len() - quoted.len() {
        0 => quoted.join(", "),
        count => format!("{} and {count} more", quoted.join(", ")),
    }
}

/// The values that the `patterns` select, or all if there is none. Values that the robot never reads are left out.
pub(in crate::files) fn select_values<'a>(set: &'a FileSet, patterns: &[String]) -> Result<Selection<'a>> {
    let (documents, unused) = (set.documents(), set.find_unused_values());
    let matches = if patterns.is_empty() {
        let list_all = |document: &'a Document| {
            document.places().iter().map(move |place| ((document, place), Specificity::Exact))
        };
        documents.into_iter().flat_map(list_all).collect()
    } else {
        list_matches(&documents, patterns)?
    };
    let (mut values, mut unused_values, mut discrete, mut disabled) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut constants, mut operands, mut unrecognised) = (Vec::new(), Vec::new(), Vec::new());
    let is_classified = !patterns.is_empty() && matches.len() <= MAX_CLASSIFIED;
    for (value, specificity) in matches {
        let is_exact = specificity == Specificity::Exact;
        let is_unused = unused.get_reason(value.0, value.1).is_some();
        let list = match is_classified.then(|| classify_value(value)) {
            _ if is_unused => &mut unused_values,
            Some(_) if !is_exact && value.0.get_operand(value.1).is_some() => &mut operands,
            Some(Kind::Constant) if !is_exact => &mut constants,
            Some(kind) if !is_exact && may_be_discrete(kind, value) => &mut discrete,
            Some(kind) if is_disabled_by_zero(kind, value) => &mut disabled,
            Some(kind) if specificity == Specificity::Wildcard && !is_tuned_by_wildcard(kind, value) => {
                &mut unrecognised
            }
            _ => &mut values,
        };
        list.push(value);
    }
    let mut warnings: Vec<_> = unused.list_warnings(&unused_values).iter().map(ToString::to_string).collect();
    for (skipped, reason) in [
        (
            discrete,
            "what may be a switch, an id, a pin or a mode is tuned only if a pattern is its exact name",
        ),
        (constants, "a hardware constant or a calibration is tuned only if a pattern is its exact name"),
        (operands, "an operand of an expression is tuned only if a pattern is its exact name"),
        (
            unrecognised,
            "in a file that describes hardware, `*` takes only known tuning values; name others with a narrower pattern",
        ),
        (disabled, "0 disables it, and values near 0 are extreme; write a working value into the file first"),
    ] {
        warnings.extend(
            (!skipped.is_empty()).then(|| format!("skipped {}: {reason}", quote_addresses(&skipped))),
        );
    }
    Ok(Selection { values, warnings })
}

/// Whether most of a file describes hardware: an autopilot's parameters, Klipper's configuration or a robot model.
fn describes_hardware(document: &Document) -> bool {
    let header = &document.text()[..document.text().floor_char_boundary(MAX_HEADER_BYTES)];
    match document.format() {
        Format::Autopilot => true,
        Format::Ini => document.name().extension().is_some_and(|extension| extension == "cfg"),
        Format::Xml => ["<robot", "<sdf", "<mujoco"].iter().any(|root| header.contains(root)),
        _ => false,
    }
}

/// Whether `*` selects a quantity of this `kind`.
fn is_tuned_by_wildcard(kind: Kind, value @ (document, place): Located) -> bool {
    let is_tuning_value = match kind {
        Kind::Gain | Kind::TimeConstant | Kind::Cutoff => true,
        Kind::Limit | Kind::Motion => has_word(&split_last_names(&place.at)[0], KINEMATICS),
        _ => false,
    };
    // For a speed or a limit, these select a default or disable it.
    let is_sentinel = matches!(kind, Kind::Limit | Kind::Motion | Kind::ProtectiveLimit { .. })
        && [0.0, -1.0].contains(&place.value.number());
    !describes_hardware(document) || (!is_sentinel && (is_tuning_value || known::find_row(value).is_some()))
}

/// Whether a value is tuned without being asked for: it is plainly a gain, an offset or a limit.
pub(super) fn is_tuned_by_default(value @ (document, place): Located) -> bool {
    let (kind, number) = (classify_value(value), place.value.number());
    // A limit of 0, -1 or a huge number usually means "unlimited".
    let is_real_limit = number != 0.0 && number != -1.0 && number.abs() < 1e9;
    !may_be_discrete(kind, value)
        && document.get_operand(place).is_none()
        && is_tuned_by_wildcard(kind, value)
        && match kind {
            Kind::Gain | Kind::Offset => true,
            // An autopilot's limits are its flight envelope.
            Kind::Limit | Kind::ProtectiveLimit { .. } => {
                is_real_limit && document.format() != Format::Autopilot
            }
            _ => false,
        }
}

/// Whether `number` is 999, 9999 and so on, which stands for no limit.
fn is_unlimited_sentinel(number: f64) -> bool {
    number >= 999.0 && number.to_string().bytes().all(|digit| digit == b'9')
}

/// Whether a value is a quantity in a behavior tree. A coordinate is left out, since moving a goal changes the task.
pub(super) fn is_tree_quantity(value @ (document, place): Located) -> bool {
    document.format() == Format::Tree && {
        let (kind, number) = (classify_value(value), place.value.number());
        kind != Kind::Constant
            && !(matches!(kind, Kind::Coordinate | Kind::Unknown)
                && has_word(&split_last_names(&place.at)[0], POSITIONS))
            && !(kind == Kind::Unknown && crate::files::list_of(&place.at).is_some())
            && !may_be_discrete(kind, value)
            && !is_disabled_by_zero(kind, value)
            && number != -1.0
            && number.abs() < 1e9
            && !is_unlimited_sentinel(number)
    }
}
