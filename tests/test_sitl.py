"""The installed daemon with `--camera sim` against real autopilot firmware, in real time.

Set ALIGHT_ARDUCOPTER or ALIGHT_PX4 to a simulator's binary. Each case is one flight.
"""

import contextlib
import hashlib
import math
import os
import signal
import time
from pathlib import Path

import pytest

from alight.geometry.angles import pitch_and_yaw
from alight.geometry.poses import from_quaternion
from alight.links.mavlink.wire import mavlink
from alight.sim.world import CROWD_PLACE, park

from . import sitl
from .product import Running, alight, wait_for

pytestmark = pytest.mark.timeout(900)
SEED = 54
STATES = ["search", "approach", "confirm", "descend", "abort", "wait", "commit", "steer"]
FAULTS = {
    "flight killed": lambda daemon, _: daemon.signal(signal.SIGKILL, vision=False),
    "vision killed": lambda daemon, _: daemon.signal(signal.SIGKILL, flight=False),
    "all killed": lambda daemon, _: daemon.signal(signal.SIGKILL),
    "all frozen": lambda daemon, _: daemon.signal(signal.SIGSTOP),
    "link cut": lambda _, aircraft: setattr(aircraft.cable, "cut", True),
}
SETUPS = {
    "arducopter-alone": (sitl.ArduCopter, False),
    "arducopter-shared": (sitl.ArduCopter, True),
    "px4-alone": (sitl.Px4, False),
    "px4-shared": (sitl.Px4, True),
}


@pytest.fixture(scope="module", params=SETUPS)
def start(request, tmp_path_factory):
    """Gives a simulator. One takes long to find its position, so it serves until a case alters it.

    A shared one also has a second script, a second component 191 and a ground station that resets the rates.
    """
    firmware, shared = SETUPS[request.param]
    variable, running = f"ALIGHT_{firmware.__name__.upper()}", []
    if variable not in os.environ:
        pytest.skip(f"{variable} does not name a simulator")

    def begin(**options):
        if running and (running[0].altered or options):
            running.pop().close()
        if not running:
            binary = Path(os.environ[variable]).resolve()
            running.append(firmware(binary, tmp_path_factory.mktemp("sitl"), shared, **options))
        return running[0]

    begin.px4 = firmware is sitl.Px4
    yield begin
    for simulator in running:
        simulator.close()


def watching(aircraft, *settings):
    settings = "control=true", f"sim.seed={SEED}", f"landing.search_height={sitl.HEIGHT}", *settings
    daemon = Running("--camera", "sim", "--mavlink", aircraft.cable.url, *(f"--set={each}" for each in settings))
    wait_for(lambda: len(daemon.all("status", control=True)) > 4 and daemon.all("status")[-1]["fps"], "alight ready")
    return daemon


@contextlib.contextmanager
def landing_in(state, start):
    """A landing that has just reached that state."""
    if state == "steer" and start.px4:
        pytest.skip("PX4's own landing cannot be steered")
    aircraft = start()
    aircraft.hover()
    with watching(aircraft, f"sim.walk_in={state in ('abort', 'wait')}") as daemon:
        aircraft.drain_battery() if state == "steer" else aircraft.trigger()
        daemon.wait("landing", 120, state=state)
        yield daemon, aircraft


def lands(aircraft):
    wait_for(lambda: not aircraft.armed, "the aircraft disarm", 180)
    assert "land" in aircraft.modes
    assert aircraft.newest["EXTENDED_SYS_STATE"].landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND


def clear_of_people(aircraft):
    return min(math.dist(person.position, aircraft.position[:2]) for person in park(SEED, wanderers=0).people()) > 3


def test_trigger_to_disarm(start):
    aircraft = start()
    aircraft.hover(*CROWD_PLACE)
    with watching(aircraft) as daemon:
        assert daemon.all("status")[-1]["problems"] == []
        aircraft.trigger()
        lands(aircraft)
        daemon.wait("landing", state="landed")
        wait_for(lambda: aircraft.from_alight("COMMAND_ACK")[-1].result == mavlink.MAV_RESULT_ACCEPTED, "the last ack")
    assert aircraft.from_alight("COMMAND_ACK")[0].result == mavlink.MAV_RESULT_IN_PROGRESS
    assert "alight: commit: stand clear" in [message.text for message in aircraft.from_alight("STATUSTEXT")]
    assert aircraft.modes[:3] == ["pilot", "guided", "land"]
    assert clear_of_people(aircraft)
    assert park(SEED).ground.landable(*aircraft.position[:2], 0.5)


