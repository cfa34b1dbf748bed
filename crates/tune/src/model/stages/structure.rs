//! What the reports say of a mission: the order of its behaviors, how far each trial got, and so which
//! parameter may be at fault where.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::behavior::list_ancestors;
use crate::{Behavior, BehaviorReport, BehaviorStatus, FailureLocation, History, Observation, Problem};

/// The prior weight of a parameter as the cause of a site's failure, where one that the site reads has 1.
/// For one that was read earlier it is the floor, plus a part that decays with each site in between.
const UPSTREAM_FLOOR: f32 = 0.04;
const UPSTREAM_WEIGHT: f32 = 0.15;
const UPSTREAM_DECAY: f32 = 0.6;
/// The same for a parameter with no known reader.
const UNOWNED_WEIGHT: f32 = 0.25;
/// The same for one that is read later or never, which allows for a wrong `used_by`.
const DOWNSTREAM_WEIGHT: f32 = 0.015;
/// The same for any parameter, where a trial failed in no behavior.
const UNATTRIBUTED_WEIGHT: f32 = 0.05;
/// The structure is taken from this many of the first results that have a report.
const MAX_REPORTS: usize = 200;
/// A mission with at most this many parameters is modelled only if it has two sites, and is no control loop.
const FEW_PARAMETERS: usize = 8;

/// How a trial bears on a site.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    NotReached,
    Passed,
    /// The trial failed here, or at another site with this role.
    Failing,
}

/// A site is a behavior that reads parameters or that a trial has failed in. The last site stands for a failure
/// in no behavior.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Structure {
    /// By site but the last, its behavior.
    sites: Vec<usize>,
    /// The behaviors that have run, in order of execution.
    order: Vec<usize>,
    /// The behaviors whose position in that order is unknown.
    unordered: Vec<usize>,
    /// By site, then by parameter: the prior weight of that parameter as the cause of a failure there.
    pub weights: Vec<Vec<f32>>,
    /// By site, whether any trial has reached it.
    pub is_reached: Vec<bool>,
    /// By parameter, whether its readers are known and none of them has run.
    pub is_unread: Vec<bool>,
}

/// The behaviors of a report. One that is reported without any descendant stands for all of them.
fn expand_report(behaviors: &[Behavior], report: &BehaviorReport) -> BehaviorReport {
    let mut has_child = vec![false; behaviors.len()];
    report
        .iter()
        .flat_map(|&(index, _)| list_ancestors(behaviors, index))
        .for_each(|index| has_child[index] = true);
    let mut expanded = Vec::new();
    for &(index, status) in report.iter().filter(|(index, _)| *index < behaviors.len()) {
        let is_descendant =
            |other: &usize| list_ancestors(behaviors, *other).any(|ancestor| ancestor == index);
        let descendants =
            (index + 1..behaviors.len()).take_while(|other| !has_child[index] && is_descendant(other));
        expanded.extend(descendants.chain([index]).map(|index| (index, status)));
    }
    expanded
}

/// Inserts each new behavior of `sequence` into `order`, after the one that precedes it in `sequence`.
fn merge_order(order: &mut Vec<usize>, sequence: impl IntoIterator<Item = usize>) {
    let mut next_position = 0;
    for index in sequence {
        next_position = 1 + order.iter().position(|&known| known == index).unwrap_or_else(|| {
            order.insert(next_position, index);
            next_position
        });
    }
}

/// The behaviors that have run. A report of one behavior, as from `--failed-in`, leaves out those before it, so
/// the declared order supplies them unless a longer report has that behavior.
fn infer_order(behaviors: &[Behavior], results: &[&Observation]) -> Vec<usize> {
    let mut order = Vec::new();
    let list_indices = |report| expand_report(behaviors, report).into_iter().map(|(index, _)| index);
    for result in results.iter().filter(|result| result.behaviors.len() > 1) {
        merge_order(&mut order, list_indices(&result.behaviors));
    }
    for result in results.iter().filter(|result| result.behaviors.len() == 1) {
        let index = result.behaviors[0].0;
        if index < behaviors.len() && !order.contains(&index) {
            // Only a behavior that reads parameters has a declared position.
            let earlier = (0..index).filter(|&other| !behaviors[other].parameters.is_empty());
            merge_order(&mut order, earlier.chain(list_indices(&result.behaviors)));
        }
    }
    for result in results.iter().filter(|result| !result.succeeded()) {
        merge_order(&mut order, find_next_behavior(behaviors, &result.behaviors).into_iter().flatten());
    }
    order
}

