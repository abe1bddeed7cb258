"""Turn TU Graz Semantic Drone class masks into boxes, sets of ground kinds and cut-outs.

python -m tools.prepare.graz SOURCE DATA, where SOURCE has `images/` and class-index `masks/`.
It writes DATA/graz, and adds to DATA/cutouts.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array

from ..labels import kinds
from ..labels.examples import UNKNOWN, read_picture
from . import folders

PERSON, CAR = 15, 17
THINGS = (6,), (8,), (14,), (16,), (19, 20), (22,)  # rocks, vegetation, fence poles, dogs, trees, obstacles
GRASS, BARE = (3,), (1, 2, 4, 21)
# Every other class is an obstacle.
KINDS = {
    0: UNKNOWN,  # unlabelled
    1: kinds.PAVED | kinds.ROAD,  # "paved area" holds both terraces and streets
    2: kinds.BARE,  # dirt
    3: kinds.GRASS,
    4: kinds.BARE,  # gravel
    5: kinds.WATER,
    7: kinds.WATER,  # pool
    8: kinds.TREES | kinds.OBSTACLE,  # "vegetation" holds hedges, bushes and flower beds
    9: kinds.ROOF,
    19: kinds.TREES,
    20: kinds.TREES,  # without leaves
    21: kinds.BARE | kinds.PAVED,  # a marker that lies on the ground
    23: UNKNOWN,  # conflicting
}
SQUARE = np.ones((3, 3), np.uint8)


def convert(classes: Array) -> tuple[Array, Array]:
    """Boxes, and sets of ground kinds."""
    # Some copies interpolated their masks, so a class counts only where its neighbours agree.
    sure = cv2.erode(classes, SQUARE) == cv2.dilate(classes, SQUARE)
    boxes = []
    for label, (index, least) in enumerate(((PERSON, 20), (CAR, 200))):
        solid = cv2.morphologyEx((classes == index).astype(np.uint8), cv2.MORPH_OPEN, SQUARE)
        joined = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        boxes += [(*(row[:4] + np.array([-1, -1, 1, 1])), label) for row in folders.regions(joined > 0, least)]
    sets = kinds.translate(classes, KINDS, kinds.OBSTACLE)
    sets[~sure] = UNKNOWN
    return np.array(boxes, np.float32).reshape(-1, 5), sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    for path, classes in folders.masked_pictures(args.source):
        picture = read_picture(path)
        folders.write(args.data / "graz", path.stem, picture, *convert(classes))
        for things in ((PERSON,), *THINGS):
            solid = cv2.morphologyEx(np.isin(classes, things).astype(np.uint8), cv2.MORPH_OPEN, SQUARE)
            folder = args.data / "cutouts" / ("person" if things == (PERSON,) else "other")
            folders.write_cutouts(
                folder, f"graz-{path.stem}-{things[0]}", picture, solid, 120 if PERSON in things else 500
            )


if __name__ == "__main__":
    main()
