"""What the service manager needs: notices, and a clean journal."""

import contextlib
import logging
import logging.handlers
import os
import queue
import socket
import time
from collections.abc import Iterator

REPEAT_SECONDS = 10.0
MOST_WAITING = 1000
PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}  # of syslog; anything else is an error


def notify(state: str) -> None:
    """sd_notify(3); nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            contextlib.suppress(OSError),
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel,
        ):
            channel.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)


class Lines(logging.Formatter):
    """In the journal, which names the service itself, a line starts with its priority."""

    def __init__(self) -> None:
        super().__init__()
        stream = os.fstat(2)
        self._journal = os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"

    def format(self, record: logging.LogRecord) -> str:
        return (f"<{PRIORITIES.get(record.levelno, 3)}>" if self._journal else "alight: ") + super().format(record)


class _Dropping(logging.handlers.QueueHandler):
    """A warning that keeps coming is logged only now and then."""

    def __init__(self) -> None:
        super().__init__(queue.Queue(MOST_WAITING))
        self._last: dict[object, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            if time.monotonic() < self._last.get(record.msg, 0):
                return
            self._last[record.msg] = time.monotonic() + REPEAT_SECONDS
        with contextlib.suppress(queue.Full):
            self.enqueue(self.prepare(record))


@contextlib.contextmanager
def logging_aside() -> Iterator[None]:
    """Log from a thread, so that a stalled journal or terminal cannot hold up a tick."""
    root = logging.getLogger()
    dropping = _Dropping()
    handlers = root.handlers
    root.handlers = [dropping]
    listener = logging.handlers.QueueListener(dropping.queue, *handlers)
    listener.start()
    try:
        yield
    finally:
        root.handlers = handlers
        with contextlib.suppress(queue.Full):
            listener.stop()
