"""The autopilot's parameters and script: alight adapts to them, or says what to change."""

import itertools
import struct

import numpy as np
import pytest

from alight import config
from alight.geometry.plane import fence_margin
from alight.links.mavlink import requirements
from alight.links.mavlink.firmware import ARDUCOPTER, PX4
from alight.links.mavlink.setup import Setup
from alight.links.mavlink.wire import mavlink
from alight.records import SteerTo, Zone
from alight.sim.copter import GUIDED, LAND

from .hover import Hover
from .product import ROOT

RANGES = "cameras.ahead.source=sim", "avoid.send_ranges=true"


def test_a_sound_aircraft_has_no_problems_and_is_asked_gently():
    hover = Hover(settle=0)
    for _ in range(50):
        before = len(hover.all("PARAM_REQUEST_READ"))
        assert len(hover.run(0.12).all("PARAM_REQUEST_READ")) - before <= 5
    assert hover.autopilot.settled
    assert hover.problems == []


@pytest.mark.parametrize(
    ("parameters", "settings", "problem", "holds", "steers"),
    [
        ({"GUID_OPTIONS": 64}, (), "set GUID_OPTIONS to bit 6 off", False, True),
        ({"PLND_XY_DIST_MAX": 0.2}, (), "set PLND_XY_DIST_MAX to 2.5", True, False),
        ({"PLND_XY_DIST_MAX": 0}, (), "set PLND_XY_DIST_MAX to 2.5", True, True),
        ({"FENCE_TYPE": 8, "FENCE_ALT_MIN": 5, "FENCE_ENABLE": 1}, (), "set FENCE_TYPE to bit 3 off", False, True),
        ({"FENCE_TYPE": 8, "FENCE_ALT_MIN": 5}, (), "set FENCE_TYPE to bit 3 off", True, True),
        ({"PLND_TYPE": None}, (), "no answer for PLND_TYPE", True, False),
        ({"RCMAP_YAW": None, "PLND_YAW_ALIGN": None}, (), "no answer for RCMAP_YAW, PLND_YAW_ALIGN", True, True),
        ({"MNT1_PITCH_MIN": -45}, ("camera.gimbal=true",), "set MNT1_PITCH_MIN to -90", True, True),
        ({"PRX1_TYPE": 0}, RANGES, "set PRX1_TYPE to 2", True, True),
        ({}, (*RANGES, "control=false"), "set PRX1_TYPE to 0, or turn control on", True, True),
        ({}, ("mavlink.switch=5",), "set mavlink.switch to a free RC channel", True, True),
    ],
)
def test_what_is_wrong_is_told_to_the_pilot(parameters, settings, problem, holds, steers):
    hover = Hover(*settings, parameters=parameters, settle=6)
    assert hover.problems == [problem]
    assert problem in hover.texts
    assert (hover.flight.aircraft.can_hold, hover.flight.aircraft.can_steer) == (holds, steers)


def test_the_pilot_is_told_which_failsafes_are_not_steered():
    hover = Hover(parameters={"BATT_FS_LOW_ACT": 2, "BATT_FS_CRT_ACT": 0}, settle=6)
    told = [text.removeprefix("failsafe not steered: ") for text in hover.texts if "not steered" in text]
    assert told == ["BATT_FS_CRT_ACT is 0", "BATT_FS_LOW_ACT is 2"]
    assert hover.problems == []


@pytest.mark.parametrize(
    ("override", "wrong"),
    [
        ({"COM_RC_OVERRIDE": 3}, []),
        ({"COM_RC_OVERRIDE": 1}, ["set COM_RC_OVERRIDE to bit 0+1"]),
        ({"MAN_OVERRIDE_SPD": 1.0}, []),
        ({"MAN_OVERRIDE_SPD": -1.0}, ["set MAN_OVERRIDE_SPD to 1"]),
    ],
)
def test_px4_before_and_since_1_18(override, wrong):
    setup = Setup(1, PX4, config.Config())
    for name, value in ({"COM_OBL_RC_ACT": 4, "COM_RCL_EXCEPT": 4} | override).items():
        sent = (struct.unpack("<f", struct.pack("<i", value))[0], 6) if isinstance(value, int) else (value, 9)
        setup.reader.take(mavlink.MAVLink_param_value_message(name.encode(), *sent, 0, 0))
    setup.review()
    assert [text for text in setup.problems() if "OVERRIDE" in text] == wrong


