import os
import pickle
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import retrim
from retrim import InputError, Outcome, RetrimError, Study

GAIN = {"gain": {"start": 0.2, "range": (0.0, 1.0)}}
EVERY_TYPE = GAIN | {
    "retries": {"start": 2, "range": (0, 5)},
    "cautious": {"start": True},
    "planner": {"start": "grid", "choices": ["grid", "lattice"]},
}


def fly(trial):
    return 0.4 < trial["gain"] < 0.7


@pytest.mark.parametrize("method", ["auto", "dips", "cmaes", "random"])
def test_python_and_the_command_propose_alike(command, method):
    space = GAIN | {"retries": EVERY_TYPE["retries"]}
    study = Study("python.toml", parameters=space, seed=7, tuner={"method": method})
    Path("shell.toml").write_text(Path("python.toml").read_text())
    for outcome in ["crash", "timeout", "success", "failure", "success", "crash"]:
        ours, theirs = study.ask(), command("ask", "--study", "shell.toml")
        assert (ours.parameters, ours.seed) == (theirs["parameters"], theirs["seed"])
        study.tell(ours, outcome)
        Study("shell.toml").tell(theirs["trial"], outcome)
    assert study.best().record == command("best", "--study", "shell.toml")


def test_an_open_study_sees_what_the_command_records(command):
    study = Study(".", parameters=GAIN)
    command("tell", study.ask().number, "crash", "--duration", 3.5)
    assert [(trial.outcome, trial.duration) for trial in study.trials] == [("crash", 3.5)]
    assert Study().best().crashes == 1


def test_a_run_finds_the_working_range_and_writes_no_file():
    study = Study(parameters=GAIN, seed=1)
    assert 0.4 < study.run(fly, budget=50, whole_budget=True).parameters["gain"] < 0.7
    assert len(study.trials) == 50
    proof = study.verify(fly, trials=14, against="start")
    assert (proof.successes, proof.against.successes) == (14, 0)
    assert proof.success.low == pytest.approx(0.05 ** (1 / 14))
    assert "14" in str(proof)
    assert os.listdir() == []


def test_a_study_runs_its_own_robot():
    world = retrim.worlds.World("delfly/env2")
    study = Study(parameters=world.space, robot={"world": world.name}, budget=5, seed=1)
    study.run()
    assert [trial.duration for trial in study.trials] == [
        world.fly(trial.parameters, trial.seed).duration for trial in study.trials
    ]
    assert len(study.trials) == 5


@pytest.mark.parametrize("raised", [ZeroDivisionError("flat battery"), KeyboardInterrupt()])
def test_an_exception_comes_out_unchanged_and_leaves_the_trial_pending(raised):
    def failing(trial):
        if trial.number == 3:
            raise raised
        return False

    study = Study("retrim.toml", parameters=GAIN, budget=5)
    with pytest.raises(type(raised)) as caught:
        study.run(failing)
    assert caught.value is raised
    assert caught.traceback[-1].name == "failing"
    assert [trial.number for trial in Study().pending] == [3]
    with pytest.raises(RetrimError, match="again=True"):
        study.run(fly)
    assert study.run(fly, again=True).trials == 5


def test_the_study_can_be_used_while_it_flies():
    study, seen = Study(parameters=GAIN, budget=3), []

    def curious(trial):
        with ThreadPoolExecutor() as pool:
            seen.append((study.best().trials, pool.submit(study.ask).result().number))
        return False

    study.run(curious)
    assert seen == [(0, 1), (1, 2), (2, 3)]


def test_threads_never_share_a_new_trial():
    study = Study(parameters=GAIN, tuner={"method": "random"})
    with ThreadPoolExecutor(4) as pool:
        numbers = pool.map(lambda _: study.tell(study.ask(new=True), True).number, range(40))
    assert sorted(numbers) == list(range(1, 41))


@pytest.mark.parametrize("is_on_disk", [False, True])
def test_tell_does_not_wait_for_a_thread_that_holds_the_study(tmp_path: Path, is_on_disk: bool) -> None:
    study = Study(tmp_path if is_on_disk else None, parameters=GAIN, measurements={"miss": {}}, budget=2)
    other = study.ask(robot="left")

    def tell_from_thread(*_: object) -> None:
        # A run holds the study while it warns, as `ask` does while it fits the model.
        pool.submit(study.tell, other, "crash").result(timeout=60)

    with ThreadPoolExecutor() as pool, warnings.catch_warnings(action="always"):
        warnings.showwarning = tell_from_thread
        study.run(lambda _: Outcome(True, measurements={"mis": 1.0}))
    assert [trial.outcome for trial in study.trials] == ["crash", "success"]


