"""The sky role, with the shipped model."""

import json

import cv2
import numpy as np
import pytest

from alight.config import Sky
from alight.engines.bundle import ModelCapabilities, Thresholds
from alight.geometry.view import View
from alight.labels import SKY_LABELS
from alight.perception.sky_cues import Candidate, gather
from alight.perception.sky_verdict import Judge
from alight.sim import sky

from .product import alight


def analyze(*arguments):
    result = alight("analyze", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_boxes_of_any_label_on_one_thing_are_one_candidate():
    boxes = np.array([[0, 0, 40, 20, 0.8, 0], [90, 0, 99, 9, 0.5, 1], [2, 2, 12, 12, 0.4, 2]], np.float32)
    np.testing.assert_allclose([each.scores for each in gather(boxes, 4)], [[0.8, 0, 0.4, 0], [0, 0.5, 0, 0]])


def labels(scores, fps=30, step=0):
    judge, said = Judge(Sky(), ModelCapabilities(SKY_LABELS, False, Thresholds(score=0.68, track=0.25))), []
    for n, each in enumerate(scores):
        box = np.array([step * n, 0, step * n + 16, 8], np.float32)
        boxes, ids = judge([Candidate(box, np.array(each, np.float32))], n / fps, np.eye(3), False)
        said.append(SKY_LABELS[int(boxes[0, 5])] if ids[0] else None)
    return said


@pytest.mark.parametrize("fps", [2, 30])
def test_a_hovering_drone_is_reported_at_any_frame_rate(fps):
    assert labels([(0.85, 0, 0, 0)] * 9, fps)[4:] == ["drone"] * 5


def test_a_bird_that_looks_like_a_drone_for_a_moment_stays_a_bird():
    assert set(labels([(0, 0.7, 0, 0)] * 15 + [(0.9, 0, 0, 0)] * 4)) == {None, "bird"}


def test_speed_makes_up_for_a_doubtful_look():
    assert [labels([(0.6, 0, 0, 0)] * 20, step=step)[-1] for step in (0, 15)] == [None, "drone"]


def test_a_single_still_shows_a_drone(tmp_path):
    view = View.of((0, 0, 0), np.eye(3), (0, 10, 0), sky.SIZE, 80)
    picture, middle = sky.render(sky.draw_panorama(54), sky.Intruder(), view, 0, 0)
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    (tmp_path / "two.toml").write_text("[cameras.sky]\nsource = '/dev/video1'\n")
    (found,) = analyze(tmp_path / "a.png", "--role", "sky", "-c", tmp_path / "two.toml", "--out", tmp_path / "out")
    ((x0, y0, x1, y1),) = [each["box"] for each in found["objects"] if each["label"] == "drone"]
    assert x0 < middle[0] < x1 and y0 < middle[1] < y1
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"a.jpg", ".alight-outputs"}


def test_the_gimbal_keeps_a_crossing_drone_in_the_central_third():
    pursuit = json.loads(alight("sim", "--role", "sky", "--seed", 1, "--flights", 1, "--json").stdout)
    assert pursuit["alerts"] == 1
    assert pursuit["centred"] >= 0.95


def test_a_real_drone_raises_one_alert_in_time(data):
    clip = min((data / "sky" / "clips").glob("V_DRONE_*"))
    raised = [each for each in analyze(clip, "--role", "sky") if each.get("state") == "raised"]
    assert {(each["kind"], each["id"]) for each in raised} == {("drone", 1)}
    assert raised[0]["frame"] <= 9
