"""An endless stream of augmented crops with their targets."""

from __future__ import annotations

import math
from collections.abc import Iterator

import cv2
import numpy as np
from tqdm import tqdm

from alight import _core
from alight.arrays import Array
from alight.perception.crowd import LINK_SHARE, centres
from alight.perception.detect import STRIDE

from ..labels.examples import IGNORE, Example, training_examples
from ..recipe import Job, Source
from . import crops, light
from .crops import Crop
from .paste import Cutouts
from .shadows import add_aircraft_shadows
from .store import Stored

Batch = dict[str, Array]
SPREAD, LEAST_SPREAD = 0.17, 0.6  # of the bell around a centre: in box sizes, and in cells
LEAST_PRIOR = 0.05


def _chances(examples: list[Example], labels: int) -> Array:
    """Dense crowds are drawn more often, and so are pictures with a label that few others have."""
    counts = np.array([np.bincount(e.boxes[e.boxes[:, 4] >= 0, 4].astype(int), minlength=labels) for e in examples])
    rarity = np.sqrt(0.3 / np.maximum((counts > 0).mean(0), 0.01))
    return np.asarray(np.sqrt(4.0 + counts[:, 0]) * np.maximum(((counts > 0) * rarity).max(1), 1))


def box_targets(crop: Crop) -> Batch:
    """For each cell: the object that may claim it, how near its centre is, and whether the cell counts at all."""
    cells = len(crop.picture) // STRIDE
    owner, counted = np.full((cells, cells), -1, np.int64), np.ones((cells, cells), bool)
    prior, claim = np.zeros((2, cells, cells), np.float32)
    middles = np.arange(cells, dtype=np.float32) + 0.5
    for index, (x0, y0, x1, y1, label) in enumerate((crop.boxes / (*[STRIDE] * 4, 1)).tolist()):
        if label == IGNORE:
            counted[int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)] = False
            continue
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        sx, sy = max(SPREAD * (x1 - x0), LEAST_SPREAD), max(SPREAD * (y1 - y0), LEAST_SPREAD)
        rows, columns = (slice(max(int(c - 2.5 * s), 0), int(c + 2.5 * s) + 1) for c, s in ((y, sy), (x, sx)))
        bell = np.exp(-0.5 * (((middles[columns] - x) / sx) ** 2 + ((middles[rows, None] - y) / sy) ** 2))
        strength = bell / (sx * sy) ** 0.25  # someone in front of a lorry keeps their cells
        won = (strength > claim[rows, columns]) & (bell > LEAST_PRIOR)
        claim[rows, columns][won], prior[rows, columns][won], owner[rows, columns][won] = (
            strength[won],
            bell[won],
            index,
        )
    return {"owner": owner, "prior": prior, "counted": counted, "terrain": crop.mask}


def crowd_targets(boxes: Array, width: float) -> Batch:
    """The first label's count and mean clustering coefficient, from the kernel that runs on board."""
    people = boxes[boxes[:, 4] == 0]
    clustering = _core.crowd_graph(centres(people), LINK_SHARE * width)[2]
    return {"count": np.array(len(people), np.float32), "clustering": np.array(clustering, np.float32)}


class Batches:
    def __init__(self, job: Job, quiet: bool = False) -> None:
        self._recipe, self._items, chances = job.recipe, list[tuple[Stored, Source]](), []
        for name, examples in training_examples(job).items():
            source, rare = job.recipe.sources[name], job.recipe.augment.favour_rare
            progress = tqdm(examples, name, leave=False, disable=quiet or None)
            self._items += [(Stored(example, source.across, job.recipe), source) for example in progress]
            weights = _chances(examples, len(job.recipe.labels)) if rare else np.ones(len(examples))
            chances.append(weights / weights.sum() * source.share)
        self._edges, cutouts = np.cumsum(np.concatenate(chances)), job.recipe.augment.cutouts
        self._cutouts = Cutouts(job.data / cutouts, job.recipe.labels, job.recipe.role) if cutouts else None
        self.has_terrain = (job.recipe.role, job.recipe.head) == ("ground", "centres") and any(
            item.cached_mask for item, _ in self._items
        )

    def _pick(self, rng: np.random.Generator) -> tuple[Stored, Source]:
        return self._items[np.searchsorted(self._edges, rng.random() * self._edges[-1])]

    def _plain(self, rng: np.random.Generator) -> tuple[Crop, float]:
        item, source = self._pick(rng)
        crop = crops.crop(item, source, self._recipe, rng)
        add_aircraft_shadows(crop.picture, rng.poisson(source.shadows), rng)
        if self._cutouts:
            for _ in range(rng.poisson(source.paste)):
                self._cutouts.paste(crop, rng)
        return crop, source.weight

    def crop(self, rng: np.random.Generator) -> tuple[Crop, float]:
        """An RGB crop, and its weight in the loss."""
        augment = self._recipe.augment
        parts = [self._plain(rng) for _ in range(4 if rng.random() < augment.mosaic else 1)]
        crop = crops.mosaic([part for part, _ in parts], rng) if len(parts) > 1 else parts[0][0]
        if rng.random() < augment.mixup:
            parts.append(self._plain(rng))
            crop = crops.mixup(crop, parts[-1][0], rng)
        crop.picture = light.relight(crop.picture, augment, rng)
        return crop, sum(weight for _, weight in parts) / len(parts)

    def scene(self, rng: np.random.Generator) -> tuple[Crop, float]:
        """Most of a picture, squashed to a square, for a network that judges the whole."""
        (item, source), size = self._pick(rng), self._recipe.crop
        across = math.exp(rng.uniform(*np.log(source.across)))
        picture, share = item.picture(across), min(size / across, 1)
        extent = np.array(picture.shape[1::-1])
        (x0, y0), (width, height) = (
            (rng.random(2) * (1 - share) * extent).astype(int),
            np.ceil(share * extent).astype(int),
        )
        part = cv2.resize(picture[y0 : y0 + height, x0 : x0 + width], (size, size), interpolation=cv2.INTER_AREA)
        boxes = item.example.boxes * (*np.tile(extent / item.example.size, 2), 1) - (x0, y0, x0, y0, 0)
        boxes = crops.cut(boxes, (0, 0, width, height)) * (*[size / width] * 4, 1)  # distances keep their true shape
        part = light.relight(cv2.flip(part, 1) if rng.random() < 0.5 else part, self._recipe.augment, rng)
        return Crop(part, boxes, np.zeros(0, np.uint8)), source.weight

    def stream(self, seed: tuple[int, ...]) -> Iterator[Batch]:
        rng, whole = np.random.default_rng(seed), self._recipe.network == "crowd-fcn"
        # A crop is part of a picture, and people are linked by a share of the whole picture's width.
        width = self._recipe.crop if whole else self._recipe.sizes["default"].input[0]
        while True:
            drawn = [self.scene(rng) if whole else self.crop(rng) for _ in range(self._recipe.batch)]
            boxes = np.full((len(drawn), 1 + max(len(crop.boxes) for crop, _ in drawn), 5), IGNORE, np.float32)
            rows = []
            for index, (crop, weight) in enumerate(drawn):
                boxes[index, : len(crop.boxes)] = crop.boxes
                row = {"picture": crop.picture, "weight": np.array(weight, np.float32)}
                if self._recipe.head == "regions":
                    rows.append(row | {"regions": crop.mask})
                else:
                    rows.append(row | crowd_targets(crop.boxes, width) | ({} if whole else box_targets(crop)))
            yield {key: np.stack([row[key] for row in rows]) for key in rows[0]} | {"boxes": boxes}
