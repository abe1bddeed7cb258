"""Directions, as unit vectors of north, east and down. Angles are in degrees."""

import math

from ..records import Vector


def wrap(angle: float) -> float:
    return math.remainder(angle, 360)


def apart(one: Vector, other: Vector) -> float:
    return math.degrees(2 * math.asin(min(math.dist(one, other) / 2, 1)))


def pitch_and_yaw(direction: Vector, heading: float) -> tuple[float, float]:
    """From the horizon, and clockwise from the nose."""
    north, east, down = direction
    return math.degrees(math.atan2(-down, math.hypot(north, east))), wrap(
        math.degrees(math.atan2(east, north)) - heading
    )


def clamp(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
