"""Behavior trees in the format of BehaviorTree.CPP 4, run without ROS, with Python functions as leaves."""

import enum
import inspect
import os
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any, SupportsFloat, cast

from . import _native
from ._behaviors import record_py_trees, register_tree
from ._errors import InputError, RetrimError
from ._native import Leaf

__all__ = ["Leaf", "Status", "TickError", "Tree", "record_py_trees"]


class Status(enum.Enum):
    """What a node returns. A leaf may also return True for success and False for failure."""

    IDLE = "idle"
    """Never the result of a tick. In a trace, it marks a node that was halted."""
    RUNNING = "running"
    SUCCESS = "success"
    FAILURE = "failure"
    SKIPPED = "skipped"

    def __bool__(self) -> bool:
        """Only success is true, so that a trial can end with `return bool(status)`."""
        return self is Status.SUCCESS


class TickError(RetrimError):
    """A tick could not finish, where BehaviorTree.CPP would throw. Reset the tree before the next one."""


Function = Callable[[Leaf], Status | bool]
Steps = Callable[[Leaf], Generator[Any, None, Status | bool | None]]
Halt = Callable[[Leaf], object]


class Tree(_native.Tree):
    """One run of a behavior tree. `tree["key"]` reads and writes its root blackboard.

    `source` is a file, or XML text. Each of the tree's own kinds of node gets a function of a `Leaf`, by ID:

    - `conditions` succeed or fail at once, and run each time they are ticked.
    - `actions` may return `Status.RUNNING`; `halts` stop them. An action may instead be a generator function,
      which is running at each `yield`, succeeds unless it returns False, and is closed when it is halted.
    - `gates` are decorators. Success lets the tick through to the child; anything else is returned.
    - `stand_in` serves, as an action or a gate, for every other unknown ID and for missing subtrees.

    `values` replaces numbers of the XML as in `reset`. `main_tree` chooses the tree to run, `packages` gives
    the folders for `<include ros_pkg=...>`, and `enums` names integers for scripts and switches.

    It records `behaviors` if it has leaves of yours, during a trial of `Study.run`, or with `record`.
    """

    def __new__(
        cls,
        source: str | os.PathLike[str],
        *,
        conditions: Mapping[str, Function] = {},
        actions: Mapping[str, Function | Steps] = {},
        halts: Mapping[str, Halt] = {},
        gates: Mapping[str, Function] = {},
        stand_in: Function | Steps | None = None,
        values: Mapping[str, SupportsFloat] = {},
        main_tree: str | None = None,
        packages: Mapping[str, str | os.PathLike[str]] = {},
        enums: Mapping[str, int] = {},
        record: bool = False,
    ) -> "Tree":
        for name in halts.keys() - actions.keys():
            raise InputError(f"`{name}` has a halt function but is not among the actions")
        kinds: dict[str, str] = {}
        hooks = []
        for kind, functions in [("condition", conditions), ("action", actions), ("gate", gates)]:
            for name, function in functions.items():
                if kinds.setdefault(name, kind) != kind:
                    raise InputError(f"`{name}` is given among both the {kinds[name]}s and the {kind}s")
                hooks.append(_hooks(name, function, halts.get(name)))
        if stand_in is not None:
            hooks.append(_hooks("stand_in", stand_in, None))
        is_text = isinstance(source, str) and "<" in source
        xml, file = (cast(str, source), None) if is_text else (None, Path(source).absolute())
        tree = super().__new__(
            cls, xml, file, [*kinds.items()], hooks, [*Status], main_tree, dict(packages), dict(enums)
        )
        tree._is_recording = record or bool(hooks)
        tree.reset(values or None)
        return tree

    def reset(self, values: Mapping[str, SupportsFloat] | None = None) -> None:
        """Goes back to the start with an empty blackboard and no `behaviors`, and calls no halt function.

        `values` replaces numbers and switches of the XML, by the addresses that `retrim scan` prints, and
        undoes any earlier ones. Without it they stay.
        """
        super().reset(values)
        self._is_recording |= register_tree(lambda: self.behaviors)

    @property
    def behaviors(self) -> dict[str, str]:
        """The last status of each node that has run since the last reset, in order."""
        if not self._is_recording:
            raise InputError("this tree records no behaviors; create it with `record=True`")
        return dict(self._list_behaviors())


def _hooks(name: str, function: Function | Steps, halt: Halt | None) -> tuple[Function, Halt | None]:
    """The functions that tick and halt a kind of leaf."""
    if not callable(function):
        raise InputError(f"`{name}` needs a function of a leaf, not {function!r}")
    if not inspect.isgeneratorfunction(function):
        return cast(Function, function), halt

    def resume(leaf: Leaf) -> Status | bool:
        if leaf.starting:
            leaf._steps = function(leaf)
        try:
            next(leaf._steps)
        except StopIteration as end:
            return True if end.value is None else cast(Status | bool, end.value)
        return Status.RUNNING

    def close(leaf: Leaf) -> None:
        leaf._steps.close()
        if halt is not None:
            halt(leaf)

    return resume, close
