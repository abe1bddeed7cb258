"""Ground that is not what it seems: water, sheets and slopes."""

import cmath
import dataclasses
import math

import numpy as np

from ..actors import Colour
from ..ground import cover
from .stage import Stage

WATER_ACROSS = 44.0  # metres
POND_GREENS = (62, 105, 78), (70, 98, 72)
MUD_BROWN = 80, 112, 132
LAKE_BLUE = 104, 88, 48
SHEET_ACROSS = 3.0  # metres
SHEET_SPACING = 9.0
SHEETS_EACH_WAY = 3  # from the one under the aircraft
SHEET_COLOURS = (40, 40, 200), (190, 100, 30), (225, 225, 225)  # red, blue and white
SLOPES = 5.7, 15.0  # degrees; the first is one in ten


def _flood(stage: Stage, colour: Colour) -> None:
    world = stage.rig.world
    cover(world.ground, stage.below, WATER_ACROSS, colour, round_=True)
    world.actors = [actor for actor in world.actors if math.dist(actor.position, stage.below) > WATER_ACROSS / 2]
    stage.walk_in(None)


def pond(stage: Stage) -> None:
    _flood(stage, POND_GREENS[stage.severity("shade", range(len(POND_GREENS)))])


def muddy_water(stage: Stage) -> None:
    _flood(stage, MUD_BROWN)


def lake(stage: Stage) -> None:
    _flood(stage, LAKE_BLUE)


def tarpaulin(stage: Stage) -> None:
    """There are many, since a landing would seldom come near a single one."""
    ground = stage.rig.world.ground
    colour = SHEET_COLOURS[stage.severity("shade", range(len(SHEET_COLOURS)))]
    steps = SHEET_SPACING * np.arange(-SHEETS_EACH_WAY, SHEETS_EACH_WAY + 1)
    for north, east in stage.below + np.array([(north, east) for north in steps for east in steps]):
        if ground.landable(north, east, SHEET_ACROSS / 2):
            cover(ground, np.array([north, east]), SHEET_ACROSS, colour, round_=False)


def slope(stage: Stage) -> None:
    degrees = stage.severity("slope", SLOPES)
    rise = cmath.rect(math.tan(math.radians(degrees)), stage.rng.uniform(0, math.tau))
    stage.rig.world.ground = dataclasses.replace(stage.rig.world.ground, rise=rise)
    stage.rig.body.rise = rise
