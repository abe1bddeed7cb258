"""The ground camera's perception: one frame in, tracked objects and terrain out."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..cameras.frame import Frame
from ..messages import Object
from .detect import Detector, Pass
from .motion import camera_motion, rescale, thumbnails
from .track import Tracker

THUMBNAIL_SIDE = 160
DARK, GLARE, FLAT = 30, 248, 1.0  # grey levels: of a pixel, the mean, the spread
LIT_SHARE = 0.05


@dataclass(frozen=True)
class Perceived:
    frame: Frame
    network: Pass
    objects: list[Object]
    object_boxes: Array  # a row for each of `objects`
    counted: Array  # the boxes of people who count towards a crowd
    suspects: Array  # all that might be something, tracked or not
    thumbnail: Array
    grey: Array
    motion: Array | None  # from the last frame to this one, in fractions of the picture
    blind: str | None


def blindness(grey: Array) -> str | None:
    mean, spread = (value.item() for value in cv2.meanStdDev(grey))
    if np.count_nonzero(grey >= DARK) < LIT_SHARE * grey.size:
        return "too dark"
    return "blank picture" if mean > GLARE or spread < FLAT else None


class GroundPerception:
    def __init__(self, detector: Detector, min_score: float | None, live: bool) -> None:
        self.detector, self._min_score, self._live = detector, min_score, live
        self._thresholds = detector.sees.thresholds
        self._person = detector.sees.labels.index("person") if "person" in detector.sees.labels else -1
        self._shrink = max(round(max(detector.networks[-1].size) / THUMBNAIL_SIDE), 1)
        self._tracker = Tracker(self._thresholds.score, self._thresholds.track)
        self._last: tuple[tuple[str, tuple[int, int]], Array, Array] | None = None

    def __call__(self, frame: Frame) -> Perceived:
        limits = self._thresholds
        network = self.detector(
            frame.picture,
            min(limits.track, limits.suspect, limits.crowd, 1 if self._min_score is None else self._min_score),
        )
        thumbnail, grey = thumbnails(network.small, self._shrink)
        stream, motion, blind = (frame.source, frame.size), None, blindness(grey)
        if self._last and self._last[0] == stream and not frame.still:
            motion = None if network.crowd else camera_motion(self._last[1], grey)
            # A working sensor never gives the same picture twice.
            if self._live and not blind and cv2.norm(self._last[2], network.small, cv2.NORM_INF) == 0:
                blind = "frozen picture"
        else:
            self._tracker.forget()
        self._last = stream, grey, network.small

        boxes = network.boxes
        scores = boxes[:, 4]
        ids = self._tracker.update(boxes, frame.time, None if motion is None else rescale(motion, *frame.size))
        usual = (scores >= limits.score) | (ids > 0)
        shown = usual if self._min_score is None else scores >= self._min_score
        counted = (scores >= limits.crowd) & (boxes[:, 5] == self._person)
        objects = self._describe(boxes[shown], ids[shown])
        return Perceived(
            frame,
            network,
            objects,
            boxes[shown],
            boxes[counted],
            boxes[(scores >= limits.suspect) | (ids > 0)],
            thumbnail,
            grey,
            motion,
            blind,
        )

    def _describe(self, boxes: Array, ids: Array) -> list[Object]:
        labels, rows = self.detector.sees.labels, boxes.astype(float)
        columns = (
            rows[:, :4].round(1).tolist(),
            rows[:, 4].round(4).tolist(),
            rows[:, 5].astype(int).tolist(),
            ids.tolist(),
        )
        return [
            Object(labels[label], score, box, track or None) for box, score, label, track in zip(*columns, strict=True)
        ]
