"""The TFLite engine."""

import contextlib
import io
import os
import platform
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import UserError
from .bundle import MOST_SIDE
from .engine import MOST_METADATA, Tensor, literal

if platform.machine() == "armv7l":
    from tflite_runtime.interpreter import Interpreter
else:
    from ai_edge_litert.interpreter import Interpreter


@contextlib.contextmanager
def without_banner() -> Iterator[None]:
    """The runtime announces its delegate on stderr, and has no setting to stop it."""
    saved = os.dup(2)
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(null)


def _quantisation(details: dict[str, Any]) -> tuple[float, float]:
    scale, zero = details["quantization"] if np.issubdtype(details["dtype"], np.integer) else (1, 0)
    return float(scale or 1), float(zero)


def _metadata(content: bytes) -> dict[str, Any]:
    """Ultralytics appends it to the model, as a zip with one file."""
    with contextlib.suppress(zipfile.BadZipFile, IndexError), zipfile.ZipFile(io.BytesIO(content)) as appended:
        found = literal(appended.open(appended.namelist()[0]).read(MOST_METADATA).decode(errors="replace"))
        return found if isinstance(found, dict) else {}
    return {}


class TfliteEngine:
    def __init__(self, name: str, content: bytes, threads: int) -> None:
        try:
            with without_banner():
                self._interpreter = Interpreter(model_content=content, num_threads=threads)
                if any(max(each["shape"], default=0) > MOST_SIDE for each in self._interpreter.get_input_details()):
                    raise UserError(f"model {name} has an input over the limit of {MOST_SIDE} pixels a side")
                self._interpreter.allocate_tensors()
            sources = self._interpreter.get_input_details()
            if self._interpreter.get_signature_list():
                outputs = self._interpreter.get_signature_runner().get_output_details()
            else:
                outputs = {each["name"]: each for each in self._interpreter.get_output_details()}
        except (ValueError, RuntimeError) as error:
            raise UserError(f"model {name} does not load in TFLite: {error}") from error
        if len(sources) != 1 or len(sources[0]["shape"]) != 4 or sources[0]["shape"][0] != 1:
            raise UserError(f"model {name} must take one picture at a time, and nothing else")
        self._input = self._interpreter.tensor(sources[0]["index"]), _quantisation(sources[0])
        self._outputs = {key: (each["index"], _quantisation(each)) for key, each in outputs.items()}
        self.metadata = _metadata(content)
        self._name = name

    def input(self) -> Tensor:
        return Tensor(self._input[0]()[0], self._input[1])

    def run(self) -> dict[str, Tensor]:
        try:
            self._interpreter.invoke()
        except RuntimeError as error:
            raise UserError(f"model {self._name} fails in TFLite: {error}") from error
        return {key: Tensor.of_batch(self._interpreter.get_tensor(i), q) for key, (i, q) in self._outputs.items()}