def test_walk_in_aborts(start):
    with landing_in("abort", start) as (daemon, aircraft):
        first = aircraft.position
        assert daemon.all("landing", state="abort")[0]["reason"] == "person near"
        lands(aircraft)
        assert math.dist(first[:2], aircraft.position[:2]) > 3


def test_cancel_and_switch_trigger(start):
    aircraft = start()
    aircraft.hover()
    with watching(aircraft, "mavlink.switch=8") as daemon:
        aircraft.channels[7] = 2000
        wait_for(lambda: aircraft.mode == "guided", "alight take control")
        assert alight("cancel", "--connect", daemon.address).stdout == "cancelled\n"
        wait_for(lambda: aircraft.mode == "pilot", "the hand-back")
        time.sleep(3)
        assert aircraft.modes == ["pilot", "guided", "pilot"]


@pytest.mark.parametrize("state", STATES)
def test_a_second_trigger_changes_nothing(start, state):
    with landing_in(state, start) as (daemon, aircraft):
        aircraft.trigger()
        lands(aircraft)
    assert mavlink.MAV_RESULT_TEMPORARILY_REJECTED in [each.result for each in aircraft.from_alight("COMMAND_ACK")]
    assert not daemon.all("landing", state="cancelled")


@pytest.mark.parametrize("control", ["switch", "stick", "cancel"])
@pytest.mark.parametrize("state", STATES)
def test_takeover(start, state, control):
    with landing_in(state, start) as (daemon, aircraft):
        if control == "cancel":
            aircraft.cancel()
        else:
            aircraft.channels[4 if control == "switch" else 0] = 2000 if control == "switch" else 1750
        daemon.wait("landing", 5, state="cancelled")
        time.sleep(4)
        # In a failsafe's LAND the sticks move the aircraft, and leaving LAND would cancel the failsafe.
        assert aircraft.mode == ("switched" if control == "switch" else "land" if state == "steer" else "pilot")
        assert daemon.all("landing")[-1]["state"] == "cancelled"


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("state", STATES)
def test_still_lands(start, state, fault):
    with landing_in(state, start) as (daemon, aircraft):
        FAULTS[fault](daemon, aircraft)
        lands(aircraft)


def test_critical_battery_is_never_cancelled(start):
    aircraft = start()
    aircraft.hover(*CROWD_PLACE)
    with watching(aircraft):
        aircraft.drain_battery()
        wait_for(lambda: aircraft.mode == "land", "the failsafe")
        if start.px4:
            aircraft.trigger()
        lands(aircraft)
    assert "guided" not in aircraft.modes
    assert start.px4 or clear_of_people(aircraft)


def test_camera_lost(start):
    with landing_in("descend", start) as (daemon, aircraft):
        wait_for(lambda: daemon.signal(signal.SIGSTOP, flight=False) or aircraft.mode == "land", "a blind landing")
        lands(aircraft)
        assert daemon.all("alert", kind="camera_lost", state="raised")
        assert daemon.all("landing", state="commit")[0]["reason"] == "blind: camera lost"


def test_without_the_script_it_steers_inside_land(start):
    if start.px4:
        pytest.skip("the script is ArduCopter's")
    aircraft = start(extra="SCR_ENABLE,0")
    aircraft.hover(*CROWD_PLACE)
    with watching(aircraft) as daemon:
        assert "set SCR_ENABLE to 1" in daemon.all("status")[-1]["problems"]
        aircraft.trigger()
        lands(aircraft)
    assert aircraft.modes == ["pilot", "land"]
    assert clear_of_people(aircraft)


