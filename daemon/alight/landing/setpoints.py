"""How each phase flies. Travel is level and high, descent is vertical, and touchdown is always the autopilot's."""

import math

from ..records import Goto, Point, SteerTo
from .situation import Situation
from .state import Phase, Reason

CLIMB_LEAD = 4.0  # metres
# The edge of the picture closes in at about a walker's pace, so someone heading for the spot can stay just out of view
# all the way down. A pause this long lets a slow walker who was at its edge at the top walk into it.
LAST_LOOK_SECONDS = 3.5
FLOOR_UNDER_COMMIT = 0.2  # metres
HEAD_HEIGHT = 1.9
STOPPING = 0.62  # metres that ArduCopter sinks after an abort, for the square of its speed
LEAST_DESCENT = 0.5  # m/s
ZOOM_A_FRAME = 0.12  # the share of its height that the aircraft may lose between two frames, and still match them
STEER_DEPTH = 10.0  # metres to the ground, while the height is unknown
LEAST_STEER_DEPTH = 1.0


def setpoint(s: Situation) -> Goto | SteerTo | None:
    state = s.state
    if s.aircraft.position is None:
        return None
    if state.phase is Phase.STEER:
        depth = max(s.height or STEER_DEPTH, LEAST_STEER_DEPTH)
        return state.site and SteerTo((*state.site, s.position[2] + depth))
    if state.phase in (Phase.SEARCH, Phase.APPROACH):
        goal = state.site or state.waypoint
        return _travel(s, goal) if goal else _toward(s, state.hold[:2], state.altitudes.look)
    if state.phase is Phase.WAIT and state.reason is Reason.BLIND:
        return _toward(s, state.hold[:2], max(state.hold[2], state.altitudes.travel))
    if state.phase in (Phase.CONFIRM, Phase.ABORT, Phase.WAIT):
        return _toward(s, state.site or state.hold[:2], s.watch_altitude)
    if state.phase is Phase.DESCEND:
        return _descend(s)
    return None


def _travel(s: Situation, goal: Point) -> Goto:
    """Only over open ground that was just seen may the aircraft move sideways below its travel height."""
    route = s.verdict.route if s.verdict else None
    may_be_low = s.over_the_site or (route is not None and route.open_ground and s.blindness is None)
    low = s.watch_altitude if s.state.site else s.state.altitudes.look
    altitude = low if may_be_low else s.state.altitudes.travel
    if s.is_below(altitude) and not s.over_the_site:
        # Until the route has been judged it may yet prove open, so the climb waits a tick.
        return _toward(s, s.here, altitude if route else s.position[2])
    return _toward(s, route.via if route and route.via else goal, altitude)


def descent_is_paused(s: Situation) -> bool:
    looking = 0 < s.state.last_look_seconds <= LAST_LOOK_SECONDS
    return looking or s.blindness is not None or not s.over_the_site


def _descend(s: Situation) -> Goto:
    assert s.state.site
    level = s.assessment.level
    if level is None or s.blindness or not s.over_the_site:
        return _toward(s, s.state.site, s.position[2])
    looked = s.state.last_look_seconds > LAST_LOOK_SECONDS
    floor = s.settings.commit_height - FLOOR_UNDER_COMMIT if looked else s.last_look_height
    return _toward(s, s.state.site, min(level - floor, s.position[2] + _safe_descent_speed(s, level - s.position[2])))


def _safe_descent_speed(s: Situation, height: float) -> float:
    """The most from which an abort, decided from the next frame, would stop above head height."""
    period = s.assessment.period
    reaction = period + min(s.now - s.assessment.time, period)
    room = max(height - HEAD_HEIGHT, 0)
    stoppable = (math.sqrt(reaction**2 + 4 * STOPPING * room) - reaction) / (2 * STOPPING)
    return max(min(stoppable, ZOOM_A_FRAME * height / max(period, 1e-3)), LEAST_DESCENT)


def _toward(s: Situation, place: Point, altitude: float) -> Goto:
    """A setpoint about a second ahead, so that a stream that stops leaves the aircraft close by."""
    north, east, down = s.position
    share = min(s.settings.speed / max(s.metres_to(place), 1e-6), 1)
    altitude = min(max(altitude, down - CLIMB_LEAD), down + s.settings.descent_speed)
    return Goto((north + (place[0] - north) * share, east + (place[1] - east) * share, altitude))
