# A cart that drives up to its charging dock.
docking:
  approach_speed: 0.75    # m/s
  braking_distance: 0.3   # m
  blink_period: 0.5       # s
