"""COCO: one JSON file for many pictures."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import msgspec

from alight.config import read_text
from alight.errors import UserError

from .marks import Mark, Report, Sheet, numbers

T = TypeVar("T")


class File(msgspec.Struct):
    images: list[msgspec.Raw]
    annotations: list[msgspec.Raw]
    categories: list[msgspec.Raw]


class Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class Category(msgspec.Struct):
    id: int | str
    name: str


class Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    iscrowd: bool = False


def holds_labels(path: Path) -> bool:
    return b'"annotations"' in (content := path.read_bytes().replace(b"\0", b"")) and b'"images"' in content


def _entries(
    path: Path, content: bytes, raws: list[msgspec.Raw], kind: type[T], report: Report
) -> Iterator[tuple[str, T]]:
    """Each with its line, and its number too, since many tools write the whole file on one line."""
    offset, line = 0, 1
    for number, raw in enumerate(raws, 1):
        start = content.index(raw, offset)
        offset, line = start, line + content.count(b"\n", offset, start)
        where = f"{path}:{line}: {kind.__name__.lower()} {number}"
        try:
            yield where, msgspec.json.decode(raw, type=kind, strict=False)
        except msgspec.ValidationError as error:
            report.problems.append(f"{where}: {error}")


def read(path: Path, find: Callable[[Path], Path | None], report: Report) -> list[Sheet]:
    content = read_text(path).encode()
    try:
        json.loads(content)  # its errors give the line
        file = msgspec.json.decode(content, type=File)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from error
    except msgspec.DecodeError as error:
        raise UserError(f"{path}: not COCO labels: {error}") from error
    names = {str(each.id): each.name for _, each in _entries(path, content, file.categories, Category, report)}
    sheets: dict[str, Sheet | None] = {}
    for where, image in _entries(path, content, file.images, Image, report):
        if str(image.id) in sheets:
            report.problems.append(f"{where}: id {image.id} is used twice")
        picture = find(path.parent / PureWindowsPath(image.file_name).as_posix().lstrip("/"))
        size = (round(image.width), round(image.height)) if image.width and image.height else None
        sheets[str(image.id)] = Sheet(picture, path, size=size) if picture else None
    if missing := sum(sheet is None for sheet in sheets.values()):
        report.notes.append(f"{path}: {missing} of its {len(sheets)} pictures are not in the folder")
    for where, thing in _entries(path, content, file.annotations, Annotation, report):
        with report:
            if str(thing.image_id) not in sheets:
                raise UserError(f"{where}: no image has the id {thing.image_id}")
            if str(thing.category_id) not in names:
                raise UserError(f"{where}: no category has the id {thing.category_id}")
            x, y, w, h = numbers(where, thing.bbox)
            if sheet := sheets[str(thing.image_id)]:
                sheet.marks.append(Mark(where, names[str(thing.category_id)], (x, y, x + w, y + h), thing.iscrowd))
    return [sheet for sheet in sheets.values() if sheet]
