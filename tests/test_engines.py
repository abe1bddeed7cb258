"""One contract for every engine, and what is particular to TensorRT."""

import atexit
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from alight.cli import engines
from alight.config import Camera, Config, read_toml
from alight.engines import cuda
from alight.engines.bundle import CHECK_PICTURE, MANIFEST, SHIPPED, Manifest, find_model
from alight.engines.tensorrt import TensorRtEngine, split_header, with_header
from alight.errors import UserError
from alight.perception.models import load_detector, open_network

from .fake_gpu import FakeGpu
from .product import alight

SMALL = Config(threads=1, input_size="small")
PICTURE = cv2.imread(str(SHIPPED / "ground" / CHECK_PICTURE))


@pytest.fixture
def fake(monkeypatch, tmp_path):
    gpu, endings = FakeGpu(), []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(sys.modules, "tensorrt", gpu.tensorrt)
    monkeypatch.setitem(sys.modules, "pycuda", SimpleNamespace(driver=gpu.driver))
    monkeypatch.setattr(
        atexit, "register", lambda ending: endings.append(ending) if ending.__name__ == "release" else 0
    )
    gpu.restart = lambda: ([endings.pop()() for _ in endings[:]], cuda.gpu.cache_clear())
    cuda.gpu.cache_clear()
    yield gpu
    gpu.restart()
    assert not gpu.current


@pytest.fixture(params=["tflite", "onnx", "tensorrt on a stand-in", "tensorrt"])
def network(request):
    if request.param == "tensorrt":
        try:
            cuda.gpu()
        except UserError as error:
            pytest.skip(f"no GPU: {error}")
    elif "stand-in" in request.param:
        request.getfixturevalue("fake")
    if "tensorrt" in request.param:
        engines.main(None, SMALL)
    return open_network(find_model(SMALL), "small", request.param.split()[0], SMALL)


def test_the_contract(network):
    assert network.engine.input().values.shape == (224, 384, 3)
    network.fill(PICTURE)
    first = network.engine.run()
    kept = {name: each.real().copy() for name, each in first.items()}
    assert {name: each.shape for name, each in kept.items()} == {
        "heat": (56, 96, 2),
        "box": (56, 96, 4),
        "terrain": (28, 48, 4),
    }
    assert kept["heat"].max() > 0
    network.fill(0 * PICTURE)
    assert network.engine.run()["heat"].real().max() < 0
    network.fill(PICTURE)
    for name, again in network.engine.run().items():
        np.testing.assert_array_equal(first[name].real(), kept[name])  # a later run overwrites no earlier result
        np.testing.assert_array_equal(again.real(), kept[name])


@pytest.mark.parametrize("folder", sorted(SHIPPED.iterdir()), ids=lambda folder: folder.name)
def test_each_onnx_matches_its_tflite(folder):
    manifest = read_toml(folder / MANIFEST, Manifest)
    config = Config(threads=1, model=folder.name, camera=Camera(role=manifest.role))
    for size in manifest.sizes:
        outputs = []
        for runtime in "tflite", "onnx":
            (network := open_network(find_model(config), size, runtime, config)).fill(PICTURE)
            outputs.append({name: each.real() for name, each in network.engine.run().items()})
        assert outputs[0].keys() == outputs[1].keys()
        for name, rounded in outputs[0].items():
            exact = outputs[1][name].clip(rounded.min(), rounded.max()) if rounded.size > 99 else outputs[1][name]
            assert np.abs(rounded - exact).mean() < 0.2 * exact.std() + 0.1, (size, name)


def runtime(config=SMALL):
    return type(load_detector(config).networks[0].engine).__name__


def test_plans_are_built_once_ahead_of_flight_and_for_one_gpu(fake, caplog):
    assert runtime() == "TfliteEngine"
    with pytest.raises(UserError, match="run `alight engines`"):
        runtime(Config(engine="tensorrt"))
    assert fake.builds == 0
    for _ in range(2):
        engines.main(None, SMALL)
    assert (runtime(), fake.builds, fake.flags) == ("TensorRtEngine", 1, ["FP16"])
    (plan,) = cuda.cache().iterdir()
    assert plan.name.endswith("-384x224-fp16-Orin-sm87-trt10.3.0.plan")
    fake.restart()
    fake.tensorrt.__version__ = "10.13.3"
    assert runtime() == "TfliteEngine"
    assert "run `alight engines`" in caplog.text


def test_a_damaged_plan_is_built_again(fake):
    engines.main(None, SMALL)
    (plan,) = cuda.cache().iterdir()
    plan.write_bytes(bytes(100))
    assert runtime() == "TfliteEngine"
    engines.main(None, SMALL)
    assert runtime() == "TensorRtEngine"


def test_an_engine_that_fails_the_check_is_not_used(fake, caplog):
    engines.main(None, SMALL)
    fake.spoil = 1.0
    assert runtime() == "TfliteEngine"
    assert "fails its check" in caplog.text
    with pytest.raises(UserError, match="fails its check"):
        engines.main(None, SMALL)


def test_one_thread_owns_the_context(fake):
    engines.main(None, SMALL)
    with ThreadPoolExecutor() as pool, pytest.raises(RuntimeError, match="thread"):
        pool.submit(load_detector(SMALL).networks[0].engine.run).result()


@pytest.mark.parametrize("version", ["8.6.2", "11.0.0"])
def test_another_tensorrt_is_named(fake, version):
    fake.tensorrt.__version__ = version
    with pytest.raises(UserError, match=f"TensorRT is {version}"):
        cuda.gpu()


def test_a_plan_loads_with_or_without_the_ultralytics_header(fake):
    plan = cuda.build("", find_model(SMALL).read("model.onnx"), (1, 64, 64, 3), True)
    headed = with_header(plan, {"names": {0: "person"}})
    assert [TensorRtEngine("", each).metadata for each in (plan, headed)] == [{}, {"names": {"0": "person"}}]
    with pytest.raises(UserError, match="damaged"):
        split_header("", (9999).to_bytes(4, "little") + headed[4:])
    fake.name = "Thor"
    with pytest.raises(UserError, match="export it again on this board"):
        TensorRtEngine("", plan)


def test_an_absurd_model_is_refused_unread(tmp_path):
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.truncate(50 << 30)
    done = alight("bench", "--model", tmp_path / "huge.onnx")
    assert (done.returncode, "limit of 512 MiB" in done.stderr) == (2, True)
