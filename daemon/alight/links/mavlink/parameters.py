"""Reads the autopilot's parameters by name, a few at a time."""

import math
import struct
from collections.abc import Iterable, Mapping

from .wire import Message, mavlink

Parameters = Mapping[str, float]
BATCH = 5  # ArduPilot drops requests once 20 are waiting, from all its links together
BATCH_SECONDS = 0.1
RETRY_SECONDS = 0.8
TRIES = 3  # after which silence is taken to mean that there is no such parameter


def request(system: int, name: str) -> Message:
    return mavlink.MAVLink_param_request_read_message(system, 1, name.encode(), -1)


def _value(message: Message, bytewise: bool) -> float:
    if bytewise and message.param_type != mavlink.MAV_PARAM_TYPE_REAL32:
        return float(struct.unpack("<i", struct.pack("<f", message.param_value))[0])
    return float(message.param_value)


class ParameterReader:
    def __init__(self, system: int, bytewise: bool) -> None:
        """`bytewise` is for PX4, which puts an integer's bytes into the float field."""
        self._system = system
        self._bytewise = bytewise
        self.values: dict[str, float] = {}
        self._wanted: dict[str, int] = {}  # with the requests for each since its last answer
        self._due: dict[str, float] = {}
        self._next_batch = -math.inf

    def want(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._wanted:
                self._wanted[name] = 0
                self._due[name] = -math.inf

    def refresh(self) -> None:
        self._due = dict.fromkeys(self._wanted, -math.inf)

    def requests(self, now: float) -> list[Message]:
        if not self._due or now < self._next_batch:
            return []
        self._next_batch = now + BATCH_SECONDS
        names = [name for name, due in self._due.items() if now >= due][:BATCH]
        for name in names:
            self._wanted[name] += 1
            self._due[name] = now + RETRY_SECONDS
            if self._wanted[name] > TRIES:
                del self._due[name]
        return [request(self._system, name) for name in names]

    def take(self, message: Message) -> bool:
        """Returns whether a value changed. The autopilot also announces what a ground station sets."""
        name = message.param_id
        if name not in self._wanted or not math.isfinite(value := _value(message, self._bytewise)):
            return False
        changed = self.values.get(name) != value
        self.values[name] = value
        self._wanted[name] = 0
        self._due.pop(name, None)
        return changed

    @property
    def settled(self) -> bool:
        """Whether each parameter has been read or given up on."""
        return all(name in self.values or tries > TRIES for name, tries in self._wanted.items())
