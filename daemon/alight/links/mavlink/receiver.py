"""Tells the pilot's RC channels from what a receiver sends once it has lost the pilot."""

from .wire import Message, mavlink

CHANNELS = 18
VALID = range(801, 2200)  # microseconds
# Some receivers signal a loss by dropping the throttle below this. Some radios idle below it too.
FAILSAFE_THROTTLE = 975
JITTER = 10
VERDICT_SECONDS = 0.7  # for the autopilot to declare a loss; PX4 takes 0.5 s


class Receiver:
    """The autopilot knows where the failsafe throttle begins, but says so late.

    So a throttle lower than any before counts as a loss, until the autopilot has had time to object and has not.
    """

    def __init__(self) -> None:
        self._lowest_trusted = FAILSAFE_THROTTLE
        self._doubted_at: float | None = None

    def channels(
        self, now: float, rc: Message, status: Message, status_at: float, throttle_channel: int
    ) -> list[int | None] | None:
        """From the newest RC_CHANNELS and SYS_STATUS. After a loss ArduCopter goes on sending the last values."""
        if not status.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER:
            self._doubted_at = None
            return None
        values = [getattr(rc, f"chan{number}_raw") for number in range(1, CHANNELS + 1)]
        if not self._trusts(values[throttle_channel - 1], status_at, now):
            return None
        return [value if value in VALID else None for value in values]

    def _trusts(self, throttle: int, status_at: float, now: float) -> bool:
        if throttle < self._lowest_trusted:
            if self._doubted_at is None or throttle not in VALID:
                self._doubted_at = now
            if status_at - self._doubted_at < VERDICT_SECONDS:
                return False
            self._lowest_trusted = throttle - JITTER
        self._doubted_at = None
        return True
