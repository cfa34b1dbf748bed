import json
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import submitit
from distributed import Client, LocalCluster
from simulators import SPACE, VARY, simulate, simulate_and_die

import retrim
from retrim import InputError, RetrimError, Study

TRIALS = 120


def study(name="retrim.toml", **settings):
    return Study(name, parameters=SPACE, seed=1, **settings)


def learnt(rehearsed):
    return json.loads(Path(rehearsed.file).read_text())["knowledge"]


def serial(trials=TRIALS):
    """What a serial rehearsal learns, and the seeds that it runs."""
    seeds = []

    def noting(parameters, world, seed):
        seeds.append(seed)
        return simulate(parameters, world, seed)

    return learnt(study("serial.toml").rehearse(noting, VARY, trials=trials)), seeds


@pytest.fixture
def workers_import_simulators(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)


def test_a_rehearsal_finds_the_robust_setting_before_any_real_trial(command):
    rehearsed = study().rehearse(simulate, vary=VARY)
    assert (rehearsed.trials, rehearsed.void, rehearsed.reused) == (2000, 0, False)
    assert command("best")["parameters"]["gain"] == pytest.approx(0.7, abs=0.05)
    assert Study().trials == []


def test_dask_gives_the_serial_result_though_a_worker_is_killed(tmp_path, workers_import_simulators):
    expected, seeds = serial()
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Without this the scheduler still serves its health routes, on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    )
    with cluster, Client(cluster) as client:
        workers = client.run(os.getpid).values()
        dying = partial(simulate_and_die, tmp_path, seeds[TRIALS // 2])
        rehearsed = study().rehearse(dying, vary=VARY, executor=client, trials=TRIALS)
    assert int(Path("died").read_text()) in workers
    assert (rehearsed.void, learnt(rehearsed)) == (0, expected)


def test_submitit_gives_the_serial_result(workers_import_simulators):
    executor = submitit.AutoExecutor(folder="jobs", cluster="local")
    rehearsed = study().rehearse(simulate, vary=VARY, executor=executor, trials=4)
    assert learnt(rehearsed) == serial(4)[0]
    assert len(list(Path("jobs").glob("*_result.pkl"))) == 4


def test_each_round_is_one_array_and_no_two_submissions_are_equal():
    class Arrays(ThreadPoolExecutor):
        def __init__(self):
            super().__init__(1)
            self.array, self.calls, self.loose = False, [], 0

        @contextmanager
        def batch(self):
            self.array = True
            yield
            self.array = False

        def submit(self, *job):
            self.calls.append(repr(job))
            self.loose += not self.array
            return super().submit(*job) if len(self.calls) > 1 else super().submit(int, "lost")

    with Arrays() as executor:
        study().rehearse(simulate, vary=VARY, executor=executor, trials=8)
    assert executor.loose == 1 and len(set(executor.calls)) == len(executor.calls) == 9


def test_a_batch_that_an_executor_loses_is_submitted_again():
    class Flaky(ThreadPoolExecutor):
        submitted = 0

        def submit(self, *job):
            self.submitted += 1
            return super().submit(*job) if self.submitted % 7 else super().submit(int, "lost")

    with Flaky(2) as executor:
        assert learnt(study().rehearse(simulate, VARY, executor, trials=TRIALS, batches=2)) == serial()[0]


def test_a_function_that_cannot_be_sent_is_named_as_the_cause():
    with ProcessPoolExecutor(1) as executor, pytest.raises(RetrimError, match=r"executor raised.*lambda"):
        study().rehearse(lambda *_: True, VARY, executor, trials=TRIALS)


def test_an_interrupted_rehearsal_resumes_and_a_finished_one_is_reused():
    calls = []

    def interrupted(parameters, world, seed):
        calls.append(seed)
        if len(calls) == 50:
            raise KeyboardInterrupt
        return simulate(parameters, world, seed)

    with pytest.raises(KeyboardInterrupt):
        study().rehearse(interrupted, VARY, trials=TRIALS)
    assert learnt(study().rehearse(interrupted, VARY, trials=TRIALS)) == serial()[0]
    assert study().rehearse(interrupted, VARY, trials=TRIALS).reused
    assert len(calls) == TRIALS + 1


def test_another_function_or_version_is_rehearsed_anew():
    def reused(function, **more):
        return study().rehearse(function, VARY, trials=5, **more).reused

    assert not reused(lambda *_: True)
    assert not reused(lambda *_: False)
    assert [reused(simulate, version=version) for version in "112"] == [False, True, False]


def test_runs_that_fail_are_tolerated_and_reported():
    def flaky(parameters, world, seed):
        return simulate(parameters, world, seed) if seed % 4 else 1 / 0

    with pytest.warns(UserWarning, match=r"ZeroDivisionError.*test_rehearsal\.py"):
        rehearsed = study().rehearse(flaky, VARY, trials=TRIALS)
    assert 0 < rehearsed.void < TRIALS / 2


def test_a_broken_simulator_ends_the_rehearsal_with_the_cause():
    with pytest.raises(RetrimError, match="KeyError\\('mass'\\)"):
        study().rehearse(simulate)


def test_the_simulator_is_told_the_situation():
    worlds = []
    study(situations=["lab", "lift"]).rehearse(lambda _, world, seed: not worlds.append(world), trials=4)
    assert {world["situation"] for world in worlds} == {"lab", "lift"}


def test_an_outdated_rehearsal_is_noticed():
    study().rehearse(simulate, VARY, trials=5)
    with pytest.warns(UserWarning, match="change to the parameters"):
        Study("retrim.toml", parameters={"gain": {"start": 0.1, "range": (0.0, 2.0)}}).ask()


def test_the_studys_own_simulator_is_rehearsed_before_the_first_trial():
    simulator = {"world": "delfly/baseline", "trials": 20, "vary": {"yaw_gain": (0.8, 7.0)}}
    own = Study("retrim.toml", parameters=retrim.worlds.World("delfly/env2").space, simulator=simulator)
    own.ask()
    assert own.rehearse().reused


@pytest.mark.parametrize(
    ("vary", "cause"),
    [({"mass": 1.0}, "must be a range"), ({"mass": (2, 1)}, "lower first"), ({"gain": (0, 1)}, "gain")],
)
def test_a_bad_range_is_refused(vary, cause):
    with pytest.raises(InputError, match=cause):
        study().rehearse(simulate, vary)
