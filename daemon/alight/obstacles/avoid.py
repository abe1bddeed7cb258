"""Which sectors are free, and which way to fly. Places are complex: metres north and east of the aircraft."""

import cmath
import math

import numpy as np

from ..arrays import Array
from ..config import Avoid as Settings
from ..geometry.angles import clamp, wrap
from ..records import Outline, Record
from . import looming
from .looming import Looming

SECTOR = 5.0  # degrees
BORDER = 7.0  # degrees; a way so near the picture's edge is not seen whole
MEMORY = 8.0  # seconds, for what has left the picture
MISSED_MEMORY = 0.25  # seconds, for what went missing in it
CLOSE = 4.5  # metres
CLOSE_MEMORY = 1.0  # seconds
HEADROOM = 0.7  # of the radius, above and below
GRAIN = 0.4  # metres between points
REMEMBERED = 14.0  # metres away
RIM = 4.0  # degrees inside the picture's edge
BULGES = {"tree": 2.5, "vehicle": 2.0}  # the most metres by which these reach out from where they stand
TURN_GAIN = 1.6  # a second
MOST_TURN = 50.0  # degrees a second
TO_GOAL = 0.0035  # the cost of a degree of detour; a way with no room at all costs 1
TO_LAST = 0.0022  # the cost of a degree of change
BRAKE_SECONDS = 1.6


class AvoidInputs(Record, frozen=True):
    time: float
    outlines: list[Outline]
    looking: float  # the camera's bearing
    fov: float
    goal: float  # the bearing to make for
    velocity: complex | None = None  # with this the bearings are from north; without, from the nose
    height: float | None = None  # above the take-off point


class AvoidState(Record, frozen=True):
    time: float = 0.0
    things: tuple[Looming, ...] = ()
    points: dict[complex, float] = {}  # on the near side of each obstacle, and when each was seen
    way: float | None = None
    cornered: float = 0.0  # the side to turn to, while no way is free
    speed: float = 0.0
    turn: float = 0.0
    sectors: tuple[tuple[float, bool], ...] = ()
    contact: float | None = None
    threat: bool = False


def _points(thing: Looming, radius: float) -> list[complex]:
    """Along its near side; none if it lies above or below the flight level."""
    edge = thing.outline
    margin = HEADROOM * radius / thing.range
    if (edge.whole[1] and edge.top < -margin) or (all(edge.whole) and edge.bottom > margin):
        return []
    middle = math.radians(edge.left + edge.right) / 2
    half = math.radians(edge.right - edge.left) / 2
    steps = min(math.ceil(half * thing.range / GRAIN) * 2, 40)
    bulge = min(half * thing.range, BULGES.get(edge.label, 0), thing.range / 2)
    across = range(-steps, steps + 1, 2)
    shares = [each / steps for each in across] if steps else [0.0]
    sides = (-1, 1) if bulge and edge.whole[0] and edge.whole[2] else (-1,)  # a round thing has a far side too
    return [cmath.rect(thing.range + s * bulge * math.sqrt(1 - e**2), middle + half * e) for e in shares for s in sides]


def _blocking(points: Array, bearings: Array, radius: float) -> Array:
    """For each bearing and point: how far along that way it stands, or infinity if it is not in the way.

    What is already within the radius blocks only the ways towards it.
    """
    along = points * np.exp(-1j * np.radians(bearings))[:, None]
    blocks = (np.abs(along.imag) < np.minimum(radius, 0.85 * np.abs(points))) & (along.real > 0)
    return np.asarray(np.where(blocks, along.real, np.inf))


def _free_way(points: Array, bearings: Array, radius: float, reach: float) -> Array:
    return np.asarray(_blocking(points, bearings, radius).min(1, initial=reach))


def _remembered(state: AvoidState, inputs: AvoidInputs) -> dict[complex, float]:
    """The points that have left the picture, moved by the aircraft's own flight. In view, this frame decides."""
    if inputs.velocity is None:
        return {}
    flown = inputs.velocity * (inputs.time - state.time)
    facing = cmath.rect(1, math.radians(inputs.looking))
    kept = {}
    edge = math.radians(inputs.fov / 2 - RIM)
    for old, seen in state.points.items():
        place = old - flown
        age = inputs.time - seen
        # What is close by shows only as a part, if at all, so what was seen of it from farther off counts for longer.
        in_view = CLOSE_MEMORY if abs(place) < CLOSE else MISSED_MEMORY
        if abs(place) < REMEMBERED and age < (MEMORY if abs(cmath.phase(place / facing)) > edge else in_view):
            kept[round(place.real / GRAIN), round(place.imag / GRAIN)] = place, seen
    return dict(kept.values())


def step(state: AvoidState, inputs: AvoidInputs, settings: Settings) -> AvoidState:
    if inputs.time < state.time:
        state = AvoidState()
    known = {e.outline.track: e for e in state.things if e.outline.track}
    measured = inputs.velocity is not None
    velocity = complex(state.speed) if inputs.velocity is None else inputs.velocity
    motion = looming.Own(velocity, measured, inputs.height)
    things = tuple(looming.step(known.get(each.track or 0), each, inputs.time, motion) for each in inputs.outlines)
    own = [_points(each, settings.radius) for each in things]
    held = _remembered(state, inputs) | {place: inputs.time for each in own for place in each}
    points = np.array(list(held), complex)
    half = max(int((inputs.fov / 2 - BORDER) // SECTOR), 0)
    bearings = inputs.looking + SECTOR * np.arange(-half, half + 1)
    safe = settings.speed * settings.seconds
    free = _free_way(points, bearings, settings.radius, reach := safe * 4 / 3)

    last = inputs.looking if state.way is None else state.way
    detours = np.array(
        [TO_GOAL * abs(wrap(each - inputs.goal)) + TO_LAST * abs(wrap(each - last)) for each in bearings]
    )
    best = int(((1 - free / reach) ** 2 + detours).argmin())
    way = float(bearings[best])
    stop = 1.5 * settings.radius
    course = math.degrees(cmath.phase(velocity)) if abs(velocity) > 0.5 else way
    room = min(free[best], 1.3 * _free_way(points, np.array([course]), 0.6 * settings.radius, reach)[0])
    speed = clamp((room - stop) / BRAKE_SECONDS, 0, settings.speed)
    turn = wrap(way - inputs.looking)
    cornered = 0.0
    if free[best] < 2 * stop * (1.3 if state.cornered else 1):
        cornered = state.cornered or math.copysign(1, free[half:].sum() - free[: half + 1].sum() or turn)
        speed = 0.0
        turn = cornered * MOST_TURN
    aside = max(abs(wrap(each - inputs.looking)) for each in (course, way)) / inputs.fov
    speed *= max(1 - (1.8 * aside) ** 2, 0.3)  # near the picture's edge, the way has only just been seen

    ahead = np.array([course if measured else inputs.looking])
    blocks = _blocking(np.array([place for each in own for place in each], complex), ahead, settings.radius)[0]
    owners = np.repeat(np.arange(len(own)), [len(each) for each in own] or 0)[blocks < math.inf]
    in_the_way = [things[index] for index in set(owners.tolist())]
    contact = min(filter(None, (each.contact for each in in_the_way)), default=None)
    return AvoidState(
        inputs.time,
        things,
        held,
        way,
        cornered,
        float(speed),
        clamp(TURN_GAIN * turn, -MOST_TURN, MOST_TURN),
        tuple(zip(bearings.tolist(), (free >= safe).tolist(), strict=True)),
        contact,
        (contact or math.inf) < settings.seconds or any(each.range < 2 * stop for each in in_the_way),
    )
