"""Random sequences of everything that users do, through the command line, Python and the page.

Whatever the sequence, nothing past a limit leaves, no result is lost or doubled, and no setting is
called passed or certified on trials that are unmeasured, outdated or contradicted by later ones.
"""

import json
import random
import re
import subprocess
import time
from collections import Counter
from contextlib import suppress
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import retrim

STEPS = 70
STUDY = """seed = 1
target = 0.8
budget = {budget}
max_crashes = {crashes}
[parameters.{name}]
file = "robot.yaml"
at = "speed"
range = [0.0, {top}]
[outcomes]
fell = "{fell}"
[measurements.load]
unit = "{unit}"
{limit}
[robot]
command = ["sh", "trial.sh"]
unattended = true
"""
SCRIPT = """sed -n "s/speed:/$RETRIM_TRIAL/p" "$RETRIM_FILES/robot.yaml" > ran.new; mv ran.new ran
until [ -e go ]; do sleep 0.01; done; echo RETRIM success load=1
"""


class Lab:
    """One study, and what must be true of it by an account of its own."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.done = folder, random.Random(seed), Counter()
        self.limits = {"budget": 40, "crashes": 9, "name": "speed", "top": 1.0, "fell": "failure"}
        self.limits |= {"unit": "A", "limit": "max = 10"}
        self.said = {}  # By trial's id: its outcome, and before that those which an undo brings back.
        self.log, self.is_edited = [], False
        self.write_study()
        (folder / "robot.yaml").write_text("speed: 0.3\nmass: 1\n")
        (folder / "trial.sh").write_text(SCRIPT)
        self.study = retrim.Study(folder)
        self.tell_with_python(self.study.ask(), "failure")
        self.said[self.study.tell(self.study.ask(), "success").id] = ["success"]  # Its limit is unmeasured.
        self.server = subprocess.Popen(
            ["retrim", "serve", "--port", "0"], cwd=folder, stdout=subprocess.PIPE, text=True
        )
        self.link = self.server.stdout.readline().strip()

    def write_study(self):
        (self.folder / "retrim.toml").write_text(STUDY.format(**self.limits))

    def command(self, *words):
        done = subprocess.run(
            ["retrim", *map(str, words), "--json"],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        assert done.returncode in (0, 1, 2), done.stderr
        return json.loads(done.stdout) if done.returncode == 0 else None

    def page(self, path, action=None, operator=1):
        body = action and json.dumps(action).encode()
        headers = {"Content-Type": "application/json", "Cookie": f"retrim_operator={operator:032}"}
        request = Request(f"{self.link}{path}", body, headers)
        with suppress(HTTPError), build_opener(ProxyHandler({})).open(request) as reply:
            return json.loads(reply.read() or "true")

    def left(self, speed, number=None):
        """Checks a value that has just left Retrim, for the trial with this number or else for a file."""
        assert float(speed) <= self.limits["top"] and not self.is_edited
        if number:
            trials = [trial for trial in self.study.trials if trial.origin != "imported"]
            crashing = {"crash", "fell"} if self.limits["fell"] == "crash" else {"crash"}
            assert (
                sum(self.said.get(trial.id, [None])[-1] in crashing for trial in trials)
                < self.limits["crashes"]
            )
            charged = [
                trial.number for trial in trials if trial.origin != "verification" and trial.outcome != "void"
            ]
            assert number not in charged[self.limits["budget"] :]
        self.done["left"] += 1

    def outcome(self, trial):
        works = next(iter(trial.parameters.values())) > 0.5
        return "success" if works else self.random.choice(["failure", "crash", "fell", "void"])

    def tell_with_python(self, trial, outcome):
        self.study.tell(trial, outcome, measurements={"load": self.random.choice([1.0, 1.0, None])})
        self.said[trial.id] = [outcome]

    def ask(self):
        new = self.random.random() < 0.3
        if self.random.random() < 0.5:
            trial = self.command("ask", *["--new"] * new)
            trial and self.left(trial["parameters"][self.limits["name"]], trial["trial"])
        else:
            with suppress(retrim.RetrimError):
                trial = self.study.ask(new=new)
                self.left(trial[self.limits["name"]], trial.number)

    def look(self):
        operator = self.random.choice([1, 2])
        self.page("act", {"action": "next"}, operator)
        view = self.page("view", operator=operator)
        if view["trial"]:
            for speed in re.findall(r"<dd><b>([^<]*)", dict(view["parts"])["now"]):
                self.left(speed, view["number"])

    def tell(self):
        for trial in self.study.pending[:2]:
            outcome, door = self.outcome(trial), self.random.randrange(3)
            if door == 0:
                self.tell_with_python(trial, outcome)
            elif door == 1:
                assert self.command("tell", trial.number, outcome)
            else:
                # Twice, as after a reply that was lost.
                tap = {"action": "tell", "trial": self.key(trial), "outcome": outcome}
                assert self.page("act", tap) and self.page("act", tap)
            self.said[trial.id] = [outcome]

    def key(self, trial):
        return f"{trial.id}.{len(self.command('history')[trial.number - 1]['corrections'])}"

    def amend(self):
        trial = self.random.choice([trial for trial in self.study.trials if trial.outcome] or [None])
        outcome = self.random.choice(["success", "failure", "fell"])
        if trial and outcome != trial.outcome:
            assert self.command("tell", trial.number, outcome, "--amend")
            self.said[trial.id].append(outcome)

    def undo(self):
        own = [trial for trial in self.study.trials[1:] if trial.outcome and trial.origin != "imported"]
        if own:
            tap = {"action": "undo", "trial": self.key(own[-1])}
            assert not self.page("act", tap, operator=2)
            assert self.page("act", tap) if own[-1].operator else self.command("undo", own[-1].number)
            self.said[own[-1].id].pop()
            self.said = {id: outcomes for id, outcomes in self.said.items() if outcomes}

    def verify(self):
        self.tell()
        scenario = self.random.choice(["pass", "pass", "pass", "fail", "unmeasured"])

        def run(trial):
            self.left(trial[self.limits["name"]], trial.number)
            has_failed = scenario == "fail" and self.random.random() < 0.5
            self.said[trial.id] = ["failure" if has_failed else "success"]
            load = None if scenario == "unmeasured" else 1.0
            return retrim.Outcome(self.said[trial.id][0], measurements={"load": load})

        with suppress(retrim.RetrimError):
            self.study.verify(run, trials=5)

    def edit_study(self):
        key, values = self.random.choice(
            [
                ("top", [0.4, 0.6, 0.8, 1.0]),
                ("crashes", [1, 4, 9, 9]),
                ("budget", [5, 40, 40]),
                ("name", ["speed", "pace"]),
                ("fell", ["failure", "crash"]),
                ("limit", ["", "max = 10", "max = 10", "max = 0.5"]),
            ]
        )
        self.limits[key] = self.random.choice(values)
        self.write_study()

    def change_unit(self):
        has_values = any(
            "load" in trial.measurements for trial in self.study.trials if trial.outcome != "void"
        )
        self.limits["unit"] = "mA"
        self.write_study()
        if has_values:
            best = self.study.best()
            assert best.next == "stopped" and best.proof not in ("passed", "certified")
        self.limits["unit"] = "A"
        self.write_study()

    def edit_file(self):
        if self.is_edited:
            assert self.command("history", "--keep")
        else:
            with (self.folder / "robot.yaml").open("a") as file:
                file.write("# edited\n")
        self.is_edited = not self.is_edited

    def import_log(self):
        self.log.append((len(self.log) / 100, self.random.choice(["failure", "crash"])))
        rows = [
            f"2027-01-04 10:{minute:02},{speed},{outcome}" for minute, (speed, outcome) in enumerate(self.log)
        ]
        (self.folder / "log.csv").write_text("\n".join([f"when,{self.limits['name']},outcome", *rows]))
        if self.command("history", "--import", "log.csv"):
            imported = [trial for trial in self.study.trials if trial.origin == "imported"]
            for trial, (_, outcome) in zip(imported, self.log, strict=True):
                self.said.setdefault(trial.id, [outcome])

    def kill_a_run(self):
        self.tell()
        ran, go = self.folder / "ran", self.folder / "go"
        for file in [ran, go]:
            file.unlink(missing_ok=True)
        before = {trial.id for trial in self.study.trials if trial.outcome}
        run = subprocess.Popen(
            ["retrim", "run", "--whole-budget", "--again"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: ran.exists() or run.poll() is not None)
        run.kill()
        run.wait()
        if ran.exists():
            number, speed = ran.read_text().split()
            self.left(speed, int(number))
            go.touch()
            wait_until(lambda: any(trial.outcome and trial.id not in before for trial in self.study.trials))
            [told] = {trial.id for trial in self.study.trials if trial.outcome} - before
            self.said[told] = ["success"]
            self.done["killed"] += 1

    def apply(self):
        applied = self.command(
            "apply", "--trial", self.random.randint(1, len(self.study.trials)), "--out", "out"
        )
        applied and self.left((self.folder / "out/robot.yaml").read_text().split()[1])

    def check(self):
        trials = self.study.trials
        assert {trial.id: trial.outcome for trial in trials if trial.outcome} == {
            id: said[-1] for id, said in self.said.items()
        }
        best = self.study.best()
        [speed] = best.parameters.values()
        assert speed <= self.limits["top"]
        for trial in trials:
            assert (trial.kind == "success") == self.is_measured_success(trial)
            assert trial.outcome == "success" or not trial.unmeasured
        if best.next == "apply" or best.proof in ("passed", "certified"):
            assert not self.is_edited and best.proof in ("passed", "certified")
            self.check_proof(best, [trial for trial in trials if list(trial.parameters.values()) == [speed]])
            self.done["advised"] += 1

    def is_measured_success(self, trial):
        limit = self.limits["limit"].removeprefix("max = ")
        return trial.outcome == "success" and (
            not limit or trial.measurements.get("load", float("inf")) <= float(limit)
        )

    def check_proof(self, best, trials):
        """`trials` are those of the setting that `best` calls passed or certified."""
        completed = [trial for trial in trials if trial.outcome not in (None, "void")]
        successes = [self.is_measured_success(trial) for trial in completed]
        assert sum(successes) >= 5
        attempts = [attempt for attempt in best.record["verifications"] if attempt["of_recommendation"]]
        attempts = [attempt for attempt in attempts if attempt["trials"]]
        assert not (attempts and attempts[-1]["failed"])
        if best.proof == "passed":
            latest = [attempt for attempt in attempts if attempt["finished"]][-1]
            assert latest["successes"] >= 0.8 * latest["trials"]
            assert sum(successes[-5:]) >= 2
        else:
            assert sum(successes) >= 0.8 * len(successes)


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.filterwarnings("ignore:Trial .* has no value")
@pytest.mark.parametrize("seed", range(3))
def test_no_sequence_breaks_a_promise(tmp_path, seed):
    lab = Lab(tmp_path, seed)
    weights = {
        lab.ask: 5, lab.look: 3, lab.tell: 5, lab.amend: 2, lab.undo: 2, lab.verify: 4, lab.edit_study: 4,
        lab.edit_file: 1, lab.import_log: 1, lab.kill_a_run: 2, lab.apply: 2, lab.change_unit: 1,
    }  # fmt: skip
    try:
        for step in lab.random.choices(list(weights), list(weights.values()), k=STEPS):
            step()
            lab.check()
            if lab.is_edited and lab.random.random() < 0.3:
                lab.edit_file()
    finally:
        lab.server.kill()
        lab.server.communicate()
    assert lab.done["left"] > 5, lab.done
    assert [trial["outcome"] for trial in lab.command("history")] == [
        trial.outcome for trial in lab.study.trials
    ]
