"""Works out how a YOLO export lays out its output, and what its classes are. It refuses to guess."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..arrays import Array
from ..config import Section, read_toml
from ..errors import UserError
from ..labels import our_label, plain

Family = Literal["yolov5", "yolov8", "end-to-end", "yolox"]
PYRAMIDS = (8, 16, 32), (4, 8, 16, 32), (8, 16, 32, 64)
COCO_COUNT = 80
COCO = {0: "person", 2: "car", 4: "airplane", 5: "bus", 7: "truck", 14: "bird"}
COCO |= {9: "traffic light", 10: "fire hydrant", 11: "stop sign", 12: "parking meter", 58: "potted plant"}
Choice = Literal["person", "vehicle", "drone", "bird", "airplane", "helicopter", "pole", "tree", "building", "skip"]


class Notes(Section, frozen=True):
    """What a user says of an export, in a TOML file of the same name."""

    layout: Family | None = None
    names: tuple[str, ...] | None = None
    classes: dict[str, Choice] = {}


@dataclass(frozen=True)
class Layout:
    family: Family
    transposed: bool  # a box is a column of the output, not a row
    cells: Array | None  # for each box: the x and y of its grid cell, and its stride
    labels: dict[int, str]  # ours, by the model's class number


def _cells(size: tuple[int, int], count: int, anchors: int) -> Array | None:
    for strides in PYRAMIDS:
        grids = [(np.indices((-(-size[1] // s), -(-size[0] // s))).reshape(2, -1), s) for s in strides]
        cells = np.concatenate([np.column_stack([x, y, np.full(len(x), s)]) for (y, x), s in grids])
        if anchors * len(cells) == count:
            return cells.astype(np.float32)
    return None


def _names(notes: Notes, metadata: dict[str, Any]) -> list[str] | None:
    names = notes.names or metadata.get("names")
    if isinstance(names, dict) and all(str(key).isdigit() for key in names):
        names = [names[key] for key in sorted(names, key=int)]
    return [str(name) for name in names] if isinstance(names, list | tuple) else None


def _candidates(
    shape: tuple[int, ...], size: tuple[int, int], metadata: dict[str, Any]
) -> list[tuple[Family, bool, int | None]]:
    """Each reading that the shape allows: family, whether transposed, and the number of classes if it shows."""
    found: list[tuple[Family, bool, int | None]] = []
    for transposed, (count, values) in (False, shape), (True, shape[::-1]):
        if _cells(size, count, 3) is not None and values > 5:
            found.append(("yolov5", transposed, values - 5))
        if _cells(size, count, 1) is not None and values > 4:
            found.append(("yolov8", transposed, values - 4))
            if values > 5 and "imgsz" not in metadata:
                found.append(("yolox", transposed, values - 5))
    if not found and shape[1] == 6:
        found.append(("end-to-end", False, None))
    return found


def _where(path: Path) -> str:
    return f"in {path.with_suffix('.toml')}"


def identify(
    path: Path, shapes: list[tuple[int, ...]], size: tuple[int, int], metadata: dict[str, Any], ours: tuple[str, ...]
) -> Layout:
    notes = read_toml(path.with_suffix(".toml"), Notes) if path.with_suffix(".toml").exists() else Notes()
    if metadata.get("task", "detect") != "detect" or metadata.get("head") == "RTDETRDecoder":
        raise UserError(f"model {path} was exported for {metadata.get('task')}, and is not a YOLO detector")
    tables = [shape for shape in shapes if len(shape) == 2]
    names = _names(notes, metadata)
    # YOLOv5 may list its three raw grids after the decoded table.
    alone = len(tables) == 1 and len(shapes[0]) == 2 and all(len(shape) == 4 for shape in shapes[1:])
    readings = _candidates(tables[0], size, metadata) if alone else []
    if not readings:
        raise UserError(f"model {path}: outputs of {', '.join(map(str, shapes))} are no YOLO layout that alight knows")
    if notes.layout and not (readings := [each for each in readings if each[0] == notes.layout]):
        raise UserError(f"model {path}: an output of {tables[0]} is not {notes.layout}, which is set {_where(path)}")
    fitting = [each for each in readings if each[2] == (len(names) if names else COCO_COUNT) or (names and not each[2])]
    if not fitting:
        could_be = " or ".join(f"{family} with {n} classes" if n else family for family, _, n in readings)
        has = f"has {len(names)} class names" if names else "has no class names"
        raise UserError(f"model {path} is {could_be}, but {has}: list them as `names` {_where(path)}")
    family, transposed, _ = fitting[0]
    mapped = {plain(name): label for name, label in notes.classes.items()}
    named = dict(enumerate(names)) if names else COCO
    if unknown := mapped.keys() - {plain(name) for name in named.values()}:
        raise UserError(f"model {path} has no class {min(unknown)!r}, which is mapped {_where(path)}")
    labels = {index: mapped.get(plain(name), our_label(name)) for index, name in named.items()}
    labels = {index: label for index, label in labels.items() if label in ours}
    if not labels:
        raise UserError(
            f"model {path}: none of its classes ({', '.join(list(named.values())[:8])}) is known to be"
            f" {' or '.join(ours)}: map them under [classes] {_where(path)}"
        )
    return Layout(family, transposed, _cells(size, tables[0][transposed], 1), labels)
