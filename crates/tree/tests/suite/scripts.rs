//! The script language.

use retrim_tree::Value;

use crate::support::{Run, assert_says, file, load, loader};

fn script(code: &str) -> String {
    format!("<Script code=\"{code}\"/>")
}

#[test]
fn operators_rank_and_compute_as_in_version_4_10() {
    for (expression, expected) in [
        ("true || false && false", 1.0),
        ("1 + 2 * 3 - 4", 3.0),
        ("7 / 2", 3.5),
        ("10 - 4 + 3", 9.0),
        ("8 / 4 * 2", 4.0),
        ("1 | 2 & 4", 1.0),
        ("1 | 2 == 3", 1.0),
        ("6 ^ 0x0F", 9.0),
        ("~0 + -2", -3.0),
        ("!0 + 1", 2.0),
        ("1 < 2 < 3", 1.0),
        ("3 > 2 > 2", 0.0),
        ("0.1 + 0.2 == 0.3", 1.0),
        ("1.000001 == 1", 0.0),
        ("'a' < 'b'", 1.0),
        ("'2.5' == 2.5", 1.0),
        ("false ? 1 : true ? 2 : 3", 2.0),
    ] {
        let mut run = Run::new(&script(&format!("x := {expression}")));
        assert_eq!(run.expect(":S").get("x").number(), Some(expected), "{expression}");
    }
}

#[test]
fn both_sides_of_a_logical_operator_run() {
    assert_eq!(
        Run::new(&script("n := 0; false && (n += 1); true || (n += 1)")).expect(":S").get("n"),
        2.into()
    );
}

#[test]
fn strings_join() {
    assert_eq!(
        Run::new(&script("s := 'a' + 'b'; s += 'c'; s = s .. 4")).expect(":S").get("s"),
        "abc4".into()
    );
}

#[test]
fn an_entry_keeps_the_type_of_its_first_value() {
    assert_eq!(Run::new(&script("x := 1.0; x = 2")).expect(":S").get("x"), Value::Real(2.0));
    assert_eq!(Run::new(&script("x := 1; x = 4 / 2")).expect(":S").get("x"), Value::Integer(2));
    assert_says(Run::new(&script("x := 1; x = 0.5")).tick().unwrap_err(), "`x`: the entry keeps the type");
}

#[test]
fn faults_name_the_key_and_the_cure() {
    for (code, words) in [
        ("x = 1", "`x`: the entry has no value"),
        ("x := y", "`y`: the entry has no value"),
        ("x := 'a' * 2", "an operator"),
        ("x := 0.5 & 1", "an operator"),
    ] {
        assert_says(Run::new(&script(code)).tick().unwrap_err(), words);
    }
    let doubling = "<Repeat num_cycles='99'><Script code='s += s'/></Repeat>";
    assert_says(Run::new(doubling).set("s", "ab").tick().unwrap_err(), "longer than");
}

#[test]
fn a_malformed_script_is_refused_at_load() {
    for (code, words) in [
        ("x := .5", "a digit on both sides"),
        ("x := 5.", "a digit on both sides"),
        ("x := abs(1)", "expected `;`"),
        ("x := (1", "expected `)`"),
        ("3 = x", "only a blackboard key"),
        ("", "empty"),
        (&"(".repeat(5000), "deep"),
        (&format!("x := 1{}", "+1".repeat(5000)), "deep"),
    ] {
        assert_says(load(&script(code)).unwrap_err(), words);
    }
}

#[test]
fn enum_values_serve_in_scripts_and_switches() {
    let nodes = "<Sequence><Script code='mode := DOCK'/>\
        <Switch2 variable='{mode}' case_1='DRIVE' case_2='DOCK'><a/><b/><c/></Switch2></Sequence>";
    let tree = loader().enum_value("DRIVE", 1).enum_value("DOCK", 2).load_text(&file(nodes, ""));
    Run::of(tree.unwrap()).expect("b:S");
}

#[test]
fn a_patched_constant_belongs_to_one_instance_until_it_is_reset() {
    let mut run = Run::new("<Script name='turn' code='x := -0.4'/>");
    let constant = run.tree.numbers(run.tree.find("turn").unwrap())[0];
    run.instance.set(constant, 0.7);
    assert_eq!(run.expect(":S").get("x"), 0.7.into());
    assert_eq!(*run.tree.instance().get(constant), (-0.4).into());
    run.instance.reset(&run.tree.program());
    assert_eq!(run.expect(":S").get("x"), (-0.4).into());
}