def test_stays_inside_a_drawn_fence(start):
    aircraft = start()
    aircraft.hover()
    here, reach = aircraft.newest["GLOBAL_POSITION_INT"], 10.5  # room for the leg that measures the height
    lat, lon = here.lat + 270, here.lon + 330  # some 4 m to the north-east; the best site lies to the south-west
    aircraft.send(mavlink.MAVLink_mission_count_message(1, 1, 1, mavlink.MAV_MISSION_TYPE_FENCE))
    time.sleep(0.3)
    circle = mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, 0, 0, reach, 0, 0, 0, lat, lon, 0
    aircraft.send(mavlink.MAVLink_mission_item_int_message(1, 1, 0, 0, *circle, mavlink.MAV_MISSION_TYPE_FENCE))
    aircraft.set(GF_ACTION=1) if start.px4 else aircraft.set(FENCE_TYPE=4, FENCE_ENABLE=1)
    with watching(aircraft) as daemon:
        aircraft.trigger()
        site = daemon.wait("landing", state="approach")["site"]
    assert (
        math.hypot(site["lat"] - lat / 1e7, (site["lon"] - lon / 1e7) * math.cos(math.radians(site["lat"]))) * 111_320
        < reach - 2.9
    )


def test_signed_link(start):
    if start.px4:
        pytest.skip("PX4 1.15 does not sign")
    aircraft, key = start(extra="SCR_ENABLE,1"), "a passphrase"
    stamp = int((time.time() - 1_420_070_400) * 100_000)
    aircraft.send(mavlink.MAVLink_setup_signing_message(1, 1, hashlib.sha256(key.encode()).digest(), stamp))
    aircraft.hover()
    with watching(aircraft, f"mavlink.key={key}") as daemon:
        assert alight("land", "--connect", daemon.address).returncode == 0
        wait_for(lambda: aircraft.mode == "guided", "alight take control")


def test_crowd_guard_climbs(start):
    aircraft = start()
    aircraft.hover(*CROWD_PLACE)
    with watching(aircraft, "crowd.action=climb", "crowd.climb=6") as daemon:
        wait_for(lambda: aircraft.position[2] < -sitl.HEIGHT - 4, "the climb")
        assert daemon.all("alert", kind="crowd_below", state="raised")
        assert start.px4 or wait_for(lambda: aircraft.modes == ["pilot", "guided", "pilot"], "the hand-back")


def test_the_gimbal_follows_an_intruder_then_the_pilot_then_a_landing(start):
    if start.px4:
        pytest.skip("PX4's simulator has no gimbal")
    mount = "MNT1_TYPE,1 MNT1_PITCH_MIN,-90 MNT1_PITCH_MAX,30 SERVO5_FUNCTION,8 SERVO6_FUNCTION,7 SERVO7_FUNCTION,6"
    aircraft = start(extra=f"{mount} MNT1_DEFLT_MODE,1 RC7_OPTION,214")
    aircraft.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS, 50_000)
    aircraft.hover()

    def pointing():
        return pitch_and_yaw(from_quaternion(aircraft.newest["GIMBAL_DEVICE_ATTITUDE_STATUS"].q)[:, 0], 0)

    with watching(aircraft, "cameras.sky.source=sim", "cameras.sky.gimbal=true", "gimbal.follow_drones=true") as daemon:
        daemon.wait("alert", kind="drone", state="raised")
        wait_for(lambda: pointing()[1] < -30, "the gimbal swing round")
        told = daemon.all("gimbal")[-1]
        assert pointing() == pytest.approx((told["pitch"], told["yaw"]), abs=3)
        boxes = [each["box"] for m in daemon.all("detections", camera="sky")[-15:] for each in m["objects"][:1]]
        assert all(abs(x0 + x1 - 1280) < 1280 / 3 and abs(y0 + y1 - 720) < 720 / 3 for x0, y0, x1, y1 in boxes)
        assert any("drone at" in each.text for each in aircraft.from_alight("STATUSTEXT"))
        aircraft.channels[6] = 1800
        daemon.wait("gimbal", mode="released")
        for aircraft.channels[6] in (1650, 1750):
            time.sleep(0.5)
        wait_for(lambda: pointing()[1] > 60, "the knob turn it", 10)
        aircraft.trigger()
        wait_for(lambda: pointing()[0] < -85, "the gimbal look down", 10)
