"""WPILib's simulated mechanisms under WPILib's own controllers."""

import math
from collections import deque
from random import Random
from statistics import fmean
from typing import Any

from wpilib.simulation import ElevatorSim, FlywheelSim, SingleJointedArmSim
from wpimath.controller import ElevatorFeedforward, ProfiledPIDController
from wpimath.system.plant import DCMotor, LinearSystemId
from wpimath.trajectory import TrapezoidProfile

from .base import (
    Gain,
    LoopTask,
    Sensor,
    Signals,
    SingleLoop,
    Values,
    convert_to_columns,
    create_wpilib_pid,
    declare_loop,
)

PERIOD = 0.02
MOTOR = DCMotor.NEO(1)
# The stall torque per volt, in N m / V.
TORQUE_PER_VOLT = MOTOR.Kt / MOTOR.R
ELEVATOR_GEARING, DRUM_RADIUS = 6.0, 0.025
ARM_GEARING, ARM_LENGTH = 40.0, 0.8


class Elevator:
    def __init__(self, constants: Values, random: Random) -> None:
        mass = constants["mass"] * random.gauss(1, 0.01)
        self.simulator = ElevatorSim(MOTOR, ELEVATOR_GEARING, mass, DRUM_RADIUS, -2.0, 4.0, True, 0.3)

    def read_output(self) -> float:
        return float(self.simulator.getPosition())

    def apply_command(self, command: float) -> None:
        self.simulator.setInput(0, command)
        self.simulator.update(PERIOD)


class Arm:
    def __init__(self, constants: Values, random: Random) -> None:
        inertia, self.friction = constants["inertia"] * random.gauss(1, 0.01), constants["friction"]
        self.simulator = SingleJointedArmSim(MOTOR, ARM_GEARING, inertia, ARM_LENGTH, -3.0, 3.0, True, -0.3)

    def read_output(self) -> float:
        return float(self.simulator.getAngle())

    def apply_command(self, command: float) -> None:
        self.simulator.setInput(0, command - self.friction * math.tanh(10 * self.simulator.getVelocity()))
        self.simulator.update(PERIOD)


class Flywheel:
    """Its motor controller reports the mean speed over `window_count` periods."""

    def __init__(self, constants: Values, random: Random) -> None:
        system = LinearSystemId.flywheelSystem(MOTOR, constants["inertia"] * random.gauss(1, 0.01), 1.0)
        self.simulator = FlywheelSim(system, MOTOR)
        self.speeds = deque([0.0], maxlen=round(constants["window_count"]))

    def read_output(self) -> float:
        return fmean(self.speeds)

    def apply_command(self, command: float) -> None:
        self.simulator.setInput(0, command)
        self.simulator.update(PERIOD)
        self.speeds.append(self.simulator.getAngularVelocity())


class ProfiledElevator(LoopTask):
    """Follows a trapezoid profile of 0.9 m with ProfiledPIDController and ElevatorFeedforward."""

    def list_loops(self) -> list[dict[str, Any]]:
        return [declare_loop("main", "setpoint", "feedback", "command", {name: name for name in self.gains})]

    def simulate_trial(self, constants: Values, gains: Values, random: Random, sample_count: int) -> Signals:
        plant, sensor = Elevator(constants, random), Sensor(0.001, constants["delay_count"], random)
        constraints = TrapezoidProfile.Constraints(1.2, 3.0)
        pid = ProfiledPIDController(gains["p"], gains["i"], gains["d"], constraints, PERIOD)
        feedforward = ElevatorFeedforward(0.0, gains["gravity"], gains["velocity"], gains["acceleration"])
        pid.reset(0.3)
        rows, velocity = [], 0.0
        for index in range(sample_count):
            feedback = sensor.measure_value(plant.read_output())
            command = pid.calculate(feedback, 0.3 if index < 10 else 1.2)
            setpoint = pid.getSetpoint()
            command = min(max(command + feedforward.calculate(velocity, setpoint.velocity), -12.0), 12.0)
            velocity = setpoint.velocity
            plant.apply_command(command)
            rows.append((setpoint.position, feedback, command))
        return convert_to_columns(["setpoint", "feedback", "command"], rows)


TASKS: dict[str, LoopTask] = {
    "elevator": SingleLoop(
        create_plant=Elevator,
        create_pid=create_wpilib_pid,
        period=PERIOD,
        sample_count=160,
        levels=(0.3, 0.55),
        noise=0.001,
        command_limits=(-12.0, 12.0),
        fixed_gains={"gravity": 1.8},
        constants={"mass": (8.0, 13.0), "delay_count": (1.5, 4.5)},
        gains={"p": Gain(1, 200, 4, 45), "i": Gain(0.1, 200, 0.5, 3), "d": Gain(0.02, 10, 0.1, 0.1)},
        cost="itae",
        max_overshoot=0.15,
        test_amplitude=2.0,
        compute_hold_command=lambda constants, _: (
            9.8 * constants["mass"] * DRUM_RADIUS / (ELEVATOR_GEARING * TORQUE_PER_VOLT)
        ),
    ),
    "arm": SingleLoop(
        create_plant=Arm,
        create_pid=create_wpilib_pid,
        period=PERIOD,
        sample_count=160,
        levels=(-0.3, 0.4),
        noise=0.002,
        command_limits=(-12.0, 12.0),
        fixed_gains={"gravity": 2.7},
        constants={"inertia": (1.2, 1.7), "friction": (0.1, 0.3), "delay_count": (1.5, 3.5)},
        gains={"p": Gain(0.3, 60, 1.5, 8), "i": Gain(0.05, 60, 0.15, 1), "d": Gain(0.01, 5, 0.1, 0.1)},
        cost="rms",
        max_overshoot=0.15,
        test_amplitude=1.5,
        compute_hold_command=lambda constants, level: (
            1.5 * 9.8 * math.cos(level) * constants["inertia"] / (ARM_LENGTH * ARM_GEARING * TORQUE_PER_VOLT)
        ),
    ),
    "flywheel": SingleLoop(
        create_plant=Flywheel,
        create_pid=create_wpilib_pid,
        period=PERIOD,
        sample_count=200,
        levels=(0.0, 120.0),
        noise=0.5,
        command_limits=(-12.0, 12.0),
        fixed_gains={"feedforward": 0.017},
        constants={"inertia": (0.002, 0.005), "window_count": (3.5, 8.5), "delay_count": (0.5, 2.5)},
        gains={
            "p": Gain(0.001, 1, 0.005, 0.17),
            "i": Gain(0.001, 1, 0.003, 0.02),
            "d": Gain(2e-5, 0.02, 1e-4, 1e-4),
        },
        cost="itae",
        max_overshoot=0.1,
        test_amplitude=2.0,
        compute_hold_command=lambda _, level: level / MOTOR.Kv,
    ),
    "profiled-elevator": ProfiledElevator(
        period=PERIOD,
        sample_count=160,
        constants={"mass": (8.0, 13.0), "delay_count": (0.5, 2.5)},
        gains={
            "p": Gain(1, 400, 4, 130),
            "i": Gain(0.1, 200, 1, 3),
            "d": Gain(0.02, 10, 0.1, 0.1),
            "gravity": Gain(0, 5, 1.2, 1.2, log=False),
            "velocity": Gain(0, 10, 2.5, 2.5, log=False),
            "acceleration": Gain(0, 1, 0.05, 0.05, log=False),
        },
        cost="rms",
        max_overshoot=0.05,
    ),
}
