"""Finds the field of view, mount and delay that best explain how the ground moved in the picture."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..config import Camera
from ..errors import UserError
from ..perception.motion import transform
from ..records import Series
from .poses import from_quaternion, sample
from .view import PROBES, View

SPAN = 0.5  # seconds between the two frames of a pair
LEAST_PAIRS = 20
MOST_PAIRS = 150
# The unknowns are fov, the mount (3), delay, and the ground's level.
STEPS = np.array([0.05, 0.05, 0.05, 0.05, 0.002, 0.02])
MOST_DOUBT = np.array([2.0, 1.5, 1.5, 2.0, 0.02])
MOST_ERROR = 0.01  # of the picture's width


@dataclass(frozen=True)
class Calibration:
    fov: float
    mount: tuple[float, float, float]
    delay: float
    error: float  # the median miss, in picture widths


@dataclass(frozen=True)
class Sortie:
    """What a calibration flight recorded."""

    size: tuple[int, int]
    positions: Series
    attitudes: Series
    motions: list[tuple[float, Array | None]]  # when each frame arrived, and the motion since the one before

    def pairs(self) -> list[tuple[float, float, Array]]:
        pairs = []
        start = None
        chain = np.eye(3)
        for time, motion in self.motions:
            if motion is not None and start is not None:
                chain = motion @ chain
                if time - start < SPAN:
                    continue
                covered = all(
                    sample(s, t) is not None for s in (self.positions, self.attitudes) for t in (start - 0.6, time)
                )
                pairs += [(start, time, transform(chain, PROBES))] if covered else []
            start = time
            chain = np.eye(3)
        return pairs[-MOST_PAIRS:]


class _Fit:
    def __init__(self, sortie: Sortie, pairs: list[tuple[float, float, Array]]) -> None:
        self._sortie = sortie
        self._pairs = pairs

    def misses(self, guess: Array) -> Array:
        sortie = self._sortie
        mount = tuple(guess[1:4])
        misses = []
        for start, end, moved in self._pairs:
            poses = (
                (sample(sortie.positions, t - guess[4]), sample(sortie.attitudes, t - guess[4])) for t in (start, end)
            )
            views = [
                View.of(p, from_quaternion(a), mount, sortie.size, guess[0])
                for p, a in poses
                if p is not None and a is not None
            ]
            if len(views) < 2:
                misses.append(np.full_like(moved, np.nan))
                continue
            expected = transform(views[1].from_ground(guess[5]), views[0].to_ground(PROBES * sortie.size, guess[5]))
            misses.append((expected - moved * sortie.size) / sortie.size[0])
        return np.asarray(np.nan_to_num(np.ravel(misses), nan=0.1))

    def solve(self, guess: Array, rounds: int) -> tuple[float, Array, Array]:
        """Damped Gauss-Newton that pays little heed to outliers. Returns the miss, the answer and its doubt."""
        lowest = max(row[3] for row in self._sortie.positions) + 1
        for _ in range(rounds):
            misses = self.misses(guess)
            weights = 1 / np.hypot(1, misses / (3 * np.median(np.abs(misses)) + 1e-6))
            slopes = np.column_stack([(self.misses(guess + step) - misses) * weights for step in np.diag(STEPS)])
            inverse = np.linalg.inv(slopes.T @ slopes + 1e-12 * np.eye(6))
            guess = guess - (inverse @ slopes.T @ (misses * weights)).clip(-200, 200) * STEPS
            guess[0], guess[4], guess[5] = np.clip(guess[0], 10, 140), np.clip(guess[4], 0, 0.6), max(guess[5], lowest)
        miss = float(np.median(np.abs(self.misses(guess))))
        # The probes of one pair share its errors, so they count as one measurement.
        return miss, guess, np.sqrt(np.diag(inverse) * len(PROBES)) * STEPS * 1.5 * miss


def calibrate(sortie: Sortie, camera: Camera) -> Calibration:
    pairs = sortie.pairs()
    if len(pairs) < LEAST_PAIRS:
        raise UserError("too few frames showed textured ground together with a pose; fly for longer, in daylight")
    fit = _Fit(sortie, pairs)
    roll, pitch, yaw = camera.turned
    mounts = [(roll, pitch, yaw + turn) for turn in (0, 90, 180, 270)] + [(roll + 180, pitch, yaw)]
    tries = [fit.solve(np.array([camera.fov, *mount, camera.delay, 0.0]), 3) for mount in mounts]
    miss, answer, doubt = fit.solve(min(tries, key=lambda each: each[0])[1], 8)
    if miss > MOST_ERROR:
        raise UserError("no camera explains this flight; fly over flat ground, with the camera looking down")
    if (doubt[:5] > MOST_DOUBT).any():
        raise UserError("the flight was too gentle to calibrate from; fly forwards, sideways and up, with brisk stops")
    roll, pitch, yaw = (round(math.remainder(angle, 360), 1) for angle in answer[1:4])
    return Calibration(round(float(answer[0]), 1), (roll, pitch, yaw), round(float(answer[4]), 3), miss)
