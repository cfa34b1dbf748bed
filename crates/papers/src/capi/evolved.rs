//! Sections 4.1 and 4.3: the evolved fixed network, and evolution with learning.

use retrim_learn::{Brain, Cooling, Kind};
use retrim_report::Table;
use retrim_worlds::rodent::World;

use super::cohort::{Cohort, Plan, controller_table};
use super::figures::{cooling_curves, cooling_over_life, energy, generations, path};
use super::lives::{Baseline, Lives, follow};
use super::plain;
use crate::Error;
use crate::reproduction::Section;
use crate::statistics::{Lead, index_of_largest, mean, median, percent, quantile};

/// What counts as switching, for the text of a test.
pub(super) const SWITCHING: &str = "With no pack in view, a champion that switches searches more often than it waits in \
    one phase and less often in the other, by a change of at least 20 points.";

pub(super) fn fixed_section(plan: &Plan, world: &World, fixed: &Cohort) -> Result<Section, Error> {
    let mut section = Section::default();
    section.text(format!(
        "We run {} evolutions of {} networks over {} generations. The paper's champion has 2 hidden units; ours have a median of {}.",
        plan.evolutions,
        plan.genetic.population,
        plan.genetic.generations,
        median(fixed.champions().map(|brain| brain.actor.hidden.len() as f64)),
    ));
    let brains = plan.first_generation(Kind::Fixed)?;
    let first = Lives::of(world, brains.iter().zip(plan.seeds.iter().copied()))?;
    let mut ranked: Vec<_> = first.0.iter().zip(&brains).zip(&plan.seeds).collect();
    ranked.sort_by(|a, b| a.0.0.fitness().total_cmp(&b.0.0.fitness()));
    let mut six = Vec::new();
    for place in 0..6 {
        let ((_, brain), &seed) = ranked[(2 * place + 1) * ranked.len() / 12];
        six.push((format!("A{}", place + 1), follow(world, brain, seed)?));
    }
    let champion = [("", follow(world, fixed.typical(), plan.seeds[0])?)];
    section.figure(
        "figures-5-6-fixed-lives",
        "Figures 5 and 6 show six random networks, evenly spaced in rank, and the champion of median fitness.",
        [energy("The first generation", world, six), energy("An evolved fixed network", world, champion)],
    );
    let rows = [("First generation", first), ("Champions", fixed.pooled())];
    section.table("fixed-network", controller_table("Fixed networks", rows));

    section.fitted(
        "The evolved fixed network mostly searches, which suits only environment 1.",
        "the world was chosen so that such a network loses charge in environment 2",
        format!("{} of {} champions behave so.", fixed.count(Lives::suit_only_the_first), plan.evolutions),
    );
    Ok(section)
}

pub(super) fn learning_section(
    plan: &Plan,
    world: &World,
    learning: &Cohort,
    fixed: &Cohort,
    plain: &Lives,
) -> Result<Section, Error> {
    let mut section = Section::default();
    let first =
        Lives::of(world, plan.first_generation(Kind::ActorCritic)?.iter().zip(plan.seeds.iter().copied()))?;
    let (first_survival, survival) = (first.survival(), learning.pooled().survival());
    let rows = [
        ("First generation", first),
        ("Evolved actor-critic", learning.pooled()),
        ("Evolved fixed network", fixed.pooled()),
        ("Plain actor-critic", plain.clone()),
    ];
    section.table("main-comparison", controller_table("The paper's main comparison", rows));
    section.table("table-4-metaparameters", metaparameters(learning));
    let (brain, life) = (learning.typical(), follow(world, learning.typical(), plan.seeds[0])?);
    section.figure(
        "figure-8-evolved-life",
        "This is Figure 8, for the champion of median fitness.",
        [
            energy("An evolved actor-critic", world, [("", life.clone())]),
            cooling_over_life(world, brain, &life),
        ],
    );
    let paths = [0, 1].map(|phase| path(&format!("Its path in env. {}", phase + 1), world, &life, phase));
    let progress = generations(&[("Actor-critic", learning), ("Fixed network", fixed)]);
    let caption = "The first plot has the median and quartiles over the evolutions. The paths are that champion's last ten minutes of phases 1 and 2.";
    section.figure("evolution", caption, [progress].into_iter().chain(paths));

    section.claim(
        "Most of the first generation dies.",
        "Fewer than half of random actor-critics survive.",
        format!("{first_survival:.0}% of them survive."),
        first_survival < 50.0,
    );
    let over_plain = Lead::of(&learning.fitness(), &plain.each(|rodent| rodent.fitness()));
    section.claim(
        "Evolution with learning survives all four phases, and beats the plain actor-critic.",
        "At least 95% of the champions' lives survive, and their fitness is clearly above the plain actor-critic's.",
        format!("{survival:.1}% survive, and the difference in fitness is {over_plain:.0}."),
        survival >= 95.0 && over_plain.is_clear(),
    );
    let over_fixed = Lead::of(&learning.fitness(), &fixed.fitness());
    section.claim(
        "Evolution with learning is the best of the three methods.",
        "Its champions' fitness is clearly above that of both the evolved fixed networks and the plain actor-critic.",
        format!("The difference is {over_fixed:.0} from the fixed networks, and {over_plain:.0} from the plain actor-critic."),
        over_fixed.is_clear() && over_plain.is_clear(),
    );
    let early = |brain: &Brain, seed: u64| -> Result<f64, Error> {
        let life = follow(world, brain, seed)?;
        let level_at =
            |clock: f64| life.iter().find(|moment| moment.clock >= clock).map_or(0.0, |moment| moment.level);
        Ok(mean((1..=30).map(|minute| level_at(60.0 * f64::from(minute)))))
    };
    let evolved = learning.champions().zip(&plan.seeds).map(|(brain, &seed)| early(brain, seed));
    let unevolved = plan.champion_seeds.iter().map(|&seed| early(&plain::brain(seed), seed));
    let head_start =
        Lead::of(&evolved.collect::<Result<Vec<_>, _>>()?, &unevolved.collect::<Result<Vec<_>, _>>()?);
    section.claim(
        "Evolved settings and weights help early in life.",
        "The mean battery level of the first half hour is clearly above the plain actor-critic's.",
        format!("The difference is {head_start} points."),
        head_start.is_clear(),
    );
    Ok(section)
}

