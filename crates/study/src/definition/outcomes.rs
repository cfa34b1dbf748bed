//! Reading what was said of a trial, and checking it against the study.

use std::fmt;

use retrim_tune::{Ending, MAX_MEASUREMENTS};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Definition;
use crate::error::{Error, Result};
use crate::outcome::{DURATION, NOTE, Outcome, SCORE, VOID, is_measurement_name};

/// Two names are taken for spellings of one when they are this alike, from 0 to 1.
const ALIKE: f64 = 0.6;

/// A value in a program's report. Python writes NaN, which JSON proper cannot hold.
#[derive(Deserialize)]
#[serde(untagged)]
enum Field {
    Number(f64),
    Table(Fields),
    Other(Value),
}

/// The entries of a JSON object. A map would drop all but the last value of a repeated key.
#[derive(Default)]
struct Fields(Vec<(String, Field)>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

impl Definition {
    /// Gives `later` each value of `earlier` that is further past its `min` or `max`, so that a trial which reports a
    /// measurement twice cannot hide a violation.
    pub fn keep_violations(&self, earlier: &Outcome, mut later: Outcome) -> Outcome {
        for declared in &self.measurements {
            let name = &declared.measurement.name;
            let get_excess = |outcome: &Outcome| {
                outcome.get(name).map_or(0.0, |value| declared.measurement.compute_excess(value))
            };
            if get_excess(earlier) > get_excess(&later) {
                later = later.with(name, earlier.get(name));
            }
        }
        later
    }

    /// An outcome as a program reports it, in a JSON object. Numbers beside the known keys are measurements.
    pub fn reported_outcome(&self, json: &str) -> Result<Outcome> {
        let Fields(mut fields) = json5::from_str(json).map_err(|cause| Error::Unusable(cause.to_string()))?;
        let mut nested = Vec::new();
        fields.retain_mut(|(name, field)| match field {
            Field::Table(Fields(entries)) if name == "measurements" => {
                nested.append(entries);
                false
            }
            _ => true,
        });
        fields.append(&mut nested);
        let (mut outcome, mut notes) = (Outcome::default(), Vec::new());
        let is_declared = |name: &str| [SCORE, DURATION].contains(&name) || self.declared(name).is_some();
        let mut room = (MAX_MEASUREMENTS - 2).saturating_sub(self.measurements.len());
        for (name, field) in fields {
            match (name.as_str(), field) {
                (_, Field::Other(Value::Null)) => {}
                ("outcome", Field::Other(Value::String(said))) => outcome.name = said,
                ("outcome", Field::Other(Value::Bool(succeeded))) => {
                    outcome.name = Outcome::from(succeeded).name
                }
                (NOTE, Field::Other(Value::String(note))) => notes.insert(0, note),
                ("trace", Field::Other(Value::String(path)))
                    if self.can_read_trace(&self.folder.join(&path)) =>
                {
                    outcome.trace = Some(self.folder.join(path))
                }
                ("situation", Field::Other(Value::String(held))) if !self.situations.is_empty() => {
                    outcome.situation = Some(held)
                }
                ("behaviors", Field::Table(Fields(statuses)))
                    if statuses.iter().all(|(_, status)| matches!(status, Field::Other(_))) =>
                {
                    for (name, status) in statuses {
                        outcome.behaviors.shift_remove(&name);
                        let status = self.parse_behavior_status(&name, status.text().trim_matches('"'))?;
                        outcome.behaviors.extend(status.map(|status| (name, status)));
                    }
                }
                ("set", Field::Table(Fields(values))) => {
                    for (name, value) in values {
                        let value = self.parameter(&name)?.1.parse(value.text().trim_matches('"'))?;
                        outcome.ran.insert(name, value);
                    }
                }
                (name, Field::Number(value)) if is_declared(name) => {
                    outcome = self.keep_violations(&outcome, outcome.clone().with(name, value))
                }
                (name, other) if is_declared(name) => {
                    return Err(Error::NotANumber {
                        name: name.into(),
                        cause: format!("it is {}", other.text()),
                    });
                }
                (name, Field::Number(value))
                    if value.abs() <= 1e100 && is_measurement_name(name) && room > 0 =>
                {
                    (outcome, room) = (outcome.with(name, value), room - 1);
                }
                // A stray field must not cost a real trial, nor vanish.
                (name, other) => notes.push(format!("{name}={}", other.text())),
            }
        }
        outcome.note = (!notes.is_empty()).then(|| notes.join(" "));
        if outcome.name.is_empty() {
            Err(Error::Unusable("it needs an \"outcome\", such as \"success\"".into()))
        } else {
            Ok(outcome)
        }
    }

    /// The names that an outcome may have, `void` last.
    pub fn outcome_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.outcomes.iter().map(|(name, _)| name.as_str()).chain([VOID])
    }

    /// The outcome with its name spelt as the study does, and its kind (`None` for void).
    pub fn check_outcome(&self, outcome: Outcome) -> Result<(Outcome, Option<Ending>)> {
        let wanted = outcome.name.trim().to_lowercase();
        let found = self.outcome_names().enumerate().find(|(_, name)| name.to_lowercase() == wanted);
        let (index, name) = found.ok_or_else(|| match wanted.as_str() {
            "better" | "worse" | "same" => Error::Comparison(wanted.clone()),
            _ => Error::unknown("outcome", &outcome.name, self.outcome_names()),
        })?;
        Ok((
            Outcome { name: name.into(), ..outcome }.checked()?,
            self.outcomes.get(index).map(|(_, kind)| *kind),
        ))
    }

    /// An outcome's name and then its measurements, as in `failure miss_x=0.021`.
    pub fn typed_outcome(&self, line: &str) -> Result<Outcome> {
        let (mut name, mut told) = (line.trim(), Vec::new());
        while self.outcome_names().all(|known| known != name)
            && let Some((rest, last)) = name.rsplit_once(' ')
            && let Some(assignment) = last.split_once('=')
        {
            name = rest.trim_end();
            told.push(assignment);
        }
        told.into_iter().rev().try_fold(Outcome::from(name), |outcome, (name, text)| {
            Ok(self.keep_violations(&outcome, outcome.clone().with_typed(name, text)?))
        })
    }

    /// A sentence for each declared measurement that an outcome lacks, and seems to have under another spelling.
    pub fn misspellings(&self, outcome: &Outcome) -> Vec<String> {
        let unknown = || outcome.measurements.keys().filter(|name| self.declared(name).is_none());
        let absent = self
            .measurements
            .iter()
            .map(|known| &known.measurement.name)
            .filter(|name| outcome.get(name).is_none());
        let misspelt = absent.filter_map(|name| {
            let given = retrim_text::find_nearest_name(name, unknown().map(String::as_str))?;
            let [a, b] = [name, given].map(retrim_text::normalize_name);
            (retrim_text::compute_edit_similarity(&a, &b) >= ALIKE).then(|| {
                format!("The trial measured `{given}`, and not `{name}`. If that is a misspelling, amend the trial and correct whatever reports it.")
            })
        });
        misspelt.collect()
    }
}

impl Field {
    fn text(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Table(Fields(fields)) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, field)| format!("{name}: {}", field.text())).collect();
                format!("{{{}}}", fields.join(", "))
            }
            Self::Other(other) => other.to_string(),
        }
    }
}
