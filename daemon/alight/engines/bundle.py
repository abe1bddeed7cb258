"""A model is a folder: weights, `manifest.toml` and `card.md`."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from .. import _core
from ..config import Role, Section, read_toml
from ..errors import UserError

MANIFEST = "manifest.toml"
SHIPPED = Path(_core.__file__).parent / "models"  # installed beside the kernels
Share = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=1, le=8192)]


class Input(Section, frozen=True):
    """Height x width x 3, holding (level - mean) / spread."""

    size: tuple[Count, Count]
    order: Literal["rgb", "bgr"]
    mean: float
    spread: Annotated[float, Meta(gt=0)]


class Outputs(Section, frozen=True):
    """The names of the three output grids, and the input pixels across one of their cells."""

    heat: str
    box: str
    terrain: str
    stride: Count
    terrain_stride: Count


class Thresholds(Section, frozen=True):
    score: Share  # an object is reported from here up
    crowd: Share  # a person counts towards a crowd
    abort: Share  # it stops a landing, even if it does not move
    suspect: Share  # a landing prefers to keep away from it
    track: Share  # a box can continue a track
    overlap: Share  # of two boxes with a greater IoU, the weaker goes
    ground_sample: Annotated[float, Meta(gt=0)]  # most metres an input pixel at which people are still found


class Manifest(Section, frozen=True):
    format: Literal[1]
    role: Role
    labels: tuple[str, ...]
    terrain: tuple[Literal["grass"], Literal["bare"], Literal["road"], Literal["obstacle"]]
    input: Input
    outputs: Outputs
    thresholds: Thresholds
    sha256: dict[str, str]


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    def weights(self, name: str) -> bytes:
        path = self.folder / name
        try:
            content = path.read_bytes()
        except OSError as error:
            raise UserError(f"model {path}: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != self.manifest.sha256.get(name):
            raise UserError(f"model {path} is damaged: its SHA-256 is not the one in {MANIFEST}")
        return content


def open_bundle(model: str) -> Bundle:
    """Open a shipped model by name, or a bundle by its folder."""
    shipped = {folder.name: folder for folder in SHIPPED.iterdir()}
    folder = shipped.get(model, Path(model))
    if not (folder / MANIFEST).is_file():
        raise UserError(
            f"model {model}: not a shipped model ({', '.join(sorted(shipped))}) or a folder with {MANIFEST}"
        )
    manifest = read_toml(folder / MANIFEST, Manifest)
    if "person" not in manifest.labels:
        raise UserError(f"model {model} has no label `person`")
    return Bundle(folder, manifest)
