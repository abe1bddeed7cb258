"""Faults that strike at an awkward moment, or together, under the real map and rules."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from alight.config import Config, Landing
from alight.landing.beam_offset import Gap, fixed_offset
from alight.landing.height import HeightEstimator
from alight.landing.parallax import Measurement
from alight.landing.state import Phase, Reason
from alight.records import Aircraft, Blindness, Goto, Observation, SetMode, SteerTo

from .field import ENDS, LAWN, TICK, TREES, Field

HUDDLE = np.array([(0, 0), (1, 0), (0, 1)])


def field_with(height=16.0, people=(), **settings):
    field = Field(height, people, config=Config(control=True, landing=Landing(**settings)))
    field.battery = 600.0
    return field


def commit_height(field):
    ((_, _, position),) = field.until(*ENDS).entered(Phase.COMMIT)
    return -position[2]


def descend_to(field, height):
    field.until(Phase.DESCEND)
    while field.height > height:
        field.tick()
    return field


def test_a_trigger_in_a_moment_without_a_position_starts_from_the_next_one():
    field = field_with(people=HUDDLE + np.array([100, 0]))
    field.position[0] = 100
    field.run(3).positioned = False
    field.trigger().positioned = True
    assert field.mode == "auto"
    assert commit_height(field) < 3
    assert 5 < field.nearest_person() < 12


def test_a_moment_without_a_position_does_not_give_up_the_site():
    field = descend_to(field_with().run(2).trigger(), 8)
    field.positioned = False
    field.run(0.4).positioned = True
    assert commit_height(field) < 3
    assert len(field.entered(Phase.DESCEND)) == 1


@pytest.mark.parametrize("seconds", [5.6, 5.8, 6.0, 6.2])
def test_a_moment_without_a_position_does_not_lose_the_refuge(seconds):
    field = field_with(people=HUDDLE).run(3)
    field.camera = False
    field.run(1.4).trigger().run(seconds).positioned = False
    field.run(0.4).positioned = True
    assert field.until(*ENDS).nearest_person() > 5


@pytest.mark.parametrize("people", [HUDDLE, list(itertools.product(range(-12, 21, 2), repeat=2))])
def test_with_picture_and_motion_at_odds_it_still_leaves_the_people_below(people):
    field = field_with(people=people)
    field.motion = np.linalg.inv
    field.position[0] = -75
    field.cruise = np.array([2.5, 0, 0])
    field.run(30).trigger().until(*ENDS)
    assert field.landing.blindness is Blindness.DISAGREES
    assert field.nearest_person() > 4


@pytest.mark.parametrize(("people", "goes_there"), [((), True), (HUDDLE + np.array([6, 0]), False)])
def test_a_blind_landing_takes_the_safe_point_only_if_nobody_was_seen_on_it(people, goes_there):
    field = field_with(people=people)
    field.terrain = TREES
    field.reports = {"safe_point": (6.0, 0.0)}
    field.run(3).trigger().camera = False
    metres = math.dist(field.until(*ENDS).position[:2], (6, 0))
    assert metres < 1 if goes_there else metres > 5


@pytest.mark.parametrize("offset", [-10, -6, -3, -1.5, 3])
@pytest.mark.parametrize("from_height", [99, 12])
def test_a_rangefinder_with_an_offset_is_corrected_before_the_commit(offset, from_height):
    field = field_with().run(2).trigger()
    if from_height < field.height:
        descend_to(field, from_height)
    field.beam = lambda height: height + offset if height + offset > 0.2 else None
    assert 1 < commit_height(field) < 3


@pytest.mark.parametrize("from_height", [9, 7, 6])
@pytest.mark.parametrize(("share", "correction"), [(1.3, -2.0), (1.3, -2.5), (1.0, -1.5)])
def test_a_rangefinder_that_was_corrected_wrongly_does_not_commit_high(share, correction, from_height):
    """A noisy picture can make a beam that is out by a share pass for one that is out by a fixed amount."""
    field = field_with()
    field.beam = lambda height: share * height
    descend_to(field.run(2).trigger(), from_height)
    estimate = field.mapper.notes.height
    estimate.correct_beam(field.now, correction)
    assert 1 < commit_height(field) < 3


@pytest.mark.parametrize(("gap", "expected"), [(lambda height: 3, 3), (lambda height: 0.4 * height, None)])
def test_only_a_gap_that_is_the_same_at_every_height_is_the_rangefinders(gap, expected):
    gaps = [Gap(gap(height), 0.1 * height, height) for height in (12, 9, 7, 5)]
    assert fixed_offset(gaps) == pytest.approx(expected)
    assert fixed_offset(gaps[:1] * 8) is None


def test_a_picture_that_goes_wrong_for_a_moment_does_not_correct_a_true_rangefinder():
    field = field_with(13.0)
    field.ticks_a_frame = 6
    field.cruise = np.array([2.5, 0, 0])
    field.run(4).trigger().until(Phase.DESCEND).run(3)
    field.motion = lambda true: true @ true @ true
    field.run(3).mend()
    assert field.run(1).mapper.notes.height.rangefinder.offset == 0


@pytest.mark.parametrize("seed", range(6))
def test_a_noisy_rangefinder_leaves_the_level_to_the_picture(seed):
    rng = np.random.default_rng(seed)
    estimate = HeightEstimator(level=0.0, doubt=0.3)
    for tick in range(250):
        down = tick * 0.15 / 4 - 16
        if tick % 3 == 0:
            error = rng.normal(0, 1)
        estimate.hear(tick / 25, Aircraft(True, "guided", (0.0, 0.0, down), beam_length=error - down), open_below=True)
    assert estimate.doubt >= 0.5
    assert abs(estimate.level) < 3 * estimate.doubt
    assert not estimate.confirmed(10.0, down)


def test_a_picture_that_misjudges_level_flight_does_not_correct_a_true_rangefinder():
    """As with a wrong field of view, which spoils what level flight measures, and not what a descent does."""
    field = field_with(28.0)
    field.motion = lambda true: true @ true if true[0, 0] == pytest.approx(true[2, 2]) else true
    for cruise, seconds in ((0, 0, 1.5), 6), ((2.5, 0, 0), 8), ((0, 0, 1.5), 6), ((2.5, 0, 0), 1.6):
        field.cruise = np.array(cruise)
        for _ in range(round(seconds / TICK)):
            field.tick()
            assert field.mapper.notes.height.rangefinder.offset == 0


def test_an_updraught_does_not_commit_it():
    field = descend_to(field_with().run(2).trigger(), 14)
    held = field.position
    for _ in range(25):
        field.position = held
        field.tick()
    assert commit_height(field) < 3


def test_a_vertical_speed_that_reads_nothing_does_not_commit_it():
    field = descend_to(field_with().run(2).trigger(), 15)
    field.reports = {"velocity": (0.0, 0.0, 0.0)}
    assert commit_height(field) < 3


def test_a_low_fence_neither_pushes_it_down_nor_sends_it_along_at_head_height():
    field = field_with(2.5)
    field.reports = {"ceiling": 0.2}
    field.run(2).trigger().run(20)
    assert field.position == pytest.approx((0, 0, -2.5), abs=0.1)


def test_steering_does_not_keep_a_site_beyond_its_limit():
    field = field_with(people=[(0, 0)], steer_metres=3).run(2).trigger().until(Phase.APPROACH)
    field.people = [np.array(field.landing.site)]
    field.reports = {"failsafe": 1}
    field.until(Phase.LANDED)
    assert math.hypot(*field.position[:2]) < 4
    assert field.nearest_person() > 3


def test_after_a_takeover_even_a_failsafes_landing_is_left_alone():
    field = field_with()
    field.reports = {"sticks": (1500,) * 4}
    field.run(2).trigger().run(1).reports = {"sticks": (1800, 1500, 1500, 1500)}
    handed_back = field.run(4).now
    field.reports["failsafe"] = 1
    field.mode = "land"
    later = [command for time, command in field.run(3).commands if time > handed_back]
    assert not any(isinstance(command, Goto | SteerTo | SetMode) for command in later)


@pytest.mark.parametrize("doubt", ["battery", "height"])
def test_a_doubtful_start_does_not_ditch_a_healthy_battery(doubt):
    field = field_with()
    field.battery = 300.0
    field.terrain = TREES
    if doubt == "battery":
        field.gauge = lambda seconds: None
    else:
        field.frame_shift = np.array([0, 0, -300.0])  # the ground lies far above home
        field.beam = lambda height: None
        field.camera = False
    field.run(2).trigger().run(3.4).mend()
    assert field.run(32).landing.phase is Phase.SEARCH
    field.terrain = LAWN
    assert field.until(*ENDS).landing.reason is Reason.STAND_CLEAR


def test_a_slow_aircraft_flies_no_farther_blind():
    field = field_with(speed=0.5)
    field.terrain = TREES
    field.run(2).trigger().run(3).blind = Blindness.NO_DETAIL
    sighted = len(field.track)
    field.reports = {"velocity": (0.49, 0.0, 0.0)}
    places = [position[:2] for _, _, position in field.until(*ENDS).track[sighted:]]
    assert 20 < sum(itertools.starmap(math.dist, itertools.pairwise(places))) < 50


@pytest.mark.parametrize("metres_on", [38, 41, 44, 47, 50, 53])
def test_blind_flight_counts_from_the_last_frame_of_a_slow_board(metres_on):
    field = field_with()
    field.ticks_a_frame = 6
    field.terrain = TREES
    field.reports = {"safe_point": (200.0, 0.0)}
    field.run(3.6).trigger().run(7.0).camera = False
    lost_at = field.position[0]
    field.reports = {"safe_point": (lost_at + metres_on, 0.0)}
    assert field.until(*ENDS).position[0] - lost_at < 46


def test_a_camera_that_died_long_ago_does_not_put_the_safe_point_out_of_reach():
    field = field_with()
    field.cruise = np.array([3.0, 0.0, 0.0])
    field.camera = False
    safe_point = field.run(30).position[0] + 43, 0.0
    field.reports = {"safe_point": safe_point}
    assert math.dist(field.trigger().until(*ENDS).position[:2], safe_point) < 1


def test_until_the_height_is_known_a_search_does_not_brake_between_legs():
    field = field_with(height=120.0)
    field.beam = lambda height: None
    field.motion = lambda true: None
    field.run(2).trigger().run(4)
    for _ in range(80):
        here = field.position[:2]
        setpoint = next(command for _, command in reversed(field.run(TICK).commands) if isinstance(command, Goto))
        assert math.dist(here, setpoint.position[:2]) == pytest.approx(field.config.landing.speed)


@pytest.mark.parametrize("seed", range(5))
def test_a_picture_that_is_out_by_a_share_seldom_lowers_the_ground(seed):
    """A fisheye lens puts the ground a third too far off, give or take."""
    rng = np.random.default_rng(seed)
    heights = np.array([20.0, 17.0, 14.5, 12.0])
    doubts = 0.12 * heights
    descents = 0.34 * heights + rng.normal(0, doubts / 2, (200, len(heights)))
    assert sum(bool(fixed_offset(list(map(Gap, metres, doubts, heights)))) for metres in descents) < 4


def test_a_search_stays_within_sight_of_where_it_began():
    field = field_with(speed=8)
    field.ticks_a_frame = 6
    field.terrain = TREES
    field.run(2).trigger().run(140)
    assert 100 < max(math.hypot(*position[:2]) for _, _, position in field.track) < 320


def test_haze_in_a_descent_does_not_commit_it_high():
    field = descend_to(field_with().run(2).trigger(), 10)
    field.hazy = True
    assert commit_height(field) < 3
    assert field.landing.reason is Reason.LANDING_UNSEEN


@pytest.mark.parametrize("from_the_start", [False, True])
def test_in_haze_it_still_leaves_someone_who_shows_from_close_by(from_the_start):
    field = field_with()
    field.hazy = from_the_start
    field.run(2).trigger()
    descend_to(field, 12).hazy = True
    field.people.append(field.position[:2] + 0.5)
    assert commit_height(field) < 3
    assert field.nearest_person() > 4


def test_what_passes_for_a_person_only_from_close_by_is_not_returned_to():
    field = field_with().run(2).trigger().until(Phase.DESCEND)
    phantom = np.add(field.position[:2], (0, 2))
    while field.landing.phase not in ENDS:
        field.people = [phantom] if field.height < 5 else []
        field.tick()
    assert len(field.entered(Phase.ABORT)) == 1
    assert field.landing.reason is Reason.STAND_CLEAR


def test_a_blind_landing_keeps_away_from_where_a_descent_was_aborted():
    field = descend_to(field_with().run(2).trigger(), 7)
    spot = field.position[:2]
    field.people = [spot + 0.5]
    field.until(Phase.ABORT).people = []
    field.run(0.8).hazy = True
    field.until(*ENDS)
    assert math.dist(field.position[:2], spot) > 4.5


def test_ground_that_is_unsafe_only_from_close_by_does_not_use_up_the_battery():
    field = field_with(max_seconds=30).run(2).trigger()
    while field.landing.phase not in ENDS:
        field.terrain = TREES if field.height < 11 else LAWN
        field.tick()
    assert field.now < 120
    assert field.landing.reason is Reason.LEAST_BAD


def hazy_descent(field):
    field.hazy = True
    return descend_to(field.run(2).trigger(), 12)


def test_in_haze_a_failsafes_landing_is_steered_off_someone_below():
    field = hazy_descent(field_with())
    field.people.append(field.position[:2] + 0.5)
    field.until(Phase.ABORT).reports = {"failsafe": 1}
    assert field.until(Phase.LANDED).nearest_person() > 3


def test_a_descent_in_haze_is_given_up_if_the_haze_clears_over_trees():
    field = hazy_descent(field_with())
    field.hazy = False
    field.terrain = TREES
    assert field.until(Phase.ABORT, *ENDS).landing.phase is Phase.ABORT


def test_in_haze_it_steps_aside_after_each_abort_and_no_farther():
    field = hazy_descent(field_with())
    while field.landing.phase not in ENDS:
        field.people = [field.position[:2] + 0.5] if field.height < 6 and len(field.landing.aborted) < 4 else []
        field.run(0.4)
    places = [*field.landing.aborted, field.position[:2]]
    assert len(places) == 5
    assert all(5 < step < 13 for step in itertools.starmap(math.dist, itertools.pairwise(places)))


def test_haze_under_a_low_ceiling_does_not_hover_away_the_battery():
    field = field_with(height=4)
    field.reports = {"ceiling": -4.0}
    field.hazy = True
    assert field.run(2).trigger().until(*ENDS).now < 60


@pytest.mark.parametrize("beam", [lambda height: height, lambda _: None], ids=["rangefinder", "picture"])
@pytest.mark.parametrize("rise", [-4, 3, 4])
def test_after_an_abort_it_does_not_hover_over_ground_at_another_level(rise, beam):
    field = field_with(20.0)
    field.beam = beam
    field.cruise = np.array([2.5, 0, 0])
    descend_to(field.run(4).trigger(), 6).people.append(field.position[:2] + 0.5)
    field.until(Phase.APPROACH)
    for _ in range(10):
        field.run(TICK).slope(rise / 10)
    field.until(Phase.DESCEND, seconds=20)
    assert commit_height(field) < 3


@pytest.mark.parametrize(("pictured_level", "confirmed"), [(0.4, True), (-1.0, True), (1.5, False), (6.3, False)])
def test_a_picture_that_puts_the_ground_farther_off_does_not_confirm_a_commit(pictured_level, confirmed):
    """A wrong field of view makes every measurement of level flight agree on a level that is metres too high."""
    measurements = [Measurement(0.0, 0.9)] * 5 + [Measurement(pictured_level, 2.3, vertical=True)]
    estimate = HeightEstimator(parallax=SimpleNamespace(measure=lambda *_: measurements.pop(0)))
    for time in range(6):
        estimate.see(Observation(time))
    assert estimate.confirmed(10.0, down=estimate.level - 2.2) == confirmed
    assert estimate.confirmed(10.0, down=estimate.level - 20)


@pytest.mark.parametrize("ticks_a_frame", [1, 2])
@pytest.mark.parametrize(("below", "short"), [(6, 2), (5.5, 2), (5, 2.5), (7, 3)])
def test_a_rangefinder_that_steps_short_late_in_a_descent_does_not_commit_high(below, short, ticks_a_frame):
    field = field_with()
    field.ticks_a_frame = ticks_a_frame
    descend_to(field.run(2).trigger(), below).beam = lambda height: max(height - short, 0.1)
    assert commit_height(field) < 3


def test_a_height_that_is_revised_in_every_descent_does_not_spend_the_battery():
    field = field_with(max_seconds=40)
    field.beam = lambda height: max(height - 3, 0.1) if height < 8 else height
    field.run(2).trigger().until(*ENDS, seconds=80)
    assert field.landing.reason is not Reason.STAND_CLEAR


@pytest.mark.parametrize(("name", "bad"), [("camera", False), ("hazy", True), ("blind", Blindness.DARK)])
def test_a_camera_that_drops_out_again_and_again_does_not_spend_the_battery(name, bad):
    field = field_with(max_seconds=30).run(2).trigger()
    while field.landing.phase not in ENDS:
        assert field.now < 70
        setattr(field.run(8), name, bad)
        field.run(2).mend()
    assert commit_height(field) < 3
