"""TensorRT 10 and pycuda, as far as alight calls them, on ONNX Runtime. It enforces the rules that the real ones have.

It shows that alight's calls come in a sound order. It shows nothing of a real GPU's numbers or speed.
"""

import json
import threading
from types import SimpleNamespace

import numpy as np
import onnxruntime


class Error(Exception):
    pass


class FakeGpu:
    def __init__(self, version="10.3.0", name="Orin"):
        self.name, self.builds, self.spoil, self.current, self.memory, self.pinned, self.flags = (
            name,
            0,
            0,
            [],
            {},
            [],
            [],
        )
        context = SimpleNamespace(push=lambda: self.current.append(threading.get_ident()), pop=self.current.pop)
        device = SimpleNamespace(
            name=lambda: self.name, compute_capability=lambda: (8, 7), retain_primary_context=lambda: context
        )
        self.driver = SimpleNamespace(
            Error=Error, init=lambda: None, Device=lambda index: device, Stream=self._stream,
            pagelocked_zeros=self._pin, mem_alloc=self._allocate,
            memcpy_htod_async=lambda to, host, on: self._copy(host, on, lambda: self.memory.update({to: host.copy()})),
            memcpy_dtoh_async=lambda host, of, on: self._copy(host, on, lambda: np.copyto(host, self.memory[of])),
        )  # fmt: skip
        self.tensorrt = SimpleNamespace(
            __version__=version, Logger=type("Logger", (), {"ERROR": 1, "__init__": lambda *_: None}), nptype=np.dtype,
            init_libnvinfer_plugins=lambda logger, space: True, Builder=self._builder, OnnxParser=self._parser,
            Runtime=lambda logger: SimpleNamespace(deserialize_cuda_engine=self._engine),
            MemoryPoolType=SimpleNamespace(WORKSPACE=0), BuilderFlag=SimpleNamespace(FP16="FP16"),
            TensorIOMode=SimpleNamespace(INPUT=1),
        )  # fmt: skip

    def _own(self):
        if self.current != [threading.get_ident()]:
            raise Error("invalid device context")

    def _stream(self):
        work = []
        return SimpleNamespace(handle=work, synchronize=lambda: [work.pop(0)() for _ in range(len(work))])

    def _pin(self, shape, dtype):
        self._own()
        self.pinned.append(np.zeros(shape, dtype))
        return self.pinned[-1]

    def _allocate(self, size):
        self._own()
        self.memory[len(self.memory) + 1] = None
        return len(self.memory)

    def _copy(self, host, stream, work):
        self._own()
        assert any(host is each for each in self.pinned)
        stream.handle.append(work)

    def _parser(self, network, logger):
        def parse(model):
            (source,) = onnxruntime.InferenceSession(model).get_inputs()
            network.shape = [side if isinstance(side, int) else -1 for side in source.shape]
            network.model, network.get_input = model, lambda _: SimpleNamespace(name=source.name, shape=network.shape)
            return True

        return SimpleNamespace(parse=parse)

    def _builder(self, logger):
        chosen = []

        def build(network, settings):
            assert chosen or -1 not in network.shape
            self.builds += 1
            about = [self.name, network.shape, chosen[0] if chosen else network.shape]
            return b"ftrt" + json.dumps(about).encode() + b"\n" + network.model

        return SimpleNamespace(
            create_network=lambda flags: SimpleNamespace(),
            create_optimization_profile=lambda: SimpleNamespace(set_shape=lambda _, *shapes: chosen.extend(shapes)),
            create_builder_config=lambda: SimpleNamespace(
                set_memory_pool_limit=lambda *_: None, set_flag=self.flags.append, add_optimization_profile=id
            ),
            build_serialized_network=build,
        )

    def _engine(self, plan):
        self._own()
        about, _, model = plan[4:].partition(b"\n")
        if plan[:4] != b"ftrt" or json.loads(about)[0] != self.name:
            return None
        (_, stated, shape), session, addresses = json.loads(about), onnxruntime.InferenceSession(model), {}
        source, outputs = session.get_inputs()[0].name, [each.name for each in session.get_outputs()]
        examples = dict(zip(outputs, session.run(None, {source: np.zeros(shape, np.float32)}), strict=True))
        known = {source: stated}

        def infer():
            found = session.run(None, {source: self.memory[addresses[source]]})
            self.memory.update({addresses[name]: each + self.spoil for name, each in zip(outputs, found, strict=True)})

        context = SimpleNamespace(
            set_input_shape=known.__setitem__,
            get_tensor_shape=lambda name: known.get(name) or ((-1,) if -1 in known[source] else examples[name].shape),
            set_tensor_address=addresses.__setitem__,
            execute_async_v3=lambda work: work.append(infer) or True,
        )
        return SimpleNamespace(
            num_io_tensors=1 + len(outputs), get_tensor_name=[source, *outputs].__getitem__,
            get_tensor_mode=lambda name: 1 if name == source else 2, get_tensor_dtype=lambda name: "float32",
            get_tensor_shape=lambda name: stated, get_tensor_profile_shape=lambda name, index: [shape] * 3,
            create_execution_context=lambda: context,
        )  # fmt: skip
