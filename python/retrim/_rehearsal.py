"""Rehearsing, here or on an executor. Workers get plain, seeded tasks and never see the store."""

import json
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, SupportsIndex, TypeAlias

from . import _native
from ._errors import InputError
from ._outcome import OutcomeLike, outcome_json
from ._plain import plain, whole
from ._records import Parameters

Simulate: TypeAlias = Callable[[Parameters, dict[str, Any], int], OutcomeLike]
Batch: TypeAlias = list[dict[str, Any]]
Results: TypeAlias = list[tuple[int, dict[str, str]]]

# Times that a batch is submitted before its runs count as failed.
_SUBMISSIONS = 3


class Executor(Protocol):
    """Anything whose `submit` returns a future with `done`, `result` and `cancel`."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


@dataclass(frozen=True)
class Rehearsed:
    """What a rehearsal came to."""

    trials: int
    successes: int
    void: int
    """Runs of the simulator that gave no outcome."""
    last_fault: str | None
    """Why the last of those did not."""
    reused: bool
    """Whether it was up to date already, so that nothing was run."""
    file: str | None
    """Where it is kept, to be copied with the study file."""


class RehearsalMethods:
    """The part of `Study` that learns from a simulator."""

    path: str | None
    _native: _native.Study

    def rehearse(
        self,
        simulate: Simulate | None = None,
        vary: Mapping[str, Any] | None = None,
        executor: Executor | None = None,
        *,
        trials: SupportsIndex | None = None,
        version: str | None = None,
        batches: SupportsIndex = 32,
        again: bool = False,
        progress: bool = True,
    ) -> Rehearsed:
        """Learns from a simulator how the best setting moves as the world varies.

        `simulate(parameters, world, seed)` runs one simulated trial and returns its outcome; without it the
        study's `[simulator]` runs. `vary` gives a range for each constant that the real world may differ in.
        `world` holds a draw of those, and `situation` if the study has situations. `trials` is by default
        2,000 for a function. A run that raises counts as void, until many do in a row.

        `executor` is any `concurrent.futures`-style executor, a Dask client or a submitit executor. It gets
        each round in at most `batches` parts. The result is that of a serial run.

        A study with a path resumes a rehearsal that was cut short, and reuses a finished one unless the
        study, these arguments or the function's own source changed. Change `version` for any other change to
        the simulator, or pass `again=True`.
        """
        ranges = None if vary is None else [_range(name, limits) for name, limits in vary.items()]
        count = None if trials is None else whole(trials, "trials")
        if simulate is None and (executor is not None or version is not None):
            raise InputError(
                "`executor` and `version` need a function; [simulator] has `workers` and `version`"
            )
        if simulate is not None and not callable(simulate):
            raise InputError(f"`simulate` must be a function of (parameters, world, seed), not {simulate!r}")
        with closing(_Progress(progress)) as show:
            if simulate is None:
                record = _native.rehearse(self._native, ranges, count, again, show)
            else:
                identity = f"{_identity(simulate)} {version or ''}"
                afresh = again or self.path is None
                with closing(_native.Rehearsal(self._native, ranges, count, identity, afresh)) as rehearsal:
                    _run(rehearsal, simulate, executor, max(1, whole(batches, "batches")), show)
                    record = rehearsal.finish(self._native)
        rehearsed = Rehearsed(**json.loads(record))
        if rehearsed.last_fault:
            failed = f"{rehearsed.void} of {rehearsed.trials} simulated trials gave no outcome"
            warnings.warn(f"{failed}. In the last, {rehearsed.last_fault}", stacklevel=2)
        return rehearsed

    def _prepare(self) -> None:
        """Rehearses first if the study's `[simulator]` calls for it, and warns of priors that go unused."""
        needed, notices = _native.priors(self._native)
        if needed:
            self.rehearse()
        else:
            for notice in notices:
                warnings.warn(notice, stacklevel=3)


def _range(name: str, limits: object) -> tuple[str, tuple[float, float]]:
    match plain(limits, name):
        case [int() | float() as low, int() | float() as high]:
            return name, (low, high)
    raise InputError(f"`{name}` in `vary` must be a range, (low, high), not {limits!r}")


