"""The rules that keep people safe, over random histories of what the sensors say."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alight.config import Config, Landing
from alight.landing.assessment import Veto
from alight.landing.height import HeightEstimator
from alight.landing.state import FLYING, Phase, Reason
from alight.records import Aircraft, Blindness

from .field import ENDS, GRID, LAWN, TICK, TREES, Field, shows

FLIGHTS = settings(max_examples=20)
SIDEWAYS = np.array([[1, 0, 0.06], [0, 1, 0.05], [0, 0, 1]])


def fault(name, make):
    return name, lambda field: setattr(field, name, make(field))


def hidden(rows=slice(None), columns=slice(None)):
    usable = np.ones(GRID, bool)
    usable[rows, columns] = False
    return usable


BEAM_LIES = [
    fault("beam", lambda _: lambda height: None),
    fault("beam", lambda _: lambda height: min(height, 0.6)),
    fault("beam", lambda _: lambda height: min(height, 1.9)),
    fault("beam", lambda _: lambda height: min(height, 6.5)),
    fault("beam", lambda _: lambda height: 2 * height),
    fault("beam", lambda field: lambda height, stuck=field.height: stuck),
]
MOTION_LIES = [
    fault("motion", lambda _: lambda true: None),
    fault("motion", lambda _: np.linalg.inv),
    fault("motion", lambda _: lambda true: SIDEWAYS @ true),
    fault("motion", lambda _: lambda true: true @ true @ true),
]
BLINDNESS = [
    fault("camera", lambda _: False),
    fault("blind", lambda _: Blindness.DARK),
    fault("blind", lambda _: Blindness.FROZEN),
    fault("usable", lambda _: hidden(rows=slice(6, None))),
    fault("usable", lambda _: hidden(columns=slice(18, None))),
    fault("usable", lambda _: hidden(slice(2, 7), slice(10, 22))),
]
JUMPS = [("jump", lambda field, shift=shift: field.jump(shift)) for shift in ((6, -4, 0), (0, 0, 4), (-30, 0, -3))]
MEND = ("mend", Field.mend)
SECONDS = st.sampled_from([0.2, 0.4, 1, 3, 7])
heights = st.sampled_from([6.0, 13.0, 18.0, 30.0])
rates = st.sampled_from([1, 2, 6])  # ticks a frame: from 5 to 0.8 frames a second
crowds = st.lists(st.tuples(st.integers(-12, 12), st.integers(-12, 12)), max_size=5)


def histories(*faults, size=6):
    return st.lists(st.tuples(st.sampled_from([*faults, MEND]), SECONDS), min_size=1, max_size=size)


def play(field, history):
    for (_, strike), seconds in history:
        strike(field)
        field.run(seconds)
    return field


def flying(height=16.0, people=(), ticks_a_frame=2, config=None, terrain=LAWN):
    """It has cruised for long enough to know its height."""
    field = Field(height, people, ticks_a_frame, config)
    field.terrain = terrain
    field.position = field.position - (10, 0, 0)
    field.cruise = np.array([2.5, 0, 0])
    field.run(4).cruise = np.zeros(3)
    return field


def seen_lately(field, time, place):
    return any(0 <= time - when <= 21 and shows(view, usable, place) for when, view, usable in field.looks)


@FLIGHTS
@given(heights, rates, crowds, histories(*BLINDNESS))
def test_blind_is_not_clear(height, rate, people, history):
    field = play(flying(height, people, rate).trigger(), history).until(*ENDS)
    for time, landing, _ in field.entered(Phase.DESCEND):
        if landing.reason is Reason.CLEAR:
            assert all(math.dist(landing.site, person) > 3 for person in people)
            # A hole under a metre across is let pass, so one of the points around each place must have been seen.
            for north, east in itertools.product((-3, 0, 3), repeat=2):
                near = [np.add(landing.site, (north + a, east + b)) for a in (-0.5, 0.5) for b in (-0.5, 0.5)]
                assert any(seen_lately(field, time, place) for place in near)


@FLIGHTS
@given(rates, histories(*BEAM_LIES, *MOTION_LIES, *BLINDNESS, *JUMPS))
def test_doubt_never_erases(rate, history):
    person = np.array([-8.0, 3.0])
    field = flying(16.0, [person], rate).run(2)
    field.cruise = np.array([3.0, 0, 0])
    field.run(2)
    assert not shows(field.looks[-1][1], np.ones(GRID, bool), person) or rate == 6
    play(field.run(2), history)
    zones = field.mapper.hazards.zones(field.now)
    apart = np.hypot(*(zones.places - (person + field.frame_shift[:2])).T)
    assert (apart[zones.people] < zones.radii[zones.people] + 1).any()


@FLIGHTS
@given(heights, rates, st.sampled_from([0, 3, 7, 11]), histories(*BEAM_LIES))
def test_a_lying_rangefinder_commits_nothing(height, rate, delay, history):
    field = play(flying(height, (), rate).trigger().run(delay), history).until(*ENDS)
    ((_, landing, position),) = field.entered(Phase.COMMIT)
    assert landing.reason is Reason.STAND_CLEAR
    assert 1 < -position[2] < 3


ONE_READING = [
    *BEAM_LIES,
    *MOTION_LIES,
    *BLINDNESS,
    fault("gauge", lambda _: lambda seconds: 0.0),
    fault("positioned", lambda _: False),
]


@FLIGHTS
@given(heights, st.lists(st.tuples(st.sampled_from(ONE_READING), st.sampled_from([1, 3, 4])), min_size=4, max_size=8))
def test_no_single_reading_causes_a_step_that_cannot_be_undone(height, history):
    field = flying(height).trigger()
    for glitch, pause in history:
        play(field, [(glitch, TICK * field.ticks_a_frame), (MEND, pause)])
    field.until(*ENDS)
    ((_, landing, position),) = field.entered(Phase.COMMIT)
    assert (landing.reason, -position[2] < 3) == (Reason.STAND_CLEAR, True)
    assert landing.deadlines.ditch > 100


@FLIGHTS
@given(heights, rates, crowds, st.booleans(), histories(*BEAM_LIES, *MOTION_LIES, *BLINDNESS, *JUMPS))
def test_never_worse_than_the_autopilot_alone(height, rate, people, landable, history):
    field = flying(height, people, max(rate, 2), terrain=LAWN if landable else TREES)
    field.battery = 90.0
    play(field.trigger(), history).until(*ENDS, Phase.STEER)
    assert field.now < field.battery
    held = [position for _, landing, position in field.track if landing.phase in FLYING]
    assert all(0 < -position[2] < height + 20 for position in held)


def walk_in(field):
    field.people = [field.position[:2] + 0.5]


def climb_a_slope(field):
    for _ in range(10):
        field.run(TICK).slope(0.4 if field.height > 8 else 0)


@FLIGHTS
@given(heights, rates, histories(*BEAM_LIES, *MOTION_LIES, *BLINDNESS, ("walk in", walk_in), ("slope", climb_a_slope)))
def test_once_all_is_well_again_it_does_not_hover(height, rate, history):
    field = flying(height, ticks_a_frame=rate)
    field.battery = 600.0
    play(field.trigger().until(Phase.DESCEND).run(3), history).mend()
    field.until(*ENDS, seconds=90)


@pytest.mark.parametrize("stuck", [0.6, 6.5])
def test_a_slung_load_does_not_make_it_climb(stuck):
    field = Field(18.0)
    field.beam = lambda height: min(height, stuck)
    field.run(2).trigger().until(*ENDS)
    assert max(-position[2] for _, _, position in field.track) < 23
    assert (field.landing.reason, field.height < 3) == (Reason.STAND_CLEAR, True)


def test_the_climb_is_bounded_when_every_sensor_lies():
    field = Field(18.0)
    field.beam = lambda height: 0.6 + 0.01 * height
    field.motion = lambda true: np.linalg.matrix_power(true, 12)
    field.run(2).trigger().until(*ENDS, Phase.STEER)
    assert max(-position[2] for _, _, position in field.track) < 38


def test_a_site_and_its_people_outlive_a_jump_of_the_estimator():
    field = flying(people=[(0, 2)]).trigger().until(Phase.DESCEND).run(4)
    place = field.position[:2]
    field.jump((7, -9, 3))
    field.until(*ENDS)
    assert math.dist(place, field.position[:2]) < 0.5
    assert (field.landing.reason, len(field.entered(Phase.DESCEND)), field.height < 3) == (Reason.STAND_CLEAR, 1, True)


def test_a_healthy_battery_is_not_ditched_when_the_time_is_up():
    field = flying(config=Config(control=True, landing=Landing(max_seconds=5)), terrain=TREES)
    field.battery = 120.0
    field.trigger().until(Phase.APPROACH)
    assert field.landing.veto is Veto.UNSAFE_GROUND
    assert 50 < field.now < 70


def test_it_travels_high_and_comes_straight_down_to_look():
    field = flying(40.0, config=Config(control=True, landing=Landing(search_height=35)), terrain=TREES)
    field.trigger().run(60)
    heights_on_the_move = [
        -after[2]
        for (_, landing, before), (_, _, after) in itertools.pairwise(field.track)
        if landing.phase is Phase.SEARCH and math.dist(before[:2], after[:2]) > TICK
    ]
    assert min(-position[2] for _, _, position in field.track) < 22
    assert min(heights_on_the_move) > 33.5


def test_with_the_middle_of_the_picture_dead_it_still_watches_the_rest():
    field = flying()
    field.usable = hidden(slice(7, 11), slice(14, 18))
    field.trigger().until(Phase.DESCEND).run(1)
    assert field.landing.reason is Reason.LANDING_UNSEEN
    person = np.add(field.position[:2], (0, 3.5))
    field.people.append(person)
    field.until(Phase.ABORT, Phase.WAIT, seconds=2).until(*ENDS)
    assert (field.landing.reason, field.height < 3) == (Reason.LANDING_UNSEEN, True)
    assert math.dist(field.position[:2], person) > 4


def test_a_person_is_mapped_while_the_height_is_in_doubt():
    field = flying(8.0)
    field.beam = field.motion = lambda _: None
    field.mapper.notes.height.doubt = 3.0
    field.people.append(field.position[:2] + 1)
    field.run(1)
    assert field.pipeline.mapper.notes.assessment.level is None
    assert field.pipeline.mapper.notes.assessment.people_near


def test_a_height_that_cannot_be_measured_does_not_spend_the_battery():
    field = Field()
    field.beam = field.motion = lambda _: None
    field.run(1).trigger().until(*ENDS, seconds=40)
    assert field.landing.words == "blind: height unknown"


def test_an_abort_from_the_last_moment_stays_above_head_height():
    field = flying().trigger().until(Phase.DESCEND)
    while field.height > 2.6:
        field.tick()
    field.people.append(field.position[:2] + 0.3)
    field.until(Phase.WAIT)
    assert min(-position[2] for _, _, position in field.track) > 1.9


def test_a_position_that_wanders_in_a_hover_does_not_lose_the_height():
    estimate = HeightEstimator(doubt=0.3)
    for tick in range(1000):
        place = 0.8 * math.sin(tick / 10), 0.0, -3.0
        estimate.hear(tick / 25, Aircraft(True, "guided", place), open_below=True)
    assert estimate.height(-3.0) == 3.0
    estimate.hear(41.0, Aircraft(True, "guided", (30.0, 0.0, -3.0)), open_below=True)
    assert estimate.height(-3.0) is None


def test_once_the_position_is_back_the_landing_is_led_away_from_a_person():
    field = flying().trigger().until(Phase.DESCEND).run(1)
    field.positioned = False
    field.run(2)
    assert field.mode == "land"
    field.positioned = True
    person = field.position[:2] + 0.5
    field.people.append(person)
    field.until(Phase.LANDED)
    assert math.dist(field.position[:2], person) > 3
