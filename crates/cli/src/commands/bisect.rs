//! `retrim bisect`

use std::path::PathBuf;

use retrim_study::explain::counted;
use retrim_study::files::{BisectStudy, Change, GoodVersion, OtherDifference, write_bisect_study};
use retrim_views::commands::typed;

use crate::{Context, Error, Result, output};

/// The most other differences that are printed, and the most lines of each version of one. `--json` has all.
const MAX_PRINTED_DIFFERENCES: usize = 20;
const MAX_PRINTED_LINES: usize = 3;

#[derive(clap::Args)]
#[command(override_usage = "retrim bisect GOOD BAD\n       retrim bisect --since REVISION FILE...")]
pub struct Bisect {
    /// The file or directory that worked, then the one that fails. With --since, only those that fail
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The git revision at which the files worked
    #[arg(long, value_name = "REVISION")]
    since: Option<String>,
}

impl Bisect {
    pub fn run(self, context: &Context) -> Result<()> {
        let (good, bad) = match (self.since, &self.paths[..]) {
            (Some(revision), bad) => (GoodVersion::Revision(revision), bad),
            (None, [good, _]) => (GoodVersion::Path(good.clone()), &self.paths[1..]),
            (None, _) => {
                return Err(Error::Usage(
                    "give two paths, GOOD and BAD, or `--since REVISION` and the files".into(),
                ));
            }
        };
        let written = write_bisect_study(&context.study_path(), &good, bad)?;
        written.warnings.iter().for_each(output::warning);
        context.print(&written, || format_summary(&written))
    }
}

fn format_summary(written: &BisectStudy) -> String {
    let format_row = |Change { name, at, good, bad, also_at, .. }: &Change| {
        let followers =
            if also_at.is_empty() { String::new() } else { format!(" and {} more", also_at.len()) };
        vec![name.clone(), good.to_string(), bad.to_string(), format!("{at}{followers}")]
    };
    let header = ["change", "good", "bad", "at"].map(String::from).to_vec();
    let mut text = output::table(
        &[header].into_iter().chain(written.changes.iter().map(format_row)).collect::<Vec<_>>(),
    );
    let others = &written.other_differences;
    if !others.is_empty() {
        text += "\nThese differences are not values, so every trial has the bad version of them:\n";
        text.extend(others.iter().take(MAX_PRINTED_DIFFERENCES).map(format_difference));
        if others.len() > MAX_PRINTED_DIFFERENCES {
            text +=
                &format!("  and {} more, which the study lists\n", others.len() - MAX_PRINTED_DIFFERENCES);
        }
    }
    let copies: Vec<_> =
        written.copies.iter().map(|copy| format!("$RETRIM_FILES/{}", copy.display())).collect();
    let preparation = match (&written.base_study, &written.script) {
        (Some(base), _) => format!("Trials are run and judged as in {}. Remove", base.display()),
        (None, Some(script)) => format!("Fill in {}, remove", script.display()),
        (None, None) => "Check the trial script, which was there already, remove".into(),
    };
    format!(
        "{text}\nWrote {}, with {}. Each trial must load {}.\n{preparation} any change that is unsafe to revert, then `{}`.",
        written.study.display(),
        counted(written.changes.len(), "change"),
        copies.join(", "),
        typed(&written.study, "run")
    )
}

fn format_difference(difference: &OtherDifference) -> String {
    let mut text = format!("  {}", difference.format_location());
    text += if difference.line.is_none() { " was added or removed, or cannot be parsed\n" } else { "\n" };
    for (sign, lines) in [('-', &difference.good), ('+', &difference.bad)] {
        text.extend(lines.iter().take(MAX_PRINTED_LINES).map(|line| format!("    {sign} {line}\n")));
        if lines.len() > MAX_PRINTED_LINES {
            text += &format!("    {sign} ({} more)\n", lines.len() - MAX_PRINTED_LINES);
        }
    }
    text
}
