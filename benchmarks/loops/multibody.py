"""Mechanisms in MuJoCo under simple-pid."""

import math
from collections.abc import Callable
from functools import cache, partial
from random import Random
from typing import Any

import mujoco

from .base import (
    Gain,
    LoopTask,
    Sensor,
    Signals,
    SingleLoop,
    Values,
    convert_to_columns,
    create_simple_pid,
    declare_loop,
)

# Each template has the constants of its task as fields. Its first sensor is the plant's output.
BALL_BEAM = """<worldbody><body><joint name="beam" axis="0 1 0" armature="0.05"/>
<geom type="box" size="0.5 0.02 0.01" mass="0.3"/>
<body><joint name="ball" type="slide" axis="1 0 0" armature="0.02" damping="{damping}" range="-2 2"/>
<geom size="0.02" mass="0.05"/></body></body></worldbody>
<actuator><position joint="beam" kp="{stiffness}" dampratio="0.8"/></actuator>
<sensor><jointpos joint="ball"/></sensor>"""

ELASTIC_JOINT = """<worldbody><body><joint name="motor" damping="0.3" frictionloss="{friction}"/>
<inertial pos="0 0 0" mass="1" diaginertia="0.05 0.05 0.05"/>
<body><joint stiffness="{stiffness}" damping="0.08"/>
<geom type="capsule" fromto="0 0 0 0.4 0 0" size="0.02" mass="{mass}"/></body></body></worldbody>
<actuator><general joint="motor" dyntype="filterexact" dynprm="0.01"/></actuator>
<sensor><jointpos joint="motor"/></sensor>"""

INVERTED_PENDULUM = """<worldbody><body><joint name="pivot" axis="0 1 0" damping="0.02"/>
<geom type="capsule" fromto="0 0 0 0 0 {length}" size="0.02" mass="{mass}"/></body></worldbody>
<actuator><general joint="pivot" dyntype="filterexact" dynprm="{lag}"/></actuator>
<sensor><jointpos joint="pivot"/></sensor>"""

# The water's drag is quadratic. `buoyancy` is a share of the weight.
SUBMERSIBLE = """<option density="1000" viscosity="0.5"/>
<worldbody><body gravcomp="{buoyancy}"><joint name="heave" type="slide" axis="0 0 1"/>
<geom type="box" size="0.2 0.15 0.1" mass="{mass}"/></body></worldbody>
<actuator><general joint="heave" dyntype="filterexact" dynprm="{lag}"/></actuator>
<sensor><jointpos joint="heave"/></sensor>"""

# The trolley has a velocity servo. The hook and the load below it swing in two lightly damped modes.
CRANE = """<worldbody><body><joint name="trolley" type="slide" axis="1 0 0"/><geom size="0.1" mass="5"/>
<body><joint axis="0 1 0" damping="{damping}"/><geom pos="0 0 -{length}" size="0.05" mass="1"/>
<body pos="0 0 -{length}"><joint axis="0 1 0" damping="0.1"/>
<geom pos="0 0 -0.5" size="0.05" mass="{mass}"/></body><site name="hook" pos="0 0 -{length}"/>
</body></body></worldbody>
<actuator><velocity joint="trolley" kv="60"/></actuator>
<sensor><framepos objtype="site" objname="hook"/></sensor>"""

# The angle is 0 when the arm hangs, so gravity's stiffness changes sign at the horizontal.
PROPELLER_ARM = """<worldbody><body><joint name="pivot" axis="0 1 0" damping="{damping}"/>
<geom type="capsule" fromto="0 0 0 0 0 -0.5" size="0.01" mass="{mass}"/></body></worldbody>
<actuator><general joint="pivot" dyntype="filterexact" dynprm="{lag}"/></actuator>
<sensor><jointpos joint="pivot"/></sensor>"""

LINEAR_STAGE = """<worldbody><body>
<joint name="stage" type="slide" axis="1 0 0" damping="8" frictionloss="{friction}"/>
<geom size="0.1" mass="{mass}"/></body></worldbody>
<actuator><general joint="stage" dyntype="filterexact" dynprm="{lag}"/></actuator>
<sensor><jointpos joint="stage"/><jointvel joint="stage"/></sensor>"""

# The centre of mass is off the pivot, so gravity disturbs the axes as they turn.
QUADROTOR = """<worldbody><body><joint type="ball" damping="0.002"/><site name="imu"/>
<inertial pos="{offset} {offset} 0" mass="1" diaginertia="{roll_inertia} {pitch_inertia} 0.018"/>
</body></worldbody><actuator>
<general site="imu" gear="0 0 0 1 0 0" dyntype="filterexact" dynprm="{lag}"/>
<general site="imu" gear="0 0 0 0 1 0" dyntype="filterexact" dynprm="{lag}"/>
<general site="imu" gear="0 0 0 0 0 0.3" dyntype="filterexact" dynprm="{lag}"/>
</actuator><sensor><gyro site="imu"/></sensor>"""


@cache
def load_model(body: str, timestep: float) -> tuple[Any, Any]:
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><compiler angle="radian"/><option timestep="{timestep}" integrator="implicitfast">'
        f'<flag contact="disable"/></option>{body}</mujoco>'
    )
    return model, mujoco.MjData(model)


