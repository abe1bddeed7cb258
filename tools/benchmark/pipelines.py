"""From a decoded frame to the tick's decision and a subscriber's receipt, with every frame through the network."""

import contextlib
import itertools
import logging
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import msgspec
import numpy as np

from alight import config
from alight.arrays import Array
from alight.cameras.frame import Frame
from alight.cli.bench import landing_tick, level_flight
from alight.control.pipeline import Tick
from alight.daemon.flight_side import FlightSide
from alight.daemon.outputs import Outputs
from alight.daemon.vision import Vision
from alight.engines.engine import Tensor
from alight.errors import UserError
from alight.landing.state import FLYING
from alight.links import bus
from alight.links.shm import Slot
from alight.perception.models import load_detector
from alight.records import VisionRequest, VisionResult

from .peers import Peers, Row

log = logging.getLogger(__name__)
FRAMES = 60
SCENES = 3
ROUNDS = 3
TRIAL_FRAMES = 12
FPS = 30
HEIGHT = 20.0  # metres
STEP = 6  # pixels a frame
FOCAL = 960 / math.tan(math.radians(40))  # pixels, of the default lens at 1080p
SPEED = STEP * FPS * HEIGHT / FOCAL  # m/s
# The frame, and the network's input. The peers are padded only to a multiple of 32, which is quicker than a square.
SIZES = {"ground": ((1920, 1080), (640, 384)), "sky": ((1280, 720), (1280, 736)), "ahead": ((640, 480), (640, 480))}
UNPOSED = "ground, with no pose and so no map"
MODELS = "yolo11n", "yolo26n"
# Ultralytics has no INT8 export for NCNN.
RUNTIMES = [*itertools.product(("openvino", "onnx", "litert"), (False, True)), ("ncnn", False)]


def pans(pictures: list[Array], size: tuple[int, int]) -> Array:
    """Each real picture slides past as it would under an aircraft that flies east."""
    count = FRAMES // len(pictures)
    strips = [cv2.resize(each, (size[0] + STEP * count, size[1])) for each in pictures]
    return np.stack([strip[:, STEP * n : STEP * n + size[0]] for strip in strips for n in range(count)])


class Ours:
    """The daemon's whole path: the vision side, its shared memory, alerts, the flight log and ZeroMQ.

    With a pose it is in a landing, so each frame also goes through the map, the assessment and the rules.
    """

    def __init__(self, stack: contextlib.ExitStack, folder: Path, *settings: str, posed: bool = False) -> None:
        own = ["zmq.publish=tcp://127.0.0.1:*", f"shm.name=alight-benchmark-{id(self)}", f"log.folder={folder}/logs"]
        chosen = config.load(None, [*own, "log.megabytes=20", "camera.source=benchmark", *settings])
        detector = load_detector(chosen)
        self._outputs = Outputs(chosen, stack)
        self._posed = posed
        self._seconds_in_network = 0.0
        self._vision = Vision(chosen, detector, live=True)
        self._slot = Slot.create()
        self._numbers = itertools.count()
        self._flight = FlightSide(chosen, None, self._outputs.publish, 0.0, self._outputs.record)
        self._subscriber = stack.enter_context(bus.subscriber(self._outputs.bus.address, None))
        self._subscriber.subscribe("advice " if chosen.camera.role == "ahead" else "detections ")
        self._outputs.bus.newcomer()
        for network in detector.networks:
            network.engine.run = self._clocked(network.engine.run)  # type: ignore[method-assign]

    def _clocked(self, run: Callable[[], dict[str, Tensor]]) -> Callable[[], dict[str, Tensor]]:
        def clocked() -> dict[str, Tensor]:
            start = time.perf_counter()
            found = run()
            self._seconds_in_network += time.perf_counter() - start
            return found

        return clocked

    def _request(self, now: float) -> VisionRequest:
        if not self._posed:
            return VisionRequest()
        return level_flight(now, (0.0, SPEED * now, -HEIGHT), (0.0, SPEED, 0.0))

    def _decide(self, frame: Frame, request: VisionRequest) -> tuple[VisionResult, Tick]:
        result = self._vision.place(self._vision.perceive(frame), request)
        self._slot.write(msgspec.msgpack.encode(result))
        value = self._slot.read()
        assert value
        self._flight.aircraft = request.aircraft
        self._flight.see(msgspec.msgpack.decode(value.payload, type=VisionResult), frame.time)
        tick = landing_tick(self._flight.pipeline, frame.time, request.aircraft)
        self._outputs.record("tick", tick)
        self._subscriber.recv()
        return result, tick

    def _require_whole_work(self, tick: Tick) -> None:
        """A blind or finished landing does less, and would flatter the figures."""
        mapped = self._flight.mapper.footprint is not None and tick.inputs.assessment.blind is None
        if not (mapped and self._flight.landing.phase in FLYING):
            raise UserError(f"these pictures give no landing to time: {self._flight.landing.words}")

    def __call__(self, frames: Array) -> list[list[float]]:
        """For each frame: milliseconds for the whole and for the part outside the network, and the objects."""
        times = []
        for picture, number in zip(frames, self._numbers, strict=False):
            frame = Frame(picture, number / FPS, number, "benchmark")
            request = self._request(frame.time)
            self._seconds_in_network = 0.0
            start = time.perf_counter()
            result, tick = self._decide(frame, request)
            whole = time.perf_counter() - start
            times.append([1000 * whole, 1000 * (whole - self._seconds_in_network), len(result.detections.objects)])
        if self._posed:
            self._require_whole_work(tick)
        return times


