//! Matching the names that trials report with a study's behaviors.

use retrim_tune::{Behavior, BehaviorReport, BehaviorStatus};

use crate::outcome::Behaviors;

/// The most behaviors in one trial's report, and that a study models.
pub(crate) const MAX_BEHAVIORS: usize = 10_000;
const MAX_NAME_BYTES: usize = 200;
/// Two names are taken for spellings of one if they are this similar, from 0 to 1.
const MIN_SIMILARITY: f64 = 0.75;

pub(crate) fn is_behavior_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.trim().len()) && !name.contains(char::is_control)
}

/// A name without its UID: `MoveTo` for `MoveTo::7`.
pub(crate) fn get_label(name: &str) -> &str {
    name.rsplit_once("::").filter(|(_, uid)| uid.parse::<u32>().is_ok()).map_or(name, |(label, _)| label)
}

/// The lower-case characters of `name` without word separators. A separator stays where it may be part of a number.
fn fold_name(name: &str) -> impl Iterator<Item = char> {
    let is_significant = move |&(index, character): &(usize, char)| {
        let precedes_digit = || name[index + 1..].starts_with(char::is_numeric);
        match character {
            '-' => precedes_digit(),
            ' ' | '_' => precedes_digit() && name[..index].ends_with(char::is_numeric),
            _ => true,
        }
    };
    name.char_indices().filter(is_significant).flat_map(|(_, character)| character.to_lowercase())
}

/// Whether the behavior with this index is a node of a tree file.
pub(crate) fn is_tree_node(behaviors: &[Behavior], index: usize) -> bool {
    behaviors.get(index).is_some_and(|behavior| behavior.parent.is_some())
        || behaviors.get(index + 1).is_some_and(|next| next.parent == Some(index))
}

/// The indices of the behavior with this name, or else of all with this label or with its label, or else of those that differ from it
/// only in letter case and word separators.
pub(crate) fn find_behaviors(behaviors: &[Behavior], name: &str) -> Vec<usize> {
    let name = name.trim();
    let tests: [&dyn Fn(&str) -> bool; 4] = [
        &|known| known == name,
        &|known| get_label(known) == name,
        &|known| known == get_label(name),
        &|known| [known, get_label(known)].iter().any(|known| fold_name(known).eq(fold_name(name))),
    ];
    let list_matches = |test: &dyn Fn(&str) -> bool| {
        (0..behaviors.len()).filter(|&index| test(&behaviors[index].name)).collect::<Vec<_>>()
    };
    tests.into_iter().map(list_matches).find(|matches| !matches.is_empty()).unwrap_or_default()
}

/// The one of `others` that seems to be another spelling of `name`. `step2` is none of `step1`, nor `leg_b` of `leg_a`.
pub(crate) fn find_misspelt_name<'a>(name: &str, others: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    retrim_text::find_nearest_name(name, others).filter(|nearest| {
        let [first, second] = [name, nearest].map(retrim_text::normalize_name);
        let has_letter_suffix =
            |name: &str| name.chars().nth_back(1).is_some_and(|before| "_ -".contains(before));
        first != second
            && first.matches(char::is_numeric).eq(second.matches(char::is_numeric))
            && !(has_letter_suffix(name)
                && has_letter_suffix(nearest)
                && first.chars().last() != second.chars().last())
            && retrim_text::compute_edit_similarity(&first, &second) >= MIN_SIMILARITY
    })
}

/// Adds a behavior for each name that matches none.
pub(crate) fn add_reported_names<'a>(behaviors: &mut Vec<Behavior>, names: impl Iterator<Item = &'a String>) {
    for name in names.take(MAX_BEHAVIORS) {
        if find_behaviors(behaviors, name).is_empty() {
            behaviors.push(Behavior { name: name.trim().into(), ..Behavior::default() });
        }
    }
}

/// A trial's report by index. A label of several nodes gives the last status of any of them, so the other entries
/// decide: the nodes before the furthest success have passed, and the rest take a status that is no success.
pub(crate) fn resolve_report(behaviors: &[Behavior], reported: &Behaviors) -> BehaviorReport {
    let entries: Vec<_> =
        reported.iter().map(|(name, &status)| (find_behaviors(behaviors, name), status)).collect();
    let successes =
        entries.iter().filter(|(matches, status)| matches.len() == 1 && *status == BehaviorStatus::Success);
    let furthest = successes.map(|(matches, _)| matches[0]).max().unwrap_or(0);
    let mut report = Vec::new();
    for (matches, status) in entries {
        let passed_count = matches.partition_point(|&index| index < furthest);
        let (passed, rest) = match status {
            BehaviorStatus::Success => (&matches[..passed_count.max(1).min(matches.len())], &[][..]),
            _ if passed_count == matches.len() => (&[][..], &matches[..]),
            _ => matches.split_at(passed_count),
        };
        report.extend(passed.iter().map(|&index| (index, BehaviorStatus::Success)));
        report.extend(rest.iter().map(|&index| (index, status)));
    }
    // Several names may match one behavior, which takes the last status.
    let mut seen_indices = std::collections::HashSet::new();
    report.reverse();
    report.retain(|&(index, _)| seen_indices.insert(index));
    report.reverse();
    report
}
