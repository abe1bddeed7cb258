"""Finds whatever moves, stands out of the ground plane, or differs from the ground around it.

It needs no name for a thing, so it catches what the network was never taught. It works on thumbnails.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from .. import _core
from ..arrays import Array
from .motion import rescale

CONTRAST = 28  # levels, in any one channel
# The ground's own colour is the median of 5x5 cells. Fine cells follow a lawn's shades, but take anything over a metre
# wide for ground, so coarse ones look for tarpaulins and tents.
BACKGROUND_CELLS = 0.5, 1.6  # metres
LEAST_SIZE = 0.25  # metres
REFERENCE_SECONDS = 0.35  # a walker needs this long to move by more than the alignment error
SHIFT, UNSHIFT = (np.array([[1, 0, half], [0, 1, half], [0, 0, 1]]) for half in (0.5, -0.5))
SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Oddities:
    """Masks of the thumbnail's size."""

    unexplained: Array
    moving: Array  # against the ground plane, by its own motion or by its height
    airframe: Array  # parts of the aircraft, which hide the ground


def _greatest(picture: Array) -> Array:
    blue, green, red = cv2.split(picture)
    return cv2.max(cv2.max(blue, green), red)


def shadows(picture: Array, boxes: Array) -> Array:
    """For each box, whether it holds nothing but a darker patch of the ground around it."""
    return _core.shadows(picture, boxes.round().astype(np.int32), round(CONTRAST * 0.75))


def _unexplained(picture: Array, metres_a_pixel: float, cell: float) -> Array:
    size = picture.shape[1], picture.shape[0]
    cells = [max(round(side * min(metres_a_pixel / cell, 0.5)), 1) for side in size]
    usual = cv2.medianBlur(cv2.resize(cv2.blur(picture, (3, 3)), cells, interpolation=cv2.INTER_LINEAR), 5)
    # Any colour between those of the neighbouring cells is explained, so the edge of a path is no hazard.
    low, high, middle = (
        cv2.resize(each, size) for each in (cv2.erode(usual, SQUARE), cv2.dilate(usual, SQUARE), usual)
    )
    differences = _greatest(cv2.absdiff(picture, middle))[::4, ::4].ravel()
    grain = float(np.partition(differences, len(differences) // 2)[len(differences) // 2])
    return _core.stand_out(picture, low, high, middle, CONTRAST + min(grain, CONTRAST / 2))


def _solid(mask: Array, metres_a_pixel: float) -> Array:
    """Without the specks that any rough ground gives."""
    side = max(round(LEAST_SIZE / metres_a_pixel), 2)
    return np.asarray(mask & (cv2.blur(mask * np.uint8(255), (side, side)) > 100))


def _align(picture: Array, motion: Array, onto: Array) -> Array:
    """An earlier picture moved onto this one, which shows through where the earlier one has nothing."""
    height, width = picture.shape[:2]
    matrix = UNSHIFT @ rescale(motion, width, height) @ SHIFT
    return cv2.warpPerspective(picture, matrix, (width, height), onto.copy(), borderMode=cv2.BORDER_TRANSPARENT)


class OddityCheck:
    def __init__(self) -> None:
        self._references: list[tuple[float, Array, Array]] = []  # time, thumbnail, motion since
        self._fixed: Array = np.zeros((0, 0), np.float32)  # evidence that a pixel stays put while the ground slides

    def __call__(self, picture: Array, time: float, motion: Array | None, metres_a_pixel: float) -> Oddities:
        if self._fixed.shape != picture.shape[:2]:
            self._fixed = np.zeros(picture.shape[:2], np.float32)
            self._references = []
        references = [] if motion is None else [(t, old, motion @ since) for t, old, since in self._references]
        moving = np.zeros(picture.shape[:2], bool)
        if references:
            _, old, since = references[0]
            aligned = _align(old, since, picture)
            low = cv2.erode(aligned, SQUARE)
            high = cv2.dilate(aligned, SQUARE)
            changed = _greatest(cv2.max(cv2.subtract(picture, high), cv2.subtract(low, picture))) > CONTRAST
            still = _greatest(cv2.absdiff(picture, old)) < CONTRAST // 2
            cv2.accumulateWeighted(still.view(np.uint8), self._fixed, 0.25, (changed | ~still).view(np.uint8))
            moving = _core.stand_out(picture, low, high, aligned, CONTRAST, either_way=True) & ~still
        if not references or time - references[-1][0] >= REFERENCE_SECONDS:
            references = [*references[-1:], (time, picture, np.eye(3))]
        self._references = references
        airframe = cv2.dilate((self._fixed > 0.6).astype(np.uint8), SQUARE, iterations=3) > 0
        small_things, large_things = (_unexplained(picture, metres_a_pixel, cell) for cell in BACKGROUND_CELLS)
        unexplained = _solid((small_things | large_things) & ~airframe, metres_a_pixel)
        return Oddities(unexplained, _solid(moving & ~airframe, metres_a_pixel), airframe)
