//! The parts of a study's standing that the report and the page both show.

use maud::{Html, html};
use retrim_report::{Meter, Table};
use retrim_study::explain::{self, amount, counted, quantity};
use retrim_study::{Arm, Best, Finding, Interval, Study};

/// The study file's name, or its folder's if that says more.
pub fn name_of(study: &Study) -> String {
    let path = study.path().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    let own = path.file_stem().filter(|stem| *stem != "retrim");
    own.or_else(|| path.parent()?.file_name()).map_or("study".into(), |name| name.to_string_lossy().into())
}

/// Whether the model has anything to go on.
pub fn knows_something(standing: &Best) -> bool {
    standing.trials > 0 || !standing.priors.is_empty()
}

/// The sentences of the explanation before the advice.
pub fn findings(standing: &Best) -> &[String] {
    standing.explanation.split_last().map_or(&[], |(_, findings)| findings)
}

/// A sentence whose backticks mark code.
pub fn prose(text: &str) -> Html {
    html! { @for (index, piece) in text.split('`').enumerate() {
        @if index % 2 == 1 { code { (piece) } } @else { (piece) }
    } }
}

pub fn meter(label: impl Into<String>, rate: Interval, standing: &Best) -> Meter {
    let interval = Some((rate.low, rate.high, explain::span(&rate)));
    Meter { label: label.into(), rate: rate.estimate, interval, target: Some(standing.target) }
}

pub fn estimates(standing: &Best) -> Html {
    html! {
        @if !knows_something(standing) && standing.finding == Finding::Unmeasured {
            p { "No trial counts yet, so there is no estimate." }
        } @else if !knows_something(standing) {
            p { "Nothing is known until the first trial." }
        } @else {
            @if standing.changed.is_empty() {
                (meter("Start", standing.success, standing))
            } @else {
                (meter(if standing.drift { "Start, as the world is now" } else { "Start" }, standing.start_success, standing))
                (meter("Recommended", standing.success, standing))
            }
            @if let Some(recent) = standing.recent {
                p.note { "The recommendation's rate is measured in its latest " (counted(recent.trials, "trial")) ", which contradict the model. The dots mark the target." }
            } @else {
                @for (name, success) in &standing.situations { (meter(format!("… in “{name}”"), *success, standing)) }
                p.note { "Modelled, with 90% intervals. The dots mark the target." }
            }
        }
    }
}

/// The declared measurements at the start and at the recommendation, goals first.
pub fn measurements(standing: &Best) -> Option<Table> {
    let mut declared: Vec<_> =
        standing.measurements.iter().filter(|(_, measured)| measured.declared).collect();
    declared.sort_by_key(|(_, measured)| measured.goal.is_none());
    let mut table = Table::new("", ["Mean of", "Start", "Recommended"]);
    for (name, measured) in &declared {
        table.row([
            name.to_string(),
            amount(&measured.start, &measured.unit),
            quantity(&measured.value, &measured.unit),
        ]);
    }
    (!declared.is_empty()).then_some(table)
}

/// The latest verification of the recommendation, or else one that failed. The explanation lists them all.
pub fn verification(standing: &Best) -> Html {
    let arm = |label: &str, arm: &Arm| {
        meter(format!("{label}, {} of {}", arm.successes, arm.trials), arm.success, standing)
    };
    let failed = standing.verifications.last().filter(|last| last.failed);
    html! {
        @if let Some(last) = standing.verification().or(failed) {
            h3 {
                "Success, measured in verification " (last.attempt)
                @if last.abandoned { " (given up)" } @else if !last.finished { " (so far)" }
            }
            @if let Some(start) = last.against.as_ref().filter(|start| start.trials > 0) { (arm("Start", start)) }
            (arm(if last.of_recommendation { "This setting" } else { "An earlier recommendation" }, &last.recommended))
            @if !last.of_recommendation { p.note { "That was " (retrim_study::describe(&last.recommended.parameters)) "." } }
        }
    }
}

pub fn changes(standing: &Best) -> Html {
    let mut table = Table::new("", ["Parameter", "Start", "Recommended"]);
    for change in &standing.changed {
        table.row([change.name.clone(), change.from.to_string(), change.to.to_string()]);
    }
    let kept = standing.parameters.len() - standing.changed.len();
    html! {
        @if standing.changed.is_empty() {
            p { "The recommendation is still the start." }
        } @else {
            (table)
            @if kept > 0 { p.note { "Left at the start: " (counted(kept, "parameter")) "." } }
        }
    }
}
