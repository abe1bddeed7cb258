"""The ONNX Runtime engine, on the CPU."""

import numpy as np

from ..arrays import Array
from ..errors import UserError
from .bundle import MOST_SIDE
from .engine import Tensor, literal

TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class OnnxEngine:
    def __init__(self, name: str, content: bytes, threads: int, size: tuple[int, int] | None = None) -> None:
        """`size` is the width and height to run at, if the file leaves them open and does not suggest any."""
        try:
            import onnxruntime
        except ImportError as error:
            raise UserError(f"model {name} needs onnxruntime, which is not installed: use a TFLite export") from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common base
            raise UserError(f"model {name} does not load in ONNX Runtime: {error}") from error
        self.metadata = {key: literal(text) for key, text in self._session.get_modelmeta().custom_metadata_map.items()}
        source, *others = self._session.get_inputs()
        shape = [side if isinstance(side, int) else None for side in source.shape]
        if others or len(shape) != 4 or shape[0] not in (1, None) or source.type not in TYPES:
            raise UserError(f"model {name} must take one picture of floats at a time, and nothing else")
        first = 1 if shape[3] == 3 else 2
        suggested = size[::-1] if size else self.metadata.get("imgsz")
        sides = shape[first : first + 2] if None not in shape[first : first + 2] else suggested
        if not isinstance(sides, list | tuple) or len(sides) != 2:
            raise UserError(f"model {name} does not state its input size: export it with a fixed one")
        if not all(isinstance(side, int) and 0 < side <= MOST_SIDE for side in sides):
            raise UserError(f"model {name} has an input over the limit of {MOST_SIDE} pixels a side")
        channels = shape[1] or 3
        self._input: Array = np.zeros((1, *sides, 3) if first == 1 else (1, channels, *sides), TYPES[source.type])
        self._name = name
        self._source = source.name
        self._outputs = [each.name for each in self._session.get_outputs()]

    def input(self) -> Tensor:
        return Tensor(self._input[0])

    def run(self) -> dict[str, Tensor]:
        try:
            found = self._session.run(None, {self._source: self._input})
        except Exception as error:
            raise UserError(f"model {self._name} fails in ONNX Runtime: {error}") from error
        return {name: Tensor.of_batch(np.asarray(values)) for name, values in zip(self._outputs, found, strict=True)}
