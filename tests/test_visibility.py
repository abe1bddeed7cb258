"""Blindness is regional: each fault of a picture makes its own pixels unseen, and no others."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from alight.cameras.frame import Frame
from alight.geometry.view import View
from alight.landing.freeze import FreezeCheck
from alight.landing.observer import _ground_motion
from alight.perception.motion import match_points, transform
from alight.perception.scene import SceneReader
from alight.perception.visibility import StaleBlocks, legible
from alight.records import Blindness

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


def freeze_verdicts(speed, slides, spoil=lambda grey, rng: grey, epochs=None, stuck_rows=0, height=20):
    """For a level flight in which the picture has slid by so many pixels at each frame."""
    rng = np.random.default_rng(1)
    ground = cv2.GaussianBlur(lawn(), (0, 0), 1)
    stale = np.indices(ground.shape)[0] < stuck_rows
    check = FreezeCheck()
    before = ground
    verdicts = []
    for frame, slide in enumerate(slides):
        grey = cv2.warpAffine(ground, np.array([[1.0, 0, 0], [0, 1, slide]]), (160, 90), borderMode=cv2.BORDER_WRAP)
        grey = np.where(stale, ground, spoil(grey, rng)).astype(np.uint8)
        view = View.of(np.array([speed * frame / 5, 0, -height]), np.eye(3), (0, -90, 0), (640, 360), 80)
        aircraft = SimpleNamespace(epoch=epochs[frame] if epochs else 0)
        request = SimpleNamespace(aircraft=aircraft, ground_level=0.0, level_confirmed=True)
        verdicts.append(check(SimpleNamespace(grey=grey, matches=match_points(before, grey)), stale, view, request))
        before = grey
    return verdicts


@pytest.mark.parametrize("stuck_rows", [0, 60])
@pytest.mark.parametrize(("speed", "slide"), [(2.0, 1.9), (0.2, 0.19), (0.0, 0.0)])
def test_a_picture_that_keeps_pace_with_the_aircraft_is_never_frozen(speed, slide, stuck_rows):
    assert not any(freeze_verdicts(speed, slide * np.arange(60), stuck_rows=stuck_rows))


def test_a_wander_of_the_position_does_not_freeze_a_low_hover():
    assert not any(freeze_verdicts(0.2, [0] * 10, height=4.5))


LINK_FAULTS = {
    "none": lambda grey, rng: grey,
    "noise": lambda grey, rng: grey + rng.normal(0, 3, grey.shape),
    "flicker": lambda grey, rng: grey + rng.normal(0, 3),
    "jitter": lambda grey, rng: cv2.getRectSubPix(grey, (160, 90), (79.5 + rng.uniform(-0.5, 0.5), 44.5)),
}


@pytest.mark.parametrize("fault", LINK_FAULTS)
def test_a_frozen_picture_stays_frozen_whatever_the_link_adds(fault):
    assert all(freeze_verdicts(2.0, [0] * 200, LINK_FAULTS[fault])[5:])


def test_a_frozen_picture_stays_frozen_through_an_estimator_reset():
    assert all(freeze_verdicts(2.0, [0] * 20, epochs=[0] * 10 + [1] * 10)[5:])


def test_a_frozen_picture_is_live_as_soon_as_it_moves():
    assert freeze_verdicts(2.0, [0] * 10 + [19, 21])[-3:] == [True, False, False]


@pytest.mark.parametrize(("buffers", "blind"), [(1, Blindness.FROZEN), (4, Blindness.FROZEN), (12, None)])
def test_a_ring_of_old_frames_is_a_frozen_picture(buffers, blind):
    read = SceneReader((160, 90), live=True)
    for number in range(12):
        picture = cv2.cvtColor(lawn(number % buffers), cv2.COLOR_GRAY2BGR)
        scene = read(Frame(picture, number / 10, number, "camera"), SimpleNamespace(small=picture, crowd=None))
    assert scene.blind is blind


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
