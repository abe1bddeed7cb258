"""Tells a failsafe that is flying the aircraft from a warning, and from a failsafe that the pilot has overridden."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from .firmware import ARDUCOPTER
from .parameters import Parameters
from .wire import Message, mavlink

ALARMED = mavlink.MAV_STATE_CRITICAL, mavlink.MAV_STATE_EMERGENCY
OVERRIDE_SECONDS = 0.7  # in any other mode, after which a failsafe has been overridden or has done nothing
BATTERY_NAMES = "BATT", *(f"BATT{letter}" for letter in "23456789ABCDEFG")
LOW = mavlink.MAV_BATTERY_CHARGE_STATE_LOW
CRITICAL = mavlink.MAV_BATTERY_CHARGE_STATE_CRITICAL
UNHEALTHY = mavlink.MAV_BATTERY_CHARGE_STATE_UNHEALTHY


class Cause(NamedTuple):
    name: str
    acts: bool = True  # a parameter that is not known is taken to ask for an action


UNKNOWN = Cause("unknown")  # such as missing terrain data, which no message reports
STATION = Cause("ground station")
STATION_TEXT = "GCS Failsafe"  # the only sign of that cause


def battery_actions(battery: int) -> tuple[str, ...]:
    """ArduCopter's parameters for this battery's low and critical levels."""
    return tuple(f"{name}_FS_{level}_ACT" for name in BATTERY_NAMES[battery : battery + 1] for level in ("LOW", "CRT"))


def unguarded(batteries: Iterable[Message], values: Parameters) -> set[int]:
    """ArduCopter does not say what a battery is for. If only some have a failsafe, the others are for payloads."""
    actions = {battery.id: [values.get(name) for name in battery_actions(battery.id)] for battery in batteries}
    if not any(any(each) for each in actions.values()):
        return set()
    return {battery for battery, each in actions.items() if each == [0, 0]}


def causes(batteries: Iterable[Message], receiver_lost: bool, position_lost: bool, values: Parameters) -> set[Cause]:
    """What ArduCopter reports that would raise its alarm."""
    found = set()
    for battery in batteries:
        levels = {LOW: 1, CRITICAL: 2}.get(battery.charge_state, 0)
        found |= {Cause(name, values.get(name) != 0) for name in battery_actions(battery.id)[:levels]}
        if battery.charge_state == UNHEALTHY:
            found.add(Cause(f"battery {battery.id}", acts=False))
    if receiver_lost and values.get("FS_THR_ENABLE") != 0:
        found.add(Cause("receiver"))
    if position_lost:
        found.add(Cause("position"))
    return found


class CopterFailsafe:
    """ArduCopter's alarm stays up while its cause lasts, even if the action is none. Each cause acts only once."""

    def __init__(self) -> None:
        self._began: dict[Cause, float] = {}
        self._spent: set[Cause] = set()
        self._in_safety_mode_at = -math.inf
        self._station_lost = False

    def take(self, message: Message, now: float) -> None:
        kind = message.get_type()
        if kind == "HEARTBEAT" and ARDUCOPTER.in_safety_mode(message):
            self._in_safety_mode_at = now
        elif kind == "STATUSTEXT" and message.text.startswith(STATION_TEXT):
            self._station_lost = not message.text.endswith("Cleared")

    def flying(self, heartbeat: Message, reported: set[Cause], now: float) -> int:
        """How many failsafes are flying the aircraft."""
        reported = reported | {STATION} if self._station_lost else reported
        present = (reported or {UNKNOWN}) if heartbeat.system_status in ALARMED else set()
        self._began = {cause: self._began.get(cause, now) for cause in present}
        self._spent &= present
        if not ARDUCOPTER.in_safety_mode(heartbeat) and now - self._in_safety_mode_at > OVERRIDE_SECONDS:
            self._spent |= {cause for cause, began in self._began.items() if now - began > OVERRIDE_SECONDS}
            return 0
        return sum(cause.acts for cause in present - self._spent)
