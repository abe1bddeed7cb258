"""The vision side's process, from both ends. It may hang or crash without delaying the flight side."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

import msgspec

from ..config import Config
from ..links.shm import Slot
from ..messages import Preview
from ..records import NEVER, Record, Truth, VisionRequest, VisionResult

log = logging.getLogger(__name__)
START_SECONDS = 60.0
RESTART_SECONDS = 0.5
LONGEST_PAUSE = 1.5
PROBLEM_SECONDS = 5.0
# Silence for this many times a frame's latency is a hang, within these seconds.
HUNG_FRAMES = 5
HUNG_SECONDS = (1.5, 8.0)
# A carried sight has a slot apart, since one follows a key frame's too soon for that to have been read.
SLOTS = "briefings", "simulator", "carried", "sights", "pictures"


class Orders(Record, frozen=True):
    """What the child is started with. The numbers are file descriptors that it inherits."""

    config: Config
    slots: dict[str, int]
    bell: int


class Pictures(Record, frozen=True):
    live: list[Preview] = []  # for those who watch
    kept: list[Preview] = []  # for the flight log


class Child:
    """The flight side's end. `module` is the program to run."""

    def __init__(self, module: str, config: Config, now: float) -> None:
        self._module = module
        self.camera = config.camera
        self._slots = {name: Slot.create() for name in SLOTS}
        self.bell, ring = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._orders = Orders(config, {name: slot.fd for name, slot in self._slots.items()}, ring)
        self._sequences = dict.fromkeys(SLOTS, 0)
        self._failed = NEVER
        self._pause = RESTART_SECONDS
        self.ready = self._rested = False
        self._start(now)

    def _start(self, now: float) -> None:
        # Its own process group, so that Ctrl-C reaches the parent alone, and a kill takes its camera program too.
        self._process = subprocess.Popen(
            [sys.executable, "-m", self._module],
            stdin=subprocess.PIPE,
            pass_fds=(*self._orders.slots.values(), self._orders.bell),
            start_new_session=True,
            bufsize=0,
        )
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(msgspec.json.encode(self._orders) + b"\n")
        self._started = now
        self._due = now + START_SECONDS
        self._rested = False
        self._patience = HUNG_SECONDS[1]

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _fresh(self, name: str) -> bytes | None:
        slot = self._slots[name]
        if slot.sequence == self._sequences[name] or (value := slot.read()) is None:
            return None
        self._sequences[name] = value.sequence
        return value.payload

    def vision_results(self, now: float) -> list[VisionResult]:
        """Call when the bell rings."""
        os.read(self.bell, 4096)
        # In this order, a carried sight never comes before its key frame's.
        fresh = [
            msgspec.msgpack.decode(p, type=VisionResult) for name in ("carried", "sights") if (p := self._fresh(name))
        ]
        for vision_result in (each for each in fresh if not each.detections.carried):
            patience = max(HUNG_FRAMES * (now - vision_result.time), HUNG_SECONDS[0], 0.7 * self._patience)
            self._patience = min(patience, HUNG_SECONDS[1])
            self._pause = RESTART_SECONDS
        self.ready = True
        self._due = now + self._patience
        return sorted(fresh, key=lambda vision_result: vision_result.time)

    def pictures(self) -> Pictures:
        payload = self._fresh("pictures")
        return msgspec.msgpack.decode(payload, type=Pictures) if payload else Pictures()

    def brief(self, vision_request: VisionRequest, truth: Truth | None) -> None:
        self._slots["briefings"].write(msgspec.msgpack.encode(vision_request))
        if truth:
            self._slots["simulator"].write(msgspec.msgpack.encode(truth))

    def rest(self, now: float) -> None:
        """Free the board, its memory and the camera's bus. `supervise` starts it again."""
        if not self._rested:
            self._kill()
        self._due = now
        self._rested = True

    def supervise(self, now: float) -> int | None:
        """Restart it if it is dead or stuck. Returns an exit status once there is no point."""
        status = self._process.poll()
        recording = not self.camera.live
        if status is None:
            if now > self._due and not recording:
                self._kill()
        elif (recording and not (self._rested and status < 0)) or (not self.ready and status > 0):
            return status if status >= 0 else 1
        elif now - self._started > self._pause:
            if not self._rested:
                how = "hung" if now > self._due else f"ended with status {status}"
                log.warning("the %s camera's vision process %s; restarting", self.camera.role, how)
                self._failed = now
                self._pause = min(2 * self._pause, LONGEST_PAUSE)
            self.stop()
            try:
                self._start(now)
            except OSError as error:  # out of memory, which is likely what ended it
                log.warning("cannot start a vision process: %s", error.strerror)
                self._started = now
        return None

    def problem(self, now: float) -> str | None:
        return f"{self.camera.role} vision restarted" if now - self._failed < PROBLEM_SECONDS else None

    def stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._kill()


class Parent:
    """The vision side's end."""

    def __init__(self) -> None:
        orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=Orders)
        self.config = orders.config
        self._bell = orders.bell
        self._slots = {name: Slot(fd) for name, fd in orders.slots.items()}
        self.simulator = self._slots["simulator"]

    def when_gone(self, action: Callable[[], None]) -> None:
        """The parent closes our input to stop us, and so does its death."""

        def watch() -> None:
            os.read(0, 1)
            action()

        threading.Thread(target=watch, daemon=True).start()

    def vision_request(self) -> VisionRequest:
        value = self._slots["briefings"].read()
        return msgspec.msgpack.decode(value.payload, type=VisionRequest) if value else VisionRequest()

    def ring(self, news: VisionResult | Pictures | None = None) -> None:
        """Hand something over, or with nothing just say that the model is loaded and the loop turns."""
        if isinstance(news, Pictures):
            self._slots["pictures"].write(msgspec.msgpack.encode(news))
        elif news:
            name = "carried" if news.detections.carried else "sights"
            self._slots[name].write(msgspec.msgpack.encode(news))
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            os.write(self._bell, b"!")
