"""Writes the flight log from a thread. A stalled or full disk costs records, and never a tick."""

import contextlib
import hashlib
import importlib.metadata
import logging
import os
import shutil
import threading
import time
from collections import deque
from pathlib import Path

from msgspec.structs import replace

from ...config import Config
from ...control.pipeline import Tick
from ...engines.bundle import MANIFEST, find_model, read_file
from ...errors import UserError
from ...messages import Alert, Landing, Preview
from . import folder, layout

log = logging.getLogger(__name__)
SYNC_SECONDS = 0.8
RETRY_SECONDS = 2.0
STALLED_SECONDS = 4.0
MOST_WAITING = 1500  # records
MOST_PICTURES = 40  # of those, since pictures are large
PARTS = 8  # files that the quota is spread over at least
LEAST_FREE = 50e6  # bytes left for the rest of the system
IDLE_SECONDS = 900  # in one file on the ground,
LONGEST_SECONDS = 3600  # and in flight, since its index is held in memory
Entry = tuple[int, int, str, object]  # its number, its monotonic nanoseconds, its topic, itself


def metadata(config: Config) -> dict[str, str]:
    """What each file says of itself. A bundle's hash is its manifest's, which holds those of its files."""
    models = {}
    for each in config.each_camera():
        with contextlib.suppress(UserError):  # the vision side reports it
            model = find_model(each)
            content = read_file(model if isinstance(model, Path) else model.folder / MANIFEST)
            models[each.camera.role] = hashlib.sha256(content).hexdigest()
    settings = layout.ENCODER.encode(config.shown())
    return {
        "format": str(layout.FORMAT),
        "alight": importlib.metadata.version("alight"),
        "config": settings.decode(),
        "config_sha256": hashlib.sha256(settings).hexdigest(),
        "model_sha256": layout.ENCODER.encode(models).decode(),
    }


class Part:
    """One file."""

    def __init__(self, place: Path, about: dict[str, str]) -> None:
        from mcap.writer import Writer

        self.path, self._file = folder.create(place)
        self._began = time.monotonic()
        self._writer = Writer(self._file)
        self._channels = dict[str, int]()
        self._writer.start()
        self._writer.add_metadata(layout.METADATA, about)
        # Record times never step, even if the clock does.
        self._offset = max(round(time.time() * 1e9) - time.monotonic_ns(), 0)
        self.follows = self._synced = False
        self._flying: bool | None = None

    def add(self, at: int, topic: str, value: object) -> None:
        if topic not in self._channels:
            name, text = layout.schema(topic, value)
            self._channels[topic] = self._writer.register_channel(
                topic, "json", self._writer.register_schema(name, "jsonschema", text)
            )
        if isinstance(value, Tick):
            self._flying = value.inputs.aircraft.flying if value.inputs.aircraft else None
            value = replace(value, before=None) if self.follows else value
            self.follows = True
        elif isinstance(value, Alert | Landing) and self._flying is not False:
            self.path = folder.promote(self.path, f"-{value.topic}")
        self._writer.add_message(self._channels[topic], at + self._offset, layout.encode(value), at + self._offset)

    def sync(self) -> None:
        self._writer.flush()
        os.fsync(self._file.fileno())
        self._synced = True

    def full(self, most_bytes: float) -> bool:
        age = time.monotonic() - self._began
        return self._file.tell() > most_bytes or age > (LONGEST_SECONDS if self._flying else IDLE_SECONDS)

    def finish(self) -> None:
        self._writer.finish()
        self.sync()
        self._file.close()

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        if not self._synced:
            with contextlib.suppress(OSError):
                self.path.unlink()


class FlightLog:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._folder = config.log.path
        self._quota = config.log.megabytes * 1e6
        self._waiting = deque[Entry]()
        self._closing = threading.Event()
        self._count = self._written = self._pictures_in = self._pictures_out = 0
        self._part: Part | None = None
        self._error: str | None = None
        self._turned = time.monotonic()
        self._thread = threading.Thread(target=self._work, daemon=True, name="log")
        self._thread.start()

    @property
    def problem(self) -> str | None:
        return "the disk has stalled" if time.monotonic() - self._turned > STALLED_SECONDS else self._error

    def add(self, topic: str, value: object) -> None:
        """The value must not change afterwards."""
        self._count += 1
        picture = isinstance(value, Preview)
        if len(self._waiting) < MOST_WAITING and not (
            picture and self._pictures_in - self._pictures_out > MOST_PICTURES
        ):
            self._pictures_in += picture
            self._waiting.append((self._count, time.monotonic_ns(), topic, value))

    def _take(self) -> list[Entry]:
        entries = [self._waiting.popleft() for _ in range(len(self._waiting))]
        self._pictures_out += sum(isinstance(entry[3], Preview) for entry in entries)
        return entries

    def _write(self, entries: list[Entry], closing: bool) -> None:
        if self._part is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            lacking = 1.5 * LEAST_FREE - shutil.disk_usage(self._folder).free
            folder.make_room(self._folder, self._quota * (1 - 1.5 / PARTS), lacking)
        if shutil.disk_usage(self._folder).free < LEAST_FREE:
            raise OSError(0, "the disk is full")
        if self._part is None:
            folder.mend(self._folder)
            self._part = Part(self._folder, metadata(self._config))
        last = self._written
        for number, at, topic, value in entries:
            if number != last + 1:
                self._part.add(at, "dropped", {"topic": "dropped", "records": number - last - 1})
                self._part.follows = False
            self._part.add(at, topic, value)
            last = number
        self._part.sync()
        self._written = last
        self._error = None
        if closing or self._part.full(self._quota / PARTS):
            self._part.finish()
            self._part = None

    def _work(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(RETRY_SECONDS if self._error else SYNC_SECONDS)
            try:
                if (entries := self._take()) or self._part:
                    self._write(entries, closing)
            except OSError as error:
                if self._error is None:
                    log.warning("flight log in %s: %s. Still trying", self._folder, error.strerror)
                if self._part:
                    self._part.abandon()
                self._part = None
                self._error = error.strerror
            self._turned = time.monotonic()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)
