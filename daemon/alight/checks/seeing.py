"""The camera, the engine, and whether the two are quick enough."""

import importlib.util
import itertools
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..cameras import sources
from ..cameras.frame import Frame
from ..cameras.newest import Newest
from ..cameras.programs import Failure
from ..config import Camera, Config
from ..daemon.vision import Vision
from ..errors import UserError
from ..perception.models import load_detector
from .finding import Finding

WATCH_SECONDS = 1.5
PATIENCE = 12.0
TIMED_FRAMES = 8
METRES_A_FRAME = 0.35  # the most that the aircraft should sink between two frames
NEEDED_FPS = {"sky": 10.0, "ahead": 8.0}
STOP_FIRST = "If the service is running it holds the camera: sudo systemctl stop alight"


def _frames(camera: Camera) -> Iterator[Frame]:
    if camera.kind == "recording":
        yield from sources.play(Path(camera.source))
    else:
        yield from (Frame(pixels, time.monotonic(), 0, camera.name) for pixels, _ in sources.attempt(camera))


def _watch(camera: Camera) -> tuple[list[Frame], float]:
    """The last few frames, and their rate."""
    frames = list[Frame]()
    times = list[float]()
    due = time.monotonic() + PATIENCE
    for frame in Newest(_frames(camera)):
        if time.monotonic() > due:
            break
        if frame:
            due = min(due, frame.time + WATCH_SECONDS)
            frames = [*frames[-1:], frame]
            times.append(frame.time)
    if not frames:
        raise Failure(f"no frame in {PATIENCE:.0f} s")
    return frames, (len(times) - 1) / max(times[-1] - times[0], 1e-3)


def _speed(config: Config, vision: Vision, frames: list[Frame], camera_fps: float | None) -> Finding:
    role = config.camera.role
    spans = []
    for frame in itertools.islice(itertools.cycle(frames), TIMED_FRAMES):
        began = time.perf_counter()
        vision.place(vision.perceive(frame))
        spans.append(time.perf_counter() - began)
    fps = 1 / statistics.median(spans)
    need = NEEDED_FPS.get(role, config.landing.descent_speed / METRES_A_FRAME)
    found = f"{fps:.1f} frames a second, and {need:.1f} are needed"
    if fps < need:
        return Finding(f"{role} speed", "fail", found, 'Set input_size = "small", raise threads, or cool the board')
    if camera_fps and camera_fps < need:
        found = f"the camera gives {camera_fps:.1f} frames a second, and {need:.1f} are needed"
        return Finding(f"{role} speed", "fail", found, "Lower camera.size, or give it more light")
    return Finding(f"{role} speed", "ok", found)


def _engine(config: Config, vision_engine: object) -> Finding:
    name = f"{config.camera.role} engine"
    runtime = type(vision_engine).__name__.removesuffix("Engine")
    found = f"{config.model or config.camera.role} runs on {runtime}"
    if runtime != "TensorRt" and config.engine == "auto" and importlib.util.find_spec("tensorrt"):
        return Finding(name, "warn", f"{found}, though TensorRT is installed", "Run `alight engines` as the same user")
    return Finding(name, "ok", found)


def check(config: Config) -> Iterator[Finding]:
    camera = config.camera
    name = f"{config.camera.role} camera"
    vision = None
    fps = None
    frames = [Frame(np.random.default_rng(0).integers(90, 160, (*camera.size[::-1], 3), np.uint8), 0, 0, "")]
    try:
        detector = load_detector(config)
        vision = Vision(config, detector, live=camera.kind != "recording")
        yield _engine(config, detector.networks[0].engine)
    except UserError as error:
        yield Finding(
            f"{camera.role} engine", "fail", str(error), "Check `model` and `engine`, or install alight again"
        )
    try:
        if camera.kind != "sim":
            frames, fps = _watch(camera)
        blind = [vision.perceive(each).blind for each in frames][-1] if vision and fps is not None else None
        if blind:
            yield Finding(
                name, "fail", f"{camera.name}: {blind.value}", "Take off the lens cap, and check the light and cable"
            )
        elif camera.kind in ("sim", "recording"):
            yield Finding(name, "warn", f"{camera.name} is not a live camera", "Set camera.source before flying")
        else:
            yield Finding(
                name, "ok", "{} gives {}x{} at {:.0f} frames a second".format(camera.name, *frames[0].size, fps)
            )
    except (Failure, UserError) as error:
        yield Finding(name, "fail", f"{camera.name}: {error}", f"Check camera.source and the cable. {STOP_FIRST}")
    if vision:
        yield _speed(config, vision, frames, fps)
