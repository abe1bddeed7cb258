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
from ..config import Camera, Config
from ..daemon.flight_side import TICK
from ..errors import UserError
from ..geometry.calibration import Calibration, GimbalFinding, calibrate, what_to_fly
from ..geometry.sortie import Sortie
from ..links.mavlink.autopilot import Autopilot
from ..links.mavlink.telemetry import Telemetry
from ..links.mavlink.wire import Port
from ..links.shm import Slot
from ..perception.motion import camera_motion, thumbnails
from ..records import Say
from .vision_process import open_camera

log = logging.getLogger(__name__)
WIDTH = 320
PATIENCE = 10.0  # seconds for the autopilot to be heard
LEAST_HEIGHT = 5.0  # metres above home
LONGEST_STEP = 1.0  # seconds of flight that one tick can count for


class Recorder:
    def __init__(self, config: Config) -> None:
        self.simulator = Slot.create()
        self.recording = False
        self.size = (0, 0)
        self.motions: list[tuple[float, Array | None]] = []
        self._on_gimbal = config.camera.gimbal
        self._positions = set[tuple[float, ...]]()
        self._attitudes = set[tuple[float, ...]]()
        self._attitudes_if_from_body = set[tuple[float, ...]]()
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

    def take(self, telemetry: Telemetry) -> None:
        self._positions.update(row for row in telemetry.positions if -row[-1] > LEAST_HEIGHT)
        if self._on_gimbal:
            self._attitudes.update(telemetry.gimbal_reports.if_from_horizon)
            self._attitudes_if_from_body.update(telemetry.gimbal_reports.if_from_body)
        else:
            self._attitudes.update(telemetry.attitudes)

    def sortie(self) -> Sortie:
        return Sortie(
            self.size,
            tuple(sorted(self._positions)),
            tuple(sorted(self._attitudes)),
            list(self.motions),
            tuple(sorted(self._attitudes_if_from_body)),
        )


def choose_camera(config: Config, role: str | None) -> tuple[str, Camera]:
    """The name of its section in the config file, and the camera."""
    if role is None or role == config.camera.role:
        return "camera", config.camera
    if role not in config.by_role:
        raise UserError(f"no {role} camera is configured; --role can be {' or '.join(config.by_role)}")
    return f"cameras.{role}", config.by_role[role]


def _record(config: Config, seconds: float) -> tuple[Sortie, bool]:
    """The flight, and whether the link took the gimbal to report from the body."""
    with (
        contextlib.closing(Port(config.mavlink)) as port,
        tqdm(total=round(seconds), unit="s", disable=None) as progress,
    ):
        autopilot = Autopilot(port, config)
        recorder = Recorder(config)
        heard = time.monotonic()
        flown = 0.0
        log.info("take off, then %s", what_to_fly(config.camera))
        while flown < seconds:
            time.sleep(TICK / 2)
            autopilot.poll(now := time.monotonic())
            if aircraft := autopilot.aircraft(now):
                recorder.recording = (
                    aircraft.flying and aircraft.position is not None and -aircraft.position[2] > LEAST_HEIGHT
                )
                flown += min(now - heard, LONGEST_STEP) * recorder.recording
                heard = now
                progress.update(int(flown) - progress.n)
            elif now - heard > PATIENCE:
                raise UserError(f"no autopilot at {config.mavlink.url}")
            if truth := autopilot.simulator_state(now):
                recorder.simulator.write(msgspec.msgpack.encode(truth))
            if recorder.recording:
                recorder.take(autopilot.telemetry)
        recorder.recording = False
        if aircraft:
            autopilot.send(Say("calibration flight recorded"), aircraft, now)
    return recorder.sortie(), autopilot.telemetry.gimbal_from_body


def log_gimbal(finding: GimbalFinding, believed_from_body: bool, config: Config) -> None:
    frames = {True: "the body", False: "the horizon"}
    believed = frames[believed_from_body]
    if finding.from_body is None:
        log.warning(
            "this flight does not tell whether the gimbal reports from the body: %s; alight still takes it to report"
            " from %s",
            finding.reason,
            believed,
        )
        return
    if finding.from_body == believed_from_body:
        log.info("the gimbal reports from %s, as alight believed: %s", believed, finding.reason)
    else:
        found = frames[finding.from_body]
        log.warning("the gimbal reports from %s, but alight believed from %s: %s", found, believed, finding.reason)
    if sum(camera.gimbal for camera in config.by_role.values()) > 1:
        log.info("give every camera on the gimbal the same gimbal_from_body")


def as_toml(section: str, found: Calibration) -> str:
    lines = [f"[{section}]", f"fov = {found.fov}", f"mount = {list(found.mount)}", f"delay = {found.delay}"]
    if found.gimbal and found.gimbal.from_body is not None:
        lines.append(f"gimbal_from_body = {str(found.gimbal.from_body).lower()}")
    return "\n".join(lines)


def main(args: argparse.Namespace, config: Config) -> int:
    section, camera = choose_camera(config, args.of)
    if args.source is not None:
        camera = replace(camera, source=args.source)
    if config.mavlink.url is None or not camera.live:
        raise UserError("calibration needs a live camera (--camera) and the autopilot (--mavlink)")
    sortie, believed_from_body = _record(replace(config, camera=camera, cameras={}), args.seconds)
    found = calibrate(sortie, camera, believed_from_body)
    if found.gimbal:
        log_gimbal(found.gimbal, believed_from_body, config)
    log.info("the fit misses by %.1f pixels; put this in the config file", found.error * sortie.size[0])
    print(as_toml(section, found))
    return 0
