"""The live daemon: the flight side's loop, and the links around it."""

import contextlib
import logging
import math
import signal
import statistics
import time
from collections import deque
from collections.abc import Callable
from functools import partial

import msgspec
import zmq

from ..config import Config
from ..links import systemd
from ..links.mavlink.autopilot import Autopilot
from ..links.mavlink.wire import Port
from ..messages import Message, Status
from .child import Child
from .flight import TICK, FlightSide
from .outputs import Outputs

log = logging.getLogger(__name__)
STATUS_SECONDS, SOONEST_STATUS = 1.0, 0.05
RATE_SECONDS = 2.0


class Daemon:
    def __init__(
        self,
        config: Config,
        vision_module: str,
        listener: Callable[[Message], None] | None = None,
        video: str | None = None,
    ) -> None:
        self._config, self._listener = config, listener
        with contextlib.ExitStack() as stack:
            port = stack.enter_context(contextlib.closing(Port(config.mavlink))) if config.mavlink.url else None
            self.flight = FlightSide(config, Autopilot(port, config) if port else None, self._publish, time.monotonic())
            self._outputs = Outputs(config, stack)
            self._child = Child(vision_module, config, video, time.monotonic())
            stack.callback(self._child.stop)
            self._stack = stack.pop_all()
        self._frames: deque[tuple[float, float]] = deque(maxlen=256)  # arrival, latency
        self._status_at = self._status_due = -math.inf
        self._stopping = False

    def stop(self, *_: object) -> None:
        self._stopping = True

    def run(self) -> int:
        """Until stopped or the recording ends. Returns the exit status."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.stop)
        bus, poller = self._outputs.bus, zmq.Poller()
        for source in (self._child.bell, bus.publisher, bus.requests):
            poller.register(source, zmq.POLLIN)
        due, status = time.monotonic(), None
        with self._stack:
            while not self._stopping:
                events = dict(poller.poll(max(math.ceil((due - time.monotonic()) * 1000), 0)))
                now = time.monotonic()
                if self._child.bell in events:
                    self._see(now)
                if status is not None:  # only now, so that a recording's last frame is published
                    return status
                if bus.publisher in events and bus.newcomer():
                    self._status_due = min(self._status_due, self._status_at + SOONEST_STATUS)
                if bus.requests in events and (asked := bus.receive()):
                    self.flight.request(asked[1], partial(bus.answer, asked[0]))
                if now >= due:
                    due = max(due + TICK, now)
                    self._tick(now)
                    status = self._child.supervise(now)
                if now >= self._status_due:
                    self._send_status(now)
            systemd.notify("STOPPING=1")
        return 0

    def _publish(self, message: Message) -> None:
        self._outputs.publish(message)
        if self._listener:
            self._listener(message)

    def _see(self, now: float) -> None:
        if not self._child.ready:
            systemd.notify("READY=1")
            log.info("watching %s, publishing on %s", self._config.camera.name, self._outputs.bus.address)
        if sight := self._child.sight(now):
            sight.detections.time = time.time() - (now - sight.outlook.time)
            self._frames.append((now, now - sight.outlook.time))
            self.flight.see(sight, now)

    def _tick(self, now: float) -> None:
        self.flight.tick(now)
        if autopilot := self.flight.autopilot:
            self._child.briefings.write(msgspec.msgpack.encode(self.flight.briefing(now)))
            if self._config.camera.kind == "sim" and (truth := autopilot.simulator_state(now)):
                self._child.simulator.write(msgspec.msgpack.encode(truth))

    def _send_status(self, now: float) -> None:
        self._status_at, self._status_due = now, now + STATUS_SECONDS
        recent = [(at, latency) for at, latency in self._frames if now - at < RATE_SECONDS]
        span = recent[-1][0] - recent[0][0] if recent else 0
        flight, problems = self.flight, self.flight.problems(now)
        firmware = flight.autopilot.firmware if flight.autopilot and flight.aircraft else None
        status = Status(
            health="degraded" if problems else "ok" if self._frames else "starting",
            problems=problems,
            fps=round((len(recent) - 1) / span, 1) if span else 0.0,
            latency=round(statistics.median(latency for _, latency in recent), 4) if recent else None,
            temperature=systemd.temperature(),
            alerts=list(flight.alerting.active.values()),
            landing=flight.state.descent.phase,
            control=flight.grounded(now) is None,
            autopilot=firmware.name if firmware else None,
            position=flight.position,
            request=self._outputs.bus.request_address,
        )
        self._publish(status)
        systemd.notify("WATCHDOG=1")
