//! Proposes `used_by` for the values outside of a tree, from names that match its nodes.

use retrim_files::{FileSet, Format};

use super::Located;
use super::classify::split_words;

/// Nav2's servers, and the nodes of its trees that call them.
const NAV2_READERS: [(&str, &[&str]); 6] = [
    ("controller_server", &["FollowPath"]),
    ("local_costmap", &["FollowPath"]),
    ("velocity_smoother", &["FollowPath"]),
    ("planner_server", &["ComputePathToPose", "ComputePathThroughPoses"]),
    ("global_costmap", &["ComputePathToPose", "ComputePathThroughPoses"]),
    ("smoother_server", &["SmoothPath"]),
];
/// Shorter names match too much by chance.
const MIN_NAME_LENGTH: usize = 4;

/// The labels of the trees' named nodes and leaves, and each `name="..."` in a program that uses py_trees.
pub(super) fn list_behavior_names(set: &FileSet) -> Vec<String> {
    let nodes = set.build_outline().nodes;
    let is_leaf = |index: usize| nodes.get(index + 1).is_none_or(|next| next.parent != Some(index));
    let is_telling = |index: &usize| is_leaf(*index) || nodes[*index].label != nodes[*index].element.name;
    let mut names: Vec<String> =
        (0..nodes.len()).filter(is_telling).map(|index| nodes[index].label.clone()).collect();
    for document in set.documents().into_iter().filter(|document| {
        matches!(document.format(), Format::Source(_)) && document.text().contains("py_trees")
    }) {
        let arguments = document.text().split("name=").skip(1);
        names.extend(
            arguments.filter_map(|rest| {
                Some(rest.strip_prefix(['"', '\''])?.split(['"', '\'']).next()?.to_owned())
            }),
        );
    }
    names.retain(|name| crate::behaviors::is_behavior_name(name));
    names.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// The `names` that a value's address holds as whole words. Of several, those with the most letters are kept.
pub(super) fn propose_readers(names: &[String], (document, place): Located) -> Vec<String> {
    if document.format() == Format::Tree || names.is_empty() {
        return Vec::new();
    }
    let is_in_section = |section: &str| place.at.split(['.', '/']).any(|part| part == section);
    let callers =
        NAV2_READERS.iter().filter(|(section, _)| is_in_section(section)).flat_map(|(_, nodes)| *nodes);
    let callers: Vec<String> =
        callers.map(|node| node.to_string()).filter(|node| names.contains(node)).collect();
    if !callers.is_empty() {
        return callers;
    }
    // `Grasp(name="grasp_cup", force=2.0)`
    let line = document
        .text()
        .lines()
        .nth(place.line - 1)
        .filter(|_| matches!(document.format(), Format::Source(_)));
    let is_on_line = |name: &str| {
        line.is_some_and(|line| {
            ['"', '\''].iter().any(|quote| line.contains(&format!("name={quote}{name}{quote}")))
        })
    };
    let words = split_words(&place.at);
    let is_in_address = |name: &str| {
        let joined = split_words(name).concat();
        let mut spans = (0..words.len()).flat_map(|start| (start..words.len()).map(move |end| start..=end));
        // `step1` and `step2` have the same words.
        joined.len() >= MIN_NAME_LENGTH
            && spans.any(|span| words[span].concat() == joined)
            && retrim_text::normalize_name(&place.at).contains(&retrim_text::normalize_name(name))
    };
    let mut matches: Vec<String> = names.iter().filter(|name| is_on_line(name)).cloned().collect();
    if matches.is_empty() {
        matches.extend(names.iter().filter(|name| is_in_address(name)).cloned());
        let longest = matches.iter().map(|name| retrim_text::normalize_name(name).len()).max();
        matches.retain(|name| Some(retrim_text::normalize_name(name).len()) == longest);
    }
    matches
}
