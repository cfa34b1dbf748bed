"""A simulated cart, as a ROS 2 node, that should drive one metre and stop at its dock.

It was tuned empty and on new tyres. It now carries a load on worn ones, and halts short of the dock.
It uses only standard message types, so there is nothing to build.
"""

import random
import time
from collections import deque
from contextlib import suppress

import rclpy
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from std_msgs.msg import Bool, Float64
from std_srvs.srv import Trigger

MASS = 24.0  # kg
TRUE_WHEEL_RADIUS = 0.094  # m
MAX_FORCE = 80.0  # N
FRICTION = 1.0  # N
DOCK = 1.0  # m
BUMPER = 1.06  # m
STEP = 0.005  # s
DELAY_STEPS = 8


class Cart(Node):
    def __init__(self) -> None:
        super().__init__("cart")
        for name, value, low, high, description in [
            ("kp", 120.0, 20.0, 600.0, "Force for each metre still to go, in N/m"),
            ("kd", 90.0, 20.0, 300.0, "Braking force for each m/s, in N s/m"),
            ("wheel_radius", 0.1, 0.085, 0.115, "Turns the wheels' angle into metres"),
            ("speedup", 1.0, 1.0, 50.0, "Simulated seconds in a real one"),
        ]:
            allowed = [FloatingPointRange(from_value=low, to_value=high)]
            descriptor = ParameterDescriptor(description=description, floating_point_range=allowed)
            self.declare_parameter(name, value, descriptor)
        self.gap = self.create_publisher(Float64, "~/gap", 10)
        self.docked = self.create_publisher(Bool, "~/docked", 10)
        self.bumper = self.create_publisher(Bool, "~/bumper", 10)
        self.create_service(Trigger, "~/reset", self.reset)
        self.create_service(Trigger, "~/go", self.go)
        self.create_service(Trigger, "~/halt", self.halt)
        self.create_timer(0.02, self.tick)
        self.now = time.monotonic()
        self.reset(Trigger.Request(), Trigger.Response())

    def reset(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.position, self.slip = 0.0, random.gauss(1.0, 0.002)
        self.forces = deque([0.0] * DELAY_STEPS)
        return self.halt(request, response)

    def go(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.driving = response.success = True
        return response

    def halt(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.driving, self.speed, response.success = False, 0.0, True
        return response

    def tick(self) -> None:
        kp, kd, radius, speedup = (
            p.value for p in self.get_parameters(["kp", "kd", "wheel_radius", "speedup"])
        )
        odometry = self.slip * radius / TRUE_WHEEL_RADIUS
        while self.now < time.monotonic():
            self.now += STEP / speedup
            if self.driving and self.position < BUMPER:
                wanted = kp * (DOCK - odometry * self.position) - kd * odometry * self.speed
                self.forces.append(max(-MAX_FORCE, min(MAX_FORCE, wanted)))
                friction = FRICTION * max(-1.0, min(1.0, self.speed / 0.005))
                self.speed += STEP * (self.forces.popleft() - friction) / MASS
                self.position += STEP * self.speed
        at_rest = abs(self.speed) < 0.01 and abs(self.forces[-1]) < 2 * FRICTION
        self.gap.publish(Float64(data=DOCK - self.position + random.gauss(0.0, 0.001)))
        self.docked.publish(Bool(data=at_rest and abs(DOCK - self.position) < 0.015))
        self.bumper.publish(Bool(data=self.position >= BUMPER))


if __name__ == "__main__":
    rclpy.init()
    cart = Cart()
    print("The cart is ready.", flush=True)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(cart)
