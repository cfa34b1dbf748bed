//! A user's command as the robot, well behaved or not.

use crate::support::{Lab, PARAMETERS};

const UNATTENDED: &str = "unattended = true";

#[test]
fn the_command_is_told_its_trial() {
    let script =
        r#"echo "$1|$RETRIM_SEED|$RETRIM_PARAMETERS" > seen; [ -d "$RETRIM_FILES" ] && echo RETRIM success"#;
    let lab = Lab::scripted(1, script, UNATTENDED);
    lab.shell("mkdir elsewhere; cd elsewhere; retrim run --study ..").ok();
    let trial = &lab.history()[0];
    assert_eq!(lab.read("seen"), format!("0.6|{}|{}\n", trial["seed"], trial["parameters"]));
}

#[test]
fn an_outcome_is_found_behind_prefixes_and_colours() {
    let script = r#"case $RETRIM_TRIAL in
        1) printf '[node-1] \033[32mRETRIM Success\033[0m\r\n' ;;
        2) printf '\377\376\nRETRIM {"outcome": "crash", "score": 3.2, "battery": 11}'; exit 3 ;;
    esac"#;
    let lab = Lab::scripted(2, script, UNATTENDED);
    lab.run("run").ok();
    assert_eq!(lab.outcomes(), "success crash");
    let second = &lab.history()[1];
    assert_eq!(
        (second["score"].as_f64(), second["measurements"]["battery"].as_f64()),
        (Some(3.2), Some(11.0))
    );
}

#[test]
fn nonsense_is_never_taken_for_an_outcome() {
    for (script, words) in [
        ("echo done", "printed no line"),
        ("echo RETRIM success >&2; exit 4", "exit status: 4"),
        ("echo RETRIM sucess", "did you mean `success`"),
        ("echo 'RETRIM {\"outcome\": \"success\", \"score\": NaN}'", "unreadable"),
        ("echo RETRIM success; echo RETRIM crash", "printed both"),
    ] {
        let lab = Lab::scripted(3, script, UNATTENDED);
        lab.run("run").fails(1, words).fails(1, "output.log");
        assert_eq!((lab.flown(), lab.outcomes()), (vec![1], "pending".into()));
    }
}

#[test]
fn a_missing_command_is_named_and_costs_no_trial() {
    let lab = Lab::new(&format!("budget = 1\n{PARAMETERS}[robot]\ncommand = [\"./fly\"]\n{UNATTENDED}"));
    lab.run("run").fails(2, "cannot start `./fly`");
    lab.shell("printf '#!/bin/sh\\necho RETRIM success\\n' > fly; chmod +x fly; retrim run").ok();
    assert_eq!(lab.outcomes(), "success");
}

#[test]
fn a_hanging_command_is_ended_and_no_outcome_is_guessed() {
    let lab = Lab::scripted(3, "exec sleep 600", "unattended = true\ntime_limit = 0.2");
    lab.run("run").fails(1, "time limit of 0.2 s");
    assert_eq!(lab.outcomes(), "pending");
}

#[test]
fn a_flood_is_cut_from_the_log_but_its_outcome_is_not() {
    let script = "head -c 20000000 /dev/zero; echo; yes | head -c 1000000 >&2; echo RETRIM crash";
    let lab = Lab::scripted(1, script, UNATTENDED);
    lab.run("run").ok();
    assert_eq!(lab.outcomes(), "crash");
    let log = lab.read("retrim.retrim/trial-0001/output.log");
    assert!(log.len() < 5 << 20 && log.ends_with("RETRIM crash\n"));
}

#[test]
fn an_endless_flood_ends_at_the_time_limit() {
    let lab = Lab::scripted(1, "exec yes RETRIM what", "unattended = true\ntime_limit = 0.3");
    lab.run("run").fails(1, "time limit");
}

#[test]
fn a_failing_setup_or_stop_ends_the_run() {
    let lab = Lab::scripted(3, "echo RETRIM success", "unattended = true\nsetup = [\"false\"]");
    let ran = lab.run("run").fails(1, "no trial was started");
    assert!(lab.flown().is_empty() && !ran.err.contains("last given"));
    let lab = Lab::scripted(3, "echo RETRIM success", "unattended = true\nstop = [\"false\"]");
    lab.run("run").fails(1, "MAY STILL BE MOVING");
    assert_eq!(lab.outcomes(), "success");
}

#[test]
fn by_default_nothing_moves_until_a_person_says_go() {
    let lab = Lab::scripted(5, "echo RETRIM success", "");
    lab.run("run").fails(1, "nobody is there");
    assert!(lab.flown().is_empty() && lab.history().is_empty());
    lab.run_typing("run", "\ncrash\n\nq\n").ok();
    assert_eq!((lab.flown(), lab.outcomes()), (vec![1, 2], "crash success".into()));
}

#[test]
fn the_operator_is_asked_when_the_command_says_nothing() {
    let lab = Lab::scripted(1, "", "");
    lab.run_typing("run", "\nagain\n\nwhat\nt 7\n").ok();
    assert_eq!((lab.flown(), lab.outcomes()), (vec![1, 1], "timeout".into()));
    assert_eq!(lab.history()[0]["score"], 7.0);
}

#[test]
fn ask_rehearses_a_command_first_with_the_same_result_on_any_number_of_workers() {
    let script = r#"case "$RETRIM_WORLD" in *grip*) ;; *) exit 1;; esac
        case $RETRIM_TRIAL in 7) exit 3;; 9) exec sleep 60;; 1) sleep 0.2; echo RETRIM crash b=1; exit;; esac
        case $1 in 0.[0-3]*) echo RETRIM success a=$1;; *) echo RETRIM crash a=$1;; esac"#;
    let files = [1, 3].map(|workers| {
        let lab = Lab::new(&format!(
            "seed = 3\n{PARAMETERS}\n[simulator]\nvary = {{ grip = [0.1, 0.2] }}\ntrials = 80
             command = ['sh', 'sim.sh', '{{speed}}']\ntime_limit = 3\nworkers = {workers}"
        ));
        lab.write("sim.sh", script);
        lab.run("ask").ok();
        let rehearsed = lab.run("rehearse --json").json();
        assert!(
            rehearsed["reused"] == true
                && rehearsed["void"] == 1
                && rehearsed["successes"].as_u64() > Some(20)
        );
        lab.read("retrim.rehearsal.json")
    });
    assert!(files[0] == files[1] && files[0].contains("timeout"));
}

#[test]
fn a_mistake_in_a_built_in_world_is_named_with_its_line() {
    for (table, words, line) in [
        ("world = 'delfly/env9'", "delfly/env1", "line 5"),
        ("world = 'delfly/env1'\n[robot.constants]\nwnid = 1", "wind", "line 7"),
    ] {
        let lab = Lab::new(&format!("[parameters.speed]\nstart = 0.5\nrange = [0.4, 0.9]\n[robot]\n{table}"));
        lab.run("ask").fails(2, words).fails(2, line);
        assert!(!lab.path("retrim.db").exists());
    }
}
