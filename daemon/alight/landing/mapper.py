"""The landing's memory: observations in, an assessment out. It lives on the flight side, and so outlives a camera."""

import copy
import math

import cv2
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from ..arrays import Array
from ..config import Config
from ..geometry import locate
from ..geometry.plane import shifted
from ..geometry.view import View
from ..records import NEVER, Aircraft, Blindness, Observation, Point, Record, Vector, Zone
from . import routes, sites
from .assessment import GroundAssessment, Question, Verdict
from .ground_map import CELL, GroundMap, StoredGround
from .hazards import SIGHTING, Hazards
from .height import HeightEstimator
from .observation import GroundGrids
from .surroundings import Footprint, Surroundings

SIGHT_SHARE = 0.9  # of the greatest height at which people are found, leaving room for tilt and error
RANK_SECONDS = 0.3
IDLE_RANK_SECONDS = 2.0
BLIND_SECONDS = 0.5  # between assessments while no frame comes
FIRST_PERIOD = 0.2  # seconds between frames, until that is measured
REDRAW = 0.25  # of the height: if the level changes by more between two frames, the ground was drawn to a wrong scale
LEAST_REDRAW = 2.5  # metres
CONTEXT = 12.0  # metres; in a narrower picture the network has too little around a patch to say what it is
DISAGREEMENT_WIDENING = 2.0  # metres added to each keep-out zone
JUMP_WIDENING = 0.5
WHOLE_MARGIN = 0.01  # of the picture
PERSON_RADIUS = 0.5  # metres
LARGEST_RADIUS = 3.0
TRAIL_SPACING = 4.0  # metres
TRAIL_POINTS = 200


class Notes(Struct):
    """All that the mapper keeps, but for the ground and the hazards."""

    height: HeightEstimator = field(default_factory=HeightEstimator)
    position: Vector | None = None  # the last that was known
    epoch: int | None = None
    frame_shift: Vector = (0.0, 0.0, 0.0)
    last: Observation = Observation(NEVER, blind=Blindness.CAMERA_LOST)
    period: float = FIRST_PERIOD
    reach: float = 0.0
    drawn_for: float | None = None  # the level that the last frame was laid on
    trail: list[Point] = []
    question: Question = Question()
    assessment: GroundAssessment | None = None
    assessed_at: float = NEVER
    ranked_at: float = NEVER


class StoredMap(Record, frozen=True):
    """A whole mapper, from which a replay can go on."""

    notes: Notes
    ground: StoredGround
    hazards: bytes


