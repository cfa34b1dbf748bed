//! Which changed values are reverted together, since a mix of the two versions would be inconsistent.

use super::super::related::{caps, other_end};
use super::compare::ValueChange;
use crate::files::list_of;

/// Shorter names, such as `kp` or `value`, are equal by chance.
const MIN_DISTINCTIVE_NAME_LENGTH: usize = 6;

/// The indices of the changes of each group, in file order. Each of `declared_ties` is within one group.
pub(super) fn group_changes(changes: &[ValueChange], declared_ties: &[&[usize]]) -> Vec<Vec<usize>> {
    let mut labels: Vec<usize> = (0..changes.len()).collect();
    let mut merge_groups = |a: usize, b: usize| {
        let (kept, replaced) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
        labels.iter_mut().filter(|label| **label == replaced).for_each(|label| *label = kept);
    };
    declared_ties
        .iter()
        .flat_map(|indices| indices.windows(2))
        .for_each(|pair| merge_groups(pair[0], pair[1]));
    for (index, change) in changes.iter().enumerate() {
        let earlier = &changes[..index];
        let list_member = earlier.iter().position(|other| is_same_list(change, other));
        let copy = earlier.iter().position(|other| is_copy(change, other));
        for other_index in list_member.into_iter().chain(copy).chain(list_linked_limits(change, changes)) {
            merge_groups(index, other_index);
        }
    }
    let mut groups = vec![Vec::new(); changes.len()];
    labels.iter().enumerate().for_each(|(index, &label)| groups[label].push(index));
    groups.retain(|group| !group.is_empty());
    groups
}

/// Merges adjacent groups evenly, so that at most `max_count` are left.
pub(super) fn merge_adjacent_groups(groups: Vec<Vec<usize>>, max_count: usize) -> Vec<Vec<usize>> {
    let count = groups.len().min(max_count.max(1));
    (0..count)
        .map(|index| groups[index * groups.len() / count..(index + 1) * groups.len() / count].concat())
        .collect()
}

/// Nested lists count as one, such as the vertices of a footprint.
fn is_same_list(a: &ValueChange, b: &ValueChange) -> bool {
    let [list, other_list] =
        [a, b].map(|change| std::iter::successors(list_of(&change.place.at), |&list| list_of(list)).last());
    std::ptr::eq(a.document, b.document) && list.is_some() && list == other_list
}

/// One setting that several nodes repeat, such as `use_sim_time` or `robot_radius`.
fn is_copy(a: &ValueChange, b: &ValueChange) -> bool {
    if (a.good, a.place.value) != (b.good, b.place.value) {
        return false;
    }
    let [name, other_name] =
        [a, b].map(|change| change.place.at.rsplit(['.', '@']).next().unwrap_or_default());
    // Any two switches agree half of the time, so a single word such as `enabled` is not enough.
    let is_distinctive = name.len() >= MIN_DISTINCTIVE_NAME_LENGTH
        && (a.good.type_name() != "switch"
            || name.contains(|letter: char| letter == '_' || letter.is_uppercase()));
    name == other_name && is_distinctive
}

/// The changes that cap `change` in both versions, mirror it in both, or would pass it as its other limit.
fn list_linked_limits(change: &ValueChange, changes: &[ValueChange]) -> Vec<usize> {
    let find_index = |place| changes.iter().position(|other| std::ptr::eq(other.place, place));
    let [good, bad] = change.get_numbers();
    let capping = caps(change.place, changes.iter().map(|other| (other.document, other.place)));
    let capping = capping.into_iter().filter_map(|((_, place), sign)| {
        find_index(place).filter(|&index| changes[index].get_numbers() == [sign * good, sign * bad])
    });
    let opposite = other_end((change.document, change.place)).and_then(|((_, place), is_upper)| {
        find_index(place).filter(|&index| {
            let [other_good, other_bad] = changes[index].get_numbers();
            let would_cross = if is_upper {
                good > other_bad || bad > other_good
            } else {
                good < other_bad || bad < other_good
            };
            would_cross || [other_good, other_bad] == [-good, -bad]
        })
    });
    capping.chain(opposite).collect()
}
