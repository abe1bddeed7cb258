"""What changes within a phase: clocks and tallies, a search's next leg, and the place that steering leads to."""

import math

from msgspec.structs import replace

from ..records import Goto, SteerTo
from .assessment import LIVING
from .setpoints import descent_is_paused
from .situation import Situation
from .state import FLYING, LandingState, Phase, placed

SECONDS_A_METRE = 1.0  # that the descent will take
HOVERING = 0.5  # m/s, under which the aircraft is not travelling
SINKING = 0.3  # metres, which count as progress in a descent
LAST_LOOK_BAND = 0.7  # metres above the last look's height
LOOK_SECONDS = 0.7  # of frames, at each stop of a search
LEAST_LEG_HEIGHT = 4.5  # metres; a fence that keeps the aircraft lower leaves no way over people's heads
REACHED = 2.0  # metres from a waypoint
FARTHEST_SAFE_POINT = 300.0  # one farther off is left over from another field
STEER_PAUSES = 2.5  # metres; ArduCopter stops descending while its target is farther off
STEER_SPEED = 1.5  # m/s
BETTER_WHEN_STEERING = 12.0  # in cost


def noted(s: Situation) -> LandingState:
    state = _with_clocks(s)
    if state.phase in FLYING:
        state = _with_limits(state, s)
    if state.phase is Phase.SEARCH:
        state = _searching(state, s)
    elif state.phase is Phase.DESCEND:
        state = _descending(state, s)
    elif state.phase is Phase.STEER:
        state = _steering(state, s)
    return replace(state, time=s.now, headway=state.headway.after(s.now, s.aircraft))


def asking(s: Situation, setpoint: Goto | SteerTo | None) -> LandingState:
    """Only sideways moves count where the autopilot lands. A descent that stops has a rule of its own."""
    target = setpoint.position if setpoint else None
    if target and s.state.phase in (Phase.STEER, Phase.DESCEND):
        target = *target[:2], s.position[2]
    return replace(s.state, headway=s.state.headway.asking(target, s.aircraft.position))


def _with_clocks(s: Situation) -> LandingState:
    state = placed(s.state, s.aircraft, s.settings)
    speed = math.hypot(*s.aircraft.velocity[:2])
    travelling = speed > min(HOVERING, s.settings.speed / 2)
    flown = speed * (s.now - state.time) if travelling else 0.0
    if s.aircraft.position:
        watch_from = min(state.watch_from, s.position[2])
        state = replace(state, position=s.position, positioned_at=s.now, watch_from=watch_from)
    if s.assessment.level is not None:
        state = replace(state, height_known_at=s.now)
    if _camera_just_lost(s):
        flown = speed * (s.now - s.assessment.time)  # it has been blind since the last frame, and only now knows it
    if s.blindness:
        return replace(state, blind_metres=state.blind_metres + flown)
    in_view_at = s.now if s.verdict and s.verdict.in_view else state.site_in_view_at
    return replace(state, sighted_at=s.now, site_in_view_at=in_view_at, blind_metres=max(state.blind_metres - flown, 0))


def _camera_just_lost(s: Situation) -> bool:
    stale_at = s.assessment.time + s.stale_seconds
    return s.state.sighted_at == s.state.time <= stale_at < s.now


def _with_limits(state: LandingState, s: Situation) -> LandingState:
    aircraft = s.aircraft
    # With no way to steer a failsafe's landing, all that is left is to be quick.
    battery_seconds = 0.0 if aircraft.failsafe or not aircraft.can_hold else aircraft.battery_seconds
    descent_seconds = SECONDS_A_METRE * max(s.height or -s.position[2], 0)
    state = replace(state, deadlines=state.deadlines.after_reading(s.now, battery_seconds, descent_seconds))
    if s.assessment.level is None:
        return state
    altitudes = state.altitudes.over(s.assessment.level, s.assessment.sight_height, aircraft.ceiling, s.settings)
    return replace(state, altitudes=altitudes)


def _searching(state: LandingState, s: Situation) -> LandingState:
    """Fly a leg, come down to look if the lens needs it, and fly another. A crowd is left without looking."""
    if state.waypoint:
        blocked = s.verdict is not None and not s.verdict.route.in_fence
        if not blocked and not _leg_is_flown(s):
            return state
        if state.altitudes.look > state.altitudes.travel:
            return replace(state, waypoint=None, hold=s.position, travelling_at=s.now)
        return _next_leg(state, s)
    if s.assessment.people_near and not s.is_below(state.altitudes.travel) and not s.settling:
        return _next_leg(state, s)
    if s.is_above(state.altitudes.look) or s.is_below(state.altitudes.look):
        return replace(state, travelling_at=s.now)
    return _next_leg(state, s) if s.assessment.time - state.travelling_at >= LOOK_SECONDS else state


def _leg_is_flown(s: Situation) -> bool:
    """Braking for a waypoint swings the camera, and breaks the long baseline that an unknown height is measured by."""
    brakes_at = s.settings.speed if s.height is None else 0.0
    return s.metres_to(s.state.waypoint) <= REACHED + brakes_at


def _next_leg(state: LandingState, s: Situation) -> LandingState:
    """To the safe point first, which then becomes the middle of the search."""
    state = replace(state, hold=s.position)
    if s.assessment.level is not None and s.assessment.level - state.altitudes.travel < LEAST_LEG_HEIGHT:
        return replace(state, waypoint=None)
    safe_point = s.aircraft.safe_point
    if safe_point and not state.safe_point_visited and s.metres_to(safe_point) < FARTHEST_SAFE_POINT:
        return replace(state, waypoint=safe_point, start=safe_point, safe_point_visited=True)
    return replace(state, waypoint=s.assessment.way_on)


def _descending(state: LandingState, s: Situation) -> LandingState:
    height = s.assessment.height
    if s.blindness is None and height is not None and height < s.last_look_height + LAST_LOOK_BAND:
        state = replace(state, last_look_seconds=state.last_look_seconds + s.now - state.time)
    if s.position[2] > state.sank_to + SINKING or descent_is_paused(s):
        state = replace(state, sinking_at=s.now, sank_to=s.position[2])
    return state


def _steering(state: LandingState, s: Situation) -> LandingState:
    if state.site and s.metres_to(state.site) > STEER_PAUSES:
        state = replace(state, steered_seconds=state.steered_seconds + s.now - state.time)
    verdict = s.verdict
    reach = STEER_SPEED * (s.settings.steer_seconds - state.steered_seconds)
    if verdict and verdict.veto not in LIVING:
        # Low down, a long way sideways is a danger of its own, and only getting off a person is worth it.
        reach = min(reach, (s.height or 0.0) / 2)
    reachable = (
        site
        for site in s.assessment.sites
        if math.dist(site.place, state.start) <= s.settings.steer_metres
        and s.metres_to(site.place) < reach + STEER_PAUSES
    )
    best = next(reachable, None)
    if best is None:
        # There is a way out only if someone is near. Otherwise straight down is better than towards a person.
        return replace(state, site=s.assessment.way_out) if state.site is None or s.veto in LIVING else state
    worth_it = verdict and verdict.veto and best.cost < verdict.cost - BETTER_WHEN_STEERING
    return replace(state, site=best.place) if state.site is None or worth_it else state
