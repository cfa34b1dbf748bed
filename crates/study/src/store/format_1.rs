//! What a store of format 1 leaves to be read from the study's text.

use std::path::Path;

use retrim_tune::Ending;
use toml::Value;

use super::event::{Binding, Version};
use crate::values::file_path;

/// Fills in a version's outcomes and bindings. Its text was checked when it was stored.
pub(super) fn complete(version: &mut Version) {
    let study: toml::Table = version.text.parse().unwrap_or_default();
    let entries = |key| study.get(key).and_then(Value::as_table).into_iter().flatten();
    let own = entries("outcomes").filter_map(|(name, kind)| {
        let is_it = |ending: &Ending| {
            kind.as_str().is_some_and(|kind| kind.trim().eq_ignore_ascii_case(ending.name()))
        };
        Some((name.trim().to_owned(), Ending::ALL.into_iter().find(is_it)?))
    });
    version.outcomes =
        Ending::ALL.map(|ending| (ending.name().into(), ending)).into_iter().chain(own).collect();
    for (name, table) in entries("parameters") {
        let tied = table.get("also_at").and_then(Value::as_array).into_iter().flatten();
        version.bindings.extend([table].into_iter().chain(tied).filter_map(|place| {
            let factor = place
                .get("factor")
                .and_then(|factor| factor.as_float().or(factor.as_integer().map(|whole| whole as f64)));
            Some(Binding {
                parameter: name.clone(),
                file: file_path(Path::new(place.get("file").or(table.get("file"))?.as_str()?)),
                at: place.get("at")?.as_str()?.trim().into(),
                factor: factor.unwrap_or(1.0),
                good: None,
            })
        }));
    }
}