class Mechanism:
    """`convert_command` gives the actuator's input, whose scale varies by 1% from trial to trial."""

    def __init__(
        self,
        template: str,
        period: float,
        constants: Values,
        random: Random,
        convert_command: Callable[[float], float] = float,
    ) -> None:
        self.model, self.data = load_model(template.format(**constants), period / 2)
        mujoco.mj_resetData(self.model, self.data)
        self.outputs, self.inputs = self.data.sensordata, self.data.ctrl
        self.convert_command, self.scale = convert_command, random.gauss(1, 0.01)

    def read_output(self) -> float:
        return float(self.outputs[0])

    def apply_command(self, *commands: float) -> None:
        for index, command in enumerate(commands):
            self.inputs[index] = self.scale * self.convert_command(command)
        mujoco.mj_step(self.model, self.data, 2)


def define_loop(
    template: str, period: float, convert_command: Callable[[float], float] = float, **fields: Any
) -> SingleLoop:
    create_plant = partial(Mechanism, template, period, convert_command=convert_command)
    return SingleLoop(create_plant=create_plant, create_pid=create_simple_pid, period=period, **fields)


def name_gains(prefix: str) -> dict[str, str]:
    return {role: f"{prefix}_{role}" for role in "pid"}


def select_gains(gains: Values, prefix: str) -> Values:
    return {role: gains[name] for role, name in name_gains(prefix).items()}


class Cascade(LoopTask):
    """A linear stage whose position loop commands its speed loop."""

    def list_loops(self) -> list[dict[str, Any]]:
        return [
            declare_loop("position", "target", "position", "speed_target", name_gains("position")),
            declare_loop("speed", "speed_target", "speed", "force", name_gains("speed")),
        ]

    def simulate_trial(self, constants: Values, gains: Values, random: Random, sample_count: int) -> Signals:
        plant, rows = Mechanism(LINEAR_STAGE, self.period, constants, random), []
        encoder, tachometer = (Sensor(noise, constants["delay_count"], random) for noise in [1e-4, 2e-3])
        outer = create_simple_pid(select_gains(gains, "position"), self.period, (-1.0, 1.0))
        inner = create_simple_pid(select_gains(gains, "speed"), self.period, (-80.0, 80.0))
        for index in range(sample_count):
            target = 0.0 if index < 10 else 0.05
            position = encoder.measure_value(float(plant.outputs[0]))
            speed = tachometer.measure_value(float(plant.outputs[1]))
            speed_target = outer(target, position)
            force = inner(speed_target, speed)
            plant.apply_command(force)
            rows.append((target, position, speed_target, speed, force))
        return convert_to_columns(["target", "position", "speed_target", "speed", "force"], rows)


class ThreeAxes(LoopTask):
    """A quadrotor on a ball joint. The three rate setpoints step in turn."""

    AXES = ("roll", "pitch", "yaw")

    def list_loops(self) -> list[dict[str, Any]]:
        return [
            declare_loop(axis, f"{axis}_target", f"{axis}_rate", f"{axis}_torque", name_gains(axis))
            for axis in self.AXES
        ]

    def simulate_trial(self, constants: Values, gains: Values, random: Random, sample_count: int) -> Signals:
        plant, rows = Mechanism(QUADROTOR, self.period, constants, random), []
        gyros = [Sensor(0.01, constants["delay_count"], random) for _ in self.AXES]
        pids = [create_simple_pid(select_gains(gains, axis), self.period, (-1.0, 1.0)) for axis in self.AXES]
        for index in range(sample_count):
            targets = [0.0 if index < onset else 1.5 for onset in [10, 35, 60]]
            rates = [*map(Sensor.measure_value, gyros, plant.outputs.tolist())]
            torques = [pid(target, rate) for pid, target, rate in zip(pids, targets, rates, strict=True)]
            plant.apply_command(*torques)
            rows.append(targets + rates + torques)
        names = [f"{axis}_{signal}" for signal in ["target", "rate", "torque"] for axis in self.AXES]
        return convert_to_columns(names, rows)


