"""Users' values, NumPy's included, as the plain ones that Rust reads."""

import json
import math
import numbers
import operator
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any, SupportsIndex

from ._errors import InputError


def plain(value: Any, name: str) -> Any:
    """`value` in JSON's types. `name` says what it is in messages. Keys that hold `None` are left out."""
    if hasattr(value, "tolist"):
        # A float32 0.1 was meant as 0.1, not as 0.10000000149.
        is_float = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)
        value = float(str(value)) if is_float else value.tolist()
    if isinstance(value, (str, bool, int)):
        return value
    if isinstance(value, numbers.Real):
        if not math.isfinite(value):
            raise InputError(f"`{name}` must be a finite number, not {value}")
        return float(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item, key) for key, item in value.items() if item is not None}
    if isinstance(value, Iterable) and not isinstance(value, (Set, bytes)):
        return [plain(item, name) for item in value]
    raise InputError(f"`{name}` must be a number, a boolean, text, a list or a dict, not {value!r}")


def dumps(value: Any, name: str) -> str:
    """`plain`, as JSON."""
    return json.dumps(plain(value, name))


def whole(value: SupportsIndex, name: str) -> int:
    """A count, a trial's number or a seed."""
    if isinstance(value, bool) or not isinstance(value, SupportsIndex) or not 0 <= int(value) < 2**64:
        raise InputError(f"`{name}` must be a whole number, 0 or more, not {value!r}")
    return operator.index(value)
