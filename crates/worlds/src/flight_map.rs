//! The DelFly's room from above, as the thesis draws it.

use retrim_report::{Axis, Colour, Marker, Plot, Series};

use crate::{Ending, Room, Trace};

const COLOURS: [Colour; 6] =
    [Colour::Blue, Colour::Orange, Colour::Green, Colour::Purple, Colour::Yellow, Colour::Sky];

/// Flights in one room, coloured by the node in control. `legend` pairs each node with its label.
pub fn flight_map(title: &str, traces: &[Trace], legend: &[(&str, &str)]) -> Plot {
    let mut stretches = vec![Vec::new(); legend.len()];
    for trace in traces {
        let mut tick = 0;
        for same in trace.nodes.chunk_by(|a, b| a == b) {
            if let Some(behaviour) = legend.iter().position(|(node, _)| *node == same[0]) {
                stretches[behaviour].push(trace.positions[tick..=tick + same.len()].to_vec());
            }
            tick += same.len();
        }
    }
    let room = traces.first().map(|trace| trace.room);
    let walls = room.into_iter().flat_map(|Room { depth, window_wall: width, window_size }| {
        let [left, right] = [1.0, -1.0].map(|side| (depth, (width + side * window_size) / 2.0));
        [left, (depth, width), (0.0, width), (0.0, 0.0), (depth, 0.0), right]
    });
    let ending = |ending| traces.iter().filter(move |trace| trace.flight.ending == ending);
    let axis = || Axis::new("m");
    let paths = (legend.iter().zip(stretches).zip(COLOURS.into_iter().cycle()))
        .map(|(((_, label), paths), colour)| Series::paths(*label, paths).colour(colour).dashed(false));
    let starts = Series::points("", traces.iter().filter_map(|trace| trace.positions.first().copied()));
    let crashes =
        Series::points("", ending(Ending::Crash).filter_map(|trace| trace.positions.last().copied()));
    let through = ending(Ending::Success).count();
    Plot::new(format!("{title}: {through} of {} get out", traces.len()), axis(), axis())
        .equal_scales()
        .with(Series::line("", walls).colour(Colour::Ink).dashed(false))
        .with_all(paths)
        .with(starts.colour(Colour::Ink).marker(Marker::Ring))
        .with(crashes.colour(Colour::Ink).marker(Marker::Cross))
}
