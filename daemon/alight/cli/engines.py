"""alight engines: builds each camera's model for this board's GPU, and checks the result."""

import argparse
import logging
from pathlib import Path

from msgspec.structs import replace

from ..config import Config
from ..engines.bundle import ONNX, find_model, read_file
from ..engines.choice import build_plan
from ..errors import UserError
from ..perception.models import load_detector

log = logging.getLogger(__name__)


def _build(config: Config) -> list[Path]:
    model = find_model(config)
    log.info("building for the %s camera; this can take minutes", config.camera.role)
    if not isinstance(model, Path):
        sizes = (model.manifest.sizes[size].input for size in model.sizes_used(config))
        return [build_plan(model.folder / ONNX, model.read(ONNX), config, size) for size in sizes]
    if model.suffix.lower() == ".tflite":
        raise UserError(f"model {model}: TensorRT builds from ONNX, not TFLite")
    return [build_plan(model, read_file(model), config)] if model.suffix.lower() == ".onnx" else [model]


def main(args: argparse.Namespace, config: Config) -> int:
    for each in config.each_camera():
        plans = _build(each)
        load_detector(replace(each, engine="tensorrt"))
        print(*plans, sep="\n")
    return 0
