"""Takeovers by a change of mode, however quick, and cancels from a ground station."""

import json

import pytest
from msgspec.structs import replace

from alight.config import Config, Crowd
from alight.control.flight import FlightInputs, FlightState, step
from alight.landing.state import Phase
from alight.links.mavlink.dialect import CommandCancel, mavlink
from alight.links.mavlink.modes import ModeWatch
from alight.records import Relocate
from alight.sim.copter import ALT_HOLD, BRAKE, GUIDED, LAND, LOITER

from .hover import Hover
from .product import ROOT

RTL = 6


def beat(mode, status=mavlink.MAV_STATE_ACTIVE):
    return mavlink.MAVLink_heartbeat_message(2, 3, 129, mode, status, 3)


def ack(result=mavlink.MAV_RESULT_ACCEPTED, to=(1, 191)):
    return mavlink.MAVLink_command_ack_message(mavlink.MAV_CMD_DO_SET_MODE, result, 0, 0, *to)


def answers_guided_with(*messages):
    """An aircraft that is in LOITER again before alight's next tick."""
    hover = Hover()
    handle = hover.copter._handle
    hover.copter._handle = lambda m: messages if getattr(m, "command", 0) == ack().command else handle(m)
    return hover.trigger().run(4)


@pytest.mark.parametrize(
    "heard",
    [(ack(), beat(GUIDED), beat(LOITER)), (beat(GUIDED), beat(LOITER)), (ack(),), (beat(GUIDED), beat(LOITER), ack())],
    ids=["both", "ack lost", "heartbeat lost", "ack last"],
)
def test_a_takeover_within_one_tick(heard):
    hover = answers_guided_with(*heard)
    assert hover.taken_over
    assert hover.modes_asked == [GUIDED]


def test_another_programs_refusal_does_not_repeat_our_request():
    hover = answers_guided_with(ack(mavlink.MAV_RESULT_FAILED, to=(255, 190)))
    assert hover.modes_asked.count(GUIDED) == 1


def test_our_request_that_lands_on_top_of_the_pilots_choice_is_handed_back():
    hover = Hover()
    hover.copter.trigger()
    hover.run(0.04).copter.send(beat(RTL))
    assert hover.run(1).taken_over


def test_a_mode_that_comes_and_goes_in_mid_landing():
    hover = Hover().trigger()
    hover.copter.send(beat(ALT_HOLD))
    hover.copter.send(beat(GUIDED))
    assert hover.run(0.4).taken_over


def test_a_late_px4_heartbeat_is_no_takeover_but_the_next_one_is():
    modes = ModeWatch(heartbeat_lags=True)
    modes.heartbeat("position", 0.0)
    modes.asked("guided", 0.9)
    modes.acknowledged(ack(), 0.96)
    modes.heartbeat("position", 1.0)
    assert modes.mode == "guided"
    modes.heartbeat("position", 2.0)
    assert modes.mode == "position"


def test_a_land_mode_that_is_refused_is_not_asked_for_without_end():
    hover = Hover(parameters={"SCR_ENABLE": 0})
    hover.copter._obey = lambda order: False
    asked = len(hover.trigger().run(11).modes_asked)
    assert "cancelled: land mode refused" in hover.texts
    assert len(hover.run(5).modes_asked) == asked


def command(number, param1=0, to=(1, 191), param2=0):
    return mavlink.MAVLink_command_long_message(*to, number, 0, param1, param2, *[0] * 5)


def test_qgroundcontrols_buttons_are_two_commands():
    """It will not send one that is still in progress."""
    actions = json.loads((ROOT / "autopilots" / "qgroundcontrol-actions.json").read_text())["actions"]
    land, cancel = (command(each["mavCmd"], each.get("param1", 0), (1, each["compId"])) for each in actions)
    assert land.command != cancel.command
    hover = Hover()
    hover.copter.send(land, 255, 190)
    assert hover.run(0.4).goes_on
    hover.copter.send(cancel, 255, 190)
    assert hover.run(0.4).taken_over
    answers = [(each.command, each.result) for each in hover.all("COMMAND_ACK")]
    assert answers[-2:] == [(cancel.command, mavlink.MAV_RESULT_ACCEPTED), (land.command, 6)]


