"""Reads the pilot's RC channels as the autopilot does, and tells them from what a receiver sends once it is lost."""

from dataclasses import dataclass

from ...records import STICK_CENTRE, THROTTLE
from .firmware import Firmware
from .parameters import Parameters
from .wire import Message, mavlink

CHANNELS = 18
USUAL_STICK_CHANNELS = 1, 2, 3, 4
VALID = range(801, 2200)  # microseconds
FULL_DEFLECTION = 500
LEAST_DEFLECTION = 100  # that a real calibration has
# Some receivers signal a loss by dropping the throttle below this. Some radios idle below it too.
FAILSAFE_THROTTLE = 975
JITTER = 10
VERDICT_SECONDS = 0.7  # for the autopilot to declare a loss


@dataclass(frozen=True)
class Stick:
    channel: int
    low: float = STICK_CENTRE - FULL_DEFLECTION
    centre: float = STICK_CENTRE
    high: float = STICK_CENTRE + FULL_DEFLECTION
    reversed: bool = False

    def read(self, microseconds: int) -> int:
        """As a radio would send it that runs from 1000 to 2000, the usual way round."""
        off_centre = microseconds - self.centre
        share = off_centre / (self.high - self.centre if off_centre > 0 else self.centre - self.low)
        return STICK_CENTRE + round(FULL_DEFLECTION * (-share if self.reversed else share))


def stick_channels(firmware: Firmware, values: Parameters) -> tuple[int, ...]:
    """Of roll, pitch, throttle and yaw."""
    channels = tuple(
        int(values.get(name, usual)) for name, usual in zip(firmware.stick_map, USUAL_STICK_CHANNELS, strict=True)
    )
    return channels if all(1 <= each <= CHANNELS for each in channels) else USUAL_STICK_CHANNELS


def _calibration_names(firmware: Firmware, channel: int) -> list[str]:
    return [f"RC{channel}_{part}" for part in ("MIN", "TRIM", "MAX", "REV" if firmware.is_px4 else "REVERSED")]


def _failsafe_throttle_name(firmware: Firmware) -> str:
    return "RC_FAILS_THR" if firmware.is_px4 else "FS_THR_VALUE"


def parameter_names(firmware: Firmware, values: Parameters) -> list[str]:
    calibrations = (name for each in stick_channels(firmware, values) for name in _calibration_names(firmware, each))
    return [firmware.mode_channel, *firmware.stick_map, *calibrations, _failsafe_throttle_name(firmware)]


def _stick(firmware: Firmware, values: Parameters, channel: int, is_throttle: bool) -> Stick:
    low, trim, high, direction = (values.get(name) for name in _calibration_names(firmware, channel))
    is_reversed = direction == (-1 if firmware.is_px4 else 1)
    if low is None or high is None:
        return Stick(channel, reversed=is_reversed)
    centre = (low + high) / 2 if is_throttle or trim is None else trim  # a throttle's trim is often its bottom
    if min(centre - low, high - centre) < LEAST_DEFLECTION:
        return Stick(channel, reversed=is_reversed)
    return Stick(channel, low, centre, high, is_reversed)


class Receiver:
    """The autopilot declares a loss late.

    So a throttle that is low enough to be one counts as one, until the autopilot has had time to object and has not.
    """

    def __init__(self) -> None:
        self._sticks = tuple(map(Stick, USUAL_STICK_CHANNELS))
        self._mode_channel = 0
        self._failsafe_throttle: float = FAILSAFE_THROTTLE
        self._lowest_trusted: float = FAILSAFE_THROTTLE
        self._doubted_at: float | None = None

    def configure(self, firmware: Firmware, values: Parameters) -> None:
        channels = enumerate(stick_channels(firmware, values))
        self._sticks = tuple(_stick(firmware, values, channel, axis == THROTTLE) for axis, channel in channels)
        self._mode_channel = int(values.get(firmware.mode_channel, 0))
        failsafe_throttle = values.get(_failsafe_throttle_name(firmware), 0)
        if VALID.start <= failsafe_throttle < STICK_CENTRE and failsafe_throttle != self._failsafe_throttle:
            self._failsafe_throttle = self._lowest_trusted = failsafe_throttle

    def flies_by(self, channel: int) -> bool:
        """Whether it is a stick's or the mode switch's."""
        return channel == self._mode_channel or any(channel == stick.channel for stick in self._sticks)

    def channels(self, now: float, rc: Message, status: Message, status_at: float) -> tuple[int | None, ...]:
        """From the newest RC_CHANNELS and SYS_STATUS. After a loss ArduCopter goes on sending the last values."""
        if not status.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER:
            self._doubted_at = None
            return ()
        values = [getattr(rc, f"chan{number}_raw") for number in range(1, CHANNELS + 1)]
        if not self._trusts(values[self._sticks[THROTTLE].channel - 1], status_at, now):
            return ()
        channels = tuple(value if value in VALID else None for value in values)
        return channels if any(channels) else ()

    def sticks(self, channels: tuple[int | None, ...]) -> tuple[int, ...] | None:
        read = tuple(stick.read(value) for stick in self._sticks if channels and (value := channels[stick.channel - 1]))
        return read if len(read) == len(self._sticks) else None

    def mode_switch(self, channels: tuple[int | None, ...]) -> int | None:
        return channels[self._mode_channel - 1] if 0 < self._mode_channel <= len(channels) else None

    def _trusts(self, throttle: int, status_at: float, now: float) -> bool:
        if throttle < self._lowest_trusted:
            if self._doubted_at is None or throttle not in VALID:
                self._doubted_at = now
            if status_at - self._doubted_at < VERDICT_SECONDS:
                return False
            self._lowest_trusted = throttle - JITTER
        self._doubted_at = None
        return True
