"""Which moves of the sticks take a landing over: the flight side against the stand-in autopilot."""

import pytest

from alight import config
from alight.daemon.flight_side import TICK, FlightSide
from alight.landing.state import Phase
from alight.links.mavlink.autopilot import Autopilot
from alight.records import PITCH, ROLL, THROTTLE, YAW
from alight.sim.body import Body
from alight.sim.copter import GUIDED, LOITER, Copter
from alight.sim.rig import Pipe

AT_ONCE = 0.3  # seconds: one RC message, one tick and one mode change
SWAPPED = {"RCMAP_THROTTLE": 1.0, "RCMAP_ROLL": 2.0, "RCMAP_PITCH": 3.0, "RCMAP_YAW": 4.0}


class Landing:
    """One that has just been triggered, with the sticks held as given."""

    def __init__(self, held=None, parameters=None):
        settings = config.load(None, ["control=true", "camera.source=sim"])
        wire = Pipe()
        self.receiver_works = True
        self.copter = Copter(Body(0j, 20, 0), wire.other)
        self.copter.parameters.update(parameters or {})
        self.copter.falsify = self._report_the_receiver
        for channel, value in (held or {}).items():
            self.copter.channels[channel] = value
        self.flight = FlightSide(settings, Autopilot(wire, settings), lambda message: None, 0.0)
        self.run(5)
        self.copter.trigger()
        self.run(0.4)
        assert self.goes_on

    def _report_the_receiver(self, message):
        if message.get_type() == "SYS_STATUS" and not self.receiver_works:
            message.onboard_control_sensors_health = 0

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.copter.advance(TICK)
            self.flight.tick(self.copter.time)

    def move(self, channel, value, seconds=AT_ONCE):
        self.copter.channels[channel] = value
        self.run(seconds)

    @property
    def goes_on(self):
        return self.flight.landing.under_way and self.copter.mode == GUIDED

    @property
    def taken_over(self):
        return self.flight.landing.phase is Phase.CANCELLED and self.copter.mode == LOITER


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
