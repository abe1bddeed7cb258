"""The node: it runs the pipeline on the images that it is sent, and passes on what a running daemon publishes."""

import itertools
import threading
import time
from collections.abc import Sequence
from functools import partial

import msgspec
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from ..cameras.frame import Frame
from ..config import Config
from ..daemon.roles import role_for
from ..daemon.vision import Vision
from ..errors import UserError
from ..links import bus
from ..messages import SHARED, Advice, Message, Stamper
from ..obstacles.advising import FRESH_SECONDS, halt
from ..perception.models import load_detector
from . import convert

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
TOPICS = {
    "detections": ("~/detections", MarkerArray, convert.markers),
    "alert": ("~/alerts", DiagnosticArray, convert.diagnostics),
    "advice": ("~/advice", TwistStamped, convert.twist),
}


class Bridge(Node):  # type: ignore[misc]
    def __init__(self, config: Config, address: str) -> None:
        super().__init__("alight")
        self._daemon = address, config.zmq.key
        self._vision = Vision(config, load_detector(config), live=True)
        self._role = role_for(config)
        self._stamper = Stamper()
        self._numbers = itertools.count()
        self._advised = 0.0
        self._outlets = {topic: self.create_publisher(kind, name, 10) for topic, (name, kind, _) in TOPICS.items()}
        self._json = self.create_publisher(String, "~/messages", 50)
        self.create_subscription(Image, "image", self._see, NEWEST)
        self.create_subscription(CompressedImage, "image/compressed", self._see, NEWEST)
        self.create_timer(FRESH_SECONDS / 2, self._watch)
        bus.subscriber(*self._daemon).close()  # a bad address is the user's to hear of now
        threading.Thread(target=self._relay, daemon=True).start()

    def _pass_on(self, message: convert.Message, header: Header | None = None) -> None:
        self._json.publish(String(data=msgspec.json.encode(message).decode()))
        if message["topic"] == "advice":
            if not message["control"]:
                return
            self._advised = time.monotonic()
        if message["topic"] in TOPICS:
            header = header or Header(stamp=self.get_clock().now().to_msg(), frame_id=message["camera"])
            self._outlets[message["topic"]].publish(TOPICS[message["topic"]][2](message, header))

    def _publish(self, messages: Sequence[Message], header: Header | None = None) -> None:
        for message in messages:
            if isinstance(message, Advice):
                message.control = True  # whoever sends the images decides what they are worth
            self._pass_on(msgspec.to_builtins(self._stamper.stamp(message)), header)

    def _relay(self) -> None:
        for message in bus.subscribe(*self._daemon, SHARED, 500):
            if not self.context.ok():
                return
            if message:
                self._pass_on(message)

    def _see(self, image: Image | CompressedImage) -> None:
        stamp = image.header.stamp.sec + image.header.stamp.nanosec / 1e9
        try:
            frame = Frame(convert.picture(image), stamp or time.monotonic(), next(self._numbers), "ros")
        except UserError as error:
            self.get_logger().error(str(error), throttle_duration_sec=10)
            return
        vision_result = self._vision.place(self._vision.perceive(frame))
        self._publish([vision_result.detections, *self._role.see(vision_result)], image.header)

    def _watch(self) -> None:
        """Whoever follows the last advice must not fly on by it."""
        if self._advised and time.monotonic() - self._advised > FRESH_SECONDS:
            self._publish([halt(None, "no fresh frame")])


class Requests(Node):  # type: ignore[misc]
    """A node apart, so that waiting for the daemon holds up no image and no halt."""

    def __init__(self, config: Config, address: str) -> None:
        super().__init__("alight_requests")
        self._daemon = address, config.zmq.key
        for asked in bus.Ask(request="land"), bus.Ask(request="cancel"):
            self.create_service(Trigger, f"alight/{asked.request}", partial(self._ask, asked))

    def _ask(self, asked: bus.Ask, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            answer = bus.ask(*self._daemon, asked)
            response.success = answer.result != "refused"
            response.message = answer.reason
        except UserError as error:
            response.success = False
            response.message = str(error)
        return response
