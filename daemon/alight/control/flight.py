"""The whole flight policy: the pilot first, then the triggers, then the landing or the crowd guard."""

import math

from msgspec.structs import replace

from ..config import Config
from ..landing import rules
from ..landing.assessment import GroundAssessment
from ..landing.situation import Situation
from ..landing.state import AUTOPILOT_LANDS, LandingState, Phase, Reason, after_jump, begin, stopped
from ..records import NEVER, Aircraft, Answer, Command, Record, Request, Say, Sound, Vector, stale_after
from . import authority, crowd_guard
from .authority import ControlSession, Release

STALLED = 1.2  # seconds between ticks, by when the autopilot may have given alight up for dead
FAILSAFE_WINDOW = 2.0  # a LAND that begins this close to a failsafe is the failsafe's, not the pilot's
CAUSE_SECONDS = 1.0
COMPASS = "N", "NE", "E", "SE", "S", "SW", "W", "NW"


class FlightInputs(Record, frozen=True):
    """All that the flight policy knows at one tick."""

    now: float
    aircraft: Aircraft | None  # None while the autopilot is silent
    assessment: GroundAssessment = GroundAssessment(NEVER)
    request: Request | None = None
    crowd_below: bool = False
    inhibit: str | None = None  # if alight may not command the aircraft, the words that say why
    unfit: bool = False  # for want of a ground camera, a model or a multicopter, it would never find a place


class FlightState(Record, frozen=True):
    landing: LandingState = LandingState()
    move: crowd_guard.Move | None = None
    session: ControlSession | None = None  # set while alight has a turn at the controls
    release: Release | None = None
    stood_down: bool = False  # the pilot took over, so only a new trigger gives alight another turn
    last: FlightInputs | None = None
    failsafe_at: float = NEVER
    land_mode_at: float = NEVER


def in_present_frame(state: FlightState, aircraft: Aircraft | None) -> FlightState:
    """Call before `step`. If the autopilot's frame has just jumped, the landing's places move with it."""
    before = state.last and state.last.aircraft
    if not (aircraft and before and state.landing.under_way) or aircraft.frame_shift == before.frame_shift:
        return state
    north, east, down = (new - old for new, old in zip(aircraft.frame_shift, before.frame_shift, strict=True))
    shift: Vector = north, east, down
    return replace(state, landing=after_jump(state.landing, shift))


def step(state: FlightState, inputs: FlightInputs, config: Config) -> tuple[FlightState, list[Command]]:
    commands: list[Command] = []
    crowd_known = _crowd_is_known(state, inputs)
    state = _notice(state, inputs)
    state = _yield_to_others(state, inputs)
    state = _answer_request(state, inputs, config, commands)
    state = _own_initiative(state, inputs, config, commands)
    state = _fly(state, inputs, config, commands)
    state = _hand_back(state, inputs, commands)
    return replace(state, last=FlightInputs(inputs.now, inputs.aircraft, crowd_below=crowd_known)), commands


def _crowd_is_known(state: FlightState, inputs: FlightInputs) -> bool:
    """A new crowd stays new until the mode is known well enough to act on it."""
    may_act = inputs.aircraft is None or authority.is_current(inputs.aircraft)
    return inputs.crowd_below and (may_act or state.last is None or state.last.crowd_below)


def _notice(state: FlightState, inputs: FlightInputs) -> FlightState:
    aircraft = inputs.aircraft
    before = state.last and state.last.aircraft
    if aircraft and not aircraft.flying and state.stood_down:
        state = replace(state, stood_down=False)
    if aircraft and before and aircraft.failsafe > before.failsafe:
        state = replace(state, failsafe_at=inputs.now)
    if aircraft and before and aircraft.mode == "land" and before.mode != "land":
        state = replace(state, land_mode_at=inputs.now)
    return state


def _failsafe_landing(state: FlightState, now: float, aircraft: Aircraft) -> bool:
    recent = now - min(state.failsafe_at, state.land_mode_at) < FAILSAFE_WINDOW
    return recent and aircraft.mode == "land" and aircraft.flying and aircraft.failsafe > 0


def _stop(state: FlightState, now: float, why: str, release: Release | None = None) -> FlightState:
    landing = stopped(state.landing, now, why) if state.landing.under_way else state.landing
    return FlightState(landing, release=release, stood_down=True, last=state.last)


def _yield_to_others(state: FlightState, inputs: FlightInputs) -> FlightState:
    session = state.session
    aircraft = inputs.aircraft
    now = inputs.now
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
    move_has_begun = aircraft.mode in crowd_guard.MODES and session.mode not in crowd_guard.MODES
    our_own_move = state.move is not None and move_has_begun and not aircraft.passed_modes and not aircraft.keeping_safe
    if authority.lost(session, aircraft) and not our_own_move:
        if not state.move and _failsafe_landing(state, now, aircraft):
            session = authority.turn_to(session, "land", now)
        elif not state.move and _cause_may_follow(state, now, aircraft):
            return state
        else:
            return _stop(state, now, "mode changed", authority.after_loss(session, aircraft, now))
    return replace(state, session=authority.follow(session, aircraft))


def _cause_may_follow(state: FlightState, now: float, aircraft: Aircraft) -> bool:
    """Under a warning, a failsafe's LAND looks like anyone's until the battery is next reported."""
    return aircraft.mode == "land" and aircraft.warning and now - state.land_mode_at < CAUSE_SECONDS


