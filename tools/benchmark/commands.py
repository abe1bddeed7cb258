"""The other commands, each on a small input and on one ten times as large."""

import contextlib
import functools
import math
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image
from PIL.ExifTags import GPS, IFD

from alight.arrays import Array
from alight.config import Config, Zmq
from alight.engines.bundle import SHIPPED
from alight.engines.tflite import without_banner
from alight.links import bus
from alight.links.flightlog.writer import Part, metadata
from alight.messages import Message, Stamper
from alight.perception.models import load_detector
from alight.sim import flights
from alight.sim.conditions.stage import TRIGGER_AT
from alight.sim.rig import Rig

from .kernels import timed
from .running import film

LANDING_SEED = 4
NANOSECONDS = 1e9
XMP = b'drone-dji:RelativeAltitude="60" drone-dji:GimbalPitchDegree="-90" drone-dji:GimbalYawDegree="0"'
# A fresh process, since a child's peak memory starts from its parent's.
MEASURED = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=-3, stderr=-3); "
MEASURED += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"


def _run(*words: object) -> tuple[float, float]:
    """Seconds and most megabytes."""
    start, command = time.perf_counter(), [sys.executable, "-m", "alight", *map(str, words)]
    kilobytes = int(subprocess.check_output([sys.executable, "-c", MEASURED, *command]))
    return time.perf_counter() - start, kilobytes * 1024 / 1e6


def _photos(folder: Path, frames: Array, count: int) -> Path:
    """Lines of 40, with an overlap of two thirds."""
    folder.mkdir(exist_ok=True)
    for number in range(count):
        exif, (line, step) = Image.Exif(), divmod(number, 40)
        place: dict[int, object] = {GPS.GPSLatitude: (47, 0, 0.6 * step), GPS.GPSLongitude: (8, 0, 1.6 * line)}
        exif.get_ifd(IFD.GPSInfo).update({GPS.GPSLatitudeRef: "N", GPS.GPSLongitudeRef: "E", **place})
        Image.fromarray(frames[number % len(frames), ::2, ::2, ::-1]).save(folder / f"{number}.jpg", exif=exif, xmp=XMP)
    return folder


@functools.cache
def _landing() -> Rig:
    """A simulated one, with its records."""
    config = Config()
    rig, _ = flights.prepare(LANDING_SEED, config, load_detector(config), None, logged=True)
    while rig.time < TRIGGER_AT:
        rig.advance()
    rig.copter.trigger()
    while rig.body.height > 0:
        rig.advance()
    return rig


def _log(folder: Path, minutes: float) -> Path:
    """One landing over and over, so that `--check` has a map to draw nearly all the while."""
    rig = _landing()
    part = Part(folder, metadata(rig.config))
    stamper = Stamper()
    for turn in range(math.ceil(60 * minutes / rig.time)):
        began = turn * rig.time
        part.follows = False
        for seconds, topic, value in rig.log:
            if began + seconds <= 60 * minutes:
                stamped = stamper.stamp(value) if isinstance(value, Message) else value
                part.add(round((began + seconds) * NANOSECONDS), topic, stamped)
    part.finish()
    return part.path.replace(folder / "a.mcap")


def _publishing(subscribers: int) -> float:
    """Seconds until all have a message of 200 people."""
    payload = msgspec.msgpack.encode([{"label": "person", "box": [1.5] * 4, "track": n} for n in range(200)])
    with contextlib.ExitStack() as stack:
        opened = stack.enter_context(contextlib.closing(bus.Bus(Zmq("tcp://127.0.0.1:*"))))
        sockets = [stack.enter_context(bus.subscriber(opened.address, None)) for _ in range(subscribers)]
        for socket in sockets:
            socket.subscribe("detections ")
            opened.newcomer()

        def deliver() -> None:
            opened.publish("detections", payload)
            for socket in sockets:
                socket.recv()

        return timed(deliver, 200) / 1000


def measure(frames: Array, folder: Path) -> Iterator[str]:
    """Rows of a table."""
    jobs: dict[str, Callable[[int], tuple[float, float]]] = {
        "`analyze`, 60 and 600 frames of 1080p": lambda n: _run(
            "analyze", film(folder / "a.mp4", frames, 30, n), "--json"
        ),
        "`survey`, 100 and 1,000 photos": lambda n: _run(
            "survey", _photos(folder / f"photos-{n}", frames, 100 * n), "--out", folder / "survey"
        ),
        "`sim`, 1 and 10 landings": lambda n: _run("sim", f"--flights={n}"),
        "`replay --check`, 2 and 20 minutes": lambda n: _run("replay", _log(folder, 2 * n), "--check"),
        "`replay --report`, the same": lambda n: _run("replay", _log(folder, 2 * n), "--report", folder / "a.html"),
        "Publishing to 10 and 100 subscribers": lambda n: (_publishing(10 * n), 0),
    }
    for what, job in jobs.items():
        (small, little), (large, much) = job(1), job(10)
        memory = f"{little:.0f} and {much:.0f}" * bool(much)
        yield f"| {what} | {small:.2g} and {large:.2g} | {large / small:.1f} | {memory} |"


def operations() -> Iterator[str]:
    """Each network's multiply-adds, in its convolutions."""
    for path in sorted(SHIPPED.glob("*/*.tflite")):
        with without_banner():
            network = Interpreter(str(path))
        shapes, total = {each["index"]: each["shape"] for each in network.get_tensor_details()}, 0.0
        for step in (each for each in network._get_ops_details() if "CONV_2D" in each["op_name"]):
            cells = np.prod(shapes[step["outputs"][0]][1:3], dtype=float)
            total += cells * np.prod(shapes[step["inputs"][1]])
        yield f"| `{path.parent.name}`, {path.stem} | {total / 1e6:,.0f} |"
