"""The vision side: one frame in, one sight out. The same for live flight, `analyze` and `sim`."""

from ..cameras.frame import Frame
from ..config import Config
from ..messages import Crowd, Detections
from ..perception import crowd
from ..perception.detect import Detector
from ..perception.ground import GroundPerception, Perceived
from ..records import Briefing, Sight
from ..world import locate
from ..world.poses import view_at
from ..world.surveyor import Surveyor
from ..world.view import View

NO_AIRCRAFT = Briefing()


class Vision:
    seen: Perceived  # the last frame's, for those who draw it
    view: View | None

    def __init__(self, config: Config, detector: Detector, live: bool = False) -> None:
        self._config, self._counts = config, "person" in detector.sees.labels
        self._perceive = GroundPerception(detector, config.min_score, live)
        self.surveyor = Surveyor(config, detector.sees)

    def perceive(self, frame: Frame) -> Perceived:
        self.seen = self._perceive(frame)
        return self.seen

    def place(self, seen: Perceived, briefing: Briefing = NO_AIRCRAFT) -> Sight:
        """Apart from `perceive`, so that the briefing is read after the network, when it covers the capture time."""
        frame, people = seen.frame, self._config.crowd.people
        view = self.view = view_at(briefing, frame.time, self._config.camera, frame.size)
        outlook, gathering = self.surveyor.look(seen, view, briefing), None
        if view and briefing.aircraft and outlook.level is not None:
            origin = briefing.aircraft.origin
            gathering = locate.crowd_in_metres(seen.counted, view, outlook.level, origin, people)
            if origin:
                locate.locate_objects(seen.objects, seen.object_boxes, view, outlook.level, origin)
        if not self._counts:
            gathering = seen.network.crowd or Crowd(None, None, None, [])
        elif gathering is None:
            gathering, _ = crowd.measure(
                seen.counted, crowd.centres(seen.counted), crowd.LINK_SHARE * frame.size[0], people
            )
        camera = self._config.camera.role
        return Sight(
            Detections(camera, frame.source, frame.number, frame.size, seen.objects, gathering, seen.blind), outlook
        )
