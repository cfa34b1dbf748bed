//! A bisect study for the differences between a good and a bad version of users' files.

mod base;
mod compare;
mod groups;
mod lines;
mod study_text;
mod versions;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use retrim_files::{Document, FileSet, Format, relative, tidy};
use serde::Serialize;

use super::script::Script;
use crate::definition::replace_exclusion_remedy;
use crate::{Definition, Error, Result, Value, template};
use base::BaseStudy;
pub use lines::OtherDifference;
use versions::VersionPair;
pub use versions::{GoodVersion, find_previous_revision};

/// A directory's unchanged parameter files are copied for each trial if there are at most this many.
const MAX_UNCHANGED_FILES: usize = 200;
/// The most changed values, which is the most that a study can tie.
const MAX_CHANGED_VALUES: usize = 1000;

/// What [`write_bisect_study`] wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BisectStudy {
    /// The study file.
    pub study: PathBuf,
    /// The existing study whose `[robot]` and measurements it copies, if there is one.
    pub base_study: Option<PathBuf>,
    /// The trial script, if one was written.
    pub script: Option<PathBuf>,
    /// The paths of the changed files' copies, within a trial's directory of tuned files.
    pub copies: Vec<PathBuf>,
    /// The changes, each of which is a parameter.
    pub changes: Vec<Change>,
    /// The differences that no trial reverts.
    pub other_differences: Vec<OtherDifference>,
    /// What the user should check.
    pub warnings: Vec<String>,
}

/// One changed value, with those that are reverted together with it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The parameter's name.
    pub name: String,
    /// The bad file, relative to the study.
    pub file: PathBuf,
    /// The address in it.
    pub at: String,
    /// The value in the good version.
    pub good: Value,
    /// The value in the bad version.
    pub bad: Value,
    /// The addresses of the values that are reverted with it.
    pub also_at: Vec<String>,
}

/// Writes a study whose trials revert values of the `bad` files or directories to those of `good`.
///
/// If `study_path` holds a tuning study, the new one is written beside it as `bisect.toml`, and runs trials as it does.
pub fn write_bisect_study(study_path: &Path, good: &GoodVersion, bad: &[PathBuf]) -> Result<BisectStudy> {
    let base = BaseStudy::read(study_path)?;
    let path = if base.is_some() { find_free_path(study_path) } else { study_path.into() };
    let parent = path.parent().unwrap_or(Path::new(""));
    let directory = Path::new(".").join(parent).canonicalize().map_err(Error::writing(parent))?;
    let pairs = bad.iter().map(|bad| VersionPair::new(good, bad)).collect::<Result<Vec<_>>>()?;
    let mut loaded = LoadedVersions::new(&directory);
    for pair in &pairs {
        loaded.add_pair(pair, &directory, &directory.join(study_path.file_name().unwrap_or_default()))?;
    }
    let LoadedVersions { set, good_documents, mut files, mut other_differences, mut warnings } = loaded;
    let (unused, mut changes) = (set.find_unused_values(), Vec::new());
    for good in &good_documents {
        let (values, others) = compare::compare_documents(good, set.document(good.name())?, &unused);
        changes.extend(values);
        other_differences.extend(others);
    }
    check_change_count(changes.len(), &other_differences)?;
    files.extend(base.iter().flat_map(BaseStudy::list_files));
    let draft = study_text::draft_study(&set, &changes, &files, &other_differences, base.as_ref());
    warnings.extend(draft.warning);
    let definition = Definition::parse(&draft.text, &path).map_err(|error| {
        let remedy = "no study was written, since trials must be able to run the bad version. Correct that value, or \
                      relax the constraint in the existing study";
        replace_exclusion_remedy(error, remedy)
    })?;
    warnings.extend(definition.files.warnings().iter().map(ToString::to_string));
    let mut copies = definition.files.set()?.copy_paths();
    copies
        .retain(|(file, _)| definition.files.ties.iter().any(|tie| tie.file == *file && tie.good.is_some()));
    let copies: Vec<PathBuf> = copies.into_iter().map(|(_, copy)| copy).collect();
    template::write_new(&path, &draft.text)?;
    // The study holds the files' values, and the commands of the base study.
    for source in definition.files.originals().map(|(real, _)| real).chain(base.as_ref().map(|_| study_path))
    {
        retrim_files::protect_like(source, &path)?;
    }
    let script = match base {
        Some(_) => None,
        None => Script::NATIVE.write(parent, copies.iter().map(PathBuf::as_path))?,
    };
    let base_study = base.map(|_| study_path.into());
    Ok(BisectStudy {
        study: path,
        base_study,
        script,
        copies,
        changes: draft.changes,
        other_differences,
        warnings,
    })
}

