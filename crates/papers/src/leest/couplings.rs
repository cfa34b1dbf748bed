//! Section IV-B and chapter 5: the reward over every pair of parameters.

use retrim_math::derive_seed;
use retrim_report::{Axis, Colour, Marker, Plot, Series, Table};
use retrim_worlds::delfly::START;

use super::peaks::count_peaks;
use super::rooms::{Policy, Room, sweep};
use crate::reproduction::Section;
use crate::statistics::{Lead, correlation, index_of_largest, percent};
use crate::{Error, Options};

/// The reward over two parameters, with the others held at a policy.
struct Coupling {
    pair: (usize, usize),
    /// Row by row; the first of the pair runs along a row.
    policies: Vec<Policy>,
    rewards: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Survey {
    side: usize,
    flights: usize,
    seed: u64,
}

impl Survey {
    /// All ten pairs, in the order θ1 θ2, θ1 θ3, and so on.
    fn around(self, room: &Room, policy: Policy) -> Result<Vec<Coupling>, Error> {
        let coupling = |pair @ (across, up): (usize, usize)| {
            let cell = |x, y| {
                let mut changed = policy;
                (changed[across], changed[up]) = (x, y);
                changed
            };
            let row = |y| sweep(across, self.side).into_iter().map(move |x| cell(x, y));
            let policies: Vec<Policy> = sweep(up, self.side).into_iter().flat_map(row).collect();
            let measured = room.measure(policies.iter().map(|&policy| (policy, self.seed)), self.flights)?;
            Ok(Coupling {
                pair,
                policies,
                rewards: measured.iter().map(|performance| performance.reward).collect(),
            })
        };
        (0..5).flat_map(|across| (across + 1..5).map(move |up| (across, up))).map(coupling).collect()
    }

    fn plot(
        self,
        room: &Room,
        policy: Policy,
        Coupling { pair: (across, up), rewards, .. }: &Coupling,
    ) -> Plot {
        let [x, y] = [across, up].map(|index| format!("θ{}", index + 1));
        Plot::new(format!("{}: {x} and {y}", room.name), Axis::new(x), Axis::new(y))
            .size(192, 120)
            .with(Series::heat(
                "",
                sweep(*across, self.side),
                sweep(*up, self.side),
                rewards.clone(),
                (0.0, 5.0),
            ))
            .with(
                Series::points("", [(policy[*across], policy[*up])])
                    .colour(Colour::Orange)
                    .marker(Marker::Ring),
            )
    }
}

/// `tuned` holds the baseline with the first policy, and environments 1 to 3 with their final ones.
pub(super) fn section(options: Options, tuned: &[(&Room, Policy)]) -> Result<Section, Error> {
    let survey = Survey {
        side: options.count(21, 5),
        flights: options.count(100, 4),
        seed: derive_seed(options.seed, 2),
    };
    let mut section = Section::default();
    section.text(format!(
        "Each map is a grid of {0} × {0} settings, and each setting flies from the same {1} starts. Colour is the mean \
         reward, from 0 (dark) to 5 (yellow), and the ring is the policy that gives the other three parameters.",
        survey.side, survey.flights
    ));
    let untuned = tuned.iter().map(|&(room, _)| (room, START, "first"));
    let mut figures = Vec::new();
    for (number, (room, policy, name)) in
        (1..).zip(untuned.chain(tuned[1..].iter().map(|&(room, policy)| (room, policy, "final"))))
    {
        let couplings = survey.around(room, policy)?;
        let also = if number == 1 { " Its maps of θ1 with θ2 and θ5 are Figure 5." } else { "" };
        let caption = format!("Figure 5-{number} ({}) varies the {name} policy.{also}", room.name);
        let plots = couplings.iter().map(|coupling| survey.plot(room, policy, coupling));
        section.figure(&format!("figure-5-{number}-couplings"), &caption, plots);
        figures.push(couplings);
    }

    let single =
        percent(figures.iter().flatten(), |coupling| count_peaks(&coupling.rewards, survey.side) == 1);
    section.claim(
        "Every pair's landscape has one peak.",
        "In at least 90% of the 70 maps, no second peak rises by a reward of 1 or more from the valley beside it.",
        format!("{single:.0}% of the maps have a single peak."),
        single >= 90.0,
    );
    let best = |coupling: &Coupling| coupling.policies[index_of_largest(&coupling.rewards)];
    let highest = |couplings: &[Coupling]| {
        let tops: Vec<f64> =
            couplings.iter().map(|coupling| coupling.rewards.iter().copied().fold(0.0, f64::max)).collect();
        couplings[index_of_largest(&tops)].pair
    };
    let pairs = [highest(&figures[2]), highest(&figures[3])];
    let [second, third] = pairs.map(|(across, up)| format!("θ{} with θ{}", across + 1, up + 1));
    section.claim(
        "In environments 2 and 3, θ1 and θ2 are the pair to tune.",
        "Of the ten maps around the first policy, that of θ1 with θ2 holds the highest reward, in both environments.",
        format!("The best map is {second} in environment 2, and {third} in environment 3."),
        pairs == [(0, 1); 2],
    );
    let better = best(&figures[0][1]);
    let fresh = |policy| -> Result<Vec<f64>, Error> {
        let seeds = (0..20).map(|batch| (policy, derive_seed(!survey.seed, batch)));
        Ok(tuned[0].0.measure(seeds, survey.flights)?.iter().map(|performance| performance.reward).collect())
    };
    let gain = Lead::of(&fresh(better)?, &fresh(START)?);
    section.claim(
        "Lowering θ1 and θ3 improves even the baseline.",
        "The best setting in the baseline's map of θ1 with θ3 is lower in both than the first policy, and earns clearly more reward on fresh flights.",
        format!("That setting has θ1 at {:.2} and θ3 at {:.2}, where the first policy has {:.2} and {:.2}. It changes the reward by {gain:.2}.", better[0], better[2], START[0], START[2]),
        better[0] < START[0] - 1e-9 && better[2] < START[2] - 1e-9 && gain.is_clear(),
    );
    likeness(&mut section, tuned, [0, 4, 5, 6].map(|figure| &figures[figure]));
    Ok(section)
}

fn likeness(section: &mut Section, tuned: &[(&Room, Policy)], figures: [&Vec<Coupling>; 4]) {
    let cells = figures
        .map(|couplings| couplings.iter().flat_map(|coupling| coupling.rewards.clone()).collect::<Vec<_>>());
    let alike = |a: usize, b: usize| correlation(&cells[a], &cells[b]);
    let names = || tuned.iter().map(|(room, _)| room.name.clone());
    let mut table = Table::new(
        "Correlation of the maps around each working policy",
        ["Environment".to_owned()].into_iter().chain(names()),
    );
    for (row, name) in names().enumerate() {
        table.row([name].into_iter().chain((0..4).map(|column| format!("{:.2}", alike(row, column)))));
    }
    section.table("coupling-likeness", table);
    for (statement, a, b) in [
        ("The baseline and environment 1 have landscapes of like shape.", 0, 1),
        ("Environments 2 and 3 have landscapes of like shape.", 2, 3),
    ] {
        section.claim(
            statement,
            "The rewards in the two environments' maps, cell by cell, have a correlation of at least 0.7.",
            format!("The correlation is {:.2}.", alike(a, b)),
            alike(a, b) >= 0.7,
        );
    }
}
