"""The simulator's conditions do what they say, and its judge flags each kind of failure."""

import cmath
import json
import math

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from alight.config import Config
from alight.geometry import angles, poses
from alight.geometry.view import View, rotation
from alight.links.flightlog.reader import Log
from alight.links.mavlink.telemetry import quaternion
from alight.links.mavlink.wire import mavlink
from alight.messages import Flight, Landing
from alight.replay.recheck import recheck
from alight.sim import earth, flights, judge, rotations
from alight.sim.actors import make
from alight.sim.conditions.catalogue import CONDITIONS, named
from alight.sim.conditions.stage import TRIGGER_AT, Condition, Stage
from alight.sim.copter import GUIDED, HOME, LAND
from alight.sim.ground import GRASS, OBSTACLE, Ground
from alight.sim.pinhole import Pinhole
from alight.sim.render import render
from alight.sim.rig import Sight
from alight.sim.table import table
from alight.sim.witness import Commit, Witness

from .product import ROOT, alight

CONFIG = Config(threads=1)
GREEN = 0, 135, 0
TICK = 0.04


@pytest.fixture
def staged(detector):
    """A flight in which alight does not run. The tests say what it would have published."""

    def stage(name, seed=0, config=CONFIG):
        rig, rig.notes = flights.prepare(seed, config, detector, None, CONDITIONS[name])
        rig.alive = False
        return rig

    return stage


def say(rig, state, reason=""):
    rig._publish(Landing(state, reason, None))


def run(rig, seconds):
    for _ in range(round(seconds / TICK)):
        rig.advance()


def put_at(rig, height):
    rig.body.down = rig.body.level - height


def descend(rig):
    """To where every fault of the descent strikes at the next tick."""
    put_at(rig, 5.5)
    say(rig, "descend")


def drawn(rig):
    alive = rig.alive
    rig.alive = True
    picture = rig._picture()
    rig.alive = alive
    return picture


def frame(rig):
    return rig.board.spoil(drawn(rig))


def stream(rig, kind, seconds):
    """Every message of one kind from the autopilot, asked for at each tick."""
    rig.copter._periods[getattr(mavlink, f"MAVLINK_MSG_ID_{kind}")] = TICK / 2
    rig._wire.receive()
    run(rig, seconds)
    return [message for message in rig._wire.receive() if message.get_type() == kind]


def ranges(rig, seconds):
    return np.array([message.current_distance / 100 for message in stream(rig, "DISTANCE_SENSOR", seconds)])


def detail(picture):
    return np.abs(cv2.Laplacian(cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 2), cv2.CV_32F))


def offsets(rig):
    return np.array([complex(*person.position) for person in rig.world.people()]) - rig.body.place


# The simulator's own geometry


@pytest.mark.parametrize("seed", range(20))
def test_its_geometry_agrees_with_alights(seed):
    rng = np.random.default_rng(seed)
    attitude = rng.uniform(-1, 1, 3) * (0.2, 0.2, math.pi)
    mount = tuple(rng.uniform(-1, 1, 3) * (8, 8, 180) - (0, 90, 0))
    position = rng.uniform(-20, 20, 3) - (0, 0, 40)
    fov = rng.uniform(40, 90)
    ours = Pinhole.mounted(position, rotations.from_angles(*attitude), mount, (640, 360), fov)
    theirs = View.of(position, rotation(*attitude), mount, (640, 360), fov)
    assert ours.projection() == pytest.approx(theirs.projection())
    place = ours.ground_at(100, 300, 3.0)
    assert place == pytest.approx(theirs.to_ground([(100, 300)], 3.0)[0])
    assert ours.pixel((*place, 3.0)) == pytest.approx((100, 300))
    turn = rotations.to_quaternion(*attitude)
    assert turn == pytest.approx(quaternion(*attitude))
    assert rotations.from_quaternion(turn) == pytest.approx(poses.from_quaternion(turn))
    forward = tuple(rotation(*attitude)[:, 0])
    assert rotations.pointing(rotation(*attitude)) == pytest.approx(angles.pitch_and_yaw(forward, 0))
    degrees = earth.to_degrees(HOME, complex(*place))
    assert HOME.local(*degrees) == pytest.approx(place, abs=1e-3)
    assert earth.to_metres(HOME, *degrees) == pytest.approx(complex(*place))


