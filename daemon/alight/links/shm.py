"""Shared memory: one writer, the latest value. native/include/alight_shm.h defines the layout."""

import mmap
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from .. import _core
from ..config import Config
from ..errors import UserError

FOLDER = Path("/dev/shm")
HEADER = 64  # bytes
SIZE = 4 << 20  # pages take memory only once written


def default_name(config: Config) -> str:
    """Named after the publishing port, so that two daemons on one board keep apart."""
    port = config.zmq.publish.rpartition(":")[2]
    return config.shm.name or "alight-" + "".join(c if c.isalnum() else "_" for c in port)[-80:]


class Value(NamedTuple):
    sequence: int
    written: float  # on the monotonic clock
    payload: bytes


class Slot:
    """A segment in an open file, which it owns."""

    def __init__(self, fd: int, writable: bool = True) -> None:
        self.fd = fd
        self._room = 0
        self._memory = mmap.mmap(fd, 0, access=mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ)

    @classmethod
    def create(cls, fd: int | None = None) -> "Slot":
        """A new segment. Without a file it has no name, and only a child process can be given it."""
        fd = _core.shm_unnamed_file() if fd is None else fd
        try:
            os.ftruncate(fd, SIZE)
            os.posix_fallocate(fd, 0, HEADER)
        except OSError:
            os.close(fd)
            raise
        slot = cls(fd)
        _core.shm_format(slot._memory)
        return slot

    def write(self, payload: bytes) -> None:
        if self._room < len(payload) <= SIZE - HEADER:  # touching a page that a full tmpfs cannot give is fatal
            os.posix_fallocate(self.fd, 0, HEADER + len(payload))
            self._room = len(payload)
        _core.shm_write(self._memory, payload)

    @property
    def sequence(self) -> int:
        """It changes with each write, and costs no copy."""
        return int.from_bytes(self._memory[12:16], "little")

    def read(self) -> Value | None:
        value = _core.shm_read(self._memory)
        return Value(*value) if value else None

    def close(self) -> None:
        self._memory.close()
        os.close(self.fd)


class Writer:
    """Publishes one topic as /dev/shm/NAME.TOPIC."""

    def __init__(self, name: str, topic: str) -> None:
        self.path = FOLDER / f"{name}.{topic}"
        with Reader(name, topic) as reader:
            if reader.writer_alive():
                raise UserError(f"shared memory {self.path} is in use by another alight; set shm.name")
        self._slot = self._create()
        self._last = b""

    def _create(self) -> Slot:
        # Made under another name, so that no reader meets a file without a header.
        draft = self.path.with_name(f".{self.path.name}.{os.getpid()}")
        try:
            slot = Slot.create(os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o640))
            _core.shm_claim(slot.fd)
            draft.replace(self.path)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise UserError(f"shared memory {self.path}: {error.strerror}") from error
        return slot

    def write(self, payload: bytes) -> None:
        self._slot.write(payload)
        self._last = payload
        self.restore()

    def restore(self) -> None:
        """logind deletes a user's segments at logout."""
        if os.fstat(self._slot.fd).st_nlink == 0:
            old = self._slot
            self._slot = self._create()
            old.close()
            if self._last:
                self._slot.write(self._last)

    def close(self) -> None:
        self.path.unlink(missing_ok=True)
        self._slot.close()


class Reader:
    """Reads one topic's newest message. It follows the daemon across restarts."""

    def __init__(self, name: str = "alight-5556", topic: str = "detections") -> None:
        self.path = FOLDER / f"{name}.{topic}"
        self._slot: Slot | None = None

    def writer_alive(self) -> bool:
        if self._slot and _core.shm_writer_alive(self._slot.fd):
            return True
        self.close()
        try:
            self._slot = Slot(os.open(self.path, os.O_RDONLY), writable=False)
        except FileNotFoundError:
            return False
        except OSError as error:
            raise UserError(f"shared memory {self.path}: {error.strerror}") from error
        return _core.shm_writer_alive(self._slot.fd)

    def read(self, max_age: float = float("inf")) -> dict[str, Any] | None:
        """The newest message; None if there is none, it is over `max_age` seconds old, or its writer is dead."""
        value = self._slot.read() if self.writer_alive() and self._slot else None
        if value is None or time.monotonic() - value.written > max_age:
            return None
        return msgspec.msgpack.decode(value.payload, type=dict)

    def close(self) -> None:
        if self._slot:
            self._slot.close()
        self._slot = None

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
