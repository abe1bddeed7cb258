"""A model is a folder with a `manifest.toml`, or a single file that someone else's tools exported."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from .. import _core
from ..config import Config, InputSize, Role, Section, read_toml
from ..errors import UserError

MANIFEST = "manifest.toml"
ONNX = "model.onnx"
CHECK_PICTURE = "check.png"
CHECK_OUTPUTS = "check.npz"
SHIPPED = Path(_core.__file__).parent / "models"  # installed beside the kernels
EXPORTS = (".tflite", ".onnx", ".engine", ".plan")
MOST_SIDE = 4096
MOST_BYTES = 512 << 20
SizeName = Literal[InputSize, "close", "look"]  # the last two serve the others: for what is near, and a second look
Share = Annotated[float, Meta(gt=0, lt=1)]
Side = Annotated[int, Meta(ge=64, le=MOST_SIDE, multiple_of=32)]


class Input(Section, frozen=True):
    """The tensor holds (level - mean) / spread."""

    order: Literal["rgb", "bgr"]
    mean: float
    spread: Annotated[float, Meta(gt=0)]
    widen: Annotated[float, Meta(ge=0.25, le=4)] = 1.0  # the picture is stretched across, for a denser grid that way


class Thresholds(Section, frozen=True):
    score: Share = 0.28  # an object is reported from here up
    crowd: Share = 0.38  # a box counts as half a person; for a crowd network, the picture is one
    abort: Share = 0.45  # it stops a landing, even if it does not move
    suspect: Share = 0.26  # a landing prefers to keep away from it
    track: Share = 0.18  # a box can continue a track
    overlap: Share = 0.5  # of two boxes with a greater IoU, the weaker goes
    edge: Share = 0.5  # a region reaches as far as its cells score this
    ground_sample: Annotated[float, Meta(gt=0)] | None = None  # most metres an input pixel at which people are found


class Size(Section, frozen=True):
    input: tuple[Side, Side]
    thresholds: Thresholds
    also: SizeName | None = None  # a smaller size that runs too, for terrain and for whatever is close


class Manifest(Section, frozen=True):
    format: Literal[1]
    role: Role
    head: Literal["centres", "regions", "crowd"]
    labels: tuple[str, ...]
    terrain: bool
    input: Input
    sizes: dict[SizeName, Size]
    sha256: dict[str, str]


@dataclass(frozen=True)
class ModelCapabilities:
    """What a model can see, and how far its scores can be trusted."""

    labels: tuple[str, ...]
    terrain: bool
    thresholds: Thresholds

    @property
    def landing_gap(self) -> str | None:
        """Why it cannot support a landing. Short, since the pilot reads it in a status text."""
        if "person" not in self.labels:
            return "model locates nobody"
        if not self.terrain:
            return "model sees no terrain"
        return None if self.thresholds.ground_sample else "model reach unknown"


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES or not path.is_file():
            raise UserError(f"model {path} is no plain file, or is over the limit of {MOST_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"model {path}: {error.strerror}") from error


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    size: SizeName

    @property
    def capabilities(self) -> ModelCapabilities:
        return ModelCapabilities(self.manifest.labels, self.manifest.terrain, self.manifest.sizes[self.size].thresholds)

    def sizes_used(self, config: Config) -> list[SizeName]:
        """Largest first."""
        used: list[SizeName] = [size for size in (self.size, self.manifest.sizes[self.size].also) if size]
        return [*used, "look"] if "look" in self.manifest.sizes and config.sky.second_look else used

    def read(self, name: str) -> bytes:
        content = read_file(self.folder / name)
        if hashlib.sha256(content).hexdigest() != self.manifest.sha256.get(name):
            raise UserError(f"model {self.folder / name} is damaged: its SHA-256 is not the one in {MANIFEST}")
        return content


def find_model(config: Config) -> Bundle | Path:
    """The bundle that the config names, or the path of a single exported file."""
    name = config.model or config.camera.role
    shipped = {folder.name: folder for folder in SHIPPED.iterdir()}
    path = shipped.get(name, Path(name))
    if path.suffix.lower() in EXPORTS and not path.is_dir():
        if config.input_size != "default":
            raise UserError(f"model {name} has the one size that it was exported at, so input_size must be default")
        return path
    if path.suffix.lower() in (".pt", ".pth") and not path.is_dir():
        raise UserError(f"model {name} is a PyTorch checkpoint: export it to TFLite or ONNX first")
    if not (path / MANIFEST).is_file():
        raise UserError(
            f"model {name}: not a shipped model ({', '.join(sorted(shipped))}), a folder with {MANIFEST},"
            " or a .tflite, .onnx or .engine file"
        )
    manifest = read_toml(path / MANIFEST, Manifest)
    if manifest.role != config.camera.role:
        raise UserError(f"model {name} is for a {manifest.role} camera, so it needs --role {manifest.role}")
    for size in (config.input_size, *(each.also for each in manifest.sizes.values() if each.also)):
        if size not in manifest.sizes:
            raise UserError(f"model {name} has no input_size {size}, only {', '.join(manifest.sizes)}")
    return Bundle(path, manifest, config.input_size)


def landing_gap(config: Config) -> str | None:
    """Known without loading the model, so that the pilot is told before the first frame."""
    model = find_model(config)
    return (
        model.capabilities if isinstance(model, Bundle) else ModelCapabilities(("person",), False, Thresholds())
    ).landing_gap