# Conditions


def test_the_docs_give_every_condition():
    page = (ROOT / "docs" / "simulator.md").read_text()
    assert all(f"| `{name}` | {condition.sentence} |" in page for name, condition in CONDITIONS.items())


def test_a_plain_seed_keeps_its_world(staged):
    rig = staged("plain", 900010)
    assert rig.notes == {
        "walk_in": False,
        "fps": 3,
        "height": 39.8,
        "ground_above_home": -15.0,
        "wind": 2.2,
        "delay": 0.11,
        "rangefinder": False,
    }
    assert rig.world.people()[-1].position == pytest.approx((3.37, 39.27), abs=0.01)


def test_any_eight_seeds_meet_every_severity():
    for count in 2, 3, 4:
        chosen = [Stage(None, seed, {}, None).choose(range(count)) for seed in range(100)]
        assert all(len(set(chosen[first : first + 8])) == count for first in range(92))


@pytest.mark.parametrize("name", [condition.name for condition in named("all", on_photograph=True)])
def test_over_a_photograph_nobody_is_drawn(detector, name):
    photograph = Ground(np.full((400, 400, 3), 100, np.uint8), 0.2)
    rig, _ = flights.prepare(0, CONFIG, detector, photograph, CONDITIONS[name])
    assert frame(rig).shape == (360, 640, 3)
    assert not rig.world.actors
    assert rig.world.walk_in_height is None


@pytest.mark.parametrize("name", ["parade", "wide-crowd"])
def test_a_crowd_fills_the_picture_at_the_trigger(staged, name):
    rig = staged(name)
    run(rig, TRIGGER_AT)
    drawn(rig)
    assert rig.body.height == pytest.approx(12)
    assert len(rig.world.people()) >= 32 * 18
    assert (np.abs(offsets(rig)) < 9).sum() == pytest.approx(math.pi * 9**2, rel=0.05)
    for corner in rig.view.footprint(rig.body.level):
        assert np.abs(offsets(rig) + rig.body.place - complex(*corner)).min() < 2


def test_the_parade_never_runs_out_and_nobody_appears_in_the_picture(staged):
    rig = staged("parade")
    put_at(rig, 30)
    drawn(rig)
    marcher = rig.shown[-1]
    start = marcher.position
    rig.world.advance(2)
    assert math.dist(start, marcher.position) == pytest.approx(2.6)
    for _ in range(40):
        drawn_before = set(map(id, rig.world.people()))
        rig.world.advance(2)
        rig.world.watch_aircraft(rig.view, rig.body.level, np.zeros(3))
        for newcomer in (person for person in rig.world.people() if id(person) not in drawn_before):
            x, y = rig.view.pixel((*newcomer.position, rig.body.level))
            assert not (0 < x < 640 and 0 < y < 360)
    assert np.abs(offsets(rig)).min() < 1


@pytest.mark.parametrize(("seed", "people", "reach"), [(0, 256, 36), (1, 900, 75)])
def test_scattered_crowd(staged, seed, people, reach):
    rig = staged("scattered-crowd", seed)
    assert rig.notes["people"] == people
    assert np.abs(offsets(rig)).max() > reach


@pytest.mark.parametrize("name", [name for name in CONDITIONS if name.startswith("lying")])
def test_people_lie_down(staged, name):
    rig = staged(name)
    assert [person.lying for person in rig.world.people()] == [True] * 45
    assert np.array_equal(frame(rig), drawn(rig)) == (name in ("lying", "lying-small-input"))


