"""The live daemon: the flight side's loop, and the links around it."""

import contextlib
import gc
import logging
import math
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

import zmq
from msgspec.structs import replace

from ..config import Config
from ..landing.chart import chart
from ..links import systemd
from ..links.bus import Ask
from ..links.mavlink.autopilot import Autopilot
from ..links.mavlink.wire import Port
from ..messages import Alert, Message
from ..records import NEVER, Answer
from .child import Child
from .flight_side import TICK, FlightSide
from .health import Health
from .outputs import Outputs

log = logging.getLogger(__name__)
STATUS_SECONDS = 1.0
SOONEST_STATUS = 0.05
CHART_SECONDS = 0.2  # the most between a picture and the map that goes with it
WATCHDOG_TICKS = 25
PICTURES_AFTER_ALERT = 3.0  # seconds


class Daemon:
    def __init__(self, config: Config, vision_module: str, listener: Callable[[Message], None] | None = None) -> None:
        self._config = config
        self._listener = listener
        with contextlib.ExitStack() as stack:
            port = stack.enter_context(contextlib.closing(Port(config.mavlink))) if config.mavlink.url else None
            autopilot = Autopilot(port, config) if port else None
            self.flight = FlightSide(config, autopilot, self._publish, time.monotonic(), self._record)
            self._outputs = Outputs(config, stack)
            self._health = Health(config, self.flight)
            self._children = dict[str, Child]()
            self._stopping = threading.Event()
            for each in config.each_camera():
                self._children[each.camera.role] = child = Child(vision_module, each, time.monotonic())
                stack.callback(child.stop)
            self._stack = stack.pop_all()
        self._status_at = self._status_due = self._summary_due = self._pictures_until = NEVER
        self.address = self._outputs.bus.address
        self._ticks = 0

    def stop(self, *_: object) -> None:
        self._stopping.set()

    def run(self) -> int:
        """Until stopped, or every camera was a recording and has ended. Returns the exit status."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self.stop)
        threading.Thread(target=self._health.sensors.keep_reading, args=(self._stopping,), daemon=True).start()
        sys.setswitchinterval(0.001)  # the longest that another thread keeps a tick waiting
        gc.freeze()  # a full collection would otherwise go through all of pymavlink
        with systemd.logging_aside(), self._stack:
            status = self._loop()
            systemd.notify("STOPPING=1")
        return status

    def _loop(self) -> int:
        bus = self._outputs.bus
        poller = zmq.Poller()
        for source in (*(child.bell for child in self._children.values()), bus.publisher, bus.requests):
            poller.register(source, zmq.POLLIN)
        due = time.monotonic()
        status = None
        while not self._stopping.is_set():
            events = dict(poller.poll(max(math.ceil((due - time.monotonic()) * 1000), 0)))
            for child in self._children.values():
                if child.bell in events:
                    self._see(child, time.monotonic())
            if status is not None:  # only now, so that a recording's last frame is published
                return status
            if bus.publisher in events and bus.newcomer():
                self._status_due = min(self._status_due, self._status_at + SOONEST_STATUS)
            if bus.requests in events and (asked := bus.receive()):
                self._request(asked[1], partial(bus.answer, asked[0]))
            if (now := time.monotonic()) >= due:
                self._health.tick(now - due)
                due = max(due + TICK, now)
                self._tick(now)
                ends = [self._supervise(child, now) for child in self._children.values()]
                status = next(filter(None, ends), None if None in ends else 0)
            if now >= self._status_due:
                self._send_status(now)
        return 0

    def _publish(self, message: Message) -> None:
        self._outputs.publish(message)
        if isinstance(message, Alert):
            if message.state == "cleared":
                self._health.cleared(message, time.monotonic())
            else:
                self._pictures_until = time.monotonic() + PICTURES_AFTER_ALERT
        if self._listener:
            self._listener(message)

    def _record(self, topic: str, value: object) -> None:
        self._outputs.record(topic, value)

    def _supervise(self, child: Child, now: float) -> int | None:
        if self.flight.resting(child.camera.role):
            child.rest(now)
            return None
        status = child.supervise(now)
        aircraft = self.flight.aircraft
        ground = self._children.get("ground")
        needed = ground and ground is not child and ground.camera.live and self.flight.autopilot
        # While the aircraft may be flying, another camera's failure is no reason to give up landing it.
        return None if needed and (aircraft is None or aircraft.flying) else status

    def _request(self, asked: Ask, reply: Callable[[Answer], None]) -> None:
        if asked.request == "follow":
            self.flight.following.ask(asked, reply)
        else:
            self.flight.request(asked.request, reply)

    def _see(self, child: Child, now: float) -> None:
        if not child.ready:
            log.info("watching %s, publishing on %s", child.camera.name, self.address)
            if child is self._children.get("ground", child):  # no other camera may get the landing killed for lateness
                systemd.notify("READY=1")
        for vision_result in child.vision_results(now):
            vision_result.detections.time = time.time() - (now - vision_result.time)
            self._health.frame(child.camera.role, vision_result.time, now)
            self.flight.see(vision_result, now)
        pictures = child.pictures()
        for preview in (*pictures.live, *pictures.kept):
            preview.time = preview.found.time = time.time() - (now - preview.clock)
            if preview.risk and abs(preview.clock - self.flight.mapper.notes.last.time) < CHART_SECONDS:
                preview.chart = chart(self.flight.mapper, self._config.landing)
        for preview in pictures.live:
            self._outputs.publish(preview)
        for preview in pictures.kept:
            self._record("preview", preview)

    def _tick(self, now: float) -> None:
        flight = self.flight
        self._ticks += 1
        flight.tick(now)
        watched = self._outputs.bus.watched and "previews" not in self._health.shed
        recording = bool(self._outputs.log) and (flight.landing.under_way or now < self._pictures_until)
        for role, child in self._children.items():
            truth = flight.autopilot.simulator_state(now) if flight.autopilot and child.camera.kind == "sim" else None
            child.brief(replace(flight.vision_request(now, role), watched=watched, recording=recording), truth)
        if self._ticks % WATCHDOG_TICKS == 0:
            systemd.notify("WATCHDOG=1")

    def _send_status(self, now: float) -> None:
        self._status_at = now
        self._status_due = now + STATUS_SECONDS
        problems = self._health.assess(now) + [
            text for child in self._children.values() if (text := child.problem(now))
        ]
        self.flight.hear_of_board(problems + self._outputs.problems(), "sky camera" in self._health.shed)
        status = self._health.status(self._outputs.bus.request_address, now)
        self._publish(status)
        if now >= self._summary_due:  # never sooner, however many subscribe
            self._summary_due = now + STATUS_SECONDS
            self._publish(self._health.summary(status, now))
