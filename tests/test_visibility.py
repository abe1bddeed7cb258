"""Blindness is regional: each fault of a picture makes its own pixels unseen, and no others."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from alight.geometry.view import View
from alight.landing.freeze import FreezeCheck
from alight.landing.observer import _ground_motion
from alight.perception.motion import match_points, transform
from alight.perception.visibility import StaleBlocks, legible

METRES_A_PIXEL = 0.15
SPOILED = np.s_[40:, :]
INTACT = np.s_[:30, :]


def lawn(seed=0):
    return np.random.default_rng(seed).integers(90, 130, (90, 160), np.uint8)


FAULTS = {
    "decoder green": lambda part: 75,
    "glare": lambda part: 255,
    "darkness": lambda part: part // 12,
    "a smear": lambda part: cv2.GaussianBlur(part, (0, 0), 4),
    "a repeated row": lambda part: part[:1],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_spoiled_part_is_not_legible(fault):
    grey = lawn()
    grey[SPOILED] = FAULTS[fault](grey[SPOILED])
    usable = legible(grey, METRES_A_PIXEL)
    assert usable[INTACT].all()
    assert not usable[42:].any()


def test_a_frozen_picture_is_stale_under_a_ticking_overlay():
    stale_blocks = StaleBlocks()
    for frame in range(6):
        picture = lawn()
        picture[INTACT] = lawn(frame)[INTACT]
        stale = stale_blocks(picture, frame * 0.2)
        assert not stale[INTACT].any()
    assert stale[SPOILED].all()


def test_a_block_that_a_codec_repeats_for_a_moment_is_not_stale():
    stale_blocks = StaleBlocks()
    assert not any(stale_blocks(lawn(frame // 4), frame / 30).any() for frame in range(30))


@pytest.mark.parametrize(("speed", "slide", "frozen"), [(2.0, 0.0, True), (2.0, 0.012, False), (0.0, 0.0, False)])
def test_a_picture_is_frozen_only_if_it_stands_still_while_the_aircraft_moves(speed, slide, frozen):
    check = FreezeCheck()
    request = SimpleNamespace(aircraft=None, ground_level=0.0, level_confirmed=True)
    seen = SimpleNamespace(motion=np.array([[1, 0, 0], [0, 1, slide], [0, 0, 1]]))
    views = [
        View.of(np.array([speed * frame / 5, 0, -20]), np.eye(3), (0, -90, 0), (640, 360), 80) for frame in range(9)
    ]
    assert [check(seen, view, request) for view in views][-1] == frozen


def test_the_ground_is_followed_between_people_who_cover_every_usual_point():
    before = cv2.GaussianBlur(lawn(), (0, 0), 1)
    after = np.roll(before, 2, 1)
    matches = match_points(before, after)
    people = np.hstack([matches.after - 1, matches.after + 1])
    frame = SimpleNamespace(size=(160, 90))
    seen = SimpleNamespace(
        matches=matches, grey_before=before, grey=after, thumbnail=after, suspects=people, frame=frame
    )
    motion = _ground_motion(seen, np.ones(after.shape, bool))
    assert transform(motion, np.array([[0.5, 0.5]]))[0] == pytest.approx((0.5 + 2 / 160, 0.5), abs=0.002)