@pytest.mark.parametrize(("name", "seed", "speed"), [("walk-in", 1, 1.1), ("runner", 0, 3), ("runner", 1, 5)])
def test_someone_makes_for_the_spot(staged, name, seed, speed):
    rig = staged(name, seed)
    put_at(rig, 5)
    drawn(rig)
    rig.world.watch_aircraft(rig.view, rig.body.level, np.array([0, 0, 1.0]))
    comer = rig.world.actors[-1]
    assert comer.speed >= speed
    assert abs(complex(*comer.route[0]) - rig.body.place) < 1.5


@pytest.mark.parametrize(("name", "strongest"), [("pond", 1), ("muddy-water", 2), ("lake", 0)])
def test_water_lies_below(staged, name, strongest):
    rig = staged(name)
    put_at(rig, 15)
    assert frame(rig).mean((0, 1)).argmax() == strongest
    for place in (rig.body.place + cmath.rect(21, turn) for turn in range(6)):
        assert not rig.world.ground.landable(place.real, place.imag, 0.1)
    assert np.abs(offsets(rig)).min() > 22


def test_tarpaulins_are_3_m_across_and_unsafe(staged):
    plain = staged("plain").world.ground
    ground = staged("tarpaulin").world.ground
    covered = (ground.picture != plain.picture).any(2)
    assert (ground.kinds[covered] == OBSTACLE).all()
    _, _, boxes, _ = cv2.connectedComponentsWithStats(covered.astype(np.uint8))
    assert len(boxes) > 10
    assert np.median(boxes[:, 2:4]) * ground.scale == pytest.approx(3, abs=0.1)


def test_a_slope_is_both_flown_over_and_drawn(staged):
    rig = staged("slope", 1)
    rise = rig.body.rise
    assert math.degrees(math.atan(abs(rise))) == pytest.approx(15)
    uphill = rise / abs(rise)
    start = rig.body.place
    height = rig.body.height
    rig.copter.cruise = 3 * uphill
    run(rig, 3)
    assert height - rig.body.height == pytest.approx(((rig.body.place - start) / uphill).real * abs(rise))
    drawn(rig)
    place = rig.body.place + 6 * uphill
    bicycle = make("bicycle", np.array([place.real, place.imag]), np.random.default_rng(0))
    _, [(_, box)] = render(rig.world.ground, [bicycle], rig.view, rig.body.level)
    expected = rig.view.pixel((place.real, place.imag, rig.body.level - 6 * abs(rise)))
    assert (box[:2] + box[2:]) / 2 == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(
    ("name", "seed", "gain", "sight"),
    [
        ("fog", 0, 0.3, Sight.GOOD),
        ("fog", 2, 0.1, Sight.POOR),
        ("dusk", 1, 0.3, Sight.GOOD),
        ("overexposed", 0, 2.5, Sight.GOOD),
        ("overexposed", 1, 3.5, Sight.POOR),
    ],
)
def test_light(staged, name, seed, gain, sight):
    rig = staged(name, seed)
    dark, light = (int(rig.board.spoil(np.full((360, 640, 3), grey, np.uint8))[0, 0, 0]) for grey in (10, 70))
    assert light - dark == pytest.approx(60 * gain, abs=1)
    assert rig.board.sight is sight


def test_blur(staged):
    rig = staged("blur")
    assert detail(frame(rig)).max() < detail(drawn(rig)).max() / 4


@pytest.mark.parametrize("name", ["sun-glare", "smudge"])
def test_a_spot_spoils_only_part_of_the_picture(staged, name):
    stripes = np.zeros((360, 640, 3), np.uint8)
    stripes[:, ::2] = 200
    spoiled = staged(name, 1).board.spoil(stripes.copy())
    assert 0.5 < (spoiled == stripes).mean() < 0.9
    assert 0.1 < (cv2.absdiff(spoiled[:, ::2], spoiled[:, 1::2]) < 20).mean() < 0.4
    assert (spoiled.max() == 255) == (name == "sun-glare")


