//! XML that is no tree.

use retrim_files::{FileSet, Typing, Value};

use crate::{folder_with, listing, parse};

#[test]
fn addresses_start_at_the_nearest_element_with_a_name_of_its_own() {
    let urdf = r#"<?xml version="1.0"?><robot version="1.1"><xacro:property name="grip" value="${0.4 * k}"/>
        <link name="arm"><link name="tip"><origin xyz="0 ${h} 0.1"/><c r="1"/><c r="2"/></link></link>
        <gazebo reference="arm"><mu1><![CDATA[0.5]]></mu1><uri>model://a/2</uri></gazebo></robot>"#;
    let expected = [
        "grip = 0.4",
        "link[tip].origin@xyz[0] = 0.0",
        "link[tip].origin@xyz[2] = 0.1",
        "link[tip].c[1 of 2]@r = 1",
        "link[tip].c[2 of 2]@r = 2",
        "gazebo[arm].mu1 = 0.5",
    ];
    assert_eq!(listing(&parse("a.xacro", urdf)), expected);
}

#[test]
fn an_element_is_addressed_by_the_text_that_names_it_and_by_its_legacy_address() {
    let text = r#"<system><property value="0.4">fcs/kp</property><property value="0.5">fcs/kd</property>
        <pid><name>Heading hold</name><Kp>2.0</Kp></pid><pid><name>Roll</name><Kp>3.0</Kp></pid>
        <Define Name="TRIM" Value="0.1"/><dict><key>rate</key><real>9.0</real></dict></system>"#;
    let document = parse("a.xml", text);
    let expected = [
        "fcs/kp = 0.4",
        "fcs/kd = 0.5",
        "pid[Heading hold].Kp = 2.0",
        "pid[Roll].Kp = 3.0",
        "TRIM = 0.1",
        "real[rate] = 9.0",
    ];
    assert_eq!(listing(&document), expected);
    let legacy = document.find("pid[2 of 2].Kp").unwrap();
    assert_eq!(document.with_values(&[(legacy, Value::Real(3.5))]).unwrap(), text.replace("3.0", "3.5"));
    for (pattern, expected) in
        [("pid*.Kp", ["pid[1 of 2].Kp", "pid[2 of 2].Kp"]), ("fcs/*", ["fcs/kp", "fcs/kd"])]
    {
        let covered = document.list_covered_values(pattern).unwrap();
        assert_eq!(covered.iter().map(|place| &place.at).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_launch_file_keeps_the_types_that_ros_gives_it() {
    let launch = r#"<launch><node name="n" args="0 0.1 map odom"><param name="a" value="1"/><param name="b" value="1" type="double"/>
        <param name="c" value="1" type="str"/><rosparam>
          d: [0.5]
        </rosparam><rosparam param="e">[2, 3]</rosparam></node></launch>"#;
    let document = parse("a.launch", launch);
    let expected = [
        "node[n]@args[0] = 0",
        "node[n]@args[1] = 0.1",
        "node[n].a = 1",
        "node[n].b = 1.0",
        "node[n].rosparam.d[0] = 0.5",
        "rosparam[e][0] = 2",
        "rosparam[e][1] = 3",
    ];
    assert_eq!(listing(&document), expected);
    assert_eq!((document.places()[2].typing, document.places()[4].line), (Typing::Spelled, 3));
}

#[test]
fn meshes_headers_and_includes_come_along() {
    let model =
        r#"<mujoco><compiler meshdir="assets"/><include file="legs.xml"/><mesh file="foot.stl"/></mujoco>"#;
    let beside = ["legs.xml", "assets/foot.stl", "pins.h", "lib/maths.py", "macros.cfg", "more/fan.cfg"];
    let tuned = [
        ("a.xml", model),
        ("a.c", "#include \"pins.h\"\n"),
        ("a.py", "from lib.maths import f"),
        ("a.cfg", "[include macros.cfg]\n[include more/*.cfg]"),
    ];
    let folder = folder_with(&[&tuned[..], &beside.map(|name| (name, ""))].concat());
    let (set, out) =
        (FileSet::load(folder.path(), tuned.map(|(name, _)| name)).unwrap(), folder.path().join("out"));
    set.tuned(&[]).unwrap().write_copies(&out).unwrap();
    assert!(beside.iter().all(|name| out.join(name).is_file()));
}
