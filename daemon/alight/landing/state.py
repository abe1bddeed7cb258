"""What a landing remembers, and what it knows at one tick. The rules are in `landing`."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import replace

from ..config import Landing as Settings
from ..records import Aircraft, Goto, GroundAssessment, Point, Record, Vector, Verdict

Phase = Literal[
    "idle", "search", "approach", "confirm", "descend", "abort", "wait", "steer", "commit", "landed", "cancelled"
]
ENDS = ("idle", "landed", "cancelled")
AUTOPILOT_LANDS = ("steer", "commit")  # in every other phase alight holds the aircraft up

UNKNOWN_BATTERY_SECONDS = 30.0  # to find a safe place in
OVERTIME = 45.0  # from the deadline to the last moment
LEAST_CRUISE = 12.0  # metres above the ground
CLIMB_LEAD = 4.0  # metres
METRES_A_FRAME, LEAST_DESCENT = 0.35, 0.5  # the most to sink between two frames, and m/s


class State(Record, frozen=True):
    phase: Phase = "idle"
    reason: str = ""
    since: float = 0.0  # when the phase began
    deadline: float = 0.0  # after which the least bad place will do
    last_moment: float = 0.0  # after which the autopilot lands, whatever lies below
    start: Vector = (0.0, 0.0, 0.0)
    cruise: float = 0.0  # metres down, for level travel
    hold: Point = (0.0, 0.0)  # where to hover when there is nowhere to go
    site: Point | None = None
    waypoint: Point | None = None
    leg: int = 0  # waypoints tried
    laps: int = 0  # waypoints reached, which widen the search
    avoid: tuple[Point, ...] = ()  # places that looked good from above and were not
    changes: int = 0
    aborts: int = 0
    forced: bool = False  # the deadline has passed
    sighted: float = 0.0  # when the camera last saw
    fallback: Point | None = None  # the best place that it saw then
    viewed: float = 0.0  # when this descent last had the spot in view
    looked: float = 0.0  # seconds spent on the last look of this descent
    paused: float = 0.0  # seconds that steering has added
    time: float = 0.0

    @property
    def goal(self) -> Point | None:
        """The place that the vision side should pass a verdict on."""
        return None if self.phase in ENDS else self.site or self.waypoint


@dataclass(frozen=True)
class Moment:
    now: float
    aircraft: Aircraft
    position: Vector
    assessment: GroundAssessment  # with `blind` set if it is stale
    settings: Settings
    hurried: bool = False

    @property
    def here(self) -> Point:
        return self.position[:2]

    @property
    def height(self) -> float | None:
        return None if self.assessment.level is None else self.assessment.level - self.position[2]

    @property
    def descent_speed(self) -> float:
        """A slow board comes down more slowly, unless time is short."""
        suited = math.inf if self.hurried else max(METRES_A_FRAME / max(self.assessment.period, 1e-3), LEAST_DESCENT)
        return min(self.settings.descent_speed, suited)

    def verdict(self, place: Point | None) -> Verdict | None:
        goal = self.assessment.goal
        return goal if goal and goal.place == place else None

    def toward(self, place: Point, down: float) -> Goto:
        """A setpoint about a second ahead, so that a stream that stops leaves the aircraft close by."""
        north, east, now_down = self.position
        share = min(self.settings.speed / max(math.dist(self.here, place), 1e-6), 1)
        down = min(max(down, now_down - CLIMB_LEAD), now_down + self.descent_speed)
        return Goto((north + (place[0] - north) * share, east + (place[1] - east) * share, down))


def begin(now: float, aircraft: Aircraft, settings: Settings, reason: str) -> State:
    start, known = aircraft.position or (0.0, 0.0, 0.0), aircraft.battery_seconds is not None
    deadline = now + min(settings.max_seconds, math.inf if known else UNKNOWN_BATTERY_SECONDS)
    # Until the ground is measured, home's level is the best guess of it.
    cruise = under_ceiling(min(start[2], -min(LEAST_CRUISE, settings.search_height)), aircraft)
    return State("search", reason, now, deadline, deadline + OVERTIME, start, cruise, start[:2], sighted=now, time=now)


def after_jump(state: State, now: float, aircraft: Aircraft) -> State:
    """The local frame has moved, so every remembered place is wrong."""
    start, phase = aircraft.position or state.start, state.phase if state.phase in AUTOPILOT_LANDS else "search"
    forgotten = replace(state, site=None, waypoint=None, fallback=None, avoid=())
    return enter(forgotten, now, phase, "position jumped", start=start, hold=start[:2])


def under_ceiling(down: float, aircraft: Aircraft) -> float:
    return down if aircraft.ceiling is None else max(down, aircraft.ceiling)


def enter(state: State, now: float, phase: Phase, reason: str, **changes: Any) -> State:
    return replace(state, phase=phase, reason=reason, since=now, **changes)


def let_autopilot_land(state: State, now: float, aircraft: Aircraft, reason: str) -> State:
    if not aircraft.can_steer or aircraft.position is None:
        return enter(state, now, "commit", reason)
    return enter(state, now, "steer", reason, start=aircraft.position, waypoint=None)
