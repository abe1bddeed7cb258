"""alight ros"""

import argparse
import contextlib

from ..config import Config
from ..errors import UserError


def main(args: argparse.Namespace, config: Config) -> int:
    try:
        import rclpy
        from rclpy.executors import ExternalShutdownException

        from ..ros.node import Bridge
    except ImportError as error:
        raise UserError(f"this needs ROS 2 ({error}): source its setup.bash, or install alight[ros]") from error
    rclpy.init(args=["--ros-args", *args.ros_args])
    with contextlib.suppress(ExternalShutdownException):
        rclpy.spin(Bridge(config, args.connect or config.zmq.publish))
    return 0
