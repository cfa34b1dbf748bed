//! How far the paper's claims hang on the constants that it does not give.

use rayon::prelude::*;
use retrim_learn::Kind;
use retrim_math::{Random, derive_seed};
use retrim_report::Table;
use retrim_worlds::rodent::{Settings, World};

use super::cohort::{Cohort, Plan};
use super::evolved::has_the_papers_shape;
use super::lives::{Baseline, Lives};
use super::plain;
use crate::reproduction::Section;
use crate::statistics::percent;
use crate::{Error, Options};

/// A lead in fitness counts when it is worth this share of the battery.
const LEAD: f64 = 0.05;

const RANGES: &str = "The view is from ±5° to ±90°, the capacity from 1,800 to 7,200 s, the span of the reading from 250 \
    to 2,500, the speed from 0.1 to 0.5 m/s, the charging time from 1 to 30 s, the docking distance from 0.1 to 0.3 m, and \
    the travel that a capture pays for with no pack in view from 0.05 to 0.25 m. Each is even in its logarithm. Six other \
    readings are each taken in a quarter of the draws: a half-charged birth, a linear battery, a sight of 1.5 m, packs at \
    random places, a capture that drives ahead with no pack in view, and a discount for each action instead of each second.";

/// Settings in which every guess is drawn anew, as [`RANGES`] says.
fn draw(seed: u64) -> Settings {
    let (mut settings, mut random) = (Settings::default(), Random::new(seed));
    let mut between = |low: f64, high: f64| (low * libm::pow(high / low, random.uniform())) as f32;
    settings.half_view = between(5.0, 90.0);
    settings.capacity = between(1800.0, 7200.0);
    settings.reading_span = between(250.0, 2500.0);
    settings.charging_time = between(1.0, 30.0);
    settings.docking = between(0.1, 0.3);
    settings.blind_travel = between(0.05, 0.25);
    let speed = between(0.1, 0.5);
    settings.habitats.iter_mut().for_each(|habitat| habitat.speed = speed);
    let readings: [fn(&mut Settings); 6] = [
        |settings| settings.used_at_birth = 0.5,
        |settings| settings.knees = [(0.25, 0.75), (0.75, 0.25)],
        |settings| settings.sight = 1.5,
        |settings| settings.scatters_packs = true,
        |settings| settings.blind_drives = true,
        |settings| settings.tells_duration = false,
    ];
    readings.into_iter().filter(|_| random.chance(0.25)).for_each(|read| read(&mut settings));
    settings
}

/// What the controllers did in one drawn world, with one evolution of each kind.
struct Results<'w> {
    search: Lives<'w>,
    sit: Lives<'w>,
    plain: Lives<'w>,
    fixed: Lives<'w>,
    learning: Cohort<'w>,
    /// The span of the battery's reading.
    span: f64,
}

impl Results<'_> {
    fn learner(&self) -> &Lives<'_> {
        &self.learning.lives[0]
    }

    /// The learner's lead in fitness over the fixed network, as a share of the battery.
    fn lead(&self) -> f64 {
        (self.learner().fitness() - self.fixed.fitness()) / self.span
    }
}

