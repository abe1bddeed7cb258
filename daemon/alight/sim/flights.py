"""Seeded closed-loop landings, scored from the simulator's truth."""

import cmath
import copy
import math
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from ..config import Config
from ..messages import Flight
from ..perception.detect import Detector
from ..perception.models import load_detector
from . import evidence, judge
from .actors import Actor
from .body import Body
from .conditions.catalogue import PLAIN
from .conditions.stage import TRIGGER_AT, Condition, Stage
from .copter import AUTO, LAND
from .ground import Ground
from .rig import Board, Rig
from .track import Track
from .witness import Witness, distance
from .world import World, park

MOST_SECONDS = 900.0  # from the trigger
THING_RADIUS = 0.6  # metres
_detectors: dict[bytes, Detector] = {}  # by config, for conditions that change the input size


def _detector_for(config: Config) -> Detector:
    key = msgspec.json.encode(config)
    if key not in _detectors:
        _detectors[key] = load_detector(config)
    return _detectors[key]


def prepare(
    seed: int,
    config: Config,
    detector: Detector,
    ground: Ground | None,
    condition: Condition = PLAIN,
    logged: bool = False,
) -> tuple[Rig, dict[str, float | bool]]:
    """One seed in three has someone walk in, and independently one in three has a 3 fps board.

    The condition changes that plain flight afterwards, so a seed has the same park in every condition.
    """
    usual_input_size = config.input_size
    config = condition.configure(config)
    if config.input_size != usual_input_size:
        detector = _detector_for(config)
    rng = np.random.default_rng([seed, 2])
    heading = rng.uniform(-math.pi, math.pi)
    cruise = cmath.rect(2.5, heading)
    if ground is None:
        place = complex(*rng.uniform(-25, 25, 2))
        height = rng.uniform(14, 45)
        world = park(seed, np.array([place.real, place.imag]) + rng.normal(0, 7, 2))
        world.walk_in_height = rng.uniform(5, 14) if seed % 3 == 0 else None
    else:
        extent = np.multiply(ground.picture.shape[:2], ground.scale)
        place = complex(*rng.uniform(-0.25, 0.25, 2) * extent)
        height = rng.uniform(14, 25)
        world = World(ground, rng)
    slow = seed // 3 % 3 == 0
    delay = rng.uniform(0.03, 0.15)
    level = float(rng.choice((-15, 0, 15)))
    wind = cmath.rect(rng.uniform(0, 6), rng.uniform(0, math.tau))
    body = Body(place - cruise * (TRIGGER_AT - 1), height, heading, level, wind, error=0.25, seed=seed)
    # The config is right to within what `alight calibrate` leaves.
    mount = rng.normal(0, 0.5), rng.normal(-90, 0.5), rng.normal(0, 1)
    board = Board(3 if slow else 6, 0.3 if slow else 0.03, delay, mount, config.camera.fov * rng.normal(1, 0.01))
    camera = replace(config.camera, source="sim", gimbal=False, delay=max(delay + rng.normal(0, 0.01), 0))
    rig = Rig(replace(config, control=True, camera=camera), detector, world, body, board, logged)
    rig.copter.mode = AUTO
    rig.copter.cruise = cruise
    rig.copter.rangefinder = bool(rng.integers(2))
    conditions: dict[str, float | bool] = {
        "walk_in": world.walk_in_height is not None, "fps": board.fps, "height": round(height, 1),
        "ground_above_home": -level or 0.0, "wind": round(abs(wind), 1), "delay": round(delay, 3),
        "rangefinder": rig.copter.rangefinder,
    }  # fmt: skip
    stage = Stage(rig, seed, conditions, np.random.default_rng([seed, 6]))
    for step in condition.steps:
        step(stage)
    return rig, conditions


def _nearest(rig: Rig, people: list[Actor]) -> float | None:
    return round(min(distance(rig, person) for person in people), 2) if people else None


def _safe_ground(rig: Rig) -> bool | None:
    """Grass or bare ground under the whole rotor disc, with nothing lying there."""
    ground = rig.world.ground
    place = rig.body.place
    radius = rig.config.landing.rotor_radius
    if ground.kinds is None:
        return None
    things = (actor for actor in rig.world.actors if actor.kind != "person")
    return ground.landable(place.real, place.imag, radius) and all(
        distance(rig, thing) > radius + THING_RADIUS for thing in things
    )


def _come_straight_down(rig: Rig, detector: Detector) -> Rig:
    """The same flight from here on, with the autopilot landing by itself."""
    world = copy.deepcopy(rig.world, {id(rig.world.ground): rig.world.ground})
    blind = Rig(rig.config, detector, world, copy.deepcopy(rig.body), rig.board)
    blind.alive = False
    blind.copter.rangefinder = rig.copter.rangefinder
    blind.copter.parameters = dict(rig.copter.parameters)
    blind.copter.set_mode(LAND)
    while blind.body.height > 0:
        blind.advance()
    return blind


def _rounded(metres: float | None) -> float | None:
    return None if metres is None else round(metres, 2)


def _outcome(
    seed: int, condition: Condition, notes: dict[str, float | bool], rig: Rig, witness: Witness, straight: Rig
) -> Flight:
    on_ground = rig.body.height <= 0
    landed = on_ground and rig.copter.mode == LAND
    people = rig.world.people()
    x, y = rig.world.ground.pixel(rig.body.place.real, rig.body.place.imag)
    flight = Flight(
        seed=seed,
        landed=landed,
        seconds=round(rig.time - TRIGGER_AT, 1),
        aborts=witness.aborts,
        touchdown=(round(x, 1), round(y, 1)) if landed else None,
        nearest_person=_nearest(rig, people),
        nearest_seen_person=_nearest(rig, [person for person in people if witness.saw(person)]),
        safe_ground=_safe_ground(rig),
        abort_delay=witness.abort_delay,
        reason=witness.reason,
        conditions=notes,
        blind_nearest_person=_nearest(straight, straight.world.people()),
        blind_safe_ground=_safe_ground(straight),
        condition=condition.name,
        called_clear=witness.called_clear,
        climbed=round(witness.climbed, 2),
        commit_height=_rounded(witness.commit.height if witness.commit else None),
        blind_metres=round(witness.blind_metres, 2),
        lowest_abort_height=_rounded(witness.lowest_abort_height),
    )
    unseen_metres = witness.low_travel.unseen_metres
    flight.failures = judge.failures(flight, witness.commit, unseen_metres, on_ground, condition.leaves_crowd)
    return flight


def fly(
    seed: int,
    config: Config,
    detector: Detector,
    ground: Ground | None = None,
    condition: Condition = PLAIN,
    out: Path | None = None,
) -> Flight:
    """If the flight fails, its log and a picture of its track are kept in `out`."""
    rig, notes = prepare(seed, config, detector, ground, condition, logged=out is not None)
    witness = Witness(rig)
    track = Track(rig)

    def advance_to(time: float) -> None:
        while rig.body.height > 0 and rig.time < time:
            rig.advance()
            witness.watch()
            if out:
                track.watch()

    advance_to(TRIGGER_AT)
    straight = _come_straight_down(rig, detector)
    rig.copter.trigger()
    witness.triggered()
    advance_to(TRIGGER_AT + MOST_SECONDS)
    flight = _outcome(seed, condition, notes, rig, witness, straight)
    if out and flight.failures:
        evidence.keep(out, flight, rig, track)
    return flight
