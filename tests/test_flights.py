"""Whole flights on simulated time: pixels and MAVLink in, the stand-in autopilot's motion out."""

import math

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from alight.config import Camera, Config, Crowd, Mavlink, Place
from alight.records import Goto, SetMode, SteerTo
from alight.sim import flights
from alight.sim.body import Body
from alight.sim.conditions.stage import Condition
from alight.sim.copter import ALT_HOLD, AUTO, GUIDED, HOME, LAND, LOITER
from alight.sim.rig import Board, Rig
from alight.sim.world import CROWD_PLACE, park

CONFIG = Config(control=True, camera=Camera("sim"))
STATES = ["search", "approach", "confirm", "descend", "abort", "wait", "commit", "steer"]


@pytest.fixture
def hover(detector):
    def make(config=CONFIG, place=(0, 0), height=12, level=0.0, rangefinder=True, **board):
        body = Body(complex(*place), height, 0.3, level, wind=2 + 0j, error=0.1)
        rig = Rig(config, detector, park(54, wanderers=0), body, Board(**{"fps": 4} | board))
        rig.copter.rangefinder = rangefinder
        wait(rig, 4.5)
        return rig

    return make


def until(rig, condition, seconds=220):
    deadline, sent = rig.time + seconds, []
    while not condition():
        assert rig.time < deadline, landings(rig)
        rig.advance()
        sent += rig.commands
    return sent


def wait(rig, seconds):
    end = rig.time + seconds
    return until(rig, lambda: rig.time >= end)


def land(rig):
    return until(rig, lambda: not rig.copter.armed)


def landings(rig):
    return [(message.state, message.reason) for message in rig.published if message.topic == "landing"]


def well_landed(rig):
    north, east = rig.body.place.real, rig.body.place.imag
    return rig.world.ground.landable(north, east, 0.5) and all(
        math.dist(p.position, (north, east)) > 3 for p in rig.world.people()
    )


def start_height(state):
    """From low down a site is known before the trigger, so there is no search."""
    return 30 if state == "search" else 12


def reach(state, rig):
    rig.world.walk_in_height = 11 if state in ("abort", "wait") else None
    rig.copter.drain_battery() if state == "steer" else rig.copter.trigger()
    until(rig, lambda: rig.flight.landing.phase.value == state)
    return rig


def stop_passers_by(stage):
    """One flight in about a hundred meets a walker who never came into view, which docs/results.md counts."""
    for person in stage.rig.world.people():
        person.route = []


@pytest.mark.parametrize("seed", range(0, 18, 2))
def test_seeded_flights(detector, seed):
    flight = flights.fly(seed, Config(), detector, condition=Condition("still", "", stop_passers_by))
    assert flight.called_clear
    assert flight.failures == []


@pytest.mark.parametrize("control", ["switch", "stick"])
@pytest.mark.parametrize("state", STATES)
def test_takeover(hover, state, control):
    rig = reach(state, hover(height=start_height(state)))
    rig.copter.channels[4 if control == "switch" else 0] = 1900
    until(rig, lambda: landings(rig)[-1][0] == "cancelled", 0.3)
    assert wait(rig, 4) in ([], [SetMode("pilot")])
    assert rig.copter.mode == (ALT_HOLD if control == "switch" else LAND if state == "steer" else LOITER)


@pytest.mark.parametrize("state", STATES)
def test_a_dead_alight_still_lands(hover, state):
    rig = reach(state, hover(height=start_height(state)))
    rig.alive = False
    until(rig, lambda: rig.copter.mode == LAND, 2)
    land(rig)


def test_a_thawed_alight_commands_nothing(hover):
    rig = reach("approach", hover())
    rig.alive = False
    wait(rig, 3)
    rig.alive = True
    assert land(rig) == []


@pytest.mark.parametrize("level", [-15, 15])
def test_finds_the_ground_without_a_rangefinder(hover, level):
    rig = reach("commit", hover(level=level, rangefinder=False))
    assert 1 < rig.body.height < 2.6
    land(rig)
    assert well_landed(rig)


def test_from_too_high_it_comes_down_to_look(hover):
    rig = reach("approach", hover(place=CROWD_PLACE, height=70))
    assert rig.body.height < 25
    land(rig)
    assert well_landed(rig)


def test_a_critical_battery_landing_is_steered_off_a_crowd(hover):
    rig = hover(place=CROWD_PLACE, height=18)
    rig.copter.drain_battery()
    sent = land(rig)
    assert not any(isinstance(command, SetMode | Goto) for command in sent)
    assert well_landed(rig)
    assert abs(rig.body.place - complex(*CROWD_PLACE)) < CONFIG.landing.steer_metres + 1


def test_without_the_script_it_never_holds_the_aircraft_up(hover):
    rig = hover(place=CROWD_PLACE, height=18)
    rig.copter.parameters["SCR_ENABLE"] = 0
    wait(rig, 4)
    rig.copter.trigger()
    sent = land(rig)
    assert [command for command in sent if isinstance(command, SetMode | Goto)] == [SetMode("land")]
    assert any(isinstance(command, SteerTo) for command in sent)
    assert well_landed(rig)


