"""The crowd graph: who stands near whom."""

import numpy as np

from .. import _core
from ..arrays import Array
from ..messages import Crowd, Group

LINK_SHARE = 0.1  # of the picture's width, where there is no pose
LEAST_GROUP = 3
DOUBT = 0.1  # of score, on either side of the crowd threshold


def counted(people: Array, threshold: float) -> Array:
    """The best of these boxes, as many as there likely are. A doubtful one adds a part of a person."""
    return people[: int(((people[:, 4] - threshold) / (2 * DOUBT) + 0.5).clip(0, 1).sum() + 0.5)]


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
