"""Scores a model on each set that a recipe names, and on the pictures that it held out."""

from __future__ import annotations

import itertools
import tempfile
from pathlib import Path

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from alight.cameras.files import expand
from alight.errors import UserError

from ..labels.examples import Example, read_examples, read_picture, require_sound
from ..labels.marks import Report
from ..prepare import graz
from ..prepare.folders import masked_pictures, regions
from ..recipe import Job, Source
from . import boxes, obstacles, sky
from .boxes import Scores
from .product import Product, boxes_of, holds, sized

WALKER_IOU, LEAST_REGION, UNSAFE = 0.3, 100, 128
# For each kind of mask: the number of its people, the ground that is safe, and the ground that is not.
MASKS = {
    "graz": (graz.PERSON, graz.GRASS + graz.BARE, tuple(set(range(1, 23)) - {*graz.GRASS, *graz.BARE})),
    "aeroscapes": (1, (), (10,)),
}


def box_sets(job: Job, report: Report) -> dict[str, list[Example]]:
    sets, recipe = {}, job.recipe
    for name, source in recipe.sources.items():
        if source.hold_out:
            examples = read_examples(job.data / name, recipe, source, report)
            sets[f"{name} held out"] = [example for example in examples if example.held_out(source.hold_out)]
    for name in (name for name, kind in recipe.scores.items() if kind in ("boxes", "regions")):
        sets[name] = read_examples(job.data / name, recipe, Source(), report)
    return {name: [each for each in examples if each.upright] for name, examples in sets.items() if examples}


def box_scores(job: Job, product: Product, thorough: bool = False) -> dict[str, Scores]:
    report, labels, results = Report(), job.recipe.labels, {}
    sets = box_sets(job, report)
    require_sound(report)
    for name, examples in sets.items():
        found = product.analyze([example.path for example in examples], "--min-score", "0.01")
        results[name] = boxes.average_precision(examples, found, labels) if found[0]["crowd"]["score"] is None else {}
        if job.recipe.scores.get(name) == "regions":
            results[name] |= obstacles.scores(examples, found, labels, product if thorough else None)
        elif product.role == "sky":
            results[name] |= sky.stills(examples, found, product if thorough else None, labels.index("drone"))
        elif "person" in labels:
            results[name] |= boxes.crowds(examples, found, labels.index("person"))
            results[name] |= boxes.reach(examples, product, labels.index("person")) if thorough else {}
    return results


def walkers(folder: Path, product: Product) -> Scores:
    """Each video has a text file of the same name, with x,y,w,h of one chosen walker for each frame."""
    scores: Scores = {}
    for video in expand(folder):
        truth, tracks = np.loadtxt(video.with_suffix(".txt"), delimiter=","), []
        for box, message in zip(truth, product.analyze([video]), strict=True):
            people = [each for each in message["objects"] if each["label"] == "person"]
            if people and np.isfinite(box).all():
                overlap = coco_mask.iou([sized(each["box"]) for each in people], [box.tolist()], [0])[:, 0]
                tracks += [people[overlap.argmax()]["track"]] if overlap.max() >= WALKER_IOU else []
        scores[f"{video.stem}_found"] = 100 * len(tracks) / np.isfinite(truth[:, 0]).sum()
        scores[f"{video.stem}_track_changes"] = sum(a != b for a, b in itertools.pairwise(tracks))
    return scores


def masked(folder: Path, kind: str, product: Product) -> Scores:
    """Each region of the person mask is someone, found when a box holds its centre. Ground goes by the risk picture."""
    (person, safe, unsafe), hits, right, pixels = MASKS[kind], [], [], np.zeros((2, 2))
    with tempfile.TemporaryDirectory() as out:
        found = product.analyze(expand(folder / "images"), "--out", out)
        for (path, classes), message in zip(masked_pictures(folder), found, strict=True):
            people = boxes_of(message, "person")
            hits += [holds(people, x, y) for *_, x, y in regions(classes == person, LEAST_REGION)]
            right += [
                np.any(classes[int(y0) : int(y1) + 1, int(x0) : int(x1) + 1] == person) for x0, y0, x1, y1 in people
            ]
            risky = read_picture(Path(out, f"{path.stem}.risk.png"), cv2.IMREAD_GRAYSCALE) >= UNSAFE
            pixels += [
                [np.sum(~risky[ground]), np.sum(risky[ground])]
                for ground in (np.isin(classes, safe), np.isin(classes, unsafe))
            ]
    shares = {
        "people_found": (sum(hits), len(hits)),
        "person_precision": (sum(right), len(right)),
        "safe_ground_accepted": (pixels[0, 0], pixels[0].sum()),
        "unsafe_ground_refused": (pixels[1, 1], pixels[1].sum()),
    }
    return {name: 100 * part / whole for name, (part, whole) in shares.items() if whole}


def all_scores(job: Job, product: Product) -> dict[str, Scores]:
    results = box_scores(job, product, thorough=True)
    for name, kind in job.recipe.scores.items():
        if kind == "walkers":
            results[name] = walkers(job.data / name, product)
        elif kind in MASKS:
            results[name] = masked(job.data / name, kind, product)
        elif kind not in ("boxes", "regions"):
            results[name] = sky.clips(job.data / name, product, labelled=kind == "clips")
    if not results:
        raise UserError(f"{job.path} has nothing to score on: give a source a `hold_out`, or name sets under [scores]")
    return {name: {key: round(float(value), 1) for key, value in scores.items()} for name, scores in results.items()}
