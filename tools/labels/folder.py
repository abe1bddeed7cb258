"""Finds the pictures and label files under a folder, and pairs them."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path

from alight.cameras.files import PICTURES
from alight.errors import UserError

from ..recipe import Format
from . import coco, visdrone, voc, yolo
from .marks import Report, Sheet

NOT_PICTURES = {"masks", "kinds", "regions", "segmentationclass", "segmentationobject", "__macosx"}
PARALLEL = {"images", "jpegimages", "labels", "annotations"}  # folders that mirror each other


def _files(top: Path) -> list[Path]:
    found = []
    for folder, inner, names in os.walk(top, followlinks=True):
        inner[:] = [name for name in inner if not name.startswith(".") and name.lower() not in NOT_PICTURES]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(found)


class Pictures:
    def __init__(self, top: Path, files: list[Path]) -> None:
        self.all, self._top = [path for path in files if path.suffix.lower() in PICTURES], top
        self._by_stem = defaultdict(list)
        for path in self.all:
            self._by_stem[path.stem].append(path)

    def _place(self, path: Path) -> list[str]:
        return [part for part in path.parent.parts[len(self._top.parts) :] if part.lower() not in PARALLEL]

    def has(self, label: Path) -> bool:
        return label.stem in self._by_stem

    def find(self, label: Path) -> Path | None:
        """The picture with the same name; of several, the one in the matching folder."""
        named = self._by_stem.get(label.stem, [])
        for narrower in (lambda p: self._place(p) == self._place(label), lambda p: p.name == label.name):
            named = [path for path in named if narrower(path)] or named
        if len(named) > 1:
            raise UserError(f"{label}: could belong to {named[0]} or to {named[1]}")
        return named[0] if named else None


def _text_format(paths: list[Path]) -> Format:
    """By the commoner separator, so that one bad file is named and not taken for a second format."""
    lines = [line for path in paths if (line := path.read_bytes().strip().partition(b"\n")[0])]
    return "visdrone" if 2 * sum(line.count(b",") >= 7 for line in lines) > len(lines) else "yolo"


def read_sheets(top: Path, wanted: Format | None, report: Report) -> tuple[Format, list[Sheet]]:
    if not top.is_dir():
        raise UserError(f"{top}: no such folder")
    files = _files(top)
    pictures = Pictures(top, files)
    if not pictures.all:
        raise UserError(f"{top}: no pictures in this folder")
    texts, xmls = ([p for p in files if p.suffix.lower() == suffix and pictures.has(p)] for suffix in (".txt", ".xml"))
    jsons = [p for p in files if p.suffix.lower() == ".json" and coco.holds_labels(p)]
    text_format = wanted if wanted in ("visdrone", "yolo") else _text_format(texts)
    kinds: dict[Format, list[Path]] = {"voc": xmls, "coco": jsons, text_format: texts}
    present = [kind for kind, paths in kinds.items() if paths and wanted in (None, kind)]
    if not present:
        raise UserError(f"{top}: no {wanted or 'VisDrone, YOLO, COCO or Pascal VOC'} labels match its pictures")
    if len(present) > 1:
        raise UserError(f"{top} has both {present[0]} and {present[1]} labels: set `format` for it in the recipe")
    (kind,), sheets = present, []
    for path in kinds[kind]:
        with report:
            if kind == "coco":
                sheets += coco.read(path, pictures.find, report)
            elif picture := pictures.find(path):
                reader = {"voc": voc.read, "visdrone": visdrone.read}.get(kind)
                sheets.append(reader(path, picture, report) if reader else yolo.read(path, picture, top, report))
    beside = {(path.parent, path.suffix) for path in kinds[kind] if kind != "coco"}
    if strays := [p for p in files if (p.parent, p.suffix) in beside and not pictures.has(p) and p.stem != "classes"]:
        report.notes.append(f"{top}: {len(strays)} label files have no picture, such as {strays[0].name}")
    return kind, _once_each(top, sheets, pictures.all, report)


def _once_each(top: Path, sheets: list[Sheet], pictures: list[Path], report: Report) -> list[Sheet]:
    labelled: dict[Path, Sheet] = {}
    for sheet in sheets:
        if (first := labelled.setdefault(sheet.picture, sheet)) is not sheet:
            report.problems.append(f"{sheet.picture} is labelled twice, in {first.origin} and in {sheet.origin}")
    # A picture that nobody has labelled may hold people, so it is never taken for empty ground.
    if not report.problems and (bare := [path for path in pictures if path not in labelled]):
        report.notes.append(
            f"{top}: {len(bare)} pictures have no labels and are left out, such as {bare[0].name};"
            " give one an empty label file to use it as empty ground"
        )
    return list(labelled.values())
