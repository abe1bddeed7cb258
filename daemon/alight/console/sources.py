"""Where the console's messages come from. Each source hands them over with their age in seconds."""

import asyncio
import math
import time
from collections.abc import Callable
from typing import Any, Protocol

import msgspec
import zmq.asyncio

from ..errors import UserError
from ..links import bus
from ..links.flightlog.reader import Log
from ..records import Answer

Message = dict[str, Any]
Deliver = Callable[[Message, float], None]
SHOWN = "status", "alert", "landing", "gimbal", "advice", "preview"
DRIFT = 1e-3  # between two boards' clocks


class Source(Protocol):
    def want_video(self, wanted: bool) -> None: ...
    async def run(self, deliver: Deliver) -> None: ...
    async def ask(self, request: Message) -> Answer: ...


class Live:
    def __init__(self, address: str, key: str | None) -> None:
        self._address, self._key, self._wanted = address, key, False
        self._socket = bus.subscriber(address, key)
        self._quickest, self._sequence = math.inf, -1

    def want_video(self, wanted: bool) -> None:
        if wanted != self._wanted:
            (self._socket.subscribe if wanted else self._socket.unsubscribe)("preview ")
        self._wanted = wanted

    def _age(self, preview: Message) -> float:
        """The two clocks need not agree: the quickest picture so far shows how long this one was held up."""
        offset = time.monotonic() - preview["clock"] * (1 + DRIFT)
        self._quickest = min(offset, self._quickest if preview["seq"] > self._sequence else math.inf)
        self._sequence = preview["seq"]
        return float(offset - self._quickest)

    async def run(self, deliver: Deliver) -> None:
        self._socket = socket = zmq.asyncio.Socket.from_socket(self._socket)  # type: ignore[assignment]
        for topic in SHOWN[:-1]:
            socket.subscribe(f"{topic} ")
        while True:
            message = msgspec.msgpack.decode((await socket.recv()).partition(b" ")[2])
            deliver(message, self._age(message) if message["topic"] == "preview" else 0.0)

    async def ask(self, request: Message) -> Answer:
        return await asyncio.to_thread(bus.ask, self._address, self._key, msgspec.convert(request, bus.Ask))


class Move(msgspec.Struct):
    seek: float | None = None
    paused: bool = False


class Replay:
    """It waits for the first viewer."""

    def __init__(self, log: Log, speed: float) -> None:
        times = [entry.time for entry in log if entry.topic == "status"]
        if not times:
            raise UserError(f"{log.path}: there is nothing in it to play")
        self._log, self._speed, self._start, self._length = log, speed, times[0], times[-1] - times[0] + 1
        self._at, self._paused, self._watched, self._moved = 0.0, False, False, False

    def want_video(self, wanted: bool) -> None:
        self._watched = wanted

    async def _wait(self, until: float, deliver: Deliver) -> None:
        while self._at < until and not self._moved:
            await asyncio.sleep(0.05)
            if self._watched and not self._paused:
                self._at = min(self._at + 0.05 * self._speed, self._length)
            state = {"at": self._at, "length": self._length, "paused": self._paused, "start": self._start}
            deliver({"topic": "replay", "name": self._log.path.name} | state, 0.0)

    async def run(self, deliver: Deliver) -> None:
        while True:
            self._moved = False
            deliver({"topic": "reset"}, 0.0)
            for entry in (each for each in self._log if each.topic in SHOWN):
                await self._wait(entry.time - self._start, deliver)
                if self._moved:
                    break
                deliver(entry.value, 0.0)
            await self._wait(math.inf, deliver)

    async def ask(self, request: Message) -> Answer:
        if request["request"] != "play":
            return Answer("refused", "this is a recording")
        move = msgspec.convert(request, Move)
        self._paused = move.paused
        if move.seek is not None:
            self._at, self._moved = min(max(move.seek, 0), self._length), True
        return Answer("done", "")
