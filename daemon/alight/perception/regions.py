"""The detector for things with no middle: a row of trees, a wall, a plot of land. Each connected region is one."""

import math

import cv2
import numpy as np

from .. import _core
from ..arrays import Array
from ..engines.bundle import ModelCapabilities
from ..engines.engine import Tensor
from .detect import STRIDE, Detector, Pass, onto_picture, require_outputs
from .network import Network


class RegionDetector:
    closer: Detector | None = None

    def __init__(self, name: str, capabilities: ModelCapabilities, networks: list[Network]) -> None:
        self.capabilities = capabilities
        self.networks = networks[:1]
        width, height = networks[0].size
        require_outputs(name, networks[0], {"regions": (height // STRIDE, width // STRIDE, len(capabilities.labels))})

    def __call__(self, picture: Array, min_score: float) -> Pass:
        small = self.networks[0].fill(picture)
        found = self.networks[0].engine.run()["regions"]
        rows, columns = (math.ceil(side / STRIDE) for side in small.shape[:2])
        boxes = _core.regions(*found, rows, columns, self.capabilities.thresholds.edge)
        boxes = onto_picture(boxes[boxes[:, 4] >= min_score], small, picture, STRIDE)
        covered = Tensor(found.values[:rows, :columns], found.quantisation)
        return Pass(boxes, small, min(small.shape[1] / picture.shape[1], 1), regions=covered)


def outline(found: Pass, box: Array, size: tuple[int, int], edge: float) -> Array:
    """A box's region as a polygon in the picture's pixels; the box itself, if the model gives no regions."""
    x0, y0, x1, y1 = box[:4].tolist()
    corners = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
    if found.regions is None:
        return corners
    logits = Tensor(found.regions.values[..., int(box[5])], found.regions.quantisation).real()
    height, width = found.small.shape[:2]
    mask = cv2.resize(logits, None, fx=STRIDE, fy=STRIDE)[:height, :width] >= math.log(edge / (1 - edge))
    rings = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    scale = np.divide(size, (width, height))
    shapes = [(cv2.approxPolyDP(ring, 1.5, True)[:, 0] + 0.5) * scale for ring in rings]
    shapes = [shape for shape in shapes if len(shape) > 2] or [corners]
    # Not one expression: mypy tries NumPy's overloads at each level of nesting, which takes it minutes.
    bounds: Array = np.array([(*shape.min(0), *shape.max(0)) for shape in shapes])
    misfits: Array = np.abs(bounds - box[:4]).sum(1)
    return np.asarray(shapes[int(misfits.argmin())])
