"""Obstacles against region masks. Each connected region is one, found when a box of its label holds its centre."""

import cv2
import numpy as np

from alight.arrays import Array

from ..labels.examples import Example, read_picture
from ..prepare.folders import regions
from .boxes import Scores
from .product import Message, Product, holds

LEAST_PIXELS, LEAST_HEIGHT, PRECISION = 100, 20, 0.8


def _judge(examples: list[Example], found: list[Message], labels: tuple[str, ...]) -> tuple[Array, Array]:
    """Rows of label and best score for the obstacles that count; rows of label, score and rightness for the boxes.

    A box that holds only the centre of a region too small to count is neither right nor wrong, and nor is a box
    that is itself too small.
    """
    truths, boxes = [], []
    for example, message in zip(examples, found, strict=True):
        mask = read_picture(example.path.parent.parent / "regions" / f"{example.path.stem}.png", cv2.IMREAD_GRAYSCALE)
        for index, label in enumerate(labels):
            own = [each for each in message["objects"] if each["label"] == label]
            large = [row for row in regions(mask == index + 1, LEAST_PIXELS) if row[3] - row[1] >= LEAST_HEIGHT]
            for *_, x, y in large:
                truths.append((index, max((each["score"] for each in own if holds([each["box"]], x, y)), default=-1)))
            lesser = regions(mask == index + 1, LEAST_PIXELS // 4).tolist()
            for each in own:
                right, small = (any(holds([each["box"]], x, y) for *_, x, y in rows) for rows in (large, lesser))
                if right or not (small or each["box"][3] - each["box"][1] < LEAST_HEIGHT):
                    boxes.append((index, each["score"], right))
    return np.reshape(truths, (-1, 2)), np.reshape(boxes, (-1, 3))


def scores(examples: list[Example], found: list[Message], labels: tuple[str, ...], product: Product | None) -> Scores:
    """`found` holds faint boxes too. With the product, the figures at its default settings are added."""
    truths, boxes = _judge(examples, found, labels)
    cuts = np.linspace(0.99, 0.01, 99)[:, None]
    recall, kept = (truths[:, 1] >= cuts).mean(1), boxes[:, 1] >= cuts
    precision = kept @ boxes[:, 2] / np.maximum(kept.sum(1), 1)
    result = {
        "obstacle_ap": np.diff(recall, prepend=0) @ precision,
        "obstacle_recall_at_80": recall[precision >= PRECISION].max(initial=0),
    }
    if product:
        truths, boxes = _judge(examples, product.analyze([each.path for each in examples]), labels)
        for name, chosen in [("obstacle", range(len(labels))), *((label, [i]) for i, label in enumerate(labels))]:
            hits, right = truths[np.isin(truths[:, 0], chosen), 1] > 0, boxes[np.isin(boxes[:, 0], chosen), 2]
            result |= {f"{name}_{kind}": of.mean() for kind, of in (("recall", hits), ("precision", right)) if len(of)}
    return {name: 100 * float(value) for name, value in result.items()}
