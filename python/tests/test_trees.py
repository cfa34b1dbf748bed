import gc
import weakref
from collections import deque
from pathlib import Path

import numpy as np
import pytest

import retrim
from retrim.trees import Status, TickError, Tree


def xml(nodes, rest=""):
    main = f'<BehaviorTree ID="Main">\n{nodes}</BehaviorTree>'
    return f'<root BTCPP_format="4" main_tree_to_execute="Main">{main}{rest}</root>'


GUARDED = xml(
    '<ReactiveSequence><ScriptCondition name="clear" code="range > 0.5"/><Drive/></ReactiveSequence>'
)


def test_a_leaf_reads_and_writes_its_ports():
    def measure(leaf):
        assert (leaf.id, leaf.name, leaf.now, leaf.ports[0]) == ("Measure", "front", 2.5, "gain")
        assert (leaf["gain"], leaf["code"], leaf.text("code"), leaf["on"]) == (0.5, 7, "007", True)
        assert "out" not in leaf and leaf.get("out", 3) == 3 and leaf.get("other") is None
        leaf["out"] = leaf["gain"] * leaf["raw"]
        return np.float64(leaf["out"]) > 1

    nodes = '<Measure name="front" gain="0.5" code="007" on="true" raw="{raw}" out="{range}"/>'
    tree = Tree(xml(nodes), conditions={"Measure": measure})
    tree["raw"] = np.int32(8)
    assert "range" not in tree
    assert tree.tick(2.5) is Status.SUCCESS
    assert tree.blackboard == {"range": 4.0, "raw": 8} and type(tree["raw"]) is int


def test_objects_pass_unchanged_and_a_deque_is_used_up():
    seen, path = [], np.zeros((3, 2))
    nodes = '<LoopDouble queue="{speeds}" value="{v}"><Follow path="{path}" speed="{v}"/></LoopDouble>'
    tree = Tree(xml(nodes), actions={"Follow": lambda leaf: not seen.append((leaf["path"], leaf["speed"]))})
    tree["path"], tree["speeds"] = path, deque([np.float32(0.5), 2])
    assert tree.tick() is Status.RUNNING and tree["speeds"] == deque([2])
    assert [tree.tick(), tree.tick()] == [Status.RUNNING, Status.SUCCESS]
    assert [(given is path, speed) for given, speed in seen] == [(True, 0.5), (True, 2.0)]


def test_an_action_keeps_state_for_its_node_and_is_halted():
    log = []

    def drive(leaf):
        leaf.state = 0 if leaf.starting else leaf.state + 1
        return Status.RUNNING

    tree = Tree(GUARDED, actions={"Drive": drive}, halts={"Drive": lambda leaf: log.append(leaf.state)})
    tree["range"] = 1.0
    assert not any(tree.tick() for _ in range(3))
    tree["range"] = 0.1
    halted = [("clear", Status.FAILURE), ("Drive", Status.IDLE), ("ReactiveSequence", Status.FAILURE)]
    assert tree.trace() == halted and log == [2]


def test_a_generator_runs_until_it_returns_and_is_closed_by_a_halt_or_a_reset():
    log = []

    def drive(leaf):
        start = leaf.now
        try:
            while leaf.now < start + 1:
                yield
        finally:
            log.append(leaf.now)

    tree = Tree(GUARDED, actions={"Drive": drive})
    tree["range"] = 1.0
    assert [tree.tick(now) for now in (0, 0.5, 1, 2)] == [
        Status(s) for s in ["running"] * 2 + ["success", "running"]
    ]
    tree.halt()
    tree.tick(3)
    tree.reset()
    assert log == [1, 2, 3] and tree.blackboard == {}


def test_timers_follow_the_time_that_is_passed_and_insist_on_it():
    tree = Tree(
        xml('<Timeout msec="800"><Far><Drive/></Far></Timeout>'), stand_in=lambda leaf: Status.RUNNING
    )
    assert tree.tick(0) is Status.RUNNING
    for now, words in [(None, "line 2: `Timeout` needs the time"), (-1, "0 seconds or more")]:
        with pytest.raises(retrim.InputError, match=words):
            tree.tick(now)
    tree = Tree(xml('<Timeout msec="800"><Drive/></Timeout>'), stand_in=lambda leaf: Status.RUNNING)
    assert [tree.tick(now) for now in (0, 0.7, 0.7 + 0.1)] == [Status.RUNNING] * 2 + [Status.FAILURE]


