cart:
  ros__parameters:
    kp: 120.0
    kd: 90.0
    wheel_radius: 0.1  # m, when the tyres were new
