//! Differences between files.

use maud::{Html, html};

/// A difference in the unified format, with its added and removed lines marked.
pub fn diff(unified: &str) -> Html {
    html! {
        pre.diff { @for line in unified.lines() {
            @match line.as_bytes() {
                [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] | [b'@', ..] => span.note { (line) },
                [b'+', ..] => ins { (line) },
                [b'-', ..] => del { (line) },
                _ => (line),
            }
            "\n"
        } }
    }
}
