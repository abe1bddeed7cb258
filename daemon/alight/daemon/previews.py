"""Pictures for those who watch and for the flight log. Nothing is encoded unless one of them wants it."""

import time
from collections import deque

import cv2

from ..arrays import Array
from ..config import Config
from ..messages import Preview
from ..perception.motion import shrunk
from ..perception.risk import risk_picture
from ..records import NEVER, VisionRequest, VisionResult
from .child import Pictures
from .vision import Vision

LONGEST_SIDE = 1280
QUALITY = 80
RISK_SHRINK = 4
RISK_BITS = 0xF8  # the rest are noise, which would not compress
SHARE = 0.05  # of the time that live previews may take
SHORTEST_GAP = 0.07  # seconds between them
KEEP_SECONDS = 0.5  # between the log's pictures
BEFORE = 4  # pictures that the log gets from before an event


def _jpeg(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()


class Previews:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._live_due = NEVER
        self._keep_due = NEVER
        self._earlier: deque[tuple[VisionResult, Array]] = deque(maxlen=BEFORE)

    def _whole(self, vision: Vision, result: VisionResult, picture: Array) -> Preview:
        """But for the chart, which the flight side adds."""
        preview = Preview(result.detections, result.time, _jpeg(picture))
        if result.detections.camera == "ground":
            height, width = (max(side // RISK_SHRINK, 1) for side in picture.shape[:2])
            risk = risk_picture(vision.seen, vision.capabilities, (width, height))
            preview.risk = cv2.imencode(".png", risk & RISK_BITS)[1].tobytes()
        return preview

    def make(self, vision: Vision, vision_result: VisionResult, vision_request: VisionRequest) -> Pictures | None:
        """Call after each frame that the network saw."""
        now = time.monotonic()
        began = time.thread_time()
        frame = vision.seen.frame
        live = vision_request.watched and now >= self._live_due
        keep = self._config.log.enabled and now >= self._keep_due
        if not (live or keep):
            return None
        picture = shrunk(frame.picture, -(-max(frame.size) // LONGEST_SIDE))
        self._keep_due = now + KEEP_SECONDS if keep else self._keep_due
        if keep and not vision_request.recording:
            self._earlier.append((vision_result, picture))
            keep = False
        if not (live or keep):
            return None
        preview = self._whole(vision, vision_result, picture)
        kept = []
        if live:
            self._live_due = now + max((time.thread_time() - began) / SHARE, SHORTEST_GAP)
        if keep:
            kept = [Preview(old.detections, old.time, _jpeg(image)) for old, image in self._earlier] + [preview]
            self._earlier.clear()
        return Pictures([preview] if live else [], kept)
