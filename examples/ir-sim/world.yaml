# A differential-drive robot crosses a hall, between pillars, steered by ir-sim's social force model.
world:
  width: 10
  height: 6
  step_time: 0.1
  collision_mode: stop

robot:
  - kinematics:
      name: diff
      noise: true                     # wheel slip: no two runs are alike
      alpha: [0.1, 0.0, 0.0, 0.1]
    shape: {name: circle, radius: 0.3}
    state: [1.0, 3.0, 0.0]
    goal: [9.0, 3.0, 0.0]
    goal_threshold: 0.3
    vel_max: [1.5, 2.0]
    behavior:
      name: sfm
      vmax: 1.0                       # m/s
      relaxation_time: 0.5            # s
      force_factor_social: 4.0        # how hard it shies from what is near

obstacle:
  - number: 4
    distribution: {name: manual}
    shape: {name: circle, radius: 0.3}
    state: [[3.0, 3.2, 0.0], [5.0, 2.4, 0.0], [5.5, 4.2, 0.0], [7.0, 3.1, 0.0]]
