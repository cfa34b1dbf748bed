//! The notes on a tree's drawing: where trials failed, and which values are suspected.

use std::path::Path;

use retrim_files::Outline;
use retrim_study::explain::{counted, percent};
use retrim_study::{Best, Study};
use retrim_tree::xml::Element;

pub(super) struct NodeNotes<'a> {
    outline: Outline,
    best: &'a Best,
}

impl<'a> NodeNotes<'a> {
    pub fn new(study: &Study, best: &'a Best) -> Self {
        let set = study.definition().files.set().ok().filter(|_| !best.behaviors.is_empty());
        Self { outline: set.map(|set| set.build_outline()).unwrap_or_default(), best }
    }

    /// The notes of an element of `file`, over all uses of its subtree. Tuning moves no element to another line.
    pub fn list_notes(&self, file: &Path, element: &Element) -> Vec<String> {
        let get_key =
            |element: &Element| (element.line, element.name.clone(), element.value("name").map(String::from));
        let nodes = self
            .outline
            .nodes
            .iter()
            .filter(|node| node.file == file && get_key(&node.element) == get_key(element));
        let records: Vec<_> = nodes.filter_map(|node| self.best.behaviors.get(&node.name)).collect();
        let failure_count: usize = records.iter().map(|record| record.failures).sum();
        let suspects = self.best.suspects.iter().filter(|suspect| {
            !self.best.proof.holds()
                && records.iter().any(|record| record.parameters.contains(&suspect.parameter))
        });
        let suspects = suspects.map(|suspect| {
            let direction = suspect.direction.map(|direction| format!(", {direction}")).unwrap_or_default();
            format!("suspect: {} ({}{direction})", suspect.parameter, percent(suspect.probability))
        });
        let failures =
            (failure_count > 0).then(|| format!("{} failed here", counted(failure_count, "trial")));
        failures.into_iter().chain(suspects).collect()
    }
}
