//! Section 2.1: what each environment asks for, shown by simple rules.

use retrim_report::{Axis, Plot, Series, Table};
use retrim_worlds::rodent::{Habitat, World};

use super::cohort::{Plan, controller_table};
use super::figures::{energy, path};
use super::lives::{Baseline, follow_baseline};
use crate::Error;
use crate::reproduction::Section;

const SEARCH: Baseline = Baseline::Mix(1.0);
pub(super) const BASELINES: [Baseline; 8] = [
    SEARCH,
    Baseline::Mix(0.0),
    Baseline::Sit,
    Baseline::Spin,
    Baseline::Random,
    Baseline::Mix(0.3),
    Baseline::Oracle,
    Baseline::Detector,
];

pub(super) fn section(plan: &Plan, world: &World) -> Result<Section, Error> {
    let mut section = Section::default();
    section.table("table-1-costs", costs(world));
    section.text(
        "Simple rules show how hard the task is. Most capture any active pack in view, and differ in what they do \
         without one. Sit waits at the pack it last used. Spin always searches, and ignores distant packs. Mix searches \
         or waits at random. Oracle is told the environment, and searches in 1 and sits in 2. Detector swaps between \
         those two when its battery falls. Net charge ignores the limit of a full battery, and so goes on where \
         fitness saturates. Searching is the share of searches among searches and waits with no pack in view.",
    );
    let rows = BASELINES.map(|baseline| (baseline.name(), baseline.lives(world, &plan.seeds)));
    let [search, wait, sit] = [0, 1, 2].map(|row| [0, 1].map(|habitat| rows[row].1.net_rate(habitat)));
    section.table("baselines", controller_table("Baselines", rows));

    let life = |baseline| follow_baseline(world, baseline, plan.seeds[0]);
    let shown = [SEARCH, Baseline::Sit, Baseline::Mix(0.3), Baseline::Detector];
    section.figure(
        "baseline-lives",
        "The first plot has one life of each rule. The second is the battery's reading (the paper's Figure 4), whose shape is our choice.",
        [energy("Baselines", world, shown.map(|baseline| (baseline.name(), life(baseline)))), discharge(world)],
    );
    let paths = [SEARCH, Baseline::Sit].into_iter().flat_map(|baseline| {
        [0, 1].map(|phase| {
            path(&format!("{}, env. {}", baseline.name(), phase + 1), world, &life(baseline), phase)
        })
    });
    let caption = "These are the environments (Figure 2), with the last ten minutes lived in each. Sitting leaves no path.";
    section.figure("baseline-paths", caption, paths);

    section.claim(
        "Searching suits environment 1.",
        "Always searching gains charge in environment 1, and more than either way of waiting.",
        format!(
            "It gains {:+.2} s of charge a second, against {:+.2} for sitting and {:+.2} for always waiting.",
            search[0], sit[0], wait[0]
        ),
        search[0] > sit[0].max(wait[0]).max(0.0),
    );
    section.claim(
        "Waiting at the last pack suits environment 2.",
        "Sitting at that pack gains charge in environment 2, and more than always searching.",
        format!(
            "It gains {:+.2} s of charge a second, against {:+.2} for always searching.",
            sit[1], search[1]
        ),
        sit[1] > search[1].max(0.0),
    );
    Ok(section)
}

fn costs(world: &World) -> Table {
    let mut table = Table::new("Table 1: costs, as published", ["Setting", "Environment 1", "Environment 2"]);
    let mut row = |name: &str, value: &dyn Fn(&Habitat) -> f32| {
        let [first, second] = world.settings().habitats.each_ref().map(|habitat| value(habitat).to_string());
        table.row([name.to_owned(), first, second]);
    };
    row("Battery packs", &|habitat| habitat.packs.len() as f32);
    row("Charge from a pack, s", &|habitat| habitat.charge);
    row("Cost of 1 m of travel, s", &|habitat| habitat.travel_cost);
    row("Cost of a search step, s", &|habitat| habitat.search_cost);
    row("Cost of a full wait, s", &|habitat| habitat.wait_cost * world.settings().wait_time);
    row("Reactivation, s", &|habitat| habitat.reactivation);
    table
}

fn discharge(world: &World) -> Plot {
    let settings = world.settings();
    let reading = |percent: u8| {
        let used = settings.capacity * f32::from(percent) / 100.0;
        (f64::from(used), f64::from(settings.empty_reading + settings.reading_span * world.level(used)))
    };
    Plot::new("Discharge curve", Axis::new("Charge used, s"), Axis::new("Reading"))
        .size(500, 200)
        .with(Series::line("", (0..=100).step_by(5).map(reading)))
}
