"""The published crowd network: three convolutions, a crowd head and a second head."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .layers import Network


class CrowdFcn(Network):
    """Each head is a 1x1 convolution, averaged over the picture.

    So the crowd logit's gradient at the last layer is that head's own weights, and `evidence`, the head's output
    before the average and the bias, is Grad-CAM's weighted sum. The board needs no backward pass.
    """

    mean, spread = 0.0, 255.0
    exported = ("evidence", "crowd", "clustering")

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2d(3, 32, 5, padding=2), nn.ReLU(inplace=True), nn.MaxPool2d(2)),
            *(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(inplace=True), nn.Dropout(0.5)),
            *(nn.Conv2d(64, 64, 3, padding=1), nn.ReLU(inplace=True)),
        )
        self.evidence = nn.Conv2d(64, 1, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(1))
        self.second = nn.Linear(64, 2)

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        features = self.features(picture)
        evidence = self.evidence(features)
        clustering, count = self.second(features.mean((2, 3))).unbind(1)
        crowd = evidence.mean((1, 2, 3)) + self.bias
        return {"evidence": evidence, "crowd": crowd, "clustering": clustering, "count": count}
