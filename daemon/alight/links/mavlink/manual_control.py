"""PX4's own reading of the pilot's controls.

Its RC_CHANNELS also carries the positions that a receiver sends once it has lost the pilot, and SYS_STATUS can take
seconds to say so. MANUAL_CONTROL never carries them, and stops within half a second.
"""

import math
from collections import deque

from ...records import STICK_CENTRE
from .wire import Message

FRESH = 1.0  # seconds
STOPS_WITHIN = 0.65  # seconds of a loss: the default COM_RC_LOSS_T, and one period of the stream
KEPT = 128  # RC messages


class ManualControl:
    def __init__(self) -> None:
        self._newest: Message | None = None
        self._at = -math.inf
        self._unproven: deque[tuple[float, Message]] = deque(maxlen=KEPT)
        self._proven: Message | None = None

    @property
    def is_streamed(self) -> bool:
        return self._newest is not None

    def take(self, message: Message, now: float) -> None:
        if now - self._at > STOPS_WITHIN:
            self._unproven.clear()
            self._proven = None
        self._newest = message
        self._at = now
        while self._unproven and now - self._unproven[0][0] > STOPS_WITHIN:
            _, self._proven = self._unproven.popleft()

    def take_rc(self, message: Message, now: float) -> None:
        self._unproven.append((now, message))

    def rc(self, now: float) -> Message | None:
        """The newest RC_CHANNELS that is known to have come from the pilot."""
        return self._proven if now - self._at <= FRESH else None

    def sticks(self, now: float) -> tuple[int, ...] | None:
        """Roll, pitch, throttle and yaw, which PX4 has calibrated. They may be a joystick's."""
        if self._newest is None or now - self._at > FRESH:
            return None
        return tuple(STICK_CENTRE + getattr(self._newest, axis) // 2 for axis in "yxzr")
