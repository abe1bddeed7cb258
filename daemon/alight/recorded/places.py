"""The shot for each frame of a list of recordings, from whatever came with them."""

import bisect
import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from ..cameras.files import PICTURES, Recording
from ..config import Camera
from ..errors import UserError
from ..geometry import headings
from ..geometry.angles import wrap
from ..geometry.shots import Shot

log = logging.getLogger(__name__)
SIDECARS = ".SRT", ".srt", ".tlog"
MOST_GAP = 2.5  # seconds between two records
SAME_LENGTH = 3.0  # seconds by which a log and its video may differ
WRONG = 45.0  # degrees by which a heading is wrong
REVERSED = 30.0  # degrees within which it is a half turn
Locator = Callable[[float], Shot | None]  # from the seconds into a recording


@dataclass(frozen=True)
class Hints:
    """What the user says."""

    telemetry: Path | None = None
    offset: float | None = None
    height: float | None = None
    system: int | None = None  # in a .tlog


def _between(one: Shot, other: Shot, share: float) -> Shot:
    def mix(a: float, b: float) -> float:
        return a + wrap(b - a) * share

    both = one.attitude and other.attitude
    return replace(
        one,
        lat=mix(one.lat, other.lat),
        lon=wrap(mix(one.lon, other.lon)),
        height=None if one.height is None or other.height is None else one.height + (other.height - one.height) * share,
        attitude=(mix(one.attitude[0], both[0]), mix(one.attitude[1], both[1])) if one.attitude and both else None,
        heading=None if one.heading is None or other.heading is None else mix(one.heading, other.heading),
    )


def _at(rows: list[tuple[float, Shot | None]], time: float) -> Shot | None:
    index = bisect.bisect_right(rows, time + 1e-6, key=lambda row: row[0])
    if index == 0:  # some aircraft write their first subtitle a second in
        return rows[0][1] if rows[0][0] - time <= 1 else None
    start, one = rows[index - 1]
    end, other = rows[min(index, len(rows) - 1)]
    if one and other and 0 < end - start <= MOST_GAP:
        return _between(one, other, (time - start) / (end - start))
    return one if time - start < min(1.0, start - rows[index - 2][0] if index > 1 else 1.0) + 1e-3 else None


class Places:
    def __init__(self, files: list[Path], camera: Camera, hints: Hints) -> None:
        self._files = files
        self._camera = camera
        self._hints = hints
        self._said = set[str]()
        self._tags = functools.lru_cache(3)(self._read_tags)
        self._errors = functools.lru_cache(3)(self._compare)
        self._features = functools.lru_cache(3)(self._read_features)
        if hints.telemetry and sum(path.suffix.lower() not in PICTURES for path in files) != 1:
            raise UserError("--telemetry goes with exactly one video")

    def _once(self, path: Path, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            log.warning("%s: %s", path, text)

    def _whole(self, shot: Shot) -> Shot:
        """With the config and the hints in place of whatever the file lacks."""
        fov = shot.fov or self._camera.fov
        shot = replace(shot, fov=fov, height=self._hints.height if shot.height is None else shot.height)
        return shot if shot.attitude else replace(shot, mount=self._camera.turned, heading=None)

    def _usable(self, path: Path, shot: Shot | None) -> Shot | None:
        if shot and not shot.placeable:
            lacks = "no height above the ground, so give --height" if shot.height is None else "a height under 1 m"
            self._once(path, f"nothing is placed where the telemetry has {lacks}")
        elif shot and shot.heading is None:
            pitch = "" if shot.attitude else ", and the camera is taken to point as camera.mount says"
            self._once(path, f"no heading, so each position is a circle around the aircraft{pitch}")
        return shot

    def _read_tags(self, index: int) -> Shot | None:
        if not 0 <= index < len(self._files) or self._files[index].suffix.lower() not in PICTURES:
            return None
        from . import tags

        shot = tags.read(self._files[index])
        return shot and self._whole(shot)

    def _read_features(self, index: int) -> headings.Features | None:
        try:
            grey = cv2.imdecode(np.fromfile(self._files[index], np.uint8), cv2.IMREAD_REDUCED_GRAYSCALE_2)
        except (OSError, cv2.error):
            return None
        shot = self._tags(index)
        return headings.features(grey, shot) if shot and grey is not None else None

    def _compare(self, index: int) -> tuple[float, float] | None:
        one = self._tags(index)
        other = self._tags(index + 1)
        if not (one and other and headings.comparable(one, other)):
            return None
        its = self._features(index)
        others = self._features(index + 1)
        return headings.errors(one, other, its, others) if its and others else None

    def _photo(self, index: int) -> Shot | None:
        if (shot := self._tags(index)) is None or shot.heading is None:
            return shot
        errors = [pair[side] for pair, side in ((self._errors(index - 1), 1), (self._errors(index), 0)) if pair]
        if not errors or min(map(abs, errors)) < WRONG:
            return shot
        reverse = max(map(abs, errors)) > 180 - REVERSED
        fate = "is 180 degrees off, so it is turned round" if reverse else "is wrong, so it is not used"
        log.warning("%s: by the photos next to it, its heading %s", self._files[index], fate)
        return replace(shot, heading=wrap(shot.heading + 180) if reverse else None)

    def _video(self, recording: Recording, path: Path) -> Locator:
        from . import subtitles, tlog

        offset = self._hints.offset
        if path.suffix.lower() == ".srt":
            rows = subtitles.read(path)
        elif path.suffix.lower() == ".tlog":
            rows = tlog.read(path, self._camera, self._hints.system)
            if offset is None and abs(rows[-1][0] - recording.length / recording.fps) > SAME_LENGTH:
                raise UserError(f"{path} lasts {rows[-1][0]:.0f} s, unlike the video: give its start as --offset")
        else:
            raise UserError(f"{path}: telemetry must be a DJI .srt or a MAVLink .tlog")

        def locator(time: float) -> Shot | None:
            if (shot := _at(rows, time + (offset or 0))) is None:
                self._once(path, "it has no position for part of the video")
            return self._usable(path, shot and self._whole(shot))

        return locator

    def open(self, index: int, recording: Recording) -> Locator:
        """Telemetry that the user named must be sound. A bad file that only lies beside the video is reported."""
        if recording.still:
            return lambda _: self._usable(recording.path, self._photo(index))
        beside = (each for suffix in SIDECARS if (each := recording.path.with_suffix(suffix)).is_file())
        try:
            if path := self._hints.telemetry or next(beside, None):
                return self._video(recording, path)
        except UserError as error:
            if self._hints.telemetry:
                raise
            log.warning("%s", error)
        return lambda _: None
