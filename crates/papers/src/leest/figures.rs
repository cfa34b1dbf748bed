//! The plots that several sections share.

use retrim_math::derive_seed;
use retrim_report::{Axis, Colour, Plot, Series};
use retrim_worlds::delfly::START;

use super::learning::Learning;
use super::rooms::{Policy, Room, flying};
use crate::Error;
use crate::figures::{quartiles, spread};
use crate::statistics::median;

const COLOURS: [Colour; 5] = [Colour::Blue, Colour::Orange, Colour::Green, Colour::Purple, Colour::Yellow];
/// The tree's actions, which are the thesis's three sub-behaviours.
const BEHAVIOURS: [(&str, &str); 3] =
    [("cruise_rudder", "Cruise"), ("evade_rudder", "Evade"), ("approach_rudder", "Approach")];

pub(super) const LEARNING_CAPTION: &str = "Lines and bands are the median and quartiles over the runs. Parameters are relative to their first values.";

/// For three environments: a row of parameters, and a row of rewards, against episodes.
pub(super) fn learning_process(learnings: &[Learning]) -> Vec<Plot> {
    let plot = |learning: &Learning, y| {
        Plot::new(&learning.room.name, Axis::new("Episode").whole(), y).size(330, 140)
    };
    let parameters = |learning: &Learning| {
        let moved = (0..5)
            .filter(|&index| learning.runs.iter().flatten().any(|stage| stage.policy[index] != START[index]));
        plot(learning, Axis::new("θ, relative")).with_all(moved.flat_map(|index| {
            let relative =
                |episode| quartiles(learning.at(episode).map(|stage| stage.policy[index] / START[index]));
            let points: Vec<_> =
                learning.episodes().map(|episode| (episode as f64, relative(episode))).collect();
            spread(&format!("θ{}", index + 1), &points)
                .map(|series| series.colour(COLOURS[index]).dashed(index % 2 == 1))
        }))
    };
    let rewards = |learning: &Learning| {
        let reward = |episode| quartiles(learning.at(episode).map(|stage| stage.performance.reward));
        let points: Vec<_> = learning.episodes().map(|episode| (episode as f64, reward(episode))).collect();
        plot(learning, Axis::new("Mean reward").range(0.0, 5.0))
            .with_all(spread("", &points).map(|series| series.colour(Colour::Ink)))
    };
    learnings.iter().map(parameters).chain(learnings.iter().map(rewards)).collect()
}

/// Median success against trials, up to `most`, for several methods in one environment.
pub(super) fn success_curves<'a>(
    room: &Room,
    most: usize,
    methods: impl IntoIterator<Item = (&'a str, &'a Learning)>,
) -> Plot {
    let curve = |(name, learning): (&str, &Learning)| {
        let success = |trials: usize| median(learning.success_after(trials as f64));
        Series::line(name, (0..=most).step_by(5).map(|trials| (trials as f64, success(trials))))
    };
    Plot::new(&room.name, Axis::new("Trials"), Axis::new("Median success, %").range(0.0, 100.0))
        .size(330, 170)
        .with_all(methods.into_iter().map(curve))
}

/// The first three flights of `seed` from above, coloured by sub-behaviour.
pub(super) fn flight_paths(room: &Room, policy: Policy, seed: u64) -> Result<Plot, Error> {
    let world = flying(room.world.clone(), policy)?;
    let traces =
        (0..3).map(|flight| world.trace(derive_seed(seed, flight))).collect::<Result<Vec<_>, _>>()?;
    let mut plot = retrim_worlds::flight_map(&room.name, &traces, &BEHAVIOURS).size(330, 0);
    // One scale for rooms that stand side by side.
    let side = traces[0].room.depth.max(traces[0].room.window_wall).max(8.0);
    [plot.x, plot.y] = [(); 2].map(|()| Axis::new("m").range(-0.3, side + 0.3));
    Ok(plot)
}
