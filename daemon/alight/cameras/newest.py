"""Drains a camera in a thread, so that a slow reader gets the newest frame and never a backlog."""

import math
import threading
import time
from collections.abc import Iterable, Iterator

from ..errors import UserError
from .frame import Frame

IDLE_SECONDS = 0.25
OPEN_SECONDS = 15.0


class Newest:
    def __init__(self, frames: Iterable[Frame | None], patience: float = math.inf) -> None:
        """`frames` gives None for each failed try. A read that takes over `patience` seconds is taken to be stuck."""
        self._changed = threading.Condition()
        self._patience = patience
        self._frame: Frame | None = None
        self._ended = False
        self._due = time.monotonic() + max(patience, OPEN_SECONDS)
        self._error: Exception | None = None
        threading.Thread(target=self._drain, args=(frames,), daemon=True, name="camera").start()

    def _drain(self, frames: Iterable[Frame | None]) -> None:
        try:
            for frame in frames:
                self._due = time.monotonic() + max(self._patience, 0 if frame else OPEN_SECONDS)
                with self._changed:
                    self._frame = frame or self._frame
                    self._changed.notify()
        except Exception as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Frame | None]:
        """Each frame at most once, and None a few times a second while none comes. Raises whatever ended the camera."""
        while self._frame or not self._ended:
            with self._changed:
                self._changed.wait_for(lambda: self._frame or self._ended, IDLE_SECONDS)
                frame = self._frame
                self._frame = None
            if frame is None and time.monotonic() > self._due:
                raise UserError("a read from the camera is stuck")
            if frame or not self._ended:
                yield frame
        if self._error:
            raise self._error
