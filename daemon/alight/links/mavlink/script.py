"""alight's side of autopilots/alight.lua, which lands ArduCopter should alight fall silent while flying it."""

import math
from enum import IntEnum

from .wire import Message, mavlink

NAME = "ALIGHT"  # of the value that the script sends twice a second
BEAT = "ALIGHT_BEAT"  # the script's own parameter, and the only one that alight sets
BEAT_SECONDS = 0.25
SILENT = 3.0  # seconds
DEAF = 2.5  # seconds of beats that the script has not said that it hears
NEW_FLIGHT = 1.0  # seconds without a beat


class Says(IntEnum):
    OLD = 1  # release 0.1.0's script, which watches for setpoints from any component 191
    READY = 2
    WATCHING = 3


class Script:
    def __init__(self) -> None:
        self._says = 0.0
        self._said_at = -math.inf
        self._beat_at = -math.inf
        self._confirmed_at = -math.inf
        self._deaf = False

    def take(self, message: Message, now: float) -> None:
        if message.name != NAME:
            return
        self._says = message.value
        self._said_at = now
        if message.value == Says.WATCHING:
            self._confirmed_at = now
            self._deaf = False

    def beat(self, system: int, now: float) -> list[Message]:
        """To go with each setpoint. The value never changes, which spares the autopilot's storage."""
        if self._says not in (Says.READY, Says.WATCHING) or now - self._beat_at < BEAT_SECONDS:
            return []
        if now - self._beat_at > NEW_FLIGHT:
            self._confirmed_at = now
        self._beat_at = now
        self._deaf = self._said_at - self._confirmed_at > DEAF
        return [mavlink.MAVLink_param_set_message(system, 1, BEAT.encode(), 1, mavlink.MAV_PARAM_TYPE_REAL32)]

    def forgive(self) -> None:
        self._deaf = False

    def guards(self, now: float) -> bool:
        return now - self._said_at < SILENT and self._says in tuple(Says) and not self._deaf

    def problem(self, now: float) -> str | None:
        if now - self._said_at >= SILENT:
            return "alight.lua is not running: no aborts"
        if self._says == Says.OLD:
            return "alight.lua is old: copy the new script"
        if self._deaf:
            return f"alight.lua does not hear {BEAT}"
        return None if self.guards(now) else "alight.lua is from another release"
