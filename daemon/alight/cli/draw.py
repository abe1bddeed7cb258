"""Draws what alight found onto a picture."""

import contextlib
from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array
from ..errors import UserError
from ..labels import GROUND_LABELS
from ..messages import Detections
from ..storage import Outputs

Colour = tuple[int, int, int]
PERSON, OTHER, DANGER, SAFE, WHITE, PANEL = (
    (0, 215, 255),
    (255, 190, 70),
    (60, 60, 240),
    (110, 230, 90),
    (255, 255, 255),
    (32, 28, 26),
)


def text(picture: Array, words: str, at: tuple[int, int], colour: Colour = WHITE, size: float = 0.5) -> None:
    """`at` is the bottom left corner."""
    (width, height), below = cv2.getTextSize(words, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    cv2.rectangle(picture, (at[0] - 2, at[1] - height - 2), (at[0] + width + 2, at[1] + below), PANEL, -1)
    cv2.putText(picture, words, at, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)


def annotate(picture: Array, found: Detections, alerts: list[str], tracks: bool = True) -> Array:
    """Boxes, groups and alerts, on a copy. The picture may be the frame at another size."""
    picture, zoom = picture.copy(), picture.shape[1] / found.size[0]
    unit = max(picture.shape[1] / 1280, 0.75)
    if found.crowd.risk:
        strength = cv2.resize(np.array(found.crowd.risk, np.float32) / 400, picture.shape[1::-1])
        picture = cv2.blendLinear(picture, np.full_like(picture, DANGER), 1 - strength, strength)
    for group in found.crowd.groups if found.crowd.present else ():
        x0, y0, x1, y1 = (round(value * zoom) for value in group.box)
        cv2.rectangle(picture, (x0 - 6, y0 - 6), (x1 + 6, y1 + 6), DANGER, round(2 * unit))
        text(picture, f"group of {group.count}", (x0 - 4, y1 + round(24 * unit)), WHITE, 0.5 * unit)
    for each in found.objects:
        x0, y0, x1, y1 = (round(value * zoom) for value in each.box)
        colour = {"person": PERSON, "drone": DANGER}.get(each.label, OTHER)
        if found.camera == "sky" or each.label not in GROUND_LABELS:  # a box that touched a small thing would hide it
            x0, y0, x1, y1 = x0 - 4, y0 - 4, x1 + 4, y1 + 4
            words = f"{each.label} {each.track}" if tracks and each.track else each.label
            text(picture, words, (x0 + 2, y0 - 7 if y0 > 24 else y1 + 16), WHITE, 0.5 * unit)
        elif tracks and each.track and y1 - y0 > 28 * unit:
            text(picture, str(each.track), (x0 + 2, y0 - 5), colour, 0.4 * unit)
        cv2.rectangle(picture, (x0, y0), (x1, y1), colour, round(unit))
    for row, words in enumerate(alerts, 1):
        text(picture, words.upper(), (12, round(32 * unit * row)), DANGER, 0.8 * unit)
    return picture


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from error


def encode(picture: Array, suffix: str) -> bytes:
    return cv2.imencode(suffix, picture)[1].tobytes()


def save(path: Path, picture: Array) -> None:
    try:
        path.write_bytes(encode(picture, path.suffix))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error


def open_video(path: Path, fps: float, size: tuple[int, int]) -> cv2.VideoWriter:
    writer = cv2.VideoWriter(str(path.absolute()), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), round(fps, 2), size)
    if not writer.isOpened():
        raise UserError(f"{path}: cannot be written")
    return writer


class Video:
    """A video among the outputs. Closing it keeps the frames so far, if there are any."""

    def __init__(self, outputs: Outputs, name: str, fps: float, size: tuple[int, int]) -> None:
        self._outputs = outputs
        self._name = name
        self._is_empty = True
        with contextlib.ExitStack() as stack:
            self._draft = stack.enter_context(outputs.draft(name))
            self._writer = open_video(self._draft, fps, size)
            self._cleanup = stack.pop_all()

    def write(self, picture: Array) -> None:
        picture = np.ascontiguousarray(picture)  # OpenCV 5.1 reads past the end of a view
        is_grey = picture.ndim == 2
        self._writer.write(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if is_grey else picture)
        self._is_empty = False

    def close(self) -> None:
        with self._cleanup:
            self._writer.release()
            if self._is_empty:
                return
            # OpenCV reports no failed write. An MP4's index is written last, so one that opens is whole.
            if not cv2.VideoCapture(str(self._draft.absolute()), cv2.CAP_FFMPEG).isOpened():
                raise UserError(f"{self._outputs.folder / self._name}: cannot be written; is the disk full?")
            self._outputs.keep(self._draft, self._name)
