"""Make first weights for a mobilenet-slim recipe from a trained mobilenet. It writes start.pt in the run's folder.

Each narrow layer keeps the channels that best explain the wide layer's, and is fitted to them by least squares.
The fits run in order on training crops, so each makes up for what the layers before it lost.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from msgspec import structs
from torch import Tensor, nn
from torch.nn import functional

from alight.errors import UserError

from .labels.kinds import TERRAIN_SETS, members
from .networks import checkpoints
from .networks.layers import Conv, Network
from .networks.mobilenet import Bottleneck
from .recipe import Job, parser, run
from .training import losses
from .training.batches import Batches

CROPS = 144
MOST_CELLS = 60_000  # in one fit
RIDGE = 2e-3  # in units of an input's variance
TINY = 1e-6
# The slim backbone's last block at stride 16 is the wide one's sixth, and its third stands for three.
WIDE_BLOCKS = {"backbone.blocks.2.3": "backbone.blocks.2.5"}
WIDE_OUTPUTS = {"backbone.blocks.2.2": "backbone.blocks.2.4", "side4": "mix4", "up.2": "mix4"}
# Layers whose outputs are added, and so must keep the same channels.
SUMS = (("top32", "side16"), ("mix16", "side8"), ("terrain16", "terrain8"))


@dataclass(frozen=True)
class Recorded:
    """A wide layer's output before its ReLU and after it, and how much the loss depends on each channel."""

    linear: Tensor
    output: Tensor
    importance: Tensor


def _cells(features: Tensor) -> Tensor:
    """One row for each cell."""
    return features.permute(0, 2, 3, 1).flatten(0, 2)


def record(wide: Network, batch: losses.Tensors, job: Job) -> dict[str, Recorded]:
    linear: dict[str, Tensor] = {}
    outputs: dict[str, Tensor] = {}

    def keeper(kept: dict[str, Tensor], name: str, copy: bool = False) -> Callable[..., None]:
        return lambda layer, inputs, output: kept.update({name: output.detach() if copy else output})

    for name, layer in wide.named_modules():
        if isinstance(layer, Conv | Bottleneck) or name in wide.exported:
            layer.register_forward_hook(keeper(outputs, name))
            getattr(layer, "bn", layer).register_forward_hook(keeper(linear, name, copy=True))
    parts = losses.detector(wide.eval().see(batch["picture"]), batch, job.recipe.losses)
    gradients = torch.autograd.grad(sum(parts.values()), list(outputs.values()))
    return {
        name: Recorded(linear[name], output.detach(), gradient.square().mean((0, 2, 3)))
        for (name, output), gradient in zip(outputs.items(), gradients, strict=True)
    }


def best_channels(features: Tensor, importance: Tensor, count: int) -> Tensor:
    """Picks channels one at a time, each the one that explains most of what is left of them all."""
    left = torch.cov(_cells(features).T).double()
    floor = TINY * left.diagonal().mean()
    chosen: list[int] = []
    for _ in range(count):
        variance = left.diagonal() + floor
        gain = left.square() @ importance.double() / variance
        gain[chosen] = -1
        best = int(gain.argmax())
        left = left - torch.outer(left[best], left[best]) / variance[best]
        chosen.append(best)
    return torch.tensor(chosen)


