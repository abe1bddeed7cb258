"""The GPU's context, and the TensorRT plans that were built for it."""

import atexit
import functools
import hashlib
import logging
import os
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import UserError

log = logging.getLogger(__name__)
MAJOR_VERSION = 10  # of JetPack 6.1 to 7; 8 lacks calls that we use, and 11 has no FP16 flag
WORKSPACE_BYTES = 1 << 29


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "alight", "engines")


@dataclass
class Gpu:
    trt: Any
    cuda: Any
    logger: Any
    name: str  # all that a plan depends on but the model
    owner: int  # the one thread that may use it
    users: list[Any]  # engines, which must go before the context does

    def require_owner(self) -> None:
        if threading.get_ident() != self.owner:
            raise RuntimeError("a TensorRT engine belongs to the thread that opened the GPU")


@functools.cache
def gpu() -> Gpu:
    try:
        import tensorrt as trt
        from pycuda import driver as cuda
    except ImportError as error:
        raise UserError(f"TensorRT cannot be used: {error}. See docs/jetson.md") from error
    if int(trt.__version__.partition(".")[0]) != MAJOR_VERSION:
        raise UserError(f"TensorRT is {trt.__version__}, but alight needs {MAJOR_VERSION}, as in JetPack 6.1 to 7")
    try:
        cuda.init()
        device = cuda.Device(0)
        context = device.retain_primary_context()
    except cuda.Error as error:
        raise UserError(f"no GPU can be opened: {error}. Is this user in groups video and render?") from error
    context.push()
    name = "{} sm{}{} trt{}".format(device.name(), *device.compute_capability(), trt.__version__)
    opened = Gpu(trt, cuda, trt.Logger(trt.Logger.ERROR), re.sub(r"[^\w.]+", "-", name), threading.get_ident(), [])
    trt.init_libnvinfer_plugins(opened.logger, "")

    @atexit.register
    def release() -> None:
        for engine in opened.users:
            engine.close()
        context.pop()  # pycuda aborts the process if one is still current

    return opened


def plan_path(onnx: bytes, size: tuple[int, int] | None, fp16: bool) -> Path:
    shape = "x".join(map(str, size)) if size else "own"
    return cache() / f"{hashlib.sha256(onnx).hexdigest()[:16]}-{shape}-fp{16 if fp16 else 32}-{gpu().name}.plan"


def build(name: str, onnx: bytes, shape: tuple[int, ...], fp16: bool) -> bytes:
    """A plan for one input shape. This takes minutes, so the daemon never does it."""
    trt = gpu().trt
    logger = gpu().logger
    builder = trt.Builder(logger)
    network = builder.create_network(0)
    settings = builder.create_builder_config()
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(onnx):
        faults = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise UserError(f"TensorRT cannot read model {name}: {faults}")
    settings.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    if fp16:
        settings.set_flag(trt.BuilderFlag.FP16)
    if -1 in tuple(network.get_input(0).shape):
        profile = builder.create_optimization_profile()
        profile.set_shape(network.get_input(0).name, shape, shape, shape)
        settings.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, settings)
    if plan is None:
        raise UserError(f"TensorRT could not build model {name}; its reason is above")
    return bytes(plan)
