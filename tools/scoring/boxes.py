"""Scores on pictures with labelled boxes. All are percentages; one that the set cannot give is left out."""

from __future__ import annotations

import contextlib
import io
import itertools
import tempfile
from pathlib import Path

import cv2
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn import metrics

from alight.arrays import Array
from alight.config import Crowd
from alight.perception.crowd import centres

from ..labels.examples import IGNORE, Example
from .product import Message, Product, boxes_of, holds, sized

Scores = dict[str, float]
MOST_BOXES = 500
WIDTH = 640  # sizes are the root of a box's area, in the picture scaled to this width
SMALL, SIZES = 8, (0, 4, 6, 8, 12, 16, 640)
LIGHTS, GRAIN = (0.5, 0.25), 4.0  # the levels' factor, and the noise at half light


def _scaled(box: list[float], example: Example) -> list[float]:
    return [value * WIDTH / example.size[0] for value in sized(box)]


def average_precision(examples: list[Example], found: list[Message], labels: tuple[str, ...]) -> Scores:
    """COCO AP at IoU 0.5. Regions to ignore are COCO's crowd regions, for every label."""
    truths, boxes = list[Message](), list[Message]()
    for index, (example, message) in enumerate(zip(examples, found, strict=True)):
        for *corners, label in example.boxes.tolist():
            box = _scaled(corners, example)
            for kind in range(len(labels)) if label == IGNORE else [int(label)]:
                where = {"id": len(truths) + 1, "image_id": index, "category_id": kind}
                truths.append(where | {"bbox": box, "area": box[2] * box[3], "iscrowd": int(label == IGNORE)})
        for each in message["objects"][:MOST_BOXES]:
            if each["label"] in labels:
                where = {"image_id": index, "category_id": labels.index(each["label"])}
                boxes.append(where | {"bbox": _scaled(each["box"], example), "score": each["score"]})
    # The library cannot take an empty list, so it always gets one box that matches nothing.
    boxes.append({"image_id": 0, "category_id": 0, "bbox": [-9, -9, 1, 1], "score": 0})
    with contextlib.redirect_stdout(io.StringIO()):
        truth, (images, kinds) = COCO(), ([{"id": i} for i in range(len(each))] for each in (found, labels))
        truth.dataset = {"info": {}, "images": images, "annotations": truths, "categories": kinds}
        truth.createIndex()
        scorer = COCOeval(truth, truth.loadRes(boxes), "bbox")
        scorer.params.iouThrs, scorer.params.maxDets = np.array([0.5]), [MOST_BOXES]
        scorer.params.areaRng, scorer.params.areaRngLbl = [[0, 1e10], [0, SMALL**2]], ["all", "small"]
        scorer.evaluate()
        scorer.accumulate()
    precision = 100 * scorer.eval["precision"][0, ..., 0].mean(0)
    scores = {f"{name}_ap50": precision[kind, 0] for kind, name in enumerate(labels)}
    return {
        name: value for name, value in (scores | {f"small_{labels[0]}_ap50": precision[0, 1]}).items() if value >= 0
    }


def _crowded(examples: list[Example], person: int) -> list[bool]:
    return [int(np.sum(example.boxes[:, 4] == person)) >= Crowd().people for example in examples]


def crowds(examples: list[Example], found: list[Message], person: int) -> Scores:
    truth, verdicts = _crowded(examples, person), [message["crowd"] for message in found]
    if len(set(truth)) < 2 or verdicts[0]["present"] is None:
        return {}
    said = [each["present"] for each in verdicts]
    return {
        "crowd_balanced": 100 * metrics.balanced_accuracy_score(truth, said),
        "crowd_recall": 100 * metrics.recall_score(truth, said),
        "crowd_precision": 100 * metrics.precision_score(truth, said, zero_division=0),
        "crowd_auc": 100 * metrics.roc_auc_score(truth, [each["score"] or each["count"] or 0 for each in verdicts]),
    }


def _dimmed(examples: list[Example], product: Product, light: float) -> list[Message]:
    """Darker, and with the noise that a sensor's gain brings."""
    rng, paths = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for index, example in enumerate(examples):
            picture, grain = cv2.convertScaleAbs(example.picture(), alpha=light), round(GRAIN * (0.5 / light) ** 0.5)
            picture = cv2.add(picture, rng.integers(-grain, grain + 1, picture.shape, np.int8), dtype=cv2.CV_8U)
            paths.append(Path(folder, f"{index}.jpg"))
            cv2.imwrite(str(paths[-1]), picture)
        return product.analyze(paths)


def _sightings(examples: list[Example], found: list[Message], person: int) -> Array:
    """Rows of size, and whether found. A crowd network finds crowds, and their size is that of their median person."""
    rows = []
    for example, message, crowded in zip(examples, found, _crowded(examples, person), strict=True):
        people, boxes = example.boxes[example.boxes[:, 4] == person], boxes_of(message, "person")
        sizes = np.sqrt((people[:, 2:4] - people[:, :2]).prod(1)) * WIDTH / example.size[0]
        if message["crowd"]["score"] is None:
            rows += [
                (size, holds(boxes, *middle)) for size, middle in zip(sizes, centres(people).tolist(), strict=True)
            ]
        elif crowded:
            rows.append((np.median(sizes), message["crowd"]["present"]))
    return np.array(rows, float).reshape(-1, 2)


def reach(examples: list[Example], product: Product, person: int) -> Scores:
    """The people whose middle a box holds at default settings: by size, and with the light turned down."""
    found = product.analyze([example.path for example in examples])
    sizes, hits = _sightings(examples, found, person).T
    groups = {f"found_{a}_to_{b}_px": hits[(sizes >= a) & (sizes < b)] for a, b in itertools.pairwise(SIZES)}
    groups["found_at_full_light"] = hits
    for light in LIGHTS:
        groups[f"found_at_{light}_light"] = _sightings(examples, _dimmed(examples, product, light), person)[:, 1]
    scores = {name: 100 * group.mean() for name, group in groups.items() if len(group)}
    # Recall alone would reward a model that reports everything.
    right = [
        holds(example.boxes[np.isin(example.boxes[:, 4], (person, IGNORE)), :4].tolist(), (x0 + x1) / 2, (y0 + y1) / 2)
        for example, message in zip(examples, found, strict=True)
        for x0, y0, x1, y1 in boxes_of(message, "person")
    ]
    return scores | ({"person_precision": 100 * float(np.mean(right))} if right else {})
