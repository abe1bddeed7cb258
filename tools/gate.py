"""Compare a new bundle with the shipped one, on every set and at every input size. Exit status 1 on a regression."""

import argparse
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from alight.config import Camera, Config, InputSize, Role
from alight.engines.bundle import SHIPPED, Bundle, find_model
from alight.errors import UserError

from .recipe import Job, parser, run
from .scoring.boxes import Scores
from .scoring.product import Product, alight
from .scoring.sets import all_scores

# How far a figure may worsen: about what two runs of one recipe differ by. The first ending that fits applies.
SLACK = {"milliseconds": 0.1, "track_changes": 1.0, "_clips": 1.0, "ap50": 0.5, "_px": 3.0, "": 2.0}
LOWER_IS_BETTER = ("milliseconds", "track_changes", "false_clips", "alerts")
ROUNDS = 3


@dataclass(frozen=True)
class Row:
    name: str
    old: float
    new: float | None

    @property
    def worse(self) -> bool:
        if self.new is None:
            return True
        slack = next(value for ending, value in SLACK.items() if self.name.endswith(ending))
        loss = self.new - self.old if self.name.endswith(LOWER_IS_BETTER) else self.old - self.new
        return round(loss, 6) > slack * (self.old if self.name.endswith("milliseconds") else 1)


def compare(old: dict[str, Scores], new: dict[str, Scores], size: str) -> list[Row]:
    return [
        Row(f"{size} {name} {key}", value, new.get(name, {}).get(key))
        for name in old
        for key, value in old[name].items()
    ]


def _speed(products: list[Product], size: str) -> Row:
    """The two take turns, so that both meet the same load."""
    rounds = [[alight("bench", *each.options, "--set", "threads=1")[0] for each in products] for _ in range(ROUNDS)]
    old, new = (statistics.median(r["milliseconds"]["total"] for r in runs) for runs in zip(*rounds, strict=True))
    return Row(f"{size} milliseconds", old, new)


def _bundle(name: str, role: Role) -> Bundle:
    found = find_model(Config(model=name, camera=Camera(role=role)))
    if isinstance(found, Path):
        raise UserError(f"{name} is not a bundle")
    return found


def main(job: Job, args: argparse.Namespace) -> int:
    names = (
        args.against or (job.path.stem if (SHIPPED / job.path.stem).is_dir() else job.recipe.role),
        args.model or str(job.bundle),
    )
    old, new = (_bundle(name, job.recipe.role) for name in names)
    lost = [f"the {size} size" for size in old.manifest.sizes if size not in new.manifest.sizes]
    lost += [f"landing: {new.capabilities.landing_gap}"] * bool(
        new.capabilities.landing_gap and not old.capabilities.landing_gap
    )
    for size in (size for size in get_args(InputSize) if size in old.manifest.sizes and size in new.manifest.sizes):
        products = [Product(name, size, role=job.recipe.role) for name in names]
        before, after = (all_scores(job, product) for product in products)
        for row in [*compare(before, after, size), _speed(products, size)]:
            now = "none" if row.new is None else f"{row.new:.1f}"
            print(f"{row.name:64}{row.old:8.1f}{now:>8}{'  WORSE' * row.worse}", flush=True)
            lost += [row.name] * row.worse
    print(f"FAILED. Lost or worse: {'; '.join(lost)}" if lost else "passed")
    return 1 if lost else 0


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--model", help="the new bundle (default: the run's)")
    arguments.add_argument(
        "--against", help="the one to beat (default: the shipped model of the recipe's name, or of its role)"
    )
    run(arguments, main)
