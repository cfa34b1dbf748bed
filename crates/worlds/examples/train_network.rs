//! Finds the weights of `delfly/*/network` with CMA-ES, on the baseline alone and from all zeros.
//!
//! `cargo run --release -p retrim-worlds --example train_network` prints the text of `src/delfly/weights.txt`.

use retrim_math::{Random, derive_seed};
use retrim_tune::cmaes::{Cmaes, CmaesSettings};
use retrim_worlds::{World, WorldError};

const SEED: u64 = 1;
const GENERATIONS: u64 = 200;
const POPULATION: usize = 32;
/// Flights for each member. All members of a generation get the same starts.
const FLIGHTS: u64 = 128;

/// The world with the weights at a point of the unit cube, rounded as they are printed.
fn with_weights(world: &World, point: &[f64]) -> Result<World, WorldError> {
    let mut changed = world.clone();
    for (weight, unit) in world.parameters().iter().zip(point) {
        let (low, high) = weight.range.expect("every weight has a range");
        changed.set(&weight.name, ((low + unit * (high - low)) * 100.0).round() / 100.0)?;
    }
    Ok(changed)
}

fn main() -> Result<(), WorldError> {
    let world = World::open("delfly/baseline/network", None)?;
    let settings = CmaesSettings { population: Some(POPULATION), ..CmaesSettings::default() };
    let mut search = Cmaes::new(vec![0.5; world.parameters().len()], settings);
    let mut random = Random::new(SEED);
    for generation in 0..GENERATIONS {
        let mut members = Vec::new();
        for _ in 0..POPULATION {
            let point = search.sample(&mut random);
            let tally = with_weights(&world, &point)?.tally(FLIGHTS, derive_seed(SEED, generation))?;
            members.push((point, tally.successes));
        }
        search.update(&members);
    }
    let trained = with_weights(&world, search.mean())?;
    let fresh = trained.tally(10_000, derive_seed(SEED, GENERATIONS))?;
    eprintln!("success on fresh flights: {:.1}%", 100.0 * fresh.success_rate());
    println!("{:?}", Vec::from_iter(trained.parameters().iter().map(|weight| weight.start)));
    Ok(())
}
