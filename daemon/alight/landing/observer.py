"""The landing's part of the vision process: one perceived frame in, one `Observation` out.

It keeps nothing that a restart would miss. All that must be remembered is in `mapper`, on the flight side.
"""

import cv2
import numpy as np
from msgspec.structs import replace

from ..arrays import Array
from ..config import Config
from ..engines.bundle import ModelCapabilities
from ..geometry.view import View
from ..labels import TERRAIN
from ..perception.motion import match_points, points_within
from ..perception.oddities import SQUARE, Oddities, OddityCheck, shadows
from ..perception.scene import GLARE, Perceived
from ..perception.visibility import LEAST_LIGHT, StaleBlocks, legible
from ..records import Blindness, Observation, VisionRequest
from .freeze import FreezeCheck
from .observation import HAZARD_BOX, GroundGrids, Kind

OBSTACLE = TERRAIN.index("obstacle")
FROZEN_SHARE = 0.8  # of the picture; if more is stale, the rest is an overlay
ENOUGH_POINTS = 14  # with fewer left clear of people, others are looked for in the gaps
LEAST_USABLE_SHARE = 0.2  # with less, a search would fly on and on, and never see all around a site
BEYOND_DOUBT = 0.6  # a score that no shadow reaches
SHADOW_SPAN = 3.0  # rotor radii
MOVING_SHARE = 0.08  # of a box
MOVER_AREA = 0.04  # square metres
LEAST_MOVER_PIXELS = 3
BESIDE_OPEN_GROUND = 4  # pixels
AROUND_A_BOX = 2


