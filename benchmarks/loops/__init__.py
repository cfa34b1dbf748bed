"""Control loops on third-party controllers and physics. Stored results depend on their constants."""

from functools import cache, lru_cache
from importlib import import_module
from operator import sub
from random import Random
from typing import Any

from ..robots import derive_seed
from .base import LoopTask, NoiselessRandom, Signals, SingleLoop, Values

# The length of a stability probe, in trials.
PROBE_MULTIPLE = 3
# Only the modules that are used are imported.
TASK_NAMES_BY_MODULE = {
    "mechanisms": ["elevator", "arm", "flywheel", "profiled-elevator"],
    "multibody": [
        *["ball-beam", "elastic-joint", "inverted-pendulum", "submersible"],
        *["crane", "propeller-arm", "cascade", "three-axes"],
    ],
    "aircraft": ["altitude"],
    "motor": ["dc-motor"],
    "heater": ["heater"],
}


def load_task(name: str) -> LoopTask:
    module = next(module for module, names in TASK_NAMES_BY_MODULE.items() if name in names)
    task: LoopTask = import_module(f".{module}", __name__).TASKS[name]
    return task


@cache
def draw_constants(name: str, instance: int) -> Values:
    random = Random(derive_seed(name, instance))
    return {constant: random.uniform(*bounds) for constant, bounds in load_task(name).constants.items()}


def is_ringing(name: str, instance: int, gains: Values) -> bool:
    """Whether the first loop's error still swings by a tenth of its step in a trial's last quarter."""
    signals, loop = run_trial(name, instance, [*gains.values()], 0), load_task(name).list_loops()[0]
    setpoints, feedbacks = signals[loop["setpoint"]], signals[loop["feedback"]]
    errors = [*map(sub, setpoints, feedbacks)][-len(setpoints) // 4 :]
    return max(errors) - min(errors) > 0.1 * (max(setpoints) - min(setpoints))


@cache
def draw_start(name: str, instance: int) -> Values:
    """Even instances start slow. In odd ones, the outermost P gains are raised until the loop rings."""
    task, random = load_task(name), Random(derive_seed(name, instance, "start"))
    start = {
        gain_name: (gain.ringing_start if instance % 2 else gain.slow_start) * random.uniform(0.85, 1.15)
        for gain_name, gain in task.gains.items()
    }
    commands = [loop["command"] for loop in task.list_loops()]
    raised = [loop["gains"]["p"] for loop in task.list_loops() if loop["setpoint"] not in commands]
    while instance % 2 and not is_ringing(name, instance, start):
        start |= {gain_name: 1.1 * start[gain_name] for gain_name in raised}
        if any(start[gain_name] > task.gains[gain_name].high for gain_name in raised):
            raise ValueError(f"instance {instance} of `{name}` does not ring within the range of P")
    return start


def describe_task(name: str, instance: int) -> dict[str, Any]:
    task, start = load_task(name), draw_start(name, instance)
    return {
        "parameters": [
            {
                "name": gain_name,
                "start": start[gain_name],
                "low": gain.low,
                "high": gain.high,
                "log": gain.log,
            }
            for gain_name, gain in task.gains.items()
        ],
        "loops": task.list_loops(),
        "period": task.period,
        "cost": task.cost,
        "max_overshoot": task.max_overshoot,
    }


def run_trial(name: str, instance: int, setting: list[float], seed: int | None) -> Signals:
    """Without a seed it is a stability probe: longer, and with no noise, dry friction or disturbance."""
    return simulate_cached(name, instance, tuple(setting), seed)


@lru_cache(maxsize=1024)
def simulate_cached(name: str, instance: int, setting: tuple[float, ...], seed: int | None) -> Signals:
    task, constants = load_task(name), draw_constants(name, instance)
    gains = dict(zip(task.gains, setting, strict=True))
    if seed is not None:
        return task.simulate_trial(constants, gains, Random(seed), task.sample_count)
    constants = constants | {"friction": 0.0, "offset": 0.0}
    signals = task.simulate_trial(constants, gains, NoiselessRandom(), PROBE_MULTIPLE * task.sample_count)
    return {loop["feedback"]: signals[loop["feedback"]] for loop in task.list_loops()}


def run_method(name: str, instance: int, method: str) -> dict[str, list[float]]:
    """The setting that each variant of a classical method gives, clamped to the ranges."""
    from .rules import METHODS

    task, random = load_task(name), Random(derive_seed(name, instance, method))
    if not isinstance(task, SingleLoop):
        raise TypeError(f"`{method}` tunes a single PID loop, and `{name}` is not one")
    variants = METHODS[method](task, draw_constants(name, instance), draw_start(name, instance), random)
    return {
        variant: [
            min(max(value, gain.low), gain.high)
            for value, gain in zip(values, task.gains.values(), strict=True)
        ]
        for variant, values in variants.items()
    }
