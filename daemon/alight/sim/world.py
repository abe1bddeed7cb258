"""The ground with everyone on it, moving in time."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array
from .actors import Actor, make
from .ground import Ground, draw_park
from .parade import Parade
from .pinhole import Pinhole

CROWD = 16  # people
CROWD_SPREAD = 2.6  # metres
CROWD_PLACE = 26.0, 0.0  # in the park that the `sim` camera shows
WANDERERS = 8
WANDER_RANGE = 45.0
ROAD_HALF = 150.0  # metres; a car that leaves one end of the road comes in at the other
WALK_IN_HEIGHT = 14.0


@dataclass
class World:
    ground: Ground
    rng: np.random.Generator
    actors: list[Actor] = field(default_factory=list)
    walk_in_height: float | None = None  # someone heads for the spot once a descent passes this height
    walk_in_edges: int = 4  # of the picture, from which they may come; 2 for the top and bottom alone
    walk_in_speeds: tuple[float, float] = (1.1, 1.8)  # the least and the most, in m/s
    parade: Parade | None = None

    def advance(self, seconds: float) -> None:
        if self.parade:
            self.parade.advance(seconds)
        for actor in self.actors:
            if actor.route:
                actor.advance(seconds)
            if actor.kind == "vehicle":
                actor.position[0] = math.remainder(actor.position[0], 2 * ROAD_HALF)

    def watch_aircraft(self, view: Pinhole, level: float, velocity: Array) -> None:
        """Send in the walker, from just outside the picture. This reads the aircraft's motion, never alight's mind."""
        if self.parade:
            self.parade.surround(view.position[:2], view.footprint(level))
        height = level - view.position[2]
        if (
            self.walk_in_height is None
            or height > self.walk_in_height
            or velocity[2] < 0.4
            or math.hypot(*velocity[:2]) > 0.5
        ):
            return
        self.walk_in_height = None
        side = int(self.rng.integers(self.walk_in_edges))
        along = self.rng.random()
        x, y = np.multiply((along, side % 2) if side < 2 else (side % 2, along), view.size)
        edge = view.ground_at(x, y, level)
        spot = view.position[:2]
        walker = make("person", edge + (edge - spot) / np.linalg.norm(edge - spot), self.rng)
        walker.speed = self.rng.uniform(*self.walk_in_speeds)
        walker.route = [spot + self.rng.normal(0, 0.4, 2)]
        self.actors.append(walker)

    def everything(self) -> list[Actor]:
        return self.actors + self.parade.marchers if self.parade else self.actors

    def people(self) -> list[Actor]:
        return [actor for actor in self.everything() if actor.kind == "person"]


def park(seed: int, crowd_at: Array | tuple[float, float] = CROWD_PLACE, wanderers: int = WANDERERS) -> World:
    """A drawn park with traffic, a crowd, passers-by, and things on the grass that the model has no name for."""
    rng = np.random.default_rng([seed, 1])
    world = World(draw_park(seed), rng)
    for lane in (-1, 1):
        for north in np.arange(-ROAD_HALF, ROAD_HALF, 75.0) + rng.uniform(0, 75):
            car = make("vehicle", np.array([lane * north, world.ground.road_east + lane * 1.7]), rng)
            car.speed = 9.0
            car.route = [car.position - (lane * 1e9, 0)]
            world.actors.append(car)
    for kind in ("dog", "bicycle", "person") * 3:
        spot = next(spot for spot in rng.uniform(-30, 30, (200, 2)) if world.ground.landable(spot[0], spot[1], 0.5))
        world.actors.append(make(kind, spot, rng))
        world.actors[-1].lying = True
    for index in range(CROWD):
        turn = index * 2.4
        reach = CROWD_SPREAD * math.sqrt((index + 0.5) / CROWD) * 1.2
        world.actors.append(
            make(
                "person",
                np.add(crowd_at, (reach * math.cos(turn), reach * math.sin(turn))) + rng.normal(0, 0.15, 2),
                rng,
            )
        )
    for _ in range(wanderers):
        start, *route = rng.uniform(-WANDER_RANGE, WANDER_RANGE, (6, 2))
        person = make("person", start, rng)
        person.speed = rng.uniform(0.8, 1.5)
        person.route = route
        world.actors.append(person)
    return world
