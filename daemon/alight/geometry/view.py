"""A pinhole camera at a known pose."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..records import CameraPose

# A picture's axes (right, down, along the lens) in an airframe's (forward, right, down).
OPTICAL = np.array([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
# Rays flatter than this (6 degrees under the horizon) meet the ground too far off to be placed.
LEAST_DIP = 0.1
# Points spread over a picture, in fractions of its size, at which two views are compared.
PROBES = np.array([(x, y) for x in (0.15, 0.5, 0.85) for y in (0.15, 0.5, 0.85)])


def rotation(roll: float, pitch: float, yaw: float) -> Array:
    """The matrix that takes a body's axes to its parent's, from Euler angles in radians."""
    cr = math.cos(roll)
    cp = math.cos(pitch)
    cy = math.cos(yaw)
    sr = math.sin(roll)
    sp = math.sin(pitch)
    sy = math.sin(yaw)
    return np.array(
        [
            [cp * cy, sr * sp * cy - cr * sy, cr * sp * cy + sr * sy],
            [cp * sy, sr * sp * sy + cr * cy, cr * sp * sy - sr * cy],
            [-sp, sr * cp, cr * cp],
        ]
    )


@dataclass(frozen=True)
class View:
    position: Array  # north, east, down
    axes: Array  # takes the picture's axes to north, east, down
    size: tuple[int, int]
    fov: float  # degrees across

    @classmethod
    def of(
        cls, position: ArrayLike, carrier: Array, mount: tuple[float, ...], size: tuple[int, int], fov: float
    ) -> View:
        """The view of a camera at `mount` (roll, pitch, yaw in degrees) on a carrier with that rotation.

        As on a gimbal the pitch comes last, so that roll and yaw stay apart when it looks straight down.
        """
        roll, pitch, yaw = map(math.radians, mount)
        return cls(
            np.asarray(position, float), carrier @ rotation(roll, 0, yaw) @ rotation(0, pitch, 0) @ OPTICAL, size, fov
        )

    @classmethod
    def at(cls, pose: CameraPose) -> View:
        return cls(np.array(pose.position), np.reshape(pose.axes, (3, 3)), pose.size, pose.fov)

    @property
    def pose(self) -> CameraPose:
        north, east, down = self.position.tolist()
        return CameraPose((north, east, down), tuple(self.axes.ravel().tolist()), self.size, self.fov)

    @property
    def focal(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.fov) / 2)

    @property
    def yaw(self) -> float:
        """Degrees from north to the lens."""
        return math.degrees(math.atan2(self.axes[1, 2], self.axes[0, 2]))

    def rays(self, pixels: ArrayLike) -> Array:
        """North, east, down directions through the given pixels."""
        flat = (np.asarray(pixels, float) - np.divide(self.size, 2)) / self.focal
        return np.asarray(flat @ self.axes[:, :2].T + self.axes[:, 2])

    def slopes(self, pixels: ArrayLike) -> Array:
        """Metres north and east for each metre down; NaN near and above the horizon."""
        rays = self.rays(pixels)
        return np.asarray(rays[:, :2] / np.where(rays[:, 2:] > LEAST_DIP, rays[:, 2:], np.nan))

    def to_ground(self, pixels: ArrayLike, level: float) -> Array:
        """Where pixels fall on the level plane at `level` metres down."""
        return np.asarray(self.position[:2] + self.slopes(pixels) * (level - self.position[2]))

    def projection(self) -> Array:
        """The 3x4 matrix from a point in the world to its pixel, scaled by its depth."""
        lens = np.array([[self.focal, 0, self.size[0] / 2], [0, self.focal, self.size[1] / 2], [0, 0, 1]])
        return np.asarray(lens @ self.axes.T @ np.column_stack([np.eye(3), -self.position]))

    def from_ground(self, level: float) -> Array:
        """The homography from north, east on the plane at `level` to pixels, scaled by depth."""
        matrix = self.projection()
        return np.column_stack([matrix[:, :2], matrix[:, 2] * level + matrix[:, 3]])
