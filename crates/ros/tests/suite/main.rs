//! Trials on a real `rclpy` node that behaves, refuses, hangs, dies and restarts.
#![cfg(target_os = "linux")]

mod graph;
mod interference;
mod streams;

use std::time::Duration;

use graph::{Graph, Order, wait_until};
use retrim_ros::{Checked, Config, Ending, Report, Result, Robot, Shell, Trial};
use retrim_trace::{MeasurementSpec, Setpoint, Take};
use serde_json::{Value, json};

struct Arm {
    robot: Robot,
    wanted: Vec<MeasurementSpec>,
    limited: Vec<String>,
}

/// A robot whose action's goal is the word `order`, and that tunes these parameters of `arm`.
fn robot(graph: &Graph, keys: Value, start: &[(&str, Value)], wanted: &[MeasurementSpec]) -> Arm {
    let mut table =
        json!({ "action": "move", "goal": { "order": "{order}" }, "node": "arm", "python": graph.python() });
    let table = table.as_object_mut().unwrap();
    table.extend(keys.as_object().unwrap().clone());
    table.retain(|_, value| !value.is_null());
    let config = Config::read(table).unwrap();
    let start = start
        .iter()
        .map(|(name, value)| (config.target(None, name).unwrap().unwrap(), value.clone()))
        .collect();
    Arm {
        robot: Robot::new(config, graph.folder.path(), start),
        wanted: wanted.to_vec(),
        limited: Vec::new(),
    }
}

