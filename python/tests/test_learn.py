import copy
import pickle
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import pytest

import retrim
from retrim import learn

ROOT = Path(__file__).parents[2]
SMALL = {"population": 6, "generations": 2, "finalists": 2, "final_lives": 2}


class Levers:
    """Two levers, of which the one that pays changes every 60 pulls. It owes nothing to Gymnasium."""

    def reset(self, seed=None):
        self.paying, self.pulls = random.Random(seed).randrange(2), 0
        return [0.0], {"wellbeing": 0.5}

    def step(self, action):
        won = action == (self.paying + self.pulls // 60) % 2
        self.pulls += 1
        return [0.0], 1.0 if won else -1.0, False, self.pulls == 240, {"wellbeing": float(won)}


LEVERS = learn.Task(Levers, actions=2)


@pytest.fixture(scope="module")
def champion():
    return learn.evolve(LEVERS, population=30, generations=8, seed=1).champion


def steady(observation, info):
    return 0.5


def test_an_evolved_agent_follows_the_paying_lever(champion):
    rewards = [sum(LEVERS.live(champion.fresh(seed), seed).rewards) for seed in range(10)]
    assert sum(rewards) / 10 > 120


def test_a_saved_copied_or_pickled_agent_goes_on_as_it_would_have(champion, tmp_path):
    agent = champion.fresh(3)
    LEVERS.live(agent, 1)
    assert agent.brain != champion.brain
    agent.save(tmp_path / "agent.json")
    twins = [learn.Agent.load("agent.json"), pickle.loads(pickle.dumps(agent)), copy.copy(agent)]
    expected = LEVERS.live(agent, 2)
    assert [LEVERS.live(twin, 2) for twin in twins] == [expected] * 3
    assert [path.name for path in tmp_path.iterdir()] == ["agent.json"]


def test_an_executor_changes_nothing_and_progress_sees_every_generation():
    seen = []
    alone = learn.evolve(LEVERS, seed=2, progress=seen.append, **SMALL)
    with ThreadPoolExecutor(3) as pool:
        pooled = learn.evolve(LEVERS, seed=2, executor=pool, **SMALL)
    assert (pooled.generations, pooled.champion.brain) == (alone.generations, alone.champion.brain)
    assert seen[:-1] == alone.generations


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "FrozenLake-v1"])
def test_a_life_spans_the_episodes_of_any_discrete_gymnasium_environment(name):
    task = learn.Task(lambda: gymnasium.make(name, max_episode_steps=30), wellbeing=steady, steps=70)
    agent = learn.evolve(task, **SMALL).champion
    assert len(task.live(agent, 1).rewards) == 70
    assert len(agent.probabilities) == gymnasium.make(name).action_space.n


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: learn.evolve(learn.Task(lambda: gymnasium.make("Pendulum-v1"))), "needs discrete actions"),
        (lambda: learn.evolve(learn.Task(lambda: gymnasium.make("CartPole-v1"))), "pass `wellbeing=`"),
        (lambda: learn.Task(Levers()), "must be a function"),
        (lambda: learn.Task(Levers, steps=0), "steps must be"),
        (lambda: learn.evolve(LEVERS, kind="frozen"), "kind must be"),
        (lambda: learn.evolve(LEVERS, populaton=5), "unknown field `populaton`.*`population`"),
        (lambda: learn.evolve(LEVERS, population=1), "population must be"),
        (lambda: learn.evolve(LEVERS, seed=-1), "a seed must be"),
        (lambda: learn.evolve(learn.Task(Levers, actions=2, fitness=lambda _: float("nan"))), "finite"),
        (lambda: learn.Agent.load("absent.json"), "cannot read absent.json"),
        (lambda: learn.Agent.load(__file__), "not a saved agent"),
    ],
)
def test_a_mistake_is_named(call, cause):
    with pytest.raises(retrim.InputError, match=cause):
        call()


def test_a_bad_step_is_refused_and_changes_nothing(champion):
    agent = champion.fresh()
    agent.step([0.0], 0.5)
    before = pickle.dumps(agent)
    for arguments, cause in [
        ({"observation": [0.0, 1.0]}, "has 2 values"),
        ({"observation": {"angle": 1.0}}, "array of numbers"),
        ({"wellbeing": 80}, "from 0 to 1"),
        ({"link": "done"}, "link must be"),
    ]:
        with pytest.raises(retrim.InputError, match=cause):
            agent.step(**{"observation": [0.0], "wellbeing": 0.5, **arguments})
    assert pickle.dumps(agent) == before


def test_an_exception_in_the_environment_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        learn.evolve(learn.Task(Levers, actions=2, wellbeing=lambda *_: 1 / 0))


def test_the_manuals_code_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/drift.md").read_text(), re.DOTALL)
    names = {}
    exec("\n".join(blocks), names)
    assert learn.Agent.load("agent.json").brain == names["agent"].brain != names["evolution"].champion.brain


def test_the_example_learns_to_balance_with_a_reversed_motor():
    words = [ROOT / "examples/learner/cartpole.py", "--population=12", "--generations=3", "--lives=3"]
    printed = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True).stdout
    learner, fixed = (sum(map(float, line.split()[1:])) for line in printed.splitlines()[1:])
    assert learner < fixed