class Observer:
    def __init__(self, config: Config, capabilities: ModelCapabilities) -> None:
        self._config = config
        self._capabilities = capabilities
        self._oddities = OddityCheck()
        self._stale_blocks = StaleBlocks()
        self._freeze = FreezeCheck()

    def observe(self, seen: Perceived, view: View | None, request: VisionRequest, period: float) -> Observation:
        time = seen.frame.time
        if view is None or request.aircraft is None:
            return Observation(time, period, seen.blind or Blindness.NO_POSE)
        observation = Observation(time, period, seen.blind, view.pose, request.aircraft.epoch)
        if not request.aircraft.flying:
            return observation
        if "person" not in self._capabilities.labels:
            return replace(observation, crowd_in_view=bool(seen.network.crowd and seen.network.crowd.present))
        if seen.blind and not _may_show_a_person(seen):
            return observation

        stale = self._stale_blocks(seen.thumbnail, time)
        height = 0.0 if request.rough_level is None else request.rough_level - float(view.position[2])
        metres_a_pixel = height / view.focal * view.size[0] / seen.thumbnail.shape[1] if height > 0 else None
        usable = legible(seen.grey, metres_a_pixel) & ~stale & (not seen.blind)
        hazy = usable.mean() < LEAST_USABLE_SHARE
        # A picture with no detail seems to stand still when it is live, and a blank flash seems to move when it is not.
        stands_still = not hazy and self._freeze(seen, stale, view, request)
        if stands_still or _mostly_stale(stale, seen.grey):
            return replace(observation, blind=Blindness.FROZEN)

        chances = seen.network.terrain_chances()
        below = chances[chances.shape[0] // 2, chances.shape[1] // 2]
        motion = _ground_motion(seen, usable)
        grids = self._grids(seen, chances, usable, motion, metres_a_pixel) if metres_a_pixel else None
        return replace(
            observation,
            blind=Blindness.NO_DETAIL if hazy else None,
            reach=(self._capabilities.thresholds.ground_sample or 0) * view.focal * seen.network.detail,
            previous_time=seen.before.time if seen.before else None,
            motion=None if motion is None else tuple(motion.ravel().tolist()),
            open_below=not self._capabilities.terrain or bool(below[OBSTACLE] < 0.5),
            crowd_in_view=len(seen.counted) >= self._config.crowd.people,
            ground=grids.pack() if grids else None,
        )

    def _grids(
        self, seen: Perceived, chances: Array, usable: Array, motion: Array | None, metres_a_pixel: float
    ) -> GroundGrids:
        """`metres_a_pixel` is the thumbnail's."""
        odd = self._oddities(seen.thumbnail, seen.frame.time, motion, metres_a_pixel)
        shrink = seen.frame.size[0] / seen.thumbnail.shape[1]
        named = seen.suspects
        movers = _movers(odd, chances, named[:, :4] / shrink, MOVER_AREA / metres_a_pixel**2) * shrink
        is_person = named[:, 5] == self._capabilities.labels.index("person")

        hazards = np.zeros(len(named) + len(movers), HAZARD_BOX)
        hazards["box"] = np.concatenate([named[:, :4], movers])
        hazards["kind"] = Kind.MOVER
        hazards["kind"][: len(named)] = np.where(is_person, Kind.PERSON, Kind.VEHICLE)
        hazards["sure"] = True
        hazards["sure"][: len(named)] = self._scores_well(seen, metres_a_pixel / shrink) | _moves(named / shrink, odd)
        return GroundGrids(chances[..., :OBSTACLE], usable & ~odd.airframe, odd.unexplained | odd.moving, hazards)

    def _scores_well(self, seen: Perceived, metres_a_pixel: float) -> Array:
        """Which boxes score enough to abort for, and are not the aircraft's own shadow."""
        boxes = seen.suspects
        small = seen.network.small
        sure = boxes[:, 4] >= self._capabilities.thresholds.abort
        span = (boxes[:, 2:4] - boxes[:, :2]).max(1) * metres_a_pixel
        doubted = sure & (boxes[:, 4] < BEYOND_DOUBT) & (span < SHADOW_SPAN * self._config.landing.rotor_radius)
        sure[doubted] = ~shadows(small, boxes[doubted, :4] * small.shape[1] / seen.frame.size[0])
        return np.asarray(sure)


def _may_show_a_person(seen: Perceived) -> bool:
    """At late dusk, or with the ground burnt out to white, nothing can be called clear, but someone may stand out."""
    brightness = float(seen.grey.mean())
    return brightness >= LEAST_LIGHT if seen.blind is Blindness.DARK else brightness > GLARE


def _mostly_stale(stale: Array, grey: Array) -> bool:
    """Pixels that are burnt out stay the same in a live picture too, so they have no say."""
    telling = grey <= GLARE
    return bool(np.count_nonzero(stale & telling) > FROZEN_SHARE * np.count_nonzero(telling))


def _ground_motion(seen: Perceived, usable: Array) -> Array | None:
    """How the ground itself moved. A crowd on the march would outvote it, so people and vehicles are left out."""
    matches = seen.matches
    if matches is None or seen.grey_before is None:
        return None
    if (points := points_within(usable)) is not None:
        matches = match_points(seen.grey_before, seen.grey, points)
    boxes = seen.suspects[:, :4] * seen.thumbnail.shape[1] / seen.frame.size[0]
    on_the_ground = matches.clear_of(boxes)
    crowded = len(on_the_ground.after) < min(ENOUGH_POINTS, len(matches.after))
    if crowded and (points := points_within(_without(usable, boxes))) is not None:
        return match_points(seen.grey_before, seen.grey, points).homography()
    unchanged = matches is seen.matches and len(on_the_ground.after) == len(matches.after)
    return seen.motion if unchanged else on_the_ground.homography()


def _without(mask: Array, boxes: Array, margin: int = 0) -> Array:
    rest = mask.copy()
    widened = boxes.astype(int) + np.array([-1, -1, 1, 1]) * margin
    for x0, y0, x1, y1 in widened.clip(0).tolist():
        rest[y0 : y1 + 1, x0 : x1 + 1] = 0
    return rest


def _moves(boxes: Array, odd: Oddities) -> Array:
    """Which boxes, in the thumbnail's pixels, hold something that moves against the ground."""
    rows, columns = odd.moving.shape
    sums = cv2.integral(odd.moving.view(np.uint8))
    corners = boxes[:, :4].astype(int) + np.array([0, 0, 1, 1])
    x0, y0, x1, y1 = np.minimum(corners, (columns, rows) * 2).T
    moving = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
    return np.asarray(moving > MOVING_SHARE * (x1 - x0) * (y1 - y0))


def _movers(odd: Oddities, chances: Array, named: Array, least_area: float) -> Array:
    """Boxes for things that both move and stand out, on or beside open ground, and that have no name."""
    candidates = odd.moving & odd.unexplained
    if not candidates.any():
        return np.zeros((0, 4))
    open_ground = cv2.resize(chances[..., OBSTACLE], candidates.shape[::-1]) < 0.5
    within_reach = cv2.dilate(open_ground.view(np.uint8), SQUARE, iterations=BESIDE_OPEN_GROUND)
    mask = _without(candidates & within_reach, named, AROUND_A_BOX)
    stats = np.asarray(cv2.connectedComponentsWithStats(mask)[2][1:])
    stats = stats[stats[:, cv2.CC_STAT_AREA] >= max(least_area, LEAST_MOVER_PIXELS)]
    return np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(float)
