import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from retrim import InputError
from retrim.worlds import World, names


def test_a_tally_is_the_commands(command):
    counted = command("simulate", "delfly/env2", "-n", 300, "--seed", 5, "--set", "cruise_rudder=0.1")
    tally = World("delfly/env2").tally({"cruise_rudder": 0.1}, 300, seed=5)
    assert (tally.successes, tally.ticks) == (counted["outcomes"]["success"], counted["ticks"])


def test_a_batch_is_its_single_flights():
    world, rudders = World("delfly/baseline"), np.linspace(0.0, 0.4, 50)
    batch = world.fly_many({"cruise_rudder": rudders, "speed": 0.6}, range(50))
    singles = [world.fly({"cruise_rudder": rudders[seed], "speed": 0.6}, seed) for seed in range(50)]
    assert batch.outcomes.tolist() == [flight.outcome for flight in singles]
    assert batch.durations.tolist() == [flight.duration for flight in singles]
    assert 0 < batch.success.sum() < 50


def test_the_rows_of_a_large_batch_keep_their_seeds():
    world, seeds = World("delfly/env2"), np.arange(70_000)
    values = {"speed": 10.0 + seeds % 7, "yaw_gain": seeds % 5}
    tail = world.fly_many({name: value[-99:] for name, value in values.items()}, seeds[-99:])
    assert np.array_equal(world.fly_many(values, seeds).ticks[-99:], tail.ticks)


def test_a_world_survives_pickling():
    for name in names():
        world = World(name, wind=0.05).changed({"speed": 0.7})
        copy = pickle.loads(pickle.dumps(world))
        assert (copy.constants["speed"], copy.tally({}, 5)) == (0.7, world.tally({}, 5))


@pytest.mark.parametrize(
    ("values", "seeds", "cause"),
    [
        ({"sped": 1.0}, [1], "speed"),
        ({"speed": [1.0, np.nan]}, [1, 2], "NaN"),
        ({"speed": [1.0, 2.0]}, [1, 2, 3], "3 seeds"),
        ({}, [-1], "whole numbers"),
        ({}, 100, "range"),
    ],
)
def test_a_bad_batch_is_refused(values, seeds, cause):
    with pytest.raises(InputError, match=cause):
        World("delfly/env1").fly_many(values, seeds)


@pytest.mark.filterwarnings("error")
def test_gymnasium_accepts_the_environment():
    check_env(gymnasium.make("retrim.gym:retrim/DelFly-v0", world="delfly/env2").unwrapped)


def test_the_environment_flies_the_worlds_physics():
    environment = gymnasium.make("retrim.gym:retrim/DelFly-v0")
    endings = set()
    for rudder in [0.0, 0.125, 1.0]:
        steady = dict.fromkeys(["cruise_rudder", "evade_rudder", "approach_rudder"], rudder)
        for seed in range(12):
            environment.reset(seed=seed)
            ticks, over = 0, False
            while not over:
                seen, _, terminated, truncated, info = environment.step(np.float32([rudder]))
                assert seen in environment.observation_space
                ticks, over = ticks + 1, terminated or truncated
            flight = World("delfly/baseline/state-machine").fly(steady | {"search_time": 0.0}, seed)
            assert (info["outcome"], ticks / 10) == (flight.outcome, flight.duration)
            assert truncated == (flight.outcome == "timeout")
            endings.add(flight.outcome)
    assert {"crash", "timeout"} <= endings
