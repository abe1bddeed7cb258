"""The flight log, and `alight replay`."""

import contextlib
import json
import os
import shutil
import signal
import threading
import time

import numpy as np
import pytest
from mcap.reader import make_reader

from alight.config import Camera, Config
from alight.config import Log as Settings
from alight.daemon.flight_side import FlightSide
from alight.errors import UserError
from alight.landing.state import Phase
from alight.links.flightlog import folder, writer
from alight.links.flightlog.reader import Log
from alight.links.flightlog.writer import FlightLog
from alight.messages import Alert
from alight.replay.recheck import recheck
from alight.sim.body import Body
from alight.sim.rig import Board, Rig
from alight.sim.world import park

from .product import ROOT, Running, alight, wait_for

SAMPLE = ROOT / "tests" / "samples" / "format-1.mcap"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(writer, "SYNC_SECONDS", 0.02)


def topics(path):
    with path.open("rb") as file:
        return [channel.topic for _, channel, _ in make_reader(file, validate_crcs=True).iter_messages()]


def test_replaying_a_landing_gives_exactly_the_commands_that_were_sent(detector, tmp_path):
    config = Config(control=True, camera=Camera("sim"), log=Settings(folder=str(tmp_path)))
    rig, heard = Rig(config, detector, park(54), Body(6 + 0j, 14.0, 0.0, wind=1j, error=0.1), Board(fps=4)), []
    handle, rig.copter._handle = rig.copter._handle, lambda message: heard.append(message) or handle(message)
    with contextlib.closing(FlightLog(config)) as log:
        rig.flight = FlightSide(config, rig.flight.autopilot, lambda m: log.add(m.topic, m), 0.0, log.add)
        while rig.flight.landing.phase is not Phase.LANDED:
            assert rig.time < 240
            rig.advance()
            if 5 < rig.time < 5.05:
                rig.copter.trigger()
    (path,) = tmp_path.iterdir()
    assert path.name.endswith("-landing.mcap")
    differences = list(recheck(Log(path), Log(path).config()))
    assert len(differences) > 500
    assert not any(differences)
    setpoints = [[m.x, m.y, m.z] for m in heard if m.get_type() == "SET_POSITION_TARGET_LOCAL_NED"]
    decided = [each for entry in Log(path) if entry.topic == "tick" for each in entry.value.get("commands", [])]
    sent = [entry.value for entry in Log(path) if entry.topic == "command"]
    assert setpoints
    for commands in decided, sent:
        assert [each["position"] for each in commands if each["type"] == "Goto"] == setpoints
    changed = alight("replay", path, "--check", "--set=landing.descent_speed=0.9")
    assert changed.returncode == 1
    assert "logged Goto(" in changed.stdout


def test_the_stored_sample_opens_whole(tmp_path):
    assert {"status", "detections", "alert", "landing", "tick", "command", "preview"} <= set(topics(SAMPLE))
    log = Log(SAMPLE)
    assert (log.config().control, len(json.loads(log.about["model_sha256"])["ground"])) == (True, 64)
    assert len(list(recheck(log, log.config()))) == topics(SAMPLE).count("tick")
    messages = [json.loads(line) for line in alight("replay", SAMPLE, "--json").stdout.splitlines()]
    assert [each["state"] for each in messages if each["topic"] == "landing"][-1] == "cancelled"
    shutil.copy(SAMPLE, named := tmp_path / "<img src=x>.mcap")
    assert alight("replay", named, "--report", tmp_path / "report.html").returncode == 0
    page = (tmp_path / "report.html").read_text()
    assert all(part in page for part in ("&lt;img src=x&gt;", "cancelled on request", "data:image/jpeg", "<svg"))
    assert "<img src=x>" not in page
    assert "overwrite" in alight("replay", named, "--report", named).stderr


