"""`alight run` itself: start, latency, memory, idle time, and what the log and a viewer cost."""

import contextlib
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alight.arrays import Array
from alight.cameras.files import Recording
from alight.cli.draw import open_video
from alight.links import bus, shm

from ..faults.bench import children, free_port
from .kernels import timed

FPS, FLAT_OUT, LOOPS = 30, 1000, 4


def film(path: Path, frames: Array, fps: float, loops: int) -> Path:
    video = open_video(path, fps, frames.shape[2:0:-1])
    for frame in itertools.chain(*[frames] * loops):
        video.write(frame)
    video.release()
    return path


@contextlib.contextmanager
def _daemon(source: object, folder: Path, *settings: str) -> Iterator[tuple[str, "subprocess.Popen[bytes]"]]:
    address = f"tcp://127.0.0.1:{free_port()}"
    chosen = f"zmq.publish={address}", f"camera.source={source}", f"log.folder={folder}/logs", "log.megabytes=20"
    command = [sys.executable, "-m", "alight", "run", "--mavlink=udpin:127.0.0.1:0"]
    with subprocess.Popen(
        [*command, *(f"--set={s}" for s in (*chosen, "key_frames=1", *settings))], stderr=subprocess.DEVNULL
    ) as process:
        yield address, process
        process.terminate()


def _messages(address: str, process: "subprocess.Popen[bytes]", *topics: str) -> Iterator[dict[str, float]]:
    for message in bus.subscribe(address, None, ["detections", *topics], 100):
        if message is None and process.poll() is not None:
            return
        if message and message["topic"] == "detections":
            yield message


def _memory(pid: int, kind: str) -> float:
    rows = (
        line.split()
        for each in (pid, *children(pid))
        for line in Path(f"/proc/{each}/smaps_rollup").read_text().splitlines()
    )
    return sum(int(row[1]) for row in rows if row[0] == kind) * 1024 / 1e6


def _busy_seconds(pid: int) -> float:
    fields = (Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split() for each in (pid, *children(pid)))
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def _frames_a_second(video: Path, folder: Path, *topics: str, log: bool) -> float:
    """The video plays faster than any board can take it."""
    with _daemon(video, folder, f"log.enabled={log}", "threads=1") as (address, process):
        times = [message["time"] for message in _messages(address, process, *topics)]
    return len(times) / (times[-1] - times[0])


def measure(frames: Array, folder: Path) -> Iterator[tuple[str, str]]:
    video, began, delays = film(folder / "frames.mp4", frames, FPS, LOOPS), time.monotonic(), list[float]()
    with _daemon(video, folder) as (address, process):
        for message in _messages(address, process):
            delays.append(1000 * (time.time() - message["time"]))
            if len(delays) == 1:
                started = time.monotonic() - began
            if len(delays) == len(frames) * LOOPS * 3 // 4:
                sizes = _memory(process.pid, "Pss:"), _memory(process.pid, "Rss:")
                with shm.Reader(f"alight-{address.rpartition(':')[2]}") as reader:
                    reading = timed(reader.read, 20)
    yield "Start to first result (1.5 s)", f"{started:.2f} s"
    yield (
        "Decoded 1080p frame to subscriber (15 ms at the 99th percentile)",
        "{:.1f} ms, median {:.1f}".format(*np.percentile(delays, (99, 50))),
    )
    yield "Memory of all processes (200 MB of PSS)", "{:.0f} MB of PSS, {:.0f} of RSS".format(*sizes)
    yield "One read of `detections` from shared memory", f"{1000 * reading:.0f} microseconds"
    yield (
        "Decoding a 1080p MPEG-4 frame",
        f"{timed(lambda: sum(1 for _ in Recording(video)), 1) / len(frames) / LOOPS:.1f} ms",
    )
    with _daemon("/dev/video63", folder) as (address, process):
        time.sleep(3)
        before = _busy_seconds(process.pid)
        time.sleep(5)
        yield "With no camera", f"{(_busy_seconds(process.pid) - before) / 5:.1%} of a core"
    video = film(folder / "quick.mp4", frames[:, ::3, ::3].copy(), FLAT_OUT, 50)
    turns = [
        (_frames_a_second(video, folder, log=False), _frames_a_second(video, folder, "preview", log=True))
        for _ in range(3)
    ]
    bare, watched = np.median(turns, 0)
    yield "Frame rate lost to the log and a viewer (10%)", f"{1 - watched / bare:.1%}, from {bare:.0f} a second"
