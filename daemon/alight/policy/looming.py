"""How fast each track grows, and from that how soon it will be reached and how far off it is."""

import cmath
import math
import statistics

from ..labels import FIXED_LABELS
from ..records import Outline, Record

WINDOW, LEAST_SPAN, LEAST_SIGHTS = 1.2, 0.35, 4  # seconds, and sights, that a rate is fitted to
JUMP = 0.12  # in log size; a greater surprise is two regions joining or parting
LEAST_ERROR, PRECISE = 0.015, 0.15  # of a rate, each second; and as a share of it, for a distance to count as measured
LEAST_SPEED, LEAST_FOOT = 0.7, 0.08  # m/s towards it, and its foot's slope under the horizon
FARTHEST, SETTLE = 60.0, 0.4  # metres, and seconds
USUAL_HEIGHTS = {"person": 1.7, "vehicle": 1.6}  # metres
TALL = 5.0


class Looming(Record, frozen=True):
    outline: Outline
    sizes: tuple[tuple[float, float], ...]  # times, and the log of its size against the first
    range: float  # a best guess, good enough to steer by
    rate: float | None = None  # of growth
    error: float = math.inf
    distance: float | None = None  # only where it is measured

    @property
    def contact(self) -> float | None:
        return 1 / self.rate if self.rate and self.rate > 2 * self.error else None


def _growth(before: Outline, now: Outline, level: bool) -> float | None:
    """By whichever measure the picture's edge cuts in neither."""
    left, top, right, bottom = (a and b for a, b in zip(before.whole, now.whole, strict=True))
    if top and bottom:
        sizes = before.top - before.bottom, now.top - now.bottom
    elif bottom and level and max(before.bottom, now.bottom) < -LEAST_FOOT:
        sizes = -before.bottom, -now.bottom
    elif left and right:
        sizes = before.right - before.left, now.right - now.left
    else:
        return None
    return math.log(sizes[1] / sizes[0]) if min(sizes) > 0 else None


def _fit(sizes: tuple[tuple[float, float], ...]) -> tuple[float | None, float]:
    """The rate of growth now, and its standard error. At a steady speed it is 1 / size that falls evenly."""
    last, size = sizes[-1]
    if len(sizes) < LEAST_SIGHTS or last - sizes[0][0] < LEAST_SPAN:
        return None, math.inf
    times, spans = [time - last for time, _ in sizes], [math.exp(size - each) for _, each in sizes]
    slope, start = statistics.linear_regression(times, spans)
    misses = sum((start + slope * time - span) ** 2 for time, span in zip(times, spans, strict=True))
    middle = sum(times) / len(times)
    error = math.sqrt(misses / (len(times) - 2) / sum((time - middle) ** 2 for time in times))
    return -slope / max(start, 0.5), max(error, LEAST_ERROR)


def _by_size(outline: Outline) -> float:
    """Something cut off above or below is nearer than it looks."""
    height = USUAL_HEIGHTS.get(outline.label, TALL) * 0.6 ** (2 - outline.whole[1] - outline.whole[3])
    return min(height / max(outline.top - outline.bottom, 1e-3), FARTHEST)


def step(before: Looming | None, outline: Outline, time: float, velocity: complex, measured: bool) -> Looming:
    """`velocity` is the aircraft's, north and east. If it is not `measured`, nor is the aircraft's attitude."""
    if before is None or time <= before.sizes[-1][0]:
        return Looming(outline, ((time, 0.0),), _by_size(outline))
    (then, size), bearing = before.sizes[-1], math.radians(outline.left + outline.right) / 2
    closing, growth = (velocity / cmath.rect(1, bearing)).real, _growth(before.outline, outline, measured)
    reckoned = max(before.range - closing * (time - then), 0.1)
    if growth is None or abs(growth - (before.rate or 0) * (time - then)) > JUMP + (time - then) * (not before.rate):
        return Looming(outline, ((time, 0.0),), min(reckoned, _by_size(outline)))
    kept = [each for each in before.sizes if time - each[0] <= WINDOW]
    sizes = (*(kept if len(kept) >= LEAST_SIGHTS else before.sizes[1 - LEAST_SIGHTS :]), (time, size + growth))
    rate, error = _fit(sizes)
    if rate is None or closing < LEAST_SPEED:
        return Looming(outline, sizes, min(before.range / math.exp(growth), FARTHEST), rate, error)
    # Without a measured speed, a thing may have stopped growing only because the aircraft has stopped.
    found = min(closing / max(rate + error, closing / FARTHEST), FARTHEST if measured else _by_size(outline))
    blended = reckoned * (found / reckoned) ** (1 - math.exp((then - time) / SETTLE))
    # A person or a vehicle may be moving too, and a side that is cut off says little of the rest.
    known = measured and outline.label in FIXED_LABELS and error < PRECISE * rate and time - sizes[0][0] > WINDOW / 2
    return Looming(outline, sizes, blended, rate, error, closing / rate if known else None)
