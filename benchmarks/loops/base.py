"""The description of a loop task, and the simulation of a single PID loop."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple, Protocol

Values = dict[str, float]
# Columns of equal length, with one row per control period.
Signals = dict[str, list[float]]
# Computes a command from a setpoint and a feedback.
Controller = Callable[[float, float], float]


class Gain(NamedTuple):
    low: float
    high: float
    slow_start: float
    ringing_start: float
    log: bool = True


class Plant(Protocol):
    def read_output(self) -> float: ...

    def apply_command(self, command: float) -> None:
        """Advances the physics by one control period."""


class NoiselessRandom(Random):
    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        return mu


class Sensor:
    """Adds Gaussian noise with the deviation `noise`, and a delay of `delay_count` samples."""

    def __init__(self, noise: float, delay_count: float, random: Random) -> None:
        self.noise, self.delay_count, self.random = noise, round(delay_count), random
        self.queue: deque[float] = deque()

    def measure_value(self, value: float) -> float:
        self.queue.extend([value] * (self.delay_count + 1 - len(self.queue)))
        return self.queue.popleft() + self.random.gauss(0, self.noise)


def create_wpilib_pid(gains: Values, period: float, _limits: tuple[float, float]) -> Controller:
    """WPILib's PIDController: D acts on the error, and the I term is capped at 1 by default."""
    from wpimath.controller import PIDController

    pid = PIDController(gains["p"], gains["i"], gains["d"], period)
    return lambda setpoint, feedback: pid.calculate(feedback, setpoint)


def create_simple_pid(gains: Values, period: float, limits: tuple[float, float]) -> Controller:
    """simple-pid: D acts on the feedback, and the I term is clamped to the output limits."""
    from simple_pid import PID

    pid = PID(gains["p"], gains["i"], gains["d"], sample_time=None, output_limits=limits)

    def compute_command(setpoint: float, feedback: float) -> float:
        pid.setpoint = setpoint
        return float(pid(feedback, dt=period))

    return compute_command


@dataclass(kw_only=True)
class LoopTask:
    # In seconds.
    period: float
    sample_count: int
    # The range from which each instance draws each constant.
    constants: dict[str, tuple[float, float]]
    gains: dict[str, Gain]
    # The aggregation of the tracking error that is minimised: "rms" or "itae".
    cost: str
    # As a share of the step.
    max_overshoot: float

    def list_loops(self) -> list[dict[str, Any]]:
        """The tables of `[loops]`, each with its `name`. An outer loop precedes its inner loop."""
        raise NotImplementedError

    def simulate_trial(self, constants: Values, gains: Values, random: Random, sample_count: int) -> Signals:
        raise NotImplementedError


@dataclass(kw_only=True)
class SingleLoop(LoopTask):
    """One PID loop with the gains `p`, `i` and `d`. Its constants include the sensor's `delay_count`."""

    create_plant: Callable[[Values, Random], Plant]
    create_pid: Callable[[Values, float, tuple[float, float]], Controller]
    # The setpoint starts at the first level. It steps to the others at equal intervals.
    levels: tuple[float, ...]
    # The deviation of the sensor's noise.
    noise: float
    command_limits: tuple[float, float]
    # The fixed terms of the command: `gravity` is a constant, and `feedforward` multiplies the setpoint.
    fixed_gains: Values = field(default_factory=dict)
    # The size of the command's step in an open-loop test, and the amplitude of a relay.
    test_amplitude: float
    # The command that holds the output at a level, given the constants. Only the tuning rules are told it.
    compute_hold_command: Callable[[Values, float], float] = lambda _constants, _level: 0.0

    def list_loops(self) -> list[dict[str, Any]]:
        gains = {name: name for name in self.gains} | self.fixed_gains
        return [declare_loop("main", "setpoint", "feedback", "command", gains)]

    def get_setpoint(self, index: int) -> float:
        lead_count = self.sample_count // 20
        step_index = (index - lead_count) * (len(self.levels) - 1) // (self.sample_count - lead_count)
        return self.levels[min(max(step_index + 1, 0), len(self.levels) - 1)]

    def compute_feedforward(self, setpoint: float) -> float:
        return self.fixed_gains.get("gravity", 0.0) + self.fixed_gains.get("feedforward", 0.0) * setpoint

    def run_controller(
        self, constants: Values, controller: Controller, random: Random, sample_count: int
    ) -> Signals:
        plant, (low, high) = self.create_plant(constants, random), self.command_limits
        sensor, rows = Sensor(self.noise, constants["delay_count"], random), []
        for index in range(sample_count):
            setpoint, feedback = self.get_setpoint(index), sensor.measure_value(plant.read_output())
            command = min(max(controller(setpoint, feedback), low), high)
            plant.apply_command(command)
            rows.append((setpoint, feedback, command))
        return convert_to_columns(["setpoint", "feedback", "command"], rows)

    def simulate_trial(self, constants: Values, gains: Values, random: Random, sample_count: int) -> Signals:
        pid = self.create_pid(gains, self.period, self.command_limits)

        def compute_command(setpoint: float, feedback: float) -> float:
            return pid(setpoint, feedback) + self.compute_feedforward(setpoint)

        return self.run_controller(constants, compute_command, random, sample_count)


def declare_loop(
    name: str, setpoint: str, feedback: str, command: str, gains: dict[str, Any]
) -> dict[str, Any]:
    return {"name": name, "setpoint": setpoint, "feedback": feedback, "command": command, "gains": gains}


def convert_to_columns(names: list[str], rows: list[Any]) -> Signals:
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
