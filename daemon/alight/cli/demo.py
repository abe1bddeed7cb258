"""alight demo: the real daemon, against the stand-in autopilot over UDP on loopback."""

import argparse
import contextlib
import logging
import time
from pathlib import Path

from msgspec.structs import replace

from ..config import Camera, Config, Console, FurtherCamera, Mavlink, Shm, Sim
from ..console.server import serve_aside
from ..console.sources import Live
from ..daemon.loop import Daemon
from ..landing.state import Phase
from ..messages import Alert, Detections, Landing, Message
from ..sim.copter import AUTO
from ..sim.live import LiveCopter
from ..storage import Outputs
from .film import Film
from .run import VISION_PROCESS
from .text import line

log = logging.getLogger(__name__)
SEED = 54
HEIGHT = 16.0
START = 6 + 0j
CRUISE = 3 + 0j
SEARCH_SECONDS = 45.0
GIVE_UP_SECONDS = 300.0


def main(args: argparse.Namespace, config: Config) -> int:
    folder = args.out or Path()
    outputs = Outputs(folder)
    video = outputs.free_name("demo", ".mp4")
    started = time.monotonic()
    ending = None

    def listen(message: Message) -> None:
        """Play the pilot: fly towards the crowd, and trigger a landing once it lies ahead."""
        nonlocal ending
        if args.json or isinstance(message, Alert | Landing):
            print(
                ("" if args.json else f"{time.monotonic() - started:5.1f} s  ") + line(message, args.json), flush=True
            )
        with live.lock:
            idle = daemon.flight.landing.phase is Phase.IDLE
            if isinstance(message, Detections) and message.camera == "ground" and idle:
                live.copter.mode = AUTO
                live.copter.cruise = CRUISE
            if isinstance(message, Alert) and (message.kind, message.state) == ("crowd_below", "raised") and idle:
                live.copter.trigger()
        if isinstance(message, Landing) and message.state in ("landed", "cancelled"):
            ending = message.state
        if ending or time.monotonic() - started > GIVE_UP_SECONDS:
            daemon.stop()

    with contextlib.closing(Film(outputs, video)) as film, contextlib.closing(LiveCopter(HEIGHT, START)) as live:
        # Any free port, so that the demo runs beside a real daemon, unless the user named one.
        usual = config.zmq.publish == Config().zmq.publish
        config = replace(
            config,
            control=True,
            key_frames=1,
            camera=Camera("sim"),
            cameras={"sky": FurtherCamera("sim", gimbal=True)},
            gimbal=replace(config.gimbal, follow_drones=True),
            mavlink=Mavlink(live.url),
            landing=replace(config.landing, max_seconds=min(config.landing.max_seconds, SEARCH_SECONDS)),
            sim=Sim(SEED, walk_in=True),
            zmq=replace(config.zmq, publish="tcp://127.0.0.1:*") if usual else config.zmq,
            log=replace(config.log, folder=config.log.folder or str(folder / "demo-logs")),
            shm=Shm(enabled=False) if usual else config.shm,
        )
        logging.getLogger("alight.daemon").setLevel(logging.WARNING)  # it would repeat what is printed
        log.info("flying past another drone and towards a crowd, in real time; this takes about a minute")
        daemon = Daemon(config, VISION_PROCESS, listen)
        film.start(daemon.address, config.zmq.key)
        serve_aside(
            config.console, Live(daemon.address, config.zmq.key), any_port=config.console.listen == Console().listen
        )
        if status := daemon.run():
            return status
    log.info("%s; the video is %s", "landed" if ending == "landed" else "the aircraft did not land", folder / video)
    return 0 if ending == "landed" else 1
