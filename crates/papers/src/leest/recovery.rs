//! Sections VII-A and VII-C, and chapters 7 and 8: what the thesis's choice of DIPS recovers.

use retrim_math::derive_seed;
use retrim_report::Table;
use retrim_worlds::delfly::START;

use super::figures::{LEARNING_CAPTION, flight_paths, learning_process};
use super::learning::{Learning, Plan};
use super::published::{FURTHER, POLYTONIC, STRATEGIES};
use super::rooms::{Room, listed, relative_update};
use crate::Error;
use crate::reproduction::Section;
use crate::statistics::{index_of_largest, median};

/// The budget within which the thesis recovers environments 2 and 3.
pub(super) const BUDGET: f64 = 135.0;

fn add_paths(
    section: &mut Section,
    file: &str,
    figure: &str,
    plan: Plan,
    learnings: &[Learning],
) -> Result<(), Error> {
    let paths = |learning: &Learning| {
        flight_paths(&learning.room, learning.converged().policy, derive_seed(plan.seed, 0))
    };
    let caption = format!(
        "{figure} shows the median final policies, flown from the same starts as the first policy's paths."
    );
    section.figure(file, &caption, learnings.iter().map(paths).collect::<Result<Vec<_>, _>>()?);
    Ok(())
}

/// The first episode after which a parameter's median has moved, in the direction of `sign`, by 5%.
fn first_move(learning: &Learning, index: usize, sign: f64) -> f64 {
    let moved = learning
        .summaries()
        .iter()
        .position(|summary| sign * (summary.policy[index] / START[index] - 1.0) >= 0.05);
    moved.map_or(f64::INFINITY, |episode| episode as f64)
}

fn episode_name(episode: f64) -> String {
    if episode.is_finite() { format!("episode {episode}") } else { "no episode".to_owned() }
}

pub(super) fn section(plan: Plan, baseline: &Room, learnings: &[Learning]) -> Result<Section, Error> {
    let mut section = Section::default();
    section.text(format!(
        "This is polytonic DIPS, which may move a parameter either way, with the thesis's directions, a first step ε of 0.2, \
         a growth η of 1.2 and a noise threshold T of 0.4. It has {} runs of {} episodes. Each \
         episode's policy is measured on {} flights that the search never saw. As in the thesis, the trials are those \
         until the median reward is within 5% of its highest. Our final figures are medians over the runs at that episode.",
        plan.runs, plan.episodes, plan.flights
    ));
    section.table("table-3", POLYTONIC.beside("Table 3: polytonic DIPS", learnings));
    section.figure(
        "figure-7-learning",
        &format!("Figures 7 and 6-6. {LEARNING_CAPTION}"),
        learning_process(learnings),
    );
    add_paths(&mut section, "figure-9-paths", "Figure 9", plan, learnings)?;

    let before = plan.rate(baseline, START)?.success;
    for learning in learnings {
        let converged = learning.converged();
        section.claim(
            &format!("In environment {}, DIPS brings back the baseline's success.", learning.room.number),
            "The final success is no more than 10 points below the first policy's in the baseline.",
            format!(
                "It is {:.0}% after {:.0} trials, against {before:.0}% in the baseline.",
                converged.success, converged.trials
            ),
            converged.success >= before - 10.0,
        );
    }
    let [second, third] = [1, 2].map(|index| median(learnings[index].success_after(BUDGET)));
    let statement = "Environments 2 and 3 recover within 135 trials.";
    let measured = format!("It is {second:.1}% in environment 2 and {third:.1}% in environment 3.");
    section.claim(
        statement,
        "After 135 trials, the median success is at least 70% in both environments.",
        measured,
        second.min(third) >= 70.0,
    );
    section.claim(
        "In environment 3, 135 trials give a better policy than the baseline's.",
        "After 135 trials, the median success is above the first policy's in the baseline.",
        format!("It is {third:.0}%, against {before:.0}% in the baseline."),
        third > before,
    );
    let approach = learnings[0].last().policy[4];
    section.claim(
        "In environment 1, the approach rudder θ5 falls, although DIPS explores it upwards.",
        "The median of θ5 over the runs ends below its first value of -0.40.",
        format!("It ends at {approach:.2}."),
        approach < START[4],
    );
    for (learning, (first, first_sign), (then, then_sign)) in
        [(&learnings[0], (2, -1.0), (0, -1.0)), (&learnings[1], (0, -1.0), (1, 1.0))]
    {
        let [early, late] = [first_move(learning, first, first_sign), first_move(learning, then, then_sign)];
        section.claim(
            &format!(
                "In environment {}, θ{} has to move before θ{} does.",
                learning.room.number,
                first + 1,
                then + 1
            ),
            &format!("The medians of both move by 5% in their given directions, and that of θ{} does so in an earlier episode.", first + 1),
            format!("θ{} does so in {}, and θ{} in {}.", first + 1, episode_name(early), then + 1, episode_name(late)),
            early < late && late.is_finite(),
        );
    }
    Ok(section)
}

