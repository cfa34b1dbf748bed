#!/bin/bash
# Restarts Nav2 on the robot with a trial's tuned files, for values that a running Nav2 ignores.
# It fails unless the old Nav2 is gone and the new one is active.
set -euo pipefail
tar -C "$RETRIM_FILES" -cf - . | ssh robot 'mkdir -p retrim-nav2 && tar -C retrim-nav2 -xf -'
ssh robot bash -s <<'ON_ROBOT'
source /opt/ros/jazzy/setup.bash || exit 1
folder=$PWD/retrim-nav2
launch=(ros2 launch nav2_bringup navigation_launch.py "params_file:=$folder/nav2_params.yaml")

# Every process of the launch inherits this mark, whatever your launch file starts.
mark=RETRIM_NAV2=$folder
marked() { grep -lsxzF "$mark" /proc/[0-9]*/environ | cut -d/ -f3; }

for signal in TERM KILL; do
    marked | xargs -r kill -s $signal 2>/dev/null
    for _ in {1..50}; do [[ $(marked) ]] && sleep 0.2; done
done
[[ $(marked) ]] && { echo "The old Nav2 is still running." >&2; exit 1; }

: >"$folder/nav2.log"
env "$mark" setsid "${launch[@]}" </dev/null >>"$folder/nav2.log" 2>&1 &
launched=$!
SECONDS=0
until grep -q 'Managed nodes are active' "$folder/nav2.log"; do
    if ((SECONDS > 60)) || ! kill -0 $launched 2>/dev/null; then
        echo "Nav2 did not start: see $folder/nav2.log on the robot." >&2
        exit 1
    fi
    sleep 0.2
done
ON_ROBOT
