"""`alight replay`: the map is drawn again from a log's observations, and format-1 logs still play."""

import itertools
import json
from collections import Counter

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from alight.config import Camera, Config
from alight.control.pipeline import Tick
from alight.landing.assessment import GroundAssessment
from alight.landing.observation import HAZARD_BOX, Kind
from alight.landing.state import Phase
from alight.links.flightlog.reader import Log
from alight.links.flightlog.writer import Part, metadata
from alight.records import NEVER
from alight.replay import format_1
from alight.replay.recheck import recheck
from alight.sim.body import Body
from alight.sim.rig import Board, Rig
from alight.sim.world import park

from .product import ROOT, alight

CONFIG = Config(control=True, camera=Camera("sim"))
TRIGGER_SECONDS = 5.0
MOST_SECONDS = 240.0
# Written by commit 8dfe7cd, from just after the trigger, with the roll stick held to the left all the while.
FORMAT_1 = ROOT / "tests" / "samples" / "format-1-landing.mcap"


@pytest.fixture(scope="module")
def records(detector):
    """The time, topic and value of each record of a simulated landing, during which someone walks in."""
    world = park(54)
    world.walk_in_height = 9.0
    rig = Rig(CONFIG, detector, world, Body(6 + 0j, 14.0, 0.0, wind=1j, error=0.1), Board(fps=4), logged=True)
    while rig.time < TRIGGER_SECONDS:
        rig.advance()
    rig.copter.trigger()
    while rig.flight.landing.phase is not Phase.LANDED:
        assert rig.time < MOST_SECONDS
        rig.advance()
    return rig.log


def written(folder, records):
    part = Part(folder, metadata(CONFIG))
    for seconds, topic, value in records:
        if topic == "dropped":
            part.follows = False
        part.add(round(seconds * 1e9), topic, value)
    part.finish()
    return part.path


def differences(path):
    log = Log(path)
    return [each for each in recheck(log, log.config()) if each]


def when(records, state):
    return next(seconds for seconds, topic, value in records if topic == "landing" and value.state == state)


def without_assessments(records, since):
    """The ticks from then on no longer hold what the map said."""
    for seconds, topic, value in records:
        if topic == "tick" and seconds > since:
            value = replace(value, inputs=replace(value.inputs, assessment=GroundAssessment(NEVER)))
        yield seconds, topic, value


def with_observations(records, since, change):
    """Ends a second after the change begins."""
    for seconds, topic, value in itertools.takewhile(lambda record: record[0] < since + 1, records):
        yield seconds, topic, change(value) if topic == "observation" and seconds > since else value


def test_a_landing_is_decided_again_from_its_observations_alone(records, tmp_path):
    first_map = next(seconds for seconds, topic, _ in records if topic == "map")
    assert first_map < when(records, "approach") + 1
    assert when(records, "abort") < when(records, "commit")
    done = alight("replay", written(tmp_path, without_assessments(records, first_map)), "--check")
    ticks = sum(topic == "tick" for _, topic, _ in records)
    assert (done.returncode, done.stdout) == (0, "")
    assert f"0 of {ticks} ticks differ" in done.stderr


def test_a_person_added_to_the_observations_is_caught(records, tmp_path):
    def with_a_person_below(observation):
        x, y = np.divide(observation.pose.size, 2)
        person = np.array([((x - 8, y - 8, x + 8, y + 8), Kind.PERSON, True)], HAZARD_BOX)
        return replace(observation, ground=replace(observation.ground, hazards=person.tobytes()))

    descent = when(records, "descend")
    done = alight("replay", written(tmp_path, with_observations(records, descent, with_a_person_below)), "--check")
    assert done.returncode == 1
    first = float(done.stdout.split()[1]) + records[0][0]
    assert descent < first < descent + 1


def test_a_damaged_observation_is_named(records, tmp_path):
    def cut_short(observation):
        return replace(observation, ground=replace(observation.ground, usable=b"short"))

    path = written(tmp_path, with_observations(records, when(records, "approach"), cut_short))
    done = alight("replay", path, "--check")
    assert done.returncode == 2
    assert "the observation at" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_file_that_starts_in_mid_landing_draws_the_map_from_its_next_copy(records, tmp_path):
    _, second_map, *_ = (seconds for seconds, topic, _ in records if topic == "map")
    later = [record for record in records if second_map - 5 < record[0] < second_map + 5]
    assert differences(written(tmp_path, without_assessments(later, second_map))) == []
    assert differences(written(tmp_path, without_assessments(later, second_map - 1))) != []


def test_observations_lost_in_a_gap_make_no_false_difference(records, tmp_path):
    gap = when(records, "approach")
    before = [record for record in records if record[0] < gap]
    mark = gap, "dropped", {"topic": "dropped", "records": 1}
    after = [record for record in records if gap + 3 < record[0] < gap + 10]
    assert differences(written(tmp_path, [*before, mark, *after])) == []


def test_a_landing_is_reported(records, tmp_path):
    assert alight("replay", written(tmp_path, records), "--report", tmp_path / "report.html").returncode == 0
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("abort: person near", "landed: on the ground"))


def test_a_format_1_landing_plays_and_reports(tmp_path):
    assert Log(FORMAT_1).format == 1
    messages = [json.loads(line) for line in alight("replay", FORMAT_1, "--json").stdout.splitlines()]
    states = [each["state"] for each in messages if each["topic"] == "landing"]
    assert states == ["approach", "confirm", "descend", "commit", "landed"]
    assert alight("replay", FORMAT_1, "--report", tmp_path / "report.html").returncode == 0
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("descend: spot is clear", "landed: on the ground", "<svg"))


def test_a_format_1_landing_is_flown_on_by_todays_rules():
    done = alight("replay", FORMAT_1, "--check", "--json")
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1, done.stderr
    assert f"{len(found)} of 525 ticks differ" in done.stderr
    today = Counter(command["type"] for each in found for command in each["today"])
    assert today["Goto"] > 300


def test_a_format_1_ticks_state_keeps_its_meaning():
    first = format_1.tick(next(entry.value for entry in Log(FORMAT_1) if entry.topic == "tick"))
    state = first.before.flight_state
    assert (state.landing.phase, state.landing.words) == (Phase.SEARCH, "triggered")
    assert state.session.sticks == (-300, 0, 0, 0)
    assert msgspec.json.decode(msgspec.json.encode(first), type=Tick) == first
