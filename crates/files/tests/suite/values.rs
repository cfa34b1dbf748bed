//! What is offered, with which type, and how it is written.

use retrim_files::Value;

use crate::{listing, parse, tree};

#[test]
fn yaml_is_typed_as_ros_types_it() {
    let yaml = "a: 010\nb: 0x10\nc: 1e-3\nd: 1.\ne: '1'\nf: !!str 2\ng: !degrees  90.0\nh: Off\naxis: y\n\
                i: .inf\nj: 1_000\nk: !!float 3\nl: $(var x)\nm: 1.2.3\nn: nan\no:\n---\na: +4";
    let expected =
        ["a = 8", "b = 16", "c = 0.001", "d = 1.0", "g = 90.0", "h = false", "k = 3.0", "(document 2).a = 4"];
    assert_eq!(listing(&parse("a.yaml", yaml)), expected);
}

#[test]
fn a_value_keeps_its_type() {
    let document = parse("a.yaml", "real: &r 0.5\ncount: 3\nflag: Yes\n");
    let [real, count, flag] = document.places() else { panic!() };
    let values = [(real, Value::Integer(1)), (count, Value::Real(4.0)), (flag, Value::Switch(false))];
    assert_eq!(document.with_values(&values).unwrap(), "real: &r 1.0\ncount: 4\nflag: No\n");
    let ros = parse("a.yaml", "n: {ros__parameters: {count: 3}}");
    assert!(ros.with_reals(&[(&ros.places()[0], Value::Real(2.5))]).is_err());
    assert!(ros.with_reals(&[(&ros.places()[0], Value::Real(4.0))]).unwrap().contains("count: 4}"));
    for wrong in [(count, Value::Real(2.5)), (flag, Value::Integer(1)), (real, Value::Real(f64::NAN))] {
        assert!(document.with_values(&[wrong]).unwrap_err().to_string().contains("cannot be written"));
    }
}

#[test]
fn structure_and_sentinels_are_not_offered() {
    let document = parse(
        "a.xml",
        &tree(
            r#"<Control ID="Parallel" success_count="1" failure_count="2" name="7"><Switch2 variable="{x}" case_1="1"/>
            <Repeat num_cycles="-1"><Timeout msec="0"><SubTree ID="Dock" _autoremap="true" tries="3"/></Timeout></Repeat>
            <RetryUntilSuccessful num_attempts="4"/></Control>"#,
        ),
    );
    assert_eq!(listing(&document), ["Dock@tries = 3", "RetryUntilSuccessful@num_attempts = 4"]);
    assert!(document.find("Repeat@num_cycles").unwrap_err().to_string().contains("for ever"));
}

#[test]
fn a_version_3_subtree_remaps_but_a_subtree_plus_holds_values() {
    let old = r#"<root><BehaviorTree><SubTree ID="A" h="2"/><SubTreePlus ID="B" __autoremap="1" h="3"/></BehaviorTree></root>"#;
    let document = parse("a.xml", old);
    assert_eq!(listing(&document), ["B@h = 3"]);
    assert!(document.warnings()[0].message.contains("blackboard key"));
}

#[test]
fn the_model_gives_ports_their_types_and_subtrees_their_defaults() {
    let text = r#"<root BTCPP_format="4"><BehaviorTree><Go hz="2" n="2.9" on="1" at="json:[1, 2.5]" to="1; 0.5;{z}"/></BehaviorTree>
        <TreeNodesModel><Action ID="Go"><input_port name="hz" type="double" default="9"/><input_port name="n" type="uint8_t"/>
        <input_port name="on" type="bool"/></Action><SubTree ID="Dock"><input_port name="v" default="0.1"/></SubTree>
        </TreeNodesModel></root>"#;
    let expected = [
        "Go@hz = 2.0",
        "Go@n = 2",
        "Go@on = true",
        "Go@at[0] = 1.0",
        "Go@at[1] = 2.5",
        "Go@to[0] = 1.0",
        "Go@to[1] = 0.5",
        "TreeNodesModel/Dock@v = 0.1",
    ];
    assert_eq!(listing(&parse("a.xml", text)), expected);
}

#[test]
fn numbers_in_scripts_are_named_after_their_variables() {
    let text = tree(
        r#"<!-- a -- b --><Script code="u := -0.4; w=w-1; s:='2'"_skipIf="0.2 < d && d<3 || e==0x10"/>"#,
    );
    let document = parse("a.xml", &text);
    let expected = [
        "Script@code:u = -0.4",
        "Script@code:w = 1",
        "Script@_skipIf:d[1 of 2] = 0.2",
        "Script@_skipIf:d[2 of 2] = 3",
        "Script@_skipIf:e = 16",
    ];
    assert_eq!(listing(&document), expected);
    let values = [(&document.places()[0], Value::Real(2.0)), (&document.places()[1], Value::Integer(-3))];
    let tuned = document.with_values(&values).unwrap();
    assert_eq!(tuned, text.replace("-0.4", "2.0").replace("w-1", "w--3"));
    assert_eq!(parse("a.xml", &tuned).find("Script@code:w").unwrap().value, Value::Integer(-3));
}

