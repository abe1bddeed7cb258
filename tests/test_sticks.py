"""Which moves of the sticks take a landing over: the flight side against the stand-in autopilot."""

import pytest

from alight.records import PITCH, ROLL, THROTTLE, YAW

from .hover import Hover

AT_ONCE = 0.3  # seconds: one RC message, one tick and one mode change
SWAPPED = {"RCMAP_THROTTLE": 1.0, "RCMAP_ROLL": 2.0, "RCMAP_PITCH": 3.0, "RCMAP_YAW": 4.0}


class Landing(Hover):
    """One that has just been triggered, with the sticks held as given."""

    def __init__(self, held=None, parameters=None):
        super().__init__(parameters=parameters, settle=0)
        for channel, value in (held or {}).items():
            self.copter.channels[channel] = value
        self.run(5).trigger()
        assert self.goes_on

    def move(self, channel, value, seconds=AT_ONCE):
        self.copter.channels[channel] = value
        self.run(seconds)


@pytest.mark.parametrize("idle", [1000, 970, 870])
def test_roll_takes_over_however_low_the_throttle_idles(idle):
    landing = Landing({THROTTLE: idle})
    landing.move(ROLL, 1900)
    assert landing.taken_over


@pytest.mark.parametrize("stick", [ROLL, PITCH, YAW])
def test_a_stick_at_the_end_of_a_wide_range_takes_over(stick):
    landing = Landing()
    landing.move(stick, 870)
    assert landing.taken_over


def test_a_throttle_cut_below_the_usual_failsafe_takes_over_once_the_autopilot_has_not_objected():
    landing = Landing()
    landing.move(THROTTLE, 960, seconds=1.6)
    assert landing.taken_over


@pytest.mark.parametrize(
    ("stick", "held", "moved"), [(PITCH, 1750, 1300), (ROLL, 1100, 1900), (THROTTLE, 1000, 1700), (YAW, 1650, 1800)]
)
def test_a_held_stick_takes_over_when_reversed_or_pushed_further(stick, held, moved):
    landing = Landing({stick: held})
    landing.move(stick, moved)
    assert landing.taken_over


@pytest.mark.parametrize(("held", "rebound"), [(1900, 1440), (1100, 1560)])
def test_a_stick_that_is_let_go_takes_over_only_when_pushed_again(held, rebound):
    landing = Landing({ROLL: held})
    landing.move(ROLL, rebound)
    landing.move(ROLL, 1500)
    assert landing.goes_on
    landing.move(ROLL, held)
    assert landing.taken_over


@pytest.mark.parametrize(
    ("channel", "idle", "parameters"), [(THROTTLE, 1500, None), (THROTTLE, 970, None), (0, 1500, SWAPPED)]
)
def test_a_receivers_failsafe_takes_nothing_over(channel, idle, parameters):
    landing = Landing({channel: idle}, parameters)
    landing.copter.channels[YAW] = 1000
    landing.move(channel, 850, seconds=0.5)
    landing.receiver_works = False
    landing.run(1.2)
    assert landing.goes_on
    assert landing.flight.aircraft.sticks is None


@pytest.mark.parametrize(("roll", "takes_over"), [(1500, False), (1900, True)])
def test_a_stick_that_was_pushed_while_the_receiver_was_lost(roll, takes_over):
    landing = Landing()
    landing.receiver_works = False
    landing.run(0.6)
    landing.move(ROLL, roll)
    assert landing.goes_on
    landing.receiver_works = True
    landing.run(0.8)
    assert landing.taken_over == takes_over


def test_remapped_sticks_are_read_in_their_usual_order():
    landing = Landing({0: 1100, 1: 1510, 2: 1520, 3: 1530}, SWAPPED)
    assert landing.flight.aircraft.sticks == (1510, 1520, 1100, 1530)


OFF_CENTRE = {"RC1_MIN": 1150.0, "RC1_TRIM": 1350.0, "RC1_MAX": 1850.0}


@pytest.mark.parametrize(("roll", "takes_over"), [(1370, False), (1330, False), (1280, True), (1480, True)])
def test_a_stick_is_measured_from_its_own_trim_and_by_its_own_travel(roll, takes_over):
    landing = Landing({ROLL: 1350}, OFF_CENTRE)
    landing.move(ROLL, roll)
    assert landing.taken_over == takes_over


def test_a_reversed_throttle_is_read_the_right_way_round():
    landing = Landing({THROTTLE: 1900}, {"RC3_MIN": 1100.0, "RC3_TRIM": 1100.0, "RC3_MAX": 1900.0, "RC3_REVERSED": 1.0})
    assert landing.flight.aircraft.sticks[THROTTLE] == 1000


def test_the_failsafe_throttle_is_the_aircrafts_own():
    landing = Landing({THROTTLE: 1500}, {"FS_THR_VALUE": 1050.0})
    landing.move(THROTTLE, 1020, seconds=0.5)
    assert landing.goes_on
    assert landing.flight.aircraft.sticks is None
