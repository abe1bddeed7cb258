"""Opens the model that the config names."""

import os
from pathlib import Path

import cv2

from ..config import Config
from ..config import Crowd as CrowdSettings
from ..engines.bundle import ONNX, Bundle, SizeName, find_model, read_file
from ..engines.engine import Engine
from ..errors import UserError
from ..labels import LABELS
from . import selfcheck
from .crowd_network import CrowdDetector
from .detect import CentreDetector, Detector
from .network import Network
from .regions import RegionDetector


def _engine(path: Path, content: bytes, threads: int, size: tuple[int, int] | None = None) -> Engine:
    """Only the chosen runtime is loaded."""
    # A pool's threads spin while they wait, so more of them than cores is far slower than fewer.
    threads = min(threads, len(os.sched_getaffinity(0)))
    if path.suffix.lower() == ".onnx":
        from ..engines.onnx import OnnxEngine

        return OnnxEngine(str(path), content, threads, size)
    from ..engines.tflite import TfliteEngine

    return TfliteEngine(str(path), content, threads)


def open_network(bundle: Bundle, size: SizeName, engine: str, threads: int) -> Network:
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

        return YoloDetector(model, _engine(model, read_file(model), config.threads), LABELS[config.camera.role])
    judges = model.manifest.head == "crowd"
    if judges and config.crowd.people != CrowdSettings().people:
        raise UserError(f"model {config.model} learnt a crowd as {CrowdSettings().people} people: unset crowd.people")

    def checked(size: SizeName) -> Network:
        network = open_network(model, size, config.engine, config.threads)
        selfcheck.verify(model, network, f"{size}.{config.engine}")
        return network

    name, sizes = str(model.folder), model.manifest.sizes
    networks = [checked(size) for size in (model.size, sizes[model.size].also) if size]
    if judges:
        return CrowdDetector(name, model.sees, networks)
    if model.manifest.head == "regions":
        return RegionDetector(name, model.sees, networks)
    closer = CentreDetector(name, model.sees, [checked("look")]) if "look" in sizes and config.sky.second_look else None
    return CentreDetector(name, model.sees, networks, closer)
