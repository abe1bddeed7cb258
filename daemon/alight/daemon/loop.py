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
from ..links.bus import Ask
from ..links.mavlink.autopilot import Autopilot
from ..links.mavlink.wire import Port
from ..links.shm import Slot
from ..messages import Message, Rate, Status
from ..records import Answer
from .child import Child
from .flight import TICK, FlightSide
from .outputs import Outputs

log = logging.getLogger(__name__)
STATUS_SECONDS, SOONEST_STATUS = 1.0, 0.05
RATE_SECONDS = 2.0


def _rate(frames: deque[tuple[float, float]], now: float) -> Rate:
    recent = [(at, latency) for at, latency in frames if now - at < RATE_SECONDS]
    if not recent:
        return Rate(0.0, None)
    span, latency = recent[-1][0] - recent[0][0], statistics.median(latency for _, latency in recent)
    return Rate(round((len(recent) - 1) / span, 1) if span else 0.0, round(latency, 4))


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
            self._children, inset = dict[str, Child](), Slot.create() if video else None
            for each in config.each_camera():
                self._children[each.camera.role] = child = Child(vision_module, each, video, inset, time.monotonic())
                stack.callback(child.stop)
            self._stack = stack.pop_all()
        self._frames = {role: deque[tuple[float, float]](maxlen=256) for role in self._children}  # arrival, latency
        self._status_at = self._status_due = -math.inf
        self._stopping = False

    def stop(self, *_: object) -> None:
        self._stopping = True

    def run(self) -> int:
        """Until stopped, or every camera was a recording and has ended. Returns the exit status."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.stop)
        bus, poller = self._outputs.bus, zmq.Poller()
        for source in (*(child.bell for child in self._children.values()), bus.publisher, bus.requests):
            poller.register(source, zmq.POLLIN)
        due, status = time.monotonic(), None
        with self._stack:
            while not self._stopping:
                events = dict(poller.poll(max(math.ceil((due - time.monotonic()) * 1000), 0)))
                now = time.monotonic()
                for child in self._children.values():
                    if child.bell in events:
                        self._see(child, now)
                if status is not None:  # only now, so that a recording's last frame is published
                    return status
                if bus.publisher in events and bus.newcomer():
                    self._status_due = min(self._status_due, self._status_at + SOONEST_STATUS)
                if bus.requests in events and (asked := bus.receive()):
                    self._request(asked[1], partial(bus.answer, asked[0]))
                if now >= due:
                    due = max(due + TICK, now)
                    self._tick(now)
                    ends = [self._supervise(child, now) for child in self._children.values()]
                    status = next(filter(None, ends), None if None in ends else 0)
                if now >= self._status_due:
                    self._send_status(now)
            systemd.notify("STOPPING=1")
        return 0

    def _publish(self, message: Message) -> None:
        self._outputs.publish(message)
        if self._listener:
            self._listener(message)

    def _supervise(self, child: Child, now: float) -> int | None:
        if child.camera.role == "ground":
            return child.supervise(now)
        if self.flight.landing:
            child.rest(now)
            return None
        status, aircraft, ground = child.supervise(now), self.flight.aircraft, self._children.get("ground")
        needed = ground and ground.camera.kind != "recording" and self.flight.autopilot
        # While the aircraft may be flying, another camera's failure is no reason to give up landing it.
        return None if needed and (aircraft is None or aircraft.flying) else status

    def _request(self, asked: Ask, reply: Callable[[Answer], None]) -> None:
        if asked.request == "follow":
            self.flight.following.ask(asked, reply)
        else:
            self.flight.request(asked.request, reply)

    def _see(self, child: Child, now: float) -> None:
        if not child.ready:
            log.info("watching %s, publishing on %s", child.camera.name, self._outputs.bus.address)
            if all(other.ready for other in self._children.values() if other is not child):
                systemd.notify("READY=1")
        for sight in child.sights(now):
            sight.detections.time = time.time() - (now - sight.outlook.time)
            self._frames[child.camera.role].append((now, now - sight.outlook.time))
            self.flight.see(sight, now)

    def _tick(self, now: float) -> None:
        self.flight.tick(now)
        if autopilot := self.flight.autopilot:
            for role, child in self._children.items():
                child.briefings.write(msgspec.msgpack.encode(self.flight.briefing(now, role)))
                if child.camera.kind == "sim" and (truth := autopilot.simulator_state(now)):
                    child.simulator.write(msgspec.msgpack.encode(truth))

    def _send_status(self, now: float) -> None:
        self._status_at, self._status_due = now, now + STATUS_SECONDS
        rates = {role: _rate(frames, now) for role, frames in self._frames.items()}
        flight, problems = self.flight, self.flight.problems(now)
        firmware = flight.autopilot.firmware if flight.autopilot and flight.aircraft else None
        status = Status(
            health="degraded" if problems else "ok" if all(self._frames.values()) else "starting",
            problems=problems,
            fps=rates[self._config.camera.role].fps,
            latency=rates[self._config.camera.role].latency,
            temperature=systemd.temperature(),
            alerts=flight.alerts,
            landing=flight.state.descent.phase,
            control=flight.grounded(now) is None,
            autopilot=firmware.name if firmware else None,
            position=flight.position,
            request=self._outputs.bus.request_address,
            cameras=rates,
        )
        self._publish(status)
        systemd.notify("WATCHDOG=1")
