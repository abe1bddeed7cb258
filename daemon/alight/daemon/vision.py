"""The vision side: one frame in, one sight out. The same for live flight, `analyze` and `sim`."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from ..cameras.frame import Frame
from ..config import Config
from ..geometry import locate
from ..geometry.poses import view_at
from ..geometry.view import View
from ..landing.mapper import GroundMapper
from ..messages import Crowd, Detections
from ..perception import crowd
from ..perception.carry import Carrier, Schedule
from ..perception.detect import Detector
from ..perception.ground import GroundPerception
from ..perception.scene import Perceived
from ..perception.sky import SkyPerception
from ..records import GroundAssessment, VisionRequest, VisionResult

NO_AIRCRAFT = VisionRequest()


class Vision:
    seen: Perceived  # the last key frame's, for those who draw it
    view: View | None = None
    _found: Detections

    def __init__(self, config: Config, detector: Detector, live: bool = False) -> None:
        self._config, self._counts = config, "person" in detector.capabilities.labels
        self._perceive = (SkyPerception if config.camera.role == "sky" else GroundPerception)(config, detector, live)
        self.capabilities, self.mapper = detector.capabilities, GroundMapper(config, detector.capabilities)
        self._schedule = Schedule(config.key_frames)
        self._carrier: Carrier | None = None
        self._began, self._period = 0.0, 0.0

    def carry(self, frame: Frame, vision_request: Callable[[], VisionRequest] = VisionRequest) -> VisionResult | None:
        """None if the network must see this frame. In a landing it sees them all."""
        if not self._schedule.carries(frame, time.monotonic()) or vision_request().landing:
            return None
        self._carrier = self._carrier or Carrier(self.seen.frame, self._found.objects)
        found = replace(self._found, frame=frame.number, objects=self._carrier(frame), carried=True, time=0.0)
        return VisionResult(found, GroundAssessment(frame.time, "carried"))

    def perceive(self, frame: Frame) -> Perceived:
        self._began, self.seen = time.monotonic(), self._perceive(frame)
        return self.seen

    def place(self, seen: Perceived, vision_request: VisionRequest = NO_AIRCRAFT) -> VisionResult:
        """Apart from `perceive`, so that the briefing is read after the network, when it covers the capture time."""
        frame, role = seen.frame, self._config.camera.role
        if role == "ground":
            assessment, gathering = self._on_the_ground(seen, vision_request)
        else:
            assessment, gathering = GroundAssessment(frame.time, seen.blind), Crowd(None, None, None, [])
        if seen.before:  # quick to notice a slower board, and a single gap is not one
            self._period += 0.3 * (min(frame.time - seen.before.time, 2 * self._period + 0.1) - self._period)
        self._found = Detections(role, frame.source, frame.number, frame.size, seen.objects, gathering, seen.blind)
        self._carrier, now = None, time.monotonic()
        self._schedule.keyed(frame, now - self._began, now)
        return VisionResult(self._found, replace(assessment, period=self._period))

    def _on_the_ground(self, seen: Perceived, vision_request: VisionRequest) -> tuple[GroundAssessment, Crowd]:
        frame, people = seen.frame, self._config.crowd.people
        view = self.view = view_at(vision_request, frame.time, self._config.camera, frame.size)
        assessment, gathering = self.mapper.look(seen, view, vision_request), None
        if view and vision_request.aircraft and assessment.level is not None:
            origin = vision_request.aircraft.origin
            gathering = locate.crowd_in_metres(seen.counted, view, assessment.level, origin, people)
            if origin:
                locate.locate_objects(seen.objects, seen.object_boxes, view, assessment.level, origin)
        if not self._counts:
            return assessment, seen.network.crowd or Crowd(None, None, None, [])
        radius = crowd.LINK_SHARE * frame.size[0]
        return assessment, gathering or crowd.measure(seen.counted, crowd.centres(seen.counted), radius, people)[0]
