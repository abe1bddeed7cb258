"""What every role notices of a frame as a whole: how the camera moved, and whether it shows anything."""

import zlib
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..cameras.frame import Frame
from ..messages import Object
from ..records import Blindness
from .detect import Pass
from .motion import Matches, match_points, rescale, thumbnails

THUMBNAIL_SIDE = 160
DARK = 30  # the grey level under which a pixel is unlit
GLARE = 248  # the mean grey level over which a picture is blank
FLAT = 1.0  # and the spread under which it is
LIT_SHARE = 0.05
LONGEST_LOOP = 8  # frames; a driver whose sensor has stopped may hand out its ring of buffers again and again


@dataclass(frozen=True)
class Scene:
    frame: Frame
    network: Pass
    thumbnail: Array
    grey: Array
    before: Frame | None  # the last frame, if this one follows on from it
    grey_before: Array | None
    matches: Matches | None
    motion: Array | None  # from that frame to this one, in fractions of the picture
    blind: Blindness | None

    @property
    def pixel_motion(self) -> Array | None:
        return None if self.motion is None else rescale(self.motion, *self.frame.size)


@dataclass(frozen=True)
class Perceived(Scene):
    objects: list[Object]
    object_boxes: Array  # a row for each of `objects`
    counted: Array  # the boxes of people who count towards a crowd
    suspects: Array  # all that might be something, tracked or not


def blindness(grey: Array, flat: float) -> Blindness | None:
    mean, spread = (value.item() for value in cv2.meanStdDev(grey))
    if np.count_nonzero(grey >= DARK) < LIT_SHARE * grey.size:
        return Blindness.DARK
    return Blindness.BLANK if mean > GLARE or spread < flat else None


class SceneReader:
    def __init__(self, input_size: tuple[int, int], live: bool, flat: float = FLAT) -> None:
        self._shrink = max(round(max(input_size) / THUMBNAIL_SIDE), 1)
        self._live = live
        self._flat = flat
        self._last: Scene | None = None
        self._checksums: deque[int] = deque(maxlen=LONGEST_LOOP)

    def __call__(self, frame: Frame, network: Pass) -> Scene:
        thumbnail, grey = thumbnails(network.small, self._shrink)
        blind = blindness(grey, self._flat)
        checksum = zlib.crc32(thumbnail)
        last = self._last
        before = grey_before = matches = motion = None
        if last and frame.follows(last.frame):
            before = last.frame
            grey_before = last.grey
            if not network.crowd:
                matches = match_points(last.grey, grey)
                motion = matches.homography()
            # A working sensor never gives the same picture twice.
            if self._live and not blind and checksum in self._checksums:
                blind = Blindness.FROZEN
        self._checksums.append(checksum)
        self._last = Scene(frame, network, thumbnail, grey, before, grey_before, matches, motion, blind)
        return self._last


def describe(labels: tuple[str, ...], boxes: Array, ids: Array) -> list[Object]:
    rows = boxes.astype(float)
    columns = rows[:, :4].round(1).tolist(), rows[:, 4].round(4).tolist(), rows[:, 5].astype(int).tolist(), ids.tolist()
    return [Object(labels[label], score, box, track or None) for box, score, label, track in zip(*columns, strict=True)]
