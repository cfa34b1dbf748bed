//! Studies of users' own files.

use serde_json::json;

use crate::support::Lab;

const PARAMS: &str =
    "\u{feff}# ours\r\ndrive:\r\n  speed: 0.50  # m/s\r\n  reverse: -0.5\r\n  tries: 3\r\n  other: 7\r\n";
const SPEED: &str = "[parameters.speed]\nfile = \"p.yaml\"\nat = \"drive.speed\"\nrange = [0.1, 1.0]\n";
const REVERSE: &str = "also_at = [{ at = \"drive.reverse\", factor = -1.0 }]\n";

fn lab(rest: &str) -> Lab {
    let lab = Lab::new(&format!("seed = 1\n{SPEED}{rest}"));
    lab.write("p.yaml", PARAMS);
    lab
}

fn edit(lab: &Lab, name: &str, old: &str, new: &str) {
    assert!(lab.read(name).contains(old));
    lab.write(name, &lab.read(name).replace(old, new));
}

fn start(lab: &Lab) -> serde_json::Value {
    lab.run("apply --start --json").json()["parameters"]["speed"].clone()
}

/// A study with one success at 1.0.
fn flown(rest: &str) -> Lab {
    let lab = lab(rest);
    lab.shell("retrim ask --set speed=1; retrim tell 1 success").ok();
    lab
}

#[test]
fn scan_lists_values_and_goes_on_past_a_missing_include() {
    let lab = lab("");
    let tree = "<root BTCPP_format=\"4\"><include path=\"gone.xml\"/>\n<BehaviorTree><Go at=\"2\"/></BehaviorTree></root>";
    lab.write("t.xml", tree);
    let ran = lab.run("scan t.xml p.yaml --tune at,speed --json").fails(0, "gone.xml");
    let expected = json!([
        { "file": "t.xml", "at": "Go@at", "value": 2, "line": 2, "type": "integer" },
        { "file": "p.yaml", "at": "drive.speed", "value": 0.5, "line": 3, "type": "real" },
    ]);
    assert_eq!(ran.json(), expected);
    lab.write("pasted.yaml", "a:\u{a0}1\n\n# next\nb: \"2\"\n");
    lab.run("scan pasted.yaml").fails(2, "line 1 has a no-break");
    lab.write("quoted.yaml", "b: \"2\"\n");
    lab.run("scan quoted.yaml").fails(0, "a number in quotes is text");
    lab.run("scan p.yaml --tune sped_").fails(2, "drive.speed  (line 3)");
}

#[test]
fn init_writes_ranges_that_keep_the_sign_and_a_script_that_invents_no_outcome() {
    let lab = Lab::empty();
    lab.write("p.yaml", "a: {gain: -2.0, n: 1, share: 0.95, on: true}\nb: {gain: 0.00001, n: -8}\n");
    lab.shell("mkdir sub").ok();
    let written = lab.run("init p.yaml --tune * --tune on --study sub --json").json();
    let ranges: Vec<_> =
        written["parameters"].as_array().unwrap().iter().map(|p| json!([p["name"], p["range"]])).collect();
    let expected = json!([
        ["a_gain", [-10.0, -0.4]],
        ["a_n", [1, 3]],
        ["share", [0.24, 1.0]],
        ["on", null],
        ["b_gain", [2e-6, 5e-5]],
        ["b_n", [-24, -3]],
    ]);
    assert_eq!(json!(ranges), expected);
    lab.run_typing("run --study sub", "\nq\n").fails(0, "How did it end?");
    assert_eq!(lab.read("sub/retrim.retrim/trial-0001/files/p.yaml"), lab.read("p.yaml"));
    lab.run("init p.yaml --study sub").fails(2, "exists already");
}

