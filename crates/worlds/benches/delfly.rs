//! The DelFly's ticks a second, beside those of the literal version: `cargo bench -p retrim-worlds --bench delfly`.

#[path = "../tests/suite/literal.rs"]
mod literal;

use std::time::Instant;

use retrim_math::{Random, Width};
use retrim_worlds::delfly::START;
use retrim_worlds::{Flight, World};

/// The best of several runs of a job that returns its ticks, in millions of ticks a second.
fn speed(threads: usize, job: impl Fn() -> u64 + Sync) -> f64 {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let once = || {
        let start = Instant::now();
        job() as f64 / start.elapsed().as_secs_f64() / 1e6
    };
    pool.install(|| (0..12).map(|_| once()).fold(0.0, f64::max))
}

fn ticks(flights: impl IntoIterator<Item = Flight>) -> u64 {
    flights.into_iter().map(|flight| u64::from(flight.ticks)).sum()
}

/// The most memory that the process has held, as Linux reports it.
fn peak_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().into()
}

fn main() {
    let world = World::open("delfly/baseline", None).unwrap();
    for flights in [10_000, 1_000_000] {
        world.tally(flights, 1).unwrap();
        println!("peak memory after {flights} flights: {}", peak_memory());
    }

    let literal = speed(1, || ticks((0..10).map(|seed| literal::Literal::new(&world, seed).fly(START))));
    let report =
        |name: &str, speed: f64| println!("{name:<40}{speed:>7.2} M ticks/s{:>7.0} x", speed / literal);
    let tally =
        |world: &World, threads| speed(threads, || world.tally(4000 * threads as u64, 1).unwrap().ticks);
    report("literal version", literal);
    let (one, two) = (tally(&world, 1), tally(&world, 2));
    report("tree, one core", one);
    report(&format!("tree, two cores ({:.2} x one)", two / one), two);

    let (seeds, mut random) = (Vec::from_iter(0..4000), Random::new(1));
    let names = ["window_wall", "room_depth", "yaw_gain", "wall_disparity"];
    let ranges = [(4.5, 10.5), (4.5, 10.5), (0.8, 7.0), (1.0, 8.0)].repeat(seeds.len());
    let values: Vec<_> = ranges.into_iter().map(|(low, high)| random.between(low, high)).collect();
    report(
        "tree, each flight in its own world",
        speed(1, || ticks(world.fly(&names, &values, &seeds).unwrap())),
    );
    let one_by_one = || ticks((0..500).flat_map(|seed| world.fly(&[], &[], &[seed]).unwrap()));
    report("tree, one flight a call", speed(1, one_by_one));
    for controller in ["state-machine", "network"] {
        report(controller, tally(&World::open(&format!("delfly/baseline/{controller}"), None).unwrap(), 1));
    }
    for width in Width::all() {
        let name = format!("{width:?}");
        report(
            &format!("tree, {}", name.split('(').nth(1).unwrap_or(&name)),
            tally(&world.clone().with_width(width), 1),
        );
    }
}
