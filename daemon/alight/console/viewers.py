"""Hands messages to each browser at its own pace. One that stalls misses pictures, and holds nothing up."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

import msgspec

from .sources import Message, Source

MOST_EVENTS = 100
GONE_SECONDS = 5.0
REQUEST_SECONDS = 2.5
EVENTS = "alert", "answer", "reset"  # each of these is sent; of any other topic, only the newest


class Viewer:
    def __init__(self) -> None:
        self._events = deque[Message](maxlen=MOST_EVENTS)
        self._newest = dict[str, tuple[float, Message]]()
        self._changed = asyncio.Event()
        self._shown = True
        self.heard = time.monotonic()

    def offer(self, key: str, born: float, message: Message) -> None:
        if message["topic"] in EVENTS:
            self._events.append(message)
        else:
            self._newest[key] = born, message
        if message["topic"] == "reset":
            self._newest.clear()
        self._changed.set()

    def ready(self) -> None:
        """The browser has drawn the last pictures. None are sent until it has, so none wait in a buffer."""
        self._shown = True
        self._changed.set()

    async def feed(self, send: Callable[[str], Awaitable[None]]) -> None:
        while await self._changed.wait():
            self._changed.clear()
            keys = [key for key in self._newest if self._shown or not key.startswith("preview")]
            self._shown &= not any(key.startswith("preview") for key in keys)
            newest = [message | {"age": time.monotonic() - born} for born, message in map(self._newest.pop, keys)]
            batch = [*self._events, *newest]
            self._events.clear()
            if batch:
                await send(msgspec.json.encode(batch).decode())


class Audience:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.viewers = set[Viewer]()
        self._newest = dict[str, tuple[float, Message]]()
        self._alerts = deque[Message](maxlen=MOST_EVENTS // 2)

    def deliver(self, message: Message, age: float) -> None:
        topic = message["topic"]
        born = time.monotonic() - age
        key = topic + (message["found"]["camera"] if topic == "preview" else "")
        if topic == "reset":
            self._newest.clear()
            self._alerts.clear()
        elif topic == "alert":
            self._alerts.append(message)
        else:
            self._newest[key] = born, message
        for viewer in self.viewers:
            viewer.offer(key, born, message)
        self.count()

    def join(self) -> Viewer:
        self.viewers.add(viewer := Viewer())
        for alert in self._alerts:
            viewer.offer("alert", 0, alert | {"past": True})
        for key, (born, message) in self._newest.items():
            viewer.offer(key, born, message)
        self.count()
        return viewer

    def fresh(self, clock: object) -> bool:
        """Whether a request that saw the status of this clock was made just now, and not held up on its way."""
        _, status = self._newest.get("status", (0, {}))
        return isinstance(clock, int | float) and abs(status.get("clock", clock) - clock) < REQUEST_SECONDS

    def count(self) -> None:
        """A page that is hidden or frozen stops saying that it watches."""
        self.source.want_video(any(time.monotonic() - each.heard < GONE_SECONDS for each in self.viewers))
