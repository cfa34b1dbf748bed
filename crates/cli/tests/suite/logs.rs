//! Importing, exporting and merging trials.

use serde_json::{Value, json};

use crate::support::{Lab, PARAMETERS, Ran};

const LOG: &str = "speed,gain,outcome\n0.5,4,failure\n0.5,4,failure\n0.25,2,success\n";

fn import(lab: &Lab, text: &str, options: &str) -> Ran {
    lab.write("log.csv", text);
    lab.run(&format!("history --json --import log.csv{options}"))
}

fn added(lab: &Lab, text: &str) -> Value {
    import(lab, text, "").json()["added"].clone()
}

/// Some fields of every trial.
fn fields(lab: &Lab, keys: &[&str]) -> Vec<Value> {
    lab.history().iter().map(|trial| keys.iter().map(|&key| trial[key].clone()).collect()).collect()
}

#[test]
fn a_log_reads_alike_however_it_was_typed_or_saved() {
    let expected = [
        json!([{ "speed": 0.125, "gain": 4 }, "crash", 90.0]),
        json!([{ "speed": 0.5, "gain": 2 }, "success", 1.5]),
    ];
    for log in [
        "speed,gain,outcome,duration\n0.125,4,crash,90\n0.5,2,success,1.5\n",
        "\u{feff}Door trials\r\n\r\nGain;Speed (m/s);Result;Time [s];\r\n4;0,125;CRASHED;1:30;\r\n;;;\r\n2;,5; Yes ;1,5 s;\r\n",
        "#\tSPEED\tgain\tsuccess?\tcrashed\tduration_ms\n\tm/s\n1\t0.125\t4.0\t0\tyes\t90000\nafter lunch\n2\t0.5\t2\t1\tno\t1500\nTotal\t\t\t1\n",
    ] {
        let lab = Lab::new(PARAMETERS);
        assert_eq!(added(&lab, log), 2);
        assert_eq!(fields(&lab, &["parameters", "outcome", "duration"]), expected);
        assert_eq!(lab.run("best --json").json()["remaining"], 40);
    }
}

#[test]
fn one_bad_row_or_column_imports_nothing() {
    let lab = Lab::new(PARAMETERS);
    for (log, words) in [
        (format!("{LOG}0.5,4,sucess\n"), "line 5: unknown outcome `sucess`; did you mean `success`"),
        (format!("{LOG}0.5,4,success?\n"), "unknown outcome"),
        (format!("{LOG},4,success\n"), "line 5: under `speed`, there is no value"),
        (format!("{LOG}0.5,4,\n"), "there is no outcome"),
        (format!("{LOG}0.5,4.5,success\n"), "whole numbers"),
        (format!("{LOG}0,5,4,success\n"), "more cells than the header"),
        (format!("{LOG}nan,4,success\n"), "not a number"),
        ("speed;gain;outcome;score\n1;4;yes;1,234\n".into(), "may be 1234 or 1.234"),
        (LOG.replace("speed", "sped"), "--column 'speed=sped'"),
        (LOG.replace("outcome", "how"), "--column 'outcome=how'"),
        ("speed,gain,gain,outcome\n0.5,4,5,yes\n".into(), "name the same thing"),
        ("speed,gain,outcome,note\n0.5,4,no,\"12 inch\n0.6,4,yes,\n".into(), "line 2: a quote opens"),
        (String::new(), "the file is empty"),
    ] {
        import(&lab, &log, "").fails(2, words);
    }
    assert!(lab.history().is_empty());
    import(&lab, "v,how,who\n7.5,ok,me\n", " --column speed=v --column outcome=how --set gain=3")
        .fails(0, "outside its range");
    assert_eq!(fields(&lab, &["parameters"]), [json!([{ "speed": 7.5, "gain": 3 }])]);
}

