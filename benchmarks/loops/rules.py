"""Classical tuning methods for a single loop. Each gives several variants from one experiment."""

import math
from collections.abc import Callable
from itertools import pairwise, product
from random import Random
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, signal

from .base import SingleLoop, Values

Array = NDArray[np.float64]
# The gains `p`, `i` and `d` of the parallel form, by the variant's name.
Variants = dict[str, tuple[float, float, float]]

# SIMC's closed-loop time constant, as a multiple of the delay. The rule's default is 1.
SIMC_MULTIPLES = [0.5, 1, 2, 4, 8, 16]
# Kp as a share of the ultimate gain, then Ti and Td as shares of the ultimate period.
RELAY_RULES = {
    "ziegler-nichols": (0.6, 0.5, 0.125),
    "ziegler-nichols-pi": (0.45, 1 / 1.2, 0.0),
    "ziegler-nichols-pd": (0.8, math.inf, 0.125),
    "pessen": (0.7, 0.4, 0.15),
    "some-overshoot": (1 / 3, 0.5, 1 / 3),
    "no-overshoot": (0.2, 0.5, 1 / 3),
    "tyreus-luyben": (1 / 2.2, 2.2, 1 / 6.3),
    "tyreus-luyben-pi": (1 / 3.2, 2.2, 0.0),
}
# The relay test lasts this many trials.
RELAY_TRIAL_COUNT = 4
# The time constants of VRFT's reference model, as shares of a trial's duration.
VRFT_TIME_SHARES = [0.005, 0.01, 0.02, 0.04, 0.08]


def run_step_test(loop: SingleLoop, constants: Values, random: Random) -> Array:
    """The open-loop response to a unit step from equilibrium, over 1.5 times the distance of a trial."""
    start, distance = loop.levels[0], loop.levels[-1] - loop.levels[0]
    amplitude = math.copysign(loop.test_amplitude, distance)
    command = loop.compute_hold_command(constants, start) + amplitude
    signals = loop.run_controller(constants, lambda *_: command, random, loop.sample_count)
    change = np.array(signals["feedback"]) - start
    return change[np.maximum.accumulate(np.abs(change)) <= 1.5 * abs(distance)] / amplitude


def fit_two_lags(response: Array, period: float) -> tuple[float, float, float, float]:
    """The gain, the longer and the shorter time constant, and the delay. A very long lag is an integrator."""
    times = period * np.arange(len(response))

    def compute_shape(logarithms: Array) -> Array:
        first, gap, delay = np.exp(logarithms)
        second, elapsed = first * (1 + gap), np.maximum(times - delay, 0)
        return (first * np.expm1(-elapsed / first) - second * np.expm1(-elapsed / second)) / (second - first)

    def compute_gain(shape: Array) -> float:
        return float(shape @ response / max(shape @ shape, 1e-300))

    def compute_residuals(logarithms: Array) -> Array:
        shape = compute_shape(logarithms)
        return (compute_gain(shape) * shape - response) / np.abs(response).max()

    duration = times[-1]
    bounds = np.log([[period / 10, 1e-2, period / 2], [100 * duration, 1e4, duration / 2]])
    guesses = product(
        [0.03 * duration + period, duration], [1.0, 100.0], [0.6 * period, duration / 8 + period]
    )
    fits = [optimize.least_squares(compute_residuals, np.log(guess), bounds=bounds) for guess in guesses]
    best = min(fits, key=lambda fit: fit.cost).x
    shorter, gap, delay = np.exp(best)
    return compute_gain(compute_shape(best)), shorter * (1 + gap), shorter, delay


def apply_simc_rule(
    gain: float, longer: float, shorter: float, delay: float, closed_loop_time: float
) -> tuple[float, float, float]:
    """Skogestad's series PID, with its cases for one and two integrators, converted to the parallel form."""
    horizon = closed_loop_time + delay
    integral_time, derivative_time = min(longer, 4 * horizon), min(shorter, 4 * horizon)
    series_gain = longer / (gain * horizon) * max(1.0, shorter / (4 * horizon))
    proportional = series_gain * (1 + derivative_time / integral_time)
    return proportional, series_gain / integral_time, series_gain * derivative_time


