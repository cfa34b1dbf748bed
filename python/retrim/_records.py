"""What a study hands back. The fields are those of the commands' `--json`."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypeAlias

from . import _tables

Parameters: TypeAlias = dict[str, Any]
"""Values by name. Each is a `float`, an `int`, a `bool` or a `str`, as its start is."""


class Interval(NamedTuple):
    """An estimate and its 90% interval. Rates run from 0 to 1."""

    estimate: float
    low: float
    high: float

    def __getitem__(self, key: Any) -> Any:
        """A field by its position, or by its name as in the JSON of the command."""
        return self._asdict()[key] if isinstance(key, str) else tuple.__getitem__(self, key)


class Measured(NamedTuple):
    """A measurement's mean at the recommendation, with its 90% interval, and the same at the start."""

    estimate: float
    low: float
    high: float
    start: Interval


def _own(kind: type, record: dict[str, Any], *intervals: str) -> dict[str, Any]:
    own = {known.name: record[known.name] for known in fields(kind) if known.name in record}
    return own | {name: record[name] and Interval(**record[name]) for name in intervals}


@dataclass(frozen=True)
class Trial:
    """One run of the robot with one setting. `trial["gain"]` is short for `trial.parameters["gain"]`."""

    number: int
    """From 1."""
    parameters: Parameters
    seed: int
    """For whatever is random in the trial, such as the start pose."""
    situation: str | None
    outcome: str | None
    """`None` while it is pending."""
    score: float | None
    duration: float | None
    """Seconds."""
    note: str | None
    measurements: dict[str, float]
    """What it measured, `score` and `duration` included."""
    kind: str | None = field(repr=False)
    """Which of the four built-in outcomes `outcome` counts as; `None` if pending, void or `unmeasured`."""
    origin: str = field(repr=False)
    """`tuner`, `person`, `imported` or `verification`."""
    id: str = field(repr=False)
    files: str | None = field(repr=False, default=None)
    """The folder of its tuned copies, if the study tunes files."""
    unmeasured: list[str] = field(repr=False, default_factory=list)
    """The measurements with a `min` or a `max` that its reported success lacks."""
    robot: str = field(repr=False, default="1")
    """The name of the robot that it belongs to."""
    operator: str | None = field(repr=False, default=None)
    """Who recorded its result, if they gave a name."""
    behaviors: dict[str, str] = field(repr=False, default_factory=dict)
    """The last status of each behavior that ran, in order."""
    reason: str | None = field(repr=False, default=None)
    """Why the default tuner chose it, in one sentence."""

    @classmethod
    def _read(cls, record: dict[str, Any]) -> "Trial":
        return cls(number=record["trial"], **_own(cls, record))

    def __getitem__(self, name: str) -> Any:
        return self.parameters[name]


@dataclass(frozen=True)
class Arm:
    """Fresh trials of one setting, judged without any model."""

    parameters: Parameters
    trials: int
    successes: int
    unmeasured: int
    """Reported successes that lack a measurement with a limit. They are not among the successes."""
    success: Interval
    """The exact 90% interval."""
    score: Interval | None
    """The mean score of all its trials, failed ones included, if two or more have one."""
    measurements: dict[str, Interval]
    """The same for each declared measurement."""

    @staticmethod
    def _fields(kind: type, record: dict[str, Any]) -> dict[str, Any]:
        means = {name: Interval(**mean) for name, mean in record["measurements"].items()}
        return _own(kind, record, "success", "score") | {"measurements": means}


