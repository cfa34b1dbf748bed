use std::collections::HashSet;

use retrim_learn::{Candidate, Error, Genetic};
use retrim_math::Random;

fn noisy_bowl(batch: &[Candidate]) -> Result<Vec<f64>, Error> {
    let depth = |one: &Candidate| one.genes.iter().map(|gene| (gene - 0.7).powi(2)).sum::<f64>();
    Ok(batch.iter().map(|one| 0.01 * Random::new(one.seed).normal() - depth(one)).collect())
}

#[test]
fn finds_the_top_of_a_noisy_bowl_from_its_seed_alone() {
    let evolve = |seed| Genetic::default().evolve(8, seed, noisy_bowl).unwrap();
    assert!(evolve(1).champion.iter().all(|gene| (gene - 0.7).abs() < 0.1));
    assert_eq!(evolve(1), evolve(1));
    assert_ne!(evolve(1), evolve(2));
}

#[test]
fn seeds_are_new_for_each_life_unless_shared() {
    for (shared_seed, expected) in [(false, 20 * 100 + 10 * 10), (true, 20 + 10)] {
        let mut seeds = HashSet::new();
        let noting = |batch: &[Candidate]| {
            seeds.extend(batch.iter().map(|one| one.seed));
            assert!(batch.iter().flat_map(|one| one.genes).all(|gene| (0.0..=1.0).contains(gene)));
            noisy_bowl(batch)
        };
        Genetic { shared_seed, ..Genetic::default() }.evolve(3, 1, noting).unwrap();
        assert_eq!(seeds.len(), expected);
    }
}

#[test]
fn each_island_keeps_its_own_best_for_half_the_generations() {
    // Children are copies, and the best of a group soon takes it over.
    let kinds_left = |genetic: Genetic| {
        let genetic = Genetic { crossover: 0.0, mutation: 0.0, tournament: 20, ..genetic };
        let evolution =
            genetic.evolve(1, 1, |batch| Ok::<_, Error>(batch.iter().map(|one| one.genes[0]).collect()));
        let generations = evolution.unwrap().generations;
        [10, 19].map(|round| {
            generations[round].iter().map(|fitness| fitness.to_bits()).collect::<HashSet<_>>().len()
        })
    };
    assert_eq!(kinds_left(Genetic::default()), [4, 1]);
    assert_eq!(kinds_left(Genetic { population: 50, ..Genetic::default() }), [2, 1]);
    assert_eq!(kinds_left(Genetic::published()), [1, 1]);
}

#[test]
fn bad_settings_and_bad_fitness_are_refused() {
    let message = |genetic: Genetic, values: Vec<f64>| {
        genetic.evolve(3, 1, |_| Ok::<_, Error>(values.clone())).unwrap_err().to_string()
    };
    assert!(
        message(Genetic { population: 0, ..Genetic::default() }, vec![]).starts_with("population must be")
    );
    assert!(message(Genetic::default(), vec![1.0]).contains("1 values for 100 candidates"));
    assert!(message(Genetic::default(), vec![f64::NAN; 100]).contains("finite"));
}
