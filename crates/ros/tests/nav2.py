"""Real nodes with Nav2's names and its parameter file, and a service that stands for its action."""

import struct
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String
from test_msgs.srv import BasicTypes

rclpy.init()
names = [
    "/controller_server",
    "/velocity_smoother",
    "/local_costmap/local_costmap",
    "/global_costmap/global_costmap",
]
nodes = [
    rclpy.create_node(
        Path(name).name,
        namespace=str(Path(name).parent),
        automatically_declare_parameters_from_overrides=True,
    )
    for name in names
]
# nav2_msgs is not available, so its serialised messages are published under another type.
tree_log = nodes[0].create_publisher(String, "behavior_tree_log", 10)


def serialize_log(label: str, uid: int, status: str) -> bytes:
    """A `nav2_msgs/BehaviorTreeLog` of Jazzy, with one event."""

    def append_string(body: bytes, text: str) -> bytes:
        return body + bytes(-len(body) % 4) + struct.pack("<I", len(text) + 1) + text.encode() + b"\0"

    body = append_string(struct.pack("<5I", 0, 0, 1, 0, 0), label)
    body += bytes(len(body) % 2) + struct.pack("<H", uid)
    return b"\0\1\0\0" + append_string(append_string(body, "RUNNING"), status)


def navigate(request: Any, response: Any) -> Any:
    controller, smoother, *costmaps = nodes
    values = [controller.get_parameter("FollowPath.vx_max").value]
    values += [smoother.get_parameter(name).value[0] for name in ("max_velocity", "min_velocity")]
    values += [costmap.get_parameter("inflation_layer.inflation_radius").value for costmap in costmaps]
    backup = Path(request.string_value).read_text().split('backup_dist="')[1].split('"')[0]
    print(*values, backup, flush=True)
    tree_log.publish(serialize_log("BackUp", 9, "SUCCESS"))
    return response


nodes[0].create_service(BasicTypes, "navigate_to_pose", navigate)
executor = SingleThreadedExecutor()
for node in nodes:
    executor.add_node(node)
print("up", flush=True)
executor.spin()
