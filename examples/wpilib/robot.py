"""Stands in for a roboRIO: WPILib's simulated elevator, making a step for each request on NetworkTables."""

import os
import random
import time

import ntcore
from wpilib.simulation import ElevatorSim
from wpimath.controller import PIDController
from wpimath.system.plant import DCMotor

PERIOD = 0.02  # s


def step(goal: float, kp: float, ki: float, kd: float, kg: float) -> list[float]:
    """The heights of three seconds, in metres. The motors get each voltage one period late."""
    elevator = ElevatorSim(DCMotor.NEO(2), 5.0, 12.0, 0.03, 0.0, 1.5, True, 0.0)
    controller, heights, volts = PIDController(kp, ki, kd, PERIOD), [], 0.0
    for _ in range(150):
        heights.append(elevator.getPosition() + random.gauss(0.0, 0.0005))
        elevator.setInputVoltage(max(-12.0, min(12.0, volts)))
        volts = controller.calculate(heights[-1], goal) + kg
        elevator.update(PERIOD)
    return heights


tables = ntcore.NetworkTableInstance.getDefault()
tables.startServer("", "127.0.0.1", 0, int(os.environ.get("NT_PORT", 5810)))
requests = tables.getDoubleArrayTopic("/tuning/request").subscribe([])
responses = tables.getDoubleArrayTopic("/tuning/response").publish()
print("The elevator is ready.", flush=True)
while True:
    for request in requests.readQueue():
        ticket, *values = request.value
        responses.set([ticket, *step(*values)])
        tables.flush()
    time.sleep(PERIOD)
