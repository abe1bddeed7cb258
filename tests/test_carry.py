"""Key frames."""

import json

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from alight.cameras.frame import Frame
from alight.cli.bench import level_flight
from alight.cli.draw import open_video
from alight.config import Config
from alight.daemon.flight_side import FlightSide
from alight.daemon.vision import Vision
from alight.geometry.view import View
from alight.perception.carry import Schedule
from alight.records import VisionRequest
from alight.sim.render import render
from alight.sim.world import CROWD_PLACE, park

from .product import alight


@pytest.fixture(scope="module")
def pan():
    world = park(54)
    views = (View.of((CROWD_PLACE[0], 0.3 * n, -14), np.eye(3), (0, -90, 0), (640, 360), 80) for n in range(8))
    return [Frame(render(world.ground, world.actors, view, 0, n)[0], n / 30, n, "pan") for n, view in enumerate(views)]


def test_boxes_move_with_the_picture_and_are_marked(pan, tmp_path):
    video = open_video(tmp_path / "pan.mp4", 30, pan[0].size)
    for frame in pan:
        video.write(frame.picture)
    video.release()
    result = alight("analyze", tmp_path / "pan.mp4", "--json", "--set", "key_frames=4", "--out", tmp_path / "out")
    messages = [json.loads(line) for line in result.stdout.splitlines()]
    found = [each for each in messages if each["topic"] == "detections"]
    assert [each["carried"] for each in found] == [False, True, True, True] * 2
    assert [each["frame"] for each in messages if each["topic"] == "alert"] == [4]
    before = {each["track"]: each["box"][0] for each in found[0]["objects"]}
    shifts = [each["box"][0] - before[each["track"]] for each in found[3]["objects"]]
    assert np.median(shifts) == pytest.approx(-0.9 * 381 / 13, abs=2)
    risk = cv2.VideoCapture(str(tmp_path / "out" / "pan.risk.mp4"))
    assert [risk.read()[1].min() > 100 for _ in range(2)] == [False, True]


def test_a_carried_frame_is_no_sight_of_the_ground(pan, detector):
    config = Config(key_frames=8)
    vision = Vision(config, detector)
    flight = FlightSide(config, None, lambda _: None, 0.0)
    request = level_flight(0.0, (CROWD_PLACE[0], 0.0, -14.0), (0.0, 0.0, 0.0))
    flight.aircraft = request.aircraft
    flight.tick(0.0)
    flight.see(vision.place(vision.perceive(pan[0]), request), 0.0)
    flight.see(replace(vision.carry(pan[1]), time=5.0), 5.0)
    flight.tick(5.0)
    assert flight.mapper.notes.assessment.time == pan[0].time
    assert [alert.kind for alert in flight.alerts] == ["camera_lost"]
    assert vision.carry(pan[2], lambda: VisionRequest(landing=True)) is None


@pytest.mark.parametrize(("work", "carrying"), [(0.01, False), (0.04, False), (0.2, True)])
def test_it_switches_on_only_when_the_board_falls_behind(work, carrying):
    schedule, now, keys, carried = Schedule(None), 0.0, 0, 0
    while now < 30:
        frame = Frame(np.zeros((1, 1, 3)), int(now * 30) / 30, int(now * 30), "camera")
        if schedule.carries(frame, now):
            now, carried = now + 0.005, carried + 1
        else:
            now, keys = now + work, keys + 1
            schedule.keyed(frame, work, now)
        now = max(now, (frame.number + 1.001) / 30)
    assert bool(carried) == carrying
    assert keys >= 0.6 * 30 / max(work, 1 / 30)