def test_values_go_in_by_the_addresses_of_a_scan_and_leave_the_files_alone(command):
    part = '<BehaviorTree ID="Part"><Drive speed="0.3" laps="2"/></BehaviorTree>'
    Path("part.xml").write_text(f'<root BTCPP_format="4">{part}</root>')
    nodes = '<Sequence><Drive speed="0.1"/><SubTree ID="Part"/></Sequence>'
    Path("main.xml").write_text(xml(nodes, '<include path="part.xml"/>'))
    laps = next(place["at"] for place in command("scan", "main.xml") if place["value"] == 2)
    seen = []

    def drive(leaf):
        return not seen.append((leaf["speed"], leaf.get("laps")))

    tree = Tree("main.xml", actions={"Drive": drive}, values={laps: np.int64(5), "part.xml:Drive@speed": 1})
    tree.tick()
    tree.reset()
    tree.tick()
    tree.reset({})
    tree.tick()
    assert seen == [(0.1, None), (1.0, 5)] * 2 + [(0.1, None), (0.3, 2)]
    assert part in Path("part.xml").read_text()
    for values, words in [
        ({"Drive@speed": 1}, "several files"),
        ({laps: 2.5}, "integer"),
        ({"Drive@sped": 1}, "sped"),
    ]:
        with pytest.raises(retrim.InputError, match=words):
            tree.reset(values)


def test_an_exception_in_a_leaf_comes_out_unchanged():
    error = KeyboardInterrupt()

    def fail(leaf):
        raise error

    with pytest.raises(KeyboardInterrupt) as caught:
        Tree(xml("<Drive/>"), actions={"Drive": fail}).tick()
    assert caught.value is error


@pytest.mark.parametrize(
    ("leaf", "error", "words"),
    [
        (lambda tree, leaf: None, TickError, "line 2: `Go` returned None"),
        (lambda tree, leaf: "failure", TickError, "return True, False or a Status"),
        (lambda tree, leaf: Status.IDLE, TickError, "returned a status"),
        (lambda tree, leaf: tree["k"], TickError, "through its own ports"),
        (lambda tree, leaf: leaf["sped"], KeyError, "`sped` of `Go` is not given"),
        (lambda tree, leaf: leaf["key"], KeyError, "no value yet"),
        (lambda tree, leaf: leaf.__setitem__("speed", 2), KeyError, "is a literal"),
    ],
)
def test_a_leafs_mistakes_are_named(leaf, error, words):
    tree = Tree(xml('<Go speed="1" key="{k}"/>'), actions={"Go": lambda seen: leaf(tree, seen)})
    with pytest.raises(error, match=words):
        tree.tick()


def test_mistakes_in_setting_up_are_named():
    for arguments, words in [
        ({"actions": {"Driv": print}}, r"unknown leaf `Drive` \(did you mean `Driv`"),
        ({"actions": {"Drive": True}}, "needs a function"),
        ({"actions": {"Drive": print}, "conditions": {"Drive": print}}, "among both"),
        ({"conditions": {"Drive": print}, "halts": {"Drive": print}}, "not among the actions"),
    ]:
        with pytest.raises(retrim.InputError, match=words):
            Tree(GUARDED, **arguments)
    with pytest.raises(retrim.InputError, match=r"cannot read .*gone\.xml"):
        Tree("gone.xml")
    tree = Tree(GUARDED, stand_in=print)
    with pytest.raises(KeyError, match="it uses: range"):
        tree["rnage"] = 1
    with pytest.raises(TickError, match="`range`: the entry has no value"):
        tree.tick()


def test_a_robot_that_holds_its_own_tree_is_collected():
    class Robot:
        def __init__(self):
            self.tree = Tree(xml("<Drive/>"), actions={"Drive": self.drive})

        def drive(self, leaf):
            yield

    robot = Robot()
    robot.tree.tick()
    robot = weakref.ref(robot)
    gc.collect()
    assert robot() is None


def test_a_flown_tree_finds_its_includes_beside_it_and_is_tuned_through_them(command):
    Path("trees").mkdir()
    turn = '<BehaviorTree ID="Turn"><Script code="rudder := gain * 1.0"/></BehaviorTree>'
    Path("trees/turn.xml").write_text(f'<root BTCPP_format="4">{turn}</root>')
    nodes = '<SubTree ID="Turn" gain="0.5" rudder="{rudder}"/>'
    Path("trees/main.xml").write_text(xml(nodes, '<include path="turn.xml"/>'))
    assert retrim.worlds.World("delfly/env2", tree="trees/main.xml").tally({}, 20).timeouts == 20
    assert command("simulate", "delfly/env2", "--tree", "trees/main.xml", "-n", 20)["ticks"] == 20_000
    lines = ["[robot]", "world = 'delfly/env2'", "tree = 'trees/main.xml'"]
    for name, place in zip("ab", command("scan", "trees/main.xml"), strict=True):
        lines += [
            f"[parameters.{name}]",
            f"file = '{place['file']}'",
            f"at = '{place['at']}'",
            "range = [0.0, 1.0]",
        ]
    Path("retrim.toml").write_text("\n".join(["budget = 1", *lines]))
    command("ask", "--set", "b=0.0")
    command("run", "--again")
    assert command("history")[0]["outcome"] != "timeout"