fn gain() -> [(&'static str, Value); 1] {
    [("gain", json!(1.0))]
}

impl Arm {
    fn trial(&self, order: Order, values: Value) -> Trial {
        let words = json!({ "order": order as u8 }).as_object().unwrap().clone();
        Trial {
            values: serde_json::from_value(values).unwrap(),
            words,
            wanted: self.wanted.clone(),
            captures: Vec::new(),
            limited: self.limited.clone(),
            ..Trial::default()
        }
    }

    fn check(&mut self) -> Result<Checked> {
        self.robot.check(&self.trial(Order::Succeed, json!([])))
    }

    fn start(&mut self, order: Order, values: Value, seconds: u64) -> Result<()> {
        self.robot.start(&self.trial(order, values), Duration::from_secs(seconds), &|| false)
    }

    fn run(&mut self, order: Order, values: Value) -> Result<Report> {
        let is_endless = matches!(order, Order::Linger | Order::IgnoreCancel | Order::Freeze);
        self.start(order, values, if is_endless { 1 } else { 40 })?;
        self.robot.finish(&|| false)
    }
}

#[track_caller]
fn fails<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[track_caller]
fn is_no_evidence(report: Result<Report>, words: &str) {
    let report = report.unwrap();
    assert!(
        report.ending == Ending::NoEvidence && report.note.as_ref().unwrap().contains(words),
        "{report:?}"
    );
}

#[test]
fn a_namespaced_node_is_set_run_measured_and_restored() {
    let Some(graph) = Graph::with_puppet(&["-r", "__ns:=/r1"]) else { return };
    let wanted = [
        MeasurementSpec::new("over", "twist.twist.angular.z", Take::Overshoot),
        MeasurementSpec {
            setpoint: Some(Setpoint::Signal("/r1/wanted".into())),
            ..MeasurementSpec::new("off", "twist.twist.angular.z", Take::Last)
        },
        MeasurementSpec::new("told", "result.sequence[1]", Take::Last),
        MeasurementSpec::new("left", "feedback.sequence[*]", Take::Min),
        MeasurementSpec::new("quiet", "silent", Take::Mean),
        MeasurementSpec {
            when: retrim_trace::Condition::parse_conjunction("wanted == 0.5 and twist.twist.angular.z < 6")
                .unwrap(),
            ..MeasurementSpec::new("capped", "twist.twist.angular.z", Take::MaxAbs)
        },
    ];
    let start = [("gain", json!(1.0)), ("pid.limits[2]", json!(3)), ("on", json!(true))];
    let keys = json!({ "namespace": "r1", "crash_when": "bumper" });
    let mut arm = robot(&graph, keys, &start, &wanted);
    let checked = arm.check().unwrap();
    assert_eq!((checked.parameters[0].range, &checked.parameters[1].value), (Some([0.0, 10.0]), &json!(3.0)));
    assert_eq!(graph.said(), "up");

    let report = arm.run(Order::Succeed, json!([6.0, 4, false])).unwrap();
    assert_eq!((&report.ending, json!(report.took)), (&Ending::Success, json!([5.0, 4.0, false])));
    assert_eq!(
        ["over", "off", "told", "left", "capped"].map(|name| report.reduced.value(name)),
        [0.5, 4.5, 13.0, 2.0, 5.0].map(Some)
    );
    assert!(matches!(&report.reduced.errors[..], [only] if only.to_string().contains("`silent` was silent")));
    let values = json!([2.0, 4, false]);
    for (order, ending) in
        [(Order::Abort, Ending::Failure), (Order::Bump, Ending::Crash), (Order::Linger, Ending::Timeout)]
    {
        assert_eq!(arm.run(order, values.clone()).unwrap().ending, ending);
        arm.robot.stop().unwrap();
    }
    arm.start(Order::Linger, values, 40).unwrap();
    let report = arm.robot.finish(&|| graph.said().ends_with("goal 3"));
    assert_eq!(report.unwrap().ending, Ending::Interrupted);
    assert!(arm.robot.restore().unwrap());
    drop(arm);
    assert_eq!(
        graph.said().replace("array('d', ", "").replace(')', ""),
        "up; set gain=5.0 pid.limits=[1.0, inf, 4.0] on=False; goal 0; set gain=2.0; goal 1; goal 4; cancelled; goal 3; \
         cancelled; goal 3; cancelled; set gain=1.0 pid.limits=[1.0, inf, 3.0] on=True"
    );
}

#[test]
fn a_refusal_comes_before_anything_moves() {
    let Some(graph) = Graph::with_puppet(&[]) else { return };
    let start = [("gain", json!(1.0)), ("serial", json!(7))];
    let mut arm = robot(&graph, json!({ "crash_when": ["fallen.data == true"] }), &start, &[]);
    fails(arm.run(Order::Succeed, json!([9.0, 7])), "/arm refused gain = 9.0: the motor would overheat");
    assert!(!arm.robot.restore().unwrap());
    fails(arm.run(Order::Succeed, json!([1.0, 7.5])), "`serial` of /arm takes an integer, not 7.5");
    fails(arm.run(Order::Reject, json!([2.0, 7])), "`/move` refused to take the goal");
    fails(arm.run(Order::Succeed, json!([2.0, 8])), "read-only");
    assert_eq!(graph.said(), "up; set gain=2.0");
    is_no_evidence(arm.run(Order::ForgetGain, json!([2.0, 7])), "`gain` of /arm holds 1.0, not 2.0");
    assert_eq!(arm.run(Order::Bump, json!([3.0, 7])).unwrap().ending, Ending::Crash);
    fails(arm.run(Order::Succeed, json!([3.0, 7])), "`fallen.data == true` holds already");
    // With no word from its owner, the bridge restores the original value.
    drop(arm);
    wait_until(|| graph.said().ends_with("goal 4; cancelled; set gain=1.0"));
}

#[test]
fn a_check_names_what_is_wrong() {
    let Some(graph) = Graph::with_puppet(&[]) else { return };
    let cases = [
        (
            json!({ "action": "mov", "patience": 3 }),
            "gain",
            "no action server `/mov` is running; there is only `/move`",
        ),
        (json!({}), "gian", "has no parameter `gian`; the nearest are `gain`"),
        (json!({ "goals": { "far": { "order": 1e12 } } }), "gain", "`goal.order` must be int32"),
        (json!({ "goal": { "ordre": 1 } }), "gain", "no field `goal.ordre`; there is only `order`"),
        (json!({ "crash_when": "twist.twist.z > 1" }), "gain", "no field `z`"),
        (json!({ "python": "false" }), "gain", "Source your ROS 2 setup file"),
    ];
    // Each case mostly waits for discovery, so they run concurrently.
    let found = std::thread::scope(|scope| {
        for (keys, parameter, words) in cases {
            let graph = &graph;
            scope.spawn(move || fails(robot(graph, keys, &[(parameter, json!(1.0))], &[]).check(), words));
        }
        retrim_ros::scan(&Shell { python: Some(graph.python()), ..Shell::default() }, "arm").unwrap()
    });
    let names: Vec<_> = found.iter().map(|declared| declared.parameter.as_str()).collect();
    assert_eq!(names, ["gain", "on", "pid.limits[0]", "pid.limits[1]", "pid.limits[2]", "serial"]);
    assert_eq!((found[5].read_only, graph.said().as_str()), (true, "up"));
}

#[test]
fn a_node_that_dies_and_restarts_is_no_evidence_and_is_set_again() {
    let Some(mut graph) = Graph::with_puppet(&[]) else { return };
    let mut arm = robot(&graph, json!({}), &gain(), &[]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| graph.said().ends_with("goal 5"));
            graph.start("crates/ros/tests/puppet.py", &[]);
        });
        is_no_evidence(arm.run(Order::Die, json!([2.0])), "must have restarted");
    });
    arm.robot.stop().unwrap();
    assert_eq!(arm.run(Order::Succeed, json!([2.0])).unwrap().ending, Ending::Success);
    assert!(graph.said().ends_with("up; set gain=2.0; goal 0"));
}

