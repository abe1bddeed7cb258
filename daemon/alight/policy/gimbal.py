"""Keeps the gimbal on a track. The pilot wins, then a landing, then the operator's choice, then an intruder."""

import math
from typing import Literal

from msgspec.structs import replace

from ..config import Gimbal as Settings
from ..records import Aim, Aircraft, Command, FreeGimbal, Record, Say, TakeGimbal, Vector
from .angles import pitch_and_yaw, wrap

LOST_SECONDS, COAST_SECONDS = 2.0, 0.7  # without a sight: until it is given up, and for which it is taken to fly on
PLACE_SECONDS, SPEED_SECONDS = 0.06, 0.25  # over which sights are smoothed
KNOB_TRAVEL = 50  # microseconds
HANDOVER_SECONDS = 1.0  # for the autopilot to say that the gimbal is ours
LONGEST_TICK = 0.1


class Chase(Record, frozen=True):
    """What is being followed."""

    camera: str
    track: int
    chosen: bool  # by the operator
    since: float
    seen: float
    direction: Vector
    speed: Vector = (0.0, 0.0, 0.0)
    sights: int = 1
    knobs: tuple[int | None, ...] = ()
    rival: int | None = None  # who had the gimbal before us


class State(Record, frozen=True):
    chase: Chase | None = None
    aim: tuple[float, float] = (0.0, 0.0)  # pitch and yaw, as last commanded
    time: float = 0.0
    yielded: bool = False  # nothing is followed until the operator asks, or the next flight
    flying: bool = False


class Sighting(Record, frozen=True):
    camera: str
    track: int
    time: float  # of capture
    direction: Vector


class Inputs(Record, frozen=True):
    now: float
    aircraft: Aircraft | None = None
    heading: float = 0.0
    pointing: tuple[float, float] | None = None  # the gimbal's own report of its pitch and yaw
    sighting: Sighting | None = None  # the newest of the track that is followed
    intruder: Sighting | None = None  # the confirmed drone that matters most
    choice: Sighting | Literal["auto", "stop"] | None = None  # the operator's, at this tick
    landing: bool = False
    taken_over: bool = False  # the pilot has just taken the aircraft back


def _knobs(aircraft: Aircraft | None, settings: Settings) -> tuple[int | None, ...]:
    channels = aircraft.channels if aircraft else ()
    return tuple(channels[number - 1] for number in settings.knobs) if channels else ()


def _pilot_wants_it(chase: Chase, inputs: Inputs, settings: Settings) -> bool:
    pairs = zip(chase.knobs, _knobs(inputs.aircraft, settings), strict=False)
    rival = inputs.aircraft and inputs.aircraft.gimbal_rival
    claimed = bool(rival) and (rival != chase.rival or inputs.now - chase.since > HANDOVER_SECONDS)
    return claimed or any(a and b and abs(a - b) > KNOB_TRAVEL for a, b in pairs)


def _sight(chase: Chase, sighting: Sighting) -> Chase:
    """An alpha-beta filter, whose gains follow the time between sights."""
    dt, count = sighting.time - chase.seen, chase.sights + 1
    if dt <= 0:
        return chase
    alpha, beta = (
        max(1 - math.exp(-dt / PLACE_SECONDS), 2 / count),
        max((1 - math.exp(-dt / SPEED_SECONDS)) / 2, 1 / count),
    )
    expected = [at + speed * dt for at, speed in zip(chase.direction, chase.speed, strict=True)]
    errors = [seen - at for seen, at in zip(sighting.direction, expected, strict=True)]
    x, y, z = (at + alpha * error for at, error in zip(expected, errors, strict=True))
    u, v, w = (speed + beta * error / dt for speed, error in zip(chase.speed, errors, strict=True))
    return replace(chase, track=sighting.track, seen=sighting.time, direction=(x, y, z), speed=(u, v, w), sights=count)


def _aim(
    state: State, chase: Chase, inputs: Inputs, settings: Settings, mount: tuple[float, float]
) -> tuple[float, float]:
    ahead = min(inputs.now - chase.seen + settings.lag, COAST_SECONDS)
    x, y, z = (at + speed * ahead for at, speed in zip(chase.direction, chase.speed, strict=True))
    pitch, yaw = pitch_and_yaw((x, y, z), inputs.heading)
    pitch, yaw, reach = (
        pitch - mount[0],
        wrap(yaw - mount[1]),
        settings.rate * min(inputs.now - state.time, LONGEST_TICK),
    )

    def clamp(value: float, least: float, most: float) -> float:
        return min(max(value, least), most)

    endless = settings.yaw[1] - settings.yaw[0] >= 360  # so the short way round is open
    turn = wrap(yaw - state.aim[1]) if endless else clamp(yaw, *settings.yaw) - state.aim[1]
    pitch = state.aim[0] + clamp(clamp(pitch, *settings.pitch) - state.aim[0], -reach, reach)
    return clamp(pitch, *settings.pitch), clamp(wrap(state.aim[1] + clamp(turn, -reach, reach)), *settings.yaw)


def _choose(state: State, inputs: Inputs, settings: Settings) -> tuple[Chase | None, bool, str | None]:
    """What to follow now, whether alight has yielded, and what to tell the pilot."""
    chase, choice, aircraft = state.chase, inputs.choice, inputs.aircraft
    yielded = state.yielded and not (state.flying and aircraft and not aircraft.flying)
    if inputs.taken_over or choice == "stop":
        return None, True, None
    if inputs.landing:
        return None, yielded, None
    if chase and _pilot_wants_it(chase, inputs, settings):
        return None, True, "gimbal left to the pilot"
    wanted = choice if isinstance(choice, Sighting) else None
    if choice == "auto":
        chase, yielded = chase if chase and not chase.chosen else None, False
    if chase and not wanted:
        chase = _sight(chase, inputs.sighting) if inputs.sighting else chase
        if inputs.now - chase.seen < LOST_SECONDS:
            knobs = _knobs(aircraft, settings)  # the receiver may have come up since
            return replace(chase, knobs=chase.knobs or knobs), yielded, None
    first = wanted or (inputs.intruder if settings.follow_drones and not yielded else None)
    if first is None or inputs.now - first.time >= LOST_SECONDS:
        return None, yielded, "lost the followed track" if chase and chase.chosen else None
    begun = Chase(first.camera, first.track, bool(wanted), inputs.now, first.time, first.direction)
    return replace(begun, knobs=_knobs(aircraft, settings), rival=aircraft and aircraft.gimbal_rival), False, None


def step(
    state: State, inputs: Inputs, settings: Settings, mount: tuple[float, float] = (0.0, 0.0)
) -> tuple[State, list[Command]]:
    """`mount` is the pitch and yaw of the camera on the gimbal."""
    chase, yielded, news = _choose(state, inputs, settings)
    commands: list[Command] = [Say(news)] if news else []
    if chase:
        if state.chase is None:
            state = replace(state, aim=inputs.pointing or state.aim)
            commands.append(TakeGimbal())
        state = replace(state, aim=_aim(state, chase, inputs, settings, mount))
        commands.append(Aim(*state.aim))
    elif state.chase and not inputs.landing:
        commands.append(FreeGimbal())
    flying = inputs.aircraft.flying if inputs.aircraft else state.flying
    return State(chase, (-90.0, 0.0) if inputs.landing else state.aim, inputs.now, yielded, flying), commands
