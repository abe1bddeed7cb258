"""Time to contact, advice, and what the autopilot is told."""

import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight.config import Avoid, Camera, Config
from alight.daemon.flight_side import FlightSide
from alight.geometry.view import View, rotation
from alight.links.mavlink import encode
from alight.messages import Advice
from alight.obstacles import avoid
from alight.perception.models import load_detector
from alight.records import Outline
from alight.sim import course, props
from alight.sim.body import Body
from alight.sim.copter import AUTO
from alight.sim.rig import Board, Rig
from alight.sim.world import park

from .product import Running, alight

WHOLE = (True,) * 4


def outline(distance, label="tree", bearing=0.0, width=2.0, height=4.0, eye=1.2):
    half = math.degrees(width / 2 / distance)
    return Outline(1, label, bearing - half, bearing + half, (height - eye) / distance, -eye / distance, WHOLE)


def watch(outlines, velocity, fps=10):
    state = avoid.AvoidState()
    for number, each in enumerate(outlines):
        state = avoid.step(state, avoid.AvoidInputs(number / fps, [each], 0.0, 80.0, 0.0, velocity), Avoid())
    return state


@given(st.floats(1, 8), st.floats(6, 20), st.floats(2, 12), st.sampled_from([5, 10, 30]))
def test_growth_gives_the_time_to_contact_whatever_the_size(speed, last, height, fps):
    seen = [outline(last + speed * n / fps, height=height) for n in range(2 * fps, -1, -1)]
    for velocity in complex(speed), None:
        (thing,) = watch(seen, velocity, fps).things
        assert thing.contact == pytest.approx(last / speed, rel=0.02)
        assert thing.distance is None or (velocity and thing.distance == pytest.approx(last, rel=0.02))
        assert thing.distance or velocity is None or last / speed > 8


def test_a_thing_that_may_move_has_no_known_distance():
    (thing,) = watch([outline(12 - 0.3 * n, "person", height=1.7) for n in range(20)], 3 + 0j).things
    assert (bool(thing.contact), thing.distance) == (True, None)


@pytest.mark.parametrize("velocity", [0j, None])
def test_stopping_does_not_make_a_near_thing_far(velocity):
    state = watch([outline(2.0, "person", width=0.6, height=1.7)] * 50, velocity)
    assert state.threat
    assert state.speed == 0 or abs(state.way) >= 30
    assert not dict(state.sectors)[0.0]


def test_the_way_leads_round_and_what_lies_below_is_no_obstacle():
    state = watch([outline(14 - 0.3 * n, bearing=2) for n in range(23)], 3 + 0j)  # 2.5 s from it
    assert state.way < -5
    assert state.turn < 0
    assert [free for _, free in state.sectors][:2] == [True, True]
    above = watch([outline(14 - 0.3 * n, eye=9) for n in range(23)], 3 + 0j)
    assert (above.way, above.speed, above.threat) == (0, 3, False)


edges = st.tuples(
    st.floats(-40, 40), st.floats(0, 80), st.floats(-2, 2), st.floats(0, 3), st.tuples(*[st.booleans()] * 4)
)


@given(st.lists(st.lists(edges, max_size=4), max_size=12), st.sampled_from([None, 0j, 3 + 1j]), st.floats(-180, 180))
def test_advice_is_finite_and_never_leads_out_of_view(frames, velocity, goal):
    state = avoid.AvoidState()
    for number, frame in enumerate(frames):
        outlines = [Outline(n, "pole", x, x + w, y + h, y, whole) for n, (x, w, y, h, whole) in enumerate(frame)]
        state = avoid.step(state, avoid.AvoidInputs(number / 8, outlines, 0.0, 80.0, goal, velocity), Avoid())
        assert (0 <= state.speed <= 3, abs(state.way) <= 35, abs(state.turn) <= 50) == (True,) * 3


def test_seeded_runs_among_obstacles():
    runs = [json.loads(line) for line in alight("sim", "--role=ahead", "--flights=3", "--json").stdout.splitlines()]
    assert [(each["collided"], each["reached"]) for each in runs] == [(False, True)] * 3
    assert any(each["straight_collided"] for each in runs)


class AheadRig(Rig):
    field = course.Course([course.Obstacle("tree", 25 + 0j, 4.0, 6.0, props.tree(np.random.default_rng(0)))], 0)

    def _picture(self):
        here = self.body.place.real, self.body.place.imag, self.body.down
        return self.field.render(
            View.of(here, rotation(*self.body.attitude), (0, 0, 0), course.SIZE, 80), self._number
        )[0]


@pytest.mark.parametrize(("control", "send_ranges"), [(True, True), (True, False), (False, True)])
def test_the_autopilot_gets_only_measured_distances_and_only_if_asked(control, send_ranges):
    config = Config(control, threads=1, camera=Camera("sim", "ahead"), avoid=Avoid(send_ranges=send_ranges))
    rig, heard = AheadRig(config, load_detector(config), park(0), Body(0j, 2.5, 0.0, wind=0j, error=0.0), Board()), []
    handle, rig.copter._handle = rig.copter._handle, lambda m: heard.append((25 - rig.body.place.real, m)) or handle(m)
    while rig.body.place.real < 19:
        rig.advance()
        rig.copter.mode, rig.copter.cruise = AUTO, (3 + 0j) * (rig.time > 2)
    assert [(m.kind, m.state) for m in rig.published if m.topic == "alert"] == [("obstacle", "raised")]
    assert not any(m.get_type() == "SET_POSITION_TARGET_LOCAL_NED" for _, m in heard)
    ranges = [(truth, m.distances) for truth, m in heard if m.get_type() == "OBSTACLE_DISTANCE"]
    assert bool(ranges) == (control and send_ranges)
    measured = [(truth, sectors) for truth, sectors in ranges if set(sectors) != {encode.UNKNOWN_RANGE}]
    assert bool(measured) == bool(ranges)
    assert not ranges or ranges[0][0] > 24.9  # before it has moved: ArduCopter does not arm with a silent sensor
    for truth, sectors in measured:
        assert sectors[0] / 100 == pytest.approx(truth, rel=0.35)
        assert set(sectors[6:-6]) == {encode.UNKNOWN_RANGE}


def test_a_range_that_is_no_number_never_leaves():
    with pytest.raises(encode.OutOfRange):
        encode._obstacle_distance(((0, 5, math.nan),))


def test_with_no_frames_the_advice_is_to_stop():
    published = []
    flight = FlightSide(Config(camera=Camera("0", "ahead")), None, published.append, 0.0)
    flight.tick(0.0)
    flight.tick(0.5)
    assert published == []
    flight.tick(0.7)
    assert [(m.linear, m.sectors, m.blind) for m in published if isinstance(m, Advice)] == [
        ((0, 0, 0), [], "no fresh frame")
    ]


def test_the_daemon_with_a_forward_camera_alone():
    with Running("--camera=sim", "--role=ahead") as daemon:
        advice = daemon.wait("advice", blind=None)
        assert (len(advice["sectors"]), advice["control"]) == (13, False)
        daemon.wait("status", health="ok")
