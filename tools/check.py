"""Check a recipe's pictures and labels, and draw some training crops into crops.jpg in the run's folder."""

import argparse
import hashlib
import logging
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from alight.cli import draw

from .labels import priors
from .labels.examples import Example, read_examples
from .labels.marks import Report
from .recipe import Job, Recipe, parser, run
from .scoring.sets import box_sets
from .training.batches import Batches
from .training.store import find_mask, read_mask

log = logging.getLogger(__name__)
SHEET = 6, 4
MOST_LINES = 50


def _digest(example: Example) -> bytes:
    return hashlib.sha1(example.path.read_bytes()).digest()


def _summary(name: str, examples: list[Example], recipe: Recipe) -> str:
    labels, masks = recipe.labels, sum(bool(find_mask(each, recipe)) for each in examples)
    counts = ", ".join(f"{sum(np.sum(e.boxes[:, 4] == i) for e in examples)} {label}" for i, label in enumerate(labels))
    return f"{name}: {len(examples)} pictures, {counts}, {masks} masks"


def check(job: Job, report: Report) -> list[str]:
    sets, trained = {}, dict[bytes, Path]()
    for name, source in job.recipe.sources.items():
        examples = read_examples(job.data / name, job.recipe, source, report)
        sets[name] = [example for example in examples if not example.held_out(source.hold_out)]
        trained |= {_digest(example): example.path for example in sets[name]}
    for name, examples in (scored := box_sets(job, report)).items():
        for example in examples:
            if twin := trained.get(_digest(example)):
                report.problems.append(f"{example.path} is for scoring ({name}), but is the same picture as {twin}")
    for example in tqdm([each for part in (sets | scored).values() for each in part], leave=False, disable=None):
        with report:
            example.picture()
            if mask := find_mask(example, job.recipe):
                read_mask(mask, job.recipe)
    summary = [_summary(name, examples, job.recipe) for name, examples in (sets | scored).items()]
    return [*summary, priors.report([each for part in sets.values() for each in part])]


def draw_crops(job: Job) -> Path:
    batches, rng, tiles = Batches(job), np.random.default_rng(0), []
    for _ in range(SHEET[0] * SHEET[1]):
        crop, _ = batches.scene(rng) if job.recipe.network == "crowd-fcn" else batches.crop(rng)
        tiles.append(cv2.cvtColor(crop.picture, cv2.COLOR_RGB2BGR))
        for x0, y0, x1, y1, label in crop.boxes.round().astype(int).tolist():
            cv2.rectangle(tiles[-1], (x0, y0), (x1, y1), {-1: draw.WHITE, 0: draw.PERSON}.get(label, draw.OTHER))
    draw.make_folder(job.out)
    draw.save(
        job.out / "crops.jpg",
        np.vstack([np.hstack(tiles[at : at + SHEET[0]]) for at in range(0, len(tiles), SHEET[0])]),
    )
    return job.out / "crops.jpg"


def main(job: Job, args: argparse.Namespace) -> int:
    report = Report()
    summary = check(job, report)
    for found in report.notes, report.problems:
        lines = list(dict.fromkeys(found))
        for line in lines[:MOST_LINES] + [f"and {len(lines) - MOST_LINES} more"] * (len(lines) > MOST_LINES):
            log.error("%s", " ".join(line.splitlines()))
    if report.problems:
        return 2
    print(*summary, draw_crops(job), sep="\n")
    return 0


if __name__ == "__main__":
    run(parser(__doc__), main)
