"""Turn TU Graz Semantic Drone class masks into boxes and terrain masks.

python -m tools.training.graz SOURCE OUT, where SOURCE has `images/` and class-index `masks/`.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from . import folders

PERSON, CAR = 15, 17
GRASS, BARE = (3,), (1, 2, 4, 21)


def regions(mask: NDArray[np.bool_], least: int) -> NDArray[np.float32]:
    """Rows of x0, y0, x1, y1, centre x, centre y for each connected region of `least` pixels or more."""
    _, _, stats, centres = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    rows = np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4], centres])[1:]
    return rows[stats[1:, cv2.CC_STAT_AREA] >= least].astype(np.float32)


def convert(picture: NDArray[np.uint8], classes: NDArray[np.uint8]) -> folders.Labelled:
    # Some copies interpolated their masks, so a class counts only where its neighbours agree.
    square = np.ones((3, 3), np.uint8)
    sure = cv2.erode(classes, square) == cv2.dilate(classes, square)
    boxes = []
    for label, (index, least) in enumerate(((PERSON, 20), (CAR, 200))):
        solid = cv2.morphologyEx((classes == index).astype(np.uint8), cv2.MORPH_OPEN, square)
        joined = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        boxes += [(*(row[:4] + np.array([-1, -1, 1, 1])), label) for row in regions(joined > 0, least)]
    terrain = np.select([~sure, np.isin(classes, GRASS), np.isin(classes, BARE)], [folders.UNKNOWN, 0, 1], 3)
    return folders.Labelled(picture, np.array(boxes, np.float32).reshape(-1, 5), terrain.astype(np.uint8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    for path in folders.pictures(args.source):
        classes = folders.read_picture(args.source / "masks" / f"{path.stem}.png", cv2.IMREAD_GRAYSCALE)
        folders.write(args.out, path.stem, convert(folders.read_picture(path), classes))


if __name__ == "__main__":
    main()