@pytest.mark.parametrize(("firmware", "name"), [(ARDUCOPTER, "arducopter.param"), (PX4, "px4.params")])
def test_the_parameter_files_meet_the_rules_and_explain_each_line(firmware, name):
    lines = (ROOT / "autopilots" / name).read_text().splitlines()
    values = {}
    for above, line in itertools.pairwise(lines):
        if line and not line.startswith("#"):
            assert above.startswith("# ")
            key, value = line.split("\t")[2:4] if firmware.is_px4 else line.split(",")
            values[key] = float(value)
    assert requirements.broken(requirements.rules(firmware, config.Config(), values, False), values) == []


@pytest.mark.parametrize("align", [0, 9000, 18000, 31500])
def test_steering_leads_the_same_way_however_an_old_sensor_was_mounted(align):
    hover = Hover(parameters={"PLND_YAW_ALIGN": align})
    hover.copter.body.yaw = 1.0
    hover.copter.set_mode(LAND)
    hover.each_tick.append(lambda: hover.autopilot.send(SteerTo((6, -4, 0)), hover.flight.aircraft, hover.copter.time))
    assert hover.run(8).copter.body.place == pytest.approx(6 - 4j, abs=0.5)


@pytest.mark.parametrize(
    ("enable", "action", "reported", "applies"),
    [(0, 1, "on", True), (1, 1, "off", False), (1, 0, "off", True), (1, 1, None, True), (0, 1, "off", False)],
)
def test_the_fence_is_on_when_the_autopilot_says_so(enable, action, reported, applies):
    hover = Hover(parameters={"FENCE_ENABLE": enable, "FENCE_ACTION": action})
    bit = mavlink.MAV_SYS_STATUS_GEOFENCE
    hover.changes["SYS_STATUS"] = {
        "onboard_control_sensors_present": bit * bool(reported),
        "onboard_control_sensors_enabled": bit * (reported == "on"),
    }
    assert [zone.radius for zone in hover.run(1.6).autopilot.fence] == [300] * applies
    assert hover.flight.aircraft.ceiling == (-97 if applies else None)


@pytest.mark.parametrize(("union", "margins"), [(False, [-10, -10, -2]), (True, [10, 10, -2])])
def test_inclusion_zones_may_be_a_union(union, margins):
    zones = (Zone(True, ((north, 0),), 10, union) for north in (0, 20))
    fence = *zones, Zone(False, ((10, 0),), 2, union)
    assert fence_margin(fence, np.array([[0.0, 0], [20, 0], [10, 0]])) == pytest.approx(np.minimum(margins, 8))


def test_the_script_hears_a_beat_only_while_alight_flies():
    hover = Hover()
    assert hover.all("PARAM_SET") == []
    beats = len(hover.trigger().run(2).trigger(land=False).all("PARAM_SET"))
    assert beats > 6
    assert [(each.param_id, each.param_value) for each in hover.run(2).all("PARAM_SET")] == [("ALIGHT_BEAT", 1)] * beats


def test_an_old_script_is_named_and_still_flown_with():
    hover = Hover(settle=0)
    hover.changes["NAMED_VALUE_FLOAT"] = {"value": 1.0}
    assert "alight.lua is old: copy the new script" in hover.run(6).texts
    assert hover.trigger().copter.mode == GUIDED
    assert hover.all("PARAM_SET") == []


def test_a_script_that_does_not_hear_the_beat_is_no_guard():
    hover = Hover()
    handle = hover.copter._handle
    hover.copter._handle = lambda message: () if message.get_type() == "PARAM_SET" else handle(message)
    assert hover.trigger().run(4).copter.mode == LAND
    assert hover.problems == ["alight.lua does not hear ALIGHT_BEAT"]
