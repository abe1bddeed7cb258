"""Notices when a camera has stopped giving frames, or usable ones."""

from ..records import VisionResult, stale_after

START_SECONDS = 10.0  # before the first frame
SILENT_SECONDS = 1.5
SILENT_PERIODS = 2.5  # on a board so slow that this is longer


class CameraWatch:
    def __init__(self, now: float) -> None:
        self._usable_due = now + START_SECONDS
        self._frame_due = now + SILENT_SECONDS

    def see(self, result: VisionResult, now: float) -> None:
        if result.detections.carried:
            return
        self._frame_due = now + max(SILENT_SECONDS, SILENT_PERIODS * result.period)
        if not result.detections.blind and now - result.time < stale_after(result.period):
            self._usable_due = self._frame_due

    def rest(self, now: float) -> None:
        """It was stopped on purpose, and will need as long as at first to start again."""
        self._usable_due = now + START_SECONDS

    def silent(self, now: float) -> bool:
        return now > self._frame_due

    def lost(self, now: float) -> bool:
        return now > self._usable_due
