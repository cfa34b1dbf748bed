"""The engine beside the real BehaviorTree.CPP, on generated trees. `RETRIM_TREES` sets their number."""

import os
import random

import pytest
from tree_generator import START, Generator

from retrim.trees import Status, TickError, Tree

reference = pytest.importorskip("behaviortreepy")

TREES = int(os.environ.get("RETRIM_TREES", "3000"))
STEPS = 12


class Robot:
    """Its leaves' results follow from the seed and the order of the calls, which it writes down."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.calls = []

    def answer(self, call, name):
        self.calls.append(f"{call} {name}")
        return self.random.choice(["SUCCESS", "SUCCESS", "FAILURE"] + ["RUNNING"] * 2 * (call != "check"))


class Ours:
    def __init__(self, xml, robot):
        self.tree = Tree(
            xml,
            conditions={"Check": lambda leaf: Status[robot.answer("check", leaf.name)]},
            actions={
                "Act": lambda leaf: Status[robot.answer("start" if leaf.starting else "go on", leaf.name)]
            },
            halts={"Act": lambda leaf: robot.answer("halt", leaf.name)},
        )
        self.tick, self.halt = self.tree.tick, self.tree.halt

    def set(self, key, value):
        if key in self.tree.known_keys:
            self.tree[key] = value

    def get(self, key):
        return self.tree.blackboard.get(key)


class Theirs:
    def __init__(self, xml, robot):
        def leaf(call):
            return lambda node: getattr(reference.NodeStatus, robot.answer(call, node.name()))

        self.factory = reference.BehaviorTreeFactory()
        self.factory.register_simple_condition("Check", leaf("check"))
        self.factory.register_simple_stateful_action("Act", leaf("start"), leaf("go on"), leaf("halt"))
        self.board = reference.Blackboard.create()
        for key, value in START.items():
            self.set(key, value)
        self.tree = self.factory.create_tree_from_text(xml, self.board)
        self.tick, self.halt = self.tree.tick_once, self.tree.halt_tree

    def set(self, key, value):
        kind = {int: "int", float: "double", bool: "bool", str: "string"}[type(value)]
        getattr(self.board, f"set_{kind}")(key, value)

    def get(self, key):
        try:
            return self.board.get_string(key) if key == "word" else self.board.get_double(key)
        except RuntimeError:
            return None


def transcript(engine, robot, seed, keys, length):
    """For each step its result, the calls of leaves, and the blackboard. It ends at the first error."""
    steps, world = [], random.Random(seed)
    for _ in range(length):
        roll, value = world.random(), world.randint(0, 2)
        if roll < 0.3:
            engine.set(
                *world.choice([("i", value), ("x", value / 2), ("on", value > 0), ("word", "ab2"[value])])
            )
        try:
            result = engine.halt() if roll > 0.9 else engine.tick().name
        except (RuntimeError, TickError) as error:
            # BehaviorTree.CPP would never return from an endless tick, so only the steps before it count.
            return steps if "does not end" in str(error) else [*steps, ("error", robot.calls[:], None)]
        steps.append((result, robot.calls[:], {key: engine.get(key) for key in keys}))
        robot.calls.clear()
    return steps


def both(seed):
    xml, robots = Generator(seed).file(), (Robot(seed), Robot(seed))
    ours, theirs = Ours(xml, robots[0]), Theirs(xml, robots[1])
    for key, value in START.items():
        ours.set(key, value)
    keys = ours.tree.known_keys
    steps = transcript(ours, robots[0], seed, keys, STEPS)
    return xml, steps, transcript(theirs, robots[1], seed, keys, len(steps))


def test_generated_trees_give_the_same_statuses_calls_halts_and_blackboard():
    finished = halts = 0
    for seed in range(TREES):
        xml, ours, theirs = both(seed)
        assert ours == theirs, f"seed {seed}: {xml}"
        finished += len(ours) == STEPS
        halts += any(call.startswith("halt") for step in ours for call in step[1])
    assert finished > 0.8 * TREES and halts > 0.2 * TREES
