"""Recordings: pictures, folders and video files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from ..errors import UserError
from .frame import MOST_PIXELS, Frame

PICTURES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
VIDEOS = {".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".ts", ".mts", ".mpg", ".mpeg", ".h264", ".h265", ".mjpeg"}
USUAL_FPS = 30.0  # for a stream that states no rate


def _natural(path: Path) -> list[str]:
    """Sorts frame2 before frame10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name.lower())]


def expand(path: Path) -> list[Path]:
    """The file itself, or the pictures and videos directly inside a folder."""
    try:
        if not path.is_dir():
            path.open("rb").close()
            return [path]
        found = [p for p in path.iterdir() if p.suffix.lower() in PICTURES | VIDEOS and not p.name.startswith(".")]
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    if not found:
        raise UserError(f"{path}: no pictures or videos in this folder")
    return sorted(found, key=_natural)


class Recording:
    """One picture or one video. Frame times count from its start."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = os.fsencode(path.name).decode(errors="replace")
        self.still = path.suffix.lower() in PICTURES
        self.fps = 0.0
        self.length = 1
        if not path.is_file():
            raise UserError(f"{path}: not a file")
        if path.stat().st_size == 0:
            raise UserError(f"{path}: the file is empty")
        if not self.still:
            # An absolute path, so that FFmpeg never takes a name with a colon for a protocol.
            self._video = cv2.VideoCapture(os.fsencode(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])  # type: ignore[call-overload]
            if not self._video.isOpened() or self._video.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi"):
                raise UserError(f"{path}: not a picture or video that can be read, or corrupt")
            if self._video.get(cv2.CAP_PROP_FRAME_WIDTH) * self._video.get(cv2.CAP_PROP_FRAME_HEIGHT) > MOST_PIXELS:
                raise UserError(f"{path}: over the limit of 100 megapixels")
            self.fps = self._video.get(cv2.CAP_PROP_FPS) or USUAL_FPS
            self.length = max(int(self._video.get(cv2.CAP_PROP_FRAME_COUNT)), 0)

    def __iter__(self) -> Iterator[Frame]:
        return self.every(0)

    def every(self, seconds: float) -> Iterator[Frame]:
        return self._picture() if self.still else self._frames(seconds)

    def _picture(self) -> Iterator[Frame]:
        try:
            picture = cv2.imdecode(np.fromfile(self.path, np.uint8), cv2.IMREAD_COLOR)
        except OSError as error:
            raise UserError(f"{self.path}: {error.strerror}") from error
        except cv2.error as error:
            raise UserError(f"{self.path}: corrupt, or over the limit of 100 megapixels") from error
        if picture is None:
            raise UserError(f"{self.path}: not a picture that can be read, or corrupt")
        yield Frame(picture, 0.0, 0, self.name, still=True)

    def _frames(self, gap: float) -> Iterator[Frame]:
        number = 0
        time = -1 / self.fps
        due = 0.0
        while self._video.grab():
            stated = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            time = stated if stated > time else time + 1 / self.fps
            if time >= due - 1e-6 and (picture := self._video.retrieve()[1]) is not None:
                due = time + gap
                yield Frame(picture, time, number, self.name)
            number += 1
        if number == 0:
            raise UserError(f"{self.path}: corrupt: no frame can be read")
        # Some containers only estimate their length, so a small shortfall means nothing.
        if max(number, time * self.fps) < 0.9 * self.length - self.fps:
            raise UserError(f"{self.path}: corrupt: it ends after {number} of {self.length} frames")
