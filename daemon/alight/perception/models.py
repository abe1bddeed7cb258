"""Opens the model that the config names."""

import os
from pathlib import Path

import cv2

from ..config import Config, InputSize
from ..config import Crowd as CrowdSettings
from ..engines.bundle import ONNX, Bundle, find_model, read_file
from ..engines.engine import Engine
from ..errors import UserError
from . import selfcheck
from .crowd_network import CrowdDetector
from .detect import CentreDetector, Detector
from .network import Network


def _engine(path: Path, content: bytes, threads: int, size: tuple[int, int] | None = None) -> Engine:
    """Only the chosen runtime is loaded."""
    # A pool's threads spin while they wait, so more of them than cores is far slower than fewer.
    threads = min(threads, len(os.sched_getaffinity(0)))
    if path.suffix.lower() == ".onnx":
        from ..engines.onnx import OnnxEngine

        return OnnxEngine(str(path), content, threads, size)
    from ..engines.tflite import TfliteEngine

    return TfliteEngine(str(path), content, threads)


def open_network(bundle: Bundle, size: InputSize, engine: str, threads: int) -> Network:
    manifest, name = bundle.manifest, ONNX if engine == "onnx" else f"{size}.tflite"
    wanted = manifest.sizes[size].input
    opened = _engine(bundle.folder / name, bundle.read(name), threads, wanted)
    network = Network(str(bundle.folder), opened, manifest.input, stretch=manifest.head == "crowd")
    if network.size != wanted:
        raise UserError(f"model {bundle.folder / name} takes {network.size}, but its manifest says {wanted}")
    return network


def load_detector(config: Config) -> Detector:
    cv2.setNumThreads(0)  # our pictures are too small for OpenCV's pool to pay
    model = find_model(config)
    if isinstance(model, Path):
        from .yolo import YoloDetector

        return YoloDetector(model, _engine(model, read_file(model), config.threads))
    judges = model.manifest.head == "crowd"
    if judges and config.crowd.people != CrowdSettings().people:
        raise UserError(f"model {config.model} learnt a crowd as {CrowdSettings().people} people: unset crowd.people")
    networks = []
    for size in filter(None, (model.size, model.manifest.sizes[model.size].also)):
        networks.append(open_network(model, size, config.engine, config.threads))
        selfcheck.verify(model, networks[-1], f"{size}.{config.engine}")
    return (CrowdDetector if judges else CentreDetector)(str(model.folder), model.sees, networks)