#[test]
fn a_tree_is_copied_when_only_its_subtree_is_tuned() {
    let lab = Lab::empty();
    lab.write("main.xml", "<root><include path=\"sub.xml\"/></root>");
    lab.write("sub.xml", "<root><BehaviorTree><Go x=\"1.0\"/></BehaviorTree></root>");
    lab.shell("retrim init main.xml --tune x; retrim ask --set x=1.1").ok();
    assert_eq!(lab.read("retrim.retrim/trial-0001/files/main.xml"), lab.read("main.xml"));
    assert!(lab.read("retrim.retrim/trial-0001/files/sub.xml").contains("1.1"));
    lab.write("main.xml", "<root/>");
    lab.run("ask").fails(2, "+<root/>");
}

#[test]
fn each_trial_flies_its_own_copy_with_the_tied_places() {
    let robot = "[robot]\ncommand = [\"sh\", \"-c\", \"cp $RETRIM_FILES/p.yaml seen-$RETRIM_TRIAL; echo RETRIM failure\"]";
    let lab = lab(&format!("{REVERSE}{robot}\nunattended = true\n[tuner]\nmethod = \"random\""));
    lab.run("run --budget 3").ok();
    for trial in &lab.history()[1..] {
        let speed = &trial["parameters"]["speed"];
        let expected =
            PARAMS.replace("-0.5\r", &format!("-{speed}\r")).replace("0.50 ", &format!("{speed} "));
        assert_eq!(lab.read(&format!("seen-{}", trial["trial"])), expected);
    }
    assert_eq!(lab.read("p.yaml"), PARAMS);
}

#[test]
fn mistakes_in_places_are_refused_with_their_line_and_leave_no_history() {
    for (old, new, words) in [
        ("drive.speed", "drive.sped", "drive.speed  (line 3)"),
        ("p.yaml", "q.yaml", "line 3"),
        ("at = \"drive.speed\"", "", "needs an `at`"),
        ("-1.0", "1.0", "must agree at the start"),
        ("drive.reverse", "drive.speed", "tunes this value already"),
        ("range = [0.1", "start = 0.4\nrange = [0.1", "remove `start`"),
        ("[0.1, 1.0]", "[0.6, 1.0]", "outside its range"),
        (
            REVERSE,
            "[parameters.n]\nfile = \"p.yaml\"\nat = \"drive.tries\"\nrange = [0.5, 4]",
            "write 3.0 in that file",
        ),
        ("\"p.yaml\"", "“p.yaml”", "curly quotes"),
        ("[0.1,", "[.1,", "a digit on both sides"),
        ("range = [0.1, 1.0]", "min = 0.1", "`range = [low, high]`"),
        ("range =", "budget = 9\nrange =", "above the first [table]"),
        ("parameters.speed", "parameters.drive.speed", "[parameters.drive_speed]"),
    ] {
        let lab = lab(REVERSE);
        edit(&lab, "retrim.toml", old, new);
        lab.run("ask").fails(2, words);
        assert!(!lab.path("retrim.db").exists());
    }
}

#[test]
fn applying_in_place_disturbs_neither_the_history_nor_the_start() {
    let lab = flown(REVERSE);
    let tuned = PARAMS.replace("0.50 ", "1.0 ").replace("-0.5", "-1.0");
    assert!(lab.run("apply --trial 1 --out out").ok().out.contains("+  speed: 1.0  # m/s\r\n"));
    assert_eq!((lab.read("out/p.yaml"), lab.read("p.yaml")), (tuned.clone(), PARAMS.into()));
    lab.run("apply --trial 1 --out .").fails(2, "overwrite an original");
    lab.run("apply --trial 1 --in-place").ok();
    assert_eq!(lab.read("p.yaml"), tuned);
    assert_eq!((start(&lab), lab.outcomes()), (json!(0.5), "success".into()));
    lab.run("ask --set speed=0.25").ok();
    assert!(lab.read("retrim.retrim/trial-0002/files/p.yaml").contains("speed: 0.25 "));
    lab.run("apply --start --in-place").ok();
    assert_eq!(lab.read("p.yaml"), PARAMS);
    lab.run("apply --trial 1 --in-place").ok();
    // As after `git checkout`, and after copying a trial's file over the original.
    for text in [PARAMS, &lab.read("retrim.retrim/trial-0002/files/p.yaml").replace("\r\n", "\n")] {
        lab.write("p.yaml", text);
        lab.run("ask").ok();
    }
}

