//! The DelFly drone, which reports only how and when each flight ended.

use retrim_math::Random;
use retrim_tune::{Ending, Measurement, Observation, Parameter, Space};
use retrim_worlds::{Flight, World};

use super::Robot;

const NAME_INVARIANT: &str = "the names of worlds and constants in this module are built in";

fn build_drone(world: World) -> Robot {
    let build_parameter = |tunable: retrim_worlds::Tunable| {
        let (low, high) = tunable.range.expect("each built-in controller declares its ranges");
        Parameter::real(tunable.name, tunable.start, low, high)
    };
    let space = Space::new(world.parameters().into_iter().map(build_parameter).collect());
    let names: Vec<String> = space.parameters.iter().map(|parameter| parameter.name.clone()).collect();
    Robot::batched(space, vec![Measurement::named(Measurement::DURATION)], move |setting, _, seeds| {
        let convert_flight = |flight: Flight| {
            let ending = match flight.ending {
                retrim_worlds::Ending::Success => Ending::Success,
                retrim_worlds::Ending::Crash => Ending::Crash,
                retrim_worlds::Ending::Timeout => Ending::Timeout,
            };
            Observation { measurements: vec![Some(flight.duration())], ..ending.into() }
        };
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let flights = world.fly(&names, &setting.repeat(seeds.len()), seeds).expect(NAME_INVARIANT);
        flights.into_iter().map(convert_flight).collect()
    })
}

/// The drone in a random room, with a random rudder gain and speed.
pub fn generate_random_world(random: &mut Random) -> Robot {
    let mut world = World::open("delfly/baseline", None).expect(NAME_INVARIANT);
    let ranges =
        [("window_wall", 4.5, 10.5), ("room_depth", 4.5, 10.5), ("yaw_gain", 0.8, 7.0), ("speed", 0.4, 1.1)];
    for (name, low, high) in ranges {
        world.set(name, random.between(low, high)).expect(NAME_INVARIANT);
    }
    build_drone(world)
}

/// The drone in one of the six changed worlds of Leest (2017).
pub fn generate_thesis_world(random: &mut Random) -> Robot {
    build_drone(World::open(&format!("delfly/env{}", 1 + random.below(6)), None).expect(NAME_INVARIANT))
}
