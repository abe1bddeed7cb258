"""The other commands, each on a small input and on one ten times as large."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from mcap.reader import make_reader
from mcap.writer import Writer
from PIL import Image
from PIL.ExifTags import GPS, IFD

from alight.arrays import Array
from alight.config import Zmq
from alight.engines.bundle import SHIPPED
from alight.engines.tflite import without_banner
from alight.links import bus

from .kernels import timed
from .running import film

SAMPLE = Path(__file__).parents[2] / "tests" / "samples" / "format-1.mcap"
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


def _log(path: Path, repeats: int) -> Path:
    """The stored sample, over and over."""
    with SAMPLE.open("rb") as source, path.open("wb") as file:
        reader, writer, channels = make_reader(source), Writer(file), dict[str, int]()
        writer.start()
        writer.add_metadata("alight", next(reader.iter_metadata()).metadata)
        records = [(channel.topic, message) for _, channel, message in reader.iter_messages()]
        length = records[-1][1].log_time - records[0][1].log_time
        for turn in range(repeats):
            for topic, message in records:
                channels[topic] = channels.get(topic) or writer.register_channel(topic, "json", 0)
                writer.add_message(channels[topic], message.log_time + turn * length, message.data, 0)
        writer.finish()
    return path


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
        "`replay --check`, 2 and 20 minutes": lambda n: _run("replay", _log(folder / "a.mcap", 30 * n), "--check"),
        "`replay --report`, the same": lambda n: _run(
            "replay", _log(folder / "a.mcap", 30 * n), "--report", folder / "a.html"
        ),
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
