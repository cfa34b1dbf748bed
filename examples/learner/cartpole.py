"""Gymnasium's cart-pole, whose motor is wired backwards half-way through its life.

Nothing tells the controller. A learner and a fixed network are both evolved for such lives, and then judged
on new ones. Run it with `python examples/learner/cartpole.py`; it needs `pip install gymnasium`.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

import gymnasium
import numpy as np

from retrim import learn

STEPS = 2000
REWIRED_AT = 1000
# The learner does best with observations of about ±1.
TYPICAL_SIZES = np.array([2.4, 2.0, 0.2, 1.0])


class Rewired(gymnasium.Wrapper):
    """Reverses the motor in mid-life, and rewards each step for how much it steadied the pole."""

    def __init__(self) -> None:
        super().__init__(gymnasium.make("CartPole-v1"))
        self.age = 0
        self.lean = 0.0

    def reset(self, **options: Any) -> tuple[np.ndarray, dict[str, Any]]:
        state, info = self.env.reset(**options)
        self.lean = coming_lean(state)
        return state / TYPICAL_SIZES, info

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self.age == REWIRED_AT:
            self.unwrapped.force_mag *= -1
        self.age += 1
        state, _, fell, timed_out, info = self.env.step(action)
        before, self.lean = self.lean, coming_lean(state)
        return state / TYPICAL_SIZES, before - self.lean, fell, timed_out, info


def coming_lean(state: np.ndarray) -> float:
    """The pole's angle a quarter of a second from now, in radians."""
    return abs(float(state[2] + 0.25 * state[3]))


def uprightness(observation: np.ndarray, info: dict[str, Any]) -> float:
    return max(0.0, 1.0 - abs(observation[2]))


def few_falls(life: learn.Life) -> float:
    return -len(life.terminations)


TASK = learn.Task(Rewired, wellbeing=uprightness, steps=STEPS, fitness=few_falls)


def falls(champion: learn.Agent, lives: int) -> tuple[float, float]:
    """The mean number of falls before and after the rewiring, on seeds that evolution never uses."""
    seeds = range(2**31, 2**31 + lives)
    steps = [TASK.live(champion.fresh(seed), seed).terminations for seed in seeds]
    before = mean(sum(step < REWIRED_AT for step in life) for life in steps)
    return before, mean(map(len, steps)) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--population", type=int, default=40)
    parser.add_argument("--generations", type=int, default=15)
    parser.add_argument("--lives", type=int, default=30, help="new lives to judge each champion on")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("."), help="the folder for the saved agents")
    options = parser.parse_args()

    print(f"{'Falls in 1000 steps':<20}{'before':>8}{'after':>8}")
    with ProcessPoolExecutor() as pool:
        for kind in ("actor-critic", "fixed"):
            evolution = learn.evolve(
                TASK,
                kind=kind,
                seed=options.seed,
                executor=pool,
                population=options.population,
                generations=options.generations,
                finalists=4,
                final_lives=4,
            )
            path = options.out / f"cartpole-{kind}.json"
            evolution.champion.save(path)
            before, after = falls(learn.Agent.load(path), options.lives)
            print(f"{kind:<20}{before:>8.1f}{after:>8.1f}")


if __name__ == "__main__":
    main()
