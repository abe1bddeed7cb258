"""The `ground` network: a cut MobileNetV4, a top-down path to stride 4, and three heads."""

from __future__ import annotations

from typing import Final

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
LABELS = ("person", "vehicle")
TERRAIN: Final = ("grass", "bare", "road", "obstacle")
STRIDE = 4
TERRAIN_STRIDE = 8
# The input is RGB scaled to about the mean and spread that the backbone was trained on.
MEAN, SPREAD = 114.0, 58.0


class Conv(nn.Module):
    def __init__(
        self, cin: int, cout: int, kernel: int = 1, stride: int = 1, *, depthwise: bool = False, relu: bool = True
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(cin, cout, kernel, stride, kernel // 2, groups=cin if depthwise else 1, bias=False)
        self.bn = nn.BatchNorm2d(cout, momentum=0.03)
        self.relu = relu
        # oneDNN's bfloat16 gradient for these is 5 to 20 times slower than its float one.
        self.in_float = depthwise and (kernel > 3 or stride > 1)

    def forward(self, x: Tensor) -> Tensor:
        if self.training and self.in_float:
            with torch.autocast("cpu", enabled=False):
                x = self.conv(x.float()).to(x.dtype)
        else:
            x = self.conv(x)
        x = self.bn(x)
        return functional.relu(x) if self.relu else x


class Bottleneck(nn.Module):
    """MobileNetV4's inverted bottleneck. `start` and `mid` are depthwise kernel sizes, 0 for none."""

    def __init__(self, cin: int, wide: int, cout: int, start: int, mid: int, stride: int = 1) -> None:
        super().__init__()
        self.dw_start = Conv(cin, cin, start, depthwise=True, relu=False) if start else nn.Identity()
        self.pw_exp = Conv(cin, wide)
        self.dw_mid = Conv(wide, wide, mid, stride, depthwise=True) if mid else nn.Identity()
        self.pw_proj = Conv(wide, cout, relu=False)
        self.residual = stride == 1 and cin == cout

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(x))))
        return x + y if self.residual else y


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = Conv(3, 32, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(Conv(32, 32, 3, 2), Conv(32, 32)),
                nn.Sequential(Conv(32, 96, 3, 2), Conv(96, 64)),
                nn.Sequential(
                    Bottleneck(64, 192, 96, 5, 5, 2),
                    *(Bottleneck(96, 192, 96, 0, 3) for _ in range(4)),
                    Bottleneck(96, 384, 96, 3, 0),
                ),
                nn.Sequential(Bottleneck(96, 576, 128, 3, 3, 2), Bottleneck(128, 512, 128, 5, 5)),
            ]
        )

    def load_pretrained(self) -> None:
        renamed = {}
        for name, value in load_file(hf_hub_download(BACKBONE, "model.safetensors")).items():
            name = name.replace("conv_stem", "stem.conv").replace(".bn1.", ".bn.").replace("bn1.", "stem.bn.")
            renamed[name] = value
        self.load_state_dict({name: renamed[name] for name in self.state_dict()})

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.stem(x)
        features = []
        for block in self.blocks:
            x = block(x)
            features.append(x)
        return features


def _double(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")


class GroundNet(nn.Module):
    """Returns centre logits and boxes at stride 4, and terrain logits at stride 8.

    A box is (dx, dy, log w, log h) in cells, from the middle of its own cell.
    """

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.top32 = Conv(128, 64, relu=False)
        self.side16 = Conv(96, 64, relu=False)
        self.mix16 = Conv(64, 48, 3)
        self.side8 = Conv(64, 48, relu=False)
        self.mix8 = Conv(48, 48, 3)
        self.narrow8 = Conv(48, 32, relu=False)
        self.side4 = Conv(32, 32, relu=False)
        self.mix4 = Conv(32, 32, 3)
        self.heat = nn.Conv2d(32, len(LABELS), 1)
        self.box = nn.Conv2d(32, 4, 1)
        self.terrain16 = Conv(64, 32, 3)
        self.terrain8 = Conv(48, 32)
        self.terrain = nn.Conv2d(32, len(TERRAIN), 1)
        assert self.heat.bias is not None
        nn.init.constant_(self.heat.bias, -4.6)
        nn.init.normal_(self.box.weight, std=0.01)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        c4, c8, c16, c32 = self.backbone(picture)
        p16 = torch.relu(self.side16(c16) + _double(self.top32(c32)))
        p8 = self.mix8(torch.relu(self.side8(c8) + _double(self.mix16(p16))))
        p4 = self.mix4(torch.relu(self.side4(c4) + _double(self.narrow8(p8))))
        return self.heat(p4), self.box(p4), self.terrain(self.terrain8(p8) + _double(self.terrain16(p16)))