def _answer_request(state: FlightState, inputs: FlightInputs, config: Config, commands: list[Command]) -> FlightState:
    aircraft = inputs.aircraft
    now = inputs.now
    if inputs.request == "cancel":
        commands.append(Answer("done", "cancelled" if state.session else "nothing to cancel"))
        if state.session and aircraft:
            release = authority.release(state.session, aircraft, now, "request")
            return _stop(state, now, "cancelled on request", release)
    if inputs.request != "land":
        return state
    if state.landing.under_way:
        commands.append(Answer("busy", "already landing"))
    elif aircraft is None or not aircraft.flying:
        commands.append(Answer("refused", "no autopilot" if aircraft is None else "not flying"))
    elif inputs.inhibit:
        why = inputs.inhibit if inputs.unfit else f"{inputs.inhibit}; {_intention(inputs, aircraft)}"
        commands.append(Answer("refused", why))
        return replace(state, landing=stopped(LandingState(), now, why))
    elif not aircraft.can_steer and (aircraft.failsafe or not aircraft.can_hold):
        # All that alight could do is land blind, and the pilot would believe that it was looking.
        commands.append(Answer("refused", "a failsafe is flying" if aircraft.failsafe else "autopilot not set up"))
    elif state.release and state.release.at > now:
        commands.append(Answer("refused", "the pilot is taking over"))
    else:
        commands.append(Answer("started", "landing"))
        return FlightState(begin(now, aircraft, config.landing, Reason.TRIGGERED), session=authority.take(aircraft))
    return state


def _intention(inputs: FlightInputs, aircraft: Aircraft) -> str:
    assessment = inputs.assessment
    sees = assessment.blind is None and inputs.now - assessment.time < stale_after(assessment.period)
    site = next((each for each in assessment.sites if each.veto is None), None)
    if not sees or site is None or aircraft.position is None:
        return "would search"
    north = site.place[0] - aircraft.position[0]
    east = site.place[1] - aircraft.position[1]
    point = COMPASS[round(math.atan2(east, north) / math.tau * len(COMPASS))]
    return f"would land {math.hypot(north, east):.0f} m {point}"


def _own_initiative(state: FlightState, inputs: FlightInputs, config: Config, commands: list[Command]) -> FlightState:
    """Steer a failsafe landing that has just begun, or guard against a crowd that has just come up."""
    aircraft = inputs.aircraft
    now = inputs.now
    if state.session or state.release or state.stood_down or aircraft is None or inputs.inhibit:
        return state
    if config.landing.steer_failsafe and aircraft.can_steer and _failsafe_landing(state, now, aircraft):
        return FlightState(begin(now, aircraft, config.landing, Reason.FAILSAFE), session=authority.take(aircraft))
    crowd_is_new = _crowd_is_known(state, inputs) and state.last is not None and not state.last.crowd_below
    if crowd_is_new:
        move, orders = crowd_guard.begin(now, aircraft, config)
        commands += orders
        if move:
            return replace(state, move=move, session=replace(authority.take(aircraft), wanted="guided", wanted_at=now))
    return state


def _fly(state: FlightState, inputs: FlightInputs, config: Config, commands: list[Command]) -> FlightState:
    session = state.session
    aircraft = inputs.aircraft
    now = inputs.now
    if session is None or aircraft is None:
        return state
    if state.move:
        return _guard(state, crowd_guard.watched(state.move, now, aircraft), now, aircraft, commands)

    if session.wanted == "land" and authority.unanswered(session, now, authority.LAND_SECONDS):
        return _stop(state, now, "land mode refused", Release(now, ("guided",)))
    refused = state.landing.phase not in AUTOPILOT_LANDS and authority.unanswered(session, now)
    if refused and not aircraft.can_steer:
        return _stop(state, now, "guided mode refused", Release(now, ("guided",)))
    landing, setpoint = rules.step(Situation(state.landing, now, aircraft, inputs.assessment, config.landing, refused))
    if not landing.under_way:
        return FlightState(landing)
    if landing.phase is Phase.COMMIT and state.landing.phase is not Phase.COMMIT:
        commands.append(Sound())
    # The setpoint goes first: it arms the autopilot's watch on us before the mode changes.
    if setpoint:
        commands.append(setpoint)
    autopilot_lands = landing.phase in AUTOPILOT_LANDS
    if autopilot_lands or setpoint:
        session, orders = authority.want(session, "land" if autopilot_lands else "guided", aircraft, now)
        commands += orders
    return replace(state, landing=landing, session=session)


def _guard(
    state: FlightState, move: crowd_guard.Move, now: float, aircraft: Aircraft, commands: list[Command]
) -> FlightState:
    if crowd_guard.not_followed(move, now):
        commands.append(Say("crowd guard: aircraft not following", urgent=True))
        modes: tuple[str, ...] = crowd_guard.MODES
    elif crowd_guard.done(move, now, aircraft):
        commands.append(Say("crowd guard done"))
        modes = ("guided",)
    else:
        return replace(state, move=move)
    return FlightState(state.landing, release=Release(now, modes, crowd_guard.resting_mode(aircraft)), last=state.last)


def _hand_back(state: FlightState, inputs: FlightInputs, commands: list[Command]) -> FlightState:
    if state.release is None:
        return state
    if inputs.aircraft is None or inputs.inhibit:
        return replace(state, release=None)
    release, orders = authority.hand_back(state.release, inputs.aircraft, inputs.now)
    commands += orders
    return replace(state, release=release)
