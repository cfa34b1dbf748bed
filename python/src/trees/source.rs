//! Where a tree comes from, so that it can be loaded again with other numbers.

use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use retrim_files::{Document, FileSet, Value};
use retrim_tree::{Loader, Tree};

use super::values;
use crate::errors::bad_input;

/// A value for an address.
pub struct Number(Value);

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(match values::scalar(&object)? {
            Some(retrim_tree::Value::Real(real)) => Value::Real(real),
            Some(retrim_tree::Value::Integer(integer)) => Value::Integer(integer),
            Some(retrim_tree::Value::Boolean(switch)) => Value::Switch(switch),
            _ => return Err(bad_input(format!("a tuned value is a number or a switch, not {:?}", *object))),
        }))
    }
}

pub struct Source {
    loader: Loader,
    origin: Origin,
}

/// The XML, and its scan once a value has been asked for.
enum Origin {
    Text(String, Option<Box<Document>>),
    File(PathBuf, Option<Box<FileSet>>),
}

impl Source {
    pub fn new(loader: Loader, xml: Option<String>, file: Option<PathBuf>) -> Self {
        let origin =
            file.map_or_else(|| Origin::Text(xml.unwrap_or_default(), None), |file| Origin::File(file, None));
        Self { loader, origin }
    }

    pub fn load(&mut self, values: &[(String, Number)]) -> PyResult<Tree> {
        let loaded = match &mut self.origin {
            Origin::Text(xml, _) if values.is_empty() => self.loader.load_text(xml),
            Origin::File(file, _) if values.is_empty() => self.loader.load_file(file),
            Origin::Text(xml, scan) => {
                let document = scanned(scan, || Document::parse("tree.xml", xml.clone()))?;
                self.loader.load_text(&tuned_texts(&[document], values)?[0])
            }
            Origin::File(file, scan) => {
                let documents = scanned(scan, || FileSet::load(Path::new(""), [&*file]))?.documents();
                let texts = documents.iter().zip(tuned_texts(&documents, values)?);
                let loader = self.loader.clone();
                texts
                    .fold(loader, |loader, (document, text)| loader.file_text(document.name(), text))
                    .load_file(file)
            }
        };
        loaded.map_err(bad_input)
    }
}

fn scanned<T>(
    kept: &mut Option<Box<T>>,
    scan: impl FnOnce() -> Result<T, retrim_files::Error>,
) -> PyResult<&T> {
    Ok(match kept {
        Some(kept) => kept,
        empty => empty.insert(Box::new(scan().map_err(bad_input)?)),
    })
}

/// Each document's text with the values in place. A key is an address, after `file:` if two files have it.
fn tuned_texts(documents: &[&Document], values: &[(String, Number)]) -> PyResult<Vec<String>> {
    let mut edits = vec![Vec::new(); documents.len()];
    for (key, Number(value)) in values {
        let is_named = |file: &str| documents.iter().any(|document| document.name().ends_with(file));
        let (file, at) = key.split_once(':').filter(|(file, _)| is_named(file)).unwrap_or(("", key));
        let asked = documents.iter().enumerate().filter(|(_, document)| document.name().ends_with(file));
        let (found, refusals): (Vec<_>, Vec<_>) = asked
            .map(|(index, document)| document.find(at).map(|place| (index, place)))
            .partition(Result::is_ok);
        match found[..] {
            [Ok((index, place))] => edits[index].push((place, *value)),
            [] => {
                let refusals = refusals.into_iter().filter_map(Result::err);
                let telling =
                    refusals.min_by_key(|error| matches!(error, retrim_files::Error::NoMatch { .. }));
                return Err(bad_input(telling.map(|error| error.to_string()).unwrap_or_default()));
            }
            _ => {
                let files = found
                    .iter()
                    .flatten()
                    .map(|&(index, _)| format!("`{}:{at}`", documents[index].name().display()));
                return Err(bad_input(format!(
                    "several files have `{at}`; write {}",
                    Vec::from_iter(files).join(" or ")
                )));
            }
        }
    }
    documents
        .iter()
        .zip(edits)
        .map(|(document, edits)| document.with_values(&edits).map_err(bad_input))
        .collect()
}
