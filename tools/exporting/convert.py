"""A network as TFLite, in float and INT8, and as ONNX."""

from __future__ import annotations

import contextlib
import io
import logging
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch

from alight.arrays import Array
from alight.engines.engine import Engine
from alight.engines.onnx import OnnxEngine
from alight.engines.tflite import TfliteEngine, without_banner
from alight.errors import UserError

from ..networks.layers import Network, four_kinds

# Calibration averages each picture's extremes, which would cut off the surest scores and the largest boxes.
OUTPUT_RANGES = {"heat": (-7.0, 4.0), "box": (-2.5, 4.7), "terrain": (-12.0, 12.0), "crowd": (-8.0, 8.0)}
OUTPUT_RANGES["regions"] = (-7.0, 6.0)


class Exported(torch.nn.Module):
    """The network with channels last on both sides, as the kernels hold pictures.

    alight reads four ground kinds, so the chances of eight are summed into those four.
    """

    def __init__(self, network: Network) -> None:
        super().__init__()
        # The TFLite converter knows weights by their address. It copies channels-last ones, and then mixes them up.
        self.network = network.to(memory_format=torch.contiguous_format)
        if "terrain" in network.exported:
            with torch.no_grad():  # softmax ignores what the terrain logits share, so INT8 should spend no range on it
                for parameter in network.terrain.parameters():
                    parameter -= parameter.mean(0)
        self.eval()

    def forward(self, picture: torch.Tensor) -> dict[str, torch.Tensor]:
        outputs = self.network(picture.permute(0, 3, 1, 2))
        kept = {name: outputs[name] for name in self.network.exported}
        if "terrain" in kept:
            kept["terrain"] = four_kinds(kept["terrain"])
        return {name: each.permute(0, 2, 3, 1) if each.dim() == 4 else each for name, each in kept.items()}


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The converters narrate every pass."""
    logging.disable(logging.WARNING)
    try:
        with (
            warnings.catch_warnings(),
            contextlib.redirect_stdout(io.StringIO()),
            without_banner(),
        ):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(logging.NOTSET)


def _require_same(model: Exported, engine: Engine) -> None:
    """A converter that goes wrong says nothing."""
    picture = torch.rand(1, *engine.input().values.shape, generator=torch.Generator().manual_seed(0))
    engine.input().values[:] = picture[0].numpy()
    with torch.no_grad():
        wanted = model(picture)
    for name, found in engine.run().items():
        if not np.allclose(found.real(), wanted[name][0].numpy(), rtol=0.01, atol=0.01):
            raise UserError(f"the converted network's `{name}` is not what PyTorch gives")


def to_onnx(model: Exported) -> bytes:
    """One file for every input size that is a multiple of 32."""
    sides = {1: 32 * torch.export.Dim("rows", min=2), 2: 32 * torch.export.Dim("columns", min=2)}
    with _quietly():
        program = torch.onnx.export(
            model,
            (torch.zeros(1, 128, 160, 3),),
            input_names=["picture"],
            output_names=model.network.exported,
            dynamic_shapes=(sides,),
            opset_version=18,
        )
    proto = program.model_proto
    # The exporter notes a stack trace on every node, with this machine's paths in it.
    for part in (proto.graph, *proto.graph.node, *proto.graph.value_info):
        del part.metadata_props[:]
    onnx.checker.check_model(proto)
    content = proto.SerializeToString()
    _require_same(model, OnnxEngine("ONNX export", content, 1, (192, 96)))
    return content


def to_tflite(model: Exported, size: tuple[int, int]) -> bytes:
    with _quietly(), tempfile.TemporaryDirectory() as scratch:
        import litert_torch  # it takes seconds

        litert_torch.convert(model, (torch.zeros(1, size[1], size[0], 3),)).export(f"{scratch}/model.tflite")
        content = Path(scratch, "model.tflite").read_bytes()
    _require_same(model, TfliteEngine("TFLite export", content, 1))
    return content


def to_int8(content: bytes, samples: Iterator[Array]) -> bytes:
    with _quietly():
        from ai_edge_litert.interpreter import Interpreter
        from ai_edge_quantizer import quantizer, recipe

        tool = quantizer.Quantizer(bytearray(content), recipe.static_wi8_ai8())
        ranges = tool.calibrate({"serving_default": [{"args_0": sample} for sample in samples]}, num_threads=1)
        outputs = Interpreter(model_content=content).get_signature_runner().get_output_details()
        for name in OUTPUT_RANGES.keys() & outputs.keys():
            held, (low, high) = ranges[outputs[name]["name"]], OUTPUT_RANGES[name]
            held.update(min=np.full_like(held["min"], low), max=np.full_like(held["max"], high))
        return bytes(tool.quantize(ranges).quantized_model)
