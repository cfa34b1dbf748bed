//! Trials that report their behaviors. BehaviorTree.CPP 4.11.2 wrote the logs in `fixtures` from `mission.xml`, and
//! `examples/fetch/door.btlog`.

use serde_json::{Value, json};

use crate::support::{Lab, repository};

fn copy_directory(directory: &str) -> Lab {
    let lab = Lab::empty();
    lab.shell(&format!("cp '{}'/* .", repository().join(directory).display())).ok();
    lab
}

fn list_statuses(trial: &Value) -> Vec<String> {
    let statuses = trial["behaviors"].as_object().unwrap().iter();
    let mut statuses: Vec<_> =
        statuses.map(|(name, status)| format!("{name}={}", status.as_str().unwrap())).collect();
    statuses.sort();
    statuses
}

#[test]
fn guide_takes_a_whole_tree_and_suspects_the_failing_node() {
    let lab = copy_directory("examples/fetch");
    let written = lab.run("init tree.xml --json").json();
    assert_eq!(written["parameters"].as_array().unwrap().len(), 32);
    lab.run("ask").ok();
    assert!(
        lab.run("tell 1 failure --trace door.btlog")
            .ok()
            .out
            .starts_with("Trial 1: failure in door_clear, request_door")
    );
    let best = lab.run("best --json").json();
    assert_eq!(best["behaviors"]["door_clear"]["failures"], 1);
    assert_eq!(best["behaviors"]["grasp"]["runs"], 0);
    let suspects: Vec<_> = best["suspects"]
        .as_array()
        .unwrap()
        .iter()
        .map(|suspect| suspect["parameter"].as_str().unwrap())
        .collect();
    assert!(
        ["min_width", "scan_time", "wait_time"].iter().all(|name| suspects[..3].contains(name)),
        "{suspects:?}"
    );
    let (start, next) = (&lab.history()[0]["parameters"], &lab.run("ask --json").json()["parameters"]);
    for name in best["behaviors"]["grasp"]["parameters"].as_array().unwrap() {
        assert_eq!(next[name.as_str().unwrap()], start[name.as_str().unwrap()]);
    }
    assert_ne!(next, start);
    lab.run("report").ok();
    let report = lab.read("report.html");
    assert!(report.contains("1 trial failed here") && report.contains("suspect: min_width"));
    let find_plot = |name: &str| report.find(&format!("Success by {name}")).unwrap_or(usize::MAX);
    assert!(find_plot("wait_time") < find_plot("Undock_speed"));
    lab.run("tell 2 failure --failed-in door_claer").fails(2, "door_clear");
    lab.run("tell 2 success --failed-in grasp").fails(2, "is a success");
    lab.run("tell 2 failure --failed-in grasp").ok();
    assert!(
        lab.run("best")
            .ok()
            .out
            .contains("Trials failed, latest first, in grasp (1 trial), door_clear (1 trial)")
    );
}

#[test]
fn each_logger_of_behaviortree_cpp_gives_the_last_statuses() {
    let common = "Fallback=success Rest=running deadline=failure door_clear=success mission=failure";
    let by_uid = ["Sleep::10=running", "Sleep::2=success"];
    for (log, sleeps) in [("btlog", &by_uid[..]), ("btdb", &by_uid), ("log", &["Sleep=running"])] {
        let lab = copy_directory("crates/cli/tests/fixtures");
        lab.run("init mission.xml").ok();
        lab.run("ask").ok();
        let trial = lab.run(&format!("tell 1 failure --trace mission.{log} --json")).json();
        let mut expected: Vec<&str> =
            common.split(' ').chain(["front door=success", "is closed=failure"]).collect();
        expected.extend(sleeps);
        expected.sort_unstable();
        assert_eq!(list_statuses(&trial), expected, "{log}");
        let behaviors = &lab.run("best --json").json()["behaviors"];
        assert_eq!(
            ["Sleep::2", "Sleep::10", "is closed"].map(|name| &behaviors[name]["failures"]),
            [0, 1, 0],
            "{log}"
        );
    }
}

