"""An aircraft that does not move as it is asked to is no longer asked."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from alight.config import Config, Crowd
from alight.control import flight
from alight.landing import headway
from alight.landing.state import Phase, Reason
from alight.records import Aircraft, Goto, Origin, Say, SetMode, SteerTo
from alight.sim.body import Body

from .field import ENDS, TICK, Field


class Turned(Field):
    """Its autopilot turns each sideways move by some angle, and scales it."""

    turn = 1 + 0j

    def _obey(self, commands):
        super()._obey([self._turned(each) if isinstance(each, Goto | SteerTo) else each for each in commands])

    def _turned(self, command):
        here = self.reported_position
        move = complex(*(command.position - here)[:2]) * self.turn
        return type(command)((here[0] + move.real, here[1] + move.imag, command.position[2]))


def above_a_person(turn, **options):
    field = Turned(**options)
    field.people = [(0.5, 0.0)]
    field.turn = turn
    return field


@pytest.mark.parametrize("turn", [0, -1, 1j])
def test_a_landing_that_is_not_followed_is_left_to_the_autopilot(turn):
    field = above_a_person(turn).run(2).trigger().until(Phase.STEER, *ENDS, seconds=15)
    assert (field.landing.phase, field.landing.reason) == (Phase.STEER, Reason.NOT_FOLLOWING)
    field.until(*ENDS, seconds=20)
    assert field.mode == "land"
    assert np.hypot(*field.position[:2]) < 35


def test_steering_that_leads_the_wrong_way_stops_at_once():
    field = above_a_person(-1)
    field.reports = {"can_hold": False}
    field.run(2).trigger().until(*ENDS)
    assert field.landing.reason is Reason.NOT_FOLLOWING
    assert np.hypot(*field.position[:2]) < 6


@given(st.floats(0, 20), st.floats(-math.pi, math.pi), st.sampled_from([headway.FLYING, headway.STEERING]))
def test_braking_from_any_speed_and_heading_counts_as_following(speed, heading, patience):
    body = Body(0j, 20, 0)
    body.velocity = speed * complex(math.cos(heading), math.sin(heading))
    watch = headway.Headway()
    for tick in range(400):
        position = body.place.real, body.place.imag, -20.0
        aircraft = Aircraft(True, "guided", position, (body.velocity.real, body.velocity.imag, 0.0))
        watch = watch.after(tick * 0.04, aircraft)
        assert not watch.is_lost(tick * 0.04, patience)
        watch = watch.asking((position[0] + 4, position[1], -20.0), position)
        body.advance(0.04, 3 + 0j, 0)


def test_a_crowd_guard_that_is_not_followed_hands_back_and_says_so():
    settings = Config(crowd=Crowd(action="climb"))
    aircraft = Aircraft(True, "position", (0.0, 0.0, -20.0), origin=Origin(47, 8, 400), sticks=(1500,) * 4)
    state = flight.FlightState()
    commands = []
    for tick in range(round(10 / TICK)):
        state, new = flight.step(state, flight.FlightInputs(tick * TICK, aircraft, crowd_below=tick > 0), settings)
        aircraft = replace(aircraft, mode="guided" if state.move else "position")
        commands += new
    assert commands[-2:] == [Say("crowd guard: aircraft not following", urgent=True), SetMode("pilot")]