#[test]
fn the_start_follows_the_file_until_the_first_trial() {
    let lab = lab("");
    assert_eq!(start(&lab), 0.5);
    edit(&lab, "p.yaml", "0.50", "0.75");
    assert_eq!(lab.run("ask --json").json()["parameters"]["speed"], 0.75);
}

#[test]
fn an_edit_stops_new_trials_until_the_history_is_kept() {
    for (old, new) in [("other: 7", "other: 8"), ("speed: 0.50", "speed: 0.77")] {
        let lab = flown("");
        lab.run("ask").ok();
        edit(&lab, "p.yaml", old, new);
        for command in ["ask", "apply --in-place", "verify"] {
            lab.run(command).fails(2, &format!("+  {new}"));
        }
        lab.run("best").fails(0, "history --keep");
        lab.shell("retrim tell 2 crash; retrim history --keep; retrim ask").ok();
        assert_eq!((start(&lab), lab.outcomes()), (json!(0.5), "success crash pending".into()));
    }
}

#[test]
fn dropping_the_history_starts_afresh_from_the_file() {
    let lab = flown("");
    lab.shell("retrim verify -n 1 --json; retrim ask; retrim tell 2 success").ok();
    edit(&lab, "p.yaml", "0.50", "0.77");
    assert_eq!(lab.run("history --drop --json").json()["dropped"], 2);
    let best = lab.run("best --json").json();
    assert_eq!(
        [&best["trials"], &best["remaining"], &best["parameters"]["speed"]],
        [&json!(0), &json!(40), &json!(0.77)]
    );
    assert_eq!(lab.history()[0]["corrections"][0]["outcome"], "success");
    assert_eq!(lab.run("ask --json").json()["origin"], "tuner");
}

#[test]
fn a_result_is_recorded_even_if_the_file_is_gone() {
    let lab = lab("");
    lab.shell("retrim ask; rm p.yaml; retrim tell 1 crash").ok();
    assert_eq!(lab.outcomes(), "crash");
    lab.run("ask").fails(2, "cannot read p.yaml");
}

#[test]
fn an_edit_to_an_include_during_a_run_ends_it_before_the_next_trial() {
    let study =
        "[parameters.x]\nfile = \"t.xml\"\nat = \"Go@x\"\nrange = [0.0, 2.0]\n[robot]\nunattended = true
        command = [\"sh\", \"-c\", \"echo '<!-- new -->' >> sub.xml; echo RETRIM failure\"]";
    let lab = Lab::new(study);
    lab.write(
        "t.xml",
        "<root><include path=\"sub.xml\"/><BehaviorTree><Go x=\"1.0\"/></BehaviorTree></root>",
    );
    lab.write("sub.xml", "<root/>\n");
    lab.run("run").fails(2, "+<!-- new -->");
    assert_eq!(lab.outcomes(), "failure");
}

#[test]
fn a_private_file_has_private_copies() {
    let listed =
        lab("").shell("chmod 600 p.yaml; retrim ask >&2; ls -l retrim.retrim/trial-0001/files/p.yaml").ok();
    assert!(listed.out.starts_with("-rw-------"), "{}", listed.out);
}

#[test]
fn a_simulator_gets_tuned_copies_and_its_rehearsal_outlives_applying_in_place() {
    let lab = lab("[simulator]\ncommand = [\"sh\", \"sim.sh\", \"{speed}\"]\ntrials = 60");
    let script = "grep -q \"speed: $1\" $RETRIM_FILES/p.yaml || echo $1 >> missed; echo . >> flown
        case $1 in 0.[6-9]*) echo RETRIM success ;; *) echo RETRIM failure ;; esac";
    lab.write("sim.sh", script);
    lab.shell("retrim ask --set speed=0.75; retrim tell 1 success").ok();
    let flown = lab.read("flown");
    lab.shell("retrim apply --trial 1 --in-place; retrim ask").ok();
    assert!(!flown.is_empty());
    assert_eq!((lab.read("flown"), lab.read("missed")), (flown.clone(), String::new()));
    edit(&lab, "p.yaml", "other: 7", "other: 8");
    lab.run("ask").fails(2, "+  other: 8");
    assert_eq!(lab.read("flown"), flown);
}

