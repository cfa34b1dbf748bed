//! A regression test as JUnit XML, and the commands that follow a failed test or a finished bisection.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use maud::html;
use retrim_study::files::find_previous_revision;
use retrim_study::tune::bisect::Cause;
use retrim_study::{Best, Study, TestVerdict, Trial};

use crate::commands::{quoted, typed};

/// One test case for the whole test, since a pass may include failed trials. `study` is `None` if no trial could start.
pub fn render_junit(
    study_path: &Path,
    study: Option<&Study>,
    error: Option<&str>,
    next_command: Option<&str>,
    elapsed: Duration,
) -> String {
    let result = study.and_then(Study::get_test_result);
    let is_failed = result.as_ref().is_some_and(|result| result.verdict == TestVerdict::Failed);
    let is_passed = result.as_ref().is_some_and(|result| result.passed) && error.is_none();
    let summary = result.map(|result| result.summary).unwrap_or_default();
    let details: Vec<&str> = [Some(summary.as_str()), error, next_command].into_iter().flatten().collect();
    let details = details.join("\n");
    let trials: String = study.map_or(&[][..], Study::trials).iter().map(format_trial).collect();
    let seconds = format!("{:.3}", elapsed.as_secs_f64());
    let [failure_count, error_count] = [is_failed, !is_failed && !is_passed].map(u8::from);
    let xml = html! {
        testsuites tests="1" failures=(failure_count) errors=(error_count) time=(seconds) {
            testsuite name="retrim" tests="1" failures=(failure_count) errors=(error_count) skipped="0" time=(seconds) {
                testcase classname="retrim" name=(study_path.display().to_string()) time=(seconds) {
                    @if is_failed {
                        failure message=(summary) type="regression" { (details) }
                    } @else if !is_passed {
                        error message=(error.unwrap_or(&summary)) type="incomplete" { (details) }
                    }
                    system-out { (trials) (summary) }
                }
            }
        }
    };
    let is_forbidden =
        |letter: char| (letter < ' ' && !"\n\t".contains(letter)) || "\u{fffe}\u{ffff}".contains(letter);
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}",
        xml.into_string().replace(is_forbidden, "\u{fffd}")
    )
}

fn format_trial(trial: &Trial) -> String {
    let mut line = format!("trial {}, seed {}", trial.number, trial.seed);
    line.extend(trial.situation.as_ref().map(|name| format!(", in \"{name}\"")));
    let Some(result) = &trial.result else { return line + ": no result\n" };
    line += &format!(": {}", result.outcome.name);
    line.extend(result.outcome.measurements.iter().map(|(name, value)| format!(" {name}={value}")));
    line.extend(result.missed.iter().map(|name| format!(", {name} is past its limit")));
    line.extend(result.outcome.note.as_ref().map(|note| format!(" ({note})")));
    line + "\n"
}

/// A file of `study` as a shell in the current directory takes it.
fn quote_path(study: &Study, file: &Path) -> String {
    quoted(&retrim_files::tidy(&study.definition().folder.join(file)).to_string_lossy())
}

/// The command that compares the study's files with their version before the latest change; `None` if it has no files.
pub fn suggest_bisect_command(study: &Study) -> Option<String> {
    let files: Vec<&Path> =
        study.definition().files.originals().map(|(_, document)| document.name()).collect();
    let paths: Vec<String> = files.iter().map(|file| quote_path(study, file)).collect();
    let arguments = match (find_previous_revision(&study.definition().folder, &files), &paths[..]) {
        (_, []) => return None,
        (Some(revision), _) => format!("--since {revision} {}", paths.join(" ")),
        (None, [path]) => format!("GOOD_FILE {path}"),
        (None, _) => format!("GOOD_DIRECTORY {}", quote_path(study, Path::new("")).replace("''", ".")),
    };
    Some(typed(study.path()?, &format!("bisect {arguments}")))
}

/// After a conclusive bisection, a sentence with the command that tunes its culprits, or all its files.
pub(crate) fn offer_tuning(study: &Study, best: &Best) -> Option<String> {
    let cause = best.bisection.as_ref().filter(|bisection| bisection.conclusive)?.cause;
    let ties = study.definition().files.ties.iter().filter(|tie| tie.good.is_some());
    let ties: Vec<_> =
        ties.filter(|tie| cause == Cause::GoodFails || best.culprits.contains(&tie.parameter)).collect();
    let files: BTreeSet<&PathBuf> = ties.iter().map(|tie| &tie.file).collect();
    let mut words: Vec<String> = files.iter().map(|file| quote_path(study, file)).collect();
    let purpose = if cause == Cause::GoodFails {
        "To write a study for that"
    } else {
        let numbers = ties.iter().filter(|tie| !matches!(tie.start, retrim_study::Value::Switch(_)));
        words.extend(numbers.map(|tie| format!("--tune {}", quoted(&tie.at))));
        (words.len() > files.len()).then_some("To go on and tune the culprits")?
    };
    let command = typed(&study.path()?.with_file_name("tune.toml"), &format!("init {}", words.join(" ")));
    (!files.is_empty()).then(|| format!(" {purpose}, use `{command}`."))
}
