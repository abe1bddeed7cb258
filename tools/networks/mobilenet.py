"""MobileNetV4-conv-small, cut after two blocks at stride 32."""

from __future__ import annotations

from torch import Tensor, nn

from alight.errors import UserError

from .layers import Conv, published_weights

WEIGHTS = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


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


class MobileNet(nn.Module):
    channels = (32, 64, 96, 128)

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
        for name, value in published_weights(WEIGHTS).items():
            name = name.replace("conv_stem", "stem.conv").replace(".bn1.", ".bn.").replace("bn1.", "stem.bn.")
            renamed[name] = value
        self.load_state_dict({name: renamed[name] for name in self.state_dict()})

    def steps(self) -> list[nn.Module]:
        """Each gives the next of strides 4, 8, 16 and 32."""
        return [nn.Sequential(self.stem, self.blocks[0]), *self.blocks[1:]]


class SlimMobileNet(MobileNet):
    """The same layers with fewer channels, and without two of the blocks at stride 16."""

    channels = (32, 48, 64, 96)

    def __init__(self) -> None:
        nn.Module.__init__(self)
        self.stem = Conv(3, 16, 3, 2)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(Conv(16, 32, 3, 2), Conv(32, 32)),
                nn.Sequential(Conv(32, 48, 3, 2), Conv(48, 48)),
                nn.Sequential(
                    Bottleneck(48, 96, 64, 5, 5, 2),
                    Bottleneck(64, 128, 64, 0, 3),
                    Bottleneck(64, 128, 64, 0, 3),
                    Bottleneck(64, 192, 64, 3, 0),
                ),
                nn.Sequential(Bottleneck(64, 192, 96, 3, 3, 2), Bottleneck(96, 256, 96, 5, 5)),
            ]
        )

    def load_pretrained(self) -> None:
        raise UserError('mobilenet-slim has no ImageNet weights: set start = "ground-slim"')
