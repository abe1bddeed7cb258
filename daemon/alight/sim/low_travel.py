"""Measures travel that is low enough to hit a tree, over ground that the camera had not shown."""

from collections import deque

from .pinhole import Pinhole
from .rig import Rig, Sight

LEAST_HEIGHT = 12.0  # metres, unless the search height is lower
TOLERANCE = 2.0  # metres
MEMORY_SECONDS = 20.0
TRAVELLING = 1.0  # m/s


class LowTravel:
    """A camera that looks down always shows the ground right below, too late to avoid what stands on it.

    So pictures taken during low travel do not count: the ground must have been shown from higher up, or from a stop.
    """

    def __init__(self, rig: Rig) -> None:
        self.unseen_metres = 0.0
        self._rig = rig
        self._floor = min(LEAST_HEIGHT, rig.config.landing.search_height) - TOLERANCE
        self._pictures: deque[tuple[float, Pinhole, tuple[float, float, float, float]]] = deque()

    def remember_picture(self) -> None:
        rig = self._rig
        if rig.view and rig.board.sight is not Sight.NOTHING:
            self._pictures.append((rig.time, rig.view, rig.board.intact))

    def watch(self, moved: float) -> None:
        body = self._rig.body
        while self._pictures and self._rig.time - self._pictures[0][0] > MEMORY_SECONDS:
            self._pictures.popleft()
        if body.height >= self._floor or abs(body.velocity) < TRAVELLING:
            self.remember_picture()
        elif not self._was_shown((body.place.real, body.place.imag, body.level)):
            self.unseen_metres += moved

    def _was_shown(self, point: tuple[float, float, float]) -> bool:
        for _, view, (left, top, right, bottom) in reversed(self._pictures):
            pixel = view.pixel(point)
            if pixel and left <= pixel[0] <= right and top <= pixel[1] <= bottom:
                return True
        return False
