"""Region masks for the `ahead` model: python -m tools.prepare.ahead CAMVID DATA.

CAMVID is SegNet's copy, with 11 classes. It writes DATA/camvid, camvid-val, camvid-test, and drawn-ahead.
"""

import argparse
from pathlib import Path

import numpy as np

from alight.cameras.files import expand
from alight.geometry.view import View, rotation
from alight.labels import LABELS
from alight.sim import course

from ..labels.examples import UNKNOWN, read_picture
from . import folders

CLASSES = {1: "building", 2: "pole", 5: "tree", 8: "vehicle", 9: "person", 10: "person"}
UNLABELLED, LEAST_PIXELS = 11, 100
FIRST_SEED, COURSES, VIEWS = 1_000_000, 300, 3  # far from the seeds that are flown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camvid", type=Path)
    parser.add_argument("data", type=Path)
    args, labels, rng = parser.parse_args(), LABELS["ahead"], np.random.default_rng(0)
    ours = np.zeros(256, np.uint8)
    ours[[*CLASSES, UNLABELLED]] = *(labels.index(label) + 1 for label in CLASSES.values()), UNKNOWN
    for split, name in ("train", "camvid"), ("val", "camvid-val"), ("test", "camvid-test"):
        for path in expand(args.camvid / split):
            mask = ours[read_picture(args.camvid / f"{split}annot" / path.name)[..., 0]]
            folders.write_regions(args.data / name, path.stem, read_picture(path), mask, labels, LEAST_PIXELS)
    for seed in range(FIRST_SEED, FIRST_SEED + COURSES):
        field = course.Course.draw(seed)
        for number in range(VIEWS):
            near = field.obstacles[rng.integers(len(field.obstacles))]
            heading = rng.normal(0, 0.7)
            place = near.place - (near.width + rng.uniform(0.5, 20 * rng.random() + 1)) * np.exp(1j * heading)
            turn = rotation(rng.normal(0, 0.08), rng.normal(0, 0.08), heading + rng.normal(0, 0.3))
            view = View.of((place.real, place.imag, -rng.uniform(1, 3.5)), turn, (0, 0, 0), course.SIZE, 80)
            picture, mask = field.render(view, number)
            folders.write_regions(args.data / "drawn-ahead", f"{seed}-{number}", picture, mask, labels, LEAST_PIXELS)


if __name__ == "__main__":
    main()
