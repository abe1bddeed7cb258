"""Who flies the aircraft. The pilot wins: any sign of a hand on the controls ends alight's turn."""

from typing import Literal

from msgspec.structs import replace

from ..records import STICK_CENTRE, Aircraft, Command, Record, SetMode

Mode = Literal["guided", "land"]
STICK_TRAVEL = 100  # a fifth of the way to its end
SWITCH_TRAVEL = 60  # microseconds
ANSWER_SECONDS = 2.5  # for a mode change to show
LAND_SECONDS = 10.0  # for which LAND is asked for
RETRY_SECONDS = 0.3
DEAF = 0.5  # seconds without telemetry, in which the pilot may have taken over unseen
STALE_MODE = 0.3  # and without word of the mode
# ArduCopter acts on a switch 0.2 s after it moves. A command in that time could undo the pilot's choice.
SWITCH_SECONDS = 0.5


class ControlSession(Record, frozen=True):
    """alight's hold on the aircraft."""

    mode: str  # the mode that it was last seen in, by our doing or before our turn began
    sticks: tuple[int, ...] | None  # each one's deflection, at its nearest to the centre so far
    mode_switch: int | None
    wanted: Mode | None = None
    wanted_at: float = 0.0
    asked_at: float = 0.0
    refusals: int = 0
    overtaken: Mode | None = None  # an earlier request of ours, which may yet show before the wanted one

    def awaits(self, mode: Mode) -> bool:
        """Whether this mode was asked for, and has not been seen yet."""
        return self.wanted == mode and self.mode != mode


class Release(Record, frozen=True):
    """A hand-back that is due, should the aircraft then be in one of `modes`."""

    at: float
    modes: tuple[str, ...]
    to: Literal["pilot", "hover"] = "pilot"
    patient: bool = False  # go by a heartbeat from after `at`, not by the last one
    refusals: int | None = None  # the aircraft's, when it was sent


def deflections(aircraft: Aircraft) -> tuple[int, ...] | None:
    """From the centre, with their signs."""
    return aircraft.sticks and tuple(value - STICK_CENTRE for value in aircraft.sticks)


def _released(reference: int, deflection: int) -> int:
    """The nearest to this deflection that a stick can come by being let go: between its reference and the centre."""
    return min(max(deflection, min(reference, 0)), max(reference, 0))


def _pushed(reference: int, deflection: int) -> bool:
    return abs(deflection - _released(reference, deflection)) > STICK_TRAVEL


def is_current(aircraft: Aircraft) -> bool:
    """Whether a change of mode could be sent without undoing one that alight has not heard of."""
    return aircraft.silence <= DEAF and aircraft.mode_age <= STALE_MODE


def take(aircraft: Aircraft) -> ControlSession:
    return ControlSession(aircraft.mode, deflections(aircraft), aircraft.mode_switch)


def takeover(session: ControlSession, aircraft: Aircraft) -> Literal["switch", "sticks"] | None:
    if session.mode_switch and aircraft.mode_switch and abs(aircraft.mode_switch - session.mode_switch) > SWITCH_TRAVEL:
        return "switch"
    now = deflections(aircraft)
    if session.sticks and now and any(map(_pushed, session.sticks, now)):
        return "sticks"
    return None


def lost(session: ControlSession, aircraft: Aircraft) -> bool:
    """Whether someone else has changed the mode, even for a moment."""
    present = session.mode
    on_their_way = [mode for mode in (session.overtaken, session.wanted) if mode]
    for mode in *aircraft.passed_modes, aircraft.mode:
        if mode in on_their_way and mode != present:
            on_their_way = on_their_way[on_their_way.index(mode) + 1 :]
        elif mode != present:
            return True
        present = mode
    return False


