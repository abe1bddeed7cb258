"""Keeps a failed flight's log and the picture of its track."""

import itertools
import os
import tempfile
import time
from pathlib import Path

import cv2

from ..errors import UserError
from ..links.flightlog.writer import Part, metadata
from ..messages import Flight, Message, Stamper
from .rig import Rig
from .track import Track
from .track_picture import draw

NANOSECONDS = 1e9


def _flight_log(rig: Rig) -> bytes:
    """The daemon's own writer drops what comes faster than real time, so the records go straight to a file."""
    stamper = Stamper()
    with tempfile.TemporaryDirectory() as folder:
        part = Part(Path(folder), metadata(rig.config))
        began = time.time()
        began_monotonic = time.monotonic_ns()
        for seconds, topic, value in rig.log:
            if isinstance(value, Message):
                value.time = began + seconds
                stamper.stamp(value)
            part.add(began_monotonic + round(seconds * NANOSECONDS), topic, value)
        part.finish()
        return part.path.read_bytes()


def _write_new(folder: Path, name: str, contents: dict[str, bytes]) -> None:
    """A file for each suffix, under the first name that none of them has yet."""
    for copy in itertools.count(1):
        stem = name if copy == 1 else f"{name}.{copy}"
        paths = {folder / f"{stem}{suffix}": content for suffix, content in contents.items()}
        if not any(map(os.path.lexists, paths)):
            break
    for path, content in paths.items():
        with path.open("xb") as file:
            file.write(content)


def keep(folder: Path, flight: Flight, rig: Rig, track: Track) -> None:
    picture = cv2.imencode(".png", draw(flight, rig.world, track))[1].tobytes()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _write_new(folder, f"{flight.condition}-{flight.seed}", {".mcap": _flight_log(rig), ".png": picture})
    except OSError as error:
        raise UserError(f"cannot keep a failed flight in {folder}: {error.strerror}") from error
