//! The `[measurements]` tables and the `goal`.

use retrim_trace::MeasurementSpec;
use retrim_tune::{Direction, MAX_MEASUREMENTS, Measurement, Space};
use serde::Serialize;

use super::Definition;
use super::entry::Entry;

use crate::error::{Error, Result};
use crate::outcome::{SCORE, is_measurement_name};

const KEYS: &[&str] = &[
    "unit", "aim", "follows", "min", "max", "goal", "weight", "from", "take", "setpoint", "band", "when",
    "wrap",
];

/// What "better" means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// The highest success rate.
    #[default]
    Success,
    /// The lowest score among settings that meet the target.
    MinScore,
    /// The highest score among settings that meet the target.
    MaxScore,
    /// The goals of other measurements, among settings that meet the target.
    Measurements,
}

/// A measurement that the study file names.
#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    /// Its name, and what it means to the tuner.
    pub measurement: Measurement,
    /// Its unit, for people; may be empty.
    pub unit: String,
    /// How it is taken from a trace, if it is.
    pub traced: Option<MeasurementSpec>,
}

pub(super) fn read(root: Entry, space: &Space) -> Result<(Vec<Declared>, Goal)> {
    let tables = root.read("measurements", |table| table.entries())?.unwrap_or_default();
    if let Some(extra) = tables.get(MAX_MEASUREMENTS - 2) {
        return Err(extra.error("a study may declare at most 62 measurements; keep those that matter"));
    }
    let mut declared =
        tables.into_iter().map(|table| measurement(table, space)).collect::<Result<Vec<_>>>()?;
    let words = [("success", None), ("min-score", Some(Direction::Min)), ("max-score", Some(Direction::Max))];
    if let Some(entry) = root.get("goal")
        && let Some(direction) = entry.word("goal", &words)?
    {
        let score = declared.iter().position(|known| known.measurement.name == SCORE).unwrap_or_else(|| {
            declared.push(Declared {
                measurement: Measurement::named(SCORE),
                unit: String::new(),
                traced: None,
            });
            declared.len() - 1
        });
        if *declared[score].measurement.goal.get_or_insert(direction) != direction {
            return Err(
                entry.error("`goal` says the opposite of the `goal` under [measurements.score]; remove one")
            );
        }
    }
    let goals = declared.iter().filter_map(|known| Some((&*known.measurement.name, known.measurement.goal?)));
    let goal = match goals.collect::<Vec<_>>()[..] {
        [] => Goal::Success,
        [(SCORE, Direction::Min)] => Goal::MinScore,
        [(SCORE, Direction::Max)] => Goal::MaxScore,
        _ => Goal::Measurements,
    };
    Ok((declared, goal))
}

fn measurement(table: Entry, space: &Space) -> Result<Declared> {
    let (name, table) = (table.key, table.with_keys(KEYS)?);
    if !is_measurement_name(name) {
        return Err(table.error("a measurement's name may not be empty, hold `=`, or be `outcome` or `note`"));
    }
    let names = || space.parameters.iter().map(|parameter| parameter.name.as_str());
    let followed = |item: Entry| {
        let wanted = item.text()?;
        names()
            .position(|name| name == wanted)
            .ok_or_else(|| item.error(Error::unknown("parameter", &wanted, names())))
    };
    let aim = |entry: Entry| {
        let wanted = |_| entry.wanted("a number, or two with the lower first, as in [-0.015, 0.015]");
        entry.number().map(|one| (one, one)).or_else(|_| entry.range()).map_err(wanted)
    };
    let follows =
        |entry: Entry| if entry.text().is_ok() { Ok(vec![followed(entry)?]) } else { entry.list(followed) };
    let measurement = Measurement {
        aim: table.read("aim", aim)?,
        follows: table.read("follows", follows)?.unwrap_or_default(),
        min: table.read("min", Entry::number)?,
        max: table.read("max", Entry::number)?,
        goal: table
            .read("goal", |entry| entry.word("goal", &[("min", Direction::Min), ("max", Direction::Max)]))?,
        weight: table.read("weight", Entry::positive)?.unwrap_or(1.0),
        ..Measurement::named(name)
    };
    let refusal = match &measurement {
        Measurement { min: Some(min), max: Some(max), .. } if min >= max => {
            Some(("min", "must be below `max`"))
        }
        Measurement { goal: None, .. } if table.get("weight").is_some() => Some(("weight", "needs a `goal`")),
        Measurement { aim: Some((low, high)), min, max, .. }
            if Some(*high) < *min || max.is_some_and(|max| *low > max) =>
        {
            Some(("aim", "lies past `min` or `max`, where no trial is a success; change one of them"))
        }
        _ => None,
    };
    if let Some((key, cause)) = refusal {
        return Err(table.get(key).unwrap_or(table).error(format!("the `{key}` of `{name}` {cause}")));
    }
    Ok(Declared {
        measurement,
        unit: table.read("unit", Entry::text)?.unwrap_or_default(),
        traced: super::trace::read_spec(table)?,
    })
}

impl Definition {
    /// What the study file says of a measurement, if it names it.
    pub fn declared(&self, name: &str) -> Option<&Declared> {
        self.measurements.iter().find(|known| known.measurement.name == name)
    }

    /// The measurements that are taken from a trace, each with the conditions of `[trace]` added to its own.
    pub fn traced(&self) -> Vec<MeasurementSpec> {
        let specs = self.measurements.iter().filter_map(|known| known.traced.clone());
        specs
            .map(|spec| MeasurementSpec { when: [&self.trace.when[..], &spec.when].concat(), ..spec })
            .collect()
    }
}
