#!/bin/sh
# Stands in for a robot: a cart brakes at a set distance from its dock, and must stop within 10 cm of it.
# A real script would start the robot here, and wait for the result.
LC_ALL=C exec awk -v speed="$1" -v braking="$2" -v seed="$RETRIM_SEED" 'BEGIN {
    deceleration = 0.36 + 0.08 * (seed % 1000) / 1000
    gap = braking - speed * speed / (2 * deceleration)
    outcome = gap < -0.1 ? "crash" : gap > 0.1 ? "stopped_short" : "success"
    printf "the cart stopped %.2f m from the dock\n", gap
    printf "RETRIM {\"outcome\": \"%s\", \"duration\": %.1f}\n", outcome, 3 / speed
}'
