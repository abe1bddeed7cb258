"""ByteTrack, with real time steps and the camera's own motion taken out."""

import math

import numpy as np

from .. import _core
from ..arrays import Array
from .motion import transform

# A track is one row. Both axes share one Kalman covariance (PP, PV, VV), in units of the box's size.
X, Y, W, H, VX, VY, PP, PV, VV, LABEL, SEEN, HITS, ID = range(13)
MEASUREMENT = 0.1**2
ACCELERATION = 1.0**2
FIRST_SPEED = 1.5**2
STRONG_IOU, WEAK_IOU = 0.2, 0.35
LOST_SECONDS = 2.0
MOST_REACH = 2.5  # box sizes
SIZE_GAIN = 0.4


class Tracker:
    def __init__(self, strong: float, weak: float, agility: float = 1.0) -> None:
        """Boxes scoring `strong` can start a track, and those scoring `weak` can only continue one.

        `agility` is how much quicker than a walker its things are, for their size.
        """
        self._strong, self._weak, self._agility = strong, weak, agility
        self._tracks = np.zeros((0, 13))
        self._time, self._next_id = -math.inf, 1

    def update(self, boxes: Array, time: float, motion: Array | None) -> Array:
        """A track id for each box, or 0. `motion` takes the last frame's pixels to this one's."""
        if not math.isfinite(time):
            raise ValueError("a frame's time must be finite")
        if time < self._time:
            self.forget()
        tracks = self._tracks
        # One sighting earns no memory, but at a low frame rate every track lives to the next frame.
        tracks = tracks[
            (tracks[:, SEEN] == self._time) | ((tracks[:, HITS] > 1) & (time - tracks[:, SEEN] < LOST_SECONDS))
        ]
        if len(tracks):
            _predict(tracks, time - self._time, motion, ACCELERATION * self._agility**2)
        partner = self._match(tracks, boxes)
        matched = partner >= 0
        tracks[partner[matched]] = _correct(tracks[partner[matched]], boxes[matched], time)
        fresh = ~matched & (boxes[:, 4] >= self._strong)
        born = self._start(boxes[fresh], time)
        ids = np.zeros(len(boxes), np.int64)
        ids[matched], ids[fresh] = tracks[partner[matched], ID], born[:, ID]
        self._tracks, self._time = np.concatenate([tracks, born]), time
        return ids

    def speed(self, track: int) -> float:
        """Pixels a second, with the camera's own motion taken out."""
        return float(np.hypot(*self._tracks[self._tracks[:, ID] == track, VX : VY + 1][0]))

    def forget(self) -> None:
        self._tracks = self._tracks[:0]

    def _match(self, tracks: Array, boxes: Array) -> Array:
        """Strong boxes meet every track; weak ones meet those left over, and must lie closer."""
        expected = np.empty((len(tracks), 6), np.float32)
        half = tracks[:, W : H + 1] / 2
        expected[:, :2], expected[:, 2:4] = tracks[:, :2] - half, tracks[:, :2] + half
        # Small, fast or seldom seen things do not overlap themselves, so they match by distance too.
        expected[:, 4] = np.minimum(0.3 + 2.5 * np.sqrt(tracks[:, PP]), MOST_REACH) * np.sqrt(
            tracks[:, W] * tracks[:, H]
        )
        expected[:, 5] = tracks[:, LABEL]
        strong = boxes[:, 4] >= self._strong
        weak = ~strong & (boxes[:, 4] >= self._weak)
        partner = np.full(len(boxes), -1)
        partner[strong] = _core.associate(expected, boxes[strong], STRONG_IOU)
        expected[partner[partner >= 0], 5] = -1
        expected[:, 4] *= 0.5
        partner[weak] = _core.associate(expected, boxes[weak], WEAK_IOU)
        return partner

    def _start(self, boxes: Array, time: float) -> Array:
        born = np.zeros((len(boxes), 13))
        born[:, :2], born[:, W : H + 1] = (boxes[:, :2] + boxes[:, 2:4]) / 2, boxes[:, 2:4] - boxes[:, :2]
        born[:, PP], born[:, VV], born[:, LABEL], born[:, SEEN], born[:, HITS] = (
            MEASUREMENT,
            FIRST_SPEED * self._agility**2,
            boxes[:, 5],
            time,
            1,
        )
        born[:, ID] = np.arange(self._next_id, self._next_id + len(boxes))
        self._next_id += len(boxes)
        return born


def _predict(tracks: Array, dt: float, motion: Array | None, noise: float) -> None:
    tracks[:, :2] += tracks[:, VX : VY + 1] * dt
    tracks[:, PP] += dt * (2 * tracks[:, PV] + dt * tracks[:, VV]) + noise * dt**3 / 3
    tracks[:, PV] += dt * tracks[:, VV] + noise * dt**2 / 2
    tracks[:, VV] += noise * dt
    if motion is not None:
        tracks[:, :2] = transform(motion, tracks[:, :2])
        tracks[:, VX : VY + 1] = tracks[:, VX : VY + 1] @ motion[:2, :2].T


def _correct(tracks: Array, boxes: Array, time: float) -> Array:
    gains = tracks[:, PP : PV + 1] / (tracks[:, PP : PP + 1] + MEASUREMENT)
    surprise = (boxes[:, :2] + boxes[:, 2:4]) / 2 - tracks[:, :2]
    tracks[:, :2] += gains[:, :1] * surprise
    tracks[:, VX : VY + 1] += gains[:, 1:] * surprise
    tracks[:, W : H + 1] += SIZE_GAIN * (boxes[:, 2:4] - boxes[:, :2] - tracks[:, W : H + 1])
    tracks[:, VV] -= gains[:, 1] * tracks[:, PV]
    tracks[:, PP : PV + 1] *= 1 - gains[:, :1]
    tracks[:, SEEN] = time
    tracks[:, HITS] += 1
    return tracks
