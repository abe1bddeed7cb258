"""The folders that these commands read and write: `images/`, with `kinds/` and VisDrone `annotations/` beside it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from alight.arrays import Array
from alight.cameras.files import expand

from ..labels.examples import IGNORE, read_picture
from ..labels.kinds import KINDS_FOLDER


def masked_pictures(folder: Path, masks: str = "masks") -> Iterator[tuple[Path, Array]]:
    """Each picture's path, and its mask of class numbers."""
    for path in expand(folder / "images"):
        yield path, read_picture(folder / masks / f"{path.stem}.png", cv2.IMREAD_GRAYSCALE)


def regions(mask: Array, least: int) -> Array:
    """Rows of x0, y0, x1, y1, centre x, centre y for each connected region of `least` pixels or more."""
    _, _, stats, centres = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    rows = np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4], centres])[1:]
    return rows[stats[1:, cv2.CC_STAT_AREA] >= least].astype(np.float32)


def write(folder: Path, name: str, picture: Array, boxes: Array, sets: Array) -> None:
    """A picture with its boxes, and its sets of ground kinds."""
    for part in ("images", "annotations", KINDS_FOLDER):
        (folder / part).mkdir(parents=True, exist_ok=True)
    kinds = {IGNORE: 0, 0: 1, 1: 4}
    lines = [f"{x0:.1f},{y0:.1f},{x1 - x0:.1f},{y1 - y0:.1f},1,{kinds[int(k)]},0,0\n" for x0, y0, x1, y1, k in boxes]
    (folder / "annotations" / f"{name}.txt").write_text("".join(lines))
    cv2.imwrite(str(folder / "images" / f"{name}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 97])
    cv2.imwrite(str(folder / KINDS_FOLDER / f"{name}.png"), sets)


def write_regions(folder: Path, name: str, picture: Array, mask: Array, labels: tuple[str, ...], least: int) -> None:
    """A picture with its region mask, and each region of `least` pixels or more as a YOLO box."""
    for part in ("images", "labels", "regions"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    size, lines = np.tile(mask.shape[::-1], 2), []
    for index in range(len(labels)):
        for x0, y0, x1, y1 in regions(mask == index + 1, least)[:, :4] / size:
            lines.append(f"{index} {(x0 + x1) / 2:.6f} {(y0 + y1) / 2:.6f} {x1 - x0:.6f} {y1 - y0:.6f}\n")
    (folder / "classes.txt").write_text("".join(f"{label}\n" for label in labels))
    (folder / "labels" / f"{name}.txt").write_text("".join(lines))
    cv2.imwrite(str(folder / "images" / f"{name}.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 98])
    cv2.imwrite(str(folder / "regions" / f"{name}.png"), mask)


def write_cutouts(folder: Path, name: str, picture: Array, mask: Array, least: int) -> None:
    """Each region of a mask that the picture's edge does not cut, as a PNG with transparency."""
    folder.mkdir(parents=True, exist_ok=True)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    for index in range(1, count):
        x, y, width, height, area = stats[index].tolist()
        whole = x > 0 and y > 0 and x + width < mask.shape[1] and y + height < mask.shape[0]
        if whole and area >= least and max(width, height) < 400:
            window = slice(y, y + height), slice(x, x + width)
            sprite = np.dstack([picture[window], (parts[window] == index) * np.uint8(255)])
            cv2.imwrite(str(folder / f"{name}-{index}.png"), sprite)
