"""One pass of a model over a picture, and the detector for alight's own networks."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .. import _core
from ..arrays import Array
from ..engines.bundle import ModelCapabilities
from ..engines.engine import Tensor
from ..errors import UserError
from ..labels import TERRAIN
from ..messages import Crowd
from .network import Network

STRIDE = 4  # input pixels across a cell
TERRAIN_STRIDE = 8
LEAST_SCORE = 1e-3
NESTED = 0.75  # of a box; with more of it inside another, one of the two is part of the same thing
CLOSE = 10  # pixels of the smaller input, by the root of a box's area; under this, the larger one sees better


@dataclass(frozen=True)
class Pass:
    boxes: Array  # rows of x0, y0, x1, y1, score, label in the picture's pixels, best first
    small: Array  # the picture as the network saw it, BGR
    detail: float  # input pixels for each of the picture's; enlarging a picture adds none
    terrain: Tensor | None = None  # logits, covering the picture
    crowd: Crowd | None = None  # from a network that judges the picture as a whole
    regions: Tensor | None = None  # logits for each label, covering the picture, from a network that finds regions

    def terrain_chances(self) -> Array:
        """Rows x columns x (grass, bare, road, obstacle). To a model that sees no terrain, all is obstacle."""
        if self.terrain is None:
            return np.eye(len(TERRAIN), dtype=np.float32)[None, -1:]
        odds = np.exp(self.terrain.real())
        return np.asarray(odds / (odds @ np.ones((len(TERRAIN), 1), np.float32)))


class Detector(Protocol):
    capabilities: ModelCapabilities
    networks: list[Network]  # largest first
    closer: "Detector | None"  # for a second look at part of the picture

    def __call__(self, picture: Array, min_score: float) -> Pass: ...


def onto_picture(boxes: Array, small: Array, picture: Array, stride: float = 1) -> Array:
    """Boxes in the input's cells, as boxes in the picture's pixels. Those in the margin go."""
    height, width = picture.shape[:2]
    rows, columns = small.shape[:2]
    corners = boxes[:, :4]
    corners *= np.array([width / columns, height / rows] * 2, np.float32) * stride
    np.clip(corners, 0, np.array([width, height] * 2, np.float32), out=corners)
    return np.asarray(boxes[(boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])])


def require_outputs(name: str, network: Network, shapes: dict[str, tuple[int, ...]]) -> None:
    found = network.engine.run()
    for output, shape in shapes.items():
        if output not in found or found[output].values.shape != shape:
            raise UserError(f"model {name} has no output `{output}` of the shape that its manifest implies")


class CentreDetector:
    def __init__(
        self, name: str, capabilities: ModelCapabilities, networks: list[Network], closer: Detector | None = None
    ) -> None:
        """With two sizes, the smaller gives the terrain and adds those who are too close for the larger."""
        self.capabilities = capabilities
        self.networks = networks
        self.closer = closer
        grids = {"heat": (STRIDE, len(capabilities.labels)), "box": (STRIDE, 4)}
        grids |= {"terrain": (TERRAIN_STRIDE, len(TERRAIN))} if capabilities.terrain else {}
        for network in networks:
            width, height = network.size
            require_outputs(name, network, {key: (height // s, width // s, n) for key, (s, n) in grids.items()})

    def __call__(self, picture: Array, min_score: float) -> Pass:
        parts = list[Array]()
        detail = 0.0
        for network in self.networks:
            small = network.fill(picture)
            found = network.engine.run()
            boxes = _core.decode(*found["heat"], *found["box"], max(min_score, LEAST_SCORE))
            if parts:
                boxes = boxes[(boxes[:, 2:4] - boxes[:, :2]).prod(1) >= (CLOSE / STRIDE) ** 2]
            parts.append(onto_picture(boxes, small, picture, STRIDE))
            detail = max(detail, min(small.shape[1] / picture.shape[1], 1))
        boxes = _core.suppress(np.concatenate(parts), self.capabilities.thresholds.overlap, vote=True)
        boxes = _core.suppress(boxes, self.capabilities.thresholds.overlap, max_inside=NESTED)
        if not self.capabilities.terrain:
            return Pass(boxes, small, detail)
        rows, columns = (math.ceil(side / TERRAIN_STRIDE) for side in small.shape[:2])
        terrain = found["terrain"]
        covered = Tensor(terrain.values[:rows, :columns], terrain.quantisation)
        return Pass(boxes, small, detail, covered)
