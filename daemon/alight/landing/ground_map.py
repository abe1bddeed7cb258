"""A map of the ground around the aircraft that outlives the frame. What was not seen lately is unknown."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .. import _core
from ..arrays import Array
from ..geometry.view import View

CELL, CELLS = 0.25, 384  # metres, and cells along a side
GRASS, BARE, ROAD, ODD = range(4)
MEMORY = 20.0  # seconds for which a sight of the ground counts
SETTLE = 0.5  # seconds over which sights are averaged
ODD_SHARE = 0.3


@dataclass(frozen=True)
class Patch:
    """Part of the map, as grids with rows going north and columns east."""

    corner: Array  # the middle of cell (0, 0)
    clearance: Array  # metres to the nearest cell that is not known to be landable
    layers: Array
    age: Array


class GroundMap:
    def __init__(self) -> None:
        self._layers = np.zeros((CELLS, CELLS, 4), np.float32)
        self._seen = np.full((CELLS, CELLS), -np.inf)
        self._first = np.zeros(2, int)  # the index, counted from the origin, of cell (0, 0)

    def _follow(self, place: Array) -> None:
        shift = np.round(place / CELL).astype(int) - CELLS // 2 - self._first
        if np.abs(shift).max() < CELLS // 10:
            return
        self._first += shift
        self._layers, self._seen = (np.roll(each, -shift, (0, 1)) for each in (self._layers, self._seen))
        for grid, step in ((self._seen, shift[0]), (self._seen.T, shift[1])):
            grid[slice(max(CELLS - step, 0), None) if step >= 0 else slice(None, -step)] = -np.inf

    def _window(self, low: Array, high: Array) -> tuple[tuple[slice, slice], Array]:
        start = (np.floor(low / CELL).astype(int) - self._first).clip(0, CELLS - 1)
        stop = (np.ceil(high / CELL).astype(int) - self._first + 1).clip(start + 1, CELLS)
        return (slice(start[0], stop[0]), slice(start[1], stop[1])), (start + self._first) * CELL

    def add(self, time: float, view: View, level: float, layers: Array, usable: Array, trust: float = 1.0) -> None:
        """Take in one frame's layers, where `usable` says that they show the ground well enough.

        `trust` is how far its terrain may overrule what is already known.
        """
        self._follow(view.position[:2])
        corners = view.to_ground(np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * view.size, level)
        if np.isnan(corners).any():
            corners = view.position[:2] + np.array([[-1], [1]]) * CELL * CELLS
        window, corner = self._window(corners.min(0), corners.max(0))
        seen, held = self._seen[window], self._layers[window]
        to_world = np.array([[0, CELL, corner[0]], [CELL, 0, corner[1]], [0, 0, 1]])
        to_grid = np.array(
            [[usable.shape[1] / view.size[0], 0, -0.5], [0, usable.shape[0] / view.size[1], -0.5], [0, 0, 1]]
        )
        _core.blend(
            held, seen, layers, usable, to_grid @ view.from_ground(level) @ to_world, time, trust, SETTLE, MEMORY
        )

    def patch(self, time: float, centre: Array, radius: float, sureness: float) -> Patch:
        """The known ground within `radius` of a place. A cell is landable if it is so with at least `sureness`."""
        window, corner = self._window(centre - radius, centre + radius)
        age = time - self._seen[window]
        x, y, width, height = cv2.boundingRect((age < MEMORY).astype(np.uint8))
        known = slice(y, y + max(height, 1)), slice(x, x + max(width, 1))
        age, layers = age[known], self._layers[window][known]
        # A road counts against its cell twice: what might be a street is not bare ground.
        landable = (
            (layers[..., GRASS] + layers[..., BARE] - layers[..., ROAD] > sureness)
            & (layers[..., ODD] < ODD_SHARE)
            & (age < MEMORY)
        )
        cells = cv2.distanceTransform(np.pad(landable.astype(np.uint8), 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
        return Patch(corner + np.array([y, x]) * CELL, np.maximum(cells - 0.5, 0) * CELL, layers, age)


def cells_in(metres: float) -> int:
    return 2 * math.ceil(metres / CELL) + 1
