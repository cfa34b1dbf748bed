//! The `[parameters]` table.

use retrim_tune::{Domain, Hint, MAX_PARAMETERS, Parameter, Value};

use super::entry::Entry;
use super::excluded_start::{ExcludedStarts, REMEDY};
use super::keys::{PARAMETER_KEYS, Type, scales};
use crate::error::Result;
use crate::files::Files;

const NUMERIC_KEYS: [&str; 4] = ["range", "step", "scale", "max_step"];
/// Larger integers lose digits as reals.
const MAX_INTEGER: f64 = 1e15;

pub(super) fn read(root: Entry, files: &Files, excluded: &mut ExcludedStarts) -> Result<Vec<Parameter>> {
    let entries = root.read("parameters", |table| table.entries())?.unwrap_or_default();
    if let Some(extra) = entries.get(MAX_PARAMETERS) {
        return Err(extra
            .error(format!("a study may have at most {MAX_PARAMETERS} parameters; keep those that matter")));
    }
    if entries.is_empty() {
        return Err(
            root.error("there is nothing to tune; add a [parameters.NAME] table with `start` and `range`, or uncomment one")
        );
    }
    entries.into_iter().map(|table| parameter(table, files, excluded)).collect()
}

fn parameter(table: Entry, files: &Files, excluded: &mut ExcludedStarts) -> Result<Parameter> {
    let name = table.key;
    let table = table.with_keys(PARAMETER_KEYS)?;
    if name.trim().is_empty() || name.contains(|letter: char| letter.is_control() || "{}=".contains(letter)) {
        return Err(table.error("a parameter's name may not be empty or hold `{`, `}` or `=`"));
    }
    let (start_entry, start) = match (super::ties::start(table, files)?, table.get("start")) {
        (Some(in_file), _) => in_file,
        (None, Some(entry)) => (entry, entry.scalar()?),
        (None, None) => return Err(table.error(format!("`{name}` needs a `start`, or a `file` and an `at`"))),
    };
    let start = match (Type::of(table)?.zip(table.get("type")), start) {
        (None, start) => start,
        // A factor is a real, and its `type` is that of its places.
        (_, start) if scales(table)? => start,
        (Some((Type::Real, _)), start @ (Value::Integer(_) | Value::Real(_)))
            if table.get("choices").is_some() =>
        {
            start
        }
        (Some((Type::Real, _)), Value::Integer(whole)) => Value::Real(whole as f64),
        (Some((Type::Integer, _)), Value::Real(real)) if real.fract() == 0.0 => Value::Integer(real as i64),
        (Some((Type::Real, _)), start @ Value::Real(_))
        | (Some((Type::Integer, _)), start @ Value::Integer(_)) => start,
        (Some((_, entry)), start) => {
            return Err(
                entry.error(format!("`{name}` starts at {start}, which is not of this `type`; remove it"))
            );
        }
    };
    let hints = [("up", Hint::Up), ("down", Hint::Down), ("fixed", Hint::Fixed)];
    let hint = table.read("hint", |entry| entry.word("hint", &hints))?;
    let domain = match (&start, table.read("choices", Entry::distinct_names)?) {
        (_, Some(names)) if names.is_empty() => return Err(table.error(format!("`{name}` has no `choices`"))),
        (_, Some(names)) => Domain::Choice(names),
        (Value::Switch(_), None) => Domain::Switch,
        (Value::Choice(_), None) => {
            return Err(start_entry
                .error("a `start` in quotes needs `choices = [...]`; write a number without quotes"));
        }
        (_, None) => numbers(table, &start, hint)?,
    };
    let max_step = table.read("max_step", Entry::positive)?;
    let mut parameter = Parameter { name: name.into(), start: 0.0, domain, hint, max_step };
    match parameter.code(&start) {
        Ok(code) => parameter.start = code,
        Err(_) if parameter.levels().is_some() && excluded.try_move_into_domain(&mut parameter, &start) => {}
        Err(error) => return Err(start_entry.error(error)),
    }
    let (low, high) = parameter.bounds();
    if !(low..=high).contains(&parameter.start) && !excluded.try_move_into_domain(&mut parameter, &start) {
        let remedy = if hint == Some(Hint::Fixed) { "remove `range` or `hint`" } else { REMEDY };
        return Err(start_entry.error(format!(
            "the start of `{name}`, {start}, is outside its range, {low} to {high}; {remedy}"
        )));
    }
    let numeric_key = NUMERIC_KEYS.into_iter().find_map(|key| table.get(key));
    if let Some(entry) = numeric_key.filter(|_| parameter.levels().is_some()) {
        return Err(entry.error(format!(
            "`{name}` is a {}, which has no `{}`",
            parameter.type_name(),
            entry.key
        )));
    }
    if let Some(entry) = table.get("max_step").filter(|_| max_step < parameter.grain()) {
        return Err(
            entry.error(format!("`max_step` is smaller than one step of `{name}`, so it could never move"))
        );
    }
    Ok(parameter)
}

fn numbers(table: Entry, start: &Value, hint: Option<Hint>) -> Result<Domain> {
    let name = table.key;
    let (low, high) = match (table.read("range", Entry::range)?, start.number()) {
        (Some(range), _) => range,
        (None, Some(start)) if let Some(good) = table.read("good", Entry::number)? => {
            (start.min(good), start.max(good))
        }
        (None, Some(start)) if hint == Some(Hint::Fixed) => (start, start),
        (None, _) => return Err(table.error(format!("`{name}` needs a `range = [low, high]`"))),
    };
    let step = table.read("step", Entry::positive)?;
    let integer = matches!(start, Value::Integer(_));
    let whole = |number: f64| number.fract() == 0.0 && number.abs() <= MAX_INTEGER;
    if integer && !(whole(low) && whole(high) && step.is_none_or(whole)) {
        let message = format!(
            "`{name}` is an integer, since it starts at {start}, so its `range` and `step` must be whole \
             numbers up to 1e15; for a real, start it at {start}.0"
        );
        return Err(table.get("range").unwrap_or(table).error(message));
    }
    let log =
        table.read("scale", |entry| entry.word("scale", &[("linear", false), ("log", true)]))? == Some(true);
    if log && low <= 0.0 {
        return Err(table.get("scale").unwrap_or(table).error("a log scale needs a `range` above 0"));
    }
    Ok(Domain::Number { low, high, integer, step, log })
}
