"""The program that the daemon starts for its vision side."""

import contextlib
import gc
import math
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from ..cameras import sources
from ..cameras.frame import Frame
from ..cameras.newest import Newest
from ..config import Config
from ..daemon.child import Parent
from ..daemon.previews import Previews
from ..daemon.vision import Vision
from ..links.shm import Slot
from ..perception.models import load_detector
from .main import guarded

NICENESS = 5  # above the flight side's, whose ticks must never wait for a core


def open_camera(config: Config, simulator: Slot) -> Iterator[Frame | None]:
    if config.camera.kind == "sim":
        from ..sim import live

        return live.camera(config, simulator)
    if config.camera.kind == "recording":
        return sources.play(Path(config.camera.source))
    return sources.capture(config.camera)


def main() -> int:
    with contextlib.suppress(OSError):
        os.nice(NICENESS)
    parent = Parent()
    # At once, and the camera's program too, since either may be stuck in a read.
    parent.when_gone(lambda: os.killpg(0, signal.SIGKILL))
    config = parent.config
    live = parent.config.camera.kind != "recording"
    vision = Vision(config, load_detector(config), live)
    previews = Previews(config)
    gc.freeze()
    for frame in Newest(open_camera(config, parent.simulator), sources.PATIENCE.get(config.camera.kind, math.inf)):
        if frame is None:
            if live:  # a recording may yet prove unreadable
                parent.ring()
        elif vision_result := vision.carry(frame, parent.vision_request):
            parent.ring(vision_result)
        else:
            seen = vision.perceive(frame)
            vision_request = parent.vision_request()
            parent.ring(vision_result := vision.place(seen, vision_request))
            if pictures := previews.make(vision, vision_result, vision_request):
                parent.ring(pictures)
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main))
