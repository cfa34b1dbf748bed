//! Chapter 4: learning a tree's conditions in the trash grid.

use rayon::prelude::*;
use retrim_learn::{Exploration, LearningRate, QSettings};
use retrim_math::{Random, derive_seed};
use retrim_report::Table;
use retrim_worlds::trash::{REFERENCE, SETTINGS, Test};

use super::phases;
use super::q_learning::{Method, Run, score};
use super::rooms::listed;
use crate::reproduction::Section;
use crate::statistics::{Lead, deviation, mean, percent};
use crate::{Error, Options};

/// Ten points below the 266 of Janssen et al.
const CONVERGED: f64 = 256.0;

/// Table 4-1: each variant, with its published mean score and percentage converged. The fit saw the first three.
const VARIANTS: [(&str, LearningRate, Exploration, f64, f64); 4] = [
    ("By episode, ε-greedy", LearningRate::ByEpisode(0.5), Exploration::EpsilonGreedy(0.3), -461.7, 22.0),
    ("By episode, bonus", LearningRate::ByEpisode(0.1), Exploration::Bonus(30.0), 189.6, 64.0),
    ("By state, ε-greedy", LearningRate::ByVisits(1.0), Exploration::EpsilonGreedy(0.5), 15.9, 34.0),
    ("By state, bonus", LearningRate::ByVisits(1.0), Exploration::Bonus(30.0), 206.4, 83.0),
];

struct Trials {
    runs: usize,
    seed: u64,
}

impl Trials {
    /// Independent runs, and the score of each one's last tree on unused episodes.
    fn of(&self, method: Method, episodes: usize) -> Result<(Vec<Run>, Vec<f64>), Error> {
        let run = |number: usize| {
            let seed = derive_seed(self.seed, number as u64);
            method.run(seed).map(|run| {
                let score = score(run.last, episodes, derive_seed(seed, 1));
                (run, score)
            })
        };
        (0..self.runs).into_par_iter().map(run).collect()
    }
}

fn average(scores: &[f64]) -> f64 {
    mean(scores.iter().copied())
}

pub(super) fn section(options: Options) -> Result<Section, Error> {
    let trials = Trials { runs: options.count(200, 4), seed: derive_seed(options.seed, 4) };
    let (episodes, judged_on) = (options.count(1000, 200), options.count(1000, 50));
    let methods = VARIANTS.map(|(_, rate, exploration, ..)| Method {
        settings: QSettings { rate, exploration, discount: 0.8, trace_decay: 0.9 },
        episodes,
        mutations: true,
        credits_wandering: false,
    });
    let results =
        methods.iter().map(|&method| trials.of(method, judged_on)).collect::<Result<Vec<_>, _>>()?;
    let (runs, scores): (Vec<_>, Vec<_>) = results.into_iter().unzip();

    let mut section = Section::default();
    section.text(format!(
        "A drone collects trash in a grid, steered by a tree of eleven conditions on the same engine as the DelFly's. \
         Q(λ) learns what each condition should test. Each of the thesis's four variants has {} runs of {episodes} \
         episodes, and the tree that a run ends with is scored on {judged_on} unused episodes. A run has converged if \
         that score is 256 or more.",
        trials.runs
    ));
    section.text(
        "Every setting that the thesis prints is kept. Our copy has no pictures of the map, the sensors or the tree, and \
         its text leaves details of the learner open. We fitted all of those together to the reference score and to the \
         first three rows of Table 4-1. The fourth variant, which is the thesis's best, was first run after the fit had \
         been fixed, so it is the test. The fitted world is one that behaves like the thesis's, and need not look like it: \
         its reference tree repeats several conditions and reads only four of the eight sensors.",
    );
    let columns = [
        "Rate and exploration",
        "Mean score: thesis",
        "Mean score: ours",
        "Converged, %: thesis",
        "Converged, %: ours",
        "Role",
    ];
    let mut table = Table::new("Table 4-1, with standard errors", columns);
    let converged = |scores: &[f64]| percent(scores, |&score| score >= CONVERGED);
    let roles = ["fitted", "fitted", "fitted", "the test"];
    for (((name, _, _, published, published_converged), scores), role) in
        VARIANTS.iter().zip(&scores).zip(roles)
    {
        table.row([
            (*name).to_owned(),
            format!("{published:.0}"),
            format!("{:.0} ± {:.0}", average(scores), deviation(scores) / (scores.len() as f64).sqrt()),
            format!("{published_converged:.0}"),
            format!("{:.0}", converged(scores)),
            role.to_owned(),
        ]);
    }
    section.table("table-4-1", table);

    let reference = score(*REFERENCE, 20 * judged_on, trials.seed);
    let measured = format!("Our reference tree scores {reference:.0}.");
    section.fitted("A good tree scores 266.", "the trash was placed to give about this", measured);
    section.fitted(
        "The three weaker variants converge in 22%, 64% and 34% of runs, and the first of them scores worst.",
        "the world was fitted to their means and their rates of convergence",
        format!(
            "They converge in {} of runs.",
            listed(scores[..3].iter().map(|scores| converged(scores)), 0, "%")
        ),
    );
    let random = &mut Random::stream(trials.seed, u64::MAX);
    let random_tree =
        |_| score(std::array::from_fn(|_| Test::numbered(random.below(SETTINGS))), 50, trials.seed);
    let over_random = Lead::of(&scores[3], &(0..trials.runs).map(random_tree).collect::<Vec<_>>());
    let means: Vec<f64> = scores.iter().map(|scores| average(scores)).collect();
    section.claim(
        "Q-learning learns useful conditions from a random start.",
        "The best variant's mean score is above 0, and clearly above that of random trees.",
        format!("Its mean score is {:.0}, which leads random trees by {over_random:.0}.", means[3]),
        means[3] > 0.0 && over_random.is_clear(),
    );
    section.claim(
        "The variant with a learning rate by state and an exploration bonus is the best of the four.",
        "It has the highest mean score, and converges in the most runs.",
        format!("In the order of Table 4-1, the mean scores are {}.", listed(means.iter().copied(), 0, "")),
        scores[..3].iter().all(|other| average(other) < means[3] && converged(other) < converged(&scores[3])),
    );
    section.claim(
        "The best variant converges in 83% of runs.",
        "At least 70% of its runs end with a tree that scores 256 or more.",
        format!("{:.0}% of its runs do.", converged(&scores[3])),
        converged(&scores[3]) >= 70.0,
    );
    let positive = percent(&runs[3], |run| run.episodes.last().is_some_and(|&(_, value)| value > 0.0));
    section.claim(
        "The mean Q-value ends positive.",
        "In at least 90% of the best variant's runs, the mean of the Q-table is above 0 after the last episode.",
        format!("It is in {positive:.0}% of them."),
        positive >= 90.0,
    );

    phases::add(&mut section, options, &runs[3], &scores[3]);
    let trials = Trials { runs: options.count(60, 4), ..trials };
    ablations(&mut section, &trials, methods, &scores, judged_on / 5)?;
    Ok(section)
}

