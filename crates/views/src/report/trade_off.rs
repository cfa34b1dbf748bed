//! With several goals: the settings that no other beats on all of them, beside the start.

use maud::{Html, html};
use retrim_report::{Axis, Colour, Marker, Plot, Series, Table};
use retrim_study::explain::{amount, percent};
use retrim_study::{Best, Interval, Study, describe};

use super::Gallery;
use crate::table::label;

/// The name of each role of a setting, and its style in a plot.
const ROLES: [(&str, Colour, Marker); 3] = [
    ("start", Colour::Grey, Marker::Square),
    ("alternative", Colour::Blue, Marker::Circle),
    ("recommended", Colour::Orange, Marker::Diamond),
];

struct Row {
    role: &'static str,
    goal_means: Vec<Interval>,
    success: Interval,
    setting: String,
}

pub(super) fn render_section(study: &Study, best: &Best, gallery: &mut Gallery) -> Option<Html> {
    let names: Vec<&String> = best.trade_off.first()?.goals.keys().collect();
    let goals: Vec<_> = names.iter().map(|name| best.measurements.get(*name)).collect::<Option<_>>()?;
    let [start, alternative, recommended] = ROLES.map(|(role, ..)| role);
    let mut rows = vec![
        Row {
            role: start,
            goal_means: goals.iter().map(|goal| goal.start).collect(),
            success: best.start_success,
            setting: describe(&study.definition().start()),
        },
        Row {
            role: recommended,
            goal_means: goals.iter().map(|goal| goal.value).collect(),
            success: best.success,
            setting: describe(&best.parameters),
        },
    ];
    rows.extend(best.trade_off.iter().filter(|point| point.parameters != best.parameters).map(|point| Row {
        role: alternative,
        goal_means: point.goals.values().copied().collect(),
        success: point.success,
        setting: describe(&point.parameters),
    }));
    let headings =
        ["Setting"].into_iter().chain(names.iter().map(|name| name.as_str())).chain(["Success", "Values"]);
    let mut table = Table::new("", headings);
    for row in &rows {
        let means = row.goal_means.iter().zip(&goals).map(|(mean, goal)| amount(mean, &goal.unit));
        table.row(
            [row.role.into()]
                .into_iter()
                .chain(means)
                .chain([percent(row.success.estimate), row.setting.clone()]),
        );
    }
    let plot_against_first = |index: usize| {
        let draw_role = |(role, colour, marker): (&str, Colour, Marker)| {
            let own = rows.iter().filter(|row| row.role == role);
            let points: Vec<_> =
                own.map(|row| (row.goal_means[0].estimate, row.goal_means[index].estimate)).collect();
            (!points.is_empty()).then(|| Series::points(role, points).colour(colour).marker(marker))
        };
        let [x, y] = [0, index].map(|index| Axis::new(label(study, names[index])));
        Plot::new(format!("{} against {}", names[index], names[0]), x, y)
            .size(330, 200)
            .with_all(ROLES.into_iter().filter_map(draw_role))
    };
    Some(html! {
        p.note {
            "Modelled means. No setting is known to beat the recommendation or an alternative on every goal. A goal's "
            "weight moves the recommendation among them."
        }
        (gallery.grid((1..names.len()).map(plot_against_first))) (table)
    })
}
