//! The commands that carry out a piece of advice, as they can be typed from the current folder.

use std::path::Path;

use retrim_study::{Best, Next, Obstacle, Study};

/// `retrim` and these words, with `--study` unless the study is the usual one.
pub fn typed(study: &Path, words: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let study = retrim_files::tidy(study.strip_prefix(here).unwrap_or(study));
    let named = if study.ends_with("retrim.toml") { study.parent().unwrap_or(&study) } else { &study };
    match named.to_string_lossy() {
        named if named.is_empty() => format!("retrim {words}"),
        named => format!("retrim {words} --study {}", quoted(&named)),
    }
}

/// A word as a shell takes it.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or(word.into(), |quoted| quoted.into_owned())
}

/// The commands for a study's next step, of which one is to be chosen. A study in memory has none.
pub fn for_next_step(study: &Study, standing: &Best) -> Vec<String> {
    let by_hand = study.definition().robot.is_none();
    let is_revertible = standing.bisection.as_ref().is_some_and(|bisection| bisection.conclusive)
        && standing.proof == retrim_study::Proof::Untested
        && standing.has_files
        && !standing.changed.is_empty();
    let words: &[&str] = match (standing.next, &standing.obstacle) {
        (Next::Stopped, Some(Obstacle::Edited(_))) => &["history --keep", "history --drop"],
        // `ask` would hand out the rest of a failed verification, whereas `run` abandons it.
        (Next::Tune, _) if by_hand && study.history().is_verifying() => &["verify --abandon"],
        (Next::Tune, _) if by_hand || standing.situation.is_some() => &["ask"],
        (Next::Tune, _) => &["run"],
        (Next::Verify, _) if standing.verifications.last().is_some_and(|last| last.has_crashing_start()) => {
            &["verify"]
        }
        (Next::Verify, _) if by_hand && standing.proof == retrim_study::Proof::UnderWay => &["ask"],
        (Next::Verify, _) if is_revertible => &[&verify_words(standing), "apply --in-place"],
        (Next::Verify, _) => &[&verify_words(standing)],
        (Next::Apply, _) if standing.has_files && !standing.applied => &["apply --in-place"],
        _ => &[],
    };
    let situation = standing.situation.as_ref().filter(|_| standing.next != Next::Stopped);
    let option = situation.map(|name| format!(" --situation {}", quoted(name))).unwrap_or_default();
    let typed = |path| words.iter().map(|words| typed(path, &format!("{words}{option}"))).collect();
    study.path().map(typed).unwrap_or_default()
}

/// The advice, with its commands.
pub fn advice(study: &Study, standing: &Best) -> String {
    let commands: Vec<_> =
        for_next_step(study, standing).iter().map(|command| format!("`{command}`")).collect();
    let sentence = standing.explanation.last().cloned().unwrap_or_default();
    let offer = crate::regression::offer_tuning(study, standing).unwrap_or_default();
    if commands.is_empty() {
        sentence + &offer
    } else {
        format!("{sentence} Use {}.{offer}", commands.join(" or "))
    }
}

/// Only a command of the same shape resumes an unfinished verification.
fn verify_words(standing: &Best) -> String {
    match standing.verifications.last().filter(|last| last.is_open()) {
        Some(open) => format!(
            "verify -n {}{}",
            open.planned,
            if open.against.is_some() { " --against start" } else { "" }
        ),
        None => "verify".into(),
    }
}
