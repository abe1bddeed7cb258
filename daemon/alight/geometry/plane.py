"""Distances on the ground, and the geofence."""

import math

import numpy as np

from .. import _core
from ..arrays import Array
from ..records import FENCE_MARGIN, Point, Vector, Zone


def shifted(place: Point, shift: Vector) -> Point:
    return place[0] + shift[0], place[1] + shift[1]


def to_segments(points: Array, starts: Array, ends: Array) -> Array:
    """The distance from each point (rows) to each segment (columns)."""
    return _core.to_segments(points.reshape(-1, 2), starts.reshape(-1, 2), ends.reshape(-1, 2))


def fence_margin(fence: tuple[Zone, ...], points: Array) -> Array:
    """How far each point lies within the fence; negative outside it."""
    margin = np.full(len(points), np.inf)
    in_any = []
    for zone in fence:
        corners = np.array(zone.points)
        following = np.roll(corners, -1, 0)
        edge = to_segments(points, corners, following).min(1)
        if zone.radius:
            depth = zone.radius - edge
        else:
            north = points[:, :1]
            east = points[:, 1:]
            spans = (corners[:, 0] > north) != (following[:, 0] > north)
            rise = np.where(spans, following[:, 0] - corners[:, 0], 1)
            crossing = corners[:, 1] + (north - corners[:, 0]) * (following[:, 1] - corners[:, 1]) / rise
            depth = np.where((spans & (east < crossing)).sum(1) % 2, edge, -edge)
        if zone.inside and zone.union:
            in_any.append(depth)
        else:
            margin = np.minimum(margin, depth if zone.inside else -depth)
    return np.minimum(margin, np.max(in_any, 0)) if in_any else margin


def route_in_fence(fence: tuple[Zone, ...], start: Point, end: Point) -> bool:
    """Whether the straight way keeps the margin, or at least gets no closer to a breach than its start."""
    if not fence:
        return True
    margin = fence_margin(fence, np.linspace(start, end, 2 + min(int(math.dist(start, end)), 500)))
    return bool(margin.min() >= min(FENCE_MARGIN, margin[0]) - 0.01)
