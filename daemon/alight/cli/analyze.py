"""alight analyze"""

import argparse
import contextlib
import itertools
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import cv2
from msgspec.structs import replace
from tqdm import tqdm

from ..arrays import Array
from ..cameras.files import Recording, expand
from ..cameras.frame import Frame
from ..config import Config
from ..daemon.roles import role_for
from ..daemon.vision import Vision
from ..errors import UserError
from ..geometry.shots import locate
from ..messages import Position, Stamper
from ..perception.detect import Detector
from ..perception.models import load_detector
from ..perception.risk import UNKNOWN, risk_picture
from ..recorded.places import Hints, Locator, Places
from ..records import VisionResult
from ..roles import Context, Role
from . import draw
from .text import line

log = logging.getLogger(__name__)


class Album:
    """Where one run's pictures go. No output replaces an input, or another output."""

    def __init__(self, folder: Path, inputs: list[Path]) -> None:
        draw.make_folder(folder)
        self._folder, self._taken = folder, {os.path.realpath(path) for path in inputs}

    def claim(self, recording: Recording) -> tuple[Path, Path]:
        """Paths for the annotated copy and the risk picture."""
        stem, suffixes = Path(recording.name).stem, (".jpg", ".risk.png") if recording.still else (".mp4", ".risk.mp4")
        paths = []
        for suffix in suffixes:
            names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            paths.append(
                next(p for name in names if os.path.realpath(p := self._folder / (name + suffix)) not in self._taken)
            )
            self._taken.add(os.path.realpath(paths[-1]))
        return paths[0], paths[1]


class Analysis:
    def __init__(
        self, config: Config, detector: Detector, as_json: bool, album: Album | None, progress: "tqdm[NoReturn]"
    ) -> None:
        self._config, self._detector, self._json, self._album, self._progress = (
            config,
            detector,
            as_json,
            album,
            progress,
        )
        self._stamper = Stamper()
        self._alert_ids = itertools.count(1)

    def run(self, recording: Recording, locator: Locator) -> None:
        self._progress.total = (self._progress.total or 1) + recording.length - 1
        vision = Vision(self._config, self._detector)
        role = role_for(self._config, self._alert_ids)
        paths, videos = self._album.claim(recording) if self._album else (), list[cv2.VideoWriter]()
        with contextlib.ExitStack() as stack:
            for frame in recording:
                vision_result = vision.carry(frame) or vision.place(vision.perceive(frame))
                if shot := locator(frame.time):
                    locate(vision_result.detections, shot)
                news = role.see(vision_result, Context(Position(shot.lat, shot.lon) if shot else None))
                self._print([line(self._stamper.stamp(each), self._json) for each in (vision_result.detections, *news)])
                self._progress.update()
                if not paths:
                    continue
                for index, picture in enumerate(self._pictures(frame, vision_result, vision, role)):
                    if frame.still:
                        draw.save(paths[index], picture)
                        continue
                    if index == len(videos):
                        videos.append(draw.open_video(paths[index], recording.fps, frame.size))
                        stack.callback(videos[-1].release)
                    videos[index].write(picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))

    def _pictures(self, frame: Frame, vision_result: VisionResult, vision: Vision, role: Role) -> Iterator[Array]:
        found, raised = vision_result.detections, sorted({alert.kind for alert in role.active.values()})
        alerts = ["crowd"] * bool(found.crowd.present) if frame.still else raised
        yield draw.annotate(frame.picture, found, alerts, not frame.still)
        if found.camera == "ground":
            risk = risk_picture(vision.seen, self._detector.capabilities, frame.size)
            yield risk.clip(round(255 * UNKNOWN)) if found.carried else risk

    def _print(self, lines: list[str]) -> None:
        with tqdm.external_write_mode() if sys.stdout.isatty() else contextlib.nullcontext():
            print(*lines, sep="\n")


def main(args: argparse.Namespace, config: Config) -> int:
    files = [file for path in args.paths for file in expand(path)]
    config = replace(config, camera=replace(config.camera, source="recording"), key_frames=config.key_frames or 1)
    places = Places(files, config.camera, Hints(args.telemetry, args.offset, args.height))
    detector, album, failures = load_detector(config), args.out and Album(args.out, files), 0
    with tqdm(total=len(files), unit="frame", disable=None, leave=False) as progress:
        analysis = Analysis(config, detector, args.json, album, progress)
        for index, file in enumerate(files):
            try:
                analysis.run(recording := Recording(file), places.open(index, recording))
            except UserError as error:
                failures += 1
                with tqdm.external_write_mode():
                    log.error("%s", error)
    return 2 if failures else 0
