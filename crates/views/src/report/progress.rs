//! The study, trial by trial.

use maud::{Html, html};
use retrim_report::{Axis, Colour, Plot, Series};
use retrim_study::{Best, Ending, Interval, Origin, Study, Trial};

use super::{Gallery, MOST_PLOTTED, marks};

/// The trials in the running share of successes. A short window shows a brief run of failures in a long life.
const MIN_WINDOW: usize = 10;
const MAX_WINDOW: usize = 30;
/// The window grows once it would be narrower than about two pixels.
const MAX_WINDOW_COUNT: usize = 500;

pub(super) fn trial_span(study: &Study) -> (f64, f64) {
    (0.5, study.trials().len().max(5) as f64 + 0.5)
}

pub(super) fn trial_axis(study: &Study) -> Axis {
    let (first, last) = trial_span(study);
    Axis::new("Trial").range(first, last).whole()
}

fn level(study: &Study, name: &str, value: f64) -> Series {
    Series::line(name, <[f64; 2]>::from(trial_span(study)).map(|end| (end, value)))
}

pub(super) fn by_trial(study: &Study, best: &Best, gallery: &mut Gallery) -> Option<Html> {
    let told: Vec<&Trial> = study.trials().iter().filter(|trial| trial.ending().is_some()).collect();
    let window = (told.len() / 10).clamp(MIN_WINDOW, MAX_WINDOW).max(told.len() / MAX_WINDOW_COUNT);
    let success = success(study, &told, window)?;
    Some(html! {
        p.note {
            "Each marker is a trial, and the line is the share of successes among the last " (window)
            ", with its exact interval. Trials explore, so they may succeed less often than the recommendation would."
        }
        (gallery.wide(with_events(success, study, best).with(level(study, "target", 100.0 * best.target).colour(Colour::Grey).dashed(true)), 190))
    })
}

fn success(study: &Study, told: &[&Trial], window: usize) -> Option<Plot> {
    told.first()?;
    let won = |index: usize| usize::from(told[index].ending() == Some(Ending::Success));
    let (mut successes, mut line, mut band) = (0, Vec::new(), Vec::new());
    for (index, trial) in told.iter().enumerate() {
        successes = successes + won(index) - index.checked_sub(window).map_or(0, won);
        let rate = Interval::exact(successes, window.min(index + 1));
        line.push((trial.number as f64, 100.0 * rate.estimate));
        band.push((trial.number as f64, 100.0 * rate.low, 100.0 * rate.high));
    }
    let name = format!("last {window} trials");
    let plot = Plot::new("Success by trial", trial_axis(study), marks::percent_axis("Success, %")).with_all(
        [Series::band(&name, band), Series::line(name, line)].map(|series| series.colour(Colour::Blue)),
    );
    Some(plot.with_all(marks::by_outcome(study, |trial| Some((trial.number as f64, marks::height(trial))))))
}

/// Marks where the world changed and where verification began.
fn with_events(mut plot: Plot, study: &Study, best: &Best) -> Plot {
    for change in &best.changes {
        plot = plot.rule_x(
            change.since as f64 - 0.5,
            if change.recalled { "changed back" } else { "world changed" },
        );
    }
    let verifies = |trial: &Trial| matches!(trial.origin, Origin::Verification { .. });
    for pair in study.trials().windows(2).filter(|pair| !verifies(&pair[0]) && verifies(&pair[1])) {
        plot = plot.rule_x(pair[1].number as f64 - 0.5, "verification");
    }
    plot
}

pub(super) fn by_parameter(
    study: &Study,
    best: &Best,
    plotted: &[usize],
    gallery: &mut Gallery,
) -> Option<Html> {
    let path = |&index: &usize| {
        let parameter = &study.definition().space.parameters[index];
        let position = marks::positions(study, parameter);
        let place = |trial: &Trial| Some((trial.number as f64, position(trial)?));
        let recommended = marks::position(parameter, &best.parameters).unwrap_or(parameter.start);
        Plot::new(&parameter.name, trial_axis(study), marks::axis(study, parameter, ""))
            .size(330, 150)
            .with(
                level(study, "start", study.definition().space.get_reference()[index])
                    .colour(Colour::Grey)
                    .dashed(true),
            )
            .with(level(study, "recommended", recommended).colour(Colour::Blue).dashed(false))
            .with_all(marks::by_outcome(study, place))
    };
    (best.trials > 0 && !plotted.is_empty()).then(|| {
        html! {
            p.note {
                "The value that each trial ran, across the whole range."
                @if plotted.len() == MOST_PLOTTED && best.parameters.len() > MOST_PLOTTED { " Only the " (MOST_PLOTTED) " most important parameters are drawn." }
            }
            (gallery.grid(plotted.iter().map(path)))
        }
    })
}
