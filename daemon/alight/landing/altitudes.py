"""The altitudes that a landing flies at: travel high, look low, and never climb far. All are in metres down."""

from ..config import Landing as Settings
from ..records import Record

LEAST_TRAVEL_HEIGHT = 12.0  # metres above the ground
MOST_CLIMB = 17.0  # metres above the trigger, whatever the sensors say
LEAST_LOOK_HEIGHT = 5.0


class Altitudes(Record, frozen=True):
    trigger: float = 0.0
    travel: float = 0.0  # for level flight over ground that was not just seen
    look: float = 0.0  # from which the model finds people; lower than `travel` if the lens needs it

    @classmethod
    def starting(cls, down: float, ceiling: float | None, settings: Settings) -> "Altitudes":
        """Until the ground is measured, home's level is the best guess of it, and no reason to sink."""
        travel = _allowed(min(down, -least_travel_height(settings)), down, ceiling)
        return cls(down, travel, travel)

    def over(self, level: float, sight_height: float, ceiling: float | None, settings: Settings) -> "Altitudes":
        """For ground at this level. `sight_height` is 0 until a frame has told it."""
        travel = min(max(level - self.trigger, least_travel_height(settings)), settings.search_height)
        look = min(travel, max(sight_height, LEAST_LOOK_HEIGHT)) if sight_height else travel
        return Altitudes(self.trigger, *(_allowed(level - each, self.trigger, ceiling) for each in (travel, look)))

    def shifted(self, down: float) -> "Altitudes":
        return Altitudes(self.trigger + down, self.travel + down, self.look + down)


def least_travel_height(settings: Settings) -> float:
    return min(LEAST_TRAVEL_HEIGHT, settings.search_height)


def _allowed(down: float, trigger: float, ceiling: float | None) -> float:
    """A fence's ceiling stops a climb. It never pushes the aircraft down, since the ground may lie just under it."""
    bounded = max(down, trigger - MOST_CLIMB)
    return bounded if ceiling is None else max(bounded, min(ceiling, trigger))
