//! The difference between two versions of a file, in the unified format.

use std::ops::Range;
use std::path::Path;

use imara_diff::{Algorithm, Diff, InternedInput};

/// Unchanged lines before and after each change.
const CONTEXT_LINES: u32 = 3;

/// The lines of `text`, each with its LF, CRLF or CR.
fn split_lines(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes().chunk_by(|&last, &next| last != b'\n' && (last != b'\r' || next == b'\n'))
}

/// Lines count from 1, a length of 1 is left out, and an empty range names the line before it.
fn format_range(lines: &Range<u32>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

/// The indices of each run of lines that differs, in `old` and in `new`.
pub fn list_hunks(old: &[String], new: &[String]) -> Vec<[Range<usize>; 2]> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().map(String::as_str));
    input.update_after(new.iter().map(String::as_str));
    let convert_range = |range: Range<u32>| range.start as usize..range.end as usize;
    Diff::compute(Algorithm::Myers, &input)
        .hunks()
        .map(|hunk| [hunk.before, hunk.after].map(convert_range))
        .collect()
}

/// The difference between two versions of a file in the unified format; empty if there is none.
pub fn diff(name: &Path, old: &str, new: &str) -> String {
    let mut input = InternedInput::default();
    input.update_before(split_lines(old));
    input.update_after(split_lines(new));
    // The library's own printer omits the marker for a missing final newline, which `patch` needs.
    let changes: Vec<_> = Diff::compute(Algorithm::Myers, &input).hunks().collect();
    if changes.is_empty() {
        return String::new();
    }
    let mut output = format!("--- {0}\n+++ {0}\n", name.display());
    for hunk in changes.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT_LINES) {
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let leading = first.before.start.min(CONTEXT_LINES);
        let trailing = (input.before.len() as u32 - last.before.end).min(CONTEXT_LINES);
        let before = first.before.start - leading..last.before.end + trailing;
        let after = first.after.start - leading..last.after.end + trailing;
        output += &format!("@@ -{} +{} @@\n", format_range(&before), format_range(&after));
        let mut append_lines = |sign: char, lines: Range<u32>| {
            let tokens = if sign == '+' { &input.after } else { &input.before };
            for index in lines {
                let line = String::from_utf8_lossy(input.interner[tokens[index as usize]]);
                let marker =
                    if line.ends_with(['\n', '\r']) { "" } else { "\n\\ No newline at end of file\n" };
                output.push(sign);
                output.extend([line.as_ref(), marker]);
            }
        };
        let mut context_start = before.start;
        for change in hunk {
            append_lines(' ', context_start..change.before.start);
            append_lines('-', change.before.clone());
            append_lines('+', change.after.clone());
            context_start = change.before.end;
        }
        append_lines(' ', context_start..before.end);
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_matches_the_unified_format() {
        let old = "a\nb\nc\nd\ne\nf\ng\nh\ni";
        let expected = "--- f\n+++ f\n@@ -1,4 +1,5 @@\n-a\n+A\n+B\n b\n c\n d\n\
            @@ -6,4 +7,4 @@\n f\n g\n h\n-i\n\\ No newline at end of file\n+i\n";
        assert_eq!(diff(Path::new("f"), old, &(old.replace('a', "A\nB") + "\n")), expected);
        assert_eq!(diff(Path::new("f"), "", "a\r\n"), "--- f\n+++ f\n@@ -0,0 +1 @@\n+a\r\n");
        assert_eq!(diff(Path::new("f"), old, old), "");
    }
}
