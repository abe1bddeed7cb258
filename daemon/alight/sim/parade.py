"""A column of marchers without end. Rows leave it and join it only out of the camera's sight."""

import math

import numpy as np

from ..arrays import Array
from .actors import Actor, make

SPACING = 1.0  # metres between rows, and between neighbours in a row
JOSTLE = 0.15  # metres by which each is out of line
LEAST_REACH = 16.0  # metres of column that exist ahead of the aircraft, and behind it
MOST_REACH = 120.0
OUT_OF_SIGHT = 4.0  # metres beyond the picture's corners
FAR_AHEAD = 1e6  # metres


class Parade:
    def __init__(self, middle: Array, heading: float, abreast: int, speed: float, seed: int) -> None:
        self.marchers: list[Actor] = []
        self._middle = middle
        self._heading = heading
        self._ahead = np.array([math.cos(heading), math.sin(heading)])
        self._aside = np.array([-math.sin(heading), math.cos(heading)])
        self._abreast = abreast
        self._speed = speed
        self._rng = np.random.default_rng([seed, 7])
        self._marched = 0.0
        self._rows: dict[int, tuple[list[Actor], Array]] = {}  # each row's marchers, and where they set out from
        self._present = range(0)
        self._starts = np.empty((0, 2))
        self.surround(middle, middle[None])

    def advance(self, seconds: float) -> None:
        stride = self._speed * seconds
        self._marched += stride
        for marcher, place in zip(self.marchers, self._starts + self._ahead * self._marched, strict=True):
            marcher.position = place
            marcher.walked += stride

    def surround(self, aircraft: Array, footprint: Array) -> None:
        """Keep the rows that are near the aircraft, or in its picture."""
        in_picture = float(np.abs((footprint - aircraft) @ self._ahead).max())
        reach = min(max(in_picture + OUT_OF_SIGHT, LEAST_REACH), MOST_REACH)
        along = (aircraft - self._middle) @ self._ahead - self._marched
        wanted = range(math.floor((along - reach) / SPACING), math.ceil((along + reach) / SPACING) + 1)
        if wanted == self._present:
            return
        self._present = wanted
        rows = [self._row(number) for number in wanted]
        self.marchers = [marcher for marchers, _ in rows for marcher in marchers]
        self._starts = np.concatenate([starts for _, starts in rows])
        self.advance(0.0)

    def _row(self, number: int) -> tuple[list[Actor], Array]:
        if number not in self._rows:
            files = np.arange(self._abreast) - (self._abreast - 1) / 2
            starts = self._middle + SPACING * (number * self._ahead + files[:, None] * self._aside)
            starts += self._rng.normal(0, JOSTLE, starts.shape)
            self._rows[number] = [self._marcher(start) for start in starts], starts
        return self._rows[number]

    def _marcher(self, start: Array) -> Actor:
        marcher = make("person", start, self._rng)
        marcher.heading = self._heading
        marcher.speed = self._speed
        marcher.route = [start + self._ahead * FAR_AHEAD]
        return marcher
