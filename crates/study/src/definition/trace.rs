//! The `[trace]` table, and the keys that take a measurement from a trace.

use retrim_trace::{Condition, MeasurementSpec, ReadOptions, Setpoint, parse_time_unit};

use super::entry::Entry;
use crate::Value;
use crate::error::Result;

const KEYS: &[&str] = &["time", "time_unit", "period", "when", "log", "allow_identical"];
/// The keys of a measurement that need its `from`.
const SPEC_KEYS: [&str; 5] = ["take", "setpoint", "band", "when", "wrap"];

/// How a study's recordings are read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceDefinition {
    /// The options of the readers.
    pub options: ReadOptions,
    /// The conditions that apply to every measurement.
    pub when: Vec<Condition>,
    /// Whether two trials may have the same recording, as under a deterministic simulator.
    pub allow_identical: bool,
}

pub(super) fn read_table(table: Entry) -> Result<TraceDefinition> {
    let table = table.with_keys(KEYS)?;
    if let (Some(_), Some(period)) = (table.get("time").or(table.get("time_unit")), table.get("period")) {
        return Err(
            period.error("`period` is for a file with no time column; remove it, or `time` and `time_unit`")
        );
    }
    let read_unit = |entry: Entry| {
        parse_time_unit(&entry.text()?)
            .ok_or_else(|| entry.wanted("\"s\", \"ms\", \"us\", \"ns\", \"min\" or \"h\""))
    };
    Ok(TraceDefinition {
        options: ReadOptions {
            time_column: table.read("time", read_signal_name)?,
            time_unit: table.read("time_unit", read_unit)?,
            period: table.read("period", Entry::positive)?,
            log_number: table.read("log", |entry| Ok(entry.whole(1..=1_000_000)? as usize))?,
        },
        when: table.read("when", read_conditions)?.unwrap_or_default(),
        allow_identical: table.read("allow_identical", Entry::switch)?.unwrap_or(false),
    })
}

/// How the measurement of `table` is taken from a trace, if it has a `from`.
pub(super) fn read_spec(table: Entry) -> Result<Option<MeasurementSpec>> {
    let Some(from) = table.get("from") else {
        return SPEC_KEYS.into_iter().find_map(|key| table.get(key)).map_or(Ok(None), |entry| {
            Err(entry.error(format!("`{}` needs a `from`, which names the signal", entry.key)))
        });
    };
    let take = table
        .get("take")
        .ok_or_else(|| from.error("`from` needs a `take`, such as \"rms\", \"max\" or \"last\""))?;
    let spec = MeasurementSpec {
        name: table.key.into(),
        from: read_signal_name(from)?,
        take: take.text()?.parse().map_err(|error| take.error(error))?,
        setpoint: table.read("setpoint", read_setpoint)?,
        band: table.read("band", Entry::number)?,
        when: table.read("when", read_conditions)?.unwrap_or_default(),
        wrap: table.read("wrap", Entry::positive)?,
    };
    spec.check().map_err(|error| from.error(error))?;
    Ok(Some(spec))
}

pub(super) fn read_setpoint(entry: Entry) -> Result<Setpoint> {
    match entry.scalar()? {
        Value::Choice(signal) => Ok(Setpoint::Signal(signal)),
        _ => entry.number().map(Setpoint::Fixed),
    }
}

pub(super) fn read_signal_name(entry: Entry) -> Result<String> {
    let name = entry.text().or_else(|_| entry.whole(1..=1_000_000).map(|number| number.to_string()));
    name.map_err(|_| entry.wanted("a name in quotes, or a column's number from 1"))
}

/// One condition or a list, all of which must hold.
pub(super) fn read_conditions(entry: Entry) -> Result<Vec<Condition>> {
    let parse = |item: Entry| Condition::parse_conjunction(&item.text()?).map_err(|error| item.error(error));
    if entry.scalar().is_ok() { parse(entry) } else { Ok(entry.list(parse)?.concat()) }
}
