//! ROS 2 parameter files: only the values that nodes really get are offered.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::{folder_with, listing, parse};

/// Prints, for each file, the numbers that the nodes `n`, `m` and `other` get from it, and two in a namespace.
const READ_WITH_RCL: &str = "
import json, sys, rclpy
rclpy.init()
def numbers(namespace, name, file):
    node = rclpy.create_node(name, namespace=namespace, cli_args=['--ros-args', '--params-file', file], enable_rosout=False,
        start_parameter_services=False, automatically_declare_parameters_from_overrides=True)
    values = [p.value for key, p in node.get_parameters_by_prefix('').items() if key in ('v', 'a.b')]
    node.destroy_node()
    return [int(value) for value in values]
nodes = [('', 'n'), ('', 'm'), ('', 'other'), ('far', 'n'), ('far', 'other')]
print(json.dumps([[numbers(*node, file) for node in nodes] for file in sys.argv[1:]]))
";

#[test]
fn repeated_blocks_merge_and_the_later_value_wins() {
    let text = "/**:\n  a:\n    ros__parameters: {v: 1, f: y, h: 0X10}\n/**:\n  b:\n    ros__parameters: {w.x: 2, w: {x: 3}}\n\
        ---\n/**/a:\n  ros__parameters: {v: 4}";
    let document = parse("a.yaml", text);
    let expected = [
        "/**.a.ros__parameters.f = true",
        "/**.a.ros__parameters.h = 16",
        "/**.b.ros__parameters.w.x = 3",
        "(document 2)./**/a.ros__parameters.v = 4",
    ];
    assert_eq!(listing(&document), expected);
    assert!(
        document.find("/**.a.ros__parameters.v").unwrap_err().to_string().contains("line 9 overrides it")
    );
}

#[test]
fn a_list_that_ros_refuses_is_named() {
    let document = parse("a.yaml", "n:\n  ros__parameters:\n    v: [0.5, 0]\n");
    assert!(
        document.places().is_empty() && document.warnings()[0].message.contains("mixes integers and reals")
    );
}

/// Blocks for various nodes, in which every number is another.
fn file() -> impl Strategy<Value = String> {
    let setting = prop::sample::select(&["v: #", "v: #", "v: #.5", "a.b: #", "a: {b: #}"][..]);
    let name = prop::sample::select(&["n", "/n", "m", "/**", "/**", "/*", "/**/n", "---\nn"][..]);
    prop::collection::vec((name, prop::collection::vec(setting, 1..4)), 2..6).prop_map(|blocks| {
        let block = |(name, settings): &(&str, Vec<&str>)| {
            format!("{name}:\n  ros__parameters:\n    {}\n", settings.join("\n    "))
        };
        let text: String = blocks.iter().map(block).collect();
        text.split_inclusive('#')
            .enumerate()
            .map(|(index, piece)| piece.replace('#', &index.to_string()))
            .collect()
    })
}

#[test]
fn what_is_offered_is_what_rcl_hands_to_nodes() {
    let python = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.venv-ros/bin/python");
    if !python.exists() {
        return eprintln!("skipped: there is no ROS 2 at {}", python.display());
    }
    let mut runner = TestRunner::deterministic();
    let files: Vec<_> = (0..24)
        .map(|index| (format!("{index}.yaml"), file().new_tree(&mut runner).unwrap().current()))
        .collect();
    let folder = folder_with(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    let mut command = Command::new(python);
    command.args(["-c", READ_WITH_RCL]).args(files.iter().map(|(name, _)| name)).current_dir(folder.path());
    let output = command
        .envs([("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"), ("ROS_DOMAIN_ID", "78")])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let got: Vec<[BTreeSet<i64>; 5]> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(got.len(), files.len());
    for ((name, text), got_by_node) in files.iter().zip(got) {
        let offered: BTreeSet<i64> =
            parse(name, text).places().iter().map(|place| place.value.number() as i64).collect();
        let is_named = |spellings: &[&str]| text.lines().any(|line| spellings.contains(&line));
        assert!(!is_named(&["n:", "/n:"]) || got_by_node[0].is_subset(&offered), "{text}");
        assert!(!is_named(&["m:"]) || got_by_node[1].is_subset(&offered), "{text}");
        assert!(offered.is_subset(&got_by_node.into_iter().flatten().collect()), "{text}");
    }
}
