"""Ways to fly: to a place over the fewest people, and on to ground that a search has not seen."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..geometry.plane import route_in_fence, to_segments
from ..records import Point
from .assessment import Route
from .ground_map import BARE, GRASS, MEMORY, ROAD
from .surroundings import Surroundings

OVERFLIGHT = 3.0  # metres from someone within which a route passes over them
DETOURS = np.array([0.0, 4, -4, 8, -8, 14, -14])  # metres to the side, half way there
METRES_A_PERSON = 15.0  # the detour that it is worth to pass over one person fewer
SHORTEST_DETOURED = 4.0  # metres
LOW_ROUTE_MARGIN = 1.0  # metres of open ground beyond the aircraft's clearance
OPEN_CHANCE = 0.5
SAMPLE_METRES = 0.5
MOST_SAMPLES = 200

HEADINGS = np.array([(np.cos(turn), np.sin(turn)) for turn in np.linspace(0, 2 * np.pi, 16, endpoint=False)])
RAY = np.arange(0.0, 25.0, 2.0)  # metres out, at which each heading is sampled
LEGS = 16.0, 7.0  # metres; the shorter serves where the fence stops the longer
NEW_GROUND = 20.0  # metres from the aircraft's trail, beyond which all ground is as new
FARTHEST_SEARCH = 300.0  # metres from its middle, so that the pilot can still see the aircraft
PROMISING_DISTANCE = 4.0  # metres from anyone
MOST_COUNTED = 3  # people at each sample; in a crowd, a greater count says only how much of it was in the picture
FIRST_LEG = 12.0  # metres from the middle of the search, by which it is nearly flown
BEAR_RIGHT = HEADINGS[[1, 5]].T  # turns a vector to the next heading
UPSTREAM = HEADINGS[1, 1]  # the sine of that turn
WAYS_OUT = np.array([7.0, 14.0, 21.0])  # metres


def best_route(around: Surroundings, place: Point) -> Route:
    here = around.here
    start = float(here[0]), float(here[1])
    goal = np.array(place)
    length = float(np.hypot(*(goal - here)))
    people = around.zones.ahead(0.0)[around.zones.people]
    exposure = float(_exposures(people, here, here[None], goal[None])[0])
    # There is no way round a crowd that is already below. A detour would only seem empty because it is out of view.
    if exposure and length > SHORTEST_DETOURED and not around.crowd_all_round().any():
        across = np.array([here[1] - goal[1], goal[0] - here[0]]) / length
        vias = (here + goal) / 2 + DETOURS[:, None] * across
        starts, ends = (np.broadcast_to(each, vias.shape) for each in (here, goal))
        exposures = _exposures(people, here, np.concatenate([starts, vias]), np.concatenate([vias, ends]), legs=2)
        best = int((METRES_A_PERSON * exposures + 2 * np.hypot(length / 2, DETOURS)).argmin())
        via = float(vias[best, 0]), float(vias[best, 1])
        if best and route_in_fence(around.fence, start, via) and route_in_fence(around.fence, via, place):
            return Route(via, float(exposures[best]))
    return Route(None, exposure, route_in_fence(around.fence, start, place), _open_ground(around, goal, length))


def _exposures(people: Array, here: Array, starts: Array, ends: Array, legs: int = 1) -> Array:
    """For each route, the people that it passes over, by how much nearer it comes to each than the aircraft is now."""
    passing = to_segments(people, starts, ends).reshape(len(people), legs, len(starts) // legs).min(1)
    now = np.minimum(np.hypot(*(people - here).T), OVERFLIGHT)
    return np.asarray(np.maximum(now[:, None] - passing - 1e-3, 0).sum(0) / OVERFLIGHT)


def _open_ground(around: Surroundings, goal: Array, length: float) -> bool:
    """Whether a band along the straight way was seen lately, with nothing on it that may be tall."""
    if length < SAMPLE_METRES:
        return True
    along = np.linspace(around.here, goal, min(int(length / SAMPLE_METRES) + 2, MOST_SAMPLES))
    across = np.array([around.here[1] - goal[1], goal[0] - around.here[0]]) / length
    sides = np.linspace(-1, 1, 5)[:, None] * across * (around.settings.clearance + LOW_ROUTE_MARGIN)
    layers, age = around.ground.sample(around.time, along[:, None] + sides)
    return bool(((age < MEMORY) & (layers[..., GRASS] + layers[..., BARE] + layers[..., ROAD] > OPEN_CHANCE)).all())


def way_on(around: Surroundings, velocity: Point, trail: Sequence[Point], search_from: Point) -> Point | None:
    """The end of a search's next leg. Ground that was not seen is taken to go on as the last that was."""
    here = around.here
    rays = here + HEADINGS[:, None] * RAY[:, None]
    layers, age = around.ground.sample(around.time, rays)
    people = around.zones.ahead(0.0)[around.zones.people]
    distances = to_segments(rays, people, people).reshape(*age.shape, len(people))
    last_seen = np.maximum.accumulate((age < MEMORY) * np.arange(len(RAY)), 1)

    def carried_on(values: Array) -> Array:
        return np.take_along_axis(values, last_seen, 1)

    overflown = carried_on(np.minimum((distances < OVERFLIGHT).sum(2), MOST_COUNTED))
    landable = (layers[..., GRASS] + layers[..., BARE]) * (age < MEMORY)
    promising = carried_on(landable * (distances.min(2, initial=np.inf) > PROMISING_DISTANCE))
    hidden = np.zeros(age.shape, bool)
    if around.footprint:
        inside, usable = around.footprint.looks_at(rays)
        hidden = inside & ~usable

    crowd = around.crowd_all_round()
    march = around.zones.velocities[crowd].sum(0) / max(crowd.sum(), 1)
    # A crowd that outlasts a leg may be a strip that is being flown along, so each further leg bears a little right.
    course = BEAR_RIGHT @ velocity if crowd.any() and np.hypot(*(here - search_from)) > FIRST_LEG else velocity
    # A column is left by its side, and a broad front by its back, so the aim is across the march and a little against.
    off_the_exit = np.abs(HEADINGS @ march + UPSTREAM * np.hypot(*march))

    start = float(here[0]), float(here[1])
    for leg in LEGS:
        ends = here + HEADINGS * leg
        to_trail = to_segments(ends, np.array([*trail, start]), np.array([*trail, start])).min(1)
        strayed = np.hypot(*(ends - search_from).T)
        terms = {
            "people passed over": (1.0, overflown.sum(1)),
            "no landable ground that way": (6.0, 1 - promising[:, len(RAY) // 3 :].mean(1)),
            "nothing can be seen that way": (2.0, hidden.sum(1)),
            "metres of ground already searched": (0.6, np.maximum(min(NEW_GROUND, leg) - to_trail, 0)),
            "metres from the middle of the search": (0.08, strayed),
            "metres too far from it": (5.0, np.maximum(strayed - FARTHEST_SEARCH, 0)),
            "m/s against the present course": (0.7, -(HEADINGS @ course)),
            "m/s off the way out of a marching crowd": (6.0, off_the_exit),
        }
        if end := _cheapest_in_fence(around, ends, terms):
            return end
    return None


def way_out(around: Surroundings, velocity: Point) -> Point | None:
    """A place away from the people below, whatever its ground.

    It keeps to the present course, since a camera that is mounted wrongly shows people on the wrong side.
    """
    steps = (WAYS_OUT[:, None, None] * HEADINGS).reshape(-1, 2)
    lengths = np.hypot(*steps.T)
    ends = around.here + steps
    terms = {
        "share of the distance from people lacking": (
            10.0,
            np.maximum(1 - around.metres_to_people(ends) / (around.settings.person_distance + 1), 0),
        ),
        "metres to fly": (0.05, lengths),
        "m/s against the present course": (5.0, -(steps @ velocity) / lengths),
    }
    return _cheapest_in_fence(around, ends, terms)


def _cheapest_in_fence(around: Surroundings, ends: Array, terms: dict[str, tuple[float, Array]]) -> Point | None:
    start = float(around.here[0]), float(around.here[1])
    costs = np.sum([weight * amount for weight, amount in terms.values()], 0)
    for north, east in ends[costs.argsort(kind="stable")].tolist():
        if route_in_fence(around.fence, start, (north, east)):
            return north, east
    return None
