//! The fields and the buttons with which the operator enters a result.

use maud::{Html, html};
use retrim_study::{DURATION, Ending, Outcome, SCORE, Study, Trial, VOID};
use serde_json::{Value, json};

use super::key;
use crate::table::label;

/// What the operator may type. A correction can also change what a trace gave, and the situation.
pub(super) fn render_fields(study: &Study, is_correction: bool) -> Html {
    let definition = study.definition();
    let typed = definition.measurements.iter().filter(|known| is_correction || known.traced.is_none());
    let mut names: Vec<&str> = typed.map(|known| known.measurement.name.as_str()).collect();
    let is_offered = |name: &&str| {
        (*name == SCORE && definition.measurements.is_empty())
            || (is_correction && study.history().measurement_names().contains(name))
    };
    names.extend(
        [SCORE, DURATION].into_iter().filter(|name| definition.declared(name).is_none()).filter(is_offered),
    );
    let describe_limits = |name: &str| {
        let limits =
            definition.declared(name).map(|declared| (declared.measurement.min, declared.measurement.max));
        match limits.unwrap_or_default() {
            (Some(min), Some(max)) => format!("{min} to {max}"),
            (Some(min), None) => format!("min {min}"),
            (None, Some(max)) => format!("max {max}"),
            (None, None) => "optional".into(),
        }
    };
    let behavior_names = definition.list_failure_locations();
    html! { div.fields {
        @for name in names { div.field {
            label { span { @if name == SCORE && definition.declared(name).is_none() { "Score" } @else { (label(study, name)) } }
                input data-measurement=(name) inputmode="decimal" autocomplete="off" placeholder=(describe_limits(name)); }
            // Phones' keypads for decimals have no minus.
            button type="button" data-sign aria-label="Change the sign" { "±" }
        } }
        @if !behavior_names.is_empty() { div.field.wide {
            label { span { "Failed in" } select name="failed_in" {
                option value="" { "not known" }
                @for name in behavior_names { option value=(name) { (name) } }
            } }
        } }
        div.field.wide { label { span { "Note" } input name="note" maxlength="2500" autocomplete="off" placeholder="optional"; } }
        @if definition.reads_traces() { div.field.file {
            label { span { "Trace" } input name="trace" type="file"; }
            button type="button" data-remove aria-label="Remove the file" { "✕" }
        } }
        @if is_correction && !definition.situations.is_empty() { div.field.wide {
            label { span { "Situation" } select name="situation" { @for name in &definition.situations { option value=(name) { (name) } } } }
        } }
    } }
}

/// A checkbox for the trace of a result that was undone, if it had one.
pub(super) fn render_inherited_trace(withdrawn: Option<&Outcome>) -> Html {
    let analysis = withdrawn.map(|outcome| &outcome.analysis);
    html! { @if let Some(digest) = analysis.and_then(|analysis| analysis.digest.as_deref().or(analysis.has_behaviors.then_some("behaviors"))) {
        // The digest makes the markup differ between recordings, which resets the checkbox.
        label { input name="inherit" type="checkbox" value=(digest) checked; " Keep the upload from before the undo" }
    } }
}

/// The study's own outcomes, and then the built-in ones.
pub(super) fn render_outcomes(study: &Study) -> Html {
    let (built_in, named) = study.definition().outcomes.split_at(Ending::ALL.len());
    html! {
        @if !named.is_empty() { div.named { @for (number, (name, kind)) in (1..).zip(named) {
            button class=(kind.name()) data-outcome=(name) aria-keyshortcuts=[char::from_digit(number, 10)] { (name) }
        } } }
        div {
            @for (name, kind) in built_in {
                button class=(kind.name()) data-outcome=(name) aria-keyshortcuts=[name.chars().next()] { (name) }
            }
            button.void data-outcome=(VOID) aria-keyshortcuts="v" title="It says nothing about the setting, and costs no budget" { (VOID) }
        }
    }
}

/// What the script needs to fill in the fields from an outcome.
pub(super) fn serialize_fields(outcome: &Outcome) -> Value {
    let failed_in = outcome.get_failed_in();
    let (measurements, note) = (&outcome.measurements, outcome.get_typed_note());
    json!({ "outcome": outcome.name, "measurements": measurements, "note": note, "failed_in": failed_in })
}

/// The same for a trial's result, with what identifies it; `None` if it cannot be changed.
pub(super) fn serialize_result(trial: &Trial) -> Option<String> {
    let fields = serialize_fields(trial.outcome().filter(|_| !trial.dropped)?);
    let (number, situation) = (trial.number, &trial.situation);
    let result = json!({
        "trial": key(trial), "number": number, "situation": situation, "amended": trial.is_amended(), "fields": fields,
    });
    Some(result.to_string())
}
