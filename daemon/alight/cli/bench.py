"""alight bench: times each stage on this board, on a drawn flight over a crowd, or past another drone."""

import argparse
import contextlib
import platform
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator

import cv2
import msgspec
import numpy as np

from ..cameras.frame import Frame
from ..config import Camera, Config
from ..control.flight import FlightInputs
from ..control.gimbal import GimbalInputs
from ..control.pipeline import Pipeline, Tick
from ..daemon.vision import Vision
from ..geometry.view import View
from ..landing.mapper import GroundMapper
from ..perception.models import load_detector
from ..records import Aircraft, Origin, Vector, VisionRequest, VisionResult
from ..sim import sky
from ..sim.render import render
from ..sim.world import CROWD_PLACE, park

SIZE = 1920, 1080
DRAWN_SIZE = 960, 540
FPS = 30
HEIGHT = 18.0  # metres
START_SOUTH_OF_CROWD = 6.0
INTRUDER_RADIUS = 25.0
SPEED = 3.0  # m/s, to the north
FRAMES = 100
WARM_UP = 15  # frames, by when the rangefinder has given the height
POSE_SECONDS = 0.1  # that the telemetry reaches beyond a frame
UNTURNED = 1.0, 0.0, 0.0, 0.0  # a quaternion
WHOLE_FRAME = "perceive", "observe", "encode", "map", "assess and decide"
SHOWN = "resize", "network", "decode and track", "observe", "encode", "map", "assess and decide", "total"


def level_flight(now: float, position: Vector, velocity: Vector) -> VisionRequest:
    """What the vision side is told in a landing, over ground at level 0 that a rangefinder sees."""
    aircraft = Aircraft(True, "guided", position, velocity, Origin(0, 0, 0), beam_length=-position[2], can_hold=True)
    moments = now, now + POSE_SECONDS
    return VisionRequest(
        aircraft,
        positions=tuple((moment, *position) for moment in moments),
        attitudes=tuple((moment, *UNTURNED) for moment in moments),
        ground_level=0.0,
        rough_level=0.0,
        landing=True,
    )


def landing_tick(pipeline: Pipeline, now: float, aircraft: Aircraft | None) -> Tick:
    """One control tick, which triggers a landing unless one is under way."""
    under_way = pipeline.state.flight_state.landing.under_way
    inputs = FlightInputs(now, aircraft, request=None if under_way or aircraft is None else "land")
    return pipeline.decide(Tick(inputs, GimbalInputs(now), observed=under_way))


def _drawn_flight(camera: Camera) -> Iterator[tuple[Frame, VisionRequest]]:
    world = park(0)
    panorama = sky.draw_panorama(0) if camera.role == "sky" else None
    for number in range(WARM_UP + FRAMES):
        now = number / FPS
        here = CROWD_PLACE[0] - START_SOUTH_OF_CROWD + SPEED * now, CROWD_PLACE[1], -HEIGHT
        view = View.of(here, np.eye(3), camera.turned, DRAWN_SIZE, camera.fov)
        if panorama is None:
            picture = render(world.ground, world.actors, view, 0.0, number)[0]
        else:
            picture = sky.render(panorama, sky.Intruder(radius=INTRUDER_RADIUS), view, now, number)[0]
        request = level_flight(now, here, (SPEED, 0.0, 0.0)) if camera.role == "ground" else VisionRequest()
        yield Frame(cv2.resize(picture, SIZE), now, number, "sim"), request


def _milliseconds(config: Config) -> dict[str, list[float]]:
    """Of each stage, for each frame after the warm-up."""
    detector = load_detector(config)
    vision = Vision(config, detector)
    pipeline = Pipeline(config, GroundMapper(config))
    times: dict[str, list[float]] = defaultdict(list)

    @contextlib.contextmanager
    def timed(stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        times[stage].append(1000 * (time.perf_counter() - start))

    for frame, request in _drawn_flight(config.camera):
        with timed("perceive"):
            seen = vision.perceive(frame)
        with timed("observe"):
            result = vision.place(seen, request)
        with timed("encode"):
            result = msgspec.msgpack.decode(msgspec.msgpack.encode(result), type=VisionResult)
        with timed("map"):
            if result.observation:
                pipeline.observe(result.observation)
        with timed("assess and decide"):
            landing_tick(pipeline, frame.time, request.aircraft)
        times["total"].append(sum(times[stage][-1] for stage in WHOLE_FRAME))

        # Two parts of `perceive`, run again by themselves.
        with timed("resize"):
            for network in detector.networks:
                network.fill(frame.picture)
        with timed("network"):
            for network in detector.networks:
                network.engine.run()
        times["decode and track"].append(times["perceive"][-1] - times["resize"][-1] - times["network"][-1])
    return {stage: times[stage][WARM_UP:] for stage in SHOWN}


def main(args: argparse.Namespace, config: Config) -> int:
    times = _milliseconds(msgspec.structs.replace(config, camera=Camera("sim", config.camera.role)))
    stages = {stage: round(statistics.median(values), 3) for stage, values in times.items()}
    fps = round(1000 / stages["total"], 1)
    # Sites are ranked a few times a second, which a median leaves out.
    slowest_decision = round(max(times["assess and decide"]), 3)
    if args.json:
        report = {
            "machine": platform.machine(),
            "threads": config.threads,
            "size": SIZE,
            "milliseconds": stages,
            "slowest_decision": slowest_decision,
            "fps": fps,
        }
        print(msgspec.json.encode(report).decode())
        return 0
    print(f"{SIZE[0]}x{SIZE[1]} on {platform.machine()}, threads={config.threads}, median of {FRAMES} frames")
    for stage, value in stages.items():
        print(f"{stage:17}{value:8.2f} ms")
    print(f"{fps} frames a second; the slowest decision took {slowest_decision:.2f} ms")
    return 0
