"""`alight run` with a camera program, a serial autopilot and a subscriber, all of which can be made to misbehave."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from alight.arrays import Array
from alight.geometry.view import View
from alight.links import bus
from alight.sim.render import render
from alight.sim.world import CROWD_PLACE, park

from .serial_copter import SerialCopter

T = TypeVar("T")
Message = dict[str, Any]
HERE, SIZE, OTHER_SIZE, SHOTS = Path(__file__).parent, (640, 360), (960, 544), 4


def wait_for(condition: Callable[[], T | None], what: str, seconds: float = 60) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"never saw {what}")
        time.sleep(0.02)
    return result


def free_port(kind: int = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def children(pid: int) -> list[int]:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return [int(c) for task in Path(f"/proc/{pid}/task").iterdir() for c in (task / "children").read_text().split()]
    return []


def _film(folder: Path) -> None:
    def save(name: str, picture: Array) -> None:
        header = "YUV4MPEG2 C420 W{} H{} Ip F15:1 A1:1\nFRAME\n".format(*picture.shape[1::-1]).encode()
        (folder / f"{name}.y4m").write_bytes(header + cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420).tobytes())

    world = park(0)
    for number in range(SHOTS):
        for mode, size, actors in ("crowd", SIZE, world.actors), ("empty", SIZE, []), ("resized", OTHER_SIZE, []):
            view = View.of((*CROWD_PLACE, -14.0), np.eye(3), (0, -90, 0), size, 80)
            save(f"{mode}-{number}", picture := render(world.ground, actors, view, 0.0, number)[0])
    save("frozen-0", picture)
    save("black-0", 0 * picture)


class Bench:
    def __init__(self, folder: Path, *settings: str) -> None:
        self.folder, self.address, self.autopilot = folder, f"tcp://127.0.0.1:{free_port()}", SerialCopter()
        self.shm_name, self._settings, self._open = f"alight-{self.address.rpartition(':')[2]}", settings, True
        self.messages: dict[str, deque[Message]] = defaultdict(lambda: deque(maxlen=4000))
        _film(folder)
        (program := folder / "gst-launch-1.0").write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -IS "{HERE}/camera.py" "$@"\n'
        )
        program.chmod(0o755)
        self.show("empty")
        threading.Thread(target=self._listen, daemon=True).start()
        self.start()

    def start(self) -> None:
        settings = [f"zmq.publish={self.address}", f"log.folder={self.folder}/logs", "threads=1", "control=true"]
        settings += [f"mavlink.url={self.autopilot.path}", "camera.source=gst:bench", *self._settings]
        paths = {"PATH": self.folder, "PYTHONPATH": HERE / "hooks"}
        changed = {
            name: os.pathsep.join(filter(None, (str(path), os.environ.get(name)))) for name, path in paths.items()
        }
        command = [sys.executable, "-m", "alight", "run", *(f"--set={each}" for each in settings)]
        self.process = subprocess.Popen(
            command, env=os.environ | changed | {"ALIGHT_BENCH": str(self.folder)}, stderr=subprocess.PIPE, text=True
        )
        self.journal: list[str] = []
        threading.Thread(target=self.journal.extend, args=(self.process.stderr,), daemon=True).start()

    def _listen(self) -> None:
        for message in bus.subscribe(self.address, None, ["detections", "alert", "landing", "status"], 200):
            if not self._open:
                return
            if message:
                self.messages[message["topic"]].append(message | {"came": time.monotonic()})

    def show(self, mode: str) -> float:
        """Returns when."""
        (self.folder / "next").write_text(mode)
        (self.folder / "next").replace(self.folder / "mode")
        return time.monotonic()

    def expect(self, topic: str, since: float, holds: Callable[[Message], object] = bool, **fields: object) -> Message:
        """The first such message to come after that time."""

        def found() -> Message | None:
            fresh = (m for m in self.messages[topic].copy() if m["came"] > since and fields.items() <= m.items())
            return next(filter(holds, fresh), None)

        return wait_for(found, f"{topic} {fields}; the journal ends {self.journal[-5:]}", 30)

    def problem(self, words: str, since: float) -> None:
        self.expect("status", since, lambda status: any(words in each for each in status["problems"]))

    def healthy(self) -> Message:
        return self.expect("status", time.monotonic(), health="ok", control=True, alerts=[])

    def close(self) -> None:
        self.process.terminate()
        self.process.wait(10)
        self._open = False
        self.autopilot.close()
        for leftover in Path("/dev/shm").glob(f"{self.shm_name}.*"):
            leftover.unlink()