class GroundMapper:
    def __init__(self, config: Config, stored: StoredMap | None = None) -> None:
        self._config = config
        self.notes = copy.deepcopy(stored.notes) if stored else Notes()
        self.ground = GroundMap.restored(stored.ground) if stored else GroundMap()
        self.hazards = Hazards(stored.hazards if stored else b"")
        self.footprint: Footprint | None = None
        last = self.notes.last
        if last.pose and last.ground and self.notes.drawn_for is not None:
            self.footprint = _footprint(last, GroundGrids.unpack(last.ground), self.notes.drawn_for)

    def stored(self) -> StoredMap:
        return StoredMap(copy.deepcopy(self.notes), self.ground.stored(self.notes.last.time), self.hazards.stored())

    def hear(self, now: float, aircraft: Aircraft) -> None:
        """Take one tick's telemetry."""
        notes = self.notes
        if notes.epoch is not None and aircraft.epoch != notes.epoch:
            north, east, down = np.subtract(aircraft.frame_shift, notes.frame_shift).tolist()
            self._follow_jump((north, east, down))
        notes.epoch = aircraft.epoch
        notes.frame_shift = aircraft.frame_shift
        notes.position = aircraft.position or notes.position
        notes.height.hear(now, aircraft, notes.last.open_below)
        if aircraft.position and (not notes.trail or math.dist(notes.trail[-1], aircraft.position[:2]) > TRAIL_SPACING):
            notes.trail = [*notes.trail[-TRAIL_POINTS:], aircraft.position[:2]]

    def observe(self, observation: Observation) -> None:
        notes = self.notes
        if observation.pose and observation.epoch != notes.epoch:
            return  # its pose is from before a jump
        notes.period = observation.period or notes.period
        notes.reach = observation.reach or notes.reach
        notes.assessed_at = NEVER
        notes.height.see(observation)
        if not notes.height.parallax.agrees:
            observation = replace(observation, blind=observation.blind or Blindness.DISAGREES)
        if observation.pose is None or notes.height.rough_height(observation.pose.position[2]) is None:
            observation = replace(observation, ground=None)
        notes.last = observation
        self.footprint = None
        if observation.ground and observation.pose:
            grids = GroundGrids.unpack(observation.ground)
            if notes.height.height(observation.pose.position[2]):
                self._draw(observation, grids)
            else:
                self._add_hazards(observation.time, View.at(observation.pose), grids)
                notes.last = replace(observation, ground=None)

    def crowd_on_path(self, aircraft: Aircraft) -> bool:
        """Until the height is known nobody can be placed, so any crowd in view counts as below."""
        if self.footprint is None or aircraft.position is None:
            return self.notes.last.crowd_in_view
        here = np.array(aircraft.position[:2])
        return locate.crowd_on_path(self.hazards.people(), here, np.array(aircraft.velocity[:2]), self._config.crowd)

    def assess(self, now: float, aircraft: Aircraft, fence: tuple[Zone, ...], question: Question) -> GroundAssessment:
        """The work is done only for a new frame or a new question, or now and then while the map ages unseen."""
        notes = self.notes
        fresh = question == notes.question and now - notes.assessed_at < max(BLIND_SECONDS, 2 * notes.period)
        if notes.assessment is None or not fresh:
            notes.assessment = self._assessed(now, aircraft, fence, question)
            notes.question = question
            notes.assessed_at = now
        return notes.assessment

    def _assessed(
        self, now: float, aircraft: Aircraft, fence: tuple[Zone, ...], question: Question
    ) -> GroundAssessment:
        notes = self.notes
        last = notes.last
        if notes.position is None or not aircraft.flying:
            return GroundAssessment(last.time, notes.period, last.blind)
        settings = self._config.landing
        here = np.array(notes.position[:2])
        fence = (*fence, question.limit) if question.limit else fence
        around = Surroundings(now, here, self.ground, self.hazards.zones(now), self.footprint, fence, settings)
        goal = sites.check(around, question.goal, question.confirming) if question.goal else None
        offered, way_on = self._options(around, aircraft, question, troubled=bool(goal and goal.veto))
        known = notes.height.height(notes.position[2]) is not None
        people_near = around.people_near(here)
        cornered = question.blind or question.limit is not None
        return GroundAssessment(
            time=last.time,
            period=notes.period,
            blind=last.blind,
            level=notes.height.level if known else None,
            height=notes.height.height(last.pose.position[2]) if last.pose else None,
            height_confirmed=notes.height.confirmed(now, notes.position[2]),
            sight_height=notes.reach * SIGHT_SHARE,
            sites=offered,
            goal=goal,
            way_on=way_on,
            people_near=people_near,
            way_out=routes.way_out(around, aircraft.velocity[:2]) if people_near and cornered else None,
            safe_point_taken=aircraft.safe_point is not None and around.people_near(aircraft.safe_point),
        )

    def _options(
        self, around: Surroundings, aircraft: Aircraft, question: Question, troubled: bool
    ) -> tuple[tuple[Verdict, ...], Point | None]:
        """The sites on offer and the way on, which cost too much to work out for every frame."""
        notes = self.notes
        pause = RANK_SECONDS if question.choosing or troubled else IDLE_RANK_SECONDS
        newly_choosing = question.choosing and question != notes.question
        if notes.assessment and around.time - notes.ranked_at < pause and not newly_choosing:
            return notes.assessment.sites, notes.assessment.way_on
        notes.ranked_at = around.time
        if question.search_from is None:
            return sites.rank(around), None
        return sites.rank(around), routes.way_on(around, aircraft.velocity[:2], notes.trail, question.search_from)

    def _draw(self, observation: Observation, grids: GroundGrids) -> None:
        notes = self.notes
        level = notes.height.level
        self.footprint = footprint = _footprint(observation, grids, level)
        view = footprint.view
        height = level - view.position[2]
        if notes.drawn_for is not None and abs(level - notes.drawn_for) > max(REDRAW * height, LEAST_REDRAW):
            self.ground.expire()
            self.hazards.rescale(height / max(notes.drawn_for - view.position[2], LEAST_REDRAW))
        notes.drawn_for = level

        rows, columns = grids.usable.shape
        width = height * view.size[0] / view.focal
        # Spread over a cell, so that a thing smaller than one is not lost between samples.
        spread = np.ones((max(round(CELL * columns / width), 1),) * 2, np.uint8)
        layers = np.dstack([cv2.resize(grids.terrain, (columns, rows)), cv2.dilate(grids.odd.view(np.uint8), spread)])
        self.ground.add(observation.time, view, level, layers, footprint.usable, trust=min(width / CONTEXT, 1) ** 3)

        sightings = _sightings(grids.hazards, view, level, notes.height.doubt)
        self.hazards.update(observation.time, notes.period, sightings, footprint.in_plain_view)
        if observation.blind is Blindness.DISAGREES:
            self.hazards.widen(DISAGREEMENT_WIDENING)

    def _add_hazards(self, time: float, view: View, grids: GroundGrids) -> None:
        """While the height is in doubt a frame can add people to the map, and do nothing else."""
        height = self.notes.height
        sightings = _sightings(grids.hazards, view, height.level, height.doubt)
        self.hazards.update(time, self.notes.period, sightings, lambda places: np.zeros(len(places), bool))

    def _follow_jump(self, shift: Vector) -> None:
        """The autopilot's frame has jumped. The ground and its people have not, so their coordinates move with it."""
        notes = self.notes
        north, east, down = shift
        self.ground.shift(north, east)
        self.hazards.shift(north, east)
        self.hazards.widen(JUMP_WIDENING)
        self.footprint = None
        notes.height.shift(down)
        if notes.position:
            notes.position = *shifted(notes.position[:2], shift), notes.position[2] + down
        notes.drawn_for = None if notes.drawn_for is None else notes.drawn_for + down
        notes.trail = [shifted(place, shift) for place in notes.trail]
        notes.last = replace(notes.last, ground=None)
        if pose := notes.last.pose:
            position = *shifted(pose.position[:2], shift), pose.position[2] + down
            notes.last = replace(notes.last, pose=replace(pose, position=position))
        notes.assessment = None


