"""Puts a frame's objects and crowd on the Earth."""

import math

import cv2
import numpy as np

from .. import _core
from ..arrays import Array
from ..config import Crowd as CrowdSettings
from ..messages import Crowd, Object
from ..perception import crowd
from ..records import Origin
from .plane import to_segments
from .view import View

LINK_METRES = 4.0
WAIST = 0.8  # metres above the ground, where the middle of a box lies
PERSONAL_SPACE = 0.5  # metres added around a group's outline
PATH_SECONDS = 5.0


def places(boxes: Array, view: View, level: float) -> Array:
    """North and east for each box; NaN near the horizon."""
    return view.to_ground(crowd.centres(boxes), level - min(WAIST, (level - view.position[2]) / 4))


def locate_objects(objects: list[Object], boxes: Array, view: View, level: float, origin: Origin) -> None:
    for each, (north, east) in zip(objects, places(boxes, view, level).tolist(), strict=True):
        each.position = None if math.isnan(north) else origin.locate(north, east)


def crowd_in_metres(boxes: Array, view: View, level: float, origin: Origin | None, people: int) -> Crowd | None:
    """The crowd graph on the ground, or None if someone in it cannot be placed."""
    points = places(boxes, view, level)
    if np.isnan(points).any():
        return None
    result, members = crowd.measure(boxes, points, LINK_METRES, people)
    for group, indices in zip(result.groups, members, strict=True):
        middle = points[indices].mean(0)
        outline = cv2.convexHull((points[indices] - middle).astype(np.float32))
        area = cv2.contourArea(outline) + PERSONAL_SPACE * (cv2.arcLength(outline, True) + math.pi * PERSONAL_SPACE)
        group.density = round(group.count / area, 3)
        group.position = origin.locate(*middle.tolist()) if origin else None
    return result


def crowd_on_path(people: Array, here: Array, velocity: Array, settings: CrowdSettings) -> bool:
    """Whether a crowd stands under the aircraft, or under the next few seconds of its flight."""
    if len(people) < settings.people:
        return False
    _, group, _ = _core.crowd_graph(people, LINK_METRES)
    crowded = people[np.bincount(group)[group] >= settings.people]
    return bool((to_segments(crowded, here, here + velocity * PATH_SECONDS) < settings.distance).any())
