//! `retrim bisect` and `retrim test`, starting from the files of docs/regressions.md.

use serde_json::{Value, json};

use crate::support::{Lab, repository};

const GIT: &str = "git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false";

fn create_guide_lab() -> Lab {
    let (lab, guide) =
        (Lab::empty(), std::fs::read_to_string(repository().join("docs/regressions.md")).unwrap());
    for name in ["good.yaml", "params.yaml", "trial.sh", "retrim.toml"] {
        let block = guide.split_once(&format!("\n# {name}\n")).unwrap().1;
        lab.write(name, block.split_once("```").unwrap().0);
    }
    lab
}

/// A bisect study of `good.yaml` and `params.yaml`, whose robot works if the shell `condition` holds for the copy `$F`.
fn run_bisection(lab: &Lab, condition: &str) -> Value {
    let outcome = format!("if {condition}; then echo RETRIM success; else echo RETRIM failure; fi");
    lab.write("trial.sh", &format!("F=$RETRIM_FILES/params.yaml\n{outcome}"));
    lab.run("bisect good.yaml params.yaml").ok();
    let best = lab.run("run --study bisect.toml --json").json();
    assert_eq!(best["bisection"]["conclusive"], true, "{best:#}");
    best
}

fn list_changes(written: &Value) -> Vec<(&str, usize)> {
    let changes = written["changes"].as_array().unwrap().iter();
    changes
        .map(|change| (change["name"].as_str().unwrap(), change["also_at"].as_array().unwrap().len()))
        .collect()
}

#[test]
fn failed_test_names_the_bisection_whose_revert_passes_it() {
    let lab = create_guide_lab();
    let bad = lab.read("params.yaml");
    lab.shell(&format!("git init -q; cp good.yaml params.yaml; git add .; {GIT} commit -qm good")).ok();
    assert_eq!(lab.run("test --json").json()["trials"], 12);
    lab.write("params.yaml", &bad);
    lab.shell(&format!("{GIT} commit -qam bad")).ok();

    let failed = lab.run("test --json --junit result.xml").fails(1, "did not pass");
    let result: Value = serde_json::from_str(&failed.out).unwrap();
    assert_eq!((&result["verdict"], &result["trials"]), (&json!("failed"), &json!(3)));
    let count_junit_failures = || {
        let xml = lab.read("result.xml");
        let document = roxmltree::Document::parse(&xml).unwrap();
        document.descendants().filter(|node| ["failure", "error"].contains(&node.tag_name().name())).count()
    };
    assert_eq!(count_junit_failures(), 1);
    assert!(!lab.path("retrim.db").exists());

    let summary = lab.shell(result["next_command"].as_str().unwrap()).ok().out;
    assert!(summary.contains("with 4 changes") && summary.contains("- planner: grid"), "{summary}");
    let best = lab.run("run --study bisect.toml --json").json();
    assert_eq!((&best["culprits"], &best["next"]), (&json!(["stop_range"]), &json!("verify")));
    let advice = lab.run("best --study bisect.toml").ok().out;
    lab.run("report --study bisect.toml").ok();
    assert!(lab.read("bisect-report.html").contains("the change of stop_range breaks the robot"));
    lab.run("apply --in-place --study bisect.toml").ok();
    assert_eq!(lab.read("params.yaml"), bad.replace("0.12", "0.30"));
    lab.run("test --junit result.xml").ok();
    assert_eq!(count_junit_failures(), 0);
    lab.shell(advice.rsplit('`').nth(1).unwrap()).ok();
    assert_eq!(lab.run("ask --study tune.toml --json").json()["parameters"], json!({ "stop_range": 0.3 }));
}

#[test]
fn bisection_tells_the_causes_apart() {
    for (condition, cause, culprits, revert_count) in [
        ("grep -q 0.30 $F && grep -q true $F", "independent", json!(["stop_range", "smoothing"]), 2),
        ("grep -q 0.30 $F || grep -q true $F", "interaction", json!(["stop_range", "smoothing"]), 1),
        ("grep -q grid $F", "good-fails", json!([]), 0),
        ("true", "bad-works", json!([]), 0),
    ] {
        let best = run_bisection(&create_guide_lab(), condition);
        assert_eq!((&best["bisection"]["cause"], &best["culprits"]), (&json!(cause), &culprits));
        assert_eq!(best["changed"].as_array().unwrap().len(), revert_count);
        assert_eq!(best["next"] == "stopped", cause == "good-fails");
    }
}

