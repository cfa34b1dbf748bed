//! Files that are odd, hostile or too large get a message.

use retrim_files::{Document, FileSet, MAX_BYTES, MAX_VALUES};

use crate::{folder_with, listing, parse, tree};

#[test]
fn an_alias_bomb_is_reported_and_never_expanded() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(","));
    let document = parse("a.yaml", &format!("l0: &l0 [1.5]\n{}", (1..40).map(level).collect::<String>()));
    assert_eq!(listing(&document), ["l0[0] = 1.5"]);
    assert!(document.warnings()[0].to_string().starts_with("a.yaml:2: the alias `*l0`"));
    assert!(document.warnings().len() < 30);
    assert!(document.find("l1[0][0]").unwrap_err().to_string().contains("alias"));
}

#[test]
fn an_entity_bomb_is_reported_and_never_expanded() {
    let level = |n: usize| format!("<!ENTITY e{n} \"{}\">", format!("&e{};", n - 1).repeat(9));
    let entities: String = (1..40).map(level).collect();
    let text = format!("<!DOCTYPE root [<!ENTITY e0 \"1\">{entities}]>{}", tree("<Go a=\"&e39;\" b=\"2\"/>"));
    let document = parse("a.xml", &text);
    assert_eq!(listing(&document), ["Go@b = 2"]);
    assert!(document.warnings()[0].message.contains("not expanded"));
}

#[test]
fn a_duplicate_key_is_named_and_not_offered() {
    for (name, text) in
        [("a.yaml", "a: {x: 1}\nb: 2\na: {x: 3}"), ("a.json", "{\"a\": {\"x\": 1},\n\"b\": 2,\n\"a\": 3}")]
    {
        let document = parse(name, text);
        assert_eq!(listing(&document), ["b = 2"]);
        assert!(document.warnings()[0].to_string().contains(":3: `a` is a duplicate of line 1"));
        assert!(document.find("a.x").unwrap_err().to_string().contains("given twice"));
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let deep = |open: &str, close: &str| format!("{}1{}", open.repeat(5000), close.repeat(5000));
    for (name, text, cause) in [
        ("a.yaml", deep("- ", ""), "deep"),
        ("a.yaml", deep("[", "]"), "deep"),
        ("a.json", deep("[", "]"), "depth"),
        ("a.toml", format!("a = {}", deep("[", "]")), "recurs"),
        ("a.toml", format!("a{} = 1", ".a".repeat(5000)), "recurs"),
        ("a.xml", tree(&deep("<a>", "</a>")), "deep"),
        ("a.yaml", " ".repeat(MAX_BYTES + 1), "16 MB"),
        ("a.json", format!("[{}1]", "1,".repeat(MAX_VALUES)), "more than"),
        ("a.json", format!("{{\"{}\": 1}}", "k".repeat(2000)), "longer than"),
        ("a.yaml", "a: 1\nb: [1\n".into(), "a.yaml:3: did not find expected ',' or ']'"),
        ("a.toml", "a = 1\na = 2".into(), "a.toml:2: duplicate key"),
        ("a.urdf", deep("<a>", "</a>"), "deep"),
        ("a.urdf", format!("<a b='{}'/>", "1 ".repeat(MAX_VALUES + 1)), "more than"),
        ("a.param", "A,1\n".repeat(MAX_VALUES + 2), "more than"),
        ("a.cfg", format!("[{}]\nk = 1", "s".repeat(2000)), "longer than"),
        ("a.py", format!("a = {}", deep("[", "]")), "deep"),
        ("a.lua", format!("a = {}", deep("(", ")")), "deep"),
        ("a.h", format!("#define A {}", deep("(", ")")), "deep"),
        ("a.java", format!("class A {{ B b = c{}; }}", ".d(1)".repeat(5000)), "deep"),
        ("a.c", " ".repeat(MAX_BYTES + 1), "16 MB"),
    ] {
        let message = Document::parse(name, text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn includes_that_fail_do_not_stop_the_scan() {
    let main = r#"<root><include path="gone.xml"/><include ros_pkg="p" path="far.xml"/>
        <include path="sub/b.xml"/><include path="./sub/b.xml"/><BehaviorTree><Go v="1"/></BehaviorTree></root>"#;
    let sub = r#"<root><include path="../a.xml"/><BehaviorTree><Go v="2"/></BehaviorTree></root>"#;
    let folder = folder_with(&[("a.xml", main), ("sub/b.xml", sub)]);
    let set = FileSet::load(folder.path(), ["a.xml"]).unwrap();
    assert_eq!(set.documents().into_iter().flat_map(listing).collect::<Vec<_>>(), ["Go@v = 1", "Go@v = 2"]);
    assert_eq!(set.warnings().len(), 3);
    for (warning, cause) in set.warnings().iter().zip(["ros_pkg", "gone.xml", "cycle"]) {
        assert!(warning.message.contains(cause), "{warning}");
    }
}
