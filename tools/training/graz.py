"""Turn TU Graz Semantic Drone class masks into boxes and terrain masks.

python -m tools.training.graz SOURCE OUT, where SOURCE has `images/` and class-index `masks/`.
It writes OUT/graz and OUT/graz-pasted.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array

from . import folders
from .shadows import add_aircraft_shadows

PERSON, CAR = 15, 17
COPIES, PASTED = 5, 10  # copies of each picture, and people added to each
THINGS = 6, 8, 14, 19, 22  # rocks, vegetation, fence poles, trees, obstacles
GRASS, BARE = (3,), (1, 2, 4, 21)


def regions(mask: Array, least: int) -> Array:
    """Rows of x0, y0, x1, y1, centre x, centre y for each connected region of `least` pixels or more."""
    _, _, stats, centres = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    rows = np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4], centres])[1:]
    return rows[stats[1:, cv2.CC_STAT_AREA] >= least].astype(np.float32)


def convert(picture: Array, classes: Array) -> folders.Labelled:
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


def cut_outs(picture: Array, wanted: Array) -> list[Array]:
    """Each whole region of a mask as BGRA, in a square with room to turn."""
    solid = cv2.morphologyEx(wanted.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    sprites = []
    for x0, y0, x1, y1 in regions(solid > 0, 120)[:, :4].astype(int).tolist():
        side = 2 * max(x1 - x0, y1 - y0)
        if x0 > 0 and y0 > 0 and x1 < wanted.shape[1] and y1 < wanted.shape[0] and side < 300:
            sprite, top, left = np.zeros((side, side, 4), np.uint8), (side - y1 + y0) // 2, (side - x1 + x0) // 2
            sprite[top : top + y1 - y0, left : left + x1 - x0] = np.dstack(
                [picture[y0:y1, x0:x1], solid[y0:y1, x0:x1] * 255]
            )
            sprites.append(sprite)
    return sprites


def paste(
    item: folders.Labelled, people: list[Array], things: list[Array], rng: np.random.Generator
) -> folders.Labelled:
    """Add turned and resized people, some with a shadow: the set has few, and nearly all on one street.

    Other things are pasted in the same way, so that a pasted look is no sign of a person.
    """
    assert item.terrain is not None
    picture, terrain, boxes = item.picture.astype(np.float32), item.terrain.copy(), item.boxes.tolist()
    add_aircraft_shadows(picture, 4, rng)
    for sprites in [people, things] * PASTED:
        index = rng.integers(len(sprites))
        side = int(np.clip(len(sprites[index]) * np.exp(rng.uniform(-1.0, 0.4)), 24, 240))
        sprite = cv2.resize(sprites[index], (side, side), interpolation=cv2.INTER_AREA)
        sprite = cv2.warpAffine(
            sprite, cv2.getRotationMatrix2D((side / 2, side / 2), rng.uniform(0, 360), 1), (side, side)
        )
        y, x = (int(rng.integers(extent - side)) for extent in terrain.shape)
        area, alpha = (slice(y, y + side), slice(x, x + side)), sprite[..., 3:] / 255
        left, top, width, height = cv2.boundingRect((alpha > 0.5).astype(np.uint8))
        box = x + left, y + top, x + left + width, y + top + height
        if not width or any(box[0] < b[2] and b[0] < box[2] and box[1] < b[3] and b[1] < box[3] for b in boxes):
            continue
        shadow = (
            np.roll(alpha, rng.integers(-side // 5, side // 5 + 1, 2), (0, 1))
            * rng.uniform(0.4, 0.85)
            * (rng.random() < 0.6)
        )
        colours = sprite[..., :3] if rng.random() < 0.7 else sprite[..., rng.permutation(3)]
        picture[area] = picture[area] * (1 - shadow) * (1 - alpha) + colours * rng.uniform(0.75, 1.2) * alpha
        terrain[area][alpha[..., 0] > 0.5] = 3
        boxes += [[*box, 0]] * (sprites is people)
    return folders.Labelled(picture.clip(0, 255).astype(np.uint8), np.array(boxes, np.float32).reshape(-1, 5), terrain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    items, people, things, rng = {}, [], [], np.random.default_rng(0)
    for path in folders.pictures(args.source):
        classes = folders.read_picture(args.source / "masks" / f"{path.stem}.png", cv2.IMREAD_GRAYSCALE)
        items[path.stem] = convert(folders.read_picture(path), classes)
        people += cut_outs(items[path.stem].picture, classes == PERSON)
        things += cut_outs(items[path.stem].picture, np.isin(classes, THINGS))
    for name, item in items.items():
        folders.write(args.out / "graz", name, item)
        for copy in range(COPIES):
            folders.write(args.out / "graz-pasted", f"{name}-{copy}", paste(item, people, things, rng))


if __name__ == "__main__":
    main()
