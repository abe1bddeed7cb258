"""The recipe file that drives training and export."""

from __future__ import annotations

from pathlib import Path

from alight.config import Section, read_toml
from alight.engines.bundle import Thresholds

from . import folders
from .crops import Batches, Source

HELD_WIDTH = 960


class SourceSettings(Section, frozen=True):
    share: float
    zoom: tuple[float, float]
    nadir: bool
    weight: float = 1.0


class Export(Section, frozen=True):
    size: tuple[int, int]
    thresholds: Thresholds


class Recipe(Section, frozen=True):
    minutes: float
    rate: float
    weight_decay: float
    crop: int
    batch: int
    sources: dict[str, SourceSettings]
    export: Export

    def batches(self, data: Path, batch: int, seed: int, every: int = 1) -> Batches:
        """Batches from one in `every` of each source's pictures."""
        sources = [
            Source(
                [folders.read(path, HELD_WIDTH) for path in folders.pictures(data / name)[::every]],
                s.share,
                s.zoom,
                s.nadir,
                s.weight,
            )
            for name, s in self.sources.items()
        ]
        return Batches(sources, self.crop, batch, seed)


def read_recipe(path: Path) -> Recipe:
    return read_toml(path, Recipe)
