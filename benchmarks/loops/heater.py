"""The simulated heater of the Temperature Control Lab, under simple-pid."""

import contextlib
from random import Random

from tclab import TCLabModel

from .base import Gain, LoopTask, NoiselessRandom, SingleLoop, Values, create_simple_pid

PERIOD = 3.0
# In degrees Celsius.
AMBIENT = 21.0


class Heater:
    """The command is the power in percent. The converter's resolution is a third of a degree."""

    def __init__(self, constants: Values, random: Random) -> None:
        with contextlib.redirect_stdout(None):
            self.lab = TCLabModel(synced=False)
        self.lab.P1, self.lab.maxstep, self.lab.tlast = constants["power"] * random.gauss(1, 0.01), 1.0, 0.0
        self.is_quantized = not isinstance(random, NoiselessRandom)

    def read_output(self) -> float:
        # The public `T1` draws its noise from the global generator, which the trial's seed does not set.
        return float(self.lab.quantize(self.lab._T1) if self.is_quantized else self.lab._T1)

    def apply_command(self, command: float) -> None:
        self.lab.Q1(command)
        self.lab.update(self.lab.tlast + PERIOD)


TASKS: dict[str, LoopTask] = {
    "heater": SingleLoop(
        create_plant=Heater,
        create_pid=create_simple_pid,
        period=PERIOD,
        sample_count=200,
        levels=(AMBIENT, 40.0),
        noise=0.043,
        command_limits=(0.0, 100.0),
        constants={"power": (170.0, 255.0), "delay_count": (1.5, 5.5)},
        gains={"p": Gain(0.3, 100, 1.2, 14), "i": Gain(0.001, 2, 0.005, 0.25), "d": Gain(0.5, 500, 3, 3)},
        cost="itae",
        max_overshoot=0.1,
        test_amplitude=30.0,
        # The steady state of the model's two heat balances.
        compute_hold_command=lambda constants, level: (level - AMBIENT) * 7 / 120 * 5720 / constants["power"],
    )
}
