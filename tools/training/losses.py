"""The losses. Each function returns its named parts, already weighted."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from alight.config import Crowd
from alight.perception.detect import STRIDE

from ..labels.examples import UNKNOWN
from ..labels.kinds import members, output_sets
from ..networks.layers import four_kinds
from ..recipe import Losses, Teacher

Tensors = dict[str, Tensor]
OTHER_LABELS = 0.5  # the first label matters most; vehicles are both commoner and easier than people
KIND_WEIGHTS = (1.0, 1.0, 1.0, 1.3, 2.0, 2.0, 2.0, 2.0)  # taking a tree for a lawn is the costly mistake
# A set of kinds weighs as much as its lightest member.
SET_WEIGHTS = [min((KIND_WEIGHTS[index] for index in members(kinds)), default=0.0) for kinds in range(UNKNOWN)] + [0.0]
RULED_OUT = -1e4  # a logit
GOOD_FIT, LEAST_TARGET = 0.6, 0.3  # a box of this IoU should score 1, and one that does not fit at all, this
FULL_CELLS = 4.0  # an object with more cells counts by their root, so that a large one does not drown the rest
RARE, MOST_RARITY = 0.15, 5.0  # a label that covers less of a batch weighs more, up to this much
GAP_CELLS = 7
COUNT_SCALE = 50.0  # people; brings the count to the range of the clustering coefficient


def _corners(raw: Tensor, x: Tensor, y: Tensor) -> Tensor:
    centre, half = torch.stack([x, y], 1) + 0.5 + raw[:, :2], raw[:, 2:].clamp(max=6).exp() / 2
    return torch.cat([centre - half, centre + half], 1)


def overlaps(found: Tensor, wanted: Tensor, kind: str) -> tuple[Tensor, Tensor]:
    """IoU, and the fit: GIoU, CIoU, or 1 less the corners' mean error in box sizes."""
    sizes = found[:, 2:] - found[:, :2], wanted[:, 2:] - wanted[:, :2]
    common = (found[:, 2:].minimum(wanted[:, 2:]) - found[:, :2].maximum(wanted[:, :2])).clamp(min=0).prod(1)
    union = sizes[0].prod(1) + sizes[1].prod(1) - common + 1e-9
    iou, hull = common / union, found[:, 2:].maximum(wanted[:, 2:]) - found[:, :2].minimum(wanted[:, :2])
    if kind == "l1":
        return iou, 1 - ((found - wanted).abs() / sizes[1].repeat(1, 2)).mean(1)
    if kind == "giou":
        return iou, iou - 1 + union / hull.prod(1)
    apart = (found[:, :2] + found[:, 2:] - wanted[:, :2] - wanted[:, 2:]).square().sum(1) / 4 / hull.square().sum(1)
    shape = (2 / math.pi * (torch.atan2(*sizes[0].T) - torch.atan2(*sizes[1].T))).square()
    return iou, iou - apart - shape * (shape / (1 - iou + shape + 1e-9)).detach()


def _quality_focal(logits: Tensor, target: Tensor, focal: bool = True) -> Tensor:
    error = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    return error * (logits.sigmoid() - target).square() if focal else error


def _per_object(values: Tensor, owner: Tensor, how: str) -> Tensor:
    """For each cell, the greatest or the sum of `values` over the cells of its object."""
    return values.new_zeros(len(owner)).scatter_reduce_(0, owner, values, how)[owner]


def _objects(heat: Tensor, box: Tensor, batch: Tensors, settings: Losses) -> Tensors:
    """With `quality`, the cells that already fit an object best are taught to find it, and to score how well they
    fit. With `focal`, only the cell at its centre is; `plain` is the same with cross-entropy."""
    n, y, x = (batch["owner"] >= 0).nonzero(as_tuple=True)
    index, prior = batch["owner"][n, y, x], batch["prior"][n, y, x]
    wanted, owner = batch["boxes"][n, index], (n * batch["boxes"].shape[1] + index).unique(return_inverse=True)[1]
    cells = n, wanted[:, 4].long(), y, x
    iou, fit = overlaps(_corners(box[n, :, y, x], x, y), wanted[:, :4] / STRIDE, settings.box)
    by_centre = settings.centre != "quality"
    with torch.no_grad():
        target, counts = torch.zeros_like(heat), batch["counted"][:, None].float().expand_as(heat).clone()
        merit = prior if by_centre else prior * (iou + 0.1) ** 2 * heat[cells].sigmoid().sqrt() + 1e-12
        merit = merit / _per_object(merit, owner, "amax")
        if by_centre:
            target[cells], counts[cells] = (merit == 1).float(), torch.where(merit == 1, 1, (1 - merit) ** 4)
        else:
            quality = (_per_object(iou * (merit == 1), owner, "amax") / GOOD_FIT).clamp(max=1)
            target[cells] = merit * (merit > 0.1) * (LEAST_TARGET + (1 - LEAST_TARGET) * quality)
            counts[cells] = (FULL_CELLS / _per_object(prior, owner, "sum")).clamp(max=1).sqrt()
        if settings.match:  # a cell whose box already matches is not taught as background
            counts[cells] *= (iou < settings.match) | (target[cells] > 0)
        counts[:, 1:] *= OTHER_LABELS
        counts *= torch.where(batch["owner"] < 0, settings.background, 1)[:, None]
        share = merit**0.25 * prior**0.75
        share = share / _per_object(share, owner, "sum") * batch["weight"][n]
    # Half of the divisor is fixed, so that a batch with few objects does not take a huge step.
    objects = ((batch["boxes"][..., 4] >= 0).sum() + 10 * len(heat)) / 2
    parts = {
        "centre": (_quality_focal(heat, target, settings.centre != "plain") * counts).sum((1, 2, 3))
        @ batch["weight"]
        / objects,
        "box": 2 * (1 - fit) @ share / objects,
    }
    if settings.naming:
        error = functional.cross_entropy(heat[n, :, y, x], cells[1], reduction="none", label_smoothing=0.03)
        parts["naming"] = settings.naming * error @ share / objects
    return parts


