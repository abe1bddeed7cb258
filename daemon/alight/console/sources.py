"""Where the console's messages come from. Each source hands them over with their age in seconds."""

import asyncio
import math
import time
from collections.abc import Callable, Sequence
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
MOST_LAG = 1.0  # seconds


class Source(Protocol):
    def want_video(self, wanted: bool) -> None: ...
    async def run(self, deliver: Deliver) -> None: ...
    async def ask(self, request: Message) -> Answer: ...


class Lateness:
    """Two boards' clocks need not agree: the quickest message so far shows how long this one was held up."""

    def __init__(self) -> None:
        self._quickest = math.inf
        self._sequence = -1

    def __call__(self, message: Message) -> float:
        offset = time.monotonic() - message["clock"] * (1 + DRIFT)
        self._quickest = min(offset, self._quickest if message["seq"] > self._sequence else math.inf)
        self._sequence = message["seq"]
        return float(offset - self._quickest)


class Live:
    """Pictures have a connection of their own, so that on a slow link nothing waits behind them."""

    def __init__(self, address: str, key: str | None) -> None:
        self._address = address
        self._key = key
        self._wanted = asyncio.Event()
        self._lateness = {"status": Lateness(), "preview": Lateness()}
        bus.subscriber(address, key).close()  # a bad address is the user's to hear of now

    def want_video(self, wanted: bool) -> None:
        self._wanted.set() if wanted else self._wanted.clear()

    async def _listen(self, topics: Sequence[str], deliver: Deliver, goes_on: Callable[[float], bool]) -> None:
        with zmq.asyncio.Socket.from_socket(bus.subscriber(self._address, self._key)) as socket:
            for topic in topics:
                socket.subscribe(f"{topic} ")
            age = 0.0
            while goes_on(age):
                if await socket.poll(500):
                    message = msgspec.msgpack.decode((await socket.recv()).partition(b" ")[2])
                    age = self._lateness[message["topic"]](message) if "clock" in message else 0.0
                    deliver(message, age)

    async def _pictures(self, deliver: Deliver) -> None:
        while await self._wanted.wait():  # a new connection leaves the backlog behind
            await self._listen(["preview"], deliver, lambda age: self._wanted.is_set() and age < MOST_LAG)

    async def run(self, deliver: Deliver) -> None:
        await asyncio.gather(self._listen(SHOWN[:-1], deliver, lambda _: True), self._pictures(deliver))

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
        self._log = log
        self._speed = speed
        self._start = times[0]
        self._length = times[-1] - times[0] + 1
        self._at = 0.0
        self._paused = False
        self._watched = False
        self._moved = False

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
            self._at = min(max(move.seek, 0), self._length)
            self._moved = True
        return Answer("done", "")