def tune_by_simc(loop: SingleLoop, constants: Values, _start: Values, random: Random) -> Variants:
    gain, longer, shorter, delay = fit_two_lags(run_step_test(loop, constants, random), loop.period)
    # The half rule reduces the model to one lag, which gives a PI controller.
    models = {"pid": (longer, shorter, delay), "pi": (longer + shorter / 2, 0.0, delay + shorter / 2)}
    variants = {
        f"{form}-{multiple}": apply_simc_rule(gain, *model, multiple * max(model[2], loop.period))
        for (form, model), multiple in product(models.items(), SIMC_MULTIPLES)
    }
    # On an integrating plant the I term causes overshoot, and the rule's user would leave it out.
    return variants | {f"{name}-no-i": (kp, 0.0, kd) for name, (kp, _, kd) in variants.items()}


def tune_by_relay(loop: SingleLoop, constants: Values, _start: Values, random: Random) -> Variants:
    """Oscillates around the first level, or around the last if the command is at its limit there."""
    low, high = loop.command_limits
    is_at_limit = loop.compute_hold_command(constants, loop.levels[0]) <= low
    level = loop.levels[-1] if is_at_limit else loop.levels[0]
    bias = loop.compute_hold_command(constants, level)
    amplitude, hysteresis, direction = min(loop.test_amplitude, bias - low, high - bias), 3 * loop.noise, 1.0

    def switch_relay(_setpoint: float, feedback: float) -> float:
        nonlocal direction
        direction = math.copysign(1.0, level - feedback) if abs(level - feedback) > hysteresis else direction
        return bias + direction * amplitude

    signals = loop.run_controller(constants, switch_relay, random, RELAY_TRIAL_COUNT * loop.sample_count)
    onsets = np.flatnonzero(np.diff(signals["command"]) > 0)
    # The first cycle is a transient. If the oscillation grows without bound, the early cycles are the best.
    cycles = [*pairwise(onsets)][1:4] or [*pairwise(onsets)]
    if not cycles:
        return {}
    swing = fmean(np.ptp(signals["feedback"][begin:end]) / 2 for begin, end in cycles)
    ultimate_gain = 4 * amplitude / (math.pi * swing)
    ultimate_period = loop.period * fmean(end - begin for begin, end in cycles)
    return {
        name: (kp := share * ultimate_gain, kp / (ti * ultimate_period), kp * td * ultimate_period)
        for name, (share, ti, td) in RELAY_RULES.items()
    }


def design_by_vrft(commands: Array, outputs: Array, period: float, pole: float, delay_count: int) -> Array:
    """The reference model is a double pole after a delay, and the prefilter is the usual Td (1 - Td)."""
    import vrft

    def create_filter(numerator: Array | list[float], denominator: Array | list[float]) -> signal.dlti:
        return signal.TransferFunction(numerator, denominator, dt=1)

    numerator, denominator = [(1 - pole) ** 2, 0.0], np.poly([pole, pole] + [0.0] * delay_count)
    prefilter = create_filter(
        np.polymul(numerator, np.polysub(denominator, numerator)), np.polymul(denominator, denominator)
    )
    terms = [([1.0], [1.0]), ([period, 0.0], [1.0, -1.0]), ([1 / period, -1 / period], [1.0, 0.0])]
    structure = [[create_filter(*term)] for term in terms]
    model, outputs = create_filter(numerator, denominator), outputs[:, None]
    return np.ravel(vrft.design(commands[:, None], outputs, outputs, model, structure, prefilter))


def tune_by_vrft(loop: SingleLoop, constants: Values, start: Values, random: Random) -> Variants:
    """Uses a trial at the start or a step test. It is told the delay and the equilibrium's command."""
    trial = loop.simulate_trial(constants, start, random, loop.sample_count)
    response = run_step_test(loop, constants, random)
    records = {
        "trial": (
            np.array(trial["command"]) - loop.compute_hold_command(constants, loop.levels[0]),
            np.array(trial["feedback"]) - loop.levels[0],
        ),
        "step": (np.ones_like(response), response),
    }
    variants: Variants = {}
    for (name, record), share in product(records.items(), VRFT_TIME_SHARES):
        pole = math.exp(-1 / (share * loop.sample_count))
        gains = design_by_vrft(*record, loop.period, pole, round(constants["delay_count"]))
        variants[f"{name}-{share}"] = (gains[0], gains[1], gains[2])
    return variants


METHODS: dict[str, Callable[[SingleLoop, Values, Values, Random], Variants]] = {
    "simc": tune_by_simc,
    "relay": tune_by_relay,
    "vrft": tune_by_vrft,
}
