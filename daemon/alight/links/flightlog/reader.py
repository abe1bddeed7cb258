"""Reads a flight log as far as it is sound."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from mcap import records
from mcap.stream_reader import StreamReader

from ...config import Config, override
from ...errors import UserError
from . import layout
from .folder import MAGIC

log = logging.getLogger(__name__)
MOST_RECORD_BYTES = 64 << 20
KNOWN_FORMATS = {str(number) for number in range(1, layout.FORMAT + 1)}


class Entry(NamedTuple):
    time: float  # UTC seconds that never step within a log
    topic: str
    data: bytes

    @property
    def value(self) -> dict[str, Any]:
        return msgspec.json.decode(self.data, type=dict)


class Log:
    def __init__(self, path: Path) -> None:
        self.path, self.whole = path, True
        found = next((r for r in self._records() if isinstance(r, records.Metadata | records.Message)), None)
        if not isinstance(found, records.Metadata) or found.name != layout.METADATA:
            raise UserError(f"{path}: {'not written by alight' if self.whole else 'cut off before its first record'}")
        self.about: dict[str, str] = found.metadata
        version = self.about.get("format")
        if version not in KNOWN_FORMATS:
            raise UserError(f"{path} has format {version}, and this alight reads up to {layout.FORMAT}: upgrade alight")
        self.format = int(self.about["format"])

    def config(self, settings: Sequence[str] = ()) -> Config:
        try:
            return override(msgspec.json.decode(self.about.get("config", "{}"), type=dict), Config, settings)
        except msgspec.DecodeError as error:
            raise UserError(f"{self.path}: its config is damaged") from error

    def _records(self) -> Iterator[records.McapRecord]:
        try:
            with self.path.open("rb") as file:
                if not MAGIC.startswith(file.read(len(MAGIC))):
                    raise UserError(f"{self.path}: not an MCAP flight log")
                file.seek(0)
                try:
                    yield from StreamReader(file, validate_crcs=True, record_size_limit=MOST_RECORD_BYTES).records
                except Exception:  # its errors and zstd's have no common base
                    self.whole = False
        except OSError as error:
            raise UserError(f"{self.path}: {error.strerror}") from error

    def __iter__(self) -> Iterator[Entry]:
        topics = {}
        for record in self._records():
            if isinstance(record, records.Channel):
                topics[record.id] = record.topic
            elif isinstance(record, records.Message) and record.channel_id in topics:
                yield Entry(record.log_time / 1e9, topics[record.channel_id], record.data)
        if not self.whole:
            log.warning("%s is cut off or damaged; all before that place was read", self.path)
