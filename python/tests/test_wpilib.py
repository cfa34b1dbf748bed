"""The WPILib example, over real NetworkTables on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "wpilib"


def test_the_elevators_tracking_error_falls(command, monkeypatch):
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    Path("retrim.toml").write_text("seed = 1\n" + Path("retrim.toml").read_text())
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("NT_PORT", str(free.getsockname()[1]))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    with subprocess.Popen([sys.executable, "robot.py"], stdout=subprocess.PIPE) as robot:
        try:
            robot.stdout.readline()
            best = command("run", "--budget", 10)
        finally:
            robot.kill()
    errors = [trial["measurements"]["error"] for trial in command("history")]
    assert min(errors) < 0.7 * errors[0]
    assert best["parameters"]["kP"] > 4
