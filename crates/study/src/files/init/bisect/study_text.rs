//! The text of a bisect study.

use std::collections::BTreeSet;
use std::path::PathBuf;

use retrim_files::FileSet;
use retrim_tune::MAX_PARAMETERS;
use toml::Table;

use super::super::script::Script;
use super::super::{ROBOT, names};
use super::base::{BaseParameter, BaseStudy};
use super::compare::ValueChange;
use super::lines::OtherDifference;
use super::{Change, groups};
use crate::files::{Found, from_file};

/// The most locations of other differences that a study stores.
const MAX_STORED_LOCATIONS: usize = 1000;

const HEAD: &str =
    "# A Retrim study that finds which changes broke the robot. Paths are relative to this file.

budget = 60                 # real trials; a run ends as soon as the cause is certain
";
const TARGET: &str = "target = 0.9                # the success rate that is good enough
# max_crashes = 10          # stop after this many
";
const PARAMETERS_NOTE: &str = "
# Each trial runs the bad files with some values reverted to `good`. Those in `also_at` are reverted with it.
# Remove a change that must not be reverted.
";

pub(super) struct Draft {
    pub text: String,
    pub changes: Vec<Change>,
    pub warning: Option<String>,
}

pub(super) fn draft_study(
    set: &FileSet,
    changes: &[ValueChange],
    files: &BTreeSet<PathBuf>,
    other_differences: &[OtherDifference],
    base: Option<&BaseStudy>,
) -> Draft {
    let base_parameters = base.map(|base| base.list_parameters(set, changes)).unwrap_or_default();
    let (fixed, changed): (Vec<_>, Vec<_>) =
        base_parameters.iter().partition(|parameter| parameter.change_indices.is_empty());
    let declared_ties: Vec<&[usize]> =
        changed.iter().map(|parameter| &parameter.change_indices[..]).collect();
    let groups = groups::group_changes(changes, &declared_ties);
    let groups: Vec<_> = groups.iter().flat_map(|group| split_at_base_parameters(group, &changed)).collect();
    let (group_count, max_count) = (groups.len(), MAX_PARAMETERS.saturating_sub(fixed.len()));
    let warning = (group_count > max_count).then(|| {
        format!(
            "{group_count} changes were merged into {max_count} groups, so a culprit may be several values. To narrow \
             it down afterwards, write the revert to a directory, and use that as the good version"
        )
    });
    let mut groups = groups::merge_adjacent_groups(groups, max_count);
    let find_owner =
        |group: &[usize]| changed.iter().find(|parameter| group.contains(&parameter.change_indices[0]));
    for group in &mut groups {
        // A parameter needs two different numbers, which an item that changed only its type lacks.
        let own_index = find_owner(group).map(|owner| owner.change_indices[0]);
        group.sort_by_key(|&index| {
            let [good, bad] = changes[index].get_numbers();
            (good == bad, Some(index) != own_index)
        });
    }
    let leaders: Vec<Found> =
        groups.iter().map(|group| Found::new(changes[group[0]].document, changes[group[0]].place)).collect();
    let mut taken: BTreeSet<String> =
        base_parameters.iter().map(|parameter| parameter.name.clone()).collect();
    let (mut tables, mut listed) = (String::new(), Vec::new());
    for ((group, leader), mut name) in groups.iter().zip(&leaders).zip(names::names(leaders.iter())) {
        let owner = find_owner(group).filter(|owner| !owner.table.contains_key("as"));
        while owner.is_none() && !taken.insert(name.clone()) {
            name.push('_');
        }
        let name = owner.map_or(name, |owner| owner.name.clone());
        let members: Vec<&ValueChange> = group.iter().map(|&index| &changes[index]).collect();
        tables += &format_change(&name, &members, owner.copied());
        let also_at = members[1..].iter().map(|member| member.place.at.clone()).collect();
        let (file, at, bad) = (leader.file.clone(), leader.at.clone(), leader.value.clone());
        listed.push(Change { name, file, at, good: from_file(members[0].good), bad, also_at });
    }
    for parameter in fixed {
        tables += &format_table(&parameter.name, &parameter.build_fixed_table());
    }
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy().into_owned()).collect();
    let settings = base.map_or_else(
        || format!("{TARGET}{}", Script::NATIVE.named_in(ROBOT)),
        BaseStudy::format_trial_settings,
    );
    let mut text =
        format!("{HEAD}files = {}\n{settings}\n[tuner]\nmethod = \"bisect\"\n", toml::Value::from(files));
    if !other_differences.is_empty() {
        let locations =
            other_differences.iter().take(MAX_STORED_LOCATIONS).map(OtherDifference::format_location);
        text += &format!("other_differences = {}\n", toml::Value::from(locations.collect::<Vec<_>>()));
    }
    Draft { text: format!("{text}{PARAMETERS_NOTE}{tables}"), changes: listed, warning }
}

/// Values that the base study tunes apart stay apart, so that each keeps its name.
fn split_at_base_parameters(group: &[usize], parameters: &[&BaseParameter]) -> Vec<Vec<usize>> {
    let owners = parameters.iter().filter(|parameter| group.contains(&parameter.change_indices[0]));
    let (mut rest, mut parts) = (group.to_vec(), Vec::new());
    for owner in owners.skip(1) {
        parts.push(rest.extract_if(.., |index| owner.change_indices.contains(index)).collect());
    }
    [rest].into_iter().chain(parts).filter(|part: &Vec<usize>| !part.is_empty()).collect()
}

/// The keys `at`, `good` and, if Retrim would spell that otherwise, `good_text`.
fn build_address_table(change: &ValueChange) -> Table {
    use retrim_files::Value::{Integer, Switch};
    let good = match (change.good, change.place.value) {
        (Switch(on), _) => toml::Value::Boolean(on),
        (Integer(whole), Integer(_)) => toml::Value::Integer(whole),
        (good, _) => toml::Value::Float(good.number()),
    };
    let is_plain = good.is_bool()
        || (change.good.type_name() == change.place.value.type_name()
            && change.good.to_string() == change.good_text);
    let mut table = Table::from_iter([("at".into(), change.place.at.as_str().into()), ("good".into(), good)]);
    table.extend((!is_plain).then(|| ("good_text".into(), change.good_text.as_str().into())));
    table
}

fn format_change(name: &str, members: &[&ValueChange], owner: Option<&BaseParameter>) -> String {
    let get_file_entry = |change: &ValueChange| {
        ("file".to_owned(), toml::Value::from(change.document.name().to_string_lossy().as_ref()))
    };
    let mut table = Table::from_iter([get_file_entry(members[0])]);
    table.extend(build_address_table(members[0]));
    table.extend(
        owner
            .into_iter()
            .flat_map(BaseParameter::iter_ros_keys)
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    let format_follower = |member: &&ValueChange| {
        let mut item = Table::from_iter(
            (!std::ptr::eq(member.document, members[0].document)).then(|| get_file_entry(member)),
        );
        item.extend(build_address_table(member));
        format!("  {},\n", toml::Value::from(item))
    };
    let followers: String = members[1..].iter().map(format_follower).collect();
    let also_at = if followers.is_empty() { followers } else { format!("also_at = [\n{followers}]\n") };
    format_table(name, &table) + &also_at
}

fn format_table(name: &str, table: &Table) -> String {
    let is_bare = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let key = if is_bare { name.into() } else { toml::Value::from(name).to_string() };
    let lines: String = table.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    format!("\n[parameters.{key}]\n{lines}")
}
