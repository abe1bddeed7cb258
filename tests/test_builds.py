"""The kernels' own tests on other builds: under sanitizers, and for ARM under emulation."""

import os
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pybind11
import pytest

from .product import ROOT, needs

FLAGS = ["-std=c++17", "-fPIC", "-fno-trapping-math", "-fno-math-errno", f"-I{pybind11.get_include()}"]
KERNEL_TESTS = ["-m", "pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests" / "test_kernels.py", "--noconftest"]
SANITIZE = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
ARM = Path(os.environ.get("ALIGHT_ARM_ROOT", ROOT / "build" / "arm64"))
OLDEST_PYTHON = ROOT / "build" / "oldest" / "bin" / "python"
TFLITE_RUNTIME = ROOT / "build" / "tflite-runtime"


def build(compiler, folder, *flags):
    """A package named alight that holds only the kernels."""

    def compile_one(source):
        level = "-O0" if source.stem.startswith(("bind", "module")) else "-O3"
        subprocess.run([compiler, level, *FLAGS, *flags, "-c", source, "-o", folder / f"{source.stem}.o"], check=True)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(compile_one, (ROOT / "native").glob("*.cpp")))
    (folder / "alight").mkdir()
    (folder / "alight" / "__init__.py").touch()
    subprocess.run([compiler, "-shared", *flags, *folder.glob("*.o"), "-o", folder / "alight" / "_core.so"], check=True)


def passes(command, **settings):
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, cwd=ROOT / "tests")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@needs("g++")
def test_the_kernels_under_asan_and_ubsan(tmp_path):
    build("g++", tmp_path, *SANITIZE, "-DALIGHT_ONE_TARGET", f"-I{sysconfig.get_path('include')}")
    found = (
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True)
        for name in ("libasan.so", "libstdc++.so")
    )
    path = os.pathsep.join([str(tmp_path), sysconfig.get_path("purelib")])
    # Without `site`, the installed alight cannot come first.
    command = [sys.executable, "-S", *KERNEL_TESTS]
    assert "passed" in passes(
        command, LD_PRELOAD=" ".join(map(str.strip, found)), ASAN_OPTIONS="detect_leaks=0", PYTHONPATH=path
    )


@needs("cc")
def test_ten_million_contended_reads(tmp_path):
    include = ROOT / "native" / "include"
    subprocess.run(
        ["cc", "-O2", "-pthread", f"-I{include}", ROOT / "tests" / "contended.c", "-o", tmp_path / "a"], check=True
    )
    retries, torn = map(int, subprocess.check_output([tmp_path / "a"]).split())
    assert retries > 0
    assert torn == 0


@needs("aarch64-linux-gnu-g++", "qemu-aarch64")
@pytest.mark.skipif(not ARM.is_dir(), reason="needs an ARM Python: run .ci/arm-root")
def test_the_kernels_on_a_pis_processor(tmp_path):
    (headers,) = (ARM / "usr" / "include").glob("python3*")
    build("aarch64-linux-gnu-g++", tmp_path, f"-I{headers}", f"-idirafter{ARM}/usr/include")
    # Widening sums, table shuffles, float products and minima, and bit counts, each on a whole vector.
    wanted = {"resize": ("uaddl2", "tbl", "fmla", "umull2|mla"), "boxes": ("fcmgt", "fmul"), "graph": ("fcmgt", "cnt")}
    for name, operations in wanted.items():
        code = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", tmp_path / f"{name}.o"], text=True)
        assert [each for each in operations if not re.search(rf"\t({each})\tv\d+\.(4s|8h|16b|8b)", code)] == []
    assert "passed" in passes([ARM / "python", *KERNEL_TESTS], PYTHONPATH=str(tmp_path))


@pytest.mark.skipif(not TFLITE_RUNTIME.is_dir(), reason="needs tflite-runtime 2.14 on Python 3.10: see .ci/run")
def test_the_models_pass_their_checks_in_the_32_bit_pis_runtime(tmp_path):
    code = """if True:
        import platform, sys
        platform.machine = lambda: "armv7l"
        from alight.config import Camera, Config, read_toml
        from alight.engines.bundle import MANIFEST, SHIPPED, Manifest
        from alight.perception.models import load_detector
        for folder in SHIPPED.iterdir():
            manifest = read_toml(folder / MANIFEST, Manifest)
            for size in manifest.sizes.keys() - {"close", "look"}:
                load_detector(Config(model=folder.name, input_size=size, camera=Camera(role=manifest.role)))
        print(sys.modules["tflite_runtime"].__version__)
    """
    assert passes([OLDEST_PYTHON, "-c", code], PYTHONPATH=str(TFLITE_RUNTIME)) == "2.14.0\n"
