"""The benchmark's third-party loops, and its classical tuning methods."""

import json
import math
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

from benchmarks import loops
from benchmarks.loops import rules
from benchmarks.loops.base import SingleLoop, Values

OPTIMA_PATH = Path(__file__).parents[2] / "benchmarks/results/third-party/loop-optima.jsonl"
TASK_NAMES = [name for names in loops.TASK_NAMES_BY_MODULE.values() for name in names]
PERIOD = 0.01


class TwoLags:
    """A gain of 2, with time constants of 1 s and 0.2 s."""

    def __init__(self, _constants: Values, _random: Random) -> None:
        self.first, self.second = 0.0, 0.0

    def read_output(self) -> float:
        return self.second

    def apply_command(self, command: float) -> None:
        self.first -= math.expm1(-PERIOD / 1.0) * (2 * command - self.first)
        self.second -= math.expm1(-PERIOD / 0.2) * (self.first - self.second)


def build_linear_loop() -> SingleLoop:
    elevator = loops.load_task("elevator")
    assert isinstance(elevator, SingleLoop)
    return replace(
        elevator,
        create_plant=TwoLags,
        period=PERIOD,
        sample_count=400,
        levels=(0.0, 4.0),
        noise=1e-5,
        compute_hold_command=lambda _constants, level: level / 2,
    )


@pytest.mark.parametrize("name", TASK_NAMES)
def test_stored_optimum_has_its_stored_cost(name: str) -> None:
    optima = map(json.loads, OPTIMA_PATH.read_text().splitlines())
    optimum = next(optimum for optimum in optima if optimum["kind"] == name)
    try:
        signals, task = (
            loops.run_trial(name, optimum["instance"], optimum["setting"], 1),
            loops.load_task(name),
        )
    except ModuleNotFoundError as error:
        pytest.skip(f"{error.name} is in the dependency group `peers`")
    commands, log_costs = [loop["command"] for loop in task.list_loops()], []
    for loop in (loop for loop in task.list_loops() if loop["setpoint"] not in commands):
        setpoints = np.array(signals[loop["setpoint"]])
        errors = np.abs(setpoints - signals[loop["feedback"]])
        if task.cost == "rms":
            log_costs.append(math.log(np.mean(errors**2)) / 2)
        else:
            errors = errors[np.flatnonzero(np.diff(setpoints))[0] + 1 :]
            log_costs.append(math.log(task.period**2 * errors @ np.arange(len(errors))))
    assert np.mean(log_costs) == pytest.approx(optimum["log_cost"], abs=0.25)


def test_even_instances_start_slow_and_odd_ones_ringing() -> None:
    assert [loops.is_ringing("arm", index, loops.draw_start("arm", index)) for index in [0, 1]] == [
        False,
        True,
    ]


def test_step_test_recovers_the_plant() -> None:
    response = rules.run_step_test(build_linear_loop(), {"delay_count": 10}, Random(1))
    assert rules.fit_two_lags(response, PERIOD) == pytest.approx((2.0, 1.0, 0.2, 0.1), rel=0.06)


def test_simc_rule_has_its_cases_for_lags_and_for_a_double_integrator() -> None:
    assert rules.apply_simc_rule(2.0, 1.0, 0.0, 0.25, 0.25) == pytest.approx((1.0, 1.0, 0.0))
    # For 1 / s^2 with a delay of 1, the series gain is 1 / 16, and both times are 8.
    assert rules.apply_simc_rule(1e8, 1e4, 1e4, 1.0, 1.0) == pytest.approx((1 / 8, 1 / 128, 1 / 2))


def test_relay_test_finds_the_ultimate_point() -> None:
    kp, ki, _ = rules.tune_by_relay(build_linear_loop(), {"delay_count": 10}, {}, Random(1))[
        "ziegler-nichols"
    ]
    # The plant's phase is -180 degrees at 7.4 rad/s, where its gain is 1 / 6.7.
    assert (kp / 0.6, 2 * kp / ki) == pytest.approx((6.7, 2 * math.pi / 7.4), rel=0.15)