@pytest.mark.parametrize(("cancelled", "stops"), [(mavlink.MAV_CMD_USER_1, True), (mavlink.MAV_CMD_NAV_LAND, False)])
def test_command_cancel(cancelled, stops):
    hover = Hover().trigger()
    codec = mavlink.MAVLink(None, 255, 190)
    hover.copter.send(*codec.parse_buffer(CommandCancel(1, 191, cancelled).pack(codec)), 255, 190)
    assert hover.run(0.4).taken_over == stops


@pytest.mark.parametrize(
    ("message", "lands"),
    [
        (command(mavlink.MAV_CMD_USER_1, 1, (1, 0)), True),
        (command(mavlink.MAV_CMD_USER_1, 1, (0, 0)), True),
        (command(mavlink.MAV_CMD_USER_1, 1, (2, 0)), False),
        (command(mavlink.MAV_CMD_USER_1, 1, (1, 0), param2=40), False),  # a payload's
        (command(mavlink.MAV_CMD_NAV_LAND, 1, (1, 0)), False),
    ],
)
def test_a_command_to_every_component_is_answered_only_if_it_is_a_trigger(message, lands):
    hover = Hover()
    hover.copter.send(message, 255, 190)
    assert hover.run(0.4).goes_on == lands == bool(hover.all("COMMAND_ACK"))


def test_our_land_that_overtakes_our_own_request_is_no_takeover():
    hover = Hover()
    held = []
    handle = hover.copter._handle
    hover.copter._handle = lambda m: held.append(m) or () if getattr(m, "command", 0) == ack().command else handle(m)
    hover.trigger()
    hover.copter.parameters["GUID_OPTIONS"] = 64
    hover.copter.send(mavlink.MAVLink_param_value_message(b"GUID_OPTIONS", 64, 9, 0, 0))
    assert hover.run(0.2).modes_asked == [GUIDED, LAND]
    for mode in GUIDED, LAND:
        hover.copter.set_mode(mode)
        assert hover.run(0.2).flight.landing.phase is Phase.STEER


def test_a_hand_back_that_is_refused_is_made_to_another_mode():
    hover = Hover().trigger()
    obey = hover.copter._obey
    hover.copter._obey = lambda order: order.param2 != LOITER and obey(order)
    assert hover.trigger(land=False).run(4).modes_asked == [GUIDED, LOITER, ALT_HOLD]
    assert hover.copter.mode == ALT_HOLD


def guard(*aircraft):
    """The crowd guard's last state and its commands at each tick, with a crowd below from the second on."""
    state = FlightState()
    commands = []
    for tick, each in enumerate(aircraft):
        inputs = FlightInputs(tick * 0.04, each, crowd_below=tick > 0)
        state, new = step(state, inputs, Config(crowd=Crowd(action="climb")))
        commands.append([type(command) for command in new])
    return state, commands


def in_mode(mode):
    hover = Hover()
    hover.copter.set_mode(mode)
    return hover.run(0.2).flight.aircraft


@pytest.mark.parametrize(("mode", "acts"), [(LOITER, True), (RTL, False), (21, False), (BRAKE, False)])
def test_the_crowd_guard_leaves_a_return_or_a_brake_alone(mode, acts):
    aircraft = in_mode(mode)
    assert (Relocate in guard(aircraft, aircraft)[1][1]) == acts


def test_a_brake_takes_over_from_the_crowd_guard():
    loiter = in_mode(LOITER)
    state, commands = guard(loiter, loiter, in_mode(GUIDED), in_mode(BRAKE))
    assert (state.stood_down, commands[-1]) == (True, [])


def test_no_mode_is_changed_while_the_last_word_of_it_is_old():
    fresh = in_mode(LOITER)
    _, commands = guard(fresh, replace(fresh, mode_age=0.8), fresh)
    assert [Relocate in each for each in commands] == [False, False, True]
