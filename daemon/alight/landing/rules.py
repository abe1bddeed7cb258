"""The landing rules: where to go next, and when to come down. Each phase has one function, named after it.

    search    -> approach  a safe place is on offer; past the deadline, the least bad will do
    approach  -> confirm   over the place, and nearly still
    confirm   -> descend   a second of fresh frames shows it clear; or -> approach, to a far better one
    descend   -> commit    at the commit height, below which the autopilot lands and nothing aborts
    descend   -> abort     any problem with the place
    abort     -> wait      back at the travel height
    wait      -> confirm   the place is clear again; or -> approach, if the aircraft has drifted
    any       -> search    the place has gone bad, or cannot be seen or reached
    any       -> wait      blind; after 6 s -> approach the last good place, and -> commit     (`_limits`)
    any       -> steer     a failsafe, or no time left: the autopilot lands, and is led aside  (`_limits`)
    steer     -> commit    at the commit height, or when the time for steering is spent

Takeovers and mode changes are dealt with before this runs, in `flight` and `authority`.
"""

import math
from collections.abc import Callable

from msgspec.structs import replace

from ..config import Landing as Settings
from ..records import DISAGREES, GROUND, LIVING, Aircraft, Goto, GroundAssessment, Point, SteerTo, Verdict
from .state import (
    AUTOPILOT_LANDS,
    LEAST_CRUISE,
    OVERTIME,
    Moment,
    Phase,
    State,
    enter,
    let_autopilot_land,
    under_ceiling,
)

STALE = 1.2  # seconds after capture at which an outlook says nothing
BLIND_SECONDS, FORCED_BLIND_SECONDS = 6.0, 2.0  # wait this long for sight to come back
LOOK_SECONDS, CONFIRM_SECONDS, WAIT_SECONDS = 1.0, 1.0, 2.0
LEAST_SECONDS = 8.0  # to look in, however flat the battery
ARRIVED, DRIFT, LEVEL, SAME_PLACE = 0.5, 0.8, 1.5, 2.5  # metres
# The edge of the picture closes in at about a walker's pace, so someone heading for the spot can stay just
# out of view all the way down. A pause lets them walk into it.
LAST_LOOK_ABOVE_COMMIT, LAST_LOOK_SECONDS = 2.5, 2.0
BETTER = 4.0  # in cost, for a place to be worth changing to
WHEN_STEERING, WHEN_FORCED, TRIED = 12.0, 32.0, 16.0  # the same in those cases, and what each failed try adds
STILL = 0.7  # m/s
STEER_PAUSES = 2.5  # metres; ArduCopter stops descending while its target is farther off


def step(
    state: State, now: float, aircraft: Aircraft, assessment: GroundAssessment | None, settings: Settings
) -> tuple[State, Goto | SteerTo | None]:
    if not aircraft.flying:
        return enter(state, now, "landed", "on the ground"), None
    if state.phase == "commit":
        return state, None
    if aircraft.position is None:
        return enter(state, now, "commit", "no position"), None
    if assessment is None or now - assessment.time > STALE:
        assessment = GroundAssessment(now, "camera lost")
    moment = Moment(now, aircraft, aircraft.position, assessment, settings, state.forced)
    state = _limits(_remember(state, moment), moment)
    state = replace(RULES[state.phase](state, moment), time=now)
    return state, _target(state, moment)


def _remember(state: State, m: Moment) -> State:
    if m.assessment.blind == DISAGREES:
        return replace(state, site=None, fallback=None)
    if m.assessment.blind:
        return state
    best = _best(state, m, safe=False)
    return replace(state, sighted=m.now, fallback=best.place if best else state.fallback)


def _limits(state: State, m: Moment) -> State:
    """What overrides every phase in which alight holds the aircraft up."""
    if state.phase in AUTOPILOT_LANDS:
        return state
    spare = (
        math.inf if m.aircraft.battery_seconds is None else m.aircraft.battery_seconds - (m.height or -m.position[2])
    )
    if m.aircraft.failsafe or not m.aircraft.can_hold:
        if m.aircraft.can_steer:
            return let_autopilot_land(state, m.now, m.aircraft, "failsafe" if m.aircraft.failsafe else "cannot hold")
        spare = 0.0
    deadline = min(state.deadline, m.now + max(spare - OVERTIME, LEAST_SECONDS))
    state = replace(state, deadline=deadline, last_moment=min(state.last_moment, m.now + max(spare, 3 * LEAST_SECONDS)))
    if m.now > state.last_moment:
        return let_autopilot_land(state, m.now, m.aircraft, "out of time")
    state = replace(state, forced=m.now > deadline)
    if not m.assessment.blind:
        return state
    if m.now - state.sighted > (FORCED_BLIND_SECONDS if state.forced else BLIND_SECONDS):
        return _land_blind(state, m)
    if state.phase in ("wait", "abort"):
        return state
    # A search that has flown into the dark goes back to where its leg began, and keeps closer in.
    hold = state.hold if state.waypoint and m.assessment.blind != DISAGREES else m.here
    return enter(state, m.now, "wait", m.assessment.blind, hold=hold, waypoint=None, laps=0)


