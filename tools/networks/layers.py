"""What the networks share."""

from __future__ import annotations

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from alight.errors import UserError

from ..labels.kinds import TERRAIN_SETS, members


class Network(nn.Module):
    """Takes RGB as (level - mean) / spread, and returns named outputs."""

    mean: float
    spread: float
    exported: tuple[str, ...]

    def see(self, levels: Tensor) -> dict[str, Tensor]:
        """From pictures as the batches hold them: 8-bit, with channels last."""
        outputs = self(levels.permute(0, 3, 1, 2).float().sub_(self.mean).div_(self.spread))
        return {name: output.float() for name, output in outputs.items()}

    def load_pretrained(self) -> None:
        """Begin a first training."""

    def settle(self, whole: bool = True) -> None:
        """Prepare trained weights for more training: all of them, or the backbone's."""

    def measure_statistics(self, levels: Tensor, part: nn.Module) -> None:
        """Make the batch statistics in `part` those of these pictures, without changing what the network computes.

        Settled training leaves the stored statistics far from the true ones. A network that went straight back to
        each batch's own statistics would lose what it had learnt.
        """
        norms = [layer for layer in part.modules() if isinstance(layer, nn.BatchNorm2d)]
        hooks = [norm.register_forward_pre_hook(_adopt_statistics) for norm in norms]
        with torch.no_grad():
            self.eval().see(levels)
        for hook in hooks:
            hook.remove()


def _adopt_statistics(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    """The scale and the bias make up for the change."""
    variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
    gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
    norm.bias.add_(gain * (mean - norm.running_mean))
    norm.weight.copy_(gain * (variance + norm.eps).sqrt())
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)


class Conv(nn.Module):
    """Convolution, batch normalisation and ReLU."""

    def __init__(
        self, cin: int, cout: int, kernel: int = 1, stride: int = 1, *, depthwise: bool = False, relu: bool = True
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(cin, cout, kernel, stride, kernel // 2, groups=cin if depthwise else 1, bias=False)
        self.bn = nn.BatchNorm2d(cout, momentum=0.03)
        self.relu, self.settled = relu, False

    def settle(self) -> None:
        """Keep the batch statistics, and the 5x5 depthwise filters. Together they are a third of a CPU step."""
        self.settled = True
        self.requires_grad_(self.conv.groups == 1 or self.conv.kernel_size[0] <= 3)

    def forward(self, x: Tensor) -> Tensor:
        conv, bn, weight, bias = self.conv, self.bn, self.conv.weight, None
        if self.settled:
            gain = bn.weight * (bn.running_var + bn.eps).rsqrt()
            weight, bias = weight * gain[:, None, None, None], bn.bias - bn.running_mean * gain
        # oneDNN's bfloat16 gradient for these is 5 to 20 times slower than its float one.
        slow = conv.groups > 1 and (conv.stride[0] > 1 or (conv.kernel_size[0] > 3 and weight.requires_grad))
        if self.training and slow and x.is_cpu:
            with torch.autocast("cpu", enabled=False):
                x = functional.conv2d(x.float(), weight, bias, conv.stride, conv.padding, 1, conv.groups).to(x.dtype)
        else:
            x = functional.conv2d(x, weight, bias, conv.stride, conv.padding, 1, conv.groups)
        x = x if self.settled else bn(x)
        return functional.relu(x, inplace=self.training) if self.relu else x


def four_kinds(terrain: Tensor) -> Tensor:
    """Terrain logits for the four kinds in TERRAIN. Each gets the summed chance of the kinds that it stands for."""
    if terrain.shape[1] == len(TERRAIN_SETS):
        return terrain
    spans = [members(kinds) for kinds in TERRAIN_SETS]
    return torch.cat([terrain[:, span[0] : span[-1] + 1].logsumexp(1, keepdim=True) for span in spans], 1)


def published_weights(repository: str) -> dict[str, Tensor]:
    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise UserError(f"cannot download {repository}: {error}") from error
