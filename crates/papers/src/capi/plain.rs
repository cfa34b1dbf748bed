//! Section 4.2: the actor-critic with settings picked by its authors.

use retrim_learn::{Brain, Cooling, Learning, Network, Rates, Rule};
use retrim_math::Random;
use retrim_worlds::rodent::World;

use super::cohort::{Plan, controller_table};
use super::figures::energy;
use super::lives::{Lives, follow};
use crate::Error;
use crate::reproduction::Section;
use crate::statistics::percent;

/// The paper's Table 3.
const PLAIN_RATES: [f32; 5] = [1.0, 0.5, 0.4, 1.0, 0.9];
/// The paper's Table 4.
pub(super) const EVOLVED_RATES: [f32; 5] = [0.1722, 0.4521, 0.4584, 0.4614, 0.6360];

/// The plain actor-critic, with random weights within ±0.5.
pub(super) fn brain(seed: u64) -> Brain {
    variant(seed, PLAIN_RATES, Cooling::linear(1.0, 10.0))
}

fn variant(seed: u64, rates: [f32; 5], cooling: Cooling) -> Brain {
    let mut random = Random::stream(seed, 2);
    let mut network =
        |hidden, outputs| Network::from_fn(2, hidden, outputs, || random.between(-0.5, 0.5) as f32);
    let learning = Learning { critic: network(4, 1), rates: Rates::from_array(rates), rule: Rule::Published };
    Brain { actor: network(2, 3), cooling: Some(cooling), learning: Some(learning) }
}

pub(super) fn section(plan: &Plan, world: &World, plain: &Lives) -> Result<Section, Error> {
    let mut section = Section::default();
    section.text(
        "The paper never defines its five metaparameters. We read them as the four learning rates and the discount of a \
         two-layer actor-critic: the critic's output and hidden rates 1 and 0.5, the actor's hidden and output rates 0.4 \
         and 1, and a discount of 0.9 a second (Table 3). The cooling factor β rises from 1 when empty to 10 when full.",
    );
    let (linear, constant) = (Cooling::linear(1.0, 10.0), |beta| Cooling::linear(beta, beta));
    let [critic_output, critic_hidden, actor_hidden, actor_output, discount] = PLAIN_RATES;
    let mut rows = vec![("As published", plain.clone())];
    for (name, rates, cooling) in [
        ("β = 1", PLAIN_RATES, constant(1.0)),
        ("β = 3", PLAIN_RATES, constant(3.0)),
        ("β = 10", PLAIN_RATES, constant(10.0)),
        ("With the paper's evolved rates", EVOLVED_RATES, linear),
        (
            "Actor's and critic's rates exchanged",
            [actor_output, actor_hidden, critic_hidden, critic_output, discount],
            linear,
        ),
    ] {
        rows.push((name, plan.plain_lives(world, |seed| variant(seed, rates, cooling))?));
    }
    let survival: Vec<f64> = rows[..4].iter().map(|(_, lives)| lives.survival()).collect();
    section.table("plain-actor-critic", controller_table("The plain actor-critic and its settings", rows));

    let mut shown = Vec::new();
    for (name, survived) in [("The first survivor", true), ("The first to die", false)] {
        if let Some((_, &seed)) =
            plain.0.iter().zip(&plan.seeds).find(|(rodent, _)| rodent.survived() == survived)
        {
            shown.push((name, follow(world, &brain(seed), seed)?));
        }
    }
    section.figure(
        "figure-7-plain-lives",
        "These lives correspond to the paper's Figure 7.",
        [energy("Plain actor-critic", world, shown)],
    );

    let spread =
        survival.iter().fold(0.0, |most: f64, a| survival.iter().fold(most, |most, b| most.max(a - b)));
    section.claim(
        "The plain actor-critic depends strongly on its settings.",
        "Survival spans more than 50 points over four choices of β: the published line, and the constants 1, 3 and 10.",
        format!(
            "{:.0}% survive with the line, and {:.0}%, {:.0}% and {:.0}% with the constants.",
            survival[0], survival[1], survival[2], survival[3]
        ),
        spread > 50.0,
    );
    let early = percent(&plain.0, |rodent| rodent.past_phases().len() == 1);
    let near = percent(&plain.0, |rodent| (19_000.0..21_000.0).contains(&rodent.clock()));
    section.fitted(
        "The plain actor-critic dies in the last phase, near 20,000 s.",
        "the world was chosen so that such lives often end in the last phase",
        format!(
            "{:.0}% of lives end in the last phase, and {near:.0}% between 19,000 and 21,000 s. {early:.0}% end in phase 2.",
            plain.late_deaths()
        ),
    );
    Ok(section)
}
