#!/bin/sh
# One trial. Retrim runs this in the study's folder, and reads the outcome from a line that it prints.
# RETRIM_TRIAL, RETRIM_SEED, RETRIM_SITUATION and RETRIM_PARAMETERS (JSON) say more about the trial.
set -eu

# 1. Start the robot on this trial's tuned copies, not on the originals:
COPIES
# 2. Run the task, and wait until it ends.

# 3. Print one of these, or with what you measured: RETRIM {"outcome": "failure", "miss": 0.02}
# echo "RETRIM success"
# echo "RETRIM failure"
# echo "RETRIM timeout"
# echo "RETRIM crash"

# Until you replace these two lines, Retrim asks you how each trial ended.
echo "$0 is not filled in yet" >&2
exit 1