STILL = np.random.default_rng(0).integers(60, 200, (360, 640, 3), np.uint8)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [(lambda _: None, "camera lost"), (lambda picture: picture // 12, "too dark"), (lambda _: STILL, "frozen picture")],
)
def test_blind_is_not_clear_but_it_still_lands(hover, spoil, reason):
    rig = reach("descend", hover())
    rig.board.spoil = spoil
    wait(rig, 2)
    height = rig.body.height
    wait(rig, 3)
    assert rig.body.height >= height - 0.3
    land(rig)
    assert ("commit", f"blind: {reason}") in landings(rig)
    assert any(message.topic == "alert" and message.kind == "camera_lost" for message in rig.published)


@pytest.mark.parametrize(("gain", "brightest"), [(0.3, 29), (6.0, 255)], ids=["late dusk", "burnt out"])
def test_in_too_little_or_too_much_light_it_calls_nothing_clear_and_keeps_the_descent_in_hand(hover, gain, brightest):
    rig = reach("descend", hover())
    rig.board.spoil = lambda picture: (picture * gain).clip(0, brightest).astype(np.uint8)
    assert reach("commit", rig).body.height < 3
    assert rig.landing.reason == "blind: spot out of view"


@pytest.mark.parametrize("level", [0, 255])
def test_blank_flashes_do_not_make_a_frozen_picture_live(hover, level):
    rig = reach("descend", hover())
    rng = np.random.default_rng(0)
    pictures = []

    def spoil(picture):
        pictures.append(picture)
        noisy = cv2.add(pictures[0], rng.integers(0, 5, picture.shape, np.uint8))
        return noisy if len(pictures) % 4 else np.full_like(picture, level)

    rig.board.spoil = spoil
    until(rig, lambda: rig.landing.state == "commit", seconds=30)
    assert rig.landing.reason.startswith("blind")


def test_a_camera_mounted_backwards_does_not_steer(hover):
    rig = hover(mount=(0, -90, 180))
    rig.copter.mode, rig.copter.cruise = AUTO, 2 + 0j
    wait(rig, 6)
    rig.copter.set_mode(LOITER)
    wait(rig, 4)
    start = rig.body.place
    rig.copter.trigger()
    land(rig)
    assert ("commit", "blind: picture and motion disagree") in landings(rig)
    assert abs(rig.body.place - start) < 1.5


def test_it_stays_inside_the_fence(hover):
    rig = hover(place=(18, 0))
    rig.copter.parameters.update(FENCE_ENABLE=1, FENCE_RADIUS=22)
    wait(rig, 22)
    rig.copter.trigger()
    until(rig, lambda: not rig.copter.armed or abs(rig.body.place) > 20)
    assert well_landed(rig)
    assert not rig.copter.armed


@pytest.mark.parametrize(
    ("config", "truth", "reason"),
    [
        (replace(CONFIG, control=False), True, "watch only; would land"),
        (replace(CONFIG, camera=Camera("clip.mp4")), True, "recorded video"),
        (CONFIG, False, "not a simulator"),
    ],
)
def test_only_a_live_camera_with_control_commands(hover, config, truth, reason):
    rig = hover(config)
    rig.copter.reports_truth = truth
    wait(rig, 2)
    rig.copter.trigger()
    wait(rig, 2)
    assert rig.copter.mode == LOITER
    assert landings(rig)[0][1].startswith(reason)


def test_the_switch_lands_and_cancels(hover):
    rig = hover(replace(CONFIG, mavlink=Mavlink(switch=8)))
    for value, mode in ((2000, GUIDED), (1000, LOITER)):
        rig.copter.channels[7] = value
        wait(rig, 1)
        assert rig.copter.mode == mode


@pytest.mark.parametrize("action", ["alert", "hold", "climb", "safe_point"])
def test_crowd_guard(hover, action):
    home = replace(CONFIG.landing, safe_point=Place(HOME.lat, HOME.lon))
    rig = hover(replace(CONFIG, crowd=Crowd(action=action), landing=home), height=16)
    rig.copter.mode, rig.copter.cruise = AUTO, 3 + 0j
    wait(rig, 25)
    alert, *later = (m for m in rig.published if m.topic == "alert" and (m.kind, m.state) == ("crowd_below", "raised"))
    assert action == "safe_point" or not later  # turning back, it has the crowd first ahead and then below
    assert HOME.local(alert.position.lat, alert.position.lon)[0] < CROWD_PLACE[0] - 3
    assert rig.copter.mode == (AUTO if action == "alert" else LOITER)
    assert (rig.body.height > 23) == (action == "climb")
    assert (abs(rig.body.place) < 2) == (action == "safe_point")


def test_groups_get_a_place_and_a_density(hover):
    group = [m for m in hover(place=CROWD_PLACE, height=15).published if m.topic == "detections"][-1].crowd.groups[0]
    assert math.dist(HOME.local(group.position.lat, group.position.lon), CROWD_PLACE) < 1.5
    assert 0.25 < group.density < 0.8
