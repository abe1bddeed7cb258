"""A lawn with people on it, and sensors that can be made to lie, under the real map and rules. It has no pixels."""

import math

import numpy as np
from msgspec.structs import replace

from alight.config import Config
from alight.control.flight import FlightInputs
from alight.control.gimbal import GimbalInputs
from alight.control.pipeline import Pipeline, Tick
from alight.geometry.view import View
from alight.landing.mapper import GroundMapper
from alight.landing.observation import HAZARD_BOX, GroundGrids, Kind
from alight.landing.state import Phase
from alight.records import Aircraft, Blindness, Goto, Observation, SetMode, SteerTo

TICK = 0.2
SIZE = 640, 360
GRID = 18, 32
REACH = 23.0
HAZY_REACH = 8.0
LAWN = 1.0, 0.0, 0.0  # the chances of grass, bare ground and road
TREES = 0.0, 0.0, 0.0
TO_FRACTIONS = np.diag([1 / SIZE[0], 1 / SIZE[1], 1])


class Field:
    """The ground is at level 0, and `position` is the truth."""

    def __init__(self, height=16.0, people=(), ticks_a_frame=2, config=None):
        self.config = config or Config(control=True)
        self.mapper = GroundMapper(self.config)
        self.pipeline = Pipeline(self.config, self.mapper)
        self.position = np.array([0.0, 0.0, -height])
        self.velocity = np.zeros(3)
        self.people = [np.array(each, float) for each in people]
        self.now = 0.0
        self.mode = "auto"
        self.cruise = np.zeros(3)
        self.battery = 200.0
        self.terrain = LAWN
        self.ticks_a_frame = ticks_a_frame
        self.frame_shift = np.zeros(3)
        self.epoch = 0
        self.request = None
        self.reports = {}  # fields of the Aircraft, in place of the true ones
        self.commands = []  # each with its time
        self.track = []  # the time, the landing's state and the true position, at each tick
        self.looks = []  # the time, the view and the usable pixels, of each frame that showed the ground
        self._ground = np.zeros(3)  # where it has sloped to, in the autopilot's first frame
        self._ticks = 0
        self._last = None
        self.mend()

    def mend(self):
        self.beam = lambda height: height
        self.motion = lambda true: true
        self.gauge = lambda seconds: seconds
        self.usable = np.ones(GRID, bool)
        self.blind = None
        self.hazy = False  # the ground has no detail, and people show only from under HAZY_REACH
        self.camera = self.positioned = True

    @property
    def landing(self):
        return self.pipeline.state.flight_state.landing

    @property
    def height(self):
        return -self.position[2]

    @property
    def reported_position(self):
        return self.position + self._ground + self.frame_shift

    def jump(self, shift):
        self.frame_shift = self.frame_shift + shift
        self.epoch += 1

    def slope(self, metres):
        """The ground below is that much higher from now on."""
        self.position = self.position + np.array([0, 0, metres])
        self._ground = self._ground - np.array([0, 0, metres])
        self._last = None

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.tick()
        return self

    def until(self, *phases, seconds=300):
        deadline = self.now + seconds
        while self.landing.phase not in phases:
            assert self.now < deadline, self.landing
            self.tick()
        return self

    def trigger(self):
        self.request = "land"
        return self.run(TICK)

    def tick(self):
        self.now += TICK
        self._ticks += 1
        if self.camera and self._ticks % self.ticks_a_frame == 0:
            self.pipeline.observe(self._observation())
        aircraft = Aircraft(
            flying=self.height > 0,
            mode=self.mode,
            position=tuple(self.reported_position.tolist()) if self.positioned else None,
            velocity=tuple(self.velocity.tolist()),
            epoch=self.epoch,
            frame_shift=tuple(self.frame_shift.tolist()),
            beam_length=self.beam(self.height),
            battery_seconds=self.gauge(max(self.battery - self.now, 0)),
            can_hold=True,
            can_steer=True,
        )
        aircraft = replace(aircraft, **self.reports)
        inputs = FlightInputs(self.now, aircraft, request=self.request)
        self.request = None
        self._obey(self.pipeline.decide(Tick(inputs, GimbalInputs(self.now, aircraft))).commands)
        self.track.append((self.now, self.landing, self.position))

    def entered(self, phase):
        """The rows of `track` at which a phase began."""
        return [row for row in self.track if row[1].phase is phase and row[1].since == row[0]]

    def nearest_person(self):
        return min(math.dist(self.position[:2], person) for person in self.people)

    def _obey(self, commands):
        self.commands += [(self.now, command) for command in commands]
        self.mode = next((each.mode for each in commands if isinstance(each, SetMode)), self.mode)
        self.velocity = {"auto": self.cruise, "land": np.array([0, 0, 1.0])}.get(self.mode, np.zeros(3))
        for command in commands:
            if isinstance(command, Goto):
                self.velocity = (command.position - self.reported_position).clip(-2.5, 3)
            elif isinstance(command, SteerTo):
                self.velocity = np.append((command.position - self.reported_position)[:2].clip(-2, 2), 1)
        self.position = np.minimum(self.position + self.velocity * TICK, (math.inf, math.inf, 0))

    def _view(self, position):
        return View.of(position, np.eye(3), (0, -90, 0), SIZE, 80)

    def _observation(self):
        view = self._view(self.position)
        period = TICK * self.ticks_a_frame
        pose = self._view(self.reported_position).pose
        last, self._last = self._last, None
        if self.blind or self.height < 0.5:
            return Observation(self.now, period, self.blind, pose, self.epoch)
        motion = None
        if last:
            pixels = view.from_ground(0) @ np.linalg.inv(last[1].from_ground(0))
            motion = self.motion(TO_FRACTIONS @ pixels @ np.linalg.inv(TO_FRACTIONS))
        self._last = self.now, view
        usable = self.usable & (not self.hazy)
        self.looks.append((self.now, view, usable & (self.height < REACH)))
        grids = GroundGrids(np.full((*GRID, 3), self.terrain), usable, np.zeros(GRID, bool), self._boxes(view))
        return Observation(
            self.now,
            period,
            blind=Blindness.NO_DETAIL if self.hazy else None,
            pose=pose,
            epoch=self.epoch,
            reach=REACH,
            previous_time=last and last[0],
            motion=None if motion is None else tuple(motion.ravel().tolist()),
            ground=grids.pack(),
        )

    def _boxes(self, view):
        rows = []
        for person in self.people:
            if self.height < (HAZY_REACH if self.hazy else REACH) and shows(view, self.usable, person):
                middle = pixel(view, person, -min(0.8, self.height / 4))
                half = 0.25 * view.focal / self.height
                rows.append(((*(middle - half), *(middle + half)), Kind.PERSON, True))
        return np.array(rows, HAZARD_BOX)


def pixel(view, place, level=0.0):
    x, y, depth = view.from_ground(level) @ (*place, 1)
    return np.array([x, y]) / depth


def shows(view, usable, place):
    x, y = pixel(view, place) / SIZE
    return 0 <= x < 1 and 0 <= y < 1 and bool(usable[int(y * GRID[0]), int(x * GRID[1])])


ENDS = Phase.COMMIT, Phase.LANDED, Phase.CANCELLED
