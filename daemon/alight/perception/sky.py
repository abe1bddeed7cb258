"""The sky camera's perception: one frame in, tracked and named aircraft and birds out."""

import numpy as np

from ..cameras.frame import Frame
from ..config import Config
from . import sky_cues
from .detect import Detector
from .scene import Perceived, SceneReader, describe
from .sky_verdict import Judge

FAINTEST = 0.2  # a score from which other cues may still make something of a box


class SkyPerception:
    def __init__(self, config: Config, detector: Detector, live: bool) -> None:
        self._detector = detector
        self._min_score = config.min_score
        self._read = SceneReader(detector.networks[-1].size, live, flat=0)  # an overcast sky may be quite even
        self._judge = Judge(config.sky, detector.capabilities)

    def __call__(self, frame: Frame) -> Perceived:
        detector = self._detector
        least = FAINTEST if self._min_score is None else min(FAINTEST, self._min_score)
        scene = self._read(frame, detector(frame.picture, least))
        candidates = sky_cues.gather(scene.network.boxes, len(detector.capabilities.labels))
        sky_cues.measure(candidates, scene)
        if detector.closer:
            zoom = min(np.divide(detector.networks[0].size, frame.size))
            sky_cues.look_again(candidates, frame.picture, detector.closer, zoom, FAINTEST / 3)
        if scene.before is None:
            self._judge.forget()
        boxes, ids = self._judge(candidates, frame.time, scene.pixel_motion, frame.still)
        shown = np.flatnonzero(ids > 0 if self._min_score is None else boxes[:, 4] >= self._min_score)
        shown = shown[np.argsort(-boxes[shown, 4], kind="stable")]
        objects = describe(detector.capabilities.labels, boxes[shown], ids[shown])
        return Perceived(**vars(scene), objects=objects, object_boxes=boxes[shown], counted=boxes[:0], suspects=boxes)