#[test]
fn truncated_log_is_refused_or_read_up_to_its_end() {
    let lab = copy_directory("examples/fetch");
    lab.shell("retrim init tree.xml; retrim ask; head -c 100 door.btlog > header.btlog; head -c -40 door.btlog > tail.btlog").ok();
    lab.run("tell 1 failure --trace header.btlog").fails(2, "ends within its header");
    lab.run("tell 1 failure --trace robot.cpp").fails(2, "no behavior tree's log");
    assert_eq!(lab.run("tell 1 failure --trace tail.btlog --json").json()["behaviors"]["mission"], "running");
}

#[test]
fn command_reports_behaviors_in_its_line_or_by_printing_its_log() {
    let study = "budget = 1\n[robot]\ncommand = ['sh', 'trial.sh']\ntime_limit = 20\nunattended = true\n\
        [parameters.gap]\nstart = 0.5\nrange = [0.0, 1.0]\nused_by = ['door_clear', 'aproach']";
    let line = r#"echo 'RETRIM {"outcome": "crash", "behaviors": {"approach": "SUCCESS", "wait": "skipped", "door_clear": "crash"}}'"#;
    let log = "echo '[1.000]: approach  IDLE -> SUCCESS'; echo '[1.100]: door_clear  IDLE -> FAILURE'; echo RETRIM crash";
    for script in [line, log] {
        let lab = Lab::new(study);
        lab.write("trial.sh", script);
        let ran = lab.run("run").ok();
        assert!(ran.err.contains("crash in door_clear  (the start)"), "{}", ran.err);
        assert!(ran.out.contains("No trial has reported the behavior `aproach`"), "{}", ran.out);
        lab.run("tell 1 failure --amend").ok();
        assert_eq!(lab.history()[0]["behaviors"], json!({ "approach": "success", "door_clear": "failure" }));
    }
}

#[test]
fn blackboard_value_belongs_to_the_nodes_that_read_it() {
    let lab = Lab::empty();
    let tree = r#"<root BTCPP_format="4"><BehaviorTree ID="Main"><Sequence>
        <Script code="grip_force := 4.5; is_near := range &lt;= 0.35"/>
        <Approach name="approach"/>
        <Grasp name="grasp" force="{grip_force}"/>
        </Sequence></BehaviorTree></root>"#;
    lab.write("tree.xml", tree);
    lab.shell("retrim init tree.xml; retrim ask; retrim tell 1 failure --failed-in grasp").ok();
    let behaviors = &lab.run("best --json").json()["behaviors"];
    assert_eq!(behaviors["grasp"]["parameters"], json!(["grip_force"]));
    assert_eq!(behaviors["Script"]["parameters"].as_array().unwrap().len(), 1);
}

#[test]
fn init_proposes_used_by_from_matching_names() {
    let lab = copy_directory("examples/nav2");
    lab.write("extra.yaml", "back_up:\n  gain: 0.4\nlights:\n  level: 0.3\n");
    let written = lab
        .run(
            "init nav2_params.yaml extra.yaml tree.xml --tune vx_max --tune back_up.gain --tune level --json",
        )
        .json();
    let readers: Vec<&Value> =
        written["parameters"].as_array().unwrap().iter().map(|parameter| &parameter["used_by"]).collect();
    assert_eq!(readers, [&json!(["FollowPath"]), &json!(["BackUp"]), &json!([])]);
    assert!(lab.read("retrim.toml").contains("used_by = [\"FollowPath\"]"));
}

