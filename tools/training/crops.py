"""Random views of a labelled picture, and ways to join views into one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from alight.arrays import Array
from alight.perception.detect import TERRAIN_STRIDE
from alight.perception.network import GREY

from ..labels.examples import IGNORE, UNKNOWN
from ..recipe import Recipe, Source
from .store import Stored

REGION_STRIDE = 2  # finer than the network's cells, so that a thin pole has a share in each that it crosses
LEAST_SEEN, LEAST_PART = 0.3, 120  # a cut object still counts with this share in view, or this many pixels


@dataclass
class Crop:
    picture: Array  # square, BGR
    boxes: Array  # rows of x0, y0, x1, y1, and the index of a label or IGNORE
    mask: Array  # sets of ground kinds at TERRAIN_STRIDE, or regions at REGION_STRIDE; else UNKNOWN


def _areas(boxes: Array) -> Array:
    sides: Array = boxes[:, 2:4] - boxes[:, :2]
    return np.asarray(sides.prod(1))


def cut(boxes: Array, window: tuple[float, float, float, float]) -> Array:
    """What shows of each box through a window."""
    inside = boxes[:, :4].clip(window[:2] * 2, window[2:] * 2)
    area, whole = _areas(inside), _areas(boxes)
    counts = (area >= LEAST_SEEN * whole) | ((area >= LEAST_PART) & (area >= 0.06 * whole))
    return np.column_stack([inside, np.where(counts, boxes[:, 4], IGNORE)])[area > 0].astype(np.float32)


def _aim(item: Stored, source: Source, reach: float, rng: np.random.Generator) -> Array:
    """Where a crop that is `reach` pixels across has its centre: mostly near something of the first label."""
    extent, boxes = np.array(item.example.size), item.example.boxes
    wanted = boxes[boxes[:, 4] == 0] if np.any(boxes[:, 4] == 0) else boxes[boxes[:, 4] > 0]
    centre = rng.random(2) * extent
    if len(wanted) and rng.random() < (0.4 if source.nadir else 0.7):
        box = wanted[rng.integers(len(wanted))]
        centre = (box[:2] + box[2:4]) / 2 + rng.uniform(-0.5, 0.5, 2) * reach
    # Some crops hang over the edge, since a picture seldom fills the network's input.
    half = np.minimum(reach * (0.3 if rng.random() < 0.1 else 0.49), extent / 2)
    return np.asarray(np.clip(centre, half, extent - half))


def crop(item: Stored, source: Source, recipe: Recipe, rng: np.random.Generator) -> Crop:
    size, degrees = recipe.crop, recipe.augment.rotate
    cell = REGION_STRIDE if recipe.head == "regions" else TERRAIN_STRIDE
    (width, height), boxes = item.example.size, item.example.boxes
    across = math.exp(rng.uniform(*np.log(source.across)))
    zoom, stretch = across / width, math.exp(rng.uniform(-0.1, 0.1))
    angle = math.radians(rng.uniform(-degrees, degrees) + 90 * rng.integers(4) * source.nadir)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    linear = np.diag([1, 1 / recipe.widen]) @ turn @ np.diag([zoom * stretch * (-1) ** rng.integers(2), zoom / stretch])
    shift = size / 2 - linear @ _aim(item, source, size / zoom, rng)

    def warp(image: Array, stride: int, flags: int, border: float) -> Array:
        part = linear @ np.diag([width / image.shape[1], height / image.shape[0]]) / stride
        matrix = np.column_stack([part, shift / stride + part @ (0.5, 0.5) - 0.5])
        return cv2.warpAffine(image, matrix, (size // stride,) * 2, flags=flags, borderValue=(border,) * 3)

    # A turned box is the one around the turned ellipse within it; its corners would make it too large.
    centres = (boxes[:, :2] + boxes[:, 2:4]) / 2 @ linear.T + shift
    halves = np.sqrt(((boxes[:, 2:4] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    mask, blank = item.mask(), np.full((size // cell,) * 2, UNKNOWN, np.uint8)
    return Crop(
        warp(item.picture(across), 1, cv2.INTER_LINEAR, GREY),
        cut(np.column_stack([centres - halves, centres + halves, boxes[:, 4]]), (0, 0, size, size)),
        blank if mask is None else warp(mask, cell, cv2.INTER_NEAREST, UNKNOWN),
    )


def mosaic(crops: list[Crop], rng: np.random.Generator) -> Crop:
    """A corner of each of four. None is shrunk, which would wipe out the smallest people."""
    size, joined, boxes = len(crops[0].picture), crops[0], []
    x, y = (rng.uniform(0.3, 0.7, 2) * size // TERRAIN_STRIDE * TERRAIN_STRIDE).astype(int).tolist()
    windows = (0, 0, x, y), (x, 0, size, y), (0, y, x, size), (x, y, size, size)
    for part, window in zip(crops, windows, strict=True):
        for whole, piece, stride in (joined.picture, part.picture, 1), (joined.mask, part.mask, size // len(part.mask)):
            x0, y0, x1, y1 = (edge // stride for edge in window)
            whole[y0:y1, x0:x1] = piece[y0:y1, x0:x1]
        boxes.append(cut(part.boxes, window))
    return Crop(joined.picture, np.concatenate(boxes), joined.mask)


def mixup(one: Crop, other: Crop, rng: np.random.Generator) -> Crop:
    share = rng.beta(32, 32)
    return Crop(
        cv2.addWeighted(one.picture, share, other.picture, 1 - share, 0),
        np.concatenate([one.boxes, other.boxes]),
        np.where(one.mask == other.mask, one.mask, UNKNOWN).astype(np.uint8),
    )
