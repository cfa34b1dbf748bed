//! What the model believes: slices through the recommendation, and which parameters matter.

use maud::{Html, html};
use retrim_report::{Axis, Colour, Marker, Plot, Series};
use retrim_study::explain::CONVINCING;
use retrim_study::tune::{Domain, Parameter};
use retrim_study::{Best, Interval, Parameters, Result, Study, Trial};

use super::{Gallery, marks};

/// Points along a slice, and cells along the side of a map.
const SLICE_POINTS: usize = 41;
const MAP_CELLS: usize = 24;
/// Each pair among up to this many parameters gets a map. Past the first two, they must be this likely to matter.
const PAIRED: usize = 4;
const PLAUSIBLE: f64 = 0.2;

pub(super) fn section(
    study: &mut Study,
    best: &Best,
    plotted: &[usize],
    gallery: &mut Gallery,
) -> Result<Option<Html>> {
    if plotted.is_empty() || best.bisection.is_some() || !crate::standing::knows_something(best) {
        return Ok(None);
    }
    let all = &study.definition().space.parameters;
    let parameters: Vec<Parameter> = plotted.iter().map(|&index| all[index].clone()).collect();
    let slices =
        parameters.iter().map(|parameter| slice(study, best, parameter)).collect::<Result<Vec<_>>>()?;
    let plausible = best.importance.values().filter(|&&chance| chance >= PLAUSIBLE).count();
    let paired = &parameters[..parameters.len().min(plausible.clamp(2, PAIRED))];
    let pairs = paired.iter().enumerate().flat_map(|(at, x)| paired[at + 1..].iter().map(move |y| [x, y]));
    let maps = pairs.map(|pair| map(study, best, pair)).collect::<Result<Vec<_>>>()?;
    Ok(Some(html! {
        p.note {
            "Modelled success as one parameter moves and the others stay at the recommendation, which the dotted line marks. "
            "The markers are all the trials, whatever their other values were."
        }
        (gallery.grid(slices))
        @if !maps.is_empty() {
            p.note { "The same for pairs of the most important parameters. Settings that break a constraint are blank." }
            (gallery.grid(maps))
        }
    }))
}

/// The recommendation with some parameters moved.
pub(super) fn moved<const N: usize>(best: &Best, parameters: [&Parameter; N], codes: [f64; N]) -> Parameters {
    let mut setting = best.parameters.clone();
    setting.extend(
        parameters.iter().zip(codes).map(|(parameter, code)| (parameter.name.clone(), parameter.value(code))),
    );
    setting
}

/// Values across a parameter's range, the recommended one among them.
pub(super) fn codes_along(best: &Best, parameter: &Parameter) -> Vec<f64> {
    let count = parameter.levels().unwrap_or(SLICE_POINTS);
    let spread = |step: usize| parameter.round(parameter.at_unit(step as f64 / (count - 1) as f64));
    let recommended = marks::position(parameter, &best.parameters).unwrap_or(parameter.start);
    let mut codes: Vec<f64> = (0..count).map(spread).chain([recommended]).collect();
    codes.sort_by(f64::total_cmp);
    codes.dedup();
    codes
}

fn slice(study: &mut Study, best: &Best, parameter: &Parameter) -> Result<Plot> {
    let (codes, recommended) = (
        codes_along(best, parameter),
        marks::position(parameter, &best.parameters).unwrap_or(parameter.start),
    );
    let rates = study
        .model()
        .predict(&codes.iter().map(|&code| moved(best, [parameter], [code])).collect::<Vec<_>>())?;
    let in_percent = |rate: Interval| Interval {
        estimate: 100.0 * rate.estimate,
        low: 100.0 * rate.low,
        high: 100.0 * rate.high,
    };
    let model = marks::model(parameter, codes.into_iter().zip(rates.into_iter().map(in_percent)));
    let position = marks::positions(study, parameter);
    let place = |trial: &Trial| Some((position(trial)?, marks::height(trial)));
    Ok(Plot::new(
        format!("Success by {}", parameter.name),
        marks::axis(study, parameter, &parameter.name),
        marks::percent_axis("Success, %"),
    )
    .size(330, 130)
    .with_all(model)
    .with_all(marks::by_success(study, [Colour::Green, Colour::Orange], place))
    .rule_x(recommended, ""))
}

