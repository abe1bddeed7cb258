"""The ground camera's perception: one frame in, tracked objects and terrain out."""

from .._core import Tracker
from ..cameras.frame import Frame
from ..config import Config
from . import crowd
from .detect import Detector
from .scene import Perceived, SceneReader, describe


class GroundPerception:
    def __init__(self, config: Config, detector: Detector, live: bool) -> None:
        self._detector = detector
        self._min_score = config.min_score
        self._limits = detector.capabilities.thresholds
        self._person = detector.capabilities.labels.index("person") if "person" in detector.capabilities.labels else -1
        self._read = SceneReader(detector.networks[-1].size, live)
        self._tracker = Tracker(self._limits.score, self._limits.track)

    def __call__(self, frame: Frame) -> Perceived:
        limits = self._limits
        least = min(
            limits.track, limits.suspect, limits.crowd - crowd.DOUBT, 1 if self._min_score is None else self._min_score
        )
        scene = self._read(frame, self._detector(frame.picture, least))
        if scene.before is None:
            self._tracker.forget()
        boxes = scene.network.boxes
        scores = boxes[:, 4]
        ids = self._tracker.update(boxes, frame.time, scene.pixel_motion)
        shown = (scores >= limits.score) | (ids > 0) if self._min_score is None else scores >= self._min_score
        return Perceived(
            **vars(scene),
            objects=describe(self._detector.capabilities.labels, boxes[shown], ids[shown]),
            object_boxes=boxes[shown],
            counted=crowd.counted(boxes[boxes[:, 5] == self._person], limits.crowd),
            suspects=boxes[(scores >= limits.suspect) | (ids > 0)],
        )
