"""Region masks for the `sites` model: python -m tools.prepare.sites DUBAI AID VISDRONE GRAZ DATA.

It writes DATA/sites-dubai, sites-aid, sites-drone, sites-streets and sites-graz, and for the first three a `-test`
folder of other places. recipes/site-outlines.csv is model-labelled; its outlines are in hundredths of the picture.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array
from alight.cameras.files import expand
from alight.labels import SITE_LABELS

from ..labels.examples import UNKNOWN, read_picture
from . import folders

OUTLINES = Path(__file__).parent.parent / "recipes" / "site-outlines.csv"
VACANT, WIDTH = SITE_LABELS.index("vacant_land") + 1, 960
UNPAVED, TEST_TILES = (246, 41, 132), ("Tile 3", "Tile 8")  # BGR
# The labels call every garden and verge unpaved land. A plot is wider and larger than these shares of its picture.
LEAST_WIDTH, LEAST_AREA = 0.03, 0.01
BUILT_OR_GREEN = "Beach Commercial DenseResidential Forest Meadow MediumResidential Park Parking Playground School"
AID_EACH, AID_TEST_EVERY = 60, 5
GRAZ_LOOSE_GROUND = 2, 4  # dirt and gravel in gardens: neither a plot nor surely none


def plots(unpaved: Array) -> Array:
    side = round(LEAST_WIDTH * unpaved.shape[1]) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    _, parts, stats, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(np.uint8(1) * unpaved, cv2.MORPH_OPEN, disc))
    large = stats[:, cv2.CC_STAT_AREA] >= LEAST_AREA * unpaved.size
    return np.asarray(np.uint8(VACANT) * (large[parts.astype(int)] & (parts > 0)))


def _shrunk(picture: Array, method: int = cv2.INTER_AREA) -> Array:
    zoom = min(WIDTH / picture.shape[1], 1)
    return cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=method)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("dubai", "aid", "visdrone", "graz", "data"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()

    def write(source: str, test: bool, name: str, picture: Array, mask: Array) -> None:
        folders.write_regions(args.data / f"sites-{source}{'-test' * test}", name, picture, mask, SITE_LABELS, 100)

    for path in sorted(args.dubai.glob("Tile */images/*.jpg")):
        tile = path.parent.parent
        colours = _shrunk(read_picture(tile / "masks" / f"{path.stem}.png"), cv2.INTER_NEAREST)
        name, mask = f"{tile.name[-1]}-{path.stem}", plots((colours == UNPAVED).all(2))
        write("dubai", tile.name in TEST_TILES, name, _shrunk(read_picture(path)), mask)
    for kind in ("BareLand", *BUILT_OR_GREEN.split()):
        for number, path in enumerate(expand(args.aid / kind)[: None if kind == "BareLand" else AID_EACH]):
            picture = read_picture(path)
            mask = np.full(picture.shape[:2], VACANT * (kind == "BareLand"), np.uint8)
            write("aid", number % AID_TEST_EVERY == 0, path.stem, picture, mask)
    outlines = defaultdict(list)
    for row in csv.DictReader(OUTLINES.read_text().splitlines()):
        outlines[row["picture"]].append(row)
    for name, rows in outlines.items():
        picture = _shrunk(read_picture(args.visdrone / "images" / f"{name}.jpg"))
        mask = np.zeros(picture.shape[:2], np.uint8)
        for row in (row for row in rows if row["label"]):
            corners = np.array(row["outline"].split(), float).reshape(-1, 2) * mask.shape[::-1] / 100
            cv2.fillPoly(mask, [corners.round().astype(np.int32)], SITE_LABELS.index(row["label"]) + 1)
        # Few pictures show a site, so those have a folder, and so a share, of their own.
        test = rows[0]["use"] == "score"
        write("drone" if test or mask.any() else "streets", test, name, picture, mask)
    for path, classes in folders.masked_pictures(args.graz):
        mask = np.uint8(UNKNOWN) * np.isin(_shrunk(classes, cv2.INTER_NEAREST), GRAZ_LOOSE_GROUND)
        write("graz", False, path.stem, _shrunk(read_picture(path)), mask)


if __name__ == "__main__":
    main()
