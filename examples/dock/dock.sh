#!/bin/sh
# Stands in for a robot on a slippery new floor. It reads the trial's copy of cart.yaml, brakes, and must stop
# within 5 cm of the dock. A real script would start the robot on that file here, and wait for the result.
LC_ALL=C exec awk -v seed="$RETRIM_SEED" '
/approach_speed:/ { speed = $2 }
/braking_distance:/ { braking = $2 }
END {
    deceleration = 0.58 + 0.04 * (seed % 1000) / 1000
    gap = braking - speed * speed / (2 * deceleration)
    outcome = gap < -0.05 ? "crash" : gap > 0.05 ? "failure" : "success"
    printf "RETRIM %s gap=%.3f\n", outcome, gap
}' "$RETRIM_FILES/cart.yaml"
