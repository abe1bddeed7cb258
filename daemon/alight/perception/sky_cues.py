"""What one frame says of each thing that might be flying: the network's scores, and what the pixels show."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from .crowd import centres
from .detect import Detector
from .scene import Scene

MOST_CANDIDATES = 16
MOST_LOOKS = 4
PATCH = 24  # pixels across the resampled patch, whose middle half is the candidate
TINY = 32  # input pixels along a candidate that gets a second look
ZOOM = 2.0  # how much that look enlarges it
SMOOTH = 3.0  # grey levels; sky is no rougher than this,
DAYLIGHT = 70  # no darker than this,
BLUISH = 0.92  # and no less blue than this
INSIDE = slice(PATCH // 4, -PATCH // 4), slice(PATCH // 4, -PATCH // 4)
RING = np.pad(np.zeros((PATCH * 2 // 3,) * 2, bool), PATCH // 6, constant_values=True)


@dataclass
class Candidate:
    box: Array
    scores: Array  # one for each label
    second: Array | None = None  # the same, from a second look
    in_sky: bool = True
    texture: float = 0.0  # grey levels by which its sharpest detail stands out; a wisp of cloud has little
    motion: float | None = None  # grey levels by which it changed more than its surroundings did

    @property
    def shape(self) -> float:
        return math.log(max(self.box[2] - self.box[0], 1) / max(self.box[3] - self.box[1], 1))

    @property
    def size(self) -> float:
        return float((self.box[2:] - self.box[:2]).max())


def gather(boxes: Array, labels: int) -> list[Candidate]:
    """One candidate for each thing, whatever labels its boxes have. Things in the sky seldom overlap."""
    found = list[Candidate]()
    middles = centres(boxes)
    free = np.ones(len(boxes), bool)
    while free.any() and len(found) < MOST_CANDIDATES:
        best = int(free.argmax())
        held = ((boxes[best, :2] <= middles) & (middles <= boxes[best, 2:4])).all(1)
        same = free & (held | ((boxes[:, :2] <= middles[best]) & (middles[best] <= boxes[:, 2:4])).all(1))
        found.append(Candidate(boxes[best, :4], np.zeros(labels, np.float32)))
        np.maximum.at(found[-1].scores, boxes[same, 5].astype(int), boxes[same, 4])
        free &= ~same
    return found


def _window(box: Array, side: float, pixels: int) -> Array:
    """The homography from a square of `pixels` to one of `side` around the box's middle."""
    step = side / pixels
    x, y = ((box[:2] + box[2:]) / 2 - side / 2).tolist()
    return np.array([[step, 0, x + step / 2 - 0.5], [0, step, y + step / 2 - 0.5], [0, 0, 1]])


def _sample(picture: Array, window: Array, pixels: int) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, window, (pixels, pixels), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _grey(patch: Array) -> Array:
    return cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY).astype(np.float32)


def measure(candidates: list[Candidate], scene: Scene) -> None:
    motion = scene.pixel_motion
    back = np.eye(3) if motion is None else np.linalg.pinv(motion)  # plain sky looks the same however it moved
    for each in candidates:
        window = _window(each.box, max(2 * each.size, PATCH), PATCH)
        patch = _sample(scene.frame.picture, window, PATCH)
        grey = _grey(patch)
        blue, green, red = patch[RING].mean(0).tolist()
        detail = np.abs(grey - cv2.blur(grey, (5, 5)))
        each.in_sky = bool(detail[RING].mean() < SMOOTH and blue > max(DAYLIGHT, BLUISH * green, BLUISH * red))
        each.texture = float(detail[INSIDE].max())
        if scene.before:
            change = cv2.blur(np.abs(grey - _grey(_sample(scene.before.picture, back @ window, PATCH))), (3, 3))
            each.motion = float(change[INSIDE].max() - 2 * change[RING].mean())


def look_again(candidates: list[Candidate], picture: Array, closer: Detector, zoom: float, least: float) -> None:
    """Cut the best few tiny candidates from the full picture. `zoom` is what the first pass scaled it by."""
    pixels = closer.networks[0].size[0]
    for each in [each for each in candidates if each.size * zoom < TINY][:MOST_LOOKS]:
        boxes = closer(_sample(picture, _window(each.box, pixels / ZOOM / zoom, pixels), pixels), least).boxes
        boxes = boxes[((boxes[:, :2] - 4 <= pixels / 2) & (pixels / 2 <= boxes[:, 2:4] + 4)).all(1)]
        each.second = np.zeros_like(each.scores)
        np.maximum.at(each.second, boxes[:, 5].astype(int), boxes[:, 4])