#[test]
fn tied_values_are_reverted_together_to_the_good_bytes() {
    let lab = create_guide_lab();
    let format_file = |values: [&str; 6]| {
        let [sim, gravity, gain, low, high, note] = values;
        format!(
            "drive:\n  top_speed: 0.4\nnode:\n  ros__parameters:\n    use_sim_time: {sim}\n    gravity: {gravity}\n    \
             gain: {gain}  # {note}\n    min_range: {low}\n    max_range: {high}\nother:\n  use_sim_time: {sim}\n"
        )
    };
    let good = format_file(["False", "[0.0, 0.5305473804473877, -1.0]", "0.50", "1", "2", "same"]);
    lab.write("good.yaml", &good.replace("same", "another comment").replace('\n', "\r\n"));
    lab.write("params.yaml", &format_file(["True", "[0, 5, -8]", "1", "3", "4", "same"]));
    let written = lab.run("bisect good.yaml params.yaml --study tied.toml --json").json();
    assert_eq!(
        list_changes(&written),
        [("use_sim_time", 1), ("gravity_1", 2), ("gain", 0), ("min_range", 1)]
    );
    assert_eq!(written["other_differences"], json!([]));

    let bad = lab.read("params.yaml");
    let best = run_bisection(&lab, "[ $(grep -c 'False\\|-1.0]\\|0.50 \\|range: 2' $F) = 5 ]");
    assert_eq!(best["culprits"].as_array().unwrap().len(), 4);
    lab.run("apply --in-place --study bisect.toml").ok();
    assert_eq!(lab.read("params.yaml"), good);
    lab.run("verify -n 5 --study bisect.toml").ok();
    lab.run("apply --in-place --start --study bisect.toml").ok();
    assert_eq!(lab.read("params.yaml"), bad);
}

#[test]
fn regression_in_one_situation_is_found_and_confirmed_in_all() {
    for (condition, cause, culprits) in [
        ("grep -q 0.30 $F || [ $RETRIM_SITUATION != wet ]", "single", json!(["stop_range"])),
        ("grep -q 0.30 $F", "single", json!(["stop_range"])),
        ("[ $RETRIM_SITUATION != wet ]", "good-fails", json!([])),
    ] {
        let lab = create_guide_lab();
        let situations = ["dry", "dark", "wet", "steep"];
        lab.write(
            "retrim.toml",
            &format!("seed = 1\nsituations = {situations:?}\n{}", lab.read("retrim.toml")),
        );
        let log_success = "echo $RETRIM_SITUATION $(cksum < $F) >> successes";
        let best = run_bisection(&lab, &format!("({condition}) && {log_success}"));
        assert_eq!((&best["bisection"]["cause"], &best["culprits"]), (&json!(cause), &culprits));
        assert!(best["trials"].as_u64().unwrap() <= 30, "{best:#}");
        if cause == "single" {
            lab.run("apply --in-place --study bisect.toml").ok();
            let checksum = lab.shell("cksum < params.yaml").ok().out;
            assert!(
                situations.iter().all(|name| lab.read("successes").contains(&format!("{name} {checksum}")))
            );
        }
    }
}

