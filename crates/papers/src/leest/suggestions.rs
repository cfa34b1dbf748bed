//! Chapters 8 and 10: the changes to DIPS that the thesis suggests and does not try.

use retrim_report::Table;
use retrim_tune::dips::{self, Direction, Gains};
use retrim_worlds::delfly::{RANGES, START};

use super::figures::success_curves;
use super::learning::{Learning, Plan, Variant, across};
use super::rooms::Room;
use crate::Error;
use crate::reproduction::Section;
use crate::statistics::{Lead, mean, median};

/// Methods are compared over this many trials, which every one of them completes.
const TRIALS: usize = 300;

/// Each run's success averaged over its first trials, which rewards both speed and height.
fn average_success(learning: &Learning) -> Vec<f64> {
    let after: Vec<Vec<f64>> =
        (5..=TRIALS).step_by(5).map(|trials| learning.success_after(trials as f64)).collect();
    (0..learning.runs.len()).map(|run| mean(after.iter().map(|successes| successes[run]))).collect()
}

pub(super) fn section(
    plan: Plan,
    rooms: &[Room],
    polytonic: &[Learning],
    naive: &[Learning],
) -> Result<Section, Error> {
    let (thesis, defaults) = (Variant::default(), dips::Options::default());
    let with = |options| Variant { options, ..thesis };
    let tenth_of_range = |index: usize| Gains {
        epsilon: 0.1 * (RANGES[index].1 - RANGES[index].0) / START[index].abs(),
        ..Gains::THESIS
    };
    let rate = plan.learn_in(rooms, with(dips::Options { rate: 2.0, rate_decay: 0.9, ..defaults }))?;
    let own_steps = plan.learn_in(rooms, Variant { gains: std::array::from_fn(tenth_of_range), ..thesis })?;
    let memory = plan.learn_in(rooms, with(dips::Options { discount: 0.5, ..defaults }))?;
    // Frozen directions make episodes shorter, so this search needs more of them to fill the trials.
    let pruning = with(dips::Options { freeze_below: 0.15, ..defaults }).directed(Direction::Up);
    let pruned = Plan { episodes: 30, ..plan }.learn_in(rooms, pruning)?;

    let mut section = Section::default();
    section.text(format!(
        "The thesis suggests these changes without trying them or giving numbers. We chose one setting for each before \
         running it {} times. With “Rate”, the update is doubled at first, and that factor shrinks by a tenth each episode. \
         With “Own ε”, each first step is a tenth of its parameter's range. With “Memory”, each difference is averaged with earlier \
         episodes', at half the weight for each episode of age. With “Pruned”, a naive direction becomes 0 once its step is \
         under 15% of its parameter.",
        plan.runs
    ));
    let methods: [(&str, &[Learning]); 6] = [
        ("DIPS", polytonic),
        ("Rate", &rate),
        ("Own ε", &own_steps),
        ("Memory", &memory),
        ("Naive", naive),
        ("Pruned", &pruned),
    ];
    let curves = rooms.iter().enumerate().map(|(index, room)| {
        success_curves(room, TRIALS, methods.map(|(name, learnings)| (name, &learnings[index])))
    });
    section.figure(
        "suggestions-curves",
        "The curves show the success of the policy that each method holds after so many trials.",
        curves,
    );
    let columns =
        rooms.iter().flat_map(|room| [135, TRIALS].map(|trials| format!("{}, {trials} trials", room.name)));
    let mut table = Table::new("Median success, %", ["Method".to_owned()].into_iter().chain(columns));
    for (name, learnings) in methods {
        let medians = learnings
            .iter()
            .flat_map(|learning| [135, TRIALS].map(|trials| median(learning.success_after(trials as f64))));
        table.row([name.to_owned()].into_iter().chain(medians.map(|success| format!("{success:.0}"))));
    }
    section.table("suggestions", table);

    for (statement, changed, unchanged) in [
        ("A learning rate that decays from above 1 helps.", &rate, polytonic),
        ("An ε for each parameter helps.", &own_steps, polytonic),
        ("A memory of earlier episodes helps.", &memory, polytonic),
        ("Dropping a direction whose step has shrunk helps a naive search.", &pruned, naive),
    ] {
        let lead = Lead::of(&across(changed, average_success), &across(unchanged, average_success));
        let test = "Averaged over the first 300 trials and the three environments, success is clearly higher with the change than without it.";
        section.finding(
            statement,
            test,
            format!("The change moves success by {lead} points."),
            lead.is_clear(),
        );
    }
    Ok(section)
}
