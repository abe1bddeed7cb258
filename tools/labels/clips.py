"""Labels for a video: a text file of the same name, with lines of frame,id,x,y,w,h,class. Frames count from 1."""

from pathlib import Path

import numpy as np

from alight.arrays import Array
from alight.config import read_text
from alight.errors import UserError
from alight.labels import our_label

from .marks import numbers


def read_clip(video: Path) -> dict[int, list[tuple[str, Array]]]:
    """Each target's label and corners, by frame from 0."""
    path, frames = video.with_suffix(".txt"), dict[int, list[tuple[str, Array]]]()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        *words, name = line.split(",")
        if len(words) != 6:
            raise UserError(f"{path}:{number}: expected frame,id,x,y,w,h,class")
        frame, _, x, y, w, h = numbers(f"{path}:{number}", words)
        frames.setdefault(int(frame) - 1, []).append((our_label(name), np.array([x, y, x + w, y + h])))
    return frames
