//! A wrong study file is refused at its line, and an ordinary one is read however it was saved.

use std::path::Path;

use retrim_study::{Definition, Error, Study};

use crate::support::{Folder, PARAMETERS};

const X: &str = "[parameters.x]\nstart = 0.5\nrange = [0.0, 1.0]\n";

fn parse(text: &str) -> retrim_study::Result<Definition> {
    Definition::parse(text, Path::new("retrim.toml"))
}

#[test]
fn each_mistake_is_named_with_its_line() {
    for (text, line, words) in [
        (String::new(), 1, "nothing to tune"),
        (format!("budgte = 3\n{X}"), 1, "did you mean `budget`"),
        (format!("budget = -1\n{X}"), 1, "whole number"),
        (format!("\ntarget = 90\n{X}"), 2, "from 0 to 1"),
        (format!("goal = \"fast\"\n{X}"), 1, "min-score"),
        (format!("situations = [\"a\", \"a\"]\n{X}"), 1, "twice"),
        (format!("constraints = [\"x < 0.1\"]\n{X}"), 1, "the start breaks"),
        (format!("constraints = [\"y < 1\"]\n{X}"), 1, "`y`"),
        (format!("constraints = [\"sway < 1\"]\n{X}"), 1, "[measurements.sway]"),
        (format!("{X}start = 0.2"), 4, "not valid TOML"),
        (format!("{X}hnit = \"up\""), 4, "did you mean `hint`"),
        (format!("{X}step = 0"), 4, "above 0"),
        (format!("{X}scale = \"log\""), 4, "above 0"),
        (format!("{X}step = 0.2\nmax_step = 0.1"), 5, "never move"),
        (X.replace("0.5", "1.5"), 2, "outside its range"),
        (X.replace("0.5", "nan"), 2, "finite"),
        (X.replace("0.5", "\"0.5\""), 2, "without quotes"),
        (X.replace("0.5", "1").replace("1.0", "2.5"), 3, "start it at 1.0"),
        (X.replace("0.0, 1.0", "1.0, 0.0"), 3, "the lower first"),
        (X.replace("1.0", "inf"), 3, "finite"),
        (format!("{X}[outcomes]\nfell = \"crahs\""), 5, "did you mean `crash`"),
        (format!("{X}[outcomes]\nVoid = \"crash\""), 5, "is taken"),
        (format!("{X}[robot]\ncommand = \"./a b\""), 5, "a program and its arguments"),
        (format!("{PARAMETERS}[robot]\ncommand = [\"a\", \"{{sped}}\"]"), 10, "did you mean `speed`"),
        (format!("{X}[robot]\ncommand = [\"a\"]\ntime_limit = 0"), 6, "time_limit"),
        (format!("{X}[tuner]\nmethod = \"dip\""), 5, "did you mean `dips`"),
        (format!("{X}[tuner]\nsigma = 0.2"), 5, "cmaes"),
        (format!("{X}#{}", "-".repeat(1 << 20)), 1, "at most 1 MiB"),
    ] {
        let Err(Error::Definition { message, place }) = parse(&text) else { panic!("accepted: {text}") };
        assert!(message.contains(words) && place.line == line, "{text}\nline {}: {message}", place.line);
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = format!("\u{feff}{}", PARAMETERS.replace('\n', "\r\n"));
    assert_eq!(parse(&windows).unwrap().space, parse(PARAMETERS).unwrap().space);
}

#[test]
fn the_start_gives_the_type() {
    let text = format!(
        "{PARAMETERS}[parameters.on]\nstart = true\n[parameters.gait]\nstart = \"trot\"\nchoices = [\"walk\", \"trot\"]"
    );
    let types: Vec<_> = parse(&text).unwrap().space.parameters.iter().map(|one| one.type_name()).collect();
    assert_eq!(types, ["real", "integer", "switch", "choice"]);
}

#[test]
fn a_wrong_file_leaves_no_history_behind() {
    let folder = Folder::new("budget = 3");
    assert!(Study::open(folder.file()).is_err_and(|error| error.is_bad_input()));
    assert!(!folder.store().exists());
}

#[test]
fn no_cut_of_a_file_panics() {
    let text =
        format!("constraints = [\"speed * gain < 9\"] # é\n{PARAMETERS}[robot]\ncommand = [\"{{gain}}\"]");
    let read = text.char_indices().filter(|(at, _)| parse(&text[..*at]).is_ok()).count();
    assert!(read > 0);
}
