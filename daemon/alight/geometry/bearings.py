"""Which way each tracked object lies. This needs no position, so it works without GPS, and without an autopilot."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..config import Camera
from ..messages import Detections, Object
from ..records import Outline, Target
from .view import View

EDGE = 0.012  # of the picture; a side this near its edge is taken to be cut


def outlines(found: Detections, camera: Camera, carrier: Array) -> list[Outline]:
    view = View.of((0, 0, 0), carrier, camera.turned, found.size, camera.fov)
    boxes = np.array([each.box for each in found.objects], float).reshape(-1, 4)
    whole = np.abs(boxes / (found.size * 2) - 0.5) < 0.5 - EDGE
    middles = np.repeat((boxes[:, None, :2] + boxes[:, None, 2:]) / 2, 4, 1)
    middles[:, range(4), (0, 1, 0, 1)] = boxes  # of the left, top, right and bottom side
    north, east, down = view.rays(middles.reshape(-1, 2)).reshape(-1, 4, 3).T
    bearings = view.yaw + (np.degrees(np.arctan2(east, north)) - view.yaw + 180) % 360 - 180
    rises = -down / np.maximum(np.hypot(north, east), 1e-6)
    edges = np.column_stack([bearings[::2].min(0), bearings[::2].max(0), rises[1::2].max(0), rises[1::2].min(0)])
    return [
        Outline(each.track, each.label, left, right, top, bottom, tuple(uncut))
        for each, (left, right, top, bottom), uncut in zip(found.objects, edges.tolist(), whole.tolist(), strict=True)
    ]


def targets(found: Detections, objects: Sequence[Object], camera: Camera, carrier: Array) -> list[Target]:
    """`carrier` is the rotation, at capture, of whatever holds the camera."""
    view = View.of((0, 0, 0), carrier, camera.turned, found.size, camera.fov)
    boxes = np.array([each.box for each in objects], float).reshape(-1, 4)
    rays = view.rays((boxes[:, :2] + boxes[:, 2:]) / 2)
    sides = boxes[:, 2:] - boxes[:, :2]
    lengths = np.linalg.norm(rays, axis=1)
    # A flat picture stretches whatever lies off its axis.
    sizes = np.sqrt(sides.prod(1) / lengths**3) / view.focal
    return [
        Target(each.track or 0, each.label, (x, y, z), math.degrees(size), width / max(height, 1e-3))
        for each, (x, y, z), size, (width, height) in zip(
            objects, (rays / lengths[:, None]).tolist(), sizes.tolist(), sides.tolist(), strict=True
        )
    ]
