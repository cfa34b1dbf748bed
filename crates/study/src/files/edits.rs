//! Noticing that a tuned file was edited, after which the robot may no longer be the same.

use std::collections::BTreeSet;
use std::path::Path;

use retrim_files::{Document, FileSet};

use super::{Files, agree, from_file, number_of};
use crate::Value;
use crate::store::{Binding, Outline, Snapshot, Start, StudyState, plain};

impl Files {
    /// Each file's real path and its content, as last read; nothing if they cannot be tuned.
    pub fn originals(&self) -> impl Iterator<Item = (&Path, &Document)> {
        self.set().into_iter().flat_map(|set| {
            set.documents()
                .into_iter()
                .filter_map(|document| Some((set.real_path(document.name()).ok()?, document)))
        })
    }

    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        let texts = self.originals().map(|(real, document)| (real, document.text()));
        self.ties != other.ties
            || self.set.as_ref().err() != other.set.as_ref().err()
            || texts.ne(other.originals().map(|(real, document)| (real, document.text())))
    }

    /// What a place holds now, also in a file that the study no longer names.
    pub(crate) fn value_at(&self, folder: &Path, place: &Binding) -> Option<Value> {
        let within =
            |set: &FileSet| set.find(&place.file, &place.at).ok().map(|found| from_file(found.value));
        self.set().ok().and_then(within).or_else(|| within(&FileSet::load(folder, [&place.file]).ok()?))
    }

    /// The files as last read, for the event store.
    pub(crate) fn snapshot(&self, state: &StudyState) -> Snapshot {
        let starts = self.ties.iter().map(|tie| Start {
            file: tie.file.clone(),
            at: tie.at.clone(),
            value: tie.start.clone(),
            spelling: tie.spelling.clone(),
        });
        let mut snapshot =
            Snapshot { starts: starts.collect(), roots: self.roots.clone(), ..Snapshot::default() };
        for (real, document) in self.originals() {
            let name = document.name();
            if retrim_files::is_private(real) {
                snapshot.private.insert(name.into(), Outline::of(document, &state.tied_in(name)));
            } else {
                snapshot.texts.insert(name.into(), document.text().into());
            }
        }
        snapshot
    }

    /// How the files differ from those that the trials ran with. Values that came from this study are no
    /// difference, and nor are line endings.
    pub(crate) fn edits(&self, state: &StudyState) -> Option<String> {
        let then = state.snapshots.last().filter(|_| state.rests_on_files() && self.set().is_ok())?;
        Some(self.difference(&[state], then)).filter(|diff| !diff.is_empty())
    }

    /// The same from any version of the files, given the state of each copy of the study that may have tuned them.
    pub(crate) fn difference(&self, states: &[&StudyState], then: &Snapshot) -> String {
        let now = self.originals().map(|(_, document)| document.name());
        let names: BTreeSet<&Path> = then.names().chain(now).collect();
        let difference = |name: &Path| {
            let (old, new) =
                (then.texts.get(name), self.originals().find(|(_, document)| document.name() == name));
            let is_private = then.private.contains_key(name)
                || new.is_some_and(|(real, _)| retrim_files::is_private(real));
            let new = new.map(|(_, document)| document);
            let is_same = match new.filter(|_| then.holds(name)) {
                Some(new) => old.is_some_and(|old| old == new.text()) || is_only_retuned(states, then, new),
                // A file that joins or leaves the study has not changed; an include that comes or goes has.
                None => then.roots != self.roots,
            };
            (!is_same).then(|| match is_private {
                true => format!(
                    "{} has changed. Not everyone may read it, so its text is neither stored nor shown.\n",
                    name.display()
                ),
                false => {
                    let [old, new] = [old.map(String::as_str), new.map(Document::text)]
                        .map(|text| text.map(plain).unwrap_or_default());
                    retrim_files::diff(name, &old, &new)
                }
            })
        };
        names.into_iter().filter_map(difference).collect()
    }
}

/// Whether a file differs from what it was only in values that the study has given to their places.
fn is_only_retuned(states: &[&StudyState], then: &Snapshot, document: &Document) -> bool {
    let file = document.name();
    let tied: Vec<&str> = states.iter().flat_map(|state| state.tied_in(file)).collect();
    let (Some(old), new) = (then.outline(file, &tied), Outline::of(document, &tied)) else { return false };
    let is_given = |at: &str, value: &Value| {
        let mut spellings = tied.iter().filter(|tied| document.find(tied).is_ok_and(|place| place.at == at));
        spellings.any(|at| states.iter().any(|state| has_given(state, file, at, value)))
    };
    // The `0` of `0 0 1` counts as a real once a neighbour has become one, which is no edit.
    let is_kept = |((_, was), (at, is)): (&(String, Value), &(String, Value))| {
        was == is || (at.ends_with(']') && was.number() == is.number()) || is_given(at, is)
    };
    old.whole == new.whole
        || (old.frame == new.frame
            && old.values.len() == new.values.len()
            && old.values.iter().zip(&new.values).all(is_kept))
}

/// Whether a value is a start of a place, or was written for it in a trial or by applying a setting.
fn has_given(state: &StudyState, file: &Path, at: &str, value: &Value) -> bool {
    let starts = state.snapshots.iter().rev().take(1).flat_map(|last| &last.starts);
    let starts =
        starts.filter(|start| start.file == file && start.at == at).map(|start| number_of(&start.value));
    let trials =
        state.trials.iter().filter(|trial| !trial.dropped).map(|trial| (trial.epoch, &trial.parameters));
    let written =
        trials.chain(state.applied.iter().map(|(epoch, values)| (*epoch, values))).map(|(epoch, values)| {
            let bound = state.versions[epoch.version]
                .bindings
                .iter()
                .find(|bound| bound.file == file && bound.at == at)?;
            let number = number_of(values.get(&bound.parameter)?)?;
            Some(bound.good.filter(|good| good[0] == number).map_or(number * bound.factor, |good| good[1]))
        });
    let rounded = |number: f64| if matches!(value, Value::Integer(_)) { number.round() } else { number };
    starts
        .chain(written)
        .flatten()
        .any(|known| value.number().is_some_and(|number| agree(rounded(known), number)))
}
