"""The level of the ground, and whether picture and telemetry agree.

Height above home is not height above the ground. A rangefinder measures it; without one, the ground's
motion in the picture against the aircraft's own does. The same comparison shows a wrong mount.
"""

import math

import numpy as np

from ..arrays import Array
from ..geometry.view import PROBES, View
from ..perception.motion import transform

UNKNOWN = 100.0  # metres of doubt before any measurement
ROUGHNESS = 0.1  # square metres of doubt gained for each metre flown
PARALLAX = 0.1  # radians needed for one measurement
AGREEMENT = 0.75  # the least cosine between the seen and the expected motion
DOUBTS = 2  # disagreements that end trust; twice as many once it has been earned
LEAST_HEIGHT = 4.0  # lower than this, one person can fill the picture and pass for the ground


class GroundLevel:
    def __init__(self) -> None:
        self.level, self.sigma = 0.0, UNKNOWN
        self._doubts = 0
        self._key: tuple[View, Array] | None = None  # an earlier view, and the picture's motion since
        self._last: Array | None = None

    @property
    def trusted(self) -> bool:
        return self._doubts < DOUBTS

    def height(self, view: View) -> float | None:
        """The camera's height, if it is known well enough to map by."""
        height = self.level - float(view.position[2])
        return height if height > 0 and self.sigma < 0.15 * height + 0.3 else None

    def rest(self, view: View) -> None:
        """The aircraft stands on the ground."""
        self.level, self.sigma, self._key, self._last = float(view.position[2]) + 0.1, 0.3, None, view.position

    def update(self, view: View, motion: Array | None, ranged: float | None, open_ground: bool) -> None:
        if self._last is not None:
            flown = math.dist(view.position[:2], self._last[:2])
            self.sigma = math.sqrt(self.sigma**2 + ROUGHNESS * flown)
        self._last = view.position
        if ranged is not None:
            # Over a tree or a roof the beam finds the top of it, which is not where people stand.
            self._measure(
                ranged,
                0.15 if open_ground or self.height(view) is None else 0.5 * abs(ranged - view.position[2]) + 0.15,
            )
        if motion is None or self._key is None:
            self._key = view, np.eye(3)
            return
        self._key = self._key[0], motion @ self._key[1]
        if self._triangulate(*self._key, view):
            self._key = view, np.eye(3)

    def _measure(self, level: float, sigma: float) -> None:
        surprise = level - self.level
        if abs(surprise) > 3 * math.hypot(self.sigma, sigma):
            self.sigma = abs(surprise) / 2
        gain = self.sigma**2 / (self.sigma**2 + sigma**2)
        self.level += float(gain * surprise)
        self.sigma = max(self.sigma * math.sqrt(1 - gain), 0.1)

    def _triangulate(self, key: View, motion: Array, view: View) -> bool:
        """Measure from the two views if they lie far enough apart, and say whether the key is spent."""
        before, after = key.slopes(PROBES * key.size), view.slopes(transform(motion, PROBES) * view.size)
        usable = np.isfinite(before + after).all(1) & (np.abs(after) < 2).all(1)
        if usable.sum() < 3:
            return True
        moved = view.position - key.position
        # For level ground, parallax * (height at the key) = baseline.
        parallax, baseline = (before - after)[usable], moved[:2] - moved[2] * after[usable]
        seen, flown = (math.sqrt(np.sum(each**2) / len(each)) for each in (parallax, baseline))
        turned = math.acos(np.clip((np.trace(key.axes.T @ view.axes) - 1) / 2, -1, 1))
        if seen < PARALLAX + 0.2 * turned:
            return turned > 0.8
        cosine = float(np.sum(parallax * baseline)) / len(parallax) / (seen * flown + 1e-9)
        if cosine < AGREEMENT:
            if seen < 2 * PARALLAX + 0.3 * turned:
                return False  # over so short a way, the noise of the position can do this
            if (self.height(view) or math.inf) > LEAST_HEIGHT:
                self._doubts = min(self._doubts + 1, 2 * DOUBTS)
            return True
        # A climb looks the same however the camera is turned about its lens, so it proves no mount.
        if math.hypot(*moved[:2]) > abs(moved[2]):
            self._doubts = max(self._doubts - 1, -DOUBTS)
        height = flown / (seen * cosine)
        self._measure(
            key.position[2] + height, (0.06 + 0.3 * turned + math.sqrt(1 - min(cosine, 1) ** 2) / 3) * height + 0.1
        )
        return True
