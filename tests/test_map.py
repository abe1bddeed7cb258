"""The ground map, the memory of people, and the sites and routes that are judged from them."""

import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alight.config import Landing
from alight.geometry.view import View
from alight.landing import routes, sites
from alight.landing.assessment import Veto
from alight.landing.ground_map import MEMORY, ODD, GroundMap
from alight.landing.hazards import MOST_GROWTH, SIGHTING, Hazards
from alight.landing.observation import Kind
from alight.landing.surroundings import Surroundings
from alight.records import Zone

GRID = 90, 160  # a quarter of a metre to a cell


def sightings(places):
    rows = np.zeros(len(places), SIGHTING)
    rows["place"] = np.reshape(places, (-1, 2))
    rows["kind"] = Kind.PERSON
    rows["sure"] = rows["whole"] = True
    return rows


def out_of_view(places):
    return np.zeros(len(places), bool)


def in_view(places):
    return np.ones(len(places), bool)


def look(ground, here, paint=None, usable=True, time=0.0):
    layers = np.zeros((*GRID, 4), np.float32)
    layers[..., 0] = 1
    if paint:
        paint(layers)
    view = View.of((*here, -20), np.eye(3), (0, -90, 0), (640, 360), 90)
    ground.add(time, view, 0.0, layers, np.ones(GRID, bool) & usable)
    return ground


def around(ground=None, people=(), time=0.0, fence=(), here=(0.0, 0.0)):
    hazards = Hazards()
    hazards.update(0.0, 0.2, sightings(people), out_of_view)
    ground = ground or look(GroundMap(), here)
    return Surroundings(time, np.array(here), ground, hazards.zones(time), None, fence, Landing())


def veto(surroundings, place):
    return sites.check(surroundings, place, confirming=True).veto


def test_unseen_and_stale_ground_is_never_clear():
    assert veto(around(), (0, 0)) is None
    assert veto(around(), (30, 0)) is Veto.UNSEEN
    assert veto(around(time=MEMORY + 1), (0, 0)) is Veto.UNSEEN
    assert sites.rank(around(time=MEMORY + 1)) == ()


@pytest.mark.parametrize("period", [0.2, 0.33, 1.25])
def test_something_odd_spoils_clear_ground_in_two_frames_and_not_in_one(period):
    def paint(layers):
        layers[43:47, 78:82, ODD] = 1

    ground = look(GroundMap(), (0, 0))
    look(ground, (0, 0), paint, time=period)
    assert veto(around(ground, time=period), (0, 0)) is None
    look(ground, (0, 0), paint, time=2 * period)
    assert veto(around(ground, time=2 * period), (0, 0)) is Veto.OBJECT


def test_a_site_needs_its_surroundings_seen():
    usable = np.ones(GRID, bool)
    usable[40:50, 92:100] = False  # from 3 to 5 m east
    surroundings = around(look(GroundMap(), (0, 0), usable=usable))
    assert veto(surroundings, (0, 0)) is Veto.UNSEEN_SURROUNDINGS
    assert veto(surroundings, (0, -3)) is None
    assert veto(surroundings, (8, -10)) is Veto.UNSEEN_SURROUNDINGS  # 3 m from the edge of the picture


def test_the_map_follows_the_aircraft_and_keeps_what_it_saw():
    ground = look(look(GroundMap(), (1000, -500)), (1030, -500))
    surroundings = around(ground, here=(1030.0, -500.0))
    vetoes = [veto(surroundings, (north, -500)) for north in (1000, 1015, 1030, 1070)]
    assert vetoes == [None, Veto.UNSEEN, None, Veto.UNSEEN]


def test_grass_before_paving_and_never_a_road():
    def paint(layers):
        layers[:, :60] = 0, 1, 0, 0
        layers[:, 60:100] = 0, 0, 1, 0

    surroundings = around(look(GroundMap(), (0, 0), paint))
    assert sites.rank(surroundings)[0].place[1] > 6
    assert veto(surroundings, (0, 0)) is Veto.UNSAFE_GROUND
    assert veto(surroundings, (0, -12)) is None


def test_forced_to_choose_it_takes_the_trees_and_not_the_people():
    def paint(layers):
        layers[:, 80:] = 0

    people = [(north, east) for north in range(-10, 11, 4) for east in range(-20, 1, 4)]
    best = sites.rank(around(look(GroundMap(), (0, 0), paint), people))[0]
    assert best.veto is Veto.UNSAFE_GROUND
    assert best.place[1] > 5


@given(st.lists(st.tuples(st.floats(-12, 12), st.floats(-20, 20)), max_size=12))
def test_a_safe_site_keeps_its_distance_and_the_fence(people):
    for site in sites.rank(around(people=people, fence=(Zone(True, ((0, 0),), 15),))):
        if site.veto is None:
            assert all(math.dist(site.place, person) >= 5 for person in people)
            assert math.hypot(*site.place) <= 12.01


