"""Decoded pictures, kept on disk at a few widths.

A crop then costs no JPEG decoding, a set may be larger than memory, and processes share one copy.
"""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array
from alight.errors import UserError
from alight.labels import TERRAIN

from ..labels import kinds
from ..labels.examples import IGNORE, UNKNOWN, Example, read_picture
from ..recipe import Recipe

CACHE = Path("runs/cache")
PAINTED_SIDE = 512
STEP = 1.5  # between widths; linear interpolation can shrink by this much without aliasing


def find_mask(example: Example, recipe: Recipe) -> Path | None:
    """Sets of kinds say more than a four-kind mask, so they come first."""
    if recipe.head == "regions":
        return example.mask("regions")
    return example.mask(kinds.KINDS_FOLDER) or example.mask("masks")


def read_mask(path: Path, recipe: Recipe) -> Array:
    """Region numbers, or sets of ground kinds."""
    mask = read_picture(path, cv2.IMREAD_GRAYSCALE)
    if path.parent.name == kinds.KINDS_FOLDER:
        if not mask.all():
            raise UserError(f"{path}: 0 is no ground kind; use {UNKNOWN} for unknown")
        return mask
    most = len(recipe.labels) if recipe.head == "regions" else len(TERRAIN) - 1
    if np.any((mask > most) & (mask != UNKNOWN)):
        raise UserError(f"{path}: a mask holds only 0 to {most}, and {UNKNOWN} for unknown")
    return mask if recipe.head == "regions" else kinds.from_terrain(mask)


def painted(example: Example) -> Array:
    """A region mask for a picture that has only boxes. Small ones lie over large ones."""
    shrink = max(max(example.size) / PAINTED_SIDE, 1)
    mask = np.zeros([max(round(side / shrink), 1) for side in example.size[::-1]], np.uint8)
    for *corners, label in sorted(example.boxes.tolist(), key=lambda b: (b[0] - b[2]) * (b[3] - b[1])):
        x0, y0, x1, y1 = (round(each / shrink) for each in corners)
        mask[y0:y1, x0:x1] = UNKNOWN if label == IGNORE else label + 1
    return mask


def _cached(path: Path, kind: object) -> Path:
    key = path.resolve(), path.stat().st_mtime_ns, path.stat().st_size, kind
    return CACHE / f"{hashlib.sha1(repr(key).encode()).hexdigest()}.npy"


def _save(path: Path, values: Array) -> None:
    part = path.with_suffix(f".{os.getpid()}.npy")
    try:
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(part, values)
        part.replace(path)
    except OSError as error:
        raise UserError(f"cannot write to {CACHE}: {error}") from error


class Stored:
    def __init__(self, example: Example, across: tuple[int, int], recipe: Recipe) -> None:
        self.example, (width, height) = example, example.size
        widths = [min(across[1], width)]
        while widths[-1] > across[0] * STEP:
            widths.append(round(widths[-1] / STEP))
        self._copies = {each: _cached(example.path, (each, example.upright)) for each in reversed(widths)}
        if not all(path.exists() for path in self._copies.values()):
            picture = example.picture()
            for each, path in self._copies.items():
                size = each, max(round(height * each / width), 1)
                _save(path, cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
        mask, self._paints = find_mask(example, recipe), recipe.head == "regions"
        self.cached_mask = mask and _cached(mask, ("regions", len(recipe.labels)) if self._paints else "sets")
        if mask and self.cached_mask and not self.cached_mask.exists():
            _save(self.cached_mask, read_mask(mask, recipe))

    def picture(self, across: float) -> Array:
        """The smallest copy that is at least so wide, or else the largest."""
        width = next((each for each in self._copies if each >= across), max(self._copies))
        return np.load(self._copies[width], mmap_mode="r")

    def mask(self) -> Array | None:
        if self.cached_mask:
            return np.load(self.cached_mask, mmap_mode="r")
        return painted(self.example) if self._paints else None
