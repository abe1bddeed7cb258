"""The whole flight policy: the pilot first, then the triggers, then the landing or the crowd guard."""

import math

from msgspec.structs import replace

from ..config import Config
from ..landing import rules as landing
from ..landing.state import AUTOPILOT_LANDS, ENDS, after_jump, begin, enter, let_autopilot_land
from ..landing.state import State as Descent
from ..records import NEVER, Aircraft, Answer, Command, Inputs, Record, Say, Sound
from . import authority
from . import crowd_guard as guard
from .authority import ControlSession, Release

STALLED = 1.2  # seconds between ticks, by when the autopilot may have given alight up for dead
FAILSAFE_WINDOW = 2.0  # a LAND that begins this close to a failsafe is the failsafe's, not the pilot's


class State(Record, frozen=True):
    descent: Descent = Descent()
    move: guard.Move | None = None
    session: ControlSession | None = None  # set while alight has a turn at the controls
    release: Release | None = None
    stood_down: bool = False  # the pilot took over, so only a new trigger gives alight another turn
    last: Inputs | None = None
    failsafe_at: float = NEVER
    land_mode_at: float = NEVER


def step(state: State, inputs: Inputs, config: Config) -> tuple[State, list[Command]]:
    commands: list[Command] = []
    state = _notice(state, inputs)
    for rule in (_yield_to_others, _requests, _own_initiative, _fly, _hand_back):
        state = rule(state, inputs, config, commands)
    return replace(state, last=replace(inputs, assessment=None)), commands


def _notice(state: State, inputs: Inputs) -> State:
    now, before = inputs.aircraft, state.last and state.last.aircraft
    if now and not now.flying and state.stood_down:
        state = replace(state, stood_down=False)
    if now and before and now.failsafe > before.failsafe:
        state = replace(state, failsafe_at=inputs.now)
    if now and before and now.mode == "land" != before.mode:
        state = replace(state, land_mode_at=inputs.now)
    return state


def _failsafe_landing(state: State, now: float, aircraft: Aircraft) -> bool:
    recent = now - min(state.failsafe_at, state.land_mode_at) < FAILSAFE_WINDOW
    return recent and aircraft.mode == "land" and aircraft.flying and aircraft.failsafe > 0


def _stop(state: State, now: float, reason: str, release: Release | None = None, stood_down: bool = True) -> State:
    descent = state.descent if state.descent.phase in ENDS else enter(state.descent, now, "cancelled", reason)
    return State(descent, release=release, stood_down=stood_down, last=state.last)


def _yield_to_others(state: State, inputs: Inputs, config: Config, commands: list[Command]) -> State:
    session, aircraft, now = state.session, inputs.aircraft, inputs.now
    if session is None:
        return state
    # In these three the setpoints simply stop, and the autopilot lands as it would were alight dead.
    if aircraft is None:
        return _stop(state, now, "autopilot link lost")
    if state.last and now - state.last.now > STALLED:
        return _stop(state, now, "alight stalled")
    if inputs.inhibit:
        return _stop(state, now, inputs.inhibit)
    if not aircraft.flying:
        return state
    if cause := authority.takeover(session, aircraft):
        return _stop(state, now, f"pilot moved the {cause}", authority.release(session, aircraft, now, cause))
    if authority.lost(session, aircraft) and not (state.move and aircraft.mode in guard.MODES):
        if state.move or not _failsafe_landing(state, now, aircraft):
            pending = session.wanted == "guided" != session.mode
            return _stop(state, now, "mode changed", Release(now, ("guided",)) if pending else None)
        session = replace(session, wanted="land")
    if (
        state.last
        and state.last.aircraft
        and state.last.aircraft.epoch != aircraft.epoch
        and state.descent.phase not in (*ENDS, "commit")
    ):
        state = replace(state, descent=after_jump(state.descent, now, aircraft))
    return replace(state, session=authority.follow(session, aircraft))


