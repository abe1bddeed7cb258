"""Weighs each candidate's cues, and names it by all that its track has shown."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..config import Sky
from ..engines.bundle import Sees
from .sky_cues import Candidate
from .track import LOST_SECONDS, Tracker

LEAST_BOX = 24  # pixels; a tinier box would not reach its own next place
SECOND_SHARE = 0.5
CLUTTER, IN_CLUTTER = 2.5, 0.85
LEAST_TEXTURE, CLOUD = 4.0, 0.5
MOTION, MOVING = 8.0, 1.3
MEMORY = 2.0  # seconds over which a track's evidence fades
DOUBT = 0.3
FLAPPING, FLAP = 0.3, 0.2


@dataclass
class History:
    time: float
    evidence: Array  # for each label, its scores summed
    patch: Array


class Judge:
    def __init__(self, settings: Sky, sees: Sees) -> None:
        self._settings, self._labels = settings, sees.labels
        self._tracker, self._tracks = Tracker(sees.thresholds.score, sees.thresholds.track), dict[int, History]()

    def forget(self) -> None:
        self._tracker.forget()

    def _scores(self, each: Candidate) -> Array:
        settings, scores, gain = self._settings, each.scores, 1.0
        if settings.second_look and each.second is not None:
            scores = scores + SECOND_SHARE * (each.second - scores)
        if settings.motion and each.motion is not None and each.motion > MOTION:
            gain = MOVING
        elif settings.context and each.clutter > CLUTTER:
            gain = IN_CLUTTER
        if settings.cloud_filter and each.texture < LEAST_TEXTURE:
            gain *= CLOUD
        return np.asarray(1 - (1 - scores) ** gain)

    def _name(self, track: int, each: Candidate, scores: Array, time: float) -> int:
        old = self._tracks.get(track)
        evidence = scores + (old.evidence * math.exp((old.time - time) / MEMORY) if old else 0)
        self._tracks[track] = History(time, evidence, each.patch)
        return int(evidence.argmax())

    def __call__(self, candidates: list[Candidate], time: float, motion: Array | None) -> tuple[Array, Array]:
        """A row of x0, y0, x1, y1, score and label for each candidate, and its track or 0."""
        scores = np.array([self._scores(each) for each in candidates]).reshape(-1, len(self._labels))
        boxes = np.zeros((len(candidates), 6), np.float32)
        boxes[:, :4], boxes[:, 4] = np.reshape([each.box for each in candidates], (-1, 4)), scores.max(1)
        padded, margins = boxes.copy(), np.maximum(LEAST_BOX - boxes[:, 2:4] + boxes[:, :2], 0) / 2
        padded[:, :4] += np.hstack([-margins, margins])
        ids = self._tracker.update(padded, time, motion)
        self._tracks = {track: old for track, old in self._tracks.items() if 0 <= time - old.time < LOST_SECONDS}
        for row, track, each, own in zip(boxes, ids.tolist(), candidates, scores, strict=True):
            row[5] = self._name(track, each, own, time) if track else own.argmax()
        return boxes, ids
