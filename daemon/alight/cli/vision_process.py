"""The program that the daemon starts for its vision side."""

import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from ..cameras import sources
from ..cameras.frame import Frame
from ..cameras.newest import Newest
from ..config import Config
from ..daemon.child import Parent
from ..daemon.vision import Vision
from ..links.shm import Slot
from ..perception.models import load_detector
from .main import guarded


def open_camera(config: Config, simulator: Slot) -> Iterator[Frame]:
    if config.camera.kind == "sim":
        from ..sim import live

        return (live.sky_camera if config.camera.role == "sky" else live.camera)(config, simulator)
    return (
        sources.play(Path(config.camera.source))
        if config.camera.kind == "recording"
        else sources.capture(config.camera)
    )


def main() -> int:
    parent = Parent()
    config, film, busy, leaving = parent.orders.config, None, threading.Lock(), threading.Event()
    if parent.orders.video and parent.orders.inset:
        from .film import Film, Inset

        inset = Slot(parent.orders.inset)
        film = Film(Path(parent.orders.video), config, inset) if config.camera.role == "ground" else Inset(inset)

    def leave() -> None:
        """At once, since the camera's thread may be stuck in a read."""
        leaving.set()
        if film and busy.acquire(timeout=3):
            film.close()
        os._exit(0)

    parent.when_gone(leave)
    vision = Vision(config, load_detector(config), live=config.camera.kind != "recording")
    frames = Newest(open_camera(config, Slot(parent.orders.simulator)))
    if config.camera.kind != "recording":  # a recording may yet prove unreadable
        parent.ring()
    for frame in frames:
        if leaving.is_set():
            continue
        briefing = parent.briefing()
        with busy:
            if (sight := vision.carry(frame, briefing)) is None:
                seen, briefing = vision.perceive(frame), parent.briefing()
                sight = vision.place(seen, briefing)
            parent.ring(sight)
            if film:
                film.add(vision, sight, briefing)
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main))
