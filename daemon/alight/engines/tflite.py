"""The TFLite engine."""

import contextlib
import os
import platform
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import UserError
from .bundle import Bundle
from .engine import Tensor

if platform.machine() == "armv7l":
    from tflite_runtime.interpreter import Interpreter
else:
    from ai_edge_litert.interpreter import Interpreter


@contextlib.contextmanager
def _without_banner() -> Iterator[None]:
    """The runtime announces its delegate on stderr, and has no setting to stop it."""
    saved, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(null)


def _quantisation(details: dict[str, Any]) -> tuple[float, float]:
    scale, zero = details["quantization"] if np.issubdtype(details["dtype"], np.integer) else (1, 0)
    return float(scale), float(zero)


class TfliteEngine:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        # The pool's threads spin while they wait, so more of them than cores is far slower than fewer.
        threads = min(threads, len(os.sched_getaffinity(0)))
        try:
            with _without_banner():
                self._interpreter = Interpreter(model_content=bundle.weights("model.tflite"), num_threads=threads)
                self._interpreter.allocate_tensors()
            signature = self._interpreter.get_signature_runner()
            (source,) = signature.get_input_details().values()
        except (ValueError, RuntimeError) as error:
            raise UserError(f"model {bundle.folder} does not load in TFLite: {error}") from error
        self._input = self._interpreter.tensor(source["index"]), _quantisation(source)
        self._outputs = {name: (d["index"], _quantisation(d)) for name, d in signature.get_output_details().items()}

    def input(self) -> Tensor:
        return Tensor(self._input[0]()[0], self._input[1])

    def run(self) -> dict[str, Tensor]:
        self._interpreter.invoke()
        return {name: Tensor(self._interpreter.get_tensor(i)[0], q) for name, (i, q) in self._outputs.items()}
