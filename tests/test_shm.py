import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import msgpack
import pytest

from alight import _core
from alight.errors import UserError
from alight.links import shm

WRITER = """
import itertools, sys
from alight.links.shm import Writer
writer = Writer(sys.argv[1], "test")
for n in itertools.count():
    writer.write(b"\\x81\\xa1v\\xc5" + (size := 1000 + n % 251 * 100).to_bytes(2, "big") + bytes([n % 251]) * size)
"""
C_READER = """
#include <stdio.h>
#include <sys/mman.h>
#include "alight_shm.h"
int main(int argc, char **argv) {
    static char out[4096];
    alight_shm header;
    int fd = open(argv[argc - 1], O_RDONLY);
    const alight_shm *shm = mmap(0, 4096, PROT_READ, MAP_SHARED, fd, 0);
    if (!alight_shm_read(shm, &header, out, sizeof out)) return 1;
    printf("%zu %d %.*s", sizeof header, alight_shm_writer_alive(fd), (int)header.length, out);
}
"""


@pytest.fixture
def name():
    yield f"alight-test-{os.getpid()}"
    (shm.FOLDER / f"alight-test-{os.getpid()}.test").unlink(missing_ok=True)


def test_no_torn_read_and_a_dead_writer_shows(name):
    with shm.Reader(name, "test") as reader, subprocess.Popen([sys.executable, "-c", WRITER, name]) as writer:
        try:
            seen = set()
            while len(seen) < 100:
                if message := reader.read():
                    value = message["v"]
                    assert value == value[:1] * (1000 + value[0] * 100)
                    seen.add(value[0])
        finally:
            writer.kill()
        writer.wait()
        assert reader.path.exists()
        assert not reader.writer_alive()
        assert reader.read() is None
        with contextlib.closing(shm.Writer(name, "test")) as successor:
            successor.write(msgpack.packb({"v": 2}))
            assert reader.read() == {"v": 2}


def test_one_writer_staleness_and_deletion(name):
    with contextlib.closing(shm.Writer(name, "test")) as writer, shm.Reader(name, "test") as reader:
        with pytest.raises(UserError, match="in use"):
            shm.Writer(name, "test")
        assert reader.read() is None
        writer.path.unlink()
        writer.write(msgpack.packb({"v": 1}))
        time.sleep(0.02)
        assert (reader.read(), reader.read(max_age=0.01)) == ({"v": 1}, None)
        with pytest.raises(ValueError, match="larger"):
            writer.write(bytes(shm.SIZE))


def test_a_reader_that_exits_leaves_the_segment(name):
    with contextlib.closing(shm.Writer(name, "test")) as writer:
        writer.write(msgpack.packb({"v": 1}))
        code = f"from alight.links.shm import Reader; print(Reader({name!r}, 'test').read())"
        assert subprocess.check_output([sys.executable, "-c", code]) == b"{'v': 1}\n"
        assert writer.path.exists()


def test_the_shipped_c_header(name, tmp_path):
    (tmp_path / "reader.c").write_text(C_READER)
    include = Path(_core.__file__).parent / "include"
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Werror", f"-I{include}", "reader.c", "-o", "reader"], cwd=tmp_path, check=True
    )
    with contextlib.closing(shm.Writer(name, "test")) as writer:
        writer.write(b"hello")
        assert subprocess.check_output([tmp_path / "reader", writer.path]) == b"64 1 hello"
