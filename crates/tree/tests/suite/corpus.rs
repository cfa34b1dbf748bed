//! Trees from real robots, where a corpus of them lies beside the repository.

use std::fs;
use std::path::{Path, PathBuf};

use retrim_tree::{Loader, xml};

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

#[test]
fn every_version_4_tree_loads_with_stand_ins() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus/trees");
    if !folder.is_dir() {
        return eprintln!("skipped: there is no corpus at {}", folder.display());
    }
    let (mut loaded, mut refusals) = (0, Vec::new());
    for file in files_under(&folder) {
        let root = xml::parse(&fs::read_to_string(&file).unwrap()).unwrap();
        let trees = root.children.iter().filter(|child| child.name == "BehaviorTree");
        let named = trees.filter_map(|tree| Some(Loader::new().main_tree(tree.value("ID")?)));
        let by_default = root.value("main_tree_to_execute").map(|_| Loader::new());
        for loader in named.chain(by_default).filter(|_| root.value("BTCPP_format") == Some("4")) {
            match loader.stand_ins().load_file(&file) {
                Ok(_) => loaded += 1,
                Err(error) => refusals.push(error.to_string()),
            }
        }
    }
    assert!(refusals.is_empty() && loaded > 20, "{loaded} loaded; {refusals:#?}");
}
