"""An actor-critic that keeps learning while it works, shaped by evolution (Capi, Toda and Kaneko 2011).

Its learning rule and its evolution have changes of our own, which docs/drift.md lists.

Describe a life as a `Task`, `evolve` an `Agent` for it, and `step` that agent in the robot's own loop.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import InputError

Kind = Literal["actor-critic", "fixed", "no-learning", "constant-cooling"]
Link = Literal["continued", "ended", "restarted"]
Info = dict[str, Any]


def _numbers(observation: ArrayLike) -> list[float]:
    try:
        numbers: list[float] = np.asarray(observation, np.float64).ravel().tolist()
    except (TypeError, ValueError):
        raise InputError(
            f"an observation must be an array of numbers, not {observation!r:.80}; "
            "Gymnasium's FlattenObservation makes one"
        ) from None
    return numbers


def _seed(seed: int) -> int:
    if not 0 <= seed < 2**64:
        raise InputError(f"a seed must be from 0 to 2**64 - 1, not {seed}")
    return seed


class Agent:
    """A brain in the middle of its life. Get one from `evolve` or `Agent.load`. It can be pickled."""

    def __init__(self, native: _native.Agent) -> None:
        self._native = native

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Agent:
        """The agent that `save` wrote, in Python or in Rust. It goes on exactly where it was."""
        return cls(_native.Agent.load(os.fspath(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes its whole state as JSON. A loss of power leaves the old file or the new one, whole."""
        self._native.save(os.fspath(path))

    def step(
        self,
        observation: ArrayLike,
        wellbeing: float,
        reward: float = 0.0,
        *,
        duration: float = 1.0,
        link: Link = "continued",
    ) -> int:
        """Learns from its last action and chooses the next, counted from 0. An error changes nothing.

        `wellbeing`, from 0 to 1, sets how much it explores. `reward` and `duration` are those of the last
        action. `link` is "ended" if that action ended an episode and `observation` starts the next, and
        "restarted" if there is nothing to learn from it, as after a time limit or a reboot.
        """
        return self._native.step(_numbers(observation), wellbeing, reward, duration, link)

    def fresh(self, seed: int = 0) -> Agent:
        """A copy with the present weights, at the start of a life whose choices follow from `seed`."""
        return Agent(self._native.fresh(_seed(seed)))

    @property
    def probabilities(self) -> list[float]:
        """The probability that each action had at the last step."""
        return self._native.probabilities()

    @property
    def brain(self) -> dict[str, Any]:
        """Its present `actor`, `cooling` curve and `learning` settings, as plain values."""
        brain: dict[str, Any] = json.loads(self._native.to_json())["brain"]
        return brain

    def __getstate__(self) -> str:
        return self._native.to_json()

    def __setstate__(self, state: str) -> None:
        self._native = _native.Agent.from_json(state)


def _wellbeing_in_info(observation: Any, info: Info) -> float:
    if "wellbeing" not in info:
        raise InputError('the environment gives no info["wellbeing"]; pass `wellbeing=` to the Task')
    return float(info["wellbeing"])


@dataclass(frozen=True)
class Life:
    """What happened in one life."""

    rewards: list[float]
    """One for each step."""
    terminations: list[int]
    """The steps, from 0, at which the environment ended an episode, time limits aside."""


def _total_reward(life: Life) -> float:
    return sum(life.rewards)