TASKS: dict[str, LoopTask] = {
    "ball-beam": define_loop(
        BALL_BEAM,
        period=0.03,
        sample_count=250,
        levels=(0.0, 0.15),
        noise=0.0005,
        command_limits=(-0.25, 0.25),
        constants={"stiffness": (10.0, 25.0), "damping": (0.01, 0.03), "delay_count": (0.5, 2.5)},
        gains={
            "p": Gain(0.02, 10, 0.07, 0.8),
            "i": Gain(0.001, 5, 0.002, 0.03),
            "d": Gain(0.03, 5, 0.3, 0.25),
        },
        cost="rms",
        max_overshoot=0.15,
        test_amplitude=0.03,
    ),
    "elastic-joint": define_loop(
        ELASTIC_JOINT,
        period=0.01,
        sample_count=250,
        levels=(0.0, 0.4),
        noise=0.001,
        command_limits=(-8.0, 8.0),
        constants={
            "stiffness": (20, 50),
            "mass": (0.6, 1.2),
            "friction": (0.03, 0.1),
            "delay_count": (0.5, 2.5),
        },
        gains={"p": Gain(0.2, 100, 0.7, 10), "i": Gain(0.05, 100, 0.2, 1), "d": Gain(0.02, 10, 0.3, 0.2)},
        cost="itae",
        max_overshoot=0.15,
        test_amplitude=0.6,
    ),
    "inverted-pendulum": define_loop(
        INVERTED_PENDULUM,
        period=0.005,
        sample_count=360,
        levels=(0.0, 0.15),
        noise=0.0005,
        command_limits=(-6.0, 6.0),
        constants={
            "length": (0.6, 0.8),
            "mass": (0.8, 1.0),
            "lag": (0.005, 0.012),
            "delay_count": (0.5, 1.5),
        },
        gains={"p": Gain(3, 200, 20, 25), "i": Gain(0.2, 300, 1, 3), "d": Gain(0.2, 20, 6, 1.1)},
        cost="rms",
        max_overshoot=0.4,
        test_amplitude=1.0,
        compute_hold_command=lambda constants, level: (
            -9.81 * constants["mass"] * constants["length"] / 2 * math.sin(level)
        ),
    ),
    "submersible": define_loop(
        SUBMERSIBLE,
        period=0.05,
        sample_count=250,
        levels=(0.0, -0.5),
        noise=0.003,
        command_limits=(-60.0, 60.0),
        constants={
            "mass": (15, 25),
            "buoyancy": (1.005, 1.015),
            "lag": (0.1, 0.25),
            "delay_count": (1.5, 3.5),
        },
        gains={"p": Gain(1, 500, 6, 60), "i": Gain(0.05, 100, 0.2, 2), "d": Gain(2, 500, 20, 22)},
        cost="itae",
        max_overshoot=0.15,
        test_amplitude=10.0,
        compute_hold_command=lambda constants, _: -9.81 * constants["mass"] * (constants["buoyancy"] - 1),
    ),
    "crane": define_loop(
        CRANE,
        period=0.04,
        sample_count=300,
        levels=(0.0, 0.5),
        noise=0.002,
        command_limits=(-1.0, 1.0),
        constants={
            "length": (0.6, 1.0),
            "mass": (1.0, 2.0),
            "damping": (1.0, 2.0),
            "delay_count": (0.5, 2.5),
        },
        gains={
            "p": Gain(0.03, 10, 0.15, 0.85),
            "i": Gain(0.001, 2, 0.005, 0.03),
            "d": Gain(0.003, 3, 0.02, 0.02),
        },
        cost="itae",
        max_overshoot=0.15,
        test_amplitude=0.2,
    ),
    "propeller-arm": define_loop(
        PROPELLER_ARM,
        period=0.02,
        # The thrust is quadratic in the throttle.
        convert_command=lambda throttle: 2.5 * throttle**2,
        sample_count=400,
        levels=(0.0, 0.6, 1.3, 2.0),
        noise=0.003,
        command_limits=(0.0, 1.0),
        constants={
            "mass": (0.25, 0.35),
            "damping": (0.08, 0.14),
            "lag": (0.03, 0.06),
            "delay_count": (0.5, 1.5),
        },
        gains={
            "p": Gain(0.02, 5, 0.15, 0.5),
            "i": Gain(0.02, 10, 0.09, 0.6),
            "d": Gain(0.005, 1, 0.05, 0.04),
        },
        cost="rms",
        max_overshoot=0.4,
        test_amplitude=0.3,
    ),
    "cascade": Cascade(
        period=0.005,
        sample_count=240,
        constants={
            "mass": (3.0, 6.0),
            "friction": (0.5, 2.0),
            "lag": (0.004, 0.01),
            "delay_count": (0.5, 2.5),
        },
        gains={
            "position_p": Gain(0.5, 100, 2, 25),
            "position_i": Gain(0.05, 100, 0.3, 1),
            "position_d": Gain(0.003, 3, 0.02, 0.02),
            "speed_p": Gain(5, 1000, 30, 45),
            "speed_i": Gain(5, 5000, 30, 100),
            "speed_d": Gain(0.01, 5, 0.05, 0.05),
        },
        cost="itae",
        max_overshoot=0.1,
    ),
    "three-axes": ThreeAxes(
        period=0.005,
        sample_count=200,
        constants={
            "roll_inertia": (0.009, 0.012),
            "pitch_inertia": (0.012, 0.018),
            "offset": (0.001, 0.002),
            "lag": (0.02, 0.04),
            "delay_count": (0.5, 2.5),
        },
        gains={
            f"{axis}_{role}": Gain(*(scale * value for value in values))
            for axis, scale in zip(ThreeAxes.AXES, [1, 1, 3], strict=True)
            for role, values in {
                "p": (0.01, 3, 0.05, 0.45),
                "i": (0.005, 5, 0.03, 0.2),
                "d": (1e-4, 0.05, 5e-4, 5e-4),
            }.items()
        },
        cost="rms",
        max_overshoot=0.2,
    ),
}
