"""Notices a picture that stands still while the aircraft moves, however much noise or overlay is added to it."""

import numpy as np

from ..arrays import Array
from ..geometry.view import PROBES, View
from ..perception.motion import LEAST_POINTS, Matches, match_points, transform
from ..perception.scene import Perceived
from ..records import VisionRequest

# Both are fractions of the picture's width.
STILL = 0.002
SHOULD_HAVE_MOVED = 0.03
HIGHEST = 120.0  # metres; until the height is confirmed, the ground may be this far off and slide that slowly


class FreezeCheck:
    """Each picture is compared with the last that moved. Noise cannot add up that way, and a slow creep does."""

    def __init__(self) -> None:
        self._anchor: View | None = None  # the view at which the picture last moved
        self._picture: Array = np.zeros((0, 0))  # and its grey thumbnail
        self._epoch = 0
        self._frozen = False

    def __call__(self, seen: Perceived, view: View, request: VisionRequest) -> bool:
        epoch = request.aircraft.epoch if request.aircraft else 0
        if self._anchor is None or _moved(seen.matches) or (epoch != self._epoch and not self._frozen):
            self._start_again(seen, view, epoch)
        elif self._frozen or _expected_shift(self._anchor, view, request) > SHOULD_HAVE_MOVED:
            self._frozen = True
            if _moved(match_points(self._picture, seen.grey)):
                self._start_again(seen, view, epoch)
        return self._frozen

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
    expected = transform(view.from_ground(level), anchor.to_ground(PROBES * view.size, level)) / view.size
    return float(np.nan_to_num(np.abs(expected - PROBES)).max())


def _moved(matches: Matches | None) -> bool:
    """By the median point, which neither an overlay nor a few points lost in noise can shift."""
    if matches is None:
        return False
    if len(matches.before) < LEAST_POINTS:
        return True
    return bool(np.median(np.hypot(*(matches.after - matches.before).T)) > STILL * matches.shape[1])
