"""A warning is not a failsafe, and nor is a failsafe that the pilot has overridden."""

import pytest

from alight.config import Camera, Config
from alight.landing.state import Phase
from alight.links.mavlink.autopilot import Autopilot
from alight.links.mavlink.wire import mavlink
from alight.sim.copter import BRAKE, GUIDED, LAND, LOITER
from alight.sim.rig import Pipe

from .hover import Hover

RTL = 6
LOW = mavlink.MAV_BATTERY_CHARGE_STATE_LOW
CRITICAL = mavlink.MAV_BATTERY_CHARGE_STATE_CRITICAL
NO_ACTIONS = {"BATT_FS_LOW_ACT": 0, "BATT_FS_CRT_ACT": 0}


def alarm(hover, charge_state):
    hover.changes["HEARTBEAT"] = {"system_status": mavlink.MAV_STATE_CRITICAL}
    hover.changes["BATTERY_STATUS"] = {"charge_state": charge_state}
    return hover


@pytest.mark.parametrize("level", [LOW, CRITICAL])
@pytest.mark.parametrize("actions", [NO_ACTIONS, dict.fromkeys(NO_ACTIONS)], ids=["none", "unread"])
def test_after_a_warning_a_landing_is_flown_and_can_be_cancelled(level, actions):
    hover = alarm(Hover(parameters=actions), level).run(2).trigger()
    assert hover.goes_on
    assert hover.trigger(land=False).taken_over


def test_a_warning_that_comes_in_our_own_land_does_not_bar_a_cancel():
    hover = Hover(parameters={"SCR_ENABLE": 0}).trigger()
    assert alarm(hover, LOW).run(2).copter.mode == LAND
    assert hover.trigger(land=False).taken_over


def test_a_failsafe_that_comes_in_our_own_land_is_not_cancelled():
    hover = Hover(parameters={"SCR_ENABLE": 0}).trigger()
    assert alarm(hover, CRITICAL).run(2).trigger(land=False).run(3).copter.mode == LAND


@pytest.mark.parametrize("triggered", [False, True])
def test_the_pilots_land_after_a_warning_is_not_steered(triggered):
    hover = alarm(Hover(), LOW).run(2)
    if triggered:
        hover.trigger()
    hover.copter.set_mode(LAND)
    assert not hover.run(1.2).flight.landing.under_way
    assert LAND not in hover.modes_asked


@pytest.mark.parametrize("triggered", [False, True])
def test_a_failsafe_after_a_warning_is_steered_though_the_battery_is_reported_late(triggered):
    hover = alarm(Hover(), LOW).run(2)
    if triggered:
        hover.trigger()
    hover.copter.set_mode(LAND)
    assert alarm(hover.run(0.4), CRITICAL).run(0.5).flight.landing.phase is Phase.STEER


def test_a_failsafe_that_the_pilot_has_overridden_is_over():
    hover = Hover("landing.steer_failsafe=false")
    hover.copter.drain_battery()
    assert hover.run(1).flight.aircraft.failsafe == 1
    hover.copter.set_mode(LOITER)
    assert hover.run(2).trigger().goes_on
    assert hover.flight.aircraft.battery_seconds == 0


def test_a_failsafe_that_crosses_our_request_still_lands():
    hover = Hover()
    hover.copter.trigger()
    hover.run(0.04).copter.drain_battery()
    hover.copter.send(mavlink.MAVLink_heartbeat_message(2, 3, 129, LAND, mavlink.MAV_STATE_CRITICAL, 3))
    assert hover.run(0.2).copter.mode == GUIDED
    assert hover.run(2).copter.mode == LAND


def test_a_lost_receiver_does_not_end_a_landing_that_the_autopilot_lets_go_on():
    hover = Hover().trigger()
    hover.changes["HEARTBEAT"] = {"system_status": mavlink.MAV_STATE_CRITICAL}
    hover.receiver_works = False
    assert hover.run(3).goes_on


@pytest.mark.parametrize(("status", "failsafe"), [(mavlink.MAV_STATE_ACTIVE, 0), (mavlink.MAV_STATE_CRITICAL, 1)])
def test_px4s_critical_battery_is_a_failsafe_only_if_it_acts(status, failsafe):
    wire = Pipe()
    autopilot = Autopilot(wire, Config(camera=Camera("sim")))
    wire.other.send(mavlink.MAVLink_heartbeat_message(2, mavlink.MAV_AUTOPILOT_PX4, 129, 3 << 16, status, 3), 1, 1)
    wire.other.send(mavlink.MAVLink_battery_status_message(0, 1, 0, 0, [3500] * 10, 0, 0, 0, 40, 0, CRITICAL), 1, 1)
    autopilot.poll(0)
    assert (autopilot.aircraft(0).failsafe, autopilot.aircraft(0).battery_seconds) == (failsafe, 0)


@pytest.mark.parametrize(("action", "mode"), [(1, RTL), (3, LAND), (0, BRAKE)])
def test_a_hand_back_with_the_receiver_lost_does_what_the_failsafe_would_have(action, mode):
    hover = Hover(parameters={"FS_THR_ENABLE": action}).trigger()
    hover.receiver_works = False
    assert hover.run(1).trigger(land=False).copter.mode == mode


def test_a_landing_that_follows_a_failsafes_return_is_steered():
    hover = alarm(Hover(parameters={"FS_THR_ENABLE": 1, "BATT_FS_LOW_ACT": 1}), mavlink.MAV_BATTERY_CHARGE_STATE_OK)
    hover.receiver_works = False
    hover.copter.set_mode(RTL)
    hover.run(5).copter.set_mode(LAND)
    assert alarm(hover, LOW).run(1).flight.landing.phase is Phase.STEER


def test_a_lost_ground_stations_landing_is_steered_after_a_warning():
    hover = alarm(Hover(), LOW).run(2)
    hover.copter.send(mavlink.MAVLink_statustext_message(4, b"GCS Failsafe"))
    hover.copter.set_mode(LAND)
    assert hover.run(1).flight.landing.phase is Phase.STEER