#[test]
fn behaviors_from_a_log_survive_an_undo() {
    for measurement in ["", "[measurements.gap]\nfrom = 'gap'\ntake = 'max'\n"] {
        let lab = copy_directory("examples/fetch");
        lab.run("init tree.xml").ok();
        lab.write("retrim.toml", &(lab.read("retrim.toml") + measurement));
        lab.run("ask").ok();
        let expected = lab.run("tell 1 failure --trace door.btlog --json").json()["behaviors"].clone();
        assert_eq!(expected["door_clear"], "failure");
        lab.run("undo 1").ok();
        assert_eq!(lab.run("tell 1 timeout --json").json()["behaviors"], expected);
        lab.run("undo 1").ok();
        let trial = lab.run("tell 1 failure --failed-in grasp --json").json();
        assert_eq!(list_statuses(&trial), ["grasp=failure"]);
        lab.run("undo 1").ok();
        assert_eq!(lab.run("tell 1 failure --json").json()["behaviors"], json!({}));
    }
}

#[test]
fn correction_clears_the_failed_behavior() {
    let lab = copy_directory("examples/fetch");
    lab.shell("retrim init tree.xml; retrim ask; retrim tell 1 failure --failed-in 'Pass Door'").ok();
    for correction in ["failure --failed-in=", "success"] {
        assert_eq!(list_statuses(&lab.history()[0]), ["pass_door=failure"]);
        assert_eq!(lab.run(&format!("tell 1 {correction} --amend --json")).json()["behaviors"], json!({}));
        lab.run("undo 1").ok();
    }
}

#[test]
fn behavior_that_the_tree_lacks_is_refused_or_warned_of() {
    let lab = copy_directory("examples/fetch");
    lab.shell("retrim init tree.xml; retrim ask").ok();
    lab.run("tell 1 failure --failed-in elevator").fails(2, "unknown behavior");
    lab.write("other.log", "[1.000]: elevator  IDLE -> FAILURE\n");
    let told = lab.run("tell 1 failure --trace other.log").ok();
    assert!(told.err.contains("`elevator` is not in the study's tree"), "{}", told.err);
}

fn create_script_study(behavior_names: &[&str], failed_in: &str) -> Lab {
    let tables = behavior_names.iter().enumerate().map(|(index, name)| {
        format!("[parameters.value_{index}]\nstart = 0.5\nrange = [0.0, 1.0]\nused_by = ['{name}']\n")
    });
    let lab = Lab::new(&tables.collect::<String>());
    lab.shell(&format!("retrim ask; retrim tell 1 failure --failed-in '{failed_in}'")).ok();
    lab
}

#[test]
fn names_match_across_case_and_separators_and_a_misspelling_is_named() {
    let names = ["DoorClear", "door_clear", "door_claer", "turn 90", "turn -90"];
    let lab = create_script_study(&names[..3], "Door Clear");
    assert_eq!(
        lab.run("best --json").json()["behaviors"]["DoorClear"]["parameters"],
        json!(["value_0", "value_1"])
    );
    assert!(lab.run("best").ok().out.contains("No trial has reported the behavior `door_claer`"));
    let lab = create_script_study(&names[3..], "Turn_90");
    assert_eq!(lab.run("best --json").json()["behaviors"]["turn 90"]["parameters"], json!(["value_0"]));
    assert!(!lab.run("best").ok().out.contains("misspelling"));
    let lab = create_script_study(&["Drive", "Dock"], "Drive::7");
    assert_eq!(lab.run("best --json").json()["behaviors"]["Drive"]["failures"], 1);
    let lab = create_script_study(&["drive_leg_a", "drive_leg_b"], "drive_leg_a");
    assert!(!lab.run("best").ok().out.contains("misspelling"));
}

#[test]
fn init_leaves_out_a_count_that_means_unlimited() {
    let lab = Lab::empty();
    let tree = r#"<root BTCPP_format="4"><BehaviorTree ID="Main">
        <RecoveryNode number_of_retries="999999999"><Drive speed="0.4"/><Wait wait_duration="2.0"/></RecoveryNode>
        </BehaviorTree></root>"#;
    lab.write("tree.xml", tree);
    assert_eq!(lab.run("init tree.xml --json").json()["parameters"].as_array().unwrap().len(), 2);
}
