"""A backbone, a feature pyramid down to stride 4, and the heads."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from alight.labels import TERRAIN
from alight.perception.network import GREY

from .layers import Conv, Network
from .mobilenet import MobileNet
from .resnet import ResNet


def _double(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")


class Detector(Network):
    """Centre logits and boxes at stride 4, and terrain logits at stride 8.

    A box is (dx, dy, log w, log h) in cells, from the middle of its own cell.
    """

    mean, spread = float(GREY), 58.0  # about those that the backbones were trained on
    exported = ("heat", "box", "terrain")

    def __init__(self, backbone: MobileNet | ResNet, labels: int, widths: tuple[int, int, int]) -> None:
        """`widths` are the pyramid's channels at strides 4, 8 and 16."""
        super().__init__()
        (c4, c8, c16, c32), (p4, p8, p16) = backbone.channels, widths
        self.backbone = backbone
        self.top32 = Conv(c32, p16, relu=False)
        self.side16 = Conv(c16, p16, relu=False)
        self.mix16 = Conv(p16, p8, 3)
        self.side8 = Conv(c8, p8, relu=False)
        self.mix8 = Conv(p8, p8, 3)
        self.narrow8 = Conv(p8, p4, relu=False)
        self.side4 = Conv(c4, p4, relu=False)
        self.mix4 = Conv(p4, p4, 3)
        self.heat = nn.Conv2d(p4, labels, 1)
        self.box = nn.Conv2d(p4, 4, 1)
        self.terrain16 = Conv(p16, 32, 3)
        self.terrain8 = Conv(p8, 32)
        self.terrain = nn.Conv2d(32, len(TERRAIN), 1)
        self.whole = nn.Linear(p16, 2)  # the crowd network's second heads, for training alone
        nn.init.constant_(self.heat.bias, -4.6)
        nn.init.normal_(self.box.weight, std=0.01)

    def load_pretrained(self) -> None:
        self.backbone.load_pretrained()

    def settle(self) -> None:
        for layer in self.modules():
            if isinstance(layer, Conv):
                layer.settle()
        self.backbone.stem.requires_grad_(False)

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        c4, c8, c16, c32 = self.backbone(picture)
        p16 = torch.relu(self.side16(c16) + _double(self.top32(c32)))
        p8 = self.mix8(torch.relu(self.side8(c8) + _double(self.mix16(p16))))
        p4 = self.mix4(torch.relu(self.side4(c4) + _double(self.narrow8(p8))))
        terrain = self.terrain(self.terrain8(p8) + _double(self.terrain16(p16)))
        outputs = {"heat": self.heat(p4), "box": self.box(p4), "terrain": terrain}
        if self.training:
            outputs["clustering"], outputs["count"] = self.whole(p16.mean((2, 3))).unbind(1)
        return outputs
