//! A real-valued genetic algorithm for noisy fitness, over genes from 0 to 1.

use retrim_math::{Random, derive_seed};
use serde::Deserialize;

use crate::error::{Error, require};

/// A smaller island would lose its own variety within a few generations.
const SMALLEST_ISLAND: usize = 20;

/// The settings of an evolution. The default population and generations are those of Capi et al. (2011).
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Genetic {
    /// Individuals in a generation; default 100.
    pub population: usize,
    /// Generations, counting the random first one; default 20.
    pub generations: usize,
    /// For the first half of the generations, the population breeds in this many separate groups, so that one early
    /// success cannot take it over; default 4. There are fewer if a group would have under 20 individuals.
    pub islands: usize,
    /// The best this many of each island pass on unchanged, and are judged again; default 2.
    pub elites: usize,
    /// A parent is the best of this many, drawn at random; default 3.
    pub tournament: usize,
    /// The probability that a child has two parents; default 0.8.
    pub crossover: f64,
    /// How far a crossed gene may lie beyond its parents', as a share of their distance; default 0.25.
    pub blend: f64,
    /// The probability that a gene mutates; default 0.1.
    pub mutation: f64,
    /// The standard deviation of a mutation; default 0.1.
    pub mutation_size: f64,
    /// The best this many of the last generation compete to be champion; default 10.
    pub finalists: usize,
    /// Further evaluations of each finalist, so that one lucky life does not decide; default 10.
    pub final_lives: usize,
    /// Whether all of a generation get one seed, which compares them on the same luck; default false.
    pub shared_seed: bool,
}

impl Default for Genetic {
    fn default() -> Self {
        Self {
            population: 100,
            generations: 20,
            islands: 4,
            elites: 2,
            tournament: 3,
            crossover: 0.8,
            blend: 0.25,
            mutation: 0.1,
            mutation_size: 0.1,
            finalists: 10,
            final_lives: 10,
            shared_seed: false,
        }
    }
}

/// One evaluation that the algorithm asks for.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    /// Its genes, each from 0 to 1.
    pub genes: &'a [f64],
    /// The seed of this evaluation's luck.
    pub seed: u64,
}

/// The result of an evolution.
#[derive(Clone, Debug, PartialEq)]
pub struct Evolution<T = Vec<f64>> {
    /// The best finalist.
    pub champion: T,
    /// Its mean over the final lives. It was chosen on these, so judge it on others.
    pub fitness: f64,
    /// The fitness of every individual, generation by generation.
    pub generations: Vec<Vec<f64>>,
}

impl Genetic {
    /// The algorithm of Capi et al., as we read it: one population throughout.
    pub fn published() -> Self {
        Self { islands: 1, ..Self::default() }
    }

