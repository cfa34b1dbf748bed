//! Results on standard output; messages and progress on standard error.

use std::io::{ErrorKind, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressStyle};

use crate::{Error, Result};
pub use retrim_views::text_table as table;

pub fn result(text: &str) -> Result<()> {
    write(&(printable(text.trim_end()) + "\n"))
}

/// Every byte as it is, unless it goes to a terminal.
pub fn exactly(text: &str) -> Result<()> {
    if std::io::stdout().is_terminal() { result(text) } else { write(text) }
}

/// A reader that has seen enough, such as `head`, is no failure.
fn write(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => Err(Error::Output(cause)),
        _ => Ok(()),
    }
}

pub fn message(text: impl AsRef<str>) {
    writeln!(std::io::stderr(), "{}", printable(text.as_ref())).ok();
}

pub fn warning(text: impl AsRef<str>) {
    message(format!("warning: {}", text.as_ref()));
}

/// A message that a terminal shows in these colours whatever its theme.
pub fn black_on_white(text: &str) {
    let (on, off) = if std::io::stderr().is_terminal() { ("\x1b[30;107m", "\x1b[0m") } else { ("", "") };
    for line in text.lines() {
        writeln!(std::io::stderr(), "{on}{}{off}", printable(line)).ok();
    }
}

/// Names and notes must not be able to steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_ascii_control() && !"\n\t\r\x7f".contains(letter), "\u{fffd}")
}

/// A bar that shows only on a terminal.
pub fn progress(label: &'static str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:24} {human_pos}/{human_len} {wide_msg}");
    ProgressBar::new(length)
        .with_prefix(label)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
