import py_trees
import pytest

import retrim
from retrim.trees import Status, Tree, record_py_trees

MISSION = """<root BTCPP_format="4"><BehaviorTree ID="Main"><Sequence name="mission">
  <Move/>
  <Fallback><AlwaysFailure name="is_open"/><AlwaysSuccess name="open"/></Fallback>
  <ScriptCondition name="door_clear" code="false"/>
  <Move/>
</Sequence></BehaviorTree></root>"""


def create_study():
    return retrim.Study(parameters={"gap": {"start": 0.5, "range": (0.0, 1.0), "used_by": ["door_clear"]}})


def test_tell_takes_statuses_as_names_booleans_and_enumerations():
    study = create_study()
    statuses = {"a": Status.SUCCESS, "b": True, "c": py_trees.common.Status.INVALID, "door_clear": "failure"}
    trial = study.tell(study.ask(), "failure", behaviors=statuses)
    assert [*trial.behaviors.items()] == [("a", "success"), ("b", "success"), ("door_clear", "failure")]
    assert study.best().behaviors["door_clear"]["failures"] == 1
    with pytest.raises(retrim.InputError, match="has the status `fine`"):
        study.tell(study.ask(), retrim.Outcome("failure", behaviors={"a": "fine"}))


def test_engine_reports_its_nodes_to_the_running_study():
    tree = Tree(MISSION, conditions={"Move": lambda leaf: True})

    def run_trial(trial):
        tree.reset()
        return bool(tree.tick())

    study = create_study()
    study.run(run_trial, budget=1)
    assert [*study.trials[0].behaviors.items()] == [
        ("Move::2", "success"),
        ("is_open", "failure"),
        ("open", "success"),
        ("Fallback", "success"),
        ("door_clear", "failure"),
        ("mission", "failure"),
    ]
    assert tree.behaviors == study.trials[0].behaviors


def test_py_trees_helper_orders_an_interrupted_behavior_before_later_ones():
    statuses = py_trees.common.Status
    is_ready = py_trees.behaviours.StatusQueue("is_ready", [statuses.FAILURE], eventually=statuses.SUCCESS)
    wait = py_trees.composites.Selector("wait", False, [is_ready, py_trees.behaviours.Running("idle")])
    children = [wait, py_trees.behaviours.Failure("grasp"), py_trees.behaviours.Success("dock")]
    tree = py_trees.trees.BehaviourTree(py_trees.composites.Sequence("mission", True, children))
    behaviors = record_py_trees(tree)
    tree.tick()
    tree.tick()
    assert [*behaviors.items()] == [
        ("is_ready", "success"),
        ("idle", "running"),
        ("wait", "success"),
        ("grasp", "failure"),
        ("mission", "failure"),
    ]
