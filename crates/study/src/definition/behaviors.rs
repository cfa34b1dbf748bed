//! The behaviors of a study: the nodes of its trees and the names in `used_by`, and reading what trials say of them.

use std::path::Path;

use retrim_trace::{NodeStatus, TreeLog};
use retrim_tune::{Behavior, BehaviorStatus, Ending, Space};

use super::Definition;
use super::entry::Entry;
use crate::behaviors::{find_behaviors, find_misspelt_name, get_label, is_behavior_name, is_tree_node};
use crate::error::{Error, Result};
use crate::files::Files;
use crate::outcome::{Behaviors, Outcome};

fn read_names(entry: Entry) -> Result<Vec<String>> {
    let names = if entry.scalar().is_ok() { vec![entry.text()?] } else { entry.list(Entry::text)? };
    match names.iter().all(|name| is_behavior_name(name)) {
        true => Ok(names),
        false => Err(entry.wanted("a list of behaviors' names, each 1 to 200 bytes long")),
    }
}

/// The nodes of the study's trees, then the other names in `used_by` in the order of their first mention.
pub(super) fn read(root: Entry, space: &Space, files: &Files) -> Result<Vec<Behavior>> {
    let outline = files.set().map(|set| set.build_outline()).unwrap_or_default();
    let nodes = outline.nodes.iter();
    let mut behaviors: Vec<Behavior> = nodes
        .map(|node| Behavior { name: node.name.clone(), parent: node.parent, parameters: Vec::new() })
        .collect();
    let tables = root.read("parameters", |table| table.entries())?.unwrap_or_default();
    for (index, (parameter, table)) in space.parameters.iter().zip(tables).enumerate() {
        let mut readers = Vec::new();
        if let Some(names) = table.read("used_by", read_names)? {
            for name in names {
                if find_behaviors(&behaviors, &name).is_empty() {
                    behaviors.push(Behavior { name: name.trim().into(), ..Behavior::default() });
                }
                readers.extend(find_behaviors(&behaviors, &name));
            }
        } else if let Some(set) = files.set().ok().filter(|_| !outline.nodes.is_empty()) {
            for tie in files.ties.iter().filter(|tie| tie.parameter == parameter.name) {
                if let (Ok(document), Ok(place)) = (set.document(&tie.file), set.find(&tie.file, &tie.at)) {
                    readers.extend(outline.list_readers(document, place));
                }
            }
        }
        readers.sort_unstable();
        readers.dedup();
        readers.into_iter().for_each(|reader| behaviors[reader].parameters.push(index));
    }
    Ok(behaviors)
}

impl Definition {
    /// A behavior's status as a program reports it; `None` if it did not run. An outcome's name is a status too.
    pub(super) fn parse_behavior_status(&self, behavior: &str, text: &str) -> Result<Option<BehaviorStatus>> {
        // Python prints a member of an enumeration as `Status.SUCCESS`.
        let word = text.trim().to_lowercase();
        Ok(Some(match word.rsplit("status.").next().unwrap_or_default() {
            "idle" | "invalid" | "skipped" | "null" => return Ok(None),
            "running" | "halted" => BehaviorStatus::Running,
            "true" => BehaviorStatus::Success,
            "false" => BehaviorStatus::Failure,
            word => match self.check_outcome(word.into()) {
                Ok((_, Some(Ending::Success))) => BehaviorStatus::Success,
                Ok((_, Some(_))) => BehaviorStatus::Failure,
                _ => {
                    let [behavior, text] = [behavior, text].map(retrim_text::truncate_for_message);
                    return Err(Error::Unusable(format!(
                        "the behavior `{behavior}` has the status `{text}`; report success, failure, running or skipped"
                    )));
                }
            },
        }))
    }

    /// The behaviors of a tree's log. A node keeps its UID only where the study's tree needs that to name it.
    pub fn convert_tree_log(&self, log: &TreeLog) -> Behaviors {
        let mut behaviors = Behaviors::new();
        for (node, status) in
            log.list_statuses().into_iter().filter(|(node, _)| is_behavior_name(&node.label))
        {
            let is_known = |name: &String| self.behaviors.iter().any(|known| known.name == *name);
            let name = node
                .uid
                .map(|uid| format!("{}::{uid}", node.label))
                .filter(is_known)
                .unwrap_or(node.label.clone());
            behaviors.shift_remove(&name);
            let status = match status {
                NodeStatus::Success => BehaviorStatus::Success,
                NodeStatus::Failure => BehaviorStatus::Failure,
                _ => BehaviorStatus::Running,
            };
            behaviors.insert(name, status);
        }
        behaviors
    }

    /// Whether the study can take anything from the recording at `path`: a measurement, or a tree's log.
    pub fn can_read_trace(&self, path: &Path) -> bool {
        self.reads_traces()
            || retrim_trace::is_tree_log(path)
            || retrim_trace::read_tree_log(path).is_ok_and(|log| !log.is_empty())
    }

    /// The behaviors that an operator may say a trial failed in: those that read a value, and the trees' leaves.
    pub fn list_failure_locations(&self) -> Vec<&str> {
        let is_leaf =
            |index: usize| self.behaviors.get(index + 1).is_none_or(|next| next.parent != Some(index));
        let offered = self
            .behaviors
            .iter()
            .enumerate()
            .filter(|(index, known)| is_leaf(*index) || !known.parameters.is_empty());
        offered.map(|(_, known)| known.name.as_str()).collect()
    }

    /// The report of a trial that failed in the behavior `name`. An unknown name is refused if the study has a
    /// tree, or if it is a likely misspelling of a known one.
    pub fn build_failure_report(&self, name: &str) -> Result<Behaviors> {
        let labels = || self.behaviors.iter().map(|known| get_label(&known.name));
        let name = match find_behaviors(&self.behaviors, name)[..] {
            [] if self.has_tree() || find_misspelt_name(name, labels()).is_some() => {
                return Err(Error::unknown("behavior", name, labels().collect::<indexmap::IndexSet<_>>()));
            }
            [index] => &self.behaviors[index].name,
            _ => name.trim(),
        };
        Ok([(name.into(), BehaviorStatus::Failure)].into())
    }

    fn has_tree(&self) -> bool {
        is_tree_node(&self.behaviors, 0)
    }

    /// A warning if `outcome` has a failed behavior that the study's tree lacks, as the log of another tree does.
    pub fn describe_unknown_behavior(&self, outcome: &Outcome) -> Option<String> {
        let (name, _) = outcome.behaviors.iter().filter(|_| self.has_tree()).find(|(name, status)| {
            **status == BehaviorStatus::Failure && find_behaviors(&self.behaviors, name).is_empty()
        })?;
        let labels = self.behaviors.iter().map(|known| get_label(&known.name));
        let advice = find_misspelt_name(name, labels).map_or_else(
            || "Check that the robot runs the study's tree.".into(),
            |nearest| format!("Did you mean `{nearest}`?"),
        );
        Some(format!("The failed behavior `{name}` is not in the study's tree or in any `used_by`. {advice}"))
    }
}