fn metaparameters(cohort: &Cohort) -> Table {
    let mut table =
        Table::new("Table 4: evolved settings", ["Setting", "Paper", "Ours: median", "Lowest", "Highest"]);
    let settings: Vec<Vec<f32>> = (cohort.champions())
        .filter_map(|brain| {
            let learning = brain.learning.as_ref()?;
            let sizes = [&brain.actor, &learning.critic].map(|network| network.hidden.len() as f32);
            Some([&learning.rates.to_array()[..], &sizes].concat())
        })
        .collect();
    let names = [
        "Critic's output rate",
        "Critic's hidden rate",
        "Actor's hidden rate",
        "Actor's output rate",
        "Discount",
    ];
    let names = names.into_iter().chain(["Actor's hidden units", "Critic's hidden units"]);
    for (index, (name, published)) in
        names.zip(plain::EVOLVED_RATES.into_iter().chain([2.0, 4.0])).enumerate()
    {
        let ours =
            |share| format!("{:.2}", quantile(settings.iter().map(|values| values[index].into()), share));
        table.row([name.to_owned(), format!("{published:.2}"), ours(0.5), ours(0.0), ours(1.0)]);
    }
    table
}

pub(super) fn stop_learning(brain: &mut Brain) {
    brain.learning = None;
}

/// Whether the cooling curve is as section 4.3 describes it.
pub(super) fn has_the_papers_shape(brain: &Brain) -> bool {
    brain.cooling.is_some_and(|curve| {
        let lowest = curve.0[index_of_largest(&curve.0.map(|(_, beta)| -f64::from(beta)))].0;
        (0.4..0.72).contains(&lowest) && curve.at(1.0) > curve.at(0.0)
    })
}

fn flatten_cooling(brain: &mut Brain) {
    brain.cooling = brain.cooling.map(|curve| Cooling::linear(curve.mean(), curve.mean()));
}

pub(super) fn cooling_section(
    plan: &Plan,
    world: &World,
    learning: &Cohort,
    fixed: &Cohort,
) -> Result<Section, Error> {
    let mut section = Section::default();
    let caption = "The cooling factor β sets how much the robot explores: a low β explores, and a high one exploits (Figure 3).";
    section.figure("figure-3-cooling-curves", caption, [cooling_curves(learning)]);
    let constant = plan.halved().evolve(world, Kind::ConstantCooling)?;
    let rows = [
        ("Evolved actor-critic", learning.pooled()),
        ("The same champions, learning off", plan.altered(world, learning, stop_learning)?.pooled()),
        ("The same champions, β flat at its mean", plan.altered(world, learning, flatten_cooling)?.pooled()),
        ("Evolved without learning", plan.halved().evolve(world, Kind::NoLearning)?.pooled()),
        ("Evolved with a constant β", constant.pooled()),
        ("Detector, which does switch", Baseline::Detector.lives(world, &plan.champion_seeds)),
    ];
    section.table("ablations", controller_table("Ablations", rows));

    let [switchers, fixed_switchers] =
        [learning, fixed].map(|cohort| cohort.count(Lives::switches_to_waiting));
    section.claim(
        "The evolved learner switches from searching in environment 1 to waiting in environment 2.",
        &format!("Most champions switch so from phase 1 to phase 2. {SWITCHING}"),
        format!(
            "{switchers} of {} champions do, and {fixed_switchers} of the fixed networks.",
            plan.evolutions
        ),
        2 * switchers > plan.evolutions,
    );
    let lead = Lead::of(&learning.fitness(), &constant.fitness());
    section.claim(
        "Tying exploration to the battery level is what lets the robot adapt.",
        "Champions with an evolved cooling curve are clearly fitter than those with one evolved, constant β.",
        format!("The difference in fitness is {lead:.0}."),
        lead.is_clear(),
    );
    let like_the_paper = percent(learning.champions(), has_the_papers_shape);
    section.claim(
        "β is lowest near 59% charge, a little higher when empty, and high above 72%.",
        "Most champions have their lowest β between 40% and 72%, and a higher β when full than when empty.",
        format!("{like_the_paper:.0}% of the champions do."),
        like_the_paper > 50.0,
    );
    Ok(section)
}
