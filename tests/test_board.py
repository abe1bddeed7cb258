"""Heat, the service, the doctor, and what leaves the aircraft."""

import contextlib
import json
import os
import re
import socket
import subprocess
import termios
import threading
import time

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight.config import Config, FurtherCamera, Landing, Mavlink, load
from alight.daemon import load as shedding
from alight.daemon.flight_side import FlightSide
from alight.daemon.health import Health
from alight.daemon.pilot_messages import PilotMessages
from alight.landing import setpoints
from alight.landing.assessment import GroundAssessment
from alight.landing.situation import Situation
from alight.landing.state import LandingState, Phase
from alight.links import board
from alight.links.mavlink.encode import status_text
from alight.links.mavlink.wire import Port, mavlink
from alight.messages import Alert, Position
from alight.records import Aircraft
from tools.faults.serial_copter import SerialCopter

from .product import ALIGHT, ROOT, alight, free_port, needs, wait_for


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    def put(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(board, "SYSTEM", tmp_path)
    return put


def test_a_pi_and_a_jetson_report_heat_and_throttling(sysfs):
    assert (board.Sensors().temperature, board.Sensors().throttled) == (None, None)
    for zone, text in enumerate((61500, 83000, "")):
        sysfs(f"class/thermal/thermal_zone{zone}/temp", text)
    for flags, throttled in ("50005", True), ("50000", False):
        sysfs("devices/platform/soc/soc:firmware/get_throttled", flags)
        assert (board.Sensors().temperature, board.Sensors().throttled) == (83, throttled)
    sysfs("class/hwmon/hwmon2/oc3_event_cnt", 7)
    sensors = board.Sensors()
    sysfs("class/hwmon/hwmon2/oc3_event_cnt", 9)
    assert [sensors.throttled, sensors.read() or sensors.throttled, sensors.read() or sensors.throttled] == [
        False,
        True,
        False,
    ]


def test_a_hot_board_sheds_previews_then_the_sky_camera_and_never_the_ground():
    config = Config(cameras={"sky": FurtherCamera("sim")})
    side = FlightSide(config, None, lambda _: None, 0.0)
    health, seen = Health(config, side), []
    for now in range(90):
        health.sensors.temperature, health.sensors.throttled = 85 if now < 10 else 78 if now < 40 else 60, False
        side.hear_of_board(health.assess(now), "sky camera" in health.shed)
        status = health.status("", now)
        assert (side.resting("sky"), side.resting("ground")) == ("sky camera" in status.shed, False)
        assert all(f"board hot: {each} off" in status.problems for each in status.shed)
        seen += [(now, status.shed)] * (not seen or seen[-1][1] != status.shed)
    assert seen == [(0, []), (3, ["previews"]), (6, ["previews", "sky camera"]), (59, ["previews"]), (79, [])]


def test_what_slows_the_board_is_brought_back_ever_more_seldom():
    state, changes = shedding.LoadState(), []
    for now in range(900):
        state, before = shedding.step(state, now, -20, False, 0.5 if state.level < 2 else 0.2), state
        changes += [now] * (state.level < before.level)
    assert np.diff(changes[:4]).tolist() == [45, 85, 165]


def descent_speed(period, height):
    """A setpoint lies one second ahead."""
    state = LandingState(Phase.DESCEND, site=(0, 0), last_look_seconds=2 * setpoints.LAST_LOOK_SECONDS)
    aircraft = Aircraft(True, "guided", (0, 0, -height))
    assessment = GroundAssessment(0, period, level=0)
    return setpoints.setpoint(Situation(state, 0, aircraft, assessment, Landing())).position[2] + height


@given(st.floats(0, 5), st.floats(3, 30))
def test_the_descent_suits_the_frame_rate(period, height):
    speed = descent_speed(period, height)
    at_the_slowest = speed == pytest.approx(0.5)
    assert at_the_slowest or 0.5 < speed < 1.501
    assert at_the_slowest or speed * period < height / 8
    assert descent_speed(2 * period, height) <= speed


def test_only_a_slow_board_descends_slowly():
    assert descent_speed(period=0.2, height=10) == pytest.approx(1.5)
    assert descent_speed(period=3, height=10) == pytest.approx(0.5)


@needs("systemd-analyze")
def test_the_unit():
    unit = ROOT / "systemd" / "alight.service"
    assert {"Type=notify", "Restart=always", "User=alight", "WatchdogSec=15"} <= set(unit.read_text().splitlines())
    report = subprocess.run(["systemd-analyze", "security", "--offline=true", unit], capture_output=True, text=True)
    assert float(re.search(r"exposure level.*: ([\d.]+)", report.stdout)[1]) <= 3.0
    assert "Unknown" not in report.stderr


def test_the_journal_gets_priorities(tmp_path):
    with (tmp_path / "journal").open("w") as journal:
        stream = os.fstat(journal.fileno())
        env = os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        assert subprocess.run([*ALIGHT, "run", "--set=nonsense=1"], stderr=journal, env=env).returncode == 2
    assert (tmp_path / "journal").read_text() == "<3>setting: unknown key nonsense\n"


def doctor(*arguments):
    done = alight(
        "doctor", "--json", "--set=log.megabytes=1", f"--set=zmq.publish=tcp://127.0.0.1:{free_port()}", *arguments
    )
    findings = [json.loads(line) for line in done.stdout.splitlines()]
    assert all(each["fix"] for each in findings if each["result"] != "ok")
    assert done.returncode == any(each["result"] == "fail" for each in findings)
    return {each["check"]: f"{each['result']}: {each['found']}; {each['fix']}" for each in findings}


@needs("gst-launch-1.0")
def test_the_doctor_passes_a_sound_board_and_names_a_wrong_parameter():
    with contextlib.closing(SerialCopter()) as link:
        link.copter.parameters["PLND_ENABLED"] = 0
        found = doctor("--camera=gst:videotestsrc is-live=true", f"--mavlink={link.path}")
    assert "fail: set PLND_ENABLED to 1" in found.pop("parameters")
    assert {"ground camera", "ground engine", "serial port", "autopilot", "clock", "disk", "ports"} <= {
        name for name, text in found.items() if text.startswith("ok")
    }
    assert "are needed" in found["ground speed"]


def test_the_doctor_says_how_to_fix_each_failure():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = f"zmq.publish=tcp://127.0.0.1:{taken.getsockname()[1]}", "log.megabytes=9e6", "engine=tensorrt"
        found = doctor(
            "--camera=/dev/video63", "--mavlink=/dev/ttyNONE", "--model=none", *(f"--set={s}" for s in settings)
        )
    assert {name for name, text in found.items() if text.startswith("fail")} == {
        "ground camera",
        "ground engine",
        "serial port",
        "disk",
        "ports",
    }


def test_the_doctor_finds_the_baud():
    with contextlib.closing(SerialCopter()) as link:
        write = link.write
        link.write = lambda data: write(data if termios.tcgetattr(link._ends[1])[4] == termios.B57600 else b"\x80\0")
        assert "Set mavlink.baud = 57600" in doctor("--camera=sim", f"--mavlink={link.path}")["serial port"]


def test_another_aircraft_never_gets_our_commands():
    with contextlib.closing(Port(Mavlink("udpin:127.0.0.1:0"))) as port:
        ends = [Port(Mavlink(f"udpout:127.0.0.1:{port.port}")) for _ in range(2)]
        for system, end in enumerate(ends, 1):
            end.receive()
            end.send(mavlink.MAVLink_heartbeat_message(2, 3, 0, 0, 4, 3), system, 1)
            wait_for(port.receive, "its heartbeat")
        port.send(mavlink.MAVLink_heartbeat_message(18, 8, 0, 0, 4, 3), 1, 191)
        assert wait_for(ends[0].receive, "an answer")
        assert not ends[1].receive()


def alerts(count):
    return [
        Alert(10**6 + n, "crowd_below", "raised", "ground", "x", 1, Position(-33.8688123, -151.2093456))
        for n in range(count)
    ]


def test_places_go_over_mavlink_sparingly():
    sent = []
    telling = PilotMessages(lambda command, now: sent.append((now, status_text(command, 1)[0].text)))
    for now in range(60):
        telling.places(Position(47.0 + 1e-4 * (now > 9), 8.5), alerts(50), now)
    crowd, spot = "alight: crowd_below at -33.868812,-151.209346", "alight: spot at 47.000100,8.500000"
    assert sent == [(0, "alight: spot at 47.000000,8.500000"), (2, crowd), (10, spot), (32, crowd), (40, spot)]


def test_the_summary_is_thin_however_much_is_wrong():
    config = Config()
    health = Health(config, FlightSide(config, None, lambda _: None, 0.0))
    status = msgspec.structs.replace(
        health.status("", 0), problems=["x" * 500] * 9, alerts=alerts(300), position=Position(1.1, 2.2)
    )
    assert len(msgspec.msgpack.encode(health.summary(status, 0))) < 700


@contextlib.contextmanager
def two_hosts():
    """Network namespaces joined by a cable, with loss and delay if the kernel has netem."""
    names = [f"alight-{side}-{os.getpid()}" for side in ("air", "ground")]
    try:
        if subprocess.run(["ip", "netns", "add", names[0]], capture_output=True).returncode:
            pytest.skip("this user may not make network namespaces")
        subprocess.run(["ip", "netns", "add", names[1]], check=True)
        subprocess.run(
            ["ip", "-n", names[0], "link", "add", "radio", "type", "veth", "peer", "radio", "netns", names[1]],
            check=True,
        )
        hosts = [["ip", "netns", "exec", name] for name in names]
        for number, host in enumerate(hosts, 1):
            for words in f"addr add 192.0.2.{number}/24 dev radio", "link set radio up", "link set lo up":
                subprocess.run([*host, "ip", *words.split()], check=True)
            subprocess.run(
                [*host, "sh", "-c", "tc qdisc add dev radio root netem delay 80ms loss 3%"], capture_output=True
            )
        yield hosts
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


@needs("ip")
def test_telemetry_between_two_hosts(tmp_path):
    (keys := tmp_path / "keys.toml").write_text(alight("keys").stdout)
    assert load(keys).zmq.key != load(keys).console.key
    address, lines = "tcp://192.0.2.1:5556", []
    with two_hosts() as (air, ground), contextlib.ExitStack() as stack:

        def start(host, *words):
            process = stack.enter_context(subprocess.Popen([*host, *ALIGHT, *words], stdout=subprocess.PIPE))
            stack.callback(process.terminate)
            return process

        def received():
            return int(subprocess.check_output([*ground, "cat", "/sys/class/net/radio/statistics/rx_bytes"]))

        settings = f"zmq.publish={address}", "zmq.request=tcp://192.0.2.1:5557", "shm.enabled=false", "control=true"
        start(air, "run", "-c", keys, "--camera=sim", *(f"--set={each}" for each in settings))
        watch = start(ground, "watch", "summary", "alert", "--json", "-c", keys, f"--connect={address}")
        threading.Thread(target=lambda: lines.extend(map(json.loads, watch.stdout)), daemon=True).start()
        wait_for(lambda: any(each.get("health") == "ok" for each in lines), "a summary")
        assert start(ground, "land", "-c", keys, f"--connect={address}").stdout.read() == b"landing\n"
        before, began = received(), time.monotonic()
        for state in "down", "up":
            subprocess.run([*ground, "ip", "link", "set", "radio", state], check=True)
            time.sleep(2)
        lines.clear()
        wait_for(lambda: any(each.get("site") for each in lines), "the chosen spot, after the outage")
        assert (received() - before) / (time.monotonic() - began) < 1000
        stranger = start(ground, "cancel", f"--set=zmq.key={'x' * 20}", f"--connect={address}")
        assert (stranger.wait(), lines[-1]["landing"] != "cancelled") == (2, True)


def test_beyond_loopback_needs_a_key():
    assert "zmq.key must be set" in alight("run", "--camera=sim", "--set=zmq.publish=tcp://0.0.0.0:*").stderr
    assert "console.key must be set" in alight("console", "--set=console.listen=0.0.0.0:0").stderr
