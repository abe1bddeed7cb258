"""What `camera.source` can name, as streams of frames in real time."""

import itertools
import logging
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2

from ..config import Camera
from ..errors import UserError
from .files import Recording, expand
from .frame import Frame

log = logging.getLogger(__name__)
STILL_SECONDS = 0.2
TIMEOUT_MS = 3000
RETRY_SECONDS = 0.5


def play(path: Path) -> Iterator[Frame]:
    """Recordings at their own frame rate. In a folder, a bad file is reported and passed over."""
    files, played = expand(path), False
    for file in files:
        try:
            recording, start = Recording(file), None
            for frame in recording:
                start = start or time.monotonic()
                time.sleep(max(start + frame.time - time.monotonic(), 0))
                played = True
                yield replace(frame, time=time.monotonic())
            time.sleep(STILL_SECONDS if recording.still else 0)
        except UserError as error:
            if len(files) == 1:
                raise
            log.warning("%s", error)
    if not played:
        raise UserError(f"{path}: nothing in this folder can be read")


def _open(camera: Camera) -> cv2.VideoCapture:
    if camera.kind == "stream":
        os.environ.setdefault(
            "OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp|flags;low_delay|analyzeduration;200000"
        )
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
        # Each further decoding thread holds back one frame.
        return cv2.VideoCapture(camera.source, cv2.CAP_FFMPEG, [*limits, cv2.CAP_PROP_N_THREADS, 1])
    device = cv2.VideoCapture(f"/dev/video{camera.source}" if camera.source.isdigit() else camera.source, cv2.CAP_V4L2)
    device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # USB 2 cannot carry raw 720p at 30 fps
    device.set(cv2.CAP_PROP_FRAME_WIDTH, camera.size[0])
    device.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.size[1])
    return device


def capture(camera: Camera) -> Iterator[Frame]:
    """A USB or RTSP camera, opened again whenever it fails. Only a delivered frame counts as connected."""
    numbers, reported = itertools.count(), False
    while True:
        device = _open(camera)
        while (picture := device.read()[1]) is not None:
            reported = False
            yield Frame(picture, time.monotonic() - camera.delay, next(numbers), camera.name)
        device.release()
        if not reported:
            advice = (
                "check the address"
                if camera.kind == "stream"
                else "check the cable, and that this user is in group video"
            )
            log.warning("no frames from camera %s; %s. Still trying", camera.name, advice)
            reported = True
        time.sleep(RETRY_SECONDS)
