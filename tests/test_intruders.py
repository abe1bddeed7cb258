"""When a drone alert is raised and released."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight.config import Camera, Config
from alight.daemon.roles import role_for
from alight.geometry.poses import Carriage
from alight.geometry.view import rotation
from alight.messages import Crowd, Detections, Object
from alight.records import VisionResult
from alight.roles import Context

SKY = Config(camera=Camera("sim", "sky", fov=90))


def drone(x=640, y=360, width=20, track=1, label="drone", height=None):
    height = height or width / 2
    return Object(label, 0.9, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), track)


def vision_result(objects, frame, carried=False, camera="sky"):
    found = Detections(camera, "sim", frame, (1280, 720), objects, Crowd(None, None, None, []), carried=carried)
    return VisionResult(found, frame / 30)


def story(frames):
    role = role_for(SKY)
    return [(n, a.id, a.state) for n, objects in enumerate(frames) for a in role.see(vision_result(objects, n))]


def test_confirmed_on_two_of_three_and_released_after_five_misses():
    shown = [1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0]
    assert story([[drone()] * each for each in shown]) == [(5, 1, "raised"), (15, 1, "cleared")]


@pytest.mark.parametrize(
    "frames",
    [
        [[drone(label="bird")]] * 9,
        [[drone(width=20 if n % 2 else 30)] for n in range(9)],
        [[drone(x=200 + 400 * (n % 2))] for n in range(9)],
        [[drone(width=6, height=60)]] * 9,
    ],
    ids=["a bird", "its size jumps", "its place jumps", "a pole"],
)
def test_the_implausible_raises_nothing(frames):
    assert story(frames) == []


def test_one_alert_for_each_intruder_whatever_the_tracker_calls_it():
    frames = [[drone(300, track=1 + n // 5 * 2), drone(900, track=2)] for n in range(20)]
    assert story(frames) == [(1, 1, "raised"), (1, 2, "raised")]
    again = story([[drone()]] * 3 + [[]] * 20 + [[drone(650, track=7)]] * 3 + [[]] * 200 + [[drone(track=8)]] * 3)
    assert [number for _, number, state in again if state == "raised"] == [1, 1, 2]


def test_carried_frames_neither_confirm_nor_release():
    role = role_for(SKY)
    assert not any(role.see(vision_result([drone()], n, carried=n > 0)) for n in range(9))
    assert role.see(vision_result([drone()], 9))
    assert not any(role.see(vision_result([], n, carried=True)) for n in range(10, 30))


def test_a_frozen_picture_shows_no_drone():
    role, frozen = role_for(SKY), vision_result([drone()], 0)
    frozen.detections.blind = "frozen picture"
    assert not any(role.see(frozen) for _ in range(9))


def test_bearings_count_from_the_nose_and_from_north():
    role = role_for(SKY)
    context = Context(carriage=Carriage(rotation(0, 0, math.radians(350)), heading=330))
    (alert,) = [a for n in range(3) for a in role.see(vision_result([drone(1280, 360)], n), context)]
    assert (alert.bearing, alert.true_bearing, alert.elevation, alert.closing) == (65, 35, 0, None)


@given(st.sampled_from([(-8, True), (0, False), (8, False)]), st.sampled_from([0, 400]), st.integers(0, 99))
def test_closing_is_told_from_growth_and_not_from_crossing(case, crossing, seed):
    (speed, closing), role, rng = case, role_for(SKY), np.random.default_rng(seed)
    for n in range(45):
        off = crossing * n / 30 / 640
        width, height = 1000 / (50 + speed * n / 30) * rng.normal(1, 0.02, 2) * (1 + off**2, (1 + off**2) ** 0.5 / 2)
        role.see(vision_result([drone(640 * (1 + off), width=width, height=height)], n))
    assert [each.closing for each in role.active.values()] == [closing]