def _land_blind(state: State, m: Moment) -> State:
    """Go to the last place that looked good, or the safe point, and let the autopilot land there."""
    reason = f"blind: {m.assessment.blind}"
    spoiled = state.phase in ("abort", "wait") and state.reason != m.assessment.blind
    site = (None if spoiled else state.site) or m.aircraft.safe_point or state.fallback
    if site is None or m.assessment.blind == DISAGREES or math.dist(m.here, site) < ARRIVED:
        return enter(state, m.now, "commit", reason)
    return state if state.reason == reason else enter(state, m.now, "approach", reason, site=site, hold=m.here)


def _best(state: State, m: Moment, safe: bool) -> Verdict | None:
    """The best safe site on offer that has not been tried, or else, if allowed, the least bad."""

    def tries(site: Verdict) -> int:
        return sum(math.dist(site.place, old) < SAME_PLACE for old in state.avoid)

    good = next(
        (site for site in m.assessment.sites if not site.problem and site.route_clear and not tries(site)), None
    )
    return good if good or safe else min(m.assessment.sites, key=lambda s: s.cost + TRIED * tries(s), default=None)


def _choose(state: State, m: Moment, site: Verdict, changes: int = 0) -> State:
    reason = f"least bad place ({site.problem})" if site.problem else "safe place found"
    return enter(state, m.now, "approach", reason, site=site.place, waypoint=None, changes=changes)


def _give_up(state: State, m: Moment, reason: str) -> State:
    # From the travel height again, the map will soon forget what was wrong with a place seen from close by.
    tried = state.phase != "approach" and reason not in LIVING
    avoid = (*state.avoid[-15:], state.site) if state.site and tried else state.avoid
    return enter(state, m.now, "search", reason, site=None, hold=m.here, avoid=avoid)


def _problem(state: State, m: Moment) -> str | None:
    """Why the site should be left. When forced, only for somewhere clearly better."""
    verdict = m.verdict(state.site)
    if verdict is None or not state.forced:
        return verdict.problem if verdict else None
    best, worth_it = _best(state, m, safe=False), verdict.problem in LIVING or state.last_moment - m.now > OVERTIME / 2
    return verdict.problem if best and worth_it and best.cost < verdict.cost - WHEN_FORCED else None


def _search(state: State, m: Moment) -> State:
    if m.assessment.level is not None:
        highest = min(m.settings.search_height, m.assessment.sight_height)
        height = min(max(m.assessment.level - state.cruise, LEAST_CRUISE), highest)
        state = replace(state, cruise=under_ceiling(m.assessment.level - height, m.aircraft))
    if abs(m.position[2] - state.cruise) >= LEVEL or m.now - state.since < LOOK_SECONDS / 2:
        return replace(state, waypoint=None, hold=m.here if state.waypoint else state.hold)
    if best := _best(state, m, safe=not state.forced):
        return _choose(state, m, best)
    if m.now - state.since < LOOK_SECONDS:
        return state
    if state.forced and m.now - state.since > LEAST_SECONDS:
        return let_autopilot_land(state, m.now, m.aircraft, "out of time")
    verdict = m.verdict(state.waypoint)
    reached = state.waypoint is not None and math.dist(m.here, state.waypoint) < 2
    if state.waypoint and not reached and not (verdict and not verdict.route_clear):
        return state
    return replace(
        state,
        leg=state.leg + 1,
        laps=state.laps + reached,
        hold=m.here,
        waypoint=_waypoint(state, m.aircraft.safe_point),
    )


def _waypoint(state: State, safe_point: Point | None) -> Point:
    """The safe point first, and then a widening spiral around it, or around the start."""
    if safe_point and state.leg == 0:
        return safe_point
    centre, radius, turn = safe_point or state.start, 6.0 + 3.0 * state.laps, 1.1 * state.leg
    return centre[0] + radius * math.cos(turn), centre[1] + radius * math.sin(turn)


def _approach(state: State, m: Moment) -> State:
    assert state.site
    verdict = m.verdict(state.site)
    blocked = verdict and not verdict.route_clear and not state.forced
    if problem := _problem(state, m) or (blocked and "way blocked"):
        return _give_up(state, m, problem)
    if (
        not m.assessment.blind
        and math.dist(m.here, state.site) < ARRIVED
        and math.hypot(*m.aircraft.velocity[:2]) < STILL
    ):
        return enter(state, m.now, "confirm", "checking the spot")
    return state


