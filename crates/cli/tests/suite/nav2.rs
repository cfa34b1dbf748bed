//! The Nav2 guide's study and script. `ssh` and `ros2` are stand-ins, and Nav2 is not run.
#![cfg(target_os = "linux")]

use crate::ros::graph::Graph;
use crate::support::{Lab, repository};

/// The robot is a folder here, and its login shell is talkative.
const SSH: &str = r#"#!/bin/sh
while [ "$1" != robot ]; do shift; done; shift
echo "Welcome to the robot"
cd "$LAB/robot" && exec sh -c "$*"
"#;

/// A launch whose node leaves its process group, and outlives it.
const ROS2: &str = r#"#!/bin/sh
grep -q broken "${4#params_file:=}" && exit 1
setsid sleep 600 & echo $! $$ > "$LAB/launched"
echo "[lifecycle_manager]: Managed nodes are active"
exec sleep 600
"#;

/// A copy of the example, with the stand-ins, and the line that puts those first.
fn example(study: &str) -> (Lab, &'static str) {
    let lab = Lab::new(&study.replace("/opt/ros/jazzy/setup.bash", "setup.bash"));
    lab.write("ssh", SSH);
    lab.write("ros2", ROS2);
    lab.shell(&format!(
        "cp '{}'/* .; mkdir robot bin; chmod +x ssh ros2; mv ssh ros2 bin; touch robot/setup.bash
         sed -i 's|/opt/ros/jazzy/|./|' restart.sh",
        repository().join("examples/nav2").display()
    ))
    .ok();
    (lab, "export LAB=$PWD PATH=$PWD/bin:$PATH")
}

#[test]
fn the_guides_study_reaches_each_node_and_sends_its_tree_through_ssh() {
    let Some(mut graph) = Graph::new() else { return };
    let file = repository().join("examples/nav2/nav2_params.yaml").display().to_string();
    graph.start("crates/ros/tests/nav2.py", &["--params-file", &file]);
    let guide = std::fs::read_to_string(repository().join("docs/nav2.md")).unwrap();
    let study = guide.split("```toml\n").nth(1).unwrap().split("[measurements").next().unwrap();
    // Nav2's own types are not to be had here.
    let study = study.replace("action =", "service =").replace("behavior_tree", "string_value");
    // The restart script has its own test.
    let study = study.replace("\nsetup =", "\n# setup =").replace("\nrestore =", "\n# restore =");
    let (lab, stand_ins) = example(&study.replace("goal.pose", "# goal.pose"));
    lab.write("robot/setup.bash", &format!("PATH='{}':$PATH", graph.folder.path().display()));
    let ask = "retrim ask --set vx_max=0.55 --set inflation_radius=0.4 --set backup_dist=0.25";
    let ran = lab.shell(&format!("{stand_ins}; {ask}; echo | retrim run --again --budget 1")).ok();
    assert_eq!(
        (graph.said().as_str(), lab.outcomes().as_str()),
        ("up; 0.55 0.55 -0.55 0.4 0.4 0.25", "success")
    );
    assert!(ran.err.contains("given its start again"));
    assert_eq!(lab.history()[0]["behaviors"], serde_json::json!({ "BackUp": "success" }));
}

#[test]
fn the_restart_script_ends_all_of_the_last_launch_and_fails_if_the_next_does() {
    let (lab, stand_ins) = example("");
    let restart = |files: &str| {
        lab.shell(&format!("{stand_ins}; mkdir {files}; echo {files} > {files}/nav2_params.yaml; RETRIM_FILES={files} bash restart.sh"))
    };
    restart("first").ok();
    lab.write("earlier", &lab.read("launched"));
    restart("second").ok();
    assert!(!lab.any_alive("earlier") && lab.any_alive("launched"));
    restart("broken").fails(1, "Nav2 did not start");
    assert!(!lab.any_alive("launched"));
}
