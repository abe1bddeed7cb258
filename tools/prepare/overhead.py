"""Reads pictures taken from straight above, with what their publishers say of them, for the terrain teacher."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from alight import _core
from alight.arrays import Array
from alight.perception.detect import STRIDE

from ..labels import kinds
from ..labels.examples import IGNORE, UNKNOWN, read_picture
from ..networks import checkpoints
from ..networks.layers import Network
from ..recipe import CHECKPOINTS
from . import folders

# The other surveyed scenes are for scoring, so they are never read here.
TRAINING_SCENES = "canyon-gorge", "canyon-plateau", "lava-park-ring", "stadium-east", "stadium-south"
TILE = 384  # pixels, or 38 m
VEHICLE = 1  # the label
VEHICLE_SCORE = 0.3
UNQUANTISED = 1.0, 0
DRONEDEPLOY_CAR = 200
DRONEDEPLOY_KINDS = {
    0: kinds.ROOF,
    40: kinds.OBSTACLE,
    80: kinds.TREES,
    120: kinds.WATER,
    160: kinds.GRASS | kinds.BARE | kinds.PAVED | kinds.ROAD,
    DRONEDEPLOY_CAR: kinds.OBSTACLE,
}
LEAST_CAR = 100  # pixels
TEKNOFEST_SIZE = 960, 540


@dataclass(frozen=True)
class Overhead:
    name: str
    picture: Array
    boxes: Array
    sets: Array  # of the ground kinds that each pixel may be


def _labelled(corners: Array, label: int) -> Array:
    return np.column_stack([corners[:, :4], np.full(len(corners), label)])


def _unknown(picture: Array) -> Array:
    return np.full(picture.shape[:2], UNKNOWN, np.uint8)


def _likely_vehicles(detector: Network, picture: Array) -> Array:
    with torch.no_grad():
        outputs = detector.see(torch.from_numpy(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))[None])
    heat, box = (outputs[name][0].permute(1, 2, 0).contiguous().numpy() for name in ("heat", "box"))
    found = _core.decode(heat, UNQUANTISED, box, UNQUANTISED, VEHICLE_SCORE)
    return np.asarray(found[found[:, -1] == VEHICLE, :4] * STRIDE).clip(0, TILE)


def scenes(folder: Path) -> Iterator[Overhead]:
    """Tiles of empty ground, full of rocks and bushes that are no people. Their parked cars are ignored."""
    detector = checkpoints.restore(checkpoints.read(CHECKPOINTS / "ground.pt")).eval()
    for scene in TRAINING_SCENES:
        whole = read_picture(folder / scene / "ground.jpg")
        starts = [np.linspace(0, side - TILE, side // TILE + 1).astype(int) for side in whole.shape[:2]]
        for y, x in itertools.product(*starts):
            tile = whole[y : y + TILE, x : x + TILE]
            parked = _labelled(_likely_vehicles(detector, tile), IGNORE)
            yield Overhead(f"{scene}-{y}-{x}", tile, parked, _unknown(tile))


def dronedeploy(folder: Path) -> Iterator[Overhead]:
    for path in sorted((folder / "image-chips").glob("*.png")):
        classes = read_picture(folder / "label-chips" / path.name, cv2.IMREAD_GRAYSCALE)
        cars = _labelled(folders.regions(classes == DRONEDEPLOY_CAR, LEAST_CAR), VEHICLE)
        yield Overhead(path.stem, read_picture(path), cars, kinds.translate(classes, DRONEDEPLOY_KINDS))


def teknofest(folder: Path) -> Iterator[Overhead]:
    """Their people have no labels, so the whole picture is ignored for boxes and teaches only the ground."""
    everything = _labelled(np.array([(0, 0, *TEKNOFEST_SIZE)]), IGNORE)
    for path in sorted(folder.rglob("*.jpg")):
        picture = cv2.resize(read_picture(path), TEKNOFEST_SIZE, interpolation=cv2.INTER_AREA)
        yield Overhead(path.stem, picture, everything, _unknown(picture))


READERS = {"scenes": scenes, "dronedeploy": dronedeploy, "teknofest": teknofest}
