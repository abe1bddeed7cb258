"""Other vehicles, other sensors and other programs on alight's link."""

import math
import struct
import time

import pytest

from alight.config import Camera, Mavlink
from alight.errors import UserError
from alight.geometry.angles import pitch_and_yaw
from alight.geometry.poses import from_quaternion
from alight.links.mavlink.attitudes import quaternion
from alight.links.mavlink.wire import Port, mavlink
from alight.recorded import tlog
from alight.sim.copter import AUTO

from .hover import Hover

WHICH = "set mavlink.system to this aircraft's id"


def beat(kind, armed=True):
    return mavlink.MAVLink_heartbeat_message(kind, 3, 1 + 128 * armed, 5, 4, 3)


def add_vehicle(hover, kind, system=2, answers=False):
    def speak():
        hover.copter.send(beat(kind), system)
        if answers and any(each.target_system == system for each in hover.all("PARAM_REQUEST_READ")):
            hover.copter.send(mavlink.MAVLink_param_value_message(b"FLTMODE_CH", 5, 9, 0, 0), system)

    hover.each_tick.append(speak)


def commanded(hover):
    return {each.target_system for each in hover.commands(mavlink.MAV_CMD_DO_SET_MODE)}


@pytest.mark.parametrize(("kind", "answers"), [(5, True), (10, True), (1, False), (2, False)])
def test_a_tracker_a_rover_or_an_overheard_aircraft_that_speaks_first(kind, answers):
    hover = Hover(settle=0)
    add_vehicle(hover, kind, answers=answers)
    assert hover.run(6).trigger().goes_on
    assert (commanded(hover), hover.problems) == ({1}, [])


@pytest.mark.parametrize(("settings", "flies"), [((), False), (("mavlink.system=1",), True)])
def test_of_two_aircraft_that_both_answer_the_config_must_name_one(settings, flies):
    hover = Hover(*settings, settle=0)
    add_vehicle(hover, 2, answers=True)
    hover.run(8).flight.request("land")
    assert commanded(hover.run(1)) == ({1} if flies else set())
    assert (f"{WHICH}, will not fly" in hover.texts) != flies


def test_an_aircraft_that_comes_into_range_does_not_take_the_landing_away():
    hover = Hover(settle=7)
    add_vehicle(hover, 2, answers=True)
    assert hover.run(3).trigger().goes_on
    assert hover.problems == [WHICH]


@pytest.mark.parametrize(
    ("kind", "parameters", "name"),
    [
        (1, {}, "plane"),
        (4, {}, "heli"),
        (22, {}, "VTOL"),
        (10, {}, "rover"),
        (2, {"Q_ENABLE": 1}, "QuadPlane"),
    ],
)
def test_what_is_not_a_multicopter_is_refused_by_name(kind, parameters, name):
    hover = Hover(parameters=parameters, settle=0)
    hover.changes["HEARTBEAT"] = {"type": kind}
    assert hover.run(6).trigger().modes_asked == []
    assert f"{name}, not a multicopter, will not fly" in hover.texts
    assert hover.flight.position is not None


def test_nothing_is_flown_until_it_has_proved_to_be_a_copter():
    assert Hover(parameters={"FS_OPTIONS": None, "LAND_REPOSITION": None}).trigger().modes_asked == []


@pytest.mark.parametrize("rate", [0, 2, 4])
def test_streams_that_a_ground_station_slows_are_back_within_half_a_second(rate):
    hover = Hover()
    for _ in range(3):
        asked = dict(hover.copter._periods)
        slowed = mavlink.MAVLINK_MSG_ID_ATTITUDE, mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED
        for kind in slowed:
            hover.copter._periods[kind] = 1 / rate if rate else 1e3
            hover.copter._due[kind] = hover.copter.time + (1 / rate if rate else 0.5)
        assert hover.run(0.56).copter._periods == asked
        hover.run(3)


def test_sound_streams_and_absent_sensors_are_seldom_asked_for():
    hover = Hover(settle=45)
    hover.sent.clear()
    asked = [int(each.param1) for each in hover.run(20).commands(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL)]
    assert sorted(asked) == [132, 193, 242]  # the three that the stand-in does not send


@pytest.mark.parametrize(
    ("long", "short", "metres"), [(1200, 500, 12), (1200, 130, 12), (10, 15, 0.15), (5000, 400, None)]
)
def test_the_rangefinder_that_is_in_range_is_used(long, short, metres):
    hover = Hover()
    for number, reach, reading, facing in (0, (20, 5000), long, 25), (1, (5, 400), short, 25), (2, (5, 9000), 700, 0):
        hover.copter.send(mavlink.MAVLink_distance_sensor_message(0, *reach, reading, 0, number, facing, 0))
    assert hover.run(0.04).flight.aircraft.beam_length == pytest.approx(metres, abs=0.01)


