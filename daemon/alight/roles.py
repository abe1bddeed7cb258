"""What each camera's job has in common. `crowds`, `sky` and `obstacles` each give one `Role`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from .config import Config
from .geometry.poses import LEVEL, Carriage
from .messages import Advice, Alert, Detections, Position
from .records import Aircraft, VisionResult


@dataclass(frozen=True)
class Context:
    """What is known of the aircraft when a frame's result comes in."""

    position: Position | None = None
    carriage: Carriage = LEVEL
    aircraft: Aircraft | None = None
    crowd_on_path: bool = False


NO_AIRCRAFT = Context()


class Role(ABC):
    """Turns one camera's results into messages, and keeps its standing alerts."""

    def __init__(self, config: Config, alert_ids: Iterator[int]) -> None:
        self._config = config
        self._alert_ids = alert_ids
        self.active: dict[str | int, Alert] = {}  # by kind, or by a number of the role's own

    def see(self, result: VisionResult, context: Context = NO_AIRCRAFT) -> Sequence[Alert | Advice]:
        """A frame whose boxes were only carried over from the last is no evidence."""
        return [] if result.detections.carried else self._see(result, context)

    @abstractmethod
    def _see(self, result: VisionResult, context: Context) -> Sequence[Alert | Advice]: ...

    def tick(self, now: float, silent: bool, resting: bool, context: Context) -> Sequence[Alert | Advice]:
        """What follows from time alone, while the camera is silent or has been stopped for a landing."""
        return []

    def set(self, kind: str, active: bool, position: Position | None, found: Detections | None = None) -> list[Alert]:
        """Raise or clear the one alert of a kind."""
        if active == (kind in self.active):
            return []
        if not active:
            return [replace(self._alert(self.active.pop(kind).id, kind, position, found), state="cleared")]
        self.active[kind] = self._alert(next(self._alert_ids), kind, position, found)
        return [self.active[kind]]

    def _alert(self, number: int, kind: str, position: Position | None, found: Detections | None) -> Alert:
        source, frame = (found.source, found.frame) if found else (None, None)
        return Alert(number, kind, "raised", self._config.camera.role, source, frame, position)