def _confirm(state: State, m: Moment) -> State:
    verdict, best = m.verdict(state.site), _best(state, m, safe=True)
    if problem := _problem(state, m):
        return _give_up(state, m, problem)
    if m.assessment.time - state.since < CONFIRM_SECONDS:
        return state
    if verdict and best and best.cost < verdict.cost - BETTER and state.changes < 2 and not state.forced:
        return _choose(state, m, best, state.changes + 1)
    if verdict and verdict.in_view and m.height is not None:
        return enter(
            state, m.now, "descend", "least bad place" if verdict.problem else "spot is clear", looked=0.0, viewed=m.now
        )
    if state.forced:
        return let_autopilot_land(state, m.now, m.aircraft, "out of time")
    return _give_up(state, m, "ground not seen") if m.now - state.since > 3 * CONFIRM_SECONDS else state


def _descend(state: State, m: Moment) -> State:
    if m.assessment.height is None:
        return _give_up(state, m, "height unknown")
    if problem := _problem(state, m):
        return enter(state, m.now, "abort", problem, aborts=state.aborts + 1, hold=m.here)
    verdict = m.verdict(state.site)
    if verdict and verdict.in_view:
        state = replace(state, viewed=m.now)
    elif m.now - state.viewed > STALE and not state.forced:
        return _give_up(state, m, "spot out of view")
    # By the height at capture, so that every frame from above the commit height has been looked at.
    if m.assessment.height <= m.settings.commit_height:
        return enter(state, m.now, "commit", "stand clear")
    looking = m.assessment.height < m.settings.commit_height + LAST_LOOK_ABOVE_COMMIT + 0.7
    return replace(state, looked=state.looked + (m.now - state.time) * looking)


def _abort(state: State, m: Moment) -> State:
    if m.position[2] - state.cruise < LEVEL:
        return enter(state, m.now, "wait", state.reason, hold=m.here)
    return state


def _wait(state: State, m: Moment) -> State:
    verdict = m.verdict(state.site)
    if m.assessment.blind or (m.now - state.since < WAIT_SECONDS and not state.forced):
        return state
    if state.site and verdict and math.dist(m.here, state.site) >= DRIFT:
        return enter(state, m.now, "approach", "sight is back")
    if state.site and verdict and not verdict.problem and state.aborts < 2 and state.reason not in GROUND:
        return enter(state, m.now, "confirm", "spot is clear again")
    return _give_up(state, m, verdict.problem if verdict and verdict.problem else state.reason)


def _steer(state: State, m: Moment) -> State:
    """The autopilot is landing. It cannot be held, only led sideways, and only for so long."""
    if state.site and math.dist(m.here, state.site) > STEER_PAUSES:
        state = replace(state, paused=state.paused + m.now - state.time)
    if state.paused > m.settings.steer_seconds:
        return enter(state, m.now, "commit", "out of time")
    if m.assessment.blind == DISAGREES:
        return enter(state, m.now, "commit", f"blind: {DISAGREES}")
    if m.assessment.height is not None and m.assessment.height <= m.settings.commit_height:
        return enter(state, m.now, "commit", "stand clear")
    verdict, left = m.verdict(state.site), m.settings.steer_seconds - state.paused
    reachable = (s for s in m.assessment.sites if math.dist(s.place, state.start[:2]) <= m.settings.steer_metres)
    # Low down, a long way sideways is a danger of its own, and only getting off a person is worth it.
    urgent = verdict is None or verdict.problem in LIVING
    reach = STEER_PAUSES + min(1.5 * left, math.inf if urgent else (m.height or 0.0) / 2)
    best = next((s for s in reachable if math.dist(s.place, m.here) < reach and (s.route_clear or urgent)), None)
    if best and (state.site is None or (verdict and verdict.problem and best.cost < verdict.cost - WHEN_STEERING)):
        return replace(state, site=best.place)
    return state


RULES: dict[Phase, Callable[[State, Moment], State]] = {
    "search": _search,
    "approach": _approach,
    "confirm": _confirm,
    "descend": _descend,
    "abort": _abort,
    "wait": _wait,
    "steer": _steer,
    "commit": lambda state, _: state,
}


def _target(state: State, m: Moment) -> Goto | SteerTo | None:
    """Travel is level and descent is vertical."""
    if state.phase == "commit":
        return None
    if state.phase == "steer":
        return state.site and SteerTo((*state.site, m.position[2] + max(m.height or 10.0, 1.0)))
    if state.phase == "search":
        verdict = m.verdict(state.waypoint)
        return m.toward(verdict.place if verdict and verdict.route_clear else state.hold, state.cruise)
    if state.phase == "wait" or state.site is None:
        return m.toward(state.hold, state.cruise)
    if state.phase == "descend" and m.assessment.level is not None:
        low = 0.6 * m.settings.commit_height
        floor = m.assessment.level - (
            low if state.looked > LAST_LOOK_SECONDS else m.settings.commit_height + LAST_LOOK_ABOVE_COMMIT
        )
        return m.toward(state.site, floor if math.dist(m.here, state.site) < DRIFT else min(m.position[2], floor))
    # After a wait low down, regain the travel height before moving off.
    return m.toward(
        state.site if m.position[2] - state.cruise < 2 * LEVEL or state.phase != "approach" else state.hold,
        state.cruise,
    )
