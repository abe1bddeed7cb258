"""Runs a log's inputs through today's map and policies."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..config import Config
from ..control.pipeline import Pipeline, Tick
from ..errors import UserError
from ..landing.mapper import GroundMapper, StoredMap
from ..links.flightlog import layout
from ..links.flightlog.reader import Entry, Log
from ..records import Observation
from . import format_1


class Difference(msgspec.Struct, tag="difference", tag_field="topic"):
    time: float
    seconds: float  # into the log
    logged: list[dict[str, Any]]
    today: list[dict[str, Any]]


def _close(one: Any, other: Any) -> bool:
    """Another processor's sines and roots may differ in their last bit."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_close(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_close, one, other))
    return abs(one - other) < 1e-9 if isinstance(one, float) and isinstance(other, float) else bool(one == other)


def recheck(log: Log, config: Config) -> Iterator[Difference | None]:
    """For each tick: how its commands differ, or None. The inputs are still those that the logged commands led to.

    From the first copy of the map in a landing, the map is drawn again from the observations. Until then, and after a
    gap, each tick's logged assessment stands in for it.
    """
    pipeline = Pipeline(config, None)
    start = None
    for entry in log:
        start = start or entry.time
        try:
            ticks = _replayed(entry, pipeline, config, log.format)
        except (msgspec.DecodeError, msgspec.ValidationError, ValueError, KeyError, IndexError) as error:
            where = f"the {entry.topic} at {entry.time - start:.2f} s"
            raise UserError(f"{log.path}: {where} cannot be read: {error}") from error
        if ticks:
            logged, today = (msgspec.json.decode(layout.encode(each.commands)) for each in ticks)
            yield None if _close(logged, today) else Difference(entry.time, round(entry.time - start, 2), logged, today)


def _replayed(entry: Entry, pipeline: Pipeline, config: Config, log_format: int) -> tuple[Tick, Tick] | None:
    """For a tick: as it was logged, and as it is decided today."""
    if entry.topic == "dropped":
        pipeline.mapper = None
    elif entry.topic == "map" and pipeline.mapper is None:
        pipeline.mapper = GroundMapper(config, msgspec.json.decode(entry.data, type=StoredMap))
    elif entry.topic == "observation":
        pipeline.observe(msgspec.json.decode(entry.data, type=Observation))
    elif entry.topic == "tick":
        tick = format_1.tick(entry.value) if log_format == 1 else msgspec.json.decode(entry.data, type=Tick)
        pipeline.state = tick.before or pipeline.state
        if not tick.observed:
            pipeline.mapper = None
        return tick, pipeline.decide(tick)
    return None
