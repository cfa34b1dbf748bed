"""A study: what to try next, what happened, and what to keep."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, SupportsFloat, SupportsIndex, TypeAlias

from . import _native, _tables
from ._behaviors import GetBehaviors, trial_trees
from ._errors import InputError
from ._files import FileMethods
from ._outcome import OutcomeLike, outcome_json
from ._plain import dumps, whole
from ._records import Best, Interval, Parameters, Trial, Verification
from ._rehearsal import RehearsalMethods

Fly: TypeAlias = Callable[[Trial], OutcomeLike]

_TRIALS_SHOWN = 50


class Study(FileMethods, RehearsalMethods):
    """A study file and its history, the same that the `retrim` command uses.

    `Study("retrim.toml")` opens one. `Study(parameters={...})` defines one in memory, and with a path too it
    writes that file and keeps its history beside it, so that the same script resumes where it ended.

        study = Study(parameters={"gain": {"start": 0.2, "range": (0.0, 1.0)}}, budget=40)

    `settings` are the study file's other keys, such as `budget`, `seed`, `measurements` and `tuner`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        parameters: Mapping[str, Mapping[str, Any]] | None = None,
        **settings: Any,
    ) -> None:
        if isinstance(path, Mapping):
            raise InputError("the first argument is a path; write `Study(parameters={...})`")
        if parameters is None and settings:
            raise InputError(f"`{min(settings)}=` needs `parameters=`; an existing study has it in its file")
        if path is not None or parameters is None:
            # Absolute, so that a later change of folder cannot part a study from its history.
            path = os.path.abspath(os.path.expanduser("." if path is None else path))
            path = os.path.join(path, "retrim.toml") if os.path.isdir(path) else path
            if path.endswith(".db"):
                raise InputError(f"{path} names a history; give the study file, {path[:-3]}.toml")
        self.path: str | None = path
        """The study file, unless it is in memory."""
        if path is not None and parameters is None:
            self._native = _native.Study.open(path)
        else:
            contents = dumps({**settings, "parameters": parameters}, "parameters")
            self._native = _native.Study.define(contents, path, os.getcwd())

    @property
    def budget(self) -> int:
        """The most real trials to spend. Setting it holds for this object and leaves the file alone."""
        return int(self._summary()["budget"])

    @budget.setter
    def budget(self, trials: SupportsIndex) -> None:
        self._native.set_budget(whole(trials, "budget"))

    @property
    def seed(self) -> int:
        """The study's own seed, or else the one drawn when it was created."""
        return int(self._summary()["seed"])

    @property
    def start(self) -> Parameters:
        """The setting that the study starts from."""
        return dict(self._summary()["start"])

    @property
    def trials(self) -> list[Trial]:
        """Every trial, oldest first, those of other processes included."""
        return [Trial._read(record) for record in json.loads(self._native.trials(False))]

    @property
    def pending(self) -> list[Trial]:
        """The trials that have no result yet."""
        return [Trial._read(record) for record in json.loads(self._native.trials(True))]

    def ask(
        self,
        *,
        new: bool = False,
        again: bool = False,
        set: Mapping[str, Any] | None = None,
        situation: str | None = None,
        robot: str | None = None,
    ) -> Trial:
        """The robot's pending trial, or else the next. It is stored before this returns.

        `robot` names one of several robots that share the study. `new` gives a new trial even if one is
        pending; without `robot`, for another robot that has no name. `again` repeats the last setting.
        `set` runs your own values, and the recommendation's for the rest. `situation` is the one that holds
        now, instead of the next in turn. Raises `BudgetSpent` at the end.
        """
        self._prepare()
        record = self._native.ask(new, again, dumps(set or {}, "set"), situation, robot)
        return Trial._read(json.loads(record))

    def tell(
        self,
        trial: Trial | SupportsIndex,
        outcome: OutcomeLike,
        *,
        score: SupportsFloat | None = None,
        duration: SupportsFloat | None = None,
        note: str | None = None,
        measurements: Mapping[str, SupportsFloat | None] | None = None,
        trace: str | os.PathLike[str] | None = None,
        set: Mapping[str, Any] | None = None,
        situation: str | None = None,
        behaviors: Mapping[str, Any] | None = None,
        amend: bool = False,
        operator: str | None = None,
    ) -> Trial:
        """Records how a trial, or the trial with this number, ended. `amend` corrects an earlier result.

        `outcome` is `True`, `False`, `"success"`, `"failure"`, `"timeout"`, `"crash"`, a name from
        `outcomes`, or `"void"` for a trial that says nothing about its setting. The other arguments
        are those of `Outcome`. An amendment keeps what it does not give anew, but for a measurement that is
        given as `None` and a note that is given as `""`. Only the same `operator` can undo the result.
        """
        number, id = _identify_trial(trial)
        details = {"measurements": measurements, "trace": trace, "set": set, "situation": situation}
        said = outcome_json(
            outcome, None, score=score, duration=duration, note=note or None, behaviors=behaviors, **details
        )
        cleared = [*(measurements or {}), *(["note"] if note == "" else [])]
        record, messages = self._native.tell(number, id, said, cleared if amend else None, operator)
        for warning in messages:
            warnings.warn(warning, stacklevel=2)
        return Trial._read(json.loads(record))

    def undo(self, trial: Trial | SupportsIndex, *, operator: str | None = None) -> Trial:
        """Takes back a trial's last correction, or else its result, which makes it pending again.

        Raises `InputError` unless `operator` is the one that was given to `tell`.
        """
        return Trial._read(json.loads(self._native.undo(*_identify_trial(trial), operator)))

    def run(
        self,
        fly: Fly | None = None,
        budget: SupportsIndex | None = None,
        *,
        whole_budget: bool = False,
        again: bool = False,
    ) -> Best:
        """Runs trials until the budget, `max_crashes` or the stopping rule, and returns the recommendation.

        `fly(trial)` runs one and returns its outcome; without it the study's `[robot]` does. `budget`
        replaces the study's, and like it counts earlier trials. `whole_budget` ignores the stopping rule.

        An exception in `fly` comes out unchanged and leaves that trial pending. The robot may have moved, so
        the next run refuses to guess: `tell` what happened, or pass `again=True` to run it again.
        """
        flier = _wrapped(fly)
        if budget is not None:
            self.budget = budget
        self._prepare()
        self._native.run(flier, whole_budget, again, False)
        return self.best()

    def best(self, *, tried: bool = False, situation: str | None = None) -> Best:
        """The recommendation and why. `tried` keeps to settings that were run, and `situation` to one."""
        return Best._read(json.loads(self._native.best(tried, situation)))

    def recommend(self) -> Parameters:
        """The recommended values alone, which is quicker than `best`."""
        return dict(json.loads(self._native.recommend()))

    def predict(self, settings: Iterable[Mapping[str, Any]]) -> list[Interval]:
        """The modelled success rate of each setting. Parameters left out are at their start."""
        if isinstance(settings, Mapping):
            raise InputError("`predict` takes a list of settings; write `predict([setting])`")
        return [Interval(**rate) for rate in json.loads(self._native.predict(dumps(settings, "settings")))]

    def predict_measurements(self, settings: Iterable[Mapping[str, Any]]) -> list[dict[str, Interval]]:
        """For each setting, the modelled mean of each measurement. Parameters left out are at their start."""
        if isinstance(settings, Mapping):
            raise InputError("`predict_measurements` takes a list of settings; put the setting in a list")
        predictions = json.loads(self._native.predict_measurements(dumps(settings, "settings")))
        return [{name: Interval(**mean) for name, mean in means.items()} for means in predictions]

    def verify(
        self,
        fly: Fly | None = None,
        trials: SupportsIndex | None = None,
        *,
        against: Literal["start"] | None = None,
        again: bool = False,
    ) -> Verification:
        """Runs the frozen recommendation in fresh trials, which cost no budget, for an exact interval.

        `trials` defaults to as many as can show the study's `target`: 14 for 80%, and 29 for 90%.
        `against="start"` runs as many of the start, in turn with them. `fly` and `again` are as in `run`.
        An unfinished attempt is resumed.
        """
        if against not in (None, "start"):
            raise InputError(f'`against` must be "start" or None, not {against!r}')
        flier = _wrapped(fly)
        trial_count = None if trials is None else whole(trials, "trials")
        self._native.begin_verification(trial_count, against is not None)
        self._native.run(flier, False, again, True)
        record, sentence = self._native.verifications()[-1]
        return Verification._read(json.loads(record), sentence)

    def _summary(self) -> Any:
        return json.loads(self._native.summary())

    def _progress(self) -> str:
        summary = self._summary()
        counts = "{spent} of {budget} trials spent, successes: {successes}, crashes: {crashes}"
        return f"{self.path or 'in memory'}: " + counts.format(**summary["tally"], budget=summary["budget"])

    def __repr__(self) -> str:
        return f"<Study {self._progress()}>"

    def _repr_html_(self) -> str:
        cut = f" The last {_TRIALS_SHOWN} are shown." if self._summary()["trials"] > _TRIALS_SHOWN else ""
        return _tables.paragraph(f"Study {self._progress()}.{cut}") + self._native.table(_TRIALS_SHOWN)


def _identify_trial(trial: Trial | SupportsIndex) -> tuple[int, str | None]:
    return (trial.number, trial.id) if isinstance(trial, Trial) else (whole(trial, "trial"), None)


def _wrapped(fly: Fly | None) -> Callable[[str], str] | None:
    if fly is None:
        return None
    if not callable(fly):
        raise InputError(f"`fly` must be a function that takes a trial, not {fly!r}")

    def run_trial(trial: str) -> str:
        trees: list[GetBehaviors] = []
        token = trial_trees.set(trees)
        try:
            outcome = fly(Trial._read(json.loads(trial)))
        finally:
            trial_trees.reset(token)
        return outcome_json(outcome, trees[-1]() if trees else None)

    return run_trial
