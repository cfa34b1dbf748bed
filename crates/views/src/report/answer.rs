//! The top of the report: what changed, how well it works, and what to do next.

use maud::{Html, html};
use retrim_report::Meter;
use retrim_study::explain::{counted, percent};
use retrim_study::{Best, Finding, Goal, Obstacle, Study};

use crate::standing::{self, prose};

/// Two rates over that many flights differ by this much only if they really do.
const CLEAR_DIFFERENCE: f64 = 0.03;

pub(super) fn section(name: &str, study: &Study, best: &Best, true_success: Option<[f64; 2]>) -> Html {
    let tally = study.tally();
    html! {
        p.eyebrow { (name) @if tally.told > 0 { " · " (tally.successes) " of " (counted(tally.told, "trial")) " succeeded" } }
        h1 { (headline(best, true_success)) }
        @if let Some(description) = retrim_robots::describe_servo(study.definition()) { p { (description) } }
        p.callout { b { "Next: " } (prose(&crate::commands::advice(study, best))) }
        @if let Some(Obstacle::Edited(cause) | Obstacle::Unusable(cause)) = &best.obstacle {
            // The difference could hold anything that the file does.
            @if !study.files().is_private() { (retrim_report::diff(cause)) }
        }
        div.answer {
            div {
                @if let Some(table) = standing::measurements(best) { h3 { "Estimated measurements" } (table) }
                @if let Some(rates) = true_success {
                    h3 { "True success, in 10,000 fresh simulated flights" }
                    @for (label, rate) in ["Start", "Recommended"].into_iter().zip(rates) {
                        (Meter { label: label.into(), rate, interval: None, target: Some(best.target) })
                    }
                }
                h3 { "Estimated success" }
                (standing::estimates(best))
                (standing::verification(best))
            }
            div {
                h3 { "What changed" }
                (standing::changes(best))
                @if !best.priors.is_empty() { h3 { "How far earlier knowledge is believed" } }
                @for prior in &best.priors {
                    (Meter { label: prior.name.clone(), rate: prior.trust, interval: None, target: None })
                }
            }
        }
        @if standing::knows_something(best) {
            h3 { "In words" }
            // The first sentence repeats the table of changes.
            ul { @for finding in standing::findings(best).iter().skip(1) { li { (prose(finding)) } } }
        }
    }
}

/// Where the truth can be measured, it outranks the model's estimates of success.
fn headline(best: &Best, true_success: Option<[f64; 2]>) -> String {
    let is_estimated = !matches!(
        best.finding,
        Finding::NoResult | Finding::Verified | Finding::VerificationFailed | Finding::Unmeasured
    );
    match true_success.filter(|_| is_estimated && best.goal == Goal::Success && !best.changed.is_empty()) {
        Some([before, after]) if (after - before).abs() >= CLEAR_DIFFERENCE => {
            format!("The simulated drone's success went from {} to {}", percent(before), percent(after))
        }
        Some([before, _]) => format!("The simulated drone's success stayed at about {}", percent(before)),
        None => best.headline.clone(),
    }
}
