"""Speed against Ultralytics, and memory: python -m tools.benchmark VIDEO --peers PYTHON [--weights DIR].

PYTHON is an interpreter with ultralytics, openvino and lap. DIR holds yolo11n.pt and yolo26n.pt; without it
the peers are built untrained, which leaves their NMS and tracker nothing to do and so favours them.
All run on one core, taking turns, on the same decoded frames and at the same input size. Decoding is not timed.
"""

import argparse
import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import msgspec
import numpy as np
import zmq

from alight import config
from alight.arrays import Array
from alight.cameras.files import Recording
from alight.cameras.frame import Frame
from alight.cli.draw import open_video
from alight.daemon.flight import FlightSide
from alight.daemon.outputs import Outputs
from alight.daemon.vision import Vision
from alight.links.shm import Slot
from alight.perception.models import load_detector
from alight.records import Sight

FRAMES, ROUNDS, FPS = 100, 3, 10
SIZES = {"ground": ((1920, 1080), (640, 384)), "sky": ((1280, 720), (1280, 736))}  # the frame, and the input
PEERS = ("yolo11n", "yolo26n")
SETTINGS = ["threads=1", "zmq.publish=tcp://127.0.0.1:*", "shm.name=alight-benchmark", "camera.source=benchmark"]
Round = Callable[[], list[float]]


def ours(frames: Array, role: str, stack: contextlib.ExitStack) -> Round:
    """The daemon's whole path: the vision side, its shared memory, alerts, and a ZeroMQ subscriber's receipt."""
    settings, numbers = config.load(None, [*SETTINGS, f"camera.role={role}"]), itertools.count()
    vision, outputs, slot = (
        Vision(settings, load_detector(settings), live=True),
        Outputs(settings, stack),
        Slot.create(),
    )
    flight = FlightSide(settings, None, outputs.publish, 0.0)
    subscriber: zmq.Socket[bytes] = stack.enter_context(zmq.Context.instance().socket(zmq.SUB))
    subscriber.connect(outputs.bus.address)
    subscriber.subscribe("detections ")
    outputs.bus.newcomer()

    def go() -> list[float]:
        times = []
        for picture, number in zip(frames, numbers, strict=False):
            start = time.perf_counter()
            slot.write(
                msgspec.msgpack.encode(vision.place(vision.perceive(Frame(picture, number / FPS, number, "benchmark"))))
            )
            value = slot.read()
            assert value
            flight.see(msgspec.msgpack.decode(value.payload, type=Sight), number / FPS)
            subscriber.recv()
            times.append(1000 * (time.perf_counter() - start))
        return times

    return go


def peer(python: Path, model: Path, folder: Path, size: tuple[int, int], stack: contextlib.ExitStack) -> Round:
    command: list[Path | str] = [
        python.absolute(),
        Path(__file__).with_name("peer.py"),
        model.absolute(),
        folder / "frames.npy",
    ]
    command += map(str, size)
    quiet = os.environ | {
        "YOLO_OFFLINE": "1",
        "YOLO_AUTOINSTALL": "0",
        "YOLO_VERBOSE": "0",
        "YOLO_CONFIG_DIR": str(folder),
        "OMP_NUM_THREADS": "1",
    }
    process = stack.enter_context(
        subprocess.Popen(command, cwd=folder, env=quiet, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    )

    def go() -> list[float]:
        assert process.stdin and process.stdout
        print(file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())

    return go


def _resident(pid: int) -> int:
    """Kilobytes, with the children's."""
    proc = Path(f"/proc/{pid}")
    rows = dict(row.split()[:2] for row in (proc / "smaps_rollup").read_text().splitlines())
    return int(rows["Rss:"]) + sum(
        _resident(int(child)) for child in (proc / f"task/{pid}/children").read_text().split()
    )


def memory(video: Path, role: str) -> float:
    """The most megabytes that `alight run` and its child hold while playing the video.

    This is RSS, an upper bound on PSS. PSS itself would flatter them, as this process shares their libraries.
    """
    command = [
        sys.executable,
        "-m",
        "alight",
        "run",
        *(f"--set={each}" for each in SETTINGS[1:]),
        "--camera",
        str(video),
    ]
    with subprocess.Popen([*command, f"--role={role}", "--mavlink", "udpin:127.0.0.1:0"]) as daemon:
        most = 0
        while daemon.poll() is None:
            with contextlib.suppress(OSError):
                most = max(most, _resident(daemon.pid))
            time.sleep(0.2)
    if daemon.returncode:
        raise SystemExit("alight run failed")
    return most * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--role", choices=SIZES, default="ground")
    args = parser.parse_args()
    size, inner = SIZES[args.role]
    frames = np.stack([cv2.resize(frame.picture, size) for frame in itertools.islice(Recording(args.video), FRAMES)])
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        np.save(folder / "frames.npy", frames)
        writer = open_video(folder / "frames.mp4", FPS, size)
        for picture in frames:
            writer.write(picture)
        writer.release()
        megabytes = memory(folder / "frames.mp4", args.role)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        rounds = {"alight": ours(frames, args.role, stack)}
        for name in PEERS:
            rounds[name] = peer(
                args.peers, args.weights / f"{name}.pt" if args.weights else Path(f"{name}.yaml"), folder, inner, stack
            )
        times: dict[str, list[float]] = {name: [] for name in rounds}
        for turn in range(ROUNDS + 1):
            for name, go in rounds.items():
                measured = go()
                times[name] += measured if turn else []  # the first turn warms up
    for name, each in times.items():
        median, ratio = statistics.median(each), statistics.median(each) / statistics.median(times["alight"])
        print(f"{name:8} median {median:6.2f} ms, p99 {np.percentile(each, 99):6.2f} ms, {ratio:.2f}x alight's time")
    print(f"alight run at {size[1]}p: {megabytes:.0f} MB at most, the RSS of all processes summed")


if __name__ == "__main__":
    main()
