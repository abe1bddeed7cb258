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
    chosen = np.flatnonzero(sizes >= LEAST_GROUP)
    order = np.argsort(group, kind="stable")
    members = []
    groups = []
    starts = np.cumsum(sizes) - sizes
    if len(chosen):
        corners = boxes[order, :4].astype(float).round(1)
        hulls = np.hstack([np.minimum.reduceat(corners[:, :2], starts), np.maximum.reduceat(corners[:, 2:], starts)])
        for index in chosen[np.argsort(-sizes[chosen], kind="stable")].tolist():
            members.append(order[starts[index] : starts[index] + sizes[index]])
            groups.append(Group(len(members[-1]), tuple(hulls[index].tolist())))
    return Crowd(len(boxes) >= people, len(boxes), round(clustering, 4), groups), members


def centres(boxes: Array) -> Array:
    return np.asarray((boxes[:, :2] + boxes[:, 2:4]) / 2)
