"""One pass of the `ground` network over a picture."""

import math
from dataclasses import dataclass

import numpy as np

from .. import _core
from ..arrays import Array
from ..engines.bundle import Manifest
from ..engines.engine import Engine, Tensor
from ..errors import UserError

LEAST_SCORE = 1e-4


@dataclass(frozen=True)
class Pass:
    boxes: Array  # rows of x0, y0, x1, y1, score, label in the picture's pixels, best first
    terrain: Tensor  # logits, covering the picture
    small: Array  # the picture as the network saw it, BGR

    def terrain_chances(self) -> Array:
        """Rows x columns x (grass, bare, road, obstacle)."""
        odds = np.exp(
            (self.terrain.values.astype(np.float32) - self.terrain.quantisation[1]) * self.terrain.quantisation[0]
        )
        return np.asarray(odds / (odds @ np.ones((4, 1), np.float32)))


class Detector:
    def __init__(self, manifest: Manifest, engine: Engine) -> None:
        self.manifest, self.engine = manifest, engine
        width, height = manifest.input.size
        if engine.input().values.shape != (height, width, 3):
            raise UserError(
                f"the model's input is {engine.input().values.shape}, but its manifest says {width}x{height}"
            )
        outputs, found = manifest.outputs, engine.run()
        wanted = (
            (outputs.heat, outputs.stride, len(manifest.labels)),
            (outputs.box, outputs.stride, 4),
            (outputs.terrain, outputs.terrain_stride, len(manifest.terrain)),
        )
        for name, stride, channels in wanted:
            if name not in found or found[name].values.shape != (height // stride, width // stride, channels):
                raise UserError(f"the model has no output {name} of the shape that its manifest implies")

    def fill(self, picture: Array) -> Array:
        """Put a picture into the engine's input, and return it at that size."""
        wanted, (height, width) = self.manifest.input, picture.shape[:2]
        zoom = min(wanted.size[0] / width, wanted.size[1] / height)
        inner = max(round(width * zoom), 1), max(round(height * zoom), 1)
        small = np.empty((inner[1], inner[0], 3), np.uint8)
        tensor, (scale, zero) = self.engine.input()
        gain = 1 / (wanted.spread * scale)
        _core.letterbox(
            picture, tensor, inner, wanted.order == "rgb", gain, zero - wanted.mean * gain, wanted.mean, small
        )
        return small

    def __call__(self, picture: Array, min_score: float) -> Pass:
        small, outputs = self.fill(picture), self.manifest.outputs
        found = self.engine.run()
        boxes = _core.decode(*found[outputs.heat], *found[outputs.box], max(min_score, LEAST_SCORE))
        (height, width), (rows, columns) = picture.shape[:2], small.shape[:2]
        corners = boxes[:, :4]
        corners *= np.array([width / columns, height / rows] * 2, np.float32) * outputs.stride
        np.clip(corners, 0, np.array([width, height] * 2, np.float32), out=corners)
        boxes = boxes[(boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])]
        terrain, step = found[outputs.terrain], outputs.terrain_stride
        covered = terrain.values[: math.ceil(rows / step), : math.ceil(columns / step)]
        return Pass(
            _core.suppress(boxes, self.manifest.thresholds.overlap), Tensor(covered, terrain.quantisation), small
        )