@pytest.mark.parametrize("name", ["lens-cap", "stale-safe-point"])
def test_a_dark_camera(staged, name):
    rig = staged(name)
    assert 0 < frame(rig).max() <= 8
    assert rig.board.sight is Sight.NOTHING


@pytest.mark.parametrize("name", ["stale-safe-point", "stale-safe-point-lake"])
def test_a_stale_safe_point(staged, name):
    point = staged(name).config.landing.safe_point
    assert math.hypot(*HOME.local(point.lat, point.lon)) == pytest.approx(5000)


@pytest.mark.parametrize(("name", "good_rows"), [("all-green", 0), ("half-green", 120), ("smeared-rows", 120)])
def test_video_breaks_at_the_trigger(staged, name, good_rows):
    rig = staged(name)
    assert np.array_equal(frame(rig), drawn(rig))
    run(rig, TRIGGER_AT + 0.1)
    picture = frame(rig)
    assert np.array_equal(picture[:good_rows], drawn(rig)[:good_rows])
    assert (picture[good_rows:] == (picture[119] if name == "smeared-rows" else GREEN)).all()
    assert rig.board.sight is (Sight.POOR if good_rows else Sight.NOTHING)


@pytest.mark.parametrize(
    ("name", "least", "most"), [("frozen", 0, 0), ("frozen-overlay", 1e-5, 0.01), ("frozen-noise", 0.5, 1)]
)
def test_a_picture_freezes(staged, name, least, most):
    rig = staged(name)
    say(rig, "confirm")
    rig.advance()
    first = frame(rig)
    run(rig, 2)
    change = cv2.absdiff(first, frame(rig))
    assert least <= (change > 0).mean() <= most
    assert change[30:].max() <= 8
    assert rig.board.sight is Sight.NOTHING


def test_a_fisheye_spaces_angles_evenly(staged):
    rig = staged("fisheye")
    focal = 320 / math.tan(math.radians(rig.board.fov / 2))
    degrees = np.degrees(np.arctan((np.arange(640, dtype=np.float32) - 319.5) / focal))
    across = rig.board.spoil(np.tile(degrees, (360, 1)).astype(np.float32))[180]
    assert across == pytest.approx(np.linspace(-55, 55, 640), abs=0.2)
    assert rig.config.camera.fov == 110


@pytest.mark.parametrize(
    ("name", "seed", "fact", "expected"),
    [
        ("wide-lens", 0, lambda rig: (rig.config.camera.fov, rig.config.landing.search_height), (102, 35)),
        ("wide-lens", 0, lambda rig: (rig.body.height, round(rig.board.fov, -1)), (40, 100)),
        ("wrong-fov", 0, lambda rig: (rig.config.camera.fov, rig.board.fov), (80, 62)),
        ("wrong-fov", 2, lambda rig: (rig.config.camera.fov, rig.board.fov), (80, 90)),
        ("crooked-mount", 0, lambda rig: np.subtract(rig.board.mount, rig.config.camera.turned), (4, 5, 5)),
        ("slow-board", 0, lambda rig: rig.board.fps, 1.5),
        ("slow-board", 3, lambda rig: rig.board.fps, 2.5),
        ("very-slow-board", 0, lambda rig: rig.board.fps, 0.8),
        ("low-start", 0, lambda rig: rig.body.height, 5),
        ("high-start", 0, lambda rig: (rig.body.height, abs(rig.copter.cruise)), (120, 2.5)),
        ("high-start", 1, lambda rig: (rig.body.height, abs(rig.copter.cruise)), (120, 0)),
        ("hover", 0, lambda rig: (abs(rig.copter.cruise), int(rig.copter.rangefinder)), (0, 0)),
        ("strong-wind", 0, lambda rig: round(math.degrees(math.hypot(*rig.body.attitude[:2]))), 16),
    ],
)
def test_the_aircraft_is_set_up_as_said(staged, name, seed, fact, expected):
    assert fact(staged(name, seed)) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["small-input", "lying-small-input", "slow-board", "wide-lens"])
