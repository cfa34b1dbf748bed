"""The built-in simulators, one flight at a time or in batches on all cores."""

import copy
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError
from ._outcome import Outcome
from ._plain import whole

ENDINGS = ("success", "crash", "timeout")
_TICKS_PER_SECOND = 10


def names() -> list[str]:
    """Every name that `World` takes."""
    return _native.World.names()


class Flights(NamedTuple):
    """The results of a batch, in the order of its seeds."""

    endings: NDArray[np.uint32]
    """Each flight's place in `ENDINGS`."""
    ticks: NDArray[np.uint32]

    @property
    def success(self) -> NDArray[np.bool_]:
        """Whether each flight succeeded."""
        return np.asarray(self.endings == 0)

    @property
    def outcomes(self) -> NDArray[np.str_]:
        """Each flight's outcome by name."""
        return np.array(ENDINGS)[self.endings]

    @property
    def durations(self) -> NDArray[np.float64]:
        """Seconds."""
        return np.divide(self.ticks, _TICKS_PER_SECOND, dtype=np.float64)


class Tally(NamedTuple):
    """Counts over many flights, as `retrim simulate` gives them."""

    successes: int
    crashes: int
    timeouts: int
    ticks: int

    @property
    def success_rate(self) -> float:
        """From 0 to 1."""
        return self.successes / max(1, self.successes + self.crashes + self.timeouts)


class World:
    """A simulated task and its controller. A flight depends only on its values and its seed.

    `tree` is a behavior tree's file, to fly instead of the built-in one. `values`, here and in every method,
    replace parameters or constants by name.
    """

    def __init__(
        self, name: str, *, tree: str | os.PathLike[str] | None = None, **values: SupportsFloat
    ) -> None:
        self.name = name
        file = None if tree is None else Path(tree).absolute()
        self._tree = None if file is None else (file.read_text(encoding="utf-8-sig"), str(file))
        self._native = _native.World(name, self._tree, list(values.items()))

    @property
    def parameters(self) -> dict[str, float]:
        """The controller's parameters and their present values."""
        return {name: start for name, start, _ in self._native.parameters()}

    @property
    def constants(self) -> dict[str, float]:
        """The constants of the room, the vehicle and its camera."""
        return dict(self._native.constants())

    @property
    def space(self) -> dict[str, dict[str, Any]]:
        """The parameters whose range is known, ready for `Study(parameters=...)`."""
        tunables = self._native.parameters()
        return {name: {"start": start, "range": limits} for name, start, limits in tunables if limits}

    def changed(self, values: Mapping[str, SupportsFloat]) -> "World":
        """A copy with these values."""
        world = copy.copy(self)
        world._native = self._native.changed(list(values.items()))
        return world

    def fly(self, values: Mapping[str, SupportsFloat], seed: SupportsIndex) -> Outcome:
        """One flight, with what a pilot could measure of it. Its score is its duration."""
        flown = json.loads(self._native.changed(list(values.items())).fly_one(whole(seed, "seed")))
        duration = flown["duration"]
        return Outcome(flown["outcome"], duration, duration, measurements=flown["measurements"])

    def fly_many(self, values: Mapping[str, ArrayLike], seeds: ArrayLike) -> Flights:
        """One flight a seed. Each value is one number for all flights, or an array with one for each."""
        numbers = np.asarray(seeds)
        if numbers.ndim != 1 or (numbers.size and (numbers.dtype.kind not in "iu" or numbers.min() < 0)):
            raise InputError("`seeds` must be a list of whole numbers, 0 or more, such as range(1000)")
        rows = np.empty((len(numbers), len(values)))
        for column, (name, value) in enumerate(values.items()):
            if np.shape(value) not in ((), numbers.shape):
                raise InputError(f"`{name}` has the shape {np.shape(value)}, for {len(numbers)} seeds")
            rows[:, column] = value
        results = self._native.fly(list(values), rows.tobytes(), numbers.astype(np.uint64).tobytes())
        return Flights(*np.frombuffer(results, np.uint32).reshape(-1, 2).T)

    def tally(
        self, values: Mapping[str, SupportsFloat], flights: SupportsIndex = 1000, seed: SupportsIndex = 0
    ) -> Tally:
        """Counts the endings of any number of flights, in flat memory."""
        world = self._native.changed(list(values.items()))
        return Tally(*world.tally(whole(flights, "flights"), whole(seed, "seed")))

    def __getstate__(self) -> tuple[str, tuple[str, str] | None, dict[str, float]]:
        return self.name, self._tree, self.constants | self.parameters

    def __setstate__(self, state: tuple[str, tuple[str, str] | None, dict[str, float]]) -> None:
        self.name, self._tree, values = state
        self._native = _native.World(self.name, self._tree, list(values.items()))

    def __repr__(self) -> str:
        return f"World({self.name!r})"
