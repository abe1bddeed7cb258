"""Pastes cut-out people and things into crops.

Turned to any angle, someone photographed standing or sitting looks like someone lying on the ground. Things that
have no label are pasted in the same way, so that a pasted look is no sign of a person. Things that fly stay
near level, cast no shadow, and are left out where the backdrop would hide them.
"""

from __future__ import annotations

import math
from pathlib import Path

import cv2
import numpy as np

from alight.config import Role
from alight.errors import UserError
from alight.perception.detect import TERRAIN_STRIDE

from ..labels.examples import read_picture
from ..labels.kinds import OBSTACLE
from .crops import Crop, cut

OTHER = "other"
SIZES, MOST_ENLARGED = (9, 150), 2.5  # pixels along a cut-out's longer side
BANK, LEAST_CONTRAST = 16, 14  # degrees of spread, and levels
CLUTTER = 4.0  # the smallest must stand out by this many spreads of its backdrop, or the network learns to guess


class Cutouts:
    def __init__(self, folder: Path, labels: tuple[str, ...], role: Role) -> None:
        """The folder holds PNGs with transparency, in one folder for each label and one called `other`."""
        self._kinds, self._aloft = [], role == "sky"
        for label, name in [*enumerate(labels), (None, OTHER)]:
            sprites = {path: read_picture(path, cv2.IMREAD_UNCHANGED) for path in sorted((folder / name).glob("*.png"))}
            for path, sprite in sprites.items():
                if sprite.shape[2:] != (4,) or sprite.dtype != np.uint8:
                    raise UserError(f"{path}: a cut-out must be 8-bit colour with transparency")
            self._kinds += [(label, list(sprites.values()))] * bool(sprites)
        if not self._kinds:
            raise UserError(f"{folder}: no PNG cut-outs in folders named {', '.join((*labels, OTHER))}")

    def paste(self, crop: Crop, rng: np.random.Generator) -> None:
        """Half are of the first kind."""
        kinds = (rng.random() < 0.5 and self._kinds[1:]) or self._kinds[:1]
        label, sprites = kinds[rng.integers(len(kinds))]
        sprite, size = sprites[rng.integers(len(sprites))], len(crop.picture)
        longest = max(sprite.shape)
        zoom = min(math.exp(rng.uniform(*np.log(SIZES))) / longest, MOST_ENLARGED)
        width, height = (max(round(side * zoom * rng.uniform(0.8, 1.1)), 2) for side in sprite.shape[1::-1])
        sprite = cv2.resize(sprite, (width, height), interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
        side = round(1.5 * max(width, height))
        matrix = cv2.getRotationMatrix2D(
            (width / 2, height / 2), rng.normal(0, BANK) if self._aloft else rng.uniform(0, 360), 1
        )
        matrix[:, 2] = matrix[:, 2] + (side - np.array([width, height])) / 2
        # A clear border of its own colour, or the turn would give it a dark rim.
        edge = (*cv2.mean(sprite, sprite[..., 3])[:3], 0)
        sprite = cv2.warpAffine(sprite, matrix, (side, side), borderValue=edge)
        x, y = (rng.uniform(-0.25 * max(width, height), size + 0.25 * max(width, height), 2) - side / 2).astype(int)
        left, top, width, height = cv2.boundingRect((sprite[..., 3] > (64 if self._aloft else 127)).astype(np.uint8))
        box = np.array([x + left, y + top, x + left + width, y + top + height, label or 0], np.float32)
        shown = cut(box[None], (0, 0, size, size))
        if not len(shown) or np.any((box[:2] < crop.boxes[:, 2:4]).all(1) & (crop.boxes[:, :2] < box[2:4]).all(1)):
            return

        alpha = sprite[..., 3:].astype(np.float32) / 255
        shadow = np.roll(alpha, rng.integers(-side // 6, side // 6 + 1, 2).tolist(), (0, 1)) * rng.uniform(0.4, 0.85)
        colours = sprite[..., :3] if rng.random() < 0.75 else sprite[..., rng.permutation(3)]
        part = slice(max(-y, 0), min(size - y, side)), slice(max(-x, 0), min(size - x, side))
        area = slice(max(y, 0), y + side), slice(max(x, 0), x + side)
        behind = (1 - shadow[part] * (rng.random() < 0.6 and not self._aloft)) * (1 - alpha[part])
        mixed = crop.picture[area] * behind + colours[part] * (alpha[part] * rng.uniform(0.7, 1.2))
        if self._aloft:
            least = max(LEAST_CONTRAST, CLUTTER * crop.picture[area].std((0, 1)).mean() * SIZES[0] / max(width, height))
            if np.abs(mixed - crop.picture[area]).mean(2).sum() <= least * alpha[part].sum():
                return
        crop.picture[area] = mixed.clip(0, 255)
        solid = np.zeros((size, size), bool)
        solid[area] = alpha[part][..., 0] > 0.5
        middles = slice(TERRAIN_STRIDE // 2, None, TERRAIN_STRIDE)
        crop.mask[solid[middles, middles]] = OBSTACLE
        if label is not None:
            crop.boxes = np.concatenate([crop.boxes, shown])
