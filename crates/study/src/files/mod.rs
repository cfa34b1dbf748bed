//! Parameters that live in users' own files.

pub(crate) mod apply;
pub(crate) mod edits;
mod init;
mod load;
mod scan;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use retrim_files::{Edit, FileSet, Tuned, Warning};

use crate::Value;
use crate::error::{Error, Result};
use crate::values::Parameters;
pub use crate::values::from_file;
pub(crate) use crate::values::{agree, number_of};
pub use apply::{Applied, Target, TunedFile};
pub use init::bisect::{
    BisectStudy, Change, GoodVersion, OtherDifference, find_previous_revision, write_bisect_study,
};
pub use init::{
    Allowed, Drafted, DraftedLoop, FirstRecording, Follower, Initialised, Live, init, init_from_trace,
    init_live,
};
pub use load::Found;
pub use scan::{Scan, scan};

/// A place in a file that follows a parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Tie {
    /// The parameter's name.
    pub parameter: String,
    /// The file, relative to the study.
    pub file: PathBuf,
    /// The address in it.
    pub at: String,
    /// The place holds the parameter's value times this. With `as = "factor"` it is the place's start.
    pub factor: f64,
    /// What the place held when the study began.
    pub start: Value,
    /// How the file spelled that.
    pub spelling: Option<String>,
    /// What it holds in the good version of a bisect study.
    pub good: Option<GoodValue>,
}

/// A tie's value in the good version of a bisect study.
#[derive(Clone, Debug, PartialEq)]
pub struct GoodValue {
    /// The parameter's own good value, for which the tie takes `value`.
    pub parameter: f64,
    /// The value.
    pub value: Value,
    /// How the good version spells it, where that differs from Retrim's spelling.
    pub spelling: Option<String>,
    /// Whether the tie is an item of `also_at`, which keeps its start for any other value of the parameter.
    pub is_follower: bool,
}

impl Tie {
    /// What the place holds for a value of the parameter. An integer place takes the nearest integer.
    pub fn written(&self, value: &Value) -> Option<retrim_files::Value> {
        let number = match &self.good {
            Some(good) if number_of(value)? == good.parameter => number_of(&good.value)?,
            Some(good) if good.is_follower => number_of(&self.start)?,
            _ => number_of(value)? * self.factor,
        };
        Some(match self.start {
            Value::Switch(_) => retrim_files::Value::Switch(number != 0.0),
            Value::Integer(_) => retrim_files::Value::Integer(number.round() as i64),
            _ => retrim_files::Value::Real(number),
        })
    }

    /// The same for a setting, which may come from before the study had this parameter.
    fn written_for(&self, parameters: &Parameters) -> Option<retrim_files::Value> {
        parameters.get(&self.parameter).and_then(|value| self.written(value)).or(in_file(&self.start))
    }
}

/// The files that a study tunes, as they were when last read. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Files {
    /// Every place that follows a parameter; each parameter's own comes before those tied to it.
    pub ties: Vec<Tie>,
    /// The files that the study itself names.
    pub(crate) roots: BTreeSet<PathBuf>,
    /// The files, or why they can no longer be tuned. That must not keep a result from being recorded.
    pub(crate) set: Result<Arc<FileSet>, String>,
}

impl Files {
    /// Whether the study names no file.
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// Whether this parameter lives in a file.
    pub fn holds(&self, parameter: &str) -> bool {
        self.ties.iter().any(|tie| tie.parameter == parameter)
    }

    /// The files, with those that they include.
    pub fn set(&self) -> Result<&FileSet> {
        self.set.as_deref().map_err(|cause| Error::Unusable(cause.clone()))
    }

    /// The files with a setting's values in them. Parameters left out are at their start.
    pub fn tuned(&self, parameters: &Parameters) -> Result<Tuned<'_>> {
        let is_start = |tie: &Tie| {
            let value = tie.written_for(parameters).map(|value| value.number());
            number_of(&tie.start).zip(value).is_some_and(|(start, value)| agree(start, value))
        };
        let moved = self.ties.iter().filter(|tie| !is_start(tie));
        let moved_lists: BTreeSet<_> = moved.filter_map(|tie| Some((&tie.file, list_of(&tie.at)?))).collect();
        let edit = |tie: &Tie| {
            let value = tie.written_for(parameters)?;
            // A list of whole numbers that is tuned in reals changes its spelling as one.
            let would_mix = |spelling: &String| {
                matches!(tie.start, Value::Real(_))
                    && spelling.parse::<i64>().is_ok()
                    && list_of(&tie.at).is_some_and(|list| moved_lists.contains(&(&tie.file, list)))
            };
            let spelling = tie.spelling.clone().filter(|spelling| is_start(tie) && !would_mix(spelling));
            let (file, at) = (tie.file.clone(), tie.at.clone());
            let Some(good) = &tie.good else { return Some(Edit { file, at, value, spelling }) };
            let is_good = parameters.get(&tie.parameter).and_then(number_of) == Some(good.parameter);
            let spelling =
                if is_good { good.spelling.clone() } else { tie.spelling.clone().filter(|_| is_start(tie)) };
            // Either version's own text is valid here, even where it changes the type.
            let value =
                if spelling.is_some() { self.set().ok()?.find(&file, &at).ok()?.value } else { value };
            Some(Edit { file, at, value, spelling })
        };
        Ok(self.set()?.tuned(&self.ties.iter().filter_map(edit).collect::<Vec<_>>())?)
    }

    /// Writes a setting's copies into a folder, unless the study tunes no file.
    pub fn write_copies(&self, parameters: &Parameters, folder: &Path) -> Result<()> {
        if !self.is_empty() {
            self.tuned(parameters)?.write_copies(folder)?;
        }
        Ok(())
    }

    /// What a setting changes in the files, from the start, in the unified format.
    pub fn diff(&self, parameters: &Parameters) -> Result<String> {
        Ok(self.tuned(parameters)?.diff_from(&self.tuned(&Parameters::new())?))
    }

    /// Each file's text with every parameter at its start: the same before and after `apply --in-place`.
    pub fn at_start(&self) -> Result<Vec<TunedFile>> {
        self.texts_for(&Parameters::new())
    }

    /// Each file's text for a setting.
    pub fn texts_for(&self, parameters: &Parameters) -> Result<Vec<TunedFile>> {
        let tuned = self.tuned(parameters)?;
        let file = |(name, copy): (&Path, PathBuf)| {
            Ok(TunedFile { text: tuned.text(name)?.into(), file: name.into(), copy })
        };
        self.set()?.copy_paths().into_iter().map(file).collect()
    }

    /// Ways in which a robot might load an original instead of its tuned copy.
    pub fn warnings(&self) -> Vec<Warning> {
        self.set().map(FileSet::paths_to_originals).unwrap_or_default()
    }
}

fn in_file(value: &Value) -> Option<retrim_files::Value> {
    match *value {
        Value::Real(real) => Some(retrim_files::Value::Real(real)),
        Value::Integer(integer) => Some(retrim_files::Value::Integer(integer)),
        Value::Switch(on) => Some(retrim_files::Value::Switch(on)),
        Value::Choice(_) => None,
    }
}

/// The address of the list that an address is an item of: `kd` for `kd[2]`.
pub(crate) fn list_of(at: &str) -> Option<&str> {
    let (list, index) = at.strip_suffix(']')?.rsplit_once('[')?;
    index.parse::<usize>().is_ok().then_some(list)
}
