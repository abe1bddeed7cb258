"""The crowd graph: who stands near whom."""

import numpy as np

from .. import _core
from ..arrays import Array
from ..messages import Crowd, Group

LINK_SHARE = 0.1  # of the picture's width, where there is no pose
LEAST_GROUP = 3


def measure(boxes: Array, points: Array, radius: float, people: int) -> tuple[Crowd, list[Array]]:
    """The crowd that people with these boxes make when they stand at `points`, and each group's members."""
    _, group, clustering = _core.crowd_graph(points, radius)
    sizes = np.bincount(group)
    members = [
        np.flatnonzero(group == index) for index in np.argsort(-sizes, kind="stable") if sizes[index] >= LEAST_GROUP
    ]
    groups = []
    for indices in members:
        corners = boxes[indices, :4].astype(float).round(1)
        groups.append(Group(len(indices), (*corners[:, :2].min(0).tolist(), *corners[:, 2:].max(0).tolist())))
    return Crowd(len(boxes) >= people, len(boxes), round(clustering, 4), groups), members


def centres(boxes: Array) -> Array:
    return np.asarray((boxes[:, :2] + boxes[:, 2:4]) / 2)
