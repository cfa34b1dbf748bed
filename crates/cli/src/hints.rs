//! The command that carries out the cure which an error names.

use std::path::Path;

use retrim_study::Error;
use retrim_views::commands::{quoted, typed};

/// A sentence, if a command or an option helps.
pub fn of(error: &Error, study: &Path) -> Option<String> {
    let command = |words: &str| format!("`{}`", typed(study, words));
    Some(match error {
        Error::NoStudy(_) => "`retrim init` writes a study, and --study names another.".into(),
        Error::FilesChanged(_) | Error::ParametersChanged(_) => {
            format!("Use {} or {}.", command("history --keep"), command("history --drop"))
        }
        Error::NoFiles => format!("{} prints them.", command("best")),
        Error::NoSuchTrial { .. } => format!("{} gives the next.", command("ask")),
        Error::AlreadyTold { .. } => "Add --amend to correct it.".into(),
        Error::OtherOperator(number) => format!(
            "Use {}, or give the --operator that recorded it.",
            command(&format!("tell {number} OUTCOME --amend"))
        ),
        Error::Comparison(_) => {
            "Give the rating with --score, as in `retrim tell 1 success --score 7`.".into()
        }
        Error::Unresolved { number, .. } => {
            format!("Use {} or {}.", command(&format!("tell {number} OUTCOME")), command("run --again"))
        }
        Error::Unsaved { number, outcome, .. } => {
            format!("Use {}.", command(&format!("tell {number} {}", quoted(outcome))))
        }
        Error::Outdated { number, .. } => {
            format!("If it was not run, use {}.", command(&format!("tell {number} void")))
        }
        Error::NoRobot => format!("Use {} and {}.", command("ask"), command("tell NUMBER OUTCOME")),
        Error::Busy(_) | Error::InProgress(_) => {
            format!("A second robot uses {}.", command("ask --robot NAME"))
        }
        Error::NoColumn { name, nearest, usual, .. } => {
            let (heading, value) = (format!("'{name}={nearest}'"), format!("{name}={}", quoted(usual)));
            format!("Add an option such as `--column {heading}` or `--set {value}`.")
        }
        Error::UnprovenSetting(_) => {
            format!(
                "Use {} or {}. Add --force to write it in place anyway.",
                command("verify"),
                command("apply --out DIR")
            )
        }
        Error::MissingMeasurement { number, .. } => {
            format!("To add a value, use {}.", command(&format!("tell {number} success NAME=NUMBER --amend")))
        }
        Error::OtherLoggedValues { assignments, .. } => {
            format!("If they did, add `--set {}`.", assignments.join(" --set "))
        }
        Error::UnclearLog { .. } => "Add --as-new to import every row.".into(),
        _ => return None,
    })
}
