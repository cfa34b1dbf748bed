//! Tuned copies stay in their folder and work there; originals change only on request.

use std::fs;
use std::path::Path;

use retrim_files::{Edit, FileSet, Value};

use crate::{folder_with, tree};

fn edit(file: impl AsRef<Path>, at: &str) -> Edit {
    Edit { file: file.as_ref().into(), at: at.into(), value: Value::Real(0.7), spelling: None }
}

fn including(path: &str) -> String {
    format!("<root><include path=\"{path}\"/></root>")
}

fn text(file: impl AsRef<Path>) -> String {
    fs::read_to_string(file).unwrap()
}

#[test]
fn includes_and_relative_paths_work_in_the_copy() {
    let go = tree("<Go v=\"0.5\"/>");
    let folder = folder_with(&[
        ("study/main.xml", &including("../common/go.xml")),
        ("common/go.xml", &go),
        ("study/params.yaml", "map: maps/lab.yaml\nv: 0.1"),
        ("study/maps/lab.yaml", "image: lab.pgm"),
        ("study/maps/lab.pgm", "P2"),
        ("study/unrelated.txt", ""),
    ]);
    let set = FileSet::load(&folder.path().join("study"), ["main.xml", "params.yaml"]).unwrap();
    let out = folder.path().join("study/out");
    set.tuned(&[edit("../common/go.xml", "Go@v")]).unwrap().write_copies(&out).unwrap();
    let copy = FileSet::load(&out.join("study"), ["main.xml"]).unwrap();
    assert_eq!(copy.documents()[0].text(), including("../common/go.xml"));
    assert_eq!(copy.documents()[1].text(), go.replace("0.5", "0.7"));
    assert_eq!(text(out.join("study/maps/lab.pgm")), "P2");
    assert!(!out.join("study/unrelated.txt").exists());
    assert_eq!(text(folder.path().join("common/go.xml")), go);
}

#[test]
fn a_file_from_elsewhere_lands_in_the_folder_and_an_absolute_include_follows_it() {
    let folder =
        folder_with(&[("far/away/a.yaml", "v: 0.1"), ("study/sub/go.xml", &tree("<Go v=\"0.5\"/>"))]);
    let (study, out) = (folder.path().join("study").canonicalize().unwrap(), folder.path().join("out"));
    fs::write(study.join("main.xml"), including(study.join("sub/go.xml").to_str().unwrap())).unwrap();
    let set = FileSet::load(&study, ["main.xml", "../far/away/a.yaml"]).unwrap();
    let tuned = set.tuned(&[edit("../far/away/a.yaml", "v"), edit("sub/go.xml", "Go@v")]).unwrap();
    tuned.write_copies(&out).unwrap();
    assert_eq!(text(out.join("a.yaml")), "v: 0.7");
    assert_eq!(text(out.join("main.xml")), including("sub/go.xml"));
    assert!(tuned.diff().contains("\n-v: 0.1\n") && !tuned.diff().contains("include"));
}

#[test]
fn two_files_of_one_name_get_two_copies() {
    let folder = folder_with(&[("sim/a.yaml", "v: 0.1"), ("real/a.yaml", "v: 0.2")]);
    let set = FileSet::load(&folder.path().join("real"), ["a.yaml", "../sim/a.yaml"]).unwrap();
    let copies = set.tuned(&[edit("a.yaml", "v")]).unwrap().write_copies(&folder.path().join("out")).unwrap();
    assert_eq!(copies.iter().map(|(_, copy)| text(copy)).collect::<Vec<_>>(), ["v: 0.7", "v: 0.1"]);
}

#[cfg(unix)]
#[test]
fn a_copy_never_reaches_an_original() {
    let folder = folder_with(&[("sub/a.yaml", "v: 0.1"), ("linked/keep", ""), ("hard/sub/keep", "")]);
    let at = |name| folder.path().join(name);
    std::os::unix::fs::symlink("../sub", at("linked/sub")).unwrap();
    fs::hard_link(at("sub/a.yaml"), at("hard/sub/a.yaml")).unwrap();
    let set = FileSet::load(folder.path(), ["sub/a.yaml"]).unwrap();
    let tuned = set.tuned(&[edit("sub/a.yaml", "v")]).unwrap();
    assert!(tuned.write_copies(&at(".")).unwrap_err().to_string().contains("overwrite an original"));
    assert!(tuned.write_copies(&at("linked")).unwrap_err().to_string().contains("link"));
    tuned.write_copies(&at("hard")).unwrap();
    assert_eq!([text(at("sub/a.yaml")), text(at("hard/sub/a.yaml"))], ["v: 0.1", "v: 0.7"]);
}

#[cfg(unix)]
#[test]
fn writing_in_place_keeps_permissions_and_links() {
    use std::os::unix::fs::PermissionsExt;
    let folder = folder_with(&[("source.yaml", "v: 0.1"), ("b.yaml", "v: 0.2")]);
    let at = |name| folder.path().join(name);
    std::os::unix::fs::symlink("source.yaml", at("a.yaml")).unwrap();
    fs::hard_link(at("b.yaml"), at("twin.yaml")).unwrap();
    fs::set_permissions(at("source.yaml"), fs::Permissions::from_mode(0o754)).unwrap();
    let set = FileSet::load(folder.path(), ["a.yaml", "b.yaml"]).unwrap();
    set.tuned(&[edit("a.yaml", "v"), edit("b.yaml", "v")]).unwrap().write_in_place().unwrap();
    assert_eq!([text(at("source.yaml")), text(at("twin.yaml"))], ["v: 0.7"; 2]);
    assert!(at("a.yaml").is_symlink());
    assert_eq!(fs::metadata(at("source.yaml")).unwrap().permissions().mode() & 0o777, 0o754);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}

#[test]
fn nothing_is_written_in_place_if_one_file_has_just_been_edited() {
    let folder = folder_with(&[("a.yaml", "v: 0.1"), ("b.yaml", "v: 0.2")]);
    let set = FileSet::load(folder.path(), ["a.yaml", "b.yaml"]).unwrap();
    fs::write(folder.path().join("b.yaml"), "v: 0.2 # mine").unwrap();
    assert!(set.tuned(&[edit("a.yaml", "v"), edit("b.yaml", "v")]).unwrap().write_in_place().is_err());
    assert_eq!(text(folder.path().join("a.yaml")), "v: 0.1");
}
