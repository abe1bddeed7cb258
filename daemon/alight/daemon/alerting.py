"""Turns sights into `alert` messages, and those of the forward camera into `advice` too."""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from .. import alerts
from ..config import Config
from ..geometry.angles import pitch_and_yaw
from ..geometry.bearings import targets
from ..geometry.poses import LEVEL, Carriage
from ..messages import Advice, Alert, Detections, Position
from ..obstacles.advising import Advising
from ..records import FROZEN, Aircraft, VisionResult
from ..sky import intruders


class Alerting:
    """For one camera."""

    def __init__(self, config: Config, ids: Iterator[int] | None = None) -> None:
        self._config, self._ids = config, ids or itertools.count(1)
        self.forget()

    def forget(self) -> None:
        """Start on an unrelated recording."""
        self.active: dict[str | int, Alert] = {}  # by kind, or by the intruder's number
        self.sky, self._numbers = intruders.State(), dict[int, int]()
        self._crowd = self._below = self._ahead = alerts.Watch()
        self._advising = Advising(self._config)

    def see(
        self,
        vision_result: VisionResult,
        position: Position | None = None,
        carriage: Carriage = LEVEL,
        aircraft: Aircraft | None = None,
    ) -> Sequence[Alert | Advice]:
        found, time = vision_result.detections, vision_result.assessment.time
        if found.carried:
            return []
        if found.camera == "ahead":
            advice = self._advising.see(vision_result, aircraft, carriage)
            self._ahead = (
                alerts.step(self._ahead, time, self._advising.state.threat) if not advice.blind else self._ahead
            )
            return [advice, *self.set("obstacle", self._ahead.active, position, found)]
        if found.camera == "sky":
            drones = [each for each in found.objects if each.label == "drone" and each.track]
            drones *= found.blind != FROZEN
            seen = targets(found, drones, self._config.camera, carriage.turn) if drones else []
            return self._intruders(intruders.step(self.sky, time, seen), found, position, carriage.heading)
        # A live camera that shows nothing has not shown that the crowd is gone.
        if found.blind and not found.crowd.present and self._config.camera.live:
            return []
        if found.crowd.score is None:
            self._crowd = alerts.crowd_step(self._crowd, time, found.crowd.count or 0, self._config.crowd.people)
        else:
            self._crowd = alerts.crowd_score_step(self._crowd, time, found.crowd.score, bool(found.crowd.present))
        self._below = alerts.step(self._below, time, vision_result.assessment.crowd_on_path)
        watches = ("crowd", self._crowd), ("crowd_below", self._below)
        return [alert for kind, watch in watches for alert in self.set(kind, watch.active, position, found)]

    def _alert(self, number: int, kind: str, position: Position | None, found: Detections | None) -> Alert:
        source, frame = (found.source, found.frame) if found else (None, None)
        return Alert(number, kind, "raised", self._config.camera.role, source, frame, position)

    def set(self, kind: str, active: bool, position: Position | None, found: Detections | None = None) -> list[Alert]:
        if active == (kind in self.active):
            return []
        if not active:
            return [replace(self._alert(self.active.pop(kind).id, kind, position, found), state="cleared")]
        self.active[kind] = self._alert(next(self._ids), kind, position, found)
        return [self.active[kind]]

    def drop_intruders(self, position: Position | None) -> list[Alert]:
        """Nobody is watching the sky, so what was last seen there is no longer known."""
        return self._intruders(intruders.State(count=self.sky.count), None, position, None)

    def _intruders(
        self, sky: intruders.State, found: Detections | None, position: Position | None, heading: float | None
    ) -> list[Alert]:
        self.sky, changes = sky, []
        self._numbers = {i.number: self._numbers.get(i.number) or next(self._ids) for i in sky.intruders if i.confirmed}
        active = {each.number: each for each in sky.intruders if each.watch.active}
        for number in [key for key in self.active if isinstance(key, int) and key not in active]:
            last = self.active.pop(number)
            changes.append(replace(last, state="cleared", frame=found and found.frame, position=position, time=0.0))
        for number, each in active.items():
            elevation, bearing = pitch_and_yaw(each.target.direction, heading or 0)
            alert = replace(
                self.active.get(number) or self._alert(self._numbers[number], "drone", position, found),
                track=each.target.track,
                bearing=round(bearing, 1) % 360,
                true_bearing=None if heading is None else round(bearing + heading, 1) % 360,
                elevation=round(elevation, 1),
                closing=each.closing,
            )
            changes += [alert] * (number not in self.active)
            self.active[number] = alert
        return changes
