"""Uses each batch twice, for a GPU that takes steps faster than the processor makes crops."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from .losses import Tensors

DELAY = 16  # batches between a batch and its echo
GRIDS = {"picture", "owner", "prior", "counted", "terrain", "regions"}
COLUMNS = 2  # the axis, in each of those


def mirrored(batch: Tensors) -> Tensors:
    """The same crops and targets, with left and right changed over."""
    width = batch["picture"].shape[COLUMNS]
    boxes = batch["boxes"].clone()
    boxes[..., 0] = width - batch["boxes"][..., 2]
    boxes[..., 2] = width - batch["boxes"][..., 0]
    return batch | {name: batch[name].flip(COLUMNS) for name in GRIDS & batch.keys()} | {"boxes": boxes}


def echoed(batches: Iterator[Tensors]) -> Iterator[Tensors]:
    """Each batch, and some steps later its mirror image."""
    waiting: deque[Tensors] = deque()
    for batch in batches:
        yield batch
        waiting.append(batch)
        if len(waiting) > DELAY:
            yield mirrored(waiting.popleft())