#[test]
fn a_log_counts_once_and_its_repeats_count_each() {
    let lab = Lab::new(PARAMETERS);
    assert_eq!([added(&lab, LOG), added(&lab, LOG)], [3, 0]);
    lab.run("tell 1 crash --amend").ok();
    assert_eq!(added(&lab, "Result;gain;speed\nyes;2;0,25\nno;4;0,50\nno;4;0,50\n"), 0);
    assert_eq!(added(&lab, &format!("{LOG}0.5,4,failure\n")), 1);
    // Another day's log, which happens to begin with the same trial.
    assert_eq!(added(&lab, "speed,gain,outcome\n0.5,4,failure\n0.7,1,crash\n0.8,1,crash\n"), 3);
    assert_eq!(import(&lab, LOG, " --as-new").json()["added"], 3);
}

#[test]
fn an_export_is_safe_in_a_spreadsheet_and_imports_again() {
    let study = format!(
        "situations = [\"@door\"]\n{PARAMETERS}[parameters.duration]\nstart = -0.5\nrange = [-1.0, 0.0]"
    );
    let lab = Lab::new(&study);
    let note = "=HYPERLINK(\"x\"); é,\nmore";
    lab.shell(&format!("retrim ask; retrim tell 1 crash --score -2.5 --duration 3 --note '{note}'")).ok();
    lab.shell("retrim ask; retrim tell 2 void; retrim ask").ok();
    let csv = lab.run("history --csv").ok().out;
    assert!(csv.contains(",-2.5,3,'@door,\"'=HYPERLINK("), "{csv}");
    let other = Lab::new(&study);
    assert_eq!([added(&lab, &csv), added(&other, &csv), added(&other, &csv)], [0, 2, 0]);
    let keys = ["id", "seed", "parameters", "outcome", "score", "duration", "situation", "note"];
    assert_eq!(fields(&other, &keys), fields(&lab, &keys)[..2]);
    assert_eq!(import(&lab, &csv.replace("pending", "yes"), "").json()["updated"], 1);
    assert_eq!(lab.outcomes(), "crash void success");

    lab.write("mine.csv", LOG);
    lab.run("history --csv mine.csv").fails(2, "left alone");
    lab.shell("retrim history --csv out.csv; retrim history --csv out.csv").ok();
    assert_eq!(lab.read("out.csv").lines().count(), 5);
    lab.shell("retrim ask; retrim history --csv out.csv; retrim tell 4 crash; retrim history --csv out.csv")
        .ok();
    lab.write("out.csv", &(lab.read("out.csv") + "5,success,0.3\n"));
    lab.run("history --csv out.csv").fails(2, "left alone");
}

#[test]
fn two_laptops_merge_by_id() {
    let lab = Lab::new(PARAMETERS);
    lab.write("log.csv", LOG);
    lab.shell(
        "retrim ask; retrim tell 1 failure; retrim ask; mkdir b; cp retrim.toml retrim.db b
         retrim ask --new; retrim tell 3 timeout; retrim history --import log.csv
         cd b; retrim tell 1 crash --amend; retrim tell 2 success; retrim history --import ../log.csv
         retrim verify -n 1 --json; retrim ask; retrim tell 6 success; retrim ask",
    )
    .ok();
    let before = std::fs::read(lab.path("b/retrim.db")).unwrap();
    let merged = lab.run("history --import b/retrim.db --json").fails(0, "Still pending").json();
    assert_eq!([&merged["added"], &merged["updated"], &merged["known"]], [1, 2, 3]);
    assert_eq!(lab.outcomes(), "crash success timeout failure failure success success");
    assert_eq!(lab.run("best --json").json()["verifications"][0]["successes"], 1);
    assert_eq!(lab.run("history --import b --json").json()["added"], 0);
    assert_eq!(std::fs::read(lab.path("b/retrim.db")).unwrap(), before);
    assert_eq!(lab.run("history --study b --import retrim.db --json").json()["added"], 1);

    lab.shell("retrim tell 3 crash --amend; retrim tell --study b 8 failure --amend").ok();
    lab.run("history --import b").fails(0, "disagree on trial 3");
    lab.run("history --study b --drop").ok();
    lab.run("history --import b").fails(2, "dropped its history");
}

