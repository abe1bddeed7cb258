"""The stand-in autopilot on a pseudo-terminal, with a name under /dev that can vanish as a USB port's does."""

import contextlib
import os
import threading
import time
import tty
from pathlib import Path

from alight.links.mavlink.wire import Message, mavlink
from alight.sim.body import Body
from alight.sim.copter import Copter

STEP = 0.02


class SerialCopter:
    def __init__(self) -> None:
        self.path, self.lock = Path(f"/dev/shm/alight-bench-{os.getpid()}-{id(self)}"), threading.RLock()
        self._codec, self._ends, self._stop = mavlink.MAVLink(self), list[int](), threading.Event()
        self._codec.robust_parsing, self.silent, self.heard = True, False, list[Message]()
        self.plug()
        self.reboot()
        self._flying = threading.Thread(target=self._fly, daemon=True)
        self._flying.start()

    def reboot(self) -> None:
        with self.lock:
            self.copter, self._booted = Copter(Body(0j, 18.0, 0.0, wind=0j, error=0.0), self), time.monotonic()

    def plug(self) -> None:
        with self.lock:
            self._ends = [*os.openpty()]
            tty.setraw(self._ends[1])
            os.set_blocking(self._ends[0], False)
            self.path.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self) -> None:
        with self.lock:
            self.path.unlink(missing_ok=True)
            while self._ends:
                os.close(self._ends.pop())

    def write(self, data: bytes) -> None:
        with self.lock, contextlib.suppress(OSError, IndexError):
            os.write(self._ends[0], b"" if self.silent else data)

    def send(self, message: Message, system: int, component: int) -> None:
        with self.lock:
            self._codec.srcSystem, self._codec.srcComponent = system, component
            self._codec.send(message)

    def receive(self) -> list[Message]:
        try:
            found = [m for m in self._codec.parse_buffer(os.read(self._ends[0], 4096)) or () if m.get_msgId() >= 0]
        except (OSError, IndexError):
            return []
        self.heard += found
        return found

    def _fly(self) -> None:
        while not self._stop.wait(STEP):
            with self.lock:
                self.copter.battery = 80.0
                self.copter.advance(max(time.monotonic() - self._booted - self.copter.time, 1e-3))

    def close(self) -> None:
        self._stop.set()
        self._flying.join()
        self.unplug()