#[test]
fn a_built_in_world_flies_the_tuned_tree() {
    let flights = |place: &str| {
        let lab = Lab::new(&format!(
            "seed = 3\nbudget = 12\n[parameters.cruise_rudder]\n{place}\nrange = [-0.2, 0.6]\n[tuner]\nmethod = \"random\"
             [robot]\nworld = \"delfly/env2\"\ntree = \"w.xml\"\nconstants = {{ yaw_gain = 3.0 }}"
        ));
        lab.write("w.xml", retrim_robots::worlds::WINDOW_TREE);
        lab.run("run").ok();
        lab.history().iter().map(|trial| trial["duration"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(
        flights("file = \"w.xml\"\nat = \"Script[name=cruise_rudder]@code:rudder\""),
        flights("start = 0.2")
    );
}

#[test]
fn applying_into_a_folder_replaces_only_what_this_study_wrote() {
    let lab = flown("");
    lab.shell(
        "retrim apply --trial 1 --out out; retrim apply --start --out out; mkdir other; cp p.yaml other",
    )
    .ok();
    lab.run("apply --trial 1 --out other").fails(2, "was changed since");
    lab.write("out/p.yaml", "mine: 1\n");
    lab.run("apply --trial 1 --out out").fails(2, "was changed since");
    assert_eq!([lab.read("other/p.yaml"), lab.read("out/p.yaml")], [PARAMS, "mine: 1\n"]);
}

#[test]
fn a_secret_in_a_private_file_reaches_neither_the_history_nor_the_report() {
    let lab = lab("");
    lab.write("p.yaml", "drive: {speed: 0.5, token: hunter2}\n");
    lab.shell("chmod 600 p.yaml; retrim ask --set speed=1; retrim tell 1 success; retrim apply --trial 1 --in-place; retrim ask; retrim report").ok();
    assert!(
        lab.read("report.html").contains("drive.speed")
            || lab.run("best --json").json()["changed"] == json!([])
    );
    edit(&lab, "p.yaml", "hunter2", "hunter3");
    assert!(!lab.run("ask").fails(2, "p.yaml has changed").err.contains("hunter"));
    lab.shell("retrim report --out stale.html; retrim history --keep; ! grep -l hunter retrim.db report.html stale.html").ok();
    let listed = lab.shell("ls -ld retrim.db retrim.retrim").ok().out;
    assert!(listed.starts_with("-rw-------") && listed.contains("\ndrwx------"), "{listed}");
}

#[test]
fn the_report_shows_no_stale_difference_after_an_edit() {
    let lab = flown("");
    edit(&lab, "p.yaml", "other: 7", "other: 8");
    lab.run("report").ok();
    assert!(
        lab.read("report.html").contains("No difference is shown")
            && lab.read("report.html").contains("history --keep")
    );
    assert_eq!(lab.run("best --json").json()["next"], "stopped");
}

#[test]
fn an_advised_command_works_from_where_it_was_advised() {
    let lab = flown("");
    lab.shell("retrim ask --set speed=0.5; retrim tell 2 crash; retrim verify -n 5 --json; for n in 3 4 5 6 7; do retrim ask; retrim tell $n success; done; mkdir \"it's here\"; mv retrim.* p.yaml \"it's here\"").ok();
    let advice = lab.shell("retrim best --study \"it's here\" | tail -n 1").ok().out;
    lab.shell(advice.split('`').nth(1).unwrap_or_else(|| panic!("{advice}"))).ok();
    assert_ne!(lab.read("it's here/p.yaml"), PARAMS);
}