def _footprint(observation: Observation, grids: GroundGrids, level: float) -> Footprint:
    """Ground seen from beyond the model's reach is not seen, and nor is any while picture and motion disagree."""
    assert observation.pose
    view = View.at(observation.pose)
    rows, columns = grids.usable.shape
    step = view.size[0] / columns / view.focal
    across, down = ((np.arange(count) + 0.5 - count / 2) * step for count in (columns, rows))
    dip = across * view.axes[2, 0] + (down * view.axes[2, 1] + view.axes[2, 2])[:, None]
    in_reach = dip * observation.reach > level - view.position[2]
    return Footprint(view, level, grids.usable & in_reach & (observation.blind is not Blindness.DISAGREES))


def _sightings(hazards: Array, view: View, level: float, level_doubt: float) -> Array:
    boxes = hazards["box"]
    height = level - view.position[2]
    half_width = (boxes[:, 2:] - boxes[:, :2]).min(1) * height / view.focal / 2
    sightings = np.zeros(len(hazards), SIGHTING)
    sightings["place"] = places = locate.places(boxes, view, level)
    sightings["kind"] = hazards["kind"]
    sightings["sure"] = hazards["sure"]
    sightings["whole"] = (np.abs(boxes / (view.size * 2) - 0.5) < 0.5 - WHOLE_MARGIN).all(1)
    sightings["error"] = np.hypot(*(places - view.position[:2]).T) * level_doubt / height
    sightings["radius"] = (half_width - PERSON_RADIUS).clip(0, LARGEST_RADIUS)
    sightings["seen_from"] = view.position[:2]
    return np.asarray(sightings[~np.isnan(sightings["error"])])
