use retrim_math::{Random, Width, derive_seed};
use retrim_worlds::delfly::{PARAMETERS, PUBLISHED, START};
use retrim_worlds::{Flight, Log, Tally, WINDOW_TREE, World, WorldError};

use crate::literal::Literal;

const CONTROLLERS: [&str; 3] =
    ["delfly/baseline", "delfly/baseline/state-machine", "delfly/baseline/network"];

fn open(name: &str) -> World {
    World::open(name, None).unwrap()
}

fn with_values(mut world: World, names: &[&str], values: &[f64]) -> World {
    names.iter().zip(values).for_each(|(name, &value)| world.set(name, value).unwrap());
    world
}

fn percent(world: &World) -> f64 {
    100.0 * world.tally(2000, 11).unwrap().success_rate()
}

fn tree(body: &str) -> Result<World, WorldError> {
    let xml = format!("<root BTCPP_format=\"4\"><BehaviorTree ID=\"Main\">\n{body}</BehaviorTree></root>");
    World::open("delfly/env2", Some(&xml))
}

/// Every constant, with a range well around its preset value.
const VARIED: [(&str, f64, f64); 11] = [
    ("window_wall", 4.1, 12.0),
    ("room_depth", 4.1, 12.0),
    ("speed", 0.3, 1.2),
    ("yaw_gain", 0.5, 8.0),
    ("yaw_lag", 0.0, 3.0),
    ("slip_lag", 0.0, 1.0),
    ("disparity_gain", 0.8, 1.6),
    ("rudder_bias", -0.2, 0.2),
    ("wind", -0.1, 0.1),
    ("window_size", 0.4, 3.0),
    ("field_of_view", 30.0, 160.0),
];

