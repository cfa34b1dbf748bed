//! Our own experiment: a world in which an agent has to change its ways to survive, and our learner in it.

use retrim_learn::{Design, Genetic, Kind};
use retrim_report::{Axis, Plot, Series, Table};
use retrim_worlds::rodent::{Settings, World};

use super::cohort::{Cohort, Plan, controller_table};
use super::evolved::{SWITCHING, stop_learning};
use super::figures::{cooling_curves, energy, generations};
use super::habitats::BASELINES;
use super::lives::{Baseline, Lives, follow};
use crate::Error;
use crate::reproduction::Section;
use crate::statistics::{Lead, median, quantile};

/// A world with a constant drain, so that each environment has only one way to break even.
pub fn harder_settings() -> Settings {
    let mut settings = Settings {
        half_view: 45.0,
        capacity: 3600.0,
        reading_span: 500.0,
        charging_time: 5.0,
        blind_travel: 0.25,
        ..Settings::default()
    };
    (settings.habitats[0].upkeep, settings.habitats[1].upkeep) = (2.0, 1.0);
    settings
}

pub(super) fn section(published: &Plan) -> Result<Section, Error> {
    let world = World::new(harder_settings())?;
    let mut section = Section::default();
    section.text(
        "At the paper's costs, a controller can survive without ever changing its ways. So we add a constant drain of \
         2 s of charge a second in environment 1, and of 1 s in environment 2. This world also has a view of ±45°, a \
         capacity of 3,600 s, a charging time of 5 s, a cost of 0.25 m for a capture with no pack in view, and a reading \
         that spans 500, so fitness runs from 1900 to 2616. We chose the drain so that no simple \
         rule survives it without switching.",
    );
    rule_out_mixes(&mut section, published, &world)?;
    section.text(format!(
        "Our learner differs from the paper's in its rule and in its evolution. The rule divides rewards by their running \
         size, normalises the critic's step, and never pushes the actor's outputs into saturation; its brains are born \
         with smaller weights and look further ahead. Its population breeds on four separate islands for the first half \
         of the generations. We developed these changes in this world, on other seeds. Every evolution here has \
         {} individuals and {} generations; the paper's have {} and {}.",
        published.genetic.population,
        published.genetic.generations,
        Genetic::published().population,
        Genetic::published().generations,
    ));

    let one_population = Plan { design: Design::new, ..published.clone() };
    let genetic = Genetic { islands: Genetic::default().islands, ..published.genetic.clone() };
    let plan = Plan { genetic, ..one_population.clone() };
    let (fixed, ours) = (plan.evolve(&world, Kind::Fixed)?, plan.evolve(&world, Kind::ActorCritic)?);
    let papers = published.evolve(&world, Kind::ActorCritic)?;
    let frozen = plan.altered(&world, &ours, stop_learning)?;
    let constant = plan.evolve(&world, Kind::ConstantCooling)?;
    let together = one_population.evolve(&world, Kind::ActorCritic)?;
    let evolved = [
        ("Our learner", &ours),
        ("The paper's learner", &papers),
        ("Fixed network", &fixed),
        ("Our champions, learning off", &frozen),
        ("Our learner with a constant β", &constant),
        ("Our learner without islands", &together),
    ];
    section.table("harder-world-champions", champions(&evolved));
    let baselines = BASELINES.map(|baseline| (baseline.name(), baseline.lives(&world, &plan.champion_seeds)));
    let rows = baselines.into_iter().chain(evolved.map(|(name, cohort)| (name.to_owned(), cohort.pooled())));
    section.table("harder-world", controller_table("All lives in the harder world", rows));

    let seed = plan.seeds[0];
    let lives = [
        ("Ours, median", follow(&world, ours.typical(), seed)?),
        ("The paper's, median", follow(&world, papers.typical(), seed)?),
        ("Fixed, best", follow(&world, fixed.best(), seed)?),
    ];
    let searching = |lives: &Lives| (lives.searching(0), lives.searching(1));
    let points = |(name, cohort): &(&str, &Cohort)| {
        Series::points(
            *name,
            cohort.lives.iter().map(searching).filter(|(first, second)| (first + second).is_finite()),
        )
    };
    let axis = |label| Axis::new(label).range(0.0, 100.0);
    let switches = Plot::new("How much each champion searches", axis("In phase 1, %"), axis("In phase 2, %"))
        .size(500, 200)
        .with_all(evolved[..3].iter().map(points));
    section.figure(
        "harder-world-figures",
        "The lives are on the first unused seed. A champion that switches lies at the lower right of the third plot. The \
         cooling curves are those of our learner.",
        [energy("One life of each", &world, lives), generations(&evolved[..3]), switches, cooling_curves(&ours)],
    );

    let survival = median(ours.each(Lives::survival));
    let detector = Baseline::Detector.lives(&world, &plan.champion_seeds).survival();
    section.finding(
        "Our learner survives the harder world.",
        "The median champion survives at least 90% of its unused lives.",
        format!("It survives {survival:.1}%. The detector, a rule that is written to switch, survives {detector:.1}%."),
        survival >= 90.0,
    );
    let [switchers, frozen_switchers] =
        [&ours, &frozen].map(|cohort| cohort.count(Lives::switches_both_ways));
    section.finding(
        "Our learner switches strategy both ways, and learning is what does it.",
        &format!("Most champions switch at all three changes of environment, and most do not with learning off. {SWITCHING}"),
        format!("{switchers} of {} champions do, and {frozen_switchers} with learning off.", plan.evolutions),
        2 * switchers > plan.evolutions && 2 * frozen_switchers < plan.evolutions,
    );
    for (statement, other, name) in [
        ("Our learner beats an evolved fixed network.", &fixed, "the evolved fixed networks"),
        ("Our learner beats the paper's.", &papers, "the champions of the paper's learner"),
        (
            "In our learner, the cooling curve does better than a constant.",
            &constant,
            "those evolved with a constant β",
        ),
        ("Islands help our learner to evolve.", &together, "those evolved in one population"),
    ] {
        let lead = Lead::of(&ours.fitness(), &other.fitness());
        let test = format!("Our learner's champions are clearly fitter than {name}.");
        section.finding(
            statement,
            &test,
            format!("The difference in fitness is {lead:.0}."),
            lead.is_clear(),
        );
    }
    Ok(section)
}