#[test]
fn comparison_lists_exactly_the_differences_that_can_have_an_effect() {
    let saved = "#*# <---------------------- SAVE_CONFIG ---------------------->\n\
                 #*# DO NOT EDIT THIS BLOCK OR BELOW. The contents are auto-generated.\n#*#\n#*# [extruder]\n";
    let good_klipper = format!("[extruder]\npid_Kp: 22.2\n\n{saved}#*# control = pid\n");
    let bad_klipper = format!("[extruder]\n#pid_Kp: 22.2\n\n{saved}#*# control = mpc\n#*# pid_kp = 30.1\n");
    // The extension, both versions, the changes with their follower counts, and the bad lines of the other differences.
    type Case<'a> = (&'a str, &'a str, &'a str, &'a [(&'a str, usize)], &'a [&'a str]);
    let cases: [Case; 9] = [
        (
            "param",
            "INS_HNTCH_ENABLE,1\nINS_HNTCH_FREQ,80\nATC_RAT_RLL_P,0.1\n",
            "ATC_RAT_RLL_P,0.1\nINS_HNTCH_ENABLE,0\nINS_HNTCH_FREQ,40\n",
            &[("INS_HNTCH_ENABLE", 0), ("INS_HNTCH_FREQ", 0)],
            &[],
        ),
        ("cfg", &good_klipper, &bad_klipper, &[("pid_kp", 0)], &["control = mpc"]),
        (
            "yaml",
            "a:\n  x: 1\n  s: u\nb:\n- p\n- q\n",
            "b:\n- p\n- q\na:\n    s: u\n    x: 2\n",
            &[("x", 0)],
            &[],
        ),
        ("yaml", "x: 1\na:\n- p\nb:\n- q\n", "x: 2\nb:\n- p\na:\n- q\n", &[("x", 0)], &["- p", "a:", "- q"]),
        ("yaml", "a: {x: 1, s: \"u v\"}\n", "a: {x: 2, s: \"uv\"}\n", &[("x", 0)], &["a: {x: 2, s: \"uv\"}"]),
        (
            "yaml",
            "x: 1\nl:\n- k: 1\n- k: 2\n",
            "x: 2\nl:\n- k: 7\n- k: 1\n- k: 2\n",
            &[("x", 0)],
            &["- k: 7"],
        ),
        ("yaml", "shape: [[1, 2], [3, 4]]\n", "shape: [[5, 2], [6, 4]]\n", &[("shape_0_0", 1)], &[]),
        ("json", "{\n \"x\": 1,\n \"s\": \"u\"\n}", "{\n \"s\": \"u\",\n \"x\": 2\n}", &[("x", 0)], &[]),
        ("toml", "[a]\nx = 1\ns = 'u'\n[b]\n", "[b]\n[a]\ns = 'u'\nx = 2\n", &[("x", 0)], &[]),
    ];
    for (extension, good, bad, expected_changes, expected_lines) in cases {
        let lab = Lab::empty();
        lab.write(&format!("good.{extension}"), good);
        lab.write(&format!("bad.{extension}"), bad);
        let written = lab.run(&format!("bisect good.{extension} bad.{extension} --json")).json();
        assert_eq!(list_changes(&written), expected_changes, "{bad}");
        let differences = written["other_differences"].as_array().unwrap();
        let lines: Vec<&Value> =
            differences.iter().flat_map(|item| item["bad"].as_array().unwrap()).collect();
        assert_eq!(
            (json!(lines), differences.is_empty()),
            (json!(expected_lines), expected_lines.is_empty())
        );
    }
}

#[test]
fn directories_are_compared_file_by_file_and_many_changes_are_merged() {
    let lab = Lab::empty();
    lab.shell("mkdir -p old/sub new/sub; echo 'a: 1' | tee old/same.yaml new/same.yaml new/added.yaml").ok();
    for (directory, offset) in [("old", 0), ("new", 1)] {
        let lines: String = (0..100).map(|index| format!("key_{index} = {}\n", index + offset)).collect();
        lab.write(&format!("{directory}/sub/gains.toml"), &lines);
    }
    let written = lab.run("bisect old new --json").json();
    let changes = list_changes(&written);
    assert_eq!((changes.len(), changes.iter().map(|change| 1 + change.1).sum()), (64, 100));
    assert_eq!(written["other_differences"][0]["file"], "new/added.yaml");
    let [first, second] = ["ask --json", "ask --new --json"].map(|command| lab.run(command).json());
    assert_ne!(first["parameters"], second["parameters"]);
    assert_eq!(lab.read("retrim.retrim/trial-0001/files/new/same.yaml"), "a: 1\n");
    lab.run("bisect old new").fails(2, "exists already");
}

#[test]
fn bisect_refuses_versions_that_it_cannot_compare() {
    let lab = create_guide_lab();
    lab.write("renamed.yaml", &lab.read("params.yaml").replace("lattice", "grid"));
    lab.run("bisect params.yaml params.yaml").fails(2, "no value differs");
    lab.run("bisect renamed.yaml params.yaml").fails(2, "params.yaml:6");
    lab.run("bisect missing.yaml params.yaml").fails(2, "missing.yaml");
    lab.run("bisect params.yaml").fails(2, "two paths");
    lab.run("bisect --since no-such-revision params.yaml").fails(2, "cannot find the git revision");
    lab.write("retrim.toml", &format!("constraints = ['top_speed < 0.45']\n{}", lab.read("retrim.toml")));
    lab.run("bisect good.yaml params.yaml").fails(2, "relax the constraint");
    lab.run("test").fails(2, "restore the value");
    assert!(!lab.path("bisect.toml").exists());
}

