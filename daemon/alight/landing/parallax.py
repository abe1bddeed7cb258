"""Measures the ground's level from how the picture moves against how the aircraft does.

The same comparison shows a camera that is mounted the wrong way round.
"""

import math

import numpy as np
from msgspec import Struct

from ..arrays import Array
from ..geometry.view import PROBES, View
from ..perception.motion import transform
from ..records import CameraPose, Observation, Record

LEAST_PARALLAX = 0.1  # radians needed for one measurement,
PARALLAX_A_TURN = 0.2  # and this much more for each radian that the camera turned
MOST_TURN = 0.8  # radians, after which the key view is given up
STEEPEST_RAY = 2.0  # metres out for each metre down
MOST_SLANT = 0.35  # the same, of a way that counts as vertical
LEAST_PROBES = 3
AGREEMENT = 0.75  # the least cosine between the seen and the expected motion
DISAGREEMENTS = 2  # that end trust; twice as many once it has been earned
LEAST_HEIGHT = 4.0  # lower than this, one person can fill the picture and pass for the ground
# A measurement's doubt: a share of the height, more for each radian turned and for motion that is askew, and a floor.
DOUBT_SHARE = 0.06
DOUBT_A_TURN = 0.3
DOUBT_ASKEW = 1 / 3
DOUBT_METRES = 0.1
UNMOVED = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


class Measurement(Record, frozen=True):
    level: float  # of the ground, in metres down
    doubt: float
    seen_from: float = 0.0  # metres down
    vertical: bool = False  # from a climb or a descent, which neither the field of view nor the GPS can spoil


class Parallax(Struct):
    key: CameraPose | None = None  # an earlier view
    motion: tuple[float, ...] = UNMOVED  # of the picture, since that view
    last_time: float | None = None
    disagreements: int = 0  # less agreements

    @property
    def agrees(self) -> bool:
        return self.disagreements < DISAGREEMENTS

    def measure(self, observation: Observation, height: float | None) -> Measurement | None:
        """Each time that the camera has moved far enough. `height` is the present estimate."""
        unbroken = observation.previous_time == self.last_time
        self.last_time = observation.time
        if observation.pose is None or observation.motion is None or self.key is None or not unbroken:
            return self._renew(observation.pose)
        motion = np.reshape(observation.motion, (3, 3)) @ np.reshape(self.motion, (3, 3))
        self.motion = tuple(motion.ravel().tolist())
        return self._triangulate(View.at(self.key), motion, View.at(observation.pose), height)

    def _triangulate(self, key: View, motion: Array, view: View, height: float | None) -> Measurement | None:
        before = key.slopes(PROBES * key.size)
        after = view.slopes(transform(motion, PROBES) * view.size)
        usable = np.isfinite(before + after).all(1) & (np.abs(after) < STEEPEST_RAY).all(1)
        turned = math.acos(np.clip((np.trace(key.axes.T @ view.axes) - 1) / 2, -1, 1))
        if usable.sum() < LEAST_PROBES or turned > MOST_TURN:
            return self._renew(view.pose)

        # For level ground, parallax * (height at the key) = baseline.
        moved = view.position - key.position
        parallax = (before - after)[usable]
        baseline = moved[:2] - moved[2] * after[usable]
        seen = _root_mean_square(parallax)
        flown = _root_mean_square(baseline)
        needed = LEAST_PARALLAX + PARALLAX_A_TURN * turned
        if seen < needed:
            return None
        cosine = float(np.sum(parallax * baseline)) / len(parallax) / (seen * flown + 1e-9)
        if cosine < AGREEMENT:
            if seen < 2 * needed:
                return None  # over so short a way, the noise of the position can do this
            if height is None or height > LEAST_HEIGHT:
                self.disagreements = min(self.disagreements + 1, 2 * DISAGREEMENTS)
            return self._renew(view.pose)

        # A climb looks the same however the camera is turned about its lens, so it proves no mount.
        if math.hypot(*moved[:2]) > abs(moved[2]):
            self.disagreements = max(self.disagreements - 1, -DISAGREEMENTS)
        self._renew(view.pose)
        measured = flown / (seen * cosine)
        askew = math.sqrt(1 - min(cosine, 1) ** 2)
        share = DOUBT_SHARE + DOUBT_A_TURN * turned + DOUBT_ASKEW * askew
        down = float(key.position[2])
        vertical = bool(math.hypot(*moved[:2]) < MOST_SLANT * abs(moved[2]))
        return Measurement(down + measured, share * measured + DOUBT_METRES, down, vertical)

    def _renew(self, pose: CameraPose | None) -> Measurement | None:
        """Start again from this view, with nothing measured."""
        self.key = pose
        self.motion = UNMOVED
        return None


def _root_mean_square(vectors: Array) -> float:
    return math.sqrt(np.sum(vectors**2) / len(vectors))
