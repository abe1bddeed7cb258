"""Keeps the telemetry at the rates that alight needs. A ground station on the same port resets them to its own."""

import math
from collections import deque
from collections.abc import Mapping

from .wire import Message, mavlink

LONGEST_GAP = 2.0  # periods between two messages
SLOWEST = 1.5  # periods a message, over the last few
KEPT = 6
JITTER = 0.045  # seconds, since messages are read once a tick
FIRST_WAIT = 0.3  # seconds between requests. It doubles, for a sensor that is absent or a link that is too slow,
LONGEST_WAIT = 20.0  # up to this


class Stream:
    def __init__(self, rate: float) -> None:
        self.period = 1 / rate
        self.arrivals: deque[float] = deque(maxlen=KEPT)
        self.asked_at = -math.inf
        self.wait = FIRST_WAIT

    def is_slow(self, now: float) -> bool:
        arrivals = self.arrivals
        if not arrivals:
            return True
        gap = now - arrivals[-1]
        span = arrivals[-1] - arrivals[0]
        return gap > LONGEST_GAP * self.period + JITTER or span > SLOWEST * self.period * (len(arrivals) - 1) + JITTER

    def is_due(self, now: float) -> bool:
        if not self.is_slow(now):
            if len(self.arrivals) == KEPT:
                self.wait = FIRST_WAIT
            return False
        return now - self.asked_at >= self.wait + LONGEST_GAP * self.period

    def ask(self, now: float) -> None:
        self.asked_at = now
        self.wait = min(2 * self.wait, LONGEST_WAIT)
        self.arrivals.clear()


class StreamKeeper:
    def __init__(self, rates: Mapping[int, int]) -> None:
        self._streams = {kind: Stream(rate) for kind, rate in rates.items()}

    def take(self, message: Message, now: float) -> None:
        if stream := self._streams.get(message.get_msgId()):
            stream.arrivals.append(now)

    def due(self, now: float) -> list[tuple[int, float]]:
        """The id and the interval in microseconds of each message to ask for now."""
        due = {kind: each for kind, each in self._streams.items() if each.asked_at == -math.inf or each.is_due(now)}
        for stream in due.values():
            stream.ask(now)
        return [(kind, 1e6 * stream.period) for kind, stream in due.items()]


RATES = {
    mavlink.MAVLINK_MSG_ID_ATTITUDE: 20,
    mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED: 10,
    mavlink.MAVLINK_MSG_ID_RC_CHANNELS: 10,
    mavlink.MAVLINK_MSG_ID_DISTANCE_SENSOR: 5,
    mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: 4,
    mavlink.MAVLINK_MSG_ID_BATTERY_STATUS: 4,
    mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 2,
    mavlink.MAVLINK_MSG_ID_SYS_STATUS: 2,
    mavlink.MAVLINK_MSG_ID_HOME_POSITION: 1,
}
GIMBAL_RATES = {
    mavlink.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS: 25,
    mavlink.MAVLINK_MSG_ID_GIMBAL_MANAGER_STATUS: 5,
}
SIMULATOR_RATE = 25
