"""One trial of an elevator's gains, over NetworkTables. The robot makes the step, and so owns its limits."""

import json
import os
import sys
import time
from pathlib import Path

import ntcore

GOAL = 1.0  # m
PERIOD = 0.02  # s between the robot's samples

tables = ntcore.NetworkTableInstance.getDefault()
tables.startClient4("retrim")
tables.setServer(sys.argv[1], int(os.environ.get("NT_PORT", 5810)))
requests = tables.getDoubleArrayTopic("/tuning/request").publish()
responses = tables.getDoubleArrayTopic("/tuning/response").subscribe([0.0])

deadline = time.monotonic() + 10
while not tables.isConnected():
    if time.monotonic() > deadline:
        sys.exit(f"There is no NetworkTables server at {sys.argv[1]}.")
    time.sleep(0.01)

# One topic carries all the gains, so that the robot never runs half a setting. The ticket finds the answer.
gains, ticket = json.loads(os.environ["RETRIM_PARAMETERS"]), time.time()
requests.set([ticket, GOAL, gains["kP"], gains["kI"], gains["kD"], gains["kG"]])
tables.flush()
while responses.get()[0] != ticket:
    time.sleep(0.01)

heights = responses.get()[1:]
rows = "".join(f"{index * PERIOD},{height},{GOAL}\n" for index, height in enumerate(heights))
Path(os.environ["RETRIM_TRACE"]).write_text("time,height,goal\n" + rows)
print("RETRIM", "crash" if max(heights) > 1.4 else "success")