@dataclass(frozen=True)
class Verification(Arm):
    """One attempt to verify a recommendation."""

    attempt: int
    planned: int
    finished: bool
    """False if `max_crashes` ended it early."""
    failed: bool
    """Whether too many of its trials failed for it to reach the target."""
    against: Arm | None
    """The start's trials, if the two were compared."""
    p_value: float | None
    """The chance of so large a lead over the start if the two were equal."""
    sentence: str = field(repr=False)

    @classmethod
    def _read(cls, record: dict[str, Any], sentence: str) -> "Verification":
        own = cls._fields(cls, record)
        own["against"] = record["against"] and Arm(**cls._fields(Arm, record["against"]))
        return cls(sentence=sentence, **own)

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class Best:
    """The setting to keep, and why. Rates are a model's estimates. Print it for the explanation."""

    parameters: Parameters
    success: Interval
    """Averaged over the situations."""
    trials: int
    """The results that this rests on."""
    next: str
    """What to do next: `tune`, `verify`, `apply`, `widen` or `stopped`."""
    headline: str = field(repr=False)
    """The main finding, as one line."""
    proof: str = field(repr=False)
    """`untested`, `under-way`, `inconclusive`, `failed`, `passed` or `certified`."""
    measurements: dict[str, Measured] = field(repr=False)
    widen: list[dict[str, str]] = field(repr=False)
    """The limits that are worth widening: each a `parameter`, and its `side`, `low` or `high`."""
    conflict: bool = field(repr=False)
    """Whether no one setting serves all the situations."""
    specialists: dict[str, dict[str, Any]] = field(repr=False)
    """For each situation alone, the best `parameters` and their `success`."""
    trade_off: list[dict[str, Any]] = field(repr=False)
    """With several goals, the settings that no other is known to beat on all of them."""
    tried: int = field(repr=False)
    """How many of those ran exactly these values."""
    score: Interval | None = field(repr=False)
    """The mean score, when that is the goal."""
    start_success: Interval = field(repr=False)
    chance_better: float = field(repr=False)
    """The probability that it beats the start by a margin that matters."""
    ceiling: Interval = field(repr=False)
    """The best success rate that any setting in the ranges has."""
    importance: dict[str, float] = field(repr=False)
    """For each parameter, the probability that putting it back to its start would hurt."""
    behaviors: dict[str, dict[str, Any]] = field(repr=False)
    """For each behavior, its `runs`, the `failures` of trials in it, and the `parameters` that it reads."""
    suspects: list[dict[str, Any]] = field(repr=False)
    """The values that may have to change: each a `parameter`, its `probability` and its `direction`."""
    situations: dict[str, Interval] = field(repr=False)
    verdict: str = field(repr=False)
    """`keep-going`, `target-reached`, `little-to-gain`, `nothing-works` or `finished`."""
    priors: list[dict[str, Any]] = field(repr=False)
    """How far the rehearsal and earlier studies are trusted."""
    changes: list[dict[str, Any]] = field(repr=False)
    """The latest changes in the world, under `drift`."""
    loops: list[dict[str, Any]] = field(repr=False)
    """For each declared loop, its `state`, `plant`, `margins` and `prediction`."""
    crashes: int = field(repr=False)
    remaining: int = field(repr=False)
    """Trials left in the budget."""
    culprits: list[str] = field(repr=False)
    """In a bisect study, the parameters that the most probable explanation blames."""
    bisection: dict[str, Any] | None = field(repr=False)
    """In a bisect study, that explanation's `cause` and `probability`, and whether it is `conclusive`."""
    explanation: list[str] = field(repr=False)
    """All this in plain sentences."""
    record: dict[str, Any] = field(repr=False)
    """Everything that `retrim best --json` prints."""

    @classmethod
    def _read(cls, record: dict[str, Any]) -> "Best":
        own = _own(cls, record, "success", "score", "start_success", "ceiling")
        own["situations"] = {name: Interval(**rate) for name, rate in record["situations"].items()}
        own["measurements"] = {
            name: Measured(mean["estimate"], mean["low"], mean["high"], Interval(**mean["start"]))
            for name, mean in record["measurements"].items()
        }
        return cls(record=record, **own)

    def __str__(self) -> str:
        return "\n".join(
            [*(f"{name} = {value}" for name, value in self.parameters.items()), *self.explanation]
        )

    def _repr_html_(self) -> str:
        starts = self.parameters | {change["name"]: change["from"] for change in self.record["changed"]}
        rows = [
            [name, starts[name], value, f"{self.importance[name]:.0%}" if name in self.importance else None]
            for name, value in self.parameters.items()
        ]
        header = ["parameter", "start", "recommended", "chance that it matters"]
        heading = _tables.paragraph(f"{self.headline}.")
        return heading + _tables.table(header, rows) + "".join(map(_tables.paragraph, self.explanation))
