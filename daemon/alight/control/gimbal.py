"""Keeps the gimbal on a track. The pilot wins, then a landing, then the operator's choice, then an intruder."""

import math
from typing import Literal

from msgspec.structs import replace

from ..config import Gimbal as Settings
from ..geometry.angles import clamp, pitch_and_yaw, wrap
from ..records import NEVER, Aim, Aircraft, Command, FreeGimbal, LookDown, Record, Say, TakeGimbal, Vector

LOST_SECONDS = 2.0  # without a sighting, until a target is given up
COAST_SECONDS = 0.7  # for which it is taken to fly on
PLACE_SECONDS = 0.06  # over which its place is smoothed
SPEED_SECONDS = 0.25  # and its speed
KNOB_TRAVEL = 50  # microseconds
HANDOVER_SECONDS = 1.0  # for the autopilot to say that the gimbal is ours
KNOB_SECONDS = 10.0  # for which the gimbal is the pilot's, after they move a knob
REPEAT_SECONDS = 1.0  # a landing asks again this often,
DOWN = -80.0  # until the gimbal reports this pitch
ASTRAY = 30.0  # degrees from where it was told to point,
ASTRAY_SECONDS = 4.0  # for this long, after which it is no longer told
AUTOPILOT = 1  # its component; PX4 names itself as the holder when nobody else is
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
    sightings: int = 1
    rival: int | None = None  # who had the gimbal before us
    astray_since: float | None = None  # when the gimbal last pointed where it was told, unless it still does


class GimbalState(Record, frozen=True):
    chase: Chase | None = None
    aim: tuple[float, float] = (0.0, 0.0)  # pitch and yaw, as last commanded
    time: float = 0.0
    yielded: bool = False  # nothing is followed until the operator asks, or the next flight
    invited: bool = False  # the operator asked for any drone to be followed, and alight has not yielded since
    flying: bool = False
    knobs: tuple[int | None, ...] = ()  # where each last came to rest
    knob_moved: float = NEVER
    landing: tuple[float, float] | None = None  # when it began, and when it last asked the gimbal to look down

    @property
    def camera(self) -> str | None:
        """The camera whose pictures move the gimbal."""
        if self.landing:
            return "ground"
        return self.chase.camera if self.chase else None


class Sighting(Record, frozen=True):
    camera: str
    track: int
    time: float  # of capture
    direction: Vector


class GimbalInputs(Record, frozen=True):
    now: float
    aircraft: Aircraft | None = None
    heading: float = 0.0
    pointing: tuple[float, float] | None = None  # the gimbal's own report of its pitch and yaw
    sighting: Sighting | None = None  # the newest of the track that is followed
    intruder: Sighting | None = None  # the confirmed drone that matters most
    choice: Sighting | Literal["auto", "stop"] | None = None  # the operator's, at this tick
    landing: bool = False
    taken_over: bool = False  # the pilot has just taken the aircraft back
    watches_sky: bool = True  # false if turning to a drone would take the ground camera from its job
    mount: tuple[float, float] = (0.0, 0.0)  # the pitch and yaw of the camera on the gimbal
    barred: tuple[str, ...] = ()  # the cameras whose pictures may not move it


def _watch_knobs(state: GimbalState, inputs: GimbalInputs, settings: Settings) -> GimbalState:
    channels = inputs.aircraft.channels if inputs.aircraft else ()
    knobs = tuple(channels[number - 1] for number in settings.knobs) if channels else ()
    if any(a and b and abs(a - b) > KNOB_TRAVEL for a, b in zip(state.knobs, knobs, strict=False)):
        return replace(state, knobs=knobs, knob_moved=inputs.now)
    return state if any(state.knobs) else replace(state, knobs=knobs)


def _pilot_wants_it(state: GimbalState, chase: Chase, inputs: GimbalInputs) -> bool:
    rival = inputs.aircraft and inputs.aircraft.gimbal_rival
    claimed = bool(rival) and (rival != chase.rival or inputs.now - chase.since > HANDOVER_SECONDS)
    return claimed or state.knob_moved > chase.since


def _in_use(state: GimbalState, inputs: GimbalInputs) -> bool:
    rival = inputs.aircraft and inputs.aircraft.gimbal_rival
    return inputs.now - state.knob_moved < KNOB_SECONDS or bool(rival and rival % 256 != AUTOPILOT)


def _watch_effect(state: GimbalState, inputs: GimbalInputs) -> GimbalState:
    chase = state.chase
    if chase is None or inputs.pointing is None or chase.camera in inputs.barred:
        return state
    pitch, yaw = inputs.pointing
    miss = math.hypot(pitch - state.aim[0], wrap(yaw - state.aim[1]) * math.cos(math.radians(pitch)))
    since = inputs.now if chase.astray_since is None else chase.astray_since
    return replace(state, chase=replace(chase, astray_since=since if miss > ASTRAY else None))


def _sight(chase: Chase, sighting: Sighting) -> Chase:
    """An alpha-beta filter, whose gains follow the time between sights."""
    dt = sighting.time - chase.seen
    count = chase.sightings + 1
    if dt <= 0:
        return chase
    alpha = max(1 - math.exp(-dt / PLACE_SECONDS), 2 / count)
    beta = max((1 - math.exp(-dt / SPEED_SECONDS)) / 2, 1 / count)
    expected = [at + speed * dt for at, speed in zip(chase.direction, chase.speed, strict=True)]
    errors = [seen - at for seen, at in zip(sighting.direction, expected, strict=True)]
    x, y, z = (at + alpha * error for at, error in zip(expected, errors, strict=True))
    u, v, w = (speed + beta * error / dt for speed, error in zip(chase.speed, errors, strict=True))
    return replace(
        chase, track=sighting.track, seen=sighting.time, direction=(x, y, z), speed=(u, v, w), sightings=count
    )


