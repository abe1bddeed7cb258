"""Muon for the dense convolutions, and AdamW for the rest."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor, nn

from ..recipe import Recipe

NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ_TERMS = 3.4445, -4.775, 2.0315  # of x, x cubed and x to the fifth
LEAST_NORM = 1e-7
ADAMW_STEP = 0.2  # the root mean square of AdamW's usual step, at a rate of 1


def _flat(filters: Tensor) -> Tensor:
    return filters.permute(0, 2, 3, 1).reshape(len(filters), -1)


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with each singular value brought near to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ_TERMS
    matrix = matrix / matrix.norm().clamp(min=LEAST_NORM)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix


class FloatMuon(torch.optim.Muon):
    """PyTorch's Muon, with the same state. Its own step is in bfloat16, which many processors only emulate."""

    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - group["momentum"])
            direction = _orthogonal(matrix.grad.lerp(momentum, group["momentum"]))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(direction, alpha=group["lr"] * ADAMW_STEP * math.sqrt(max(matrix.shape)))


class Optimiser:
    def __init__(self, network: nn.Module, recipe: Recipe, bfloat16: bool) -> None:
        self._all = [p for p in network.parameters() if p.requires_grad]
        dense = [p for p in self._all if recipe.optimiser == "muon" and p.dim() == 4 and min(p.shape[:2]) > 4]
        rest = [p for p in self._all if not any(p is other for other in dense)]
        # Muon takes matrices. Filters are stored channels last, so each flattens to a view of the same memory.
        self._views = [(p, _flat(p.detach())) for p in dense]
        assert all(p.data_ptr() == view.data_ptr() for p, view in self._views)
        groups = [
            {"params": [p for p in rest if p.dim() > 1], "weight_decay": recipe.weight_decay},
            {"params": [p for p in rest if p.dim() <= 1], "weight_decay": 0.0},
        ]
        self._parts = [torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)]
        if dense:
            views = [view for _, view in self._views]
            muon = torch.optim.Muon if bfloat16 else FloatMuon
            self._parts.append(muon(views, weight_decay=recipe.weight_decay, adjust_lr_fn="match_rms_adamw"))

    def step(self, rate: float) -> None:
        """Apply the gradients, and clear them."""
        norm = nn.utils.clip_grad_norm_(self._all, 10.0, foreach=True)
        for filters, view in self._views:
            view.grad = None if filters.grad is None else _flat(filters.grad)
        for part in self._parts if norm.isfinite() else ():
            for group in part.param_groups:
                group["lr"] = rate
            part.step()
        for each in self._all:
            each.grad = None

    def state(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def restore(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
