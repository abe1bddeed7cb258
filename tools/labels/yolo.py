"""YOLO: a text file for each picture. A line is a class number, then a box or a polygon in shares of the picture."""

from functools import cache
from pathlib import Path

import yaml

from alight.config import read_text
from alight.errors import UserError

from .marks import Mark, Report, Sheet, numbers

NAME_FILES = ("classes.txt", "*.names", "*.yaml", "*.yml")  # LabelImg and Label Studio, Darknet and CVAT, Ultralytics


def _names_in(path: Path) -> dict[int, str]:
    if path.suffix in (".txt", ".names"):
        return dict(enumerate(read_text(path).rstrip().splitlines()))
    try:
        # The base loader keeps every value as text: a class called `no` or `1` stays a name.
        content = yaml.load(read_text(path), yaml.BaseLoader)
        names = content.get("names", ()) if isinstance(content, dict) else ()
        return {int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path}: cannot read the class names: {error}") from error


@cache
def class_names(folder: Path, top: Path) -> dict[int, str]:
    """From the nearest folder that has them. Ultralytics keeps them one above `train` and `valid`."""
    for place in (folder, *folder.parents):
        found = {path: names for glob in NAME_FILES for path in sorted(place.glob(glob)) if (names := _names_in(path))}
        for path, names in found.items():
            if names != next(iter(found.values())):
                raise UserError(f"{next(iter(found))} and {path} give different class names")
        if found:
            return next(iter(found.values()))
        if place == top.parent:
            break
    raise UserError(f"{folder}: YOLO labels need their class names, in classes.txt, a .names file or data.yaml")


def read(path: Path, picture: Path, top: Path, report: Report) -> Sheet:
    sheet, names = Sheet(picture, path, fractions=True), class_names(path.parent, top)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        where = f"{path}:{number}"
        if not line.strip():
            continue
        with report:
            kind, *values = numbers(where, line.split())
            if kind not in names:
                raise UserError(f"{where}: class {kind:g} has no name; there are {len(names)} names")
            if len(values) in (4, 5):  # the fifth is a prediction's score
                x, y, w, h = values[:4]
                box = x - w / 2, y - h / 2, x + w / 2, y + h / 2
            elif len(values) >= 6 and len(values) % 2 == 0:
                box = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
            else:
                raise UserError(f"{where}: expected a class and then x y w h, or the points of a polygon")
            if max(map(abs, values)) > 1.5:
                raise UserError(f"{where}: YOLO positions are shares of the picture, from 0 to 1, not pixels")
            sheet.marks.append(Mark(where, names[int(kind)], box))
    return sheet
