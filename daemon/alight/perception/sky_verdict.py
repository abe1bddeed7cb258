"""Weighs each candidate's cues, and names it by all that its track has shown."""

import math
from dataclasses import dataclass

import numpy as np

from .._core import Tracker
from ..arrays import Array
from ..config import Sky
from ..engines.bundle import ModelCapabilities
from .sky_cues import Candidate

LEAST_BOX = 24  # pixels; a tinier box would not reach its own next place
AGILITY = 8.0
SECOND_SHARE = 0.3
SECOND_GAIN = 1.5  # with so little around it, a second look scores lower
SMALL = 32  # pixels, under which something counts for less where it is not against sky
IN_CLUTTER = 0.7  # the share that it then counts for
LEAST_TEXTURE = 15.0  # grey levels
CLOUD = 0.7  # the sightings that a softer thing counts for
MOTION = 18.0  # grey levels
MOVING = 1.2  # the sightings that a thing counts for if it changed by more
NAME_SECONDS = 2.0  # over which the evidence for a track's name fades
PRESENCE_SECONDS = 0.3  # and for its presence
DOUBT = 1.0  # a new track starts as if it had been missed for this many frames
# Shares of the threshold: for a drone that shows its shape against sky, for all but drones, and once reported.
CLOSE = 0.85
LESSER = 0.55
HOLD = 0.5
SPEED = 16.0  # lengths a second, which neither clutter nor a far airplane makes
QUICK = 0.75  # the share for that
DRONE = 0.7  # against other labels, since it is the commonest in training and the one that raises alerts
WINGBEAT = 0.15  # the change of shape from frame to frame that counts for a bird
BIRD = 0.3  # how much it counts


@dataclass
class History:
    time: float
    frame: int
    shape: float
    evidence: Array  # for each label, its scores summed
    chances: float  # the frames in which it could have scored
    presence: float = 0.0  # its best scores, summed
    wobble: float = 0.0
    reported: int | None = None  # the label


class Judge:
    def __init__(self, settings: Sky, capabilities: ModelCapabilities) -> None:
        self._settings = settings
        self._least = capabilities.thresholds.score
        self._drone, self._bird = (np.array(capabilities.labels) == label for label in ("drone", "bird"))
        self._tracker = Tracker(LESSER * capabilities.thresholds.score, capabilities.thresholds.track, AGILITY)
        self._tracks = dict[int, History]()
        self._frame = 0

    def forget(self) -> None:
        self._tracker.forget()

    def _scores(self, each: Candidate) -> Array:
        """Each cue counts as more or less than one sight of the network's."""
        settings = self._settings
        scores = each.scores
        vision_results = 1.0
        if settings.second_look and each.second is not None:
            scores = scores + SECOND_SHARE * (np.minimum(SECOND_GAIN * each.second, 1) - scores)
        if settings.motion and each.motion is not None and each.motion > MOTION and each.size < 2 * SMALL:
            vision_results *= MOVING
        if settings.context and not each.in_sky and each.size < SMALL:
            vision_results *= IN_CLUTTER
        if settings.cloud_filter and each.texture < LEAST_TEXTURE:
            vision_results *= CLOUD
        return np.asarray(1 - (1 - scores) ** vision_results)

    def _label(self, evidence: Array) -> int:
        return int(np.where(self._drone, DRONE * evidence, evidence).argmax())

    def _follow(self, past: History, each: Candidate, scores: Array, time: float, quick: bool) -> int:
        lately, long_ago = (math.exp((past.time - time) / span) for span in (PRESENCE_SECONDS, NAME_SECONDS))
        past.wobble += (1 - lately) * (abs(each.shape - past.shape) - past.wobble)
        flaps = self._settings.gait and past.wobble > WINGBEAT
        past.evidence = past.evidence * long_ago + scores + self._bird * BIRD * flaps
        past.presence = past.presence * lately + float(scores.max())
        past.chances = past.chances * lately + self._frame - past.frame
        past.time = time
        past.frame = self._frame
        past.shape = each.shape
        label = self._label(past.evidence)
        shown = float(np.interp(each.size, (SMALL, 2 * SMALL), (1, CLOSE))) if each.in_sky else 1
        drone_share = QUICK if quick else shown
        share = drone_share if self._drone[label] else LESSER
        least = self._least * share * (HOLD if past.reported == label else 1)
        past.reported = label if past.presence >= least * past.chances else None
        return label

    def __call__(self, found: list[Candidate], time: float, motion: Array | None, still: bool) -> tuple[Array, Array]:
        """A row of x0, y0, x1, y1, score and label for each candidate, and its track if it is to be reported, or 0."""
        self._frame += 1
        scores = np.array([self._scores(each) for each in found]).reshape(-1, len(self._drone))
        boxes = np.zeros((len(found), 6), np.float32)
        boxes[:, :4] = np.reshape([each.box for each in found], (-1, 4))
        boxes[:, 4] = scores.max(1)
        padded = boxes.copy()
        margins = np.maximum(LEAST_BOX - boxes[:, 2:4] + boxes[:, :2], 0) / 2
        padded[:, :4] += np.hstack([-margins, margins])
        ids = self._tracker.update(padded, time, motion)
        self._tracks = {
            track: past for track, past in self._tracks.items() if 0 <= time - past.time < Tracker.LOST_SECONDS
        }
        for index, (track, each, own) in enumerate(zip(ids.tolist(), found, scores, strict=True)):
            if not track:
                boxes[index, 5] = self._label(own)
                continue
            past = self._tracks.setdefault(
                track, History(time, self._frame - 1, each.shape, own * 0, DOUBT * (not still))
            )
            quick = self._settings.motion and motion is not None and self._tracker.speed(track) > SPEED * each.size
            boxes[index, 5] = self._follow(past, each, own, time, quick)
            ids[index] *= past.reported is not None
        return boxes, ids
