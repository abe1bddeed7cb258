"""The map, in a form that can be sent and drawn."""

import math

import cv2
import numpy as np

from ..config import Landing
from ..geometry.view import View
from ..messages import Chart
from ..perception.motion import transform
from ..records import Point
from .ground_map import CELL, GRASS, MEMORY
from .mapper import GroundMapper
from .sites import CHOOSE, KEEP

RADIUS = 32.0  # metres
UNSEEN, UNSAFE, BARE, LAWN = LEVELS = 0, 85, 170, 255
CIRCLE = np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 24, endpoint=False)), np.sin(turn)])
LEAST_DEPTH = 0.1  # metres along the lens, for a point to be drawn


def chart(mapper: GroundMapper, settings: Landing) -> Chart | None:
    """As of the last frame, if it had a pose."""
    notes = mapper.notes
    if notes.last.pose is None:
        return None
    view = View.at(notes.last.pose)
    patch = mapper.ground.patch(notes.last.time, view.position[:2], RADIUS, CHOOSE.sureness)
    cells = np.select(
        [patch.age >= MEMORY, patch.clearance == 0, patch.layers[..., GRASS] < 0.5], [UNSEEN, UNSAFE, BARE], LAWN
    )
    zones = mapper.hazards.zones(notes.last.time)
    people = np.hstack([zones.places, zones.ahead(KEEP.walker_seconds)])[zones.people]
    verdict = notes.assessment.goal if notes.assessment else None
    forward = view.axes[:2, 2] - view.axes[:2, 1]  # along the lens, or for one that looks down, up the picture
    return Chart(
        aircraft=notes.last.pose.position[:2],
        heading=math.degrees(math.atan2(forward[1], forward[0])),
        height=notes.height.height(notes.last.pose.position[2]),
        corner=tuple(patch.corner.tolist()),
        cell=CELL,
        ground=cv2.imencode(".png", cells.astype(np.uint8))[1].tobytes(),
        people=people.round(2).tolist(),
        keep_out=settings.person_distance,
        site=verdict.place if verdict else None,
        site_problem=verdict.veto.value if verdict and verdict.veto else None,
        site_outline=_outline(mapper, verdict.place, settings.clearance) if verdict else [],
        clearance=settings.clearance,
    )


def _outline(mapper: GroundMapper, site: Point, radius: float) -> list[tuple[float, float]]:
    """A ring on the ground, in the frame's pixels."""
    if mapper.footprint is None:
        return []
    ring = site + CIRCLE * radius
    matrix = mapper.footprint.view.from_ground(mapper.footprint.level)
    if (ring @ matrix[2, :2] + matrix[2, 2] <= LEAST_DEPTH).any():
        return []
    return [(x, y) for x, y in transform(matrix, ring).round(1).tolist()]
