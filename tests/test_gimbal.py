"""Gimbal follow: the flight side against the stand-in autopilot, with a perfect camera."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight import config
from alight.control import gimbal
from alight.daemon.flight_side import TICK, FlightSide
from alight.geometry.view import View, rotation
from alight.links.mavlink.autopilot import Autopilot
from alight.messages import Crowd, Detections, Object
from alight.records import Aim, Follow, VisionResult
from alight.sim.body import Body
from alight.sim.copter import Copter
from alight.sim.rig import Pipe

SETTINGS = [
    "control=true",
    "camera.source=sim",
    "cameras.sky.source=sim",
    "cameras.sky.gimbal=true",
    "gimbal.follow_drones=true",
]
SIZE = 1280, 720


class Bench:
    def __init__(self, *settings, label="drone", rate=0.0, bearing=20.0):
        wire, self.config, self.published = Pipe(), config.load(None, [*SETTINGS, *settings]), []
        self.copter, self.label, self.rate, self.bearing = Copter(Body(0j, 30, 3.0), wire.other), None, 0.0, bearing
        self.flight = FlightSide(self.config, Autopilot(wire, self.config), self.published.append, 0.0)
        self.queue, self.errors, self.texts = [], [], []
        send = wire.send
        wire.send = lambda m, *ids: (self.texts.append(getattr(m, "text", "")), send(m, *ids))
        self.run(3)
        self.label, self.rate = label, rate

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.copter.advance(TICK)
            now, mount, self.bearing = self.copter.time, self.copter.gimbal, self.bearing + self.rate * TICK
            turn = rotation(0, math.radians(mount.pitch), math.radians(mount.yaw))
            where = rotation(0, math.radians(10), math.radians(self.bearing))[:, 0]
            x, y, depth = View.of((0, 0, 0), turn, (0, 0, 0), SIZE, 80).projection() @ np.append(where, 1)
            x, y = x / depth, y / depth
            self.errors.append(max(abs(2 * x / SIZE[0] - 1), abs(2 * y / SIZE[1] - 1)))
            seen = self.label and depth > 0 and self.errors[-1] < 1
            half = np.array([10, 5]) / abs(depth) ** 1.5
            objects = [Object(self.label, 0.9, (*np.subtract((x, y), half), *np.add((x, y), half)), 4)] if seen else []
            found = Detections("sky", "sim", 0, SIZE, objects, Crowd(None, None, None, []))
            self.queue.append(VisionResult(found, now))
            while self.queue[0].time <= now - 0.1:
                self.flight.see(self.queue.pop(0), now)
            self.flight.tick(now)
        return self

    def ask(self, **request):
        answers = []
        self.flight.following.ask(Follow(**request), answers.append)
        self.run(TICK)
        return answers[0]

    @property
    def yaw(self):
        return self.copter.gimbal.yaw

    def all(self, topic):
        return [each for each in self.published if each.topic == topic]


@pytest.mark.parametrize("rate", [0, 30, -30, 60])
def test_it_leads_a_crossing_drone_across_the_delay(rate):
    bench = Bench(rate=rate, bearing=-20 * np.sign(rate)).run(2.6)
    assert max(bench.errors[-30:]) < 0.05
    assert len(bench.all("gimbal")) >= 25 * 2.3
    assert sum("o'clock" in text for text in bench.texts) == 1


def test_it_stops_at_its_limits_and_lets_go_of_a_lost_target():
    bench = Bench("gimbal.yaw=[-45, 45]", "gimbal.pitch=[-90, 5]", rate=30).run(8)
    assert (bench.copter.gimbal.pitch, bench.yaw) == pytest.approx((5, 45), abs=0.1)
    assert (bench.all("gimbal")[-1].mode, bench.copter.gimbal.holder) == ("released", (0, 0))


@pytest.mark.parametrize("how", ["knob", "ground station"])
def test_it_yields_to_the_pilot_until_asked_again(how):
    bench = Bench().run(2)
    if how == "knob":
        bench.copter.channels[6] = 1400
    else:
        bench.copter.gimbal.holder = 255, 190
    bench.run(0.3).copter.gimbal.target = 0, -5
    assert bench.run(4).yaw == pytest.approx(-5)
    assert bench.copter.gimbal.holder == ((0, 0) if how == "knob" else (255, 190))
    assert "alight: gimbal left to the pilot" in bench.texts
    assert bench.ask().result == "done"
    assert bench.run(3).yaw == pytest.approx(20, abs=1)


def test_a_drone_does_not_take_a_gimbal_that_is_in_use():
    held, turned, busy = Bench(label=None), Bench(label=None), Bench("cameras.sky.gimbal=false", "camera.gimbal=true")
    held.copter.gimbal.holder, turned.copter.channels[6] = (255, 190), 1400
    for bench in held, turned, busy:
        bench.run(0.5).label = "drone"
        assert "drone" in [each.kind for each in bench.run(2).flight.alerts]
        assert bench.yaw == 0


def test_by_default_a_drone_is_followed_only_once_the_operator_has_asked():
    bench = Bench(f"gimbal.follow_drones={str(config.Gimbal().follow_drones).lower()}").run(3)
    assert (bench.yaw, bench.copter.gimbal.holder) == (0, (0, 0))
    bench.label = None
    bench.run(3).ask()
    bench.run(1).label = "drone"
    assert bench.run(3).yaw == pytest.approx(20, abs=1)


def test_a_gimbal_that_does_not_move_is_let_go():
    bench = Bench(label=None, bearing=36)
    bench.copter.gimbal.advance = lambda dt: None
    bench.label = "drone"
    assert bench.run(7).copter.gimbal.holder == (0, 0)
    assert "alight: gimbal not following: let go" in bench.texts


def test_a_refused_request_for_the_gimbal_is_made_again():
    bench = Bench(label=None)
    obey, bench.copter._obey = bench.copter._obey, lambda order: False
    bench.label = "drone"
    assert bench.run(1.5).copter.gimbal.holder == (0, 0)
    bench.copter._obey = obey
    assert bench.run(1.5).copter.gimbal.holder == (1, 191)


def test_it_lets_go_of_what_turns_out_to_be_a_bird():
    bench = Bench().run(1)
    bench.label = "bird"
    assert bench.run(3).all("gimbal")[-1].mode == "released"


def test_the_operator_picks_any_track():
    bench = Bench(label="bird").run(1)
    assert bench.yaw == 0
    assert bench.ask(track=5).reason == "no track 5 is in view"
    assert bench.ask(track=4).result == "done"
    assert bench.run(2).yaw == pytest.approx(20, abs=1)
    bench.ask(stop=True)
    assert bench.all("gimbal")[-1].mode == "released"


def test_a_landing_takes_the_gimbal_and_a_takeover_leaves_it_alone():
    bench = Bench().run(2)
    bench.copter.trigger()
    assert (bench.run(2).copter.gimbal.pitch, bench.copter.gimbal.holder) == (pytest.approx(-90, abs=1), (1, 191))
    bench.copter.gimbal.target = 0, 0
    assert bench.run(3).copter.gimbal.pitch == pytest.approx(-90, abs=1)
    assert bench.ask(track=4).reason == "the landing has the gimbal"
    assert [each.state for each in bench.all("alert") if each.camera == "sky"] == ["raised", "cleared"]
    bench.copter.channels[0] = 1800
    bench.run(0.5).copter.gimbal.target = 0, 0
    assert bench.run(3).yaw == pytest.approx(0, abs=0.01)
    assert (bench.all("gimbal")[-1].mode, bench.copter.gimbal.holder) == ("released", (0, 0))
    assert [each.kind for each in bench.flight.alerts if each.camera == "sky"] == ["drone"]


@pytest.mark.parametrize("setting", ["control=false", "cameras.sky.source=clip.mp4"])
def test_without_leave_it_publishes_but_commands_nothing(setting):
    bench = Bench(setting).run(2)
    assert {each.control for each in bench.all("gimbal")} == {False}
    assert (bench.copter.gimbal.target, bench.copter.gimbal.holder) == ((0, 0), (0, 0))


@given(st.integers(0, 2**32 - 1), st.sampled_from([(-180, 180), (-160, 160), (0, 30)]))
def test_no_sightings_break_the_limits(seed, yaw):
    rng, settings, now = np.random.default_rng(seed), config.Gimbal(follow_drones=True, yaw=yaw, rate=50), 0.0
    state = gimbal.GimbalState()
    for _ in range(60):
        dt = float(rng.choice([0, 0.001, 0.04, 0.5]))
        now += dt
        seen = gimbal.Sighting("sky", 1, now - rng.uniform(0, 0.3), tuple(rng.normal(size=3) * rng.integers(2)))
        before, (state, commands) = (
            state.aim,
            gimbal.step(
                state, gimbal.GimbalInputs(now, heading=rng.uniform(-180, 180), sighting=seen, intruder=seen), settings
            ),
        )
        (aim,) = [each for each in commands if isinstance(each, Aim)]
        assert -90 <= aim.pitch <= 30
        assert yaw[0] <= aim.yaw <= yaw[1]
        assert max(abs(aim.pitch - before[0]), abs(math.remainder(aim.yaw - before[1], 360))) <= 50 * dt + 1e-6
