"""Opens the model that the config names."""

import logging
from pathlib import Path

import cv2

from ..config import Config
from ..config import Crowd as CrowdSettings
from ..engines.bundle import ONNX, Bundle, SizeName, find_model, read_file
from ..engines.choice import open_engine, preferred
from ..errors import UserError
from ..labels import LABELS
from . import selfcheck
from .crowd_network import CrowdDetector
from .detect import CentreDetector, Detector
from .network import Network
from .regions import RegionDetector

log = logging.getLogger(__name__)


def open_network(bundle: Bundle, size: SizeName, runtime: str, config: Config) -> Network:
    manifest = bundle.manifest
    name = f"{size}.tflite" if runtime == "tflite" else ONNX
    wanted = manifest.sizes[size].input
    opened = open_engine(bundle.folder / name, bundle.read(name), runtime, config, wanted)
    network = Network(str(bundle.folder), opened, manifest.input, stretch=manifest.head == "crowd")
    if network.size != wanted:
        raise UserError(f"model {bundle.folder / name} takes {network.size}, but its manifest says {wanted}")
    return network


def _load(model: Bundle | Path, runtime: str, config: Config) -> Detector:
    if isinstance(model, Path):
        from .yolo import YoloDetector

        return YoloDetector(model, open_engine(model, read_file(model), runtime, config), LABELS[config.camera.role])
    networks = {size: open_network(model, size, runtime, config) for size in model.sizes_used(config)}
    for size, network in networks.items():
        selfcheck.verify(model, network, f"{size}.{'tflite' if runtime == 'tflite' else 'onnx'}")
    name = str(model.folder)
    look = networks.pop("look", None)
    if model.manifest.head != "centres":
        return (CrowdDetector if model.manifest.head == "crowd" else RegionDetector)(
            name, model.capabilities, [*networks.values()]
        )
    closer = CentreDetector(name, model.capabilities, [look]) if look else None
    return CentreDetector(name, model.capabilities, [*networks.values()], closer)


def load_detector(config: Config) -> Detector:
    cv2.setNumThreads(0)  # our pictures are too small for OpenCV's pool to pay
    model = find_model(config)
    *first, last = preferred(config)
    if isinstance(model, Bundle) and model.manifest.head == "crowd" and config.crowd.people != CrowdSettings().people:
        raise UserError(f"model {config.model} learnt a crowd as {CrowdSettings().people} people: unset crowd.people")
    for runtime in first:
        try:
            return _load(model, runtime, config)
        except UserError as error:
            log.warning("using the CPU: %s", error)
    return _load(model, last, config)
