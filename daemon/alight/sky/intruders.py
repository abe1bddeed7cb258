"""Which drones are really there: confirmed on 2 of 3 frames, and released after 5 misses."""

import math
import statistics
from collections.abc import Sequence

from msgspec.structs import replace

from .. import alerts
from ..geometry.angles import apart
from ..records import Record, Target

MOST_GROWTH = 1.5  # of its area, between the two sights that confirm it
MOST_RATE = 180.0  # degrees a second
SHAPES = 0.4, 8.0  # the least and most width for its height
REMEMBER_SECONDS = 3.0  # a released intruder that shows again in this time is the same one
DRIFT = 10.0  # degrees a second that it may have moved, unseen, and still be taken for the same
TREND_SECONDS = 2.0
LEAST_TREND_SECONDS = 0.5
MOST_SAMPLES = 60
CLOSING = 0.05  # growth a second, at which it would reach us in 20 s
STILL_CLOSING = 0.02
SURE = 3.0  # standard errors


class Intruder(Record, frozen=True):
    number: int
    target: Target
    sizes: tuple[tuple[float, float], ...]  # the time and the log of its size, lately
    watch: alerts.Watch = alerts.Watch()
    confirmed: bool = False  # ever
    closing: bool | None = None

    @property
    def seen(self) -> float:
        return self.sizes[-1][0]


class SkyState(Record, frozen=True):
    intruders: tuple[Intruder, ...] = ()
    count: int = 0


def _closing(sizes: Sequence[tuple[float, float]], before: bool | None) -> bool | None:
    """Something that grows by a share of itself each second is that share of its distance nearer."""
    if len(sizes) < 4 or sizes[-1][0] - sizes[0][0] < LEAST_TREND_SECONDS:
        return before
    times, logs = zip(*sizes, strict=True)
    growth, start = statistics.linear_regression(times, logs)
    scatter = math.sqrt(sum((start + growth * time - log) ** 2 for time, log in sizes) / (len(sizes) - 2))
    mean = sum(times) / len(times)
    error = scatter / math.sqrt(sum((time - mean) ** 2 for time in times))
    return growth > STILL_CLOSING if before else growth > max(CLOSING, SURE * error)


def _plausible(old: Intruder, new: Target, now: float) -> bool:
    growth = (max(new.size, old.target.size) / max(min(new.size, old.target.size), 1e-6)) ** 2
    return growth <= MOST_GROWTH and apart(old.target.direction, new.direction) <= new.size + MOST_RATE * (
        now - old.seen
    )


def _update(old: Intruder, new: Target | None, now: float) -> Intruder:
    if new is None:
        return replace(old, watch=alerts.step(old.watch, now, False))
    if old.sizes and not old.watch.active and not _plausible(old, new, now):
        old = replace(old, watch=alerts.Watch())
    watch = alerts.step(old.watch, now, True)
    kept = (row for row in old.sizes if now - row[0] < TREND_SECONDS)
    sizes = (*kept, (now, math.log(max(new.size, 1e-6))))[-MOST_SAMPLES:]
    return Intruder(old.number, new, sizes, watch, old.confirmed or watch.active, _closing(sizes, old.closing))


def _heir(old: Intruder, free: dict[int, Target], now: float) -> Target | None:
    """The tracker may have lost it, and given it a new number."""
    nearest = min(free.values(), key=lambda each: apart(each.direction, old.target.direction), default=None)
    if nearest and apart(nearest.direction, old.target.direction) < 2 * old.target.size + DRIFT * (now - old.seen):
        return free.pop(nearest.track)
    return None


def step(state: SkyState, now: float, seen: Sequence[Target]) -> SkyState:
    """Call once for each frame that the network saw."""
    free = {each.track: each for each in seen if each.label == "drone" and SHAPES[0] <= each.shape <= SHAPES[1]}
    matches = [free.pop(old.target.track, None) for old in state.intruders]
    intruders = [
        _update(old, new or (_heir(old, free, now) if old.confirmed else None), now)
        for old, new in zip(state.intruders, matches, strict=True)
    ]
    intruders += [_update(Intruder(state.count + n, new, ()), new, now) for n, new in enumerate(free.values())]
    return SkyState(tuple(each for each in intruders if _worth_keeping(each, now)), state.count + len(free))


def _worth_keeping(each: Intruder, now: float) -> bool:
    return each.watch.active or any(each.watch.recent) or (each.confirmed and now - each.seen < REMEMBER_SECONDS)
