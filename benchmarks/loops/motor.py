"""The speed loop of gym-electric-motor's DC motor with a fan as its load, under simple-pid."""

from random import Random

import numpy as np
from gym_electric_motor.physical_systems import DcPermanentlyExcitedMotor, PolynomialStaticLoad

from .base import Gain, LoopTask, SingleLoop, Values, create_simple_pid

PERIOD = 0.002
# In ohms, and in V s / rad.
RESISTANCE, FLUX = 0.5, 0.165
# The load's torque is `a + b * speed + c * speed**2`.
LOAD = {"a": 0.05, "b": 0.001, "c": 2e-5}


class Motor:
    """Integrates the library's equations by the semi-implicit Euler method. The command is in volts."""

    def __init__(self, constants: Values, random: Random) -> None:
        parameters = {
            "r_a": RESISTANCE * random.gauss(1, 0.01),
            "l_a": constants["inductance"],
            "psi_e": FLUX,
        }
        self.motor = DcPermanentlyExcitedMotor(motor_parameter=parameters)
        self.load = PolynomialStaticLoad(LOAD | {"j_load": constants["inertia"]})
        self.current, self.speed = np.zeros(1), np.zeros(1)

    def read_output(self) -> float:
        return float(self.speed[0])

    def apply_command(self, command: float) -> None:
        self.current += PERIOD * self.motor.electrical_ode(self.current, [command], self.speed[0])
        self.speed += PERIOD * self.load.mechanical_ode(0.0, self.speed, self.motor.torque(self.current))


def compute_hold_voltage(_constants: Values, speed: float) -> float:
    torque = LOAD["a"] + LOAD["b"] * speed + LOAD["c"] * speed**2
    return FLUX * speed + RESISTANCE * torque / FLUX


TASKS: dict[str, LoopTask] = {
    "dc-motor": SingleLoop(
        create_plant=Motor,
        create_pid=create_simple_pid,
        period=PERIOD,
        sample_count=250,
        levels=(0.0, 80.0),
        noise=0.3,
        command_limits=(-60.0, 60.0),
        constants={"inductance": (0.004, 0.008), "inertia": (0.002, 0.005), "delay_count": (1.5, 3.5)},
        gains={"p": Gain(0.02, 10, 0.1, 0.9), "i": Gain(0.2, 200, 1, 18), "d": Gain(1e-4, 0.1, 5e-4, 5e-4)},
        cost="itae",
        max_overshoot=0.1,
        test_amplitude=10.0,
        compute_hold_command=compute_hold_voltage,
    )
}
