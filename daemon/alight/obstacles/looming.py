"""How fast each track grows, and from that how soon it will be reached and how far off it is."""

import cmath
import math
import statistics

from ..labels import FIXED_LABELS
from ..records import Outline, Record

WINDOW = 1.2  # seconds that a rate is fitted to
LEAST_SPAN = 0.35  # seconds
LEAST_SIGHTS = 4
JUMP = 0.12  # in log size; a greater surprise is two regions joining or parting
LEAST_ERROR = 0.015  # of a rate, each second
PRECISE = 0.15  # the error as a share of the rate, for a distance to count as measured
LEAST_SPEED = 0.7  # m/s towards an obstacle
LEAST_FOOT = 0.08  # the slope of its foot under the horizon
FARTHEST = 60.0  # metres
SETTLE = 0.25  # seconds
USUAL_HEIGHTS = {"person": 1.7, "vehicle": 1.6}  # metres
TALL = 5.0  # metres, for anything else
CUT_NEARER = 0.7  # the factor for each end that the picture's edge cuts off
CROWN = 3.0  # metres
FOOT_REACH = 40.0  # metres
SURE = 6.0  # a rate, in multiples of its error
GROWTH_DOUBT = 1.5  # a factor on the range that it gives


class Own(Record, frozen=True):
    """The aircraft's motion. If it is not `measured`, it is what was last advised, and the attitude is unknown."""

    velocity: complex  # north and east
    measured: bool
    height: float | None = None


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
    times = [time - last for time, _ in sizes]
    spans = [math.exp(size - each) for _, each in sizes]
    slope, start = statistics.linear_regression(times, spans)
    misses = sum((start + slope * time - span) ** 2 for time, span in zip(times, spans, strict=True))
    middle = sum(times) / len(times)
    error = math.sqrt(misses / (len(times) - 2) / sum((time - middle) ** 2 for time in times))
    return -slope / max(start, 0.5), max(error, LEAST_ERROR)


def _by_sight(outline: Outline, height: float | None) -> float:
    """From one frame: by where its foot stands on level ground, or else by the usual size of such things."""
    if outline.label == "tree" and not outline.whole[1] and not (outline.whole[0] and outline.whole[2]):
        return CROWN  # its trunk may be out of the picture, and what shows has no size
    if height and outline.bottom < -height / FOOT_REACH:
        return height / -outline.bottom * (1 if outline.whole[3] else CUT_NEARER)
    usual = USUAL_HEIGHTS.get(outline.label, TALL) * CUT_NEARER ** (2 - outline.whole[1] - outline.whole[3])
    return min(usual / max(outline.top - outline.bottom, 1e-3), FARTHEST)


def step(before: Looming | None, outline: Outline, time: float, own: Own) -> Looming:
    seen = _by_sight(outline, own.height)
    if before is None or time <= before.sizes[-1][0]:
        return Looming(outline, ((time, 0.0),), seen)
    then, size = before.sizes[-1]
    bearing = math.radians(outline.left + outline.right) / 2
    closing = (own.velocity / cmath.rect(1, bearing)).real
    growth = _growth(before.outline, outline, own.measured)
    sizes: tuple[tuple[float, float], ...] = ((time, 0.0),)
    if growth is not None and abs(growth - (before.rate or 0) * (time - then)) < JUMP + (time - then) * (
        not before.rate
    ):
        kept = [each for each in before.sizes if time - each[0] <= WINDOW]
        sizes = (*(kept if len(kept) >= LEAST_SIGHTS else before.sizes[1 - LEAST_SIGHTS :]), (time, size + growth))
    rate, error = _fit(sizes)
    distance = None
    if rate and rate > SURE * error and closing > LEAST_SPEED:
        # Growth assumes nothing of the ground or the thing, but is noisy. It wins where it is clearly nearer.
        seen = min(seen, GROWTH_DOUBT * closing / rate)
        # A person or a vehicle may be moving too.
        if (
            own.measured
            and outline.label in FIXED_LABELS
            and error < PRECISE * rate
            and time - sizes[0][0] > WINDOW / 2
        ):
            distance = closing / rate
    # Nearer is believed at once. Farther is believed slowly, and never of what is sliding out of the picture.
    reckoned = max(before.range - closing * (time - then), 0.1)
    trust = 1 - math.exp((then - time) / SETTLE) if outline.whole[0] and outline.whole[2] else 0
    return Looming(outline, sizes, min(seen, reckoned + (seen - reckoned) * trust), rate, error, distance)