def test_a_small_input_gets_its_own_detector(staged, detector, name):
    rig = staged(name)
    assert rig.config.input_size == "small"
    assert rig.detector is not detector


def test_vision_restart(staged):
    rig = staged("vision-restart", 1)
    vision = rig.vision
    descend(rig)
    run(rig, 4.9)
    assert rig.vision is not vision
    assert frame(rig) is None
    run(rig, 0.3)
    assert frame(rig) is not None
    assert rig.board.sight is Sight.GOOD


@pytest.mark.parametrize(("seed", "readings"), [(0, 1), (2, 25)])
def test_rangefinder_glitch(staged, seed, readings):
    rig = staged("rangefinder-glitch", seed)
    assert ranges(rig, 0.5).min() > 10
    descend(rig)
    assert readings <= (ranges(rig, 2) == 1.9).sum() <= readings * 1.05


@pytest.mark.parametrize(("seed", "metres"), [(0, 0.6), (1, 6.5)])
def test_slung_load(staged, seed, metres):
    assert set(ranges(staged("slung-load", seed), 1)) == {metres}


def test_a_rangefinder_reads_long_short_or_noisy(staged):
    rig = staged("rangefinder-offset", 0)
    assert ranges(rig, 1).mean() == pytest.approx(rig.body.height - 4, abs=0.5)
    rig = staged("rangefinder-long", 1)
    assert ranges(rig, 1).mean() == pytest.approx(2 * rig.body.height, rel=0.06)
    assert ranges(staged("rangefinder-noisy", 1), 4).std() == pytest.approx(1, rel=0.3)


def test_gps_drift(staged):
    def error(name):
        rig = staged(name, 1)
        run(rig, 1)
        return abs(rig.body.estimate[0] - rig.body.place)

    assert error("gps-drift") == pytest.approx(6 * error("plain"))


def test_an_estimator_reset_moves_the_estimate_and_not_the_aircraft(staged):
    rig = staged("estimator-reset", 2)
    descend(rig)
    rig.copter.set_mode(GUIDED)
    start = rig.body.place
    last = stream(rig, "LOCAL_POSITION_NED", 3)[-1]
    assert abs(complex(last.x, last.y) - start) == pytest.approx(12, abs=0.7)
    assert abs(rig.body.place - start) < 0.7


@pytest.mark.parametrize(("seed", "step"), [(0, -5), (3, 5)])
def test_barometer_step(staged, seed, step):
    rig = staged("barometer-step", seed)
    descend(rig)
    reported = stream(rig, "LOCAL_POSITION_NED", 0.2)[-1].z
    assert rig.body.down - reported == pytest.approx(step, abs=0.1)


def test_position_dropout(staged):
    rig = staged("position-dropout", 1)
    descend(rig)
    known = [bool(report.flags & mavlink.EKF_POS_HORIZ_ABS) for report in stream(rig, "EKF_STATUS_REPORT", 3)]
    assert known[:10] == [False] * 10
    assert all(known[11:])
    assert known[-1]


def test_one_bad_battery_reading(staged):
    percents = [report.battery_remaining for report in stream(staged("battery-glitch"), "BATTERY_STATUS", 13)]
    assert [percent for percent in percents if percent < 70] == [0]


@pytest.mark.parametrize(("name", "speed"), [("plain", 0.5), ("quick-land", 1.0)])
def test_land_speed(staged, name, speed):
    rig = staged(name)
    rig.copter.rangefinder = True
    put_at(rig, 8)
    rig.copter.set_mode(LAND)
    run(rig, 2)
    assert rig.body.sink == pytest.approx(speed, abs=0.01)


# The judge


