"""A real ROS 2 node against `alight ros`, with discovery on loopback."""

import json
import os
import subprocess
import time
from collections import defaultdict

import numpy as np
import pytest

from alight.geometry.view import View
from alight.sim import course, props

from .product import ALIGHT, Running

rclpy = pytest.importorskip("rclpy", reason="needs ROS 2: pip install '.[ros]'")


def test_pictures_in_and_detections_advice_and_a_landing_out(monkeypatch, tmp_path):
    from diagnostic_msgs.msg import DiagnosticArray
    from geometry_msgs.msg import TwistStamped
    from sensor_msgs.msg import Image
    from std_msgs.msg import String
    from std_srvs.srv import Trigger
    from visualization_msgs.msg import MarkerArray

    for name, value in {
        "AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "DOMAIN_ID": 30 + os.getpid() % 60,
        "HOME": tmp_path,
    }.items():
        monkeypatch.setenv(f"ROS_{name}", str(value))
    rclpy.init()
    node, got = rclpy.create_node("user"), defaultdict(list)
    for name, kind in {
        "detections": MarkerArray,
        "advice": TwistStamped,
        "alerts": DiagnosticArray,
        "messages": String,
    }.items():
        node.create_subscription(kind, f"/alight/{name}", got[name].append, 200)
    camera, land = node.create_publisher(Image, "/camera", 1), node.create_client(Trigger, "/alight/land")
    field = course.Course([course.Obstacle("tree", 16 + 1j, 4.0, 6.0, props.tree(np.random.default_rng(0)))], 0)

    def until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            rclpy.spin_once(node, timeout_sec=0.02)

    def answers(number):
        return [each for each in got["detections"] if each.markers[0].header.frame_id == f"eye{number}"]

    with Running("--camera=sim", "--set=control=true") as daemon:
        command = [*ALIGHT, "ros", "--role=ahead", f"--connect={daemon.address}", "--ros-args", "-r", "image:=/camera"]
        with subprocess.Popen(command) as bridge:
            try:
                until(lambda: camera.get_subscription_count() and got["detections"] and land.service_is_ready())
                camera.publish(Image(height=9, width=9, encoding="rgb8", step=27, data=b"short"))
                for number in range(30):
                    picture = field.render(
                        View.of((0.3 * number, 0, -2), np.eye(3), (0, 0, 0), course.SIZE, 80), number
                    )[0]
                    image = Image(height=360, width=480, encoding="rgb8", step=1440, data=picture[..., ::-1].tobytes())
                    image.header.stamp.sec, image.header.stamp.nanosec = 1 + number // 10, number % 10 * 10**8
                    image.header.frame_id, again = f"eye{number}", 0
                    while not answers(number):  # images go by best effort
                        if time.monotonic() > again:
                            camera.publish(image)
                            again = time.monotonic() + 2
                        rclpy.spin_once(node, timeout_sec=0.02)
                assert "tree" in {marker.ns for marker in answers(29)[0].markers}
                until(lambda: got["advice"][-1].header.stamp.sec > 9)
                last = [each.twist for each in got["advice"] if each.header.stamp.sec == 3][-1]
                assert min(last.linear.x, last.linear.y, last.angular.z) > 0  # forward and to the left of the tree
                assert got["advice"][-1].twist.linear.x == 0  # the pictures have stopped
                assert "obstacle" in {each.status[0].name for each in got["alerts"]}
                daemon.wait("status", control=True)
                until((answer := land.call_async(Trigger.Request())).done)
                assert (answer.result().success, answer.result().message) == (True, "landing")
                until(lambda: any(json.loads(each.data)["topic"] == "landing" for each in got["messages"]))
            finally:
                bridge.terminate()
                rclpy.shutdown()
        assert bridge.returncode == 0
