"""The vision side: one frame in, one result out. The same for live flight, `analyze` and `sim`."""

import statistics
import time
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from ..cameras.frame import Frame
from ..config import Config
from ..geometry import locate
from ..geometry.poses import view_at
from ..geometry.view import View
from ..landing.observer import Observer
from ..messages import Crowd, Detections
from ..perception import crowd
from ..perception.carry import Carrier, Schedule
from ..perception.detect import Detector
from ..perception.ground import GroundPerception
from ..perception.scene import Perceived
from ..perception.sky import SkyPerception
from ..records import Blindness, VisionRequest, VisionResult

NO_AIRCRAFT = VisionRequest()
PERIOD_FRAMES = 5  # the median of so many gaps is quick to follow a slower board, and a single gap does not move it


class Vision:
    seen: Perceived  # the last key frame's, for those who draw it
    _found: Detections

    def __init__(self, config: Config, detector: Detector, live: bool = False) -> None:
        self._config = config
        self.capabilities = detector.capabilities
        self._perceive = (SkyPerception if config.camera.role == "sky" else GroundPerception)(config, detector, live)
        self._observer = Observer(config, detector.capabilities)
        self._schedule = Schedule(config.key_frames)
        self._carrier: Carrier | None = None
        self._began = 0.0
        self._gaps: deque[float] = deque(maxlen=PERIOD_FRAMES)

    def carry(self, frame: Frame, request: Callable[[], VisionRequest] = VisionRequest) -> VisionResult | None:
        """None if the network must see this frame. In a landing it sees them all."""
        if not self._schedule.carries(frame, time.monotonic()) or request().landing:
            return None
        self._carrier = self._carrier or Carrier(self.seen.frame, self._found.objects)
        found = replace(self._found, frame=frame.number, objects=self._carrier(frame), carried=True, time=0.0)
        return VisionResult(found, frame.time)

    def perceive(self, frame: Frame) -> Perceived:
        self._began = time.monotonic()
        self.seen = self._perceive(frame)
        return self.seen

    def place(self, seen: Perceived, request: VisionRequest = NO_AIRCRAFT) -> VisionResult:
        """Apart from `perceive`, so that the request is read after the network, when it covers the capture time."""
        frame = seen.frame
        camera = self._config.camera
        if seen.before:
            self._gaps.append(frame.time - seen.before.time)
        period = statistics.median_low(self._gaps) if self._gaps else 0.0
        blind = seen.blind
        gathering = Crowd(None, None, None, [])
        observation = None
        if camera.role == "ground":
            view = view_at(request, frame.time, camera, frame.size)
            gathering = self._on_the_ground(seen, view, request)
            if request.aircraft:
                observation = self._observer.observe(seen, view, request, period)
                blind = observation.blind if observation.blind is Blindness.FROZEN else blind
        words = blind.value if blind else None
        self._found = Detections(camera.role, frame.source, frame.number, frame.size, seen.objects, gathering, words)
        self._carrier = None
        now = time.monotonic()
        self._schedule.keyed(frame, now - self._began, now)
        return VisionResult(self._found, frame.time, period, observation)

    def _on_the_ground(self, seen: Perceived, view: View | None, request: VisionRequest) -> Crowd:
        """Give each object its place, where that can be known, and measure the crowd."""
        people = self._config.crowd.people
        level = request.ground_level
        gathering = None
        if view and request.aircraft and level is not None and not seen.blind:
            origin = request.aircraft.origin
            gathering = locate.crowd_in_metres(seen.counted, view, level, origin, people)
            if origin:
                locate.locate_objects(seen.objects, seen.object_boxes, view, level, origin)
        if "person" not in self.capabilities.labels:
            return seen.network.crowd or Crowd(None, None, None, [])
        radius = crowd.LINK_SHARE * seen.frame.size[0]
        return gathering or crowd.measure(seen.counted, crowd.centres(seen.counted), radius, people)[0]
