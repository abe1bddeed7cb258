"""Judges places to land. A veto makes a place unsafe, and preferences order the rest."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Array
from ..config import Landing
from ..geometry.plane import fence_margin, to_segments
from ..records import FENCE_MARGIN, Point
from .assessment import Verdict, Veto
from .ground_map import BARE, CELL, GRASS, LONG_MEMORY, MEMORY, ODD, ROAD, Patch, cells_in, metres_inside
from .hazards import MOST_GROWTH
from .observation import Kind
from .routes import best_route
from .surroundings import Surroundings


@dataclass(frozen=True)
class Strictness:
    """A place is chosen by stricter limits than it is kept by, so that noise does not undo a choice."""

    sureness: float  # that a cell is landable
    walker_seconds: float  # how far ahead someone's way counts as where they are
    choosing: bool


CHOOSE = Strictness(sureness=0.5, walker_seconds=18.0, choosing=True)
KEEP = Strictness(sureness=0.25, walker_seconds=8.0, choosing=False)
CHOOSE_SPARE = 0.25  # metres more of ground, and from people
CHOOSE_MOVER_SPARE = 1.0
MOVER_DISTANCE = 2.5  # metres from a vehicle or an unnamed moving thing
VEHICLE_SECONDS = 6.0
OBJECT_SHARE = 0.02  # of the ground under the aircraft
ROAD_SHARE = 0.2
PERSON_MARGIN = 1.0  # the outermost metre of `person_distance` is worth less than the aircraft
TOLERABLE_UNSEEN = 0.25  # of the surroundings
HIDING_PLACE = np.ones((3, 3), np.uint8)  # cells; an unseen patch that is smaller hides nobody

ROOMY = 6.0  # more metres than these add nothing: of landable ground,
LONELY = 14.0  # from people,
ROAMING = 22.0  # from walkers, who may turn back once out of view,
IN_LINE = 7.0  # from where a walker is heading,
APPROACHES = 10.0  # and of ground seen lately all around, by which someone could come
FRESH_SECONDS = 8.0
LANDING_SECONDS = 30.0  # from choosing a site to standing on it


@dataclass(frozen=True)
class Measures:
    """Of each of several places."""

    flight: Array  # metres from the aircraft
    age: Array  # seconds since it was seen
    clearance: Array  # metres of landable ground around it
    cramped: Array  # metres less than is needed
    under: Array  # the mean of each layer under the aircraft
    landable_around: Array  # the mean chance, to a metre beyond that
    seen_around: Array  # metres to the nearest unseen ground
    unseen_share: Array  # of the ground within `person_distance`
    fresh_share: Array  # of the ground within APPROACHES
    to_person: Array  # metres
    crowded: Array  # metres less than is needed
    past_margin: Array  # the same, were PERSON_MARGIN given up
    to_walker: Array
    to_walkers_line: Array  # were each to keep straight on for as long as a landing takes
    to_faint_person: Array
    to_mover: Array
    inside_fence: Array


def vetoes(place: Measures, settings: Landing) -> dict[Veto, Array]:
    return {
        Veto.PERSON: place.crowded > 0,
        Veto.MOVER: place.to_mover < MOVER_DISTANCE,
        Veto.FENCE: place.inside_fence < FENCE_MARGIN,
        Veto.UNSEEN: place.age >= MEMORY,
        Veto.OBJECT: (place.cramped > 0) & (place.under[:, ODD] > OBJECT_SHARE),
        Veto.UNSAFE_GROUND: place.cramped > 0,
        Veto.UNSEEN_SURROUNDINGS: place.seen_around < settings.person_distance,
    }


def preferences(place: Measures, settings: Landing) -> dict[str, tuple[float, Array]]:
    """What makes one safe place worse than another: a weight, and how much of it each place has."""
    return {
        "metres to fly": (0.15, place.flight),
        "not grass": (4.0, 1 - place.under[:, GRASS]),
        "doubtful ground": (50.0, 1 - place.landable_around),
        "little room": (1.0, _short_of(ROOMY, place.clearance)),
        "very little room": (3.0, _short_of(2 * settings.clearance, place.clearance)),
        "near people": (0.7, _short_of(LONELY, place.to_person)),
        "near a walker's way": (0.6, _short_of(ROAMING, place.to_walker)),
        "in line with a walker": (2.0, _short_of(IN_LINE, place.to_walkers_line)),
        "near what may be a person": (8.0, _short_of(settings.person_distance, place.to_faint_person)),
        "approaches not just seen": (4.0, 1 - place.fresh_share),
    }


def harms(place: Measures, vetoed: dict[Veto, Array]) -> dict[str, tuple[float, Array]]:
    """The same among unsafe places. Lose the aircraft and not a person: trees before a road, a road before people."""
    return {
        "unsafe ground": (30.0, vetoed[Veto.UNSAFE_GROUND]),
        "metres of it": (20.0, place.cramped),
        "a road": (80.0, vetoed[Veto.UNSAFE_GROUND] & (place.under[:, ROAD] > ROAD_SHARE)),
        "unseen surroundings": (20.0, vetoed[Veto.UNSEEN_SURROUNDINGS]),
        "share of them": (200.0, vetoed[Veto.UNSEEN_SURROUNDINGS] * place.unseen_share),
        "unseen ground": (100.0, vetoed[Veto.UNSEEN]),
        "something moving": (80.0, vetoed[Veto.MOVER]),
        "metres into a person's margin": (25.0, place.crowded),
        "past that margin": (250.0, place.past_margin > 0),
        "metres past it": (60.0, place.past_margin),
        "outside the fence": (BREACH, vetoed[Veto.FENCE]),
    }


BREACH = 1000.0  # the fence's failsafe would end the landing
OVERFLIGHT = 4.0  # the weight of each person that the way there passes over,
MOST_OVERFLIGHT = 25.0  # up to this

RANGE = 45.0  # metres within which places are looked for
BLOCK = 3  # cells; one candidate comes from each square of these
SPACING = 3.0  # metres between the places on offer
OFFERED = 6


def check(around: Surroundings, place: Point, confirming: bool) -> Verdict:
    """Whether a place that was chosen is still good."""
    point = np.array([place])
    radius = max(APPROACHES, around.settings.person_distance, ROOMY + around.settings.clearance) + 1
    patch = around.ground.patch(around.time, point[0], radius, KEEP.sureness)
    cell = np.round((point - patch.corner) / CELL).astype(int)
    if (cell < 0).any() or (cell >= patch.age.shape).any():
        patch = Patch(point[0], np.zeros((1, 1)), np.zeros((1, 1, 4), np.float32), np.full((1, 1), np.inf))
        cell = np.zeros((1, 2), int)
    measures = _measure(around, patch, cell, point, KEEP, MEMORY if confirming else LONG_MEMORY)
    return _Judged(around, measures).verdict(0, place, around.shows(place))


def rank(around: Surroundings) -> tuple[Verdict, ...]:
    """The best few places, well apart: the safe ones first, and then the least bad."""
    patch = around.ground.patch(around.time, around.here, RANGE, CHOOSE.sureness)
    cells = _candidates(patch)
    points = patch.corner + cells * CELL
    judged = _Judged(around, _measure(around, patch, cells, points, CHOOSE, MEMORY))
    order = judged.costs + BREACH * judged.unsafe
    verdicts = list[Verdict]()
    while len(verdicts) < OFFERED and np.isfinite(order).any():
        index = int(order.argmin())
        north, east = points[index].tolist()
        verdicts.append(judged.verdict(index, (north, east), in_view=False))
        order[np.hypot(*(points - points[index]).T) < SPACING] = np.inf
    return tuple(sorted(verdicts, key=lambda each: each.cost))


class _Judged:
    def __init__(self, around: Surroundings, measures: Measures) -> None:
        self._around = around
        self._vetoed = vetoed = vetoes(measures, around.settings)
        terms = preferences(measures, around.settings) | harms(measures, vetoed)
        self.costs: Array = np.sum([weight * amount for weight, amount in terms.values()], 0)
        self.unsafe: Array = np.any(list(vetoed.values()), 0)
        self._tolerable = (
            (measures.past_margin == 0)
            & (measures.clearance >= around.settings.rotor_radius)
            & (measures.unseen_share <= TOLERABLE_UNSEEN)
            & ~(vetoed[Veto.MOVER] | vetoed[Veto.FENCE])
        )

    def verdict(self, index: int, place: Point, in_view: bool) -> Verdict:
        route = best_route(self._around, place)
        veto = next((veto for veto, applies in self._vetoed.items() if applies[index]), None)
        on_the_way = min(OVERFLIGHT * route.exposure, MOST_OVERFLIGHT) + BREACH * (not route.in_fence)
        tolerable = veto is None or bool(self._tolerable[index])
        return Verdict(place, float(self.costs[index]) + on_the_way, veto, tolerable, route, in_view)


def _candidates(patch: Patch) -> Array:
    """The cell with the most room in each block that was seen."""
    rows, columns = (side // BLOCK for side in patch.age.shape)
    blocks = patch.clearance[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
    best = blocks.swapaxes(1, 2).reshape(rows * columns, BLOCK * BLOCK).argmax(1)
    cells = np.indices((rows, columns)).reshape(2, -1).T * BLOCK + np.column_stack(np.divmod(best, BLOCK))
    return np.asarray(cells[patch.age[tuple(cells.T)] < MEMORY])


def _measure(
    around: Surroundings, patch: Patch, cells: Array, points: Array, strictness: Strictness, memory: float
) -> Measures:
    settings = around.settings
    zones = around.zones
    at = tuple(cells.T)

    def mean_within(metres: float, grid: Array, border: int = cv2.BORDER_DEFAULT) -> Array:
        return np.asarray(cv2.blur(grid.astype(np.float32, copy=False), (cells_in(metres),) * 2, borderType=border)[at])

    is_person = zones.kinds == Kind.PERSON
    people = zones.people
    ends = zones.ahead(np.where(is_person, strictness.walker_seconds, VEHICLE_SECONDS))
    distances = to_segments(points, zones.places, ends) - zones.radii.astype(np.float32)

    walkers = people & zones.velocities.any(1)
    line_ends = zones.places + zones.velocities * (zones.ages + LANDING_SECONDS)[:, None]

    def nearest(which: Array, spare: Array | float = 0.0) -> Array:
        return np.asarray((distances[:, which] - spare).min(1, initial=np.inf))

    seen = cv2.morphologyEx((patch.age < memory).view(np.uint8), cv2.MORPH_CLOSE, HIDING_PLACE).view(bool)
    if strictness.choosing:
        room_needed = settings.clearance + CHOOSE_SPARE
        to_person = nearest(people, CHOOSE_SPARE)
        to_anyone = to_person
    else:
        # By the time it matters a kept site is right below, where the map shares much of the position's error.
        room_needed = settings.clearance - settings.position_error / 2
        # The zone of someone unseen grows to person_distance, so a choice that kept that much is not undone by growth.
        to_person = nearest(people, zones.growth[people] - MOST_GROWTH)
        to_anyone = nearest(people, -CHOOSE_SPARE)
    return Measures(
        flight=np.hypot(*(points - around.here).T),
        age=patch.age[at],
        clearance=patch.clearance[at],
        cramped=_short_of(room_needed, patch.clearance[at]),
        under=mean_within(settings.clearance, patch.layers),
        landable_around=mean_within(settings.clearance + 1, patch.layers[..., GRASS] + patch.layers[..., BARE]),
        seen_around=metres_inside(seen)[at] - CHOOSE_SPARE * strictness.choosing,
        unseen_share=1 - mean_within(settings.person_distance, seen, cv2.BORDER_CONSTANT),
        fresh_share=mean_within(APPROACHES, patch.age < FRESH_SECONDS, cv2.BORDER_CONSTANT),
        to_person=to_person,
        crowded=_short_of(settings.person_distance, to_person),
        past_margin=_short_of(settings.person_distance - PERSON_MARGIN, to_anyone),
        to_walker=nearest(walkers),
        to_walkers_line=to_segments(points, zones.places[walkers], line_ends[walkers]).min(1, initial=np.inf),
        to_faint_person=nearest(is_person & ~zones.sure),
        to_mover=nearest(~is_person & zones.sure, CHOOSE_MOVER_SPARE * strictness.choosing),
        inside_fence=fence_margin(around.fence, points),
    )


def _short_of(wanted: Array | float, found: Array | float) -> Array:
    return np.asarray(np.maximum(np.subtract(wanted, found), 0))
