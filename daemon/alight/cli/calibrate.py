"""alight calibrate: records a flight through the daemon's own link and camera. It never commands the aircraft."""

import argparse
import contextlib
import logging
import threading
import time

import msgspec
from msgspec.structs import replace
from tqdm import tqdm

from ..arrays import Array
from ..cameras.newest import Newest
from ..config import Config
from ..daemon.flight_side import TICK
from ..errors import UserError
from ..geometry.calibration import Sortie, calibrate
from ..links.mavlink.autopilot import Autopilot
from ..links.mavlink.wire import Port
from ..links.shm import Slot
from ..perception.motion import camera_motion, thumbnails
from ..records import Say
from .vision_process import open_camera

log = logging.getLogger(__name__)
WIDTH = 320
PATIENCE = 10.0  # seconds for the autopilot to be heard
LEAST_HEIGHT = 5.0  # metres above home


class Recorder:
    def __init__(self, config: Config) -> None:
        self.simulator = Slot.create()
        self.recording = False
        self.size = (0, 0)
        self.motions: list[tuple[float, Array | None]] = []
        # With no delay taken off, frame times are times of arrival.
        self._frames = Newest(open_camera(replace(config, camera=replace(config.camera, delay=0)), self.simulator))
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        before = None
        for frame in filter(None, self._frames):
            self.size = frame.size
            grey = thumbnails(frame.picture, frame.size[0] / WIDTH)[1]
            if self.recording:
                self.motions.append((frame.time, None if before is None else camera_motion(before, grey)))
            before = grey if self.recording else None


def main(args: argparse.Namespace, config: Config) -> int:
    if config.mavlink.url is None or not config.camera.live:
        raise UserError("calibration needs a live camera (--camera) and the autopilot (--mavlink)")
    if config.camera.role != "ground":
        raise UserError("calibration works from the ground's motion, so it needs a ground camera")
    positions = set[tuple[float, ...]]()
    attitudes = set[tuple[float, ...]]()
    with (
        contextlib.closing(Port(config.mavlink)) as port,
        tqdm(total=round(args.seconds), unit="s", disable=None) as progress,
    ):
        autopilot = Autopilot(port, config)
        recorder = Recorder(config)
        heard = time.monotonic()
        flown = 0.0
        log.info("take off, and at 10 to 20 m over flat ground fly forwards, sideways and up, with brisk stops")
        while flown < args.seconds:
            time.sleep(TICK / 2)
            autopilot.poll(now := time.monotonic())
            if aircraft := autopilot.aircraft(now):
                recorder.recording = (
                    aircraft.flying and aircraft.position is not None and -aircraft.position[2] > LEAST_HEIGHT
                )
                flown += min(now - heard, 1) * recorder.recording
                heard = now
                progress.update(int(flown) - progress.n)
            elif now - heard > PATIENCE:
                raise UserError(f"no autopilot at {config.mavlink.url}")
            if truth := autopilot.simulator_state(now):
                recorder.simulator.write(msgspec.msgpack.encode(truth))
            if recorder.recording:
                positions.update(row for row in autopilot.telemetry.positions if -row[3] > LEAST_HEIGHT)
                attitudes.update(autopilot.telemetry.gimbal if config.camera.gimbal else autopilot.telemetry.attitudes)
        recorder.recording = False
        if aircraft:
            autopilot.send(Say("calibration flight recorded"), aircraft, now)
    found = calibrate(
        Sortie(recorder.size, tuple(sorted(positions)), tuple(sorted(attitudes)), recorder.motions), config.camera
    )
    log.info("the fit misses by %.1f pixels; put this in the config file", found.error * recorder.size[0])
    print(f"[camera]\nfov = {found.fov}\nmount = {list(found.mount)}\ndelay = {found.delay}")
    return 0
