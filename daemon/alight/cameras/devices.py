"""Cameras that OpenCV reads: USB through V4L2, and RTSP or UDP through FFmpeg."""

import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from ..arrays import Array
from ..config import Camera
from .programs import Failure

TIMEOUT_MS = 3000
DRIFT = 0.01  # by which a camera's clock may run slow
MOST_LAG = 1.0  # seconds; a stream that stays so far behind
LAG_SECONDS = 1.0  # for so long is opened anew


def denied(*devices: Path) -> str | None:
    """Names the first of these that exists and that this user may not open."""
    for device in devices:
        if device.exists() and not os.access(device, os.R_OK | os.W_OK):
            return f"no permission for {device}: add this user to group {device.group()}"
    return None


def _usb(camera: Camera) -> Iterator[tuple[Array, float]]:
    path = Path(f"/dev/video{camera.source}" if camera.source.isdigit() else camera.source)
    if problem := denied(path) or (not path.exists() and f"there is no {path}: check the cable"):
        raise Failure(problem)
    device = cv2.VideoCapture(str(path), cv2.CAP_V4L2)
    try:
        device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # USB 2 cannot carry raw 720p at 30 fps
        device.set(cv2.CAP_PROP_FRAME_WIDTH, camera.size[0])
        device.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.size[1])
        while (picture := device.read()[1]) is not None:
            yield picture, 0.0
    finally:
        device.release()
    raise Failure('it is in use, unplugged or not a USB camera; a CSI camera needs camera.source = "csi"')


def _stream(camera: Camera) -> Iterator[tuple[Array, float]]:
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp|flags;low_delay|analyzeduration;200000")
    limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS]
    # Each further decoding thread holds back one frame.
    device = cv2.VideoCapture(camera.source, cv2.CAP_FFMPEG, [*limits, cv2.CAP_PROP_N_THREADS, 1])
    stamped = camera.source.lower().startswith("rtsp")
    quickest = math.inf
    prompt = time.monotonic()
    try:
        while (picture := device.read()[1]) is not None:
            # RTP stamps each frame, so the quickest so far shows how long this one waited in buffers.
            now = time.monotonic()
            stamp = device.get(cv2.CAP_PROP_POS_MSEC) / 1000
            offset = now - stamp * (1 + DRIFT)
            quickest = min(quickest, offset) if stamped and stamp > 0 else math.inf
            lag = max(offset - quickest, 0)
            if lag < MOST_LAG:
                prompt = now
            elif now - prompt > lag + LAG_SECONDS:
                raise Failure("its stream runs late: lower its size or rate")
            yield picture, lag
    finally:
        device.release()
    raise Failure("check the address" if stamped else "udp:// takes MPEG-TS; for RTP, use rtp://")


def pictures(camera: Camera) -> Iterator[tuple[Array, float]]:
    """Each picture, and the seconds by which it is later than usual."""
    return _usb(camera) if camera.kind == "usb" else _stream(camera)
