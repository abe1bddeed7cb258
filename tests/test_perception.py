import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight import alerts
from alight._core import Tracker
from alight.geometry.view import View, rotation
from alight.perception.crowd import counted
from alight.perception.motion import camera_motion, match_points, points_within, rescale, thumbnails, transform
from alight.perception.oddities import OddityCheck, shadows
from alight.sim.actors import Actor
from alight.sim.ground import Ground, draw_park
from alight.sim.render import SUN, render


def people(*centres, score=0.9, size=10):
    return np.array(
        [(x - size / 2, y - size, x + size / 2, y + size, score, 0) for x, y in centres], np.float32
    ).reshape(-1, 6)


@pytest.mark.parametrize("fps", [1, 3, 30])
def test_a_walker_keeps_one_track_at_any_rate(fps):
    tracker = Tracker(0.5, 0.1)
    assert {tuple(tracker.update(people((20 * n / fps, 0), (500, 300)), n / fps, None)) for n in range(8 * fps)} == {
        (1, 2)
    }


def test_a_fast_pan_is_taken_out():
    tracker, pan = Tracker(0.5, 0.1), np.array([[1, 0, 80], [0, 1, 0], [0, 0, 1.0]])
    assert {tuple(tracker.update(people((80 * n, 0), (80 * n + 80, 0)), n / 30, pan)) for n in range(20)} == {(1, 2)}


def test_weak_boxes_continue_a_track_but_start_none():
    tracker = Tracker(0.5, 0.1)
    tracker.update(people((0, 0)), 0, None)
    assert tracker.update(people((1, 0), (200, 0), score=0.2), 0.1, None).tolist() == [1, 0]


def test_tracks_survive_a_gap_but_not_a_long_one_or_a_step_back():
    tracker = Tracker(0.5, 0.1)
    ids = [
        tracker.update(people(*[(0, 0)] * shown), time, None).tolist()
        for time, shown in ((0, 1), (0, 1), (0.5, 0), (1, 1), (2, 0), (9, 1), (3, 1))
    ]
    assert ids == [[1], [1], [], [1], [], [2], [3]]
    with pytest.raises(ValueError, match="finite"):
        tracker.update(people(), float("nan"), None)


def test_doubtful_people_add_up():
    assert [len(counted(people(*[(0, 0)] * 8, score=score), 0.4)) for score in (0.29, 0.35, 0.4, 0.5)] == [0, 2, 4, 8]


def states(counts):
    watch, seen = alerts.Watch(), []
    for frame, count in enumerate(counts):
        watch = alerts.crowd_step(watch, frame / 30, count, 10)
        seen.append(int(watch.active))
    return seen


def test_alert_is_raised_on_two_of_three_and_cleared_after_five():
    assert states([12, 0, 0, 12, 0, 12, 0, 0, 0, 0, 0]) == [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0]


@given(st.lists(st.integers(7, 12), max_size=250))
def test_alert_never_flickers_around_the_tenth_person(counts):
    assert states(counts) == sorted(states(counts))


def test_alert_does_not_hold_for_ever_on_a_smaller_group():
    assert states([12, 12] + [8] * 400)[-1] == 0


def view(north, height=8.0, yaw=0.0):
    return View.of((north, 0, -height), rotation(0, 0, yaw), (0, -90, 0), (640, 360), 80)


@pytest.fixture(scope="module")
def lawn():
    park = draw_park(0)
    corner = next(
        (y, x) for y in range(0, 1600, 20) for x in range(0, 1600, 20) if not park.kinds[y : y + 330, x : x + 330].any()
    )
    return Ground(park.picture[corner[0] : corner[0] + 330, corner[1] : corner[1] + 330], park.scale)


def test_camera_motion_matches_the_geometry(lawn):
    views = view(0), view(0.8, 7.6, 0.05)
    motion = camera_motion(*(thumbnails(render(lawn, [], each, 0)[0], 4)[1] for each in views))
    pixels = np.array([(100.0, 60), (500, 250)])
    expected = transform(views[1].from_ground(0), views[0].to_ground(pixels, 0))
    np.testing.assert_allclose(transform(rescale(motion, 640, 360), pixels), expected, atol=2)
    assert camera_motion(*np.zeros((2, 90, 160), np.uint8)) is None


def oddities(lawn, cast, paint=lambda picture: None):
    check, before = OddityCheck(), None
    for frame in range(24):
        for actor in cast:
            actor.advance(0.1)
        picture = render(lawn, cast, view(frame * 0.15 - 3), 0, frame)[0]
        paint(picture)
        small, grey = thumbnails(picture, 4)
        found, before = check(small, frame / 10, None if before is None else camera_motion(before, grey), 0.084), grey
    return found


def test_own_shadow_is_no_hazard(lawn):
    found = oddities(lawn, [])
    assert not found.unexplained.any()
    assert not found.moving.any()


@pytest.mark.parametrize("kind", ["dog", "bicycle", "person"])
def test_a_thing_lying_still_is_unexplained(lawn, kind):
    found = oddities(lawn, [Actor(kind, np.array([0.5, 0]), 1, 0, lying=True)])
    assert found.unexplained[40:50, 75:85].sum() > 8
    assert not found.moving.any()


@pytest.mark.parametrize("metres", [1, 3])
def test_a_red_square_on_grass_is_unexplained_all_over(metres):
    picture = np.full((90, 160, 3), (58, 122, 86), np.uint8)
    half = round(metres / 0.2 / 2)
    square = np.s_[45 - half : 45 + half, 80 - half : 80 + half]
    picture[square] = 40, 40, 200
    assert OddityCheck()(picture, 0.0, None, 0.2).unexplained[square].mean() > 0.9


def test_the_ground_is_followed_in_the_part_of_a_picture_that_lives(lawn):
    views = view(0), view(0.8)
    before, after = (thumbnails(render(lawn, [], each, 0)[0], 4)[1] for each in views)
    before[30:] = after[30:] = 75
    living = np.zeros(before.shape, bool)
    living[:30] = True
    motion = match_points(before, after, points_within(living)).homography()
    pixels = np.array([(100.0, 40), (500, 70)])
    expected = transform(views[1].from_ground(0), views[0].to_ground(pixels, 0))
    np.testing.assert_allclose(transform(rescale(motion, 640, 360), pixels), expected, atol=2)
    assert points_within(np.ones(before.shape, bool)) is None


@pytest.mark.parametrize("colour", [(80, 77, 76), (58, 122, 86), (158, 168, 174)])
def test_a_person_in_black_is_no_shadow(colour):
    flat, black = Ground(np.full((900, 900, 3), colour, np.uint8), 0.05), Actor("person", np.array([2.0, -3]), 1, 3)
    picture, ((_, box),) = render(flat, [black], view(0, 15), 0)
    assert not shadows(picture, box[None, :4])[0]
    x, y = transform(view(0, 15).from_ground(0), SUN[None] * 15)[0]
    assert shadows(picture, np.array([[x - 9, y - 9, x + 9, y + 9]]))[0]


def test_a_running_dog_moves(lawn):
    assert oddities(lawn, [Actor("dog", np.array([0.0, -4]), 0, 1, 2.0, [np.array([0.0, 9])])]).moving.sum() > 8


def test_own_legs_hide_ground_but_are_no_hazard(lawn):
    found = oddities(lawn, [], lambda picture: cv2.line(picture, (0, 300), (150, 340), (230, 230, 230), 14))
    assert found.airframe[80, 19]
    assert not found.unexplained.any()