/// A side of a map. Its cells are evenly spaced, so a log scale is drawn as the logarithm.
struct Side<'a> {
    parameter: &'a Parameter,
    log: bool,
    codes: Vec<f64>,
}

impl<'a> Side<'a> {
    fn of(parameter: &'a Parameter) -> Self {
        let middle = |cell: usize| parameter.at_unit((cell as f64 + 0.5) / MAP_CELLS as f64);
        let codes = match parameter.levels() {
            Some(levels) => (0..levels).map(|level| level as f64).collect(),
            None => (0..MAP_CELLS).map(middle).collect(),
        };
        Self { parameter, log: matches!(parameter.domain, Domain::Number { log: true, .. }), codes }
    }

    fn warp(&self, code: f64) -> f64 {
        if self.log { code.log10() } else { code }
    }

    fn centres(&self) -> Vec<f64> {
        self.codes.iter().map(|&code| self.warp(code)).collect()
    }

    fn position(&self, values: &Parameters) -> Option<f64> {
        marks::position(self.parameter, values).map(|code| self.warp(code))
    }

    fn axis(&self, study: &Study) -> Axis {
        let (name, (low, high)) = (&self.parameter.name, self.parameter.bounds());
        if self.log {
            Axis::new(format!("log₁₀ {name}")).range(low.log10(), high.log10())
        } else {
            marks::axis(study, self.parameter, name)
        }
    }
}

fn map(study: &mut Study, best: &Best, pair: [&Parameter; 2]) -> Result<Plot> {
    let [x, y] = pair.map(Side::of);
    let cells = y.codes.iter().flat_map(|&up| x.codes.iter().map(move |&across| [across, up]));
    let settings: Vec<_> =
        cells.map(|[across, up]| moved(best, pair, [pair[0].round(across), pair[1].round(up)])).collect();
    let rates = study.model().predict(&settings)?;
    let space = &study.definition().space;
    let shade = |(setting, rate): (&Parameters, Interval)| {
        let codes = || {
            space.parameters.iter().filter_map(|known| marks::position(known, setting)).collect::<Vec<_>>()
        };
        if space.constraints.iter().all(|constraint| constraint.holds(&codes())) {
            100.0 * rate.estimate
        } else {
            f64::NAN
        }
    };
    let values = settings.iter().zip(rates).map(shade).collect();
    let [across, up] = pair.map(|parameter| marks::positions(study, parameter));
    let place = |trial: &Trial| Some((x.warp(across(trial)?), y.warp(up(trial)?)));
    let recommended = x.position(&best.parameters).zip(y.position(&best.parameters));
    Ok(Plot::new(format!("{} and {}", pair[0].name, pair[1].name), x.axis(study), y.axis(study))
        .size(330, 220)
        .with(
            Series::heat("Success in %", x.centres(), y.centres(), values, (0.0, 100.0))
                .colour(Colour::Green),
        )
        .with_all(marks::by_success(study, [Colour::Ink; 2], place))
        .with(Series::points("recommended", recommended).colour(Colour::Orange).marker(Marker::Diamond)))
}

pub(super) fn importance(
    study: &Study,
    best: &Best,
    ranked: &[usize],
    gallery: &mut Gallery,
) -> Option<Html> {
    let names = ranked.iter().rev().map(|&index| &study.definition().space.parameters[index].name);
    let rows: Vec<_> = names.filter_map(|name| Some((name, *best.importance.get(name)?))).collect();
    let bars = |shown: bool, colour| {
        let chosen = rows.iter().enumerate().filter(|(_, (_, chance))| (*chance >= CONVINCING) == shown);
        let boxes =
            chosen.map(|(row, (_, chance))| (0.0, row as f64 - 0.3, 100.0 * chance, row as f64 + 0.3));
        Series::boxes("", boxes).colour(colour)
    };
    let names = Axis::new("").categories(rows.iter().map(|(name, _)| *name));
    let plot = Plot::new(
        "Which parameters matter",
        marks::percent_axis("Probability that putting it back hurts, %"),
        names,
    )
    .with_all([bars(true, Colour::Blue), bars(false, Colour::Grey)])
    .rule_x(100.0 * CONVINCING, "");
    (best.trials > 0 && !rows.is_empty()).then(|| {
        html! {
            p.note { "A bar past the dotted line is shown to matter. A short one may only lack evidence." }
            (gallery.wide(plot, 24 * rows.len() as u32))
        }
    })
}