def follow(session: ControlSession, aircraft: Aircraft) -> ControlSession:
    """Letting go of a stick is no takeover, so each stick's reference follows it towards the centre.

    The references outlast a loss of the receiver, or a stick that was pushed meanwhile would become its own reference.
    """
    now = deflections(aircraft)
    sticks = tuple(map(_released, session.sticks, now)) if now and session.sticks else now or session.sticks
    mode_switch = session.mode_switch or aircraft.mode_switch
    overtaken = None if session.overtaken in (*aircraft.passed_modes, aircraft.mode) else session.overtaken
    return replace(session, mode=aircraft.mode, sticks=sticks, mode_switch=mode_switch, overtaken=overtaken)


def turn_to(session: ControlSession, mode: Mode, now: float) -> ControlSession:
    if mode == session.wanted:
        return session
    on_its_way = session.wanted != session.mode and not unanswered(session, now)
    return replace(session, wanted=mode, wanted_at=now, overtaken=session.wanted if on_its_way else None)


def unanswered(session: ControlSession, now: float, seconds: float = ANSWER_SECONDS) -> bool:
    return session.wanted not in (None, session.mode) and now - session.wanted_at > seconds


def want(session: ControlSession, mode: Mode, aircraft: Aircraft, now: float) -> tuple[ControlSession, list[Command]]:
    """Ask for a mode once. Ask again only after a refusal, or for a landing: a late repeat could undo a takeover."""
    if not is_current(aircraft):
        return session, []
    if mode != session.wanted:
        # If the last request is still on its way, this one must follow it even into the present mode.
        due = aircraft.mode != mode or session.wanted not in (None, aircraft.mode)
        session = turn_to(session, mode, now)
    else:
        refused = aircraft.refusals != session.refusals and now - session.asked_at > RETRY_SECONDS
        due = aircraft.mode != mode and (refused or (mode == "land" and now - session.asked_at > ANSWER_SECONDS))
    if not due:
        return session, []
    return replace(session, asked_at=now, refusals=aircraft.refusals), [SetMode(mode)]


def release(session: ControlSession, aircraft: Aircraft, now: float, cause: str) -> Release:
    """Plan to leave the aircraft where the sticks work. A failsafe's landing is never cancelled."""
    if cause == "switch":
        overtaken = session.awaits("land")  # our LAND is on its way, and would land after theirs
        return Release(now + SWITCH_SECONDS, ("guided", "land") if overtaken else ("guided",), patient=True)
    ours = ("guided", "land") if session.wanted == "land" and not aircraft.failsafe else ("guided",)
    return Release(now, ours)


def after_loss(session: ControlSession, aircraft: Aircraft, now: float) -> Release | None:
    """Our own request for guided mode may arrive after someone else's choice, and would leave the sticks dead.

    If it has overtaken a failsafe, alight's silence lands the aircraft, which a hand-back would prevent.
    """
    on_its_way = session.awaits("guided") and "guided" not in aircraft.passed_modes
    return Release(now, ("guided",)) if (on_its_way or aircraft.mode == "guided") and not aircraft.failsafe else None


def hand_back(due: Release, aircraft: Aircraft, now: float) -> tuple[Release | None, list[Command]]:
    """Our own last request may still be on its way, so watch for it a little longer."""
    if now > due.at + ANSWER_SECONDS or not aircraft.flying:
        return None, []
    if due.refusals is not None:
        return _check_hand_back(due, aircraft)
    ready = is_current(aircraft) and now - aircraft.mode_age * due.patient >= due.at
    if ready and aircraft.mode in due.modes and not (aircraft.mode == "land" and aircraft.failsafe):
        return replace(due, refusals=aircraft.refusals), [SetMode(due.to)]
    return due, []


def _check_hand_back(due: Release, aircraft: Aircraft) -> tuple[Release | None, list[Command]]:
    """A refusal would leave the sticks dead. Silence is no reason to ask again, which could undo the pilot's choice."""
    if aircraft.mode != "guided" or aircraft.passed_modes or aircraft.failsafe:
        return None, []
    if aircraft.refusals != due.refusals and aircraft.sticks and due.to == "pilot":
        return None, [SetMode("altitude")]
    return due, []
