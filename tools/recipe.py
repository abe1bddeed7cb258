"""The recipe file that drives every tool. docs/training.md describes each key."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from alight.cli.main import Parser, guarded
from alight.config import Role, Section, read_toml
from alight.engines.bundle import Side, SizeName, Thresholds
from alight.errors import UserError
from alight.labels import GROUND_LABELS, LABELS

CHECKPOINTS = Path(__file__).parent / "checkpoints"
Chance = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Weight = Annotated[float, Meta(ge=0, le=100)]
Pixels = Annotated[int, Meta(ge=32, le=8192)]
Width = Annotated[int, Meta(ge=8, le=512)]
Format = Literal["visdrone", "yolo", "coco", "voc"]
NetworkName = Literal["mobilenet", "mobilenet-slim", "resnet18", "resnet50", "crowd-fcn"]


class Source(Section, frozen=True):
    format: Format | None = None
    share: Weight = 1.0  # 0 leaves it out
    across: tuple[Pixels, Pixels] = (480, 1280)  # the least and most that a whole picture's width is drawn at
    nadir: bool = False  # seen from straight above, so any quarter turn is a real view
    weight: Positive = 1.0  # on the loss; a crop with one person would otherwise count for little beside a crowd
    paste: Weight = 0.0
    shadows: Weight = 0.0
    hold_out: Annotated[float, Meta(ge=0, le=0.5)] = 0.0
    skip_others: bool = False


class Neck(Section, frozen=True):
    widths: tuple[Width, Width, Width] | None = None  # channels at strides 4, 8 and 16; by default the backbone's own
    deconvolution: bool = False
    cross_stage: bool = False
    pyramid_pooling: bool = False
    fold: bool = False
    unfold: bool = False  # stride 4 is unfolded from stride 8's channels, with no 3x3 convolution of its own
    refine: bool = False  # with `unfold`, stride 4 gains a depthwise 3x3 convolution and a 1x1


class Losses(Section, frozen=True):
    centre: Literal["quality", "focal", "plain"] = "quality"
    box: Literal["giou", "ciou", "l1"] = "giou"
    match: Chance = 0.0
    background: Positive = 1.0
    gaps: Weight = 0.0
    naming: Weight = 0.0
    graph: Weight = 0.0
    count: Weight = 0.0


class Augment(Section, frozen=True):
    mosaic: Chance = 0.0
    mixup: Chance = 0.0
    rotate: Annotated[float, Meta(ge=0, le=45)] = 0.0
    blur: Chance = 0.1
    haze: Chance = 0.08
    dusk: Chance = 0.08
    shade: Chance = 0.1
    erase: Chance = 0.0
    noise: Chance = 0.0
    hue: Annotated[float, Meta(ge=0, le=180)] = 0.0  # the spread, in degrees, of a turn of every colour
    cutouts: str | None = None
    favour_rare: bool = True


class Teacher(Section, frozen=True):
    checkpoint: str
    objects: Weight = 1.0
    terrain: Weight = 1.0


class Size(Section, frozen=True):
    input: tuple[Side, Side]
    thresholds: dict[str, float] = {}  # those that differ from the recipe's
    also: SizeName | None = None


class Recipe(Section, frozen=True):
    sources: Annotated[dict[str, Source], Meta(min_length=1)]
    role: Role = "ground"
    network: NetworkName = "mobilenet"
    head: Literal["centres", "regions"] = "centres"
    neck: Neck = Neck()
    ground_kinds: Literal[4, 8] = 4
    widen: Annotated[float, Meta(ge=0.25, le=4)] = 1.0
    start: str | None = None
    new_heads: bool = False  # take only the backbone from `start`, as another role or neck does too
    settle: bool = True  # keep the batch statistics and the first layer of `start`, which makes a CPU step quicker
    labels: Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)] = GROUND_LABELS
    classes: dict[str, str] = {}
    minutes: Positive = 10.0
    rate: Annotated[float, Meta(gt=0, le=1)] = 0.001
    cool_down: Annotated[float, Meta(gt=0, le=1)] = 1.0  # the last share of `minutes`, in which the rate falls to zero
    optimiser: Literal["muon", "adamw"] = "muon"
    weight_decay: Chance = 0.01
    crop: Side = 256
    batch: Annotated[int, Meta(ge=2, le=4096)] = 16
    echo: bool = False  # use each batch a second time, mirrored
    seed: Annotated[int, Meta(ge=0)] = 0
    losses: Losses = Losses()
    augment: Augment = Augment()
    teacher: Teacher | None = None
    sizes: dict[SizeName, Size] = field(default_factory=lambda: {"default": Size((640, 384))})
    thresholds: Thresholds = Thresholds()
    int8_loss: Weight = 1.0  # points
    scores: dict[str, Literal["boxes", "walkers", "graz", "aeroscapes", "clips", "no-drones", "regions"]] = {}
    variants: dict[str, list[str]] = {}


@dataclass(frozen=True)
class Job:
    """A recipe, and where its data and results are."""

    path: Path
    recipe: Recipe
    data: Path
    out: Path

    @property
    def checkpoint(self) -> Path:
        return self.out / "checkpoint.pt"

    @property
    def bundle(self) -> Path:
        return self.out / "bundle"

    def weights(self, name: str) -> Path:
        """A shipped checkpoint by name, or any other by its path."""
        shipped = CHECKPOINTS / f"{name}.pt"
        return shipped if shipped.is_file() else Path(name)


def open_job(path: Path, data: Path | None = None, out: Path | None = None, settings: Sequence[str] = ()) -> Job:
    recipe = read_toml(path, Recipe, settings)
    recipe = replace(recipe, sources={name: source for name, source in recipe.sources.items() if source.share})
    if not recipe.sources:
        raise UserError(f"{path}: every source has a share of 0")
    if recipe.labels == GROUND_LABELS:
        recipe = replace(recipe, labels=LABELS[recipe.role])
    if recipe.role == "sky" and ("drone" not in recipe.labels or recipe.network == "crowd-fcn"):
        raise UserError(f"{path}: a sky model must be a detector with the label `drone`")
    if recipe.head == "regions" and (recipe.role == "sky" or recipe.network == "crowd-fcn"):
        raise UserError(f"{path}: head = regions is for ground and ahead detectors")
    if recipe.head == "regions" and (recipe.teacher or recipe.augment.cutouts):
        raise UserError(f"{path}: head = regions takes neither a teacher nor cut-outs")
    if "default" not in recipe.sizes:
        raise UserError(f"{path}: sizes has no `default`")
    for name, source in recipe.sources.items():
        if source.across[0] > source.across[1]:
            raise UserError(f"{path}: sources.{name}.across must be the least width, then the most")
    for name, label in recipe.classes.items():
        if label not in (*recipe.labels, "skip", "ignore"):
            raise UserError(f"{path}: classes.{name} must be skip, ignore or one of {', '.join(recipe.labels)}")
    return Job(path, recipe, data or path.parent, out or Path("runs") / path.stem)


def parser(summary: str | None) -> Parser:
    """The arguments that every tool takes."""
    made = Parser(description=summary)
    made.add_argument("recipe", type=Path)
    made.add_argument("--data", type=Path, help="holds the folders that the recipe names (default: its own folder)")
    made.add_argument("--out", type=Path, help="the run's folder (default: runs/ and the recipe's name)")
    made.add_argument("--set", metavar="KEY=VALUE", action="append", default=[], help="override a recipe key")
    return made


def run(arguments: Parser, work: Callable[[Job, argparse.Namespace], int]) -> None:
    def start() -> int:
        args = arguments.parse_args()
        return work(open_job(args.recipe, args.data, args.out, args.set), args)

    sys.exit(guarded(start))
