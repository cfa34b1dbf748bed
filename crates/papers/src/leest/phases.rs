//! Section 4-3-2: the phases that a run passes through.

use rayon::prelude::*;
use retrim_math::derive_seed;
use retrim_report::{Axis, Colour, Marker, Plot, Series, Table};
use retrim_worlds::trash::{COLUMNS, Cell, Collector, Grid, Move, REFERENCE, ROWS, SENSORS, STEPS};

use super::q_learning::{CHECKPOINT, Run, Tests, score};
use crate::Options;
use crate::figures::{quartiles, spread};
use crate::reproduction::Section;
use crate::statistics::{median, percent};

/// Scores within this many points of a plateau's first are on it.
const PLATEAU_HEIGHT: f64 = 20.0;
/// The fewest checkpoints that make a plateau.
const PLATEAU_LENGTH: usize = 3;

/// The number of plateaus that lie clearly above all earlier ones.
fn rising_plateaus(mut scores: &[f64]) -> usize {
    let (mut count, mut highest) = (0, f64::MIN);
    while let Some(&first) = scores.first() {
        let length = scores.iter().take_while(|score| (*score - first).abs() <= PLATEAU_HEIGHT).count();
        if length >= PLATEAU_LENGTH && first > highest + PLATEAU_HEIGHT {
            (count, highest) = (count + 1, first);
        }
        scores = &scores[length..];
    }
    count
}

