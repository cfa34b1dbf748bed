@echo off
rem One trial. Retrim runs this in the study's folder, and reads the outcome from a line that it prints.
rem RETRIM_TRIAL, RETRIM_SEED, RETRIM_SITUATION and RETRIM_PARAMETERS (JSON) say more about the trial.

rem 1. Start the robot on this trial's tuned copies, not on the originals:
COPIES
rem 2. Run the task, and wait until it ends.

rem 3. Print one of these, or with what you measured: RETRIM {"outcome": "failure", "miss": 0.02}
rem echo RETRIM success
rem echo RETRIM failure
rem echo RETRIM timeout
rem echo RETRIM crash

rem Until you replace these two lines, Retrim asks you how each trial ended.
echo %~nx0 is not filled in yet 1>&2
exit /b 1
