"""The commands that end by themselves, and users' mistakes."""

import json
import re
import shutil
import socket

import cv2
import msgspec
import numpy as np
import pytest

from alight import config
from alight.cli.draw import open_video
from alight.engines.bundle import SHIPPED
from alight.geometry.view import View
from alight.sim.render import render
from alight.sim.world import CROWD_PLACE, park
from tools.recipe import open_job
from tools.scoring.product import Product
from tools.scoring.sets import box_scores

from .product import ROOT, alight, free_port


def messages(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, world = tmp_path_factory.mktemp("files"), park(54)
    picture = render(
        world.ground, world.actors, View.of((*CROWD_PLACE, -15), np.eye(3), (0, -90, 0), (640, 360), 80), 0
    )[0]
    cv2.imwrite(str(folder / "crowd.jpg"), picture)
    for name in ("crowd.mp4", "crowd.avi"):
        video = open_video(folder / name, 10, (640, 360))
        for _ in range(40):
            video.write(picture)
        video.release()
    for name in ("crowd.jpg", "crowd.mp4", "crowd.avi"):
        (folder / name.replace("crowd", "cut")).write_bytes(
            (content := (folder / name).read_bytes())[: len(content) // 2 if "avi" not in name else -4000]
        )
    (folder / "empty.mp4").touch()
    (folder / "notes.txt").write_text("not a video\n" * 400)
    (folder / "nothing").mkdir()
    (folder / "typo.toml").write_text("[zmq]\npubish = 'x'\n")
    (folder / "broken.toml").write_text("threads = \n")
    shutil.copytree(SHIPPED / "ground", folder / "damaged")
    (folder / "damaged" / "default.tflite").write_bytes((SHIPPED / "ground" / "default.tflite").read_bytes()[:-1])
    return folder


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("analyze gone.jpg", "gone.jpg: No such file"),
        ("analyze empty.mp4", "empty"),
        ("analyze cut.jpg", "corrupt"),
        ("analyze cut.mp4", "corrupt"),
        ("analyze notes.txt", "not a picture or video"),
        ("analyze nothing", "no pictures"),
        ("analyze crowd.jpg --model damaged", "damaged"),
        ("analyze crowd.jpg --model nope", "not a shipped model"),
        ("analyze crowd.jpg --model best.pt", "export it"),
        ("analyze crowd.jpg --model gone.onnx", "No such file"),
        ("analyze crowd.jpg --input-size huge", "input_size"),
        ("analyze crowd.jpg --min-score 2", "min_score"),
        ("analyze crowd.jpg --role sea", "camera.role"),
        ("analyze crowd.jpg --out notes.txt", "notes.txt"),
        ("run --camera gone.mp4", "gone.mp4: No such file"),
        ("run --camera cut.mp4", "corrupt"),
        ("run --camera crowd.mp4 --model damaged", "damaged"),
        ("run -c gone.toml", "No such file"),
        ("run -c typo.toml", "unknown key zmq.pubish"),
        ("run -c broken.toml", "line 1"),
        ("run --set threads=many", "threads"),
        ("run --set camera.fov=nan", "camera.fov"),
        ("run --set nope=1", "unknown key nope"),
        ("run --set threads", "KEY=VALUE"),
        ("run --set zmq.publish=tcp://0.0.0.0:5999", "zmq.key"),
        ("run --mavlink com3", "mavlink.url"),
        ("watch weather", "unknown topic"),
        ("sim --ground crowd.jpg", "--width"),
        ("sim --flights 0", "--flights"),
        ("calibrate", "--mavlink"),
        ("fly", "invalid choice"),
    ],
)
def test_a_mistake_is_one_line(files, arguments, cause):
    command, *rest = arguments.split()
    result = alight(command, f"--set=zmq.publish=tcp://127.0.0.1:{free_port()}", *rest, cwd=files)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1), result.stderr
    assert cause in result.stderr


def test_a_busy_port_and_an_absent_daemon():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        result = alight("run", "--set", f"zmq.publish={address}")
    assert (result.returncode, result.stderr) == (2, f"alight: cannot listen on {address}: Address already in use\n")
    result = alight("land", "--connect", address)
    assert (result.returncode, result.stderr) == (2, f"alight: no alight answers at {address}\n")


def test_one_bad_picture_does_not_stop_a_folder(files, tmp_path):
    for source, name in (
        ("crowd.jpg", "a2.JPG"),
        ("cut.jpg", "a3.jpg"),
        ("crowd.jpg", "a10 é.jpg"),
        ("notes.txt", "._a2.jpg"),
    ):
        shutil.copy(files / source, tmp_path / name)
    result = alight("analyze", tmp_path, "--json")
    assert [json.loads(line)["source"] for line in result.stdout.splitlines()] == ["a2.JPG", "a10 é.jpg"]
    assert re.fullmatch(r"alight: .*a3.jpg.*\n", result.stderr)


