"""Which way each tracked object lies. This needs no position, so it works without GPS, and without an autopilot."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..config import Camera
from ..messages import Detections, Object
from ..records import Target
from .view import View


def targets(found: Detections, objects: Sequence[Object], camera: Camera, carrier: Array) -> list[Target]:
    """`carrier` is the rotation, at capture, of whatever holds the camera."""
    view = View.of((0, 0, 0), carrier, camera.turned, found.size, camera.fov)
    boxes = np.array([each.box for each in objects], float).reshape(-1, 4)
    rays, sides = view.rays((boxes[:, :2] + boxes[:, 2:]) / 2), boxes[:, 2:] - boxes[:, :2]
    lengths = np.linalg.norm(rays, axis=1)
    # A flat picture stretches whatever lies off its axis.
    sizes = np.sqrt(sides.prod(1) / lengths**3) / view.focal
    return [
        Target(each.track or 0, each.label, (x, y, z), math.degrees(size), width / max(height, 1e-3))
        for each, (x, y, z), size, (width, height) in zip(
            objects, (rays / lengths[:, None]).tolist(), sizes.tolist(), sides.tolist(), strict=True
        )
    ]
