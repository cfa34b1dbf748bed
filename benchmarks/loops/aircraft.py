"""An altitude hold on JSBSim's Cessna 172, under simple-pid."""

import shutil
import tempfile
from functools import cache
from pathlib import Path
from random import Random
from typing import Any
from xml.etree import ElementTree

import jsbsim

from .base import Gain, LoopTask, SingleLoop, Values, create_simple_pid

PERIOD, SUBSTEP_COUNT = 0.1, 2
# In feet.
ALTITUDE = 4000.0
TRIMMED_CONTROLS = ["throttle-cmd-norm", "pitch-trim-cmd-norm", "aileron-cmd-norm", "rudder-cmd-norm"]


@cache
def load_aircraft(airspeed: float) -> tuple[Any, Values]:
    """The aircraft, and the properties that put it in level flight at `airspeed` knots."""
    jsbsim.FGJSBBase().debug_lvl = 0
    aircraft = jsbsim.FGFDMExec(None)
    with tempfile.TemporaryDirectory() as directory:
        source = Path(jsbsim.get_default_root_dir(), "aircraft", "c172x")
        path = shutil.copytree(source, Path(directory, "c172x")) / "c172x.xml"
        definition = ElementTree.parse(path)
        # The stock definition listens on a socket, and writes to sockets and to a file.
        for element in [*definition.findall("input"), *definition.findall("output")]:
            definition.getroot().remove(element)
        # The stock elevator has 3 degrees of backlash, with which every altitude loop has a limit cycle.
        for actuator in definition.findall(".//actuator[@name='fcs/elevator-actuator']"):
            actuator.remove(actuator.findall("hysteresis_width")[0])
        definition.write(path)
        aircraft.set_aircraft_path(directory)
        aircraft.load_model("c172x")
    aircraft["ic/h-sl-ft"], aircraft["ic/vc-kts"] = ALTITUDE, airspeed
    aircraft.run_ic()
    aircraft["propulsion/set-running"] = -1
    aircraft.do_trim(1)
    trim = {f"fcs/{name}": aircraft[f"fcs/{name}"] for name in TRIMMED_CONTROLS}
    trim["ic/alpha-deg"] = aircraft["aero/alpha-deg"]
    aircraft.set_dt(PERIOD / SUBSTEP_COUNT)
    return aircraft, trim | {"ic/gamma-deg": 0.0, "ap/attitude_hold": 1.0}


class Aircraft:
    """The output is the climb in feet. A positive command moves the elevator to raise the nose."""

    def __init__(self, constants: Values, _random: Random) -> None:
        self.aircraft, trim = load_aircraft(constants["airspeed"])
        self.aircraft.reset_to_initial_conditions(2)
        for name, value in trim.items():
            self.aircraft[name] = value
        self.aircraft.run_ic()
        self.aircraft["propulsion/set-running"] = -1
        for name, value in trim.items():
            self.aircraft[name] = value
        self.aircraft.get_propulsion().get_steady_state()

    def read_output(self) -> float:
        return float(self.aircraft["position/h-sl-ft"]) - ALTITUDE

    def apply_command(self, command: float) -> None:
        self.aircraft["fcs/elevator-cmd-norm"] = -command
        for _ in range(SUBSTEP_COUNT):
            self.aircraft.run()


TASKS: dict[str, LoopTask] = {
    "altitude": SingleLoop(
        create_plant=Aircraft,
        create_pid=create_simple_pid,
        period=PERIOD,
        sample_count=250,
        levels=(0.0, 60.0),
        noise=0.1,
        command_limits=(-0.5, 0.5),
        constants={"airspeed": (90.0, 105.0), "delay_count": (0.0, 1.0)},
        gains={
            "p": Gain(2e-4, 0.1, 0.0006, 0.007),
            "i": Gain(1e-5, 0.01, 2e-5, 3e-4),
            "d": Gain(5e-4, 0.1, 0.005, 0.005),
        },
        cost="rms",
        max_overshoot=0.2,
        test_amplitude=0.15,
    )
}