type Test = (&'static str, fn(&Results) -> bool);

const LEADS: Test =
    ("The learner leads the fixed network by 5% of the battery", |results| results.lead() > LEAD);
const SWITCHES: Test = ("The learner searches in phase 1 and waits in phase 2", |results| {
    results.learner().switches_to_waiting()
});
const TESTS: [Test; 11] = [
    ("Searching gains more than sitting in environment 1", |results| {
        results.search.net_rate(0) > results.sit.net_rate(0)
    }),
    ("Sitting gains more than searching in environment 2", |results| {
        results.sit.net_rate(1) > results.search.net_rate(1)
    }),
    ("The fixed network searches, and runs down in environment 2", |results| {
        results.fixed.suit_only_the_first()
    }),
    ("A tenth of plain actor-critics die in the last phase", |results| results.plain.die_late()),
    ("Most of the first generation of learners dies", |results| results.learning.first_survival() < 50.0),
    ("The learner survives 95% of lives, and is fitter than the plain one", |results| {
        results.learner().survival() >= 95.0 && results.learner().fitness() > results.plain.fitness()
    }),
    LEADS,
    ("For comparison: the fixed network leads by as much", |results| results.lead() < -LEAD),
    SWITCHES,
    ("For comparison: the fixed network does so too", |results| results.fixed.switches_to_waiting()),
    ("The cooling curve has the paper's shape", |results| {
        results.learning.champions().all(has_the_papers_shape)
    }),
];

/// Whether the world of the plan's seed matches both baselines, and the outcome of each test there.
/// Unless the draw is wanted `anyway`, work on it stops as soon as it fails to match.
fn judge(plan: &Plan, anyway: bool) -> Result<Option<(bool, [bool; TESTS.len()])>, Error> {
    let world = World::new(draw(plan.seed))?;
    let plain = plan.plain_lives(&world, plain::brain)?;
    if !(anyway || plain.die_late()) {
        return Ok(None);
    }
    let fixed = plan.evolve(&world, Kind::Fixed)?.pooled();
    let matches = plain.die_late() && fixed.suit_only_the_first();
    if !(anyway || matches) {
        return Ok(None);
    }
    let [search, sit] =
        [Baseline::Mix(1.0), Baseline::Sit].map(|baseline| baseline.lives(&world, &plan.seeds));
    let (learning, span) = (plan.evolve(&world, Kind::ActorCritic)?, world.settings().reading_span.into());
    let results = Results { search, sit, plain, fixed, learning, span };
    Ok(Some((matches, TESTS.map(|(_, holds)| holds(&results)))))
}

pub(super) fn section(options: Options, plan: &Plan) -> Result<Section, Error> {
    let (draws, unselected) = (options.count(600, 6), options.count(30, 2));
    let seeds = &plan.seeds[..options.count(32, 16)];
    let plan = Plan { evolutions: 1, seeds: seeds.to_vec(), champion_seeds: seeds.to_vec(), ..plan.clone() };
    let judge_draw = |number: usize| {
        let seed = derive_seed(derive_seed(plan.seed, 4), number as u64);
        judge(&Plan { seed, ..plan.clone() }, number < unselected)
    };
    let judged: Vec<_> = (0..draws).into_par_iter().map(judge_draw).collect::<Result<_, _>>()?;
    let any: Vec<_> = judged[..unselected].iter().flatten().map(|(_, held)| held).collect();
    let matching: Vec<_> =
        judged.iter().flatten().filter(|(matches, _)| *matches).map(|(_, held)| held).collect();

    let mut section = Section::default();
    section
        .text(format!("Here thirteen of our guesses are drawn at random together, {draws} times. {RANGES}"));
    section.text(format!(
        "The first column counts the first {unselected} draws, whatever happened in them. The second counts the {} draws \
         that match both of the paper's baselines, so its third and fourth rows hold by selection. Each counted draw has \
         one evolution of each kind, and {} lives of each controller. “The learner” is the evolved actor-critic.",
        matching.len(),
        seeds.len(),
    ));
    let mut table = Table::new(
        "The share of draws in which each statement holds",
        ["Statement", "Any draw", "Matching draws"],
    );
    for (row, (statement, _)) in TESTS.iter().enumerate() {
        let share = |draws: &[&[bool; TESTS.len()]]| match draws {
            [] => String::new(),
            _ => format!("{:.0}%", percent(draws, |held| held[row])),
        };
        table.row([(*statement).to_owned(), share(&any), share(&matching)]);
    }
    section.table("other-guesses", table);

    for (statement, (wanted, _)) in [
        ("Wherever the paper's baselines are matched, evolution with learning is the best method.", LEADS),
        ("Wherever the paper's baselines are matched, the evolved learner switches strategy.", SWITCHES),
    ] {
        let holds_in = |held: &[bool; TESTS.len()]| {
            TESTS.iter().zip(held).any(|((name, _), &held)| *name == wanted && held)
        };
        let count = matching.iter().filter(|held| holds_in(held)).count();
        let test = format!("{wanted} in more than half of the drawn worlds that match both baselines.");
        match matching.len() {
            0 => section.record_untested(statement, &test, "No drawn world matches both baselines."),
            total => section.finding(
                statement,
                &test,
                format!("It does in {count} of {total}."),
                2 * count > total,
            ),
        }
    }
    Ok(section)
}
