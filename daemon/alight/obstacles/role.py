"""The forward camera's advice, and its alert for an obstacle in the way."""

from collections.abc import Iterator

from .. import alerts
from ..config import Config
from ..messages import Advice, Alert
from ..records import VisionResult
from ..roles import Context, Role
from .advising import FRESH_SECONDS, Advising, halt


class ObstacleRole(Role):
    def __init__(self, config: Config, alert_ids: Iterator[int]) -> None:
        super().__init__(config, alert_ids)
        self._advising = Advising(config)
        self._in_the_way = alerts.Watch()
        self._advised = True  # since the last tick
        self._advised_at = 0.0

    def _see(self, result: VisionResult, context: Context) -> list[Alert | Advice]:
        advice = self._advising.see(result, context.aircraft, context.carriage)
        if not advice.blind:
            self._in_the_way = alerts.step(self._in_the_way, result.time, self._advising.state.threat)
        self._advised = True
        return [advice, *self.set("obstacle", self._in_the_way.active, context.position, result.detections)]

    def tick(self, now: float, silent: bool, resting: bool, context: Context) -> list[Advice]:
        """Whoever follows the last advice must not fly on by it."""
        overdue = not self._advised and self._config.camera.live and now - self._advised_at > FRESH_SECONDS
        if self._advised or overdue:
            self._advised = False
            self._advised_at = now
        return [halt(None, "landing" if resting else "no fresh frame")] if overdue else []
