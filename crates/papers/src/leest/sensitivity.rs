//! Section VII-D: how much ε and η matter.

use rayon::prelude::*;
use retrim_report::{Axis, Plot, Series};
use retrim_tune::dips::Gains;

use super::learning::{Plan, Stage, Variant};
use super::rooms::{Room, listed};
use crate::reproduction::Section;
use crate::statistics::{deviation, index_of_largest, mean, median, percent};
use crate::{Error, Options};

const RUNS: usize = 25;

/// The runs of one ε and η, each at its highest reward.
struct Cell {
    epsilon: f64,
    reward: f64,
    spread: f64,
    episode: f64,
}

type Measure = fn(&Cell) -> f64;

fn cell(plan: Plan, room: &Room, epsilon: f64, eta: f64) -> Result<Cell, Error> {
    let learning = plan
        .learn(room, Variant { gains: [Gains { epsilon, eta, ..Gains::THESIS }; 5], ..Variant::default() })?;
    let highest = |stages: &Vec<Stage>| {
        let rewards: Vec<f64> = stages.iter().map(|stage| stage.performance.reward).collect();
        let episode = index_of_largest(&rewards);
        (rewards[episode], episode as f64)
    };
    let (rewards, episodes): (Vec<f64>, Vec<f64>) = learning.runs.iter().map(highest).unzip();
    Ok(Cell { epsilon, spread: deviation(&rewards), reward: mean(rewards), episode: mean(episodes) })
}

pub(super) fn section(options: Options, plan: Plan, rooms: &[Room]) -> Result<Section, Error> {
    let (plan, side) = (plan.at_most(options.count(RUNS, 2)), options.count(10, 3));
    let epsilons: Vec<f64> = (0..side).map(|step| 0.05 + 0.45 * step as f64 / (side - 1) as f64).collect();
    let etas: Vec<f64> = epsilons.iter().map(|epsilon| 1.0 + epsilon).collect();
    let grid = |room| {
        (0..side * side)
            .into_par_iter()
            .map(|index| cell(plan, room, epsilons[index % side], etas[index / side]))
            .collect()
    };
    let grids: Vec<Vec<Cell>> = rooms.iter().map(grid).collect::<Result<_, _>>()?;

    let mut section = Section::default();
    let measures: [(&str, &str, Measure, f64); 3] = [
        ("highest reward", "Reward", |cell| cell.reward, 5.0),
        ("its deviation", "Reward", |cell| cell.spread, 2.0),
        ("its episode", "Episode", |cell| cell.episode, 20.0),
    ];
    let plots = rooms.iter().zip(&grids).flat_map(|(room, cells)| {
        measures.map(|(name, unit, measure, most)| {
            Plot::new(format!("{}: {name}", room.name), Axis::new("ε"), Axis::new("η")).size(330, 180).with(
                Series::heat(
                    unit,
                    epsilons.clone(),
                    etas.clone(),
                    cells.iter().map(measure).collect(),
                    (0.0, most),
                ),
            )
        })
    });
    let caption = format!(
        "In Figure 10, each cell is the mean of {} runs. As in the thesis, each run counts at its best measured episode, which flatters it.",
        plan.runs
    );
    section.figure("figure-10-sensitivity", &caption, plots);

    let over = |measure: &dyn Fn(&[Cell]) -> f64| [0, 1, 2].map(|index| measure(&grids[index]));
    let between = |cells: &[Cell], low: f64, high: f64, measure: Measure| -> Vec<f64> {
        cells.iter().filter(|cell| (low - 1e-9..=high + 1e-9).contains(&cell.epsilon)).map(measure).collect()
    };
    let steady = over(&|cells| {
        let rewards = between(cells, 0.15, 0.45, |cell| cell.reward);
        let middle = median(rewards.iter().copied());
        percent(rewards, |reward| (reward - middle).abs() <= 0.5)
    });
    section.claim(
        "Away from the extremes, DIPS is robust to ε and η in environments 1 and 3.",
        "Of the grid's cells with ε from 0.15 to 0.45, 90% have a reward within 0.5 of their median, in both environments.",
        format!("{:.0}% do in environment 1, and {:.0}% in environment 3.", steady[0], steady[2]),
        steady[0].min(steady[2]) >= 90.0,
    );
    let spreads = over(&|cells| deviation(&between(cells, 0.0, 1.0, |cell| cell.reward)));
    section.claim(
        "Environment 2 is the most sensitive to ε and η.",
        "The standard deviation of the reward over the grid of ε and η is largest in environment 2.",
        format!("It is {} in environments 1, 2 and 3.", listed(spreads, 2, "")),
        index_of_largest(&spreads) == 1,
    );
    let losses = over(&|cells| {
        mean(between(cells, 0.1, 0.5, |cell| cell.reward))
            - mean(between(cells, 0.0, 0.05, |cell| cell.reward))
    });
    section.claim(
        "An ε below 0.1 gives a low reward.",
        "On average over the environments, the reward at ε = 0.05 is at least 0.5 below that at larger ε.",
        format!("It is lower by {} in environments 1, 2 and 3.", listed(losses, 2, "")),
        mean(losses) >= 0.5,
    );
    let saved = over(&|cells| {
        mean(between(cells, 0.0, 0.25, |cell| cell.episode))
            - mean(between(cells, 0.3, 0.5, |cell| cell.episode))
    });
    section.claim(
        "A larger ε needs fewer episodes.",
        "In each environment, runs with ε of 0.3 or more reach their best reward in an earlier episode than the others.",
        format!("They are earlier by {} episodes in environments 1, 2 and 3.", listed(saved, 1, "")),
        saved.iter().all(|&episodes| episodes > 0.0),
    );
    Ok(section)
}
