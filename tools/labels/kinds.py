"""Ground kinds as sets, so that a mask can say "one of these".

A set is one byte, with a bit for each of GROUND_KINDS. The set of all eight is 255, which every mask uses for unknown.
"""

from __future__ import annotations

import numpy as np

from alight.arrays import Array
from alight.labels import GROUND_KINDS, TERRAIN

from .examples import UNKNOWN

KINDS_FOLDER = "kinds"
GRASS, BARE, PAVED, ROAD, ROOF, WATER, TREES, OBSTACLE = (1 << index for index in range(len(GROUND_KINDS)))
# What each of the four kinds in TERRAIN stands for.
TERRAIN_SETS = (GRASS, BARE | PAVED, ROAD, ROOF | WATER | TREES | OBSTACLE)


def translate(mask: Array, meanings: dict[int, int], otherwise: int = UNKNOWN) -> Array:
    """The set that each class number in a mask means."""
    table = np.full(UNKNOWN + 1, otherwise, np.uint8)
    table[list(meanings)] = list(meanings.values())
    return np.asarray(table[mask])


def from_terrain(mask: Array) -> Array:
    """The sets that a four-kind mask means."""
    return translate(mask, dict(enumerate(TERRAIN_SETS)))


def output_sets(outputs: int) -> tuple[int, ...]:
    """The set that each terrain output of a four-kind or eight-kind network stands for."""
    if outputs == len(TERRAIN):
        return TERRAIN_SETS
    return tuple(1 << index for index in range(outputs))


def members(kinds: int) -> list[int]:
    """The index in GROUND_KINDS of each kind in a set."""
    return [index for index in range(len(GROUND_KINDS)) if kinds >> index & 1]
