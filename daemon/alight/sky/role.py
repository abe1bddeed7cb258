"""The sky camera's alerts: one for each confirmed drone."""

from collections.abc import Iterator

from msgspec.structs import replace

from ..config import Config
from ..geometry.angles import pitch_and_yaw
from ..geometry.bearings import targets
from ..messages import Alert, Detections
from ..records import VisionResult
from ..roles import Context, Role
from . import intruders


class SkyRole(Role):
    def __init__(self, config: Config, alert_ids: Iterator[int]) -> None:
        super().__init__(config, alert_ids)
        self.state = intruders.SkyState()
        self._ids: dict[int, int] = {}  # of the alerts, by the intruder's number

    def _see(self, result: VisionResult, context: Context) -> list[Alert]:
        found = result.detections
        drones = [] if result.frozen else [each for each in found.objects if each.label == "drone" and each.track]
        seen = targets(found, drones, self._config.camera, context.carriage.turn) if drones else []
        self.state = intruders.step(self.state, result.time, seen)
        return self._changes(found, context)

    def tick(self, now: float, silent: bool, resting: bool, context: Context) -> list[Alert]:
        """When nobody is watching the sky, what was last seen there is no longer known."""
        if not (self.state.intruders and (silent or resting)):
            return []
        self.state = intruders.SkyState(count=self.state.count)
        return self._changes(None, context)

    def _changes(self, found: Detections | None, context: Context) -> list[Alert]:
        position = context.position
        heading = context.carriage.heading
        confirmed = (each.number for each in self.state.intruders if each.confirmed)
        self._ids = {number: self._ids.get(number) or next(self._alert_ids) for number in confirmed}
        active = {each.number: each for each in self.state.intruders if each.watch.active}
        changes = []
        for number in [key for key in self.active if isinstance(key, int) and key not in active]:
            last = self.active.pop(number)
            changes.append(replace(last, state="cleared", frame=found and found.frame, position=position, time=0.0))
        for number, each in active.items():
            elevation, bearing = pitch_and_yaw(each.target.direction, heading or 0)
            alert = replace(
                self.active.get(number) or self._alert(self._ids[number], "drone", position, found),
                track=each.target.track,
                bearing=round(bearing, 1) % 360,
                true_bearing=None if heading is None else round(bearing + heading, 1) % 360,
                elevation=round(elevation, 1),
                closing=each.closing,
            )
            if number not in self.active:
                changes.append(alert)
            self.active[number] = alert
        return changes
