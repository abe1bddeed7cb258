"""What `camera.source` can name, as streams of frames in real time."""

import contextlib
import itertools
import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..arrays import Array
from ..config import Camera
from ..errors import UserError
from . import devices, programs
from .files import Recording, expand
from .frame import Frame

log = logging.getLogger(__name__)
STILL_SECONDS = 0.2
RETRY_SECONDS = 0.3
START_SECONDS = 10.0
LEAST_START = 1.5
PATIENT_EVERY = 10
PATIENCE = {"usb": 1.5, "stream": 8.0}  # seconds in one read, after which only a new process frees the camera


def play(path: Path) -> Iterator[Frame]:
    """Recordings at their own frame rate. In a folder, a bad file is reported and passed over."""
    files = expand(path)
    played = False
    for file in files:
        try:
            recording = Recording(file)
            start = None
            for frame in recording:
                start = start or time.monotonic()
                time.sleep(max(start + frame.time - time.monotonic(), 0))
                played = True
                yield replace(frame, time=time.monotonic())
            time.sleep(STILL_SECONDS if recording.still else 0)
        except UserError as error:
            if len(files) == 1:
                raise
            log.warning("%s", error)
    if not played:
        raise UserError(f"{path}: nothing in this folder can be read")


def _from_program(words: list[str], camera: Camera, first_seconds: float) -> Iterator[tuple[Array, float]]:
    try:
        with contextlib.closing(programs.Program(words, first_seconds)) as program:
            yield from ((pixels, 0.0) for pixels in program.pictures(camera.size))
    except programs.Failure as failure:
        needed = [*Path("/dev/dma_heap").glob("*"), *Path("/dev").glob("media*")] if camera.kind == "csi" else []
        raise programs.Failure(devices.denied(*needed) or str(failure)) from None


def attempt(camera: Camera, first_seconds: float = START_SECONDS) -> Iterator[tuple[Array, float]]:
    """One try at a live camera: its pictures and how late each is, until a `Failure`."""
    if camera.kind in PATIENCE:
        return devices.pictures(camera)
    return _from_program(programs.command(camera), camera, first_seconds)


def _again_and_again(camera: Camera) -> Iterator[Frame | None]:
    numbers = itertools.count()
    reported = None
    usual = START_SECONDS
    failures = 0
    while True:
        began = time.monotonic()
        first = True
        try:
            for pixels, lag in attempt(camera, usual if (failures + 1) % PATIENT_EVERY else START_SECONDS):
                if first and camera.kind == "csi":  # so a start that hangs is soon given up
                    usual = max(3 * (time.monotonic() - began), LEAST_START)
                first = False
                reported = None
                failures = 0
                yield Frame(pixels, time.monotonic() - camera.delay - lag, next(numbers), camera.name)
        except programs.Failure as failure:
            if reported is None:
                log.warning("no frames from camera %s: %s. Still trying", camera.name, failure)
            reported = failure
            failures += 1
        yield None
        time.sleep(RETRY_SECONDS)


def capture(camera: Camera) -> Iterator[Frame | None]:
    """A live camera, opened again whenever it fails, with None for each failure. Only a frame counts as connected."""
    attempt(camera)  # raises at once if the board lacks what it needs
    return _again_and_again(camera)
