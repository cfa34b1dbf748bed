"""Loops, from Python."""

import math

import pytest

import retrim


def write_step_response(path, kp):
    """Simulates a delayed integrator under P control, and returns its RMS error."""
    levels = [0.0] * 6
    while len(levels) < 200:
        levels.append(levels[-1] + 0.01 * kp * (1 - levels[-6]))
    path.write_text("time_s,target,level\n" + "".join(f"{i / 100},1,{y}\n" for i, y in enumerate(levels)))
    return math.sqrt(sum((1 - level) ** 2 for level in levels) / len(levels))


def test_two_traces_predict_an_untried_gain(tmp_path):
    study = retrim.Study(
        parameters={"kp": {"start": 2.0, "range": [0.5, 50.0], "scale": "log"}},
        loops={"level": {"setpoint": "target", "feedback": "level", "gains": {"p": "kp"}}},
        seed=1,
    )
    trace = tmp_path / "trace.csv"
    for _ in range(2):
        trial = study.ask()
        write_step_response(trace, trial["kp"])
        study.tell(trial, "success", trace=trace)
    [prediction] = study.predict_measurements([{"kp": 5.0}])
    error = prediction["level_error"]
    assert error.low < error["estimate"] == pytest.approx(write_step_response(trace, 5.0), rel=0.03)
    assert study.best().loops[0]["state"] == {"kind": "identified"}
    with pytest.raises(retrim.InputError, match="kq"):
        study.predict_measurements([{"kq": 5.0}])
