"""The TensorRT engine: named tensors, pinned buffers and one stream."""

import json
import math
from typing import Any

from ..arrays import Array
from ..errors import UserError
from .bundle import MOST_SIDE
from .cuda import gpu
from .engine import MOST_METADATA, Tensor

REBUILD = "Plans serve one GPU and one TensorRT: run `alight engines` here, or export it again on this board"


def with_header(plan: bytes, metadata: dict[str, Any]) -> bytes:
    """As Ultralytics stores a plan: a length, that much JSON, and then the plan."""
    text = json.dumps(metadata, default=str).encode()
    return len(text).to_bytes(4, "little") + text + plan


def split_header(name: str, content: bytes) -> tuple[bytes, dict[str, Any]]:
    length = int.from_bytes(content[:4], "little")
    if content[4:5] != b"{" or length > MOST_METADATA:  # a plan starts with four letters, which make a far larger one
        return content, {}
    try:
        return content[4 + length :], json.loads(content[4 : 4 + length])
    except (ValueError, RecursionError) as error:
        raise UserError(f"model {name} is damaged: its header is not the JSON that its length promises") from error


class TensorRtEngine:
    def __init__(self, name: str, content: bytes) -> None:
        plan, self.metadata = split_header(name, content)
        self._name = name
        self._gpu = gpu()
        self._gpu.require_owner()
        trt = self._gpu.trt
        cuda = self._gpu.cuda
        runtime = trt.Runtime(self._gpu.logger)
        engine = runtime.deserialize_cuda_engine(plan)
        context = None if engine is None else engine.create_execution_context()
        if context is None:
            raise UserError(f"model {name} does not load on {self._gpu.name}. {REBUILD}")
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        sources = [each for each in names if engine.get_tensor_mode(each) == trt.TensorIOMode.INPUT]
        shape = tuple(engine.get_tensor_shape(sources[0]))
        if len(sources) == 1 and -1 in shape:
            shape = (1, *tuple(engine.get_tensor_profile_shape(sources[0], 0)[1])[1:])
            context.set_input_shape(sources[0], shape)
        if len(sources) != 1 or len(shape) != 4 or shape[0] != 1:
            raise UserError(f"model {name} must take one picture at a time, and nothing else")
        shapes = {each: tuple(context.get_tensor_shape(each)) for each in names}
        if max(shape) > MOST_SIDE or any(min(s, default=1) < 1 or math.prod(s) > 1e8 for s in shapes.values()):
            raise UserError(f"model {name} has an output of no fixed size, or an input over {MOST_SIDE} pixels a side")
        self._buffers: dict[str, tuple[Array, Any]] = {}
        for each in names:
            host = cuda.pagelocked_zeros(shapes[each], trt.nptype(engine.get_tensor_dtype(each)))
            self._buffers[each] = host, cuda.mem_alloc(host.nbytes)
            context.set_tensor_address(each, int(self._buffers[each][1]))
        self._source = sources[0]
        self._held = [runtime, engine, context, cuda.Stream()]
        self._gpu.users.append(self)

    def input(self) -> Tensor:
        return Tensor(self._buffers[self._source][0][0])

    def run(self) -> dict[str, Tensor]:
        self._gpu.require_owner()
        cuda = self._gpu.cuda
        context, stream = self._held[2:]
        outputs = {name: pair for name, pair in self._buffers.items() if name != self._source}
        try:
            cuda.memcpy_htod_async(*self._buffers[self._source][::-1], stream)
            if not context.execute_async_v3(stream.handle):
                raise UserError(f"model {self._name} fails in TensorRT")
            for host, device in outputs.values():
                cuda.memcpy_dtoh_async(host, device, stream)
            stream.synchronize()
        except cuda.Error as error:
            raise UserError(f"model {self._name} fails in TensorRT: {error}") from error
        return {name: Tensor.of_batch(host.copy()) for name, (host, _) in outputs.items()}

    def close(self) -> None:
        """In the reverse of the order in which they were made."""
        self._buffers.clear()
        while self._held:
            self._held.pop()
