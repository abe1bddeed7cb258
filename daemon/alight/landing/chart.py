"""The surveyor's map, in a form that can be sent and drawn."""

import math

import cv2
import numpy as np

from ..config import Landing
from ..geometry.view import View
from ..messages import Chart
from ..perception.motion import transform
from ..records import GroundAssessment, Point
from .ground_map import CELL, GRASS, MEMORY
from .hazards import PERSON
from .mapper import GroundMapper
from .sites import CHOOSE_SURENESS

RADIUS = 32.0  # metres
UNSEEN, UNSAFE, BARE, LAWN = LEVELS = 0, 85, 170, 255
CIRCLE = np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 24, endpoint=False)), np.sin(turn)])


def chart(
    mapper: GroundMapper, view: View, assessment: GroundAssessment, site: Point | None, settings: Landing
) -> Chart:
    patch = mapper.ground.patch(assessment.time, view.position[:2], RADIUS, CHOOSE_SURENESS)
    cells = np.full(patch.age.shape, LAWN, np.uint8)
    for where, level in (
        (patch.layers[..., GRASS] < 0.5, BARE),
        (patch.clearance == 0, UNSAFE),
        (patch.age >= MEMORY, UNSEEN),
    ):
        np.copyto(cells, level, where=where)
    zones, outline = mapper.hazards.zones(), np.zeros((0, 2))
    people = np.hstack([zones.starts, zones.ends])[(zones.kinds == PERSON) & zones.sure]
    if site and assessment.level is not None and (assessment.height or 0) > 1:
        ring, matrix = site + CIRCLE * settings.clearance, view.from_ground(assessment.level)
        outline = transform(matrix, ring) if (ring @ matrix[2, :2] + matrix[2, 2] > 0.1).all() else outline
    forward = view.axes[:2, 2] - view.axes[:2, 1]  # along the lens, or for one that looks down, up the picture
    return Chart(
        tuple(view.position[:2].tolist()),
        math.degrees(math.atan2(forward[1], forward[0])),
        assessment.height,
        tuple(patch.corner.tolist()),
        CELL,
        cv2.imencode(".png", cells)[1].tobytes(),
        people.round(2).tolist(),
        settings.person_distance,
        site,
        assessment.goal.problem if assessment.goal else None,
        [(x, y) for x, y in outline.round(1).tolist()],
        settings.clearance,
    )
