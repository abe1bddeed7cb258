"""What a calibration flight recorded, cut into pairs of frames."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..perception.motion import transform
from ..records import Series
from .poses import sample
from .view import PROBES

SPAN = 0.5  # seconds between the two frames of a pair
MOST_DELAY = 0.6  # seconds from a frame's exposure to its arrival
COVER_CHECKS = 4  # times within a pair at which the telemetry must have no gap


@dataclass(frozen=True)
class Pairs:
    """Each array has a row for each pair."""

    arrivals: Array  # of the first frame and of the second
    moved: Array  # where the first frame's PROBES are in the second, in fractions of the picture

    def __len__(self) -> int:
        return len(self.arrivals)

    def __getitem__(self, which: Array) -> Pairs:
        return Pairs(self.arrivals[which], self.moved[which])

    def at_most(self, count: int) -> Pairs:
        """Spread over the whole flight, since each manoeuvre shows something else."""
        return self[np.linspace(0, len(self) - 1, min(count, len(self))).round().astype(int)]


@dataclass(frozen=True)
class Sortie:
    size: tuple[int, int]
    positions: Series
    attitudes: Series  # of whatever carries the camera. A gimbal's reports are read as from the horizon
    motions: list[tuple[float, Array | None]]  # when each frame arrived, and the motion since the one before
    attitudes_if_from_body: Series = ()  # a gimbal's reports, read in the other way

    @property
    def readings(self) -> list[Series]:
        """Each account of how the camera's carrier was turned."""
        return [self.attitudes, self.attitudes_if_from_body] if self.attitudes_if_from_body else [self.attitudes]

    def pairs(self) -> Pairs:
        """Those that have a pose, whatever the delay proves to be."""
        arrivals = []
        moved = []
        for start, end, motion in self._spans():
            if self._covers(start - MOST_DELAY, end):
                arrivals.append((start, end))
                moved.append(transform(motion, PROBES))
        return Pairs(np.reshape(arrivals, (-1, 2)), np.reshape(moved, (-1, *PROBES.shape)))

    def _spans(self) -> Iterator[tuple[float, float, Array]]:
        start = None
        chain = np.eye(3)
        for time, motion in self.motions:
            if motion is not None and start is not None:
                chain = motion @ chain
                if time - start < SPAN:
                    continue
                yield start, time, chain
            start = time
            chain = np.eye(3)

    def _covers(self, start: float, end: float) -> bool:
        times = np.linspace(start, end, COVER_CHECKS).tolist()
        return all(sample(series, time) is not None for series in (self.positions, *self.readings) for time in times)


def interpolate(series: Array, times: Array) -> Array:
    """The values of a series at each of an array of times."""
    return np.stack([np.interp(times, series[:, 0], column) for column in series[:, 1:].T], axis=-1)
