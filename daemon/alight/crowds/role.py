"""The ground camera's alerts: a crowd in view, and a crowd below or ahead."""

from collections.abc import Iterator

from .. import alerts
from ..config import Config
from ..messages import Alert
from ..records import VisionResult
from ..roles import Context, Role


class CrowdRole(Role):
    def __init__(self, config: Config, alert_ids: Iterator[int]) -> None:
        super().__init__(config, alert_ids)
        self._in_view = alerts.Watch()
        self._below = alerts.Watch()

    def _see(self, result: VisionResult, context: Context) -> list[Alert]:
        found = result.detections
        crowd = found.crowd
        # A live camera that shows nothing has not shown that the crowd is gone.
        if found.blind and not crowd.present and self._config.camera.live:
            return []
        if crowd.score is None:
            self._in_view = alerts.crowd_step(self._in_view, result.time, crowd.count or 0, self._config.crowd.people)
        else:
            self._in_view = alerts.crowd_score_step(self._in_view, result.time, crowd.score, bool(crowd.present))
        self._below = alerts.step(self._below, result.time, context.crowd_on_path)
        return [
            *self.set("crowd", self._in_view.active, context.position, found),
            *self.set("crowd_below", self._below.active, context.position, found),
        ]