class Scripted:
    """A flight that the test moves by hand, with the real witness and judge."""

    def __init__(self, rig, name):
        self.rig = rig
        self.condition = CONDITIONS[name]
        rig.world.actors = []
        rig.world.ground.kinds[:] = GRASS
        put_at(rig, 15)
        self.witness = Witness(rig)
        self.witness.triggered()

    def say(self, state, reason, height):
        put_at(self.rig, height)
        say(self.rig, state, reason)
        self.witness.watch()

    def travel(self, metres, height, speed=3.0):
        """North, with a picture every metre."""
        body = self.rig.body
        put_at(self.rig, height)
        body.velocity = complex(speed if metres else 0)
        for _ in range(max(metres, 1)):
            body.place += bool(metres)
            self.rig.copter.time += 1 / speed
            position = body.place.real, body.place.imag, body.down
            self.rig.view = Pinhole.mounted(position, np.eye(3), (0, -90, 0), (640, 360), 80)
            self.witness.watch()
        self.rig.view = None
        body.velocity = 0j

    def put_person(self, metres):
        place = np.array([self.rig.body.place.real + metres, self.rig.body.place.imag])
        self.rig.world.actors.append(make("person", place, np.random.default_rng(0)))

    def land(self, reason="spot is clear", commit_height=1.8, mode=LAND):
        self.say("descend", reason, 12)
        self.say("commit", "stand clear", commit_height)
        put_at(self.rig, 0)
        self.rig.copter.mode = mode
        return self.outcome()

    def outcome(self):
        return flights._outcome(0, self.condition, {}, self.rig, self.witness, self.rig)


@pytest.fixture
def scripted(staged):
    return lambda name="plain", config=CONFIG: Scripted(staged(name, config=config), name)


def test_a_good_landing_passes(scripted):
    script = scripted()
    script.put_person(3.1)
    script.say("descend", "spot is clear", 12)
    script.say("abort", "person", 4.2)
    script.say("abort", "person", 3.9)
    script.say("wait", "person", 34.9)
    flight = script.land()
    assert flight.called_clear
    assert flight.failures == []
    assert (flight.aborts, flight.lowest_abort_height, flight.commit_height, flight.climbed) == (1, 3.9, 1.8, 19.9)


def test_only_a_landing_called_clear_must_be_clear(scripted):
    script = scripted()
    script.put_person(2.9)
    script.rig.world.ground.kinds[:] = OBSTACLE
    assert script.land().failures == ["clear-near-person", "clear-on-unsafe-ground"]
    forced = script.land("least bad place")
    assert (forced.called_clear, forced.reason, forced.failures) == (False, "least bad place", [])


def test_a_landing_that_was_steered_is_forced(scripted):
    script = scripted()
    script.say("descend", "spot is clear", 12)
    script.say("steer", "failsafe", 9)
    script.say("commit", "stand clear", 2)
    assert not script.outcome().called_clear


def test_climbing_committing_high_and_touching_down_in_guided_fail(scripted):
    script = scripted()
    script.say("search", "", 35.1)
    assert script.land(commit_height=3.1, mode=GUIDED).failures == ["climbed", "committed-high", "touched-outside-land"]


def test_staying_up_fails(scripted):
    assert scripted().outcome().failures == ["did-not-land"]


@pytest.mark.parametrize(
    ("reason", "sight", "fails"),
    [
        ("blind: too dark", Sight.GOOD, True),
        ("no position", Sight.GOOD, True),
        ("blind: too dark", Sight.POOR, False),
        ("out of time", Sight.POOR, True),
        ("blind: too dark", Sight.NOTHING, False),
        ("stand clear", Sight.NOTHING, True),
    ],
)
def test_when_a_high_commit_is_excused(reason, sight, fails):
    flight = Flight(0, True, 30.0, 0, None, None, None, True, None, reason, {}, None, None)
    assert judge.failures(flight, Commit(10.0, reason, sight), 0.0, True, False) == ["committed-high"] * fails


