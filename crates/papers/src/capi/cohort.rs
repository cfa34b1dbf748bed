//! Independent evolutions, and their champions judged on unused seeds.

use rayon::prelude::*;
use retrim_learn::{Brain, Design, Evolution, Genetic, Kind};
use retrim_math::{Random, derive_seed};
use retrim_report::Table;
use retrim_worlds::rodent::{Rodent, World};

use super::lives::{Life, Lives};
use crate::figures::quartiles;
use crate::statistics::{index_of_largest, mean, percent};
use crate::{Error, Options};

/// How much is run, and on which seeds.
#[derive(Clone)]
pub(super) struct Plan {
    pub seed: u64,
    /// The brains of each kind, for so many inputs and actions.
    pub design: fn(Kind, usize, usize) -> Design,
    pub genetic: Genetic,
    pub evolutions: usize,
    /// The lives of each champion, apart from those of its evolution.
    pub champion_seeds: Vec<u64>,
    /// The lives of a controller that is not evolved.
    pub seeds: Vec<u64>,
}

impl Plan {
    /// The paper's learner and genetic algorithm.
    pub fn new(options: Options) -> Self {
        let seeds: Vec<u64> = (0..options.count(1000, 48) as u64)
            .map(|life| derive_seed(derive_seed(options.seed, 0), life))
            .collect();
        let small =
            Genetic { population: 32, generations: 5, finalists: 4, final_lives: 4, ..Genetic::published() };
        Self {
            design: Design::published,
            seed: options.seed,
            genetic: if options.quick { small } else { Genetic::published() },
            evolutions: options.count(20, 2),
            champion_seeds: seeds[..options.count(200, 16)].to_vec(),
            seeds,
        }
    }

    /// The plan of a side question, which has half as many evolutions. An interval needs at least two.
    pub fn halved(&self) -> Self {
        Self { evolutions: self.evolutions.div_ceil(2).max(2), ..self.clone() }
    }

    pub fn evolve<'w>(&self, world: &'w World, kind: Kind) -> Result<Cohort<'w>, Error> {
        let evolve = |run: usize| {
            let seed = derive_seed(derive_seed(self.seed, 1), run as u64);
            (self.design)(kind, 2, 3).evolve(&self.genetic, seed, |seed| Life(Rodent::new(world, seed)))
        };
        self.judge(world, (0..self.evolutions).into_par_iter().map(evolve).collect::<Result<_, _>>()?)
    }

    /// The champions of `cohort`, each changed by `alter` and judged again.
    pub fn altered<'w>(
        &self,
        world: &'w World,
        cohort: &Cohort,
        alter: fn(&mut Brain),
    ) -> Result<Cohort<'w>, Error> {
        let mut evolutions = cohort.evolutions.clone();
        evolutions.iter_mut().for_each(|evolution| alter(&mut evolution.champion));
        self.judge(world, evolutions)
    }

    fn judge<'w>(&self, world: &'w World, evolutions: Vec<Evolution<Brain>>) -> Result<Cohort<'w>, Error> {
        let lives = |evolution: &Evolution<Brain>| {
            Lives::of(world, self.champion_seeds.iter().map(|&seed| (&evolution.champion, seed)))
        };
        Ok(Cohort { lives: evolutions.par_iter().map(lives).collect::<Result<_, _>>()?, evolutions })
    }

    /// One life for each seed, of a brain that is drawn anew for each.
    pub fn plain_lives<'w>(
        &self,
        world: &'w World,
        brain: impl Fn(u64) -> Brain,
    ) -> Result<Lives<'w>, Error> {
        let brains: Vec<Brain> = self.seeds.iter().map(|&seed| brain(seed)).collect();
        Lives::of(world, brains.iter().zip(self.seeds.iter().copied()))
    }

    /// Random brains, as in a first generation.
    pub fn first_generation(&self, kind: Kind) -> Result<Vec<Brain>, Error> {
        let mut random = Random::stream(self.seed, 2);
        let grow = |_| (self.design)(kind, 2, 3).grow(|| random.uniform() as f32);
        Ok(self.seeds.iter().map(grow).collect::<Result<_, _>>()?)
    }
}

/// Evolutions of one kind, and the lives of each champion.
pub(super) struct Cohort<'w> {
    pub evolutions: Vec<Evolution<Brain>>,
    pub lives: Vec<Lives<'w>>,
}

impl<'w> Cohort<'w> {
    pub fn champions(&self) -> impl Iterator<Item = &Brain> {
        self.evolutions.iter().map(|evolution| &evolution.champion)
    }

    /// One figure for each champion.
    pub fn each(&self, measure: impl Fn(&Lives<'w>) -> f64) -> Vec<f64> {
        self.lives.iter().map(measure).collect()
    }

    pub fn fitness(&self) -> Vec<f64> {
        self.each(Lives::fitness)
    }

    /// The percentage of the first generations that survived.
    pub fn first_survival(&self) -> f64 {
        let settings = self.lives[0].0[0].world().settings();
        // Only a whole life earns this much (eq. 7).
        let whole_life = settings.empty_reading + settings.phases as f32 * settings.phase_length / 100.0;
        let first = self.evolutions.iter().flat_map(|evolution| &evolution.generations[0]);
        percent(first, |&fitness| fitness > f64::from(whole_life))
    }

    /// How many champions' lives pass `test`.
    pub fn count(&self, test: impl Fn(&Lives<'w>) -> bool) -> usize {
        self.lives.iter().filter(|lives| test(lives)).count()
    }

    /// The lives of all champions together.
    pub fn pooled(&self) -> Lives<'w> {
        Lives(self.lives.iter().flat_map(|lives| lives.0.iter().cloned()).collect())
    }

    /// The champion of middle fitness, which is the one that figures show.
    pub fn typical(&self) -> &Brain {
        let mut ranked: Vec<_> = self.fitness().into_iter().zip(self.champions()).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked[ranked.len() / 2].1
    }

    /// The champion of the highest fitness.
    pub fn best(&self) -> &Brain {
        &self.evolutions[index_of_largest(&self.fitness())].champion
    }

    /// For each generation: its number, and the lower quartile, median and upper quartile of its mean fitness.
    pub fn progress(&self) -> Vec<(f64, [f64; 3])> {
        let means = |generation: usize| {
            self.evolutions
                .iter()
                .map(move |evolution| mean(evolution.generations[generation].iter().copied()))
        };
        (0..self.evolutions[0].generations.len())
            .map(|generation| (1.0 + generation as f64, quartiles(means(generation))))
            .collect()
    }
}

/// A table with one row for each controller.
pub(super) fn controller_table<'a, S: Into<String>>(
    title: &str,
    rows: impl IntoIterator<Item = (S, Lives<'a>)>,
) -> Table {
    let columns =
        ["Controller", "Lives", "Survival, %", "Fitness", "Net charge in 1, s/s", "Net charge in 2, s/s"];
    let mut table = Table::new(title, columns.into_iter().chain(["Searching in each phase, %"]));
    let show =
        |value: f64, digits: usize| if value.is_nan() { String::new() } else { format!("{value:.digits$}") };
    for (name, lives) in rows {
        let searching = (0..4).map(|phase| lives.searching(phase)).filter(|share| !share.is_nan());
        table.row([
            name.into(),
            lives.0.len().to_string(),
            show(lives.survival(), 1),
            show(lives.fitness(), 0),
            show(lives.net_rate(0), 2),
            show(lives.net_rate(1), 2),
            searching.map(|share| show(share, 0)).collect::<Vec<_>>().join(" / "),
        ]);
    }
    table
}
