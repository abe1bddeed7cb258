"""Lenses, poses, fences and calibration."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight.config import Camera
from alight.errors import UserError
from alight.geometry.calibration import calibrate
from alight.geometry.plane import fence_margin, route_in_fence
from alight.geometry.poses import from_quaternion, sample
from alight.geometry.sortie import Sortie
from alight.geometry.view import View, rotation
from alight.links.mavlink.telemetry import quaternion
from alight.perception.motion import camera_motion, thumbnails, transform
from alight.records import Origin, Zone
from alight.sim.body import Body
from alight.sim.ground import draw_park
from alight.sim.render import render

tilts, turns, metres = st.floats(-0.4, 0.4), st.floats(-math.pi, math.pi), st.floats(-500, 500)


def above(north=0.0, east=0.0, height=20.0):
    return View.of((north, east, -height), np.eye(3), (0, -90, 0), (640, 360), 90)


def test_the_top_of_the_picture_is_ahead_and_its_right_is_right():
    np.testing.assert_allclose(above().to_ground([(320, 20), (640, 180)], 0), [(10, 0), (0, 20)], atol=1e-9)


@given(tilts, tilts, turns, metres, metres, st.floats(1, 100))
def test_pixels_and_ground_are_inverses(roll, pitch, yaw, north, east, height):
    view = View.of((north, east, 7 - height), rotation(roll, pitch, yaw), (0, -90, 0), (1280, 720), 70)
    pixels = np.array([(0.0, 0), (1280, 720), (400, 300)])
    np.testing.assert_allclose(transform(view.from_ground(7), view.to_ground(pixels, 7)), pixels, atol=1e-4)
    np.testing.assert_allclose(
        from_quaternion(np.array(quaternion(roll, pitch, yaw))), rotation(roll, pitch, yaw), atol=1e-9
    )


@given(st.floats(-80, 80), st.floats(-180, 180), metres, metres)
def test_local_and_global_are_inverses(lat, lon, north, east):
    origin = Origin(lat, lon, 0)
    place = origin.locate(north, east)
    assert origin.local(place.lat, place.lon) == pytest.approx((north, east), abs=1e-4)


def test_poses_are_interpolated_and_never_guessed():
    series = (1.0, 0.0), (1.1, 1.0), (3.0, 5.0), (3.1, 6.0)
    assert sample(series, 1.05) == pytest.approx([0.5])
    assert sample(series, 3.2) == pytest.approx([7])
    assert [sample(series, time) for time in (0.9, 2.0, 3.5)] == [None] * 3


def test_fence():
    fence = Zone(True, ((0, 0), (100, 0), (100, 100), (0, 100))), Zone(False, ((50, 50),), 10)
    np.testing.assert_allclose(fence_margin(fence, np.array([(5.0, 50), (-2, 50), (50, 54)])), [5, -2, -6], atol=1e-3)
    assert route_in_fence(fence, np.array([20.0, 20]), np.array([20.0, 80]))
    assert not route_in_fence(fence, np.array([20.0, 50]), np.array([80.0, 50]))


def sortie(mount, fov, delay, speed):
    ground, body = draw_park(1), Body(0j, 15, 0.4, level=6, error=0.1)
    positions, attitudes, motions, before = [], [], [], None
    for tick in range(750):
        time, leg = tick * 0.04, tick // 75
        body.advance(0.04, speed * 1j**leg, speed * (0.3, -0.3)[leg // 2 % 2])
        positions.append((time, body.estimate[0].real, body.estimate[0].imag, body.estimate[1]))
        attitudes.append((time, *quaternion(*body.estimated_attitude)))
        if tick % 3 == 0:
            view = View.of(
                (body.place.real, body.place.imag, body.down), rotation(*body.attitude), mount, (320, 180), fov
            )
            grey = thumbnails(render(ground, [], view, 6)[0], 1)[1]
            motions.append((time + delay, None if before is None else camera_motion(before, grey)))
            before = grey
    return Sortie((320, 180), tuple(positions), tuple(attitudes), motions)


@pytest.mark.parametrize(("mount", "fov", "delay"), [((0, -90, 180), 65, 0.15), ((2, -78, 3), 95, 0.03)])
def test_calibration_finds_the_camera(mount, fov, delay):
    found = calibrate(sortie(mount, fov, delay, 4), Camera())
    assert (found.fov, found.delay * 100) == pytest.approx((fov, delay * 100), abs=2)
    assert all(abs(math.remainder(a - b, 360)) < 2 for a, b in zip(found.mount, mount, strict=True))


def test_calibration_refuses_a_hover():
    with pytest.raises(UserError, match=r"too gentle|no camera explains"):
        calibrate(sortie((0, -90, 0), 80, 0.05, 0), Camera())
