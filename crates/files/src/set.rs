//! Files together with all that they include.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::disk::{read_text, tidy};
use crate::{Document, Error, MAX_DEPTH, MAX_FILES, Place, Warning};

type Parse = fn(&Path, String) -> Result<Document, Error>;

/// One file of a set.
#[derive(Debug)]
pub(crate) struct Member {
    pub document: Document,
    /// Absolute and tidy, with links left as they are.
    pub path: PathBuf,
    /// With links resolved: the same for two names of one file.
    pub real: PathBuf,
    /// For each include that was followed, its index in the document and the member that it names.
    pub includes: Vec<(usize, usize)>,
}

/// Some files and, through any number of includes, those that they load.
#[derive(Debug)]
pub struct FileSet {
    /// Absolute and tidy.
    pub(crate) folder: PathBuf,
    pub(crate) members: Vec<Member>,
    by_path: HashMap<PathBuf, usize>,
    warnings: Vec<Warning>,
}

impl FileSet {
    /// Scans files, whose names are relative to a folder. An include that fails is only a warning.
    pub fn load(folder: &Path, names: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let mut set = Self::empty(folder);
        names.into_iter().try_for_each(|name| set.add(name.as_ref()))?;
        Ok(set)
    }

    /// A set with no files yet. A folder that does not exist is reported when a file in it is added.
    pub fn empty(folder: &Path) -> Self {
        let folder = fs::canonicalize(Path::new(".").join(folder)).unwrap_or_else(|_| folder.into());
        Self { folder, members: Vec::new(), by_path: HashMap::new(), warnings: Vec::new() }
    }

    /// Scans one more file, unless the set has it.
    pub fn add(&mut self, name: &Path) -> Result<(), Error> {
        self.visit(tidy(name), &self.folder.join(name), &mut Vec::new(), |name, text| {
            Document::parse(name, text)
        })
        .map(drop)
    }

    /// The same for `regex:` addresses: a file that its format refuses is taken as plain text.
    pub fn add_leniently(&mut self, name: &Path) -> Result<(), Error> {
        let parse: Parse = |name, text| Document::parse_leniently(name, text);
        self.visit(tidy(name), &self.folder.join(name), &mut Vec::new(), parse).map(drop)
    }

    /// A file's path with links resolved: the same for two names of one file.
    pub fn real_path(&self, name: &Path) -> Result<&Path, Error> {
        self.index(name).map(|index| self.members[index].real.as_path())
    }

    /// Every file once, each before those that it includes.
    pub fn documents(&self) -> Vec<&Document> {
        self.members.iter().map(|member| &member.document).collect()
    }

    /// The file of this name, however the way to it is spelled.
    pub fn document(&self, name: &Path) -> Result<&Document, Error> {
        self.index(name).map(|index| &self.members[index].document)
    }

    /// The one value at an address in a file. An address is never looked up in another file.
    pub fn find(&self, name: &Path, at: &str) -> Result<&Place, Error> {
        self.document(name)?.find(at).map_err(|mut error| {
            if let Error::NoMatch { nearest, .. } = &mut error {
                let holders = self.documents().into_iter().filter(|other| other.find(at).is_ok());
                nearest.splice(..0, holders.map(|other| format!("{at}  (in {})", other.name().display())));
            }
            error
        })
    }

    /// What was passed over in any of the files, and why.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    pub(crate) fn index(&self, name: &Path) -> Result<usize, Error> {
        self.index_of(&tidy(&self.folder.join(name)))
            .ok_or_else(|| Error::refused(name, "this file was not scanned"))
    }

    pub(crate) fn index_of(&self, path: &Path) -> Option<usize> {
        self.by_path.get(path).copied()
    }

    /// `route` is the path as the loader would open it, and `chain` the members that led here.
    fn visit(
        &mut self,
        name: PathBuf,
        route: &Path,
        chain: &mut Vec<usize>,
        parse: Parse,
    ) -> Result<usize, Error> {
        let real = fs::canonicalize(route).map_err(|cause| Error::Read { file: name.clone(), cause })?;
        if chain.iter().any(|&outer| self.members[outer].real == real) {
            return Err(Error::refused(
                &name,
                "the includes form a cycle, which BehaviorTree.CPP cannot load",
            ));
        }
        let path = tidy(route);
        if let Some(known) = self.index_of(&path) {
            return Ok(known);
        }
        if chain.len() == MAX_DEPTH || self.members.len() == MAX_FILES {
            let limits = format!("includes go more than {MAX_DEPTH} deep, or to more than {MAX_FILES} files");
            return Err(Error::refused(&name, limits));
        }
        let document = parse(&name, read_text(route)?)?;
        self.warnings.extend_from_slice(document.warnings());
        let includes: Vec<_> =
            document.found.includes.iter().map(|include| (include.path.clone(), include.line)).collect();
        let index = self.members.len();
        self.by_path.insert(path.clone(), index);
        self.members.push(Member { document, path, real, includes: Vec::new() });
        chain.push(index);
        for (position, (included, line)) in includes.into_iter().enumerate() {
            let beside = |file: &Path| file.parent().unwrap_or(file).join(&included);
            match self.visit(tidy(&beside(&name)), &beside(route), chain, parse) {
                Ok(member) => self.members[index].includes.push((position, member)),
                Err(error) => {
                    let message = format!("the include `{included}` is not followed: {error}");
                    self.warnings.push(Warning { file: name.clone(), line, message });
                }
            }
        }
        chain.pop();
        Ok(index)
    }
}
