"""An engine, and the way that a picture goes into it."""

import numpy as np

from .. import _core
from ..arrays import Array
from ..engines.bundle import Input
from ..engines.engine import Engine
from ..errors import UserError

GREY = 114  # fills the margin, as in training


class Network:
    def __init__(self, name: str, engine: Engine, levels: Input, stretch: bool = False) -> None:
        """The picture keeps its shape and sits at the top left, unless it is stretched to fill the input."""
        self.engine = engine
        self.levels = levels
        self._stretch = stretch
        shape = engine.input().values.shape
        kind = engine.input().values.dtype
        if 3 not in (shape[0], shape[2]):
            raise UserError(f"model {name} does not take a colour picture: its input is {shape}")
        self._planar = shape[2] != 3
        self.size: tuple[int, int] = (shape[2], shape[1]) if self._planar else (shape[1], shape[0])
        # The kernel writes three types, with channels last. Any other input is copied from one of those.
        written = kind if kind in (np.int8, np.uint8) else np.dtype(np.float32)
        self._staging = np.empty((*self.size[::-1], 3), written) if self._planar or written != kind else None

    def fill(self, picture: Array) -> Array:
        """Put a picture into the engine's input, and return it at that size."""
        levels = self.levels
        height, width = picture.shape[:2]
        width = round(width * levels.widen) or 1
        zoom = min(self.size[0] / width, self.size[1] / height)
        inner = self.size if self._stretch else (max(round(width * zoom), 1), max(round(height * zoom), 1))
        small = np.empty((inner[1], inner[0], 3), np.uint8)
        tensor, (scale, zero) = self.engine.input()
        gain = 1 / (levels.spread * scale)
        target = tensor if self._staging is None else self._staging
        _core.letterbox(picture, target, inner, levels.order == "rgb", gain, zero - levels.mean * gain, GREY, small)
        if self._staging is not None:
            np.copyto(tensor, target.transpose(2, 0, 1) if self._planar else target, "unsafe")
        return small
