"""The simulator's own camera. It shares no code with the one that alight reasons with."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from .rotations import DOWN, FORWARD, RIGHT, about

LEAST_DIP = 0.02  # a ray that falls by less, for each metre along the lens, is taken to fall by this much


class Viewpoint(Protocol):
    """What the renderer needs of a camera."""

    @property
    def position(self) -> Array: ...

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def focal(self) -> float: ...

    def projection(self) -> Array: ...


@dataclass(frozen=True)
class Pinhole:
    position: Array  # north, east, down
    forward: Array  # these three are unit vectors: along the lens, and to the picture's right and bottom
    right: Array
    bottom: Array
    size: tuple[int, int]
    focal: float  # pixels

    @classmethod
    def mounted(
        cls, position: ArrayLike, carrier: Array, mount: tuple[float, ...], size: tuple[int, int], fov: float
    ) -> Pinhole:
        """The mount is roll, pitch and yaw in degrees. The camera is yawed, then rolled, then pitched."""
        roll, pitch, yaw = np.radians(mount)
        turn = carrier @ about(DOWN, yaw) @ about(FORWARD, roll) @ about(RIGHT, pitch)
        focal = size[0] / (2 * math.tan(math.radians(fov / 2)))
        return cls(np.array(position, float), turn[:, FORWARD], turn[:, RIGHT], turn[:, DOWN], size, focal)

    def projection(self) -> Array:
        """The matrix from north, east, down and 1 to x, y and 1, times the depth."""
        width, height = self.size
        x_row = self.focal * self.right + width / 2 * self.forward
        y_row = self.focal * self.bottom + height / 2 * self.forward
        rows = np.array([x_row, y_row, self.forward])
        return np.column_stack([rows, -rows @ self.position])

    def pixel(self, point: ArrayLike) -> tuple[float, float] | None:
        """Where a point falls in the picture's plane, or None if it is behind the camera."""
        offset = np.asarray(point, float) - self.position
        depth = offset @ self.forward
        if depth <= 0:
            return None
        x = self.size[0] / 2 + self.focal * (offset @ self.right) / depth
        y = self.size[1] / 2 + self.focal * (offset @ self.bottom) / depth
        return float(x), float(y)

    def ground_at(self, x: float, y: float, level: float) -> Array:
        """North and east of what a pixel shows, on flat ground at `level` metres down."""
        rightwards = (x - self.size[0] / 2) / self.focal
        downwards = (y - self.size[1] / 2) / self.focal
        ray = self.forward + rightwards * self.right + downwards * self.bottom
        height = level - self.position[2]
        return np.asarray(self.position[:2] + ray[:2] * height / max(ray[2], LEAST_DIP))

    def footprint(self, level: float) -> Array:
        """The picture's four corners on that ground."""
        width, height = self.size
        return np.array([self.ground_at(x, y, level) for x in (0, width) for y in (0, height)])