fn varied(seed: u64) -> ([&'static str; 11], [f64; 11]) {
    let mut random = Random::stream(99, seed);
    (VARIED.map(|rule| rule.0), VARIED.map(|(_, low, high)| random.between(low, high)))
}

#[test]
fn the_published_rates_are_met_within_twelve_points_on_average() {
    let errors = PUBLISHED
        .map(|row| (percent(&with_values(open(row.world), &PARAMETERS, &row.values)) - row.percent).abs());
    assert!(errors.iter().sum::<f64>() / 22.0 <= 12.0, "{errors:?}");
}

#[test]
fn the_start_works_on_the_baseline_and_fails_elsewhere() {
    assert!((65.0..=80.0).contains(&percent(&open("delfly/baseline"))));
    for environment in [1, 2, 3, 5, 6] {
        assert!(percent(&open(&format!("delfly/env{environment}"))) <= 15.0, "env{environment}");
    }
}

#[test]
fn the_other_controllers_have_a_gap_to_cross_too() {
    for controller in ["state-machine", "network"] {
        assert!(percent(&open(&format!("delfly/baseline/{controller}"))) > 65.0, "{controller}");
        assert!(percent(&open(&format!("delfly/env2/{controller}"))) < 40.0, "{controller}");
    }
}

#[test]
fn readings_and_motion_follow_the_literal_version_in_any_room() {
    let (mut ticks, mut on_an_edge) = (0, 0);
    for seed in 0..150 {
        let (names, values) = varied(seed);
        let world = with_values(open("delfly/baseline"), &names, &values);
        let (mut stepper, mut literal) = (world.stepper(seed), Literal::new(&world, seed));
        let mut random = Random::new(seed);
        let mut result = None;
        while result.is_none() {
            let seen = stepper.observation();
            let disparity_error = (f64::from(seen.disparity) / literal.disparity() - 1.0).abs();
            let window_error = (f64::from(seen.window) - literal.window()).abs();
            // Rounding can put a ray on the other side of the window's edge.
            on_an_edge += u32::from(disparity_error > 5e-4 || window_error > 5e-3);
            let rudder = random.between(-1.2, 1.2);
            result = stepper.step(rudder);
            assert_eq!(result, literal.step(rudder), "seed {seed}");
            assert!((stepper.pose().x - literal.x).hypot(stepper.pose().y - literal.y) < 1e-3, "seed {seed}");
            ticks += 1;
        }
    }
    assert!(ticks > 10_000 && on_an_edge * 1000 < ticks, "{on_an_edge} of {ticks}");
}

#[test]
fn the_tree_flies_the_flights_of_the_literal_policy() {
    let (world, seeds) = (open("delfly/baseline"), Vec::from_iter(0..200));
    let flights = world.fly(&[], &[], &seeds).unwrap();
    let same =
        seeds.iter().zip(flights).filter(|&(&seed, flight)| Literal::new(&world, seed).fly(START) == flight);
    assert!(same.count() >= 196);
}

#[test]
fn results_depend_on_neither_threads_nor_vector_width() {
    let seeds = Vec::from_iter(0..150);
    let values: Vec<f64> = seeds.iter().flat_map(|&seed| varied(seed).1).collect();
    for world in CONTROLLERS.map(open) {
        let results = |world: &World| {
            (
                world.fly(&varied(0).0, &values, &seeds).unwrap(),
                world.tally(300, 5).unwrap(),
                world.trace(4).unwrap(),
            )
        };
        let expected = results(&world);
        for (threads, width) in (1..).zip(Width::all()) {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert!(pool.install(|| results(&world.clone().with_width(width))) == expected, "{width:?}");
        }
    }
}

#[test]
fn a_flight_is_the_same_in_a_batch_alone_and_traced() {
    let seeds = Vec::from_iter(0..70);
    for world in CONTROLLERS.map(open) {
        let first = world.parameters().remove(0);
        let names = [&varied(0).0[..], &[&first.name]].concat();
        let rows: Vec<_> =
            seeds.iter().map(|&seed| [&varied(seed).1[..], &[seed as f64 / 200.0]].concat()).collect();
        let batch = world.fly(&names, &rows.concat(), &seeds).unwrap();
        for ((&seed, row), flight) in seeds.iter().zip(&rows).zip(batch) {
            assert_eq!(world.fly(&names, row, &[seed]).unwrap(), [flight]);
            let trace = with_values(world.clone(), &names, row).trace(seed).unwrap();
            let ticks = flight.ticks as usize;
            assert_eq!((trace.flight, trace.nodes.len(), trace.positions.len()), (flight, ticks, ticks + 1));
        }
    }
}

#[test]
fn a_tally_counts_the_flights_of_its_derived_seeds() {
    let world = open("delfly/env4");
    let mut expected = Tally::default();
    let seeds: Vec<_> = (0..5000).map(|index| derive_seed(8, index)).collect();
    world.fly(&[], &[], &seeds).unwrap().into_iter().for_each(|flight: Flight| expected.count(flight));
    assert_eq!(world.tally(5000, 8).unwrap(), expected);
    assert_eq!(world.tally_range(0..7, 8).unwrap() + world.tally_range(7..5000, 8).unwrap(), expected);
    assert_eq!((world.tally(0, 8).unwrap(), world.fly(&[], &[], &[]).unwrap()), (Tally::default(), vec![]));
}

#[test]
fn a_trace_names_the_node_that_set_the_rudder() {
    let world = open("delfly/baseline");
    let mut nodes: Vec<_> = (0..10).flat_map(|seed| world.trace(seed).unwrap().nodes).collect();
    nodes.sort();
    nodes.dedup();
    assert_eq!(nodes, ["approach_rudder", "cruise_rudder", "evade_rudder"]);
}

#[test]
fn an_edited_tree_flies_like_the_parameter_that_was_edited() {
    let edited = World::open("delfly/env2", Some(&WINDOW_TREE.replace("3.67", "5"))).unwrap();
    let patched = with_values(open("delfly/env2"), &["wall_disparity"], &[5.0]);
    assert_eq!(edited.parameters(), patched.parameters());
    assert_eq!(edited.tally(200, 1), patched.tally(200, 1));
    assert_ne!(edited.tally(200, 1), open("delfly/env2").tally(200, 1));
}

#[test]
fn a_trees_timers_run_on_the_flights_clock() {
    let body = r#"<Sequence><Script name="straight" code="rudder := 0"/><Sleep name="pause" msec="300"/>
        <KeepRunningUntilFailure><Script name="turn" code="rudder := 1"/></KeepRunningUntilFailure></Sequence>"#;
    let nodes = with_values(tree(body).unwrap(), &["pause"], &[500.0]).trace(1).unwrap().nodes;
    assert_eq!(nodes.iter().position(|node| node == "turn"), Some(5));
}

#[test]
fn mistakes_are_named_with_their_cure() {
    let mut world = open("delfly/env2");
    let faulty = tree(r#"<ScriptCondition name="near" code="disparty > 3"/>"#).unwrap();
    for (error, words) in [
        (World::open("delfly/env_2", None).unwrap_err(), "nearest are delfly/env2"),
        (World::open("delfly/env2/network", Some(WINDOW_TREE)).unwrap_err(), "not flown by a tree"),
        (world.set("cruise_ruder", 0.1).unwrap_err(), "nearest are cruise_rudder"),
        (world.set("room_depth", 4.0).unwrap_err(), "more than 4"),
        (world.set("evade_rudder", f64::NAN).unwrap_err(), "finite"),
        (world.fly(&["speed"], &[0.5, 0.0], &[1, 2]).unwrap_err(), "`speed` cannot be 0"),
        (world.fly(&["speed"], &[0.5], &[1, 2]).unwrap_err(), "do not fit"),
        (tree("<Flap/>").unwrap_err(), "line 2: unknown leaf `Flap`"),
        (tree(r#"<Script name="speed" code="rudder := 1"/>"#).unwrap_err(), "rename"),
        (faulty.tally(100, 1).unwrap_err(), "line 2: in `near`: `disparty`"),
    ] {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_log_agrees_with_the_flight_that_a_pilot_would_watch() {
    let world = open("delfly/env3");
    let mut stepper = world.stepper(5);
    let (mut turned, mut disparity, mut seen, mut nearest) = (0.0, 0.0, 0.0, (f64::MAX, 0.0));
    let flight = loop {
        let (before, observation) = (stepper.pose(), stepper.observation());
        let ended = stepper.step(0.15);
        let (pose, room) = (stepper.pose(), stepper.room());
        turned += (before.heading - pose.heading).sin().asin();
        disparity += f64::from(observation.disparity);
        seen += f64::from(observation.window < 70.0);
        let right = room.window_wall / 2.0 - pose.y;
        let distance = right.hypot(room.depth - pose.x);
        nearest = if distance < nearest.0 { (distance, right) } else { nearest };
        if let Some(flight) = ended {
            break flight;
        }
    };
    let steady = ["cruise_rudder", "wall_disparity", "window_response"];
    let (flown, log) = world.fly_logged(&steady, &[0.15, 1e3, -1e3], &[5]).unwrap()[0];
    assert_eq!(flown, flight);
    let ticks = f64::from(flight.ticks);
    let expected = [turned / flight.duration(), 0.15, disparity / ticks, seen / ticks, nearest.0, nearest.1];
    assert!(expected.iter().all(|value| value.abs() > 0.02), "{expected:?}");
    for ((name, value), expected) in Log::NAMES.iter().zip(log.values()).zip(expected) {
        assert!((value - expected).abs() < 2e-3, "{name}: {value}, not {expected}");
    }
}

#[test]
fn a_log_is_the_same_alone_in_a_batch_and_at_any_width() {
    let seeds = Vec::from_iter(0..40);
    for world in CONTROLLERS.map(open) {
        let alone = seeds.iter().map(|&seed| world.trace(seed).unwrap());
        let alone: Vec<_> = alone.map(|trace| (trace.flight, trace.log)).collect();
        for width in Width::all() {
            assert_eq!(world.clone().with_width(width).fly_logged(&[], &[], &seeds).unwrap(), alone);
        }
    }
}

#[test]
fn a_tree_reports_the_share_of_ticks_that_reached_each_name() {
    let body = r#"<Sequence name="all">
        <Script name="twice" code="rudder := (rudder == 0.25) ? 0.5 : 0.25"/>
        <AlwaysSuccess name="twice"/>
        <Fallback><ScriptCondition code="rudder == 0.25"/><AlwaysSuccess name="even"/></Fallback>
        <AlwaysSuccess name="never" _skipIf="true"/>
    </Sequence>"#;
    let trace = tree(body).unwrap().trace(1).unwrap();
    let even = f64::from(trace.flight.ticks / 2) / f64::from(trace.flight.ticks);
    let expected = [("all", 1.0), ("twice", 1.0), ("even", even), ("never", 0.0)];
    assert_eq!(trace.shares, expected.map(|(name, share)| (name.to_owned(), share)));
    assert_eq!(trace.measurements()[Log::NAMES.len()], ("all_share".into(), 1.0));
}
