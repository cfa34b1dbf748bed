"""Ticks per CPU second beside BehaviorTree.CPP and py_trees: `python -m benchmarks.trees`.

A tree is a sequence of fallbacks, of which only the last leaf succeeds, so a tick visits every node. Each
leaf compares one blackboard value with its own limit. Every tick is one call from Python.
"""

import time
from collections.abc import Callable
from typing import Any

import behaviortreepy
import py_trees

from retrim.trees import Leaf, Tree

Tick = Callable[[], Any]
Limits = list[list[float]]
READING = 0.5


def xml(limits: Limits, leaf: str) -> str:
    branches = ["".join(leaf.replace("LIMIT", str(limit)) for limit in row) for row in limits]
    body = "".join(f"<Fallback>{branch}</Fallback>" for branch in branches)
    return f'<root BTCPP_format="4"><BehaviorTree ID="Main"><Sequence>{body}</Sequence></BehaviorTree></root>'


def ours(text: str) -> Tick:
    def check(leaf: Leaf) -> bool:
        return bool(leaf["x"] < leaf["under"])

    tree = Tree(text, conditions={"Check": check}, actions={"Act": check})
    tree["x"] = READING
    return tree.tick


def in_cpp(text: str) -> Tick:
    board = behaviortreepy.Blackboard.create()
    board.set_double("x", READING)
    tick: Tick = behaviortreepy.BehaviorTreeFactory().create_tree_from_text(text, board).tick_once
    return tick


def in_py_trees(limits: Limits) -> Tick:
    success, failure = py_trees.common.Status.SUCCESS, py_trees.common.Status.FAILURE

    class Check(py_trees.behaviour.Behaviour):
        def __init__(self, limit: float) -> None:
            super().__init__("Check")
            self.limit = limit

        def update(self) -> py_trees.common.Status:
            return success if storage["/x"] < self.limit else failure

    # Its quickest way: the blackboard's storage without a client, and the root without a `BehaviourTree`.
    storage = py_trees.blackboard.Blackboard.storage
    storage["/x"] = READING
    branches = [py_trees.composites.Selector("Branch", False, [*map(Check, row)]) for row in limits]
    root = py_trees.composites.Sequence("Root", False, branches)

    def tick() -> py_trees.common.Status:
        root.tick_once()
        return root.status

    return tick


def speeds(*ticks: Tick) -> list[float]:
    """The best of several short turns each."""
    best = [0.0] * len(ticks)
    for _ in range(9):
        for index, tick in enumerate(ticks):
            assert tick().name == "SUCCESS"
            count, start = max(20, int(best[index] * 0.03)), time.process_time()
            for _ in range(count):
                tick()
            best[index] = max(best[index], count / (time.process_time() - start))
    return best


def main() -> None:
    print("| Leaves | Nodes | Retrim | Peer | Its ticks a second | Ratio |\n|---|--:|--:|---|--:|--:|")
    for name, leaf in [
        ("comparisons", '<ScriptCondition code="x &lt; LIMIT"/>'),
        ("arithmetic", '<ScriptCondition code="x * 2 + 1 &lt; LIMIT * 3 &amp;&amp; x != 7"/>'),
        ("with `_post` scripts", '<ScriptCondition code="x &lt; LIMIT" _post="y := x * 2; y += 1"/>'),
        ("Python conditions", '<Check x="{x}" under="LIMIT"/>'),
        ("Python actions", '<Act x="{x}" under="LIMIT"/>'),
    ]:
        for branches, width in [(2, 2), (40, 4)]:
            limits = [[0.0] * (width - 1) + [1.0]] * branches
            text, nodes = xml(limits, leaf), 1 + branches * (1 + width)
            peer = (
                ("py_trees", in_py_trees(limits)) if "Python" in name else ("BehaviorTree.CPP", in_cpp(text))
            )
            own, other = speeds(ours(text), peer[1])
            print(f"| {name} | {nodes} | {own:,.0f} | {peer[0]} | {other:,.0f} | {own / other:.0f} |")


if __name__ == "__main__":
    main()
