"""Export a checkpoint as a bundle's weights: python -m tools.export RECIPE CHECKPOINT --data DIR --out DIR."""

from __future__ import annotations

import argparse
import hashlib
import tempfile
from pathlib import Path

import litert_torch
import msgspec
import numpy as np
import onnx
import torch
from ai_edge_litert.interpreter import Interpreter
from ai_edge_quantizer import quantizer
from ai_edge_quantizer import recipe as recipes

from alight.arrays import Array
from alight.engines.bundle import MANIFEST, Input, Manifest, Outputs

from .training.network import LABELS, MEAN, SPREAD, STRIDE, TERRAIN, TERRAIN_STRIDE, GroundNet
from .training.recipe import Recipe, read_recipe

CALIBRATION_PICTURES = 96
# Calibration averages each picture's extremes, which would cut off the surest scores and the largest boxes.
OUTPUT_RANGES = {"output_0": (-7.0, 3.0), "output_1": (-2.0, 4.5), "output_2": (-12.0, 12.0)}


class Exported(torch.nn.Module):
    """The network with channels last on both sides, as the kernels hold pictures."""

    def __init__(self, network: GroundNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(output.permute(0, 2, 3, 1) for output in self.network(picture.permute(0, 3, 1, 2)))


def calibration(recipe: Recipe, data: Path) -> list[Array]:
    """Mosaics of training crops, at the input size."""
    width, height = recipe.export.size
    across, down = -(-width // recipe.crop), -(-height // recipe.crop)
    batches = recipe.batches(data, across * down, seed=0, every=8)
    tiles = (
        batches.draw()["picture"].reshape(down, across, recipe.crop, recipe.crop, 3)
        for _ in range(CALIBRATION_PICTURES)
    )
    mosaics = (grid.swapaxes(1, 2).reshape(1, down * recipe.crop, -1, 3)[:, :height, :width] for grid in tiles)
    return [((mosaic - MEAN) / SPREAD).astype(np.float32) for mosaic in mosaics]


def strip_notes(path: Path) -> None:
    """The exporter notes a stack trace on every node, with this machine's paths in it."""
    model = onnx.load(path)
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        del part.metadata_props[:]
    onnx.save(model, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="the training data, to calibrate INT8 on")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--float", action="store_true", help="write float TFLite weights, not INT8")
    args = parser.parse_args()
    recipe, network = read_recipe(args.recipe), GroundNet()
    network.load_state_dict(torch.load(args.checkpoint)["network"])
    with torch.no_grad():  # softmax ignores what the terrain logits share, and INT8 should spend no range on it
        for parameter in network.terrain.parameters():
            parameter -= parameter.mean(0)
    model, samples = Exported(network).eval(), calibration(recipe, args.data)
    example = (torch.from_numpy(samples[0]),)
    args.out.mkdir(parents=True, exist_ok=True)
    weights = args.out / "model.tflite"
    with tempfile.TemporaryDirectory() as scratch:
        exported = Path(scratch) / "float.tflite"
        litert_torch.convert(model, example).export(str(exported))
        if args.float:
            weights.write_bytes(exported.read_bytes())
        else:
            tool = quantizer.Quantizer(str(exported), recipes.static_wi8_ai8())
            ranges = tool.calibrate({"serving_default": [{"args_0": sample} for sample in samples]}, num_threads=1)
            outputs = Interpreter(str(exported)).get_signature_runner().get_output_details()
            for name, (low, high) in OUTPUT_RANGES.items():
                held = ranges[outputs[name]["name"]]
                held.update(min=np.full_like(held["min"], low), max=np.full_like(held["max"], high))
            weights.write_bytes(tool.quantize(ranges).quantized_model)
    names = ["heat", "box", "terrain"]
    torch.onnx.export(
        model, example, args.out / "model.onnx", input_names=["picture"], output_names=names, external_data=False
    )
    strip_notes(args.out / "model.onnx")
    manifest = Manifest(
        format=1,
        role="ground",
        input=Input(size=recipe.export.size, order="rgb", mean=MEAN, spread=SPREAD),
        outputs=Outputs("output_0", "output_1", "output_2", stride=STRIDE, terrain_stride=TERRAIN_STRIDE),
        labels=LABELS,
        terrain=TERRAIN,
        thresholds=recipe.export.thresholds,
        sha256={
            name: hashlib.sha256((args.out / name).read_bytes()).hexdigest() for name in ("model.tflite", "model.onnx")
        },
    )
    (args.out / MANIFEST).write_bytes(msgspec.toml.encode(manifest))


if __name__ == "__main__":
    main()
