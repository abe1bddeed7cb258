"""How long a landing may take. The battery's end only ever comes nearer, so a stuck gauge cannot keep it aloft."""

from msgspec.structs import replace

from ..config import Landing as Settings
from ..records import Record

UNKNOWN_BATTERY_SECONDS = 30.0  # to find a safe place in
OVERTIME = 45.0  # from ditching to the last moment
LEAST_SECONDS = 8.0  # to look in, however flat the battery
LEAST_TOTAL_SECONDS = 24.0
WINDOW_SECONDS = 3.0  # the battery counts for the most that it read in this time, so that one bad reading does nothing
FAR_OFF = 1e9


class Deadlines(Record, frozen=True):
    settle: float = FAR_OFF  # after this, a place that lacks only a margin will do
    ditch: float = FAR_OFF  # after this, the least bad place will do, be it a tree or a pond
    last_moment: float = FAR_OFF  # after this, the autopilot lands, whatever lies below
    patience_ends: float = FAR_OFF  # by `landing.max_seconds`
    battery_ends: float = FAR_OFF
    window_began: float = 0.0
    window_most: float | None = None  # seconds of flight left

    @classmethod
    def starting(cls, now: float, battery_seconds: float | None, settings: Settings) -> "Deadlines":
        settle = now + settings.max_seconds
        if battery_seconds is not None:
            return cls(settle, patience_ends=settle, window_began=now, window_most=battery_seconds)
        ditch = min(settle, now + UNKNOWN_BATTERY_SECONDS)
        return cls(ditch, ditch, ditch + OVERTIME, patience_ends=settle, window_began=now)

    def after_reading(self, now: float, battery_seconds: float | None, descent_seconds: float) -> "Deadlines":
        most = max((each for each in (self.window_most, battery_seconds) if each is not None), default=None)
        if now - self.window_began < WINDOW_SECONDS:
            return self if most == self.window_most else replace(self, window_most=most)
        if most is None:
            return replace(self, window_began=now)
        battery_ends = min(self.battery_ends, self.window_began + most)
        must_descend = battery_ends - descent_seconds
        last_moment = max(must_descend, min(self.last_moment, self.window_began + LEAST_TOTAL_SECONDS))
        ditch = self.ditch
        if now <= ditch:  # standards that were lowered stay so, or the descent that they allowed would be given up
            ditch = max(must_descend - OVERTIME, min(ditch, self.window_began + LEAST_SECONDS))
        settle = min(self.patience_ends, ditch)
        return Deadlines(settle, ditch, last_moment, self.patience_ends, battery_ends, window_began=now)
