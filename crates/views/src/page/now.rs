//! The main part of the page: the trial to run, or why there is none.

use maud::{Html, html};
use retrim_study::explain::{self, counted};
use retrim_study::{Error, Next, Obstacle, Origin, Parameters, Proof, Trial, Value, Verification};

use super::{REHEARSE, Scene, list_pending};
use crate::commands;
use crate::recording::describe_traced_values;
use crate::standing::prose;

/// With more parameters than this, those that changed come first and all are small.
const MANY: usize = 6;
/// A change of world stays on show for this many trials after it was noticed.
const NEWS_FOR: usize = 10;

pub(super) fn part(scene: &Scene) -> Html {
    let Scene { study, best, shown, running, robot, .. } = scene;
    let pending: Vec<&Trial> = list_pending(study, *robot, *running).collect();
    let is_shown = |trial: &Trial| shown.as_ref().is_some_and(|(shown, _)| shown.number == trial.number);
    let news = best.changes.last().filter(|change| change.noticed + NEWS_FOR > study.trials().len());
    html! {
        @if let Some(trouble) = scene.trouble { pre.alarm { (trouble) } }
        @match &best.obstacle {
            Some(Obstacle::Edited(change)) => (edited(change)),
            Some(Obstacle::Unusable(cause)) => pre.alarm { (cause) },
            _ => {}
        }
        @if let Some(trial) = scene.find_last_result() {
            @for warning in study.history().warnings(trial) { p.alarm role="alert" { (prose(&warning)) } }
            @if let Some(values) = describe_traced_values(study.definition(), trial) { p.note role="status" { (values) } }
        }
        @if let Some(verification) = find_new_verification(scene).filter(|_| shown.is_some()) { p.callout role="status" { (verification) } }
        @if let Some(change) = news { p.callout role="status" { b { (explain::change(change)) } } }
        @if shown.is_none() && study.get_prior_status().needs_rehearsal {
            p.callout { (REHEARSE) @if let Some(path) = study.path() { " Use " code { (commands::typed(path, "rehearse")) } "." } }
        }
        @if pending.iter().any(|trial| !is_shown(trial)) {
            div.choices { @for trial in &pending {
                button data-show=(trial.number) aria-pressed=(is_shown(trial)) { "Trial " (trial.number) }
            } }
        }
        @match shown {
            Some((trial, None)) => (setting(scene, trial)),
            Some((trial, Some(refusal))) => (refused(trial, refusal)),
            None if robot.is_none() => { h1 { "Which robot are you at?" } (render_robots(scene)) },
            None => (idle(scene)),
        }
        @if *running { p.callout { "A run has the robot. This page follows it." } }
    }
}

/// A button for each robot if there are several, and one that adds a robot.
pub(super) fn render_robots(Scene { study, robot, .. }: &Scene) -> Html {
    let mut names = study.history().list_robots();
    names.extend(robot.filter(|own| !names.contains(own)));
    html! { div.choices {
        @for name in names.iter().filter(|_| names.len() > 1) {
            button data-robot=(name) aria-pressed=(Some(*name) == *robot) {
                "Robot " (name)
                @if let Some(trial) = list_pending(study, Some(name), false).next() { ": trial " (trial.number) }
            }
        }
        button data-act="another" { "A trial for another robot" }
    } }
}

/// The verification that has finished since this robot was last given a trial.
fn find_new_verification<'a>(scene: &Scene<'a>) -> Option<&'a Verification> {
    let is_new = scene.study.history().is_after_verification(scene.robot?);
    scene.best.verifications.last().filter(|_| is_new)
}

fn edited(change: &str) -> Html {
    html! {
        p.alarm { "A tuned file, a parameter or a measurement was changed, so no trial is given. Is it still the same robot?" }
        div.choices { button data-act="keep_history" { "It is the same: keep the trials" } }
        (asking_first("It is another: start afresh", "Every trial so far becomes void, and stays listed.", "drop_history", "Yes, drop the trials"))
        (retrim_report::diff(change))
    }
}

/// A button that cannot be taken back, behind a question.
pub(super) fn asking_first(offer: &str, cost: &str, action: &str, answer: &str) -> Html {
    html! { details { summary { (offer) } p.note { (cost) } div.choices { button data-act=(action) { (answer) } } } }
}

/// Its values stay hidden. Its result is still taken, since it may have been run before the study changed.
fn refused(trial: &Trial, refusal: &Error) -> Html {
    let cause = match refusal {
        Error::Outdated { cause, .. } => format!("The study has changed, and now {cause}."),
        Error::FilesChanged(_) | Error::ParametersChanged(_) | Error::Unusable(_) => "See above.".into(),
        other => format!("Note that {other}."),
    };
    html! {
        h1 { "Do not run trial " (trial.number) }
        p.callout { (prose(&cause)) " If it was run already, record how it ended. If not, record it as void, or mend the cause." }
    }
}

