"""alight bench: times each stage on this board, on a drawn flight over a crowd, or past another drone."""

import argparse
import platform
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

import cv2
import msgspec
import numpy as np

from ..cameras.frame import Frame
from ..config import Camera, Config
from ..daemon.vision import Vision
from ..geometry.view import View
from ..perception.models import load_detector
from ..records import Aircraft, Origin, VisionRequest
from ..sim import sky
from ..sim.render import render
from ..sim.world import CROWD_PLACE, park

T = TypeVar("T")
SIZE, HEIGHT, FPS, SPEED = (1920, 1080), 18.0, 30, 3.0
FRAMES, WARM_UP = 100, 10


def main(args: argparse.Namespace, config: Config) -> int:
    config, times = msgspec.structs.replace(config, camera=Camera("sim", config.camera.role)), defaultdict(list)
    detector, world = load_detector(config), park(0)
    vision, panorama = Vision(config, detector), sky.draw_panorama(0) if config.camera.role == "sky" else None

    def timed(stage: str, work: Callable[..., T], *arguments: object) -> T:
        start = time.perf_counter()
        result = work(*arguments)
        times[stage].append(1000 * (time.perf_counter() - start))
        return result

    for number in range(FRAMES + WARM_UP):
        now = number / FPS
        here = CROWD_PLACE[0] - 6 + SPEED * now, CROWD_PLACE[1], -HEIGHT
        view = View.of(here, np.eye(3), config.camera.turned, (960, 540), config.camera.fov)
        if panorama is None:
            picture = render(world.ground, world.actors, view, 0.0, number)[0]
        else:
            picture = sky.render(panorama, sky.Intruder(radius=25), view, now, number)[0]
        frame, moments = Frame(cv2.resize(picture, SIZE), now, number, "sim"), (now, now + 0.1)
        aircraft = Aircraft(True, "bench", here, origin=Origin(0, 0, 0))
        vision_request = VisionRequest(
            aircraft, tuple((t, *here) for t in moments), tuple((t, 1, 0, 0, 0) for t in moments), level=0.0
        )
        seen = timed("perceive", vision.perceive, frame)
        timed("encode", msgspec.msgpack.encode, timed("map", vision.place, seen, vision_request))
        times["total"].append(sum(times[stage][-1] for stage in ("perceive", "map", "encode")))
        timed("resize", lambda picture: [each.fill(picture) for each in detector.networks], frame.picture)
        timed("network", lambda: [each.engine.run() for each in detector.networks])
        times["decode and track"].append(times["perceive"][-1] - times["resize"][-1] - times["network"][-1])
    stages = {
        name: round(statistics.median(times[name][WARM_UP:]), 3)
        for name in ("resize", "network", "decode and track", "map", "encode", "total")
    }
    fps = round(1000 / stages["total"], 1)
    if args.json:
        report = {
            "machine": platform.machine(),
            "threads": config.threads,
            "size": SIZE,
            "milliseconds": stages,
            "fps": fps,
        }
        print(msgspec.json.encode(report).decode())
    else:
        print(f"{SIZE[0]}x{SIZE[1]} on {platform.machine()}, threads={config.threads}, median of {FRAMES} frames")
        print(*(f"{name:17}{value:8.2f} ms" for name, value in stages.items()), f"{fps} frames a second", sep="\n")
    return 0
