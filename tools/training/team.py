"""The processes that train one model: this one alone, or all that torchrun started."""

from __future__ import annotations

import os
import time

import torch
from torch import Tensor, distributed, nn

from ..networks.checkpoints import Checkpoint


class Team:
    def __init__(self) -> None:
        cuda = torch.cuda.is_available()
        self.device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
        self.rank, self.size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        # Alone on a CPU, time that other programs take is not counted, so that equal minutes are equal work.
        self.clock = time.monotonic if cuda or self.size > 1 else time.thread_time
        if cuda:
            torch.cuda.set_device(self.device)
            torch.backends.cudnn.benchmark = True
        if self.size > 1:
            distributed.init_process_group("nccl" if cuda else "gloo")
        # Without instructions for bfloat16, it is many times slower than float.
        self.bfloat16 = torch.cuda.is_bf16_supported(False) if cuda else torch.cpu._is_avx512_bf16_supported()

    def share(self, saved: Checkpoint | None) -> Checkpoint:
        """The first process's checkpoint, so that the machines need no common disk."""
        box = [saved]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        assert box[0] is not None
        return box[0]

    def average(self, network: nn.Module, seconds: float) -> float:
        """Average the gradients. Returns the mean of the clocks, so that all take the same rate and stop together."""
        if self.size == 1:
            return seconds
        gradients: list[Tensor] = [p.grad for p in network.parameters() if p.grad is not None]
        flat = torch.cat([*(each.flatten() for each in gradients), torch.tensor([seconds], device=self.device)])
        distributed.all_reduce(flat)
        *means, clock = (flat / self.size).split([*(each.numel() for each in gradients), 1])
        for each, mean in zip(gradients, means, strict=True):
            each.copy_(mean.view(each.shape))
        return float(clock)

    def close(self) -> None:
        if self.size > 1:
            distributed.destroy_process_group()
