"""Turns each perceived frame and its pose into an outlook for the policies."""

import math

import cv2
import numpy as np

from ..arrays import Array
from ..config import Config
from ..engines.bundle import ModelCapabilities
from ..geometry import locate
from ..geometry.view import View
from ..perception.oddities import SQUARE, Oddities, OddityCheck, shadows
from ..perception.scene import DARK, Perceived
from ..records import DISAGREES, Aircraft, GroundAssessment, Verdict, VisionRequest
from .ground_map import CELL, ODD, GroundMap
from .hazards import MOVER, PERSON, VEHICLE, Hazards, Sightings
from .height import GroundLevel
from .sites import Judge

SIGHT_SHARE = 0.85  # of the greatest height at which people are found, leaving room for tilt and error
RANK_SECONDS, IDLE_RANK_SECONDS = 0.3, 2.0
REDRAW = 0.25  # a map drawn for a level that was off by this share of the height is thrown away
BEYOND_DOUBT = 0.6  # a score that no shadow reaches
CONTEXT = 12.0  # metres; in a narrower picture the network has too little around a patch to say what it is
MOVING_SHARE = 0.08  # of a box
MOVER_AREA = 0.04  # square metres


class GroundMapper:
    def __init__(self, config: Config, capabilities: ModelCapabilities) -> None:
        self._config, self._capabilities = config, capabilities
        self._oddities, self._epoch = OddityCheck(), -1
        self.level = GroundLevel()
        self._forget()

    def _forget(self) -> None:
        self.ground, self.hazards = GroundMap(), Hazards()
        self._sites: tuple[Verdict, ...] = ()
        self._ranked, self._drawn_for = -math.inf, self.level.level

    def look(self, seen: Perceived, view: View | None, vision_request: VisionRequest) -> GroundAssessment:
        time, aircraft = seen.frame.time, vision_request.aircraft
        if view is None or aircraft is None:
            return GroundAssessment(time, seen.blind or "no pose for the picture")
        if aircraft.epoch != self._epoch:
            self._epoch, self.level = aircraft.epoch, GroundLevel()
            self._forget()
        if not aircraft.flying:
            self.level.rest(view)
            return GroundAssessment(time, seen.blind)
        if "person" not in self._capabilities.labels:
            return GroundAssessment(
                time, seen.blind, crowd_on_path=bool(seen.network.crowd and seen.network.crowd.present)
            )
        chances = seen.network.terrain_chances()
        open_ground = not self._capabilities.terrain or chances[chances.shape[0] // 2, chances.shape[1] // 2, 3] < 0.5
        self.level.update(view, None if seen.blind else seen.motion, vision_request.level, open_ground)
        if not self.level.trusted:
            self._forget()
            return GroundAssessment(time, DISAGREES)
        if seen.blind:
            return GroundAssessment(time, seen.blind)
        return self._survey(seen, chances, view, vision_request, aircraft)

    def _survey(
        self, seen: Perceived, chances: Array, view: View, vision_request: VisionRequest, aircraft: Aircraft
    ) -> GroundAssessment:
        time, height, here = seen.frame.time, self.level.height(view), view.position[:2]
        # The depth along the lens beyond which a person is too small in the network's input.
        reach = (self._capabilities.thresholds.ground_sample or 0) * view.focal * seen.network.detail
        if height is not None:
            if abs(self.level.level - self._drawn_for) > REDRAW * max(height, 10):
                self._forget()
            self._map(seen, chances, view, height, reach)
        judge = Judge(time, here, self.ground, self.hazards.zones(), vision_request.fence, self._config.landing)
        goal = None if vision_request.goal is None else judge.check(vision_request.goal)
        troubled = vision_request.choosing or (goal is not None and goal.problem is not None)
        if time - self._ranked >= (RANK_SECONDS if troubled else IDLE_RANK_SECONDS):
            self._sites, self._ranked = judge.rank(), time
        crowd = locate.crowd_on_path(self.hazards.people(), here, np.array(aircraft.velocity[:2]), self._config.crowd)
        # Until the height is known nobody can be placed, so any crowd in view counts as below.
        crowd |= height is None and len(seen.counted) >= self._config.crowd.people
        level = None if height is None else self.level.level
        return GroundAssessment(time, None, level, height, reach * SIGHT_SHARE, self._sites, goal, crowd)

    def _map(self, seen: Perceived, chances: Array, view: View, height: float, reach: float) -> None:
        rows, columns = seen.thumbnail.shape[:2]
        step = view.size[0] / columns
        metres_a_pixel = height / view.focal * step
        odd = self._oddities(seen.thumbnail, seen.frame.time, seen.motion, metres_a_pixel)
        across, down = ((np.arange(n) + 0.5 - n / 2) * step / view.focal for n in (columns, rows))
        dip = across * view.axes[2, 0] + (down * view.axes[2, 1] + view.axes[2, 2])[:, None]
        lit = seen.grey >= 0.75 * DARK
        usable = (dip * reach > height) & lit & ~odd.airframe

        layers = cv2.resize(chances, (columns, rows))
        # Spread over a cell, so that a thing smaller than one is not lost between samples.
        spread = np.ones((max(round(CELL / metres_a_pixel), 1),) * 2, np.uint8)
        open_ground = layers[..., ODD] < 0.5
        layers[..., ODD] = cv2.dilate((odd.unexplained | odd.moving).astype(np.uint8), spread)
        trust = min(columns * metres_a_pixel / CONTEXT, 1) ** 3
        self.ground.add(seen.frame.time, view, self.level.level, layers, usable, trust)
        movers = _movers(odd, open_ground, seen.suspects[:, :4] / step, MOVER_AREA / metres_a_pixel**2) * step

        def visible(points: Array) -> Array:
            mapped = np.column_stack([points, np.ones(len(points))]) @ view.from_ground(self.level.level).T
            x, y = (mapped[:, :2] / np.maximum(mapped[:, 2:], 1e-3) / step).T
            inside = (np.abs(x / columns - 0.5) < 0.45) & (np.abs(y / rows - 0.5) < 0.42) & (mapped[:, 2] > 0)
            inside[inside] = usable[y[inside].astype(int), x[inside].astype(int)]
            return np.asarray(inside)

        self.hazards.update(seen.frame.time, self._sightings(seen, odd, movers, view, height), visible)

    def _sightings(self, seen: Perceived, odd: Oddities, movers: Array, view: View, height: float) -> Sightings:
        is_person = seen.suspects[:, 5] == self._capabilities.labels.index("person")
        kinds = np.concatenate([np.where(is_person, PERSON, VEHICLE), np.full(len(movers), MOVER)])
        boxes = np.concatenate([seen.suspects[:, :4], movers])
        places = locate.places(boxes, view, self.level.level)
        errors = np.hypot(*(places - view.position[:2]).T) * self.level.sigma / height
        whole = (np.abs(boxes / (view.size * 2) - 0.5) < 0.49).all(1)
        radii = ((boxes[:, 2:] - boxes[:, :2]).min(1) * height / view.focal / 2 - 0.5).clip(0, 3)
        sure = np.concatenate([self._sure(seen, odd, height / view.focal), np.ones(len(movers), bool)])
        return Sightings(*(each[~np.isnan(errors)] for each in (places, kinds, errors, sure, radii, whole)))

    def _sure(self, seen: Perceived, odd: Oddities, metres_a_pixel: float) -> Array:
        """Which boxes to abort for: all that move, and all that score well and are not the aircraft's shadow."""
        boxes, small = seen.suspects, seen.network.small
        sure = boxes[:, 4] >= self._capabilities.thresholds.abort
        span = (boxes[:, 2:4] - boxes[:, :2]).max(1) * metres_a_pixel
        doubted = sure & (boxes[:, 4] < BEYOND_DOUBT) & (span < 3 * self._config.landing.rotor_radius)
        sure[doubted] = ~shadows(small, boxes[doubted, :4] * small.shape[1] / seen.frame.size[0])
        (rows, columns), sums = odd.moving.shape, cv2.integral(odd.moving.view(np.uint8))
        corners = (boxes[:, :4] * columns / seen.frame.size[0]).astype(int) + np.array([0, 0, 1, 1])
        x0, y0, x1, y1 = np.minimum(corners, (columns, rows) * 2).T
        moving = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
        return np.asarray(sure | (moving > MOVING_SHARE * (x1 - x0) * (y1 - y0)))


def _movers(odd: Oddities, open_ground: Array, named: Array, least: float) -> Array:
    """Boxes for things that both move and stand out, on or beside open ground, and that have no name."""
    nearby = cv2.dilate(open_ground.astype(np.uint8), SQUARE, iterations=4) > 0
    mask = (odd.moving & odd.unexplained & nearby).astype(np.uint8)
    if not mask.any():
        return np.zeros((0, 4))
    for x0, y0, x1, y1 in named.astype(int).tolist():
        mask[max(y0 - 2, 0) : y1 + 3, max(x0 - 2, 0) : x1 + 3] = 0
    stats = np.asarray(cv2.connectedComponentsWithStats(mask)[2][1:])
    stats = stats[stats[:, cv2.CC_STAT_AREA] >= max(least, 3)]
    return np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float)
