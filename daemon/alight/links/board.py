"""The board's temperature, and whether it is being slowed down."""

import contextlib
import threading
from pathlib import Path

SYSTEM = Path("/sys")
PI_FLAGS = "devices/platform/soc*/*firmware/get_throttled"
PI_NOW = 0b1111  # under-voltage, capped frequency, throttled, soft temperature limit; higher bits tell of the past
READ_SECONDS = 1.0


def _read(path: Path, base: int = 10) -> int | None:
    with contextlib.suppress(OSError, ValueError):  # a Jetson's sleeping sensors refuse a read
        return int(path.read_bytes() or b"", base)
    return None


class Sensors:
    def __init__(self) -> None:
        self._zones = [*SYSTEM.glob("class/thermal/thermal_zone*/temp")]
        self._flags = [*SYSTEM.glob(PI_FLAGS)]
        self._events = [*SYSTEM.glob("class/hwmon/*/oc*_event_cnt")]
        coolers = SYSTEM.glob("class/thermal/cooling_device*/type")
        self._brakes = [each.with_name("cur_state") for each in coolers if b"freq" in each.read_bytes()]
        self._overcurrents: int | None = None
        self.temperature: float | None = None
        self.throttled: bool | None = None  # None on a board that does not say
        self.read()

    def read(self) -> None:
        degrees = [value / 1000 for zone in self._zones if (value := _read(zone)) is not None]
        before = self._overcurrents
        self._overcurrents = sum(_read(each) or 0 for each in self._events)
        signs = [(_read(each, 16) or 0) & PI_NOW for each in self._flags] + [_read(each) for each in self._brakes]
        if self._events:
            signs.append(before is not None and self._overcurrents > before)
        self.temperature = max(degrees, default=None)
        self.throttled = any(signs) if signs else None

    def keep_reading(self, stop: threading.Event) -> None:
        """For a thread of its own: a read of the firmware can take longer than a tick may."""
        while (self._zones or self.throttled is not None) and not stop.wait(READ_SECONDS):
            self.read()
