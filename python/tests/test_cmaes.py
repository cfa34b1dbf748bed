"""`method = "cmaes"` makes the progress of the `cmaes` package on standard functions."""

from statistics import median

import cmaes
import numpy as np
import pytest

import retrim

SIZE, START, LIMIT, SEEDS = 5, 3.0, 6.0, range(15)
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]


def sphere(x):
    return x @ x


def turned_ellipsoid(x):
    return np.logspace(0, 3, SIZE) @ (TURN @ x) ** 2


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def ours(function, seed):
    space = {f"x{index}": {"start": START, "range": (-LIMIT, LIMIT)} for index in range(SIZE)}
    study = retrim.Study(
        parameters=space, goal="min-score", budget=5000, seed=seed, tuner={"method": "cmaes"}
    )
    while True:
        trial = study.ask()
        yield study.tell(trial, True, score=function(np.array(list(trial.parameters.values())))).score


def theirs(function, seed):
    strategy = cmaes.CMA(np.full(SIZE, START), 2 * LIMIT / 6, np.tile([-LIMIT, LIMIT], (SIZE, 1)), seed=seed)
    while True:
        generation = [(point := strategy.ask(), function(point)) for _ in range(strategy.population_size)]
        yield from (score for _, score in generation)
        strategy.tell(generation)


@pytest.mark.parametrize(("function", "goal"), [(sphere, 1e-3), (turned_ellipsoid, 1e-2), (rosenbrock, 1.0)])
def test_it_needs_about_as_many_evaluations(function, goal):
    def needed(search, seed):
        scores = zip(range(2500), search(function, seed), strict=False)
        return next((count for count, score in scores if score < goal), 2500)

    our_count, their_count = (median(needed(search, seed) for seed in SEEDS) for search in (ours, theirs))
    assert their_count < 2500
    assert our_count < 1.2 * their_count
