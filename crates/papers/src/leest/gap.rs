//! Section VI: the reality gap, and how well our simulator fits the thesis's.

use retrim_math::derive_seed;
use retrim_report::{Axis, Colour, Plot, Series, Table};
use retrim_worlds::delfly::{PUBLISHED, START};

use super::figures::flight_paths;
use super::learning::Plan;
use super::published::FIRST_REWARDS;
use super::rooms::{Room, listed, show};
use crate::Error;
use crate::reproduction::Section;
use crate::statistics::mean;

const FITTED: &str = "the simulator's constants were fitted to these rates";

pub(super) fn section(plan: Plan, rooms: &[Room]) -> Result<Section, Error> {
    let (flights, seed) = (plan.rating_flights(), derive_seed(plan.seed, 0));
    let mut section = Section::default();
    section.text(format!(
        "A tree of five numbers flies a DelFly out of a room through its window. A flight earns 5 for a success, 1 for a \
         crash and 0 for running out of time. θ1 is the rudder while cruising, θ2 the disparity at which it evades a \
         wall, θ3 the rudder for that, θ4 the window response at which it approaches, and θ5 the rudder for that. Each \
         of our rates in this section comes from the same {flights} starts, so a policy has one rate in every table. That \
         rate is still a sample, and may be up to {:.0} points from the policy's true one.",
        100.0 / (flights as f64).sqrt(),
    ));
    let columns = ["Environment", "Rudder limit, rad", "Speed, m/s", "Room, m", "Directions"];
    let mut table = Table::new(
        "Tables 1, 2, 7-1 and 7-2: the environments and the first policy",
        columns.into_iter().chain([
            "Success, %: thesis",
            "Success, %: ours",
            "Reward: thesis",
            "Reward: ours",
        ]),
    );
    let mut first = Vec::new();
    for (room, published) in rooms.iter().zip(PUBLISHED.iter().filter(|rate| rate.values == START)) {
        let ours = plan.rate(room, START)?;
        let constants: std::collections::HashMap<_, _> = room.world.constants().into_iter().collect();
        table.row([
            room.name.clone(),
            if room.number == 0 { "0.065" } else { "0.26" }.to_owned(),
            format!("{:.1}", constants["speed"]),
            format!("{} × {}", constants["window_wall"], constants["room_depth"]),
            room.directions.map(|direction| ["↓", "·", "↑"][(1 + direction) as usize]).join(" "),
            format!("{:.1}", published.percent),
            format!("{:.1}", ours.success),
            format!("{:.2}", FIRST_REWARDS[room.number]),
            format!("{:.2}", ours.reward),
        ]);
        first.push(ours);
    }
    section.table("table-1", table);
    let paths = rooms.iter().map(|room| flight_paths(room, START, seed)).collect::<Result<Vec<_>, _>>()?;
    let caption = "Figures 6 and 7-1: the first three flights of the first policy. Rings are starts; the window is on the right.";
    section.figure("figures-6-7-1-paths", caption, paths);

    section.fitted(
        "The first policy works in the baseline and fails in the adapted environments.",
        FITTED,
        format!(
            "Its success is {:.0}% in the baseline, and {} in environments 1 to 6.",
            first[0].success,
            listed(first[1..].iter().map(|ours| ours.success), 0, "%")
        ),
    );
    fit(&mut section, plan, rooms)?;
    let errors: Vec<f64> =
        first.iter().zip(FIRST_REWARDS).map(|(ours, published)| ours.reward - published).collect();
    section.claim(
        "The first policy has the published rewards, and so fails in the same way.",
        "In all seven environments, its mean reward is within 0.3 of the thesis's. Only the successes were fitted, not the share of crashes.",
        format!("Ours less the thesis's is {}, from the baseline to environment 6.", listed(errors.iter().copied(), 2, "")),
        errors.iter().all(|error| error.abs() <= 0.3),
    );
    Ok(section)
}

fn fit(section: &mut Section, plan: Plan, rooms: &[Room]) -> Result<(), Error> {
    let mut table = Table::new(
        "Every published policy in our simulator",
        ["Environment", "Thesis's table", "θ1 to θ5", "Success, %: thesis", "Success, %: ours"],
    );
    let mut points = Vec::new();
    let rooms_of = |world| rooms.iter().filter(move |room| room.preset == world);
    for (rate, room) in PUBLISHED.iter().flat_map(|rate| rooms_of(rate.world).map(move |room| (rate, room))) {
        let ours = plan.rate(room, rate.values)?.success;
        table.row([
            room.name.clone(),
            rate.table.to_owned(),
            show(rate.values),
            format!("{:.1}", rate.percent),
            format!("{ours:.1}"),
        ]);
        points.push((rate.percent, ours));
    }
    let error = mean(points.iter().map(|(published, ours)| (published - ours).abs()));
    let axis = |label| Axis::new(label).range(0.0, 100.0);
    let plot = Plot::new("The fit", axis("Success in the thesis, %"), axis("Ours, %"))
        .size(330, 240)
        .with(Series::line("", [(0.0, 0.0), (100.0, 100.0)]).colour(Colour::Grey))
        .with(Series::points("", points));
    section.table("published-policies", table);
    section.figure(
        "fit",
        "Each point is a row of the table above. Those far below the line are mostly of environment 1, the main misfit.",
        [plot],
    );
    let statement = "The 22 published policies have their published success.";
    section.fitted(
        statement,
        FITTED,
        format!("Our rates are a mean of {error:.1} points from the thesis's."),
    );
    Ok(())
}