/// For a report that shows no failure: its last successful behavior, and the next declared one that reads parameters.
/// A behavior may be reported only once it has ended, so the trial may have failed in that next one.
fn find_next_behavior(behaviors: &[Behavior], report: &BehaviorReport) -> Option<[usize; 2]> {
    let report = expand_report(behaviors, report);
    let has_succeeded = |index: usize| report.contains(&(index, BehaviorStatus::Success));
    let &(last, _) = report.iter().rfind(|(_, status)| *status == BehaviorStatus::Success)?;
    if !FailureLocation::find(behaviors, &report).behaviors.is_empty() {
        return None;
    }
    let is_next = |index: &usize| {
        !behaviors[*index].parameters.is_empty()
            && !has_succeeded(*index)
            && !list_ancestors(behaviors, *index).any(has_succeeded)
    };
    Some([last, (last + 1..behaviors.len()).find(is_next)?])
}

/// The behaviors that are in no tree, read no parameter, and have only been reported alone.
fn list_unordered(behaviors: &[Behavior], results: &[&Observation]) -> Vec<usize> {
    let is_ordered = |index: usize| {
        behaviors
            .get(index)
            .is_none_or(|behavior| behavior.parent.is_some() || !behavior.parameters.is_empty())
            || behaviors.get(index + 1).is_some_and(|next| next.parent == Some(index))
            || results.iter().any(|result| {
                result.behaviors.len() > 1 && result.behaviors.iter().any(|&(other, _)| other == index)
            })
    };
    let alone =
        results.iter().filter(|result| result.behaviors.len() == 1).map(|result| result.behaviors[0].0);
    alone.collect::<BTreeSet<_>>().into_iter().filter(|&index| !is_ordered(index)).collect()
}

impl Structure {
    /// `None` if no trial has reported a behavior, or if the reports tell nothing that a few parameters need.
    pub fn infer(problem: &Problem, history: &History) -> Option<Self> {
        let (behaviors, parameters) = (&problem.behaviors, &problem.space.parameters);
        let results = history.done().map(|(_, result)| result).filter(|result| !result.behaviors.is_empty());
        let results: Vec<&Observation> =
            results.take(if behaviors.is_empty() { 0 } else { MAX_REPORTS }).collect();
        let is_located = |result: &&Observation| {
            let report = &result.behaviors;
            report.len() == 1 || report.iter().any(|&(_, status)| status != BehaviorStatus::Running)
        };
        if results.is_empty() || (parameters.len() <= FEW_PARAMETERS && !results.iter().any(is_located)) {
            return None;
        }
        let order = infer_order(behaviors, &results);
        let has_parameters = |index: &usize| !behaviors[*index].parameters.is_empty();
        let mut sites: Vec<usize> = (0..behaviors.len()).filter(has_parameters).collect();
        for result in results.iter().filter(|result| !result.succeeded()) {
            let location = FailureLocation::find(behaviors, &expand_report(behaviors, &result.behaviors));
            if !location.behaviors.iter().any(|index| sites.contains(index)) {
                sites.extend(location.behaviors.first());
            }
        }
        if parameters.len() <= FEW_PARAMETERS && sites.len() < 2 {
            return None;
        }
        // If no reader is ever reported, then the declarations name other things than the reports do.
        let is_declared = order.iter().any(has_parameters)
            || results.iter().all(|result| !result.succeeded() && result.behaviors.len() == 1);
        let unreached = sites.iter().filter(|site| !order.contains(site));
        let sequence: Vec<usize> =
            order.iter().filter(|index| sites.contains(index)).chain(unreached).copied().collect();
        let list_readers = |parameter: usize| {
            let reads = |&position: &usize| behaviors[sequence[position]].parameters.contains(&parameter);
            (0..sequence.len()).filter(|position| is_declared && reads(position)).collect()
        };
        let readers: Vec<Vec<usize>> = (0..parameters.len()).map(list_readers).collect();
        let has_run = |position: usize| order.contains(&sequence[position]);
        // A success with no report has run the whole mission.
        let mut successes = history.done().map(|(_, result)| result).filter(|result| result.succeeded());
        let (has_succeeded, has_unreported) =
            (successes.clone().next().is_some(), successes.any(|result| result.behaviors.is_empty()));
        let unordered = list_unordered(behaviors, &results);
        let compute_weight = |site: usize, parameter: usize| {
            let weigh_reader = |&reader: &usize| match site.checked_sub(reader) {
                Some(0) => 1.0,
                Some(distance) if has_run(reader) => {
                    UPSTREAM_FLOOR + UPSTREAM_WEIGHT * libm::powf(UPSTREAM_DECAY, distance as f32 - 1.0)
                }
                _ => DOWNSTREAM_WEIGHT,
            };
            match () {
                () if parameters[parameter].is_fixed() => 0.0,
                () if site == sequence.len() => UNATTRIBUTED_WEIGHT,
                () if unordered.contains(&sequence[site]) => UNOWNED_WEIGHT,
                () => readers[parameter].iter().map(weigh_reader).reduce(f32::max).unwrap_or(UNOWNED_WEIGHT),
            }
        };
        Some(Self {
            weights: (0..=sequence.len())
                .map(|site| (0..parameters.len()).map(|parameter| compute_weight(site, parameter)).collect())
                .collect(),
            is_unread: readers
                .iter()
                .map(|readers| {
                    !has_unreported && !readers.is_empty() && !readers.iter().any(|&reader| has_run(reader))
                })
                .collect(),
            is_reached: (0..=sequence.len())
                .map(|site| has_succeeded || site == sequence.len() || has_run(site))
                .collect(),
            sites: sequence,
            order,
            unordered,
        })
    }