fn setting(scene: &Scene, trial: &Trial) -> Html {
    let Scene { study, best, .. } = scene;
    let before = study.history().find_previous_trial(&trial.robot, trial.number);
    let (earlier, reference) = before.map_or_else(
        || (study.definition().start(), "the start".into()),
        |before| (study.history().values(before), format!("trial {}", before.number)),
    );
    let changed = trial.parameters.iter().filter(|(name, value)| earlier.get(*name) != Some(value)).count();
    let attempt = best.verifications.last().filter(|_| study.history().is_verifying());
    html! {
        h1 { "Trial " (trial.number) @if !trial.is_on_first_robot() || study.history().list_robots().len() > 1 { " on robot " (trial.robot) } @if let Some(name) = &trial.situation { " " span.situation { (name) } } }
        p.note {
            @if let (Origin::Verification { control, .. }, Some(attempt)) = (trial.origin, attempt) {
                @let arm = attempt.against.as_ref().filter(|_| control).unwrap_or(&attempt.recommended);
                @let earlier_pending_count = study.pending().filter(|other| other.origin == trial.origin && other.number < trial.number).count();
                b { "Verifying the " @if control { "start" } @else { "recommendation" } ", " (arm.trials + earlier_pending_count + 1) " of " (attempt.planned) ". " }
            }
            @if changed == 0 { "The same setting as " } @else { (counted(changed, "change")) " from " } (reference) "."
            " Seed " (trial.seed) "."
        }
        (values(&trial.parameters, &earlier))
        div.choices { (downloads(scene, &format!("id={}&", trial.id))) }
    }
}

fn values(values: &Parameters, earlier: &Parameters) -> Html {
    let mut values: Vec<_> = values
        .iter()
        .map(|(name, value)| (name, value, earlier.get(name).filter(|was| *was != value)))
        .collect();
    if values.len() > MANY {
        values.sort_by_key(|(_, _, was)| was.is_none());
    }
    html! { dl.setting.many[values.len() > MANY] { @for (name, value, was) in &values {
        div.changed[was.is_some()].long[value.to_string().len() > 8] {
            // A long name may wrap between its words.
            dt { @for word in name.split_inclusive(['.', '_']) { (word) wbr; } }
            dd { b { (value) } @if let Some(was) = was { " " small { (arrow(was, value)) "was " (was) } } }
        }
    } } }
}

fn downloads(Scene { study, view_request, .. }: &Scene, which: &str) -> Html {
    let files = study.definition().files.set().map(|set| set.copy_paths()).unwrap_or_default();
    html! { @for (index, (_, copy)) in files.iter().enumerate() {
        a.button download=(copy.file_name().unwrap_or_default().display()) href={ "file?" (which) "index=" (index) "&" (view_request.query) } { "↓ " (copy.display()) }
    } }
}

fn arrow(was: &Value, value: &Value) -> &'static str {
    match (was, was.number().zip(value.number())) {
        (Value::Switch(_), _) | (_, None) => "",
        (_, Some((was, value))) if value > was => "▲ ",
        _ => "▼ ",
    }
}

fn idle(scene: &Scene) -> Html {
    let Scene { study, best, running, view_request, .. } = scene;
    let verification = find_new_verification(scene);
    let is_awaiting = study.history().is_awaiting_verification_results();
    let is_blocked = best.obstacle.as_ref().is_some_and(|obstacle| *obstacle != Obstacle::Budget);
    let is_done =
        !running && !study.history().is_verifying() && (best.next != Next::Tune || verification.is_some());
    html! {
        h1 { @match (&best.obstacle, verification) {
            _ if *running => "Between trials",
            (Some(Obstacle::Crashes), _) => "Stopped: too many crashes",
            _ if is_blocked => "Stopped",
            _ if is_awaiting => "The verification waits for another robot",
            (_, Some(last)) if last.failed || best.proof == Proof::Failed => "The verification fell short",
            (_, Some(_)) if best.proof == Proof::Passed => "The verification passed",
            (_, Some(_)) => "The verification is finished",
            (Some(_), _) => "The budget is spent",
            _ if is_done && best.next != Next::Widen => "You can stop here",
            _ => "No trial is waiting",
        } }
        @if let Some(verification) = verification { p { (verification) } }
        @for trial in study.pending().filter(|trial| Some(trial.robot.as_str()) != scene.robot) {
            p.note { "Robot " (trial.robot) " has trial " (trial.number) " pending." }
        }
        @if is_done { p.callout { (prose(best.explanation.last().map_or("", String::as_str))) } }
        @if !running { div.choices {
            @if is_done && best.next == Next::Verify { button.primary data-verify { "Verify it" } }
            @if best.obstacle.is_none() && !is_awaiting {
                button.primary[!is_done || best.next == Next::Tune] data-act="next" { @if is_done { "Keep tuning" } @else { "Show the next trial" } }
            }
        } }
        @if is_done && !is_blocked {
            h3 { @if best.proof.holds() { "The verified setting" } @else { "The recommended setting, which is not verified" } }
            (values(&best.parameters, &study.definition().start()))
            div.choices { (downloads(scene, "")) a.button href={ "report?" (view_request.query) } target="_blank" { "The report" } }
        }
    }
}
