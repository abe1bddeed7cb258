"""Sends each message to ZeroMQ and shared memory."""

import contextlib
import logging

import msgspec

from ..config import Config
from ..errors import UserError
from ..links import shm
from ..links.bus import Bus
from ..messages import TOPICS, Message, Stamper

log = logging.getLogger(__name__)


class Outputs:
    def __init__(self, config: Config, stack: contextlib.ExitStack) -> None:
        self.bus = stack.enter_context(contextlib.closing(Bus(config.zmq)))
        topics = TOPICS if config.shm.enabled else ()
        self._writers = {
            t: stack.enter_context(contextlib.closing(shm.Writer(shm.default_name(config), t))) for t in topics
        }
        self._stamper, self._encoder = Stamper(), msgspec.msgpack.Encoder()

    def publish(self, message: Message) -> None:
        topic, payload = message.topic, self._encoder.encode(self._stamper.stamp(message))
        self.bus.publish(topic, payload)
        if writer := self._writers.get(topic):
            try:
                writer.write(payload)
            except (UserError, ValueError) as error:  # never a reason to stop flying
                log.error("%s no longer goes to shared memory: %s", topic, error)
                self._writers.pop(topic)
