//! `good` and `good_text`: the version that `method = "bisect"` reverts to.

use retrim_tune::bisect::BisectSettings;
use retrim_tune::{Method, Space};

use super::entry::Entry;
use crate::error::Result;
use crate::files::{GoodValue, number_of};

/// Each of these would keep a trial from running the good value exactly.
const CONFLICTING_KEYS: [&str; 5] = ["range", "step", "scale", "max_step", "as"];

pub(super) fn read_settings(tuner: Entry, _: &Space) -> Result<Method> {
    let other_differences = tuner.read("other_differences", |list| list.list(Entry::text))?;
    Ok(Method::Bisect(BisectSettings {
        good: Vec::new(),
        other_differences: other_differences.unwrap_or_default(),
    }))
}

/// Gives `method` the parameters' good values, which no other method accepts.
pub(super) fn read_good_codes(root: Entry, space: &Space, method: &mut Method) -> Result<()> {
    let tables = root.read("parameters", |table| table.entries())?.unwrap_or_default();
    let Method::Bisect(settings) = method else {
        let stray = tables.iter().find_map(|table| table.get("good"));
        return stray
            .map_or(Ok(()), |entry| Err(entry.error("`good` needs `method = \"bisect\"` under [tuner]")));
    };
    for (table, parameter) in tables.iter().zip(&space.parameters) {
        let conflict = table.get("good").and(CONFLICTING_KEYS.iter().find_map(|key| table.get(key)));
        if let Some(entry) = conflict {
            return Err(
                entry.error(format!("`{}` has a `good` value, so it takes no `{}`", table.key, entry.key))
            );
        }
        let read_code = |entry: Entry| parameter.code(&entry.scalar()?).map_err(|error| entry.error(error));
        settings.good.push(table.read("good", read_code)?);
    }
    if settings.good.iter().all(Option::is_none) {
        let message = "`method = \"bisect\"` needs a parameter with a `good` value";
        return Err(root.get("tuner").unwrap_or(root).error(message));
    }
    Ok(())
}

/// The good value of the parameter `table`, or of `follower`, which is an item of its `also_at`.
pub(super) fn read_good_value(table: Entry, follower: Option<Entry>) -> Result<Option<GoodValue>> {
    let owner = follower.unwrap_or(table);
    let Some(entry) = owner.get("good") else { return Ok(None) };
    let value = entry.scalar()?;
    let number = number_of(&value).ok_or_else(|| entry.wanted("a number, true or false"))?;
    let parameter = table.read("good", Entry::scalar)?.as_ref().and_then(number_of);
    let parameter =
        parameter.ok_or_else(|| entry.error(format!("`{}` needs a `good` value too", table.key)))?;
    let spelling = owner.read("good_text", Entry::text)?;
    if spelling.as_ref().is_some_and(|text| text.parse::<f64>().is_ok_and(|spelled| spelled != number)) {
        return Err(entry.error("`good_text` is another number than `good`; correct it or remove it"));
    }
    Ok(Some(GoodValue { parameter, value, spelling, is_follower: follower.is_some() }))
}
