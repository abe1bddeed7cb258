"""Drains a camera in a thread, so that a slow reader gets the newest frame and never a backlog."""

import threading
from collections.abc import Iterable, Iterator

from .frame import Frame


class Newest:
    def __init__(self, frames: Iterable[Frame]) -> None:
        self._changed = threading.Condition()
        self._frame: Frame | None = None
        self._ended = False
        self._error: Exception | None = None
        threading.Thread(target=self._drain, args=(frames,), daemon=True, name="camera").start()

    def _drain(self, frames: Iterable[Frame]) -> None:
        try:
            for frame in frames:
                with self._changed:
                    self._frame = frame
                    self._changed.notify()
        except Exception as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Frame]:
        """Each frame at most once. Raises whatever ended the camera."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._frame or self._ended)
                frame, self._frame = self._frame, None
            if frame is None:
                break
            yield frame
        if self._error:
            raise self._error
