//! Finding the outcome line in whatever a trial's command prints, and keeping a bounded log of the rest.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use retrim_study::{Behaviors, Definition, Outcome};

const MARK: &str = "RETRIM";
/// Longer lines are cut into pieces.
const MAX_LINE_BYTES: u64 = 1 << 16;
const MAX_LOG_BYTES: usize = 4 << 20;
const MAX_REPORTS: usize = 1000;

/// Copies `output` to `log` up to the size limit, and passes on each distinct text that follows the mark.
/// Those lines are logged even past the limit. A log that cannot be written does not stop the reading.
pub(super) fn follow(output: impl Read, log: Option<File>, mut report: impl FnMut(String)) {
    let write = |bytes: &[u8]| log.as_ref().map(|mut log| log.write_all(bytes));
    let (mut output, mut line, mut logged, mut seen) = (BufReader::new(output), Vec::new(), 0, Vec::new());
    while output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        let found = after_mark(&line).filter(|text| seen.len() < MAX_REPORTS && !seen.contains(text));
        if logged < MAX_LOG_BYTES || found.is_some() {
            logged += line.len();
            write(&line);
            if logged >= MAX_LOG_BYTES && found.is_none() {
                write(b"\n[the log is full; only outcome lines follow]\n");
            }
        }
        if let Some(text) = found {
            seen.push(text.clone());
            report(text);
        }
        line.clear();
    }
}

/// The behaviors that a tree's console logger printed. A full log lacks the last statuses, so it gives none.
pub(super) fn read_printed_behaviors(log_path: &Path, definition: &Definition) -> Behaviors {
    let is_whole = log_path.metadata().is_ok_and(|file| file.len() < MAX_LOG_BYTES as u64);
    let log = is_whole.then(|| retrim_study::trace::read_tree_log(log_path).ok()).flatten();
    log.map(|log| definition.convert_tree_log(&log)).unwrap_or_default()
}

fn after_mark(line: &[u8]) -> Option<String> {
    let line = Some(String::from_utf8_lossy(line)).filter(|line| line.contains(MARK))?;
    let line = strip_ansi_escapes::strip_str(line.replace(['\t', '\r'], " "));
    let rest = line.match_indices(MARK).find_map(|(at, _)| line[at + MARK.len()..].strip_prefix([' ', ':']));
    rest.map(|rest| rest.trim().to_string())
}

fn read(text: &str, definition: &Definition) -> Result<Outcome, String> {
    let said = if text.starts_with('{') {
        definition.reported_outcome(text)
    } else {
        definition.typed_outcome(text)
    };
    let checked = said.and_then(|mut outcome| {
        // A long note must not cost a real trial.
        outcome.note = outcome.note.map(|note| note.chars().take(2000).collect());
        definition.check_outcome(outcome)
    });
    checked.map(|(outcome, _)| outcome).map_err(|cause| cause.to_string())
}

/// The one outcome that the reports give, or else why there is none, as a verb phrase.
pub(super) fn outcome_of(reports: &[String], definition: &Definition) -> Result<Outcome, String> {
    let readable: Vec<Outcome> = reports.iter().filter_map(|text| read(text, definition).ok()).collect();
    match (readable.last(), reports.last()) {
        (Some(last), _) => match readable.iter().find(|other| other.name != last.name) {
            Some(other) => Err(format!("printed both `{}` and `{}`", other.name, last.name)),
            None => Ok(readable
                .iter()
                .fold(last.clone(), |outcome, earlier| definition.keep_violations(earlier, outcome))),
        },
        (None, Some(text)) => {
            let shown: String = text.chars().take(120).collect();
            read(text, definition)
                .map_err(|cause| format!("printed `{MARK} {shown}`, which is unreadable ({cause})"))
        }
        (None, None) => Err(format!("printed no line such as `{MARK} success` on its standard output")),
    }
}
