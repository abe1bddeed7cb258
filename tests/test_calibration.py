"""Calibration of each kind of camera, from flights whose picture motion is worked out and not drawn."""

import cmath
import dataclasses
import logging
import math

import cv2
import numpy as np
import pytest

from alight import config
from alight.cli.calibrate import as_toml, choose_camera, log_gimbal
from alight.config import Camera
from alight.errors import UserError
from alight.geometry.calibration import Calibration, GimbalFinding, calibrate
from alight.geometry.rotations import mount_angles, mount_matrix
from alight.geometry.sortie import Sortie
from alight.geometry.view import PROBES, View, rotation
from alight.links.mavlink.attitudes import compose, quaternion
from alight.sim.body import Body

from .product import alight

SIZE = 320, 180
STEP = 0.05  # seconds between telemetry rows
STEPS_A_FRAME = 5
FOV = 65
DELAY = 0.13
FAR = 5000  # metres to the clouds
FLOW_NOISE = 0.15  # pixels
SKY = Camera(role="sky")
SKY_GIMBAL = Camera(role="sky", gimbal=True)
GROUND_GIMBAL = Camera(gimbal=True)


def wave(size, period):
    return lambda time: size * math.sin(math.tau * time / period)


def steady(value):
    return lambda _: value


def rocking(time):
    return 0.8 * math.sin(3.1 * time) + 0.8j * math.sin(2.3 * time)


def square(time):
    return 4 * 1j ** int(time / 3)


STILL = steady(0)
TURNING = wave(50, 7)
NODDING = wave(20, 5)
CLIMBING = wave(1.5, 12)


def picture_motion(before, after, distance, rng):
    """The homography of the ground or, given a distance, of a wall that far along the lens."""
    pixels = PROBES * SIZE
    rays = before.rays(pixels)
    lengths = distance or -before.position[2] / rays[:, 2:]
    seen = np.column_stack([before.position + rays * lengths, np.ones(len(rays))]) @ after.projection().T
    moved = seen[:, :2] / seen[:, 2:] + rng.normal(0, FLOW_NOISE, pixels.shape)
    return cv2.findHomography(PROBES, moved / SIZE)[0]


def fly(
    mount=(0, 0, 0),
    *,
    velocity=STILL,
    sink=STILL,
    heading=STILL,
    gimbal_pitch=None,
    from_body=False,
    distance=FAR,
    delay=DELAY,
    wind=0j,
    seconds=18,
    seed=0,
):
    """Each manoeuvre is a function of time, in m/s or degrees. A gimbal holds the horizon."""
    rng = np.random.default_rng(seed)
    body = Body(0j, 20, 0.0, wind=wind, error=0.1, seed=seed)
    positions, attitudes, if_from_body, motions = [], [], [], []
    before = None
    for tick in range(round(seconds / STEP)):
        time = tick * STEP
        body.yaw = math.radians(heading(time))
        body.advance(STEP, velocity(time), sink(time))
        place, down = body.estimate
        positions.append((time, place.real, place.imag, down))
        roll, pitch, yaw = body.estimated_attitude
        if gimbal_pitch is None:
            carrier = rotation(*body.attitude)
            attitudes.append((time, *quaternion(roll, pitch, yaw)))
        else:
            elevation = math.radians(gimbal_pitch(time))
            carrier = rotation(0, elevation, body.yaw)
            report = quaternion(0, elevation, 0)
            if from_body:  # its servos take up the lean that the autopilot believes in
                report = compose(compose(quaternion(-roll, 0, 0), quaternion(0, -pitch, 0)), report)
                carrier = rotation(*body.attitude) @ rotation(roll, pitch, 0).T @ rotation(0, elevation, 0)
            attitudes.append((time, *compose(quaternion(0, 0, yaw), report)))
            if_from_body.append((time, *compose(quaternion(roll, pitch, yaw), report)))
        if tick % STEPS_A_FRAME == 0:
            view = View.of((body.place.real, body.place.imag, body.down), carrier, mount, SIZE, FOV)
            motions.append((time + delay, before and picture_motion(before, view, distance, rng)))
            before = view
    return Sortie(SIZE, tuple(positions), tuple(attitudes), motions, tuple(if_from_body))


def axes(mount):
    return View.of((0, 0, 0), np.eye(3), mount, SIZE, FOV).axes


def assert_found(found, mount=(0, 0, 0)):
    assert found.fov == pytest.approx(FOV, abs=1.5)
    assert found.delay == pytest.approx(DELAY, abs=0.015)
    np.testing.assert_allclose(axes(found.mount), axes(mount), atol=math.radians(1.5))


@pytest.mark.parametrize("mount", [(2, 20, -3), (0, 90, 0), (180, 0, 0), (0, 10, 135), (90, 0, 0)])
def test_a_fixed_sky_camera_is_found_however_it_is_mounted(mount):
    assert_found(calibrate(fly(mount, velocity=rocking, heading=TURNING), SKY), mount)


def test_an_ahead_camera_is_found_from_the_hover_alone():
    def dash_then_hover(time):
        return 6 * cmath.exp(0.4j * time) if time < 25 else rocking(time)

    sortie = fly((0, -5, 2), velocity=dash_then_hover, heading=TURNING, distance=25, seconds=45)
    found = calibrate(sortie, Camera(role="ahead"))
    assert_found(found, (0, -5, 2))
    assert found.gimbal is None


