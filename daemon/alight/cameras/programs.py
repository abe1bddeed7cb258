"""Cameras that another program reads: libcamera on a Pi, Argus on a Jetson, and any GStreamer pipeline.

OpenCV's wheels have neither library. A child also makes a read that hangs harmless, since it can be killed.
"""

import contextlib
import fcntl
import os
import re
import select
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np

from ..arrays import Array
from ..config import Camera
from ..errors import UserError
from .frame import MOST_PIXELS

GSTREAMER = "gst-launch-1.0"
LIBCAMERA = "rpicam-vid"
JETSON = Path("/etc/nv_tegra_release")
FPS = 30
STRIDE = 128  # libcamera pads rows to a multiple of up to this many pixels, and does not say so
SHUTTER = "34000 8000000"  # least and most nanoseconds
READ_SECONDS = 1.5
PIPE_BYTES = 1 << 20
RTP = "application/x-rtp,media=video,clock-rate=90000,encoding-name=H264"
# Y4M states the size, and again whenever it changes. Its rows are whole only at a multiple of 8 pixels.
TO_PIPE = (
    "! queue max-size-buffers=1 leaky=downstream ! videoconvert ! videoscale"
    " ! video/x-raw,format=I420,colorimetry={bt601,bt709},width=[8,32768,8],height=[2,32768,2]"
    " ! y4menc ! fdsink sync=false"
)


class Failure(Exception):
    """This try at a camera is over."""


def _pipeline(camera: Camera) -> list[str]:
    if camera.kind == "csi":
        width, height = camera.size
        sensor = camera.source.partition(":")[2] or "0"
        shutter = [f'exposuretimerange="{SHUTTER}"'] if camera.short_shutter else []
        caps = f"video/x-raw(memory:NVMM),width={width},height={height},framerate={FPS}/1"
        rest = f"! {caps} ! nvvidconv ! video/x-raw,format=I420"
        return ["nvarguscamerasrc", f"sensor-id={sensor}", *shutter, *rest.split()]
    try:
        if camera.source.startswith("gst:"):
            return shlex.split(camera.source.removeprefix("gst:"))
        address = urlsplit(camera.source)
        listen = f"udpsrc address={address.hostname or '127.0.0.1'} port={address.port or 5600} caps={RTP}"
    except ValueError as error:
        raise UserError(f"camera {camera.name}: {error}") from error
    return f"{listen} ! rtph264depay ! decodebin".split()


def command(camera: Camera) -> list[str]:
    """What to run, less where its frames go. Raises if it cannot work on this board."""
    if camera.kind == "csi" and not JETSON.exists():
        if camera.size[0] % STRIDE or camera.size[1] % 2:
            raise UserError(f"camera.size for a Pi camera must be even, with a width that is a multiple of {STRIDE}")
        words = f"{LIBCAMERA} --camera {camera.source.partition(':')[2] or 0} --nopreview --timeout 0 --verbose 0"
        words += f" --codec yuv420 --width {camera.size[0]} --height {camera.size[1]} --framerate {FPS} --flush"
        if camera.short_shutter:
            words += " --exposure sport"
        found = words.split()
        package = "rpicam-apps-lite"
    else:
        found = [GSTREAMER, "-q", *_pipeline(camera), *TO_PIPE.split()]
        package = "gstreamer1.0-tools"
    if not shutil.which(found[0]):
        raise UserError(f"camera {camera.name} needs {found[0]}: sudo apt install {package}")
    return found


class Program:
    """One run of the command."""

    def __init__(self, words: list[str], first_seconds: float) -> None:
        self._raw = words[0] == LIBCAMERA
        self._pipe, inlet = os.pipe()
        with contextlib.suppress(OSError):
            fcntl.fcntl(inlet, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        # Argus prints to stdout, so GStreamer's frames have a descriptor of their own.
        self._process = subprocess.Popen(
            [*words, *(["--output", "-"] if self._raw else [f"fd={inlet}"])],
            stdin=subprocess.DEVNULL,
            stdout=inlet if self._raw else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[inlet],
        )
        os.close(inlet)
        self._said = b""
        self._due = time.monotonic() + first_seconds

    def _fill(self, view: memoryview) -> None:
        assert self._process.stderr
        errors = self._process.stderr.fileno()
        while view:
            ready = select.select([errors, self._pipe], [], [], max(self._due - time.monotonic(), 0))[0]
            said = os.read(errors, 4096) if errors in ready else b""
            self._said = (self._said + said)[-4096:]
            count = os.readv(self._pipe, [view]) if self._pipe in ready else 0
            if not count and (not said or time.monotonic() > self._due):
                blamed = re.search("(?i).*(error|erroneous).*", self._said.decode(errors="replace"))
                if blamed:
                    raise Failure(blamed[0][:200])
                raise Failure("it stopped" if ready else "its read hangs")
            view = view[count:]

    def _line(self) -> bytes:
        line = bytearray(6)  # none is shorter than FRAME and its newline
        more = bytearray(1)
        self._fill(memoryview(line))
        while line[-1:] != b"\n" and len(line) < 200:
            self._fill(memoryview(more))
            line += more
        return bytes(line)

    def pictures(self, size: tuple[int, int]) -> Iterator[Array]:
        """I420 at video levels."""
        width, height = size
        while True:
            line = b"FRAME" if self._raw else self._line()
            if header := re.match(rb"YUV4MPEG2.* W(\d+) H(\d+)", line):
                width = int(header[1])
                height = int(header[2])
                continue
            if not line.startswith(b"FRAME") or width % 2 or height % 2 or not width * height:
                raise Failure("its pipeline does not give video")
            if width * height > MOST_PIXELS:
                raise Failure(f"{width}x{height} is over the limit of 100 megapixels")
            pixels = np.empty((height * 3 // 2, width), np.uint8)
            self._fill(pixels.reshape(-1).data)
            if self._raw:  # it gives the full range of levels
                cv2.convertScaleAbs(pixels[:height], pixels[:height], 219 / 255, 16)
                cv2.convertScaleAbs(pixels[height:], pixels[height:], 224 / 255, 15.6)
            yield pixels
            self._due = time.monotonic() + READ_SECONDS

    def close(self) -> None:
        os.close(self._pipe)
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):  # a driver can hold even a killed process
            self._process.communicate(timeout=1)
