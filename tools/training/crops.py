"""Random augmented crops, and the targets that the network should give for them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from alight.arrays import Array

from .folders import IGNORE, UNKNOWN, Labelled
from .network import LABELS, MEAN, STRIDE, TERRAIN_STRIDE


@dataclass(frozen=True)
class Source:
    """One folder of a recipe."""

    items: list[Labelled]
    share: float
    zoom: tuple[float, float]
    nadir: bool  # seen from straight above, so any quarter turn is a real view
    weight: float  # on the loss; a crop with one person would otherwise count for little beside a crowd

    def chances(self) -> Array:
        """Pictures with more people are drawn more often."""
        weights = np.sqrt([4.0 + np.sum(item.boxes[:, 4] == 0) for item in self.items])
        return np.asarray(weights / weights.sum() * self.share)


def crop(item: Labelled, source: Source, size: int, rng: np.random.Generator) -> Labelled:
    height, width = item.picture.shape[:2]
    zoom = math.exp(rng.uniform(*np.log(source.zoom)))
    people = item.boxes[item.boxes[:, 4] == 0]
    if len(people) and rng.random() < (0.4 if source.nadir else 0.7):
        person = people[rng.integers(len(people))]
        centre = (person[:2] + person[2:4]) / 2 + rng.uniform(-0.42, 0.42, 2) * size / zoom
    else:
        centre = rng.random(2) * (width, height)
    half = np.minimum(size / zoom / 2 - 4, (width / 2, height / 2))
    centre = np.clip(centre, half, (width, height) - half)
    stretch = math.exp(rng.uniform(-0.1, 0.1))
    linear = np.diag([zoom * stretch * rng.choice((-1, 1)), zoom / stretch])
    if source.nadir:
        linear = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), int(rng.integers(4))) @ linear
    shift = size / 2 - linear @ centre

    def warp(image: Array, stride: int, flags: int, border: float) -> Array:
        part = linear @ np.diag([width / image.shape[1], height / image.shape[0]]) / stride
        matrix = np.column_stack([part, shift / stride + part @ (0.5, 0.5) - 0.5])
        return cv2.warpAffine(image, matrix, (size // stride,) * 2, flags=flags, borderValue=(border,) * 3)

    corners = item.boxes[:, :4].reshape(-1, 2, 2) @ linear.T + shift
    whole = np.concatenate([corners.min(1), corners.max(1)], axis=1)
    inside = whole.clip(0, size)
    seen = np.prod(inside[:, 2:] - inside[:, :2], 1) / np.maximum(np.prod(whole[:, 2:] - whole[:, :2], 1), 1e-6)
    boxes = np.column_stack([inside, np.where(seen < 0.3, IGNORE, item.boxes[:, 4])])[seen > 0]
    terrain = None if item.terrain is None else warp(item.terrain, TERRAIN_STRIDE, cv2.INTER_NEAREST, UNKNOWN)
    return Labelled(relight(warp(item.picture, 1, cv2.INTER_LINEAR, MEAN), rng), boxes.astype(np.float32), terrain)


def relight(picture: Array, rng: np.random.Generator) -> Array:
    """Vary exposure, colour, haze and blur, and return RGB."""
    saturation = rng.uniform(0.7, 1.3)
    gain = math.exp(rng.normal(-0.03, 0.2)) * rng.normal(1, 0.05, (3, 1))
    haze = rng.uniform(0, 0.35) if rng.random() < 0.12 else 0.0
    mix = (saturation * np.eye(3)[::-1] + (1 - saturation) / 3) * gain * (1 - haze)
    picture = cv2.transform(picture, np.column_stack([mix, np.full(3, 190 * haze + rng.normal(0, 6))]))
    if rng.random() < 0.08:
        picture = cv2.blur(picture, [(3, 1), (1, 3), (3, 3)][rng.integers(3)])
    return picture


def targets(item: Labelled, size: int) -> dict[str, Array]:
    """Centre heat, cells to count, a weighted box for the cells around each centre, and terrain."""
    cells = size // STRIDE
    heat = np.zeros((len(LABELS), cells, cells), np.float32)
    counted = np.ones((1, cells, cells), np.float32)
    box = np.zeros((4, cells, cells), np.float32)
    weight = np.zeros((cells, cells), np.float32)
    claim = np.zeros((cells, cells), np.float32)
    for row in item.boxes.tolist():
        x0, y0, x1, y1 = (v / STRIDE for v in row[:4])
        if row[4] == IGNORE:
            counted[0, int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)] = 0
            continue
        cx, cy = min(int((x0 + x1) / 2), cells - 1), min(int((y0 + y1) / 2), cells - 1)
        sx, sy = max(0.15 * (x1 - x0), 0.4), max(0.15 * (y1 - y0), 0.4)
        xs = slice(max(cx - int(2.5 * sx), 0), min(cx + int(2.5 * sx) + 1, cells))
        ys = slice(max(cy - int(2.5 * sy), 0), min(cy + int(2.5 * sy) + 1, cells))
        dx, dy = np.arange(xs.start, xs.stop) - cx, np.arange(ys.start, ys.stop)[:, None] - cy
        bell = np.exp(-0.5 * ((dx / sx) ** 2 + (dy / sy) ** 2))
        np.maximum(heat[int(row[4]), ys, xs], bell, out=heat[int(row[4]), ys, xs])
        near = np.sqrt(bell) * (abs(dx) <= 2) * (abs(dy) <= 2)
        won = near > claim[ys, xs]
        claim[ys, xs][won] = near[won]
        weight[ys, xs][won] = (near / near.sum())[won]
        box[:, ys, xs][:, won] = np.array([[x0], [y0], [x1], [y1]])
    blank = np.full((size // TERRAIN_STRIDE,) * 2, UNKNOWN, np.uint8)
    terrain = blank if item.terrain is None else item.terrain
    return {"picture": item.picture, "heat": heat, "counted": counted, "box": box, "weight": weight, "terrain": terrain}


class Batches:
    def __init__(self, sources: list[Source], size: int, batch: int, seed: int) -> None:
        self._items = [(item, source) for source in sources for item in source.items]
        self._edges = np.cumsum(np.concatenate([source.chances() for source in sources]))
        self._size, self._batch, self._rng = size, batch, np.random.default_rng(seed)

    def draw(self) -> dict[str, Array]:
        picks = np.searchsorted(self._edges, self._rng.random(self._batch) * self._edges[-1])
        drawn = [self._items[i] for i in picks]
        rows = [targets(crop(item, source, self._size, self._rng), self._size) for item, source in drawn]
        emphasis = np.array([source.weight for _, source in drawn], np.float32)
        return {key: np.stack([row[key] for row in rows]) for key in rows[0]} | {"emphasis": emphasis}
