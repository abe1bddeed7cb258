"""The `crowd-fcn` kind of model: it says whether a picture shows a crowd, and roughly where."""

import math

import cv2
import numpy as np

from ..arrays import Array
from ..engines.bundle import ModelCapabilities
from ..messages import Crowd
from .detect import Detector, Pass, require_outputs
from .network import Network

RISK_GRID = 16, 16
SMOOTHING = 2.0  # cells of the network's last layer


def grad_cam(evidence: Array) -> Array:
    """From 0 to 1. `evidence` is already the last layer weighted by the crowd logit's gradients."""
    smooth = cv2.GaussianBlur(np.maximum(evidence, 0), (0, 0), SMOOTHING)
    return np.asarray(smooth / max(smooth.max(), 1e-6))


class CrowdDetector:
    closer: Detector | None = None

    def __init__(self, name: str, capabilities: ModelCapabilities, networks: list[Network]) -> None:
        self.capabilities = capabilities
        self.networks = networks
        width, height = networks[0].size
        require_outputs(name, networks[0], {"evidence": (height // 2, width // 2, 1), "crowd": (), "clustering": ()})

    def __call__(self, picture: Array, min_score: float) -> Pass:
        small = self.networks[0].fill(picture)
        found = {name: tensor.real() for name, tensor in self.networks[0].engine.run().items()}
        score = (1 + math.tanh(found["crowd"] / 2)) / 2
        # Grad-CAM has a peak in every picture, so it is scaled by how likely a crowd is at all.
        risk = cv2.resize(grad_cam(found["evidence"]) * (255 * score), RISK_GRID, interpolation=cv2.INTER_AREA)
        clustering = round(min(max(float(found["clustering"]), 0.0), 1.0), 4)
        present = score >= self.capabilities.thresholds.crowd
        crowd = Crowd(present, None, clustering, [], round(score, 4), risk.round().astype(int).tolist())
        return Pass(np.zeros((0, 6), np.float32), small, small.shape[1] / picture.shape[1], crowd=crowd)