def _identity(simulate: Callable[..., Any]) -> str:
    """Tells this function from another, and from its own earlier versions."""
    import hashlib
    import inspect

    if isinstance(simulate, partial):
        name, text = "partial", repr([_identity(simulate.func), simulate.args, simulate.keywords])
    else:
        defined = simulate if inspect.isroutine(simulate) else type(simulate)
        name = text = defined.__qualname__
        with suppress(OSError, TypeError):  # A prompt or a compiled module keeps no source.
            text = inspect.getsource(defined)
    return f"{name} {hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _run(
    rehearsal: _native.Rehearsal,
    simulate: Simulate,
    executor: Executor | None,
    batches: int,
    show: "_Progress",
) -> None:
    while tasks := json.loads(rehearsal.next_round()):
        show(*rehearsal.progress())
        if executor is None:
            finished = (simulate_batch(simulate, [task]) for task in tasks)
        else:
            parts = [tasks[first::batches] for first in range(min(batches, len(tasks)))]
            finished = _as_finished(executor, simulate, parts)
        with closing(finished):
            for results in finished:
                rehearsal.record(json.dumps(results))
                show(*rehearsal.progress())


def _submit(executor: Executor, simulate: Simulate, batch: Batch) -> Any:
    """Dask gives one future to equal calls, even one that has failed, so no two calls are equal."""
    return executor.submit(simulate_batch, simulate, batch, uuid.uuid4().hex)


def simulate_batch(simulate: Simulate, batch: Batch, _submission: str = "") -> Results:
    """What a worker runs."""
    results: Results = []
    for task in batch:
        world = task["world"] | ({"situation": task["situation"]} if task["situation"] else {})
        try:
            outcome = outcome_json(simulate(dict(task["parameters"]), world, task["seed"]))
            results.append((task["number"], {"Ok": outcome}))
        except Exception as error:
            results.append((task["number"], _fault("the function raised", error)))
    return results


def _fault(cause: str, error: Exception) -> dict[str, str]:
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    return {"Err": f"{cause} {error!r:.1000} at {place.filename}, line {place.lineno}"}


def _as_finished(
    executor: Executor, simulate: Simulate, batches: list[Batch]
) -> Generator[Results, None, None]:
    """Polls, since Dask's and submitit's futures do not work with `concurrent.futures.wait`."""
    running: list[tuple[Any, Batch, int]] = []
    try:
        # submitit makes one job array of whatever is submitted within its `batch()`.
        with getattr(executor, "batch", nullcontext)():
            running.extend((_submit(executor, simulate, batch), batch, 1) for batch in batches)
        idle_since = time.monotonic()
        while running:
            place = next((place for place, (future, *_) in enumerate(running) if future.done()), None)
            if place is None:
                time.sleep(min(0.001 + (time.monotonic() - idle_since) / 20, 1.0))
                continue
            future, batch, submissions = running.pop(place)
            idle_since = time.monotonic()
            try:
                results = future.result()
            except Exception as error:
                if submissions < _SUBMISSIONS:
                    running.append((_submit(executor, simulate, batch), batch, submissions + 1))
                    continue
                fault = _fault("the executor raised", error)
                results = [(task["number"], fault) for task in batch]
            yield results
    finally:
        for future, *_ in running:
            future.cancel()


class _Progress:
    """One line on standard error that is rewritten, or in a log a new one now and then."""

    def __init__(self, wanted: bool) -> None:
        self.wanted, self.shown = wanted, False
        self.rewrites = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.pause = 0.2 if self.rewrites else 10.0
        self.due = time.monotonic() + self.pause

    def __call__(self, done: int, total: int) -> None:
        if self.wanted and (time.monotonic() >= self.due or (self.shown and done == total)):
            self.due, self.shown = time.monotonic() + self.pause, True
            line = f"Rehearsing: {done:,} of {total:,} simulated trials"
            sys.stderr.write(f"\r{line}" if self.rewrites else f"{line}\n")
            sys.stderr.flush()

    def close(self) -> None:
        if self.shown and self.rewrites:
            sys.stderr.write("\n")
