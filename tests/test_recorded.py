"""Positions for recorded flights."""

import json
import math
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight.cameras.files import Recording, expand
from alight.cli.draw import open_video
from alight.config import Camera
from alight.errors import UserError
from alight.geometry.shots import Shot
from alight.geometry.view import View
from alight.recorded import subtitles, tags, tlog
from alight.recorded.places import Hints, Places
from alight.sim.render import render
from alight.sim.world import CROWD_PLACE, park

from .product import alight

# The first subtitle's latitude, longitude, height and heading.
SUBTITLES = {
    "MAVIC3.srt": (3.41531, -3.3744, -2.4, None),
    "air2s.srt": (41.424724, 2.234156, None, None),
    "broken_incomplete.SRT": (-34.7383, -58.4563, 20.1, None),
    "broken_incomplete2.SRT": (-34.86995, -57.823395, None, None),
    "m2zoom.SRT": (31.452012, 74.398751, None, None),
    "mavic_2pro_new.SRT": (-35.080155, -60.286702, None, None),
    "mavic_air2.srt": (41.420684, 2.162162, None, None),
    "mavic_pro.SRT": (-20.2533, 149.0251, 1.9, None),
    "mavic_pro_buggy.SRT": (42.4668, -1.2218, 0.0, None),
    "p4_rtk.SRT": (-34.237922, -58.851745, 85.8, 110.4),
    "p4p_sample.SRT": (47.4692, 8.209, 45.6, None),
    "broken_empty.SRT": "no subtitles",
    "broken_empty2.SRT": "no subtitles",
    "mavic_air.SRT": "no subtitle in it has a position",
}


@pytest.mark.parametrize(("name", "wanted"), SUBTITLES.items())
def test_each_spelling_of_subtitles(data, name, wanted):
    path = data / "flights" / "dji-srt" / name
    if isinstance(wanted, str):
        with pytest.raises(UserError, match=wanted):
            subtitles.read(path)
        return
    shots = [shot for _, shot in subtitles.read(path)]
    assert (shots[0].lat, shots[0].lon, shots[0].height, shots[0].heading) == wanted
    assert all(math.hypot(*shots[0].origin.local(each.lat, each.lon)) < 600 for each in shots if each)
    assert (None in shots) == name.startswith(("broken", "mavic_pro_buggy"))


def test_a_mavlink_log_whole_cut_and_wrong(data, tmp_path):
    rows = tlog.read(data / "flights" / "vtol.tlog", Camera())
    shots = [shot for _, shot in rows if shot]
    assert (rows[-1][0], len(shots)) == (pytest.approx(206, abs=2), 784)
    assert shots[-1].heading == pytest.approx(44.5, abs=0.5)
    assert (shots[-1].lat, shots[-1].lon, shots[-1].height) == pytest.approx((-35.360962, 149.16503, -2.64), abs=1e-6)
    (path := tmp_path / "x.tlog").write_bytes((data / "flights" / "vtol.tlog").read_bytes()[:300_001])
    assert tlog.read(path, Camera())[:100] == rows[:100]
    for content, words in (b"", "empty"), (b"not a log" * 99_999, "no MAVLink autopilot"):
        path.write_bytes(content)
        with pytest.raises(UserError, match=words):
            tlog.read(path, Camera())


def test_a_feature_in_two_photos_maps_to_one_place(data, caplog):
    """SIFT matches of each photo with every other that overlaps it, by their median. Treetops match too."""
    files = expand(data / "flights" / "brighton-beach")
    places, sift, seen, misses = Places(files, Camera(), Hints()), cv2.SIFT.create(1200), [], {True: [], False: []}
    for index, path in enumerate(files):
        shot = places.open(index, Recording(path))(0)
        assert (shot.heading, shot.height, shot.fov) == pytest.approx((45, 40, 82), abs=7)
        points, descriptors = sift.detectAndCompute(cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_2), None)
        ground = shot.offsets([each.pt for each in points], (800, 450)) + tags.read(files[0]).origin.local(
            shot.lat, shot.lon
        )
        sound = not 24 <= int(path.stem[-2:]) <= 29
        for others, their_descriptors, also_sound in (
            each for each in seen if math.dist(each[0].mean(0), ground.mean(0)) < 35
        ):
            pairs = [
                a
                for a, b in cv2.BFMatcher().knnMatch(descriptors, their_descriptors, 2)
                if a.distance < 0.6 * b.distance
            ]
            if len(pairs) >= 10:
                misses[sound and also_sound].append(
                    np.median([math.dist(ground[m.queryIdx], others[m.trainIdx]) for m in pairs])
                )
        seen.append((ground, descriptors, sound))
    assert len(misses[True]) > 10
    assert max(misses[True]) < 5
    assert max(misses[False]) < 7
    assert [each.message.partition(":")[0][-6:-4] for each in caplog.records] == [str(n) for n in range(24, 30)]


@given(st.floats(-180, 180), st.floats(-90, -50), st.floats(2, 120), st.floats(0, 640), st.floats(0, 360))
def test_a_circle_covers_the_place_whatever_the_heading(heading, pitch, height, x, y):
    known, unknown = (Shot(47, 8, height, (0, pitch), each, fov=80) for each in (heading, None))
    (offset,), circle = known.offsets((x, y), (640, 360)), unknown.position(unknown.offsets((x, y), (640, 360))[0])
    assert (circle.lat, circle.lon) == (47, 8)
    assert math.hypot(*offset) < circle.radius


def test_analyze_places_the_people_in_a_video(tmp_path):
    world, video = park(0), open_video(tmp_path / "DJI_1.MP4", 5, (640, 360))
    view = View.of((*CROWD_PLACE, -14.0), np.eye(3), (0, -90, 90), (640, 360), 80)
    for number in range(5):
        video.write(render(world.ground, world.actors, view, 0.0, number)[0])
    video.release()
    cue = "1\r\n00:00:00,000 --> 00:00:01,000\r\n[latitude: 47.000000] [longitude: 8.000000] [rel_alt: 14.0]"
    (tmp_path / "DJI_1.SRT").write_text(cue + " [gb_yaw: 90.0 gb_pitch: -90.0 gb_roll: 0.0]")
    first, *rest = map(json.loads, alight("analyze", tmp_path / "DJI_1.MP4", "--json").stdout.splitlines())
    truth, origin = np.array([each.position for each in world.actors]) - CROWD_PLACE, Shot(47, 8).origin
    misses = [
        np.hypot(*(truth - origin.local(e["position"]["lat"], e["position"]["lon"])).T).min() for e in first["objects"]
    ]
    assert len(misses) > 9
    assert np.median(misses) < 0.5
    assert next(each for each in rest if each["topic"] == "alert")["position"]["lat"] == 47

    (tmp_path / "DJI_1.SRT").write_text("1\n")
    assert [
        alight("analyze", tmp_path / "DJI_1.MP4", *more).returncode
        for more in ([], ["--telemetry", tmp_path / "DJI_1.SRT"])
    ] == [0, 2]


def test_a_log_of_another_length_needs_an_offset(data, tmp_path):
    shutil.copy(data / "video" / "group1.mp4", video := tmp_path / "x.mp4")
    hints = {"telemetry": data / "flights" / "vtol.tlog"}
    with pytest.raises(UserError, match="--offset"):
        Places([video], Camera(), Hints(**hints)).open(0, Recording(video))
    shot = Places([video], Camera(), Hints(**hints, offset=100)).open(0, Recording(video))(8.02)
    assert (shot.lat, shot.lon, shot.height / 1e4) == pytest.approx((-35.3610615, 149.1654027, 45.65e-4), abs=5e-5)