#[test]
fn a_port_at_its_default_says_how_to_tune_it() {
    let text = r#"<root BTCPP_format="4"><BehaviorTree><Pinch/></BehaviorTree><TreeNodesModel>
        <Action ID="Pinch"><input_port name="force" default="12.0"/></Action></TreeNodesModel></root>"#;
    let cause = retrim_files::no_match(&[&parse("a.xml", text)], "force").to_string();
    assert!(cause.contains("add force=\"12.0\" to the Pinch node"), "{cause}");
}

#[test]
fn yaml_that_only_libyaml_or_opencv_reads_is_read() {
    for (text, expected) in [
        ("a:\n  b: [\n    1.5\n  ]\n  c: {\n    d: 2,\n}", &["a.b[0] = 1.5", "a.c.d = 2"][..]),
        ("a:\n  b: \"[[1.5],\n  [2]]\"", &["a.b[0][0] = 1.5", "a.b[1][0] = 2.0"]),
        (
            "%YAML:1.0\n\nCam.fx: 1.5\nCam.n:2\nK: !!opencv-matrix\n  data:[3.]",
            &["Cam.fx = 1.5", "Cam.n = 2", "K.data[0] = 3.0"],
        ),
        ("a: [!t, 1.5]\nb: |\n  text", &["a[1] = 1.5"]),
        (
            "a: {{ who }}/b\n{% if x %}\nc: 1.5\n{% else %}\nc: 2.5\n{% endif %}",
            &["c[1 of 2] = 1.5", "c[2 of 2] = 2.5"],
        ),
        ("launch:\n- arg: {name: v, default: '0.4'}", &["launch[0].arg.default = 0.4"]),
    ] {
        assert_eq!(listing(&parse("a.yaml", text)), expected);
    }
}

#[test]
fn numbers_inside_text_are_offered_unless_it_is_prose_or_a_name() {
    let yaml = "a: deg(-35)\nb: 0.004 // per 2 s\nc: $(env PACE -0.4)\nd: '${2*r[0] - 1e-3}'\ne: 5 m/s\nf: 0 0 0.1 base\n\
        g: 10.0.0.1\nh: 2024-01-02\ni: $(find maps)/2/a.yaml\nj: floor 2\nk: 3 of the 4 wheels are driven\nl: 0,5\nm: v1.2";
    let document = parse("a.yaml", yaml);
    let expected = [
        "a = -35",
        "b = 0.004",
        "c = -0.4",
        "d[1 of 2] = 2.0",
        "d[2 of 2] = 0.001",
        "e = 5",
        "f[0] = 0.0",
        "f[1] = 0.0",
        "f[2] = 0.1",
    ];
    assert_eq!(listing(&document), expected);
    let tuned = document.with_reals(&[(document.find("a").unwrap(), Value::Real(20.5))]).unwrap();
    assert_eq!(tuned, yaml.replace("-35", "20.5"));
    assert!(
        document.find("j").unwrap_err().to_string().contains("a.yaml:10: `j` cannot be tuned: it is text")
    );
}

#[test]
fn the_text_gives_the_format_where_the_name_does_not() {
    use retrim_files::{Format, Language};
    for (name, text, format) in [
        ("loop.path", "\u{feff}\n{\"a\": 1}", Format::Json),
        ("points", "[1, 2]", Format::Json),
        ("robot.skel", "<skel a='1'/>", Format::Xml),
        ("config.xml", "<root><gain>1</gain></root>", Format::Xml),
        ("nav.yaml.j2", "a: 1", Format::Yaml),
        ("Gains.cfg", "#!/usr/bin/env python\nA = 1", Format::Source(Language::Python)),
        ("settings.txt", "gain = 1\nlag = 2", Format::Ini),
        ("printer.cfg", "[a]\rgain: 1\r", Format::Ini),
        ("main.rs", "let gain = 1.0;", Format::Text),
    ] {
        assert_eq!(parse(name, text).format(), format, "{name}");
    }
}

#[test]
fn keys_with_dots_are_quoted_only_where_two_would_read_alike() {
    let json = r#"{"a.b": 1, "a": {"b": 2}, "c.d": 3, /* spare */ "": 4,}"#;
    assert_eq!(listing(&parse("a.json", json)), ["\"a.b\" = 1", "a.b = 2", "c.d = 3", "\"\" = 4"]);
    assert_eq!(listing(&parse("a.toml", "a.b = 1_000\nc = 1_0.5\nd = inf")), ["a.b = 1000", "c = 10.5"]);
}
