//! Section VIII and chapter 6: other update rules, and other sources of directions.

use retrim_report::Table;

use super::figures::{LEARNING_CAPTION, learning_process};
use super::learning::{Learning, Plan, Summary, Variant};
use super::published::{MONOTONIC, NAIVE, SAMPLED, STRATEGIES};
use super::rooms::{Room, listed};
use crate::Error;
use crate::reproduction::Section;

/// The runs of each figure in chapter 6.
pub(super) const RUNS: usize = 60;

/// A measure's name, how to read it, and its digits.
type Measure = (&'static str, fn(Summary) -> f64, usize);
const REWARD: Measure = ("median reward", |summary| summary.reward, 2);
const SPREAD: Measure = ("standard deviation of the reward", |summary| summary.spread, 2);
const TRIALS: Measure = ("number of trials", |summary| summary.trials, 0);

/// The runs of one method in environments 1 to 3, and the words that name it after a figure.
type Method<'a> = (&'a str, &'a [Learning]);

/// When two methods are compared (section VII-A).
const WHEN: &str =
    "Each method is taken at the first episode whose median reward is within 5% of its highest.";

/// One measure of two methods: in words, and how far the first is above the second in each environment.
fn compare((name, measure, digits): Measure, first: Method, second: Method) -> (String, [f64; 3]) {
    let [a, b] =
        [first, second].map(|(_, learnings)| [0, 1, 2].map(|index| measure(learnings[index].converged())));
    let words = format!(
        "In environments 1, 2 and 3, the {name} is {} {}, and {} {}.",
        listed(a, digits, ""),
        first.0,
        listed(b, digits, ""),
        second.0
    );
    (words, [0, 1, 2].map(|index| a[index] - b[index]))
}

/// Records the claim that `measure` is higher for `first` than for `second`.
fn claim_higher(section: &mut Section, statement: &str, measure: Measure, first: Method, second: Method) {
    let (measured, leads) = compare(measure, first, second);
    let holds = leads.iter().filter(|&&lead| lead > 0.0).count() >= 2 && leads.iter().sum::<f64>() > 0.0;
    let test = format!(
        "The {} is higher {} than {} in at least two of the three environments, and on average. {WHEN}",
        measure.0, first.0, second.0
    );
    section.claim(statement, &test, measured, holds);
}

pub(super) fn strategies_section(
    plan: Plan,
    rooms: &[Room],
    polytonic: &[Learning],
) -> Result<Section, Error> {
    let thesis = Variant::default();
    let noisy_polytonic = plan.learn_in(rooms, thesis.without_threshold())?;
    let noisy_monotonic = plan.learn_in(rooms, thesis.monotonic().without_threshold())?;
    let monotonic = plan.learn_in(rooms, thesis.monotonic())?;

    let mut section = Section::default();
    section.text(format!(
        "A monotonic search never moves a parameter against its direction. With T = 0 every difference in reward counts. \
         Each variant has {} runs; polytonic DIPS with the threshold is the one above. The thesis's Tables 4 and 6-1 \
         disagree on the monotonic trials, and each is quoted as printed.",
        plan.runs
    ));
    section.table("table-4", MONOTONIC.beside("Table 4: monotonic DIPS", &monotonic));
    let columns = [
        "Environment",
        "Variant",
        "Reward: thesis",
        "Reward: ours",
        "Its deviation: thesis",
        "Its deviation: ours",
        "Trials: thesis",
        "Trials: ours",
    ];
    let mut table = Table::new("Table 6-1: the four variants", columns);
    for (index, room) in rooms.iter().enumerate() {
        for ((name, published), learnings) in
            STRATEGIES.iter().zip([&noisy_polytonic, polytonic, &noisy_monotonic, &monotonic])
        {
            let ((reward, spread, trials), ours) = (published[index], learnings[index].converged());
            let figures = [reward, ours.reward, spread, ours.spread].map(|figure| format!("{figure:.2}"));
            let counts = [trials.to_string(), format!("{:.0}", ours.trials)];
            table.row([room.name.clone(), (*name).to_owned()].into_iter().chain(figures).chain(counts));
        }
    }
    section.table("table-6-1", table);
    for (figure, variant, learnings) in
        [("6-2", 2, &noisy_monotonic), ("6-3", 3, &monotonic), ("6-5", 0, &noisy_polytonic)]
    {
        let caption =
            format!("Figure {figure} shows the variant “{}”. {LEARNING_CAPTION}", STRATEGIES[variant].0);
        section.figure(&format!("figure-{figure}-learning"), &caption, learning_process(learnings));
    }

    let (one_way, both_ways) =
        (("with monotonic updates", &monotonic[..]), ("with polytonic updates", polytonic));
    let (with, without) = ("with the threshold", "without the threshold");
    let (measured, leads) = compare(REWARD, one_way, both_ways);
    section.claim(
        "Monotonic and polytonic updates reach the same reward.",
        &format!("Their median rewards are within 0.5 of each other in each environment. {WHEN}"),
        measured,
        leads.iter().all(|lead| lead.abs() <= 0.5),
    );
    claim_higher(
        &mut section,
        "Polytonic updates need more trials than monotonic ones.",
        TRIALS,
        both_ways,
        one_way,
    );
    let [falls, stays] = [&monotonic, polytonic].map(|learnings| {
        [0, 1, 2].map(|index| learnings[index].peak().reward - learnings[index].last().reward)
    });
    let clear_falls = |falls: [f64; 3]| falls.iter().filter(|&&fall| fall > 0.25).count();
    section.claim(
        "Monotonic updates overshoot, while polytonic ones keep what they found.",
        "The median reward ends over 0.25 below its highest in at least two environments with monotonic updates, and in none with polytonic ones.",
        format!("In environments 1, 2 and 3, it falls by {} with monotonic updates, and by {} with polytonic ones.", listed(falls, 2, ""), listed(stays, 2, "")),
        clear_falls(falls) >= 2 && clear_falls(stays) == 0,
    );
    claim_higher(
        &mut section,
        "The threshold raises the reward of polytonic DIPS.",
        REWARD,
        (with, polytonic),
        (without, &noisy_polytonic),
    );
    claim_higher(
        &mut section,
        "Without the threshold, polytonic DIPS varies more between runs.",
        SPREAD,
        (without, &noisy_polytonic),
        (with, polytonic),
    );
    claim_higher(
        &mut section,
        "With the threshold, monotonic DIPS needs more trials.",
        TRIALS,
        (with, &monotonic),
        (without, &noisy_monotonic),
    );
    Ok(section)
}

pub(super) fn directions_section(
    plan: Plan,
    designed: &[Learning],
    naive: &[Learning],
    sampled: &[Learning],
) -> Section {
    let mut section = Section::default();
    section.text(format!(
        "A naive search explores every parameter upwards. A sampling one tries both ways, at first and at every third \
         episode. Each has {} runs. We count a round of sampling as an episode, even one that finds no direction, and \
         do not fly its winners again, so our sampled runs have fewer trials than the thesis's.",
        plan.runs
    ));
    section.table("tables-5-6-3", NAIVE.beside("Tables 5 and 6-3: naive directions", naive));
    section.figure(
        "figure-6-9-learning",
        &format!("Figure 6-9 shows naive directions. {LEARNING_CAPTION}"),
        learning_process(naive),
    );
    section.table("table-6-2", SAMPLED.beside("Table 6-2: sampled directions", sampled));
    section.figure(
        "figure-6-8-learning",
        &format!("Figure 6-8 shows sampled directions. {LEARNING_CAPTION}"),
        learning_process(sampled),
    );
    for (name, learnings) in [("naive", naive), ("sampled", sampled)] {
        let gains =
            [0, 1, 2].map(|index| learnings[index].converged().success - learnings[index].summary(0).success);
        section.claim(
            &format!("DIPS also improves the policy with {name} directions."),
            "The median success rises by at least 20 points in each environment.",
            format!("It rises by {} points in environments 1, 2 and 3.", listed(gains, 0, "")),
            gains.iter().all(|&gain| gain >= 20.0),
        );
        let with_these = format!("with {name} directions");
        let (learnings, designed) = ((with_these.as_str(), learnings), ("with the designer's", designed));
        claim_higher(
            &mut section,
            &format!("DIPS needs more trials with {name} directions."),
            TRIALS,
            learnings,
            designed,
        );
        claim_higher(
            &mut section,
            &format!("The designer's directions give a higher reward than {name} ones."),
            REWARD,
            designed,
            learnings,
        );
        claim_higher(
            &mut section,
            &format!("The final reward varies more between runs with {name} directions."),
            SPREAD,
            learnings,
            designed,
        );
    }
    section
}
