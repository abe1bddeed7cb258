"""alight ros"""

import argparse
import contextlib
import os
import threading
from typing import Any

from ..config import Config
from ..errors import UserError


def main(args: argparse.Namespace, config: Config) -> int:
    # The services land the aircraft with no key, so they stay on this machine unless the user's ROS says otherwise.
    os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ.setdefault("ROS_LOCALHOST_ONLY", "1")
    try:
        import rclpy
        from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor

        from ..ros.node import Bridge, Requests
    except ImportError as error:
        raise UserError(f"this needs ROS 2 ({error}): source its setup.bash, or install alight[ros]") from error

    def spin(node: Any) -> None:
        with contextlib.suppress(ExternalShutdownException):
            rclpy.spin(node, SingleThreadedExecutor())

    rclpy.init(args=["--ros-args", *args.ros_args])
    address = args.connect or config.zmq.publish
    bridge = Bridge(config, address)
    requests = threading.Thread(target=spin, args=[Requests(config, address)], daemon=True)
    requests.start()
    spin(bridge)
    requests.join(1)
    return 0
