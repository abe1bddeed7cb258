"""One picture's risk, with no pose and no memory."""

import cv2
import numpy as np

from ..arrays import Array
from ..engines.bundle import ModelCapabilities
from .scene import DARK, Perceived

# The risk of grass, bare ground, road and obstacle. Paving that shows no marks may still be a street.
TERRAIN_RISK = np.array([0, 0.4, 1, 1], np.float32)
UNKNOWN = 128 / 255  # ground that the model cannot judge is never shown as safe
KEEP_OUT = 2.0  # box sizes around a person; without a pose, metres are not known


def risk_picture(seen: Perceived, capabilities: ModelCapabilities, size: tuple[int, int]) -> Array:
    """Grey: 0 is safe and 255 unsafe."""
    if seen.blind:
        return np.full(size[::-1], 255, np.uint8)
    if seen.network.crowd and seen.network.crowd.risk:
        grid = UNKNOWN + (1 - UNKNOWN) * np.array(seen.network.crowd.risk, np.float32) / 255
    elif capabilities.terrain and "person" in capabilities.labels:
        grid = seen.network.terrain_chances() @ TERRAIN_RISK
    else:
        grid = np.full((1, 1), UNKNOWN, np.float32)
    terrain = cv2.resize(grid, seen.thumbnail.shape[1::-1])
    terrain[seen.thumbnail.max(2) < DARK] = 1
    risk = cv2.resize(cv2.convertScaleAbs(terrain, alpha=255), size)
    boxes = seen.suspects[seen.suspects[:, 4] >= capabilities.thresholds.score].astype(float)
    boxes[:, :4] *= size[0] / seen.frame.size[0]
    for x0, y0, x1, y1, _, label in boxes.round().astype(int).tolist():
        cv2.rectangle(risk, (x0, y0), (x1, y1), 255, -1)
        if capabilities.labels[label] == "person":
            cv2.circle(risk, ((x0 + x1) // 2, (y0 + y1) // 2), round(KEEP_OUT * max(x1 - x0, y1 - y0)), 255, -1)
    return risk
