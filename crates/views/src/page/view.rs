//! What the page shows. All of it is drawn here; the script only swaps parts and sends taps.

use std::hash::{DefaultHasher, Hash, Hasher};

use maud::{Html, html};
use retrim_report::{Axis, Plot};
use retrim_study::Finding;
use retrim_study::explain::{counted, percent};
use serde::Serialize;

use super::{Scene, form, key, now};
use crate::report::marks;
use crate::standing::{self, name_of, prose};
use crate::table::{label, outcome_tag};
use crate::{Column, TrialTable};

/// Rows of the history, until all are asked for.
const RECENT: usize = 8;
/// Trials in the picture of progress.
const DRAWN: usize = 60;

/// The parts of the page that may change.
#[derive(Serialize)]
pub struct View {
    /// Changes whenever anything else here does.
    pub version: String,
    /// The key and the number of the trial that the outcome buttons are for.
    trial: Option<String>,
    number: Option<usize>,
    /// The fields of that trial's result, if it was undone.
    withdrawn: Option<serde_json::Value>,
    /// `None` until the operator has chosen among several.
    robot: Option<String>,
    follow: bool,
    /// HTML by the id of the element that holds it.
    parts: Vec<(&'static str, String)>,
}

impl View {
    /// The page at one moment.
    pub fn of(scene: &Scene) -> Self {
        let shown = scene
            .shown
            .as_ref()
            .map(|(trial, _)| *trial)
            .filter(|trial| !(scene.running && trial.is_with_runner()));
        let withdrawn = shown.and_then(|trial| trial.get_withdrawn_result()).map(|result| &result.outcome);
        let parts = [
            ("status", status(scene)),
            ("now", now::part(scene)),
            ("fields", form::render_fields(scene.study, false)),
            ("inherited", form::render_inherited_trace(withdrawn)),
            ("outcomes", form::render_outcomes(scene.study)),
            ("last", render_last_result(scene)),
            ("progress", progress(scene)),
            ("best", recommendation(scene)),
            ("verify", verification(scene)),
            ("history", history(scene)),
            (
                "robots",
                if scene.robot.is_some() {
                    now::render_robots(scene)
                } else {
                    html! {}
                },
            ),
            ("amended", form::render_fields(scene.study, true)),
        ];
        let parts: Vec<_> = parts.into_iter().map(|(id, markup)| (id, markup.into_string())).collect();
        let (trial, mut hasher) = (shown.map(key), DefaultHasher::new());
        (&parts, &trial, scene.robot, scene.follows, scene.study.history().revision()).hash(&mut hasher);
        Self {
            version: format!("{:x}", hasher.finish()),
            trial,
            number: shown.map(|trial| trial.number),
            withdrawn: withdrawn.map(form::serialize_fields),
            robot: scene.robot.map(String::from),
            follow: scene.follows,
            parts,
        }
    }
}

/// The whole page.
pub fn shell(scene: &Scene) -> String {
    let (view, view_request) = (View::of(scene), scene.view_request);
    let content =
        |id| view.parts.iter().find(|part| part.0 == id).map(|part| part.1.clone()).unwrap_or_default();
    let part = |id| html! { div id=(id) { (Html::from_already_escaped(content(id))) } };
    let restart = scene.study.path().map(|path| crate::commands::typed(path, "serve"));
    let body = html! {
        (part("status"))
        header.banner {
            p #offline .alarm role="alert" data-restart=[restart] hidden {}
            p #problem .alarm role="alert" hidden {}
            fieldset #undo disabled { (part("last")) }
        }
        div.desk data-study=(scene.study.history().id()) {
            div.front {
                div #elsewhere .alarm role="alert" hidden {
                    p {}
                    div.choices { button.primary data-acknowledge { "OK" } button data-transfer hidden { "Add it to that trial" } }
                }
                (part("now"))
                fieldset #entry hidden[view.trial.is_none()] disabled { (part("fields")) (part("inherited")) (part("outcomes")) }
            }
            aside {
                h2 { "Recommendation" } (part("best")) (part("verify"))
                h2 { "Trials" } (part("progress")) (part("history"))
                div.choices { a.button href={ "report?" (view_request.query) } target="_blank" { "Open the full report" } }
                (part("robots"))
            }
        }
        dialog #amend { form {
            h2 {}
            label { span { "Outcome" } select name="outcome" {} }
            (part("amended"))
            p.alarm role="alert" hidden {}
            div.choices { button type="button" data-close { "Cancel" } button.primary { "Save" } }
        } }
        noscript { p.alarm { "Recording results needs JavaScript." } }
        script type="module" src={ "page.js?" (view_request.query) } {}
    };
    retrim_report::styled_page(&format!("{}: Retrim", name_of(scene.study)), include_str!("page.css"), body)
}

