"""Labelled pictures on disk: `images/`, VisDrone or YOLO boxes, and optional terrain `masks/`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

IGNORE = -1
UNKNOWN = 255
VISDRONE_CLASSES = {0: IGNORE, 1: 0, 2: 0, 4: 1, 5: 1, 6: 1, 9: 1}
COCO_CLASSES = {0: 0, 2: 1, 5: 1, 7: 1}


@dataclass(frozen=True)
class Labelled:
    picture: NDArray[np.uint8]  # BGR
    boxes: NDArray[np.float32]  # rows of x0, y0, x1, y1, label or IGNORE
    terrain: NDArray[np.uint8] | None  # class index or UNKNOWN; covers the picture at any resolution


def pictures(folder: Path) -> list[Path]:
    found = sorted(p for p in (folder / "images").glob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png"))
    if not found:
        raise SystemExit(f"no pictures in {folder / 'images'}")
    return found


def read_picture(path: Path, flags: int = cv2.IMREAD_COLOR) -> NDArray[np.uint8]:
    picture = cv2.imread(str(path), flags)
    if picture is None:
        raise SystemExit(f"cannot read {path}")
    return np.asarray(picture, np.uint8)


def read_visdrone(path: Path) -> NDArray[np.float32]:
    rows = []
    for line in path.read_text(encoding="utf-8-sig").split():
        x, y, w, h, _, kind = map(float, line.split(",")[:6])
        if int(kind) in VISDRONE_CLASSES:
            rows.append((x, y, x + w, y + h, VISDRONE_CLASSES[int(kind)]))
    return np.array(rows, np.float32).reshape(-1, 5)


def read_yolo(path: Path, width: int, height: int) -> NDArray[np.float32]:
    """Read YOLO boxes that use COCO's class numbers."""
    rows = []
    for line in path.read_text(encoding="utf-8-sig").strip().splitlines():
        kind, x, y, w, h = map(float, line.split())
        if int(kind) in COCO_CLASSES:
            corners = (x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height
            rows.append((*corners, COCO_CLASSES[int(kind)]))
    return np.array(rows, np.float32).reshape(-1, 5)


def read(path: Path, width: int) -> Labelled:
    """Read one picture with its labels, reduced to at most `width` pixels across."""
    folder, picture = path.parent.parent, read_picture(path)
    if (folder / "annotations").is_dir():
        boxes = read_visdrone(folder / "annotations" / f"{path.stem}.txt")
    else:
        boxes = read_yolo(folder / "labels" / f"{path.stem}.txt", picture.shape[1], picture.shape[0])
    scale = width / picture.shape[1]
    if scale < 1:
        picture = np.asarray(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
        boxes[:, :4] *= scale
    mask = folder / "masks" / f"{path.stem}.png"
    return Labelled(picture, boxes, read_picture(mask, cv2.IMREAD_GRAYSCALE) if mask.exists() else None)


def write(folder: Path, name: str, item: Labelled) -> None:
    for part in ("images", "annotations", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    kinds = {IGNORE: 0, 0: 1, 1: 4}
    lines = [
        f"{x0:.1f},{y0:.1f},{x1 - x0:.1f},{y1 - y0:.1f},1,{kinds[int(k)]},0,0\n" for x0, y0, x1, y1, k in item.boxes
    ]
    (folder / "annotations" / f"{name}.txt").write_text("".join(lines))
    cv2.imwrite(str(folder / "images" / f"{name}.jpg"), item.picture, [cv2.IMWRITE_JPEG_QUALITY, 97])
    if item.terrain is not None:
        cv2.imwrite(str(folder / "masks" / f"{name}.png"), item.terrain)