/// Which cells around the drone, as (ahead, to the right), hold something; what that is; and the right answers.
type Scene = (fn((isize, isize)) -> bool, Cell, &'static [Move]);

const WALL_AHEAD: [Scene; 1] = [(|(ahead, _)| ahead > 0, Cell::Wall, &[Move::Left, Move::Right])];
const TRASH_ASIDE: [Scene; 2] = [
    (|cell| cell == (0, -1), Cell::Trash, &[Move::Left]),
    (|cell| cell == (0, 1), Cell::Trash, &[Move::Right]),
];

/// The first checkpoint from which the tree answers a scene rightly for a whole plateau, and flies on in the open.
fn learned_at(run: &Run, scenes: &[Scene]) -> Option<usize> {
    let answers = |&tests: &Tests| {
        let mut collector = Collector::new(tests);
        let in_the_open = collector.decide(&[Cell::Empty; 8]).action == Move::Forward;
        in_the_open
            && scenes.iter().any(|(filled, cell, moves)| {
                let readings = SENSORS.map(|(_, place)| if filled(place) { *cell } else { Cell::Empty });
                moves.contains(&collector.decide(&readings).action)
            })
    };
    run.checkpoints.windows(PLATEAU_LENGTH).position(|trees| trees.iter().all(answers))
}

fn map(title: &str, tests: Tests, seed: u64) -> Plot {
    let (mut grid, mut collector) = (Grid::new(seed), Collector::new(tests));
    let centre = |(column, row): (usize, usize)| (column as f64 + 0.5, (ROWS - row) as f64 - 0.5);
    let walls = Series::boxes(
        "",
        grid.find(Cell::Wall).map(centre).map(|(x, y)| (x - 0.5, y - 0.5, x + 0.5, y + 0.5)),
    );
    let trash = Series::points("Trash at the start", grid.find(Cell::Trash).map(centre));
    let mut path = vec![centre(grid.position())];
    for _ in 0..STEPS {
        grid.step(collector.decide(&grid.sense()).action);
        path.push(centre(grid.position()));
    }
    Plot::new(title, Axis::new("").range(0.0, COLUMNS as f64), Axis::new("").range(0.0, ROWS as f64))
        .size(500, 260)
        .equal_scales()
        .with_all([walls.colour(Colour::Grey), trash.colour(Colour::Orange).marker(Marker::Diamond)])
        .with(Series::line("Path", path).colour(Colour::Blue).dashed(false))
}

/// Adds the figures and claims about the course of `runs`, whose last trees have these `scores`.
pub(super) fn add(section: &mut Section, options: Options, runs: &[Run], scores: &[f64]) {
    let seed = derive_seed(options.seed, 5);
    let episodes = options.count(100, 10);
    let curve = |run: &Run| -> Vec<f64> {
        // A tree often stays the same from one checkpoint to the next.
        run.checkpoints
            .chunk_by(|a, b| a == b)
            .flat_map(|same| vec![score(same[0], episodes, seed); same.len()])
            .collect()
    };
    let curves: Vec<Vec<f64>> = runs.par_iter().map(curve).collect();
    let mut ranked: Vec<usize> = (0..runs.len()).collect();
    ranked.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    let middle = ranked[runs.len() / 2];
    let typical = &runs[middle];

    let plot = |title, label| Plot::new(title, Axis::new("Episode"), Axis::new(label)).size(500, 180);
    let by_episode =
        |pick: fn(&(f64, f64)) -> f64| (1..).map(f64::from).zip(typical.episodes.iter().map(pick));
    let episode_of = |checkpoint: usize| (checkpoint * CHECKPOINT) as f64;
    let all: Vec<_> = (0..curves[0].len())
        .map(|at| (episode_of(at), quartiles(curves.iter().map(|curve| curve[at]))))
        .collect();
    section.figure(
        "figures-4-4-4-5",
        "The first three plots are Figures 4-4 and 4-5, for the best variant's run of median score. The last shows the median and quartiles of all its runs.",
        [
            plot("Mean Q-value", "Q").with(Series::line("", by_episode(|episode| episode.1))),
            plot("Reward while learning", "Reward").with(Series::paths("", [by_episode(|episode| episode.0).collect()])),
            plot("Score of its tree", "Score").with(Series::points("", (0..).map(episode_of).zip(curves[middle].clone()))),
            plot("Score of the tree, all runs", "Score").with_all(spread("", &all)).rule_y(266.0, "reference"),
        ],
    );
    let maps = [map("The reference tree", *REFERENCE, seed), map("That run's last tree", typical.last, seed)];
    section.figure(
        "figure-4-1-grid",
        "Each tree flies one episode of the fitted map, from the same start.",
        maps,
    );
    let mut table =
        Table::new("What each condition tests", ["Condition", "Reference", "Median run", "Best run"]);
    let trees = [*REFERENCE, typical.last, runs[ranked[runs.len() - 1]].last];
    for condition in 0..REFERENCE.len() {
        table.row(
            [(condition + 1).to_string()].into_iter().chain(trees.map(|tests| tests[condition].to_string())),
        );
    }
    section.table("trash-conditions", table);

    let plateaus = median(curves.iter().map(|curve| rising_plateaus(curve) as f64));
    section.claim(
        "Learning passes through five phases, each with its own score.",
        "The best variant's median run has four to six plateaus. A plateau is three checkpoints, ten episodes apart, that score within 20 points of each other and over 20 above every earlier plateau.",
        format!("The median number of plateaus is {plateaus}."),
        (4.0..=6.0).contains(&plateaus),
    );
    let walls_first = percent(runs, |run| {
        learned_at(run, &WALL_AHEAD).unwrap_or(usize::MAX)
            < learned_at(run, &TRASH_ASIDE).unwrap_or(usize::MAX)
    });
    section.claim(
        "Turning at walls is learned before turning towards trash.",
        "In most of the best variant's runs, the tree turns at a wall ahead for three checkpoints in a row before it does so for trash at its side.",
        format!("Walls come first in {walls_first:.0}% of runs."),
        walls_first > 50.0,
    );
}

#[cfg(test)]
mod tests {
    use super::rising_plateaus;

    #[test]
    fn outliers_and_returns_are_no_new_phases() {
        let scores = [
            -900.0, -905.0, -890.0, 300.0, 0.0, 5.0, 9.0, -900.0, -900.0, -900.0, 1.0, 2.0, 3.0, 80.0, 85.0,
            70.0,
        ];
        assert_eq!(rising_plateaus(&scores), 3);
    }
}