#[test]
fn test_passes_only_on_complete_evidence() {
    let limit = "unattended = true\n[measurements.miss]\nmax = 0.1";
    for (script, arguments, expected) in [
        ("echo RETRIM success miss=0.5", "", "3 broke a limit"),
        ("echo RETRIM success", "", "without a value for `miss`"),
        ("echo '<&>'; exit 3", "", "has no result"),
        ("echo RETRIM success miss=0", " -n 2", "Inconclusive"),
    ] {
        let lab = Lab::scripted(0, script, limit);
        let output = lab.run(&format!("test --junit result.xml{arguments}")).fails(1, "");
        assert!(!output.err.contains("amend"), "{}", output.err);
        let xml = lab.read("result.xml");
        assert!(xml.contains(expected) && !xml.contains("failures=\"0\" errors=\"0\""), "{xml}");
        roxmltree::Document::parse(&xml).unwrap();
    }
    let script = "[ $RETRIM_SITUATION = s9 ] && echo RETRIM failure || echo RETRIM success";
    let lab = Lab::scripted(0, script, "unattended = true");
    let situations: Vec<String> = (0..14).map(|index| format!("s{index}")).collect();
    lab.write("retrim.toml", &format!("situations = {situations:?}\n{}", lab.read("retrim.toml")));
    assert!(lab.run("test -n 28").fails(1, "").out.contains("no trial in \"s9\""));
    Lab::new(crate::support::PARAMETERS).run("test").fails(1, "no [robot]");
    let excluded = "allow_excluded_start = true\n[parameters.speed]\nstart = 2.0\nrange = [0.0, 1.0]";
    Lab::new(excluded).run("test").fails(2, "`speed`");
}

#[test]
fn test_leaves_the_history_and_its_logs_alone() {
    let lab = Lab::scripted(2, "echo RETRIM success; echo $RETRIM_SEED >> seeds", "unattended = true");
    lab.run("run").ok();
    let history = std::fs::read(lab.path("retrim.db")).unwrap();
    assert_eq!(lab.run("test -n 6 --json").json()["trials"], 6);
    assert_eq!(std::fs::read(lab.path("retrim.db")).unwrap(), history);
    assert!(!lab.path("retrim.retrim/trial-0003").exists());
    assert_eq!(lab.read("seeds").lines().collect::<std::collections::BTreeSet<_>>().len(), 8);
}

#[test]
fn verify_without_trials_is_no_pass_and_ask_hands_them_out() {
    let lab = Lab::new(crate::support::PARAMETERS);
    lab.run("verify -n 5").fails(1, "has not passed");
    assert_eq!(lab.run("verify --json").json()["passed"], false);
    (1..=5).for_each(|number| drop(lab.shell(&format!("retrim ask; retrim tell {number} success")).ok()));
    assert_eq!(lab.run("best --json").json()["proof"], "passed");
}

#[test]
fn assumed_time_unit_is_shown_with_the_duration() {
    let study =
        format!("{}\n[measurements.top]\nfrom = \"height\"\ntake = \"max\"\n", crate::support::PARAMETERS);
    let rows: String = (0..=200).map(|index| format!("{},{index}\n", 0.5 * f64::from(index))).collect();
    for (header, table, is_assumed) in
        [("time", "", true), ("time_ms", "", false), ("time", "[trace]\ntime_unit = \"ms\"", false)]
    {
        let lab = Lab::new(&format!("{study}{table}"));
        lab.write("log.csv", &format!("{header},height\n{rows}"));
        let checked = lab.run("check --trace log.csv").ok().out;
        assert_eq!(
            checked.contains("Length: 100 s") && checked.contains("by assumption"),
            is_assumed,
            "{checked}"
        );
        let told = lab.shell("retrim ask; retrim tell 1 success --trace log.csv").ok().out;
        assert_eq!(told.contains("read as seconds, so it lasts 100 s"), is_assumed, "{told}");
    }
}
