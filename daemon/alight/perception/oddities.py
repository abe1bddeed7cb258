"""The unlearned check: whatever moves, stands out of the ground plane, or differs from the ground around it.

It needs no name for a thing, so it catches what the network was never taught. It works on thumbnails.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from .motion import rescale

CONTRAST = 28  # levels, in any one channel
BACKGROUND_CELL = 0.5  # metres; the ground's own colour is the median of 5x5 of these
LEAST_SIZE = 0.25  # metres
REFERENCE_SECONDS = 0.35  # a walker needs this long to move by more than the alignment error
SHADOW_DEPTH, SHADOW_TINT = (0.3, 0.95), 0.22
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


def _outside(picture: Array, low: Array, high: Array, contrast: float = CONTRAST) -> Array:
    return np.asarray(_greatest(cv2.max(cv2.subtract(picture, high), cv2.subtract(low, picture))) > contrast)


def _shaded(dark: Array, lit: Array) -> Array:
    """For rows of colours: whether the first is the second in shadow, darker but of much the same hue."""
    ratio = (dark + 4.0) / (lit + 4.0)
    low, high = ratio.min(1), ratio.max(1)
    return np.asarray((low > SHADOW_DEPTH[0]) & (high < SHADOW_DEPTH[1]) & (high - low < SHADOW_TINT))


def is_shadow(picture: Array, box: Array) -> bool:
    """Whether a box holds nothing but a darker patch of the ground around it."""
    x0, y0, x1, y1 = box.round().astype(int).tolist()
    patch = picture[max(y0 - 2, 0) : y1 + 2, max(x0 - 2, 0) : x1 + 2]
    ground = np.median(np.concatenate([patch[0], patch[-1], patch[:, 0], patch[:, -1]]), 0)
    different = patch[np.abs(patch - ground).max(2) > CONTRAST * 0.75]
    return len(different) > 0 and bool(_shaded(different, ground).mean() > 0.9)


def _unexplained(picture: Array, metres_a_pixel: float) -> Array:
    size = picture.shape[1], picture.shape[0]
    cells = [max(round(side * min(metres_a_pixel / BACKGROUND_CELL, 0.5)), 1) for side in size]
    usual = cv2.medianBlur(cv2.resize(cv2.blur(picture, (3, 3)), cells, interpolation=cv2.INTER_LINEAR), 5)
    # Any colour between those of the neighbouring cells is explained, so the edge of a path is no hazard.
    low, high, middle = (
        cv2.resize(each, size) for each in (cv2.erode(usual, SQUARE), cv2.dilate(usual, SQUARE), usual)
    )
    grain = float(np.median(_greatest(cv2.absdiff(picture, middle))[::4, ::4]))
    odd = _outside(picture, low, high, CONTRAST + min(grain, CONTRAST / 2))
    odd[odd] = ~_shaded(picture[odd], middle[odd])
    return odd


def _solid(mask: Array, metres_a_pixel: float) -> Array:
    """Without the specks that any rough ground gives."""
    side = max(round(LEAST_SIZE / metres_a_pixel), 2)
    return np.asarray(mask & (cv2.blur(mask * np.uint8(255), (side, side)) > 100))


def _align(picture: Array, motion: Array, onto: Array) -> Array:
    """An earlier picture moved onto this one, which shows through where the earlier one has nothing."""
    height, width = picture.shape[:2]
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    matrix = np.linalg.inv(shift) @ rescale(motion, width, height) @ shift
    return cv2.warpPerspective(picture, matrix, (width, height), onto.copy(), borderMode=cv2.BORDER_TRANSPARENT)


class OddityCheck:
    def __init__(self) -> None:
        self._references: list[tuple[float, Array, Array]] = []  # time, thumbnail, motion since
        self._fixed: Array = np.zeros((0, 0), np.float32)  # evidence that a pixel stays put while the ground slides

    def __call__(self, picture: Array, time: float, motion: Array | None, metres_a_pixel: float) -> Oddities:
        if self._fixed.shape != picture.shape[:2]:
            self._fixed, self._references = np.zeros(picture.shape[:2], np.float32), []
        references = [] if motion is None else [(t, old, motion @ since) for t, old, since in self._references]
        moving = np.zeros(picture.shape[:2], bool)
        if references:
            _, old, since = references[0]
            aligned = _align(old, since, picture)
            moving = _outside(picture, cv2.erode(aligned, SQUARE), cv2.dilate(aligned, SQUARE))
            still = _greatest(cv2.absdiff(picture, old)) < CONTRAST / 2
            self._fixed += 0.25 * (moving & still) * (1 - self._fixed) - 0.25 * ~still * self._fixed
            now, then = picture[moving], aligned[moving]
            moving[moving] = ~(_shaded(now, then) | _shaded(then, now) | still[moving])
        if not references or time - references[-1][0] >= REFERENCE_SECONDS:
            references = [*references[-1:], (time, picture, np.eye(3))]
        self._references = references
        airframe = cv2.dilate((self._fixed > 0.6).astype(np.uint8), SQUARE, iterations=3) > 0
        unexplained, moving = (
            _solid(mask & ~airframe, metres_a_pixel) for mask in (_unexplained(picture, metres_a_pixel), moving)
        )
        return Oddities(unexplained, moving, airframe)
