"""Copy the pictures that show water, with the water turned green: python -m tools.prepare.green_water DATA.

Nearly all real water in the sources is blue or grey, and a pond full of algae must not pass for a lawn.
It reads the folders that tools.prepare.terrain_teacher labelled, and DATA/graz. It writes DATA/green-water.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array

from ..labels import kinds
from ..labels.examples import read_examples, read_picture, require_sound
from ..labels.marks import Report
from ..recipe import Recipe, Source
from . import folders

SOURCES = "visdrone", "graz", "dronedeploy"
LEAST_WATER = 0.04  # of a picture
MOST_WIDTH = 960
COPIES = 2
GREENS = (52, 96, 70), (70, 110, 84), (44, 70, 52), (84, 128, 110), (92, 120, 78)  # BGR
TINT_SPREAD = 0.08
WIDEST_GAP = np.ones((31, 31), np.uint8)  # in a mask's pixels
SHORE_BLUR = 3.0  # pixels


def without_gaps(sets: Array) -> Array:
    """What may be water is water where water surrounds it, so that the green has no holes."""
    surrounded = cv2.morphologyEx((sets == kinds.WATER).astype(np.uint8), cv2.MORPH_CLOSE, WIDEST_GAP) > 0
    return np.where(surrounded & (sets & kinds.WATER > 0), kinds.WATER, sets)


def turned_green(picture: Array, water: Array, rng: np.random.Generator) -> Array:
    """The water keeps its ripples and reflections."""
    grey = picture.mean(2, keepdims=True)
    colour = GREENS[rng.integers(len(GREENS))] * rng.normal(1, TINT_SPREAD, 3)
    green = colour * grey / max(grey[water].mean(), 1)
    share = cv2.GaussianBlur(water.astype(np.float32), (0, 0), SHORE_BLUR)[..., None]
    return np.asarray((picture + share * (green - picture)).clip(0, 255), np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rng = np.random.default_rng(0)
    report = Report()
    items = [item for source in SOURCES for item in read_examples(data / source, Recipe({}), Source(), report)]
    require_sound(report)
    for item in items:
        mask = item.mask(kinds.KINDS_FOLDER)
        if mask is None:
            continue
        sets = read_picture(mask, cv2.IMREAD_GRAYSCALE)
        if np.mean(sets == kinds.WATER) < LEAST_WATER:
            continue
        sets = without_gaps(sets)
        zoom = min(MOST_WIDTH / item.size[0], 1)
        picture = cv2.resize(item.picture(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        water = cv2.resize(sets, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) == kinds.WATER
        boxes = item.boxes * (zoom, zoom, zoom, zoom, 1)
        for copy in range(COPIES):
            green = turned_green(picture, water, rng)
            folders.write(data / "green-water", f"{item.path.stem}-{copy}", green, boxes, sets)


if __name__ == "__main__":
    main()
