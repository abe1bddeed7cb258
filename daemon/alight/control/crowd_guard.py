"""The crowd guard: one move away from a crowd below, and then the aircraft is the pilot's again.

It sends a single destination and no stream, so that if alight dies the aircraft does not land on the crowd.
"""

import math
from typing import Literal

from msgspec.structs import replace

from ..config import Config
from ..landing.headway import FLYING, Headway
from ..records import PITCH, ROLL, STICK_CENTRE, THROTTLE, Aircraft, Command, Record, Relocate, Say, SetMode, Vector
from . import authority

ARRIVED = 1.5  # metres
MOST_SECONDS = 60.0
MODES = ("guided", "hover")  # that a move puts ArduCopter and PX4 in
HANDS_OFF = ("land", "manual")  # in a manual mode the throttle stick would mean something else after a hand-back


class Move(Record, frozen=True):
    target: Vector
    since: float
    headway: Headway = Headway()


def resting_mode(aircraft: Aircraft) -> Literal["pilot", "hover"]:
    """Nobody asked for this hand-back, and a stick mode with the throttle left low would sink onto the crowd."""
    low = aircraft.sticks is not None and aircraft.sticks[THROTTLE] < STICK_CENTRE - authority.STICK_TRAVEL
    return "hover" if low else "pilot"


def begin(now: float, aircraft: Aircraft, config: Config) -> tuple[Move | None, list[Command]]:
    action = config.crowd.action
    sticks = authority.deflections(aircraft)
    hands_on = sticks is not None and max(abs(sticks[ROLL]), abs(sticks[PITCH])) > authority.STICK_TRAVEL
    if action == "alert" or hands_on or aircraft.failsafe or not aircraft.flying:
        return None, []
    if aircraft.keeping_safe or aircraft.mode in HANDS_OFF:
        return None, []
    if aircraft.position is None or aircraft.origin is None:
        return None, []
    north, east, down = aircraft.position
    if action == "hold":
        return None, [SetMode(resting_mode(aircraft)), Say("crowd: holding", urgent=True)]
    if action == "climb":
        down = min(down, max(down - config.crowd.climb, -math.inf if aircraft.ceiling is None else aircraft.ceiling))
    elif aircraft.safe_point:
        north, east = aircraft.safe_point
    else:
        return None, [SetMode(resting_mode(aircraft)), Say("crowd: safe point fenced off, holding", urgent=True)]
    text = "crowd: climbing" if action == "climb" else "crowd: going to the safe point"
    return Move((north, east, down), now), [Relocate((north, east, down)), Say(text, urgent=True)]


def watched(move: Move, now: float, aircraft: Aircraft) -> Move:
    headway = move.headway.after(now, aircraft).asking(move.target, aircraft.position)
    return replace(move, headway=headway)


def not_followed(move: Move, now: float) -> bool:
    return move.headway.is_lost(now, FLYING)


def done(move: Move, now: float, aircraft: Aircraft) -> bool:
    slow = math.hypot(*aircraft.velocity) < 1
    arrived = aircraft.position is None or (math.dist(aircraft.position, move.target) < ARRIVED and slow)
    obeyed = aircraft.mode in MODES or now - move.since < authority.ANSWER_SECONDS
    return arrived or not obeyed or bool(aircraft.failsafe) or not aircraft.flying or now - move.since > MOST_SECONDS
