"""Key frames: between passes of the network, optical flow carries its boxes along."""

import math

import cv2
import numpy as np

from ..arrays import Array
from ..cameras.frame import Frame
from ..messages import Object
from .motion import thumbnails

WIDTH = 640
WINDOW = (11, 11)
LEVELS = 3
BEHIND = 1.5  # frame periods that a key frame must take before any are carried
CARRY_SHARE = 0.5  # of a key frame's time; carrying for longer would leave too few fresh sights
MOST_SECONDS = 0.5
SMOOTHING = 0.1


class Schedule:
    """Which frames the network must see."""

    def __init__(self, every: int | None) -> None:
        """With None, frames are carried only while key frames take so long that the camera's are being dropped."""
        self._every = every
        self._carried = 0
        self._key: Frame | None = None
        self._work = 0.0
        self._until = -math.inf

    def carries(self, frame: Frame, now: float) -> bool:
        key = self._key
        if key is None or not frame.follows(key) or frame.number <= key.number:
            return False
        self._carried += 1
        if self._every:
            return self._carried < self._every and frame.time - key.time < MOST_SECONDS
        period = (frame.time - key.time) / (frame.number - key.number)
        return self._work > BEHIND * period and now < self._until

    def keyed(self, frame: Frame, work: float, now: float) -> None:
        self._key = frame
        self._carried = 0
        self._work += SMOOTHING * (work - self._work)
        self._until = now + min(CARRY_SHARE * self._work, MOST_SECONDS)


def _grey(frame: Frame) -> Array:
    return thumbnails(frame.picture, max(max(frame.size) / WIDTH, 1))[1]


class Carrier:
    def __init__(self, key: Frame, objects: list[Object]) -> None:
        self._objects = objects
        self._boxes = np.array([each.box for each in objects], np.float32).reshape(-1, 4)
        self._last = _grey(key) if objects else None

    def __call__(self, frame: Frame) -> list[Object]:
        """The key frame's objects where they are now, less those that have left the picture."""
        if self._last is None:
            return []
        grey = _grey(frame)
        boxes = self._boxes
        zoom = grey.shape[1] / frame.size[0]
        start = (boxes[:, :2] + boxes[:, 2:]) * np.float32(zoom / 2) - np.float32(0.5)
        end, found, _ = cv2.calcOpticalFlowPyrLK(self._last, grey, start, start.copy(), winSize=WINDOW, maxLevel=LEVELS)
        good = found.ravel() > 0
        shifts = (end - start) / zoom
        shifts[~good] = np.median(shifts[good], 0) if good.any() else 0
        boxes += np.tile(shifts, 2)
        self._last = grey
        inside = boxes.astype(float).clip(0, frame.size * 2).round(1).tolist()
        return [
            Object(each.label, each.score, (x0, y0, x1, y1), each.track)
            for each, (x0, y0, x1, y1) in zip(self._objects, inside, strict=True)
            if x1 > x0 and y1 > y0
        ]
