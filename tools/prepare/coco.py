"""Cut people and everyday things out of COCO: python -m tools.prepare.coco IMAGES POLYGONS DATA.

POLYGONS holds YOLO polygons numbered by COCO category id. It adds to DATA/cutouts.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from ..labels.examples import read_picture
from . import folders

PERSON, VEHICLES = 1, (3, 4, 6, 7, 8)
LEAST_AREA = 700  # pixels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("images", "polygons", "data"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    for path in sorted(args.polygons.rglob("*.txt")):
        picture = read_picture(next(args.images.rglob(f"{path.stem}.jpg")))
        masks = []
        for line in path.read_text().splitlines():
            kind, *points = map(float, line.split())
            outline = (np.reshape(points, (-1, 2)) * picture.shape[1::-1]).round().astype(np.int32)
            masks.append((kind, cv2.fillPoly(np.zeros(picture.shape[:2], np.uint8), [outline], 1)))
        people = sum(mask for kind, mask in masks if kind == PERSON)
        for index, (kind, mask) in enumerate(masks):
            # Anything that overlaps a person may be their clothing, or have part of them in it.
            if kind == PERSON or (kind not in VEHICLES and not np.any(mask * people)):
                folder = args.data / "cutouts" / ("person" if kind == PERSON else "other")
                folders.write_cutouts(folder, f"coco-{path.stem}-{index}", picture, mask, LEAST_AREA)


if __name__ == "__main__":
    main()
