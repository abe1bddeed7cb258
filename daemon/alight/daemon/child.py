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
    carried: int  # apart, since one follows a key frame's sight too soon for that to have been read
    bell: int
    simulator: int  # the simulator's own state, for the `sim` camera alone
    video: str | None
    inset: int | None  # where the sky camera leaves its picture, for that video


class Child:
    """The flight side's end. `module` is the program to run."""

    def __init__(self, module: str, config: Config, video: str | None, inset: Slot | None, now: float) -> None:
        self._module, self.camera = module, config.camera
        self.briefings, self._sights, self._carried, self.simulator = (Slot.create() for _ in range(4))
        self.bell, ring = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        slots = self.briefings.fd, self._sights.fd, self._carried.fd
        self._orders = Orders(config, *slots, ring, self.simulator.fd, video, inset.fd if inset else None)
        self._decoder, self._sequences = msgspec.msgpack.Decoder(Sight), dict[int, int]()
        self.ready = self._rested = False
        self._start(now)

    def _start(self, now: float) -> None:
        orders = self._orders
        shared = (
            orders.briefings,
            orders.sights,
            orders.carried,
            orders.bell,
            orders.simulator,
            *filter(None, [orders.inset]),
        )
        # Its own process group, so that Ctrl-C reaches the parent alone, which then stops it in good order.
        self._process = subprocess.Popen(
            [sys.executable, "-m", self._module], stdin=subprocess.PIPE, pass_fds=shared, preexec_fn=os.setpgrp
        )
        assert self._process.stdin
        self._process.stdin.write(msgspec.json.encode(orders) + b"\n")
        self._process.stdin.flush()
        self._started, self._due, self._rested = now, now + START_SECONDS, False

    def sights(self, now: float) -> list[Sight]:
        """Call when the bell rings."""
        os.read(self.bell, 4096)
        self.ready, self._due, fresh = True, now + HUNG_SECONDS, []
        for slot in self._carried, self._sights:  # in this order, a carried sight never comes before its key frame's
            if (value := slot.read()) and value.sequence != self._sequences.get(slot.fd, 0):
                self._sequences[slot.fd] = value.sequence
                fresh.append(self._decoder.decode(value.payload))
        return sorted(fresh, key=lambda sight: sight.outlook.time)

    def rest(self, now: float) -> None:
        """Free the board, its memory and the camera's bus. `supervise` starts it again."""
        self._process.kill()
        self._due, self._rested = now, True

    def supervise(self, now: float) -> int | None:
        """Restart it if it is dead or stuck. Returns an exit status once there is no point."""
        status, recording = self._process.poll(), self.camera.kind == "recording"
        if status is None:
            if now > self._due and not recording:
                self._process.kill()
        elif (recording and not (self._rested and status < 0)) or (not self.ready and status > 0):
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
        self._carried = Slot(self.orders.carried)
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
        """Hand over a sight, or with none just say that the model is loaded."""
        if sight:
            (self._carried if sight.detections.carried else self._sights).write(msgspec.msgpack.encode(sight))
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            os.write(self.orders.bell, b"!")