def _requests(state: State, inputs: Inputs, config: Config, commands: list[Command]) -> State:
    aircraft, now = inputs.aircraft, inputs.now
    if inputs.request == "cancel":
        commands.append(Answer("done", "cancelled" if state.session else "nothing to cancel"))
        return (
            _stop(state, now, "cancelled on request", authority.release(state.session, aircraft, now, "request"))
            if state.session and aircraft
            else state
        )
    if inputs.request != "land":
        return state
    if state.descent.phase not in ENDS:
        commands.append(Answer("busy", "already landing"))
    elif aircraft is None or not aircraft.flying:
        commands.append(Answer("refused", "no autopilot" if aircraft is None else "not flying"))
    elif inputs.inhibit:
        reason = inputs.inhibit if inputs.unfit else f"{inputs.inhibit}; {_intention(inputs, aircraft)}"
        commands.append(Answer("refused", reason))
        return replace(state, descent=enter(Descent(), now, "cancelled", reason))
    elif not aircraft.can_steer and (aircraft.failsafe or not aircraft.can_hold):
        # All that alight could do is land blind, and the pilot would believe that it was looking.
        commands.append(Answer("refused", "a failsafe is flying" if aircraft.failsafe else "autopilot not set up"))
    elif state.release and state.release.at > now:
        commands.append(Answer("refused", "the pilot is taking over"))
    else:
        commands.append(Answer("started", "landing"))
        return State(begin(now, aircraft, config.landing, "triggered"), session=authority.take(aircraft))
    return state


def _intention(inputs: Inputs, aircraft: Aircraft) -> str:
    assessment = inputs.assessment
    sites = assessment.sites if assessment and inputs.now - assessment.time < landing.STALE else ()
    if not sites or sites[0].problem or aircraft.position is None:
        return "would search"
    north, east = (a - b for a, b in zip(sites[0].place, aircraft.position[:2], strict=True))
    point = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")[round(math.atan2(east, north) / math.tau * 8)]
    return f"would land {math.hypot(north, east):.0f} m {point}"


def _own_initiative(state: State, inputs: Inputs, config: Config, commands: list[Command]) -> State:
    """Steer a failsafe landing that has just begun, or guard against a crowd that has just come up."""
    aircraft, now = inputs.aircraft, inputs.now
    if state.session or state.release or aircraft is None or inputs.inhibit:
        return state
    if config.landing.steer_failsafe and aircraft.can_steer and _failsafe_landing(state, now, aircraft):
        return State(begin(now, aircraft, config.landing, "failsafe"), session=authority.take(aircraft))
    if inputs.crowd_below and state.last and not state.last.crowd_below and not state.stood_down:
        move, orders = guard.begin(now, aircraft, config)
        commands += orders
        if move:
            return replace(state, move=move, session=replace(authority.take(aircraft), wanted="guided", wanted_at=now))
    return state


def _fly(state: State, inputs: Inputs, config: Config, commands: list[Command]) -> State:
    session, aircraft, now = state.session, inputs.aircraft, inputs.now
    if session is None or aircraft is None:
        return state
    if state.move:
        if guard.done(state.move, now, aircraft):
            commands.append(Say("crowd guard done"))
            return _stop(state, now, "", Release(now, ("guided",), guard.resting_mode(aircraft)), stood_down=False)
        return state
    descent = state.descent
    if descent.phase not in AUTOPILOT_LANDS and authority.unanswered(session, now):
        if not aircraft.can_steer:
            return _stop(state, now, "guided mode refused", Release(now, ("guided",)))
        descent = let_autopilot_land(descent, now, aircraft, "guided mode refused")
    descent, target = landing.step(descent, now, aircraft, inputs.assessment, config.landing)
    if descent.phase in ENDS:
        return State(descent)
    if descent.phase == "commit" != state.descent.phase:
        commands.append(Sound())
    # The setpoint goes first: it arms the autopilot's watch on us before the mode changes.
    commands += [target] if target else []
    session, orders = authority.want(session, "land" if descent.phase in AUTOPILOT_LANDS else "guided", aircraft, now)
    commands += orders
    return replace(state, descent=descent, session=session)


def _hand_back(state: State, inputs: Inputs, config: Config, commands: list[Command]) -> State:
    if state.release is None:
        return state
    if inputs.aircraft is None or inputs.inhibit:
        return replace(state, release=None)
    release, orders = authority.hand_back(state.release, inputs.aircraft, inputs.now)
    commands += orders
    return replace(state, release=release)
