"""Seeded closed-loop landings, scored from the simulator's truth."""

import cmath
import copy
import math
from collections import Counter

import numpy as np
from msgspec.structs import replace

from ..config import Config
from ..messages import Flight
from ..perception.detect import Detector
from ..records import Goto
from .actors import Actor
from .body import Body
from .copter import AUTO, LAND
from .ground import Ground
from .rig import Board, Rig
from .world import World, park

TRIGGER_AT, GIVE_UP_AT = 4.0, 600.0  # seconds
NEAR = 3.0  # metres
FRAMES_TO_COUNT = 3


def prepare(
    seed: int, config: Config, detector: Detector, ground: Ground | None
) -> tuple[Rig, dict[str, float | bool]]:
    """One seed in three has someone walk in, and independently one in three has a 3 fps board."""
    rng = np.random.default_rng([seed, 2])
    heading = rng.uniform(-math.pi, math.pi)
    cruise = cmath.rect(2.5, heading)
    if ground is None:
        place, height = complex(*rng.uniform(-25, 25, 2)), rng.uniform(14, 45)
        world = park(seed, np.array([place.real, place.imag]) + rng.normal(0, 7, 2))
        world.walk_in_height = rng.uniform(5, 14) if seed % 3 == 0 else None
    else:
        extent = np.multiply(ground.picture.shape[:2], ground.scale)
        place, height, world = complex(*rng.uniform(-0.25, 0.25, 2) * extent), rng.uniform(14, 25), World(ground, rng)
    slow, delay, level = seed // 3 % 3 == 0, rng.uniform(0.03, 0.15), float(rng.choice((-15, 0, 15)))
    wind = cmath.rect(rng.uniform(0, 6), rng.uniform(0, math.tau))
    body = Body(place - cruise * (TRIGGER_AT - 1), height, heading, level, wind, error=0.25, seed=seed)
    # The config is right to within what `alight calibrate` leaves.
    mount = rng.normal(0, 0.5), rng.normal(-90, 0.5), rng.normal(0, 1)
    board = Board(3 if slow else 6, 0.3 if slow else 0.03, delay, mount, config.camera.fov * rng.normal(1, 0.01))
    camera = replace(config.camera, source="sim", gimbal=False, delay=max(delay + rng.normal(0, 0.01), 0))
    rig = Rig(replace(config, control=True, camera=camera), detector, world, body, board)
    rig.copter.mode, rig.copter.cruise, rig.copter.rangefinder = AUTO, cruise, bool(rng.integers(2))
    conditions = {
        "walk_in": world.walk_in_height is not None, "fps": board.fps, "height": round(height, 1),
        "ground_above_home": -level or 0.0, "wind": round(abs(wind), 1), "delay": round(delay, 3),
        "rangefinder": rig.copter.rangefinder,
    }  # fmt: skip
    return rig, conditions


def _distance(rig: Rig, actor: Actor) -> float:
    return abs(complex(*actor.position) - rig.body.place)


def _nearest(rig: Rig, people: list[Actor]) -> float | None:
    return round(min(_distance(rig, person) for person in people), 2) if people else None


def _safe_ground(rig: Rig) -> bool | None:
    """Grass or bare ground under the whole rotor disc, with nothing lying there."""
    ground, place, radius = rig.world.ground, rig.body.place, rig.config.landing.rotor_radius
    if ground.kinds is None:
        return None
    things = (actor for actor in rig.world.actors if actor.kind != "person")
    return ground.landable(place.real, place.imag, radius) and all(
        _distance(rig, thing) > radius + 0.6 for thing in things
    )


class _Witness:
    """Notes who was in view, and how long an abort took."""

    def __init__(self) -> None:
        self.frames: Counter[int] = Counter()
        self.abort_delay: float | None = None
        self._close_frames, self._due = 0, math.inf

    def watch(self, rig: Rig) -> None:
        descending = rig.flight.state.descent.phase in ("descend", "commit")
        if rig.shown is not None and rig.body.height > rig.config.landing.commit_height:
            people = [actor for actor in rig.shown if actor.kind == "person"]
            self.frames.update(map(id, people))
            self._close_frames += descending and any(_distance(rig, person) < NEAR for person in people)
            if self._close_frames == 2 and self._due == math.inf:
                self._due = rig.time + rig.board.delay
        climbing = any(isinstance(c, Goto) and c.position[2] < rig.body.estimate[1] - 1 for c in rig.commands)
        if self._due < math.inf:
            self.abort_delay = max(self.abort_delay or 0, round(rig.time - self._due, 3))
        if climbing:
            self._close_frames, self._due = 0, math.inf


def _come_straight_down(rig: Rig, detector: Detector) -> Rig:
    """The same flight from here on, with the autopilot landing by itself."""
    world = copy.deepcopy(rig.world, {id(rig.world.ground): rig.world.ground})
    blind = Rig(rig.config, detector, world, copy.deepcopy(rig.body), rig.board)
    blind.alive, blind.copter.rangefinder = False, rig.copter.rangefinder
    blind.copter.set_mode(LAND)
    while blind.body.height > 0:
        blind.advance()
    return blind


def fly(seed: int, config: Config, detector: Detector, ground: Ground | None = None) -> Flight:
    (rig, conditions), witness = prepare(seed, config, detector, ground), _Witness()
    while rig.time < TRIGGER_AT:
        rig.advance()
        witness.watch(rig)
    blind = _come_straight_down(rig, detector)
    rig.copter.trigger()
    while rig.body.height > 0 and rig.time < GIVE_UP_AT:
        rig.advance()
        witness.watch(rig)
    landed, people, descent = (
        rig.body.height <= 0 and rig.copter.mode == LAND,
        rig.world.people(),
        rig.flight.state.descent,
    )
    x, y = rig.world.ground.pixel(rig.body.place.real, rig.body.place.imag)
    return Flight(
        seed=seed,
        landed=landed,
        seconds=round(rig.time - TRIGGER_AT, 1),
        aborts=descent.aborts,
        touchdown=(round(x, 1), round(y, 1)) if landed else None,
        nearest_person=_nearest(rig, people),
        nearest_seen_person=_nearest(
            rig, [person for person in people if witness.frames[id(person)] >= FRAMES_TO_COUNT]
        ),
        safe_ground=_safe_ground(rig),
        abort_delay=witness.abort_delay,
        reason="least bad place" if descent.forced and descent.reason == "stand clear" else descent.reason,
        conditions=conditions,
        blind_nearest_person=_nearest(blind, blind.world.people()),
        blind_safe_ground=_safe_ground(blind),
    )