fn ablations(
    section: &mut Section,
    trials: &Trials,
    methods: [Method; 4],
    published: &[Vec<f64>],
    judged_on: usize,
) -> Result<(), Error> {
    let columns = ["Change"].into_iter().chain(VARIANTS.map(|variant| variant.0));
    let mut table =
        Table::new(format!("Mean scores with one thing changed, over {} runs", trials.runs), columns);
    let mut add_row = |name: &str, scores: &[Vec<f64>]| {
        let cells = vec![String::new(); 4 - scores.len()]
            .into_iter()
            .chain(scores.iter().map(|scores| format!("{:.0}", average(scores))));
        table.row([name.to_owned()].into_iter().chain(cells));
    };
    let published: Vec<_> = published.iter().map(|scores| scores[..trials.runs].to_vec()).collect();
    add_row("No change", &published);
    let mut changed =
        |name: &str, methods: &[Method], change: &dyn Fn(&mut Method)| -> Result<Vec<Vec<f64>>, Error> {
            let scores = methods.iter().copied().map(|mut method| {
                change(&mut method);
                Ok(trials.of(method, judged_on)?.1)
            });
            scores.collect::<Result<Vec<_>, _>>().inspect(|scores| add_row(name, scores))
        };
    let unmutated = changed("No mutations", &methods, &|method| method.mutations = false)?;
    let credited =
        changed("Rewards of wandering credited", &methods, &|method| method.credits_wandering = true)?;
    let traceless = changed("λ = 0", &methods, &|method| method.settings.trace_decay = 0.0)?;
    let mut sensitivity = vec![average(&published[3])];
    for bonus in [3.0, 300.0] {
        let change = |method: &mut Method| method.settings.exploration = Exploration::Bonus(bonus);
        sensitivity.push(average(&changed(&format!("k = {bonus}"), &methods[3..], &change)?[0]));
    }
    for discount in [0.5, 0.95] {
        let change = |method: &mut Method| method.settings.discount = discount;
        sensitivity.push(average(&changed(&format!("γ = {discount}"), &methods[3..], &change)?[0]));
    }
    section.table("trash-ablations", table);

    let span = sensitivity.iter().fold(f64::MIN, |a, &b| a.max(b))
        - sensitivity.iter().fold(f64::MAX, |a, &b| a.min(b));
    section.claim(
        "The results are very sensitive to the settings.",
        "The best variant's mean score spans at least 100 points over three values each of the bonus k and the discount γ.",
        format!("It spans {span:.0} points."),
        span >= 100.0,
    );
    for (statement, test, lead) in [
        (
            "Mutations help.",
            "Over the four variants, the mean score is clearly higher with mutations than without.",
            Lead::of(&published.concat(), &unmutated.concat()),
        ),
        (
            "The learner suffers from missing the rewards of steps in which no condition holds.",
            "Over the four variants, the mean score is clearly higher when those rewards go to the last choice.",
            Lead::of(&credited.concat(), &published.concat()),
        ),
        (
            "Eligibility traces are needed.",
            "The best variant's mean score is clearly higher with traces (λ = 0.9) than without (λ = 0).",
            Lead::of(&published[3], &traceless[3]),
        ),
    ] {
        section.claim(statement, test, format!("The difference is {lead:.0} points."), lead.is_clear());
    }
    Ok(())
}
