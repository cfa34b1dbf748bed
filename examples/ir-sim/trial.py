"""One trial: drive the robot of this trial's copy of world.yaml, and say how it went."""

import os
from pathlib import Path

import irsim

MAX_STEPS = 200


def drive(world: Path, seed: int) -> str:
    """The outcome of one run."""
    simulation = irsim.make(str(world), headless=True, seed=seed, log_level="ERROR")
    for _ in range(MAX_STEPS):
        simulation.step()
        if simulation.robot.collision:
            return "crash"
        if simulation.robot.arrive:
            return "success"
    return "timeout"


if __name__ == "__main__":
    print("RETRIM", drive(Path(os.environ["RETRIM_FILES"], "world.yaml"), int(os.environ["RETRIM_SEED"])))