def _second_heads(outputs: Tensors, batch: Tensors, settings: Losses) -> Tensors:
    wanted = {
        "clustering": (settings.graph, batch["clustering"]),
        "count": (settings.count, batch["count"] / COUNT_SCALE),
    }
    return {name: weight * functional.l1_loss(outputs[name], to) for name, (weight, to) in wanted.items() if weight}


def set_error(logits: Tensor, sets: Tensor) -> Tensor:
    """For each cell, the cross-entropy of its kind being any one of those in its set."""
    outputs = sets.new_tensor(output_sets(logits.shape[1]))
    allowed = (sets[:, None] & outputs[:, None, None]) > 0
    logits = logits.contiguous()  # sums over a few channels are slow with channels last
    return logits.logsumexp(1) - logits.masked_fill(~allowed, RULED_OUT).logsumexp(1)


def detector(outputs: Tensors, batch: Tensors, settings: Losses) -> Tensors:
    if (terrain := outputs.get("terrain")) is None:
        return _objects(outputs["heat"], outputs["box"], batch, settings)
    ground = set_error(terrain, batch["terrain"]) * terrain.new_tensor(SET_WEIGHTS)[batch["terrain"].long()]
    parts = _objects(outputs["heat"], outputs["box"], batch, settings) | _second_heads(outputs, batch, settings)
    return parts | {"terrain": ground.mean((1, 2)) @ batch["weight"] / len(terrain)}


def regions(outputs: Tensors, batch: Tensors, settings: Losses) -> Tensors:
    """Cross-entropy for each cell, and the overlap of each label, which gives a rare or thin one its due."""
    logits, mask = outputs["regions"], batch["regions"][:, None]
    labels = torch.arange(1, logits.shape[1] + 1, device=mask.device)[:, None, None]
    target, known = (functional.avg_pool2d(each.float(), 2) for each in (mask == labels, mask != UNKNOWN))
    target, known = target / known.clamp(min=0.25), known * batch["weight"][:, None, None, None]
    error, found = _quality_focal(logits, target, settings.centre == "focal"), logits.sigmoid()
    rarity = (RARE / target.mean((0, 2, 3), keepdim=True).clamp(min=1e-4)).sqrt().clamp(1, MOST_RARITY)
    error = error * (1 + (rarity - 1) * target)
    if settings.gaps:  # a track between two plots is few cells, but to miss it makes one place of two
        closed = -functional.max_pool2d(
            -functional.max_pool2d(target, GAP_CELLS, 1, GAP_CELLS // 2), GAP_CELLS, 1, GAP_CELLS // 2
        )
        error = error * (1 + settings.gaps * (closed - target))
    common, both = ((each * known).sum((0, 2, 3)) for each in (found * target, found + target))
    return {"cells": (error * known).mean() * len(labels), "overlap": (1 - (2 * common + 1) / (both + 1)).mean()}


def crowd(outputs: Tensors, batch: Tensors, settings: Losses) -> Tensors:
    error = functional.binary_cross_entropy_with_logits(outputs["crowd"], (batch["count"] >= Crowd().people).float())
    return {"crowd": error} | _second_heads(outputs, batch, settings)


def distillation(outputs: Tensors, taught: Tensors, batch: Tensors, teacher: Teacher) -> Tensors:
    """Follow a teacher's scores and boxes, and its terrain wherever the masks say nothing."""
    parts = {}
    if teacher.objects:
        scores = taught["heat"].sigmoid()
        n, y, x = (scores.amax(1) > 0.2).nonzero(as_tuple=True)
        found, wanted = (_corners(each["box"][n, :, y, x], x, y) for each in (outputs, taught))
        _, fit = overlaps(found, wanted, "giou")
        sure = scores.amax(1)[n, y, x]
        error = _quality_focal(outputs["heat"], scores).sum() + (1 - fit) @ sure
        parts["taught objects"] = teacher.objects * error / (sure.sum() + 10 * len(scores))
    if teacher.terrain:
        found, wanted = outputs["terrain"], taught["terrain"]
        if found.shape != wanted.shape:
            found, wanted = four_kinds(found), four_kinds(wanted)
        error = functional.cross_entropy(found, wanted.softmax(1), reduction="none")
        parts["taught terrain"] = teacher.terrain * (error * (batch["terrain"] == UNKNOWN)).mean()
    return parts
