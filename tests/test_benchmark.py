"""What tools/benchmark times, and not how long that takes."""

import contextlib

import numpy as np
import pytest

from alight.errors import UserError
from alight.geometry.view import View
from alight.links.flightlog.reader import Log
from alight.sim.render import render
from alight.sim.world import CROWD_PLACE, park
from tools.benchmark import pipelines

SIZE, _ = pipelines.SIZES["ground"]
FRAMES = 20


def test_each_timed_frame_ends_in_a_decision_about_the_map(tmp_path):
    world = park(0)
    view = View.of((*CROWD_PLACE, -pipelines.HEIGHT), np.eye(3), (0, -90, 0), (960, 540), 80)
    picture, _ = render(world.ground, world.actors, view, 0.0, 0)
    frames = pipelines.pans([picture] * (pipelines.FRAMES // FRAMES), SIZE)[:FRAMES]
    with contextlib.ExitStack() as stack:
        times = pipelines.Ours(stack, tmp_path, "threads=1", posed=True)(frames)
    (path,) = (tmp_path / "logs").iterdir()
    ticks = [entry.value for entry in Log(path) if entry.topic == "tick"]
    assert len(ticks) == len(times) == FRAMES
    assessment = ticks[-1]["inputs"]["assessment"]
    assert assessment["time"] == ticks[-1]["inputs"]["now"]
    assert assessment["height"] == pytest.approx(pipelines.HEIGHT, abs=1)
    assert assessment["people_near"]
    assert "Goto" in [command["type"] for command in ticks[-1]["commands"]]


def test_pictures_that_blind_the_landing_are_not_timed(tmp_path):
    with contextlib.ExitStack() as stack, pytest.raises(UserError, match="no landing to time"):
        pipelines.Ours(stack, tmp_path, "threads=1", posed=True)(np.zeros((FRAMES, 360, 640, 3), np.uint8))
