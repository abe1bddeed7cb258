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

from ..labels.examples import UNKNOWN, Example, read_picture

CACHE = Path("runs/cache")
STEP = 1.5  # between widths; linear interpolation can shrink by this much without aliasing


def read_mask(path: Path) -> Array:
    mask = read_picture(path, cv2.IMREAD_GRAYSCALE)
    if np.any((mask >= len(TERRAIN)) & (mask != UNKNOWN)):
        raise UserError(f"{path}: a terrain mask holds only 0 to {len(TERRAIN) - 1}, and {UNKNOWN} for unknown")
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
    def __init__(self, example: Example, across: tuple[int, int]) -> None:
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
        self._mask = example.mask and _cached(example.mask, "mask")
        if example.mask and self._mask and not self._mask.exists():
            _save(self._mask, read_mask(example.mask))

    def picture(self, across: float) -> Array:
        """The smallest copy that is at least so wide, or else the largest."""
        width = next((each for each in self._copies if each >= across), max(self._copies))
        return np.load(self._copies[width], mmap_mode="r")

    def terrain(self) -> Array | None:
        return np.load(self._mask, mmap_mode="r") if self._mask else None
