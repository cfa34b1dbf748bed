//! A trial's goal: the situation's, with the trial's values and files filled in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use retrim_trace::MeasurementSpec;
use serde_json::{Map, Value};

use crate::{Config, Error, Result};

/// In a goal, `{files}` is the folder of the trial's tuned files.
pub(crate) const FILES: &str = "files";

/// One trial, as the robot needs it.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// One for each of the robot's targets.
    pub values: Vec<Value>,
    /// What `{name}` stands for in the goal.
    pub words: Map<String, Value>,
    /// Which goal to send.
    pub situation: Option<String>,
    /// The folder of the tuned files.
    pub files: PathBuf,
    /// What to measure.
    pub wanted: Vec<MeasurementSpec>,
    /// The signals of feedback loops to keep.
    pub captures: Vec<retrim_trace::CaptureSpec>,
    /// The names of the measurements that have a `min` or a `max`.
    pub limited: Vec<String>,
}

impl Config {
    /// Whether any goal holds `{name}`.
    pub fn mentions(&self, name: &str) -> bool {
        let mark = format!("{{{name}}}");
        self.goals
            .values()
            .chain([&self.goal])
            .any(|goal| Value::from(goal.clone()).to_string().contains(&mark))
    }

    /// Whether a goal names a tuned file.
    pub fn sends_files(&self) -> bool {
        self.mentions(FILES)
    }

    pub(crate) fn goal_for(&self, situation: Option<&str>, words: &Map<String, Value>) -> Result<Value> {
        let mut goal = Value::from(self.goal.clone());
        if let Some(changes) = situation.and_then(|name| self.goals.get(name)) {
            merge(&mut goal, &changes.clone().into());
        }
        fill_in(&mut goal, words)?;
        Ok(goal)
    }
}

fn merge(base: &mut Value, changes: &Value) {
    match (base, changes) {
        (Value::Object(base), Value::Object(changes)) => {
            changes.iter().for_each(|(key, change)| merge(base.entry(key).or_insert(Value::Null), change));
        }
        (base, changes) => *base = changes.clone(),
    }
}

/// A text that is only `{name}` takes the value's own type.
fn fill_in(value: &mut Value, words: &Map<String, Value>) -> Result<()> {
    let text = match value {
        Value::Object(fields) => return fields.values_mut().try_for_each(|field| fill_in(field, words)),
        Value::Array(items) => return items.iter_mut().try_for_each(|item| fill_in(item, words)),
        Value::String(text) => text,
        _ => return Ok(()),
    };
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_word = |name: &str| {
            !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        };
        match piece.split_once('}').map(|(name, rest)| (name, words.get(name), rest)) {
            Some((name, Some(word), _)) if text.len() == name.len() + 2 => {
                *value = word.clone();
                return Ok(());
            }
            Some((_, Some(word), rest)) => {
                filled += &format!("{}{rest}", word.as_str().map_or(word.to_string(), String::from))
            }
            Some((name, None, _)) if is_word(name) => {
                let nearest =
                    retrim_text::list_nearest_names(name, words.keys().map(String::as_str).chain([FILES]));
                return Err(Error::Config(format!(
                    "the goal's `{{{name}}}` is no parameter{}",
                    retrim_text::format_suggestions(&nearest)
                )));
            }
            _ => filled += &format!("{{{piece}"),
        }
    }
    *text = filled;
    Ok(())
}

/// The text of every file in a folder, by its path there.
pub(crate) fn texts_in(folder: &Path) -> std::io::Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            texts.extend(
                texts_in(&entry.path())?.into_iter().map(|(inner, text)| (format!("{name}/{inner}"), text)),
            );
        } else {
            texts.insert(name, std::fs::read_to_string(entry.path())?);
        }
    }
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_situation_changes_only_its_own_fields_and_words_keep_their_types() {
        let table = json!({
            "action": "go",
            "goal": { "pose": { "x": 1, "y": ["{speed}"] }, "tree": "{files}/{speed}.xml", "text": "{a: 1}" },
            "goals": { "far": { "pose": { "x": 9 } }, "slip": { "text": "{sped}" } },
        });
        let config = Config::read(table.as_object().unwrap()).unwrap();
        let words = json!({ "speed": 0.5, "files": "/t" });
        let goal = |situation| config.goal_for(Some(situation), words.as_object().unwrap());
        assert_eq!(
            goal("far").unwrap(),
            json!({ "pose": { "x": 9, "y": [0.5] }, "tree": "/t/0.5.xml", "text": "{a: 1}" })
        );
        assert!(goal("slip").unwrap_err().to_string().contains("the nearest are `speed`"));
    }
}