def _aim(
    state: GimbalState, chase: Chase, inputs: GimbalInputs, settings: Settings, mount: tuple[float, float]
) -> tuple[float, float]:
    ahead = min(inputs.now - chase.seen + settings.lag, COAST_SECONDS)
    x, y, z = (at + speed * ahead for at, speed in zip(chase.direction, chase.speed, strict=True))
    pitch, yaw = pitch_and_yaw((x, y, z), inputs.heading)
    pitch -= mount[0]
    yaw = wrap(yaw - mount[1])
    reach = settings.rate * min(inputs.now - state.time, LONGEST_TICK)

    endless = settings.yaw[1] - settings.yaw[0] >= 360  # so the short way round is open
    turn = wrap(yaw - state.aim[1]) if endless else clamp(yaw, *settings.yaw) - state.aim[1]
    pitch = state.aim[0] + clamp(clamp(pitch, *settings.pitch) - state.aim[0], -reach, reach)
    return clamp(pitch, *settings.pitch), clamp(wrap(state.aim[1] + clamp(turn, -reach, reach)), *settings.yaw)


def _choose(state: GimbalState, inputs: GimbalInputs, settings: Settings) -> tuple[Chase | None, bool, str | None]:
    """What to follow now, whether alight has yielded, and what to tell the pilot."""
    chase = state.chase
    choice = inputs.choice
    aircraft = inputs.aircraft
    yielded = state.yielded and not (state.flying and aircraft and not aircraft.flying)
    if inputs.taken_over or choice == "stop":
        return None, True, None
    if inputs.landing:
        return None, yielded, None
    if chase and _pilot_wants_it(state, chase, inputs):
        return None, True, "gimbal left to the pilot"
    if chase and chase.astray_since is not None and inputs.now - chase.astray_since > ASTRAY_SECONDS:
        return None, True, "gimbal not following: let go"
    wanted = choice if isinstance(choice, Sighting) else None
    if choice == "auto":
        chase = chase if chase and not chase.chosen else None
        yielded = False
    if chase and not wanted:
        chase = _sight(chase, inputs.sighting) if inputs.sighting else chase
        if inputs.now - chase.seen < LOST_SECONDS:
            return chase, yielded, None
    follows = state.invited or (settings.follow_drones and inputs.watches_sky)
    free = choice == "auto" or (follows and not _in_use(state, inputs))
    first = wanted or (inputs.intruder if free and not yielded else None)
    if first is None or inputs.now - first.time >= LOST_SECONDS:
        return None, yielded, "lost the followed track" if chase and chase.chosen else None
    begun = Chase(first.camera, first.track, bool(wanted), inputs.now, first.time, first.direction)
    return replace(begun, rival=aircraft.gimbal_rival if aircraft else None), False, None


def _look_down(state: GimbalState, inputs: GimbalInputs, commands: list[Command]) -> GimbalState:
    began, asked = state.landing or (inputs.now, NEVER)
    down = inputs.pointing is not None and inputs.pointing[0] <= DOWN
    if not state.landing or (not down and state.knob_moved <= began and inputs.now - asked >= REPEAT_SECONDS):
        commands.append(LookDown())
        asked = inputs.now
    return replace(state, aim=(-90.0, 0.0), landing=(began, asked))


def step(state: GimbalState, inputs: GimbalInputs, settings: Settings) -> tuple[GimbalState, list[Command]]:
    after, commands = _wish(state, inputs, settings)
    was, drives = (each.camera is not None and each.camera not in inputs.barred for each in (state, after))
    if was and not drives and after.camera:
        return after, [FreeGimbal()]
    return after, commands if was or drives else []


def _wish(state: GimbalState, inputs: GimbalInputs, settings: Settings) -> tuple[GimbalState, list[Command]]:
    state = _watch_effect(_watch_knobs(state, inputs, settings), inputs)
    chase, yielded, news = _choose(state, inputs, settings)
    commands: list[Command] = [Say(news)] if news else []
    if inputs.landing:
        state = _look_down(state, inputs, commands)
    elif chase:
        if state.chase is None:
            state = replace(state, aim=inputs.pointing or state.aim)
        if state.chase is None or chase.since != state.chase.since:
            commands.append(TakeGimbal())
        state = replace(state, aim=_aim(state, chase, inputs, settings, inputs.mount))
        commands.append(Aim(*state.aim))
    elif state.landing and inputs.watches_sky and not inputs.taken_over:
        state = replace(state, aim=(0.0, 0.0))
        commands += [Aim(*state.aim), FreeGimbal()]
    elif state.camera:
        commands.append(FreeGimbal())
    flying = inputs.aircraft.flying if inputs.aircraft else state.flying
    landing = state.landing if inputs.landing else None
    invited = (state.invited or inputs.choice == "auto") and not yielded
    state = replace(state, chase=chase, yielded=yielded, invited=invited)
    return replace(state, time=inputs.now, flying=flying, landing=landing), commands
