"""The feedback pool: clean frames with an operator's labels, in Pascal VOC, a folder for each camera role."""

import hashlib
import io
from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree

import cv2
import msgspec
import numpy as np
from msgspec import Meta
from PIL import Image

from .. import _core
from ..arrays import Array
from ..config import Role
from ..errors import UserError
from ..storage import store

FORMAT = "alight feedback 1"
CORNERS = "xmin", "ymin", "xmax", "ymax"
MOST_SAMPLES = 20_000
MOST_SIDE = 4096
HASH_SIDE = 12
NEAR_BITS = 14
SAME_IOU = 0.6
Share = Annotated[float, Meta(ge=0, le=1)]


class Label(msgspec.Struct):
    label: Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\ud800-\udfff\ufffe\uffff]{1,64}\Z")]
    box: tuple[Share, Share, Share, Share]  # in fractions of the picture


class Sample(msgspec.Struct):
    camera: Role
    data: bytes  # JPEG
    labels: Annotated[list[Label], Meta(max_length=5000)]


def _look(content: bytes) -> tuple[int, tuple[int, int]]:
    """A number that differs in few bits between pictures that look alike, and the size."""
    try:
        with Image.open(io.BytesIO(content), formats=["JPEG"]) as image:
            if max(image.size) > MOST_SIDE:
                raise UserError(f"the picture is over the limit of {MOST_SIDE} pixels a side")
            grey = np.asarray(image.convert("L"))
    except (OSError, Image.DecompressionBombError) as error:
        raise UserError("the picture is not a JPEG") from error
    small = cv2.resize(grey.astype(np.float32), (HASH_SIDE + 1, HASH_SIDE), interpolation=cv2.INTER_AREA)
    return int.from_bytes(np.packbits(np.diff(small) > 1).tobytes(), "big"), grey.shape[1::-1]


def _voc(name: str, size: tuple[int, int], boxes: list[tuple[str, list[float]]]) -> bytes:
    def add(parent: ElementTree.Element, tag: str, **fields: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag)
        for key, value in fields.items():
            ElementTree.SubElement(element, key).text = str(value)
        return element

    root = ElementTree.Element("annotation")
    ElementTree.SubElement(root, "filename").text = name
    add(root, "source", database=FORMAT)
    add(root, "size", width=size[0], height=size[1], depth=3)
    for label, box in boxes:
        add(add(root, "object", name=label, difficult=0), "bndbox", **dict(zip(CORNERS, box, strict=True)))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8"))


def _rows(content: bytes) -> Array:
    things = ElementTree.fromstring(content).findall("object")
    corners = [[float(each.findtext(f"bndbox/{corner}") or 0) for corner in CORNERS] for each in things]
    return np.array([(*box, 0, hash(each.findtext("name")) % 2**20) for box, each in zip(corners, things, strict=True)])


def _same_labels(ours: bytes, path: Path) -> bool:
    try:
        one = _rows(ours).reshape(-1, 6)
        other = _rows(path.read_bytes()).reshape(-1, 6)
    except (ElementTree.ParseError, ValueError):
        return False
    return len(one) == len(other) and bool((_core.associate(one, other, SAME_IOU) >= 0).all())


def add(pool: Path, sample: Sample) -> str:
    """Returns what became of it. The same frame again replaces its labels."""
    look, size = _look(sample.data)
    folder = pool / sample.camera
    boxes = [(each.label, np.multiply(each.box, size * 2).round().astype(int).tolist()) for each in sample.labels]
    stem = f"{look:0{HASH_SIDE**2 // 4}x}-{hashlib.sha256(sample.data).hexdigest()[:12]}"
    labels = _voc(f"{stem}.jpg", size, [(name, b) for name, b in boxes if b[2] > b[0] and b[3] > b[1]])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        others = [each for each in folder.glob("[0-9a-f]" * (HASH_SIDE**2 // 4) + "-*.xml") if each.stem != stem]
        near = (each for each in others if (int(each.stem.partition("-")[0], 16) ^ look).bit_count() <= NEAR_BITS)
        if not (folder / f"{stem}.xml").exists() and any(_same_labels(labels, each) for each in near):
            return "Not stored: the pool has nearly the same picture, with the same labels"
        if len(others) >= MOST_SAMPLES:
            raise UserError(f"the pool is at its limit of {MOST_SAMPLES} pictures")
        store(folder / f"{stem}.jpg", sample.data)
        store(folder / f"{stem}.xml", labels)
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from error
    return f"Stored; the pool has {len(others) + 1} {sample.camera} pictures"