    /// The role of each site in a trial.
    pub fn assign_roles(&self, behaviors: &[Behavior], result: &Observation) -> Vec<Role> {
        let report = expand_report(behaviors, &result.behaviors);
        if result.succeeded() || report.is_empty() {
            return vec![if result.succeeded() { Role::Passed } else { Role::Failing }; self.weights.len()];
        }
        let mut roles = vec![Role::NotReached; behaviors.len()];
        if result.behaviors.len() == 1 && !self.unordered.contains(&result.behaviors[0].0) {
            let position = self.order.iter().position(|&index| index == report[0].0).unwrap_or(0);
            self.order[..position].iter().for_each(|&index| roles[index] = Role::Passed);
        }
        let mut has_succeeded = vec![false; behaviors.len()];
        for &(index, status) in &report {
            (roles[index], has_succeeded[index]) = (Role::Passed, status == BehaviorStatus::Success);
        }
        // The mission got past a child that its successful parent did not need.
        for (index, role) in roles.iter_mut().enumerate() {
            if list_ancestors(behaviors, index).any(|ancestor| has_succeeded[ancestor]) {
                *role = Role::Passed;
            }
        }
        let FailureLocation { behaviors: mut failing, is_final } = FailureLocation::find(behaviors, &report);
        if failing.is_empty() {
            // A behavior may be reported only once it has ended, so the next one may have been running.
            let last = self.sites.iter().rposition(|&index| has_succeeded[index]);
            let next = self.sites.iter().skip(last.unwrap_or(0)).find(|&&index| roles[index] != Role::Passed);
            failing.extend(last.map(|position| self.sites[position]).into_iter().chain(next.copied()));
        }
        let ancestors: Vec<usize> =
            failing.iter().flat_map(|&index| list_ancestors(behaviors, index)).collect();
        // A parent can fail by itself, as a timeout does, whatever its children's statuses.
        let unfinished = report.iter().map(|&(index, _)| index).filter(|&index| {
            let is_parent = behaviors.get(index + 1).is_some_and(|next| next.parent == Some(index));
            is_parent
                && !has_succeeded[index]
                && !list_ancestors(behaviors, index).any(|other| has_succeeded[other])
        });
        failing.into_iter().chain(ancestors).chain(unfinished).for_each(|index| roles[index] = Role::Failing);
        let mut roles: Vec<Role> = self.sites.iter().map(|&index| roles[index]).collect();
        let is_attributed = is_final && roles.contains(&Role::Failing);
        roles.push(if is_attributed { Role::NotReached } else { Role::Failing });
        roles
    }
}
