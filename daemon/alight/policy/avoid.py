"""Which sectors are free, and which way to fly. Places are complex: metres north and east of the aircraft."""

import cmath
import math

import numpy as np

from ..arrays import Array
from ..config import Avoid as Settings
from ..records import Outline, Record
from . import looming
from .angles import clamp, wrap
from .looming import Looming

SECTOR, BORDER = 5.0, 7.0  # degrees; a way so near the picture's edge is not seen whole
MEMORY, MISSED_MEMORY = 4.0, 0.5  # seconds, for what has left the picture, and for what went missing in it
HEADROOM = 0.7  # of the radius, above and below
CUT_OFF = 15.0  # degrees that a side cut by the picture's edge is taken to go on for
TURN_GAIN, MOST_TURN = 1.6, 50.0  # a second, and degrees a second
TO_GOAL, TO_LAST = 0.055, 0.04  # metres of free way that a degree of detour or of change costs, at a reach of 12 m
BRAKE_SECONDS = 1.6


class Inputs(Record, frozen=True):
    time: float
    outlines: list[Outline]
    looking: float  # the camera's bearing
    fov: float
    goal: float  # the bearing to make for
    velocity: complex | None = None  # with this the bearings are from north; without, from the nose


class State(Record, frozen=True):
    time: float = 0.0
    things: tuple[Looming, ...] = ()
    passed: tuple[tuple[float, Array], ...] = ()  # when each was last seen, and points along it
    way: float | None = None
    cornered: float = 0.0  # the side to turn to, while no way is free
    speed: float = 0.0
    turn: float = 0.0
    sectors: tuple[tuple[float, bool], ...] = ()
    contact: float | None = None
    threat: bool = False


def _points(thing: Looming, radius: float) -> Array:
    """Along its near side; none if it lies above or below the flight level."""
    edge, margin = thing.outline, HEADROOM * radius / thing.range
    if (edge.whole[1] and edge.top < -margin) or (edge.whole[3] and edge.bottom > margin):
        return np.zeros(0, complex)
    left, right = (
        math.radians(edge.left - CUT_OFF * (not edge.whole[0])),
        math.radians(edge.right + CUT_OFF * (not edge.whole[2])),
    )
    count = min(math.ceil((right - left) * thing.range / radius * 2), 40) + 1
    near = thing.range / (1 + min(math.radians(edge.right - edge.left), 0.6) / 3)  # a round thing bulges towards us
    return np.asarray(near * np.exp(1j * (left + (right - left) / max(count - 1, 1) * np.arange(count))))


def _free_way(points: Array, bearings: Array, radius: float, reach: float) -> Array:
    """Metres that can be flown on each bearing. What is already within the radius blocks only the ways towards it."""
    seen_along = points * np.exp(-1j * np.radians(bearings))[:, None]
    blocks = (np.abs(seen_along.imag) < np.minimum(radius, 0.85 * np.abs(points))) & (seen_along.real > 0)
    return np.asarray(np.where(blocks, seen_along.real, reach).min(1, initial=reach))


def _remembered(state: State, inputs: Inputs, settings: Settings) -> tuple[tuple[float, Array], ...]:
    """What is no longer tracked, moved by the aircraft's own flight."""
    if inputs.velocity is None:
        return ()
    tracked, kept = {each.track for each in inputs.outlines}, []
    lost = [(state.time, _points(each, settings.radius)) for each in state.things if each.outline.track not in tracked]
    for seen, points in (*state.passed, *lost):
        points = points - inputs.velocity * (inputs.time - state.time)
        outside = np.abs(np.angle(points / cmath.rect(1, math.radians(inputs.looking)), deg=True)) > inputs.fov / 2
        points = points[inputs.time - seen < np.where(outside, MEMORY, MISSED_MEMORY)]
        kept += [(seen, points)] * bool(len(points))
    return tuple(kept)


def step(state: State, inputs: Inputs, settings: Settings) -> State:
    if inputs.time < state.time:
        state = State()
    known, measured = (
        {each.outline.track: each for each in state.things if each.outline.track},
        inputs.velocity is not None,
    )
    velocity = complex(state.speed) if inputs.velocity is None else inputs.velocity
    things = tuple(looming.step(known.get(e.track or 0), e, inputs.time, velocity, measured) for e in inputs.outlines)
    passed, own = _remembered(state, inputs, settings), [_points(each, settings.radius) for each in things]
    points = np.concatenate([np.zeros(0, complex), *own, *(each for _, each in passed)])
    half = max(int((inputs.fov / 2 - BORDER) // SECTOR), 0)
    bearings, safe = inputs.looking + SECTOR * np.arange(-half, half + 1), settings.speed * settings.seconds
    free = _free_way(points, bearings, settings.radius, reach := safe * 4 / 3)

    last = inputs.looking if state.way is None else state.way
    detours = TO_GOAL * np.abs((bearings - inputs.goal + 180) % 360 - 180) + TO_LAST * np.abs(
        (bearings - last + 180) % 360 - 180
    )
    best = int((free - detours * reach / 12).argmax())
    way, stop = float(bearings[best]), 1.5 * settings.radius
    course = math.degrees(cmath.phase(velocity)) if abs(velocity) > 0.5 else way
    room = min(free[best], 1.3 * _free_way(points, np.array([course]), 0.6 * settings.radius, reach)[0])
    speed, turn, cornered = clamp((room - stop) / BRAKE_SECONDS, 0, settings.speed), wrap(way - inputs.looking), 0.0
    if free[best] < 2 * stop * (1.3 if state.cornered else 1):
        cornered = state.cornered or math.copysign(1, free[half:].sum() - free[: half + 1].sum() or turn)
        speed, turn = 0.0, cornered * MOST_TURN
    elif abs(wrap(inputs.goal - way)) > inputs.fov / 2:
        speed /= 2

    ahead = np.array([course if measured else inputs.looking])
    in_the_way = [
        each
        for each, at in zip(things, own, strict=True)
        if _free_way(at, ahead, settings.radius, math.inf)[0] < math.inf
    ]
    contact = min(filter(None, (each.contact for each in in_the_way)), default=None)
    return State(
        inputs.time,
        things,
        passed,
        way,
        cornered,
        float(speed),
        clamp(TURN_GAIN * turn, -MOST_TURN, MOST_TURN),
        tuple(zip(bearings.tolist(), (free >= safe).tolist(), strict=True)),
        contact,
        (contact or math.inf) < settings.seconds or any(each.range < 2 * stop for each in in_the_way),
    )
