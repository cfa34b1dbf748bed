//! The values that differ between two versions of one file.

use std::collections::HashMap;

use retrim_files::{Document, Format, Place, UnusedValues, Value};

use super::lines::{OtherDifference, list_other_differences};
use crate::files::list_of;

/// A larger number cannot be a parameter's value without losing digits.
const MAX_MAGNITUDE: f64 = 1e15;

/// A value of the bad version that the good version has otherwise.
#[derive(Clone)]
pub(super) struct ValueChange<'a> {
    pub document: &'a Document,
    pub place: &'a Place,
    pub good: Value,
    /// How the good version spells it.
    pub good_text: String,
}

impl ValueChange<'_> {
    /// The good and the bad number.
    pub fn get_numbers(&self) -> [f64; 2] {
        [self.good.number(), self.place.value.number()]
    }
}

/// Each list that encloses the value at `at`, with the index in it.
fn iter_list_indices(at: &str, format: Format) -> impl Iterator<Item = (&str, usize)> {
    // In these formats, a number before a key is a name or a profile, and not a position.
    let has_numeric_names = matches!(format, Format::Autopilot | Format::Xml | Format::Tree);
    at.match_indices('[').filter_map(move |(start, _)| {
        let (index, rest) = at[start + 1..].split_once(']')?;
        let is_position = !has_numeric_names || rest.is_empty() || rest.starts_with('[');
        Some((&at[..start], index.parse::<usize>().ok().filter(|_| is_position)?))
    })
}

/// The highest index of each list.
fn find_last_indices(document: &Document) -> HashMap<&str, usize> {
    let mut last_indices = HashMap::new();
    for (list, index) in
        document.places().iter().flat_map(|place| iter_list_indices(&place.at, document.format()))
    {
        last_indices.entry(list).and_modify(|last| *last = index.max(*last)).or_insert(index);
    }
    last_indices
}

/// Pairs the values by address. The values within a list whose length has changed have no counterparts.
pub(super) fn compare_documents<'a>(
    good: &Document,
    bad: &'a Document,
    unused: &UnusedValues,
) -> (Vec<ValueChange<'a>>, Vec<OtherDifference>) {
    // Klipper's SAVE_CONFIG writes `pid_Kp` as `pid_kp`.
    let is_ini = bad.format() == Format::Ini;
    let normalize_address = |at: &str| if is_ini { at.to_lowercase() } else { at.to_owned() };
    let good_places: HashMap<String, &Place> =
        good.places().iter().map(|place| (normalize_address(&place.at), place)).collect();
    let [good_indices, bad_indices] = [good, bad].map(find_last_indices);
    let pairs = bad.places().iter().filter_map(|place| {
        let counterpart = good_places.get(&normalize_address(&place.at))?;
        let values = [counterpart.value, place.value];
        let mut lists =
            iter_list_indices(&place.at, bad.format()).zip(iter_list_indices(&counterpart.at, bad.format()));
        let is_comparable = matches!(values[0], Value::Switch(_)) == matches!(values[1], Value::Switch(_))
            && (values[0] == values[1] || values.iter().all(|value| value.number().abs() <= MAX_MAGNITUDE))
            && lists.all(|((list, _), (good_list, _))| bad_indices.get(list) == good_indices.get(good_list));
        let good_text = is_comparable.then(|| good.text()[counterpart.span.clone()].to_owned())?;
        Some(ValueChange { document: bad, place, good: counterpart.value, good_text })
    });
    let pairs: Vec<ValueChange> = pairs.collect();
    // Reverting a switch may enable a value that the bad version does not read. In an INI file only text does so.
    let can_have_effect = |place: &Place| {
        unused.get_reason(bad, place).is_none()
            || (!is_ini
                && good_places.get(&place.at).is_some_and(|other| unused.get_reason(good, other).is_none()))
    };
    let differs = |pair: &ValueChange| pair.good.number() != pair.place.value.number();
    let (mut changes, mut reverted_text, mut offset) = (Vec::new(), String::new(), 0);
    for items in
        pairs.chunk_by(|a, b| list_of(&a.place.at).is_some_and(|list| list_of(&b.place.at) == Some(list)))
    {
        // `1` for `1.0` is reverted only with the rest of its list, which ROS 2 needs to be of one type.
        let has_change = items.iter().any(differs);
        for pair in items.iter().filter(|pair| has_change || pair.good == pair.place.value) {
            reverted_text.extend([&bad.text()[offset..pair.place.span.start.max(offset)], &pair.good_text]);
            offset = pair.place.span.end.max(offset);
            if pair.good != pair.place.value && can_have_effect(pair.place) {
                changes.push(pair.clone());
            }
        }
    }
    reverted_text += &bad.text()[offset..];
    (changes, list_other_differences(good, bad, &reverted_text))
}
