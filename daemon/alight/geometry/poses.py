"""Where the camera was when it took a frame."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..config import Camera
from ..records import VisionRequest
from .view import View

MOST_AHEAD = 0.2  # seconds past the newest sample
MOST_GAP = 0.6  # seconds between samples


@dataclass(frozen=True)
class Carriage:
    """How whatever carries a camera was turned. With no heading, north is wherever the nose points."""

    turn: Array
    heading: float | None  # the aircraft's, in degrees


LEVEL = Carriage(np.eye(3), None)


def sample(series: Sequence[tuple[float, ...]], time: float) -> Array | None:
    """Interpolate a series, or None if it does not cover that time."""
    if len(series) < 2 or not series[0][0] <= time <= series[-1][0] + MOST_AHEAD:
        return None
    index = min(max(bisect.bisect(series, (time,)), 1), len(series) - 1)
    before = np.array(series[index - 1])
    after = np.array(series[index])
    gap = after[0] - before[0]
    if not 0 < gap <= MOST_GAP:
        return None
    return np.asarray(before + (after - before) * (time - before[0]) / gap)[1:]


def from_quaternion(quaternion: ArrayLike) -> Array:
    parts = np.asarray(quaternion)
    w, x, y, z = (parts / math.hypot(*parts)).tolist()
    half = np.array(
        [
            [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
            [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
            [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
        ]
    )
    return np.asarray(2 * half)


def view_at(vision_request: VisionRequest, time: float, camera: Camera, size: tuple[int, int]) -> View | None:
    position = sample(vision_request.positions, time)
    attitude = sample(vision_request.attitudes, time)
    if position is None or attitude is None:
        return None
    return View.of(position, from_quaternion(attitude), camera.turned, size, camera.fov)
