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
# Where each unknown stands in a guess
FOV = 0
MOUNT = slice(1, 4)
DELAY = 4
LEVEL = 5  # of the ground

FOV_RANGE = 10, 140  # degrees
DELAY_RANGE = 0, 0.6  # seconds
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

    def _view(self, guess: Array, arrival: float) -> View | None:
        sortie = self._sortie
        position = sample(sortie.positions, arrival - guess[DELAY])
        attitude = sample(sortie.attitudes, arrival - guess[DELAY])
        if position is None or attitude is None:
            return None
        return View.of(position, from_quaternion(attitude), tuple(guess[MOUNT]), sortie.size, guess[FOV])

    def misses(self, guess: Array) -> Array:
        sortie = self._sortie
        misses = []
        for start, end, moved in self._pairs:
            before = self._view(guess, start)
            after = self._view(guess, end)
            if before is None or after is None:
                misses.append(np.full_like(moved, np.nan))
                continue
            places = before.to_ground(PROBES * sortie.size, guess[LEVEL])
            expected = transform(after.from_ground(guess[LEVEL]), places)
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
            guess[FOV] = np.clip(guess[FOV], *FOV_RANGE)
            guess[DELAY] = np.clip(guess[DELAY], *DELAY_RANGE)
            guess[LEVEL] = max(guess[LEVEL], lowest)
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
    if (doubt[:LEVEL] > MOST_DOUBT).any():
        raise UserError("the flight was too gentle to calibrate from; fly forwards, sideways and up, with brisk stops")
    roll, pitch, yaw = (round(math.remainder(angle, 360), 1) for angle in answer[MOUNT])
    return Calibration(round(float(answer[FOV]), 1), (roll, pitch, yaw), round(float(answer[DELAY]), 3), miss)