def least_squares(inputs: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Weights and biases, from groups x rows x inputs and groups x rows x outputs."""
    middle = inputs.mean(1, keepdim=True)
    centred = inputs - middle
    gram = (centred.mT @ centred).double()
    damping = torch.diag_embed(RIDGE * gram.diagonal(dim1=1, dim2=2) + TINY * inputs.shape[1])
    weights = torch.linalg.solve(gram + damping, (centred.mT @ wanted).double()).float()
    return weights.mT.flatten(0, 1), (wanted.mean(1, keepdim=True) - middle @ weights).flatten()


def fit_convolution(layer: nn.Conv2d, features: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The filters and biases with which a layer comes nearest to what is wanted."""
    every = max(wanted[:, 0].numel() // MOST_CELLS, 1)
    patches = torch.cat(
        [
            functional.unfold(each[None], layer.kernel_size, padding=layer.padding, stride=layer.stride)[0].T[::every]
            for each in features
        ]
    )
    targets = wanted.flatten(2).mT[:, ::every].flatten(0, 1)
    grouped = (each.unflatten(1, (layer.groups, -1)).transpose(0, 1).contiguous() for each in (patches, targets))
    weights, biases = least_squares(*grouped)
    return weights.reshape(layer.weight.shape), biases


def fit_normalised(layer: Conv, features: Tensor, wanted: Tensor) -> None:
    """Filters get a length of 1, and the batch statistics are true, so that one learning rate suits every layer."""
    weights, biases = fit_convolution(layer.conv, features, wanted)
    length = weights.flatten(1).norm(dim=1) + TINY
    layer.conv.weight.copy_(weights / length[:, None, None, None])
    variance, mean = torch.var_mean(layer.conv(features), (0, 2, 3))
    layer.bn.running_mean.copy_(mean)
    layer.bn.running_var.copy_(variance)
    layer.bn.weight.copy_(length * (variance + layer.bn.eps).sqrt())
    layer.bn.bias.copy_(biases + length * mean)


class Fitter:
    """Fits each layer of the slim network at the moment that its input reaches it."""

    def __init__(self, slim: Network, recorded: dict[str, Recorded]) -> None:
        self._slim = slim
        self._recorded = recorded
        self._inputs: dict[str, Tensor] = {}

    def _wide(self, name: str) -> Recorded:
        name = WIDE_OUTPUTS.get(name, name)
        for slim_block, wide_block in WIDE_BLOCKS.items():
            name = name.replace(slim_block, wide_block)
        return self._recorded[name]

    def _judge(self, name: str) -> tuple[Tensor, Tensor]:
        """The wide features by which a layer's channels are chosen, and their importance."""
        block, _, part = name.rpartition(".")
        for first, second in SUMS:
            if name in (first, second):
                coarse = functional.interpolate(self._wide(first).output, scale_factor=2.0)
                return (coarse + self._wide(second).output).relu(), self._wide(second).importance
        if part in ("pw_proj", "dw_start"):  # the blocks of a stage add to the same channels
            stage, _, index = block.rpartition(".")
            if part == "dw_start" and index == "0":
                before = self._slim.backbone.blocks[int(stage[-1]) - 1]
                last = f"{stage[:-1]}{int(stage[-1]) - 1}.{len(before) - 1}"
                return self._judge(f"{last}.pw_proj" if isinstance(before[-1], Bottleneck) else last)
            outputs = [self._wide(f"{stage}.{each}") for each in range(len(self._slim.get_submodule(stage)))]
            return torch.cat([each.output for each in outputs]), sum(each.importance for each in outputs)
        if part == "pw_exp" and isinstance(self._slim.get_submodule(block).dw_mid, Conv):
            return self._judge(f"{block}.dw_mid")
        return self._wide(name).output, self._wide(name).importance

    def _wanted(self, name: str, count: int) -> Tensor:
        """The wide layer's best channels, scaled to a spread near 1."""
        block, _, part = name.rpartition(".")
        features, importance = self._judge(name)
        chosen = best_channels(features, importance, count)
        linear = self._wide(block if part == "pw_proj" else name).linear[:, chosen]
        shares_scale = part == "pw_proj" or any(name in pair for pair in SUMS)
        spread = (features[:, chosen] if shares_scale else linear).std((0, 2, 3), keepdim=True)
        wanted = linear / (spread + TINY)
        if part == "pw_proj" and self._slim.get_submodule(block).residual:
            return wanted - self._inputs[block]
        return wanted

    def _fit_unfolding(self, layer: nn.ConvTranspose2d, features: Tensor) -> None:
        """It adds what the side connection at stride 4 lacks."""
        lacking = self._wanted("up.2", layer.out_channels) - self._slim.side4.forward(self._inputs["side4"])
        weights, biases = least_squares(_cells(features)[None], _cells(functional.pixel_unshuffle(lacking, 2))[None])
        layer.weight.copy_(weights.T.reshape(layer.weight.shape))
        layer.bias.copy_(biases.reshape(layer.out_channels, -1).mean(1))

    def _fit_head(self, name: str, layer: nn.Conv2d, features: Tensor) -> None:
        weights, biases = fit_convolution(layer, features, self._wide(name).linear)
        layer.weight.copy_(weights)
        layer.bias.copy_(biases)

    def fit(self, name: str, layer: nn.Module, features: Tensor) -> None:
        self._inputs[name] = features
        if isinstance(layer, Conv):
            fit_normalised(layer, features, self._wanted(name, layer.conv.out_channels))
        elif isinstance(layer, nn.ConvTranspose2d):
            self._fit_unfolding(layer, features)
        elif name in self._slim.exported:
            self._fit_head(name, layer, features)


def eight_kinds(terrain: Tensor) -> Tensor:
    """Each of four kinds' chance is shared equally by the kinds that it stands for."""
    counts = torch.tensor([len(members(kinds)) for kinds in TERRAIN_SETS])
    return (terrain - counts.log()[:, None, None]).repeat_interleave(counts, 1)


def shrink(job: Job, saved: checkpoints.Checkpoint) -> Network:
    stream = Batches(job).stream((job.recipe.seed,))
    batch = {key: torch.from_numpy(value) for key, value in next(stream).items()}
    recorded = record(checkpoints.restore(saved), batch, job)
    if job.recipe.ground_kinds > saved["ground_kinds"]:
        terrain = eight_kinds(recorded["terrain"].linear)
        recorded["terrain"] = Recorded(terrain, terrain, recorded["terrain"].importance)
    slim = checkpoints.build(checkpoints.shape(job.recipe)).eval()
    fitter = Fitter(slim, recorded)
    for name, layer in slim.named_modules():
        layer.register_forward_pre_hook(lambda layer, inputs, name=name: fitter.fit(name, layer, inputs[0]))
    with torch.no_grad():
        slim.see(batch["picture"])
    return slim


def main(job: Job, args: argparse.Namespace) -> int:
    saved = checkpoints.read(job.weights(args.wide))
    if (saved["network"], job.recipe.network, job.recipe.neck.unfold) != ("mobilenet", "mobilenet-slim", True):
        raise UserError("shrinking takes a mobilenet checkpoint, and a mobilenet-slim recipe with neck.unfold")
    if job.recipe.neck.refine:
        raise UserError("shrinking cannot fit neck.refine: add --set neck.refine=false")
    slim = shrink(replace(job, recipe=structs.replace(job.recipe, batch=CROPS)), saved)
    start = checkpoints.shape(job.recipe) | {"weights": slim.state_dict(), "has_terrain": saved["has_terrain"]}
    checkpoints.write(job.out / "start.pt", start)
    print(job.out / "start.pt")
    return 0


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--wide", default="ground", help="a shipped name or a file (default: ground)")
    run(arguments, main)