pub(super) fn further_section(plan: Plan, learnings: &[Learning]) -> Result<Section, Error> {
    let mut section = Section::default();
    section.text(format!(
        "The same search runs {} times each in a faster DelFly, a larger room and a deeper room.",
        plan.runs
    ));
    section.table("table-7-3", FURTHER.beside("Table 7-3: environments 4 to 6", learnings));
    section.figure(
        "figure-7-2-learning",
        &format!("Figure 7-2. {LEARNING_CAPTION}"),
        learning_process(learnings),
    );
    add_paths(&mut section, "figure-7-3-paths", "Figure 7-3", plan, learnings)?;
    for (learning, improves) in learnings.iter().zip([false, true, true]) {
        let (before, after) = (learning.summary(0).success, learning.last().success);
        let (verb, test) = if improves {
            ("improves", "by 20 points or more")
        } else {
            ("cannot improve", "by less than 20 points")
        };
        section.claim(
            &format!("DIPS {verb} the policy in environment {}.", learning.room.number),
            &format!("Over 20 episodes the median success rises {test}."),
            format!("It goes from {before:.0}% to {after:.0}%."),
            (after - before >= 20.0) == improves,
        );
    }
    Ok(section)
}

/// `learnings` are those of environments 1 to 6.
pub(super) fn measures_section(learnings: &[&Learning]) -> Section {
    let mut section = Section::default();
    section.text(
        "The relative update is the sum of the parameters' changes, each in percent of its first value. The spread is the \
         standard deviation of the final reward over the runs. The thesis names both without a table, so its figures here \
         follow from the policies of Tables 3 and 7-3 and the deviations of Table 6-1.",
    );
    let columns = [
        "Environment",
        "Relative update, %: thesis",
        "Relative update, %: ours",
        "Spread: thesis",
        "Spread: ours",
    ];
    let mut table = Table::new("Measures of the gap", columns);
    let ours: Vec<_> = learnings.iter().map(|learning| learning.converged()).collect();
    for (index, rate) in POLYTONIC.policies().chain(FURTHER.policies()).enumerate() {
        table.row([
            learnings[index].room.name.clone(),
            format!("{:.0}", relative_update(rate.values)),
            format!("{:.0}", relative_update(ours[index].policy)),
            STRATEGIES[1].1.get(index).map_or(String::new(), |(_, spread, _)| format!("{spread:.2}")),
            format!("{:.2}", ours[index].spread),
        ]);
    }
    section.table("gap-measures", table);
    let updates = [0, 1, 2].map(|index| relative_update(ours[index].policy));
    for (measure, figures, digits) in
        [("relative update", updates, 0), ("spread", [0, 1, 2].map(|index| ours[index].spread), 2)]
    {
        section.claim(
            &format!("By the {measure}, environment 2 has the largest gap."),
            &format!("Of environments 1 to 3, the second has the largest {measure}."),
            format!("It is {} in environments 1, 2 and 3.", listed(figures, digits, "")),
            index_of_largest(&figures) == 1,
        );
    }
    section
}
