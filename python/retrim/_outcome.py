"""What a function or a person says about a trial."""

import enum
import json
import numbers
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsFloat, TypeAlias

from ._errors import InputError
from ._plain import plain

if TYPE_CHECKING:
    import numpy


class Outcome(NamedTuple):
    """How a trial ended, with more than its name."""

    outcome: "str | bool | numpy.bool_"
    """`success`, `failure`, `timeout`, `crash`, `void`, a name from `[outcomes]`, or whether it succeeded."""
    score: SupportsFloat | None = None
    """Your own measure, in any unit."""
    duration: SupportsFloat | None = None
    """Seconds until it ended."""
    note: str | None = None
    measurements: Mapping[str, SupportsFloat | None] | None = None
    """What the trial measured, by name. One that is `None` is missing."""
    trace: str | os.PathLike[str] | None = None
    """A recording of the trial, for the measurements that have a `from`."""
    set: Mapping[str, Any] | None = None
    """The values that really ran, where they were not those asked for."""
    situation: str | None = None
    """The situation that really held."""
    behaviors: Mapping[str, Any] | None = None
    """The last status of each behavior that ran, in order: `success`, `failure`, `running` or a `Status`."""


OutcomeLike: TypeAlias = "str | bool | numpy.bool_ | Outcome | tuple[Any, ...] | Mapping[str, Any]"


def outcome_json(said: OutcomeLike, recorded: Mapping[str, str] | None = None, **details: object) -> str:
    """Any form of outcome as the text that Rust reads. `details` that are not `None` replace its own.

    `recorded` holds the behaviors for an outcome that has none.
    """
    if isinstance(said, tuple) and len(said) <= len(Outcome._fields):
        said = dict(zip(Outcome._fields, said, strict=False))
    given: dict[str, Any] = dict(said) if isinstance(said, Mapping) else {"outcome": said}
    given.update((key, value) for key, value in details.items() if value is not None)
    measured = given.pop("measurements", None)
    behaviors = given.pop("behaviors", None)
    record: dict[str, Any] = plain(given, "outcome")
    if (behaviors := recorded if behaviors is None else behaviors) is not None:
        record["behaviors"] = _convert_behaviors(behaviors)
    if unknown := record.keys() - set(Outcome._fields):
        raise InputError(f"an outcome has no `{min(unknown)}`; it has {', '.join(Outcome._fields)}")
    name = record.get("outcome")
    if isinstance(name, bool):
        record["outcome"] = "success" if name else "failure"
    elif not isinstance(name, str):
        # A 0 or a 1 could be an exit code or a score as well as a verdict.
        raise InputError(
            'an outcome is True, False, a name such as "crash", or Outcome(name, score=...), '
            f"not {given.get('outcome')!r}"
        )
    for key, kinds, wanted in [
        ("score", (int, float), "a number"),
        ("duration", (int, float), "a number"),
        ("note", (str,), "text"),
        ("trace", (str,), "a path"),
        ("set", (dict,), "a dict"),
    ]:
        if key in record and type(record[key]) not in kinds:
            raise InputError(f"`{key}` must be {wanted}, not {record[key]!r}")
    if "trace" in record:
        record["trace"] = os.path.abspath(record["trace"])
    if measured is not None:
        if not isinstance(measured, Mapping):
            raise InputError(f"`measurements` must be a dict of numbers by name, not {measured!r}")
        if taken := measured.keys() & {"outcome", "note", "trace", "set", "situation"}:
            raise InputError(f"a measurement may not be called `{min(taken)}`")
        record["measurements"] = {str(name): _measured(value, name) for name, value in measured.items()}
    return json.dumps(record)


def _convert_behaviors(behaviors: object) -> dict[str, Any]:
    """A status may be a member of any enumeration, such as py_trees' `Status`."""
    if not isinstance(behaviors, Mapping):
        raise InputError(f"`behaviors` must be a dict of statuses by name, not {behaviors!r}")
    return {
        str(name): status.name if isinstance(status, enum.Enum) else str(status)
        for name, status in behaviors.items()
        if status is not None
    }


def _measured(value: object, name: str) -> Any:
    """NaN goes through, since only the study knows whether it may do without this measurement."""
    if isinstance(value, numbers.Real) and not abs(float(value)) < float("inf"):
        return float(value)
    return None if value is None else plain(value, name)