def test_each_recording_is_judged_on_its_own(files):
    found = messages(alight("analyze", *["crowd.jpg"] * 3, "crowd.mp4", "crowd.avi", "--json", cwd=files))
    assert [(m["source"], m["frame"]) for m in found if m["topic"] == "alert"] == [("crowd.mp4", 1), ("crowd.avi", 1)]
    assert found[0]["objects"] == found[2]["objects"]
    assert found[0]["crowd"]["present"]
    assert [m["seq"] for m in found if m["topic"] == "detections"] == list(range(83))


def test_out_never_overwrites_an_input(files, tmp_path):
    for name in ("crowd.jpg", "crowd.mp4"):
        shutil.copy(files / name, tmp_path)
    found = messages(alight("analyze", tmp_path, "--out", tmp_path, "--json"))
    assert all((tmp_path / name).read_bytes() == (files / name).read_bytes() for name in ("crowd.jpg", "crowd.mp4"))
    assert cv2.VideoCapture(str(tmp_path / "crowd-2.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 40
    risk, (x0, y0, x1, y1) = (
        cv2.imread(str(tmp_path / "crowd.risk.png"), cv2.IMREAD_UNCHANGED),
        found[0]["objects"][0]["box"],
    )
    assert risk.shape == (360, 640)
    assert risk[int(y0 + y1) // 2, int(x0 + x1) // 2] == 255
    assert risk.min() < 20


def test_a_config_saved_on_windows(tmp_path):
    text = (ROOT / "systemd" / "alight.toml").read_text()
    (tmp_path / "windows.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert config.load(tmp_path / "windows.toml") == config.load(ROOT / "systemd" / "alight.toml")
    assert config.load(None, ["camera.source=0", "camera.mount=[0, -90, 180]", "control=true"]).camera.turned == (
        0,
        -90,
        180,
    )


def test_a_config_with_every_earlier_key_still_loads():
    path = ROOT / "tests" / "samples" / "every-key.toml"
    written = msgspec.toml.decode(path.read_bytes())
    loaded = json.loads(msgspec.json.encode(config.load(path)))

    def kept(given, found):
        if isinstance(given, dict):
            return {key: kept(value, found[key]) for key, value in given.items()}
        return found

    assert kept(written, loaded) == written


def test_the_docs_list_every_key_with_its_default():
    def flat(values, prefix=""):
        return {
            k: v
            for name, value in values.items()
            for k, v in (
                flat(value, f"{name}.") if value and isinstance(value, dict) else {prefix + name: value}
            ).items()
        }

    rows = re.findall(
        r"^\| `([\w.]+)` \| (?:`(.+?)`|none) \|", (ROOT / "docs" / "configuration.md").read_text(), re.MULTILINE
    )
    assert {key: json.loads(value or "null") for key, value in rows} == flat(
        json.loads(msgspec.json.encode(config.Config()))
    )


def test_sim_on_a_picture(files):
    (flight,) = messages(alight("sim", "--ground", files / "crowd.jpg", "--width", 40, "--flights", 1, "--json"))
    assert flight["landed"]
    assert 0 < flight["touchdown"][0] < 640
    assert np.hypot(flight["touchdown"][0] - 320, flight["touchdown"][1] - 180) > 120


def test_bench():
    (report,) = messages(alight("bench", "--json"))
    assert 0 < report["milliseconds"]["network"] < report["milliseconds"]["total"]
    assert {"resize", "decode and track", "map", "encode", "assess and decide"} <= report["milliseconds"].keys()


def test_demo(tmp_path):
    (tmp_path / "demo.mp4").write_text("the user's own")
    found = messages(alight("demo", "--json", "--out", tmp_path))
    story = [m.get("kind", m["state"]) for m in found if m["topic"] in ("alert", "landing") and m["state"] != "cleared"]
    assert story.index("crowd") < story.index("descend") < story.index("abort") < story.index("commit")
    assert story.index("drone") < story.index("descend")
    assert story[-1] == "landed"
    assert (tmp_path / "demo.mp4").read_text() == "the user's own"
    assert cv2.VideoCapture(str(tmp_path / "demo-2.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 100
    (log,) = (tmp_path / "demo-logs").iterdir()
    assert alight("replay", log, "--check").returncode == 0


def test_person_accuracy(data):
    scores = box_scores(open_job(ROOT / "tools" / "recipes" / "ground.toml", data), Product("ground"))["people"]
    assert scores["person_ap50"] >= 35
    assert scores["vehicle_ap50"] >= 62
