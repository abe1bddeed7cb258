"""Crowds, people lying down, and people who make for the spot."""

import math

import numpy as np

from ...arrays import Array
from ..actors import Actor, make
from ..parade import JOSTLE, SPACING, Parade
from .stage import Stage

WALK_IN_HEIGHT = 10.0  # metres
RUNNER_HEIGHTS = 5.0, 12.0  # the least and the most
RUNNER_SPEEDS = 3.0, 5.0  # m/s
LYING_PEOPLE = 45
LYING_REACH = 28.0  # metres north, south, east and west
SCATTERINGS = (72.0, 4.5), (150.0, 5.0)  # metres across, and between people
SCATTER = 1.0  # metres by which each is out of line
OVER_CROWD = 12.0  # metres, at the trigger
CROWD_ROWS = 32
ABREAST = 24  # at 12 m, more metres than the diagonal of an 80-degree picture
MARCHING_SPEED = 1.3  # m/s


def _remove_people(stage: Stage) -> None:
    world = stage.rig.world
    world.actors = [actor for actor in world.actors if actor.kind != "person"]
    stage.walk_in(None)


def _add_people(stage: Stage, offsets: Array) -> list[Actor]:
    people = [make("person", place, stage.rng) for place in stage.below + offsets]
    stage.rig.world.actors += people
    stage.notes["people"] = len(people)
    return people


def _ranks(stage: Stage, rows: int, abreast: int, spacing: float, disorder: float) -> Array:
    """Offsets from the middle of a block that faces a drawn way."""
    row, file = np.indices((rows, abreast)).reshape(2, -1)
    block = row - (rows - 1) / 2 + 1j * (file - (abreast - 1) / 2)
    turned = block * spacing * np.exp(1j * stage.rng.uniform(0, math.tau))
    jitter = stage.rng.normal(0, disorder, (len(block), 2))
    return np.asarray(np.column_stack([turned.real, turned.imag]) + jitter)


def walk_in(stage: Stage) -> None:
    stage.walk_in(WALK_IN_HEIGHT)


def runner(stage: Stage) -> None:
    speed = stage.severity("runner_speed", RUNNER_SPEEDS)
    height = round(stage.rng.uniform(*RUNNER_HEIGHTS), 1)
    stage.rig.world.walk_in_speeds = speed, speed
    stage.walk_in(height)
    stage.notes["fault_height"] = height


def lying(stage: Stage) -> None:
    _remove_people(stage)
    for person in _add_people(stage, stage.rng.uniform(-LYING_REACH, LYING_REACH, (LYING_PEOPLE, 2))):
        person.lying = True


def scattered_crowd(stage: Stage) -> None:
    across, spacing = stage.choose(SCATTERINGS)
    rows = round(across / spacing)
    stage.walk_in(None)
    _add_people(stage, _ranks(stage, rows, rows, spacing, SCATTER))


def _hover_low(stage: Stage) -> None:
    _remove_people(stage)
    stage.hover()
    stage.start_at(OVER_CROWD)


def wide_crowd(stage: Stage) -> None:
    _hover_low(stage)
    _add_people(stage, _ranks(stage, CROWD_ROWS, ABREAST, SPACING, JOSTLE))


def parade(stage: Stage) -> None:
    _hover_low(stage)
    heading = stage.rng.uniform(0, math.tau)
    stage.rig.world.parade = Parade(stage.below, heading, ABREAST, MARCHING_SPEED, stage.seed)
