"""Turns sights into `alert` messages."""

import itertools

from ..config import Config
from ..messages import Alert, Position
from ..policy import alerts
from ..records import Sight


class Alerting:
    def __init__(self, config: Config) -> None:
        self._config, self._ids = config, itertools.count(1)
        self.active: dict[str, Alert] = {}
        self._crowd = self._below = alerts.Watch()

    def forget(self) -> None:
        """Start on an unrelated recording."""
        self.active, self._crowd, self._below = {}, alerts.Watch(), alerts.Watch()

    def see(self, sight: Sight, position: Position | None = None) -> list[Alert]:
        found, time = sight.detections, sight.outlook.time
        # A live camera that shows nothing has not shown that the crowd is gone.
        if found.blind and not found.crowd.present and self._config.camera.kind != "recording":
            return []
        if found.crowd.score is None:
            self._crowd = alerts.crowd_step(self._crowd, time, found.crowd.count or 0, self._config.crowd.people)
        else:
            self._crowd = alerts.crowd_score_step(self._crowd, time, found.crowd.score, bool(found.crowd.present))
        self._below = alerts.step(self._below, time, sight.outlook.crowd_on_path)
        watches = ("crowd", self._crowd), ("crowd_below", self._below)
        return [
            alert
            for kind, watch in watches
            for alert in self.set(kind, watch.active, position, found.source, found.frame)
        ]

    def set(
        self, kind: str, active: bool, position: Position | None, source: str | None = None, frame: int | None = None
    ) -> list[Alert]:
        if active == (kind in self.active):
            return []
        number = next(self._ids) if active else self.active.pop(kind).id
        alert = Alert(
            number, kind, "raised" if active else "cleared", self._config.camera.role, source, frame, position
        )
        if active:
            self.active[kind] = alert
        return [alert]
