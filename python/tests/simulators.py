"""Simulators in a module of their own, which workers can import."""

import os
import random
import signal
from pathlib import Path

SPACE = {"gain": {"start": 0.1, "range": (0.0, 1.0)}}
VARY = {"mass": (0.6, 0.8)}


def simulate(parameters, world, seed):
    """The gain must match the mass."""
    error = parameters["gain"] - world["mass"] + random.Random(seed).gauss(0, 0.02)
    return "success" if abs(error) < 0.12 else "crash" if error > 0 else "timeout"


def simulate_and_die(folder, fatal_seed, parameters, world, seed):
    """Kills its own process, the first time that it meets this seed."""
    if seed == fatal_seed and not Path(folder, "died").exists():
        Path(folder, "died").write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return simulate(parameters, world, seed)
