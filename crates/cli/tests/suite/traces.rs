//! Recordings, through the command line.

use serde_json::json;

use crate::support::Lab;

const STUDY: &str = "[parameters.kp]\nstart = 1.0\nrange = [0.1, 10.0]\n\
    [trace]\ntime = 1\ntime_unit = 'ms'\nwhen = 'time < 3'\n\
    [measurements.settling]\nfrom = 2\nsetpoint = 1\ntake = 'settling_time'\nunit = 's'\ngoal = 'min'\n";
const SETTLED: &str = "0,0\n500,1.25\n1000,0.875\nmotor warm\n1500,1\n2000,1\n2500,1\n3000,7\n";
const UNSETTLED: &str = "0,0\n100,0.2\n200,0.5\n";

/// A study of one ArduPilot gain, which lives in a parameter file.
fn create_flight_lab() -> Lab {
    let lab = Lab::new(
        "[parameters.roll_p]\nfile = 'quad.param'\nat = 'ATC_RAT_RLL_P'\nrange = [0.08, 0.3]\n\
         [measurements.peak]\nfrom = 'RATE.R'\ntake = 'max'\ngoal = 'min'\n",
    );
    lab.write("quad.param", "ATC_RAT_RLL_P,0.15\nATC_RAT_RLL_I,0.1\n");
    for (name, gain, peak) in [("a.log", 0.15, 3), ("b.log", 0.2, 4)] {
        let formats = "FMT, 9, 31, PARM, QNf, TimeUS,Name,Value\nFMT, 10, 15, RATE, Qf, TimeUS,R\n";
        lab.write(
            name,
            &format!("{formats}PARM, 0, ATC_RAT_RLL_P, {gain}\nRATE, 0, 1\nRATE, 20000, {peak}\n"),
        );
    }
    lab
}

#[test]
fn tell_shows_values_and_warnings_and_refuses_a_repeated_recording() {
    let lab = Lab::new(STUDY);
    lab.write("run.csv", SETTLED);
    lab.run("ask").ok();
    let result = lab.run("tell 1 success --trace run.csv").ok();
    assert!(
        result.out.contains("settling = 1.5 s") && result.err.contains("skipped: 1, from line 4"),
        "{}",
        result.err
    );
    lab.run("tell 1 success --trace run.csv").ok();
    lab.run("ask --set kp=3").ok();
    lab.run("tell 2 success --trace run.csv").fails(2, "same bytes as that of trial 1");
    lab.write("retrim.toml", &STUDY.replace("[trace]\n", "[trace]\nallow_identical = true\n"));
    lab.run("tell 2 success --trace run.csv").ok();
}

#[test]
fn an_unsettled_trial_is_no_success_until_its_trace_is_replaced() {
    let lab = Lab::new(STUDY);
    for (number, content) in [(1, SETTLED), (2, UNSETTLED)] {
        lab.write("run.csv", content);
        lab.run("ask").ok();
        lab.run(&format!("tell {number} success --trace run.csv")).ok();
    }
    lab.run("tell 2 success --note windy --amend").ok();
    let trial = &lab.history()[1];
    assert_eq!((&trial["kind"], &trial["measurements"]["settling"]), (&json!("failure"), &json!(3.0)));
    lab.write("run.csv", "0,0\n500,1\n1000,1\n");
    lab.run("tell 2 success --trace run.csv --amend").ok();
    let trial = &lab.history()[1];
    assert_eq!((&trial["kind"], &trial["note"]), (&json!("success"), &json!("windy")));
}

#[test]
fn a_log_is_filed_only_under_the_values_that_it_records() {
    let lab = create_flight_lab();
    lab.run("ask --set roll_p=0.25").ok();
    lab.run("tell 1 success --trace b.log").fails(2, "--set roll_p=0.2");
    lab.run("tell 1 success --trace b.log --set roll_p=0.2").ok();
    assert_eq!(lab.history()[0]["parameters"], json!({ "roll_p": 0.2 }));
}