#[test]
fn a_goal_that_will_not_end_is_never_called_stopped() {
    let Some(graph) = Graph::with_puppet(&[]) else { return };
    let mut arm = robot(&graph, json!({ "patience": 3 }), &gain(), &[]);
    assert_eq!(arm.run(Order::IgnoreCancel, json!([1.0])).unwrap().ending, Ending::Timeout);
    fails(arm.robot.stop(), "may still be moving, since `/move` did not end its goal");
    fails(arm.run(Order::Succeed, json!([2.0])), "still executing an earlier goal");
    assert_eq!(graph.said(), "up; goal 7");
    graph.write_control_file("release", "");
    is_no_evidence(arm.run(Order::Freeze, json!([1.0])), "hung or died");
    fails(arm.robot.stop(), "may still be moving");
}

#[test]
fn a_service_or_a_person_can_run_the_trial() {
    let Some(graph) = Graph::with_puppet(&[]) else { return };
    let wanted = [
        MeasurementSpec::new("peak", "twist.twist.angular.z", Take::Max),
        MeasurementSpec::new("told", "result.float64_value", Take::Last),
    ];
    let keys =
        json!({ "action": null, "service": "load", "goal": { "float64_value": 4 }, "stop_service": "halt" });
    let mut arm = robot(&graph, keys, &gain(), &wanted);
    let report = arm.run(Order::Succeed, json!([2.0])).unwrap();
    assert_eq!(
        (report.ending, report.reduced.value("peak"), report.reduced.value("told")),
        (Ending::Success, Some(3.0), Some(8.0))
    );
    assert_eq!(graph.said(), "up; set gain=2.0; load 4.0 ; halt");

    let mut watcher = robot(&graph, json!({ "action": null, "goal": null }), &[], &wanted[..1]);
    watcher.start(Order::Succeed, json!([]), 40).unwrap();
    arm.run(Order::Succeed, json!([4.0])).unwrap();
    let report = watcher.robot.finish(&|| false).unwrap();
    assert_eq!((report.ending, report.reduced.value("peak")), (Ending::Told, Some(6.0)));
}
