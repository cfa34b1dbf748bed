//! Every value of real projects' trees and parameter files, which are kept outside the repository.

use std::path::{Path, PathBuf};

use retrim_files::{FileSet, Format, Value};

use crate::oracle;

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|entry| if entry.is_dir() { files_below(&entry) } else { vec![entry] });
    files.filter(|file| Format::of(file).is_some()).collect()
}

#[test]
fn each_value_can_be_changed_alone() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    if !corpus.is_dir() {
        return eprintln!("skipped: there is no corpus at {}", corpus.display());
    }
    let set = FileSet::load(&corpus, files_below(&corpus)).unwrap();
    let mut count = 0;
    for document in set.documents() {
        if document.format() != Format::Tree {
            assert_eq!(oracle::offered(document), oracle::tunable(document));
        }
        for place in document.places() {
            let other = match place.value {
                Value::Real(real) => Value::Real([-0.00007, 37.0][usize::from(real < 1.0)]),
                Value::Integer(integer) => Value::Integer(integer.abs() + 7),
                Value::Switch(on) => Value::Switch(!on),
            };
            oracle::check(document, place, other);
            count += 1;
        }
    }
    println!("{count} values in {} files", set.documents().len());
    assert!(count > 0);
}
