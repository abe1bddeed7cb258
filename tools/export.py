"""Export a run's checkpoint as a bundle. INT8 goes in only where it scores nearly as well as float."""

from __future__ import annotations

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np

from alight.arrays import Array
from alight.config import InputSize
from alight.engines.bundle import ONNX, Manifest

from .exporting import bundle, convert
from .networks import checkpoints
from .networks.checkpoints import Checkpoint
from .recipe import Job, parser, run
from .scoring.product import Product
from .scoring.sets import box_scores
from .training.batches import Batches

log = logging.getLogger(__name__)
CALIBRATION_CROPS = 300


def calibration(job: Job, batches: Batches, manifest: Manifest, size: tuple[int, int]) -> Iterator[Array]:
    """Mosaics of training crops, at the input size."""
    rng, side, draw = (
        np.random.default_rng(0),
        job.recipe.crop,
        batches.scene if manifest.head == "crowd" else batches.crop,
    )
    across, down = (-(-each // side) for each in size)
    for _ in range(max(CALIBRATION_CROPS // (across * down), 8)):
        mosaic = np.vstack([np.hstack([draw(rng)[0].picture for _ in range(across)]) for _ in range(down)])
        yield ((mosaic[None, : size[1], : size[0]] - manifest.input.mean) / manifest.input.spread).astype(np.float32)


def int8_loss(job: Job, manifest: Manifest, folders: list[Path], size: str) -> tuple[str, float] | None:
    """The measure that decides, and the points that INT8 loses on it. None if there is nothing to score on."""
    exact, rounded = (box_scores(job, Product(str(folder), size, role=job.recipe.role)) for folder in folders)
    first = job.recipe.labels[0]
    for measure in "drone_hit_ap", "obstacle_ap", f"small_{first}_ap50", f"{first}_ap50", "crowd_auc":
        if losses := [exact[name][measure] - rounded[name][measure] for name in exact if exact[name].get(measure)]:
            return measure, max(losses)
    return None


def card(job: Job, saved: Checkpoint, verdicts: list[str]) -> str:
    published = "nothing" if saved["network"] == "crowd-fcn" else "ImageNet weights"
    facts = [
        f"A {saved['network']} for {', '.join(saved['labels'])}, from the recipe `{job.path.name}`.",
        f"Trained on {', '.join(job.recipe.sources)}, starting from {job.recipe.start or published}.",
        "The licences of that data and of those weights apply. The shipped weights are for non-commercial use only.",
        *verdicts,
    ]
    return f"# `{job.path.stem}`\n\n" + "".join(f"- {fact}\n" for fact in facts)


def export(job: Job, checkpoint: Path, folder: Path) -> None:
    saved, batches = checkpoints.read(checkpoint), Batches(job)
    model = convert.Exported(checkpoints.restore(saved))
    manifest, exact, rounded = bundle.describe(job.recipe, saved, model.network), {}, {}
    for name, size in manifest.sizes.items():
        log.info("converting the %s size", name)
        exact[f"{name}.tflite"] = convert.to_tflite(model, size.input)
        rounded[f"{name}.tflite"] = convert.to_int8(
            exact[f"{name}.tflite"], calibration(job, batches, manifest, size.input)
        )
    weights, verdicts = {ONNX: convert.to_onnx(model)}, []
    candidates = [job.out / "float", job.out / "int8"]
    for candidate, files in zip(candidates, (exact, rounded), strict=True):
        bundle.write(candidate, manifest, files)
    losses = {
        name: int8_loss(job, manifest, candidates, name) for name in manifest.sizes if name in get_args(InputSize)
    }
    for name in manifest.sizes:
        loss = losses.get(name, losses["default"])  # a size that serves the others was scored with them
        cheap = loss is not None and max(loss[1], 0) < job.recipe.int8_loss
        weights[f"{name}.tflite"] = (rounded if cheap else exact)[f"{name}.tflite"]
        cost = f"INT8 loses {loss[1]:.1f} points of {loss[0]}" if loss else "there are no pictures to score INT8 on"
        verdicts.append(f"The {name} size is {'INT8' if cheap else 'float'}: {cost}.")
        log.info("%s", verdicts[-1])
    bundle.write(folder, manifest, weights)
    if folder == job.bundle or not (folder / "card.md").exists():
        (folder / "card.md").write_text(card(job, saved, verdicts))


def main(job: Job, args: argparse.Namespace) -> int:
    export(job, job.weights(args.checkpoint) if args.checkpoint else job.checkpoint, args.bundle or job.bundle)
    print(args.bundle or job.bundle)
    return 0


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--checkpoint", help="a shipped name or a file (default: the run's)")
    arguments.add_argument("--bundle", type=Path, help="the folder to write (default: `bundle` in the run's)")
    run(arguments, main)