@dataclass(frozen=True)
class Task:
    """A life in an environment that has Gymnasium's `reset` and `step`. Gymnasium itself is not needed."""

    make: Callable[[], Any]
    """Makes a new environment for each life. Its `info["duration"]`, if any, is an action's duration."""
    wellbeing: Callable[[Any, Info], float] = _wellbeing_in_info
    """From 0 to 1, for an observation and its info; by default `info["wellbeing"]`."""
    steps: int | None = None
    """A life's length, over as many episodes as it takes. By default a life is one episode."""
    fitness: Callable[[Life], float] = _total_reward
    """What evolution raises; by default the total reward."""
    actions: int | None = None
    """The number of actions, for an environment without a discrete `action_space`."""

    def __post_init__(self) -> None:
        if not callable(self.make):
            raise InputError(
                "`make` must be a function that makes an environment, such as `lambda: gym.make(name)`"
            )
        if self.steps is not None and self.steps < 1:
            raise InputError(f"steps must be 1 or more, not {self.steps}")

    def live(self, agent: Agent, seed: int) -> Life:
        """Runs `agent` through the life of `seed`. It keeps what it learns; `agent.fresh()` is a copy."""
        environment = self.make()
        try:
            return self._live(agent, environment, seed)
        finally:
            _close(environment)

    def _live(self, agent: Agent, environment: Any, seed: int) -> Life:
        first_action = int(getattr(getattr(environment, "action_space", None), "start", 0))
        life = Life([], [])
        observation, info = environment.reset(seed=seed)
        reward, duration = 0.0, 1.0
        link: Link = "restarted"
        while len(life.rewards) != self.steps:
            action = agent.step(
                observation, self.wellbeing(observation, info), reward, duration=duration, link=link
            )
            observation, reward, terminated, truncated, info = environment.step(first_action + action)
            duration, link = info.get("duration", 1.0), "continued"
            if terminated:
                life.terminations.append(len(life.rewards))
            life.rewards.append(float(reward))
            if terminated or truncated:
                if self.steps is None:
                    break
                observation, info = environment.reset()
                link = "ended" if terminated else "restarted"
        return life

    def _judge(self, agent: Agent, seed: int) -> float:
        return float(self.fitness(self.live(agent, seed)))

    def _shape(self) -> tuple[int, int]:
        environment = self.make()
        try:
            inputs = len(_numbers(environment.reset(seed=0)[0]))
            space = getattr(environment, "action_space", None)
        finally:
            _close(environment)
        # MultiBinary has an `n` too, but its actions are arrays.
        discrete = hasattr(space, "n") and not getattr(space, "shape", ())
        if self.actions is None and not discrete:
            raise InputError(
                f"the learner needs discrete actions, but the action space is {space}; "
                "wrap the environment so that it takes a whole number, and pass `actions=` to the Task"
            )
        return inputs, int(getattr(space, "n", 0) if self.actions is None else self.actions)


def _close(environment: Any) -> None:
    if hasattr(environment, "close"):
        environment.close()


@dataclass(frozen=True)
class Evolution:
    """The result of `evolve`."""

    champion: Agent
    """The best of the last generation, newborn."""
    fitness: float
    """Its mean over the lives that chose it, which flatters it. Judge it on other seeds."""
    generations: list[list[float]]
    """The fitness of every individual, generation by generation."""


def evolve(
    task: Task,
    *,
    kind: Kind = "actor-critic",
    seed: int = 0,
    executor: Executor | None = None,
    progress: Callable[[Sequence[float]], object] | None = None,
    most_hidden: int | None = None,
    actor_weight: float | None = None,
    **genetic: float,
) -> Evolution:
    """Evolves the weights at birth, the network sizes, the learning rates and the cooling curve.

    The other keywords, such as `population` and `generations`, set the genetic algorithm. `executor` runs
    the lives and does not change the result; for a `ProcessPoolExecutor` the task must be picklable.
    `progress` is given each generation's fitness, and last that of the finalists' lives.
    """

    def judge(born: list[tuple[_native.Agent, int]]) -> list[float]:
        agents, seeds = [Agent(agent) for agent, _ in born], [seed for _, seed in born]
        values = list((map if executor is None else executor.map)(task._judge, agents, seeds))
        if progress is not None:
            progress(values)
        return values

    settings = json.dumps({name: np.asarray(value).item() for name, value in genetic.items()})
    champion, fitness, generations = _native.evolve(
        kind, *task._shape(), most_hidden, actor_weight, settings, _seed(seed), judge
    )
    return Evolution(Agent(champion), fitness, generations)
