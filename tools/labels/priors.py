"""Box priors by k-means. alight's heads use no anchors, so these only report what shapes a set holds."""

import numpy as np

from alight.arrays import Array

from .examples import IGNORE, Example

COUNT, WIDTH, ROUNDS = 6, 640, 100


def _iou(sides: Array, priors: Array) -> Array:
    common = np.minimum(sides[:, None], priors).prod(2)
    return np.asarray(common / (sides.prod(1)[:, None] + priors.prod(1) - common))


def cluster(sides: Array, count: int) -> tuple[Array, float]:
    """Widths and heights, smallest first, with 1 - IoU as the distance; and the mean IoU of a box with its prior."""
    ordered = sides[np.argsort(sides.prod(1))]
    priors = np.array([np.median(part, 0) for part in np.array_split(ordered, min(count, len(sides)))])
    for _ in range(ROUNDS):
        nearest = _iou(sides, priors).argmax(1)
        priors, before = np.array([np.median(sides[nearest == each], 0) for each in np.unique(nearest)]), priors
        if np.array_equal(priors, before):
            break
    return priors[np.argsort(priors.prod(1))], float(_iou(sides, priors).max(1).mean())


def report(examples: list[Example]) -> str:
    boxes = [e.boxes[e.boxes[:, 4] != IGNORE, :4] * WIDTH / e.size[0] for e in examples]
    corners = np.concatenate([np.zeros((0, 4)), *boxes])
    if not len(corners):
        return "no boxes, so no priors"
    priors, fit = cluster(corners[:, 2:] - corners[:, :2], COUNT)
    return f"box priors at {WIDTH} wide: {', '.join(f'{w:.0f}x{h:.0f}' for w, h in priors)}; mean IoU {fit:.2f}"
