"""`alight run`, with real processes and sockets."""

import contextlib
import json
import re
import signal
import socket
import subprocess
import sys
import time

import cv2
import msgpack
import numpy as np
import pytest
import zmq

from alight.cli.draw import open_video
from alight.config import load
from alight.links import bus, shm
from alight.sim.copter import AUTO
from alight.sim.live import LiveCopter

from .product import ALIGHT, ROOT, Running, alight, wait_for


def test_the_readme_subscriber_prints_detections(data):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert len(code.splitlines()) <= 10
    with Running("--camera", data / "video" / "group1.mp4") as daemon:
        command = [sys.executable, "-u", "-c", code.replace("tcp://127.0.0.1:5556", daemon.address)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as subscriber:
            lines = [subscriber.stdout.readline() for _ in range(10)]
            subscriber.kill()
    assert any("person" in line for line in lines)


def test_a_pan_over_a_crowd_raises_one_alert_and_clears_it(data, tmp_path):
    crowded = max((data / "people" / "annotations").iterdir(), key=lambda path: path.read_text().count(",1,1,"))
    picture = cv2.imread(str(data / "people" / "images" / f"{crowded.stem}.jpg"))
    height, width = picture.shape[:2]
    strip, video = (
        np.hstack([picture, cv2.blur(picture, (151, 151))]),
        open_video(tmp_path / "pan.mp4", 30, (width, height)),
    )
    for x in np.linspace(0, 1.2 * width, 90).clip(0, width).astype(int):
        video.write(strip[:, x : x + width].copy())  # OpenCV 5.1 reads past the end of a view
    video.release()
    with Running("--camera", tmp_path / "pan.mp4") as daemon:
        assert daemon.process.wait(60) == 0
    assert [(alert["id"], alert["state"]) for alert in daemon.all("alert")] == [(1, "raised"), (1, "cleared")]
    assert daemon.all("alert")[0]["frame"] <= 9
    assert daemon.all("detections")[-1]["frame"] == 89


def test_land_cancel_watch_and_shared_memory():
    with Running("--camera", "sim", "--set", "control=true") as daemon:
        daemon.wait("status", control=True, health="ok")
        with shm.Reader(f"alight-{daemon.address.rpartition(':')[2]}") as reader:
            assert reader.read()["topic"] == "detections"
        replies = [
            alight(command, "--connect", daemon.address).stdout for command in ("land", "land", "cancel", "cancel")
        ]
        assert replies == ["landing\n", "already landing\n", "cancelled\n", "nothing to cancel\n"]
        with subprocess.Popen(
            [*ALIGHT, "watch", "status", "--json", "--connect", daemon.address], stdout=subprocess.PIPE
        ) as watch:
            assert json.loads(watch.stdout.readline())["landing"] == "cancelled"
            watch.kill()
    assert daemon.process.returncode == 0
    assert not reader.path.exists()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_the_vision_process_is_replaced(fault):
    with Running("--camera", "sim") as daemon:
        daemon.wait("detections", frame=5)
        daemon.signal(fault, flight=False)
        wait_for(lambda: len(daemon.all("detections", frame=5)) == 2, "a second start")
        assert fault == signal.SIGKILL or daemon.all("alert", kind="camera_lost", state="raised")


def test_a_key_shuts_others_out():
    key = "a long enough passphrase"
    with Running("--camera", "sim", "--set", f"zmq.key={key}", key=key) as daemon:
        daemon.wait("detections")
        for wrong in (None, "another long passphrase"):
            assert next(bus.subscribe(daemon.address, wrong, ["detections"], 1000)) is None
        assert bus.ask(daemon.address, key, bus.Ask(request="cancel")).result == "done"


def test_a_late_subscriber_misses_nothing_and_a_conflating_one_gets_whole_messages():
    with Running("--camera=/dev/video63") as daemon:
        lost = daemon.wait("alert", kind="camera_lost")
        assert next(bus.subscribe(daemon.address, None, ["status"], 20_000))["alerts"] == [lost]
        with zmq.Context.instance().socket(zmq.SUB) as newest:
            newest.conflate = True
            newest.subscribe("status ")
            newest.connect(daemon.address)
            (frame,) = newest.recv_multipart()
        assert msgpack.unpackb(frame.partition(b" ")[2])["topic"] == "status"


def test_a_web_pages_post_is_no_request():
    with Running("--camera", "sim", "--set", "control=true") as daemon:
        port = int(daemon.wait("status", control=True)["request"].rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as page:
            # To ZMTP 1.0, P is the length of an identity, and the rest is a message.
            body = b"\x81\xa7request\xa4land"
            page.sendall(b"POST /".ljust(81, b"x") + bytes([len(body) + 1, 0]) + body)
            daemon.messages.clear()
            wait_for(lambda: len(daemon.all("status")) > 1, "two more seconds")
        assert not daemon.all("landing")


def test_systemd_hears_ready_and_the_watchdog(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        with Running("--camera", "/dev/video63"):
            wait_for(lambda: manager.recv(100) == b"READY=1", "readiness")
            assert manager.recv(100) == b"WATCHDOG=1"


def test_calibrate_prints_a_config(tmp_path):
    with contextlib.closing(LiveCopter(height=15)) as live:
        command = [
            *ALIGHT,
            "calibrate",
            "--camera=sim",
            f"--mavlink={live.url}",
            "--seconds=20",
            "--set=camera.mount=[0, -80, 90]",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as calibration:
            while calibration.poll() is None:
                live.copter.mode, live.copter.cruise = AUTO, 4 * 1j ** int(live.copter.time / 3)
                time.sleep(0.1)
            (tmp_path / "found.toml").write_bytes(calibration.stdout.read())
    assert calibration.returncode == 0
    camera = load(tmp_path / "found.toml").camera
    assert (camera.fov, *camera.mount) == pytest.approx((80, 0, -90, 0), abs=3)


def test_two_cameras_share_one_daemon_until_a_landing():
    sky = (
        "--set=cameras.sky.source=sim",
        "--set=cameras.sky.gimbal=true",
        "--set=key_frames=2",
        "--set=gimbal.follow_drones=true",
    )
    with Running("--camera", "sim", "--set", "control=true", *sky) as daemon:
        alert = daemon.wait("alert", kind="drone", state="raised")
        assert (alert["camera"], bool(alert["position"])) == ("sky", True)
        daemon.wait("gimbal", mode="follow", control=True)
        with shm.Reader(f"alight-{daemon.address.rpartition(':')[2]}", "gimbal") as reader:
            assert reader.read()["track"]
        daemon.wait("detections", camera="ground", carried=True)
        assert alight("follow", "--stop", "--connect", daemon.address).stdout == "not following\n"
        assert "no track 999" in alight("follow", "999", "--connect", daemon.address).stderr
        alight("land", "--connect", daemon.address)
        wait_for(lambda: daemon.all("status")[-1]["cameras"]["sky"]["fps"] == 0, "the sky camera rest")
        alight("cancel", "--connect", daemon.address)
        wait_for(lambda: daemon.all("status")[-1]["cameras"]["sky"]["fps"], "the sky camera come back")
    assert not daemon.all("alert", kind="camera_lost", camera="sky")