@pytest.mark.parametrize(
    ("function", "actions", "seconds"),
    [
        (mavlink.MAV_BATTERY_FUNCTION_PROPULSION, None, 60),
        (mavlink.MAV_BATTERY_FUNCTION_UNKNOWN, 1, 60),
        (mavlink.MAV_BATTERY_FUNCTION_PAYLOAD, None, 414),
        (mavlink.MAV_BATTERY_FUNCTION_UNKNOWN, 0, 414),
    ],
)
def test_the_emptiest_battery_that_flies_the_aircraft_counts(function, actions, seconds):
    hover = Hover(parameters={"BATT2_FS_LOW_ACT": actions, "BATT2_FS_CRT_ACT": actions})
    hover.copter.send(mavlink.MAVLink_battery_status_message(1, function, 0, 0, [4000] * 10, 0, 0, 0, 20, 0, 1))
    assert hover.run(2).flight.aircraft.battery_seconds == seconds


def gimbal_report(pitch, device):
    turn = quaternion(0, math.radians(pitch), 0)
    return mavlink.MAVLink_gimbal_device_attitude_status_message(0, 0, 0, 32, turn, 0, 0, 0, 0, 0, 0, device)


def believed_pitch(hover):
    return pitch_and_yaw(tuple(from_quaternion(hover.autopilot.telemetry.gimbal[-1][1:])[:, 0]), 0)[0]


@pytest.mark.parametrize(("settings", "pitch", "device"), [((), -10, 0), (("camera.gimbal_id=2",), -50, 2)])
def test_our_gimbal_among_two(settings, pitch, device):
    hover = Hover("camera.gimbal=true", *settings, settle=0)
    hover.copter.gimbal.pitch = -10
    hover.copter.gimbal.target = -10, 0
    hover.each_tick.append(lambda: hover.copter._wire.send(gimbal_report(-50, 2), 1, 1))
    hover.changes["GIMBAL_DEVICE_ATTITUDE_STATUS"] = {"gimbal_device_id": 1}
    assert believed_pitch(hover.run(5)) == pytest.approx(pitch)
    assert hover.trigger().commands(mavlink.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW)[0].param7 == device


@pytest.mark.parametrize(("settings", "error"), [((), 0), (("camera.gimbal_from_body=false",), 11.5)])
def test_a_servo_mounts_report_is_read_from_the_body(settings, error):
    hover = Hover("camera.gimbal=true", *settings, parameters={"MNT1_TYPE": 1})
    hover.copter.mode, hover.copter.cruise, hover.copter.gimbal.target = AUTO, 8 + 0j, (-45, 0)
    assert believed_pitch(hover.run(8)) == pytest.approx(-45 + error, abs=0.5)


def test_each_message_goes_to_where_its_own_autopilot_is():
    ours = Port(Mavlink("udpin:127.0.0.1:0"))
    ends = {system: Port(Mavlink(f"udpout:127.0.0.1:{ours.port}")) for system in (2, 1)}
    for system, end in ends.items():
        end.receive()
        end.send(beat(5 if system == 2 else 2), system, 1)
    time.sleep(0.05)
    ours.receive()
    ours.send(beat(18), 1, 191)
    time.sleep(0.05)
    assert [len(ends[system].receive()) for system in (1, 2)] == [1, 0]
    for port in ours, *ends.values():
        port.close()


def write_log(path, vehicles):
    """Each vehicle, as its system, type and whether it is armed, stands at a latitude that is its system."""
    with path.open("wb") as file:
        for ms in range(1000, 2000, 100):
            for system, kind, armed in vehicles:
                place = mavlink.MAVLink_global_position_int_message(ms, system * 10**7, 1, 0, 9000, 0, 0, 0, 0)
                for message in beat(kind, armed), mavlink.MAVLink_attitude_message(ms, *[0] * 6), place:
                    file.write(struct.pack(">Q", 1000 * ms) + message.pack(mavlink.MAVLink(None, system, 1)))
    return path


@pytest.mark.parametrize(
    ("other", "named"), [((2, 5, True), None), ((2, 10, True), None), ((2, 2, False), None), ((2, 2, True), 7)]
)
def test_a_log_of_several_vehicles(tmp_path, other, named):
    rows = tlog.read(write_log(tmp_path / "x.tlog", [other, (7, 2, True)]), Camera(), named)
    assert {shot.lat for _, shot in rows if shot} == {7}


def test_a_log_of_two_flying_aircraft_asks_which(tmp_path):
    with pytest.raises(UserError, match=r"systems 2, 7; .*mavlink\.system"):
        tlog.read(write_log(tmp_path / "x.tlog", [(2, 2, True), (7, 2, True)]), Camera())
