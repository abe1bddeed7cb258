"""Between alight's messages and ROS 2's standard ones."""

import json
import math
from typing import Any

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Twist, TwistStamped, Vector3
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from ..arrays import Array
from ..cameras.frame import MOST_PIXELS
from ..errors import UserError

Message = dict[str, Any]
# Bytes a pixel, and the conversion to BGR.
ENCODINGS = {
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
}


def picture(image: Image | CompressedImage) -> Array:
    data = np.frombuffer(image.data, np.uint8)
    try:
        if isinstance(image, CompressedImage):
            if (decoded := cv2.imdecode(data, cv2.IMREAD_COLOR)) is None:
                raise UserError("a compressed image is corrupt")
            return decoded
        if image.encoding not in ENCODINGS:
            raise UserError(f"an image is {image.encoding!r}, not one of {', '.join(ENCODINGS)}")
        depth, code = ENCODINGS[image.encoding]
        if not 0 < image.width * image.height <= MOST_PIXELS:
            raise UserError("an image is empty, or over the limit of 100 megapixels")
        rows = data.reshape(image.height, image.step)[:, : image.width * depth].reshape(
            image.height, image.width, depth
        )
        return rows if code is None else cv2.cvtColor(rows, code)
    except (ValueError, cv2.error) as error:
        raise UserError("an image's data does not fit its size") from error


def markers(found: Message, header: Header) -> MarkerArray:
    """A box in pixels for each object: `ns` is its label, `id` its track, and the alpha its score."""
    made = [Marker(header=header, action=Marker.DELETEALL)]
    for index, each in enumerate(found["objects"]):
        x0, y0, x1, y1 = map(float, each["box"])
        marker = Marker(
            header=header, ns=each["label"], id=(each["track"] or 0) % 2**31 or -1 - index, type=Marker.CUBE
        )
        marker.pose.position = Point(x=(x0 + x1) / 2, y=(y0 + y1) / 2)
        marker.scale = Vector3(x=x1 - x0, y=y1 - y0, z=1.0)
        marker.color = ColorRGBA(r=1.0, g=0.8, a=each["score"])
        made.append(marker)
    return MarkerArray(markers=made)


def twist(advice: Message, header: Header) -> TwistStamped:
    """ROS counts forward, left and up, and in radians."""
    forward, right, down = map(float, advice["linear"])
    motion = Twist(linear=Vector3(x=forward, y=-right, z=-down), angular=Vector3(z=-math.radians(advice["angular"][2])))
    return TwistStamped(header=Header(stamp=header.stamp, frame_id="base_link"), twist=motion)


def diagnostics(alert: Message, header: Header) -> DiagnosticArray:
    status = DiagnosticStatus(
        level=DiagnosticStatus.WARN if alert["state"] == "raised" else DiagnosticStatus.OK,
        name=alert["kind"],
        message=alert["state"],
        hardware_id=alert["camera"],
        values=[KeyValue(key=key, value=json.dumps(value)) for key, value in alert.items()],
    )
    return DiagnosticArray(header=header, status=[status])
