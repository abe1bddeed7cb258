"""Sends each message to ZeroMQ, shared memory and the flight log."""

import contextlib
import logging

import msgspec

from ..config import Config
from ..errors import UserError
from ..links import shm
from ..links.bus import Bus
from ..links.flightlog.writer import FlightLog
from ..messages import SHARED, Message, Preview, Stamper

log = logging.getLogger(__name__)


class Outputs:
    def __init__(self, config: Config, stack: contextlib.ExitStack) -> None:
        self.bus = stack.enter_context(contextlib.closing(Bus(config.zmq)))
        topics = SHARED if config.shm.enabled else ()
        self._writers = {
            t: stack.enter_context(contextlib.closing(shm.Writer(shm.default_name(config), t))) for t in topics
        }
        self.log = stack.enter_context(contextlib.closing(FlightLog(config))) if config.log.enabled else None
        self._stamper = Stamper()
        self._encoder = msgspec.msgpack.Encoder()
        self._failing = set[str]()

    def publish(self, message: Message) -> None:
        topic = message.topic
        payload = self._encoder.encode(self._stamper.stamp(message))
        self.bus.publish(topic, payload)
        self._share(topic, payload)
        if not isinstance(message, Preview):
            self.record(topic, message)

    def record(self, topic: str, value: object) -> None:
        if self.log:
            self.log.add(topic, value)

    def _share(self, topic: str, payload: bytes | None) -> None:
        if writer := self._writers.get(topic):
            try:
                writer.write(payload) if payload else writer.restore()
                self._failing -= {topic} if payload else set()
            except (UserError, ValueError, OSError) as error:  # never a reason to stop flying
                if topic not in self._failing:
                    log.error("%s does not reach shared memory: %s", topic, error)
                self._failing.add(topic)

    def problems(self) -> list[str]:
        """Call once a second. It also makes again the segments of quiet topics, if they were deleted."""
        for topic in self._writers:
            self._share(topic, None)
        found = ["shared memory cannot be written"] if self._failing else []
        return found + ([f"flight log: {self.log.problem}"] if self.log and self.log.problem else [])