def _calibration(folder: Path, frames: Array) -> None:
    (folder / "images").mkdir(exist_ok=True)
    for number, frame in enumerate(frames[::10]):
        cv2.imwrite(str(folder / "images" / f"{number}.jpg"), frame)
    (folder / "calibration.yaml").write_text(f"path: '{folder}'\ntrain: images\nval: images\nnc: 80\n")


def against_ultralytics(role: str, pictures: list[Array], peers: Peers, weights: Path | None) -> Iterator[Row]:
    """Every runtime has a short trial, and then the fastest, and OpenVINO's default export, take turns with alight."""
    (size, inner), path, trials = SIZES[role], peers.folder / "frames.npy", dict[tuple[str, str, bool], float]()
    np.save(path, frames := pans(pictures, size))
    _calibration(peers.folder, frames)

    def peer(count: int, model: str, runtime: str, int8: bool) -> list[list[float]]:
        source = (weights / f"{model}.pt").absolute() if weights else f"{model}.yaml"
        return peers("pipeline", path, count, source, runtime, int8, inner)

    for model, (runtime, int8) in itertools.product(MODELS, RUNTIMES if role == "ground" else RUNTIMES[:2]):
        try:
            trials[model, runtime, int8] = float(np.median(peer(TRIAL_FRAMES, model, runtime, int8), 0)[0])
            log.info(
                "%s, %s: %s, %s: %.1f ms", role, model, runtime, "INT8" * int8 or "float", trials[model, runtime, int8]
            )
        except UserError as error:
            log.warning("%s", error)
    fastest = [min((key for key in trials if key[0] == model), key=trials.__getitem__) for model in MODELS]
    with contextlib.ExitStack() as stack:
        runs = {role: Ours(stack, peers.folder, f"camera.role={role}", posed=role == "ground")}
        runs |= {UNPOSED: Ours(stack, peers.folder)} if role == "ground" else {}
        keys, times = list(dict.fromkeys([*fastest, ("yolo11n", "openvino", False)])), dict[object, list[list[float]]]()
        for _ in range(ROUNDS + 1):
            for key, found in [*((n, run(frames)) for n, run in runs.items()), *((k, peer(FRAMES, *k)) for k in keys)]:
                times[key] = [*times[key], *found] if key in times else []  # the first turn warms up
    medians = {key: np.median(found, 0).tolist() for key, found in times.items()}
    names, best = (
        {k: f"{k[0]}, {k[1]}, {'INT8' if k[2] else 'default'}" for k in keys},
        min(keys, key=medians.__getitem__),
    )
    for name, key in [(role, key) for key in keys] + [(name, best) for name in list(runs)[1:]]:
        yield Row(name, names[key], medians[name][0], medians[key][0], 3 if key in fastest and name == role else None)
    if role == "ground":
        best = min(keys, key=lambda key: medians[key][1])
        for name in runs:
            yield Row(
                f"{name}, less the network",
                names[best],
                medians[name][1],
                medians[best][1],
                3 if name == role else None,
            )


def against_trained(pictures: list[Array], peers: Peers, export: Path) -> Iterator[Row]:
    """Outside the network, against an export at 640x640 that finds things, and so has them to track."""
    np.save(path := peers.folder / "frames.npy", frames := pans(pictures, SIZES["ground"][0]))
    with contextlib.ExitStack() as stack:
        runs = {"ground": Ours(stack, peers.folder, posed=True), UNPOSED: Ours(stack, peers.folder)}
        work = [*(partial(run, frames) for run in runs.values())]
        work.append(partial(peers, "pipeline", path, FRAMES, export.absolute(), "", False, (640, 640)))
        *ours, theirs = np.median([[each() for each in work] for _ in range(ROUNDS)][1:], (0, 2)).tolist()
    for name, times in zip(runs, ours, strict=True):
        note, target = f"{times[2]:.0f} objects against {theirs[2]:.0f}", 3 if name == "ground" else None
        yield Row(f"{name}, less the network", "a trained export", times[1], theirs[1], target, note)


def against_crowd_network(pictures: list[Array], folder: Path, bundle: Path) -> Row:
    frames = pans(pictures, SIZES["ground"][0])
    with contextlib.ExitStack() as stack:
        runs = Ours(stack, folder, "input_size=small"), Ours(stack, folder, f"model={bundle}")
        ours, theirs = np.median([[run(frames) for run in runs] for _ in range(ROUNDS + 1)][1:], (0, 2))[:, 0].tolist()
    return Row("ground at small, with no pose", "the published crowd network in float", ours, theirs, 2)
