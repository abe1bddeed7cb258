"""A backbone, a feature pyramid down to stride 4, and the heads."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from alight.perception.network import GREY

from ..recipe import Neck
from .layers import Conv, Network
from .mobilenet import MobileNet
from .resnet import ResNet

NARROW = 8


def _double(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")


def _deconvolution(channels: int) -> nn.Module:
    """It starts as bilinear interpolation."""
    layer, taps = nn.ConvTranspose2d(channels, channels, 4, 2, 1, bias=False), torch.tensor([1, 3, 3, 1]) / 4
    layer.weight.data = torch.eye(channels)[..., None, None] * torch.outer(taps, taps)
    return layer


def _separable(channels: int) -> nn.Module:
    """A 3x3 convolution as a depthwise one and a 1x1, at about a sixth of the cost."""
    return nn.Sequential(Conv(channels, channels, 3, depthwise=True, relu=False), Conv(channels, channels))


class CrossStage(nn.Module):
    """A narrow copy of each stage is added to every later one. It starts by adding nothing."""

    def __init__(self, channels: tuple[int, ...]) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(Conv(each, NARROW) for each in channels[:-1])
        self.widen = nn.ModuleList(nn.Conv2d(NARROW * n, each, 1, bias=False) for n, each in enumerate(channels) if n)
        for layer in self.widen:
            nn.init.zeros_(layer.weight)

    def forward(self, steps: list[nn.Module], x: Tensor) -> list[Tensor]:
        features, carried = [steps[0](x)], list[Tensor]()
        for step, narrow, widen in zip(steps[1:], self.narrow, self.widen, strict=True):
            carried = [functional.max_pool2d(each, 2) for each in (*carried, narrow(features[-1]))]
            features.append(step(features[-1]) + widen(torch.cat(carried, 1)))
        return features


class PyramidPooling(nn.Module):
    """Adds the greatest of each feature within 5, 9 and 13 cells. It starts by adding nothing."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(3 * channels, channels, 1, bias=False)
        nn.init.zeros_(self.mix.weight)

    def forward(self, x: Tensor) -> Tensor:
        pooled = x
        return x + self.mix(torch.cat([pooled := functional.max_pool2d(pooled, 5, 1, 2) for _ in range(3)], 1))


class Detector(Network):
    """Centre logits and boxes at stride 4, and for the ground role terrain logits at stride 8; or else region logits.

    A box is (dx, dy, log w, log h) in cells, from the middle of its own cell.
    """

    mean, spread = float(GREY), 58.0  # about those that the backbones were trained on

    def __init__(
        self, backbone: MobileNet | ResNet, labels: int, neck: Neck, outputs: tuple[str, ...], ground_kinds: int
    ) -> None:
        super().__init__()
        widths = neck.widths or ((32, 48, 64) if isinstance(backbone, MobileNet) else (64, 96, 128))
        (c4, c8, c16, c32), (p4, p8, p16) = backbone.channels, widths
        self.backbone = backbone
        self.top32 = Conv(c32, p16, relu=False)
        self.side16 = Conv(c16, p16, relu=False)
        self.mix16 = Conv(p16, p8, 3)
        self.side8 = Conv(c8, p8, relu=False)
        self.mix8 = Conv(p8, p8, 3)
        self.narrow8 = nn.Identity() if neck.unfold else Conv(p8, p4, relu=False)
        self.side4 = Conv(c4, p4, relu=False)
        self.mix4 = (_separable(p4) if neck.refine else nn.Identity()) if neck.unfold else Conv(p4, p4, 3)
        self.heat = nn.Conv2d(p4, labels, 1)
        self.pool = PyramidPooling(p16) if neck.pyramid_pooling else nn.Identity()
        # A 2x2 convolution at stride 2 is a fold of each 2x2 block into channels, and then a 1x1.
        self.fold = nn.Conv2d(c8, p16, 2, 2, bias=False) if neck.fold else None
        self.cross = CrossStage(backbone.channels) if neck.cross_stage else None
        self.up = nn.ModuleList(
            _deconvolution(each) if neck.deconvolution else nn.Upsample(scale_factor=2.0) for each in (p16, p8, p4)
        )
        if neck.unfold:  # each cell at stride 8 gives its own features to each of the four cells under it
            self.up[2] = nn.ConvTranspose2d(p8, p4, 2, 2)
        self.exported = outputs
        if "box" in outputs:
            self.box = nn.Conv2d(p4, 4, 1)
            nn.init.normal_(self.box.weight, std=0.01)
        if "terrain" in outputs:
            self.terrain16 = Conv(p16, 32, 3)
            self.terrain8 = Conv(p8, 32)
            self.terrain = nn.Conv2d(32, ground_kinds, 1)
            self.whole = nn.Linear(p16, 2)  # the crowd network's second heads, for training alone
        nn.init.constant_(self.heat.bias, -4.6 if "box" in outputs else -2.5)

    def load_pretrained(self) -> None:
        self.backbone.load_pretrained()

    def settle(self, whole: bool = True) -> None:
        for layer in (self if whole else self.backbone).modules():
            if isinstance(layer, Conv):
                layer.settle()
        self.backbone.stem.requires_grad_(False)

    def _features(self, x: Tensor) -> list[Tensor]:
        steps = self.backbone.steps()
        return self.cross(steps, x) if self.cross else [x := step(x) for step in steps]

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        c4, c8, c16, c32 = self._features(picture)
        p16 = self.side16(c16) + self.up[0](self.pool(self.top32(c32)))
        p16 = torch.relu(p16 + self.fold(c8) if self.fold else p16)
        p8 = self.mix8(torch.relu(self.side8(c8) + self.up[1](self.mix16(p16))))
        p4 = self.mix4(torch.relu(self.side4(c4) + self.up[2](self.narrow8(p8))))
        if "regions" in self.exported:
            return {"regions": self.heat(p4)}
        outputs = {"heat": self.heat(p4), "box": self.box(p4)}
        if "terrain" in self.exported:
            outputs["terrain"] = self.terrain(self.terrain8(p8) + _double(self.terrain16(p16)))
            if self.training:
                outputs["clustering"], outputs["count"] = self.whole(p16.mean((2, 3))).unbind(1)
        return outputs
