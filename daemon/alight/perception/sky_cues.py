"""What one frame says of each thing that might be flying: the network's scores, and what the pixels show."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ..arrays import Array
from .detect import Detector
from .scene import Scene

MOST_CANDIDATES, MOST_LOOKS = 32, 4
PATCH = 24  # pixels across the resampled patch, whose middle half is the candidate
TINY, ZOOM = 24, 2.0  # input pixels along a candidate that gets a second look, and how much that enlarges it
INSIDE = slice(PATCH // 4, -PATCH // 4), slice(PATCH // 4, -PATCH // 4)
RING = np.pad(np.zeros((PATCH * 2 // 3,) * 2, bool), PATCH // 6, constant_values=True)


@dataclass
class Candidate:
    box: Array
    scores: Array  # one for each label
    second: Array | None = None  # the same, from a second look
    clutter: float = 0.0  # grey levels by which its surroundings are rough; sky is under 2
    texture: float = 0.0  # and the same, of itself
    motion: float | None = None  # grey levels by which it changed more than its surroundings did
    patch: Array = field(default_factory=lambda: np.zeros(0))


def gather(boxes: Array, labels: int) -> list[Candidate]:
    """One candidate for each thing, whatever labels its boxes have. Things in the sky seldom overlap."""
    found, middles = list[Candidate](), (boxes[:, :2] + boxes[:, 2:4]) / 2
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
    step, (x, y) = side / pixels, ((box[:2] + box[2:]) / 2 - side / 2).tolist()
    return np.array([[step, 0, x + step / 2 - 0.5], [0, step, y + step / 2 - 0.5], [0, 0, 1]])


def _sample(picture: Array, window: Array, pixels: int) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(picture, window, (pixels, pixels), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _grey(picture: Array, window: Array) -> Array:
    return cv2.cvtColor(_sample(picture, window, PATCH), cv2.COLOR_BGR2GRAY).astype(np.float32)


def measure(candidates: list[Candidate], scene: Scene) -> None:
    motion = scene.pixel_motion
    back = np.eye(3) if motion is None else np.linalg.pinv(motion)  # plain sky looks the same however it moved
    for each in candidates:
        window = _window(each.box, max(2 * float((each.box[2:] - each.box[:2]).max()), PATCH), PATCH)
        each.patch = _grey(scene.frame.picture, window)
        detail = np.abs(each.patch - cv2.blur(each.patch, (5, 5)))
        each.clutter, each.texture = float(detail[RING].mean()), float(detail[INSIDE].max())
        if scene.before:
            change = cv2.blur(np.abs(each.patch - _grey(scene.before.picture, back @ window)), (3, 3))
            each.motion = float(change[INSIDE].max() - 2 * change[RING].mean())


def look_again(candidates: list[Candidate], picture: Array, closer: Detector, zoom: float, least: float) -> None:
    """Cut the best few tiny candidates from the full picture. `zoom` is what the first pass scaled it by."""
    pixels = closer.networks[0].size[0]
    tiny = [each for each in candidates if (each.box[2:] - each.box[:2]).max() * zoom < TINY]
    for each in tiny[:MOST_LOOKS]:
        boxes = closer(_sample(picture, _window(each.box, pixels / ZOOM / zoom, pixels), pixels), least).boxes
        boxes = boxes[((boxes[:, :2] - 4 <= pixels / 2) & (pixels / 2 <= boxes[:, 2:4] + 4)).all(1)]
        each.second = np.zeros_like(each.scores)
        np.maximum.at(each.second, boxes[:, 5].astype(int), boxes[:, 4])
