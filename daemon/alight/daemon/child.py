"""The vision side's process, from both ends. It may hang or crash without delaying the flight side."""

import contextlib
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable

import msgspec

from ..config import Config
from ..links.shm import Slot
from ..records import Briefing, Record, Sight

log = logging.getLogger(__name__)
START_SECONDS, HUNG_SECONDS, RESTART_SECONDS = 60.0, 8.0, 0.5


class Orders(Record, frozen=True):
    """What the child is started with. The numbers are file descriptors that it inherits."""

    config: Config
    briefings: int
    sights: int
    bell: int
    simulator: int  # the simulator's own state, for the `sim` camera alone
    video: str | None
    inset: int | None  # where the sky camera leaves its picture, for that video


class Child:
    """The flight side's end. `module` is the program to run."""

    def __init__(self, module: str, config: Config, video: str | None, inset: Slot | None, now: float) -> None:
        self._module, self.camera = module, config.camera
        self.briefings, self._sights, self.simulator = Slot.create(), Slot.create(), Slot.create()
        self.bell, ring = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._orders = Orders(
            config, self.briefings.fd, self._sights.fd, ring, self.simulator.fd, video, inset.fd if inset else None
        )
        self._decoder, self._sequence = msgspec.msgpack.Decoder(Sight), 0
        self.ready = False
        self._start(now)

    def _start(self, now: float) -> None:
        orders = self._orders
        shared = orders.briefings, orders.sights, orders.bell, orders.simulator, *filter(None, [orders.inset])
        # Its own process group, so that Ctrl-C reaches the parent alone, which then stops it in good order.
        self._process = subprocess.Popen(
            [sys.executable, "-m", self._module], stdin=subprocess.PIPE, pass_fds=shared, preexec_fn=os.setpgrp
        )
        assert self._process.stdin
        self._process.stdin.write(msgspec.json.encode(orders) + b"\n")
        self._process.stdin.flush()
        self._started, self._due = now, now + START_SECONDS

    def sight(self, now: float) -> Sight | None:
        """Call when the bell rings."""
        os.read(self.bell, 4096)
        self.ready, self._due = True, now + HUNG_SECONDS
        value = self._sights.read()
        if value is None or value.sequence == self._sequence:
            return None
        self._sequence = value.sequence
        return self._decoder.decode(value.payload)

    def supervise(self, now: float) -> int | None:
        """Restart it if it is dead or stuck. Returns an exit status once there is no point."""
        status, recording = self._process.poll(), self.camera.kind == "recording"
        if status is None:
            if now > self._due and not recording:
                self._process.kill()
        elif recording or (not self.ready and status > 0):
            return status if status >= 0 else 1
        elif now - self._started > RESTART_SECONDS:
            log.log(
                logging.DEBUG if now > self._due else logging.WARNING,
                "the vision process ended (%d); restarting",
                status,
            )
            self.stop()
            self._start(now)
        return None

    def stop(self) -> None:
        try:
            self._process.communicate(timeout=4)
        except subprocess.TimeoutExpired:
            self._process.kill()


class Parent:
    """The vision side's end."""

    def __init__(self) -> None:
        self.orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=Orders)
        self._briefings, self._sights = Slot(self.orders.briefings), Slot(self.orders.sights)
        self._decoder = msgspec.msgpack.Decoder(Briefing)

    def when_gone(self, action: Callable[[], None]) -> None:
        """The parent closes our input to stop us, and so does its death."""

        def watch() -> None:
            os.read(0, 1)
            action()

        threading.Thread(target=watch, daemon=True).start()

    def briefing(self) -> Briefing:
        value = self._briefings.read()
        return self._decoder.decode(value.payload) if value else Briefing()

    def ring(self, sight: Sight | None = None) -> None:
        """Hand over a sight, or with none just say that all is well."""
        if sight:
            self._sights.write(msgspec.msgpack.encode(sight))
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            os.write(self.orders.bell, b"!")
