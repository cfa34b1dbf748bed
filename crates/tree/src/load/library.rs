//! Gathers the tree definitions of a document and of all that it includes.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{LoadError, Loader, suggestion};
use crate::Place;
use crate::xml::{self, Element};

/// How many files one tree may read, counting repeats.
const MAX_FILES: usize = 2000;
/// How deep includes may be nested.
const MAX_NESTING: usize = 64;

/// A `<BehaviorTree>`.
pub(super) struct Definition {
    pub(super) element: Element,
    pub(super) file: Option<Arc<Path>>,
    /// Its file does not say `BTCPP_format="4"`, so it may be written for version 3.
    pub(super) unversioned: bool,
}

impl Definition {
    pub(super) fn place(&self, line: usize) -> Place {
        Place { file: self.file.clone(), line }
    }
}

pub(super) struct Library<'a> {
    pub(super) trees: BTreeMap<String, Definition>,
    /// The `<SubTree>` entries of the node models, by ID.
    pub(super) models: HashMap<String, Element>,
    loader: &'a Loader,
    /// The outermost `<root>`, and the main tree that it names.
    top: (Place, Option<String>),
    /// The files that are being read, outermost first.
    open: Vec<PathBuf>,
    files_read: usize,
    bytes_read: u64,
}

impl<'a> Library<'a> {
    pub(super) fn new(loader: &'a Loader) -> Self {
        let (trees, models, top, open) = Default::default();
        Self { trees, models, loader, top, open, files_read: 0, bytes_read: 0 }
    }

    pub(super) fn add_file(&mut self, path: &Path, asked_at: &Place) -> Result<(), LoadError> {
        let refuse =
            |why: &dyn std::fmt::Display| asked_at.error(format!("cannot read {}: {why}", path.display()));
        let real_path = fs::canonicalize(path).map_err(|error| refuse(&error))?;
        let metadata = fs::metadata(path).map_err(|error| refuse(&error))?;
        self.files_read += 1;
        self.bytes_read = self.bytes_read.saturating_add(metadata.len());
        if !metadata.is_file() {
            return Err(refuse(&"it is not a file"));
        } else if self.open.contains(&real_path) {
            return Err(refuse(&"it includes itself"));
        } else if self.files_read > MAX_FILES || self.open.len() > MAX_NESTING {
            return Err(refuse(&format!("a tree may have {MAX_FILES} includes, nested {MAX_NESTING} deep")));
        } else if self.bytes_read > xml::MAX_BYTES as u64 {
            return Err(refuse(&format!("a tree's files may hold {} MB in all", xml::MAX_BYTES >> 20)));
        }
        let bytes = match self.loader.texts.get(&real_path) {
            Some(text) => text.clone().into_bytes(),
            None => fs::read(path).map_err(|error| refuse(&error))?,
        };
        self.open.push(real_path);
        self.add_text(&String::from_utf8_lossy(&bytes), Some(path.into()))?;
        self.open.pop();
        Ok(())
    }

    pub(super) fn add_text(&mut self, text: &str, file: Option<Arc<Path>>) -> Result<(), LoadError> {
        let place = |line| Place { file: file.clone(), line };
        let root = xml::parse(text).map_err(|error| place(error.line).error(error.message))?;
        if root.name != "root" {
            return Err(
                place(root.line).error(format!("a tree file starts with <root>, not <{}>", root.name))
            );
        }
        let format = root.value("BTCPP_format");
        if let Some(other) = format.filter(|format| *format != "4") {
            return Err(
                place(root.line).error(format!("BTCPP_format is \"{other}\"; only version 4 can be run"))
            );
        }
        let unversioned = format.is_none();
        let top = (place(root.line), root.value("main_tree_to_execute").map(Into::into));
        for include in root.children.iter().filter(|child| child.name == "include") {
            let path = self.resolve(include, &place(include.line))?;
            self.add_file(&path, &place(include.line))?;
        }
        for element in root.children {
            if element.name == "BehaviorTree" {
                let id = element
                    .value("ID")
                    .map_or_else(|| format!("BehaviorTree_{}", self.trees.len()), Into::into);
                self.trees.insert(id, Definition { element, file: file.clone(), unversioned });
            } else if element.name == "TreeNodesModel" {
                let models = element.children.into_iter().filter(|model| model.name == "SubTree");
                self.models.extend(models.filter_map(|model| Some((model.value("ID")?.into(), model))));
            }
        }
        // The outermost document is the last to get here.
        self.top = top;
        Ok(())
    }

    fn resolve(&self, include: &Element, place: &Place) -> Result<PathBuf, LoadError> {
        let path = Path::new(include.value("path").ok_or_else(|| place.error("<include> needs a `path`"))?);
        let folder = match include.value("ros_pkg").filter(|_| path.is_relative()) {
            Some(package) => self.loader.packages.get(package).map(PathBuf::as_path).ok_or_else(|| {
                place.error(format!("the folder of ros_pkg `{package}` is not known; name it as a package"))
            })?,
            None => place.file.as_deref().and_then(Path::parent).unwrap_or(Path::new("")),
        };
        Ok(folder.join(path))
    }

    /// The tree that was asked for, or else the one that the file names, or else the only one.
    pub(super) fn main_tree(&self, asked: Option<&str>) -> Result<(&str, &Definition), LoadError> {
        let (place, named) = &self.top;
        let ids = || self.trees.keys().map(String::as_str);
        let found = match asked.or(named.as_deref()) {
            Some(id) => self.trees.get_key_value(id).ok_or_else(|| {
                place.error(format!("there is no tree with the ID `{id}`{}", suggestion(id, ids())))
            })?,
            None if self.trees.len() > 1 => {
                let ids = ids().collect::<Vec<_>>().join(", ");
                return Err(
                    place.error(format!("choose a main tree, or set main_tree_to_execute, from: {ids}"))
                );
            }
            None => self.trees.first_key_value().ok_or_else(|| place.error("there is no <BehaviorTree>"))?,
        };
        Ok((found.0, found.1))
    }
}
