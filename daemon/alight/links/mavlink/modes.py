"""The flight mode, from every heartbeat and every answer to alight's own requests."""

import math
from collections import deque

from .wire import Message, mavlink

ANSWER_SECONDS = 2.5  # after which an answer is to someone else's request, since MAVROS is component 191 too
HEARTBEAT_LAG = 0.15  # seconds; PX4 may send one heartbeat with the old mode just after it has accepted a new one


class ModeWatch:
    """PX4 beats once a second, and a heartbeat can be lost. So a request that is accepted counts as a mode seen."""

    def __init__(self, heartbeat_lags: bool) -> None:
        self._lag = HEARTBEAT_LAG if heartbeat_lags else 0.0
        self.mode = "unknown"
        self.at = -math.inf
        self.passed: list[str] = []  # since `forget_passed`: those that came and went, in order
        self.refusals = 0
        self._changed = False
        self._changed_at = -math.inf
        self._asked: deque[tuple[float, str]] = deque(maxlen=4)
        self._stale = (-math.inf, "")  # until when a heartbeat with this mode is out of date

    def forget_passed(self) -> None:
        self.passed = []
        self._changed = False

    def asked(self, mode: str, now: float) -> None:
        self._asked.append((now, mode))

    def heartbeat(self, mode: str, now: float) -> None:
        until, stale_mode = self._stale
        if now >= until or mode != stale_mode:
            self._see(mode, now)

    def acknowledged(self, ack: Message, now: float) -> None:
        while self._asked and now - self._asked[0][0] > ANSWER_SECONDS:
            self._asked.popleft()
        if not self._asked or ack.result == mavlink.MAV_RESULT_IN_PROGRESS:
            return
        asked_at, mode = self._asked.popleft()
        if ack.result != mavlink.MAV_RESULT_ACCEPTED:
            self.refusals += 1
            return
        # With two requests out, the answer could be to either. A heartbeat may also have overtaken it.
        is_news = not self._asked and self._changed_at <= asked_at
        if is_news and mode != self.mode:
            self._stale = now + self._lag, self.mode
            self._see(mode, now)

    def _see(self, mode: str, now: float) -> None:
        if mode != self.mode:
            if self._changed:
                self.passed.append(self.mode)
            self._changed = True
            self._changed_at = now
        self.mode = mode
        self.at = now