/// `bisect.toml` beside `study_path`, or the first of `bisect-2.toml` and so on that has no file and no history.
fn find_free_path(study_path: &Path) -> PathBuf {
    let (mut path, mut number) = (study_path.with_file_name("bisect.toml"), 1);
    while path.exists() || path.with_extension("db").exists() {
        number += 1;
        path.set_file_name(format!("bisect-{number}.toml"));
    }
    path
}

fn check_change_count(change_count: usize, other_differences: &[OtherDifference]) -> Result<()> {
    let locations: Vec<String> =
        other_differences.iter().take(20).map(OtherDifference::format_location).collect();
    Err(Error::Unusable(match change_count {
        0 if locations.is_empty() => {
            "no value differs between the two versions, so there is nothing to revert. If the \
                                      robot fails with both, it has changed, and tuning is the next step"
                .into()
        }
        0 => format!(
            "no number or switch differs between the two versions, so there is nothing to bisect. They differ \
             otherwise at {}",
            locations.join(", ")
        ),
        1..=MAX_CHANGED_VALUES => return Ok(()),
        _ => format!(
            "{change_count} values differ, and the limit is {MAX_CHANGED_VALUES}; compare fewer files"
        ),
    }))
}

/// The bad files, and the good version of each that may differ. Names are relative to the study.
struct LoadedVersions {
    set: FileSet,
    good_documents: Vec<Document>,
    /// The files to copy for each trial.
    files: BTreeSet<PathBuf>,
    other_differences: Vec<OtherDifference>,
    warnings: Vec<String>,
}

impl LoadedVersions {
    fn new(directory: &Path) -> Self {
        let (set, files) = (FileSet::empty(directory), BTreeSet::new());
        Self { set, good_documents: Vec::new(), files, other_differences: Vec::new(), warnings: Vec::new() }
    }

    /// A file that was named must be readable in both versions. Any other that is not is an [`OtherDifference`].
    fn add_pair(&mut self, pair: &VersionPair, directory: &Path, study_path: &Path) -> Result<()> {
        if !pair.bad.is_dir() {
            let (name, known_count) = (relative(&pair.bad, directory), self.set.documents().len());
            self.add_file(pair, &name, directory)?;
            let included: Vec<PathBuf> = self
                .set
                .documents()
                .iter()
                .skip(known_count + 1)
                .map(|document| document.name().into())
                .collect();
            included.iter().for_each(|name| self.add_optional_file(pair, name, directory));
            return Ok(());
        }
        let mut listed = pair.list_files()?;
        listed.retain(|(path, _)| path != study_path && *path != study_path.with_extension("db"));
        let (changed, mut unchanged): (Vec<_>, Vec<_>) =
            listed.into_iter().partition(|(_, differs)| *differs);
        changed
            .iter()
            .for_each(|(path, _)| self.add_optional_file(pair, &relative(path, directory), directory));
        unchanged.retain(|(path, _)| path.is_file());
        if unchanged.len() > MAX_UNCHANGED_FILES {
            let (count, path) = (unchanged.len(), pair.bad.display());
            self.warnings.push(format!("{path} has {count} unchanged files, so trials get only the changed ones; add others to `files`"));
            unchanged.clear();
        }
        for name in unchanged.iter().map(|(path, _)| relative(path, directory)) {
            let is_loaded = self.set.add(&name).is_ok();
            if is_loaded && self.set.document(&name).is_ok_and(|document| document.format() != Format::Text) {
                self.files.insert(name);
            }
        }
        Ok(())
    }

    fn add_optional_file(&mut self, pair: &VersionPair, name: &Path, directory: &Path) {
        if self.add_file(pair, name, directory).is_err() {
            self.other_differences.push(OtherDifference::from_file(name));
        }
    }

    fn add_file(&mut self, pair: &VersionPair, name: &Path, directory: &Path) -> Result<()> {
        self.set.add(name)?;
        self.files.insert(name.into());
        let real = self.set.real_path(name)?;
        if self.good_documents.iter().all(|known| self.set.real_path(known.name()).ok() != Some(real)) {
            let text = pair.read_good_text(&tidy(&directory.join(name)))?;
            let parsed = Document::parse(name, text);
            self.good_documents
                .push(parsed.map_err(|cause| Error::Unusable(format!("in the good version, {cause}")))?);
        }
        Ok(())
    }
}
