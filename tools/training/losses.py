"""Focal loss on centres, GIoU on boxes, cross-entropy on terrain."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from .folders import UNKNOWN

LABEL_WEIGHTS = (1.0, 0.5)  # people matter more, and vehicles are both commoner and easier
TERRAIN_WEIGHTS = (1.0, 1.0, 1.3, 2.0)  # taking a tree for a lawn is the costly mistake


def centre_loss(logits: Tensor, heat: Tensor, counted: Tensor) -> Tensor:
    score, centre = logits.sigmoid(), heat == 1
    hit = -functional.logsigmoid(logits) * (1 - score) ** 2
    miss = -functional.logsigmoid(-logits) * score**2 * (1 - heat) ** 4 * counted
    return torch.where(centre, hit, miss).sum((2, 3)) @ logits.new_tensor(LABEL_WEIGHTS)


def box_loss(raw: Tensor, wanted: Tensor, weight: Tensor) -> Tensor:
    n, y, x = weight.nonzero(as_tuple=True)
    raw, wanted = raw[n, :, y, x], wanted[n, :, y, x]
    centre, half = torch.stack([x, y], 1) + 0.5 + raw[:, :2], raw[:, 2:].clamp(max=6).exp() / 2
    low, high = centre - half, centre + half
    overlap = (torch.minimum(high, wanted[:, 2:]) - torch.maximum(low, wanted[:, :2])).clamp(min=0).prod(1)
    union = 4 * half.prod(1) + (wanted[:, 2:] - wanted[:, :2]).prod(1) - overlap
    hull = (torch.maximum(high, wanted[:, 2:]) - torch.minimum(low, wanted[:, :2])).prod(1)
    return ((2 - overlap / union - union / hull) * weight[n, y, x]).sum()


def total(outputs: tuple[Tensor, ...], batch: dict[str, Tensor]) -> Tensor:
    """The centre, box and terrain losses, weighted and stacked."""
    heat, box, terrain = (output.float() for output in outputs)
    emphasis = batch["emphasis"]
    # Half of the divisor is fixed, so that a batch with few objects does not take a huge step.
    objects = ((batch["heat"] == 1).sum() + 10 * len(heat)) / 2
    ground = functional.cross_entropy(
        terrain, batch["terrain"].long(), terrain.new_tensor(TERRAIN_WEIGHTS), ignore_index=UNKNOWN, reduction="none"
    )
    centres = centre_loss(heat, batch["heat"], batch["counted"]) @ emphasis / objects
    boxes = 2 * box_loss(box, batch["box"], batch["weight"] * emphasis[:, None, None]) / objects
    return torch.stack([centres, boxes, ground.mean((1, 2)) @ emphasis / len(heat)])
