"""Checked examples: each picture with its boxes in pixels and the recipe's labels."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from alight.arrays import Array
from alight.errors import UserError
from alight.labels import our_label, plain

from ..recipe import Job, Recipe, Source
from .folder import read_sheets
from .marks import Mark, Report, Sheet

IGNORE = -1  # the label of a region that is neither an example nor background
UNKNOWN = 255  # in a terrain mask


@dataclass(frozen=True)
class Example:
    path: Path
    size: tuple[int, int]
    boxes: Array  # rows of x0, y0, x1, y1, and the index of a label or IGNORE
    upright: bool = True  # false if it was labelled without the turn that its EXIF tag asks for

    def mask(self, folder: str) -> Path | None:
        path = self.path.parent.parent / folder / f"{self.path.stem}.png"
        return path if path.is_file() else None

    def picture(self) -> Array:
        return read_picture(self.path, cv2.IMREAD_COLOR | (0 if self.upright else cv2.IMREAD_IGNORE_ORIENTATION))

    def held_out(self, share: float) -> bool:
        """By name, so that adding pictures never moves one across."""
        return zlib.crc32(bytes(Path(self.path.name))) / 2**32 < share


def read_picture(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    content = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(content, flags) if content.size else None
    if picture is None:
        raise UserError(f"{path}: not a picture that can be read, or corrupt")
    return picture


def _size(sheet: Sheet) -> tuple[tuple[int, int], bool]:
    try:
        with Image.open(sheet.picture) as image:
            stored = image.size
            turned = image.format != "PNG" and image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
    except (OSError, Image.DecompressionBombError) as error:
        raise UserError(f"{sheet.picture}: not a picture that can be read: {error}") from error
    shown = (stored[1], stored[0]) if turned else stored
    if sheet.size not in (None, shown, stored):
        stated = "x".join(map(str, sheet.size or ()))
        raise UserError(
            f"{sheet.origin}: labels a picture of {stated}, but {sheet.picture.name} is {shown[0]}x{shown[1]}"
        )
    return sheet.size or shown, sheet.size in (None, shown)


def _label(mark: Mark, recipe: Recipe, skip_others: bool) -> int | None:
    known = {plain(label): label for label in recipe.labels} | {plain(k): v for k, v in recipe.classes.items()}
    label = known.get(plain(mark.name)) or known.get(our_label(mark.name))
    if mark.name == "ignored region" or label == "ignore":
        return IGNORE
    if label == "skip" or (label is None and skip_others):
        return None
    if label is None:
        raise UserError(
            f"{mark.where}: unknown class {mark.name!r}: add it to the recipe's labels, or map it under [classes]"
        )
    return IGNORE if mark.ignored else recipe.labels.index(label)


def _example(sheet: Sheet, recipe: Recipe, skip_others: bool, report: Report) -> Example:
    (size, upright), rows = _size(sheet), []
    for mark in sheet.marks:
        with report:
            label = _label(mark, recipe, skip_others)
            x0, y0, x1, y1 = np.multiply(mark.box, size * 2 if sheet.fractions else 1).tolist()
            if x1 < x0 or y1 < y0:
                raise UserError(f"{mark.where}: the box has a negative width or height")
            if (x0 > size[0] or y0 > size[1] or x1 < 0 or y1 < 0) and x1 > x0 and y1 > y0:
                raise UserError(f"{mark.where}: the box lies outside the picture, which is {size[0]}x{size[1]}")
            row = max(x0, 0), max(y0, 0), min(x1, size[0]), min(y1, size[1]), label
            if row[0] >= row[2] or row[1] >= row[3]:
                report.notes.append(f"{mark.where}: a box with no area is left out")
            elif label is not None:
                rows.append(row)
    return Example(sheet.picture, size, np.array(list(dict.fromkeys(rows)), np.float32).reshape(-1, 5), upright)


def read_examples(folder: Path, recipe: Recipe, source: Source, report: Report) -> list[Example]:
    examples = []
    with report:
        kind, sheets = read_sheets(folder, source.format, report)
        for sheet in sheets:
            with report:
                # VisDrone's classes are fixed, so none of them can be a slip of the keys.
                examples.append(_example(sheet, recipe, source.skip_others or kind == "visdrone", report))
    return examples


def require_sound(report: Report) -> None:
    if problems := list(dict.fromkeys(report.problems)):
        more = f" ({len(problems) - 1} more problems: python -m tools.check lists them)" * (len(problems) > 1)
        raise UserError(problems[0] + more)


def training_examples(job: Job) -> dict[str, list[Example]]:
    report, found = Report(), {}
    for name, source in job.recipe.sources.items():
        examples = read_examples(job.data / name, job.recipe, source, report)
        found[name] = [example for example in examples if not example.held_out(source.hold_out)]
        if not found[name] and not report.problems:
            raise UserError(f"{job.data / name}: no labelled pictures are left to train on")
    require_sound(report)
    return found
