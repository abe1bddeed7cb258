"""The log folder: names, the quota, and files that a power cut left unfinished."""

import contextlib
import fcntl
import os
import re
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

MAGIC = b"\x89MCAP0\r\n"
KINDS = "", "-alert", "-landing"  # in the order in which they are dropped
NAME = re.compile(r"(\d{6,})-\d{8}T\d{6}Z(|-alert|-landing)\.mcap")
LATEST = 2  # files
PREFIX = struct.Struct("<BQ")
CHUNK = 0x06
DATA_END = 0x0F
FOOTER = 0x02
IN_DATA = range(0x03, 0x0D)  # the records that may follow the header
ENDING = PREFIX.pack(DATA_END, 4) + bytes(4) + PREFIX.pack(FOOTER, 20) + bytes(20) + MAGIC


def logs(folder: Path) -> list[tuple[int, int, Path]]:
    """Kind, number and path, in the order of dropping. Numbers give the age, since a board may have no clock."""
    named = ((NAME.fullmatch(path.name), path) for path in folder.iterdir())
    return sorted((KINDS.index(match[2]), int(match[1]), path) for match, path in named if match)


def create(folder: Path) -> tuple[Path, BinaryIO]:
    folder.mkdir(parents=True, exist_ok=True)
    number = 1 + max((number for _, number, _ in logs(folder)), default=0)
    while True:
        path = folder / time.strftime(f"{number:06}-%Y%m%dT%H%M%SZ.mcap", time.gmtime())
        with contextlib.suppress(FileExistsError):
            file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_CLOEXEC, 0o640), "wb")
            break
        number += 1
    fcntl.flock(file, fcntl.LOCK_EX)
    directory = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
    return path, file


def promote(path: Path, kind: str) -> Path:
    """Mark a log as holding an alert or a landing."""
    match = NAME.fullmatch(path.name)
    if match is None or KINDS.index(kind) <= KINDS.index(match[2]):
        return path
    return path.rename(path.with_name(f"{path.name[: match.start(2)]}{kind}.mcap"))


@contextlib.contextmanager
def _unless_in_use(path: Path) -> Iterator[BinaryIO | None]:
    """None for a file that a daemon is writing, or that is not ours to change."""
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("r+b"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError, PermissionError):
            yield None
        else:
            yield file


def make_room(folder: Path, most_bytes: float, lacking: float) -> None:
    """The last flight goes last, whatever it holds. For bytes that the disk is `lacking`, only routine logs go."""
    found = logs(folder)
    latest = sorted(number for _, number, _ in found)[-LATEST:]
    excess = sum(path.stat().st_size for _, _, path in found) - most_bytes
    for recent, kind, _, path in sorted((number in latest, kind, number, path) for kind, number, path in found):
        if excess > 0 or (lacking > 0 and not (recent or kind)):
            with _unless_in_use(path) as file:
                if file:
                    size = path.stat().st_size
                    path.unlink()
                    excess -= size
                    lacking -= size


def _whole_length(file: BinaryIO, size: int) -> int:
    """Up to the end of the last sound record."""
    from mcap.stream_reader import StreamReader

    end = len(MAGIC)
    chunks = []
    while end + PREFIX.size <= size:
        file.seek(end)
        opcode, length = PREFIX.unpack(file.read(PREFIX.size))
        if end + PREFIX.size + length > size or not (opcode in IN_DATA or end == len(MAGIC)):
            break
        if opcode == CHUNK:
            chunks.append(end)
        end += PREFIX.size + length
    # A power cut can leave a record of the right length with the wrong bytes in it.
    for start in reversed(chunks):
        file.seek(start)
        try:
            next(StreamReader(file, skip_magic=True, validate_crcs=True).records)
            break
        except Exception:  # its errors and zstd's have no common base
            end = start
    return end


def mend(folder: Path) -> None:
    """Give each unfinished log its ending, without which Foxglove and the mcap library refuse it."""
    for _, _, path in logs(folder):
        with _unless_in_use(path) as file:
            if file is None:
                continue
            size = file.seek(0, os.SEEK_END)
            begun = size > len(MAGIC) and os.pread(file.fileno(), len(MAGIC), 0) == MAGIC
            if begun and os.pread(file.fileno(), len(MAGIC), size - len(MAGIC)) != MAGIC:
                end = _whole_length(file, size)
                file.truncate(end)
                file.seek(end)
                file.write(ENDING)