@pytest.mark.parametrize("tail", [b"", bytes(4096), b"\x06\xff" * 2000], ids=["cut", "zeros", "garbage"])
def test_a_log_cut_at_any_byte_replays_to_its_last_second_and_is_mended(tmp_path, tail):
    content, whole, path = SAMPLE.read_bytes(), list(Log(SAMPLE)), tmp_path / "000001-20270101T000000Z.mcap"
    ends = [0.0]
    for cut in [*range(0, 60, 7), *range(60, len(content), len(content) // 97), len(content) - 1]:
        path.write_bytes(content[:cut] + tail)
        try:
            entries = list(Log(path))
        except UserError:
            assert cut < 3000
            continue
        assert entries == whole[: len(entries)]
        ends.append(entries[-1].time - whole[0].time if entries else 0)
        folder.mend(tmp_path)
        assert len(topics(path)) == len(entries)
    assert np.diff(ends).max() < 1
    assert entries == whole


def test_after_kill_9_and_without_secrets(tmp_path):
    key = "a passphrase that must not be logged"
    with Running("--camera=sim", f"--set=log.folder={tmp_path}", f"--set=zmq.key={key}", key=key) as daemon:
        last = daemon.wait("detections", frame=5)
        daemon.wait("detections", frame=30)
        daemon.signal(signal.SIGKILL)
    (path,) = tmp_path.iterdir()
    assert last in [json.loads(line) for line in alight("replay", path, "--json").stdout.splitlines()]
    assert key not in str(Log(path).about)
    assert alight("replay", path, "--check").returncode == 0


def test_a_stalled_disk_drops_records_and_says_how_many(tmp_path, monkeypatch):
    moving = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: moving.wait())
    monkeypatch.setattr(writer, "STALLED_SECONDS", 0.1)
    with contextlib.closing(FlightLog(Config(log=Settings(folder=str(tmp_path))))) as log:
        log.add("command", {"n": 0})
        wait_for(lambda: log.problem, "the stall")
        for number in range(1, 5000):
            log.add("command", {"n": number})
        moving.set()
        wait_for(lambda: not log.problem, "it recover")
        time.sleep(0.1)
        log.add("command", {"n": 5000})
    values = [entry.value for entry in Log(next(tmp_path.iterdir()))]
    assert values[-2:] == [{"topic": "dropped", "records": 5001 - (len(values) - 1)}, {"n": 5000}]


def test_the_quota_drops_old_routine_logs_first_and_nothing_else(tmp_path):
    kinds = "-landing", "", "-alert", "", "-landing", "", ""
    names = [f"{number:06}-20270101T000000Z{kind}.mcap" for number, kind in enumerate(kinds)]
    for name in *names, "mine.mcap":
        (tmp_path / name).write_bytes(bytes(100))
    left = []
    for most, lacking in (1e9, 1), (1e9, 1e9), (400, 0), (200, 0):
        folder.make_room(tmp_path, most, lacking)
        left.append("".join(str(number) for number, name in enumerate(names) if (tmp_path / name).exists()))
    assert left == ["023456", "02456", "0456", "56"]
    assert (tmp_path / "mine.mcap").exists()


def test_a_long_run_stays_within_its_quota_and_keeps_its_alert(tmp_path):
    with contextlib.closing(FlightLog(Config(log=Settings(folder=str(tmp_path), megabytes=1)))) as log:
        log.add("alert", Alert(1, "crowd", "raised", "ground", None, None, None))
        for _ in range(60):
            log.add("command", {"noise": os.urandom(30_000)})
            time.sleep(0.03)
    assert 5e5 < sum(path.stat().st_size for path in tmp_path.iterdir()) < 1e6
    assert min(tmp_path.iterdir()).name.endswith("-alert.mcap")


@pytest.mark.parametrize(
    ("content", "words"), [(b"hello there", "not an MCAP"), (b"", "cut off"), (SAMPLE, "format 9")]
)
def test_what_is_no_log_is_refused(tmp_path, content, words):
    content = (
        content
        if isinstance(content, bytes)
        else content.read_bytes().replace(b"format\1\0\0\0001", b"format\1\0\0\0009")
    )
    (tmp_path / "x.mcap").write_bytes(content)
    done = alight("replay", tmp_path / "x.mcap", "--json")
    assert (done.returncode, words in done.stderr) == (2, True)