def test_a_route_goes_round_a_group_and_is_never_refused_for_one():
    group = [(north, east) for north in (-1, 0, 1) for east in (7, 8, 9)]
    assert abs(routes.best_route(around(people=group), (0, 16)).via[0]) > 4
    ring = [(6 * math.cos(turn), 6 * math.sin(turn)) for turn in np.linspace(0, math.tau, 30)]
    best = sites.rank(around(people=ring))
    assert any(site.veto is None and site.route.exposure > 0 for site in best)


def crowd_in_the_picture(seed):
    """The 20 m by 12 m of an endless crowd that the camera shows, with one in five missed."""
    rng = np.random.default_rng(seed)
    places = np.indices((13, 21)).reshape(2, -1).T - (6, 10) + rng.normal(0, 0.15, (13 * 21, 2))
    return places[rng.random(len(places)) > 0.2]


def ground_in_the_picture():
    usable = np.zeros(GRID, bool)
    usable[21:69, 40:120] = True
    return look(GroundMap(), (0, 0), usable=usable)


@pytest.mark.parametrize("seed", range(8))
def test_over_a_crowd_it_keeps_its_course_and_does_not_weave(seed):
    surroundings = around(ground_in_the_picture(), crowd_in_the_picture(seed))
    course = routes.HEADINGS[2 * seed]
    end = routes.way_on(surroundings, tuple(4 * course), [], (0, 0))
    assert end == pytest.approx(16 * course)
    assert routes.best_route(surroundings, end).via is None


@pytest.mark.parametrize("seed", range(8))
def test_a_marching_crowd_is_left_sideways_and_a_little_against_the_march(seed):
    standing = around(ground_in_the_picture(), crowd_in_the_picture(seed))
    ahead = routes.HEADINGS[seed]
    zones = dataclasses.replace(standing.zones, velocities=standing.zones.velocities + 1.3 * ahead)
    end = routes.way_on(dataclasses.replace(standing, zones=zones), (0, 0), [], (0, 0))
    assert -8 < end @ ahead < -4


def test_a_crowd_that_outlasts_a_leg_is_not_flown_along_for_ever():
    surroundings = around(ground_in_the_picture(), crowd_in_the_picture(0))
    north, east = routes.way_on(surroundings, (0, 4), [(0, -16), (0, -8)], (0, -16))
    assert north < -4 and east > 12


def test_beside_a_dense_group_a_route_still_goes_round_it():
    group = np.indices((7, 14)).reshape(2, -1).T * 0.7 + (-2.1, 3.2)
    assert abs(routes.best_route(around(people=group), (0, 30)).via[0]) >= 8


def test_a_walker_is_projected_ahead():
    hazards = Hazards()
    for step in range(30):
        hazards.update(step / 10, 0.1, sightings([(0.15 * step, 0)]), out_of_view)
    assert hazards.zones(2.9).ahead(6.0)[0] == pytest.approx((4.35 + 9, 0), abs=1)


def test_a_site_in_line_with_a_distant_walker_costs_more():
    hazards = Hazards()
    for step in range(-6, 1):
        hazards.update(step / 3, 1 / 3, sightings([(0, 36 - step / 3)]), out_of_view)
    surroundings = dataclasses.replace(around(), zones=hazards.zones(0.0))
    in_line, aside = (sites.check(surroundings, place, confirming=True) for place in ((0, 4), (4, 0)))
    assert in_line.cost > aside.cost + 5


@pytest.mark.parametrize("period", [0.04, 0.2, 1.25])
def test_a_person_is_remembered_for_a_minute_at_any_frame_rate(period):
    hazards = Hazards()
    for time in np.arange(0, 2.6, period):
        hazards.update(time, period, sightings([(20, 20)]), in_view)
    growth = []
    for time in np.arange(2.6, 60, period):
        hazards.update(time, period, sightings([]), out_of_view)
        growth.append(hazards.zones(time).growth[0])
    assert growth == sorted(growth)
    assert growth[0] < growth[-1] == MOST_GROWTH
    assert len(hazards.zones(64).places) == 0


@pytest.mark.parametrize("period", [0.04, 0.2, 1.25])
def test_only_a_good_look_at_empty_ground_removes_a_person(period):
    hazards = Hazards()
    for time in np.arange(0, 2.6, period):
        hazards.update(time, period, sightings([(20, 20)]), in_view)
    kept = []
    for looked in np.arange(period, 5, period):
        hazards.update(2.6 + looked, period, sightings([]), in_view)
        kept += [looked] * len(hazards.zones(2.6 + looked).places)
    assert 1.8 < kept[-1] < 2.6
