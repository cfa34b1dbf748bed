"""Collects the behaviors of the tree that runs during a trial."""

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from . import _native

GetBehaviors = Callable[[], Mapping[str, str]]

trial_trees: ContextVar[list[GetBehaviors] | None] = ContextVar("trial_trees", default=None)
"""While `Study.run` calls a trial's function, a getter for each tree that the function has set up."""


def register_tree(get_behaviors: GetBehaviors) -> bool:
    """Makes a tree's behaviors part of the current trial's outcome. Returns whether there is such a trial."""
    trees = trial_trees.get()
    if trees is not None:
        trees.append(get_behaviors)
    return trees is not None


class RecordedBehaviors(Mapping[str, str]):
    """The last status of each behavior that has run, in order. It follows its tree."""

    def __init__(self, recorder: _native.Recorder) -> None:
        self._recorder = recorder

    def __getitem__(self, name: str) -> str:
        return dict(self._recorder.list_behaviors())[name]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._recorder.list_behaviors())

    def __len__(self) -> int:
        return len(self._recorder.list_behaviors())

    def __repr__(self) -> str:
        return repr(dict(self))


def record_py_trees(tree: Any) -> Mapping[str, str]:
    """Records a py_trees `BehaviourTree`, or its root, from now on. Call it once for each trial.

    Returns the last status of each behavior that has run, for `tell(behaviors=...)`. Under `Study.run` it
    becomes part of the trial's outcome by itself.
    """
    root, recorder = getattr(tree, "root", tree), _native.Recorder()
    running: dict[int, Any] = {}

    # Every way to tick a tree goes through this generator, whereas visitors need a `BehaviourTree`.
    def tick_root() -> Iterator[Any]:
        for node in type(root).tick(root):
            # An interrupted behavior is not yielded.
            for key, other in [*running.items()]:
                if other.status.name == "INVALID":
                    recorder.record_status(running.pop(key).name, "INVALID")
            recorder.record_status(node.name, node.status.name)
            running.pop(id(node), None)
            if node.status.name == "RUNNING":
                running[id(node)] = node
            yield node

    root.tick = tick_root
    behaviors = RecordedBehaviors(recorder)
    register_tree(lambda: behaviors)
    return behaviors
