"""alight analyze"""

import argparse
import contextlib
import itertools
import logging
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn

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
from ..storage import Outputs
from . import draw
from .text import line

log = logging.getLogger(__name__)
PICTURE_SUFFIXES = ".jpg", ".risk.png"
VIDEO_SUFFIXES = ".mp4", ".risk.mp4"


class Album(contextlib.ExitStack):
    """One recording's outputs: its annotated copy and, for a ground camera, its risk picture."""

    def __init__(self, outputs: Outputs, recording: Recording) -> None:
        super().__init__()
        self._outputs = outputs
        self._recording = recording
        self._videos: dict[str, draw.Video] = {}

    def add(self, pictures: Iterable[Array]) -> None:
        """One frame's pictures, in that order."""
        if self._recording.still:
            for suffix, picture in zip(PICTURE_SUFFIXES, pictures, strict=False):
                name = self._name(suffix)
                self._outputs.write(name, draw.encode(picture, Path(name).suffix))
        else:
            for suffix, picture in zip(VIDEO_SUFFIXES, pictures, strict=False):
                self._add_to_video(suffix, picture)

    def _add_to_video(self, suffix: str, picture: Array) -> None:
        if suffix not in self._videos:
            height, width = picture.shape[:2]
            self._videos[suffix] = draw.Video(self._outputs, self._name(suffix), self._recording.fps, (width, height))
            self.callback(self._videos[suffix].close)
        self._videos[suffix].write(picture)

    def _name(self, suffix: str) -> str:
        return self._outputs.free_name(Path(self._recording.name).stem, suffix)


class Analysis:
    def __init__(
        self, config: Config, detector: Detector, as_json: bool, outputs: Outputs | None, progress: "tqdm[NoReturn]"
    ) -> None:
        self._config = config
        self._detector = detector
        self._json = as_json
        self._outputs = outputs
        self._progress = progress
        self._stamper = Stamper()
        self._alert_ids = itertools.count(1)

    def run(self, recording: Recording, locator: Locator) -> None:
        self._progress.total = (self._progress.total or 1) + recording.length - 1
        vision = Vision(self._config, self._detector)
        role = role_for(self._config, self._alert_ids)
        with Album(self._outputs, recording) if self._outputs else contextlib.nullcontext() as album:
            for frame in recording:
                vision_result = vision.carry(frame) or vision.place(vision.perceive(frame))
                if shot := locator(frame.time):
                    locate(vision_result.detections, shot)
                news = role.see(vision_result, Context(Position(shot.lat, shot.lon) if shot else None))
                self._print([line(self._stamper.stamp(each), self._json) for each in (vision_result.detections, *news)])
                self._progress.update()
                if album:
                    album.add(self._pictures(frame, vision_result, vision, role))

    def _pictures(self, frame: Frame, vision_result: VisionResult, vision: Vision, role: Role) -> Iterator[Array]:
        found = vision_result.detections
        if frame.still:
            alerts = ["crowd"] if found.crowd.present else []
        else:
            alerts = sorted({alert.kind for alert in role.active.values()})
        yield draw.annotate(frame.picture, found, alerts, not frame.still)
        if found.camera == "ground":
            risk = risk_picture(vision.seen, self._detector.capabilities, frame.size)
            yield risk.clip(round(255 * UNKNOWN)) if found.carried else risk

    def _print(self, lines: list[str]) -> None:
        with tqdm.external_write_mode() if sys.stdout.isatty() else contextlib.nullcontext():
            print(*lines, sep="\n")


def _without_outputs(path: Path, outputs: Outputs) -> list[Path]:
    """A folder that also takes the outputs is read without them, so that a second run does what the first did."""
    if not path.is_dir():
        return [path]
    originals = [file for file in expand(path) if not outputs.made(file)]
    if not originals:
        raise UserError(f"{path}: holds only alight's own outputs; choose another folder for --out")
    return originals


def main(args: argparse.Namespace, config: Config) -> int:
    files = [file for path in args.paths for file in expand(path)]
    outputs = Outputs(args.out) if args.out else None
    if outputs:
        files = [file for path in args.paths for file in _without_outputs(path, outputs)]
        outputs.protect(files)
    config = replace(config, camera=replace(config.camera, source="recording"), key_frames=config.key_frames or 1)
    places = Places(files, config.camera, Hints(args.telemetry, args.offset, args.height, config.mavlink.system))
    detector = load_detector(config)
    failures = 0
    with tqdm(total=len(files), unit="frame", disable=None, leave=False) as progress:
        analysis = Analysis(config, detector, args.json, outputs, progress)
        for index, file in enumerate(files):
            try:
                analysis.run(recording := Recording(file), places.open(index, recording))
            except UserError as error:
                failures += 1
                with tqdm.external_write_mode():
                    log.error("%s", error)
    return 2 if failures else 0
