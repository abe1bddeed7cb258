"""ResNet-18 and ResNet-50."""

from __future__ import annotations

import re

import torch
from torch import Tensor, nn

from .layers import Conv, published_weights

DEPTHS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


class Block(nn.Module):
    def __init__(self, cin: int, inner: int, cout: int, stride: int) -> None:
        super().__init__()
        if inner == cout:
            self.path = nn.Sequential(Conv(cin, inner, 3, stride), Conv(inner, cout, 3, relu=False))
        else:
            self.path = nn.Sequential(Conv(cin, inner), Conv(inner, inner, 3, stride), Conv(inner, cout, relu=False))
        self.skip = nn.Identity() if cin == cout else Conv(cin, cout, 1, stride, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.path(x) + self.skip(x))


class ResNet(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        self.depth, self.stem, self.stages, cin = depth, Conv(3, 64, 7, 2), nn.ModuleList(), 64
        self.channels = tuple((64 if depth == 18 else 256) << stage for stage in range(4))
        for stage, (count, cout) in enumerate(zip(DEPTHS[depth], self.channels, strict=True)):
            first = Block(cin, 64 << stage, cout, 2 if stage else 1)
            self.stages.append(nn.Sequential(first, *(Block(cout, 64 << stage, cout, 1) for _ in range(count - 1))))
            cin = cout

    def load_pretrained(self) -> None:
        renamed = {}
        for name, value in published_weights(f"timm/resnet{self.depth}.a1_in1k").items():
            name = re.sub(r"^layer(\d)", lambda found: f"stages.{int(found[1]) - 1}", name)
            name = re.sub(r"^(conv|bn)1", r"stem.\1", name)
            name = re.sub(r"(conv|bn)(\d)", lambda found: f"path.{int(found[2]) - 1}.{found[1]}", name)
            renamed[name.replace("downsample.0", "skip.conv").replace("downsample.1", "skip.bn")] = value
        self.load_state_dict({name: renamed[name] for name in self.state_dict()})

    def steps(self) -> list[nn.Module]:
        """Each gives the next of strides 4, 8, 16 and 32."""
        return [nn.Sequential(self.stem, nn.MaxPool2d(3, 2, 1), self.stages[0]), *self.stages[1:]]