    /// Evolves `gene_count` genes towards the highest `fitness`.
    ///
    /// `fitness` gets a whole generation at a time and returns one finite number for each candidate, so it is free
    /// to work in parallel. It is called once more for the finalists.
    ///
    /// ```
    /// use retrim_learn::{Error, Genetic};
    ///
    /// let evolution = Genetic::default().evolve(2, 1, |batch| {
    ///     Ok::<_, Error>(batch.iter().map(|one| -(one.genes[0] - 0.3).abs() - one.genes[1]).collect())
    /// })?;
    /// assert!((evolution.champion[0] - 0.3).abs() < 0.01);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn evolve<E: From<Error>>(
        &self,
        gene_count: usize,
        seed: u64,
        mut fitness: impl FnMut(&[Candidate]) -> Result<Vec<f64>, E>,
    ) -> Result<Evolution, E> {
        self.check(gene_count)?;
        let mut judge = |round: usize, individuals: &[Vec<f64>], lives: usize| -> Result<Vec<f64>, E> {
            let luck = derive_seed(seed, 1 + round as u64);
            let candidate = |index: usize| Candidate {
                genes: &individuals[index / lives],
                seed: derive_seed(luck, if self.shared_seed { index % lives } else { index } as u64),
            };
            let batch: Vec<_> = (0..individuals.len() * lives).map(candidate).collect();
            let values = fitness(&batch)?;
            if values.len() != batch.len() {
                return Err(Error::FitnessCount { expected: batch.len(), given: values.len() }.into());
            }
            require(values.iter().all(|value| value.is_finite()), "every fitness", "finite")?;
            Ok(values.chunks(lives).map(|values| values.iter().sum::<f64>() / lives as f64).collect())
        };

        let mut random = Random::stream(seed, 0);
        let mut population: Vec<Vec<f64>> =
            (0..self.population).map(|_| (0..gene_count).map(|_| random.uniform()).collect()).collect();
        let mut generations: Vec<Vec<f64>> = Vec::new();
        for round in 0..self.generations {
            if let Some(last) = generations.last() {
                population = self.next_generation(round, &population, last, &mut random);
            }
            generations.push(judge(round, &population, 1)?);
        }
        population = best_first(population, &generations[self.generations - 1]);
        population.truncate(self.finalists);
        let means = judge(self.generations, &population, self.final_lives)?;
        let champion = best_first(population, &means).swap_remove(0);
        Ok(Evolution { champion, fitness: means.into_iter().fold(f64::MIN, f64::max), generations })
    }

    /// The generation of `round`, bred from the one before. Each island is one stretch of the population.
    fn next_generation(
        &self,
        round: usize,
        parents: &[Vec<f64>],
        fitness: &[f64],
        random: &mut Random,
    ) -> Vec<Vec<f64>> {
        let apart = round <= self.generations / 2;
        let islands = if apart { self.islands.min(self.population / SMALLEST_ISLAND).max(1) } else { 1 };
        let mut next = Vec::with_capacity(self.population);
        for island in 0..islands {
            let members = island * self.population / islands..(island + 1) * self.population / islands;
            let ranked = best_first(parents[members.clone()].to_vec(), &fitness[members]);
            next.extend(ranked.iter().take(self.elites).cloned());
            next.extend((self.elites..ranked.len()).map(|_| self.breed(&ranked, random)));
        }
        next
    }

    /// A child of `ranked`, which is sorted best first.
    fn breed(&self, ranked: &[Vec<f64>], random: &mut Random) -> Vec<f64> {
        let mut parent =
            || &ranked[(0..self.tournament).map(|_| random.below(ranked.len())).min().unwrap_or(0)];
        let (mother, father) = (parent(), parent());
        let crossed = random.chance(self.crossover);
        let gene = |(&a, &b): (&f64, &f64)| {
            let inherited =
                if crossed { a + random.between(-self.blend, 1.0 + self.blend) * (b - a) } else { a };
            let mutation =
                if random.chance(self.mutation) { self.mutation_size * random.normal() } else { 0.0 };
            (inherited + mutation).clamp(0.0, 1.0)
        };
        mother.iter().zip(father).map(gene).collect()
    }

    fn check(&self, gene_count: usize) -> Result<(), Error> {
        require((2..=100_000).contains(&self.population), "population", "from 2 to 100,000")?;
        require(self.generations >= 1, "generations", "1 or more")?;
        require(self.elites <= self.population, "elites", "no more than the population")?;
        let counts = [self.islands, self.tournament, self.finalists, self.final_lives];
        require(
            counts.iter().all(|count| (1..=1000).contains(count)),
            "islands, tournament, finalists and final_lives",
            "from 1 to 1,000",
        )?;
        let shares = [self.crossover, self.blend, self.mutation, self.mutation_size];
        require(
            shares.iter().all(|share| (0.0..=1.0).contains(share)),
            "crossover, blend, mutation and mutation_size",
            "from 0 to 1",
        )?;
        require(
            gene_count.saturating_mul(self.population) <= 50_000_000,
            "genes times population",
            "at most 50 million",
        )
    }
}

fn best_first(individuals: Vec<Vec<f64>>, fitness: &[f64]) -> Vec<Vec<f64>> {
    let mut ranked: Vec<_> = fitness.iter().zip(individuals).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(a.0));
    ranked.into_iter().map(|(_, genes)| genes).collect()
}