fn champions(cohorts: &[(&str, &Cohort)]) -> Table {
    let columns = ["Controller", "Median survival, %", "Lowest survival, %", "Switch both ways"];
    let mut table = Table::new("The champions of independent evolutions", columns);
    for (name, cohort) in cohorts {
        let survival = |share| format!("{:.1}", quantile(cohort.each(Lives::survival), share));
        let switchers = format!("{} of {}", cohort.count(Lives::switches_both_ways), cohort.lives.len());
        table.row([(*name).to_owned(), survival(0.5), survival(0.0), switchers]);
    }
    table
}

fn rule_out_mixes(section: &mut Section, plan: &Plan, harder: &World) -> Result<(), Error> {
    let seeds = &plan.champion_seeds[..plan.champion_seeds.len() / 2];
    let mut undrained = harder.settings().clone();
    undrained.habitats.iter_mut().for_each(|habitat| habitat.upkeep = 0.0);
    let undrained = World::new(undrained)?;
    let shares = || (0..=50).map(|step| f64::from(step) / 50.0);
    let [in_undrained, in_harder] = [&undrained, harder]
        .map(|world| shares().map(|share| Baseline::Mix(share).lives(world, seeds)).collect::<Vec<_>>());
    let curve = |name: &str, mixes: &[Lives], measure: &dyn Fn(&Lives) -> f64| {
        Series::line(name, shares().zip(mixes).map(|(share, lives)| (100.0 * share, measure(lives))))
    };
    let plot = |title, label| Plot::new(title, Axis::new("Searching, %"), Axis::new(label)).size(500, 160);
    let worlds = [("Without the drain", &in_undrained), ("With it", &in_harder)];
    let survival = worlds.map(|(name, mixes)| curve(name, mixes, &|lives| lives.survival()));
    let rates = [0, 1].map(|habitat| {
        curve(&format!("Environment {}", habitat + 1), &in_harder, &|lives| lives.net_rate(habitat))
    });
    section.figure(
        "fixed-mixes",
        "The plots show every mix of searching and waiting, in steps of 2%. Mixes that die in environment 1 never see environment 2.",
        [
            plot("Survival of fixed mixes", "Survival, %").with_all(survival),
            plot("Their net charge with the drain", "s/s").with_all(rates).rule_y(0.0, ""),
        ],
    );
    let best_mix = in_harder.iter().map(Lives::survival).fold(0.0, f64::max);
    let oracle = Baseline::Oracle.lives(harder, seeds).survival();
    section.finding(
        "No fixed mix of actions survives the harder world, but switching does.",
        "No life of any of 51 mixes of searching and waiting survives, and at least 95% do under a rule that is told the environment.",
        format!("The best mix survives {best_mix:.0}% of lives, and that rule {oracle:.0}%."),
        best_mix == 0.0 && oracle >= 95.0,
    );
    Ok(())
}