#[test]
fn recordings_are_imported_once_alone_or_from_a_table() {
    for table in ["", "trace\na.log\nb.log\n", "roll_p,outcome,log\n0.15,success,a.log\n0.2,success,b.log\n"]
    {
        let lab = create_flight_lab();
        lab.write("runs.csv", table);
        lab.run(if table.is_empty() { "history --import a.log b.log" } else { "history --import runs.csv" })
            .ok();
        assert_eq!(lab.run("history --import b.log --json").json()["known"], 1);
        let trials = lab
            .history()
            .into_iter()
            .map(|trial| json!([trial["parameters"]["roll_p"], trial["measurements"]["peak"]]));
        assert_eq!(trials.collect::<Vec<_>>(), [json!([0.15, 3.0]), json!([0.2, 4.0])]);
    }
    let lab = create_flight_lab();
    lab.write("runs.csv", "roll_p,trace\n0.1,a.log\n");
    lab.run("history --import runs.csv").fails(2, "records ATC_RAT_RLL_P = 0.15");
}

#[test]
fn scan_and_check_show_a_recording_and_store_nothing() {
    let lab = create_flight_lab();
    let signal = &lab.run("scan a.log --json").json()[1];
    assert_eq!(
        (&signal["from"], &signal["rate"], &signal["samples"]),
        (&json!("RATE.R"), &json!(50.0), &json!(2))
    );
    assert_eq!(lab.run("scan quad.param --json").json()[0]["at"], "ATC_RAT_RLL_P");
    let result = lab.run("check --trace b.log --json").json();
    assert_eq!(
        (&result["measurements"], &result["parameters"]),
        (&json!({ "peak": 4.0 }), &json!({ "roll_p": 0.2 }))
    );
    assert!(lab.read("trace-check.html").contains("<svg") && lab.history().is_empty());
    lab.write("other.csv", "time,rate\n0,1\n");
    lab.run("check --trace other.csv").fails(2, "no column `RATE.R`");
}

#[test]
fn trace_table_edit_stops_the_study_only_if_it_redefines_stored_values() {
    let study =
        format!("{STUDY}[measurements.peak]\nfrom = 2\ntake = 'max'\n").replace("when = 'time < 3'\n", "");
    let lab = Lab::new(&study);
    lab.write("run.csv", UNSETTLED);
    lab.run("ask").ok();
    lab.run("tell 1 success --trace run.csv").ok();
    for (old, new, message, affects_peak) in [
        ("'ms'", "'us'", "now has `trace.time_unit = \"us\"`", false),
        ("time = 1\ntime_unit = 'ms'", "period = 0.1", "now has `trace.period = 0.1`", false),
        ("[trace]", "[trace]\nwhen = 'time < 1'", "with no `trace.when`", true),
        ("take = 'max'", "take = 'max'\nwrap = 360", "with no `wrap`", true),
    ] {
        lab.write("retrim.toml", &study.replace(old, new));
        let result = lab.run("ask");
        assert!(result.code != Some(0) && result.err.contains(message), "{result:#?}");
        assert_eq!(result.err.contains("`peak`"), affects_peak, "{result:#?}");
    }
    lab.write("retrim.toml", &study.replace("[trace]", "[trace]\nallow_identical = true"));
    lab.run("ask").ok();
}

#[test]
fn init_with_a_recording_gives_new_gains_at_the_first_ask() {
    let (lab, mut recording) = (Lab::empty(), String::from("time,target,speed,voltage\n"));
    let (mut speed, mut integral) = (0.0, 0.0);
    for index in 0..150 {
        let target = f64::from(index >= 10);
        integral += 0.02 * 0.5 * (target - speed);
        let voltage = 0.4 * (target - speed) + integral;
        recording += &format!("{:.2},{target},{speed:.4},{voltage:.4}\n", 0.02 * f64::from(index));
        speed += 0.02 * (2.0 * voltage - speed) / 0.3;
    }
    lab.write("step.csv", &recording);
    lab.write("gains.yaml", "kp: 0.4\nki: 0.5\nwheel_radius: 0.05\n");
    let written = lab.run("init gains.yaml --trace step.csv --json").json();
    let expected = json!([{
        "name": "speed", "setpoint": "target", "feedback": "speed", "command": "voltage", "gains": {"p": "kp", "i": "ki"},
    }]);
    assert_eq!(written["trace"]["loops"], expected);
    assert_eq!(lab.outcomes(), "success");
    assert!(lab.run("ask --json").json()["parameters"]["kp"].as_f64().unwrap() > 0.4);
}
