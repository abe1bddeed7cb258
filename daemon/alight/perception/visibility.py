"""Which pixels could show a person. Darkness, glare, fog, a smear and a decoder's damage each hide part of a frame."""

import cv2
import numpy as np

from ..arrays import Array
from .scene import DARK, GLARE

LEAST_LIGHT = 0.75 * DARK
DETAIL_METRES = 0.12  # a pixel's width when detail is judged: about a limb's
DETAIL_WINDOW = 9  # pixels
LEAST_DETAIL = 1.2  # grey levels, as the mean second difference
LEAST_DETAIL_CLOSE = 0.8  # from so low that a person is many times the size that the model needs
CLOSE_METRES = 0.1  # a pixel's width there,
FAR_METRES = 0.14  # and where the whole of LEAST_DETAIL is asked for
DAYLIGHT = 90.0  # grey levels; in a dimmer picture the ground's own grain is fainter in proportion,
LEAST_DIMNESS = 0.6  # down to this share
ACROSS = np.array([[1, -2, 1]], np.float32)
BLOCK = 8  # pixels
STALE_SECONDS = 0.4  # a video codec may repeat a block for a few frames, though the scene is live


def detail(grey: Array, metres_a_pixel: float | None) -> Array:
    """The fine contrast around each pixel, across or down, whichever is less. Streaks have it only one way."""
    rows, columns = grey.shape
    zoom = 1.0 if metres_a_pixel is None else min(metres_a_pixel / DETAIL_METRES, 1.0)
    size = max(round(columns * zoom), DETAIL_WINDOW), max(round(rows * zoom), DETAIL_WINDOW)
    levels = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    window = DETAIL_WINDOW, DETAIL_WINDOW
    across, down = (cv2.blur(np.abs(cv2.filter2D(levels, cv2.CV_32F, way)), window) for way in (ACROSS, ACROSS.T))
    # The window lends a blank part the detail of its neighbours, and this takes it back.
    least = cv2.erode(cv2.min(across, down), np.ones(window, np.uint8))
    return cv2.resize(least, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)


def legible(grey: Array, metres_a_pixel: float | None) -> Array:
    """Where a grey thumbnail is lit, not burnt out, and has detail."""
    least = np.interp(metres_a_pixel or FAR_METRES, (CLOSE_METRES, FAR_METRES), (LEAST_DETAIL_CLOSE, LEAST_DETAIL))
    dimness = min(max(float(grey.mean()) / DAYLIGHT, LEAST_DIMNESS), 1.0)
    detailed = detail(grey, metres_a_pixel) >= dimness * float(least)
    return np.asarray((grey >= LEAST_LIGHT) & (grey <= GLARE) & detailed)


class StaleBlocks:
    """Finds the parts of a live picture that have stopped changing, whatever ticks on in the rest."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._changed_at: Array = np.zeros((0, 0))

    def __call__(self, thumbnail: Array, time: float) -> Array:
        rows, columns = thumbnail.shape[:2]
        blocks = max(columns // BLOCK, 1), max(rows // BLOCK, 1)
        if self._last is None or self._last.shape != thumbnail.shape:
            self._changed_at = np.full(blocks[::-1], time)
        else:
            difference = cv2.absdiff(thumbnail, self._last).reshape(rows, -1).astype(np.float32)
            self._changed_at[cv2.resize(difference, blocks, interpolation=cv2.INTER_AREA) > 0] = time
        self._last = thumbnail
        stale = time - self._changed_at > STALE_SECONDS
        return cv2.resize(stale.view(np.uint8), (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
