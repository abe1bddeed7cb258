"""What every runtime offers."""

import ast
import contextlib
import json
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..arrays import Array

MOST_METADATA = 1 << 20  # bytes


class Tensor(NamedTuple):
    """One picture's part of a batch. The real value is (stored - zero) * scale."""

    values: Array
    quantisation: tuple[float, float] = (1.0, 0.0)  # scale and zero

    @staticmethod
    def of_batch(values: Array, quantisation: tuple[float, float] = (1.0, 0.0)) -> "Tensor":
        return Tensor(values[0, ...] if values.shape[:1] == (1,) else values, quantisation)

    def real(self) -> Array:
        scale, zero = self.quantisation
        values = self.values.astype(np.float32, copy=False)
        return values if (scale, zero) == (1, 0) else (values - np.float32(zero)) * np.float32(scale)


class Engine(Protocol):
    metadata: dict[str, Any]  # whatever the exporter wrote into the file

    def input(self) -> Tensor:
        """The runtime's own input memory. Fill it, and let go of it before `run`."""

    def run(self) -> dict[str, Tensor]:
        """Run the network, and return its outputs by name."""


def literal(text: str) -> Any:
    """Exporters store their metadata as JSON, or as the printed form of a Python value."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, RecursionError):
            return parse(text)
    return text