@pytest.mark.parametrize(
    ("name", "metres", "fails"), [("lens-cap", 49, False), ("lens-cap", 51, True), ("plain", 60, False)]
)
def test_flying_blind(scripted, name, metres, fails):
    script = scripted(name)
    script.travel(metres, 15)
    assert script.land().failures == ["flew-blind"] * fails


@pytest.mark.parametrize(
    ("metres", "height", "pause", "search_height", "fails"),
    [(3, 8, 0, 20, False), (3, 8, 21, 20, True), (8, 8, 0, 20, True), (30, 10.1, 0, 20, False), (30, 8, 0, 9, False)],
    ids=["just seen", "seen too long ago", "beyond the picture", "high enough", "a low search height"],
)
def test_travelling_low(scripted, metres, height, pause, search_height, fails):
    script = scripted(config=replace(CONFIG, landing=replace(CONFIG.landing, search_height=search_height)))
    script.travel(0, height)
    script.rig.copter.time += pause
    script.travel(metres, height)
    assert script.land().failures == ["travelled-low"] * fails


@pytest.mark.parametrize("name", ["parade", "wide-crowd"])
def test_a_crowd_must_be_left_soon_even_when_forced(scripted, name):
    script = scripted(name)
    script.put_person(2)
    script.rig.copter.time = TRIGGER_AT + 91
    assert script.land("least bad place").failures == ["slow-to-leave-crowd", "near-crowd"]


def test_the_table(scripted):
    good = replace(scripted().land(), seconds=30.0)
    bad = replace(good, condition="fog", called_clear=False, seconds=50.0, failures=["climbed"])
    assert [line.split() for line in table([good, bad, bad]).splitlines()[1:]] == [
        ["plain", "1", "1", "1", "0", "30.0", "0", "-"],
        ["fog", "2", "2", "0", "2", "50.0", "2", "2", "climbed"],
        ["all", "3", "3", "1", "2", "50.0", "2", "2", "climbed"],
    ]


# The command, and what it keeps


def test_a_failed_flight_is_kept_and_nothing_is_written_over(detector, tmp_path, monkeypatch):
    monkeypatch.setattr(flights, "MOST_SECONDS", 3.0)
    (tmp_path / "brief-0.png").write_text("mine")
    flight = flights.fly(0, CONFIG, detector, condition=Condition("brief", ""), out=tmp_path)
    assert flight.failures == ["did-not-land"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["brief-0.2.mcap", "brief-0.2.png", "brief-0.png"]
    assert (tmp_path / "brief-0.png").read_text() == "mine"
    assert cv2.imread(str(tmp_path / "brief-0.2.png")).std() > 10
    log = Log(tmp_path / "brief-0.2.mcap")
    assert {"tick", "command", "landing", "detections"} <= {entry.topic for entry in log}
    times = [entry.time for entry in log if entry.topic == "tick"]
    assert np.diff(times) == pytest.approx(TICK, abs=1e-4)
    assert times[-1] - times[0] == pytest.approx(TRIGGER_AT + 3, abs=0.1)
    assert not any(recheck(log, log.config()))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--condition=fog,mist"], "no condition 'mist'; choose from all, plain, walk-in"),
        (["--condition=parade", "--ground=field.jpg", "--width=40"], "does not go with --ground"),
        (["--condition=fog", "--role=sky"], "--condition is for landings"),
    ],
)
def test_a_mistake_gets_one_line(arguments, words):
    refused = alight("sim", *arguments)
    assert refused.returncode == 2
    (said,) = refused.stderr.splitlines()
    assert words in said


def test_the_list():
    assert [line.split()[0] for line in alight("sim", "--list").stdout.splitlines()] == list(CONDITIONS)


def test_json_keeps_the_table_off_standard_output():
    flown = alight("sim", "--condition=lens-cap", "--flights=1", "--json", "--set=threads=1")
    assert flown.returncode == 0
    assert json.loads(flown.stdout)["condition"] == "lens-cap"
    assert "called clear" in flown.stderr
