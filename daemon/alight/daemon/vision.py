"""The vision side: one frame in, one sight out. The same for live flight, `analyze` and `sim`."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from ..cameras.frame import Frame
from ..config import Config
from ..messages import Crowd, Detections
from ..perception import crowd
from ..perception.carry import Carrier, Schedule
from ..perception.detect import Detector
from ..perception.ground import GroundPerception
from ..perception.scene import Perceived
from ..perception.sky import SkyPerception
from ..records import Briefing, Outlook, Sight
from ..world import locate
from ..world.poses import view_at
from ..world.surveyor import Surveyor
from ..world.view import View

NO_AIRCRAFT = Briefing()


class Vision:
    seen: Perceived  # the last key frame's, for those who draw it
    view: View | None = None
    _found: Detections

    def __init__(self, config: Config, detector: Detector, live: bool = False) -> None:
        self._config, self._counts = config, "person" in detector.sees.labels
        self._perceive = (SkyPerception if config.camera.role == "sky" else GroundPerception)(config, detector, live)
        self.sees, self.surveyor = detector.sees, Surveyor(config, detector.sees)
        self._schedule = Schedule(config.key_frames)
        self._carrier: Carrier | None = None
        self._began, self._period = 0.0, 0.0

    def carry(self, frame: Frame, briefing: Callable[[], Briefing] = Briefing) -> Sight | None:
        """None if the network must see this frame. In a landing it sees them all."""
        if not self._schedule.carries(frame, time.monotonic()) or briefing().landing:
            return None
        self._carrier = self._carrier or Carrier(self.seen.frame, self._found.objects)
        found = replace(self._found, frame=frame.number, objects=self._carrier(frame), carried=True, time=0.0)
        return Sight(found, Outlook(frame.time, "carried"))

    def perceive(self, frame: Frame) -> Perceived:
        self._began, self.seen = time.monotonic(), self._perceive(frame)
        return self.seen

    def place(self, seen: Perceived, briefing: Briefing = NO_AIRCRAFT) -> Sight:
        """Apart from `perceive`, so that the briefing is read after the network, when it covers the capture time."""
        frame, role = seen.frame, self._config.camera.role
        if role == "ground":
            outlook, gathering = self._on_the_ground(seen, briefing)
        else:
            outlook, gathering = Outlook(frame.time, seen.blind), Crowd(None, None, None, [])
        if seen.before:  # quick to notice a slower board, and a single gap is not one
            self._period += 0.3 * (min(frame.time - seen.before.time, 2 * self._period + 0.1) - self._period)
        self._found = Detections(role, frame.source, frame.number, frame.size, seen.objects, gathering, seen.blind)
        self._carrier, now = None, time.monotonic()
        self._schedule.keyed(frame, now - self._began, now)
        return Sight(self._found, replace(outlook, period=self._period))

    def _on_the_ground(self, seen: Perceived, briefing: Briefing) -> tuple[Outlook, Crowd]:
        frame, people = seen.frame, self._config.crowd.people
        view = self.view = view_at(briefing, frame.time, self._config.camera, frame.size)
        outlook, gathering = self.surveyor.look(seen, view, briefing), None
        if view and briefing.aircraft and outlook.level is not None:
            origin = briefing.aircraft.origin
            gathering = locate.crowd_in_metres(seen.counted, view, outlook.level, origin, people)
            if origin:
                locate.locate_objects(seen.objects, seen.object_boxes, view, outlook.level, origin)
        if not self._counts:
            return outlook, seen.network.crowd or Crowd(None, None, None, [])
        radius = crowd.LINK_SHARE * frame.size[0]
        return outlook, gathering or crowd.measure(seen.counted, crowd.centres(seen.counted), radius, people)[0]
