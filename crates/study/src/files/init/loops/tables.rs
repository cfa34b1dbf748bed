//! A proposal's part of the study: the gains' ranges, the tables, and the first trial.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use retrim_trace::TimeBase;
use serde::Serialize;

use super::super::guess::round_near;
use super::super::{Drafted, Located, known};
use super::{Gain, Loop, Proposal, is_same_value};
use crate::logs::ImportOptions;
use crate::{Study, Value, describe};

/// The order of the keys of `gains`.
const LEADING_ROLES: [&str; 3] = ["p", "i", "d"];

/// A loop of a new study.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DraftedLoop {
    /// Its name.
    pub name: String,
    /// The keys of its table.
    #[serde(flatten)]
    pub keys: toml::Table,
}

/// What became of the recording from which a study was drafted.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FirstRecording {
    /// The recording.
    pub path: PathBuf,
    /// The loops that it shows.
    pub loops: Vec<DraftedLoop>,
    /// Why it is not the study's first trial, if it is not.
    pub not_imported: Option<String>,
    /// What was assumed.
    pub notes: Vec<String>,
}

impl Loop<'_> {
    fn get_proportional_gain(&self) -> f64 {
        match self.gains.iter().find(|(role, _)| *role == "p") {
            Some((_, Gain::InFile((_, place)))) => place.value.number(),
            Some((_, Gain::Fixed(number))) => *number,
            None => 0.0,
        }
    }

    /// The keys of its table, in the order in which they are written. `parameters` names the gains.
    fn list_keys(&self, parameters: &[(Located, &str)]) -> Vec<(&'static str, toml::Value)> {
        let convert_gain = |&(role, gain): &(&str, Gain)| {
            let value: toml::Value = match gain {
                Gain::InFile(value) => {
                    parameters.iter().find(|(other, _)| is_same_value(value, *other))?.1.into()
                }
                Gain::Fixed(0.0) => return None,
                // A flight log holds single precision.
                Gain::Fixed(number) => format!("{number:.6e}").parse().unwrap_or(number).into(),
            };
            Some((role.to_owned(), value))
        };
        let keys = [
            ("setpoint", Some(self.setpoint.clone())),
            ("feedback", Some(self.feedback.as_str().into())),
            ("command", self.command.as_deref().map(Into::into)),
            ("when", self.when.as_deref().map(Into::into)),
            ("wrap", self.wrap.map(Into::into)),
            ("gains", Some(self.gains.iter().filter_map(convert_gain).collect::<toml::Table>().into())),
        ];
        keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

fn format_keys(keys: &[(&str, toml::Value)]) -> String {
    let format_value = |value: &toml::Value| {
        let Some(gains) = value.as_table() else { return value.to_string() };
        let mut gains: Vec<_> = gains.iter().collect();
        gains.sort_by_key(|(role, _)| {
            LEADING_ROLES.iter().position(|leading| leading == role).unwrap_or(usize::MAX)
        });
        let items: Vec<_> = gains.iter().map(|(role, gain)| format!("{role} = {gain}")).collect();
        format!("{{ {} }}", items.join(", "))
    };
    keys.iter().map(|(key, value)| format!("{key} = {}\n", format_value(value))).collect()
}

impl Proposal<'_> {
    /// Widens the range of a feedback gain, since the loop's model takes larger steps than a search can.
    /// The limits of a stack's documentation stay.
    pub(in super::super) fn adjust_limits(&self, value: Located, parameter: &mut Drafted) {
        let find_role = |found| {
            Loop::list_file_gains(found)
                .find(|&(_, other)| is_same_value(value, other))
                .map(|(role, _)| (found, role))
        };
        let Some((found, role)) = self.loops.iter().find_map(find_role) else { return };
        if known::find_row(value).is_some() || parameter.place.type_name != "real" {
            return;
        }
        let (start, proportional) = (value.1.value.number(), found.get_proportional_gain());
        let (near, far, max_step, guess) = match (role, found.response_time.filter(|_| proportional != 0.0)) {
            ("p" | "i" | "d" | "ti" | "td", _) if start != 0.0 => {
                (start / 20.0, 20.0 * start, 3.0 * start, "a loop's gain: a twentieth to twenty times")
            }
            ("i", Some(time)) => (
                0.0,
                10.0 * proportional / time,
                proportional / time,
                "an I gain: from 0, by its P and the response time",
            ),
            ("d", Some(time)) => (
                0.0,
                proportional * time,
                proportional * time / 4.0,
                "a D gain: from 0, by its P and the response time",
            ),
            _ => return,
        };
        let [low, high, max_step] =
            [near.min(far), near.max(far), max_step.abs()].map(|end| round_near(end, 0.0));
        (parameter.range, parameter.max_step) =
            (Some((Value::Real(low), Value::Real(high))), Some(Value::Real(max_step)));
        (parameter.log, parameter.guess) = (low > 0.0, guess);
    }

    /// The end of the study file. `parameters` has each tuned value with its name.
    pub(in super::super) fn format_tables(&self, parameters: &[(Located, &str)]) -> String {
        let mut text = String::new();
        let needs_clock = self.info.time_base != TimeBase::Seconds && self.obstacle.is_some();
        if needs_clock || !self.trace_keys.is_empty() {
            _ = write!(text, "\n[trace]\n{}", format_keys(&self.trace_keys));
        }
        if needs_clock
            && self.info.time_source.is_none()
            && self.trace_keys.iter().all(|(key, _)| *key != "time")
        {
            text += "# period = 0.02             # required: the seconds per row\n";
        } else if needs_clock {
            text += "# time_unit = \"ms\"          # required: \"s\", \"ms\" or \"us\"\n";
        }
        text += "\n# Each trial hands over a recording of these signals: a script writes it to the path in RETRIM_TRACE.\n\
                 # With no goal, the RMS error is minimised.";
        for found in &self.loops {
            _ = write!(text, "\n[loops.{}]\n{}", found.name, format_keys(&found.list_keys(parameters)));
        }
        for found in self.loops.iter().take(1) {
            let (feedback, setpoint) = (toml::Value::from(found.feedback.as_str()), &found.setpoint);
            _ = write!(
                text,
                "\n# Where the setpoint steps, this limits the overshoot to 10% of the step:\n# [measurements.overshoot]\n\
                 # from = {feedback}\n# setpoint = {setpoint}\n# take = \"overshoot\"\n# max = 0.1\n"
            );
        }
        text
    }

    /// Adds the recording to the new study as its first trial. Gains that it does not log have the files' values.
    fn import_recording(&self, study_path: &Path, notes: &mut Vec<String>) -> crate::Result<()> {
        let mut study = Study::open(study_path)?;
        let (mut set, mut logged) =
            (study.definition().start(), study.definition().get_logged_values(&self.info));
        let is_start = |name: &String, value: &Value| {
            let numbers = set.get(name).and_then(Value::number).zip(value.number());
            numbers.is_some_and(|(start, number)| (start - number).abs() <= 1e-5 * start.abs())
        };
        logged.retain(|name, value| !is_start(name, value));
        set.retain(|name, _| !logged.contains_key(name));
        notes.extend(
            (!logged.is_empty())
                .then(|| format!("The recording has {}, unlike the files.", describe(&logged))),
        );
        let options = ImportOptions { set, as_recording: true, ..ImportOptions::default() };
        notes.extend(study.import(self.path, &options)?.notes);
        Ok(())
    }

    /// Imports the recording into the study that was just written, if that is possible.
    pub(in super::super) fn finish(
        &self,
        study_path: &Path,
        parameters: &[(Located, &str)],
    ) -> FirstRecording {
        let mut notes = self.notes.clone();
        let not_imported = self
            .obstacle
            .clone()
            .or_else(|| Some(self.import_recording(study_path, &mut notes).err()?.to_string()));
        let convert = |found: &Loop| DraftedLoop {
            name: found.name.clone(),
            keys: found.list_keys(parameters).into_iter().map(|(key, value)| (key.into(), value)).collect(),
        };
        FirstRecording {
            path: self.path.into(),
            loops: self.loops.iter().map(convert).collect(),
            not_imported,
            notes,
        }
    }
}
