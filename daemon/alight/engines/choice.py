"""Opens a model's file on a runtime. Only the chosen runtime is loaded."""

import os
from pathlib import Path

from ..config import Config
from ..errors import UserError
from ..storage import store
from . import cuda
from .engine import Engine

Size = tuple[int, int]


def preferred(config: Config) -> list[str]:
    """The runtimes to try, in order. Left to itself, alight takes the GPU once something has been built for it."""
    if config.engine != "auto":
        return [config.engine]
    has_plans = any(cuda.cache().glob("*.plan"))
    return ["tensorrt", "tflite"] if has_plans else ["tflite"]


def open_engine(path: Path, content: bytes, runtime: str, config: Config, size: Size | None = None) -> Engine:
    # A pool's threads spin while they wait, so more of them than cores is far slower than fewer.
    threads = min(config.threads, len(os.sched_getaffinity(0)))
    kind = path.suffix.lower()
    if kind == ".tflite":
        from .tflite import TfliteEngine

        return TfliteEngine(str(path), content, threads)
    if kind == ".onnx" and runtime != "tensorrt":
        from .onnx import OnnxEngine

        return OnnxEngine(str(path), content, threads, size)
    from .tensorrt import TensorRtEngine

    if kind == ".onnx":
        if not (plan := cuda.plan_path(content, size, config.fp16)).is_file():
            raise UserError(f"model {path} is not built for this GPU and TensorRT: run `alight engines`")
        content = plan.read_bytes()
    return TensorRtEngine(str(path), content)


def build_plan(path: Path, content: bytes, config: Config, size: Size | None = None) -> Path:
    """Build and store the plan for an ONNX file, unless a sound one is there."""
    from .tensorrt import with_header

    plan = cuda.plan_path(content, size, config.fp16)
    try:
        open_engine(path, content, "tensorrt", config, size)
    except UserError:
        reference = open_engine(path, content, "onnx", config, size)
        built = cuda.build(str(path), content, (1, *reference.input().values.shape), config.fp16)
        store(plan, with_header(built, reference.metadata))
    return plan