fn status(Scene { study, best, .. }: &Scene) -> Html {
    let (tally, definition) = (study.tally(), study.definition());
    html! {
        b { (name_of(study)) }
        span {
            @if definition.drift { (counted(tally.told, "trial")) } @else { (best.remaining) " left" }
            @if let Some(most) = definition.max_crashes { " · crashes " (tally.crashes) "/" (most) }
            @if tally.successes > 0 { " · " a href="#best" { "best about " (percent(best.success.estimate)) } }
        }
    }
}

fn render_last_result(scene: &Scene) -> Html {
    html! { @if let Some(trial) = scene.find_last_result() {
        span role="status" { "Trial " (trial.number) " " (outcome_tag(trial)) }
        @if trial.get_operator() != Some(&scene.view_request.operator) {
            span.note { "recorded elsewhere" }
        } @else if !scene.running {
            button data-undo=[form::serialize_result(trial)] aria-keyshortcuts="u" { @if trial.is_amended() { "Undo the amendment" } @else { "Undo" } }
        }
    } }
}

/// The latest trials: their first goal or aim, or else their outcomes.
fn progress(Scene { study, .. }: &Scene) -> Html {
    let (trials, declared) = (study.trials(), &study.definition().measurements);
    let told = declared
        .iter()
        .map(|known| &known.measurement)
        .filter(|known| trials.iter().any(|trial| trial.measured(&known.name).is_some()));
    let first = trials.len().saturating_sub(DRAWN);
    let span = (first as f64 + 0.5, trials.len().max(5) as f64 + 0.5);
    let along = Axis::new("").range(span.0, span.1).whole();
    let plot = match told.min_by_key(|known| known.goal.is_none()) {
        Some(known) => Plot::new(label(study, &known.name), along, Axis::new(""))
            .with_all(marks::bounds(known, span))
            .with_all(marks::by_outcome(study, |trial| {
                Some((trial.number as f64, trial.measured(&known.name).filter(|_| trial.number > first)?))
            })),
        None => {
            Plot::new("Outcomes", along, Axis::new("").categories(["no", "yes"]))
                .with_all(marks::by_outcome(study, |trial| {
                    (trial.number > first).then(|| (trial.number as f64, marks::height(trial) / 100.0))
                }))
        }
    };
    html! { @if study.tally().told > 0 { (plot.size(340, 70)) } }
}

fn recommendation(Scene { best, .. }: &Scene) -> Html {
    html! {
        @if best.finding != Finding::NoResult { p { b { (best.headline) "." } } }
        (standing::estimates(best))
        @if standing::knows_something(best) {
            @if let Some(table) = standing::measurements(best) { (table) }
            (standing::verification(best))
            (standing::changes(best))
            @for notice in &best.notices { p.callout { (prose(&notice.to_string())) } }
            p.callout { (prose(best.explanation.last().map_or("", String::as_str))) }
            details { summary { "Why" } ul { @for finding in standing::findings(best) { li { (prose(finding)) } } } }
        }
    }
}

fn verification(Scene { study, best, running, .. }: &Scene) -> Html {
    html! {
        @if *running || best.trials == 0 {
        } @else if study.history().is_verifying() {
            (now::asking_first("Give up the verification", "Its trials stay on record, and it proves nothing.", "abandon", "Yes, give it up"))
        } @else {
            details { summary { "Verify the recommendation" } form {
                p.note {
                    "Fresh trials of one frozen setting. The default count is derived from the target of " (percent(best.target)) ". "
                    "Record the trial on show first if you have run it, since it is dropped."
                }
                div.choices {
                    label { input name="trials" type="number" min="1" max="100000" value=(study.definition().default_verification_trials()) required; " trials" }
                    label { input name="against" type="checkbox"; " in turn with the start" }
                    button.primary { "Begin" }
                }
            } }
        }
    }
}

fn history(Scene { study, view_request, .. }: &Scene) -> Html {
    let table = TrialTable::shown(study, if view_request.whole_history { usize::MAX } else { RECENT });
    html! {
        @if table.rows.is_empty() { p.note { "None yet." } }
        @for (trial, cells) in table.rows.iter().rev() { div.row {
            b { (trial.number) }
            span {
                (outcome_tag(trial))
                @for ((column, _), cell) in table.columns.iter().zip(cells).filter(|(_, cell)| !cell.is_empty()) { @match column {
                    Column::Measurement(name) => { " " (name) "\u{a0}" (cell) },
                    Column::Situation => { " " span.situation { (cell) } },
                    Column::Remarks => { " " (cell) },
                    _ => {}
                } }
            }
            @if let Some(told) = form::serialize_result(trial) { button data-amend=(told) aria-label={ "Amend trial " (trial.number) } { "Amend" } }
        } }
        @if table.rows.len() < study.trials().len() { button data-all { "Show all " (study.trials().len()) } }
    }
}
