"""Least squares for the field of view, mount and delay that explain how the picture moved."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..config import Camera
from ..records import Series
from .rotations import from_quaternions, mount_matrix, right_angle_turns
from .sortie import MOST_DELAY, Pairs, Sortie, interpolate
from .view import LEAST_DIP, OPTICAL, PROBES, rotation

LEAST_FOV = 10.0  # degrees
MOST_FOV = 140.0
LEAST_CLEARANCE = 1.0  # metres from the lowest point of the flight down to the ground
LEAST_DEPTH = 0.1  # of a ray along the lens, under which it is beside or behind the camera
UNSEEN_MISS = 0.1  # picture widths, for a probe that a guess cannot place

# The search counts in these steps
FOV_STEP = 0.05  # degrees
TURN_STEP = 0.05  # degrees
DELAY_STEP = 0.002  # seconds
LEVEL_STEP = 0.02  # metres
NEARNESS_STEP = 0.0005  # per metre
UNKNOWNS = 6  # the field of view, three turns of the mount, the delay, and the scene's level or nearness
MOST_STEPS = 300  # in one round
SETTLED_STEPS = 0.3
MOST_ROUNDS = 15
DAMPING = 1e-12

START_DELAYS = 0.05, 0.25, 0.45  # seconds
STARTS_FOLLOWED = 5
OUTLIER_MISSES = 3.0  # times the median
SPREAD_PER_MEDIAN = 1.5  # a normal distribution's standard deviation, over the median of its size
LEAST_NOISE = 2e-4  # picture widths


@dataclass(frozen=True)
class Guess:
    fov: float
    mount: Array  # a matrix, since any three angles lock at some mount
    delay: float
    level: float = 0.0  # of the ground, in metres down
    nearness: float = 0.0  # one over the metres to a sky or ahead camera's scene


@dataclass(frozen=True)
class Doubt:
    """Standard errors."""

    fov: float  # degrees
    mount: float  # degrees, about the axis that is known least well
    delay: float  # seconds


@dataclass(frozen=True)
class Solution:
    guess: Guess
    doubt: Doubt
    miss: float  # the median, in picture widths
    pair_misses: Array  # the root mean square of each pair


class CameraFit:
    """A ground camera sees a level plane. Any other sees a distant scene, which turning moves and travel hardly does.

    An aircraft cannot lean without travelling a little, and the parallax would pass for a tilted mount. So the
    distant scene has one nearness, which is fitted with the rest.
    """

    def __init__(self, sortie: Sortie, attitudes: Series, pairs: Pairs, camera: Camera) -> None:
        self._camera = camera
        self._arrivals = pairs.arrivals
        self._positions = np.array(sortie.positions)
        self._attitudes = np.array(attitudes)
        self._highest_level = float(self._positions[:, -1].max()) + LEAST_CLEARANCE
        # From the middle of the picture, in its widths
        shape = np.divide(sortie.size, sortie.size[0])
        self._probes = (PROBES - 0.5) * shape
        self._moved = (pairs.moved - 0.5) * shape

    def solutions(self) -> list[Solution]:
        """Where the most promising starts lead, best first. The configured mount may be wrong by any angle."""
        camera = self._camera
        mounts = [mount_matrix(camera.turned) @ turn for turn in right_angle_turns()]
        level = max(0.0, self._highest_level)
        starts = [Guess(camera.fov, mount, delay, level) for mount in mounts for delay in START_DELAYS]
        starts.sort(key=lambda guess: np.abs(self._misses(guess)).mean())
        return sorted(map(self._solve, starts[:STARTS_FOLLOWED]), key=lambda solution: solution.miss)

    def _misses(self, guess: Guess) -> Array:
        """How far each probe is from where this camera would have seen it, with a row for each pair."""
        exposures = self._arrivals - guess.delay
        axes = from_quaternions(interpolate(self._attitudes, exposures)) @ (guess.mount @ OPTICAL)
        focal = 0.5 / math.tan(math.radians(guess.fov) / 2)
        through_lens = np.column_stack([self._probes / focal, np.ones(len(PROBES))])
        rays = through_lens @ axes[:, 0].swapaxes(1, 2)
        start, end = interpolate(self._positions, exposures).swapaxes(0, 1)[:, :, None]
        seen = (rays - (end - start) * self._nearness(guess, start, rays)) @ axes[:, 1]
        depths = np.where(seen[..., 2:] > LEAST_DEPTH, seen[..., 2:], np.nan)
        misses = focal * seen[..., :2] / depths - self._moved
        return np.asarray(np.where(np.isfinite(misses), misses, UNSEEN_MISS).reshape(len(misses), -1))

    def _nearness(self, guess: Guess, start: Array, rays: Array) -> Array | float:
        """One over the depth at which each ray meets the scene."""
        if self._camera.role != "ground":
            return guess.nearness
        dips = np.where(rays[..., 2:] > LEAST_DIP, rays[..., 2:], np.nan)
        return np.asarray(dips / (guess.level - start[..., 2:]))

    def _stepped(self, guess: Guess, steps: Array) -> Guess:
        fov, roll, pitch, yaw, delay, scene = steps.tolist()
        turn = rotation(*(math.radians(angle * TURN_STEP) for angle in (roll, pitch, yaw)))
        return Guess(
            guess.fov + fov * FOV_STEP,
            guess.mount @ turn,
            guess.delay + delay * DELAY_STEP,
            guess.level + scene * LEVEL_STEP,
            guess.nearness + scene * NEARNESS_STEP,
        )

    def _possible(self, guess: Guess) -> Guess:
        fov = min(max(guess.fov, LEAST_FOV), MOST_FOV)
        delay = min(max(guess.delay, 0.0), MOST_DELAY)
        return Guess(fov, guess.mount, delay, max(guess.level, self._highest_level), guess.nearness)

    def _solve(self, guess: Guess) -> Solution:
        """Gauss-Newton that pays little heed to outliers."""
        for _ in range(MOST_ROUNDS):
            misses = self._misses(guess)
            noise = max(float(np.median(np.abs(misses))), LEAST_NOISE)
            weights = 1 / np.hypot(1, misses / (OUTLIER_MISSES * noise))
            changes = [self._misses(self._stepped(guess, step)) - misses for step in np.eye(UNKNOWNS)]
            slopes = np.stack(changes, axis=-1) * weights[..., None]
            rows = slopes.reshape(-1, UNKNOWNS)
            inverse = np.linalg.inv(rows.T @ rows + DAMPING * np.eye(UNKNOWNS))
            pulls = -(slopes * (misses * weights)[..., None]).sum(axis=1) @ inverse  # each pair's share of the step
            steps = pulls.sum(axis=0)
            guess = self._possible(self._stepped(guess, steps.clip(-MOST_STEPS, MOST_STEPS)))
            if np.abs(steps).max() < SETTLED_STEPS:
                break
        misses = self._misses(guess)
        pair_misses = np.sqrt(np.square(misses).mean(axis=1))
        return Solution(guess, _doubt(inverse, pulls, noise), float(np.median(np.abs(misses))), pair_misses)


def _doubt(inverse: Array, pulls: Array, noise: float) -> Doubt:
    """The larger of what the usual miss implies, and of how far the pairs disagree."""
    # The probes of one pair share its errors, so they count as one measurement.
    implied = inverse * len(PROBES) * (SPREAD_PER_MEDIAN * noise) ** 2
    disagreement = pulls.T @ pulls

    def spread(unknowns: slice) -> float:
        return math.sqrt(max(np.linalg.eigvalsh(each[unknowns, unknowns]).max() for each in (implied, disagreement)))

    fov, mount, delay = slice(0, 1), slice(1, 4), slice(4, 5)
    return Doubt(spread(fov) * FOV_STEP, spread(mount) * TURN_STEP, spread(delay) * DELAY_STEP)
