"""The shipped bundles, and what alight does with one that is unsound or cannot see enough."""

import hashlib
import shutil

import numpy as np
import pytest

from alight.config import Config
from alight.engines.bundle import SHIPPED
from alight.errors import UserError
from alight.geometry.view import View
from alight.perception.models import load_detector
from alight.sim.render import render
from alight.sim.world import CROWD_PLACE, park

from .product import Running, alight


@pytest.fixture(scope="module")
def scene():
    world = park(54)
    return render(world.ground, world.actors, View.of((*CROWD_PLACE, -12), np.eye(3), (0, -90, 0), (1920, 1080), 80), 0)


@pytest.mark.parametrize("engine", ["tflite", "onnx"])
@pytest.mark.parametrize("size", ["small", "default", "large"])
def test_every_size_finds_a_drawn_crowd_once_each(scene, size, engine):
    picture, seen = scene
    people = np.array(
        [box for actor, box in seen if actor.kind == "person" and 0 < box[0] < 1900 and 0 < box[1] < 1060]
    )
    detector = load_detector(Config(input_size=size, engine=engine, threads=1))
    boxes = detector(picture, detector.capabilities.thresholds.score).boxes
    boxes, middles = boxes[boxes[:, 5] == 0], (people[:, None, :2] + people[:, None, 2:]) / 2
    assert ((boxes[:, :2] <= middles) & (middles <= boxes[:, 2:4])).all(2).any(1).mean() >= 0.85
    assert len(boxes) <= 1.3 * len(people)


def test_a_network_that_gives_other_answers_fails_its_check(tmp_path):
    shutil.copytree(SHIPPED / "ground", tmp_path / "bundle")
    manifest = tmp_path / "bundle" / "manifest.toml"
    manifest.write_text(manifest.read_text().replace('order = "rgb"', 'order = "bgr"'))
    with pytest.raises(UserError, match="fails its check"):
        load_detector(Config(model=str(manifest.parent)))


def test_weights_of_another_size_are_refused(tmp_path):
    shutil.copytree(SHIPPED / "ground", folder := tmp_path / "bundle")
    old, new = (hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in ("default.tflite", "small.tflite"))
    shutil.copy(folder / "small.tflite", folder / "default.tflite")
    (folder / "manifest.toml").write_text((folder / "manifest.toml").read_text().replace(old, new))
    with pytest.raises(UserError, match=r"takes \(384, 224\), but its manifest says"):
        load_detector(Config(model=str(folder)))


def test_with_crowd_fcn_alight_watches_but_does_not_steer():
    with Running("--camera", "sim", "--model", "crowd-fcn", "--set", "control=true") as daemon:
        crowd = daemon.wait("detections")["crowd"]
        status = daemon.wait("status", autopilot="ArduCopter")
        answer = alight("land", "--connect", daemon.address)
    assert (crowd["count"], np.shape(crowd["risk"])) == (None, (16, 16))
    assert not status["control"]
    assert "model locates nobody" in status["problems"]
    assert "model locates nobody" in answer.stdout + answer.stderr
