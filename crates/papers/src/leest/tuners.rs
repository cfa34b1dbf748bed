//! Our own experiment: Retrim's default tuner on the axes of the thesis, with and without a rehearsal.

use retrim_math::derive_seed;
use retrim_report::Table;
use retrim_tune::auto::{Prior, Rehearser};
use retrim_tune::{Advisor, Method};
use retrim_worlds::delfly::PARAMETERS;

use super::figures::success_curves;
use super::learning::{Learning, Plan, Stage, across};
use super::problem::{Studies, problem};
use super::recovery::BUDGET;
use super::rooms::{Performance, Room, ending};
use crate::reproduction::Section;
use crate::statistics::{Lead, mean, median};
use crate::{Error, Options};

/// The trials after which a recommendation is measured: the ends of DIPS's episodes in environments 2 and 3.
const CHECKS: [usize; 11] = [0, 5, 15, 30, 45, 60, 75, 90, 105, 120, BUDGET as usize];
/// The worlds of the varied rehearsal.
const VARIED: [(&str, (f64, f64)); 3] =
    [("window_wall", (4.5, 10.5)), ("room_depth", (4.5, 10.5)), ("yaw_gain", (0.8, 7.0))];

/// What `trials` flights in the baseline teach, with the constants of `vary` drawn anew for each.
fn rehearse(
    baseline: &Room,
    vary: &[(&str, (f64, f64))],
    trials: usize,
    seed: u64,
) -> Result<Vec<Prior>, Error> {
    let ranges = vary.iter().map(|&(name, range)| (name.to_owned(), range)).collect();
    let mut rehearser = Rehearser::new(&problem(None, seed), ranges, trials);
    let names: Vec<&str> = PARAMETERS.into_iter().chain(vary.iter().map(|(name, _)| *name)).collect();
    loop {
        let tasks = rehearser.next_round();
        if tasks.is_empty() {
            let prior = |knowledge| Prior { name: "the rehearsal".to_owned(), knowledge };
            return Ok(rehearser.finish().into_iter().map(prior).collect());
        }
        let values: Vec<f64> =
            tasks.iter().flat_map(|task| task.setting.iter().chain(&task.world)).copied().collect();
        let flights =
            baseline.world.fly(&names, &values, &tasks.iter().map(|task| task.seed).collect::<Vec<_>>())?;
        rehearser.learn(
            &tasks,
            &flights.iter().map(|flight| Some(ending(flight).into())).collect::<Vec<_>>(),
            &[],
        );
    }
}

fn tune(plan: Plan, room: &Room, checks: &[usize], priors: &[Prior]) -> Result<Learning, Error> {
    let advisor = |run| {
        let problem = problem(None, derive_seed(plan.run_seed(room, run), 3));
        Advisor::with_priors(problem, &Method::Auto, priors.to_vec())
    };
    let mut studies = Studies::new((0..plan.runs).map(advisor));
    let stage =
        |trials: usize, policy| Stage { trials: trials as f64, policy, performance: Performance::default() };
    let mut runs = vec![Vec::new(); plan.runs];
    for trials in 0..=checks.last().copied().unwrap_or(0) {
        if trials > 0 {
            studies.fly(room)?;
        }
        if checks.contains(&trials) {
            for (stages, policy) in runs.iter_mut().zip(studies.recommend()) {
                stages.push(stage(trials, policy));
            }
        }
    }
    plan.measured(room, runs)
}

/// `dips` and `sampled` are DIPS with and without the designer's directions.
pub(super) fn section(
    options: Options,
    plan: Plan,
    baseline: &Room,
    dips: &[Learning],
    sampled: &[Learning],
) -> Result<Section, Error> {
    let (plan, checks) = (plan.at_most(options.count(20, 2)), &CHECKS[..options.count(CHECKS.len(), 3)]);
    let (budget, simulated) = (checks[checks.len() - 1], options.count(200_000, 40));
    let with = |priors: &[Prior]| {
        dips.iter().map(|dips| tune(plan, &dips.room, checks, priors)).collect::<Result<Vec<_>, _>>()
    };
    let seed = derive_seed(options.seed, 3);
    let alone = with(&[])?;
    let shifted = with(&rehearse(baseline, &[], simulated, seed)?)?;
    let varied = with(&rehearse(baseline, &VARIED, simulated, seed)?)?;

    let mut section = Section::default();
    section.text(format!(
        "The default tuner gets no directions, and has {} runs in each environment. Chapter 10 suggests learning the \
         couplings in the original environment, exploring along them, and looking for a shifted copy of its landscape. \
         A rehearsal in the baseline alone does that. The varied rehearsal also draws each side of the room from 4.5 to \
         10.5 m and the yaw gain from 0.8 to 7, so the three environments lie among its worlds. Each rehearsal is \
         {simulated} simulated flights, made once for all runs and not counted as trials. The tuner was developed on \
         tasks that include this simulator.",
        plan.runs
    ));
    let methods: [(&str, &[Learning]); 5] = [
        ("DIPS", dips),
        ("DIPS, sampled", sampled),
        ("Default", &alone),
        ("Baseline rehearsal", &shifted),
        ("Varied rehearsal", &varied),
    ];
    let curves = dips.iter().enumerate().map(|(index, dips)| {
        success_curves(&dips.room, budget, methods.map(|(name, learnings)| (name, &learnings[index])))
    });
    section.figure(
        "default-tuner-curves",
        "The curves show the success of the policy that each method holds after so many trials.",
        curves,
    );
    let columns = checks.iter().map(|trials| format!("{trials} trials"));
    let mut table = Table::new(
        "Median success, %",
        ["Environment", "Method"].map(String::from).into_iter().chain(columns),
    );
    for (index, learning) in dips.iter().enumerate() {
        for (name, learnings) in methods {
            let success =
                |&trials: &usize| format!("{:.0}", median(learnings[index].success_after(trials as f64)));
            table.row(
                [learning.room.name.clone(), name.to_owned()].into_iter().chain(checks.iter().map(success)),
            );
        }
    }
    section.table("default-tuner", table);

    let few = budget.min(30);
    let [dips, _, alone, shifted, varied] = methods;
    for (statement, trials, (first_name, first), (second_name, second)) in [
        ("Without directions, the default tuner beats DIPS with them.", budget, alone, dips),
        ("The default tuner is ahead of DIPS early on.", few, alone, dips),
        ("A rehearsal in the baseline alone helps the default tuner early on.", few, shifted, alone),
        ("A varied rehearsal helps the default tuner early on.", few, varied, alone),
    ] {
        let overall =
            |learnings: &[Learning]| across(learnings, |learning| learning.success_after(trials as f64));
        let (first, second) = (overall(first), overall(second));
        let lead = Lead::of(&first, &second);
        section.finding(
            statement,
            &format!(
                "After {trials} trials, the mean success over the three environments is clearly higher for “{first_name}” than for “{second_name}”."
            ),
            format!("It is {:.0}% against {:.0}%, a difference of {lead:.0} points.", mean(first), mean(second)),
            lead.is_clear(),
        );
    }
    Ok(section)
}
