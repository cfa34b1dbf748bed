import json
import math
import re
import runpy
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_manuals_code_runs_and_tunes_its_robot():
    text, names = (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, names)
    before, after = (names["robot"].tally(values).success_rate for values in [{}, names["best"].parameters])
    assert after > before + 0.2


def test_the_tree_manuals_code_runs_and_tunes_its_tree():
    text, names = (ROOT / "docs" / "trees.md").read_text(encoding="utf-8"), {}
    Path("dock.xml").write_text(re.findall(r"```xml\n(.*?)```", text, re.DOTALL)[0])
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, names)
    start, tuned = (
        [names["dock"](values, seed) for seed in range(100)] for values in ({}, names["best"].parameters)
    )
    assert tuned.count("success") > start.count("success") + 30
    assert names["mission"].trials[0].behaviors == {"door_clear": "failure", "mission": "failure"}
    assert names["fetch"](names["mission"].best().parameters)


def test_the_lander_example_beats_the_stock_gains():
    proof = runpy.run_path(str(ROOT / "examples" / "lander.py"))["proof"]
    assert proof.successes > proof.against.successes


def test_the_readmes_code_runs_and_tunes_its_robot():
    names = {}
    exec(
        re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[0],
        names,
    )
    assert names["study"].best().parameters["top_speed"] < 0.45


def flight_log(error, start_time):
    """A ULog in which the roll rate swings about its setpoint by this much, as a root mean square."""

    def record(letter, body):
        return struct.pack("<HB", len(body), ord(letter)) + body

    topics = {
        b"vehicle_angular_velocity": b"float[3] xyz;",
        b"vehicle_rates_setpoint": b"float roll;",
        b"vehicle_torque_setpoint": b"float[3] xyz;",
        b"vehicle_land_detected": b"bool landed;",
    }
    log = b"ULog\x01\x12\x35\x01" + bytes(8)
    log += b"".join(record("F", name + b":uint64_t timestamp;" + fields) for name, fields in topics.items())
    log += b"".join(record("A", struct.pack("<BH", 0, index) + name) for index, name in enumerate(topics))
    for tick in range(400):
        wanted, time = math.sin(tick // 4 / 10), start_time + 4000 * tick
        if tick % 4 == 0:
            log += record("D", struct.pack("<HQf", 1, time, wanted))
            log += record("D", struct.pack("<HQ3f", 2, time, -error, 0, 0))
            log += record("D", struct.pack("<HQ?", 3, time, False))
        log += record("D", struct.pack("<HQ3f", 0, time, wanted + error * (-1) ** tick, 0, 0))
    return log


def test_the_drone_guide_tunes_a_gain_from_flight_logs():
    text = (ROOT / "docs" / "drone.md").read_text(encoding="utf-8")
    for block, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", text, re.DOTALL):
        Path(name).write_text(block)
    tell = re.findall(r"retrim (tell 1 .*)", text)[0]

    def retrim(line):
        return subprocess.check_output([sys.executable, "-m", "retrim", *line.split()], text=True)

    def error(folder):
        gain = float(re.findall(r"MC_ROLLRATE_P\t(\S+)", (folder / "quad.params").read_text())[0])
        return 0.1 + 60 * (gain - 0.21) ** 2

    errors = []
    for trial in range(1, 9):
        retrim("ask")
        errors.append(error(Path(f"retrim.retrim/trial-{trial:04}/files")))
        Path("log_001.ulg").write_bytes(flight_log(errors[-1], 1_000_000 * trial))
        retrim(tell.replace("tell 1", f"tell {trial}"))
    told = [trial["measurements"]["roll_error"] for trial in json.loads(retrim("history --json"))]
    assert all(math.isclose(*pair, rel_tol=1e-3) for pair in zip(told, errors, strict=True))
    retrim("apply --out tuned")
    assert error(Path("tuned")) < 0.5 * errors[0]
