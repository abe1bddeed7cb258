"""Runs a log's inputs through today's policies."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ..config import Config
from ..control.pipeline import PolicyState, Tick, decide
from ..errors import UserError
from ..links.flightlog import layout
from ..links.flightlog.reader import Log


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
    """For each tick: how its commands differ, or None. The inputs are still those that the logged commands led to."""
    policy_state, start, decoder = PolicyState(), None, msgspec.json.Decoder(Tick)
    for entry in (each for each in log if each.topic == "tick"):
        start = start or entry.time
        try:
            tick = decoder.decode(entry.data)
        except msgspec.DecodeError as error:
            raise UserError(f"{log.path}: the tick at {entry.time - start:.2f} s cannot be read: {error}") from error
        policy_state, commands = decide(tick.before or policy_state, tick, config)
        logged, today = (msgspec.json.decode(layout.encode(each)) for each in (tick.commands, commands))
        yield None if _close(logged, today) else Difference(entry.time, round(entry.time - start, 2), logged, today)