#[test]
fn what_is_no_copy_of_the_study_is_refused() {
    let lab = Lab::new(PARAMETERS);
    lab.write("other.toml", &PARAMETERS.replace("gain", "mass"));
    lab.write("junk.db", "no database at all, but long enough to be read as one");
    lab.run("ask --study other.toml").ok();
    lab.run("history --import other.db").fails(2, "`mass`, which this study lacks");
    lab.run("history --import junk.db").fails(2, "not a study's history");
    lab.run("history --import gone.db").fails(2, "cannot read gone.db");
    assert!(!lab.path("gone.db").exists());
}

#[test]
fn logs_of_two_days_are_told_apart_by_their_dates_however_those_are_saved() {
    let lab = Lab::new(PARAMETERS);
    let day = |date: &dyn Fn(usize) -> String, crashes: usize| -> String {
        let row =
            |row: usize| format!("{},0.5,4,{}\n", date(row), if row < crashes { "crash" } else { "success" });
        format!("when,speed,gain,outcome\n{}", (0..10).map(row).collect::<String>())
    };
    assert_eq!(added(&lab, &day(&|row| format!("2027-01-04 14:0{row}:30"), 0)), 10);
    assert_eq!(added(&lab, &day(&|row| format!("2027-01-05 14:0{row}:30"), 2)), 10);
    assert_eq!(added(&lab, &day(&|row| format!("1/5/27 2:0{row} PM"), 2)), 0);
    assert_eq!([6, 7].map(|date| added(&lab, &day(&|_| format!("0{date}.01.2027"), 0))), [10, 10]);
}

#[test]
fn a_corrected_row_corrects_its_trial() {
    let lab = Lab::new(PARAMETERS);
    added(&lab, LOG);
    let fixed = LOG.replacen("0.5,4,failure", "0.5,4,crash", 1);
    assert_eq!(import(&lab, &fixed, "").fails(0, "corrected").json()["updated"], 1);
    assert_eq!(added(&lab, &format!("{}0.9,1,timeout\n", fixed.replace("0.25", "0.35"))), 1);
    assert_eq!(
        (lab.outcomes(), &lab.history()[2]["parameters"]["speed"]),
        ("crash failure success timeout".into(), &json!(0.35))
    );
}

#[test]
fn a_log_that_may_or_may_not_be_an_earlier_one_is_refused() {
    let lab = Lab::new(PARAMETERS);
    added(&lab, LOG);
    lab.write("copy.csv", &format!("{LOG}0.1,1,crash\n"));
    assert_eq!(lab.run("history --import copy.csv --json").json()["added"], 1);
    lab.write("tuesday.csv", &LOG.replace("0.25,2,success", "0.8,7,crash"));
    lab.run("history --import tuesday.csv").fails(2, "--as-new");
}

#[test]
fn a_growing_log_takes_room_only_for_its_new_rows() {
    let (daily, once, mut log) =
        (Lab::new(PARAMETERS), Lab::new(PARAMETERS), String::from("speed,gain,outcome\n"));
    for row in 0..600 {
        log += &format!("0.{row:03},4,crash\n");
        if row % 30 == 29 {
            assert_eq!(added(&daily, &log), 30);
        }
    }
    added(&once, &log);
    let [daily, once] = [daily, once].map(|lab| lab.path("retrim.db").metadata().unwrap().len());
    assert!(daily < once + once / 10, "{daily} against {once}");
}

#[test]
fn a_copy_whose_file_was_edited_differently_is_not_merged() {
    let lab = Lab::new("[parameters.speed]\nfile = 'p.yaml'\nat = 'speed'\nrange = [0.0, 1.0]");
    lab.write("p.yaml", "speed: 0.5\nmass: 2\n");
    lab.shell(
        "retrim ask; retrim tell 1 crash; mkdir b; cp retrim.toml retrim.db p.yaml b; cd b
         retrim ask --set speed=0.9; retrim tell 2 success; retrim apply --trial 2 --in-place; retrim ask; retrim tell 3 success",
    )
    .ok();
    assert_eq!(lab.run("history --import b --json").json()["added"], 2);
    lab.write("b/p.yaml", "speed: 0.5\nmass: 30\n");
    lab.shell("cd b; retrim history --keep; retrim ask; retrim tell 4 crash").ok();
    lab.run("history --import b").fails(2, "-mass: 30");
}
