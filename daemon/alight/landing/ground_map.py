"""A map of the ground around the aircraft that outlives the frame. What was not seen lately is unknown."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from .. import _core
from ..arrays import Array
from ..geometry.view import View
from ..records import Point, Record

CELL = 0.25  # metres
CELLS = 384  # along a side
GRASS, BARE, ROAD, ODD = range(4)  # the layers
MEMORY = 20.0  # seconds for which a sight of the ground counts
LONG_MEMORY = 60.0  # for the surroundings of a chosen site, which leave the picture on the way down
SETTLE = 0.5  # seconds over which sights are averaged
ODD_SHARE = 0.3
RECENTRE_CELLS = CELLS // 10


@dataclass(frozen=True)
class Patch:
    """Part of the map, as grids with rows going north and columns east."""

    corner: Array  # the middle of cell (0, 0)
    clearance: Array  # metres to the nearest cell that is not known to be landable
    layers: Array
    age: Array


class StoredGround(Record, frozen=True):
    """The part of the map that still counts."""

    first: tuple[int, int]
    origin: Point
    window: tuple[int, int, int, int]  # first row and column, then how many of each
    layers: bytes
    seen: bytes


class GroundMap:
    def __init__(self) -> None:
        self._layers = np.zeros((CELLS, CELLS, 4), np.float32)
        self._seen = np.full((CELLS, CELLS), -np.inf)
        self._origin = np.zeros(2)  # of the grid, in the autopilot's frame
        self._first = np.zeros(2, int)  # the index, counted from the origin, of cell (0, 0)

    def add(self, time: float, view: View, level: float, layers: Array, usable: Array, trust: float = 1.0) -> None:
        """Take in one frame's layers, where `usable` says that they show the ground well enough.

        `trust` is how far its terrain may overrule what is already known.
        """
        self._follow(view.position[:2])
        corners = view.to_ground(np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * view.size, level)
        if np.isnan(corners).any():
            corners = view.position[:2] + np.array([[-1], [1]]) * CELL * CELLS
        window, corner = self._window(corners.min(0), corners.max(0))
        to_world = np.array([[0, CELL, corner[0]], [CELL, 0, corner[1]], [0, 0, 1]])
        to_grid = np.array(
            [[usable.shape[1] / view.size[0], 0, -0.5], [0, usable.shape[0] / view.size[1], -0.5], [0, 0, 1]]
        )
        matrix = to_grid @ view.from_ground(level) @ to_world
        _core.blend(self._layers[window], self._seen[window], layers, usable, matrix, time, trust, SETTLE, MEMORY)

    def patch(self, time: float, centre: Array, radius: float, sureness: float) -> Patch:
        """The known ground within `radius` of a place. A cell is landable if it is so with at least `sureness`."""
        window, corner = self._window(centre - radius, centre + radius)
        age = time - self._seen[window]
        known = _around(age < LONG_MEMORY)
        age = age[known]
        layers = self._layers[window][known]
        # A road counts against its cell twice: what might be a street is not bare ground.
        landable = (
            (layers[..., GRASS] + layers[..., BARE] - layers[..., ROAD] > sureness)
            & (layers[..., ODD] < ODD_SHARE)
            & (age < MEMORY)
        )
        corner = corner + np.array([known[0].start, known[1].start]) * CELL
        return Patch(corner, metres_inside(landable), layers, age)

    def sample(self, time: float, places: Array) -> tuple[Array, Array]:
        """The layers at each place, and the seconds since it was seen."""
        cells = np.round((places - self._origin) / CELL).astype(int) - self._first
        on_the_map = ((cells >= 0) & (cells < CELLS)).all(-1)
        at = tuple(np.moveaxis(cells.clip(0, CELLS - 1), -1, 0))
        return self._layers[at], np.where(on_the_map, time - self._seen[at], np.inf)

    def shift(self, north: float, east: float) -> None:
        self._origin = self._origin + np.array([north, east])

    def expire(self) -> None:
        """All of it must be seen again before it counts."""
        self._seen[:] = -np.inf

    def stored(self, time: float) -> StoredGround:
        rows, columns = window = _around(time - self._seen < LONG_MEMORY)
        return StoredGround(
            first=(int(self._first[0]), int(self._first[1])),
            origin=(float(self._origin[0]), float(self._origin[1])),
            window=(rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start),
            layers=self._layers[window].tobytes(),
            seen=self._seen[window].tobytes(),
        )

    @classmethod
    def restored(cls, stored: StoredGround) -> "GroundMap":
        ground = cls()
        ground._first = np.array(stored.first)
        ground._origin = np.array(stored.origin)
        row, column, rows, columns = stored.window
        window = slice(row, row + rows), slice(column, column + columns)
        ground._layers[window] = np.frombuffer(stored.layers, np.float32).reshape(rows, columns, 4)
        ground._seen[window] = np.frombuffer(stored.seen).reshape(rows, columns)
        return ground

    def _follow(self, place: Array) -> None:
        shift = np.round((place - self._origin) / CELL).astype(int) - CELLS // 2 - self._first
        if np.abs(shift).max() < RECENTRE_CELLS:
            return
        self._first += shift
        self._layers = np.roll(self._layers, -shift, (0, 1))
        self._seen = np.roll(self._seen, -shift, (0, 1))
        for grid, step in ((self._seen, shift[0]), (self._seen.T, shift[1])):
            grid[slice(max(CELLS - step, 0), None) if step >= 0 else slice(None, -step)] = -np.inf

    def _window(self, low: Array, high: Array) -> tuple[tuple[slice, slice], Array]:
        """The cells between two corners, and the middle of the first."""
        start = (np.floor((low - self._origin) / CELL).astype(int) - self._first).clip(0, CELLS - 1)
        stop = (np.ceil((high - self._origin) / CELL).astype(int) - self._first + 1).clip(start + 1, CELLS)
        return (slice(start[0], stop[0]), slice(start[1], stop[1])), (start + self._first) * CELL + self._origin


def _around(mask: Array) -> tuple[slice, slice]:
    """The least window, of one cell or more, that holds all of a mask."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return slice(y, y + max(height, 1)), slice(x, x + max(width, 1))


def metres_inside(mask: Array) -> Array:
    """From each cell to the nearest that is not in the mask, or is beyond the grid."""
    cells = cv2.distanceTransform(np.pad(mask.view(np.uint8), 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    return np.asarray(np.maximum(cells - 0.5, 0) * CELL)


def cells_in(metres: float) -> int:
    return 2 * math.ceil(metres / CELL) + 1
