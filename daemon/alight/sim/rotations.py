"""The simulator's own rotations, so that a mistake in alight's geometry cannot cancel itself out."""

import math
from collections.abc import Sequence

import numpy as np

from ..arrays import Array

FORWARD, RIGHT, DOWN = range(3)


def about(axis: int, angle: float) -> Array:
    """A right-handed turn of `angle` radians about one axis."""
    first = (axis + 1) % 3
    second = (axis + 2) % 3
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = math.cos(angle)
    matrix[second, first] = math.sin(angle)
    matrix[first, second] = -math.sin(angle)
    return matrix


def from_angles(roll: float, pitch: float, yaw: float) -> Array:
    """The matrix whose columns are an airframe's forward, right and down, in north, east and down."""
    return np.asarray(about(DOWN, yaw) @ about(RIGHT, pitch) @ about(FORWARD, roll))


def from_quaternion(quaternion: Sequence[float]) -> Array:
    """The same matrix from w, x, y and z, by Rodrigues' formula."""
    w, x, y, z = np.divide(quaternion, math.hypot(*quaternion))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * w * cross + 2 * cross @ cross)


def to_quaternion(roll: float, pitch: float, yaw: float) -> tuple[float, float, float, float]:
    """W, x, y and z. A quaternion is held here as two complex numbers, w + xi and y + zi."""
    first = complex(math.cos(roll / 2), math.sin(roll / 2))
    second = 0j
    for axis, angle in ((1 + 0j, pitch), (1j, yaw)):
        along = math.cos(angle / 2)
        across = axis * math.sin(angle / 2)
        turned = along * first - across * second.conjugate()
        second = along * second + across * first.conjugate()
        first = turned
    return first.real, first.imag, second.real, second.imag


def pointing(turn: Array) -> tuple[float, float]:
    """The pitch and yaw of the forward axis, in degrees."""
    north, east, down = turn[:, FORWARD]
    pitch = math.atan2(-down, math.hypot(north, east))
    return math.degrees(pitch), math.degrees(math.atan2(east, north))