def test_robots_and_operators_survive_a_narrowed_range(tmp_path: Path) -> None:
    study = Study(tmp_path, parameters={"gain": {"start": 0.8, "range": (0.0, 1.0)}})
    first = study.tell(study.ask(robot="left"), "crash", operator="day shift")
    assert (first.robot, first.operator) == ("left", "day shift")
    with pytest.raises(InputError, match="another operator"):
        study.undo(first)
    study.undo(first, operator="day shift")

    study = Study(tmp_path, parameters={"gain": {"start": 0.8, "range": (0.0, 0.5)}})
    second = study.ask()
    assert second.number == 2 and second["gain"] <= 0.5 and study.start == {"gain": 0.8}


@pytest.mark.parametrize(
    "call",
    [
        "world.tally({}, 10**12)",
        "study.run(budget=10**9, whole_budget=True)",
    ],
)
def test_a_long_call_lets_other_threads_run_and_answers_ctrl_c(call):
    script = f"""
import os, signal, threading, retrim
signal.signal(signal.SIGINT, signal.default_int_handler)
world = retrim.worlds.World("delfly/env2")
study = retrim.Study(parameters=world.space, robot={{"world": world.name}})
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
{call}
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == -signal.SIGINT
    assert done.stderr.endswith("KeyboardInterrupt\n")


def test_values_keep_their_types():
    trial = Study(parameters=EVERY_TYPE).ask()
    assert [type(value) for value in trial.parameters.values()] == [float, int, bool, str]
    assert pickle.loads(pickle.dumps(trial)) == trial


def test_numpy_values_are_accepted():
    space = {"gain": {"start": np.float32(0.1), "range": np.array([0.0, 1.0])}, "on": {"start": np.True_}}
    study = Study(parameters=space, budget=np.int64(5))
    assert study.ask().parameters == {"gain": 0.1, "on": True}
    told = study.tell(np.int32(1), np.float64(2) > 1, score=np.float32(0.3), duration=np.uint8(4))
    assert (told.outcome, told.score, told.duration) == ("success", 0.3, 4.0)
    assert study.tell(study.ask(set={"gain": np.float64(0.5)}), np.str_("crash"))["gain"] == 0.5


@pytest.mark.parametrize("said", [Outcome("Fell", 2.5), ("fell", 2.5), {"outcome": "fell", "score": 2.5}])
def test_every_form_of_outcome_is_read(said):
    study = Study(parameters=GAIN, outcomes={"fell": "crash"}, budget=1)
    study.run(lambda trial: said)
    assert [(trial.outcome, trial.kind, trial.score) for trial in study.trials] == [("fell", "crash", 2.5)]


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("sucess", "did you mean `success`"),
        (None, "not None"),
        (0, "not 0"),
        (Outcome(True, np.nan), "`score` must be a finite number"),
        (Outcome(True, "high"), "`score` must be a number"),
        (Outcome(True, duration=-1), "duration"),
        ({"outcome": True, "scor": 1}, "no `scor`"),
    ],
)
def test_a_bad_outcome_is_refused_and_nothing_is_recorded(said, cause):
    study = Study(parameters=GAIN)
    with pytest.raises(InputError, match=cause):
        study.run(lambda trial: said)
    assert [trial.outcome for trial in study.trials] == [None]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"parameters": GAIN, "budgte": 3}, "budget"),
        ({"parameters": {"gain": {"start": 2.0, "range": (0, 1)}}}, "outside its range"),
        ({"parameters": {"gain": {"start": np.inf, "range": (0, 1)}}}, "`start` must be a finite"),
        ({"path": "absent.toml"}, "no study file"),
        ({"path": "study.db", "parameters": GAIN}, "study.toml"),
        ({"budget": 3}, "needs `parameters=`"),
    ],
)
def test_a_bad_study_is_refused_and_nothing_is_written(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Study(**{"path": "retrim.toml"} | arguments)
    assert os.listdir() == []


def test_a_result_is_corrected_only_on_request():
    study = Study(parameters=GAIN)
    trial = study.tell(study.ask(), True)
    with pytest.raises(InputError, match="amend=True"):
        study.tell(trial, False)
    assert study.tell(trial, "void", amend=True).kind is None


def test_another_studys_trial_is_refused():
    one, other = Study(parameters=GAIN), Study(parameters=GAIN)
    one.ask()
    with pytest.raises(InputError, match="another study"):
        one.tell(other.ask(), True)


def test_a_spent_budget_can_be_raised():
    study = Study(parameters=GAIN, budget=1)
    study.tell(study.ask(), False)
    with pytest.raises(retrim.BudgetSpent):
        study.ask()
    study.budget += 1
    assert study.ask().number == 2


def test_a_script_resumes_its_study_and_may_change_it():
    Study("retrim.toml", parameters=GAIN).run(fly, 3)
    narrowed = Study("retrim.toml", parameters={"gain": {"start": 0.2, "range": (0.1, 0.21)}})
    assert narrowed.ask().number == 4
    assert 0.1 <= Study().ask()["gain"] <= 0.21


def test_a_persons_study_file_is_never_overwritten():
    text = "[parameters.mine]\nstart = true\n"
    Path("retrim.toml").write_text(text)
    with pytest.raises(InputError, match="exists"):
        Study("retrim.toml", parameters=GAIN)
    assert Path("retrim.toml").read_text() == text


def test_notebooks_show_tables_in_which_text_stays_text():
    study = Study(parameters={"<b>gain": GAIN["gain"]})
    study.tell(study.ask(), "crash", note="<script>")
    assert 'crash</span></td><td>0.2</td><td class="text">&lt;script&gt;</td>' in study._repr_html_()
    assert "<tr><td>&lt;b&gt;gain</td><td>0.2</td>" in study.best()._repr_html_()
    assert "<b>" not in study._repr_html_() + study.best()._repr_html_()


def test_importing_loads_no_other_package():
    script = "import sys; from retrim import *; Study; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_measurements_go_in_by_name_and_come_out_in_the_answer_and_the_report(tmp_path):
    study = Study(
        parameters={"offset": {"start": 0.0, "range": (-0.1, 0.1)}},
        measurements={"miss": {"unit": "m", "aim": (-0.01, 0.01), "follows": ["offset"]}},
        seed=1,
    )

    def pick(trial):
        miss = np.float32(trial["offset"] - 0.04)
        return Outcome(abs(miss) < 0.01, measurements={"miss": miss, "light": float("nan"), "grip": None})

    best = study.run(pick, budget=6)
    assert abs(best.parameters["offset"] - 0.04) < 0.01
    assert best.measurements["miss"].start.estimate == pytest.approx(-0.04, abs=0.01)
    assert (study.trials[0].measurements, study.trials[0].note) == ({"miss": -0.04}, "light=NaN")
    with pytest.raises(InputError, match="`miss` must be a finite number"):
        study.tell(1, False, measurements={"miss": float("nan")}, amend=True)
    with pytest.warns(UserWarning, match="`mis`, and not `miss`"):
        told = study.tell(1, False, measurements={"miss": None, "mis": 1}, set={"offset": 0.01}, amend=True)
    assert (told.measurements, told["offset"]) == ({"mis": 1.0}, 0.01)
    report = study.report(tmp_path / "report.html")
    assert "miss by trial" in report.html == (tmp_path / "report.html").read_text()
    assert "<iframe" in report._repr_html_()


@pytest.mark.parametrize("ending", ["SIGHUP", "SIGTERM"])
def test_the_robot_is_stopped_when_python_is_ended_in_mid_trial(tmp_path, ending):
    robot = {
        "command": ["sh", "-c", "touch started; exec sleep 600"],
        "stop": ["touch", "stopped"],
        "time_limit": 1,
        "unattended": True,
    }
    Study(tmp_path, parameters={"gain": {"start": 0.2, "range": (0.0, 1.0)}}, robot=robot)
    # Under `nohup` the child would inherit an ignored SIGHUP.
    script = f"import retrim, signal; signal.signal(signal.{ending}, signal.SIG_DFL); retrim.Study().run()"
    python = subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path)
    for name in ["started", "stopped"]:
        deadline = time.monotonic() + 120
        while not (tmp_path / name).exists():
            assert time.monotonic() < deadline, name
            time.sleep(0.01)
        python.send_signal(getattr(signal, ending))
    assert python.wait() == -getattr(signal, ending)


def test_a_trace_is_read_by_the_trace_options_and_its_warnings_are_raised(tmp_path):
    measurements = {"settling": {"from": 2, "setpoint": 1, "take": "settling_time", "when": "time < 2.5"}}
    study = Study(parameters=GAIN, measurements=measurements, trace={"period": 0.5})
    path = tmp_path / "run.txt"
    path.write_text("1,0\n1,1.25\n1,0.875\nmotor warm\n1,1\n1,1\n1,7\n")
    with pytest.warns(UserWarning, match="from line 4"):
        trial = study.tell(study.ask(), "success", trace=path)
    assert trial.measurements == {"settling": 1.5}
