"""Rotation matrices, many at a time, and the angles that the config gives a mount in."""

import itertools
import math

import numpy as np

from ..arrays import Array
from .view import rotation

UPSIDE_DOWN_PITCH = 135.0  # degrees, beyond which a mount reads better as rolled over


def from_quaternions(quaternions: Array) -> Array:
    w, x, y, z = np.moveaxis(quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True), -1, 0)
    half = np.array(
        [
            [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
            [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
            [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
        ]
    )
    return np.moveaxis(2 * half, (0, 1), (-2, -1))


def degrees_between(first: Array, second: Array) -> Array:
    cosine = ((first * second).sum(axis=(-2, -1)) - 1) / 2
    return np.asarray(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def right_angle_turns() -> list[Array]:
    """The 24 ways to set down a cube."""
    orders = itertools.permutations(np.eye(3))
    matrices = (np.array(rows) * signs for rows in orders for signs in itertools.product((1, -1), repeat=3))
    return [matrix for matrix in matrices if np.linalg.det(matrix) > 0]


def mount_matrix(mount: tuple[float, float, float]) -> Array:
    """From roll, pitch and yaw in degrees, which are applied as in `View.of`."""
    roll, pitch, yaw = map(math.radians, mount)
    return np.asarray(rotation(roll, 0, yaw) @ rotation(0, pitch, 0))


def mount_angles(matrix: Array) -> tuple[float, float, float]:
    """The inverse of `mount_matrix`. At a roll of 90 degrees any yaw will do, and the pitch makes up for it."""
    forward, right, down = matrix[:, 1]
    roll = math.atan2(down, math.hypot(forward, right))
    yaw = math.atan2(-forward, right)
    rest = rotation(roll, 0, yaw).T @ matrix
    pitch = math.atan2(rest[0, 2], rest[0, 0])
    if abs(math.degrees(pitch)) > UPSIDE_DOWN_PITCH:
        roll = math.pi - roll
        pitch += math.pi
        yaw += math.pi
    roll, pitch, yaw = (math.remainder(math.degrees(angle), 360) for angle in (roll, pitch, yaw))
    return roll, pitch, yaw