@pytest.mark.parametrize(
    ("camera", "flight", "complaint"),
    [
        (SKY, {}, "too gentle"),
        (SKY, {"heading": TURNING}, "too gentle"),
        (SKY, {"velocity": wave(0.8, 2)}, "too gentle"),
        (SKY, {"velocity": steady(5), "heading": TURNING}, "stayed in one place"),
        (SKY, {"velocity": rocking, "heading": TURNING, "delay": 0.61}, "delay"),
        (SKY_GIMBAL, {"gimbal_pitch": STILL, "velocity": rocking, "heading": TURNING}, "too gentle.*move the gimbal"),
        (SKY_GIMBAL, {"gimbal_pitch": NODDING}, "too gentle"),
        (GROUND_GIMBAL, {"gimbal_pitch": steady(-90), "velocity": square, "distance": None}, "too gentle"),
    ],
    ids=["hover", "turns", "nods", "cruise", "late", "gimbal still", "gimbal only nods", "no climb"],
)
def test_what_a_flight_does_not_show_is_refused(camera, flight, complaint):
    with pytest.raises(UserError, match=complaint):
        calibrate(fly(**flight), camera)


def test_a_silent_gimbal_is_named():
    with pytest.raises(UserError, match="gimbal never reported"):
        calibrate(Sortie(SIZE, (), (), []), SKY_GIMBAL)


@pytest.mark.parametrize("from_body", [False, True])
def test_a_sky_gimbal_is_found_out_against_belief(from_body):
    sortie = fly((1, -2, 3), velocity=rocking, heading=TURNING, gimbal_pitch=NODDING, from_body=from_body)
    found = calibrate(sortie, SKY_GIMBAL, believed_from_body=not from_body)
    assert_found(found, (1, -2, 3))
    assert found.gimbal.from_body is from_body


@pytest.mark.parametrize(("from_body", "pitch", "mount"), [(True, -90, (0, 0, 0)), (False, 0, (0, -90, 0))])
def test_a_ground_gimbal_is_found_out_looking_straight_down(from_body, pitch, mount):
    flight = {"velocity": square, "sink": CLIMBING, "distance": None, "seconds": 30}
    sortie = fly(mount, gimbal_pitch=steady(pitch), from_body=from_body, **flight)
    found = calibrate(sortie, GROUND_GIMBAL, believed_from_body=not from_body)
    assert_found(found, mount)
    assert found.mount == pytest.approx(mount, abs=1.5)
    assert found.gimbal.from_body is from_body


@pytest.mark.parametrize("from_body", [False, True])
def test_an_aircraft_that_never_leant_tells_nothing_of_its_gimbal(from_body):
    found = calibrate(fly(heading=TURNING, gimbal_pitch=NODDING, from_body=from_body), SKY_GIMBAL)
    assert_found(found)
    assert found.gimbal == GimbalFinding(None, "the aircraft's lean hardly changed")


def test_a_lean_that_passes_for_a_tilted_mount_is_refused():
    sortie = fly(heading=TURNING, gimbal_pitch=NODDING)
    lean = quaternion(0, math.radians(4), 0)
    leant = tuple((time, *compose(attitude, lean)) for time, *attitude in sortie.attitudes)
    with pytest.raises(UserError, match="too gentle"):
        calibrate(dataclasses.replace(sortie, attitudes_if_from_body=leant), SKY_GIMBAL)


@pytest.mark.parametrize("mount", [(0, -90, 0), (0, -90, 180), (3, -93, -40), (0, 90, 0), (180, 0, 0), (0, 0, 170)])
def test_a_mount_is_given_in_the_angles_that_one_would_write(mount):
    difference = np.subtract(mount_angles(mount_matrix(mount)), mount)
    assert [math.remainder(angle, 360) for angle in difference] == pytest.approx([0, 0, 0], abs=1e-6)


@pytest.mark.parametrize("from_body", [False, True, None])
def test_the_printed_section_is_the_chosen_cameras(tmp_path, from_body):
    settings = config.load(None, ["cameras.sky.source=sim"])
    assert choose_camera(settings, None) == choose_camera(settings, "ground") == ("camera", settings.camera)
    section, camera = choose_camera(settings, "sky")
    assert (camera.role, camera.source) == ("sky", "sim")
    found = Calibration(70.0, (1.0, 2.0, 3.0), 0.1, 0.0, GimbalFinding(from_body, ""))
    (tmp_path / "found.toml").write_text(as_toml(section, found))
    sky = config.load(tmp_path / "found.toml", ["cameras.sky.source=sim"]).cameras["sky"]
    assert (sky.fov, sky.mount, sky.delay, sky.gimbal_from_body) == (70, (1, 2, 3), 0.1, from_body)


@pytest.mark.parametrize(
    ("from_body", "level", "words"),
    [
        (False, logging.INFO, "from the horizon, as alight believed"),
        (True, logging.WARNING, "from the body, but alight believed from the horizon"),
        (None, logging.WARNING, "does not tell"),
    ],
)
def test_the_log_compares_the_gimbal_with_what_was_believed(caplog, from_body, level, words):
    caplog.set_level(logging.INFO)
    log_gimbal(GimbalFinding(from_body, "the reason"), False, config.Config())
    (record,) = caplog.records
    assert record.levelno == level
    assert words in record.message
    assert "the reason" in record.message


def test_a_role_that_is_not_configured_is_refused():
    result = alight("calibrate", "--role=sky", "--camera=sim", "--set=cameras.ahead.source=sim")
    assert result.returncode == 2
    assert result.stderr == "alight: no sky camera is configured; --role can be ground or ahead\n"
