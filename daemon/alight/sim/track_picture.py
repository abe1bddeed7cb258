"""A picture of a flight: its track over the ground, and its height against time."""

import itertools
import math
from collections.abc import Callable, Iterable

import cv2
import numpy as np

from ..arrays import Array
from ..messages import Flight
from .actors import Colour
from .track import Sample, Track
from .witness import NEAR
from .world import World

SIDE = 800  # pixels across the map, and the whole picture
HEADER = 84  # pixels high
CHART = 220
MARGIN = 44  # pixels around the chart's plot
INSET = 10  # pixels from an edge to text
LINE = 22  # pixels from one line of text to the next
TEXT_SCALE = 0.5
LEAST_SPAN = 40.0  # metres across the map
BORDER = 12.0  # metres around the track
SCALE_BAR = 10.0  # metres
GROUND_BRIGHTNESS = 0.65
PERSON_RADIUS = 0.3  # metres
LEAST_DOT = 2  # pixels
START_DOT = 6
MOST_GRID_LINES = 8
WHITE = 255, 255, 255
PAPER = 28, 28, 28
GRID = 70, 70, 70
TRAIL = 170, 140, 200
PERSON = 210, 170, 255
THING = 0, 0, 0
STATE_COLOURS: dict[str, Colour] = {
    "idle": (170, 170, 170),
    "search": (255, 150, 60),
    "approach": (255, 255, 0),
    "confirm": (0, 255, 255),
    "descend": (80, 255, 80),
    "abort": (50, 50, 255),
    "wait": (0, 150, 255),
    "steer": (255, 60, 200),
    "commit": WHITE,
}
Pixel = tuple[int, int]


def _write(picture: Array, text: str, at: Pixel, colour: Colour = WHITE) -> int:
    """Returns the text's width."""
    cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, TEXT_SCALE, colour, 1, cv2.LINE_AA)
    return int(cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, TEXT_SCALE, 1)[0][0])


def _line(picture: Array, pixels: Iterable[Pixel], colour: Colour, thickness: int = 1) -> None:
    cv2.polylines(picture, [np.array(list(pixels), np.int32)], False, colour, thickness, cv2.LINE_AA)


def _line_by_state(picture: Array, samples: list[Sample], pixel: Callable[[Sample], Pixel]) -> None:
    for before, sample in itertools.pairwise(samples):
        _line(picture, (pixel(before), pixel(sample)), STATE_COLOURS.get(sample.state, WHITE), 2)


def _header(flight: Flight) -> Array:
    picture = np.full((HEADER, SIDE, 3), PAPER, np.uint8)
    call = "called clear" if flight.called_clear else f"forced ({flight.reason})"
    nearest = "" if flight.nearest_person is None else f", nearest person {flight.nearest_person:.1f} m"
    _write(picture, f"{flight.condition}, seed {flight.seed}: {flight.seconds} s, {call}{nearest}", (INSET, LINE))
    _write(picture, f"failed: {', '.join(flight.failures)}", (INSET, 2 * LINE))
    x = INSET
    for name, colour in (*STATE_COLOURS.items(), ("people", PERSON)):
        x += _write(picture, name, (x, 3 * LINE), colour) + 2 * INSET
    return picture


def _ground(world: World, middle: complex, zoom: float) -> Array:
    ground = world.ground
    step = 1 / zoom / ground.scale  # the ground's pixels for each of the map's
    x, y = ground.pixel(middle.real, middle.imag)
    to_ground = np.array([[step, 0, x - step * SIDE / 2], [0, step, y - step * SIDE / 2]])
    border = cv2.BORDER_CONSTANT if ground.kinds is None else cv2.BORDER_WRAP
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    picture = cv2.warpAffine(ground.picture, to_ground, (SIDE, SIDE), flags=flags, borderMode=border)
    return cv2.convertScaleAbs(picture, alpha=GROUND_BRIGHTNESS)


def _map(world: World, track: Track) -> Array:
    places = np.array([sample.place for sample in track.samples])
    south_west = complex(places.real.min(), places.imag.min())
    extent = complex(places.real.max(), places.imag.max()) - south_west
    middle = south_west + extent / 2
    zoom = SIDE / max(max(extent.real, extent.imag) + 2 * BORDER, LEAST_SPAN)  # pixels a metre

    def pixel(place: complex) -> Pixel:
        offset = (place - middle) * zoom
        return round(SIDE / 2 + offset.imag), round(SIDE / 2 - offset.real)

    picture = _ground(world, middle, zoom)
    for person in world.people():
        _line(picture, map(pixel, track.trail(person)), TRAIL)
    dot = max(round(PERSON_RADIUS * zoom), LEAST_DOT)
    for actor in world.everything():
        colour = PERSON if actor.kind == "person" else THING
        cv2.circle(picture, pixel(complex(*actor.position)), dot, colour, cv2.FILLED, cv2.LINE_AA)
    _line_by_state(picture, track.samples, lambda sample: pixel(sample.place))
    cv2.circle(picture, pixel(places[0]), START_DOT, STATE_COLOURS["idle"], 2, cv2.LINE_AA)
    cv2.drawMarker(picture, pixel(places[-1]), WHITE, cv2.MARKER_TILTED_CROSS, 2 * START_DOT, 2)
    cv2.circle(picture, pixel(places[-1]), round(NEAR * zoom), WHITE, 2, cv2.LINE_AA)
    _line(picture, [(INSET, SIDE - INSET), (INSET + round(SCALE_BAR * zoom), SIDE - INSET)], WHITE, 2)
    _write(picture, f"{SCALE_BAR:.0f} m, north is up", (INSET, SIDE - LINE))
    return picture


def _grid_values(most: float) -> range:
    steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
    step = next(step for step in steps if most / step <= MOST_GRID_LINES)
    return range(0, math.floor(most) + 1, step)


def _chart(samples: list[Sample]) -> Array:
    """Time counts from the trigger."""
    start = next((sample.time for sample in samples if sample.state != "idle"), samples[0].time)
    samples = [sample for sample in samples if sample.time >= start]
    longest = max(samples[-1].time - start, 1.0)
    highest = max(1.0, *(sample.height for sample in samples))

    def pixel(seconds: float, height: float) -> Pixel:
        x = MARGIN + seconds / longest * (SIDE - 2 * MARGIN)
        y = CHART - MARGIN - height / highest * (CHART - MARGIN - LINE)
        return round(x), round(y)

    picture = np.full((CHART, SIDE, 3), PAPER, np.uint8)
    for height in _grid_values(highest):
        _line(picture, [pixel(0, height), pixel(longest, height)], GRID)
        _write(picture, str(height), (INSET, pixel(0, height)[1]))
    for seconds in _grid_values(longest):
        _line(picture, [pixel(seconds, 0), pixel(seconds, highest)], GRID)
        _write(picture, str(seconds), (pixel(seconds, 0)[0], CHART - MARGIN + LINE))
    _write(picture, "true height in metres, against seconds from the trigger", (MARGIN, CHART - INSET // 2))
    _line_by_state(picture, samples, lambda sample: pixel(sample.time - start, sample.height))
    return picture


def draw(flight: Flight, world: World, track: Track) -> Array:
    return np.vstack([_header(flight), _map(world, track), _chart(track.samples)])
