"""Notices a picture that stands still while the aircraft moves, however much noise or overlay is added to it."""

import numpy as np

from ..arrays import Array
from ..geometry.view import PROBES, View
from ..perception.motion import transform
from ..perception.scene import Perceived
from ..records import VisionRequest

# Both are fractions of the picture's width.
STILL = 0.001  # from one frame to the next
SHOULD_HAVE_MOVED = 0.03
HIGHEST = 120.0  # metres; until the height is confirmed, the ground may be this far off and slide that slowly


class FreezeCheck:
    def __init__(self) -> None:
        self._anchor: View | None = None  # the view at which the picture last moved
        self._drift: Array = np.eye(3)  # the picture's motion since
        self._epoch = 0
        self._frozen = False

    def __call__(self, seen: Perceived, view: View, request: VisionRequest) -> bool:
        epoch = request.aircraft.epoch if request.aircraft else 0
        if seen.motion is None or self._anchor is None or epoch != self._epoch or not _still(seen.motion):
            self._start_again(view, epoch)
            return False
        self._drift = seen.motion @ self._drift
        if not self._frozen and _farthest(transform(self._drift, PROBES)) > SHOULD_HAVE_MOVED / 4:
            self._start_again(view, epoch)  # it creeps, so it is live
            return False
        known = request.ground_level is not None and request.level_confirmed
        level = request.ground_level if known else self._anchor.position[2] + HIGHEST
        assert level is not None
        expected = transform(view.from_ground(level), self._anchor.to_ground(PROBES * view.size, level)) / view.size
        self._frozen |= _farthest(expected) > SHOULD_HAVE_MOVED
        return self._frozen

    def _start_again(self, view: View, epoch: int) -> None:
        self._anchor = view
        self._drift = np.eye(3)
        self._epoch = epoch
        self._frozen = False


def _farthest(moved_probes: Array) -> float:
    """A probe that has no place on the ground counts as unmoved."""
    return float(np.nan_to_num(np.abs(moved_probes - PROBES)).max())


def _still(motion: Array) -> bool:
    return _farthest(transform(motion, PROBES)) < STILL
