"""Notices a picture that stands still while the aircraft moves, however much noise or overlay is added to it."""

from dataclasses import replace

import cv2
import numpy as np

from ..arrays import Array
from ..geometry.view import PROBES, View
from ..perception.motion import LEAST_POINTS, Matches, match_points, points_within, transform
from ..perception.scene import Perceived
from ..records import VisionRequest

# These three are fractions of the picture.
STILL = 0.0075  # noise and an analogue link's jitter shift it by less
MAY_HAVE_MOVED = 0.015
SHOULD_HAVE_MOVED = 0.03
POSITION_NOISE = 0.4  # metres by which the autopilot's position may change though the aircraft stays put
HIGHEST = 120.0  # metres; until the height is confirmed, the ground may be this far off and slide that slowly


class FreezeCheck:
    """Each picture is compared with the last that moved. Noise cannot add up that way, and a slow creep does."""

    def __init__(self) -> None:
        self._anchor: View | None = None  # the view at which the picture last moved
        self._picture: Array = np.zeros((0, 0))  # and its grey thumbnail
        self._epoch = 0
        self._frozen = False

    def __call__(self, seen: Perceived, stale: Array, view: View, request: VisionRequest) -> bool:
        """`stale` has the pixels that are known to be stuck, and which so say nothing of the others."""
        epoch = request.aircraft.epoch if request.aircraft else 0
        in_doubt = self._frozen or (epoch == self._epoch and not _moved(seen.matches))
        if self._anchor is None or self._anchor.size != view.size or not in_doubt:
            self._start_again(seen, view, epoch)
            return False
        expected = _expected_shift(self._anchor, view, request)
        if (self._frozen or expected > MAY_HAVE_MOVED) and self._left_anchor(seen.grey, stale):
            self._start_again(seen, view, epoch)
            return False
        self._frozen |= expected > SHOULD_HAVE_MOVED
        return self._frozen

    def _left_anchor(self, grey: Array, stale: Array) -> bool:
        """A change of brightness alone would pass for motion, so it is taken out."""
        levelled = cv2.convertScaleAbs(grey, alpha=self._picture.mean() / max(grey.mean(), 1))
        matches = match_points(self._picture, levelled, points_within(~stale))
        return len(matches.before) < LEAST_POINTS or _moved(matches)

    def _start_again(self, seen: Perceived, view: View, epoch: int) -> None:
        self._anchor = view
        self._picture = seen.grey
        self._epoch = epoch
        self._frozen = False


def _expected_shift(anchor: View, view: View, request: VisionRequest) -> float:
    """Of the probe that moves farthest. One that has no place on the ground counts as unmoved."""
    level = request.ground_level
    if level is None or not request.level_confirmed:
        level = anchor.position[2] + HIGHEST
    way = view.position - anchor.position
    view = replace(view, position=view.position - way * POSITION_NOISE / max(np.linalg.norm(way), POSITION_NOISE))
    expected = transform(view.from_ground(level), anchor.to_ground(PROBES * view.size, level)) / view.size
    return float(np.nan_to_num(np.abs(expected - PROBES)).max())


def _moved(matches: Matches | None) -> bool:
    """By the median point, which neither an overlay nor a few points lost in noise can shift."""
    if matches is None or len(matches.before) < LEAST_POINTS:
        return False  # as after a blank frame, which proves nothing
    return bool(np.median(np.hypot(*(matches.after - matches.before).T)) > STILL * matches.shape[1])
