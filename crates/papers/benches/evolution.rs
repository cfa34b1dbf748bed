//! Lives a second in evolutions of the paper's actor-critic, against a plain scalar version in the same run.
//!
//! Both run the very same brains and seeds.
//! They take turns generation by generation, so other load slows all alike.

#[path = "../tests/suite/plain.rs"]
mod plain;

use std::hint::black_box;
use std::time::Instant;

use retrim_learn::{Brain, Design, Environment, Error, Genetic, Kind, live, live_at_width};
use retrim_math::Width;
use retrim_papers::capi::Life;
use retrim_worlds::rodent::{Rodent, World};

type Batch<'b> = [(&'b Brain, u64)];
type Contender<'c> = (String, Box<dyn Fn(&Batch) + 'c>);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let world = World::new(plain::settings())?;
    let birth = |seed| Life(Rodent::new(&world, seed));
    let mut batches: Vec<Vec<(Brain, u64)>> = Vec::new();
    for seed in 0..2 {
        Design::published(Kind::ActorCritic, 2, 3).evolve_with(&Genetic::published(), seed, |lives| {
            batches.push(lives.iter().map(|&(brain, seed)| (brain.clone(), seed)).collect());
            Ok::<_, Error>(live(lives, birth)?.iter().map(Life::fitness).collect())
        })?;
    }
    let batches: Vec<Vec<_>> =
        batches.iter().map(|batch| batch.iter().map(|(brain, seed)| (brain, *seed)).collect()).collect();
    let single = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let (single, birth) = (&single, &birth);
    let plain = |lives: &Batch| {
        black_box(lives.iter().map(|&(brain, seed)| plain::plain_life(brain, seed)).sum::<f64>());
    };
    let mut contenders: Vec<Contender> = vec![("plain scalar, 1 thread".to_owned(), Box::new(plain))];
    for width in Width::all() {
        let name = format!("{width:?}");
        let run = move |lives: &Batch| drop(black_box(single.install(|| live_at_width(width, lives, birth))));
        contenders.push((format!("{}, 1 thread", name.split('(').nth(1).unwrap_or(&name)), Box::new(run)));
    }
    let name = format!("widest, {} threads", rayon::current_num_threads());
    contenders.push((name, Box::new(|lives| drop(black_box(live(lives, birth))))));

    let mut seconds = vec![0.0; contenders.len()];
    for batch in &batches {
        for ((_, run), total) in contenders.iter().zip(&mut seconds) {
            let started = Instant::now();
            run(batch);
            *total += started.elapsed().as_secs_f64();
        }
    }
    let lives = batches.iter().map(Vec::len).sum::<usize>() as f64;
    for ((name, _), total) in contenders.iter().zip(&seconds) {
        println!("{name:<28} {:>6.0} lives/s {:>5.1}x", lives / total, seconds[0] / total);
    }
    Ok(())
}
