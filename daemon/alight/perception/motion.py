"""How the whole picture moved between two frames."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from .. import _core
from ..arrays import Array

GRID = 7, 5
WINDOW = 12, 12
LEAST_POINTS = 10
TOLERANCE = 0.7  # thumbnail pixels
SPACING = 4
MOST_OF_THE_GRID = 0.75


@functools.lru_cache(maxsize=4)
def _grid(height: int, width: int) -> Array:
    xs, ys = np.meshgrid(np.linspace(0.1, 0.9, GRID[0]) * width, np.linspace(0.12, 0.88, GRID[1]) * height)
    return np.column_stack([xs.ravel(), ys.ravel()]).astype(np.float32)


def shrunk(picture: Array, shrink: float) -> Array:
    height, width = (max(int(side / shrink), 1) for side in picture.shape[:2])
    small = np.empty((height, width, 3), np.uint8)
    _core.letterbox(picture, small, (width, height))
    return small


def thumbnails(picture: Array, shrink: float) -> tuple[Array, Array]:
    """A small copy in colour, and one in grey."""
    small = shrunk(picture, shrink)
    return small, cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)


@dataclass(frozen=True)
class Matches:
    """Points that were followed from one grey thumbnail to the next, in its pixels."""

    before: Array
    after: Array
    shape: tuple[int, ...]

    def homography(self) -> Array | None:
        """What most of the points agree on, in fractions of the picture; None if too few do."""
        if len(self.before) < LEAST_POINTS:
            return None
        matrix, inliers = cv2.findHomography(self.before, self.after, cv2.RANSAC, TOLERANCE, maxIters=60)
        if matrix is None or inliers.sum() < LEAST_POINTS:
            return None
        return rescale(matrix, 1 / self.shape[1], 1 / self.shape[0])

    def clear_of(self, boxes: Array) -> "Matches":
        """Without the points that something in one of these boxes may have dragged along."""
        margin = WINDOW[0] / 2
        points = self.after[:, None]
        near = ((points > boxes[:, :2] - margin) & (points < boxes[:, 2:4] + margin)).all(2).any(1)
        return Matches(self.before[~near], self.after[~near], self.shape)


def match_points(before: Array, after: Array, start: Array | None = None) -> Matches:
    if before.shape != after.shape:
        return Matches(np.zeros((0, 2)), np.zeros((0, 2)), after.shape)
    if start is None:
        start = _grid(*before.shape)
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, start, start.copy(), winSize=WINDOW, maxLevel=3, criteria=criteria, minEigThreshold=2e-5
    )
    good = found.ravel() > 0
    return Matches(start[good] + 0.5, end[good] + 0.5, after.shape)


def points_within(mask: Array) -> Array | None:
    """Points to follow whose windows keep inside a mask, since the edge of a dead patch would hold them still.

    None if the usual grid will do, or if there is no room for enough of them.
    """
    room = cv2.erode(mask.view(np.uint8), np.ones(WINDOW, np.uint8))
    x, y = _grid(*mask.shape).astype(int).T
    if room[y, x].mean() >= MOST_OF_THE_GRID:
        return None
    border = WINDOW[0] // 2
    places = np.argwhere(room[border:-border:SPACING, border:-border:SPACING])[:, ::-1] * SPACING + border
    if len(places) < len(x):
        return None
    return np.asarray(places[np.linspace(0, len(places) - 1, len(x)).astype(int)], np.float32)


def camera_motion(before: Array, after: Array) -> Array | None:
    """The homography between two grey thumbnails, in fractions of their size; None if it cannot be told."""
    return match_points(before, after).homography()


def rescale(matrix: Array, across: float, down: float) -> Array:
    """The same homography, for coordinates that are multiplied by these factors."""
    factors = np.array([across, down, 1])
    return np.asarray(matrix * factors[:, None] / factors)


def transform(matrix: Array, points: Array) -> Array:
    """Apply a homography to rows of x, y."""
    mapped = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(mapped[:, :2] / mapped[:, 2:])
