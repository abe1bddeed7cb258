"""Live cameras: real GStreamer, FFmpeg and RTSP server on loopback, and a stand-in for the Pi's camera program."""

import contextlib
import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from alight.cameras import devices, programs, sources
from alight.cameras.frame import Frame
from alight.cameras.newest import Newest
from alight.config import Camera, Config
from alight.daemon.flight_side import FlightSide
from alight.errors import UserError
from alight.messages import Crowd, Detections
from alight.records import VisionResult

from .product import Running, free_port, needs, wait_for

FEED = "ffmpeg -v fatal -re -f lavfi -i testsrc2=640x360:15 -c:v libx264 -preset ultrafast -tune zerolatency -g 8"
RPICAM = """
import sys, time
given = dict(zip(sys.argv, sys.argv[1:]))
assert (given["--codec"], given["--exposure"], given["--camera"], given["--output"]) == ("yuv420", "sport", "1", "-")
area = int(given["--width"]) * int(given["--height"])
for _ in range(3):
    sys.stdout.buffer.write(bytes([76]) * area + bytes([85]) * (area // 4) + bytes([255]) * (area // 4))
    sys.stdout.flush()
time.sleep(1000)
"""


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(command.split(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def first(camera, count=1):
    with contextlib.closing(sources.capture(camera)) as frames:
        return list(itertools.islice(filter(None, itertools.islice(frames, 40)), count))


@pytest.fixture
def install(tmp_path, monkeypatch):
    def program(name, code):
        (tmp_path / name).write_text(f"#!{sys.executable}\n{code}")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    return program


def test_a_pi_camera_gives_true_colours_and_is_replaced_when_it_hangs(install):
    with pytest.raises(UserError, match="apt install rpicam"):
        sources.capture(Camera("csi:1"))
    install("rpicam-vid", RPICAM)
    frames = first(Camera("csi:1"), 5)
    assert [(each.number, each.size) for each in frames] == [(n, (1280, 720)) for n in range(5)]
    np.testing.assert_allclose(frames[-1].picture[0, 0], (0, 0, 255), atol=3)
    with pytest.raises(UserError, match="multiple of 128"):
        sources.capture(Camera("csi", size=(1296, 972)))


def test_a_jetson_camera_goes_through_argus(install, monkeypatch, tmp_path):
    monkeypatch.setattr(programs, "JETSON", tmp_path)
    with pytest.raises(UserError, match=r"apt install gstreamer1\.0-tools"):
        sources.capture(Camera("csi"))
    install("gst-launch-1.0", "")
    assert programs.command(Camera("csi:1"))[2:5] == [
        "nvarguscamerasrc",
        "sensor-id=1",
        'exposuretimerange="34000 8000000"',
    ]


def test_an_absurd_picture_is_refused_from_its_header(install):
    install("gst-launch-1.0", "import os, sys; os.write(int(sys.argv[-1][3:]), b'YUV4MPEG2 W99998 H99998\\nFRAME\\n')")
    with pytest.raises(programs.Failure, match="limit of 100 megapixels"):
        next(sources.attempt(Camera("gst:anything")))


@needs("gst-launch-1.0")
@pytest.mark.parametrize("caps", ["width=640,height=360,format=BGRx", "width=854,height=481", "width=1280,height=720"])
def test_a_gstreamer_pipeline(caps):
    frame = first(Camera(f"gst:videotestsrc is-live=true pattern=blue ! video/x-raw,{caps}"), 3)[-1]
    assert abs(frame.size[0] - int(caps[6:].partition(",")[0])) < 8
    assert (np.abs(frame.picture - np.array([255, 0, 0])) < 30).all()


@needs("gst-launch-1.0")
def test_gstreamers_own_complaint_is_passed_on():
    with pytest.raises(programs.Failure, match='no element "nosuchsrc"'):
        next(sources.attempt(Camera("gst:nosuchsrc")))


@needs("ffmpeg")
@pytest.mark.parametrize(
    ("scheme", "form"), [("udp", "mpegts"), pytest.param("rtp", "rtp -bsf:v dump_extra", marks=needs("gst-launch-1.0"))]
)
def test_udp_video(scheme, form):
    address = f"{scheme}://127.0.0.1:{free_port(socket.SOCK_DGRAM) & ~1}"
    with started(f"{FEED} -f {form} {address}"):
        assert [each.size for each in first(Camera(address), 3)] == [(640, 360)] * 3


@needs("ffmpeg", "mediamtx")
def test_rtsp_is_stalled_stopped_and_restarted(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    off = "".join(f"{name}: false\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    (tmp_path / "mediamtx.yml").write_text(f"rtspAddress: {address}\nrtspTransports: [tcp]\n{off}paths:\n  cam:\n")

    def listening():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", int(address.partition(":")[2])))

    def expect(state):
        daemon.messages.clear()
        wait_for(
            lambda: [
                s for s in daemon.all("status") if bool(s["alerts"]) == (state == "lost") and (s["alerts"] or s["fps"])
            ],
            state,
        )

    with Running("--camera", f"rtsp://{address}/cam") as daemon:
        for stall in True, False:
            with started("mediamtx", cwd=tmp_path) as server:
                wait_for(listening, "the server")
                with started(f"{FEED} -f rtsp -rtsp_transport tcp rtsp://{address}/cam"):
                    expect("seeing")
                    if stall:
                        server.send_signal(signal.SIGSTOP)
                        expect("lost")
                        server.send_signal(signal.SIGCONT)
                        expect("seeing")
                    server.kill()
            expect("lost")


def test_a_slow_reader_gets_the_newest_frame_once():
    frames = Newest(Frame(np.zeros((1, 1, 3)), 0, number, "") for number in range(100))
    time.sleep(0.2)
    assert [frame.number for frame in frames if frame] == [99]


def test_a_read_that_never_returns_ends_the_process_that_made_it():
    def stuck():
        yield Frame(np.zeros((1, 1, 3)), 0, 0, "")
        threading.Event().wait()

    with pytest.raises(UserError, match="stuck"):
        list(Newest(stuck(), patience=0.1))


def test_late_frames_raise_camera_lost():
    published = []
    side, found = (
        FlightSide(Config(), None, published.append, 0.0),
        Detections("ground", "", 0, (9, 9), [], Crowd(False, 0, 0, [])),
    )
    for now in np.arange(0, 8, 0.2).tolist():
        side.see(VisionResult(found, now - (2 if 2 < now < 6 else 0.1)), now)
        side.tick(now)
    assert [(m.kind, m.state) for m in published if m.topic == "alert"] == [
        ("camera_lost", "raised"),
        ("camera_lost", "cleared"),
    ]


def test_plain_v4l2_names_the_way_to_a_csi_camera_and_a_denied_device(monkeypatch):
    monkeypatch.setattr(Path, "exists", lambda _: True)
    monkeypatch.setattr(Path, "group", lambda _: "video")
    for allowed, words in (True, 'camera.source = "csi"'), (False, "/dev/video63: add this user to group video"):
        monkeypatch.setattr(os, "access", lambda *_, allowed=allowed: allowed)
        with pytest.raises(programs.Failure, match=words):
            next(devices.pictures(Camera("63")))


def test_a_password_is_never_shown():
    assert Camera("rtsp://admin:p@ss@127.0.0.1:8554/cam?token=secret").name == "rtsp://127.0.0.1:8554"
    for source in "gst:rtspsrc user-pw=secret", "rtsp://cam/live?password=p@secret", "http://me:secret@cam/":
        assert "secret" not in str(Config(camera=Camera(source)).shown())
